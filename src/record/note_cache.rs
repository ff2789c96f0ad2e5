//! The notes as a recorder sees them: those in the refs, and those that it is about to write.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;

use crate::base::error;
use crate::note::{Note, Notes};
use crate::repo::{Oid, Repo};

/// Reads each note once, and holds the drafts.
pub(super) struct NoteCache<'a> {
    repo: &'a Repo,
    /// Most commits never need it.
    stored: OnceCell<Notes<'a>>,
    seen: RefCell<HashMap<Oid, Option<Rc<Note>>>>,
    /// The commits that have a draft, in order. A commit may be listed twice.
    drafted: Vec<Oid>,
}

impl<'a> NoteCache<'a> {
    pub(super) fn new(repo: &'a Repo) -> Self {
        NoteCache {
            repo,
            stored: OnceCell::new(),
            seen: RefCell::default(),
            drafted: Vec::new(),
        }
    }

    /// Whether no commit has a note.
    pub(super) fn is_empty(&self) -> Result<bool> {
        Ok(self.drafted.is_empty() && self.stored()?.is_empty())
    }

    /// Every commit that has a stored note.
    pub(super) fn commits(&self) -> Result<Vec<Oid>> {
        self.stored()?.commits()
    }

    /// Whether `commit` has a note, readable or not.
    pub(super) fn has(&self, commit: Oid) -> Result<bool> {
        match self.seen.borrow().get(&commit) {
            Some(known) => Ok(known.is_some()),
            None => self.stored()?.has(commit),
        }
    }

    /// Those of `commits` that have one.
    pub(super) fn noted(&self, commits: impl IntoIterator<Item = Oid>) -> Result<Vec<Oid>> {
        let mut noted = Vec::new();
        for commit in commits {
            if self.has(commit)? {
                noted.push(commit);
            }
        }
        Ok(noted)
    }

    pub(super) fn get(&self, commit: Oid) -> Result<Option<Rc<Note>>> {
        if let Some(known) = self.seen.borrow().get(&commit) {
            return Ok(known.clone());
        }
        let note = self.stored()?.get(commit)?.map(Rc::new);
        self.seen.borrow_mut().insert(commit, note.clone());
        Ok(note)
    }

    /// The note of another commit than the one being recorded. One that cannot be read must not
    /// cost that its own.
    pub(super) fn readable(&self, commit: Oid) -> Option<Rc<Note>> {
        self.get(commit).unwrap_or_else(|error| {
            log::warn!("{}", error::causes(&error));
            None
        })
    }

    pub(super) fn draft(&mut self, commit: Oid, note: Note) {
        self.seen.get_mut().insert(commit, Some(Rc::new(note)));
        self.drafted.push(commit);
    }

    /// The latest draft of each commit that has one.
    pub(super) fn into_drafts(self) -> Vec<(Oid, Note)> {
        let mut seen = self.seen.into_inner();
        let mut drafts = Vec::new();
        for commit in self.drafted {
            if let Some(Some(note)) = seen.remove(&commit) {
                drafts.push((commit, Rc::unwrap_or_clone(note)));
            }
        }
        drafts
    }

    /// The notes in the refs.
    pub(super) fn stored(&self) -> Result<&Notes<'a>> {
        if let Some(notes) = self.stored.get() {
            return Ok(notes);
        }
        let notes = Notes::open(self.repo)?;
        Ok(self.stored.get_or_init(|| notes))
    }
}
