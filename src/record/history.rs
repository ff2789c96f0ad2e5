//! Reads the reflog as steps: commits that were made here, and commits that were dropped.

use anyhow::Result;
use foldhash::HashMap;

use super::commit::{Making, NewCommit};
use super::rebase;
use crate::repo::{Action, Bookmark, Commit, Oid, RebaseStep, Repo, Revisions};

/// How many of the commits that one move of `HEAD` brings are looked at. Readers and `sync` look at
/// the rest.
const MOST_ARRIVALS: usize = 200;

/// What has happened in a work tree since the last look.
#[derive(Default)]
pub(super) struct History {
    pub steps: Vec<Step>,
    /// Where the next look starts, if that has moved.
    pub bookmark: Option<Bookmark>,
    /// For each commit, the first entry that moved `HEAD` there.
    arrivals: HashMap<Oid, usize>,
}

pub(super) struct Step {
    /// The index of its entry in the reflog.
    entry: usize,
    pub event: Event,
}

pub(super) enum Event {
    Made(Box<NewCommit>),
    /// A reset has dropped these commits, oldest first.
    Dropped(Vec<Oid>),
    /// A pull or the like has brought these commits, oldest first.
    Arrived(Vec<Oid>),
}

impl History {
    /// Reads the steps after `bookmark`. They stop before a rebase that is still under way, unless
    /// git says that it is done.
    pub(super) fn since(
        repo: &Repo,
        bookmark: Option<Bookmark>,
        rebase_done: bool,
    ) -> Result<Self> {
        let mut history = History::default();
        let Some(entries) = repo.head_log(bookmark)? else {
            // With no reflog, all that we know of is `HEAD`.
            if let Some(head) = repo.head()?
                && !repo.is_rebasing()
            {
                history.add_commit(0, NewCommit::new(repo.commit(head)?, Making::Plain));
            }
            return Ok(history);
        };
        for (index, entry) in entries.iter().enumerate() {
            history.arrivals.entry(entry.new).or_insert(index);
        }
        // `HEAD` was there before all of them, wherever it came back to it.
        if let Some(start) = entries.first().and_then(|first| first.old) {
            history.arrivals.remove(&start);
        }

        let mut index = 0;
        while let Some(entry) = entries.get(index) {
            let mut length = 1;
            if entry.action == Action::Rebase(RebaseStep::Start) {
                let Some(own) = rebase::entries_of(repo, &entries[index..], rebase_done) else {
                    break;
                };
                length = own.len();
                history.add_arrivals(repo, index, entry.old, entry.new)?;
                for (offset, commit) in rebase::commits_of(repo, own)? {
                    history.add_commit(index + offset, commit);
                }
            } else if entry.action == Action::Reset {
                history.add_reset(repo, index, entry.old, entry.new)?;
            } else if let Some(commit) = NewCommit::of_entry(repo, entry)? {
                if commit.commit.parents.len() > 1 {
                    history.add_arrivals(repo, index, entry.old, entry.new)?;
                }
                history.add_commit(index, commit);
            } else if entry.action == Action::Other {
                history.add_unhooked(repo, index, entry.old, entry.new)?;
            } else if entry.action != Action::Move {
                history.add_arrivals(repo, index, entry.old, entry.new)?;
            }
            index += length;
            history.bookmark = Some(entries[index - 1].bookmark);
        }
        Ok(history)
    }

    /// Whether an edit that was made with `head` checked out came after `step`.
    pub(super) fn came_after(&self, step: &Step, head: Option<Oid>) -> bool {
        let arrival = head.and_then(|head| self.arrivals.get(&head));
        arrival.is_some_and(|&arrival| arrival >= step.entry)
    }

    /// Whether one of the steps made `commit`.
    pub(super) fn has_made(&self, commit: Oid) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(&step.event, Event::Made(new) if new.commit.id == commit))
    }

    fn add(&mut self, entry: usize, event: Event) {
        self.steps.push(Step { entry, event });
    }

    fn add_commit(&mut self, entry: usize, commit: NewCommit) {
        self.add(entry, Event::Made(Box::new(commit)));
    }

    fn add_arrivals(
        &mut self,
        repo: &Repo,
        entry: usize,
        old: Option<Oid>,
        new: Oid,
    ) -> Result<()> {
        let arrived = brought(repo, old, new, MOST_ARRIVALS)?;
        if !arrived.is_empty() {
            self.add(entry, Event::Arrived(arrived));
        }
        Ok(())
    }

    /// Another tool has moved `HEAD`. The user's own commits among those that it brings were made
    /// here, and may hold work that waits.
    fn add_unhooked(
        &mut self,
        repo: &Repo,
        entry: usize,
        old: Option<Oid>,
        new: Oid,
    ) -> Result<()> {
        let user = repo.user_email();
        let mut commits = Vec::new();
        for id in brought(repo, old, new, MOST_ARRIVALS)? {
            commits.push(repo.commit(id)?);
        }
        let rewritten = rewritten_into(repo, &commits, old, new)?;
        for commit in commits {
            let id = commit.id;
            if commit.committer.email == user && !repo.is_shallow_edge(id) {
                let mut made = NewCommit::new(commit, Making::Unhooked);
                made.predecessors.others.clone_from(&rewritten);
                self.add_commit(entry, made);
            } else {
                self.add(entry, Event::Arrived(vec![id]));
            }
        }
        Ok(())
    }

    fn add_reset(&mut self, repo: &Repo, entry: usize, old: Option<Oid>, new: Oid) -> Result<()> {
        let Some(old) = old else {
            return Ok(());
        };
        let dropped = brought(repo, Some(new), old, usize::MAX)?;
        if !dropped.is_empty() {
            self.add(entry, Event::Dropped(dropped));
        }
        Ok(())
    }
}

/// The commits that a move from `old` to `new` leaves behind, if it rewrote them into `commits`.
/// A rewrite keeps an author's date, which tells it from a move to another branch.
fn rewritten_into(repo: &Repo, commits: &[Commit], old: Option<Oid>, new: Oid) -> Result<Vec<Oid>> {
    let Some(old) = old.filter(|_| !commits.is_empty()) else {
        return Ok(Vec::new());
    };
    let left = brought(repo, Some(new), old, MOST_ARRIVALS)?;
    for &id in &left {
        let date = repo.commit(id)?.author.seconds;
        if commits.iter().any(|commit| commit.author.seconds == date) {
            return Ok(left);
        }
    }
    Ok(Vec::new())
}

/// The `most` latest commits that `new` has and `old` lacks, oldest first.
fn brought(repo: &Repo, old: Option<Oid>, new: Oid, most: usize) -> Result<Vec<Oid>> {
    // `git gc` may have collected either end by now.
    if !repo.has(new) || old.is_some_and(|old| !repo.has(old)) {
        return Ok(Vec::new());
    }
    repo.list(&Revisions::between(old, new), most)
}
