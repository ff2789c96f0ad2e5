//! Pairs the lines of two texts in order, looking through formatting.

use super::diff;
use super::hunk::Hunk;
use super::reflow::{self, Link};
use super::shape::Shape;
use super::text::{Text, is_word_byte};

/// An edit of up to this many lines leaves the blank line or the brace beside it as it was. Beside
/// a larger one, a line like that matches by chance.
const SMALL_EDIT: usize = 2;

/// The lines that a part of two texts has in common.
#[derive(Debug, Default)]
pub(super) struct Alignment {
    /// Stretches that pair line for line, and have a significant line.
    pub stretches: Vec<Hunk>,
    /// Lines that were found by their tokens.
    pub links: Vec<Link>,
    /// Stretches that may pair by chance. They count only for lines that nothing else explains.
    pub doubtful: Vec<Hunk>,
}

impl Alignment {
    /// Takes what `hunks`, a diff of `part`, leaves alone. The gaps are yet to be searched.
    pub fn of_diff(old: &Text, part: &Hunk, hunks: &[Hunk]) -> Alignment {
        let mut alignment = Alignment::default();
        for (index, stretch) in part.without(hunks).into_iter().enumerate() {
            let neighbours = &hunks[index.saturating_sub(1)..hunks.len().min(index + 1)];
            if stretch.old.clone().any(|line| old.is_significant(line)) {
                alignment.stretches.push(stretch);
            } else if neighbours.is_empty() || neighbours.iter().any(is_small) {
                alignment.doubtful.push(stretch);
            }
        }
        alignment
    }

    /// Pairs the lines of `gap` that differ only in formatting.
    pub fn of_gap(old: &Text, new: &Text, gap: &Hunk) -> Alignment {
        if !gap.has_both_sides() {
            return Alignment::default();
        }
        let old_shapes = old.lines(gap.old.clone()).map(Shape::of);
        let new_shapes = new.lines(gap.new.clone()).map(Shape::of);
        let hunks = diff::hunks_of(old_shapes, new_shapes, gap);
        let mut by_shapes = Alignment::of_diff(old, gap, &hunks);
        for rest in by_shapes.gaps(gap) {
            if rest.has_both_sides() {
                by_shapes.links.extend(reflow::links(old, new, &rest));
            }
        }
        if by_shapes.stretches.is_empty() || hunks.is_empty() {
            return by_shapes;
        }

        // Wrapping makes short lines, such as `self,`, whose shape another statement has by chance.
        // Pairing those cuts the gap in the wrong place, so it is also tried whole.
        let weight = by_shapes.weight(new);
        if weight == weight_of(new, gap.new.clone()).min(weight_of(old, gap.old.clone())) {
            return by_shapes;
        }
        let by_tokens = Alignment {
            links: reflow::links(old, new, gap),
            ..Alignment::default()
        };
        if by_tokens.weight(new) > weight {
            return by_tokens.with_fallback(by_shapes);
        }
        by_shapes
    }

    /// What the stretches leave of `part`. They must be in order, as those of one diff are.
    pub fn gaps(&self, part: &Hunk) -> Vec<Hunk> {
        let mut gaps = part.without(&self.stretches);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    /// Adds the alignment of another part.
    pub fn extend(&mut self, other: Alignment) {
        self.stretches.extend(other.stretches);
        self.links.extend(other.links);
        self.doubtful.extend(other.doubtful);
    }

    /// Keeps the pairs of a `worse` alignment of the same part, for lines that this one leaves out.
    pub fn with_fallback(mut self, worse: Alignment) -> Alignment {
        self.doubtful.extend(worse.stretches);
        self.doubtful.extend(worse.doubtful);
        self
    }

    /// How much of the `new` text it explains, in letters and digits.
    pub fn weight(&self, new: &Text) -> usize {
        let paired = self
            .stretches
            .iter()
            .flat_map(|stretch| stretch.new.clone());
        let linked = self.links.iter().map(|link| link.new);
        weight_of(new, paired.chain(linked))
    }
}

fn is_small(hunk: &Hunk) -> bool {
    hunk.old.len().min(hunk.new.len()) <= SMALL_EDIT
}

/// The number of letters and digits in some lines, which formatting does not change.
fn weight_of(text: &Text, lines: impl Iterator<Item = usize>) -> usize {
    let bytes = lines.flat_map(|line| text.line(line));
    bytes.filter(|&&byte| is_word_byte(byte)).count()
}
