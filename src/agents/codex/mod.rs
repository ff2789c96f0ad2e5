//! Codex.

mod events;
mod messages;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use toml_edit::{Document, Item};

use super::transcript::{reported, tokens};
use super::{
    Agent, Event, Habits, Hooks, Mcp, McpEntry, Record, Transcripts, Used, hook_line, hooks,
};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Codex;

const TRUST: &str = "Codex skips hooks in silence until you trust the project and each hook: start \
    `codex` here and review them with `/hooks`.";

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn habits(&self) -> Habits {
        Habits {
            session_variable: Some("CODEX_THREAD_ID"),
            resume_command: Some("codex resume "),
            leaves_commands_running: true,
            reports_waiting: true,
            shows_system_messages: true,
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        const WRITERS: Option<&str> = Some("apply_patch|Bash|mcp__.*");
        let events = [
            ("UserPromptSubmit", None),
            ("PreToolUse", WRITERS),
            ("PostToolUse", WRITERS),
            ("PermissionRequest", None),
            ("SubagentStart", None),
            ("SubagentStop", None),
            ("Interrupt", None),
            ("Stop", None),
            ("SessionEnd", None),
        ];
        let hook = json!({"type": "command", "command": hook_line::for_sh(self.name()), "commandWindows": hook_line::for_cmd_or_powershell(self.name())});
        Some(Hooks {
            programs: &["codex"],
            traces: &[".codex"],
            user_file: folder().map(|folder| folder.join("hooks.json")),
            entries: hooks::groups(&hook, &events),
            memory_entries: hooks::groups(&hook, &[("SessionStart", None), ("PreCompact", None)]),
            mcp: Some(Mcp {
                project_file: ".codex/config.toml",
                user_file: folder().map(|folder| folder.join("config.toml")),
                entry: McpEntry::Toml("mcp_servers"),
            }),
            advice: Some(TRUST),
            distrust,
            ..Hooks::at(".codex/hooks.json")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        events::parse(payload, folder().as_deref())
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }

    fn telemetry(&self, event: &Value) -> Vec<Record> {
        const NAMES: [&str; 4] = [
            "input_token_count",
            "output_token_count",
            "cached_token_count",
            "cache_write_token_count",
        ];
        let name = json::str(&event["event.name"]);
        if !name.starts_with("codex.") {
            return Vec::new();
        }
        let has_counts = name == "codex.sse_event" && !event["input_token_count"].is_null();
        let used = has_counts.then(|| Used {
            tokens: tokens(event, NAMES).without_cached_input(),
            reasoning: event["reasoning_token_count"].as_u64().unwrap_or(0),
            ..Used::default()
        });
        reported(event, "conversation.id", used)
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    platform::env_path("CODEX_HOME").or_else(|| Some(platform::home()?.join(".codex")))
}

/// The user's own settings must trust the project, and each of its hooks.
fn distrust(root: &Path, settings: &Path) -> Option<&'static str> {
    const NEEDED: [&str; 4] = [
        "user_prompt_submit",
        "pre_tool_use",
        "post_tool_use",
        "stop",
    ];
    let Ok(text) = std::fs::read_to_string(folder()?.join("config.toml")) else {
        return Some(TRUST);
    };
    // Codex itself says what is wrong with a file that cannot be parsed.
    let config = Document::parse(text).ok()?;
    let setting = |keys: &[&str]| {
        keys.iter()
            .try_fold(config.as_item(), |item, key| item.get(key))
    };
    if setting(&["features", "hooks"]).and_then(Item::as_bool) == Some(false) {
        return Some("remove `hooks = false` from `[features]` in Codex's config.toml");
    }
    let level = setting(&["projects", &root.to_string_lossy(), "trust_level"]);
    if settings.starts_with(root) && level.and_then(Item::as_str) != Some("trusted") {
        return Some(TRUST);
    }
    let Some(hooks) = setting(&["hooks", "state"]).and_then(Item::as_table_like) else {
        return Some(TRUST);
    };
    for event in NEEDED {
        let prefix = format!("{}:{event}:", settings.display());
        let mut of_event = hooks.iter().filter(|(key, _)| key.starts_with(&prefix));
        if of_event.all(|(_, hook)| hook.get("trusted_hash").is_none()) {
            return Some(TRUST);
        }
    }
    None
}
