//! The fingerprint by which lines are matched.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

use super::text::is_word_byte;
use super::tokens::Lexer;
use crate::base::json::without_bom;

/// A fingerprint of a line that its layout does not change. It may differ between releases.
///
/// It ignores white space outside strings, the kind of quotes and their escapes, how a number is
/// spelled, and a comma or semicolon that ends it. So `f('a') ;` and `f("a")` have one shape, and
/// `split(",")` and `split(", ")` have two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape(u64);

impl Shape {
    /// The shape of a line.
    pub fn of(line: &[u8]) -> Self {
        let mut line = without_bom(line).trim_ascii();
        if let [start @ .., b',' | b';'] = line {
            line = start;
        }
        if let [b',', rest @ ..] = line {
            line = rest;
        }
        let mut hasher = fnv::FnvHasher::default();
        for token in Lexer::new(line) {
            hasher.write(&token.text);
            hasher.write_u8(0);
        }
        let is_significant = line.iter().copied().any(is_word_byte);
        Shape(hasher.finish() << 1 | u64::from(is_significant))
    }

    /// Whether the line has a letter or a digit.
    pub fn is_significant(self) -> bool {
        self.0 & 1 == 1
    }
}
