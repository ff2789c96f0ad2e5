//! Decides whether talk, a turn that edited nothing, is about a commit.
//!
//! A [`Topic`] gathers the terms of a commit: its subject, its paths, its code and the turns that
//! worked on it. [`Topic::relation`] then says whether a prompt and its reply are about those.
//!
//! Related talk is shared with the commit and other talk stays private, so the two mistakes are
//! not alike: when in doubt, talk is unrelated. Every rule therefore asks what *share* of a text
//! is on the topic. A count alone would be met by any reply that is long enough.

mod assent;
mod overlap;
mod passage;
mod terms;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use assent::is_assent;
use overlap::{Source, Use};
pub use passage::{Concern, sentences};
use vocabulary::{TermMap, TermSet};

/// Why talk counts as related to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The prompt names one of the commit's files or identifiers.
    PromptSharesName,
    /// Much of the prompt is in the commit's uncommon words.
    PromptSharesWords,
    /// The prompt does not show its subject ("yes, go on"), and the reply is about the commit.
    ReplyIsOnTopic,
}

/// What a commit is about.
#[derive(Default)]
pub struct Topic {
    /// Each term, with the most telling place in which it was seen.
    sources: TermMap<Source>,
}

impl Topic {
    /// Adds the commit's subject line.
    pub fn add_subject(&mut self, subject: &str) {
        self.add(subject, Source::Heading);
    }

    /// Adds a path that the commit changes.
    pub fn add_path(&mut self, path: &str) {
        self.add(path, Source::Heading);
    }

    /// Adds a sample of the lines that the commit adds or removes.
    pub fn add_code(&mut self, lines: &str) {
        self.add(lines, Source::Code);
    }

    /// Adds a turn that worked on the commit.
    pub fn add_turn(&mut self, prompt: &str, reply: Option<&str>) {
        self.add(prompt, Source::Turn);
        if let Some(reply) = reply {
            self.add(reply, Source::Turn);
        }
    }

    /// Returns why this talk is about the commit, or `None` if nothing shows that it is.
    pub fn relation(&self, prompt: &str, reply: Option<&str>) -> Option<Relation> {
        let prompt = self.uses(prompt);
        let reply = match reply {
            Some(reply) => self.uses(without_closing_question(reply)),
            None => Vec::new(),
        };
        overlap::decide(&prompt, &reply)
    }

    /// Returns whether this talk is what the `next` prompt, which worked on the commit, agrees to.
    ///
    /// "ok do it" has no subject of its own, so it means what was just said. Both sides of that
    /// talk must still touch the commit: a person also says "go on" after a word about something
    /// else. Or the prompt must be about one of its names and little more.
    pub fn is_agreed_to(&self, prompt: &str, reply: &str, next: &str) -> bool {
        let reply = self.uses(without_closing_question(reply));
        let prompt = self.uses(prompt);
        if is_assent(next) && overlap::is_all_about_a_name(&prompt) {
            return true;
        }
        (has_no_subject(next) || is_assent(next)) && overlap::both_touch_heading(&prompt, &reply)
    }

    fn add(&mut self, text: &str, source: Source) {
        // Code has about one new term in 32 bytes. Growing the map step by step costs more.
        self.sources.reserve(text.len() / 32);
        terms::scan(text, &mut |_, term| {
            let known = self.sources.entry(term).or_insert(source);
            *known = source.max(*known);
        });
    }

    /// Returns the first use of each uncommon term of `text`, in order.
    fn uses(&self, text: &str) -> Vec<Use> {
        let mut seen = TermSet::default();
        let mut uses = Vec::new();
        terms::scan(text, &mut |kind, term| {
            if !vocabulary::is_common(term) && seen.insert(term) {
                let source = self.sources.get(&term).copied();
                uses.push(Use { kind, source });
            }
        });
        uses
    }
}

/// Returns whether `prompt` has only common words, as "yes, go ahead" has. It then says nothing
/// without the talk before it.
pub fn has_no_subject(prompt: &str) -> bool {
    let mut has_uncommon = false;
    terms::scan(prompt, &mut |_, term| {
        has_uncommon |= !vocabulary::is_common(term);
    });
    !has_uncommon && !prompt.trim().is_empty()
}

/// Returns `reply` without a question at its end, unless the question is all that it says.
///
/// Such a question offers the next piece of work, whatever the talk was about.
fn without_closing_question(reply: &str) -> &str {
    let Some(body) = reply.trim_end().strip_suffix(['?', '？']) else {
        return reply;
    };
    let sentence_ends = [". ", "! ", "? ", "\n", "。", "！", "？"];
    match sentence_ends.iter().filter_map(|end| body.rfind(end)).max() {
        Some(end) => &body[..end],
        None => reply,
    }
}
