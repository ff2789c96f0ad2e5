//! Weighs how much of a note's work a commit holds, and whether that proves anything.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::changed::{ChangedFile, counterpart};
use super::message::Message;
use crate::note::Note;
use crate::repo::Change;

/// With nothing else to name a note, a commit must hold this many different lines of it, and this
/// many characters in them. `import os`, `import sys` and `pass` are in any file.
const FEWEST_LINES: usize = 3;
const FEWEST_CHARACTERS: usize = 50;

/// How much of a note a commit holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Holding {
    /// The note's significant lines.
    lines: usize,
    /// Those of them that the commit adds.
    held: usize,
    /// How many of those differ, and their characters.
    different: usize,
    characters: usize,
    /// Whether the note's turns only removed lines, and the commit removes most of those.
    has_its_removal: bool,
    /// Whether the commit's message has the subject of the note's commit, or its session.
    pub is_named: bool,
    /// Whether the commit is a forge's, and adds no other line.
    is_whole_pull: bool,
    /// Whether the commit is a forge's, and changes just the files that the notes list: several.
    has_same_files: bool,
}

impl Holding {
    /// How much of `note` a commit with these `files` and this `message` holds.
    pub(super) fn of(note: &Note, files: &[ChangedFile], message: &Message<'_>) -> Self {
        let mut holding = Holding {
            is_named: message.names(note),
            ..Holding::default()
        };
        let mut seen = HashSet::default();
        for noted in &note.files {
            let printed = noted.printed_lines();
            holding.lines += printed
                .iter()
                .filter(|line| line.print.is_significant())
                .count();
            let Some(index) = counterpart(noted, files) else {
                continue;
            };
            // This only weighs, so the lines stay free for other notes.
            let found = files[index].target.clone().take(&printed);
            for (old, new) in printed.iter().zip(found) {
                if let Some(new) = new
                    && old.print.is_significant()
                {
                    holding.held += 1;
                    if seen.insert(old.print) {
                        holding.different += 1;
                        holding.characters += files[index].text.line(new).trim().len();
                    }
                }
            }
        }
        let added: usize = files
            .iter()
            .map(|file| file.target.significant_added())
            .sum();
        holding.has_its_removal = holding.lines == 0 && has_removal(note, files);
        holding.is_whole_pull = message.is_forges && added == holding.held;
        holding
    }

    /// How much of the `notes` of one branch a commit with these `changes` holds.
    pub(super) fn of_branch<'a>(
        notes: impl Iterator<Item = (&'a Note, Holding)>,
        changes: &[Change],
        message: &Message<'_>,
    ) -> Self {
        let mut together = Holding::default();
        let mut paths = BTreeSet::new();
        for (note, holding) in notes {
            together.lines += holding.lines;
            together.held += holding.held;
            together.different += holding.different;
            together.characters += holding.characters;
            paths.extend(note.files.iter().map(|file| file.path.as_str()));
        }
        let is_same = paths.len() == changes.len()
            && changes
                .iter()
                .all(|change| paths.contains(&*change.path.to_text()));
        together.has_same_files = message.is_forges && is_same && changes.len() > 1;
        together
    }

    /// Whether the commit adds any line of the note.
    pub(super) fn has_a_line(self) -> bool {
        self.held > 0
    }

    /// Whether it does that, or makes the note's removal.
    pub(super) fn has_any_work(self) -> bool {
        self.has_a_line() || self.has_its_removal
    }

    /// Whether the commit was made from the note's. A reviewer's change, or a conflict, may have
    /// cost a quarter of the lines. Where the message or the files name the note, half are enough.
    pub(super) fn is_proof(self) -> bool {
        let is_uncommon = self.different >= FEWEST_LINES && self.characters >= FEWEST_CHARACTERS;
        let by_lines = is_uncommon && self.held * 4 >= self.lines * 3;
        let by_name = (self.is_named || self.has_same_files) && self.held * 2 >= self.lines;
        let by_pull = self.is_whole_pull && self.held == self.lines;
        // Two people may well delete the same lines, so those prove nothing without a name.
        let by_removal = self.has_its_removal && self.is_named;
        by_removal || (self.held > 0 && (by_lines || by_name || by_pull))
    }
}

/// Whether `files` lose most of the lines that the turns of `note` removed.
fn has_removal(note: &Note, files: &[ChangedFile]) -> bool {
    let mut removed = 0;
    let mut held = 0;
    for noted in &note.files {
        let changed = files.iter().find(|file| file.is_at(&noted.path));
        for print in noted.removed_prints() {
            removed += 1;
            if changed.is_some_and(|file| file.removed.contains(&print)) {
                held += 1;
            }
        }
    }
    held * 2 > removed
}
