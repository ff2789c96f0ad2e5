//! GitHub Copilot CLI, in the dialect of its hooks that names the event. It also runs Claude Code's
//! hook settings.

mod events;
pub(super) mod transcript;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Agent, Event, Habits, Hooks, Mcp, Transcripts, hook_line, hooks};
use crate::base::json::Value;
use crate::base::platform;

pub(super) struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn habits(&self) -> Habits {
        Habits {
            session_variable: Some("COPILOT_AGENT_SESSION_ID"),
            resume_command: Some("copilot --resume="),
            lends_settings: true,
            // In plan mode the hook gets a page of instructions, with the request in it.
            expands_prompts: true,
            gives_subagents_sessions: true,
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        let entry = json!({
            "type": "command",
            "bash": hook_line::for_sh(self.name()),
            "powershell": hook_line::for_powershell(self.name()),
        });
        let events = [
            "UserPromptSubmit",
            "PreToolUse",
            "PostToolUse",
            "PostToolUseFailure",
            "Stop",
            "SessionEnd",
        ];
        Some(Hooks {
            programs: &["copilot"],
            traces: &[".github/hooks", ".github/copilot-instructions.md"],
            user_file: folder().map(|folder| folder.join("hooks/agentnote.json")),
            is_versioned: true,
            entries: hooks::each(&entry, &events),
            memory_entries: hooks::each(&entry, &["SessionStart", "PreCompact"]),
            mcp: Mcp::at(
                ".mcp.json",
                folder().map(|folder| folder.join("mcp-config.json")),
            ),
            advice: Some(
                "Copilot runs a project's hooks only in a trusted folder: open it there and trust it.",
            ),
            ..Hooks::at(".github/hooks/agentnote.json")
        })
    }

    /// No field names the caller. Any one sign may mislead: the variable is also set for an agent
    /// that Copilot starts.
    fn is_sender(&self, payload: &Value) -> bool {
        let signs = [
            std::env::var_os("COPILOT_CLI").is_some(),
            !payload["timestamp"].is_null(),
            payload["transcript_path"].is_null(),
        ];
        signs.into_iter().filter(|sign| *sign).count() >= 2
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        events::parse(payload, folder().as_deref())
    }

    fn offer(&self, _: &Value, context: &str, _: &str) -> Option<Value> {
        Some(json!({"additionalContext": context}))
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    platform::env_path("COPILOT_HOME").or_else(|| Some(platform::home()?.join(".copilot")))
}
