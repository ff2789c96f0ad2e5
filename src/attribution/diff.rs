//! Diffs as git makes them, with a bound on the work.

use std::hash::Hash;
use std::ops::Range;

use gix_diff::blob::{Algorithm, Diff, InternedInput, Token};

use super::Text;

/// Myers is fast on related texts and takes seconds on unrelated ones of this many items. Longer
/// ones are cut up.
const MAX_ITEMS: usize = 60_000;
/// The length of the pieces where there is nothing better to cut at.
const PIECE: usize = 2_000;

/// Lines of the old text that lines of the new one replace. One side may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The lines removed.
    pub old: Range<usize>,
    /// The lines added.
    pub new: Range<usize>,
}

impl Hunk {
    /// This hunk, which counts from the start of `outer`, in the numbers of the whole texts.
    pub(super) fn within(&self, outer: &Hunk) -> Hunk {
        let shift = |lines: &Range<usize>, by: usize| lines.start + by..lines.end + by;
        Hunk {
            old: shift(&self.old, outer.old.start),
            new: shift(&self.new, outer.new.start),
        }
    }
}

/// Returns the hunks that `git diff` and `git blame` see.
pub fn hunks(old: &Text, new: &Text) -> Vec<Hunk> {
    if old.bytes() == new.bytes() {
        return Vec::new();
    }
    let whole = Hunk {
        old: 0..old.len(),
        new: 0..new.len(),
    };
    if old.is_empty() || new.is_empty() {
        return vec![whole];
    }
    let part = around_simple_change(old, new).unwrap_or(whole);
    let input = intern(old.lines(part.old.clone()), new.lines(part.new.clone()));
    if part.old.len() + part.new.len() > MAX_ITEMS {
        return in_pieces(&input)
            .iter()
            .map(|hunk| hunk.within(&part))
            .collect();
    }
    placed(
        &gix_diff::blob::diff_with_slider_heuristics(Algorithm::Myers, &input),
        &part,
    )
    .collect()
}

/// The lines around the only change, if that is an insertion, a removal or one line for another.
///
/// Such a diff has nothing to choose but how far to slide, so the rest of the file need not be
/// hashed. Any other depends on how often each line occurs in all of it.
fn around_simple_change(old: &Text, new: &Text) -> Option<Hunk> {
    /// More than git's heuristic slides a hunk, or looks beyond it.
    const MARGIN: usize = 24;
    let pairs = old.lines(0..old.len()).zip(new.lines(0..new.len()));
    let head = pairs.take_while(|(a, b)| a == b).count();
    let from_end = |text: &Text, back: usize| text.len() - 1 - back;
    let most = old.len().min(new.len());
    let tail = (0..most)
        .take_while(|&back| old.line(from_end(old, back)) == new.line(from_end(new, back)))
        .count();
    let is_simple = head + tail >= most || (old.len() == new.len() && head + tail + 1 == most);
    // Where head and tail overlap, the change can slide over all of the overlap.
    let above = head.min(most.saturating_sub(tail)).saturating_sub(MARGIN);
    let below = tail.min(most - head).saturating_sub(MARGIN);
    is_simple.then(|| Hunk {
        old: above..old.len() - below,
        new: above..new.len() - below,
    })
}

/// Diffs any two sequences.
pub(super) fn hunks_of<T: Hash + Eq>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Hunk> {
    let input = intern(old, new);
    if input.before.len() + input.after.len() > MAX_ITEMS {
        return in_pieces(&input);
    }
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let whole = Hunk {
        old: 0..input.before.len(),
        new: 0..input.after.len(),
    };
    placed(&diff, &whole).collect()
}

/// The stretches that both sides share, before each hunk and after the last. Some may be empty.
pub(super) fn between(
    hunks: &[Hunk],
    old_len: usize,
    new_len: usize,
) -> impl Iterator<Item = Hunk> {
    let starts =
        std::iter::once((0, 0)).chain(hunks.iter().map(|hunk| (hunk.old.end, hunk.new.end)));
    let ends = hunks
        .iter()
        .map(|hunk| (hunk.old.start, hunk.new.start))
        .chain([(old_len, new_len)]);
    starts.zip(ends).map(|(start, end)| Hunk {
        old: start.0..end.0,
        new: start.1..end.1,
    })
}

fn intern<T: Hash + Eq>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> InternedInput<T> {
    let capacity = old.size_hint().0.max(new.size_hint().0).min(MAX_ITEMS);
    let interner = gix_diff::blob::Interner::new(capacity);
    let mut input = InternedInput {
        before: Vec::new(),
        after: Vec::new(),
        interner,
    };
    input.update_before(old);
    input.update_after(new);
    input
}

/// The hunks of a diff of `part`, in the numbers of the whole.
fn placed(diff: &Diff, part: &Hunk) -> impl Iterator<Item = Hunk> {
    let wide = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    diff.hunks().map(move |hunk| {
        Hunk {
            old: wide(hunk.before),
            new: wide(hunk.after),
        }
        .within(part)
    })
}

/// Diffs what lies between the items that occur once on each side and keep their order, a piece at
/// a time.
fn in_pieces<T>(input: &InternedInput<T>) -> Vec<Hunk> {
    let old = &input.before;
    let new = &input.after;
    let anchors: Vec<Hunk> = unique_in_order(old, new, input.interner.num_tokens() as usize);
    let mut found: Vec<Hunk> = Vec::new();
    for Hunk {
        old: mut left,
        new: mut right,
    } in between(&anchors, old.len(), new.len())
    {
        while !left.is_empty() && !right.is_empty() && old[left.end - 1] == new[right.end - 1] {
            (left.end, right.end) = (left.end - 1, right.end - 1);
        }
        loop {
            while !left.is_empty() && !right.is_empty() && old[left.start] == new[right.start] {
                (left.start, right.start) = (left.start + 1, right.start + 1);
            }
            if left.is_empty() && right.is_empty() {
                break;
            }
            let front = |rest: &Range<usize>| rest.start..rest.end.min(rest.start + PIECE);
            let piece = Hunk {
                old: front(&left),
                new: front(&right),
            };
            let part = intern(old[piece.old.clone()].iter(), new[piece.new.clone()].iter());
            for hunk in placed(&Diff::compute(Algorithm::Myers, &part), &piece) {
                match found.last_mut() {
                    Some(last)
                        if last.old.end == hunk.old.start && last.new.end == hunk.new.start =>
                    {
                        (last.old.end, last.new.end) = (hunk.old.end, hunk.new.end);
                    }
                    _ => found.push(hunk),
                }
            }
            (left.start, right.start) = (piece.old.end, piece.new.end);
        }
    }
    found
}

/// The longest chain of items that occur once on each side, as in patience diff.
fn unique_in_order(old: &[Token], new: &[Token], tokens: usize) -> Vec<Hunk> {
    let mut seen = vec![(0u32, 0u32, 0u32); tokens];
    for (at, token) in (0..).zip(old) {
        let (count, _, place) = &mut seen[token.0 as usize];
        (*count, *place) = (*count + 1, at);
    }
    for token in new {
        seen[token.0 as usize].1 += 1;
    }

    // Each link is a place in `old`, a place in `new`, and the link before it.
    let mut links: Vec<(usize, usize, Option<usize>)> = Vec::new();
    let mut tails: Vec<usize> = Vec::new();
    for (at, token) in new.iter().enumerate() {
        let (1, 1, place) = seen[token.0 as usize] else {
            continue;
        };
        let length = tails.partition_point(|&link| links[link].0 < place as usize);
        links.push((
            place as usize,
            at,
            length.checked_sub(1).map(|previous| tails[previous]),
        ));
        match tails.get_mut(length) {
            Some(tail) => *tail = links.len() - 1,
            None => tails.push(links.len() - 1),
        }
    }
    let mut chain: Vec<Hunk> = std::iter::successors(tails.last().copied(), |&link| links[link].2)
        .map(|link| Hunk {
            old: links[link].0..links[link].0 + 1,
            new: links[link].1..links[link].1 + 1,
        })
        .collect();
    chain.reverse();
    chain
}
