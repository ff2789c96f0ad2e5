//! Paths inside a repository.

use std::borrow::Cow;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use bstr::{BStr, BString, ByteSlice, ByteVec};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Repo;
use crate::base::files;

/// A path from the root of a work tree, as git stores it: bytes, with `/` between the names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(pub(super) BString);

impl RepoPath {
    /// The bytes.
    pub fn as_bstr(&self) -> &BStr {
        self.0.as_bstr()
    }

    /// The path as a note has it. JSON holds only Unicode, so other bytes become U+FFFD.
    pub fn to_text(&self) -> Cow<'_, str> {
        self.0.to_str_lossy()
    }

    /// Where it is on disk, in the work tree at `root`.
    pub fn below(&self, root: &Path) -> Option<PathBuf> {
        Some(root.join(gix::path::from_byte_slice(&self.0).ok()?))
    }

    /// The names, from the root down.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split_str("/")
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        RepoPath(path.into())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text())
    }
}

/// Our own files keep every byte. A path that is not UTF-8 is escaped, and marked by a leading `/`,
/// which no other has.
impl Serialize for RepoPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.collect_str(&format_args!("/{}", self.0.escape_bytes())),
        }
    }
}

impl<'de> Deserialize<'de> for RepoPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(RepoPath(match text.strip_prefix('/') {
            Some(escaped) => Vec::unescape_bytes(escaped).into(),
            None => text.into(),
        }))
    }
}

impl Repo {
    /// Returns the path of `file`, which is absolute and resolved, if it is in the work tree.
    pub fn relative(&self, file: &Path) -> Option<RepoPath> {
        self.relative_to(self.root()?, file)
    }

    /// The same for the work tree at `root`, which may have been removed.
    pub fn relative_to(&self, root: &Path, file: &Path) -> Option<RepoPath> {
        let inside = file.strip_prefix(root).ok()?;
        if inside
            .components()
            .any(|part| !matches!(part, Component::Normal(name) if name != ".git"))
        {
            return None;
        }
        // macOS gives names with their accents apart, and git joins them.
        let inside = match self.config_flag("core.precomposeUnicode") {
            Some(true) => gix::utils::str::precompose_path(inside.into()),
            _ => inside.into(),
        };
        let bytes = gix::path::to_unix_separators_on_windows(gix::path::into_bstr(inside).ok()?);
        (!bytes.is_empty()).then(|| RepoPath(bytes.into_owned()))
    }

    /// Returns the path that a user means by `typed`: from the current folder or, outside the work
    /// tree, the root.
    pub fn locate(&self, typed: &Path) -> Result<RepoPath> {
        let Some(root) = self.root() else {
            let bytes = gix::path::into_bstr(typed.strip_prefix(".").unwrap_or(typed))?;
            return Ok(RepoPath(
                gix::path::to_unix_separators_on_windows(bytes).into_owned(),
            ));
        };
        let here = files::resolve(&std::env::current_dir()?);
        let base = if here.starts_with(root) || root.starts_with(&here) && typed.exists() {
            &here
        } else {
            root
        };
        let joined = base.join(typed);
        let file =
            gix::path::normalize(joined.as_path().into(), base).unwrap_or(joined.as_path().into());
        // A tracked symlink is itself the file, so only the folder is resolved.
        let folder = file.parent().map(files::resolve).zip(file.file_name());
        let found = folder.and_then(|(folder, name)| self.relative(&folder.join(name)));
        found.with_context(|| {
            format!(
                "{} is not a file in the repository at {}",
                typed.display(),
                root.display()
            )
        })
    }

    /// The same, for a path that narrows a search. The root narrows nothing, and gives `None`.
    pub fn locate_part(&self, typed: &Path) -> Result<Option<RepoPath>> {
        let is_root = Some(&*files::resolve(&std::env::current_dir()?.join(typed))) == self.root();
        if is_root {
            Ok(None)
        } else {
            self.locate(typed).map(Some)
        }
    }

    /// Where `path` is on disk.
    pub fn on_disk(&self, path: &RepoPath) -> Option<PathBuf> {
        path.below(self.root()?)
    }
}
