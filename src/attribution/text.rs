//! A version of a file, cut into lines.

use std::hash::Hasher;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The bytes of a file and where its lines end. The encoding does not matter.
#[derive(Clone, Debug, Default)]
pub struct Text {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Text {
    /// Files above this size have file evidence only.
    pub const MAX_BYTES: usize = 16 << 20;
    /// So have files with more lines: matching needs memory for each.
    pub const MAX_LINES: usize = 2_000_000;

    /// Cuts `bytes` into lines as git does.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let mut ends: Vec<usize> = memchr::memchr_iter(b'\n', &bytes)
            .map(|at| at + 1)
            .collect();
        if ends.last().copied().unwrap_or(0) < bytes.len() {
            ends.push(bytes.len());
        }
        Text { bytes, ends }
    }

    /// Like [`Text::new`], if [`Text::accepts`] the bytes.
    pub fn checked(bytes: Vec<u8>) -> Option<Self> {
        Self::accepts(&bytes).then(|| Self::new(bytes))
    }

    /// Whether the bytes are text by git's test, and within the limits.
    pub fn accepts(bytes: &[u8]) -> bool {
        bytes.len() <= Self::MAX_BYTES
            && memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_none()
            && (bytes.len() <= Self::MAX_LINES
                || memchr::memchr_iter(b'\n', bytes).count() <= Self::MAX_LINES)
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The number of lines.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether the file is empty.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// One line, with its ending.
    pub fn line(&self, line: usize) -> &[u8] {
        self.slice(line..line + 1)
    }

    /// Some lines, each with its ending.
    pub fn lines(&self, lines: Range<usize>) -> impl Iterator<Item = &[u8]> + Clone {
        lines.map(|line| self.line(line))
    }

    /// The bytes of some lines.
    pub fn slice(&self, lines: Range<usize>) -> &[u8] {
        let offset = |line: usize| {
            line.checked_sub(1)
                .map_or(0, |previous| self.ends[previous])
        };
        &self.bytes[offset(lines.start)..offset(lines.end)]
    }

    pub(super) fn is_significant(&self, line: usize) -> bool {
        self.line(line).iter().copied().any(is_word_byte)
    }
}

/// A fingerprint of a line that formatting does not change. It is stored, so it must stay the same
/// in every release.
///
/// It ignores white space, the kind of quotes, and a comma or semicolon at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(u64);

impl Key {
    /// The key of a line.
    pub fn of(line: &[u8]) -> Self {
        let line = crate::base::json::without_bom(line).trim_ascii_end();
        let line = line
            .strip_suffix(b",")
            .or_else(|| line.strip_suffix(b";"))
            .unwrap_or(line);
        let mut hasher = fnv::FnvHasher::default();
        let mut significant = false;
        for token in tokens(line) {
            significant |= is_word_byte(token[0]);
            hasher.write(token);
            hasher.write_u8(0);
        }
        Key(hasher.finish() << 1 | u64::from(significant))
    }

    /// Whether the line has a letter or a digit.
    pub fn is_significant(self) -> bool {
        self.0 & 1 == 1
    }
}

/// The words and single punctuation marks of a line. A single quote reads as a double one.
pub(super) fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match *rest.first()? {
            byte if is_word_byte(byte) => {
                rest.iter().take_while(|&&byte| is_word_byte(byte)).count()
            }
            _ => 1,
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(if token == b"'" { b"\"" } else { token })
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
