//! Finds the commits whose files git may have put in the work tree during a window.

use std::collections::hash_map::Entry;

use anyhow::Result;
use foldhash::HashMap;

use super::Window;
use crate::capture::command::Command;
use crate::repo::{Action, RebaseStep};
use crate::repo::{Oid, Repo, RepoPath};

const MAX_SOURCES: usize = 64;

/// What git's own work in a window amounts to.
pub(super) struct Brought {
    /// The trees that it may have taken files from.
    trees: Vec<Oid>,
    /// For each of those that was asked about, what [`renamed`] gives.
    renames: HashMap<Oid, Vec<(RepoPath, Oid)>>,
    /// Whether the command made commits of its own work. If not, all that moved `HEAD` was brought
    /// in.
    pub committed: bool,
}

/// The commits that the command names, the stashes if it may apply one, and those of an operation
/// under way.
pub(super) fn named_sources(repo: &Repo, command: &Command) -> Vec<Oid> {
    let mut sources = Vec::new();
    for word in command.revisions() {
        let Ok(revisions) = repo.parse_revisions(&[word]) else {
            continue;
        };
        sources.extend(revisions.tips);
    }
    if command.has_git_word(&["revert"]) {
        sources = with_parents(repo, sources);
    }
    if command.has_git_word(&["stash"]) {
        let stashes = repo.recent_log("refs/stash").unwrap_or_default();
        // A stash keeps untracked files in its third parent.
        sources.extend(with_parents(
            repo,
            stashes
                .iter()
                .rev()
                .take(8)
                .map(|entry| entry.new)
                .collect(),
        ));
    }
    if command.has_git_word(&["pull"]) {
        sources.extend(repo.state_head("FETCH_HEAD"));
    }
    let under_way = [
        "MERGE_HEAD",
        "CHERRY_PICK_HEAD",
        "rebase-merge/orig-head",
        "rebase-apply/orig-head",
    ];
    sources.extend(
        under_way
            .into_iter()
            .filter_map(|name| repo.state_head(name)),
    );
    // The commit that a rebase has stopped at. Git may leave this file behind.
    sources.extend(
        repo.state_head("REBASE_HEAD")
            .filter(|_| repo.is_rebasing()),
    );
    sources
}

impl Brought {
    pub(super) fn during(repo: &Repo, window: &Window) -> Result<Self> {
        let moves = repo.head_log(Some(window.bookmark))?.unwrap_or_default();
        let commits = window.command.has_git_word(&["commit", "--continue"]);
        // From its own first commit on, what `HEAD` points to holds the agent's writing too.
        let first_own = moves.iter().position(|entry| {
            commits
                && (entry.action.is_git_commit()
                    || entry.action == Action::Rebase(RebaseStep::Continue))
        });
        let (foreign, own) = moves.split_at(first_own.unwrap_or(moves.len()));

        let mut sources: Vec<Oid> = foreign.iter().rev().map(|entry| entry.new).collect();
        sources.extend(
            named_sources(repo, &window.command)
                .into_iter()
                .chain(window.sources.iter().copied()),
        );
        // A script may pop a stash without the command saying so.
        sources.extend(with_parents(
            repo,
            window
                .at
                .stash
                .filter(|&stash| repo.stash() != Some(stash))
                .into_iter()
                .collect(),
        ));
        sources.retain(|&commit| !own.iter().any(|entry| entry.new == commit));

        let mut trees: Vec<Oid> = Vec::new();
        for commit in sources
            .into_iter()
            .filter_map(|commit| repo.commit(commit).ok())
        {
            if trees.len() < MAX_SOURCES && !trees.contains(&commit.tree) {
                trees.push(commit.tree);
            }
        }
        let committed = commits && (moves.is_empty() || !own.is_empty());
        Ok(Brought {
            trees,
            renames: HashMap::default(),
            committed,
        })
    }

    /// Each tree's version of `path`, and whether any has no such path.
    pub(super) fn versions(&self, repo: &Repo, path: &RepoPath) -> Result<(Vec<Oid>, bool)> {
        let mut blobs = Vec::new();
        let mut lacked = false;
        for &tree in &self.trees {
            let entry = repo.entry(tree, path)?;
            lacked |= entry.is_none();
            blobs.extend(entry.map(|entry| entry.id).filter(|id| !blobs.contains(id)));
        }
        Ok((blobs, lacked))
    }

    /// The versions that those trees have under another name than `path`, which the tree `head`
    /// has.
    pub(super) fn renamed_versions(
        &mut self,
        repo: &Repo,
        head: Oid,
        path: &RepoPath,
    ) -> Result<Vec<Oid>> {
        let mut blobs = Vec::new();
        for &tree in &self.trees {
            if repo.entry(tree, path)?.is_none() && repo.entry(head, path)?.is_some() {
                let renames = match self.renames.entry(tree) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(renamed(repo, tree, head)?),
                };
                blobs.extend(
                    renames
                        .iter()
                        .find(|(name, _)| name == path)
                        .map(|(_, blob)| *blob),
                );
            }
        }
        Ok(blobs)
    }
}

/// The files that `tree` has under other names than `head` has, by the names in `head`. Git merges
/// those too.
fn renamed(repo: &Repo, tree: Oid, head: Oid) -> Result<Vec<(RepoPath, Oid)>> {
    let changes = repo
        .find_renames(repo.tree_changes(Some(tree), Some(head))?)?
        .into_iter();
    let renames = changes.filter(|change| change.renamed_from.is_some());
    Ok(renames
        .filter_map(|change| Some((change.path, change.old?.id)))
        .collect())
}

fn with_parents(repo: &Repo, commits: Vec<Oid>) -> Vec<Oid> {
    let parents = |id| {
        repo.commit(id)
            .map(|commit| commit.parents)
            .unwrap_or_default()
    };
    commits
        .into_iter()
        .flat_map(|id| std::iter::once(id).chain(parents(id)))
        .collect()
}
