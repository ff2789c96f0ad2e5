//! Marks the separators and quotes that a formatter may add or drop.

use super::token::{Kind, Place, Token};

pub(super) fn mark(tokens: &mut [Token<'_>]) {
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at(at);
        let optional = match rest[0].kind {
            Kind::Mark => is_optional_mark(before.last(), &rest[0], rest.get(1)),
            // Rewrapping a comment changes where its lines start.
            Kind::CommentMarker => matches!(rest[0].place, Place::CommentLine(_)),
            Kind::OpeningQuote => {
                mark_quoted_key(tokens, at);
                false
            }
            Kind::ClosingQuote => {
                mark_adjacent_strings(tokens, at);
                false
            }
            Kind::Word | Kind::Space | Kind::StringPrefix | Kind::StringBreak => false,
        };
        tokens[at].is_optional |= optional;
    }
}

fn is_optional_mark(
    previous: Option<&Token<'_>>,
    mark: &Token<'_>,
    next: Option<&Token<'_>>,
) -> bool {
    let starts_line = previous.is_none_or(|previous| previous.line < mark.line);
    let ends_line = next.is_none_or(|next| next.line > mark.line || next.comment().is_some());
    let ends_list = next.is_some_and(|next| next.is_mark_in(b")]}>"));
    match mark.mark() {
        // Between two words of a line, a comma is meant: "let us eat, grandma".
        Some(b',' | b';') => starts_line || ends_line || ends_list,
        // A union or a pattern that is spread over lines may start with a bar.
        Some(b'|') => starts_line && next.is_some_and(|next| !next.is_attached),
        // It continues the line, as brackets around the lines would.
        Some(b'\\') => ends_line,
        _ => false,
    }
}

/// Marks the quotes of `{ "name": 1 }`, which in JavaScript is `{ name: 1 }`.
fn mark_quoted_key(tokens: &mut [Token<'_>], open: usize) {
    let starts_entry = tokens[..open]
        .last()
        .is_none_or(|previous| previous.is_mark_in(b"{,;") || previous.line < tokens[open].line);
    if let [opening, name, closing, colon, ..] = &mut tokens[open..]
        && starts_entry
        && name.is_word()
        && closing.kind == Kind::ClosingQuote
        && colon.is_mark_in(b":")
    {
        opening.is_optional = true;
        closing.is_optional = true;
    }
}

/// Marks what parts `"one " "two"`, which in C and Python is `"one two"`.
fn mark_adjacent_strings(tokens: &mut [Token<'_>], close: usize) {
    let following = &tokens[close + 1..];
    let has_prefix = following
        .first()
        .is_some_and(|next| next.kind == Kind::StringPrefix);
    let open = close + 1 + usize::from(has_prefix);
    if tokens
        .get(open)
        .is_some_and(|next| next.kind == Kind::OpeningQuote)
    {
        for token in &mut tokens[close..=open] {
            token.kind = Kind::StringBreak;
        }
    }
}
