//! The fingerprint of a line that is stored on disk.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

use super::text::word_length;
use crate::base::json::without_bom;

/// A fingerprint of a line that ignores white space, the kind of quotes, and a comma or semicolon
/// at the end.
///
/// It is stored, so it must stay the same in every release. Matching uses a [`super::Shape`], which
/// is free to improve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(u64);

impl Key {
    /// The key of a line.
    pub fn of(line: &[u8]) -> Self {
        let mut rest = without_bom(line).trim_ascii();
        if let [start @ .., b',' | b';'] = rest {
            rest = start;
        }
        let mut hasher = fnv::FnvHasher::default();
        let mut is_significant = false;
        // A token is a word, or a single mark of punctuation.
        while !rest.is_empty() {
            let length = word_length(rest);
            is_significant |= length > 0;
            let (token, after) = rest.split_at(length.max(1));
            hasher.write(if token == b"'" { b"\"" } else { token });
            hasher.write_u8(0);
            rest = after.trim_ascii_start();
        }
        Key(hasher.finish() << 1 | u64::from(is_significant))
    }

    /// Its first `count` bits, up to 32, after mixing: in FNV a line's last bytes reach few of
    /// them.
    pub(super) fn top_bits(self, count: u32) -> u32 {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - count)) as u32
    }

    /// Whether the line has a letter or a digit.
    pub fn is_significant(self) -> bool {
        self.0 & 1 == 1
    }
}
