//! Pi. It has extensions and no hook settings, so `extension.ts` sends its events here, in the form
//! of Claude Code's.

mod transcript;

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use self::transcript::WRAPPERS;
use super::payload::{self, CommandInput, Common, ToolUse};
use super::{
    Agent, Call, Command, Event, FileEdit, Habits, Hooks, Kind, Mcp, OwnFile, Transcripts,
};
use crate::base::json::{self, Value};
use crate::base::platform;
use crate::dialogue::{CommandEnd, EarlyEnd};

pub(super) struct Pi;

const EDIT_TOOLS: [&str; 2] = ["write", "edit"];

#[derive(Deserialize)]
struct EditInput {
    path: String,
}

impl Agent for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn habits(&self) -> Habits {
        Habits {
            session_variable: Some("PI_SESSION_ID"),
            resume_command: Some("pi --session "),
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        Some(Hooks {
            programs: &["pi"],
            traces: &[".pi"],
            user_file: folder().map(|folder| folder.join("extensions")),
            own_files: OwnFile::plugin(include_str!("extension.ts")),
            mcp: Mcp::at(
                ".pi/mcp.json",
                folder().map(|folder| folder.join("mcp.json")),
            ),
            reaches_subfolders: false,
            advice: Some(
                "Pi loads a project's extensions only once you trust it: start `pi` here.",
            ),
            ..Hooks::at(".pi/extensions")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let common: Common = payload::read(payload)?;
        let kind = match common.hook_event_name.as_str() {
            "UserPromptSubmit" => WRAPPERS.event(&payload::member::<String>(payload, "prompt")?),
            name @ ("PreToolUse" | "PostToolUse") => {
                match tool_event(name == "PreToolUse", payload)? {
                    Some(kind) => kind,
                    None => return Ok(None),
                }
            }
            "Stop" => match json::str(&payload["stop_reason"]) {
                "aborted" => Kind::ended_early(EarlyEnd::Interrupted),
                "error" => Kind::ended_early(EarlyEnd::Failed),
                _ => common.replied(),
            },
            "SessionStart" => common.session_start(),
            "SessionEnd" => Kind::SessionEnd,
            _ => return Ok(None),
        };
        let mut event = common.into_event(kind)?;
        event.warn_of_unknown_tool(&EDIT_TOOLS);
        Ok(Some(event))
    }

    fn offer(&self, _: &Value, context: &str, _: &str) -> Option<Value> {
        Some(json!({"context": context}))
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }
}

fn folder() -> Option<PathBuf> {
    platform::env_path("PI_CODING_AGENT_DIR").or_else(|| Some(platform::home()?.join(".pi/agent")))
}

fn tool_event(is_start: bool, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["tool_input"];
    let call = Call::new(tool.tool_use_id.0, &tool.tool_name, input);
    let has_failed = payload["is_error"] == true;
    let is_shell = matches!(call.tool.as_str(), "bash" | "powershell");
    if is_shell || call.tool.starts_with("mcp__") {
        if !is_start {
            let end = CommandEnd::reported(has_failed, payload["exit_code"].as_i64());
            return Ok(Some(Kind::ShellEnd(call, end.into())));
        }
        let command = if is_shell {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            Command::for_shell(&call.tool, input.command)
        } else {
            Command::of_other_tool(input)
        };
        return Ok(Some(Kind::ShellStart(call, command)));
    }
    let file = if EDIT_TOOLS.contains(&call.tool.as_str()) {
        let input: EditInput = payload::member(payload, "tool_input")?;
        Some(FileEdit::at(transcript::path_of(&input.path)))
    } else {
        payload::unknown_edit(input)
    };
    match file {
        Some(file) if !has_failed => Ok(Some(Kind::edit(is_start, call, vec![file]))),
        _ => Ok(None),
    }
}
