//! What a search can find.

use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::words::shortened;
use crate::note::Interaction;
use crate::repo::Oid;

/// So many characters of a prompt are searched, and so many of its reply. Beyond that a text is a
/// pasted log, which would match every query.
pub(super) const LONGEST_TEXT: usize = 16_000;
/// A turn that edits more files than this is about none of them in particular.
const MOST_PATHS: usize = 50;

/// Where a piece of text is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A prompt and its reply, in a note.
    #[default]
    Interaction,
    /// A prompt and its reply that no note holds, from this clone's journals.
    Talk,
    /// An entry of the logbook.
    Logbook,
    /// One of the person's memories.
    Memory,
    /// One of the team's memories.
    Team,
    /// The summary of a session.
    Session,
    /// A part of a document.
    Document,
}

impl Source {
    /// The word for it in `--source`, in output and in the index.
    pub fn name(self) -> &'static str {
        match self {
            Source::Interaction => "interaction",
            Source::Talk => "talk",
            Source::Logbook => "logbook",
            Source::Memory => "memory",
            Source::Team => "team",
            Source::Session => "session",
            Source::Document => "document",
        }
    }

    /// Whether its pieces are memories, which have a tier and a score.
    pub(super) fn is_memory(self) -> bool {
        matches!(self, Source::Memory | Source::Team)
    }
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(text.into())
            .map_err(|_| "it must be interaction, talk, logbook, memory, team, session or document")
    }
}

/// Something that can be found.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// All of its text that is searched.
    pub text: String,
    /// Where it is from.
    pub source: Source,
    /// Where exactly, for people.
    pub citation: String,
    /// The id of the turn, memory or session; or the file and line.
    pub id: String,
    /// The commit that an interaction is in.
    pub commit: Option<Oid>,
    /// The files that it is about, by the names that they had then.
    pub paths: Vec<String>,
    /// A memory's tags; a document's collection; the subject of an interaction's commit.
    pub labels: Vec<String>,
    /// Why it ranks lower than its text alone would.
    pub remark: Option<String>,
    /// Who prompted or saved it. The index holds this only where a note names somebody other than
    /// the commit's author. The rest is filled in for each hit, so that `.mailmap` applies as it is
    /// now.
    pub person: Option<String>,
    /// The agent that was prompted.
    pub agent: Option<String>,
    /// The session that a turn is of.
    pub session_id: Option<String>,
    /// When it was said or written. A document has no such time.
    pub time: Option<Timestamp>,
}

impl Piece {
    /// The prompt and the reply of `turn`, unless it has no prompt to find.
    pub(super) fn of_turn(turn: Interaction) -> Option<Self> {
        if turn.prompt.trim().is_empty() {
            return None;
        }
        let mut text = shortened(&turn.request(), LONGEST_TEXT);
        if let Some(reply) = &turn.response {
            text.push_str("\n\n");
            text.push_str(&shortened(reply, LONGEST_TEXT));
        }
        Some(Piece {
            text,
            id: turn.id.to_string(),
            paths: turn.files_touched.into_iter().take(MOST_PATHS).collect(),
            person: turn.author,
            agent: turn.agent,
            session_id: turn.session_id,
            // A note may hold any text there. Such a turn is taken to be as old as its commit.
            time: turn.timestamp.and_then(|time| time.parse().ok()),
            ..Piece::default()
        })
    }

    /// What the model reads. It stops early, so a commit's subject comes first.
    pub(super) fn meaning(&self) -> String {
        match self.source {
            Source::Interaction => format!("{}\n{}", self.labels.join(" "), self.text),
            Source::Memory | Source::Team => format!("{} {}", self.text, self.labels.join(" ")),
            _ => self.text.clone(),
        }
    }

    /// What a search by words reads.
    pub(super) fn wording(&self) -> String {
        let mut parts = vec![self.text.as_str()];
        // A collection's name says nothing of any one document in it.
        if self.source != Source::Document {
            parts.extend(self.labels.iter().map(String::as_str));
        }
        parts.extend(self.paths.iter().map(String::as_str));
        parts.join(" ")
    }
}
