//! Measures how much of a prompt and a reply is on a topic, and decides whether that is enough.

use super::Relation;
use super::terms::Kind;

/// Where a topic has a term, from the least telling place to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The diff. With its comments and documents, a large one holds much of a language.
    Code,
    /// The prompt or reply of a turn that worked on the commit.
    Turn,
    /// The subject or a path: the few words that were chosen to say what the commit is.
    Heading,
}

/// An uncommon term of some talk.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    /// Whether it is a name or a word.
    pub kind: Kind,
    /// Where the topic has it too, if anywhere.
    pub source: Option<Source>,
}

/// Counts of the terms of one text.
#[derive(Debug, Default)]
struct Overlap {
    /// All of its uncommon terms.
    total: usize,
    /// The file names and identifiers that the topic has.
    names: usize,
    /// The words that the subject or a path has.
    heading_words: usize,
    /// The other words that a turn has.
    turn_words: usize,
    /// The words that only the diff has.
    code_words: usize,
}

impl Overlap {
    fn of(uses: &[Use]) -> Overlap {
        let mut overlap = Overlap::default();
        for term in uses {
            overlap.total += 1;
            match (term.kind, term.source) {
                (Kind::Unreadable, _) | (_, None) => {}
                (Kind::Name, Some(_)) => overlap.names += 1,
                (Kind::Word, Some(Source::Heading)) => overlap.heading_words += 1,
                (Kind::Word, Some(Source::Turn)) => overlap.turn_words += 1,
                (Kind::Word, Some(Source::Code)) => overlap.code_words += 1,
            }
        }
        overlap
    }

    /// Returns how many terms the topic has.
    fn shared(&self) -> usize {
        self.names + self.heading_words + self.turn_words + self.code_words
    }

    fn is_all_about_a_name(&self) -> bool {
        self.names > 0 && 4 * self.shared() >= 3 * self.total
    }

    /// Returns the share of the text that is on the topic, from 0 to 100.
    ///
    /// A word that only the diff has counts half, as it is the likeliest to be there by chance.
    fn percent(&self) -> usize {
        let halves = 2 * self.shared() - self.code_words;
        50 * halves / self.total.max(1)
    }
}

/// Returns why talk with these terms is related, if it is.
pub fn decide(prompt: &[Use], reply: &[Use]) -> Option<Relation> {
    let prompt = Overlap::of(prompt);
    if !reply_turns_elsewhere(reply) {
        if prompt_shares_name(&prompt, reply) {
            return Some(Relation::PromptSharesName);
        }
        // The parts of a name are words too, and must not give it a second chance.
        if prompt.names == 0 && prompt_shares_words(&prompt, reply) {
            return Some(Relation::PromptSharesWords);
        }
    }
    if reply_is_on_topic(&prompt, reply) {
        return Some(Relation::ReplyIsOnTopic);
    }
    None
}

/// Returns whether the prompt and the opening of the reply each have one of the commit's names, or
/// a word of its subject or its paths.
pub fn both_touch_heading(prompt: &[Use], reply: &[Use]) -> bool {
    [Overlap::of(prompt), opening(reply)]
        .iter()
        .all(|text| text.names + text.heading_words > 0 && text.percent() >= 15)
}

/// Returns whether the prompt has one of the commit's names, and next to nothing that the commit
/// lacks, as in "Why is retry.py slow?"
pub fn is_all_about_a_name(prompt: &[Use]) -> bool {
    Overlap::of(prompt).is_all_about_a_name()
}

/// Returns the counts for the first half of a reply, which is the part that answers the prompt.
///
/// An agent tends to close by steering back to the work, whatever it was asked: "Shall I go back
/// to upload.py?" So a reply never counts for more than its opening does.
fn opening(reply: &[Use]) -> Overlap {
    Overlap::of(&reply[..reply.len().div_ceil(2)])
}

/// Returns whether a reply says enough to show its subject, as "No, that is safe" does not.
fn is_telling(reply: &[Use]) -> bool {
    reply.len() >= 4
}

/// Returns whether the reply shows that the prompt mentions the commit only in passing, as in
/// "Before we go on with upload.py, is my salary fair?"
fn reply_turns_elsewhere(reply: &[Use]) -> bool {
    is_telling(reply) && opening(reply).percent() < 15
}

fn prompt_shares_name(prompt: &Overlap, reply: &[Use]) -> bool {
    if prompt.names == 0 {
        return false;
    }
    // A name is seldom shared by chance, so it may be a small part of a long prompt.
    if is_telling(reply) {
        return prompt.percent() >= 25;
    }
    // With no reply to show what the rest of the prompt is about, there must be little of it.
    prompt.is_all_about_a_name()
}

fn prompt_shares_words(prompt: &Overlap, reply: &[Use]) -> bool {
    if prompt.percent() < 50 {
        return false;
    }
    // One word can be chance: a "raise" is both a salary and a statement of Python.
    if prompt.shared() >= 2 && prompt.shared() > prompt.code_words {
        return true;
    }
    // It is enough if it is a word of the subject or a path, and the reply takes it further.
    prompt.heading_words > 0 && Overlap::of(reply).percent() >= 30
}

fn reply_is_on_topic(prompt: &Overlap, reply: &[Use]) -> bool {
    let whole = Overlap::of(reply);
    let opening = opening(reply);
    let percent = whole.percent().min(opening.percent());
    if whole.shared() < 3 || opening.shared() < 2 {
        return false;
    }
    // A prompt with several words of its own, and none of the topic's, points elsewhere.
    let prompt_points_elsewhere = prompt.total >= 3 && prompt.shared() == 0;
    // Long turns hold so many words that any advice shares a third of its own with them. What
    // advice lacks is the commit's names and the words of its heading.
    let needed = match (opening.names, opening.heading_words) {
        (0, 0) => return false,
        (0, 1) => 50,
        (0, _) => 35,
        _ => 20,
    };
    if prompt_points_elsewhere {
        percent >= needed + 20
    } else {
        percent >= needed
    }
}
