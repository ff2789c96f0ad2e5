//! The fingerprints in a note, by which its lines are found without the commit that it is on.

use super::file::{File, Spanned};
use crate::attribution::{Print, Printed, Text};

impl File {
    /// The prints of the lines that turns wrote or may have, from the `committed` file.
    ///
    /// Each run of lines is the number of its first, a colon, and its prints. So they stay right
    /// when a correction changes the ranges.
    pub fn prints_in(&self, committed: &Text) -> String {
        let ranges = self.agent_ranges().iter().chain(&self.unsure);
        let mut lines: Vec<usize> = ranges
            .flat_map(|range| range.lines().take_while(|line| *line < committed.len()))
            .collect();
        lines.sort_unstable();
        lines.dedup();
        let mut runs = Vec::new();
        for run in lines.chunk_by(|a, b| a + 1 == *b) {
            let mut text = format!("{}:", run[0] + 1);
            for &line in run {
                Print::of(committed.line(line)).write(&mut text);
            }
            runs.push(text);
        }
        runs.join(" ")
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
