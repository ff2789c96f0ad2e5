//! The notes that commits would have, had a hook seen them. For readers, who write nothing.

use std::cell::OnceCell;

use anyhow::Result;
use foldhash::HashMap;

use super::drafter::Drafter;
use super::recorder::{Occasion, Recorder};
use super::unhooked::{SourceIndex, Sources};
use crate::base::{clock, error};
use crate::capture::{EVIDENCE_KEPT, Store};
use crate::note::{Note, Notes};
use crate::repo::{Commit, Oid, Repo};

/// Works out such notes. Nothing is read until a commit needs it.
#[derive(Default)]
pub struct Preview {
    index: OnceCell<Option<SourceIndex>>,
    /// What the next hook will write, for the commits that were made here since the last.
    waiting: OnceCell<HashMap<Oid, Note>>,
}

impl Preview {
    /// The note that each of `commits` would have. None of them has one among `notes`.
    pub fn notes(&self, repo: &Repo, notes: &Notes<'_>, commits: &[&Commit]) -> Vec<Option<Note>> {
        if commits.is_empty() {
            return Vec::new();
        }
        let index = self.index.get_or_init(|| {
            let opened = if notes.is_empty() {
                Ok(None)
            } else {
                SourceIndex::open(repo, notes, usize::MAX)
            };
            or_nothing(opened)
        });
        let searches = repo.map(commits, |repo, commit| match index {
            Some(index) => or_nothing(Sources::search(repo, index, commit)),
            None => None,
        });
        let store = Store::of(repo);
        let mut drafter = Drafter::new(repo, &store);
        let mut found = Vec::new();
        for (commit, search) in commits.iter().zip(searches) {
            let mut note = self.waiting_note(repo, commit);
            if note.is_none()
                && let Some(search) = search
            {
                note = or_nothing(drafter.note_from_sources(commit, search));
            }
            found.push(note);
        }
        found
    }

    fn waiting_note(&self, repo: &Repo, commit: &Commit) -> Option<Note> {
        let age = clock::now()
            .as_second()
            .saturating_sub(commit.committer.seconds);
        if age > EVIDENCE_KEPT.as_secs() || commit.committer.email != repo.user_email() {
            return None;
        }
        let waiting = self
            .waiting
            .get_or_init(|| or_nothing(next_hooks_notes(repo)));
        waiting.get(&commit.id).cloned()
    }
}

fn next_hooks_notes(repo: &Repo) -> Result<HashMap<Oid, Note>> {
    let (Some(store), Some(_)) = (Store::if_enabled(repo), repo.root()) else {
        return Ok(HashMap::default());
    };
    let mut recorder = Recorder::for_reading(repo, &store);
    recorder.catch_up(Occasion::default())?;
    Ok(recorder.drafter.notes.into_drafts().into_iter().collect())
}

/// A commit with no note is an answer too, so what fails here ends no listing.
fn or_nothing<T: Default>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        log::warn!(
            "a commit is told of as having no note: {}",
            error::causes(&error)
        );
        T::default()
    })
}
