//! The part of the Markdown that has the prompts and the replies.
//!
//! All of it is one block of raw HTML, with no empty line, so nothing in it is read as Markdown.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::cut::{Cut, Detail};
use super::escape::html;
use super::findings;
use super::report::{Entry, Report};
use crate::base::words::{count, one_line, shortened};
use crate::note::{Interaction, InteractionId, Note};
use crate::report::Forge;

/// A prompt with fewer characters cannot be followed without what came before it.
const TERSE: usize = 40;
/// How many characters a reply keeps at [`Cut::LongReplies`].
const CUT_REPLY: usize = 400;
/// How many characters a prompt keeps at [`Cut::LongPrompts`].
const CUT_PROMPT: usize = 300;
/// How many characters of a prompt are repeated under a later commit.
const REPEATED_PROMPT: usize = 80;
const LINKS_PER_PROMPT: usize = 8;

/// Renders the turns of a report's commits.
pub(super) struct Conversation<'a> {
    pub report: &'a Report,
    pub forge: Option<&'a Forge>,
    pub detail: Detail,
    pub cut: Cut,
}

/// A file that a turn edited, and the lines that it wrote there if those are known.
struct Written<'a> {
    path: &'a str,
    lines: Option<RangeInclusive<u32>>,
}

impl Conversation<'_> {
    /// Returns the folded block for `entries`. It is empty if they have no turn to show.
    pub(super) fn render(&self, entries: &[Entry]) -> String {
        let mut text = String::new();
        let mut shown = BTreeSet::new();
        for entry in entries {
            let turns = self.turns_to_show(&entry.turns);
            if turns.is_empty() {
                continue;
            }
            let subject = html(&one_line(&entry.commit.subject(), 72));
            text += &format!(
                "<h4><code>{}</code> {subject}</h4>\n",
                entry.commit.id.short()
            );
            for turn in turns {
                let links = self.links(entry, &turn.id);
                if shown.insert(&turn.id) {
                    text += &self.exchange(turn, &links);
                } else {
                    let title = format!("<b>Prompt</b>, as above{links}");
                    text += &quote(&title, turn.shown_prompt(), REPEATED_PROMPT);
                }
            }
        }
        if shown.is_empty() {
            return text;
        }
        let all = self.report.turns().len();
        let mut prompts = count(all, "prompt");
        if shown.len() < all {
            prompts = format!("{} of {prompts}", shown.len());
        }
        format!("<details>\n<summary>The conversation: {prompts}</summary>\n{text}</details>\n")
    }

    /// Picks the turns of one commit that are shown.
    fn turns_to_show<'t>(&self, turns: &'t [Interaction]) -> Vec<&'t Interaction> {
        let has_room_for_talk = self.cut < Cut::Talk;
        let has_primary = turns.iter().any(Interaction::is_primary);
        let mut shown = Vec::new();
        for (index, turn) in turns.iter().enumerate() {
            let is_shown =
                if turn.is_primary() || (has_room_for_talk && self.detail == Detail::Full) {
                    true
                } else if let Some(next) = turns.get(index + 1) {
                    // The turn before a "yes, do it" says what was agreed to.
                    has_room_for_talk && next.is_primary() && next.prompt.chars().count() < TERSE
                } else {
                    // Where no turn edited, the last one stands for the commit.
                    !has_primary
                };
            if is_shown {
                shown.push(turn);
            }
        }
        shown
    }

    /// Returns one turn in full. `links` go after the title of its prompt.
    fn exchange(&self, turn: &Interaction, links: &str) -> String {
        let has_replies = self.cut < Cut::Replies;
        let reply_limit = if self.cut < Cut::LongReplies {
            usize::MAX
        } else {
            CUT_REPLY
        };
        let prompt_limit = if self.cut < Cut::LongPrompts {
            usize::MAX
        } else {
            CUT_PROMPT
        };

        let mut text = String::new();
        for context in &turn.contexts {
            // What comes from the turn's own reply is shown with that, below.
            if has_replies && context.source != "current_response" {
                text += &quote("<i>Context</i>", &context.text, reply_limit);
            }
        }
        text += &quote(
            &format!("<b>Prompt</b>{links}"),
            turn.shown_prompt(),
            prompt_limit,
        );
        for decision in &turn.decisions {
            let heading = html(&one_line(&decision.heading(), CUT_PROMPT));
            text += &quote(&format!("<b>{heading}</b>"), &decision.text, prompt_limit);
        }
        if has_replies && let Some(reply) = &turn.response {
            text += &quote("<i>Reply</i>", reply, reply_limit);
        }
        if let Some(cause) = turn.ended_early {
            text += &format!("<p><i>{}</i></p>\n", cause.sentence());
        }
        if has_replies && let Some((_, prompt)) = self.report.review.prompt(&turn.id) {
            text += &findings::ran_afterwards(prompt);
        }
        text
    }

    /// Returns links to the lines that a turn wrote or, with no line evidence, to the files that it
    /// edited.
    fn links(&self, entry: &Entry, id: &InteractionId) -> String {
        let Some(note) = &entry.note else {
            return String::new();
        };
        let mut verb = "wrote";
        let mut places = lines_written(note, id);
        if places.is_empty() {
            verb = "edited";
            places = files_edited(entry, id);
        }
        if places.is_empty() {
            return String::new();
        }
        let more = places.len().saturating_sub(LINKS_PER_PROMPT);
        let mut links = Vec::new();
        for place in places.into_iter().take(LINKS_PER_PROMPT) {
            links.push(findings::link(
                self.forge,
                entry.commit.id,
                place.path,
                place.lines,
            ));
        }
        let mut text = format!(" · {verb} {}", links.join(", "));
        if more > 0 {
            text += &format!(" and {more} more");
        }
        text
    }
}

fn lines_written<'a>(note: &'a Note, id: &InteractionId) -> Vec<Written<'a>> {
    let mut places = Vec::new();
    for file in &note.files {
        for range in file.ranges.iter().flatten() {
            if range.interaction == *id {
                places.push(Written {
                    path: &file.path,
                    lines: Some(range.start..=range.end),
                });
            }
        }
    }
    places
}

fn files_edited<'a>(entry: &'a Entry, id: &InteractionId) -> Vec<Written<'a>> {
    entry
        .turns
        .iter()
        .filter(|turn| turn.id == *id)
        .flat_map(|turn| &turn.files_touched)
        .map(|path| Written { path, lines: None })
        .collect()
}

/// Returns at most `limit` characters of `text` as a quote, below `title`, which is HTML.
fn quote(title: &str, text: &str, limit: usize) -> String {
    format!(
        "<p>{title}</p><blockquote>{}</blockquote>\n",
        html(&shortened(text, limit))
    )
}
