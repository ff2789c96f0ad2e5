//! What is attributed: a commit, or the one that is about to be made.

use anyhow::Result;

use crate::repo::{Change, Commit, Oid, Repo};

/// The changes of a commit, or of the index.
#[derive(Clone)]
pub struct Subject {
    /// What it changes in its first parent. For a merge, only the files that differ from every
    /// parent's.
    pub changes: Vec<Change>,
    /// Its first parent.
    pub(super) parent: Option<Oid>,
    /// The trees of its other parents.
    pub(super) merged: Vec<Oid>,
    /// Whether it was staged from the working files as they are now.
    pub(super) is_from_working_files: bool,
}

impl Subject {
    /// The changes of `commit`. If it `is_just_made`, the working files are evidence too.
    pub fn of_commit(repo: &Repo, commit: &Commit, is_just_made: bool) -> Result<Self> {
        Self::new(
            repo,
            repo.commit_changes(commit)?,
            &commit.parents,
            is_just_made,
        )
    }

    /// What is staged.
    pub fn of_index(repo: &Repo) -> Result<Self> {
        let parents: Vec<Oid> = repo
            .head()?
            .into_iter()
            .chain(repo.state_head("MERGE_HEAD"))
            .collect();
        Self::new(
            repo,
            repo.find_renames(repo.staged_changes()?)?,
            &parents,
            true,
        )
    }

    fn new(
        repo: &Repo,
        mut changes: Vec<Change>,
        parents: &[Oid],
        is_from_working_files: bool,
    ) -> Result<Self> {
        let mut merged = Vec::new();
        for &parent in parents.iter().skip(1) {
            let tree = repo.commit(parent)?.tree;
            merged.push(tree);
            for change in std::mem::take(&mut changes) {
                if repo.entry(tree, &change.path)? != change.new {
                    changes.push(change);
                }
            }
        }
        Ok(Subject {
            changes,
            parent: parents.first().copied(),
            merged,
            is_from_working_files,
        })
    }
}
