//! Qwen Code. Its hooks have the form of Claude Code's, and its tools that of Gemini CLI's.

mod events;
mod transcript;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Agent, Event, Habits, Hooks, Mcp, Transcripts, hook_line, hooks};
use crate::base::json::Value;
use crate::base::platform;

pub(super) struct Qwen;

impl Agent for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn habits(&self) -> Habits {
        Habits {
            session_variable: Some("QWEN_CODE_SESSION_ID"),
            resume_command: Some("qwen --resume "),
            skills_folder: Some(".qwen/skills"),
            reports_waiting: true,
            shows_system_messages: true,
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        const WRITERS: Option<&str> =
            Some("^(write_file|edit|notebook_edit|run_shell_command|mcp__.*)$");
        let events = [
            ("UserPromptSubmit", None),
            ("PreToolUse", WRITERS),
            ("PostToolUse", WRITERS),
            ("PostToolUseFailure", WRITERS),
            ("PermissionRequest", None),
            ("SubagentStart", None),
            ("SubagentStop", None),
            ("Stop", None),
            ("StopFailure", None),
            ("SessionEnd", None),
        ];
        let hook = json!({"type": "command", "command": hook_line::for_sh_or_cmd(self.name())});
        let user_file = folder().map(|folder| folder.join("settings.json"));
        Some(Hooks {
            programs: &["qwen"],
            traces: &[".qwen", "QWEN.md"],
            user_file: user_file.clone(),
            entries: hooks::groups(&hook, &events),
            memory_entries: hooks::groups(&hook, &[("SessionStart", None), ("PreCompact", None)]),
            mcp: Mcp::at(".qwen/settings.json", user_file),
            reaches_subfolders: false,
            ..Hooks::at(".qwen/settings.json")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        events::parse(payload)
    }

    fn transcripts(&self) -> Option<Transcripts> {
        let runtime = platform::env_path("QWEN_RUNTIME_DIR").or_else(folder);
        runtime.map(transcript::in_folder)
    }
}

fn folder() -> Option<PathBuf> {
    platform::env_path("QWEN_HOME").or_else(|| Some(platform::home()?.join(".qwen")))
}
