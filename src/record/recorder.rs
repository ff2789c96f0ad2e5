//! Decides which commits to record, under the store's lock, and writes their notes.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::commit::{Making, NewCommit};
use super::correct::{self, CorrectedAuthor, CorrectedLines};
use super::drafter::Drafter;
use super::history::{Event, History};
use super::inherit::Inherited;
use super::{carry, lines, predecessors, retry, trailer};
use crate::base::clock;
use crate::capture::{ShellRun, Store};
use crate::claims::{Ledger, Stored};
use crate::note::{self, LOCAL_REF, Note, Overwrite, PullRequest};
use crate::repo::{Oid, Repo, Revisions};

/// How many of the latest commits `sync` and `carry` look at for sources.
const MOST_WRITTEN_DOWN: usize = 2_000;

/// Why the recorder was called.
#[derive(Clone, Copy, Debug, Default)]
pub struct Occasion<'a> {
    /// The agent's command that made the new commits.
    pub run: Option<&'a ShellRun>,
    /// Whether git says that its rebase is done. It says so before it cleans up.
    pub rebase_done: bool,
}

impl<'a> Occasion<'a> {
    /// The end of a commit, which the agent's command `run` may have made.
    pub fn of_command(run: Option<&'a ShellRun>) -> Self {
        Occasion {
            run,
            rebase_done: false,
        }
    }
}

/// What a run of the recorder did.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The commits that got a note.
    pub noted: Vec<Oid>,
    /// Why others did not. One commit's failure does not hold up the rest.
    pub failures: Vec<anyhow::Error>,
}

/// Holds the store's lock. Nothing is written until [`Recorder::finish`], so a run that fails is
/// simply done again.
pub struct Recorder<'a> {
    stored: Stored<'a>,
    pub(super) drafter: Drafter<'a>,
    /// Whether `HEAD` has moved since the last look. What still waits then may wait long.
    has_seen_commit: bool,
    /// `None` for a recorder that only reads.
    lock: Option<File>,
}

impl<'a> Recorder<'a> {
    /// Waits for any other recorder, and reads the ledger.
    pub fn open(repo: &'a Repo, store: &'a Store) -> Result<Self> {
        // The ledger must be read under the lock.
        let lock = Some(store.lock()?);
        Ok(Recorder {
            lock,
            ..Self::for_reading(repo, store)
        })
    }

    /// A recorder whose drafts are only looked at. It takes no lock.
    pub(super) fn for_reading(repo: &'a Repo, store: &'a Store) -> Self {
        let mut drafter = Drafter::new(repo, store);
        drafter.ledger = Ledger::load(store);
        Recorder {
            stored: drafter.stored,
            drafter,
            has_seen_commit: false,
            lock: None,
        }
    }

    /// Makes the commits that this work tree has made so far none of our business, unless it has
    /// been looked at before.
    pub fn start_here(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        if self
            .drafter
            .ledger
            .bookmark(&repo.worktree_name())
            .is_none()
        {
            self.drafter
                .ledger
                .set_bookmark(repo.worktree_name(), repo.head_bookmark()?);
        }
        Ok(())
    }

    /// Records the commits made in this work tree since the last look.
    pub fn catch_up(&mut self, occasion: Occasion<'_>) -> Result<()> {
        let repo = self.stored.repo;
        if self.lock.is_some() {
            self.mend_notes()?;
            self.retry();
        }
        let history = History::since(
            repo,
            self.drafter.ledger.bookmark(&repo.worktree_name()),
            occasion.rebase_done,
        )?;
        if let Some(bookmark) = history.bookmark {
            self.drafter
                .ledger
                .set_bookmark(repo.worktree_name(), bookmark);
        }
        if let Some(run) = occasion.run {
            self.drafter.record_again(run, &history)?;
        }
        let Some(last) = history.steps.last() else {
            return Ok(());
        };

        let mut queue = self.drafter.ledger.unread(self.stored.store)?;
        for step in &history.steps {
            self.drafter.ledger.fold(self.stored, &mut queue, |edit| {
                history.came_after(step, edit.at.head)
            });
            self.record_event(&step.event, occasion.run)?;
        }
        self.drafter.ledger.fold(self.stored, &mut queue, |_| false);
        self.drafter
            .ledger
            .move_to(&repo.worktree_name(), repo.head()?);
        // Once a day, what is shelved is compared with the working files too.
        if self.lock.is_some() && self.drafter.ledger.is_due_to_expire(clock::now()) {
            self.drafter.ledger.fetch_all(self.stored.store)?;
        }
        // During other operations git may hold the working files' changes aside.
        if !repo.is_rebasing() {
            self.settle_after(&last.event)?;
        }
        if self.lock.is_none() {
            return Ok(());
        }
        self.drafter.ledger.expire(self.stored, clock::now())?;
        self.has_seen_commit = true;
        Ok(())
    }

    /// Does what one `event` of the reflog calls for. A failure is kept, and holds up no other.
    fn record_event(&mut self, event: &Event, run: Option<&ShellRun>) -> Result<()> {
        let done = match event {
            Event::Dropped(commits) => self.drafter.reclaim(commits),
            Event::Arrived(commits) => self.drafter.record_arrivals(commits),
            Event::Made(new) if new.making == Making::Unhooked => {
                self.drafter.record_unless_noted(new)
            }
            Event::Made(new) => self.drafter.record_new(new, run),
        };
        let Err(error) = done else {
            return Ok(());
        };
        // With settings that cannot be read no note can be made, and every commit must wait for them.
        if self.drafter.load_settings().is_err() {
            return Err(error);
        }
        if let Event::Made(new) = event {
            self.drafter.ledger.fetch_all(self.stored.store)?;
            let worktree = self.stored.repo.worktree_name();
            let kept = retry::keep(new, &self.drafter.ledger, &worktree, clock::now());
            self.drafter.ledger.unrecorded.push(kept);
        }
        self.drafter.failures.push(error);
        Ok(())
    }

    /// Makes the next [`Recorder::catch_up`] check the notes anew, and try every failed commit
    /// whether or not that is due.
    pub fn ask_for_repairs(&mut self) {
        self.drafter.ledger.whole_notes = None;
        for kept in &mut self.drafter.ledger.unrecorded {
            kept.retries = 0;
        }
    }

    /// Tries again the commits whose recording has failed, as far as that is due.
    fn retry(&mut self) {
        for mut kept in std::mem::take(&mut self.drafter.ledger.unrecorded) {
            if retry::is_due(&kept, clock::now()) {
                let Err(error) = self.drafter.record_kept(&kept) else {
                    continue;
                };
                kept.retries += 1;
                let short = kept.commit.short();
                self.drafter
                    .failures
                    .push(error.context(format!("cannot record {short}")));
            }
            self.drafter.ledger.unrecorded.push(kept);
        }
    }

    /// If the latest write of notes has lost its objects, takes it back and starts the ledger anew,
    /// so that the same commits are recorded again.
    fn mend_notes(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        let tip = repo.resolve(LOCAL_REF)?;
        if tip == self.drafter.ledger.whole_notes {
            return Ok(());
        }
        if note::mend(repo, LOCAL_REF)? {
            self.drafter.ledger = Ledger::empty();
        } else {
            self.drafter.ledger.whole_notes = tip;
        }
        Ok(())
    }

    /// Records one commit, wherever it was made. With `force`, its note is worked out again and
    /// replaced.
    pub fn record(&mut self, commit: Oid, force: bool) -> Result<()> {
        self.fold_all()?;
        let mut new = NewCommit::new(self.stored.repo.commit(commit)?, Making::Plain);
        if force {
            self.drafter.overwrite = Overwrite::Always;
            // What its note knows is evidence too: the lines in it were spent when it was written.
            if self.drafter.notes.readable(commit).is_some() {
                new.predecessors.replaced.push(commit);
            }
        } else if self.drafter.notes.get(commit)?.is_some() {
            return Ok(());
        }
        self.drafter.record_new(&new, None)
    }

    /// Turns the edits that are new in the journals into claims. Catch up first.
    pub fn fold_all(&mut self) -> Result<()> {
        self.drafter.ledger.fold_all(self.stored)
    }

    /// Keeps what git's state files say about the commit that is being made. They are gone by
    /// `post-commit`.
    pub fn remember_sources(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        self.drafter
            .ledger
            .set_sources(repo.worktree_name(), predecessors::read_sources(repo)?);
        Ok(())
    }

    /// Adds the trailers to the message in `file`, for a commit that `run` may be making. If it
    /// `is_edited`, git will strip its comments.
    pub fn add_trailers(
        &mut self,
        file: &Path,
        is_edited: bool,
        run: Option<&ShellRun>,
    ) -> Result<()> {
        self.fold_all()?;
        if self.drafter.ledger.has_shelved() {
            let staged = self.stored.repo.staged_changes()?;
            lines::fetch_evidence(self.stored, &mut self.drafter.ledger, &staged)?;
        }
        let mut sessions = trailer::staged_sessions(self.stored, &self.drafter.ledger)?;
        sessions.extend(run.map(|run| run.session.clone()));
        trailer::add(self.stored.repo, file, is_edited, &sessions)
    }

    /// Gives `lines` to `author`, on a person's word.
    pub fn correct(&mut self, lines: &CorrectedLines, author: &CorrectedAuthor) -> Result<()> {
        self.fold_all()?;
        self.write_down_for(lines.commit.as_slice())?;
        let claim = correct::claim(self.stored, &self.drafter.notes, lines, author)?;
        let Some(commit) = lines.commit else {
            self.drafter.ledger.add_newest(claim);
            return Ok(());
        };
        let new = NewCommit::replacing(
            self.stored.repo.commit(commit)?,
            Making::Elsewhere,
            vec![commit],
        );
        let correction = Inherited {
            claims: vec![claim],
            touches: Vec::new(),
        };
        if let Some(note) = self
            .drafter
            .note_for(&new, &new.predecessors, correction, None)?
        {
            self.drafter.notes.draft(commit, note);
        }
        Ok(())
    }

    /// Carries the notes of `from` to `to`: to one commit as a squash, to several as a rebase.
    pub fn carry(&mut self, from: &Revisions, to: &Revisions) -> Result<()> {
        for new in carry::between(self.stored.repo, from, to)? {
            self.drafter.record_unless_noted(&new)?;
        }
        Ok(())
    }

    /// Finds recent commits of `HEAD` with no note that make the same change as a noted commit, or
    /// as a whole branch.
    pub fn carry_by_change(&mut self) -> Result<()> {
        for new in carry::by_change(self.stored.repo, &self.drafter.notes)? {
            self.drafter.record_unless_noted(&new)?;
        }
        self.write_down()
    }

    /// Writes down what readers would work out, for the recent commits of any branch that have no
    /// note. Catch up first.
    pub fn write_down(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        let mut tips = repo.branch_tips()?;
        tips.extend(repo.head()?);
        let recent = repo.list(
            &Revisions {
                tips,
                hidden: Vec::new(),
            },
            MOST_WRITTEN_DOWN,
        )?;
        self.write_down_for(&recent)
    }

    /// The same for `commits`, however old.
    pub fn write_down_for(&mut self, commits: &[Oid]) -> Result<()> {
        self.drafter.index_all_notes()?;
        self.drafter.record_arrivals(commits)
    }

    /// Carries each old commit's note to its new one. The old commits need not exist any more.
    pub fn carry_pairs(&mut self, pairs: &[(Oid, Oid)]) -> Result<()> {
        for &(old, new) in pairs {
            if old != new
                && self.drafter.notes.has(old)?
                && !self.drafter.notes.has(new)?
                && let Err(error) = self.drafter.carry_pair(old, new)
            {
                self.drafter.failures.push(error);
            }
        }
        Ok(())
    }

    /// Says in the notes of `commits` which pull request merged them.
    pub fn name_pull(&mut self, commits: &Revisions, pull: &PullRequest) -> Result<()> {
        for commit in self.stored.repo.named(commits)? {
            if let Some(note) = self.drafter.notes.get(commit)? {
                self.drafter.notes.draft(
                    commit,
                    Note {
                        pull_request: Some(pull.clone()),
                        ..Note::clone(&note)
                    },
                );
            }
        }
        Ok(())
    }

    /// Writes the notes, and then the ledger.
    pub fn finish(mut self) -> Result<Outcome> {
        let drafts = self.drafter.notes.into_drafts();
        if !drafts.is_empty() {
            self.drafter.failures.extend(note::write(
                self.stored.repo,
                &drafts,
                self.drafter.overwrite,
            )?);
        }
        if self.has_seen_commit {
            self.drafter.ledger.shelve(self.stored.store)?;
        }
        self.drafter.ledger.save(self.stored.store)?;
        Ok(Outcome {
            noted: drafts.into_iter().map(|(commit, _)| commit).collect(),
            failures: self.drafter.failures,
        })
    }

    /// Says what [`Recorder::finish`] would do, and writes nothing.
    pub(super) fn abandon(self) -> Outcome {
        let drafts = self.drafter.notes.into_drafts();
        Outcome {
            noted: drafts.into_iter().map(|(commit, _)| commit).collect(),
            failures: self.drafter.failures,
        }
    }

    /// Sets aside the evidence of work that is no longer in the working files, as far as `event`
    /// gives cause to look.
    fn settle_after(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Made(new) if new.making == Making::Plain => {
                self.drafter.ledger.settle_claims(self.stored, |_| true);
                self.drafter.ledger.settle_touches(self.stored)?;
            }
            Event::Made(_) | Event::Arrived(_) => {}
            // The reflog does not tell a hard reset from a soft one. The working files do.
            Event::Dropped(commits) => {
                let dropped: foldhash::HashSet<Oid> = commits.iter().copied().collect();
                self.drafter.ledger.settle_claims(self.stored, |claim| {
                    claim.is_from_note(|commit| dropped.contains(&commit))
                });
            }
        }
        Ok(())
    }
}
