//! Runs the stages of recording, under the store's lock.

use std::cell::OnceCell;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};

use super::commit::{Making, NewCommit, Predecessors};
use super::conversation::{Conversation, Settings};
use super::correct::{self, CorrectedAuthor, CorrectedLines};
use super::history::{Event, History};
use super::inherit::{Inheritance, Inherited};
use super::lines::{self, Evidence, Subject};
use super::note_cache::NoteCache;
use super::unhooked::{Source, SourceIndex, Sources, fingerprint};
use super::{carry, predecessors, retry, trailer, transplant};
use crate::base::clock;
use crate::capture::{ShellRun, Store};
use crate::claims::{Ledger, Stored, Unrecorded};
use crate::note::{self, LOCAL_REF, Note, Overwrite, PullRequest};
use crate::repo::{Commit, Oid, Repo, Revisions};

/// How many notes a hook reads for the index of sources, at most. That takes about 30 ms.
const MOST_INDEXED_IN_HOOK: usize = 1_000;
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
    pub(super) ledger: Ledger,
    pub(super) notes: NoteCache<'a>,
    inheritance: Inheritance,
    /// Most commits never need them.
    settings: OnceCell<Settings>,
    overwrite: Overwrite,
    failures: Vec<anyhow::Error>,
    /// Opened when a commit needs it. `None` if that would take too long.
    index: OnceCell<Option<SourceIndex>>,
    /// Whether `HEAD` has moved since the last look. What still waits then may wait long.
    has_seen_commit: bool,
    /// `None` for a recorder that only reads.
    lock: Option<File>,
}

impl<'a> Recorder<'a> {
    /// Waits for any other recorder, and reads the ledger.
    pub fn open(repo: &'a Repo, store: &'a Store) -> Result<Self> {
        let lock = Some(store.lock()?);
        Ok(Recorder {
            lock,
            ..Self::for_reading(repo, store)
        }
        .with_ledger())
    }

    /// A recorder whose drafts are only looked at. It takes no lock, and knows of no waiting work.
    pub(super) fn for_reading(repo: &'a Repo, store: &'a Store) -> Self {
        Recorder {
            stored: Stored { repo, store },
            ledger: Ledger::default(),
            notes: NoteCache::new(repo),
            inheritance: Inheritance::default(),
            settings: OnceCell::new(),
            overwrite: Overwrite::Never,
            failures: Vec::new(),
            index: OnceCell::new(),
            has_seen_commit: false,
            lock: None,
        }
    }

    /// Reads the work that waits.
    pub(super) fn with_ledger(self) -> Self {
        Recorder {
            ledger: Ledger::load(self.stored.store),
            ..self
        }
    }

    /// Makes the commits that this work tree has made so far none of our business, unless it has
    /// been looked at before.
    pub fn start_here(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        if self.ledger.bookmark(&repo.worktree_name()).is_none() {
            self.ledger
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
            self.ledger.bookmark(&repo.worktree_name()),
            occasion.rebase_done,
        )?;
        if let Some(bookmark) = history.bookmark {
            self.ledger.set_bookmark(repo.worktree_name(), bookmark);
        }
        if let Some(run) = occasion.run {
            self.record_again(run, &history)?;
        }
        let Some(last) = history.steps.last() else {
            return Ok(());
        };

        let mut queue = self.ledger.unread(self.stored.store)?;
        for step in &history.steps {
            self.ledger.fold(self.stored, &mut queue, |edit| {
                history.came_after(step, edit.at.head)
            });
            let done = match &step.event {
                Event::Dropped(commits) => self.reclaim(commits),
                Event::Arrived(commits) => self.record_arrivals(commits),
                Event::Made(new) if new.making == Making::Unhooked => self.record_unless_noted(new),
                Event::Made(new) => self.record_new(new, occasion.run),
            };
            if let Err(error) = done {
                // With settings that cannot be read no note can be made, and every commit must wait
                // for them.
                if self.load_settings().is_err() {
                    return Err(error);
                }
                if let Event::Made(new) = &step.event {
                    self.ledger.fetch_all(self.stored.store)?;
                    let kept = retry::keep(new, &self.ledger, &repo.worktree_name(), clock::now());
                    self.ledger.unrecorded.push(kept);
                }
                self.failures.push(error);
            }
        }
        self.ledger.fold(self.stored, &mut queue, |_| false);
        self.ledger.move_to(&repo.worktree_name(), repo.head()?);
        // Once a day, what is shelved is compared with the working files too.
        if self.lock.is_some() && self.ledger.is_due_to_expire(clock::now()) {
            self.ledger.fetch_all(self.stored.store)?;
        }
        // During other operations git may hold the working files' changes aside.
        if !repo.is_rebasing() {
            self.settle_after(&last.event)?;
        }
        if self.lock.is_none() {
            return Ok(());
        }
        self.ledger.expire(self.stored, clock::now())?;
        self.has_seen_commit = true;
        Ok(())
    }

    /// Makes the next [`Recorder::catch_up`] check the notes anew, and try every failed commit
    /// whether or not that is due.
    pub fn ask_for_repairs(&mut self) {
        self.ledger.whole_notes = None;
        for kept in &mut self.ledger.unrecorded {
            kept.retries = 0;
        }
    }

    /// Tries again the commits whose recording has failed, as far as that is due.
    fn retry(&mut self) {
        for mut kept in std::mem::take(&mut self.ledger.unrecorded) {
            if retry::is_due(&kept, clock::now()) {
                let Err(error) = self.record_kept(&kept) else {
                    continue;
                };
                kept.retries += 1;
                let short = kept.commit.short();
                self.failures
                    .push(error.context(format!("cannot record {short}")));
            }
            self.ledger.unrecorded.push(kept);
        }
    }

    fn record_kept(&mut self, kept: &Unrecorded) -> Result<()> {
        let repo = self.stored.repo;
        if !repo.has(kept.commit) || self.notes.has(kept.commit)? {
            return Ok(());
        }
        // What waits in the ledger now is for later commits.
        let commit = repo.commit(kept.commit)?;
        let mut new = NewCommit::replacing(commit, Making::Elsewhere, kept.replaced.clone());
        new.predecessors.others.clone_from(&kept.others);
        let evidence = Inherited {
            claims: kept.claims.clone(),
            touches: kept.touches.clone(),
        };
        if let Some(note) = self.note_for(&new, &new.predecessors, evidence, None)? {
            self.notes.draft(kept.commit, note);
        }
        Ok(())
    }

    /// If the latest write of notes has lost its objects, takes it back and starts the ledger anew,
    /// so that the same commits are recorded again.
    fn mend_notes(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        let tip = repo.resolve(LOCAL_REF)?;
        if tip == self.ledger.whole_notes {
            return Ok(());
        }
        if note::mend(repo, LOCAL_REF)? {
            self.ledger = Ledger::empty();
        } else {
            self.ledger.whole_notes = tip;
        }
        Ok(())
    }

    /// Records one commit, wherever it was made. With `force`, its note is worked out again and
    /// replaced.
    pub fn record(&mut self, commit: Oid, force: bool) -> Result<()> {
        self.fold_all()?;
        let mut new = NewCommit::new(self.stored.repo.commit(commit)?, Making::Plain);
        if force {
            self.overwrite = Overwrite::Always;
            // What its note knows is evidence too: the lines in it were spent when it was written.
            if self.notes.readable(commit).is_some() {
                new.predecessors.replaced.push(commit);
            }
        } else if self.notes.get(commit)?.is_some() {
            return Ok(());
        }
        self.record_new(&new, None)
    }

    /// Turns the edits that are new in the journals into claims. Catch up first.
    pub fn fold_all(&mut self) -> Result<()> {
        self.ledger.fold_all(self.stored)
    }

    /// Keeps what git's state files say about the commit that is being made. They are gone by
    /// `post-commit`.
    pub fn remember_sources(&mut self) -> Result<()> {
        let repo = self.stored.repo;
        self.ledger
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
        if self.ledger.has_shelved() {
            let staged = self.stored.repo.staged_changes()?;
            lines::fetch_evidence(self.stored, &mut self.ledger, &staged)?;
        }
        let mut sessions = trailer::staged_sessions(self.stored, &self.ledger)?;
        sessions.extend(run.map(|run| run.session.clone()));
        trailer::add(self.stored.repo, file, is_edited, &sessions)
    }

    /// Gives `lines` to `author`, on a person's word.
    pub fn correct(&mut self, lines: &CorrectedLines, author: &CorrectedAuthor) -> Result<()> {
        self.fold_all()?;
        self.write_down_for(lines.commit.as_slice())?;
        let claim = correct::claim(self.stored, &self.notes, lines, author)?;
        let Some(commit) = lines.commit else {
            self.ledger.add_newest(claim);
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
        if let Some(note) = self.note_for(&new, &new.predecessors, correction, None)? {
            self.notes.draft(commit, note);
        }
        Ok(())
    }

    /// Carries the notes of `from` to `to`: to one commit as a squash, to several as a rebase.
    pub fn carry(&mut self, from: &Revisions, to: &Revisions) -> Result<()> {
        for new in carry::between(self.stored.repo, from, to)? {
            self.record_unless_noted(&new)?;
        }
        Ok(())
    }

    /// Finds recent commits of `HEAD` with no note that make the same change as a noted commit, or
    /// as a whole branch.
    pub fn carry_by_change(&mut self) -> Result<()> {
        for new in carry::by_change(self.stored.repo, &self.notes)? {
            self.record_unless_noted(&new)?;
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
        if !self.notes.is_empty()? {
            let index = SourceIndex::open(self.stored.repo, self.notes.stored()?, usize::MAX)?;
            self.index = OnceCell::from(index);
        }
        self.record_arrivals(commits)
    }

    /// Carries each old commit's note to its new one. The old commits need not exist any more.
    pub fn carry_pairs(&mut self, pairs: &[(Oid, Oid)]) -> Result<()> {
        for &(old, new) in pairs {
            if old != new
                && self.notes.has(old)?
                && !self.notes.has(new)?
                && let Err(error) = self.carry_pair(old, new)
            {
                self.failures.push(error);
            }
        }
        Ok(())
    }

    /// Says in the notes of `commits` which pull request merged them.
    pub fn name_pull(&mut self, commits: &Revisions, pull: &PullRequest) -> Result<()> {
        for commit in self.stored.repo.named(commits)? {
            if let Some(note) = self.notes.get(commit)? {
                self.notes.draft(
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
        let drafts = self.notes.into_drafts();
        if !drafts.is_empty() {
            self.failures
                .extend(note::write(self.stored.repo, &drafts, self.overwrite)?);
        }
        if self.has_seen_commit {
            self.ledger.shelve(self.stored.store)?;
        }
        self.ledger.save(self.stored.store)?;
        Ok(Outcome {
            noted: drafts.into_iter().map(|(commit, _)| commit).collect(),
            failures: self.failures,
        })
    }

    /// Says what [`Recorder::finish`] would do, and writes nothing.
    pub(super) fn abandon(self) -> Outcome {
        let drafts = self.notes.into_drafts();
        Outcome {
            noted: drafts.into_iter().map(|(commit, _)| commit).collect(),
            failures: self.failures,
        }
    }

    /// Git's hooks have recorded some commits of `run` without knowing of that command, and so
    /// without the edits that it made.
    fn record_again(&mut self, run: &ShellRun, history: &History) -> Result<()> {
        for &commit in run
            .unseen_commits
            .iter()
            .filter(|&&commit| !history.has_made(commit))
        {
            self.fold_all()?;
            let new = NewCommit::replacing(
                self.stored.repo.commit(commit)?,
                Making::Plain,
                vec![commit],
            );
            self.fetch_evidence(&new)?;
            if let Some(note) =
                self.note_for(&new, &new.predecessors, Inherited::default(), Some(run))?
            {
                self.notes.draft(commit, note);
            }
        }
        Ok(())
    }

    /// Sets aside the evidence of work that is no longer in the working files, as far as `event`
    /// gives cause to look.
    fn settle_after(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Made(new) if new.making == Making::Plain => {
                self.ledger.settle_claims(self.stored, |_| true);
                self.ledger.settle_touches(self.stored)?;
            }
            Event::Made(_) | Event::Arrived(_) => {}
            // The reflog does not tell a hard reset from a soft one. The working files do.
            Event::Dropped(commits) => {
                let dropped: foldhash::HashSet<Oid> = commits.iter().copied().collect();
                self.ledger.settle_claims(self.stored, |claim| {
                    claim
                        .authors()
                        .any(|author| author.note.is_some_and(|note| dropped.contains(&note)))
                });
            }
        }
        Ok(())
    }

    /// The lines of commits that a reset dropped wait for a commit again.
    fn reclaim(&mut self, commits: &[Oid]) -> Result<()> {
        self.ledger.fetch_all(self.stored.store)?;
        let inherited =
            self.inheritance
                .of(self.stored.repo, &self.notes, commits, &mut self.failures)?;
        self.ledger.add_older(inherited.claims, inherited.touches);
        Ok(())
    }

    fn carry_pair(&mut self, old: Oid, new: Oid) -> Result<()> {
        let repo = self.stored.repo;
        let commit = carry::whole_commit(repo, new)?;
        if is_readable(repo, old) {
            return self.record_new(
                &NewCommit::replacing(commit, Making::Elsewhere, vec![old]),
                None,
            );
        }
        if let Some(note) = self.notes.get(old)?
            && let Some(fitted) = transplant::fit(repo, &note, &commit)?
        {
            self.notes.draft(new, fitted);
        }
        Ok(())
    }

    /// Gives those of `commits` that have no note one from their sources.
    fn record_arrivals(&mut self, commits: &[Oid]) -> Result<()> {
        for &id in commits {
            if self.notes.has(id)? {
                continue;
            }
            let commit = self.stored.repo.commit(id)?;
            if let Some(search) = self.search_sources(&commit)?
                && let Some(note) = self.note_from_sources(&commit, search)?
            {
                self.notes.draft(id, note);
            }
        }
        Ok(())
    }

    fn search_sources(&self, commit: &Commit) -> Result<Option<Sources>> {
        let repo = self.stored.repo;
        if self.index.get().is_none() && !self.notes.is_empty()? {
            let index = SourceIndex::open(repo, self.notes.stored()?, MOST_INDEXED_IN_HOOK)?;
            self.index.get_or_init(|| index);
        }
        match self.index.get() {
            Some(Some(index)) => Sources::search(repo, index, commit),
            _ => Ok(None),
        }
    }

    /// The note of a `commit` that was made elsewhere, if the `search` finds sources for it.
    pub(super) fn note_from_sources(
        &mut self,
        commit: &Commit,
        search: Sources,
    ) -> Result<Option<Note>> {
        let found = search.choose(self.stored.repo, &self.notes, commit)?;
        let Some(newest) = found.last().map(|source| source.note.timestamp.clone()) else {
            return Ok(None);
        };
        let new = NewCommit::new(commit.clone(), Making::Elsewhere);
        let predecessors = Predecessors {
            found,
            ..Predecessors::default()
        };
        let note = self.note_for(&new, &predecessors, Inherited::default(), None)?;
        // Every clone works out the same note, and one that a hook wrote for the commit is later,
        // and so wins a merge.
        Ok(note.map(|note| Note {
            timestamp: newest,
            branch_print: None,
            ..note
        }))
    }

    fn record_unless_noted(&mut self, new: &NewCommit) -> Result<()> {
        if self.notes.has(new.commit.id)? {
            Ok(())
        } else {
            self.record_new(new, None)
        }
    }

    fn record_new(&mut self, new: &NewCommit, run: Option<&ShellRun>) -> Result<()> {
        self.draft(new, run)
            .with_context(|| format!("cannot record {}", new.commit.id.short()))
    }

    /// Brings to hand the shelved evidence that `new` may need.
    fn fetch_evidence(&mut self, new: &NewCommit) -> Result<()> {
        if !self.ledger.has_shelved() || new.making == Making::Elsewhere {
            return Ok(());
        }
        let changes = self.stored.repo.commit_changes(&new.commit)?;
        lines::fetch_evidence(self.stored, &mut self.ledger, &changes)
    }

    fn draft(&mut self, new: &NewCommit, run: Option<&ShellRun>) -> Result<()> {
        let commit = new.commit.id;
        let repo = self.stored.repo;
        self.fetch_evidence(new)?;
        let mut predecessors = predecessors::find(repo, &self.notes, &mut self.ledger, new, run)?;
        // A pick from far back, or from another clone, is beyond the commits that were searched.
        let is_unnamed = new.making == Making::Unhooked
            || (new.making == Making::Copied
                && self
                    .notes
                    .noted(predecessors.replaced.iter().copied())?
                    .is_empty());
        if is_unnamed && let Some(search) = self.search_sources(&new.commit)? {
            predecessors.found = search.choose(repo, &self.notes, &new.commit)?;
        }
        // A note that cannot be read is not replaced unasked, and until then the evidence must not
        // be spent.
        let known = if self.overwrite == Overwrite::Always {
            None
        } else {
            self.notes.get(commit)?
        };
        let committer = if new.making == Making::Plain {
            run
        } else {
            None
        };
        let note = self.note_for(new, &predecessors, Inherited::default(), committer)?;
        if let Some(note) = note
            && known.is_none_or(|known| !known.has_line_evidence())
        {
            self.notes.draft(commit, note);
        }
        Ok(())
    }

    /// Works out the note of `new`, and spends the evidence that it uses. `newest` is evidence that
    /// goes over that of the notes, such as a correction, and `committer` is the agent's command
    /// that made the commit.
    pub(super) fn note_for(
        &mut self,
        new: &NewCommit,
        predecessors: &Predecessors,
        newest: Inherited,
        committer: Option<&ShellRun>,
    ) -> Result<Option<Note>> {
        let repo = self.stored.repo;
        let Predecessors {
            replaced,
            others,
            found,
        } = predecessors;
        let short = new.commit.id.short();
        log::debug!(
            "recording {short}, which replaces {replaced:?} and may hold lines of {others:?}"
        );
        // A source's own version of its files says more than the fingerprints, where it is here.
        let (here, gone): (Vec<&Source>, Vec<&Source>) = found
            .iter()
            .partition(|source| is_readable(repo, source.commit));
        let mut commits: Vec<Oid> = here.iter().map(|source| source.commit).collect();
        commits.extend(others.iter().chain(replaced));
        let mut inherited = self
            .inheritance
            .of(repo, &self.notes, &commits, &mut self.failures)?;
        for source in gone {
            inherited.add_found(repo, source);
        }
        inherited.claims.extend(newest.claims);
        inherited.touches.extend(newest.touches);
        let pending = match new.making {
            Making::Elsewhere => Evidence::default(),
            _ => Evidence {
                claims: self.ledger.claims(),
                touches: self.ledger.touches(),
            },
        };
        let inherited = Evidence {
            claims: &inherited.claims,
            touches: &inherited.touches,
        };
        // An agent's own commit is noted whatever is in it, and so is one that replaces a commit
        // with a note.
        let is_wanted =
            committer.is_some() || !self.notes.noted(replaced.iter().copied())?.is_empty();
        if !is_wanted && inherited.is_empty() && pending.is_empty() {
            log::debug!("{short} is a person's in every file: no agent's work waits for a commit");
            return Ok(None);
        }
        let is_just_made = new.making == Making::Plain && repo.head()? == Some(new.commit.id);
        let subject = Subject::of_commit(repo, &new.commit, is_just_made)?;
        let Some(found) = lines::attribute(self.stored, &subject, inherited, pending, is_wanted)?
        else {
            log::debug!("{short} is a person's in every file: no agent's work is in any of them");
            return Ok(None);
        };

        let settings = Settings::cached(&self.settings, repo)?;
        let conversation = Conversation {
            stored: self.stored,
            notes: &self.notes,
            settings,
            new,
            replaced,
            files: &found.files,
            committer,
        };
        let mut note = conversation.compose(&mut self.ledger)?;
        if let Some(note) = &mut note {
            fingerprint::add(repo, &new.commit, note)?;
        }
        self.ledger.spend(found.pending_left, &found.used_touches);
        // What an amend took out, or a squash left unstaged, waits for a commit again.
        if new.making == Making::Plain {
            let mut left = found.inherited_left;
            left.retain(|claim| {
                claim
                    .authors()
                    .any(|author| author.note.is_some_and(|note| replaced.contains(&note)))
            });
            self.ledger.add_older(left, Vec::new());
        }
        Ok(note)
    }

    fn load_settings(&self) -> Result<&Settings> {
        Settings::cached(&self.settings, self.stored.repo)
    }
}

/// Whether this clone can say what `commit` changed. After filter-repo, or in a shallow clone, the
/// commit may be there without its trees or its parent.
fn is_readable(repo: &Repo, commit: Oid) -> bool {
    let changes = || repo.commit_changes(&repo.commit(commit)?);
    repo.has(commit) && !repo.is_shallow_edge(commit) && changes().is_ok()
}
