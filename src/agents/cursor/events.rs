//! Cursor's hook payloads.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::transcript::{Found, WRAPPERS};
use crate::agents::payload::{self, CommandInput, MaybeText, ToolUse};
use crate::agents::{Call, Command, Event, FileEdit, Kind};
use crate::base::json::{self, Value};
use crate::base::{clock, platform};
use crate::dialogue::{CommandEnd, CommandStatus, EarlyEnd};

/// Cursor's own tools that write.
pub(super) const WRITERS: [&str; 5] = ["Shell", "Write", "StrReplace", "ApplyPatch", "Delete"];

/// What every payload has.
#[derive(Deserialize)]
struct Common {
    hook_event_name: String,
    conversation_id: MaybeText,
    session_id: MaybeText,
    parent_conversation_id: MaybeText,
    subagent_id: MaybeText,
    /// It is new with each prompt.
    generation_id: MaybeText,
    model: MaybeText,
    model_id: MaybeText,
    cwd: MaybeText,
    transcript_path: MaybeText,
    #[serde(default)]
    workspace_roots: Vec<String>,
}

#[derive(Deserialize)]
struct Edited {
    file_path: String,
    #[serde(default)]
    edits: Vec<Replacement>,
}

#[derive(Deserialize)]
struct Replacement {
    old_string: Option<String>,
    new_string: Option<String>,
}

/// `folder` is Cursor's own.
pub(super) fn parse(payload: &Value, folder: Option<&Path>) -> Result<Option<Event>> {
    let common: Common = payload::read(payload)?;
    let Some(kind) = kind_of(&common.hook_event_name, payload)? else {
        return Ok(None);
    };
    let conversation = common.conversation_id.0.or(common.session_id.0);
    let conversation = conversation.context("`conversation_id` is missing")?;
    let mut event = Event::new(conversation.clone(), common.cwd.0.clone(), kind)?;
    event.model = common.model_id.0.or(common.model.0);
    event.turn = common.generation_id.0;
    let roots = common.workspace_roots.iter();
    event.other_roots = roots.map(|root| platform::path_of_url(root)).collect();
    // The user's hooks run in Cursor's own folder, and most payloads have no `cwd`.
    if let (None, Some(first)) = (common.cwd.0, event.other_roots.first()) {
        event.cwd.clone_from(first);
    }
    if common.hook_event_name == "afterTabFileEdit" {
        // A completion has no prompt, and must not be taken for the work of the latest one.
        event.turn = Some(format!("tab {}", clock::now().strftime("%F")));
        event.is_unprompted = true;
        return Ok(Some(event));
    }

    let root = event.other_roots.first().unwrap_or(&event.cwd);
    let found = match (common.parent_conversation_id.0, common.transcript_path.0) {
        (Some(parent), _) => Some(Found::SubagentOf(parent)),
        (None, Some(transcript)) => Some(Found::at(transcript.into())),
        (None, None) => folder.map(|folder| Found::search(folder, root, &conversation)),
    };
    match found {
        // A turn that these events start and end has all its text from hooks.
        Some(Found::Own(_)) if matches!(event.kind, Kind::Prompt(_) | Kind::TurnEnd(_)) => {}
        Some(Found::Own(transcript)) => event.transcript = Some(transcript),
        Some(Found::SubagentOf(parent)) => {
            event.subagent = common.subagent_id.0.or(Some(conversation));
            event.session = parent.try_into()?;
        }
        None => {}
    }
    Ok(Some(event))
}

fn kind_of(name: &str, payload: &Value) -> Result<Option<Kind>> {
    Ok(Some(match name {
        "beforeSubmitPrompt" => WRAPPERS.event(&payload::member::<String>(payload, "prompt")?),
        "afterFileEdit" => edit("Write", payload)?,
        "afterTabFileEdit" => edit("Tab", payload)?,
        "beforeShellExecution" => Kind::Ready,
        "afterShellExecution" => {
            let input: CommandInput = payload::read(payload)?;
            // `postToolUse` tells of the same command, and of how it ended.
            let command = Command {
                is_listed: false,
                ..Command::for_system_shell(input.command)
            };
            Kind::Ran(Call::new(None, "Shell", &Value::Null), command, None)
        }
        "preToolUse" | "postToolUse" | "postToolUseFailure" => return tool_event(name, payload),
        "afterAgentResponse" => Kind::Reply(json::str(&payload["text"]).to_owned()),
        "subagentStart" => Kind::SubagentStart,
        "stop" if payload["status"] == "aborted" => Kind::ended_early(EarlyEnd::Interrupted),
        "stop" if payload["status"] == "error" => Kind::ended_early(EarlyEnd::Failed),
        "stop" => Kind::replied(None),
        "sessionStart" => Kind::SessionStart {
            is_compacted: false,
        },
        "preCompact" => Kind::Compacting,
        "sessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    }))
}

fn edit(tool: &str, payload: &Value) -> Result<Kind> {
    let edited: Edited = payload::read(payload)?;
    let mut file = FileEdit::at(edited.file_path);
    for edit in edited.edits {
        file.replaced.extend(edit.old_string.zip(edit.new_string));
    }
    Ok(Kind::EditEnd(
        Call::new(None, tool, &Value::Null),
        vec![file],
    ))
}

fn tool_event(name: &str, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["tool_input"];
    let call = Call::new(tool.tool_use_id.0, &tool.tool_name, input);
    let is_mcp = call.tool.starts_with("MCP:");
    if !is_mcp && !WRITERS.contains(&call.tool.as_str()) {
        return Ok(None);
    }
    if name == "preToolUse" {
        return Ok(Some(Kind::Ready));
    }
    if call.tool == "Shell" {
        let input: CommandInput = payload::member(payload, "tool_input")?;
        let end = command_end(name, payload);
        return Ok(Some(Kind::Ran(
            call,
            Command::for_system_shell(input.command),
            end,
        )));
    }
    // Through Claude Code's settings, no `afterFileEdit` tells of an edit.
    let path = json::text(&input["file_path"]).or_else(|| json::text(&input["path"]));
    Ok(Some(match path {
        Some(path) if !is_mcp => Kind::EditEnd(call, vec![FileEdit::at(path)]),
        _ => Kind::Ran(call, Command::of_other_tool(input), None),
    }))
}

fn command_end(name: &str, payload: &Value) -> Option<CommandEnd> {
    if payload["is_interrupt"] == true {
        return Some(CommandStatus::Interrupted.into());
    }
    if name == "postToolUseFailure" {
        return Some(CommandStatus::Failed.into());
    }
    let output: Value = json::parse(json::str(&payload["tool_output"]).as_bytes()).ok()?;
    output["exitCode"].as_i64().map(CommandEnd::exited)
}
