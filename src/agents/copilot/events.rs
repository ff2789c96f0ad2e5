//! Copilot CLI's hook payloads.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::transcript::{WRAPPERS, command_end};
use crate::agents::payload::{self, CommandInput, Common, MaybeText, ToolUse};
use crate::agents::{Call, Command, Event, FileEdit, Kind, patch};
use crate::base::json::{self, Value};

const EDIT_TOOLS: [&str; 5] = [
    "edit",
    "write",
    "create",
    "apply_patch",
    "str_replace_editor",
];
const SHELLS: [&str; 2] = ["bash", "powershell"];

#[derive(Deserialize)]
struct Family {
    /// For a subagent, the session or the subagent that started it.
    parent_agent_id: MaybeText,
}

/// `folder` is Copilot's own.
pub(super) fn parse(payload: &Value, folder: Option<&Path>) -> Result<Option<Event>> {
    // Some of Claude Code's hooks are sent in Copilot's other dialect. That for permissions comes
    // before every tool, whether or not the person is asked, so none of them tells anything.
    if payload["hook_event_name"].is_null() && payload["sessionId"].is_string() {
        return Ok(None);
    }
    let mut common: Common = payload::read(payload)?;
    let parent = payload::read::<Family>(payload)?.parent_agent_id.0;
    let kind = match common.hook_event_name.as_str() {
        // The model wrote this prompt.
        "UserPromptSubmit" if parent.is_some() => Kind::SubagentStart,
        "UserPromptSubmit" => WRAPPERS.event(&payload::member::<String>(payload, "prompt")?),
        name @ ("PreToolUse" | "PostToolUse" | "PostToolUseFailure") => {
            match tool_event(name, payload)? {
                Some(kind) => kind,
                None => return Ok(None),
            }
        }
        "Stop" => Kind::replied(None),
        "SessionStart" if parent.is_none() => common.session_start(),
        "PreCompact" if parent.is_none() => Kind::Compacting,
        "SessionEnd" if parent.is_none() => Kind::SessionEnd,
        _ => return Ok(None),
    };
    common.agent_id.0 = parent.map(|parent| std::mem::replace(&mut common.session_id, parent));
    let mut event = common.into_event(kind)?;
    if event.subagent.is_some() {
        // Its lines are in the session's transcript, and count with the turn there.
        event.transcript = None;
    } else if event.transcript.is_none() {
        let own = format!("session-state/{}/events.jsonl", event.session);
        event.transcript = folder.map(|folder| folder.join(own));
    }
    event.warn_of_unknown_tool(&EDIT_TOOLS);
    Ok(Some(event))
}

fn tool_event(name: &str, payload: &Value) -> Result<Option<Kind>> {
    let tool = payload::read::<ToolUse>(payload)?.tool_name;
    let input = &payload["tool_input"];
    let call = Call::new(None, &tool, input);
    let is_start = name == "PreToolUse";
    let has_failed = name == "PostToolUseFailure";
    let lowercase = tool.to_ascii_lowercase();
    if SHELLS.contains(&lowercase.as_str()) {
        if is_start {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            return Ok(Some(Kind::ShellStart(
                call,
                Command::for_shell(&tool, input.command),
            )));
        }
        let report = json::str(&payload["tool_result"]["text_result_for_llm"]);
        return Ok(Some(Kind::ShellEnd(
            call,
            command_end(report, has_failed).into(),
        )));
    }
    let files = if EDIT_TOOLS.contains(&lowercase.as_str()) {
        edited_files(input)?
    } else {
        Vec::from_iter(payload::unknown_edit(input))
    };
    if has_failed || files.is_empty() {
        return Ok(None);
    }
    Ok(Some(Kind::edit(is_start, call, files)))
}

/// An edit tool names one file or, for some models, is given a patch.
fn edited_files(input: &Value) -> Result<Vec<FileEdit>> {
    // One tool both shows and edits, and a person may save the file while it is shown.
    if input["command"] == "view" {
        return Ok(Vec::new());
    }
    if let Some(path) = json::text(&input["path"]).or_else(|| json::text(&input["file_path"])) {
        return Ok(vec![FileEdit::at(path)]);
    }
    let files = patch::files(&json::strings(input).join("\n"));
    ensure!(!files.is_empty(), "`tool_input.path` is missing");
    Ok(files)
}
