//! The fingerprints in a note, by which its lines are found without the commit that it is on.

use super::file::{File, Spanned, span_at};
use crate::attribution::{Print, Printed, Text};

impl File {
    /// Whether it should have prints. The lines of a generated file, such as a lock file, are many,
    /// and no one asks about them.
    pub fn needs_prints(&self) -> bool {
        !self.generated && (!self.agent_ranges().is_empty() || !self.unsure.is_empty())
    }

    /// Takes the prints of the lines that turns wrote or may have from the `committed` file.
    pub fn take_prints(&mut self, committed: &Text) {
        let mut printed = Vec::new();
        for range in self.agent_ranges().iter().chain(&self.unsure) {
            // A note can name lines that the file does not have.
            for line in range.lines().take_while(|line| *line < committed.len()) {
                printed.push(Printed::of(committed, line));
            }
        }
        printed.sort_unstable_by_key(|one| one.line);
        printed.dedup();
        self.keep_prints(&printed);
    }

    /// Keeps, of `printed`, which are in order, those of the lines that turns wrote or may have.
    ///
    /// Each run of lines is the number of its first, a colon, and its prints. So they stay right
    /// when a correction changes the ranges.
    pub fn keep_prints(&mut self, printed: &[Printed]) {
        let mut kept = printed.to_vec();
        kept.retain(|one| {
            span_at(self.agent_ranges(), one.line).is_some()
                || span_at(&self.unsure, one.line).is_some()
        });
        let mut runs = Vec::new();
        for run in kept.chunk_by(|one, next| one.line + 1 == next.line) {
            let mut text = format!("{}:", run[0].line + 1);
            for one in run {
                one.print.write(&mut text);
            }
            runs.push(text);
        }
        self.prints = runs.join(" ");
    }

    /// The prints of the significant lines that turns removed.
    pub fn removed_prints(&self) -> impl Iterator<Item = Print> {
        let runs = self.removals().iter();
        runs.flat_map(|run| run.prints.significant())
    }

    /// The lines that have prints, in order. A run that cannot be read is left out.
    pub fn printed_lines(&self) -> Vec<Printed> {
        let mut printed: Vec<Printed> = Vec::new();
        for (first, prints) in self.prints.split(' ').filter_map(|run| run.split_once(':')) {
            let Ok(first @ 1..) = first.parse::<u32>() else {
                continue;
            };
            let start = first as usize - 1;
            if printed.last().is_none_or(|last| last.line < start) {
                let lines = (start..).zip(Print::parse_all(prints));
                printed.extend(lines.map(|(line, print)| Printed { line, print }));
            }
        }
        printed
    }
}

/// The fingerprint of a commit's subject or of a branch's name. It shows only whether two are
/// alike.
pub fn name_print(name: &str) -> String {
    blake3::hash(name.trim().as_bytes()).to_hex()[..6].to_owned()
}
