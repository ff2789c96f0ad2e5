//! Looks through a commit that only formatted or moved a line, with the same passes that
//! attribution uses.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::attribution::{Block, Key, Pool, Trace};
use crate::repo::{Change, Commit, Lines, Oid, Repo, RepoPath};

/// A commit that changes more files than this is not searched for the source of a moved block.
const MAX_SEARCHED: usize = 1_000;

/// Lines that a commit has under some path.
type Earlier = Vec<(Oid, RepoPath, Lines)>;

/// Takes from `lines` those that `commit` did not really write, and returns where its parents have
/// them.
pub(super) fn earlier(
    repo: &Repo,
    commit: Oid,
    path: &RepoPath,
    lines: &mut Lines,
) -> Result<Earlier> {
    let commit = repo.commit(commit)?;
    let mut found = Vec::new();
    for &parent in &commit.parents {
        if !lines.is_empty() {
            found.extend(in_parent(repo, &commit, parent, path, lines)?);
        }
    }
    Ok(found)
}

fn in_parent(
    repo: &Repo,
    commit: &Commit,
    parent: Oid,
    path: &RepoPath,
    lines: &mut Lines,
) -> Result<Earlier> {
    let parent_tree = repo.commit(parent)?.tree;
    let all_changes =
        || repo.find_renames(repo.tree_changes(Some(parent_tree), Some(commit.tree))?);
    let mut own = Change {
        path: path.clone(),
        renamed_from: None,
        old: repo.entry(parent_tree, path)?,
        new: repo.entry(commit.tree, path)?,
    };
    let mut changes = None;
    if own.old.is_none() {
        let all = changes.insert(all_changes()?);
        own = all
            .iter()
            .find(|change| change.path == *path)
            .cloned()
            .unwrap_or(own);
    }
    let Some((old, new)) = repo.text(own.old)?.zip(repo.text(own.new)?) else {
        return Ok(Vec::new());
    };
    let trace = Trace::new(&old, &new);
    let mut found = Vec::new();
    let mut take = |from: &RepoPath, lines: &mut Lines, origin: &dyn Fn(usize) -> Option<usize>| {
        let taken: Lines = lines
            .iter()
            .filter_map(|&(asked, line)| Some((asked, origin(line)?)))
            .collect();
        lines.retain(|&(_, line)| origin(line).is_none());
        found.extend((!taken.is_empty()).then(|| (parent, from.clone(), taken)));
    };
    take(own.old_path(), lines, &|line| {
        trace.origins.get(line).copied().flatten()
    });

    let wanted: HashSet<usize> = lines.iter().map(|&(_, line)| line).collect();
    let mut fresh = trace.fresh;
    fresh
        .retain(|block| block.is_substantial() && block.lines().any(|line| wanted.contains(&line)));
    if fresh.is_empty() {
        return Ok(found);
    }
    let mut changes = changes.map_or_else(all_changes, Ok)?;
    changes
        .retain(|change| change.old.is_some() && change.old != change.new && change.path != *path);
    if changes.len() > MAX_SEARCHED {
        return Ok(found);
    }
    let keys: HashSet<Key> = fresh
        .iter()
        .flat_map(|block| block.keys.iter().copied())
        .filter(|key| key.is_significant())
        .collect();
    let gone = |repo: &Repo, change: &Change| {
        // Few files have the lines at all, and only those are diffed.
        let has_lines = |old: &crate::attribution::Text| {
            old.lines(0..old.len())
                .filter(|line| keys.contains(&Key::of(line)))
                .nth(2)
                .is_some()
        };
        let Some(old) = repo.text(change.old)?.filter(has_lines) else {
            return Ok(Vec::new());
        };
        anyhow::Ok(
            repo.text(change.new)?
                .map(|new| Trace::new(&old, &new).gone)
                .unwrap_or_default(),
        )
    };
    let gone = repo
        .map(&changes, gone)
        .into_iter()
        .collect::<Result<Vec<Vec<Block>>>>()?;
    let pool: Pool<&Change> = changes
        .iter()
        .zip(gone)
        .flat_map(|(change, blocks)| blocks.into_iter().map(move |block| (change, block)))
        .collect();
    for moved in pool.moves(&fresh) {
        let origins: HashMap<usize, usize> = moved.pairs().map(|(from, to)| (to, from)).collect();
        take(moved.source.old_path(), lines, &|line| {
            origins.get(&line).copied()
        });
    }
    Ok(found)
}
