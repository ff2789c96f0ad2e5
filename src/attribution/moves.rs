//! Finds blocks of lines that left one place and turned up in another.

use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Key, Text};

/// How many significant lines in a row make a move, or a weak claim, more than chance.
pub const SEVERAL: usize = 3;
/// How many places of one line are tried. Without a bound, repeated lines make the search
/// quadratic.
const MAX_CANDIDATES: usize = 8;

/// Consecutive lines of a text.
#[derive(Clone, Debug)]
pub struct Block {
    /// The first line.
    pub start: usize,
    /// The key of each line.
    pub keys: Vec<Key>,
}

impl Block {
    /// Gathers the lines of `text` for which `wanted` holds.
    pub fn gather(text: &Text, wanted: impl Fn(usize) -> bool) -> Vec<Block> {
        Self::group(
            (0..text.len())
                .filter(|&line| wanted(line))
                .map(|line| (line, Key::of(text.line(line)))),
        )
    }

    /// Returns the parts of `blocks` for which `wanted` holds.
    pub fn filter(blocks: &[Block], wanted: impl Fn(usize, Key) -> bool) -> Vec<Block> {
        Self::group(
            blocks
                .iter()
                .flat_map(Block::entries)
                .filter(|&(line, key)| wanted(line, key)),
        )
    }

    /// The block's line numbers.
    pub fn lines(&self) -> Range<usize> {
        self.start..self.start + self.keys.len()
    }

    /// Each line with its key.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Key)> {
        self.lines().zip(self.keys.iter().copied())
    }

    /// Whether the block is long enough to be recognised elsewhere.
    pub fn is_substantial(&self) -> bool {
        is_substantial(&self.keys)
    }

    fn group(lines: impl Iterator<Item = (usize, Key)>) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        for (line, key) in lines {
            match blocks.last_mut() {
                Some(block) if block.lines().end == line => block.keys.push(key),
                _ => blocks.push(Block {
                    start: line,
                    keys: vec![key],
                }),
            }
        }
        blocks
    }
}

/// Lines of a block that were found in a [`Pool`].
#[derive(Debug)]
pub struct Move<'a, S> {
    /// What was given with the block that they came from.
    pub source: &'a S,
    /// Their first line there.
    pub from: usize,
    /// Their lines here.
    pub to: Range<usize>,
    pub(super) substantial: bool,
}

impl<S> Move<'_, S> {
    /// Each line's number there and here.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<S> {
        (self.from..).zip(self.to.clone())
    }
}

/// Blocks that may turn up elsewhere. Of two equally good ones, the first wins.
pub struct Pool<S> {
    blocks: Vec<(S, Block)>,
    places: HashMap<Key, SmallVec<[(u32, u32); 2]>>,
}

impl<S> FromIterator<(S, Block)> for Pool<S> {
    fn from_iter<I: IntoIterator<Item = (S, Block)>>(blocks: I) -> Self {
        let blocks: Vec<_> = blocks.into_iter().collect();
        let mut places: HashMap<Key, SmallVec<_>> = HashMap::default();
        for (index, (_, block)) in (0..).zip(&blocks) {
            for (offset, key) in (0..)
                .zip(&block.keys)
                .filter(|(_, key)| key.is_significant())
            {
                let known = places.entry(*key).or_default();
                if known.len() < MAX_CANDIDATES {
                    known.push((index, offset));
                }
            }
        }
        Pool { blocks, places }
    }
}

impl<S> Pool<S> {
    /// Whether there is nothing to find.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Returns the runs of several significant lines in `targets` that the pool has too.
    pub fn moves<'a>(&'a self, targets: &[Block]) -> impl Iterator<Item = Move<'a, S>> {
        targets
            .iter()
            .flat_map(|target| self.matches(target))
            .filter(|found| found.substantial)
    }

    /// Returns the runs of `target` that the pool has too, however short. Each is the longest from
    /// its first line.
    pub(super) fn matches(&self, target: &Block) -> Vec<Move<'_, S>> {
        let keys = &target.keys;
        let mut found = Vec::new();
        let mut at = 0;
        let mut free = 0;
        while at < keys.len() {
            let candidates =
                self.places
                    .get(&keys[at])
                    .into_iter()
                    .flatten()
                    .rev()
                    .map(|&(index, offset)| {
                        let (source, block) = &self.blocks[index as usize];
                        let offset = offset as usize;
                        let length = block.keys[offset..]
                            .iter()
                            .zip(&keys[at..])
                            .take_while(|(a, b)| a == b)
                            .count();
                        (length, source, block, offset)
                    });
            let Some((length, source, block, offset)) =
                candidates.max_by_key(|candidate| candidate.0)
            else {
                at += 1;
                continue;
            };
            let above = block.keys[..offset]
                .iter()
                .rev()
                .zip(keys[free..at].iter().rev());
            let lead = above.take_while(|(a, b)| a == b).count();
            found.push(Move {
                source,
                from: block.start + offset - lead,
                to: target.start + at - lead..target.start + at + length,
                substantial: is_substantial(&keys[at..at + length]),
            });
            at += length;
            free = at;
        }
        found
    }
}

fn is_substantial(keys: &[Key]) -> bool {
    keys.iter()
        .filter(|key| key.is_significant())
        .nth(SEVERAL - 1)
        .is_some()
}
