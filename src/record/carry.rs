//! Finds the predecessors of commits that were made where no hook ran: by a forge, or by another
//! tool.

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;

use super::change::{ChangedLine, changed_lines};
use super::commit::{Making, NewCommit};
use super::note_cache::NoteCache;
use super::rebase;
use crate::base::error::hint;
use crate::repo::{Change, Commit, Oid, Repo, RepoPath, Revisions};

/// How many of the latest commits are searched for ones that lost their note.
const SEARCHED: usize = 2_000;
/// How many commits of other branches are tried as their source.
const MAX_CANDIDATES: usize = 10_000;

/// Pairs the commits of `to` with those of `from`: one commit as a squash, several as a rebase.
pub(super) fn between(repo: &Repo, from: &Revisions, to: &Revisions) -> Result<Vec<NewCommit>> {
    let old = whole_commits(repo, from)?;
    let new = whole_commits(repo, to)?;
    ensure!(
        !old.is_empty() && !new.is_empty(),
        "one of the two ranges has no commits"
    );
    if let [squash] = &new[..] {
        let replaced = old.iter().map(|commit| commit.id).collect();
        return Ok(vec![NewCommit::replacing(
            squash.clone(),
            Making::Elsewhere,
            replaced,
        )]);
    }
    let mut paired = rebase::pair(repo, new, &old);
    for new in &mut paired {
        new.making = Making::Elsewhere;
    }
    Ok(paired)
}

/// The recent commits of `HEAD` with no note that make the same change as a noted commit, or as a
/// whole branch. One may be listed twice.
pub(super) fn by_change(repo: &Repo, notes: &NoteCache<'_>) -> Result<Vec<NewCommit>> {
    let mut found = Vec::new();
    let Some(head) = repo.head()? else {
        return Ok(found);
    };
    let bare = bare_commits(repo, notes, head)?;
    for tip in candidates(repo, notes, head)? {
        let tip = repo.commit(tip)?;
        let mut spans = Vec::new();
        if let Some(&parent) = tip.parents.first() {
            spans.push((parent, vec![tip.id]));
        }
        if let Some(base) = repo.merge_base(head, tip.id) {
            spans.push((
                base,
                repo.list(&Revisions::between(Some(head), tip.id), SEARCHED)?,
            ));
        }
        for (base, parts) in spans {
            if notes.noted(parts.iter().copied())?.is_empty() {
                continue;
            }
            let changes = repo
                .find_renames(repo.tree_changes(Some(repo.commit(base)?.tree), Some(tip.tree))?)?;
            for commit in bare.get(&paths(&changes)).into_iter().flatten() {
                if !repo.is_ancestor(commit.id, base)
                    && line_counts(repo, &changes)?
                        == line_counts(repo, &repo.commit_changes(commit)?)?
                {
                    found.push(NewCommit::replacing(
                        commit.clone(),
                        Making::Elsewhere,
                        parts.clone(),
                    ));
                }
            }
        }
    }
    Ok(found)
}

/// Reads a commit. Without its parents it would seem to add every line that it has, and no note may
/// be made from that.
pub(super) fn whole_commit(repo: &Repo, id: Oid) -> Result<Commit> {
    if repo.is_shallow_edge(id) {
        let cause = anyhow!(
            "this clone is shallow, and lacks the parents of {}",
            id.short()
        );
        return Err(cause.context(hint("run `git fetch --unshallow`")));
    }
    repo.commit(id)
}

fn whole_commits(repo: &Repo, revisions: &Revisions) -> Result<Vec<Commit>> {
    repo.named(revisions)?
        .into_iter()
        .map(|id| whole_commit(repo, id))
        .collect()
}

/// The recent commits of `head` that have no note, by the paths that they change.
fn bare_commits(
    repo: &Repo,
    notes: &NoteCache<'_>,
    head: Oid,
) -> Result<HashMap<Vec<RepoPath>, Vec<Commit>>> {
    let mut bare: HashMap<Vec<RepoPath>, Vec<Commit>> = HashMap::default();
    for id in repo.list(&Revisions::between(None, head), SEARCHED)? {
        if repo.is_shallow_edge(id) || notes.has(id)? {
            continue;
        }
        let commit = repo.commit(id)?;
        if commit.parents.len() == 1 {
            bare.entry(paths(&repo.commit_changes(&commit)?))
                .or_default()
                .push(commit);
        }
    }
    Ok(bare)
}

/// The commits that `head` does not descend from. A branch may end with commits that have no note,
/// so where branches are, or were, is tried too.
fn candidates(repo: &Repo, notes: &NoteCache<'_>, head: Oid) -> Result<Vec<Oid>> {
    let mut tips = notes.commits()?;
    tips.extend(repo.branch_tips()?);
    for pulls in ["refs/pull/", "refs/merge-requests/"] {
        tips.extend(repo.refs(pulls)?.into_iter().map(|(_, tip)| tip));
    }
    tips.extend(repo.recent_log("HEAD")?.into_iter().map(|entry| entry.new));
    // A note can be on an object that is gone, or that is no commit.
    tips.retain(|&tip| repo.has(tip) && repo.commit(tip).is_ok());
    repo.walk(&Revisions {
        tips,
        hidden: vec![head],
    })?
    .take(MAX_CANDIDATES)
    .collect()
}

fn paths(changes: &[Change]) -> Vec<RepoPath> {
    changes.iter().map(|change| change.path.clone()).collect()
}

/// The same for two changes that add and remove the same lines, wherever those are and in whatever
/// order.
fn line_counts(repo: &Repo, changes: &[Change]) -> Result<HashMap<ChangedLine, usize>> {
    let mut counts = HashMap::default();
    for line in changed_lines(repo, changes)? {
        *counts.entry(line).or_default() += 1;
    }
    Ok(counts)
}
