//! Tells which lines a commit left alone, for blame.

use super::hunk::{Hunk, is_near_addition, unchanged_origin};
use super::text::Text;
use super::trace::Trace;
use super::{diff, realign};

/// The lines of a new text that git shows as unchanged, each with the old line that it is.
///
/// This is git's own pairing, except where formatting misled its diff. There it is that of a
/// [`Trace`], so that blame stops at the commit whose note has the line. Unlike a trace, it seldom
/// costs more than the diff.
#[derive(Debug)]
pub struct Pairing {
    hunks: Vec<Hunk>,
    /// In order, the lines that the diff pairs wrongly, each with its real origin.
    corrections: Vec<(usize, Option<usize>)>,
}

impl Pairing {
    /// Pairs the lines of `new` with those of `old`.
    pub fn new(old: &Text, new: &Text) -> Pairing {
        let hunks = diff::hunks(old, new);
        if !realign::is_diff_suspect(old, new, &hunks) {
            return Pairing {
                hunks,
                corrections: Vec::new(),
            };
        }
        let trace = Trace::from_hunks(old, new, hunks);
        let mispaired = trace.mispaired.iter();
        Pairing {
            corrections: mispaired.map(|&line| (line, trace.origins[line])).collect(),
            hunks: trace.hunks,
        }
    }

    /// Whether the commit may have written `line` though it has an origin. Only its note can tell.
    ///
    /// If a line is copied and the original is changed, the diff takes the copy for the old line.
    pub fn may_be_copy(&self, line: usize) -> bool {
        is_near_addition(&self.hunks, line)
    }

    /// The old line that `line` is, or `None` if it was added or changed.
    pub fn origin(&self, line: usize) -> Option<usize> {
        match self
            .corrections
            .binary_search_by_key(&line, |&(corrected, _)| corrected)
        {
            Ok(index) => self.corrections[index].1,
            Err(_) => unchanged_origin(&self.hunks, line),
        }
    }
}
