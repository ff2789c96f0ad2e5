//! A range of lines in an old text, with one in a new text.

use std::ops::Range;

/// Lines of the old text that lines of the new one replace. One side may be empty.
///
/// Inside this module it is also any other pair of ranges, such as a stretch that both texts share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The lines removed.
    pub old: Range<usize>,
    /// The lines added.
    pub new: Range<usize>,
}

impl Hunk {
    /// All of two sequences of these lengths.
    pub(super) fn whole(old_len: usize, new_len: usize) -> Hunk {
        Hunk {
            old: 0..old_len,
            new: 0..new_len,
        }
    }

    /// Whether both sides are empty.
    pub(super) fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    /// Whether neither side is empty.
    pub(super) fn has_both_sides(&self) -> bool {
        !self.old.is_empty() && !self.new.is_empty()
    }

    /// Each old line with the new line at the same position.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        self.old.clone().zip(self.new.clone())
    }

    /// From the start of this hunk to the end of `last`.
    pub(super) fn through(&self, last: &Hunk) -> Hunk {
        Hunk {
            old: self.old.start..last.old.end,
            new: self.new.start..last.new.end,
        }
    }

    /// This hunk, which counts from the start of `outer`, in the numbers of the whole texts.
    pub(super) fn within(&self, outer: &Hunk) -> Hunk {
        Hunk {
            old: outer.old.start + self.old.start..outer.old.start + self.old.end,
            new: outer.new.start + self.new.start..outer.new.start + self.new.end,
        }
    }

    /// What `parts`, which are in order, leave of this hunk: a range before each, and one after the
    /// last. Some may be empty.
    pub(super) fn without(&self, parts: &[Hunk]) -> Vec<Hunk> {
        let mut left = Vec::with_capacity(parts.len() + 1);
        let mut rest = self.clone();
        for part in parts {
            left.push(Hunk {
                old: rest.old.start..part.old.start,
                new: rest.new.start..part.new.start,
            });
            rest.old.start = part.old.end;
            rest.new.start = part.new.end;
        }
        left.push(rest);
        left
    }
}

/// The old line that a diff pairs with `line`, or `None` if one of its `hunks` adds that line.
pub(super) fn unchanged_origin(hunks: &[Hunk], line: usize) -> Option<usize> {
    let started = hunks.partition_point(|hunk| hunk.new.start <= line);
    match hunks[..started].last() {
        None => Some(line),
        Some(hunk) if hunk.new.contains(&line) => None,
        Some(hunk) => Some(line - hunk.new.end + hunk.old.end),
    }
}

/// Whether `line` is so near to what one of `hunks` adds that it could be part of a copy which the
/// diff has placed there.
pub(super) fn is_near_addition(hunks: &[Hunk], line: usize) -> bool {
    let (above, below) = hunks.split_at(hunks.partition_point(|hunk| hunk.new.end <= line));
    above
        .last()
        .is_some_and(|hunk| line < hunk.new.end + hunk.new.len())
        || below
            .first()
            .is_some_and(|hunk| line + hunk.new.len() >= hunk.new.start)
}

/// The hunks of one of gix's diffs, which was of `part`, in the numbers of the whole texts.
pub(super) fn hunks_in(diff: &gix_diff::blob::Diff, part: &Hunk) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for found in diff.hunks() {
        let hunk = Hunk {
            old: found.before.start as usize..found.before.end as usize,
            new: found.after.start as usize..found.after.end as usize,
        };
        hunks.push(hunk.within(part));
    }
    hunks
}
