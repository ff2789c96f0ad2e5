//! Maps claims onto the files of a commit.

use super::{Block, Hunk, Owners, Pool, Text, Trace};

/// A version of a file, and who wrote some of its lines.
#[derive(Debug)]
pub struct Claim<'a, O> {
    /// The version.
    pub text: &'a Text,
    /// The owners of its lines.
    pub owners: Owners<O>,
}

/// Who wrote what a commit adds to one file.
#[derive(Debug)]
pub struct Outcome<O> {
    /// The owners of the committed lines. Only lines that the commit adds have one.
    pub owners: Owners<O>,
    /// The number of lines that git shows as added: for a merge, those in no parent.
    pub added: usize,
    /// The number of lines that git shows as removed. A merge removes none.
    pub deleted: usize,
    /// For each claim, its lines that are not in the commit.
    pub unspent: Vec<Owners<O>>,
    /// The first parent's lines of which nothing is left in this file.
    pub gone: Vec<Block>,
    /// The lines that the first parent does not have in any form.
    fresh: Vec<Block>,
    /// For each committed line, whether it is added, and more than a parent's line formatted or
    /// moved.
    open: Vec<bool>,
}

/// Maps `claims`, oldest first, onto `committed`, and keeps the lines that it adds to `parents`.
///
/// The newest claim on a line wins. A line that only formats or moves one of a parent has no owner
/// here: its author is in an earlier commit. Give a new file one empty parent.
pub fn attribute<O: Copy + Eq>(
    parents: &[Text],
    committed: &Text,
    claims: &[Claim<'_, O>],
) -> Outcome<O> {
    let mut owners = Owners::none(committed.len());
    let mut unspent = Vec::with_capacity(claims.len());
    for claim in claims {
        let (found, lost) = if claim.text.bytes() == committed.bytes() {
            (claim.owners.clone(), Owners::none(0))
        } else {
            claim
                .owners
                .follow(&Trace::new(claim.text, committed), None)
        };
        owners.overlay(&found);
        unspent.push(lost);
    }

    let traces: Vec<Trace> = parents
        .iter()
        .map(|parent| Trace::new(parent, committed))
        .collect();
    let mut additions = vec![0; committed.len()];
    for line in traces
        .iter()
        .flat_map(|trace| &trace.hunks)
        .flat_map(|hunk| hunk.new.clone())
    {
        additions[line] += 1;
    }
    let is_added = |line: usize| additions[line] == parents.len();
    let open: Vec<bool> = (0..committed.len())
        .map(|line| is_added(line) && traces.iter().all(|trace| trace.origins[line].is_none()))
        .collect();
    let added = (0..committed.len()).filter(|&line| is_added(line)).count();

    let mut outcome = Outcome {
        owners,
        added,
        deleted: 0,
        unspent,
        gone: Vec::new(),
        fresh: Vec::new(),
        open,
    };
    if let Some(first) = traces.into_iter().next() {
        for hunk in &first.hunks {
            slide(&mut outcome.owners, committed, hunk, is_added);
        }
        outcome.fresh = first.fresh;
        if parents.len() == 1 {
            outcome.deleted = first.hunks.iter().map(|hunk| hunk.old.len()).sum();
            outcome.gone = first.gone;
        }
    }
    for line in (0..committed.len()).filter(|&line| !outcome.open[line]) {
        outcome.owners.set(line..line + 1, None);
    }
    outcome
}

/// Takes the owners from lines that the commit only moved from one of its files to another.
pub fn discount_moves<O: Copy + Eq>(files: &mut [&mut Outcome<O>]) {
    let left = files
        .iter()
        .flat_map(|file| &file.gone)
        .filter(|block| block.is_substantial());
    let pool: Pool<()> = left.map(|block| ((), block.clone())).collect();
    if pool.is_empty() {
        return;
    }
    for file in files {
        for moved in pool.moves(&file.fresh) {
            file.open[moved.to.clone()].fill(false);
            file.owners.set(moved.to, None);
        }
    }
}

impl<O: Copy + Eq> Outcome<O> {
    /// Whether enough added lines in a row have no owner that a weak claim could apply.
    pub fn has_unowned_run(&self) -> bool {
        self.unowned().iter().any(Block::is_substantial)
    }

    /// Applies weak claims: runs of several significant lines that have no owner take that of their
    /// like in `pool`.
    pub fn adopt(&mut self, pool: &Pool<&Owners<O>>) {
        for found in pool.moves(&self.unowned()) {
            for (from, to) in found.pairs().filter(|&(_, to)| self.open[to]) {
                self.owners.set(to..to + 1, found.source.get(from));
            }
        }
    }

    /// The lines that the commit writes, whoever owns them.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.fresh
            .iter()
            .flat_map(Block::lines)
            .filter(|&line| self.open[line])
    }

    fn unowned(&self) -> Vec<Block> {
        Block::filter(&self.fresh, |line, key| {
            self.owners.get(line).is_none() && (self.open[line] || !key.is_significant())
        })
    }
}

/// Moves owners onto the lines that blame will find.
///
/// Where added lines start or end like their surroundings, a diff may put them in several places.
/// If the edit's diff chose another than the commit's, some owned lines lie just outside the hunk,
/// and their twins inside have none.
fn slide<O: Copy + Eq>(
    owners: &mut Owners<O>,
    text: &Text,
    hunk: &Hunk,
    is_added: impl Fn(usize) -> bool,
) {
    let inside = hunk.new.clone();
    let below = inside.clone().zip(inside.end..text.len());
    let above = inside.clone().rev().zip((0..inside.start).rev());
    let are_twins =
        |&(inner, outer): &(usize, usize)| !is_added(outer) && text.line(inner) == text.line(outer);
    for (inner, outer) in below
        .take_while(are_twins)
        .chain(above.take_while(are_twins))
    {
        if owners.get(inner).is_none() {
            owners.set(inner..inner + 1, owners.get(outer));
        }
    }
}
