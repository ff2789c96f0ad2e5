//! Cuts lines into words and punctuation, and tells which punctuation a formatter may add or drop.
//!
//! The language is not known. The rules are those that C, Java, JavaScript, Python, Rust and their
//! like share, and they only have to read a text the same way before and after it is formatted.

mod brackets;
mod lexer;
mod number;
mod optional;
mod token;

use std::ops::Range;

pub(super) use lexer::Lexer;
pub(super) use token::{Kind, Place, Token};

use super::text::Text;
use crate::base::json::without_bom;

/// The tokens of some lines, each with its line, and with those marked that are optional.
pub(super) fn of_lines(text: &Text, lines: Range<usize>) -> Vec<Token<'_>> {
    let mut tokens = Vec::with_capacity(text.slice(lines.clone()).len() / 4);
    let mut in_block_comment = follows_block_comment(text, lines.start);
    for line in lines {
        let bytes = without_bom(text.line(line)).trim_ascii();
        let lexer = if in_block_comment && bytes.starts_with(b"*") {
            Lexer::in_block_comment(bytes)
        } else {
            Lexer::new(bytes)
        };
        tokens.extend(lexer.map(|token| Token { line, ..token }));
        let is_comment = bytes.starts_with(b"/*") || (in_block_comment && bytes.starts_with(b"*"));
        in_block_comment = is_comment && !bytes.ends_with(b"*/");
    }
    optional::mark(&mut tokens);
    brackets::mark_redundant(&mut tokens);
    tokens
}

/// Whether the lines above `line` are an open comment of the form `/*`, ` * text`, ` * text`.
///
/// Elsewhere, a star at the start of a line multiplies or dereferences.
fn follows_block_comment(text: &Text, line: usize) -> bool {
    /// How many lines are searched. So many stars in a row are a comment in any case.
    const MAX_LINES: usize = 20;

    for above in (line.saturating_sub(MAX_LINES)..line).rev() {
        let bytes = text.line(above).trim_ascii();
        if bytes.ends_with(b"*/") {
            return false;
        }
        if !bytes.starts_with(b"*") {
            return bytes.starts_with(b"/*");
        }
    }
    line > 0
}
