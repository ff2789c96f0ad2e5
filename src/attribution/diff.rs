//! Diffs as git makes them, with a bound on the work.

use std::hash::Hash;

use gix_diff::blob::{Algorithm, Diff, InternedInput, Interner};

use super::hunk::{Hunk, hunks_in};
use super::long_diff;
use super::text::Text;

/// Myers is fast on related texts and takes seconds on unrelated ones of this many items. Longer
/// ones are cut up.
const MAX_ITEMS: usize = 60_000;

/// Returns the hunks that `git blame` and `git diff -U0` see.
///
/// With lines of context, `git diff` may put a hunk elsewhere among repeated lines, since it then
/// keeps the common tail that is dropped here.
pub fn hunks(old: &Text, new: &Text) -> Vec<Hunk> {
    if old.bytes() == new.bytes() {
        return Vec::new();
    }
    let mut part = without_common_tail(old, new);
    if !part.has_both_sides() {
        return vec![part];
    }
    if let Some(surroundings) = around_simple_change(old, new, &part) {
        part = surroundings;
    }
    let input = intern(old.lines(part.old.clone()), new.lines(part.new.clone()));
    if part.old.len() + part.new.len() > MAX_ITEMS {
        return long_diff::hunks(&input.before, &input.after, &part);
    }
    let diff = gix_diff::blob::diff_with_slider_heuristics(Algorithm::Myers, &input);
    hunks_in(&diff, &part)
}

/// Diffs any two sequences, whose first items have the numbers at which `part` starts.
pub(super) fn hunks_of<T: Hash + Eq>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
    part: &Hunk,
) -> Vec<Hunk> {
    let input = intern(old, new);
    if input.before.len() + input.after.len() > MAX_ITEMS {
        return long_diff::hunks(&input.before, &input.after, part);
    }
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    hunks_in(&diff, part)
}

/// The lines that git diffs when it needs no context.
///
/// It first drops what both texts end with, in whole blocks of bytes. That is no mere shortcut: a
/// hunk cannot slide into the dropped lines, and they do not count towards how common a line is.
fn without_common_tail(old: &Text, new: &Text) -> Hunk {
    /// The size of the blocks in git's `trim_common_tail`.
    const BLOCK: usize = 1024;

    let blocks = old
        .bytes()
        .rchunks_exact(BLOCK)
        .zip(new.bytes().rchunks_exact(BLOCK));
    let common = BLOCK * blocks.take_while(|(ours, theirs)| ours == theirs).count();
    // The line in which the first dropped byte lies is kept whole.
    let kept = old.lines_before(old.bytes().len() - common) + 1;
    let dropped = old.len().saturating_sub(kept);
    Hunk::whole(old.len() - dropped, new.len() - dropped)
}

/// The lines around the only change in `part`, which starts at the top of the texts, if that change
/// is an insertion, a removal or one line for another.
///
/// Such a diff has nothing to choose but how far to slide, so the rest of the file need not be
/// hashed. Any other depends on how often each line occurs in all of it.
fn around_simple_change(old: &Text, new: &Text, part: &Hunk) -> Option<Hunk> {
    /// More than git's heuristic looks beyond a hunk.
    const MARGIN: usize = 24;

    let are_equal = |&(ours, theirs): &(usize, usize)| old.line(ours) == new.line(theirs);
    let head = part.pairs().take_while(are_equal).count();
    let backwards = part.old.clone().rev().zip(part.new.clone().rev());
    let tail = backwards.take_while(are_equal).count();

    let shorter = part.old.len().min(part.new.len());
    let only_adds_or_removes = head + tail >= shorter;
    let replaces_one_line = part.old.len() == part.new.len() && head + tail + 1 == shorter;
    if !only_adds_or_removes && !replaces_one_line {
        return None;
    }
    // Where head and tail overlap, the change can slide over all of the overlap.
    let above = head.min(shorter - tail).saturating_sub(MARGIN);
    let below = tail.min(shorter - head).saturating_sub(MARGIN);
    Some(Hunk {
        old: above..part.old.end - below,
        new: above..part.new.end - below,
    })
}

/// Numbers the items of two sequences, so that equal ones have one number.
pub(super) fn intern<T: Hash + Eq>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> InternedInput<T> {
    let capacity = old.size_hint().0.max(new.size_hint().0).min(MAX_ITEMS);
    let mut input = InternedInput {
        before: Vec::new(),
        after: Vec::new(),
        interner: Interner::new(capacity),
    };
    input.update_before(old);
    input.update_after(new);
    input
}
