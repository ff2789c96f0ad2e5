//! Gives a short prompt, such as "yes, do it", the text that makes it understood.

use super::signals::{Topic, has_code_shape};
use crate::note::{Context, Interaction};

const SHORT_CHARACTERS: usize = 120;
const SHORT_WORDS: usize = 12;
const MAX_CHARACTERS: usize = 900;

/// The context of `interaction`. `previous` gives the reply before it, unless the note has that
/// anyway.
pub(super) fn of(
    interaction: &Interaction,
    previous: impl FnOnce() -> Option<String>,
    topic: &Topic,
) -> Option<Context> {
    let prompt = interaction.prompt.trim();
    let is_short = prompt.chars().count() <= SHORT_CHARACTERS
        && prompt.split_whitespace().count() <= SHORT_WORDS;
    if prompt.is_empty() || !is_short || has_code_shape(prompt) {
        return None;
    }
    let context = |kind: &str, source: &str, text: &str| {
        let end = text
            .char_indices()
            .nth(MAX_CHARACTERS)
            .map_or(text.len(), |(at, _)| at);
        Context {
            kind: kind.to_owned(),
            source: source.to_owned(),
            text: text[..end].to_owned(),
            ..Context::default()
        }
    };
    if let Some(paragraph) = previous()
        .as_deref()
        .and_then(|reply| paragraphs(reply).find(|paragraph| topic.is_named_in(paragraph)))
    {
        return Some(context("reference", "previous_response", paragraph));
    }
    let opening = paragraphs(interaction.response.as_deref()?).next()?;
    (topic.is_named_in(opening) || topic.overlaps(opening))
        .then(|| context("scope", "current_response", opening))
}

/// The paragraphs of prose in a reply. Fenced code is left out.
fn paragraphs(reply: &str) -> impl Iterator<Item = &str> {
    reply
        .split("```")
        .step_by(2)
        .flat_map(|prose| prose.split("\n\n"))
        .map(str::trim)
        .filter(|text| !text.is_empty())
}
