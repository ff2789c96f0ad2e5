//! GitHub Copilot in VS Code. It runs the hook settings of Copilot CLI, with tools of its own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::copilot::transcript::{Reader, WRAPPERS};
use super::payload::{self, CommandInput, Common, ToolUse};
use super::transcript::logs_below;
use super::{
    Agent, Call, Command, Event, FileEdit, Files, Habits, Kind, ShellEnd, Transcripts, patch,
};
use crate::base::json::{self, Value};
use crate::base::{files, platform};
use crate::dialogue::CommandStatus;

pub(super) struct CopilotInVsCode;

const TERMINAL: &str = "run_in_terminal";
const EDIT_TOOLS: [&str; 6] = [
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
    "edit_notebook_file",
    "apply_patch",
];

/// The input of the tools that edit one file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EditInput {
    file_path: String,
}

#[derive(Deserialize)]
struct SeveralEdits {
    replacements: Vec<EditInput>,
}

#[derive(Deserialize)]
struct PatchInput {
    input: String,
}

impl Agent for CopilotInVsCode {
    fn name(&self) -> &'static str {
        "copilot-vscode"
    }

    fn habits(&self) -> Habits {
        Habits {
            borrows_settings_of: Some("copilot"),
            shows_system_messages: true,
            ..Habits::default()
        }
    }

    /// It is told by where its transcript is, or by a tool that only it has.
    fn is_sender(&self, payload: &Value) -> bool {
        let transcript = json::str(&payload["transcript_path"]).replace('\\', "/");
        let tool = json::str(&payload["tool_name"]);
        let is_own_tool = tool == TERMINAL || (EDIT_TOOLS.contains(&tool) && tool != "apply_patch");
        is_own_tool || transcript.contains("copilot-chat/transcripts/")
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let mut common: Common = payload::read(payload)?;
        // Not all events of a subagent name it. With none that does, its work is the turn's own.
        common.agent_id.0 = None;
        let kind = match common.hook_event_name.as_str() {
            "UserPromptSubmit" => WRAPPERS.event(&payload::member::<String>(payload, "prompt")?),
            name @ ("PreToolUse" | "PostToolUse") => {
                match tool_event(name == "PreToolUse", payload)? {
                    Some(kind) => kind,
                    None => return Ok(None),
                }
            }
            "Stop" => Kind::replied(None),
            "SessionStart" => common.session_start(),
            "PreCompact" => Kind::Compacting,
            _ => return Ok(None),
        };
        let mut event = common.into_event(kind)?;
        event.warn_of_unknown_tool(&EDIT_TOOLS);
        Ok(Some(event))
    }

    fn transcripts(&self) -> Option<Transcripts> {
        Some(Transcripts {
            folders: storage_folders(),
            // Every extension keeps its state there.
            below: None,
            show_edits: false,
            ..Transcripts::new::<Reader>(PathBuf::new(), "", list)
        })
    }
}

/// The folders in which the editions of VS Code keep something for each workspace.
fn storage_folders() -> Vec<PathBuf> {
    let mut editions = Vec::new();
    if let Some(settings) = platform::desktop_settings_folder() {
        editions.extend(["Code", "Code - Insiders"].map(|name| settings.join(name)));
    }
    if let Some(home) = platform::home() {
        let remote = [
            ".vscode-server",
            ".vscode-server-insiders",
            ".vscode-remote",
        ];
        editions.extend(remote.map(|name| home.join(name).join("data")));
    }
    editions
        .iter()
        .map(|edition| edition.join("User/workspaceStorage"))
        .collect()
}

fn list(storage: &Path) -> Vec<Files> {
    files::list(storage)
        .flat_map(|entry| logs_below(&entry.path().join("GitHub.copilot-chat/transcripts"), 0))
        .map(Files::from)
        .collect()
}

fn tool_event(is_start: bool, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["tool_input"];
    let call = Call::new(tool.tool_use_id.0, &tool.tool_name, input);
    if call.tool == TERMINAL || call.tool.starts_with("mcp_") {
        if !is_start {
            // No event has the exit code.
            let is_left = input["isBackground"] == true || input["mode"] == "async";
            let end = is_left.then(|| CommandStatus::Background.into());
            return Ok(Some(Kind::ShellEnd(
                call,
                ShellEnd {
                    end,
                    ..ShellEnd::default()
                },
            )));
        }
        let command = if call.tool == TERMINAL {
            let input: CommandInput = payload::member(payload, "tool_input")?;
            Command::for_system_shell(input.command)
        } else {
            Command::of_other_tool(input)
        };
        return Ok(Some(Kind::ShellStart(call, command)));
    }
    let mut files = edited_files(&call.tool, payload)?;
    if files.is_empty() {
        return Ok(None);
    }
    // An edit goes to the editor's buffer first.
    for file in &mut files {
        file.is_saved_late = true;
    }
    Ok(Some(Kind::edit(is_start, call, files)))
}

fn edited_files(tool: &str, payload: &Value) -> Result<Vec<FileEdit>> {
    let input = &payload["tool_input"];
    Ok(match tool {
        "apply_patch" => patch::files(&payload::member::<PatchInput>(payload, "tool_input")?.input),
        "multi_replace_string_in_file" => {
            let edits: SeveralEdits = payload::member(payload, "tool_input")?;
            let mut paths: Vec<String> = edits
                .replacements
                .into_iter()
                .map(|edit| edit.file_path)
                .collect();
            paths.sort_unstable();
            paths.dedup();
            paths.into_iter().map(FileEdit::at).collect()
        }
        _ if EDIT_TOOLS.contains(&tool) => {
            let mut file =
                FileEdit::at(payload::member::<EditInput>(payload, "tool_input")?.file_path);
            if tool == "create_file" {
                file.after = json::text(&input["content"]);
            }
            vec![file]
        }
        _ => Vec::from_iter(payload::unknown_edit(input)),
    })
}
