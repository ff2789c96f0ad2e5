//! Codex's hook payloads.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::messages::{APPROVAL, WRAPPERS, attached_plan};
use super::transcript::last_plan;
use crate::agents::clean::plan_prompt;
use crate::agents::payload::{self, CommandInput, Common, MaybeText, ToolUse};
use crate::agents::{Call, Command, Event, Kind, ShellEnd, patch};
use crate::base::files;
use crate::base::json::Value;

/// What an event may have besides the common members.
#[derive(Deserialize)]
struct Ids {
    turn_id: MaybeText,
    agent_transcript_path: MaybeText,
}

/// `folder` is Codex's own.
pub(super) fn parse(payload: &Value, folder: Option<&Path>) -> Result<Option<Event>> {
    let common: Common = payload::read(payload)?;
    let name = common.hook_event_name.as_str();
    let kind = match name {
        // What a subagent is told is the model's text.
        "UserPromptSubmit" if common.agent_id.0.is_some() => return Ok(None),
        "UserPromptSubmit" => {
            let prompt: String = payload::member(payload, "prompt")?;
            match approved_plan(&prompt, common.transcript_path.as_str().as_ref(), folder)? {
                Some(plan) => Kind::Prompt(plan_prompt(&plan)),
                None => WRAPPERS.event(&prompt),
            }
        }
        "PermissionRequest" => Kind::Asked,
        "PreToolUse" | "PostToolUse" => match tool_event(name == "PreToolUse", payload)? {
            Some(kind) => kind,
            None => return Ok(None),
        },
        "Interrupt" => Kind::Interrupted,
        "SubagentStart" => Kind::SubagentStart,
        "Stop" | "SubagentStop" => common.replied(),
        "SessionStart" => common.session_start(),
        "PreCompact" => Kind::Compacting,
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let ids: Ids = payload::read(payload)?;
    let mut event = common.into_event(kind)?;
    event.turn = ids.turn_id.0;
    if event.subagent.is_some() {
        event.transcript = ids.agent_transcript_path.0.map(Into::into);
    }
    event.warn_of_unknown_tool(&["apply_patch"]);
    Ok(Some(event))
}

/// The plan that `prompt` approves. No event has its text.
fn approved_plan(prompt: &str, transcript: &Path, folder: Option<&Path>) -> Result<Option<String>> {
    if prompt != APPROVAL {
        return Ok(attached_plan(prompt));
    }
    match folder {
        Some(folder) if files::resolve(transcript).starts_with(files::resolve(folder)) => {
            last_plan(transcript)
        }
        _ => Ok(None),
    }
}

fn tool_event(is_start: bool, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["tool_input"];
    let call = Call::new(tool.tool_use_id.0, &tool.tool_name, input);
    let files = match call.tool.as_str() {
        "apply_patch" => {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            patch::files(&input.command)
        }
        "Bash" if is_start => {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            // Codex takes such a command over, and sends the events of an edit and no end of this.
            if input.command.trim_start().starts_with("apply_patch") {
                return Ok(None);
            }
            let command = Command::for_system_shell(input.command);
            return Ok(Some(Kind::ShellStart(call, command)));
        }
        name if name.starts_with("mcp__") && is_start => {
            return Ok(Some(Kind::ShellStart(call, Command::of_other_tool(input))));
        }
        // Only the transcript has the exit code.
        name if name == "Bash" || name.starts_with("mcp__") => {
            return Ok(Some(Kind::ShellEnd(call, ShellEnd::default())));
        }
        _ => match payload::unknown_edit(input) {
            Some(file) => vec![file],
            None => return Ok(None),
        },
    };
    Ok(Some(Kind::edit(is_start, call, files)))
}
