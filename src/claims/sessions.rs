//! How far the ledger has read each session's journal, and how far commits have used it.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::queue::{Journal, Queue};
use super::shelf::{Shelf, slot_of};
use super::written;
use crate::agents::SessionId;
use crate::capture::{JournalFile, Store};
use crate::note::InteractionId;

/// With more sessions than this at hand, they are shelved.
const MOST_AT_HAND: usize = 128;

/// The progress of every session that has a journal.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Sessions {
    #[serde(rename = "sessions")]
    at_hand: BTreeMap<SessionId, Progress>,
    #[serde(rename = "shelved_sessions", skip_serializing_if = "Shelf::is_empty")]
    pub shelf: Shelf,
    /// How far the store's list of journals that have changed is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes_read: Option<u64>,
}

/// How far a session has been used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The length of the journal whose edits have been folded into claims.
    read: u64,
    /// The journal offset of the last turn that a commit used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<u64>,
    /// Later turns that a note has shown as its tail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<InteractionId>,
    /// How many lines each recent turn has written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    written: Vec<(InteractionId, u64)>,
}

impl Progress {
    /// How many lines the turn has written, kept or not.
    pub fn written(&self, turn: &InteractionId) -> Option<u64> {
        let (_, lines) = self.written.iter().rfind(|(id, _)| id == turn)?;
        Some(*lines)
    }

    fn add_written(&mut self, turn: &InteractionId, lines: i64) {
        match self.written.iter_mut().rfind(|(id, _)| id == turn) {
            Some((_, sum)) => *sum = sum.saturating_add_signed(lines),
            None => self
                .written
                .push((turn.clone(), 0u64.saturating_add_signed(lines))),
        }
    }
}

impl Sessions {
    /// The progress of `session`.
    pub(super) fn progress(&mut self, store: &Store, session: &SessionId) -> Result<&mut Progress> {
        self.fetch(store, &slot_of(session.as_str().as_bytes()))?;
        Ok(self.at_hand.entry(session.clone()).or_default())
    }

    /// Counts `lines` more for a `turn` whose edits [`Sessions::unread`] has returned.
    pub(super) fn add_written(&mut self, session: &SessionId, turn: &InteractionId, lines: i64) {
        if let Some(progress) = self.at_hand.get_mut(session) {
            progress.add_written(turn, lines);
        }
    }

    /// How many lines each turn of `session` has written, kept or not.
    pub(super) fn written_by(
        &mut self,
        store: &Store,
        session: &SessionId,
    ) -> Result<HashMap<InteractionId, u64>> {
        let mut counts = written::read(store, session)?;
        counts.extend(self.progress(store, session)?.written.iter().cloned());
        Ok(counts)
    }

    /// Takes the events that are new in the journals.
    pub(super) fn unread(&mut self, store: &Store) -> Result<Queue> {
        let (changed, read_to) = store.journals().changed(self.changes_read)?;
        self.changes_read = Some(read_to);
        let mut journals = Vec::new();
        for JournalFile {
            session, length, ..
        } in changed
        {
            let progress = self.progress(store, &session)?;
            // The journal has expired, and the session was resumed.
            if progress.read > length {
                *progress = Progress::default();
            }
            if progress.read < length {
                let mut journal = Journal::new(session.clone());
                progress.read = store
                    .journals()
                    .read(&session, progress.read, |_, entry| journal.add(entry))?;
                journals.push(journal);
            }
        }
        Ok(Queue::new(journals))
    }

    /// Forgets the sessions whose journals have expired. The next look is at every journal, which
    /// also finds any change that a crash kept from being listed.
    pub(super) fn start_afresh(&mut self, store: &Store) -> Result<()> {
        store.journals().clear_changes()?;
        self.changes_read = None;
        for slot in self.shelf.slots() {
            self.fetch(store, &slot)?;
        }
        self.at_hand
            .retain(|session, _| store.journals().has(session));
        Ok(())
    }

    /// Moves out the counts of all turns but those whose work is `waiting`. Only `stats` asks for
    /// them, and every commit reads the ledger.
    pub(super) fn retire_counts(
        &mut self,
        store: &Store,
        waiting: &HashSet<&InteractionId>,
    ) -> Result<()> {
        for (session, progress) in &mut self.at_hand {
            // The latest turn may still be writing.
            let earlier = ..progress.written.len().saturating_sub(1);
            let retired = progress
                .written
                .extract_if(earlier, |(turn, _)| !waiting.contains(turn));
            written::append(store, session, &retired.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Shelves the sessions, if there are many at hand.
    pub(super) fn shelve(&mut self, store: &Store) -> Result<()> {
        if self.at_hand.len() <= MOST_AT_HAND {
            return Ok(());
        }
        let mut slots: BTreeMap<String, BTreeMap<SessionId, Progress>> = BTreeMap::new();
        for (session, progress) in std::mem::take(&mut self.at_hand) {
            let slot = slot_of(session.as_str().as_bytes());
            slots.entry(slot).or_default().insert(session, progress);
        }
        for (slot, sessions) in slots {
            self.shelf.put(store, slot, &sessions)?;
        }
        Ok(())
    }

    fn fetch(&mut self, store: &Store, slot: &str) -> Result<()> {
        if let Some(mut shelved) = self
            .shelf
            .take::<BTreeMap<SessionId, Progress>>(store, slot)?
        {
            self.at_hand.append(&mut shelved);
        }
        Ok(())
    }
}
