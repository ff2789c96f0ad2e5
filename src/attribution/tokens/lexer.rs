//! Cuts one line into tokens. A string is seen only if it opens and closes on that line.

use std::borrow::Cow;

use super::number;
use super::token::{Comment, Kind, Place, Token};
use crate::attribution::text::{is_word_byte, word_length};

/// The tokens of one line, none of them optional yet, and all on line 0.
pub(in crate::attribution) struct Lexer<'a> {
    line: &'a [u8],
    /// The offset of the next byte to read.
    at: usize,
    place: Place,
    /// The offset of the closing quote, while in a string.
    string_end: usize,
    /// In a string that can hold code, as `f"{a + b}"` does, how many braces are open.
    open_braces: Option<usize>,
    /// Whether the line starts inside `/* ... */`.
    continues_comment: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(line: &'a [u8]) -> Lexer<'a> {
        Lexer {
            line: line.trim_ascii(),
            at: 0,
            place: Place::Code,
            string_end: 0,
            open_braces: None,
            continues_comment: false,
        }
    }

    /// Reads a line such as ` * text`, whose star only continues a comment.
    pub fn in_block_comment(line: &'a [u8]) -> Lexer<'a> {
        Lexer {
            continues_comment: true,
            ..Lexer::new(line)
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.line[self.at..]
    }

    fn previous_byte(&self) -> Option<u8> {
        self.line[..self.at].last().copied()
    }

    /// Makes a token of the next `length` bytes.
    fn take(&mut self, length: usize, kind: Kind) -> Token<'a> {
        self.take_as(length, kind, Cow::Borrowed(&self.rest()[..length]))
    }

    /// Makes a token of the next `length` bytes, and gives it another spelling.
    fn take_as(&mut self, length: usize, kind: Kind, text: Cow<'a, [u8]>) -> Token<'a> {
        let token = Token {
            text,
            kind,
            place: self.place,
            line: 0,
            is_attached: self
                .previous_byte()
                .is_some_and(|byte| !byte.is_ascii_whitespace()),
            is_optional: false,
        };
        self.at += length;
        token
    }

    /// Makes a token of the next byte. A single quote reads as a double one.
    fn take_mark(&mut self, kind: Kind) -> Token<'a> {
        if self.rest().starts_with(b"'") {
            self.take_as(1, kind, Cow::Borrowed(b"\""))
        } else {
            self.take(1, kind)
        }
    }

    fn word_or_mark(&mut self) -> Token<'a> {
        match word_length(self.rest()) {
            0 => self.take_mark(Kind::Mark),
            length => self.take(length, Kind::Word),
        }
    }

    fn next_in_code(&mut self, first: u8) -> Token<'a> {
        match first {
            b'0'..=b'9' | b'.' if self.may_start_number() => {
                if let Some((length, spelling)) = number::respelled(self.rest()) {
                    return self.take_as(length, Kind::Word, spelling);
                }
            }
            b'/' | b'#' | b'-' | b'*' | b'"' | b'\'' | b'`' => {
                if let Some(token) = self.open_comment().or_else(|| self.open_string(first)) {
                    return token;
                }
            }
            _ => {}
        }
        let mut token = self.word_or_mark();
        if matches!(self.rest(), [b'"' | b'\'', ..]) && is_string_prefix(&token.text) {
            token.kind = Kind::StringPrefix;
        }
        token
    }

    /// Whether a number could start here. In `a.0`, `f().0` and `0..5`, the dot is no part of one.
    fn may_start_number(&self) -> bool {
        match self.previous_byte() {
            Some(byte) => !is_word_byte(byte) && !b".)]".contains(&byte),
            // A line of just `.0` continues a chain of members, and `.5,` is in a list.
            None => !self.line.starts_with(b".") || self.line.ends_with(b","),
        }
    }

    fn open_comment(&mut self) -> Option<Token<'a>> {
        let starts_line = self.at == 0;
        let follows_space = self
            .previous_byte()
            .is_none_or(|byte| byte.is_ascii_whitespace());
        let (length, comment) = match self.rest() {
            [b'*', b'/', ..] => return None,
            [b'*', ..] if starts_line && self.continues_comment => (1, Comment::Block),
            [b'/', b'*', ..] if starts_line => (2, Comment::Block),
            [b'-', b'-', b' ', ..] if starts_line => (2, Comment::Dashes),
            // The slashes of `https://` follow a colon.
            [b'/', b'/', ..] if self.previous_byte() == Some(b':') => return None,
            [b'/', b'/', b'/' | b'!', ..] => (3, Comment::Documentation),
            [b'/', b'/', ..] => (2, Comment::Slashes),
            // An attribute of Rust, or a macro of C, is code.
            [b'#', b'[' | b'!', ..] => return None,
            rest if rest.starts_with(b"#define") => return None,
            [b'#', ..] if follows_space => (1, Comment::Hash),
            _ => return None,
        };
        self.place = if starts_line {
            Place::CommentLine(comment)
        } else {
            Place::TrailingComment(comment)
        };
        Some(self.take(length, Kind::CommentMarker))
    }

    fn open_string(&mut self, quote: u8) -> Option<Token<'a>> {
        let before = &self.line[..self.at];
        let word_before = last_word(before);
        let may_open = match quote {
            _ if before.ends_with(b"\\") => false,
            // Python's `"""` most often closes on another line, and formatters trim what it holds.
            b'"' | b'\'' if self.is_in_triple_quote(quote) => false,
            // An apostrophe follows a letter, and a lifetime of Rust follows `&` or `<`.
            b'\'' if matches!(before.last(), Some(b'&' | b'<')) => false,
            b'\'' => word_before.is_empty() || is_string_prefix(word_before),
            b'"' | b'`' => true,
            // A regular expression of JavaScript, whose quotes open nothing: `replace(/"/g, "")`.
            b'/' => matches!(before.trim_ascii_end().last(), Some(b'(' | b',' | b'=')),
            _ => false,
        };
        if !may_open {
            return None;
        }
        let end = closing_quote(self.line, self.at)?;
        // In `'a, 'b`, the second quote starts another lifetime.
        if quote == b'\'' && self.line.get(end + 1).copied().is_some_and(is_word_byte) {
            return None;
        }

        let has_code =
            quote == b'`' || (is_string_prefix(word_before) && word_before.contains(&b'f'));
        self.open_braces = has_code.then_some(0);
        self.string_end = end;
        self.place = Place::String;
        Some(self.take_mark(Kind::OpeningQuote))
    }

    fn is_in_triple_quote(&self, quote: u8) -> bool {
        let around = &self.line[self.at.saturating_sub(2)..self.line.len().min(self.at + 3)];
        around.windows(3).any(|window| window == [quote; 3])
    }

    fn next_in_string(&mut self) -> Token<'a> {
        let is_in_code = self.open_braces.is_some_and(|count| count > 0);
        if is_in_code {
            self.skip_white_space();
        }
        if self.at == self.string_end {
            let token = self.take_mark(Kind::ClosingQuote);
            self.place = Place::Code;
            return token;
        }
        match self.line[self.at..self.string_end] {
            // Changing the outer quotes changes which inner ones are escaped.
            [b'\\', b'"' | b'\'', ..] => {
                self.at += 1;
                self.take(1, Kind::Mark)
            }
            [b'\\', b'\\', ..] => self.take(2, Kind::Mark),
            [b'"' | b'\'', ..] if !is_in_code => self.take(1, Kind::Mark),
            [brace @ (b'{' | b'}'), ..] => {
                if let Some(count) = &mut self.open_braces {
                    *count = if brace == b'{' {
                        *count + 1
                    } else {
                        count.saturating_sub(1)
                    };
                }
                self.take(1, Kind::Mark)
            }
            [first, ..] if first.is_ascii_whitespace() => {
                let length = self.rest().len() - self.rest().trim_ascii_start().len();
                self.take(length, Kind::Space)
            }
            _ => self.word_or_mark(),
        }
    }

    fn skip_white_space(&mut self) {
        self.at = self.line.len() - self.rest().trim_ascii_start().len();
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        if self.place == Place::String {
            return Some(self.next_in_string());
        }
        self.skip_white_space();
        let first = *self.rest().first()?;
        if self.place == Place::Code {
            Some(self.next_in_code(first))
        } else {
            Some(self.word_or_mark())
        }
    }
}

/// The offset of the quote that closes the one at `open`.
fn closing_quote(line: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr::memchr2(line[open], b'\\', line.get(at..)?)?;
        if line[at] != b'\\' {
            return Some(at);
        }
        at += 2;
    }
}

/// The name or number that `bytes` ends with, which may be empty.
fn last_word(bytes: &[u8]) -> &[u8] {
    let length = bytes
        .iter()
        .rev()
        .take_while(|&&byte| is_word_byte(byte))
        .count();
    &bytes[bytes.len() - length..]
}

fn is_string_prefix(word: &[u8]) -> bool {
    matches!(
        word,
        b"f" | b"r" | b"b" | b"u" | b"rb" | b"br" | b"rf" | b"fr"
    )
}
