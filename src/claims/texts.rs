//! The one thing that the fold and [`place`](super::place) need from outside: the text of a
//! version.

use crate::attribution::Text;
use crate::base::error;
use crate::capture::{Store, Version};
use crate::repo::{Repo, RepoPath};

/// Gives the text of versions. A version is named by its contents, so asking is no side effect.
pub trait Texts {
    /// The lines of `version`, unless it has none or they are lost.
    fn text(&self, version: &Version) -> Option<Text>;
}

/// The texts in a repository and its store.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    /// It has the blobs.
    pub repo: &'a Repo,
    /// It has the snapshots.
    pub store: &'a Store,
}

impl Texts for Stored<'_> {
    fn text(&self, version: &Version) -> Option<Text> {
        self.store.snapshots().text(self.repo, version)
    }
}

impl Stored<'_> {
    /// The file at `path` in the work tree called `worktree`. One that is gone or has no lines has
    /// an empty text.
    pub fn working(self, worktree: &str, path: &RepoPath) -> Option<(Version, Text)> {
        let Some(root) = self.repo.worktree_root(worktree) else {
            return Some((Version::Absent, Text::default()));
        };
        match Version::of_file(&path.below(&root)?) {
            Ok((version, bytes)) => Some((version, Text::checked(bytes).unwrap_or_default())),
            Err(error) => {
                log::warn!(
                    "the working file is not looked at: {}",
                    error::causes(&error)
                );
                None
            }
        }
    }
}
