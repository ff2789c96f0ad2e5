//! A version of a file, cut into lines.

use std::ops::Range;

/// Git takes a file for binary if it has a NUL among this many first bytes.
const BINARY_TEST_BYTES: usize = 8000;

/// The bytes of a file and where its lines end. The encoding does not matter.
#[derive(Clone, Debug, Default)]
pub struct Text {
    bytes: Vec<u8>,
    /// For each line, the offset just past its ending.
    ends: Vec<usize>,
}

impl Text {
    /// The lines of a file above this size are not matched.
    pub const MAX_BYTES: usize = 16 << 20;
    /// The lines of a file that has more are not matched, since each needs memory.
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
        let start = &bytes[..bytes.len().min(BINARY_TEST_BYTES)];
        if bytes.len() > Self::MAX_BYTES || memchr::memchr(0, start).is_some() {
            return false;
        }
        // Only a large file can have too many lines, so most need no counting.
        bytes.len() <= Self::MAX_LINES
            || memchr::memchr_iter(b'\n', bytes).count() <= Self::MAX_LINES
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
        &self.bytes[self.offset(lines.start)..self.offset(lines.end)]
    }

    /// The number of lines that end at or before this byte offset.
    pub(super) fn lines_before(&self, offset: usize) -> usize {
        self.ends.partition_point(|&end| end <= offset)
    }

    /// Whether the line has a letter or a digit.
    pub(super) fn is_significant(&self, line: usize) -> bool {
        self.line(line).iter().copied().any(is_word_byte)
    }

    /// Whether the line has nothing but white space.
    pub(super) fn is_blank(&self, line: usize) -> bool {
        self.line(line).trim_ascii().is_empty()
    }

    /// Where a line starts. For the line after the last, where the text ends.
    fn offset(&self, line: usize) -> usize {
        if line == 0 { 0 } else { self.ends[line - 1] }
    }
}

/// Whether a byte can be part of a name or a number. All of any other script counts as letters.
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length of the name or number that `bytes` starts with, which is 0 if there is none.
pub(super) fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| is_word_byte(byte)).count()
}
