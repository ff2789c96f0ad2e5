//! The journals of a store, one for each session. They are only ever appended to.
//!
//! Beside them, the *list of changes* gets a line with the session's id each time that a journal
//! grows. It is what keeps a commit, `status` and an editor from looking at a month of journals.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io::{Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::journal::{Edit, Entry};
use super::turn::{Turn, Turns};
use crate::agents::SessionId;
use crate::base::{files, json};

/// No entry is larger than the payload that it came from.
pub(super) const MAX_LINE: usize = 128 << 20;
const FOLDER: &str = "journals";
const ENDING: &str = ".jsonl";
/// The file whose length counts the times that any session has journaled edits.
const SEQUENCE: &str = "sequence";
/// The list of changes.
const CHANGES: &str = "changed";

/// The journals of one store.
#[derive(Clone, Copy)]
pub struct Journals<'a> {
    store_folder: &'a Path,
}

/// One journal, as the file system describes it.
pub struct JournalFile {
    /// Whose it is.
    pub session: SessionId,
    /// How many bytes it has.
    pub length: u64,
    /// When it last grew.
    pub written: Timestamp,
}

/// A value that differs once any journal has grown.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct JournalsStamp {
    length: u64,
    written: Option<SystemTime>,
}

impl<'a> Journals<'a> {
    pub(super) fn in_store(store_folder: &'a Path) -> Self {
        Journals { store_folder }
    }

    /// Every journal, in no order.
    pub fn all(self) -> impl Iterator<Item = JournalFile> + use<> {
        files::list(&self.store_folder.join(FOLDER)).filter_map(|file| JournalFile::listed(&file))
    }

    /// The journals that have grown after `moment`, in no order.
    pub fn written_after(self, moment: Timestamp) -> Result<Vec<JournalFile>> {
        let changes = files::read(&self.changes_path())?.unwrap_or_default();
        let mut seen = BTreeSet::new();
        let mut recent = Vec::new();
        for line in changes.lines().rev() {
            if seen.insert(line)
                && let Some(session) = session_on(line)
                && let Some(journal) = self.file_of(session)
            {
                // The list is in the order of time, so all lines above this one are older still.
                if journal.written <= moment {
                    return Ok(recent);
                }
                recent.push(journal);
            }
        }
        // The list may have been emptied after that moment.
        Ok(self
            .all()
            .filter(|journal| journal.written > moment)
            .collect())
    }

    /// The journals that have grown since the list of changes was read up to `from`, and the place
    /// to give next time. With no place to start from, they are all journals.
    pub fn changed(self, from: Option<u64>) -> Result<(Vec<JournalFile>, u64)> {
        let length = self.stamp().length;
        let Some(from) = from.filter(|from| *from <= length) else {
            return Ok((self.all().collect(), length));
        };
        let mut named = BTreeSet::new();
        let read_to = files::each_line(&self.changes_path(), from, MAX_LINE, |_, line| {
            named.extend(session_on(line));
            ControlFlow::Continue(())
        })?;
        let changed = named
            .into_iter()
            .filter_map(|session| self.file_of(session));
        Ok((changed.collect(), read_to))
    }

    /// Empties the list of changes. Give [`Journals::changed`] no place next time.
    pub fn clear_changes(self) -> Result<()> {
        files::remove(&self.changes_path())
    }

    /// The state of the journals, which is as quick to read however many there are.
    pub fn stamp(self) -> JournalsStamp {
        let Ok(changes) = std::fs::metadata(self.changes_path()) else {
            return JournalsStamp::default();
        };
        JournalsStamp {
            length: changes.len(),
            written: changes.modified().ok(),
        }
    }

    /// Whether the session has worked in this clone lately.
    pub fn has(self, session: &SessionId) -> bool {
        self.path(session).exists()
    }

    /// Visits the entries from `offset` on, and returns the offset after the last.
    pub fn read(
        self,
        session: &SessionId,
        offset: u64,
        mut visit: impl FnMut(u64, Entry),
    ) -> Result<u64> {
        files::each_line(&self.path(session), offset, MAX_LINE, |offset, line| {
            match json::parse(line) {
                Ok(entry) => visit(offset, entry),
                // A crash tore it, or a later release wrote it.
                Err(error) => {
                    log::warn!("the entry at {offset} of session {session} is skipped: {error}");
                }
            }
            ControlFlow::Continue(())
        })
    }

    /// The turns of `session` that start at `offset` or later, in order.
    pub fn turns(self, session: &SessionId, offset: u64) -> Result<Vec<Turn>> {
        let mut turns = Turns::default();
        self.read(session, offset, |offset, entry| {
            turns.add(session, offset, entry);
        })?;
        Ok(turns.list)
    }

    pub(super) fn append(self, session: &SessionId, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for entry in entries {
            lines.push(serde_json::to_vec(entry)?);
        }
        files::append_lines(&self.path(session), &lines.join(&b'\n'))?;
        // This comes second, so that whoever reads it finds the entries.
        files::append_lines(&self.changes_path(), session.as_str().as_bytes())
    }

    /// Appends edits that have just been made, as the latest of all sessions'.
    pub(super) fn append_edits(self, session: &SessionId, edits: Vec<Edit>) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        // The system gives each appending writer a place of its own.
        let mut counter = files::open_private(&self.store_folder.join(SEQUENCE))?;
        counter.write_all(b".").context("cannot count an edit")?;
        let sequence = Some(counter.stream_position()?);
        let entries: Vec<Entry> = edits
            .into_iter()
            .map(|edit| Entry::Edit(Edit { sequence, ..edit }))
            .collect();
        self.append(session, &entries)
    }

    /// The `sequence` of the latest edit.
    pub(super) fn latest_sequence(self) -> u64 {
        std::fs::metadata(self.store_folder.join(SEQUENCE)).map_or(0, |counter| counter.len())
    }

    pub(super) fn path(self, session: &SessionId) -> PathBuf {
        self.store_folder
            .join(format!("{FOLDER}/{session}{ENDING}"))
    }

    fn changes_path(self) -> PathBuf {
        self.store_folder.join(CHANGES)
    }

    /// The journal of `session`, unless it has expired.
    fn file_of(self, session: SessionId) -> Option<JournalFile> {
        let metadata = std::fs::metadata(self.path(&session)).ok()?;
        JournalFile::new(session, &metadata)
    }
}

impl JournalFile {
    /// A file that is no journal, or has just expired, gives `None`.
    fn listed(file: &DirEntry) -> Option<Self> {
        let name = file.file_name();
        let session = session_on(name.as_encoded_bytes().strip_suffix(ENDING.as_bytes())?)?;
        Self::new(session, &file.metadata().ok()?)
    }

    fn new(session: SessionId, metadata: &std::fs::Metadata) -> Option<Self> {
        Some(JournalFile {
            session,
            length: metadata.len(),
            written: metadata.modified().ok()?.try_into().ok()?,
        })
    }
}

/// The session that `line` names. One that a crash has torn may name none.
fn session_on(line: &[u8]) -> Option<SessionId> {
    line.to_str().ok()?.to_owned().try_into().ok()
}
