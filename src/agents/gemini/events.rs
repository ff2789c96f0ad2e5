//! Gemini CLI's hook payloads.

use anyhow::Result;

use super::tools::{self, EditInput, SHELL, WRAPPERS};
use crate::agents::payload::{self, CommandInput, Common, ToolUse};
use crate::agents::{Call, Command, Event, Kind};
use crate::base::json::{self, Value};

pub(super) const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];

pub(super) fn parse(payload: &Value) -> Result<Option<Event>> {
    let common: Common = payload::read(payload)?;
    let kind = match common.hook_event_name.as_str() {
        "BeforeAgent" => WRAPPERS.event(&payload::member::<String>(payload, "prompt")?),
        name @ ("BeforeTool" | "AfterTool") => match tool_event(name == "BeforeTool", payload)? {
            Some(kind) => kind,
            None => return Ok(None),
        },
        "AfterAgent" => Kind::replied(json::text(&payload["prompt_response"])),
        "Notification" if payload["notification_type"] == "ToolPermission" => Kind::Asked,
        "SessionStart" => common.session_start(),
        "PreCompress" => Kind::Compacting,
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let mut event = common.into_event(kind)?;
    if payload["tool_name"] == SHELL {
        event.cwd.extend(payload["tool_input"]["dir_path"].as_str());
    }
    event.warn_of_unknown_tool(&EDIT_TOOLS);
    Ok(Some(event))
}

fn tool_event(is_start: bool, payload: &Value) -> Result<Option<Kind>> {
    let tool = payload::read::<ToolUse>(payload)?.tool_name;
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    let has_failed = !response["error"].is_null();
    if tool == SHELL || tool.starts_with("mcp_") {
        let call = Call::new(None, &tool, input);
        if !is_start {
            let end = tools::command_end(input, json::str(&response["llmContent"]), has_failed);
            return Ok(Some(Kind::ShellEnd(call, end.into())));
        }
        let command = if tool == SHELL {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            Command::for_system_shell(input.command)
        } else {
            Command::of_other_tool(input)
        };
        return Ok(Some(Kind::ShellStart(call, command)));
    }
    let file = if EDIT_TOOLS.contains(&tool.as_str()) {
        let input: EditInput = payload::member(payload, "tool_input")?;
        Some(input.into_edit(&tool, &response["returnDisplay"]))
    } else {
        payload::unknown_edit(input)
    };
    match file {
        // A person may change an edit before allowing it, so only the file is sure to be the same
        // before and after.
        Some(file) if !has_failed => {
            let call = Call::new(None, &tool, &input["file_path"]);
            Ok(Some(Kind::edit(is_start, call, vec![file])))
        }
        _ => Ok(None),
    }
}
