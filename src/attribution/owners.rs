//! Who wrote each line of one text.

use std::ops::Range;

use super::Trace;

/// An owner, or none, for each line of a text. A line with none is a person's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owners<O>(Vec<Option<O>>);

impl<O: Copy + Eq> Owners<O> {
    /// No owner for any of `len` lines.
    pub fn none(len: usize) -> Self {
        Owners(vec![None; len])
    }

    /// The owners of a text of `len` lines. Runs may come from a file that anyone wrote: lines past
    /// the end are cut.
    pub fn from_runs(len: usize, runs: impl IntoIterator<Item = (Range<usize>, O)>) -> Self {
        let mut owners = Self::none(len);
        for (lines, owner) in runs {
            owners.set(lines, Some(owner));
        }
        owners
    }

    /// The owner of a line.
    pub fn get(&self, line: usize) -> Option<O> {
        self.0.get(line).copied().flatten()
    }

    /// Gives lines to an owner, or to none.
    pub fn set(&mut self, lines: Range<usize>, owner: Option<O>) {
        let end = lines.end.min(self.0.len());
        self.0[lines.start.min(end)..end].fill(owner);
    }

    /// Whether no line has an owner.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// The longest runs of lines with one owner: sorted, disjoint and inside the text.
    pub fn runs(&self) -> impl Iterator<Item = (Range<usize>, O)> {
        let mut end = 0;
        self.0.chunk_by(|a, b| a == b).filter_map(move |run| {
            end += run.len();
            Some((end - run.len()..end, run[0]?))
        })
    }

    /// Takes the owners that `newer` has, and keeps ours for its other lines.
    pub fn overlay(&mut self, newer: &Self) {
        for (ours, theirs) in self.0.iter_mut().zip(&newer.0) {
            *ours = theirs.or(*ours);
        }
    }

    /// Follows `trace` from this text to the next. Returns the owners there, and those of the lines
    /// that were lost.
    ///
    /// Where all the significant lines of a run are lost, its blank lines and braces go to `heir`.
    pub fn follow(&self, trace: &Trace, heir: Option<O>) -> (Self, Self) {
        let mut source = self.clone();
        let mut lost = Self::none(self.0.len());
        for (lines, owner) in self.runs().filter(|_| !trace.gone.is_empty()) {
            let mut significant = lines
                .clone()
                .filter(|&line| trace.significant[line])
                .peekable();
            let orphaned =
                significant.peek().is_some() && significant.all(|line| !trace.kept[line]);
            if orphaned {
                source.set(lines.clone(), heir);
            }
            for line in lines.filter(|&line| orphaned || !trace.kept[line]) {
                lost.0[line] = Some(owner);
            }
        }
        (
            Owners(
                trace
                    .origins
                    .iter()
                    .map(|origin| source.get((*origin)?))
                    .collect(),
            ),
            lost,
        )
    }
}
