//! Cursor. It also runs Claude Code's hook settings, with payloads of its own.
//!
//! Its hooks before a tool must answer with a permission, and no answer is known to be neutral. So
//! we install none of them: an edit is undone to find the text before it, and a command's window
//! opens at the event before. A subagent needs no person's approval, so that one is answered.

mod events;
mod transcript;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Agent, Event, Habits, Hooks, Mcp, Transcripts, hook_line, hooks};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn habits(&self) -> Habits {
        Habits {
            resume_command: Some("cursor-agent --resume "),
            runs_commands_unannounced: true,
            gives_subagents_sessions: true,
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        let line = hook_line::for_any_shell(self.name());
        let entry = json!({"command": line});
        let events = [
            "beforeSubmitPrompt",
            "afterFileEdit",
            "afterTabFileEdit",
            "afterShellExecution",
            "afterAgentResponse",
            "subagentStart",
            "stop",
            "sessionEnd",
        ];
        let matcher = format!("{}|MCP:.*", events::WRITERS.join("|"));
        let mut entries = hooks::each(&entry, &events);
        entries.push(("postToolUse", json!({"command": line, "matcher": matcher})));
        Some(Hooks {
            programs: &["cursor", "cursor-agent"],
            traces: &[".cursor", ".cursorrules"],
            user_file: folder().map(|folder| folder.join("hooks.json")),
            is_versioned: true,
            entries,
            memory_entries: hooks::each(&entry, &["sessionStart", "preCompact"]),
            mcp: Mcp::at(
                ".cursor/mcp.json",
                folder().map(|folder| folder.join("mcp.json")),
            ),
            reaches_subfolders: false,
            advice: Some("Cursor runs a project's hooks only once you trust the workspace."),
            ..Hooks::at(".cursor/hooks.json")
        })
    }

    fn is_sender(&self, payload: &Value) -> bool {
        !payload["cursor_version"].is_null()
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        events::parse(payload, folder().as_deref())
    }

    fn answer(&self, payload: &Value) -> &'static str {
        match json::str(&payload["hook_event_name"]) {
            "beforeSubmitPrompt" => "{\"continue\":true}",
            "subagentStart" => "{\"permission\":\"allow\"}",
            _ => "",
        }
    }

    fn offer(&self, payload: &Value, context: &str, _: &str) -> Option<Value> {
        let can_take = payload["hook_event_name"] == "sessionStart";
        can_take.then(|| json!({"additional_context": context}))
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }
}

fn folder() -> Option<PathBuf> {
    Some(platform::home()?.join(".cursor"))
}
