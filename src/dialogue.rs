//! The parts of a turn that adapters read, journals keep and notes share, all in one form.

use serde::{Deserialize, Serialize};

use crate::base::words::grouped;

/// Tokens. `input` leaves out the cached ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Sent to the model.
    pub input: u64,
    /// Written by the model, reasoning included.
    pub output: u64,
    /// Read from the cache.
    pub cache_read: u64,
    /// Written to the cache.
    pub cache_write: u64,
}

impl Usage {
    /// All four counts together.
    pub fn total(self) -> u64 {
        self.sent().saturating_add(self.output)
    }

    /// All that the model read, cached or not.
    pub fn sent(self) -> u64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }

    /// The four counts for a reader. Wherever tokens are shown, "in" leaves out the cached ones.
    pub fn words(self) -> String {
        format!(
            "{} in, {} out, {} cache read, {} cache write",
            grouped(self.input),
            grouped(self.output),
            grouped(self.cache_read),
            grouped(self.cache_write)
        )
    }

    /// The sum of those that are known, if any is.
    pub fn sum(usages: impl IntoIterator<Item = Option<Usage>>) -> Option<Usage> {
        usages.into_iter().flatten().reduce(|a, b| Usage {
            input: a.input.saturating_add(b.input),
            output: a.output.saturating_add(b.output),
            cache_read: a.cache_read.saturating_add(b.cache_read),
            cache_write: a.cache_write.saturating_add(b.cache_write),
        })
    }

    /// Takes the cached tokens out of an `input` that includes them, as some vendors' does.
    pub fn without_cached_input(self) -> Usage {
        let cached = self.cache_read.saturating_add(self.cache_write);
        Usage {
            input: self.input.saturating_sub(cached),
            ..self
        }
    }
}

/// Something that a person decided in one of the agent's dialogs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    /// What the dialog was.
    pub kind: DecisionKind,
    /// The question that was answered, or the tool that was refused.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// What the person typed, chose or approved.
    pub text: String,
}

/// The dialogs in which a person decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecisionKind {
    /// They answered a question.
    Answer,
    /// They approved a plan.
    Plan,
    /// They said what a plan should do instead.
    Feedback,
    /// They refused a tool, and said why.
    Refusal,
    /// One that only a later release knows.
    #[default]
    #[serde(other)]
    Other,
}

impl Decision {
    /// A decision, with the white space around its texts removed.
    pub fn new(kind: DecisionKind, about: &str, text: &str) -> Self {
        Decision {
            kind,
            about: about.trim().to_owned(),
            text: text.trim().to_owned(),
        }
    }

    /// The words that introduce `text` to a reader, such as `Answer to "Which store?"`.
    pub fn heading(&self) -> String {
        let about = &self.about;
        match self.kind {
            DecisionKind::Answer if about.is_empty() => "Answer".to_owned(),
            DecisionKind::Answer => format!("Answer to \"{about}\""),
            DecisionKind::Plan => "Approved plan".to_owned(),
            DecisionKind::Feedback => "Feedback on the plan".to_owned(),
            DecisionKind::Refusal if about.is_empty() => "Refused a tool".to_owned(),
            DecisionKind::Refusal => format!("Refused {about}"),
            DecisionKind::Other => "Decided".to_owned(),
        }
    }
}

/// Why a turn ended before the agent was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EarlyEnd {
    /// The person stopped it.
    Interrupted,
    /// The model's service gave an error.
    Failed,
    /// A cause that only a later release knows.
    #[serde(other)]
    Other,
}

impl EarlyEnd {
    /// The cause, as a sentence.
    pub fn sentence(self) -> &'static str {
        match self {
            EarlyEnd::Interrupted => "The person stopped this turn.",
            EarlyEnd::Failed => "This turn ended with an error from the model's service.",
            EarlyEnd::Other => "This turn ended early.",
        }
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandEnd {
    /// The kind of end.
    pub status: CommandStatus,
    /// The exit code of one that failed, where the agent tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
}

/// The ways in which a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandStatus {
    /// Its tool reported success: as a rule, exit code 0.
    Ok,
    /// With another, or with an error of its tool.
    Failed,
    /// The person stopped it.
    Interrupted,
    /// The person did not let it start.
    Refused,
    /// The agent left it running.
    Background,
    /// A way that only a later release knows.
    #[serde(other)]
    Other,
}

impl From<CommandStatus> for CommandEnd {
    fn from(status: CommandStatus) -> Self {
        CommandEnd {
            status,
            exit_code: None,
        }
    }
}

impl CommandEnd {
    /// The end of a command that exited with `code`.
    pub fn exited(code: i64) -> Self {
        if code == 0 {
            return CommandStatus::Ok.into();
        }
        CommandEnd {
            status: CommandStatus::Failed,
            exit_code: Some(code),
        }
    }

    /// The end of a command that its tool says `has_failed`, perhaps with an exit `code`.
    pub fn reported(has_failed: bool, code: Option<i64>) -> Self {
        match code {
            Some(code) if code != 0 => CommandEnd::exited(code),
            _ if has_failed => CommandStatus::Failed.into(),
            _ => CommandStatus::Ok.into(),
        }
    }

    /// A few words for a reader, such as `exit 1`.
    pub fn words(self) -> String {
        match (self.status, self.exit_code) {
            (CommandStatus::Failed, Some(code)) => format!("exit {code}"),
            (CommandStatus::Failed, None) => "failed".to_owned(),
            (CommandStatus::Ok, _) => "ok".to_owned(),
            (CommandStatus::Interrupted, _) => "interrupted".to_owned(),
            (CommandStatus::Refused, _) => "refused".to_owned(),
            (CommandStatus::Background, _) => "left running".to_owned(),
            (CommandStatus::Other, _) => "ended".to_owned(),
        }
    }
}
