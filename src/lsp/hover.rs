//! A story as a hover. Pure.

use jiff::tz::TimeZone;

use super::markdown;
use super::story::{Certainty, Story};
use crate::base::words;

/// The forms of text that a hover can have.
#[derive(Clone, Copy)]
pub(super) enum Markup {
    Markdown,
    Plain,
}

impl Markup {
    /// Its name in the protocol.
    pub(super) fn kind(self) -> &'static str {
        match self {
            Markup::Markdown => "markdown",
            Markup::Plain => "plaintext",
        }
    }

    fn text(self, text: &str) -> String {
        match self {
            Markup::Markdown => markdown::inline(text),
            Markup::Plain => words::harmless(text).into_owned(),
        }
    }

    fn strong(self, text: &str) -> String {
        match self {
            Markup::Markdown => format!("**{}**", self.text(text)),
            Markup::Plain => self.text(text),
        }
    }

    fn quote(self, text: &str) -> String {
        match self {
            Markup::Markdown => markdown::quote(text),
            Markup::Plain => {
                let lines = text.lines().map(|line| format!("> {}", self.text(line)));
                lines.collect::<Vec<_>>().join("\n")
            }
        }
    }
}

/// The hover for `story`, with its date as it is in `zone`.
///
/// The prompt is in the first paragraph, since some editors show only a few lines.
pub(super) fn hover(story: &Story, markup: Markup, zone: &TimeZone) -> String {
    let mut paragraphs = Vec::from_iter(doubt(story, markup));
    let person = markup.strong(story.person.as_deref().unwrap_or("You"));
    let mut heading = format!("{person} asked {}", markup.strong(&story.agent));
    if let Some(model) = &story.model {
        heading += &format!(" · {}", markup.text(model));
    }
    if let Some(time) = story.time {
        heading += &format!(" · {}", zone.to_datetime(time).date());
    }
    paragraphs.push(format!("{heading}\n{}", markup.quote(&story.prompt)));
    if let Some(agreed_to) = &story.agreed_to {
        paragraphs.push(format!("After this talk:\n{}", markup.quote(agreed_to)));
    }
    if let Some(gist) = &story.gist {
        paragraphs.push(format!("{} {}", markup.strong("Reply:"), markup.text(gist)));
    }
    paragraphs.push(match &story.commit {
        Some(commit) => markup.text(&format!("`{}` {}", commit.id.short(), commit.subject)),
        None => "Not committed yet".to_owned(),
    });
    paragraphs.join("\n\n")
}

/// What is not known, where the turn may not have written the line.
fn doubt(story: &Story, markup: Markup) -> Option<String> {
    let agent = &story.agent;
    let reason = match &story.certainty {
        Certainty::Wrote => return None,
        Certainty::RanCommand(command) => {
            let command = match command {
                Some(command) => format!("`{command}`"),
                None => "a command".to_owned(),
            };
            format!("This line changed while {agent} ran {command}. Nothing shows who changed it.")
        }
        Certainty::ChangedFile => {
            format!("In this commit {agent} changed the file. The note does not say which lines.")
        }
    };
    Some(format!(
        "{} {}",
        markup.strong("Unsure."),
        markup.text(&reason)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lsp::story::Committed;
    use crate::repo::Oid;

    #[test]
    fn a_hover_has_the_person_the_agent_the_prompt_the_gist_and_the_commit() {
        let story = Story {
            model: Some("model-1".to_owned()),
            person: Some("Ada".to_owned()),
            time: "2026-03-01T12:00:00Z".parse().ok(),
            gist: Some("It retries *twice*.".to_owned()),
            commit: Some(Committed {
                id: Oid::parse("ab".repeat(20)).unwrap(),
                subject: "Retry uploads".to_owned(),
            }),
            ..Story::sample("Retry\nwith a pause")
        };
        assert_eq!(
            hover(&story, Markup::Markdown, &TimeZone::UTC),
            "**Ada** asked **agent** · model-1 · 2026-03-01\n> Retry  \n> with a pause\n\n\
             **Reply:** It retries \\*twice\\*.\n\n`abababab` Retry uploads"
        );
    }

    #[test]
    fn an_unsure_hover_says_so_first() {
        let story = Story {
            certainty: Certainty::RanCommand(Some("make".to_owned())),
            ..Story::sample("Build it")
        };
        let text = hover(&story, Markup::Plain, &TimeZone::UTC);
        assert!(text.starts_with("Unsure. This line changed while agent ran `make`."));
    }
}
