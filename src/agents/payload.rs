//! Reads the parts of a hook's payload as types, so that a member that has gone fails by name.
//!
//! A payload is read in steps: what all events have, and then what this event has. Only what we
//! cannot do without is required. The rest is [`MaybeText`], so that a change to it costs no line.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::{Event, FileEdit, Kind};
use crate::base::json::{self, Value};

/// Reads the members of `T` from the top of `payload`.
pub(super) fn read<T: DeserializeOwned>(payload: &Value) -> Result<T> {
    serde_path_to_error::deserialize(payload).map_err(|error| describe("", &error))
}

/// Reads the member of `payload` that is called `name`.
pub(super) fn member<T: DeserializeOwned>(payload: &Value, name: &str) -> Result<T> {
    let Some(value) = payload.get(name) else {
        return Err(anyhow!("`{name}` is missing"));
    };
    serde_path_to_error::deserialize(value).map_err(|error| describe(name, &error))
}

/// Names the member that failed. Serde's own message quotes its value, which may be a prompt.
fn describe(top: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> anyhow::Error {
    let message = error.inner().to_string();
    let missing = message.strip_prefix("missing field ");
    let path = error.path().to_string();
    let parts = [top, &path, missing.unwrap_or_default().trim_matches('`')];
    let named: Vec<&str> = parts
        .into_iter()
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    match (named.join("."), missing) {
        (place, _) if place.is_empty() => anyhow!("it is not a JSON object"),
        (place, Some(_)) => anyhow!("`{place}` is missing"),
        (place, None) => anyhow!("`{place}` has an unexpected form"),
    }
}

/// A member that is of use if it is a text that is not empty, and may be missing or anything else.
#[derive(Clone, Debug, Default)]
pub(super) struct MaybeText(pub Option<String>);

impl MaybeText {
    /// The text, or an empty one.
    pub(super) fn as_str(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for MaybeText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Option::<Value>::deserialize(from)?;
        Ok(MaybeText(value.as_ref().and_then(json::text)))
    }
}

/// What every payload has, in the form that Claude Code began and most others took up.
#[derive(Deserialize)]
pub(super) struct Common {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: MaybeText,
    pub model: MaybeText,
    pub transcript_path: MaybeText,
    /// The subagent that the event happened in.
    pub agent_id: MaybeText,
    /// The reply, at the end of a turn.
    pub last_assistant_message: MaybeText,
    /// Why the session starts.
    pub source: MaybeText,
}

impl Common {
    pub(super) fn session_start(&self) -> Kind {
        Kind::SessionStart {
            is_compacted: self.source.as_str() == "compact",
        }
    }

    pub(super) fn replied(&self) -> Kind {
        Kind::replied(self.last_assistant_message.0.clone())
    }

    pub(super) fn into_event(self, kind: Kind) -> Result<Event> {
        Ok(Event {
            subagent: self.agent_id.0,
            model: self.model.0,
            transcript: self.transcript_path.0.map(Into::into),
            ..Event::new(self.session_id, self.cwd.0, kind)?
        })
    }
}

/// What the payloads of that form say of a tool, beside its input.
#[derive(Deserialize)]
pub(super) struct ToolUse {
    pub tool_name: String,
    pub tool_use_id: MaybeText,
}

/// The input of a tool that takes a command.
#[derive(Deserialize)]
pub(super) struct CommandInput {
    pub command: String,
}

/// The file that a tool we do not know edits, if its `input` names one and has new text for it.
pub(super) fn unknown_edit(input: &Value) -> Option<FileEdit> {
    const PATHS: [&str; 5] = ["file_path", "filePath", "path", "target_file", "file"];
    const TEXTS: [&str; 11] = [
        "content",
        "contents",
        "file_text",
        "new_string",
        "newString",
        "new_str",
        "new_text",
        "newText",
        "edits",
        "diff",
        "patch",
    ];
    if TEXTS.iter().all(|name| input[name].is_null()) {
        return None;
    }
    let path = PATHS.iter().find_map(|name| json::text(&input[name]))?;
    Some(FileEdit::at(path))
}

/// The number after the last `label` in `text`. A tool adds its own lines after a command's output.
pub(super) fn number_after(label: &str, text: &str) -> Option<i64> {
    let (_, rest) = text.rsplit_once(label)?;
    let mut words = rest
        .trim_start()
        .split(|c: char| !c.is_ascii_digit() && c != '-');
    words.next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn complaint(payload: &Value) -> String {
        let read = member::<CommandInput>(payload, "tool_input");
        read.err().unwrap().to_string()
    }

    #[test]
    fn a_member_that_has_gone_is_named() {
        let payload = json!({"tool_input": {"cmd": "make"}});
        assert_eq!(complaint(&payload), "`tool_input.command` is missing");
    }

    #[test]
    fn a_value_of_another_form_is_not_quoted() {
        let payload = json!({"tool_input": "a secret"});
        assert_eq!(complaint(&payload), "`tool_input` has an unexpected form");
    }
}
