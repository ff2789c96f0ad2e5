//! Diffs sequences that are too long for Myers, by cutting them at items that occur only once.

use gix_diff::blob::{Algorithm, Diff, InternedInput, Token};

use super::hunk::{Hunk, hunks_in};

/// The length of the pieces where there is nothing better to cut at.
const PIECE: usize = 2_000;

/// Diffs two sequences, whose first items have the numbers at which `part` starts.
pub(super) fn hunks(old: &[Token], new: &[Token], part: &Hunk) -> Vec<Hunk> {
    let anchors = unique_in_order(old, new);
    let mut found = Vec::new();
    for gap in Hunk::whole(old.len(), new.len()).without(&anchors) {
        diff_in_pieces(old, new, gap, &mut found);
    }
    found.iter().map(|hunk| hunk.within(part)).collect()
}

/// Adds the hunks of `rest` to `found`, diffing a piece at a time.
fn diff_in_pieces(old: &[Token], new: &[Token], mut rest: Hunk, found: &mut Vec<Hunk>) {
    while rest.has_both_sides() && old[rest.old.end - 1] == new[rest.new.end - 1] {
        rest.old.end -= 1;
        rest.new.end -= 1;
    }
    loop {
        while rest.has_both_sides() && old[rest.old.start] == new[rest.new.start] {
            rest.old.start += 1;
            rest.new.start += 1;
        }
        if rest.is_empty() {
            return;
        }
        let piece = Hunk::whole(rest.old.len().min(PIECE), rest.new.len().min(PIECE)).within(&rest);
        // Myers needs memory for the highest number, so a piece gets small numbers of its own.
        let mut input = InternedInput::default();
        input.update_before(old[piece.old.clone()].iter().map(|token| token.0));
        input.update_after(new[piece.new.clone()].iter().map(|token| token.0));
        for hunk in hunks_in(&Diff::compute(Algorithm::Myers, &input), &piece) {
            push_or_extend(found, hunk);
        }
        rest.old.start = piece.old.end;
        rest.new.start = piece.new.end;
    }
}

/// Adds `hunk`, or joins it to the last one if only a cut between pieces parts them.
fn push_or_extend(found: &mut Vec<Hunk>, hunk: Hunk) {
    match found.last_mut() {
        Some(last) if last.old.end == hunk.old.start && last.new.end == hunk.new.start => {
            *last = last.through(&hunk);
        }
        _ => found.push(hunk),
    }
}

/// The longest chain of items that occur once on each side and keep their order, as in patience
/// diff. Each hunk is one item.
pub(super) fn unique_in_order(old: &[Token], new: &[Token]) -> Vec<Hunk> {
    let pairs = unique_pairs(old, new);
    // For each pair, the one before it in the longest chain that ends with it.
    let mut previous: Vec<Option<usize>> = Vec::with_capacity(pairs.len());
    // For each length, the pair that ends a chain of that length earliest in `old`.
    let mut ends: Vec<usize> = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].old.start < pair.old.start);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }

    let mut chain = Vec::with_capacity(ends.len());
    let mut next = ends.last().copied();
    while let Some(index) = next {
        chain.push(pairs[index].clone());
        next = previous[index];
    }
    chain.reverse();
    chain
}

/// The items that occur once on each side, in the order of `new`.
fn unique_pairs(old: &[Token], new: &[Token]) -> Vec<Hunk> {
    #[derive(Clone, Default)]
    struct Occurrences {
        in_old: u32,
        in_new: u32,
        last_in_old: usize,
    }

    let highest = old.iter().chain(new).map(|token| token.0).max();
    let mut table = vec![Occurrences::default(); highest.unwrap_or(0) as usize + 1];
    for (at, token) in old.iter().enumerate() {
        let occurrences = &mut table[token.0 as usize];
        occurrences.in_old += 1;
        occurrences.last_in_old = at;
    }
    for token in new {
        table[token.0 as usize].in_new += 1;
    }

    let mut pairs = Vec::new();
    for (at, token) in new.iter().enumerate() {
        let occurrences = &table[token.0 as usize];
        if occurrences.in_old == 1 && occurrences.in_new == 1 {
            pairs.push(Hunk {
                old: occurrences.last_in_old..occurrences.last_in_old + 1,
                new: at..at + 1,
            });
        }
    }
    pairs
}
