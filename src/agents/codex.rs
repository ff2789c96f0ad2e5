//! Codex.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::rewind::Link;
use super::transcript::{counts, logs_below, reported, text_of, without_cached};
use super::{
    Action, Agent, Call, Command, Event, Files, Hooks, Kind, Mcp, Record, SessionId, Transcripts,
    Used, hooks, patch,
};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Codex;

const PROJECT_FILE: &str = ".codex/hooks.json";

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let tool = payload["tool_name"].as_str().unwrap_or_default();
        let input = &payload["tool_input"];
        let call = || Call::new(&payload["tool_use_id"], tool, input);
        let patched = || patch::files(&Call::command_in(input));
        let kind = match (
            payload["hook_event_name"]
                .as_str()
                .context("`hook_event_name` is missing")?,
            tool,
        ) {
            ("UserPromptSubmit", _) => {
                Kind::from_message(payload["prompt"].as_str().context("`prompt` is missing")?)
            }
            ("PermissionRequest", _) => Kind::Asked,
            ("PreToolUse", "apply_patch") => Kind::EditStart(call(), patched()),
            ("PostToolUse", "apply_patch") => Kind::EditEnd(call(), patched()),
            (_, tool) if !tool.is_empty() && tool != "Bash" && !tool.starts_with("mcp__") => {
                return Ok(None);
            }
            ("PreToolUse", _) => {
                Kind::ShellStart(call(), Command::of_system_shell(tool == "Bash", input))
            }
            ("PostToolUse", _) => Kind::ShellEnd(call(), None),
            ("Interrupt", _) => Kind::Interrupted,
            ("Stop", _) => Kind::TurnEnd {
                reply: json::text(&payload["last_assistant_message"]),
                tokens: None,
            },
            ("SessionStart", _) => Kind::session_start(payload),
            ("PreCompact", _) => Kind::Compacting,
            ("SessionEnd", _) => Kind::SessionEnd,
            _ => return Ok(None),
        };
        Ok(Some(Event {
            turn: json::text(&payload["turn_id"]),
            ..Event::new(payload, "session_id", kind)?
        }))
    }

    fn hooks(&self) -> Option<Hooks> {
        const WRITERS: Option<&str> = Some("apply_patch|Bash|mcp__.*");
        let events = [
            ("UserPromptSubmit", None),
            ("PreToolUse", WRITERS),
            ("PostToolUse", WRITERS),
            ("PermissionRequest", None),
            ("Interrupt", None),
            ("Stop", None),
            ("SessionEnd", None),
        ];
        Some(Hooks {
            programs: &["codex"],
            traces: &[".codex"],
            user_file: folder().map(|folder| folder.join("hooks.json")),
            entries: events
                .map(|(event, matcher)| hooks::group(self.name(), event, matcher))
                .into(),
            advice: Some(TRUST),
            memory_entries: ["SessionStart", "PreCompact"]
                .map(|event| hooks::group(self.name(), event, None))
                .into(),
            mcp: Some(Mcp {
                project_file: ".codex/config.toml",
                user_file: folder().map(|folder| folder.join("config.toml")),
                entry: super::McpEntry::Toml(
                    "mcp_servers",
                    "[mcp_servers.agentnote]\ncommand = \"git-agentnote\"\nargs = [\"mcp\"]\n",
                ),
            }),
            ..Hooks::at(PROJECT_FILE)
        })
    }

    fn distrust(&self, root: &Path, settings: &Path) -> Option<&'static str> {
        let text = folder()
            .and_then(|folder| std::fs::read_to_string(folder.join("config.toml")).ok())
            .unwrap_or_default();
        let config = toml_edit::Document::parse(text).ok()?;
        if config
            .get("features")
            .and_then(|features| features.get("hooks")?.as_bool())
            == Some(false)
        {
            return Some("remove `hooks = false` from `[features]` in Codex's config.toml");
        }
        let state = config
            .get("hooks")
            .and_then(|hooks| hooks.get("state")?.as_table_like());
        let is_trusted = |event| {
            let prefix = format!("{}:{event}:", settings.display());
            state.is_some_and(|state| {
                state.iter().any(|(key, hook)| {
                    key.starts_with(&prefix) && hook.get("trusted_hash").is_some()
                })
            })
        };
        let level = config.get("projects").and_then(|projects| {
            projects
                .get(&*root.to_string_lossy())?
                .get("trust_level")?
                .as_str()
        });
        let has_project = level == Some("trusted") || !settings.starts_with(root);
        (!has_project
            || ![
                "user_prompt_submit",
                "pre_tool_use",
                "post_tool_use",
                "stop",
            ]
            .into_iter()
            .all(is_trusted))
        .then_some(TRUST)
    }

    fn calling_session(&self) -> Option<SessionId> {
        SessionId::from_variable("CODEX_THREAD_ID")
    }

    fn transcripts(&self) -> Option<Transcripts> {
        let list = |folder: &Path| logs(folder).into_iter().map(Files::from).collect();
        Some(Transcripts {
            needles: &[
                "\"event_msg\"",
                "\"turn_context\"",
                "\"session_meta\"",
                "\"call_id\"",
            ],
            count_needles: &["\"token_count\"", "\"turn_context\"", "\"session_meta\""],
            link,
            ..Transcripts::new(folder()?, "sessions", records, list)
        })
    }

    fn reports_waiting(&self) -> bool {
        true
    }

    fn telemetry(&self, event: &Value) -> Vec<Record> {
        if !event["event.name"]
            .as_str()
            .is_some_and(|name| name.starts_with("codex."))
        {
            return Vec::new();
        }
        let names = [
            "input_token_count",
            "output_token_count",
            "cached_token_count",
            "cache_write_token_count",
        ];
        let [reasoning] = counts(event, ["reasoning_token_count"]);
        let used = Used {
            tokens: without_cached(counts(event, names)),
            reasoning,
            ..Used::default()
        };
        reported(
            event,
            "conversation.id",
            Some(used)
                .filter(|_| event["event.name"] == "codex.sse_event" && !event[names[0]].is_null()),
        )
    }

    /// Its hooks are skipped in silence until they are trusted, so its commits must not depend on
    /// them.
    fn unhooked_transcript(&self, session: &SessionId) -> Option<Files> {
        let ending = format!("-{session}.jsonl");
        logs(&folder()?)
            .into_iter()
            .rfind(|path| path.to_string_lossy().ends_with(&ending))
            .map(Files::from)
    }

    fn resume_command(&self, session: &SessionId) -> Option<String> {
        Some(format!("codex resume {session}"))
    }
}

const TRUST: &str = "Codex skips hooks in silence until you trust the project and each hook: start `codex` \
    here and review them with `/hooks`.";

pub(super) fn folder() -> Option<PathBuf> {
    platform::env_path("CODEX_HOME").or_else(|| Some(platform::home()?.join(".codex")))
}

fn logs(folder: &Path) -> Vec<PathBuf> {
    [
        logs_below(&folder.join("archived_sessions"), 0),
        logs_below(&folder.join("sessions"), 3),
    ]
    .concat()
}

/// Tools are called from scripts, so only the items that they complete say what was done.
fn records(line: &Value) -> Vec<Record> {
    let (payload, item) = (&line["payload"], &line["payload"]["item"]);
    let turn = json::text(&payload["turn_id"]);
    let id = json::text(&item["id"]);
    let folder = |id, cwd: &Value| Record::Session {
        id,
        cwd: json::text(cwd).map(|cwd| cwd.trim_start_matches("file://").to_owned()),
    };
    let said = || text_of(&item["content"]).or_else(|| json::text(&payload["message"]));
    match [item, payload, line]
        .into_iter()
        .find_map(|level| level["type"].as_str())
        .unwrap_or_default()
    {
        "session_meta" => {
            let spawned = &payload["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
            let parents = [
                spawned,
                &payload["forked_from_id"],
                &payload["parent_thread_id"],
                &payload["session_id"],
            ];
            let parent = parents
                .into_iter()
                .filter(|parent| **parent != payload["id"])
                .find_map(json::text);
            let branch = json::text(&payload["git"]["branch"]).map(Record::Branch);
            let session = folder(json::text(&payload["id"]), &payload["cwd"]);
            [Some(session), parent.map(Record::Parent), branch]
                .into_iter()
                .flatten()
                .collect()
        }
        "task_started" | "Reasoning" | "agent_reasoning" => vec![Record::Thinking],
        "task_complete" => vec![Record::Ended],
        "turn_aborted" => vec![Record::Interrupted],
        "function_call" | "custom_tool_call" | "local_shell_call" => call(payload),
        "function_call_output" | "custom_tool_call_output" => json::text(&payload["call_id"])
            .map(Record::ToolEnd)
            .into_iter()
            .collect(),
        "turn_context" => json::text(&payload["model"])
            .map(Record::Model)
            .into_iter()
            .chain([folder(None, &payload["cwd"])])
            .collect(),
        "UserMessage" | "user_message" => said()
            .map(|text| Record::Message { turn, text })
            .into_iter()
            .collect(),
        "AgentMessage" | "agent_message" => said()
            .map(|text| Record::Reply { id, text })
            .into_iter()
            .collect(),
        // A count is repeated with the same running total when nothing new was used.
        "token_count" if payload["info"].is_object() => {
            let names = [
                "input_tokens",
                "output_tokens",
                "cached_input_tokens",
                "cache_write_input_tokens",
            ];
            let (info, last) = (&payload["info"], &payload["info"]["last_token_usage"]);
            let id = info["total_token_usage"].to_string();
            let tokens = without_cached(counts(last, names));
            let usage = Record::usage(Some(id), tokens, &last["reasoning_output_tokens"]);
            info["model_context_window"]
                .as_u64()
                .map(Record::Window)
                .into_iter()
                .chain([usage])
                .collect()
        }
        "CommandExecution" => {
            let command = json::items(&item["command"])
                .last()
                .and_then(json::text)
                .unwrap_or_default();
            vec![
                folder(None, &item["cwd"]),
                Record::Action {
                    id,
                    tool: "Bash".to_owned(),
                    action: Action::Command(command),
                },
            ]
        }
        "FileChange" if item["status"] == "completed" => {
            let edit = |(path, change): (&String, &Value)| {
                let path = change["move_path"].as_str().unwrap_or(path);
                let content = json::text(&change["content"]).unwrap_or_default();
                let action = match change["type"].as_str() {
                    Some("add") => Action::Edit {
                        path: path.into(),
                        before: String::new(),
                        after: content,
                    },
                    Some("delete") => Action::Edit {
                        path: path.into(),
                        before: content,
                        after: String::new(),
                    },
                    _ => patch::unified(path, change["unified_diff"].as_str().unwrap_or_default()),
                };
                Record::Action {
                    id: None,
                    tool: "apply_patch".to_owned(),
                    action,
                }
            };
            item["changes"]
                .as_object()
                .into_iter()
                .flatten()
                .map(edit)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// A call of a tool. Of a script, that is the first tool that it calls, whose arguments are as a
/// rule JSON.
fn call(payload: &Value) -> Vec<Record> {
    let name = payload["name"].as_str().unwrap_or("shell");
    let text = payload["arguments"].as_str().or(payload["input"].as_str());
    let inner = text
        .filter(|_| name == "exec")
        .and_then(|script| script.split_once("tools.")?.1.split_once('('));
    let (name, text) = inner.unwrap_or((name, text.unwrap_or_default()));
    let input = serde_json::Deserializer::from_str(text)
        .into_iter::<Value>()
        .next()
        .and_then(Result::ok);
    let input = input.unwrap_or_else(|| text.into());
    let patched = patch::files(input.as_str().unwrap_or_default())
        .pop()
        .map(|file| file.path.to_string_lossy().into());
    let tool = Record::tool(
        &payload["call_id"],
        name,
        patched.as_ref().unwrap_or(&input),
    );
    [tool]
        .into_iter()
        .chain(Record::todos(&input["plan"], "step"))
        .collect()
}

/// Going back to an earlier message drops a number of the latest turns.
fn link(line: &[u8]) -> Option<Link> {
    if !line.contains_str("\"task_started\"") && !line.contains_str("\"thread_rolled_back\"") {
        return None;
    }
    let line: Value = json::parse(line).ok()?;
    let payload = &line["payload"];
    match payload["type"].as_str()? {
        "task_started" => Some(Link::Prompt {
            turn: json::text(&payload["turn_id"]),
            id: None,
            follows: None,
        }),
        "thread_rolled_back" => Some(Link::RewindBy(
            payload["num_turns"].as_u64()?.try_into().ok()?,
        )),
        _ => None,
    }
}
