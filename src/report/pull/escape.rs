//! Keeps text from doing anything on a forge.
//!
//! A forge reads a body twice: as Markdown, and then, even inside HTML, for mentions, references
//! and commands. The first is stopped by escapes. The second ignores those, and is stopped by a
//! joiner, which has no width.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::words::is_harmful;

const JOINER: char = '\u{2060}';

/// Escapes `text` for a line of raw HTML, or of an HTML comment. It stays on that line, so it can
/// start no command.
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
        if let Some(&next) = chars.peek()
            && forge_acts_on(previous, c, next)
        {
            escaped.push(JOINER);
        }
        previous = c;
    }
    escaped
}

/// Whether a forge could make a mention, a reference or a link of `c` between these neighbours.
fn forge_acts_on(previous: char, c: char, next: char) -> bool {
    match c {
        // A mention: `@name`.
        '@' => !next.is_whitespace(),
        // A reference by number: `#12`, and on GitLab also `!12` and the like.
        '#' | '!' | '&' | '$' | '%' | '~' => next.is_ascii_digit(),
        // A reference with a prefix: `GH-12`.
        '-' => previous.is_ascii_alphabetic() && next.is_ascii_digit(),
        // A link: `https://…` and `www.…`.
        ':' => next == '/',
        '.' => previous.eq_ignore_ascii_case(&'w') && next.is_alphanumeric(),
        _ => false,
    }
}

/// Escapes `text` for a line of Markdown, such as a table's cell.
pub(super) fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in html(text).chars() {
        if "\\`*_[]|~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Escapes a file's path for use in a URL.
pub(super) fn url_path(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// Escapes a whole URL, so that it cannot end the attribute, the link or the cell that holds it.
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
