//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use jiff::SignedDuration;

use super::rewind::Link;
use super::transcript::{counts, logs_below, reported, text_of};
use super::{
    Action, Agent, Call, Command, Event, FileEdit, Files, Hooks, Kind, Mcp, Record, SessionId,
    Todo, Transcripts, Used, hooks, patch,
};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let name = payload["hook_event_name"]
            .as_str()
            .context("`hook_event_name` is missing")?;
        let kind = match name {
            "UserPromptSubmit" => {
                Kind::from_message(payload["prompt"].as_str().context("`prompt` is missing")?)
            }
            "SubagentStart" => Kind::SubagentStart,
            "PermissionRequest" => Kind::Asked,
            "Interrupt" => Kind::Interrupted,
            "Stop" | "StopFailure" | "SubagentStop" => Kind::TurnEnd {
                reply: json::text(&payload["last_assistant_message"]),
                tokens: None,
            },
            "SessionStart" => Kind::session_start(payload),
            "PreCompact" => Kind::Compacting,
            "SessionEnd" => Kind::SessionEnd,
            "PreToolUse" | "PostToolUse" | "PostToolUseFailure" => match tool_event(name, payload)?
            {
                Some(kind) => kind,
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        let mut event = Event::new(payload, "session_id", kind)?;
        event.turn = json::text(&payload["prompt_id"]);
        event.subagent = json::text(&payload["agent_id"]);
        if name == "SubagentStop" {
            event.subagent.get_or_insert_default();
            event.transcript = json::text(&payload["agent_transcript_path"]).map(PathBuf::from);
        }
        Ok(Some(event))
    }

    fn hooks(&self) -> Option<Hooks> {
        const WRITERS: &str = "Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell|mcp__.*";
        let events = [
            ("UserPromptSubmit", None),
            ("PreToolUse", Some(WRITERS)),
            ("PostToolUse", Some(WRITERS)),
            ("PostToolUseFailure", Some(WRITERS)),
            ("PermissionRequest", None),
            ("SubagentStart", None),
            ("SubagentStop", None),
            ("Interrupt", None),
            ("Stop", None),
            ("StopFailure", None),
            ("SessionEnd", None),
        ];
        Some(Hooks {
            programs: &["claude"],
            traces: &[".claude", "CLAUDE.md"],
            local_file: Some(".claude/settings.local.json"),
            user_file: folder().map(|folder| folder.join("settings.json")),
            entries: events
                .map(|(event, matcher)| hooks::group(self.name(), event, matcher))
                .into(),
            memory_entries: ["SessionStart", "PreCompact"]
                .map(|event| hooks::group(self.name(), event, None))
                .into(),
            mcp: Mcp::at(
                ".mcp.json",
                platform::env_path("CLAUDE_CONFIG_DIR")
                    .or_else(platform::home)
                    .map(|folder| folder.join(".claude.json")),
            ),
            ..Hooks::at(".claude/settings.json")
        })
    }

    fn calling_session(&self) -> Option<SessionId> {
        SessionId::from_variable("CLAUDE_CODE_SESSION_ID")
    }

    fn skills_folder(&self) -> &'static str {
        ".claude/skills"
    }

    fn lends_settings(&self) -> bool {
        true
    }

    fn transcripts(&self) -> Option<Transcripts> {
        let list = |folder: &Path| {
            let with_subagents = |path: PathBuf| {
                let folder = path.with_extension("").join("subagents");
                let depths = if folder.is_dir() { 0..3 } else { 0..0 };
                let subagents = depths
                    .flat_map(|depth| logs_below(&folder, depth))
                    .collect();
                Files {
                    paths: [vec![path], subagents].concat(),
                    cwd: None,
                }
            };
            logs_below(&folder.join("projects"), 1)
                .into_iter()
                .map(with_subagents)
                .collect()
        };
        Some(Transcripts {
            needles: &[
                "\"user\"",
                "\"assistant\"",
                "\"turn_duration\"",
                "\"queued_command\"",
            ],
            link,
            count_needles: &["\"usage\""],
            count_members: &[
                "type",
                "timestamp",
                "sessionId",
                "cwd",
                "costUSD",
                "message",
                "id",
                "model",
                "usage",
                "input_tokens",
                "output_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ],
            has_unique_ids: true,
            ..Transcripts::new(folder()?, "projects", records, list)
        })
    }

    fn reports_waiting(&self) -> bool {
        true
    }

    fn telemetry(&self, event: &Value) -> Vec<Record> {
        let Some(name) = event["name"]
            .as_str()
            .and_then(|name| name.strip_prefix("claude_code."))
        else {
            return Vec::new();
        };
        let names = [
            "input_tokens",
            "output_tokens",
            "cache_read_tokens",
            "cache_creation_tokens",
        ];
        let (tokens, cost) = match name {
            "api_request" => (Some(counts(event, names)), event["cost_usd"].as_f64()),
            "token.usage" => (
                Some(counts(
                    &event["type"],
                    ["input", "output", "cacheRead", "cacheCreation"],
                )),
                None,
            ),
            _ => (None, None),
        };
        reported(
            event,
            "session.id",
            tokens.map(|tokens| Used {
                tokens,
                cost,
                ..Used::default()
            }),
        )
    }

    fn status_line_session(&self, input: &Value) -> Option<Option<String>> {
        Some(json::text(&input["session_id"]))
    }

    fn resume_command(&self, session: &SessionId) -> Option<String> {
        Some(format!("claude --resume {session}"))
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    platform::env_path("CLAUDE_CONFIG_DIR").or_else(|| Some(platform::home()?.join(".claude")))
}

fn tool_event(name: &str, payload: &Value) -> Result<Option<Kind>> {
    let tool = payload["tool_name"].as_str().unwrap_or_default();
    let input = &payload["tool_input"];
    let call = || Call::new(&payload["tool_use_id"], tool, input);
    let path = || {
        let path = json::text(&input["file_path"]).or_else(|| json::text(&input["notebook_path"]));
        path.with_context(|| format!("the input of {tool} names no file"))
    };
    let is_edit = matches!(tool, "Edit" | "MultiEdit" | "Write" | "NotebookEdit");
    let is_shell = matches!(tool, "Bash" | "PowerShell");
    Ok(match name {
        "PreToolUse" if is_edit => Some(Kind::EditStart(call(), vec![FileEdit::at(path()?)])),
        "PostToolUse" if is_edit => {
            let (before, after) = texts(input, &payload["tool_response"]);
            Some(Kind::EditEnd(
                call(),
                vec![FileEdit {
                    before,
                    after,
                    ..FileEdit::at(path()?)
                }],
            ))
        }
        _ if !is_shell && !tool.starts_with("mcp__") => None,
        "PreToolUse" => Some(Kind::ShellStart(call(), Command::of_tool(tool, input))),
        _ => {
            let ran_for = payload["duration_ms"]
                .as_i64()
                .map(SignedDuration::from_millis);
            Some(Kind::ShellEnd(call(), ran_for))
        }
    })
}

/// The file before and after an edit, as far as the tool's input and response give them.
fn texts(input: &Value, response: &Value) -> (Option<String>, Option<String>) {
    let before = response["originalFile"]
        .as_str()
        .or((response["type"] == "create").then_some(""));
    let replaced = |text: String, edit: &Value| {
        let old = edit["old_string"].as_str()?;
        let new = edit["new_string"].as_str()?;
        match (old, edit["replace_all"] == true) {
            ("", _) => text.is_empty().then(|| new.to_owned()),
            (_, true) => text.contains(old).then(|| text.replace(old, new)),
            (_, false) => text.contains(old).then(|| text.replacen(old, new, 1)),
        }
    };
    let edits = input["edits"]
        .as_array()
        .map_or(std::slice::from_ref(input), Vec::as_slice);
    let after = input["content"].as_str().map(str::to_owned);
    (
        before.map(str::to_owned),
        after.or_else(|| edits.iter().try_fold(before?.to_owned(), replaced)),
    )
}

/// A response takes a line for each block of its content, and each repeats its id and usage.
fn records(line: &Value) -> Vec<Record> {
    let (message, blocks) = (&line["message"], json::items(&line["message"]["content"]));
    let mut records = vec![Record::Session {
        id: json::text(&line["sessionId"]),
        cwd: json::text(&line["cwd"]),
    }];
    match line["type"].as_str() {
        Some("user") if blocks.iter().any(|block| block["type"] == "tool_result") => {
            records.extend(
                past_edit(&line["toolUseResult"]).map(|action| Record::Action {
                    id: None,
                    tool: "Edit".to_owned(),
                    action,
                }),
            );
        }
        // What the CLI adds by itself, such as the expansion of a command, is in `user` lines too.
        Some("user") if line["isMeta"] != true && line["isCompactSummary"] != true => {
            records.extend(text_of(&message["content"]).map(|text| Record::Message {
                turn: json::text(&line["promptId"]),
                text,
            }));
        }
        Some("attachment") if line["attachment"]["type"] == "queued_command" => {
            records.extend(text_of(&line["attachment"]["prompt"]).map(Record::Aside));
        }
        // And its own errors are responses of this model.
        Some("assistant") if message["model"] != "<synthetic>" => {
            records.extend(json::text(&message["model"]).map(Record::Model));
            records
                .extend(text_of(&message["content"]).map(|text| Record::Reply { id: None, text }));
            let names = [
                "input_tokens",
                "output_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ];
            let usage = Record::Usage(Used {
                id: json::text(&message["id"]),
                tokens: counts(&message["usage"], names),
                reasoning: message["usage"]["output_tokens_details"]["thinking_tokens"]
                    .as_u64()
                    .unwrap_or(0),
                cost: line["costUSD"].as_f64(),
            });
            records.extend(message["usage"].is_object().then_some(usage));
            records.extend(
                blocks
                    .iter()
                    .filter(|block| block["name"] == "Bash")
                    .map(|block| {
                        let action = Action::Command(Call::command_in(&block["input"]));
                        Record::Action {
                            id: json::text(&block["id"]),
                            tool: "Bash".to_owned(),
                            action,
                        }
                    }),
            );
        }
        _ => {}
    }
    records.extend(json::text(&line["gitBranch"]).map(Record::Branch));
    records.extend(
        blocks
            .iter()
            .flat_map(|block| progress(line, block))
            .flatten(),
    );
    // Each line of a response repeats why it stopped, that of its reasoning too.
    let has_stopped = matches!(
        message["stop_reason"].as_str(),
        Some("end_turn" | "stop_sequence" | "refusal")
    );
    let said = text_of(&message["content"]);
    match line["type"].as_str() {
        Some("user")
            if said
                .as_ref()
                .is_some_and(|text| text.starts_with("[Request interrupted by user")) =>
        {
            records.push(Record::Interrupted);
        }
        // A command such as `/model` is answered by the CLI itself.
        Some("user")
            if said
                .as_ref()
                .is_some_and(|text| text.starts_with("<local-command-std")) =>
        {
            records.push(Record::Ended);
        }
        Some("assistant") if has_stopped && said.is_some() => records.push(Record::Ended),
        Some("system") if line["subtype"] == "turn_duration" => records.push(Record::Ended),
        _ => {}
    }
    records
}

/// What a block of a message says about the state of the turn.
fn progress(line: &Value, block: &Value) -> [Option<Record>; 2] {
    let input = &block["input"];
    let result = &line["toolUseResult"];
    match (
        block["type"].as_str().unwrap_or_default(),
        block["name"].as_str().unwrap_or_default(),
    ) {
        ("thinking" | "redacted_thinking", _) => [Some(Record::Thinking), None],
        ("tool_use", name) => {
            let todo = match name {
                "TodoWrite" => Record::todos(&input["todos"], "content"),
                "TaskUpdate" => Some(Record::Todo(Todo::new(
                    &input["taskId"],
                    &input["subject"],
                    &input["status"],
                ))),
                _ => None,
            };
            [Some(Record::tool(&block["id"], name, input)), todo]
        }
        ("tool_result", _) => {
            let task = &result["task"];
            let created = task["subject"]
                .is_string()
                .then(|| Record::Todo(Todo::new(&task["id"], &task["subject"], &task["status"])));
            let is_rejected = block["is_error"] == true
                && (*result == "User rejected tool use"
                    || text_of(&block["content"])
                        .is_some_and(|text| text.starts_with("The user doesn't want to")));
            [
                json::text(&block["tool_use_id"]).map(Record::ToolEnd),
                is_rejected.then_some(Record::Interrupted).or(created),
            ]
        }
        _ => [None, None],
    }
}

/// The transcript leaves out the text of a larger file, and always has the patch. Patches show tabs
/// as spaces, which matching does not mind.
fn past_edit(result: &Value) -> Option<Action> {
    let path = result["filePath"].as_str()?;
    match (
        result["type"] == "create",
        json::items(&result["structuredPatch"]),
    ) {
        (true, _) => Some(Action::Edit {
            path: path.into(),
            before: String::new(),
            after: json::text(&result["content"])?,
        }),
        (false, []) => None,
        (false, hunks) => Some(patch::edit(
            path,
            hunks
                .iter()
                .flat_map(|hunk| json::items(&hunk["lines"]))
                .filter_map(Value::as_str),
        )),
    }
}

/// Each line has a `uuid`, and a prompt names the line that it follows. Most lines are long, and
/// only prompts are parsed.
fn link(line: &[u8]) -> Option<Link> {
    if line.contains_str("\"promptId\"") && !line.contains_str("\"tool_result\"") {
        let line: Value = json::parse(line).ok()?;
        return Some(Link::Prompt {
            turn: json::text(&line["promptId"]),
            id: json::text(&line["uuid"]),
            follows: line.get("parentUuid").map(json::text),
        });
    }
    let (_, rest) = line.rsplit_once_str("\"uuid\":\"")?;
    let (id, _) = rest.split_once_str("\"")?;
    Some(Link::Line(id.to_str().ok()?.to_owned()))
}
