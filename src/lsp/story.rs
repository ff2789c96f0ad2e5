//! What an editor tells of some lines, cut to the size of a hover.
//!
//! Fifty open files hold thousands of these, so a story keeps no more than is shown.

use anyhow::Result;
use jiff::Timestamp;

use crate::base::words;
use crate::explain::{EvidenceKind, Origin};
use crate::note::{Interaction, InteractionId};
use crate::repo::{Commit, Oid, Repo};
use crate::talk::Concern;

/// A hover shows so many characters of a prompt, in at most [`PROMPT_LINES`] lines.
const PROMPT_CHARACTERS: usize = 600;
const PROMPT_LINES: usize = 10;
/// It shows so many characters of a reply.
const GIST_CHARACTERS: usize = 280;
/// A summary has so many.
const SUMMARY_CHARACTERS: usize = 80;
/// And a hover so many of a command, a name or a subject.
const FIELD_CHARACTERS: usize = 100;

/// The turn behind some lines.
#[derive(Clone, Debug)]
pub(super) struct Story {
    pub certainty: Certainty,
    pub turn: InteractionId,
    pub agent: String,
    pub model: Option<String>,
    /// Who prompted, unless the lines are not committed: then it was the editor's user.
    pub person: Option<String>,
    /// When they did, or else when they committed.
    pub time: Option<Timestamp>,
    pub prompt: String,
    /// Why the lines were written, on one line that cannot drive a terminal.
    pub summary: String,
    /// What the prompt agreed to, if it says no more than "yes, go ahead".
    pub agreed_to: Option<String>,
    /// The part of the reply that concerns the lines.
    pub gist: Option<String>,
    pub commit: Option<Committed>,
}

/// How the turn is tied to the lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Certainty {
    /// It wrote them.
    Wrote,
    /// They changed while it ran a command: this one, if that is known.
    RanCommand(Option<String>),
    /// It changed the file in their commit, whose note names no lines.
    ChangedFile,
}

/// The commit that wrote some lines.
#[derive(Clone, Debug)]
pub(super) struct Committed {
    pub id: Oid,
    pub subject: String,
}

impl Story {
    /// The story of lines with this `origin`. A person's lines have none, nor have those of which
    /// nothing is known. `code` gives their path and text, by which the gist is chosen.
    pub(super) fn of(repo: &Repo, origin: &Origin, code: &str) -> Result<Option<Self>> {
        let Some(turn) = origin.interactions.first() else {
            return Ok(None);
        };
        let certainty = match origin.evidence {
            EvidenceKind::Line => Certainty::Wrote,
            EvidenceKind::Unsure => {
                Certainty::RanCommand(origin.command().map(|command| field(command.shown())))
            }
            EvidenceKind::File => Certainty::ChangedFile,
            // The agent worked on other files of the commit.
            EvidenceKind::Commit | EvidenceKind::None => return Ok(None),
        };
        let commit = origin.commit.map(|id| repo.commit(id)).transpose()?;
        let reason = origin.reason.clone().unwrap_or_else(|| turn.reason([]));
        Ok(Some(Story {
            certainty,
            turn: turn.id.clone(),
            agent: field(turn.agent.as_deref().unwrap_or("agent")),
            model: turn.model.as_deref().map(field),
            person: person(turn, commit.as_ref()),
            time: time(turn, commit.as_ref()),
            prompt: opening(turn.shown_prompt()),
            summary: words::harmless(&reason.line(SUMMARY_CHARACTERS)).into_owned(),
            agreed_to: reason.agreed().map(|_| reason.line(GIST_CHARACTERS)),
            gist: turn.response.as_deref().and_then(|reply| gist(reply, code)),
            commit: commit.map(|commit| Committed {
                id: commit.id,
                subject: field(&commit.subject()),
            }),
        }))
    }

    /// Whether it may change when a journal does, though no commit or note has.
    pub(super) fn depends_on_journals(&self) -> bool {
        self.commit.is_none() || matches!(self.certainty, Certainty::RanCommand(_))
    }
}

fn field(text: &str) -> String {
    words::one_line(text, FIELD_CHARACTERS)
}

fn person(turn: &Interaction, commit: Option<&Commit>) -> Option<String> {
    let author = &commit?.author;
    match &turn.author {
        Some(address) if *address != author.email => Some(field(address)),
        _ => Some(field(&author.name)),
    }
}

fn time(turn: &Interaction, commit: Option<&Commit>) -> Option<Timestamp> {
    turn.time()
        .or_else(|| Timestamp::from_second(commit?.author.seconds).ok())
}

/// As much of `prompt` as a hover shows.
fn opening(prompt: &str) -> String {
    let shortened = words::shortened(prompt, PROMPT_CHARACTERS);
    match shortened.match_indices('\n').nth(PROMPT_LINES - 1) {
        Some((end, _)) => format!("{}…", shortened[..end].trim_end()),
        None => shortened,
    }
}

fn gist(reply: &str, code: &str) -> Option<String> {
    let passage = Concern::of(code).passage(reply, GIST_CHARACTERS);
    // It is shown as text, in which the marks of bold would only be noise.
    let gist = words::one_line(&passage.replace("**", ""), usize::MAX);
    (!gist.is_empty()).then_some(gist)
}

#[cfg(test)]
impl Story {
    /// An uncommitted turn that wrote its lines, named for its `prompt`.
    pub(super) fn sample(prompt: &str) -> Self {
        Story {
            certainty: Certainty::Wrote,
            turn: InteractionId::derive("session", prompt),
            agent: "agent".to_owned(),
            model: None,
            person: None,
            time: None,
            prompt: prompt.to_owned(),
            summary: prompt.to_owned(),
            agreed_to: None,
            gist: None,
            commit: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_of_many_short_lines_is_cut_too() {
        let shown = opening(&"step\n".repeat(40));
        assert_eq!(shown.lines().count(), PROMPT_LINES);
        assert!(shown.ends_with("step…"));
    }
}
