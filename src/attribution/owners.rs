//! Who wrote each line of one text.

use std::ops::Range;

use super::trace::Trace;

/// An owner, or none, for each line of a text.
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
            let start = end;
            end += run.len();
            Some((start..end, run[0]?))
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
    /// Whoever rewrites a function has written its closing brace too, though a diff keeps it.
    pub fn follow(&self, trace: &Trace, heir: Option<O>) -> (Self, Self) {
        let mut passed_on = self.clone();
        let mut lost = Self::none(self.0.len());
        if !trace.gone.is_empty() {
            for (lines, owner) in self.runs() {
                if has_lost_its_words(lines.clone(), trace) {
                    passed_on.set(lines.clone(), heir);
                    lost.set(lines, Some(owner));
                    continue;
                }
                for line in lines.filter(|&line| !trace.kept[line]) {
                    lost.0[line] = Some(owner);
                }
            }
        }
        let origins = trace.origins.iter();
        let followed = origins.map(|&origin| passed_on.get(origin?)).collect();
        (Owners(followed), lost)
    }

    /// For each line of the next text of `trace` that `is_wanted`, the owner of the lost lines
    /// whose place it takes.
    pub fn replacements(&self, trace: &Trace, is_wanted: impl Fn(usize) -> bool) -> Self {
        let mut replaced = Self::none(trace.origins.len());
        if trace.gone.is_empty() {
            return replaced;
        }
        for hunk in &trace.hunks {
            let old = hunk.old.clone();
            let mut lost = old.filter(|&line| !trace.kept[line] && trace.significant[line]);
            let owner = lost.find_map(|line| self.get(line));
            for line in hunk.new.clone() {
                if trace.origins[line].is_none() && is_wanted(line) {
                    replaced.0[line] = owner;
                }
            }
        }
        replaced
    }
}

/// Whether some of these old lines are significant, and all of those are gone.
fn has_lost_its_words(lines: Range<usize>, trace: &Trace) -> bool {
    let mut significant = lines.filter(|&line| trace.significant[line]).peekable();
    significant.peek().is_some() && significant.all(|line| !trace.kept[line])
}
