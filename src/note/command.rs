//! The commands of a turn, as a note lists them.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::base::clock;
use crate::dialogue::CommandEnd;

/// How many of a turn's commands a note lists, besides those that unsure lines name. The last ones
/// are kept, since they tell how the work was left.
pub(super) const MOST_LISTED: usize = 30;

/// A command that a turn ran. Its output is never kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// What ranges refer to.
    pub id: String,
    /// Its text, on one line, cut short and redacted. Empty where the turn is not about the commit.
    pub text: String,
    /// The names of the programs in it.
    pub programs: String,
    /// How it ended, if the agent told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<CommandEnd>,
    /// Whether it ran a program such as a build or a test, and the turn edited nothing afterwards.
    #[serde(skip_serializing_if = "Not::not")]
    pub after_last_edit: bool,
}

impl Command {
    /// A command with an id of its own: from that of its `call`, if the agent gave one.
    pub fn new(call: Option<&str>, text: String, programs: String) -> Self {
        // The id outlives the text, so it must not be a digest by which a guess could be checked.
        let unique = match call {
            Some(call) => call.to_owned(),
            None => format!("{} {}", clock::now(), std::process::id()),
        };
        Command {
            id: blake3::hash(unique.as_bytes()).to_hex()[..8].to_owned(),
            text,
            programs,
            ..Command::default()
        }
    }

    /// As much of it as the note has.
    pub fn shown(&self) -> &str {
        if self.text.is_empty() {
            &self.programs
        } else {
            &self.text
        }
    }

    /// How it ended, in a few words.
    pub fn shown_end(&self) -> String {
        self.end
            .map_or_else(|| "end not reported".to_owned(), CommandEnd::words)
    }
}
