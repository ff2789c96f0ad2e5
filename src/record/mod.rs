//! Turns commits into notes.
//!
//! The reflog says which commits to record, and a hook only says when to look: hooks go missing,
//! and a rebase's own list of pairs can name a teammate's commit. So a [`Recorder`] catches up on
//! every commit that this work tree has made since the last look, in these stages:
//!
//! 1. [`history`] reads the reflog as steps, and [`predecessors`] finds the commits that each new
//!    one came from.
//! 2. [`lines`] maps the claims, those in the ledger and those in the predecessors' notes, onto the
//!    changed files.
//! 3. [`compose`] writes the note, with the conversation that [`select`] picks.

mod book;
mod carry;
mod compose;
mod context;
mod forget;
mod history;
mod import;
mod lines;
mod message;
mod predecessors;
mod reply;
mod select;
mod signals;
mod trailer;

use std::cell::OnceCell;

use anyhow::{Context, Result};
use foldhash::HashMap;

use self::book::Book;
pub use self::forget::{FORGOTTEN, Forget, forget};
use self::history::{Made, Making, Step};
pub use self::import::import;
use self::lines::Evidence;
pub use self::reply::complete_replies;
use crate::base::clock;
use crate::base::platform;
use crate::capture::{Claim, Ledger, Ran, Store};
use crate::config::{Config, TEAM_FILE};
use crate::note::{Note, Overwrite};
use crate::redact::Redactor;
use crate::repo::{Change, Oid, Repo};

/// Why the recorder was called.
#[derive(Clone, Copy, Debug, Default)]
pub struct Occasion<'a> {
    /// The agent's command that made the new commits.
    pub ran: Option<&'a Ran>,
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
    repo: &'a Repo,
    store: &'a Store,
    ledger: Ledger,
    book: Book<'a>,
    /// What each predecessor changes. One that a rebase squashed or dropped is asked about for
    /// every new commit.
    changes: HashMap<Oid, Vec<Change>>,
    redactor: OnceCell<Redactor>,
    overwrite: Overwrite,
    failures: Vec<anyhow::Error>,
    _lock: std::fs::File,
}

impl<'a> Recorder<'a> {
    /// Waits for any other recorder, and reads the ledger.
    pub fn open(repo: &'a Repo, store: &'a Store) -> Result<Self> {
        let lock = store.lock()?;
        Ok(Recorder {
            repo,
            store,
            ledger: Ledger::load(store),
            book: Book::new(repo),
            changes: HashMap::default(),
            redactor: OnceCell::new(),
            overwrite: Overwrite::Never,
            failures: Vec::new(),
            _lock: lock,
        })
    }

    /// Makes the commits that this work tree has made so far none of our business, unless it has
    /// been looked at before.
    pub fn start_here(&mut self) -> Result<()> {
        let bookmark = self.repo.head_bookmark()?;
        self.ledger
            .bookmarks
            .entry(self.repo.worktree_name())
            .or_insert(bookmark);
        Ok(())
    }

    /// Records the commits made in this work tree since the last look.
    pub fn catch_up(&mut self, occasion: Occasion<'_>) -> Result<()> {
        let (repo, store, worktree) = (self.repo, self.store, self.repo.worktree_name());
        let history = history::since(
            repo,
            self.ledger.bookmarks.get(&worktree).copied(),
            occasion.rebase_done,
        )?;
        self.ledger
            .bookmarks
            .extend(history.bookmark.map(|bookmark| (worktree, bookmark)));
        // Git's hooks have recorded these without knowing of the command, and so without the edits
        // that it made.
        let is_new = |commit: &Oid| {
            history
                .steps
                .iter()
                .any(|(_, step)| matches!(step, Step::Made(made) if made.commit.id == *commit))
        };
        for &commit in occasion
            .ran
            .iter()
            .flat_map(|ran| &ran.unseen_commits)
            .filter(|commit| !is_new(commit))
        {
            self.fold_all()?;
            let made = Made::new(repo.commit(commit)?, Making::Plain);
            let note = self.note_for(&made, &[commit], &[], occasion.ran)?;
            if let Some(note) = note {
                self.book.draft(commit, note);
            }
        }
        if history.steps.is_empty() {
            return Ok(());
        }

        let mut unread = self.ledger.unread(store)?;
        for (index, step) in &history.steps {
            self.ledger.fold(repo, store, &mut unread, |_, head| {
                head.is_some_and(|head| history.came_after(*index, head))
            });
            let done = match step {
                Step::Dropped(commits) => self.reclaim(commits),
                Step::Made(made) => self.record_made(made, occasion.ran),
            };
            match done {
                // With settings that cannot be read no note can be made, and every commit must wait
                // for them.
                Err(error) if self.redactor().is_err() => return Err(error),
                done => self.failures.extend(done.err()),
            }
        }
        self.ledger.fold(repo, store, &mut unread, |_, _| false);
        // During other operations git may hold the working files' changes aside.
        if matches!(history.steps.last(), Some((_, Step::Made(made))) if made.how == Making::Plain)
            && !repo.is_rebasing()
        {
            self.ledger.settle(repo, store)?;
        }
        self.ledger.expire(store, clock::now())
    }

    /// Records one commit, wherever it was made. With `force`, its note is worked out again and
    /// replaced.
    pub fn record(&mut self, commit: Oid, force: bool) -> Result<()> {
        self.fold_all()?;
        let mut made = Made::new(self.repo.commit(commit)?, Making::Plain);
        if force {
            self.overwrite = Overwrite::Always;
            // What its note knows is evidence too: the lines in it were spent when it was written.
            made.replaces
                .extend(self.book.get(commit).is_ok().then_some(commit));
        } else if self.book.get(commit)?.is_some() {
            return Ok(());
        }
        self.record_made(&made, None)
    }

    /// Writes the notes, and then the ledger.
    pub fn finish(mut self) -> Result<Outcome> {
        let drafts = self.book.into_drafts();
        if !drafts.is_empty() {
            self.failures
                .extend(crate::note::write(self.repo, &drafts, self.overwrite)?);
        }
        self.ledger.save(self.store)?;
        Ok(Outcome {
            noted: drafts.into_iter().map(|(commit, _)| commit).collect(),
            failures: self.failures,
        })
    }

    /// Says what [`Recorder::finish`] would do, and writes nothing.
    fn abandon(self) -> Outcome {
        Outcome {
            noted: self
                .book
                .into_drafts()
                .into_iter()
                .map(|(commit, _)| commit)
                .collect(),
            failures: self.failures,
        }
    }

    /// Turns the edits that are new in the journals into claims. Catch up first.
    pub fn fold_all(&mut self) -> Result<()> {
        let mut unread = self.ledger.unread(self.store)?;
        self.ledger
            .fold(self.repo, self.store, &mut unread, |_, _| false);
        Ok(())
    }

    /// The lines of commits that a reset dropped wait for a commit again. They are older than any
    /// captured edit.
    fn reclaim(&mut self, commits: &[Oid]) -> Result<()> {
        let evidence = self.evidence_of(commits)?;
        self.ledger.claims.splice(..0, evidence.claims);
        self.ledger.touches.extend(evidence.touches);
        Ok(())
    }

    fn record_made(&mut self, made: &Made, ran: Option<&Ran>) -> Result<()> {
        let commit = &made.commit;
        let mut record = || {
            let (replaces, others) = self.predecessors(made, ran)?;
            let ran = ran.filter(|_| made.how == Making::Plain);
            // A note that cannot be read is not replaced unasked, and until then the evidence must
            // not be spent.
            let known = if self.overwrite == Overwrite::Always {
                None
            } else {
                self.book.get(commit.id)?
            };
            let note = self.note_for(made, &replaces, &others, ran)?;
            if let Some(note) =
                note.filter(|_| known.is_none_or(|known| !known.has_line_evidence()))
            {
                self.book.draft(commit.id, note);
            }
            anyhow::Ok(())
        };
        record().with_context(|| format!("cannot record {}", commit.id.short()))
    }

    /// Works out the note of a commit that takes the place of some commits and may hold lines of
    /// others.
    fn note_for(
        &mut self,
        made: &Made,
        replaces: &[Oid],
        others: &[Oid],
        ran: Option<&Ran>,
    ) -> Result<Option<Note>> {
        let inherited = self.evidence_of(&[others, replaces].concat())?;
        let commit = &made.commit;
        let pending = match made.how {
            Making::Elsewhere => Evidence::default(),
            _ => Evidence {
                claims: &self.ledger.claims,
                touches: &self.ledger.touches,
            },
        };
        // An agent's own commit is noted whatever is in it, and so is one that replaces a commit
        // with a note.
        let is_wanted = ran.is_some()
            || replaces
                .iter()
                .any(|&old| self.book.has(old).unwrap_or(false));
        if !is_wanted && inherited.as_evidence().is_empty() && pending.is_empty() {
            return Ok(None);
        }
        let subject = lines::Subject::of_commit(self.repo, commit)?;
        let Some(found) = lines::attribute(
            self.repo,
            self.store,
            subject,
            inherited.as_evidence(),
            pending,
            is_wanted,
        )?
        else {
            return Ok(None);
        };
        let note = self.compose(made, &found.files, replaces, ran)?;
        found.spent.apply(&mut self.ledger);
        // What an amend took out, or a squash left unstaged, waits for a commit again.
        if made.how == Making::Plain {
            let is_replaced = |claim: &Claim| {
                claim
                    .runs
                    .iter()
                    .any(|run| run.author.note.is_some_and(|note| replaces.contains(&note)))
            };
            self.ledger
                .claims
                .splice(..0, found.left.into_iter().filter(is_replaced));
        }
        Ok(note)
    }

    fn redactor(&self) -> Result<&Redactor> {
        match self.redactor.get() {
            Some(redactor) => Ok(redactor),
            None => redactor(self.repo).map(|redactor| self.redactor.get_or_init(|| redactor)),
        }
    }
}

/// The settings of `repo`, for what stays on this machine.
pub fn config(repo: &Repo) -> Result<Config> {
    Config::load(repo.root_file(TEAM_FILE)?.as_deref(), None, |key| {
        repo.config_values(key)
    })
}

/// The built-in rules, and the patterns in the settings of `repo`.
pub fn redactor(repo: &Repo) -> Result<Redactor> {
    Redactor::new(platform::home().as_deref()).with_patterns(&config(repo)?.redact)
}
