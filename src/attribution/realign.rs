//! Aligns two texts by git's diff, except where formatting has misled it.
//!
//! Take two tests that share lines, one with semicolons and one without. A formatter drops the
//! semicolons. The diff now finds the old second test's lines, unchanged, in the new first test,
//! and pairs them. The sign of this is that text which one gap removes is added in another, in a
//! new layout. The lines from the one gap to the other are then aligned again without the diff.

use std::hash::Hasher;
use std::ops::Range;

use super::align::Alignment;
use super::diff;
use super::hunk::Hunk;
use super::long_diff;
use super::shape::Shape;
use super::text::{Text, is_word_byte};

/// The lines of two texts that pair in order.
pub(super) struct Aligned {
    pub alignment: Alignment,
    /// The parts in which the diff's pairs were given up.
    pub realigned: Vec<Hunk>,
}

/// Aligns two texts, whose diff is `hunks`.
pub(super) fn align(old: &Text, new: &Text, hunks: &[Hunk]) -> Aligned {
    let whole = Hunk::whole(old.len(), new.len());
    let mut by_diff = Alignment::of_diff(old, &whole, hunks);
    let gaps = by_diff.gaps(&whole);
    let mut by_gap: Vec<Alignment> = gaps
        .iter()
        .map(|gap| Alignment::of_gap(old, new, gap))
        .collect();

    let mut realigned = Vec::new();
    let mut fallback = Alignment::default();
    for suspect in suspect_gaps(old, new, &gaps) {
        let span = gaps[suspect.start].through(&gaps[suspect.end - 1]);
        let unchanged = Alignment {
            stretches: span.without(&gaps[suspect.clone()]),
            ..Alignment::default()
        };
        let in_gaps: usize = by_gap[suspect.clone()]
            .iter()
            .map(|gap| gap.weight(new))
            .sum();
        let afresh = align_without_diff(old, new, &span);
        if afresh.weight(new) > unchanged.weight(new) + in_gaps {
            by_gap[suspect.clone()].fill_with(Alignment::default);
            by_gap[suspect.start] = afresh;
            fallback.extend(unchanged);
            realigned.push(span);
        }
    }

    by_diff
        .stretches
        .retain(|stretch| !is_inside(&realigned, stretch.new.start));
    for alignment in by_gap {
        by_diff.extend(alignment);
    }
    Aligned {
        alignment: by_diff.with_fallback(fallback),
        realigned,
    }
}

/// Whether [`align`] might give up any pair of the diff. This is much cheaper than finding out.
pub(super) fn is_diff_suspect(old: &Text, new: &Text, hunks: &[Hunk]) -> bool {
    if hunks.len() < 2 {
        return false;
    }
    let whole = Hunk::whole(old.len(), new.len());
    let gaps = Alignment::of_diff(old, &whole, hunks).gaps(&whole);
    !suspect_gaps(old, new, &gaps).is_empty()
}

/// Whether a new line is in one of `parts`, which are in order.
fn is_inside(parts: &[Hunk], line: usize) -> bool {
    let next = parts.partition_point(|part| part.new.end <= line);
    parts.get(next).is_some_and(|part| part.new.contains(&line))
}

/// Aligns `span` by the lines whose shape occurs once on each side, and then between those.
fn align_without_diff(old: &Text, new: &Text, span: &Hunk) -> Alignment {
    let shapes = diff::intern(
        old.lines(span.old.clone()).map(Shape::of),
        new.lines(span.new.clone()).map(Shape::of),
    );
    let mut alignment = Alignment::default();
    for unique in long_diff::unique_in_order(&shapes.before, &shapes.after) {
        let anchor = unique.within(span);
        if old.is_significant(anchor.old.start) {
            alignment.stretches.push(anchor);
        }
    }
    for gap in alignment.gaps(span) {
        alignment.extend(Alignment::of_gap(old, new, &gap));
    }
    alignment
}

/// A significant line that one gap removes or adds.
struct ChangedLine<'a> {
    /// A hash of its letters and digits, which is cheaper than its shape.
    words: u64,
    /// The index of its gap.
    gap: usize,
    is_added: bool,
    bytes: &'a [u8],
}

/// The ranges of `gaps` across which lines have gone in a new layout. They are in order, and apart.
fn suspect_gaps(old: &Text, new: &Text, gaps: &[Hunk]) -> Vec<Range<usize>> {
    let removes = gaps.iter().any(|gap| !gap.old.is_empty());
    let adds = gaps.iter().any(|gap| !gap.new.is_empty());
    if gaps.len() < 2 || !removes || !adds {
        return Vec::new();
    }
    let mut changed = Vec::new();
    for (index, gap) in gaps.iter().enumerate() {
        push_changed_lines(old, gap.old.clone(), index, false, &mut changed);
        push_changed_lines(new, gap.new.clone(), index, true, &mut changed);
    }
    changed.sort_unstable_by_key(|line| (line.words, line.gap, line.is_added));

    let mut crossings = Vec::new();
    for twins in changed.chunk_by(|a, b| a.words == b.words) {
        push_crossings(twins, &mut crossings);
    }
    merge_overlapping(crossings)
}

fn push_changed_lines<'a>(
    text: &'a Text,
    lines: Range<usize>,
    gap: usize,
    is_added: bool,
    changed: &mut Vec<ChangedLine<'a>>,
) {
    for line in lines.filter(|&line| text.is_significant(line)) {
        let bytes = text.line(line);
        let mut hasher = fnv::FnvHasher::default();
        for &byte in bytes.iter().filter(|&&byte| is_word_byte(byte)) {
            hasher.write_u8(byte);
        }
        changed.push(ChangedLine {
            words: hasher.finish(),
            gap,
            is_added,
            bytes,
        });
    }
}

/// Pairs the removed with the added among `twins`, which are in the order of their gaps. Adds the
/// range of gaps for each pair that is in two gaps and in two layouts.
fn push_crossings(twins: &[ChangedLine<'_>], crossings: &mut Vec<Range<usize>>) {
    // The lines so far that have no partner. All are removed, or all are added.
    let mut waiting: Vec<&ChangedLine<'_>> = Vec::new();
    for in_gap in twins.chunk_by(|a, b| a.gap == b.gap) {
        // Those that one gap both removes and adds have stayed where they were.
        let (removed, added) = in_gap.split_at(in_gap.partition_point(|line| !line.is_added));
        let stayed = removed.len().min(added.len());
        for line in removed[stayed..].iter().chain(&added[stayed..]) {
            match waiting.pop_if(|earlier| earlier.is_added != line.is_added) {
                Some(earlier) if is_new_layout(earlier.bytes, line.bytes) => {
                    crossings.push(earlier.gap..line.gap + 1);
                }
                Some(_) => {}
                None => waiting.push(line),
            }
        }
    }
}

/// The same bytes in another place are a plain move, which misleads no diff.
fn is_new_layout(one: &[u8], other: &[u8]) -> bool {
    one != other && Shape::of(one) == Shape::of(other)
}

fn merge_overlapping(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}
