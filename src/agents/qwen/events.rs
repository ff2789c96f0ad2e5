//! Qwen Code's hook payloads.

use anyhow::Result;
use jiff::SignedDuration;
use serde::Deserialize;

use super::transcript::{EDIT_TOOLS, of_subagent};
use crate::agents::gemini::tools::{self, EditInput, SHELL, WRAPPERS};
use crate::agents::payload::{self, CommandInput, Common, MaybeText, ToolUse};
use crate::agents::{Call, Command, Event, Kind, ShellEnd};
use crate::base::json::{self, Value};
use crate::dialogue::{CommandStatus, EarlyEnd};

#[derive(Deserialize)]
struct Submission {
    /// What the model gets. It is empty where that is the result of a tool.
    prompt: String,
    /// What was typed, where Qwen Code is sure of it. A long paste is only a label in it.
    submitted_prompt: MaybeText,
}

pub(super) fn parse(payload: &Value) -> Result<Option<Event>> {
    let common: Common = payload::read(payload)?;
    let kind = match common.hook_event_name.as_str() {
        "UserPromptSubmit" => {
            let submission: Submission = payload::read(payload)?;
            match submission.submitted_prompt.0 {
                Some(typed) if !typed.contains("[Pasted Content") => WRAPPERS.event(&typed),
                _ if is_within_turn(&submission.prompt) => return Ok(None),
                _ => WRAPPERS.event(&submission.prompt),
            }
        }
        name @ ("PreToolUse" | "PostToolUse" | "PostToolUseFailure") => {
            match tool_event(name, payload)? {
                Some(kind) => kind,
                None => return Ok(None),
            }
        }
        "PermissionRequest" => Kind::Asked,
        "SubagentStart" => Kind::SubagentStart,
        "Stop" | "SubagentStop" => common.replied(),
        "StopFailure" => Kind::ended_early(EarlyEnd::Failed),
        "SessionStart" => common.session_start(),
        "PreCompact" => Kind::Compacting,
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    // Its `prompt_id` is not used: it counts messages, so a rewind or a resume gives one twice.
    let mut event = common.into_event(kind)?;
    // A subagent's events name its parent's transcript.
    if let (Some(subagent), Some(parents)) = (&event.subagent, &event.transcript) {
        event.transcript = of_subagent(parents, subagent);
    }
    if payload["tool_name"] == SHELL {
        event
            .cwd
            .extend(payload["tool_input"]["directory"].as_str());
    }
    event.warn_of_unknown_tool(&EDIT_TOOLS);
    Ok(Some(event))
}

/// The event of a prompt also comes after each tool, with whatever text goes with its result. A
/// message that was typed meanwhile is read from the transcript.
fn is_within_turn(prompt: &str) -> bool {
    let is_runtimes = WRAPPERS.clean(prompt).is_none() && !prompt.contains("<task-notification");
    is_runtimes || prompt.contains("[User message received during tool execution]")
}

fn tool_event(name: &str, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["tool_input"];
    let call = Call::new(tool.tool_use_id.0, &tool.tool_name, input);
    let is_start = name == "PreToolUse";
    let has_failed = name == "PostToolUseFailure";
    if call.tool == SHELL || call.tool.starts_with("mcp__") {
        if !is_start {
            return Ok(Some(Kind::ShellEnd(call, shell_end(payload, has_failed))));
        }
        let command = if call.tool == SHELL {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            Command::for_system_shell(input.command)
        } else {
            Command::of_other_tool(input)
        };
        return Ok(Some(Kind::ShellStart(call, command)));
    }
    let file = if EDIT_TOOLS.contains(&call.tool.as_str()) {
        let input: EditInput = payload::member(payload, "tool_input")?;
        Some(input.into_edit(&call.tool, &payload["tool_response"]["returnDisplay"]))
    } else {
        payload::unknown_edit(input)
    };
    match file {
        Some(file) if !has_failed => Ok(Some(Kind::edit(is_start, call, vec![file]))),
        _ => Ok(None),
    }
}

fn shell_end(payload: &Value, has_failed: bool) -> ShellEnd {
    let report = payload["error"].as_str();
    let report = report.unwrap_or(json::str(&payload["tool_response"]["llmContent"]));
    let end = if payload["is_interrupt"] == true {
        CommandStatus::Interrupted.into()
    } else {
        tools::command_end(&payload["tool_input"], report, has_failed)
    };
    ShellEnd {
        ran_for: payload["duration_ms"]
            .as_i64()
            .map(SignedDuration::from_millis),
        ..end.into()
    }
}
