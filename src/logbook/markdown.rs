//! Reads Markdown a line at a time. Pure.
//!
//! CommonMark says what is code. Headings, fields and bullets go by their lines, as the logbook's
//! format defines them: to CommonMark, `Facts:` right below a list is more of its last item.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// One line of a Markdown file.
pub(super) struct Line<'a> {
    /// Its number, from 1.
    pub number: usize,
    /// Its text, with no white space at the end.
    pub text: &'a str,
    /// Whether it is in fenced code, where nothing is a heading, a field or a bullet.
    pub is_code: bool,
}

/// A line that starts with one to six `#`.
pub(super) struct Heading<'a> {
    /// How many `#` it has.
    pub level: usize,
    /// The text after them.
    pub title: &'a str,
}

impl<'a> Line<'a> {
    /// Reads the line as a heading.
    pub(super) fn heading(&self) -> Option<Heading<'a>> {
        let rest = self.text.trim_start_matches('#');
        let level = self.text.len() - rest.len();
        if self.is_code || !(1..=6).contains(&level) || !rest.starts_with(char::is_whitespace) {
            return None;
        }
        Some(Heading {
            level,
            title: rest.trim(),
        })
    }

    /// Reads the line as a bullet that is not nested, and returns its text.
    pub(super) fn bullet(&self) -> Option<&'a str> {
        if self.is_code {
            return None;
        }
        after_bullet(self.text)
    }

    /// Reads the line as `Name: rest`, and returns the name and the rest. A name is one word.
    pub(super) fn field(&self) -> Option<(&'a str, &'a str)> {
        let (name, rest) = self.text.split_once(':')?;
        let is_word = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        if self.is_code || !is_word {
            return None;
        }
        Some((name, rest.trim()))
    }
}

/// Splits `text` into lines, and marks those that are code.
pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut fences = fences(text).into_iter().peekable();
    let mut lines = Vec::new();
    let mut start = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let end = start + line.len();
        while fences.peek().is_some_and(|fence| fence.end <= start) {
            fences.next();
        }
        let is_code = match fences.peek() {
            // A fence may open behind a bullet, and the bullet is then still one.
            Some(fence) if fence.start > start && after_bullet(line).is_some() => false,
            Some(fence) => fence.start < end,
            None => false,
        };
        lines.push(Line {
            number,
            text: line.trim_end(),
            is_code,
        });
        start = end;
    }
    lines
}

/// Returns the bytes that each block of fenced code covers, in order.
fn fences(text: &str) -> Vec<Range<usize>> {
    let mut fences = Vec::new();
    for (event, span) in Parser::new(text).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event {
            fences.push(span);
        }
    }
    fences
}

/// Returns what follows a leading `-`, `*`, `+`, `1.` or `1)`.
fn after_bullet(line: &str) -> Option<&str> {
    // A bullet that is indented further than this is nested, and part of the item above it.
    let line = line.strip_prefix([' ', '\t']).unwrap_or(line);
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])?
    } else {
        line.strip_prefix(['-', '*', '+'])?
    };
    if !rest.starts_with(char::is_whitespace) {
        return None;
    }
    Some(rest.trim())
}
