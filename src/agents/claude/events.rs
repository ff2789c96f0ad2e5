//! Claude Code's hook payloads.

use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde::Deserialize;

use super::messages::WRAPPERS;
use crate::agents::payload::{self, CommandInput, Common, MaybeText, ToolUse};
use crate::agents::{Call, Command, Event, FileEdit, Kind, ShellEnd, TurnEnd};
use crate::base::json::{self, Value};
use crate::dialogue::{CommandEnd, CommandStatus, EarlyEnd};

pub(super) const EDIT_TOOLS: [&str; 4] = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
pub(super) const SHELLS: [&str; 2] = ["Bash", "PowerShell"];

/// The input of any of the edit tools.
#[derive(Deserialize)]
pub(super) struct EditInput {
    file_path: Option<String>,
    notebook_path: Option<String>,
    /// The whole file, for `Write`.
    pub content: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<Value>,
    /// Several replacements, for `MultiEdit`.
    edits: Option<Vec<EditInput>>,
}

impl EditInput {
    pub(super) fn path(&self) -> Result<&str> {
        let path = self.file_path.as_deref().or(self.notebook_path.as_deref());
        path.context("`tool_input.file_path` is missing")
    }

    /// Each old text, its new one, and whether all of its copies are replaced.
    pub(super) fn replacements(&self) -> Option<Vec<(&str, &str, bool)>> {
        let edits = self.edits.as_deref().unwrap_or(std::slice::from_ref(self));
        let mut replacements = Vec::new();
        for edit in edits {
            let is_all = edit.replace_all == Some(Value::Bool(true));
            replacements.push((
                edit.old_string.as_deref()?,
                edit.new_string.as_deref()?,
                is_all,
            ));
        }
        Some(replacements)
    }

    /// The text that the edit makes of `before`, unless the tool matched more loosely than we do.
    fn applied_to(&self, before: &str) -> Option<String> {
        let mut text = before.to_owned();
        for (old, new, is_all) in self.replacements()? {
            text = match old {
                "" if text.is_empty() => new.to_owned(),
                _ if old.is_empty() || !text.contains(old) => return None,
                _ if is_all => text.replace(old, new),
                _ => text.replacen(old, new, 1),
            };
        }
        Some(text)
    }
}

/// What an event may have besides the common members.
#[derive(Deserialize)]
struct Ids {
    prompt_id: MaybeText,
    agent_transcript_path: MaybeText,
}

pub(super) fn parse(payload: &Value) -> Result<Option<Event>> {
    let common: Common = payload::read(payload)?;
    let name = common.hook_event_name.as_str();
    let kind = match name {
        "UserPromptSubmit" => WRAPPERS.event(&payload::member::<String>(payload, "prompt")?),
        "SubagentStart" => Kind::SubagentStart,
        "PermissionRequest" => Kind::Asked,
        "Interrupt" => Kind::Interrupted,
        "Stop" => Kind::TurnEnd(TurnEnd {
            reply: common.last_assistant_message.0.clone(),
            scheduled: json::items(&payload["session_crons"])
                .iter()
                .filter_map(|cron| json::text(&cron["prompt"]))
                .collect(),
            ..TurnEnd::default()
        }),
        // Its last message is the error's text, which the model did not say.
        "StopFailure" => Kind::ended_early(EarlyEnd::Failed),
        "SubagentStop" => common.replied(),
        "SessionStart" => common.session_start(),
        "PreCompact" => Kind::Compacting,
        "SessionEnd" => Kind::SessionEnd,
        "PreToolUse" | "PostToolUse" | "PostToolUseFailure" => match tool_event(name, payload)? {
            Some(kind) => kind,
            None => return Ok(None),
        },
        _ => return Ok(None),
    };
    let is_subagents_end = name == "SubagentStop";
    let ids: Ids = payload::read(payload)?;
    let mut event = common.into_event(kind)?;
    if is_subagents_end {
        // Compacting a conversation ends a subagent that has no id.
        event.subagent.get_or_insert_default();
        event.transcript = ids.agent_transcript_path.0.map(Into::into);
    } else {
        event.turn = ids.prompt_id.0;
    }
    event.warn_of_unknown_tool(&EDIT_TOOLS);
    Ok(Some(event))
}

fn tool_event(name: &str, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["tool_input"];
    let call = Call::new(tool.tool_use_id.0, &tool.tool_name, input);
    let is_start = name == "PreToolUse";
    if SHELLS.contains(&call.tool.as_str()) {
        if !is_start {
            return Ok(Some(Kind::ShellEnd(call, shell_end(name, payload))));
        }
        let input: CommandInput = payload::member(payload, "tool_input")?;
        let command = Command::for_shell(&call.tool, input.command);
        return Ok(Some(Kind::ShellStart(call, command)));
    }
    if call.tool.starts_with("mcp__") {
        return Ok(Some(if is_start {
            Kind::ShellStart(call, Command::of_other_tool(input))
        } else {
            Kind::ShellEnd(call, shell_end(name, payload))
        }));
    }
    let file = if EDIT_TOOLS.contains(&call.tool.as_str()) {
        let input = payload::member(payload, "tool_input")?;
        Some(file_edit(input, &payload["tool_response"])?)
    } else {
        payload::unknown_edit(input)
    };
    Ok(match (name, file) {
        ("PreToolUse", Some(file)) => Some(Kind::EditStart(call, vec![file])),
        ("PostToolUse", Some(file)) => Some(Kind::EditEnd(call, vec![file])),
        _ => None,
    })
}

/// The file before and after an edit, as far as the tool's input and response give them.
fn file_edit(input: EditInput, response: &Value) -> Result<FileEdit> {
    let mut file = FileEdit::at(input.path()?);
    file.before = match response["originalFile"].as_str() {
        Some(text) => Some(text.to_owned()),
        None => (response["type"] == "create").then(String::new),
    };
    if let Some(before) = &file.before {
        file.after = input.applied_to(before);
    }
    if input.content.is_some() {
        file.after = input.content;
    }
    Ok(file)
}

fn shell_end(name: &str, payload: &Value) -> ShellEnd {
    let response = &payload["tool_response"];
    let task = json::text(&response["backgroundTaskId"]);
    let end = if payload["is_interrupt"] == true || response["interrupted"] == true {
        CommandStatus::Interrupted.into()
    } else if name == "PostToolUseFailure" {
        failure(json::str(&payload["error"]))
    } else if task.is_some() {
        CommandStatus::Background.into()
    } else {
        CommandStatus::Ok.into()
    };
    ShellEnd {
        end: Some(end),
        ran_for: payload["duration_ms"]
            .as_i64()
            .map(SignedDuration::from_millis),
        task,
    }
}

/// The end of a command that failed with `error`, whose first line may give its exit code.
pub(super) fn failure(error: &str) -> CommandEnd {
    let first_line = error.lines().next().unwrap_or_default();
    CommandEnd::reported(true, payload::number_after("Exit code", first_line))
}
