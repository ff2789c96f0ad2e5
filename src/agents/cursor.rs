//! Cursor. It also runs Claude Code's hook settings, with payloads of its own.
//!
//! Its hooks before a tool must answer with a permission, and no answer is known to be neutral. So
//! we install none of them: an edit is undone to find the text before it, and a command's window
//! opens at the event before.

use anyhow::{Context, Result};
use serde_json::json;

use super::{Agent, Call, Command, Event, FileEdit, Hooks, Kind, Mcp, SessionId, hooks};
use crate::base::clock;
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Cursor;

const WRITERS: &[&str] = &["Shell", "Write", "StrReplace", "ApplyPatch", "Delete"];

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn is_sender(&self, payload: &Value) -> bool {
        !payload["cursor_version"].is_null()
    }

    fn announces_commands(&self) -> bool {
        false
    }

    fn answer(&self, payload: &Value) -> &'static str {
        if payload["hook_event_name"] == "beforeSubmitPrompt" {
            "{\"continue\":true}"
        } else {
            ""
        }
    }

    fn offer(&self, payload: &Value, context: &str, _: &str) -> Option<Value> {
        (payload["hook_event_name"] == "sessionStart")
            .then(|| json!({"additional_context": context}))
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let name = payload["hook_event_name"]
            .as_str()
            .context("`hook_event_name` is missing")?;
        let tool = payload["tool_name"].as_str().unwrap_or("Shell");
        let input = &payload["tool_input"];
        let call = |tool| Call::new(&payload["tool_use_id"], tool, input);
        let edit = || {
            let path = json::text(&payload["file_path"]).context("`file_path` is missing")?;
            let pair = |edit: &Value| {
                Some((
                    edit["old_string"].as_str()?.to_owned(),
                    edit["new_string"].as_str()?.to_owned(),
                ))
            };
            anyhow::Ok(vec![FileEdit {
                replaced: json::items(&payload["edits"])
                    .iter()
                    .filter_map(pair)
                    .collect(),
                ..FileEdit::at(path)
            }])
        };
        let is_writer = WRITERS.contains(&tool) || tool.starts_with("MCP:");
        let kind = match name {
            "beforeSubmitPrompt" => {
                Kind::from_message(payload["prompt"].as_str().context("`prompt` is missing")?)
            }
            "afterFileEdit" => Kind::EditEnd(call("Write"), edit()?),
            "afterTabFileEdit" => Kind::EditEnd(call("Tab"), edit()?),
            "preToolUse" if is_writer => Kind::Ready,
            "beforeShellExecution" => Kind::Ready,
            "postToolUse" | "postToolUseFailure" if is_writer => match edited_file(tool, input) {
                Some(path) => Kind::EditEnd(call(tool), vec![FileEdit::at(path)]),
                None => Kind::Ran(call(tool), Command::of_system_shell(tool == "Shell", input)),
            },
            "afterShellExecution" => Kind::Ran(call(tool), Command::of_system_shell(true, payload)),
            "afterAgentResponse" => Kind::Reply(json::text(&payload["text"]).unwrap_or_default()),
            "stop" => Kind::TurnEnd {
                reply: None,
                tokens: None,
            },
            "sessionStart" => Kind::session_start(payload),
            "preCompact" => Kind::Compacting,
            "sessionEnd" => Kind::SessionEnd,
            _ => return Ok(None),
        };
        let session = if payload["conversation_id"].is_string() {
            "conversation_id"
        } else {
            "session_id"
        };
        let mut event = Event::new(payload, session, kind)?;
        (event.turn, event.transcript) = (json::text(&payload["generation_id"]), None);
        event.model = json::text(&payload["model_id"]).or(event.model);
        if name == "afterTabFileEdit" {
            // A completion has no prompt, and must not be taken for the work of the latest one.
            event.turn = Some(format!("tab {}", clock::now().strftime("%F")));
            event.is_unprompted = true;
        }
        // The user's hooks run in Cursor's own folder, and most payloads have no `cwd`.
        if let Some(root) = payload["workspace_roots"][0]
            .as_str()
            .filter(|_| json::text(&payload["cwd"]).is_none())
        {
            event.cwd = platform::path_of_url(root);
        }
        Ok(Some(event))
    }

    fn hooks(&self) -> Option<Hooks> {
        let command = hooks::command(self.name());
        let plain = [
            "beforeSubmitPrompt",
            "afterFileEdit",
            "afterTabFileEdit",
            "afterShellExecution",
            "afterAgentResponse",
            "stop",
            "sessionEnd",
        ];
        let plain = plain.map(|event| (event, json!({"command": command})));
        let matched = (
            "postToolUse",
            json!({"command": command, "matcher": format!("{}|MCP:.*", WRITERS.join("|"))}),
        );
        Some(Hooks {
            programs: &["cursor", "cursor-agent"],
            traces: &[".cursor", ".cursorrules"],
            user_file: platform::home().map(|home| home.join(".cursor/hooks.json")),
            is_versioned: true,
            entries: plain.into_iter().chain([matched]).collect(),
            advice: Some("Cursor runs a project's hooks only once you trust the workspace."),
            reaches_subfolders: false,
            memory_entries: ["sessionStart", "preCompact"]
                .map(|event| (event, json!({"command": command})))
                .into(),
            mcp: Mcp::at(
                ".cursor/mcp.json",
                platform::home().map(|home| home.join(".cursor/mcp.json")),
            ),
            ..Hooks::at(".cursor/hooks.json")
        })
    }

    fn resume_command(&self, session: &SessionId) -> Option<String> {
        Some(format!("cursor-agent --resume {session}"))
    }
}

/// The file that the `input` of one of Cursor's own edit tools names. Through Claude Code's
/// settings, no `afterFileEdit` says so.
fn edited_file(tool: &str, input: &Value) -> Option<String> {
    if tool == "Shell" || !WRITERS.contains(&tool) {
        return None;
    }
    json::text(&input["file_path"]).or_else(|| json::text(&input["path"]))
}
