//! The files of a commit with no note, as places in which a note's lines are sought.

use anyhow::Result;
use foldhash::HashSet;

use crate::attribution::{Print, PrintTarget, SEVERAL, Text, hunks};
use crate::note::File;
use crate::repo::{Change, Repo};

/// A file that the commit changes.
pub(super) struct ChangedFile {
    pub change: Change,
    /// Its text in the commit.
    pub text: Text,
    pub target: PrintTarget,
    /// The prints of the lines that the commit removes from it.
    pub removed: HashSet<Print>,
}

impl ChangedFile {
    /// Reads both sides of `change`, unless one has no lines.
    pub(super) fn read(repo: &Repo, change: &Change) -> Result<Option<Self>> {
        let (Some(old), Some(text)) = (repo.text(change.old)?, repo.text(change.new)?) else {
            return Ok(None);
        };
        let hunks = hunks(&old, &text);
        let added = hunks.iter().flat_map(|hunk| hunk.new.clone());
        let removed = hunks.iter().flat_map(|hunk| old.lines(hunk.old.clone()));
        Ok(Some(ChangedFile {
            change: change.clone(),
            target: PrintTarget::new(text.lines(0..text.len()), added),
            removed: removed.map(Print::of).collect(),
            text,
        }))
    }

    /// Whether the file has `path`, or had it before the commit.
    pub(super) fn is_at(&self, path: &str) -> bool {
        self.change.path.to_text() == path || self.change.old_path().to_text() == path
    }

    /// Whether the commit adds or removes a line with `print`.
    pub(super) fn changes(&self, print: Print) -> bool {
        self.target.adds(print) || self.removed.contains(&print)
    }
}

/// The index of the changed file that `noted`, a file of a note, has become: the one at its path or,
/// if a later commit of the branch renamed it, the new one that has most of its lines.
pub(super) fn counterpart(noted: &File, files: &[ChangedFile]) -> Option<usize> {
    if noted.prints.is_empty() {
        return None;
    }
    if let Some(index) = files.iter().position(|file| file.is_at(&noted.path)) {
        return Some(index);
    }
    let mut printed = noted.printed_lines();
    printed.retain(|line| line.print.is_significant());
    let mut best = None;
    let mut most_held = SEVERAL;
    for (index, file) in files.iter().enumerate() {
        if file.change.old.is_some() {
            continue;
        }
        let held = printed
            .iter()
            .filter(|line| file.target.adds(line.print))
            .count();
        if held >= most_held && held * 2 > printed.len() {
            best = Some(index);
            most_held = held;
        }
    }
    best
}
