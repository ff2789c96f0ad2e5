//! Finds the commits that a rebase made, and which old ones each replaces.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::change::{ChangedLine, changed_lines};
use super::commit::{Making, NewCommit};
use crate::base::error::or_warn;
use crate::repo::{Action, Commit, LogEntry, Oid, RebaseStep, Repo, RepoPath, Revisions};

/// How many commits one rebase is taken to replace.
const MAX_REPLACED: usize = 10_000;

/// The entries of the rebase that starts `entries`, unless it is still under way and git has not
/// said that it `is_done`.
pub(super) fn entries_of<'a>(
    repo: &Repo,
    entries: &'a [LogEntry],
    is_done: bool,
) -> Option<&'a [LogEntry]> {
    let next = (1..entries.len()).find(|&index| is_step(&entries[index], RebaseStep::Start));
    let own = &entries[..next.unwrap_or(entries.len())];
    if let Some(end) = own.iter().position(ends_rebase) {
        return Some(&own[..=end]);
    }
    if next.is_none() && repo.is_rebasing() {
        return is_done.then_some(own);
    }
    // No entry marks the end of a rebase that was quit, or that was not on a branch.
    let last = own
        .iter()
        .rposition(|entry| matches!(entry.action, Action::Rebase(_)))?;
    Some(&own[..=last])
}

/// The commits that the rebase of `entries` made and kept, each with the index of its entry.
pub(super) fn commits_of(repo: &Repo, entries: &[LogEntry]) -> Result<Vec<(usize, NewCommit)>> {
    let (Some(start), Some(end)) = (entries.first(), entries.last()) else {
        return Ok(Vec::new());
    };
    if is_step(end, RebaseStep::Abort) || !repo.has(end.new) {
        return Ok(Vec::new());
    }
    let Some(old_tip) = old_tip(repo, start, end)? else {
        return Ok(Vec::new());
    };
    let kept: HashSet<Oid> = repo
        .list(&Revisions::between(Some(start.new), end.new), MAX_REPLACED)?
        .into_iter()
        .collect();
    let mut indexes = Vec::new();
    let mut commits = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        if kept.contains(&entry.new)
            && let Some(new) = NewCommit::of_entry(repo, entry)?
        {
            indexes.push(index);
            commits.push(new.commit);
        }
    }
    let mut old = Vec::new();
    for id in repo.list(&Revisions::between(Some(end.new), old_tip), MAX_REPLACED)? {
        old.push(repo.commit(id)?);
    }

    let mut made: Vec<(usize, NewCommit)> =
        indexes.into_iter().zip(pair(repo, commits, &old)).collect();
    for (index, new) in &mut made {
        new.is_squash = is_step(&entries[*index], RebaseStep::Fold);
        if entries[*index].action.is_git_commit() {
            widen_if_changed(repo, new, &old);
        }
    }
    settle_only_squash(&mut made, entries);
    Ok(made)
}

/// With one squash, and as many old commits left over as were folded, none of those was dropped. So
/// the squash replaces them all.
fn settle_only_squash(made: &mut [(usize, NewCommit)], entries: &[LogEntry]) {
    let mut squashes = made.iter_mut().filter(|(_, new)| new.is_squash);
    let (Some((_, only)), None) = (squashes.next(), squashes.next()) else {
        return;
    };
    let folds = entries
        .iter()
        .filter(|entry| is_step(entry, RebaseStep::Fold));
    let predecessors = &mut only.predecessors;
    if predecessors.others.len() + predecessors.replaced.len() == folds.count() + 1 {
        predecessors.replaced.append(&mut predecessors.others);
    }
}

/// Where the rewritten branch was. `git rebase main topic` starts from another branch than that.
fn old_tip(repo: &Repo, start: &LogEntry, end: &LogEntry) -> Result<Option<Oid>> {
    let mut tip = None;
    if let Some(branch) = end.detail.strip_prefix("returning to ") {
        let moves = repo.recent_log(branch)?;
        tip = moves
            .iter()
            .rfind(|entry| entry.new == end.new)
            .and_then(|entry| entry.old);
    }
    if tip.is_none() && repo.is_rebasing() {
        tip = repo
            .state_head("rebase-merge/orig-head")
            .or_else(|| repo.state_head("ORIG_HEAD"));
    }
    Ok(tip.or(start.old).filter(|&tip| repo.has(tip)))
}

/// A commit that was changed at a stop may have been given lines of any other of the `old` ones.
fn widen_if_changed(repo: &Repo, new: &mut NewCommit, old: &[Commit]) {
    let Some(own) = old.iter().find(|old| new.predecessors.replaced == [old.id]) else {
        return;
    };
    if Patch::of(repo, own) != Patch::of(repo, &new.commit) {
        new.predecessors.others = old
            .iter()
            .map(|old| old.id)
            .filter(|&id| id != own.id)
            .collect();
    }
}

/// Says for each `new` commit which of the `old` ones it replaces, and which others it may hold
/// lines of.
///
/// A rewrite keeps the author and the date, and mostly the subject. Where several commits are alike
/// in those, their lines tell. An old commit that no new one is like was squashed, split or
/// dropped, so its lines may be anywhere.
pub(super) fn pair(repo: &Repo, new: Vec<Commit>, old: &[Commit]) -> Vec<NewCommit> {
    let mut made: Vec<NewCommit> = new
        .into_iter()
        .map(|commit| NewCommit::new(commit, Making::Rebased))
        .collect();
    let mut taken = HashSet::default();
    for feature in Feature::SUREST_FIRST {
        pair_by(repo, feature, &mut made, old, &mut taken);
    }
    for new in &mut made {
        let is_unpaired = new.predecessors.replaced.is_empty();
        new.predecessors.others = old
            .iter()
            .map(|old| old.id)
            .filter(|id| is_unpaired || !taken.contains(id))
            .collect();
    }
    made
}

/// Pairs each of `made` that has no predecessor yet with the one of `old` that shares its author and
/// its `feature`, if there is just one and it is not `taken`.
fn pair_by(
    repo: &Repo,
    feature: Feature,
    made: &mut [NewCommit],
    old: &[Commit],
    taken: &mut HashSet<Oid>,
) {
    let mut unpaired: Vec<&mut NewCommit> = made.iter_mut().collect();
    unpaired.retain(|new| new.predecessors.replaced.is_empty());
    let free: Vec<&Commit> = old.iter().filter(|old| !taken.contains(&old.id)).collect();
    if unpaired.is_empty() || free.is_empty() {
        return;
    }
    let mut alike: HashMap<Likeness, Vec<Oid>> = HashMap::default();
    let of_old = repo.map(&free, |repo, old| feature.of(repo, old));
    for (old, likeness) in free.iter().zip(of_old) {
        if let Some(likeness) = likeness {
            alike.entry(likeness).or_default().push(old.id);
        }
    }
    let of_new = repo.map(&unpaired, |repo, new| feature.of(repo, &new.commit));
    for (new, likeness) in unpaired.iter_mut().zip(of_new) {
        if let Some(likeness) = likeness
            && let Some(candidates) = alike.get(&likeness)
            && let [only] = candidates[..]
        {
            new.predecessors.replaced.push(only);
            taken.insert(only);
        }
    }
}

fn ends_rebase(entry: &LogEntry) -> bool {
    is_step(entry, RebaseStep::Finish) || is_step(entry, RebaseStep::Abort)
}

fn is_step(entry: &LogEntry, step: RebaseStep) -> bool {
    entry.action == Action::Rebase(step)
}

/// Something that a rewrite may leave of a commit.
#[derive(Clone, Copy)]
enum Feature {
    DateAndSubject,
    Subject,
    Date,
    Change,
}

/// A commit's author, with one [`Feature`] of it. The other fields are empty.
#[derive(Default, PartialEq, Eq, Hash)]
struct Likeness {
    author: String,
    date: i64,
    subject: String,
    change: Option<Patch>,
}

/// The files and lines that a commit changes.
#[derive(PartialEq, Eq, Hash)]
struct Patch {
    paths: Vec<RepoPath>,
    lines: Vec<ChangedLine>,
}

impl Feature {
    const SUREST_FIRST: [Feature; 4] = [
        Self::DateAndSubject,
        Self::Subject,
        Self::Date,
        Self::Change,
    ];

    /// Returns `None` for a commit that is like no other in this.
    fn of(self, repo: &Repo, commit: &Commit) -> Option<Likeness> {
        let mut likeness = Likeness {
            author: commit.author.email.clone(),
            ..Likeness::default()
        };
        match self {
            Feature::DateAndSubject => {
                likeness.date = commit.author.seconds;
                likeness.subject = commit.subject();
            }
            Feature::Subject => likeness.subject = commit.subject(),
            Feature::Date => likeness.date = commit.author.seconds,
            Feature::Change => likeness.change = Some(Patch::of(repo, commit)?),
        }
        Some(likeness)
    }
}

impl Patch {
    /// The patch of `commit`, unless it changes no line or cannot be read.
    fn of(repo: &Repo, commit: &Commit) -> Option<Self> {
        let patch = or_warn(
            Self::read(repo, commit),
            "a rewritten commit is not compared",
        )?;
        if patch.lines.is_empty() {
            return None;
        }
        Some(patch)
    }

    fn read(repo: &Repo, commit: &Commit) -> Result<Self> {
        let changes = repo.commit_changes(commit)?;
        Ok(Patch {
            lines: changed_lines(repo, &changes)?,
            paths: changes.into_iter().map(|change| change.path).collect(),
        })
    }
}
