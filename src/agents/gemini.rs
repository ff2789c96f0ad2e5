//! Gemini CLI. It has no ids for turns or calls, and turns git's hooks off for the commands that it
//! runs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::rewind::Link;
use super::transcript::{counts, logs_below, reported, text_of, without_cached};
use super::{
    Action, Agent, Call, Command, Event, FileEdit, Files, Hooks, Kind, Mcp, Record, SessionId,
    Transcripts, Used, hooks, patch,
};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Gemini;

const SHELL: &str = "run_shell_command";
const TRUST: &str =
    "Gemini CLI runs a project's hooks only in a trusted folder: start `gemini` here and trust it.";

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let tool = payload["tool_name"].as_str().unwrap_or_default();
        let input = &payload["tool_input"];
        let file = || {
            json::text(&input["file_path"])
                .map(FileEdit::at)
                .with_context(|| format!("the input of {tool} names no file"))
        };
        // A person may change an edit before allowing it, so only the file is sure to be the same
        // before and after.
        let edit = || Call::new(&Value::Null, tool, &input["file_path"]);
        let kind = match (
            payload["hook_event_name"]
                .as_str()
                .context("`hook_event_name` is missing")?,
            tool,
        ) {
            ("BeforeAgent", _) => {
                let prompt = payload["prompt"].as_str().context("`prompt` is missing")?;
                Kind::from_message(without_attached_files(prompt))
            }
            ("BeforeTool", "write_file" | "replace") => Kind::EditStart(edit(), vec![file()?]),
            ("AfterTool", "write_file" | "replace")
                if payload["tool_response"]["error"].is_null() =>
            {
                let text = |name: &str| {
                    payload["tool_response"]["returnDisplay"][name]
                        .as_str()
                        .map(str::to_owned)
                };
                let is_modified = tool == "write_file" && input["modified_by_user"] == true;
                let proposed = if is_modified {
                    json::text(&input["ai_proposed_content"])
                } else {
                    None
                };
                Kind::EditEnd(
                    edit(),
                    vec![FileEdit {
                        before: text("originalContent"),
                        // What the person changed in their editor before they allowed it is theirs.
                        after: proposed.or_else(|| text("newContent")),
                        ..file()?
                    }],
                )
            }
            (_, tool) if !tool.is_empty() && tool != SHELL && !tool.starts_with("mcp_") => {
                return Ok(None);
            }
            ("BeforeTool", _) => Kind::ShellStart(
                Call::new(&Value::Null, tool, input),
                Command::of_system_shell(tool == SHELL, input),
            ),
            ("AfterTool", _) => Kind::ShellEnd(Call::new(&Value::Null, tool, input), None),
            ("AfterAgent", _) => Kind::TurnEnd {
                reply: json::text(&payload["prompt_response"]),
                tokens: None,
            },
            ("Notification", _) if payload["notification_type"] == "ToolPermission" => Kind::Asked,
            ("SessionStart", _) => Kind::session_start(payload),
            ("PreCompress", _) => Kind::Compacting,
            ("SessionEnd", _) => Kind::SessionEnd,
            _ => return Ok(None),
        };
        let mut event = Event::new(payload, "session_id", kind)?;
        event
            .cwd
            .extend(input["dir_path"].as_str().filter(|_| tool == SHELL));
        Ok(Some(event))
    }

    fn expands_prompts(&self) -> bool {
        true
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
        Some(Hooks {
            programs: &["gemini"],
            traces: &[".gemini", "GEMINI.md"],
            user_file: folder().map(|folder| folder.join("settings.json")),
            entries: events
                .map(|(event, matcher)| hooks::group(self.name(), event, matcher))
                .into(),
            advice: Some(TRUST),
            reaches_subfolders: false,
            memory_entries: ["SessionStart", "PreCompress"]
                .map(|event| hooks::group(self.name(), event, None))
                .into(),
            mcp: Mcp::at(
                ".gemini/settings.json",
                folder().map(|folder| folder.join("settings.json")),
            ),
            ..Hooks::at(".gemini/settings.json")
        })
    }

    fn distrust(&self, root: &Path, settings: &Path) -> Option<&'static str> {
        let listed = folder().and_then(|folder| {
            json::parse::<Value>(&std::fs::read(folder.join("trustedFolders.json")).ok()?).ok()
        });
        let covers = |(folder, rule): (&String, &Value)| match rule.as_str() {
            Some("TRUST_FOLDER") => root.starts_with(folder),
            Some("TRUST_PARENT") => Path::new(folder)
                .parent()
                .is_some_and(|parent| root.starts_with(parent)),
            _ => false,
        };
        let is_trusted = listed
            .as_ref()
            .and_then(Value::as_object)
            .is_some_and(|rules| rules.iter().any(covers));
        (settings.starts_with(root) && !is_trusted).then_some(TRUST)
    }

    fn transcripts(&self) -> Option<Transcripts> {
        let list = |folder: &Path| {
            let with_root = |path: PathBuf| {
                let root = path.ancestors().nth(2).and_then(|project| {
                    std::fs::read_to_string(project.join(".project_root")).ok()
                });
                Files {
                    cwd: root.map(|root| root.trim_end().into()),
                    paths: vec![path],
                }
            };
            logs_below(&folder.join("tmp"), 2)
                .into_iter()
                .map(with_root)
                .collect()
        };
        Some(Transcripts {
            needles: &["\"type\"", "\"sessionId\""],
            count_needles: &["\"tokens\"", "\"sessionId\""],
            link,
            ..Transcripts::new(folder()?, "tmp", records, list)
        })
    }

    fn reports_waiting(&self) -> bool {
        true
    }

    fn telemetry(&self, event: &Value) -> Vec<Record> {
        let name = [&event["event.name"], &event["name"]]
            .into_iter()
            .find_map(|name| name.as_str()?.strip_prefix("gemini_cli."));
        let names = [
            "input_token_count",
            "output_token_count",
            "thoughts_token_count",
            "cached_content_token_count",
        ];
        let counted = match name {
            None => return Vec::new(),
            Some("api_response") => Some(counts(event, names)),
            Some("token.usage") => Some(counts(
                &event["type"],
                ["input", "output", "thought", "cache"],
            )),
            Some(_) => None,
        };
        reported(
            event,
            "session.id",
            counted.map(|counted| used(None, counted)),
        )
    }

    fn resume_command(&self, session: &SessionId) -> Option<String> {
        Some(format!("gemini --resume {session}"))
    }
}

pub(super) fn folder() -> Option<PathBuf> {
    Some(
        platform::env_path("GEMINI_CLI_HOME")
            .or_else(platform::home)?
            .join(".gemini"),
    )
}

/// A message is written again, under the same id, whenever one of its tool calls changes.
fn records(line: &Value) -> Vec<Record> {
    let id = json::text(&line["id"]);
    let text = text_of(&line["content"]);
    match line["type"].as_str() {
        None => json::text(&line["sessionId"])
            .map(|id| Record::Session {
                id: Some(id),
                cwd: None,
            })
            .into_iter()
            .collect(),
        Some("user") => {
            let typed = text_of(&line["displayContent"])
                .or_else(|| Some(without_attached_files(&text?).to_owned()));
            typed
                .map(|text| Record::Message { turn: id, text })
                .into_iter()
                .collect()
        }
        Some("gemini") => {
            let counted = counts(&line["tokens"], ["input", "output", "thoughts", "cached"]);
            let usage = line["tokens"]
                .is_object()
                .then(|| Record::Usage(used(id.clone(), counted)));
            let calls = json::items(&line["toolCalls"]);
            // Nothing marks the end of a turn, and a message is written once before its calls are
            // added.
            let state = if text.is_some() && calls.is_empty() {
                Record::Paused
            } else {
                Record::Thinking
            };
            let said = [
                json::text(&line["model"]).map(Record::Model),
                usage,
                text.map(|text| Record::Reply { id, text }),
            ];
            let done = calls.iter().filter_map(action).chain([state]);
            said.into_iter()
                .flatten()
                .chain(done)
                .chain(calls.iter().flat_map(progress).flatten())
                .collect()
        }
        Some("info") if text.is_some_and(|text| text.starts_with("Request cancelled")) => {
            vec![Record::Interrupted]
        }
        Some(_) => Vec::new(),
    }
}

fn used(id: Option<String>, [input, output, reasoning, cached]: [u64; 4]) -> Used {
    Used {
        id,
        tokens: without_cached([input, output.saturating_add(reasoning), cached, 0]),
        reasoning,
        cost: None,
    }
}

fn progress(call: &Value) -> [Option<Record>; 4] {
    let outcome = match call["status"].as_str() {
        Some("success" | "error") => json::text(&call["id"]).map(Record::ToolEnd),
        Some("cancelled") => Some(Record::Interrupted),
        Some("awaiting_approval") => Some(Record::Asked),
        _ => None,
    };
    [
        call["timestamp"]
            .as_str()
            .and_then(|time| time.parse().ok())
            .map(Record::Clock),
        Some(Record::tool(
            &call["id"],
            call["name"].as_str().unwrap_or_default(),
            &call["args"],
        )),
        Record::todos(&call["args"]["todos"], "description"),
        outcome,
    ]
}

fn action(call: &Value) -> Option<Record> {
    let tool = json::text(&call["name"]).filter(|_| call["status"] == "success")?;
    let shown = &call["resultDisplay"];
    let path = || json::text(&shown["filePath"]).or_else(|| json::text(&call["args"]["file_path"]));
    let action = match (
        shown["originalContent"].as_str(),
        json::text(&shown["newContent"]),
    ) {
        _ if tool == SHELL => Action::Command(json::text(&call["args"]["command"])?),
        (Some(before), Some(after)) => Action::Edit {
            path: path()?.into(),
            before: before.to_owned(),
            after,
        },
        _ => patch::unified(path()?, shown["fileDiff"].as_str()?),
    };
    Some(Record::Action {
        id: json::text(&call["id"]),
        tool,
        action,
    })
}

/// `@file` appends the file to the prompt.
fn without_attached_files(prompt: &str) -> &str {
    match prompt.split_once("--- Content from referenced files ---") {
        Some((typed, _)) => typed.trim_end(),
        None => prompt,
    }
}

/// `/rewind` writes a record that names the first message that it removes.
fn link(line: &[u8]) -> Option<Link> {
    let is_message =
        line.contains_str("\"type\":\"user\"") && !line.contains_str("\"functionResponse\"");
    if !is_message && !line.contains_str("\"$rewindTo\"") {
        return None;
    }
    let line: Value = json::parse(line).ok()?;
    if let Some(first_removed) = json::text(&line["$rewindTo"]) {
        return Some(Link::RewindTo(first_removed));
    }
    super::clean(&text_of(&line["content"])?)?;
    Some(Link::Prompt {
        turn: None,
        id: json::text(&line["id"]),
        follows: None,
    })
}
