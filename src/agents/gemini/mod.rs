//! Gemini CLI. It has no ids for turns or calls, and turns git's hooks off for the commands that it
//! runs.

mod events;
pub(super) mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::transcript::{counts, reported};
use super::{Agent, Event, Habits, Hooks, Mcp, Record, Transcripts, hook_line, hooks};
use crate::base::json::Value;
use crate::base::platform;

pub(super) struct Gemini;

const TRUST: &str =
    "Gemini CLI runs a project's hooks only in a trusted folder: start `gemini` here and trust it.";

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn habits(&self) -> Habits {
        Habits {
            resume_command: Some("gemini --resume "),
            expands_prompts: true,
            queues_messages: true,
            reports_waiting: true,
            shows_system_messages: true,
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        const WRITERS: Option<&str> = Some("write_file|replace|run_shell_command|mcp_.*");
        let events = [
            ("BeforeAgent", None),
            ("BeforeTool", WRITERS),
            ("AfterTool", WRITERS),
            ("Notification", None),
            ("AfterAgent", None),
            ("SessionEnd", None),
        ];
        let hook =
            json!({"type": "command", "command": hook_line::for_sh_or_powershell(self.name())});
        let user_file = folder().map(|folder| folder.join("settings.json"));
        Some(Hooks {
            programs: &["gemini"],
            traces: &[".gemini", "GEMINI.md"],
            user_file: user_file.clone(),
            entries: hooks::groups(&hook, &events),
            memory_entries: hooks::groups(&hook, &[("SessionStart", None), ("PreCompress", None)]),
            mcp: Mcp::at(".gemini/settings.json", user_file),
            reaches_subfolders: false,
            advice: Some(TRUST),
            distrust,
            ..Hooks::at(".gemini/settings.json")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        events::parse(payload)
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }

    fn telemetry(&self, event: &Value) -> Vec<Record> {
        const OF_RESPONSE: [&str; 4] = [
            "input_token_count",
            "output_token_count",
            "thoughts_token_count",
            "cached_content_token_count",
        ];
        const OF_METRIC: [&str; 4] = ["input", "output", "thought", "cache"];
        let name = [&event["event.name"], &event["name"]]
            .into_iter()
            .find_map(|name| name.as_str()?.strip_prefix("gemini_cli."));
        let counted = match name {
            None => return Vec::new(),
            Some("api_response") => Some(counts(event, OF_RESPONSE)),
            Some("token.usage") => Some(counts(&event["type"], OF_METRIC)),
            Some(_) => None,
        };
        let used = counted.map(|counted| tools::used(None, counted));
        reported(event, "session.id", used)
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    let home = platform::env_path("GEMINI_CLI_HOME").or_else(platform::home)?;
    Some(home.join(".gemini"))
}

/// A project's hooks run in a folder that is listed as trusted, and anywhere if trust is turned
/// off.
fn distrust(root: &Path, settings: &Path) -> Option<&'static str> {
    let is_off = own_file("settings.json")["security"]["folderTrust"]["enabled"] == false
        || platform::variable("GEMINI_CLI_TRUST_WORKSPACE").as_deref() == Some("true");
    if is_off || !settings.starts_with(root) {
        return None;
    }
    for (listed, rule) in own_file("trustedFolders.json")
        .as_object()
        .into_iter()
        .flatten()
    {
        let trusted = match rule.as_str() {
            Some("TRUST_FOLDER") => Some(Path::new(listed)),
            Some("TRUST_PARENT") => Path::new(listed).parent(),
            _ => None,
        };
        if trusted.is_some_and(|trusted| root.starts_with(trusted)) {
            return None;
        }
    }
    Some(TRUST)
}

/// One of the user's own settings files, which may have comments. One that is missing or broken
/// says nothing: Gemini CLI itself complains of the latter.
fn own_file(name: &str) -> Value {
    let Some(Ok(text)) = folder().map(|folder| std::fs::read_to_string(folder.join(name))) else {
        return Value::Null;
    };
    let text = text.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or(Value::Null)
}
