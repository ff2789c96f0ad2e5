//! Finds the commits whose files git may have put in the work tree during a window.

use std::collections::hash_map::Entry;

use anyhow::Result;
use foldhash::HashMap;

use super::record::Window;
use crate::repo::{Action, Change, LogEntry, Oid, RebaseStep, Repo, RepoPath};
use crate::shell::{GitCommand, Script};

/// How many trees are searched for a changed file, and how many words are tried as revisions.
const MAX_SOURCES: usize = 64;
/// How many of the newest stashes a command is taken to reach.
const MAX_STASHES: usize = 8;
/// The git commands whose arguments may name a commit to take files from.
const BRINGERS: [&str; 9] = [
    "checkout",
    "restore",
    "cherry-pick",
    "revert",
    "merge",
    "rebase",
    "show",
    "diff",
    "stash",
];
/// The state files that name the other side of an operation under way.
const UNDER_WAY: [&str; 4] = [
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "rebase-merge/orig-head",
    "rebase-apply/orig-head",
];

/// What git's own work in a window amounts to.
pub(super) struct Brought {
    /// Whether the command made commits of its own work. If not, all that moved `HEAD` was brought
    /// in.
    pub committed: bool,
    /// The trees that git may have taken files from.
    trees: Vec<Oid>,
    /// For each of those that was asked about, its differences from `HEAD`.
    differences: HashMap<Oid, Vec<Change>>,
}

/// What those trees have at one path.
#[derive(Default)]
pub(super) struct Offered {
    pub blobs: Vec<Oid>,
    /// Whether any has no such path.
    pub is_lacking: bool,
}

/// Whether `script` commits, or goes on with an operation that does.
pub(super) fn makes_commits(script: &Script) -> bool {
    script
        .git_commands()
        .iter()
        .any(|git| git.name == "commit" || git.args.iter().any(|arg| arg == "--continue"))
}

/// The commits that `script` names, the stashes if it may apply one, and those of an operation
/// under way.
pub(super) fn named_sources(repo: &Repo, script: &Script) -> Result<Vec<Oid>> {
    let mut sources = Vec::new();
    for git in script.git_commands() {
        let named = revisions_in(repo, git);
        match git.name.as_str() {
            "revert" => sources.extend(with_parents(repo, &named)?),
            "stash" => {
                let log = repo.recent_log("refs/stash")?;
                let stashes: Vec<Oid> = log
                    .iter()
                    .rev()
                    .take(MAX_STASHES)
                    .map(|entry| entry.new)
                    .collect();
                // A stash keeps untracked files in its third parent.
                sources.extend(with_parents(repo, &[named, stashes].concat())?);
            }
            "pull" => sources.extend(repo.state_head("FETCH_HEAD")),
            _ => sources.extend(named),
        }
    }
    sources.extend(UNDER_WAY.iter().filter_map(|name| repo.state_head(name)));
    // This is the commit that a rebase has stopped at. Git may leave the file behind.
    if repo.is_rebasing() {
        sources.extend(repo.state_head("REBASE_HEAD"));
    }
    Ok(sources)
}

/// The commits that the arguments of `git` name, as in `topic`, `--source=topic` and `topic:file`.
fn revisions_in(repo: &Repo, git: &GitCommand) -> Vec<Oid> {
    let mut commits = Vec::new();
    if !BRINGERS.contains(&git.name.as_str()) {
        return commits;
    }
    for arg in git.args.iter().take(MAX_SOURCES) {
        let value = arg.rsplit('=').next().unwrap_or(arg);
        let word = value.split(':').next().unwrap_or(value);
        // Most words are options and paths, and name no commit.
        if !word.is_empty()
            && !word.starts_with('-')
            && let Ok(revisions) = repo.parse_revisions(&[word])
        {
            commits.extend(revisions.tips);
        }
    }
    commits
}

impl Brought {
    pub(super) fn during(repo: &Repo, window: &Window, script: &Script) -> Result<Self> {
        let moves = repo.head_log(Some(window.bookmark))?.unwrap_or_default();
        let commits = makes_commits(script);
        // From its own first commit on, what `HEAD` points to holds the agent's writing too.
        let first_own = if commits {
            moves.iter().position(is_commit_of_the_work_tree)
        } else {
            None
        };
        let (foreign, own) = moves.split_at(first_own.unwrap_or(moves.len()));

        let mut sources: Vec<Oid> = foreign.iter().rev().map(|entry| entry.new).collect();
        sources.extend(named_sources(repo, script)?);
        sources.extend(&window.sources);
        // A script may pop a stash without the command saying so.
        if let Some(stash) = window.at.stash
            && repo.stash() != Some(stash)
        {
            sources.extend(with_parents(repo, &[stash])?);
        }
        sources.retain(|&commit| repo.has(commit) && own.iter().all(|entry| entry.new != commit));

        let mut trees = Vec::new();
        for commit in sources {
            let tree = repo.commit(commit)?.tree;
            if trees.len() < MAX_SOURCES && !trees.contains(&tree) {
                trees.push(tree);
            }
        }
        // With no reflog there are no moves to tell by.
        let committed = commits && (moves.is_empty() || !own.is_empty());
        Ok(Brought {
            committed,
            trees,
            differences: HashMap::default(),
        })
    }

    pub(super) fn versions(&self, repo: &Repo, path: &RepoPath) -> Result<Offered> {
        let mut offered = Offered::default();
        for &tree in &self.trees {
            match repo.entry(tree, path)? {
                Some(entry) if !offered.blobs.contains(&entry.id) => offered.blobs.push(entry.id),
                Some(_) => {}
                None => offered.is_lacking = true,
            }
        }
        Ok(offered)
    }

    /// The versions that those trees have under another name than `path`, which the tree `head`
    /// has. Git merges those too.
    pub(super) fn renamed_versions(
        &mut self,
        repo: &Repo,
        head: Oid,
        path: &RepoPath,
    ) -> Result<Vec<Oid>> {
        let mut blobs = Vec::new();
        for &tree in &self.trees {
            if repo.entry(tree, path)?.is_some() || repo.entry(head, path)?.is_none() {
                continue;
            }
            let changes = match self.differences.entry(tree) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(repo.find_renames(repo.tree_changes(Some(tree), Some(head))?)?)
                }
            };
            if let Some(change) = changes.iter().find(|change| change.path == *path) {
                blobs.extend(change.old.map(|old| old.id));
            }
        }
        Ok(blobs)
    }
}

fn is_commit_of_the_work_tree(entry: &LogEntry) -> bool {
    entry.action.is_git_commit() || entry.action == Action::Rebase(RebaseStep::Continue)
}

fn with_parents(repo: &Repo, commits: &[Oid]) -> Result<Vec<Oid>> {
    let mut all = Vec::new();
    // A dropped stash may have been collected.
    for &commit in commits.iter().filter(|&&commit| repo.has(commit)) {
        all.push(commit);
        all.extend(repo.commit(commit)?.parents);
    }
    Ok(all)
}
