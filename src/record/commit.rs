//! A commit that is to be recorded, and what is known of how it was made.

use anyhow::Result;
use jiff::Timestamp;

use super::unhooked::Source;
use crate::repo::{Action, Commit, LogEntry, Oid, Repo};

/// A commit that is to be recorded.
pub(super) struct NewCommit {
    pub commit: Commit,
    pub making: Making,
    /// What was checked out before.
    pub head: Option<Oid>,
    /// Its predecessors, as far as the reflog tells them.
    pub predecessors: Predecessors,
    /// Whether those that it replaces were folded into it whole, so that it holds all of their
    /// prompts.
    pub is_squash: bool,
}

/// The commits whose notes are evidence for a new one. Each list is oldest first.
#[derive(Clone, Default)]
pub(super) struct Predecessors {
    /// Those whose place it takes.
    pub replaced: Vec<Oid>,
    /// Others that it may hold lines of.
    pub others: Vec<Oid>,
    /// Others that it is found to hold lines of, by their fingerprints.
    pub found: Vec<Source>,
}

/// How a commit was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Making {
    /// By `git commit`, amending or not.
    Plain,
    /// By `cherry-pick` or `am`, from a change made elsewhere.
    Copied,
    /// By a rebase, or in the middle of one.
    Rebased,
    /// On another machine, or by a tool that keeps no reflog. Nothing that was captured here is
    /// evidence for it.
    Elsewhere,
    /// In this work tree, by a tool that runs no hook and names no predecessor.
    Unhooked,
    /// At this moment, before anything was captured.
    Past(Timestamp),
    /// By `merge` or `revert`.
    Other,
}

impl NewCommit {
    /// A commit with no known predecessor.
    pub(super) fn new(commit: Commit, making: Making) -> Self {
        NewCommit {
            head: commit.parents.first().copied(),
            commit,
            making,
            predecessors: Predecessors::default(),
            is_squash: false,
        }
    }

    /// A commit that takes the place of `replaced`.
    pub(super) fn replacing(commit: Commit, making: Making, replaced: Vec<Oid>) -> Self {
        let mut new = Self::new(commit, making);
        new.predecessors.replaced = replaced;
        new
    }

    /// The commit that `entry` made, if it made one and did not only move `HEAD` to one.
    pub(super) fn of_entry(repo: &Repo, entry: &LogEntry) -> Result<Option<Self>> {
        if !entry.action.makes_commit() || !repo.has(entry.new) {
            return Ok(None);
        }
        let commit = repo.commit(entry.new)?;
        // Programs write what they like in a reflog, so the commit must also be the user's, and
        // stand where a new one would.
        if commit.committer.email != entry.email.trim() {
            return Ok(None);
        }
        let is_root = entry.action == Action::InitialCommit && commit.parents.is_empty();
        let mut replaced = Vec::new();
        if !is_root && commit.parents.first().copied() != entry.old {
            match entry.old {
                Some(amended)
                    if repo.has(amended) && repo.commit(amended)?.parents == commit.parents =>
                {
                    replaced.push(amended);
                }
                _ => return Ok(None),
            }
        }
        let making = match entry.action {
            Action::Commit | Action::InitialCommit => Making::Plain,
            Action::CommitOfPick | Action::Pick => Making::Copied,
            _ => Making::Other,
        };
        Ok(Some(NewCommit {
            head: entry.old,
            ..Self::replacing(commit, making, replaced)
        }))
    }
}
