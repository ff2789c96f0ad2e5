//! Reads the reflog as steps: commits that were made here, and commits that were dropped.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::predecessors::changed_lines;
use crate::attribution::Key;
use crate::repo::{Action, RebaseStep};
use crate::repo::{Bookmark, Commit, LogEntry, Oid, Repo, RepoPath, Revisions};

/// How many commits one reset is taken to drop. A longer way back is a change of subject, not a
/// rewrite.
const MAX_DROPPED: usize = 200;
/// How many commits one rebase is taken to replace.
const MAX_REPLACED: usize = 10_000;

#[derive(Default)]
pub(super) struct History {
    /// Each step, with the index of its entry.
    pub steps: Vec<(usize, Step)>,
    /// Where the next look starts, if that has moved.
    pub bookmark: Option<Bookmark>,
    /// For each commit, the first entry that moved `HEAD` there.
    arrivals: HashMap<Oid, usize>,
}

pub(super) enum Step {
    Made(Box<Made>),
    /// Oldest first.
    Dropped(Vec<Oid>),
}

pub(super) struct Made {
    pub commit: Commit,
    pub how: Making,
    /// What was checked out before.
    pub head: Option<Oid>,
    /// The commits whose place it takes.
    pub replaces: Vec<Oid>,
    /// Whether they were folded into it whole, so that it holds all of their prompts.
    pub is_squash: bool,
    /// Other commits that it may hold lines of.
    pub others: Vec<Oid>,
}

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
    /// At this moment, before anything was captured.
    Past(jiff::Timestamp),
    /// By `merge` or `revert`.
    Other,
}

impl Made {
    pub(super) fn new(commit: Commit, how: Making) -> Self {
        Made {
            head: commit.parents.first().copied(),
            commit,
            how,
            replaces: Vec::new(),
            is_squash: false,
            others: Vec::new(),
        }
    }
}

impl History {
    /// Whether an edit that was made with `head` checked out came after the entry at `index`.
    pub(super) fn came_after(&self, index: usize, head: Oid) -> bool {
        self.arrivals
            .get(&head)
            .is_some_and(|&arrival| arrival >= index)
    }
}

/// The steps after `bookmark`. They stop before a rebase that is still under way.
pub(super) fn since(repo: &Repo, bookmark: Option<Bookmark>, rebase_done: bool) -> Result<History> {
    let mut history = History::default();
    let Some(entries) = repo.head_log(bookmark)? else {
        // With no reflog, all that we know of is `HEAD`.
        let head = repo
            .head()?
            .filter(|_| !repo.is_rebasing())
            .map(|head| repo.commit(head))
            .transpose()?;
        history
            .steps
            .extend(head.map(|head| (0, Step::Made(Box::new(Made::new(head, Making::Plain))))));
        return Ok(history);
    };
    for (index, entry) in entries.iter().enumerate().rev() {
        history.arrivals.insert(entry.new, index);
    }
    if let Some(start) = entries.first().and_then(|first| first.old) {
        history.arrivals.remove(&start);
    }

    let mut at = 0;
    while let Some(entry) = entries.get(at) {
        let mut length = 1;
        if entry.action == Action::Rebase(RebaseStep::Start) {
            let Some(rebase) = rebase_at(repo, &entries[at..], rebase_done) else {
                break;
            };
            length = rebase.len();
            history.steps.extend(
                rebased(repo, rebase)?
                    .into_iter()
                    .map(|(index, made)| (at + index, Step::Made(Box::new(made)))),
            );
        } else if entry.action == Action::Reset {
            let dropped = entry
                .old
                .map(|old| repo.list(&Revisions::between(Some(entry.new), old), MAX_DROPPED));
            history.steps.extend(
                dropped
                    .and_then(Result::ok)
                    .filter(|commits| !commits.is_empty())
                    .map(|commits| (at, Step::Dropped(commits))),
            );
        } else {
            history
                .steps
                .extend(made(repo, entry).map(|made| (at, Step::Made(Box::new(made)))));
        }
        at += length;
        history.bookmark = Some(entries[at - 1].bookmark);
    }
    Ok(history)
}

/// The commit that `entry` made, if it made one and did not only move `HEAD` to one.
fn made(repo: &Repo, entry: &LogEntry) -> Option<Made> {
    let commit = repo.commit(entry.new).ok().filter(|commit| {
        entry.action.makes_commit() && commit.committer.email == entry.email.trim()
    })?;

    // Programs write what they like in a reflog, so the commit must also stand where a new one
    // would.
    let is_child = commit.parents.first().copied() == entry.old
        || (entry.action == Action::InitialCommit && commit.parents.is_empty());
    let amended = entry.old.filter(|&old| {
        !is_child
            && repo
                .commit(old)
                .is_ok_and(|old| old.parents == commit.parents)
    });
    let how = match entry.action {
        Action::Commit | Action::InitialCommit => Making::Plain,
        Action::CommitOfPick | Action::Pick => Making::Copied,
        _ => Making::Other,
    };
    (is_child || amended.is_some()).then(|| Made {
        head: entry.old,
        replaces: amended.into_iter().collect(),
        ..Made::new(commit, how)
    })
}

/// The entries of the rebase that starts `entries`, unless it is still under way.
fn rebase_at<'a>(repo: &Repo, entries: &'a [LogEntry], done: bool) -> Option<&'a [LogEntry]> {
    let next = entries
        .iter()
        .skip(1)
        .position(|entry| entry.action == Action::Rebase(RebaseStep::Start));
    let own = &entries[..next.map_or(entries.len(), |next| next + 1)];
    if let Some(end) = own.iter().position(|entry| {
        entry.action == Action::Rebase(RebaseStep::Finish)
            || entry.action == Action::Rebase(RebaseStep::Abort)
    }) {
        return Some(&own[..=end]);
    }
    if next.is_none() && repo.is_rebasing() {
        done.then_some(own)
    } else {
        Some(
            &own[..=own
                .iter()
                .rposition(|entry| matches!(entry.action, Action::Rebase(_)))?],
        )
    }
}

/// The commits that a rebase made and kept, each with the index of its entry.
fn rebased(repo: &Repo, entries: &[LogEntry]) -> Result<Vec<(usize, Made)>> {
    let (Some(start), Some(end)) = (entries.first(), entries.last()) else {
        return Ok(Vec::new());
    };
    if end.action == Action::Rebase(RebaseStep::Abort) || !repo.has(end.new) {
        return Ok(Vec::new());
    }
    let kept: HashSet<Oid> = repo
        .list(&Revisions::between(Some(start.new), end.new), MAX_REPLACED)?
        .into_iter()
        .collect();
    let survivors = entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| kept.contains(&entry.new));
    let (indexes, commits): (Vec<usize>, Vec<Commit>) = survivors
        .filter_map(|(index, entry)| Some((index, made(repo, entry)?.commit)))
        .unzip();

    // `git rebase main topic` starts from another branch than the one that it rewrites.
    let branch = end
        .detail
        .strip_prefix("returning to ")
        .map(|name| repo.recent_log(name))
        .transpose()?;
    let old_tip = branch.and_then(|moves| moves.iter().rfind(|entry| entry.new == end.new)?.old);
    let under_way = || {
        repo.state_head("rebase-merge/orig-head")
            .or_else(|| repo.state_head("ORIG_HEAD").filter(|_| repo.is_rebasing()))
    };
    let Some(old_tip) = old_tip
        .or_else(under_way)
        .or(start.old)
        .filter(|&tip| repo.has(tip))
    else {
        return Ok(Vec::new());
    };
    let replaced = repo.list(&Revisions::between(Some(end.new), old_tip), MAX_REPLACED)?;
    let replaced = replaced
        .into_iter()
        .map(|id| repo.commit(id))
        .collect::<Result<Vec<_>>>()?;
    let mut made: Vec<(usize, Made)> = indexes
        .into_iter()
        .zip(pair(repo, commits, &replaced))
        .collect();

    // A commit that was changed at a stop may have been given lines of any other.
    for (_, made) in made
        .iter_mut()
        .filter(|(index, _)| entries[*index].action.is_git_commit())
    {
        let old = replaced.iter().find(|old| made.replaces == [old.id]);
        if old.is_some_and(|old| Likeness::lines(repo, old) != Likeness::lines(repo, &made.commit))
        {
            made.others = replaced
                .iter()
                .map(|old| old.id)
                .filter(|old| !made.replaces.contains(old))
                .collect();
        }
    }

    let folds = |entry: &LogEntry| entry.action == Action::Rebase(RebaseStep::Fold);
    for (index, made) in &mut made {
        made.is_squash = folds(&entries[*index]);
    }
    // With one squash, and as many old commits left over as were folded, none of those was dropped.
    let mut squashes = made.iter_mut().filter(|(_, made)| made.is_squash);
    if let (Some((_, only)), None) = (squashes.next(), squashes.next())
        && only.others.len() + only.replaces.len()
            == entries.iter().filter(|entry| folds(entry)).count() + 1
    {
        only.replaces.append(&mut only.others);
    }
    Ok(made)
}

/// Says for each `new` commit which of the `old` ones it replaces, and which others it may hold
/// lines of.
///
/// A rewrite keeps the author and the date, and mostly the subject. Where several commits are alike
/// in those, their lines tell. An old commit that no new one is like was squashed, split or
/// dropped, so its lines may be anywhere.
pub(super) fn pair(repo: &Repo, new: Vec<Commit>, old: &[Commit]) -> Vec<Made> {
    let mut made: Vec<Made> = new
        .into_iter()
        .map(|commit| Made::new(commit, Making::Rebased))
        .collect();
    let mut taken = vec![false; old.len()];
    for likeness in Likeness::SUREST_FIRST {
        let mut unpaired: Vec<&mut Made> = made
            .iter_mut()
            .filter(|one| one.replaces.is_empty())
            .collect();
        let free: Vec<usize> = (0..old.len()).filter(|&at| !taken[at]).collect();
        if unpaired.is_empty() || free.is_empty() {
            break;
        }
        let mut alike: HashMap<_, Vec<usize>> = HashMap::default();
        for (&at, looks) in free
            .iter()
            .zip(repo.map(&free, |repo, &at| likeness(repo, &old[at])))
        {
            alike
                .entry((&old[at].author.email, looks))
                .or_default()
                .push(at);
        }
        let looks = repo.map(&unpaired, |repo, one| likeness(repo, &one.commit));
        for (one, looks) in unpaired
            .iter_mut()
            .zip(looks)
            .filter(|(_, looks)| looks.is_some())
        {
            if let Some(&[at]) = alike
                .get(&(&one.commit.author.email, looks))
                .map(Vec::as_slice)
            {
                one.replaces.push(old[at].id);
                taken[at] = true;
            }
        }
    }
    for one in &mut made {
        let others = old
            .iter()
            .zip(&taken)
            .filter(|(_, taken)| one.replaces.is_empty() || !**taken);
        one.others = others.map(|(commit, _)| commit.id).collect();
    }
    made
}

/// Something that a rewrite may leave of a commit.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Header(i64, String),
    Subject(String),
    Date(i64),
    Lines(Vec<RepoPath>, Vec<(bool, Key)>),
}

impl Likeness {
    const SUREST_FIRST: [fn(&Repo, &Commit) -> Option<Self>; 4] = [
        |_, commit| Some(Self::Header(commit.author.seconds, commit.subject())),
        |_, commit| Some(Self::Subject(commit.subject())),
        |_, commit| Some(Self::Date(commit.author.seconds)),
        Self::lines,
    ];

    fn lines(repo: &Repo, commit: &Commit) -> Option<Self> {
        let changes = repo.commit_changes(commit).ok()?;
        let lines = changed_lines(repo, &changes)
            .ok()
            .filter(|lines| !lines.is_empty())?;
        Some(Self::Lines(
            changes.into_iter().map(|change| change.path).collect(),
            lines,
        ))
    }
}
