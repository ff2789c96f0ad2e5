//! Conserves the number of an owner's lines where text repeats.
//!
//! An agent copies a function below itself, and a person then changes the original. The commit's
//! diff may take the copy for the old function, and the original for new. The agent's claim then
//! lies on lines that the commit does not add, while their twins, which it does add, have no owner.
//! Next to an addition blame asks the note, so there the claim stays, and the twin is sent on to
//! the parent. Anywhere else blame stops only at the twin, so that is where the claim must go.

use std::ops::Range;

use foldhash::HashSet;

use super::block::Block;
use super::diff;
use super::hunk::{Hunk, is_near_addition, unchanged_origin};
use super::owners::Owners;
use super::shape::Shape;
use super::text::Text;
use super::trace::Trace;

/// Makes claims count that lie on lines of `committed` which the diff takes for those of `parent`.
/// Returns the twins that are no longer `open`, each with its line in the parent.
///
/// Equal text is not enough: a person may write `return None` in one function while an agent
/// rewrites another around its own. So the parent is diffed again, against the committed lines that
/// nobody claims. If that takes an open line for the parent's, then the claimed line which the
/// first diff took for it is the new one, and the two change places.
///
/// The copy of the line that was changed has no twin to change places with, so it is made open.
pub(super) fn conserve_claims<O: Copy + Eq>(
    owners: &mut Owners<O>,
    open: &mut [bool],
    parent: &Text,
    committed: &Text,
    trace: &Trace,
) -> Vec<(usize, usize)> {
    let mut mistaken = Vec::new();
    let takers = takers(owners, open, trace);
    if !has_stranded_claim(&takers, owners, open, committed) {
        return mistaken;
    }
    let unclaimed_origins = origins_of_unclaimed(owners, parent, committed);
    let successors = successors(trace, open, parent.len());
    let runs: Vec<Range<usize>> = owners.runs().map(|(lines, _)| lines).collect();

    // Where the text repeats several times, each copy has taken the place of the next.
    let mut is_visited = vec![false; committed.len()];
    for (line, _) in takers {
        let mut current = line;
        while let Some(origin) = unclaimed_origins[current]
            && let Some(twin) = successors[origin]
            && !is_visited[twin]
        {
            is_visited[twin] = true;
            let Some(owner) = owners.get(twin) else {
                current = twin;
                continue;
            };
            let can_stay = current == line && !open[twin] && is_near_addition(&trace.hunks, twin);
            if can_stay && !has_only_slid(&trace.hunks, owners, committed, line, twin) {
                open[twin] = true;
                open[line] = false;
                mistaken.push((line, origin));
            } else {
                owners.set(line..line + 1, Some(owner));
                owners.set(twin..twin + 1, None);
            }
            break;
        }
    }

    let still_unclaimed: HashSet<usize> = unclaimed_origins.into_iter().flatten().collect();
    for run in runs {
        let significant = run.filter(|&line| committed.is_significant(line));
        let (moved, stayed): (Vec<usize>, Vec<usize>) =
            significant.partition(|&line| is_visited[line]);
        // Only a run that has lent a line to a twin is known to be a copy.
        if moved.is_empty() {
            continue;
        }
        for line in stayed {
            let origin = unchanged_origin(&trace.hunks, line);
            let original_is_gone = origin.is_some_and(|origin| !still_unclaimed.contains(&origin));
            open[line] |= original_is_gone && is_near_addition(&trace.hunks, line);
        }
    }
    mistaken
}

/// Whether the diff has merely put an insertion a little higher or lower, so that it has `line` for
/// `twin`. Either place is true then, and the diff's is the one that other tools show.
fn has_only_slid<O: Copy + Eq>(
    hunks: &[Hunk],
    owners: &Owners<O>,
    committed: &Text,
    line: usize,
    twin: usize,
) -> bool {
    let Some(hunk) = hunks.get(hunks.partition_point(|hunk| hunk.new.end <= line)) else {
        return false;
    };
    if !hunk.old.is_empty() || line.abs_diff(twin) != hunk.new.len() {
        return false;
    }
    let mut unowned = hunk
        .new
        .clone()
        .filter(|&other| owners.get(other).is_none());
    unowned.all(|other| {
        let counterpart = (other + twin)
            .checked_sub(line)
            .filter(|&slid| slid < committed.len());
        counterpart.is_some_and(|slid| committed.line(slid) == committed.line(other))
    })
}

/// The lines that may take a claim: those that are open and have no owner.
///
/// If the commit also removes a line's text somewhere, it need not have added a copy at all. The
/// claimed twin may be the removed line in a new place, so the claim stays where it is.
fn takers<O: Copy + Eq>(owners: &Owners<O>, open: &[bool], trace: &Trace) -> Vec<(usize, Shape)> {
    let mut takers: Vec<(usize, Shape)> = trace.fresh.iter().flat_map(Block::entries).collect();
    takers.retain(|&(line, _)| open[line] && owners.get(line).is_none());
    if !takers.is_empty() {
        let gone = trace.gone.iter().flat_map(|block| &block.keys);
        let removed: HashSet<&Shape> = gone.filter(|shape| shape.is_significant()).collect();
        takers.retain(|(_, shape)| !removed.contains(shape));
    }
    takers
}

/// Whether a claim lies on a line that is not open, and that has the shape of one of `takers`.
fn has_stranded_claim<O: Copy + Eq>(
    takers: &[(usize, Shape)],
    owners: &Owners<O>,
    open: &[bool],
    committed: &Text,
) -> bool {
    let wanted: HashSet<Shape> = takers.iter().map(|&(_, shape)| shape).collect();
    let mut stranded =
        (0..committed.len()).filter(|&line| !open[line] && owners.get(line).is_some());
    !wanted.is_empty() && stranded.any(|line| wanted.contains(&Shape::of(committed.line(line))))
}

/// For each committed line, the parent's line that it pairs with if the claimed ones are left out.
fn origins_of_unclaimed<O: Copy + Eq>(
    owners: &Owners<O>,
    parent: &Text,
    committed: &Text,
) -> Vec<Option<usize>> {
    let unclaimed: Vec<usize> = (0..committed.len())
        .filter(|&line| owners.get(line).is_none())
        .collect();
    let whole = Hunk::whole(parent.len(), unclaimed.len());
    let hunks = diff::hunks_of(
        parent.lines(0..parent.len()).map(Shape::of),
        unclaimed
            .iter()
            .map(|&line| Shape::of(committed.line(line))),
        &whole,
    );
    let mut origins = vec![None; committed.len()];
    for (origin, index) in whole.without(&hunks).iter().flat_map(Hunk::pairs) {
        origins[unclaimed[index]] = Some(origin);
    }
    origins
}

/// For each of the parent's lines, the committed line that blame will take for it.
fn successors(trace: &Trace, open: &[bool], parent_len: usize) -> Vec<Option<usize>> {
    let mut successors = vec![None; parent_len];
    // A trace leaves out the diff's pairs of blank lines and braces amid changes. Blame does not.
    let whole = Hunk::whole(parent_len, open.len());
    for (old, new) in whole.without(&trace.hunks).iter().flat_map(Hunk::pairs) {
        if !open[new] && trace.origins[new].is_none() {
            successors[old] = Some(new);
        }
    }
    for (new, origin) in trace.origins.iter().enumerate().rev() {
        if let Some(old) = *origin {
            successors[old] = Some(new);
        }
    }
    successors
}
