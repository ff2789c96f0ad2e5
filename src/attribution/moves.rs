//! Finds blocks of lines that left one place and turned up in another.

use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::block::{Block, is_substantial};
use super::shape::Shape;

/// How many places of one line are tried. Without a bound, repeated lines make the search
/// quadratic.
const MAX_CANDIDATES: usize = 8;

/// Lines of a block that were found in a [`Pool`].
#[derive(Debug)]
pub struct Move<'a, S> {
    /// What was given with the block that they came from.
    pub source: &'a S,
    /// The first of them, as numbered in the text that they came from.
    pub from: usize,
    /// The lines, as numbered in the text that they arrived in.
    pub to: Range<usize>,
    /// Whether several of them are significant.
    pub(super) is_substantial: bool,
}

impl<S> Move<'_, S> {
    /// Each line's number in the text that it came from, and in the one that it arrived in.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<S> {
        (self.from..).zip(self.to.clone())
    }
}

/// Blocks that may turn up elsewhere. Of two equally good ones, the first wins.
pub struct Pool<S> {
    blocks: Vec<(S, Block)>,
    /// Where each significant line is.
    positions: HashMap<Shape, SmallVec<[Position; 2]>>,
}

/// A line in a [`Pool`]. The numbers are narrow because there is one of these for each line.
#[derive(Clone, Copy)]
struct Position {
    block: u32,
    offset: u32,
}

impl<S> FromIterator<(S, Block)> for Pool<S> {
    fn from_iter<I: IntoIterator<Item = (S, Block)>>(blocks: I) -> Self {
        let blocks: Vec<(S, Block)> = blocks.into_iter().collect();
        let mut positions: HashMap<Shape, SmallVec<_>> = HashMap::default();
        for (block, (_, lines)) in (0..).zip(&blocks) {
            for (offset, &shape) in (0..).zip(&lines.keys) {
                if !shape.is_significant() {
                    continue;
                }
                let known = positions.entry(shape).or_default();
                if known.len() < MAX_CANDIDATES {
                    known.push(Position { block, offset });
                }
            }
        }
        Pool { blocks, positions }
    }
}

impl<S> Pool<S> {
    /// Whether there is nothing to find.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Returns the runs of several significant lines in `targets` that the pool has too.
    pub fn moves<'a>(&'a self, targets: &[Block]) -> impl Iterator<Item = Move<'a, S>> {
        targets
            .iter()
            .flat_map(|target| self.matches(target))
            .filter(|found| found.is_substantial)
    }

    /// Returns the runs of `target` that the pool has too, however short. Each is the longest from
    /// its first significant line.
    pub(super) fn matches(&self, target: &Block) -> Vec<Move<'_, S>> {
        let shapes = &target.keys;
        let mut found = Vec::new();
        let mut at = 0;
        // Where the last run ended.
        let mut taken = 0;
        while at < shapes.len() {
            let Some((position, length)) = self.longest_start_of(&shapes[at..]) else {
                at += 1;
                continue;
            };
            let (source, block) = &self.blocks[position.block as usize];
            let offset = position.offset as usize;
            // Only significant lines are looked up, so a blank line above has been passed over.
            let above = block.keys[..offset]
                .iter()
                .rev()
                .zip(shapes[taken..at].iter().rev());
            let lead = above.take_while(|(theirs, ours)| theirs == ours).count();
            found.push(Move {
                source,
                from: block.start + offset - lead,
                to: target.start + at - lead..target.start + at + length,
                is_substantial: is_substantial(&shapes[at..at + length]),
            });
            at += length;
            taken = at;
        }
        found
    }

    /// Where the pool has the longest run that `shapes` starts with, and the length of that run.
    fn longest_start_of(&self, shapes: &[Shape]) -> Option<(Position, usize)> {
        let mut best: Option<(Position, usize)> = None;
        for &position in self.positions.get(shapes.first()?)? {
            let (_, block) = &self.blocks[position.block as usize];
            let pairs = block.keys[position.offset as usize..].iter().zip(shapes);
            let length = pairs.take_while(|(theirs, ours)| theirs == ours).count();
            if best.is_none_or(|(_, longest)| length > longest) {
                best = Some((position, length));
            }
        }
        best
    }
}
