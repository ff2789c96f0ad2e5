//! Maps claims onto the files of a commit.

use foldhash::HashMap;

use super::block::Block;
use super::key::Key;
use super::moves::Pool;
use super::owners::Owners;
use super::shape::Shape;
use super::text::Text;
use super::trace::Trace;
use super::twins;

/// A version of a file, and who wrote some of its lines.
#[derive(Debug)]
pub struct Claim<'a, O> {
    /// The text of that version.
    pub text: &'a Text,
    /// The owners of its lines.
    pub owners: Owners<O>,
}

/// Who wrote what a commit adds to one file.
#[derive(Debug)]
pub struct Outcome<O> {
    /// The owners of the committed lines. Only lines that are open have one.
    pub owners: Owners<O>,
    /// The claims as they lie on all the committed lines, open or not.
    pub claimed: Owners<O>,
    /// The number of lines that git shows as added: for a merge, those in no parent.
    pub added: usize,
    /// The number of lines that git shows as removed. A merge removes none.
    pub deleted: usize,

    /// The first parent's lines of which nothing is left in this file.
    pub gone: Vec<Block>,
    /// The keys of the lines that are `gone`, to compare with stored ones.
    pub gone_keys: Vec<Key>,
    /// The old lines that git shows as added because it took a new twin for them, each with its
    /// line in the first parent.
    pub mistaken: Vec<(usize, usize)>,
    /// The lines that the first parent does not have in any form.
    fresh: Vec<Block>,
    /// For each committed line, whether git shows it as added.
    is_added: Vec<bool>,
    /// For each committed line, whether the commit wrote it. See [`Outcome::is_open`].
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
    let mut claimed = Owners::none(committed.len());

    for claim in claims {
        claimed.overlay(&claim.mapped_onto(committed));
    }

    let traces: Vec<Trace> = parents
        .iter()
        .map(|parent| Trace::new(parent, committed))
        .collect();
    let mut is_added = vec![true; committed.len()];
    let mut open = vec![true; committed.len()];
    for trace in &traces {
        exclude_lines_of_parent(trace, &mut is_added, &mut open);
    }
    let mut pieces: Vec<usize> = claimed.runs().flat_map(|(lines, _)| lines).collect();
    pieces.retain(|&line| is_added[line] && !open[line]);
    for (parent, trace) in parents.iter().zip(&traces) {
        retain_pieces(&mut pieces, parent, committed, trace);
    }
    for line in pieces {
        open[line] = true;
    }
    let mut mistaken = Vec::new();
    if let Some((parent, trace)) = parents.first().zip(traces.first()) {
        mistaken = twins::conserve_claims(&mut claimed, &mut open, parent, committed, trace);
    }
    let mut owners = claimed.clone();
    for line in (0..committed.len()).filter(|&line| !open[line]) {
        owners.set(line..line + 1, None);
    }

    let mut outcome = Outcome {
        owners,
        claimed,
        added: is_added.iter().filter(|&&is_added| is_added).count(),
        deleted: 0,
        gone: Vec::new(),
        gone_keys: Vec::new(),
        mistaken,
        fresh: Vec::new(),
        is_added,
        open,
    };
    if let Some(first) = traces.into_iter().next() {
        outcome.fresh = first.fresh;
        if let [parent] = parents {
            let gone = first.gone.iter().flat_map(Block::lines);
            outcome.gone_keys = gone.map(|line| Key::of(parent.line(line))).collect();
            outcome.deleted = first.hunks.iter().map(|hunk| hunk.old.len()).sum();
            outcome.gone = first.gone;
        }
    }
    outcome
}

/// Clears the flags of the committed lines that one parent has, as its `trace` tells.
fn exclude_lines_of_parent(trace: &Trace, is_added: &mut [bool], open: &mut [bool]) {
    let mut is_changed = vec![false; open.len()];
    for hunk in &trace.hunks {
        is_changed[hunk.new.clone()].fill(true);
    }
    for line in 0..open.len() {
        is_added[line] &= is_changed[line];
        // Blame passes a line on to the parent if the diff pairs it, unless that was a mistake.
        let stays_here = is_changed[line] || trace.mispaired.binary_search(&line).is_ok();
        open[line] &= stays_here && trace.origins[line].is_none();
    }
}

/// Keeps those committed `lines` that `parent` has only in another wrapping, if at all.
///
/// A claim on such a line stands. An agent adds a name to a long import, and a formatter puts each
/// name on a line of its own. Most of those look like old imports sorted, but the claim, which
/// followed each step, knows that they are pieces of the agent's line.
fn retain_pieces(lines: &mut Vec<usize>, parent: &Text, committed: &Text, trace: &Trace) {
    // One minified line can be the origin of thousands, so its shape is worked out once.
    let mut shapes: HashMap<usize, Shape> = HashMap::default();
    lines.retain(|&line| {
        let Some(origin) = trace.origins[line] else {
            return true;
        };
        let shape = shapes
            .entry(origin)
            .or_insert_with(|| Shape::of(parent.line(origin)));
        *shape != Shape::of(committed.line(line))
    });
}

/// Takes the owners from lines that the commit only moved from one of its files to another.
pub fn discount_moves<O: Copy + Eq>(files: &mut [&mut Outcome<O>]) {
    let pool: Pool<()> = files
        .iter()
        .flat_map(|file| &file.gone)
        .filter(|block| block.is_substantial())
        .map(|block| ((), block.clone()))
        .collect();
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

impl<O: Copy + Eq> Claim<'_, O> {
    /// The owners of the lines of `text`.
    fn mapped_onto(&self, text: &Text) -> Owners<O> {
        if self.text.bytes() == text.bytes() {
            return self.owners.clone();
        }
        let (found, _) = self.owners.follow(&Trace::new(self.text, text), None);
        found
    }
}

impl<O: Copy + Eq> Outcome<O> {
    /// Whether the commit wrote this line: it is added, and is not carried.
    ///
    /// A new line that git's diff mistakes for an old twin is open too, though `added` does not
    /// count it. That happens where a file is reformatted, and to the copy of a line whose original
    /// was changed.
    pub fn is_open(&self, line: usize) -> bool {
        self.open.get(line).is_some_and(|&is_open| is_open)
    }

    /// The lines that git shows as added, and that only format or move older ones.
    pub fn carried(&self) -> impl Iterator<Item = usize> {
        (0..self.open.len()).filter(|&line| self.is_added[line] && !self.open[line])
    }

    /// The lines that the commit writes, whoever owns them.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        (0..self.open.len()).filter(|&line| self.open[line])
    }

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

    /// The open lines without an owner. A blank line that git pairs by chance does not part them.
    fn unowned(&self) -> Vec<Block> {
        Block::filter(&self.fresh, |line, shape| {
            self.owners.get(line).is_none() && (self.open[line] || !shape.is_significant())
        })
    }
}
