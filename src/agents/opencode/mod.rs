//! OpenCode. It has plugins and no hook settings, so `plugin.ts` gathers its events and sends them
//! here.

use anyhow::{Context, Result};

use super::transcript::counts;
use super::{Agent, Call, Command, Event, FileEdit, Hooks, Kind, Mcp, SessionId, patch};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct OpenCode;

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let tool = payload["tool"].as_str().unwrap_or_default();
        let args = &payload["args"];
        let call = || Call::new(&payload["call_id"], tool, args);
        let files = || {
            json::text(&args["filePath"]).map_or_else(
                || patch::files(&Call::command_in(args)),
                |path| vec![FileEdit::at(path)],
            )
        };
        let subagent = json::text(&payload["subagent"]);
        let kind = match (
            payload["event"].as_str().context("`event` is missing")?,
            tool,
        ) {
            ("prompt", _) if subagent.is_some() => Kind::SubagentStart,
            ("prompt", _) => Kind::from_message(payload["text"].as_str().unwrap_or_default()),
            ("before", "bash") => Kind::ShellStart(call(), Command::of_system_shell(true, args)),
            ("after", "bash") => Kind::ShellEnd(call(), None),
            ("before", _) => Kind::EditStart(call(), files()),
            ("after", _) => Kind::EditEnd(call(), files()),
            ("idle", _) => {
                let tokens = counts(
                    &payload["usage"],
                    ["input", "output", "cache_read", "cache_write"],
                );
                Kind::TurnEnd {
                    reply: json::text(&payload["text"]),
                    tokens: Some(tokens),
                }
            }
            ("end", _) => Kind::SessionEnd,
            _ => return Ok(None),
        };
        let mut event = Event {
            subagent,
            ..Event::new(payload, "session_id", kind)?
        };
        event.cwd.extend(args["workdir"].as_str());
        Ok(Some(event))
    }

    fn hooks(&self) -> Option<Hooks> {
        let config = platform::env_path("XDG_CONFIG_HOME")
            .or_else(|| Some(platform::home()?.join(".config")));
        Some(Hooks {
            programs: &["opencode"],
            traces: &[".opencode", "opencode.json", "opencode.jsonc"],
            user_file: config
                .as_ref()
                .map(|config| config.join("opencode/plugins/agentnote.ts")),
            plugin: Some(include_str!("plugin.ts")),
            mcp: Some(Mcp {
                project_file: "opencode.json",
                user_file: config.map(|config| config.join("opencode/opencode.json")),
                entry: super::McpEntry::Json(
                    "mcp",
                    serde_json::json!({"type": "local", "command": ["git-agentnote", "mcp"]}),
                ),
            }),
            ..Hooks::at(".opencode/plugins/agentnote.ts")
        })
    }

    fn resume_command(&self, session: &SessionId) -> Option<String> {
        Some(format!("opencode --session {session}"))
    }
}
