//! The notes as a recorder sees them: those in the refs, and those that it is about to write.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;

use crate::note::{Note, Notes};
use crate::repo::{Oid, Repo};

pub(super) struct Book<'a> {
    repo: &'a Repo,
    /// Most commits never need it.
    stored: OnceCell<Notes<'a>>,
    seen: RefCell<HashMap<Oid, Option<Rc<Note>>>>,
    drafts: Vec<(Oid, Rc<Note>)>,
}

impl<'a> Book<'a> {
    pub(super) fn new(repo: &'a Repo) -> Self {
        Book {
            repo,
            stored: OnceCell::new(),
            seen: RefCell::default(),
            drafts: Vec::new(),
        }
    }

    pub(super) fn is_empty(&self) -> Result<bool> {
        Ok(self.drafts.is_empty() && self.stored()?.is_empty())
    }

    pub(super) fn commits(&self) -> Result<Vec<Oid>> {
        self.stored()?.commits()
    }

    /// Whether `commit` has a note, readable or not.
    pub(super) fn has(&self, commit: Oid) -> Result<bool> {
        let known = self.seen.borrow().get(&commit).map(Option::is_some);
        known.map_or_else(|| self.stored()?.has(commit), Ok)
    }

    pub(super) fn get(&self, commit: Oid) -> Result<Option<Rc<Note>>> {
        if let Some(known) = self.seen.borrow().get(&commit) {
            return Ok(known.clone());
        }
        let note = self.stored()?.get(commit)?.map(Rc::new);
        self.seen.borrow_mut().insert(commit, note.clone());
        Ok(note)
    }

    pub(super) fn draft(&mut self, commit: Oid, note: Note) {
        let note = Rc::new(note);
        let is_known = self
            .seen
            .get_mut()
            .insert(commit, Some(Rc::clone(&note)))
            .flatten()
            .is_some();
        match self
            .drafts
            .iter_mut()
            .rfind(|(drafted, _)| is_known && *drafted == commit)
        {
            Some(draft) => draft.1 = note,
            None => self.drafts.push((commit, note)),
        }
    }

    pub(super) fn into_drafts(self) -> Vec<(Oid, Note)> {
        drop(self.seen);
        self.drafts
            .into_iter()
            .map(|(commit, note)| (commit, Rc::unwrap_or_clone(note)))
            .collect()
    }

    fn stored(&self) -> Result<&Notes<'a>> {
        match self.stored.get() {
            Some(notes) => Ok(notes),
            None => Notes::open(self.repo).map(|notes| self.stored.get_or_init(|| notes)),
        }
    }
}
