//! Claude Code.

mod events;
mod messages;
mod transcript;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::transcript::{reported, tokens};
use super::{Agent, Event, Habits, Hooks, Mcp, Record, Transcripts, Used, hook_line, hooks};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn habits(&self) -> Habits {
        Habits {
            session_variable: Some("CLAUDE_CODE_SESSION_ID"),
            resume_command: Some("claude --resume "),
            skills_folder: Some(".claude/skills"),
            status_line_session: Some("session_id"),
            lends_settings: true,
            reports_waiting: true,
            shows_system_messages: true,
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        const WRITERS: Option<&str> =
            Some("Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell|mcp__.*");
        let events = [
            ("UserPromptSubmit", None),
            ("PreToolUse", WRITERS),
            ("PostToolUse", WRITERS),
            ("PostToolUseFailure", WRITERS),
            ("PermissionRequest", None),
            ("SubagentStart", None),
            ("SubagentStop", None),
            ("Interrupt", None),
            ("Stop", None),
            ("StopFailure", None),
            ("SessionEnd", None),
        ];
        let hook =
            json!({"type": "command", "command": hook_line::for_sh_or_powershell(self.name())});
        let servers = platform::env_path("CLAUDE_CONFIG_DIR").or_else(platform::home);
        Some(Hooks {
            programs: &["claude"],
            traces: &[".claude", "CLAUDE.md"],
            local_file: Some(".claude/settings.local.json"),
            user_file: folder().map(|folder| folder.join("settings.json")),
            entries: hooks::groups(&hook, &events),
            memory_entries: hooks::groups(&hook, &[("SessionStart", None), ("PreCompact", None)]),
            mcp: Mcp::at(
                ".mcp.json",
                servers.map(|folder| folder.join(".claude.json")),
            ),
            ..Hooks::at(".claude/settings.json")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        events::parse(payload)
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }

    fn telemetry(&self, event: &Value) -> Vec<Record> {
        const OF_REQUEST: [&str; 4] = [
            "input_tokens",
            "output_tokens",
            "cache_read_tokens",
            "cache_creation_tokens",
        ];
        const OF_METRIC: [&str; 4] = ["input", "output", "cacheRead", "cacheCreation"];
        let used = match json::str(&event["name"]).strip_prefix("claude_code.") {
            None => return Vec::new(),
            Some("api_request") => Some(Used {
                tokens: tokens(event, OF_REQUEST),
                cost: event["cost_usd"].as_f64(),
                ..Used::default()
            }),
            Some("token.usage") => Some(Used {
                tokens: tokens(&event["type"], OF_METRIC),
                ..Used::default()
            }),
            Some(_) => None,
        };
        reported(event, "session.id", used)
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    platform::env_path("CLAUDE_CONFIG_DIR").or_else(|| Some(platform::home()?.join(".claude")))
}
