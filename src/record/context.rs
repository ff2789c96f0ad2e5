//! Gives a short prompt, such as "yes, do it", the text that makes it understood.

use super::signals::{Signals, has_code_shape};
use crate::note::{Context, Interaction};

/// A longer prompt says what it wants.
const SHORT_CHARACTERS: usize = 120;
const SHORT_WORDS: usize = 12;
/// How much of a paragraph is quoted.
const MAX_CHARACTERS: usize = 900;

/// The context of `turn`: the paragraph of the reply before it that names the change, or else the
/// opening of its own.
///
/// `previous` gives that reply, if it may be quoted.
pub(super) fn of(
    turn: &Interaction,
    previous: impl FnOnce() -> Option<String>,
    signals: &Signals,
) -> Option<Context> {
    let prompt = turn.prompt.trim();
    let is_short = prompt.chars().count() <= SHORT_CHARACTERS
        && prompt.split_whitespace().count() <= SHORT_WORDS;
    if prompt.is_empty() || !is_short || has_code_shape(prompt) {
        return None;
    }
    if let Some(reply) = previous()
        && let Some(paragraph) = paragraphs(&reply).find(|paragraph| signals.is_named_in(paragraph))
    {
        return Some(quote("reference", "previous_response", paragraph));
    }
    let opening = paragraphs(turn.response.as_deref()?).next()?;
    if signals.is_named_in(opening) || signals.overlaps_subject(opening) {
        return Some(quote("scope", "current_response", opening));
    }
    None
}

fn quote(kind: &str, source: &str, paragraph: &str) -> Context {
    Context {
        kind: kind.to_owned(),
        source: source.to_owned(),
        text: paragraph.chars().take(MAX_CHARACTERS).collect(),
        ..Context::default()
    }
}

/// The paragraphs of prose in a reply. Fenced code is left out.
fn paragraphs(reply: &str) -> impl Iterator<Item = &str> {
    let prose = reply.split("```").step_by(2);
    prose
        .flat_map(|text| text.split("\n\n"))
        .map(str::trim)
        .filter(|text| !text.is_empty())
}
