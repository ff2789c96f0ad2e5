//! Runs of consecutive lines, by their shapes.

use std::ops::Range;

use super::shape::Shape;
use super::text::Text;

/// How many significant lines in a row make a move, or a weak claim, more than chance.
pub const SEVERAL: usize = 3;

/// Consecutive lines of a text.
#[derive(Clone, Debug)]
pub struct Block {
    /// The first line.
    pub start: usize,
    /// The shape of each line.
    pub keys: Vec<Shape>,
}

impl Block {
    /// Gathers the lines of `text` for which `wanted` holds.
    pub fn gather(text: &Text, wanted: impl Fn(usize) -> bool) -> Vec<Block> {
        let mut blocks = Vec::new();
        for line in (0..text.len()).filter(|&line| wanted(line)) {
            push_line(&mut blocks, line, Shape::of(text.line(line)));
        }
        blocks
    }

    /// Returns the parts of `blocks` for which `wanted` holds.
    pub fn filter(blocks: &[Block], wanted: impl Fn(usize, Shape) -> bool) -> Vec<Block> {
        let mut parts = Vec::new();
        for (line, shape) in blocks.iter().flat_map(Block::entries) {
            if wanted(line, shape) {
                push_line(&mut parts, line, shape);
            }
        }
        parts
    }

    /// The block's line numbers.
    pub fn lines(&self) -> Range<usize> {
        self.start..self.start + self.keys.len()
    }

    /// Each line with its shape.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Shape)> {
        self.lines().zip(self.keys.iter().copied())
    }

    /// Whether the block is long enough to be recognised elsewhere.
    pub fn is_substantial(&self) -> bool {
        is_substantial(&self.keys)
    }
}

/// Adds a line to the last block if it follows that, and else starts a block.
fn push_line(blocks: &mut Vec<Block>, line: usize, shape: Shape) {
    match blocks.last_mut() {
        Some(block) if block.lines().end == line => block.keys.push(shape),
        _ => blocks.push(Block {
            start: line,
            keys: vec![shape],
        }),
    }
}

/// Whether [`SEVERAL`] of these lines are significant.
pub(super) fn is_substantial(shapes: &[Shape]) -> bool {
    let significant = shapes.iter().filter(|shape| shape.is_significant());
    significant.take(SEVERAL).count() == SEVERAL
}
