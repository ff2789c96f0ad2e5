//! Reads a sed script just far enough to see whether it touches files other than its input.

use std::iter::Peekable;
use std::str::Chars;

/// What a sed script does besides editing its input.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct SideEffects {
    /// It inserts a file, by `r` or `R`.
    pub reads_files: bool,
    /// It writes a file or runs a command, by `w`, `W` or `e`, or is not understood.
    pub writes_files: bool,
}

pub(super) fn side_effects(script: &str) -> SideEffects {
    let mut effects = SideEffects::default();
    let mut rest = script.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            // An address: `/pattern/`, or `\,pattern,` with another delimiter.
            '/' => skip_to('/', &mut rest),
            '\\' => skip_delimited(1, &mut rest),
            // The flags of `s` that matter, `w` and `e`, are then read like those commands.
            's' | 'y' => {
                skip_delimited(2, &mut rest);
                while rest.next_if(|flag| "gpiImM".contains(*flag)).is_some() {}
            }
            // Text to insert, or a comment.
            'a' | 'i' | 'c' | '#' => skip_to('\n', &mut rest),
            // A label.
            ':' | 'b' | 't' | 'T' => while rest.next_if(|next| !";\n".contains(*next)).is_some() {},
            'r' | 'R' => {
                effects.reads_files = true;
                skip_to('\n', &mut rest);
            }
            _ if is_harmless(character) => {}
            _ => effects.writes_files = true,
        }
    }
    effects
}

/// Whether this is a part of an address, a separator, or a command without an argument.
fn is_harmless(character: char) -> bool {
    character.is_ascii_digit()
        || character.is_whitespace()
        || "$,~+!;{}=IMdDgGhHlnNpPqQxzF".contains(character)
}

/// Skips a delimiter and `count` parts that each end with it, as in `/old/new/`.
fn skip_delimited(count: usize, rest: &mut Peekable<Chars<'_>>) {
    if let Some(delimiter) = rest.next() {
        for _ in 0..count {
            skip_to(delimiter, rest);
        }
    }
}

/// Skips past the next `end` that has no backslash before it.
fn skip_to(end: char, rest: &mut Peekable<Chars<'_>>) {
    while let Some(character) = rest.next() {
        if character == end {
            return;
        }
        if character == '\\' {
            rest.next();
        }
    }
}
