//! Removes text from the journals, the open calls and the snapshots.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result};

use super::chunks::LIST_ENDING;
use super::current::Shelves;
use super::journal::{Entry, MAX_LINE};
use super::snapshot::Version;
use super::store::Store;
use super::window;
use crate::agents::SessionId;
use crate::base::{files, json};
use crate::note::InteractionId;

impl Store {
    /// Empties the prompts, replies and commands of `turns`, and sees to it that the transcript is
    /// not asked for them again.
    pub fn forget(&self, session: &SessionId, turns: &[&InteractionId]) -> Result<()> {
        if turns.is_empty() {
            return Ok(());
        }
        let marks: Vec<Entry> = turns
            .iter()
            .map(|&turn| Entry::Forget(turn.clone()))
            .collect();
        self.append(session, &marks)?;
        let path = self.journal_path(session);
        empty_in_place(&path, turns).with_context(|| format!("cannot write {}", path.display()))?;
        window::forget_commands(self, |turn, _| turns.contains(&turn))?;
        Shelves::new(Some(self)).forget(session, turns)
    }

    /// Empties the commands under way, and what editors saved meanwhile, whose text `is_secret`.
    pub fn forget_commands(&self, is_secret: impl Fn(&str) -> bool) -> Result<()> {
        window::forget_editor_saves(self, &is_secret)?;
        window::forget_commands(self, |_, command| is_secret(command))
    }

    /// The snapshots whose text `is_secret`.
    pub fn snapshots_holding(&self, is_secret: impl Fn(&str) -> bool) -> Result<Vec<Version>> {
        let mut found = Vec::new();
        for entry in files::list(&self.path("snapshots")) {
            let file_name = entry.file_name().to_string_lossy().into_owned();
            let name = file_name.trim_end_matches(LIST_ENDING);
            if let Some(bytes) = self.snapshot_bytes(name)?
                && is_secret(&String::from_utf8_lossy(&bytes))
            {
                found.push(Version::Snapshot(name.to_owned()));
            }
        }
        Ok(found)
    }

    /// Removes the snapshots of `versions`.
    pub fn remove_snapshots(&self, versions: &[Version]) -> Result<()> {
        let mut pieces = BTreeSet::new();
        for name in versions.iter().filter_map(Version::snapshot_name) {
            pieces.extend(self.pieces_of(name)?);
            files::remove(&self.snapshot_path(name))?;
            files::remove(&self.snapshot_path(&format!("{name}{LIST_ENDING}")))?;
        }
        // The text may lie across two pieces. Those that a snapshot without it has must stay.
        for entry in files::list(&self.path("snapshots")) {
            if let Some(name) = entry
                .file_name()
                .to_string_lossy()
                .strip_suffix(LIST_ENDING)
            {
                for piece in self.pieces_of(name)? {
                    pieces.remove(&piece);
                }
            }
        }
        for piece in pieces {
            files::remove(&self.snapshot_path(&piece))?;
        }
        // The last scans may name them, and would not take them again.
        for scan in files::list(&self.path("dirty")) {
            files::remove(&scan.path())?;
        }
        Ok(())
    }
}

/// Lines are overwritten where they are and padded with spaces: hooks may be appending, and offsets
/// must hold.
fn empty_in_place(journal: &Path, turns: &[&InteractionId]) -> Result<()> {
    let mut found = Vec::new();
    files::each_line(journal, 0, MAX_LINE, |offset, line| {
        if let Ok(entry) = json::parse::<Entry>(line)
            && turns.contains(&entry.turn())
        {
            found.push((offset, line.len(), entry));
        }
        ControlFlow::Continue(())
    })?;
    let mut file = File::options().write(true).open(journal)?;
    for (offset, length, mut entry) in found {
        match &mut entry {
            Entry::Prompt(prompt) => prompt.empty(),
            Entry::End(end) => {
                end.typed = None;
                end.heard = None;
                // `null` could be longer than the reply.
                end.reply = end.reply.take().map(|_| String::new());
            }
            Entry::Command(run) => {
                run.command.text.clear();
                run.command.programs.clear();
                // Where an agent has no ids of calls, this is a digest of the command.
                run.call.clear();
            }
            Entry::CommandEnd(returned) => returned.call.clear(),
            Entry::Decided(decided) => decided.decisions.clear(),
            Entry::Edit(_)
            | Entry::Interrupted(_)
            | Entry::Left(_)
            | Entry::Elsewhere(_)
            | Entry::Reach(_)
            | Entry::Forget(_) => continue,
        }
        let mut bytes = serde_json::to_vec(&entry)?;
        bytes.resize(length, b' ');
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&bytes)?;
    }
    Ok(())
}
