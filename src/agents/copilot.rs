//! GitHub Copilot CLI, in the dialect of its hooks that names the event. It also runs Claude Code's
//! hook settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::transcript::{counts, logs_below, without_cached};
use super::{
    Action, Agent, Call, Command, Event, FileEdit, Files, Hooks, Kind, Mcp, Record, SessionId,
    Transcripts, hooks, patch,
};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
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
        // Of Claude Code's hooks, that for permissions is sent in Copilot's other dialect. It comes
        // before every tool, whether or not the person is asked, so it tells nothing.
        if payload["hook_event_name"].is_null() && payload["sessionId"].is_string() {
            return Ok(None);
        }
        let tool = payload["tool_name"].as_str().unwrap_or_default();
        let input = &payload["tool_input"];
        let call = || Call::new(&Value::Null, tool, input);
        let files = || match json::text(&input["path"]).or_else(|| json::text(&input["file_path"]))
        {
            Some(path) => vec![FileEdit::at(path)],
            None => patch::files(&Call::command_in(input)),
        };
        let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(tool));
        let is_edit = is(&[
            "edit",
            "write",
            "create",
            "apply_patch",
            "str_replace_editor",
        ]);
        let is_shell = is(&["bash", "powershell"]);
        let kind = match payload["hook_event_name"]
            .as_str()
            .context("`hook_event_name` is missing")?
        {
            "UserPromptSubmit" => {
                Kind::from_message(payload["prompt"].as_str().context("`prompt` is missing")?)
            }
            "PreToolUse" if is_edit => Kind::EditStart(call(), files()),
            "PostToolUse" if is_edit => Kind::EditEnd(call(), files()),
            "PreToolUse" if is_shell => Kind::ShellStart(call(), Command::of_tool(tool, input)),
            "PostToolUse" | "PostToolUseFailure" if is_shell => Kind::ShellEnd(call(), None),
            "Stop" => Kind::TurnEnd {
                reply: None,
                tokens: None,
            },
            "SessionStart" => Kind::session_start(payload),
            "PreCompact" => Kind::Compacting,
            "SessionEnd" => Kind::SessionEnd,
            _ => return Ok(None),
        };
        let mut event = Event::new(payload, "session_id", kind)?;
        let own = || {
            Some(
                folder()?
                    .join("session-state")
                    .join(event.session.as_str())
                    .join("events.jsonl"),
            )
        };
        event.transcript = event.transcript.clone().or_else(own);
        Ok(Some(event))
    }

    fn hooks(&self) -> Option<Hooks> {
        // An error in a hook before a tool denies the tool, so this line too must pass where the
        // program is missing.
        let powershell = "if (Get-Command git-agentnote -ErrorAction SilentlyContinue) { git-agentnote hook \
            --agent copilot }; exit 0";
        let entry = json!({"type": "command", "bash": hooks::command(self.name()), "powershell": powershell});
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
            entries: events.map(|event| (event, entry.clone())).into(),
            advice: Some(
                "Copilot CLI runs a project's hooks only in a trusted folder: start `copilot` here and trust it.",
            ),
            memory_entries: ["SessionStart", "PreCompact"]
                .map(|event| (event, entry.clone()))
                .into(),
            mcp: Mcp::at(
                ".mcp.json",
                folder().map(|folder| folder.join("mcp-config.json")),
            ),
            ..Hooks::at(".github/hooks/agentnote.json")
        })
    }

    fn offer(&self, _: &Value, context: &str, _: &str) -> Option<Value> {
        Some(json!({"additionalContext": context}))
    }

    fn calling_session(&self) -> Option<SessionId> {
        SessionId::from_variable("COPILOT_AGENT_SESSION_ID")
    }

    fn transcripts(&self) -> Option<Transcripts> {
        let list = |folder: &Path| {
            logs_below(&folder.join("session-state"), 1)
                .into_iter()
                .map(Files::from)
                .collect()
        };
        Some(Transcripts {
            needles: &[".message\"", "\"session.", "\"tool.execution_", "\"abort\""],
            count_needles: &[".message\"", "\"session."],
            end_mark: Some("\"agentStop\""),
            ..Transcripts::new(
                folder()?,
                "session-state",
                |line| {
                    conversation(line)
                        .into_iter()
                        .chain(progress(line))
                        .collect()
                },
                list,
            )
        })
    }

    fn resume_command(&self, session: &SessionId) -> Option<String> {
        Some(format!("copilot --resume={session}"))
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    platform::env_path("COPILOT_HOME").or_else(|| Some(platform::home()?.join(".copilot")))
}

fn progress(line: &Value) -> Option<Record> {
    let data = &line["data"];
    match line["type"].as_str()? {
        "session.start" => json::text(&data["context"]["branch"]).map(Record::Branch),
        "tool.execution_start" => Some(Record::tool(
            &data["toolCallId"],
            data["toolName"].as_str()?,
            &data["arguments"],
        )),
        "tool.execution_complete" => json::text(&data["toolCallId"]).map(Record::ToolEnd),
        "assistant.message" => json::items(&data["toolRequests"])
            .is_empty()
            .then_some(Record::Ended),
        "abort" => Some(Record::Interrupted),
        _ => None,
    }
}

fn conversation(line: &Value) -> Vec<Record> {
    let data = &line["data"];
    let id = json::text(&line["id"]);
    let done = |tool: &str, action| Record::Action {
        id: None,
        tool: tool.to_owned(),
        action,
    };
    let found = match line["type"].as_str().unwrap_or_default() {
        "session.start" => [
            Some(Record::Session {
                id: json::text(&data["sessionId"]),
                cwd: json::text(&data["context"]["cwd"]),
            }),
            None,
        ],
        "user.message" => [
            json::text(&data["content"]).map(|text| Record::Message { turn: id, text }),
            None,
        ],
        "assistant.message" => [
            json::text(&data["model"]).map(Record::Model),
            json::text(&data["content"]).map(|text| Record::Reply { id, text }),
        ],
        "session.usage_record" => {
            let names = [
                "inputTokens",
                "outputTokens",
                "cacheReadTokens",
                "cacheWriteTokens",
            ];
            [
                Some(Record::usage(
                    id,
                    without_cached(counts(&data["usage"], names)),
                    &data["usage"]["reasoningTokens"],
                )),
                None,
            ]
        }
        "tool.execution_start" if data["toolName"] == "bash" => [
            json::text(&data["arguments"]["command"])
                .map(|command| done("Bash", Action::Command(command))),
            None,
        ],
        "tool.execution_complete" if data["success"] == true => {
            let diffs = data["result"]["detailedContent"]
                .as_str()
                .unwrap_or_default()
                .split("\ndiff --git ")
                .filter(|diff| diff.contains("\n@@"));
            let edits = json::items(&data["fileEdits"])
                .iter()
                .filter_map(|edit| edit["path"].as_str())
                .zip(diffs);
            return edits
                .map(|(path, diff)| done("Edit", patch::unified(path, diff)))
                .collect();
        }
        _ => [None, None],
    };
    found.into_iter().flatten().collect()
}
