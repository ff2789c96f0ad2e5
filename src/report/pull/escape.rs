//! Keeps text from doing anything on a forge.
//!
//! A forge reads a body twice: as Markdown, and then, even inside HTML, for mentions, references
//! and commands. The first is stopped by escapes. The second ignores those, and is stopped by a
//! joiner, which has no width.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::words::is_harmful;

const JOINER: char = '\u{2060}';

/// `text` for a line of raw HTML, or of an HTML comment. It stays on that line, so it can start no
/// command.
pub(super) fn html(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    let mut previous = ' ';
    while let Some(c) = chars.next() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\r' if chars.peek() == Some(&'\n') => {}
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => escaped.push_str("<br>"),
            c if is_harmful(c) => escaped.push('\u{fffd}'),
            c => escaped.push(c),
        }
        let acts = |next: &char| match c {
            '@' => !next.is_whitespace(),
            '#' | '!' | '&' | '$' | '%' | '~' => next.is_ascii_digit(),
            '-' => previous.is_ascii_alphabetic() && next.is_ascii_digit(),
            ':' => *next == '/',
            '.' => previous.eq_ignore_ascii_case(&'w') && next.is_alphanumeric(),
            _ => false,
        };
        escaped.extend(chars.peek().is_some_and(acts).then_some(JOINER));
        previous = c;
    }
    escaped
}

/// `text` for a line of Markdown, such as a table's cell.
pub(super) fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in html(text).chars() {
        escaped.extend("\\`*_[]|~$".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

/// A path, for a URL.
pub(super) fn url_path(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// A whole URL, for an attribute or a link.
pub(super) fn url(url: &str) -> String {
    const ESCAPED: &AsciiSet = &percent_encoding::CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'(')
        .add(b')')
        .add(b'|')
        .add(b'\\');
    utf8_percent_encode(url, ESCAPED).to_string()
}
