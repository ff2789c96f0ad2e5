//! Gemini CLI's transcripts: `tmp/PROJECT/chats/session-TIME-ID.jsonl`, where `ID` is the start of
//! the session's. A subagent's is in `chats/SESSION`. Earlier releases wrote one `.json` document.
//!
//! A message is written again, under the same id, whenever one of its tool calls changes.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::events::EDIT_TOOLS;
use super::tools::{self, SHELL, WRAPPERS};
use crate::agents::transcript::{Dialect, Link, Wanted, counts, files_below, text_of};
use crate::agents::{Action, Command, Files, Record, Transcripts, payload};
use crate::base::files;
use crate::base::json::{self, Value};
use crate::dialogue::{CommandStatus, DecisionKind};

const ENDINGS: [&str; 2] = [".json", ".jsonl"];
/// What the program puts in the model's mouth after a turn that was stopped.
const STOPPED: &str = "[The previous response was interrupted before it completed.]";

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        for_turns: Wanted {
            needles: &["\"type\"", "\"sessionId\""],
            members: &[],
        },
        for_counts: Wanted {
            needles: &["\"tokens\"", "\"sessionId\""],
            members: &[],
        },
        link,
        ..Transcripts::new::<Reader>(folder, "tmp", list)
    }
}

fn list(folder: &Path) -> Vec<Files> {
    let mut projects: Vec<PathBuf> = files::list(&folder.join("tmp"))
        .map(|entry| entry.path())
        .collect();
    projects.sort_unstable();
    let mut sessions = Vec::new();
    for project in projects {
        // Earlier releases name the folder by a hash, and say nowhere what it stands for.
        let root = std::fs::read_to_string(project.join(".project_root"));
        let root = root.map(|root| PathBuf::from(root.trim_end())).ok();
        let chats = project.join("chats");
        let mut own = files_below(&chats, 0, &ENDINGS);
        // To resume a document, the program makes a log of it beside it.
        own.retain(|path| {
            let log = path.with_extension("jsonl");
            *path == log || !log.exists()
        });
        let mut subagents = files_below(&chats, 1, &ENDINGS);
        for path in own {
            let mut paths = vec![path.clone()];
            paths.extend(subagents.extract_if(.., |subagent| is_subagent_of(subagent, &path)));
            let cwd = root.clone();
            sessions.push(Files { paths, cwd });
        }
    }
    sessions
}

fn is_subagent_of(subagent: &Path, session: &Path) -> bool {
    let parent = subagent.parent().and_then(Path::file_name);
    let (Some(parent), Some(name)) = (parent, session.file_stem()) else {
        return false;
    };
    let name = name.to_string_lossy();
    let id_start = name.rsplit('-').next().unwrap_or(&name);
    parent.to_string_lossy().starts_with(id_start)
}

#[derive(Default)]
struct Reader;

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        let text = text_of(&line["content"]);
        match line["type"].as_str() {
            None if line["sessionId"].is_string() => {
                records.push(Record::session(&line["sessionId"], &Value::Null));
            }
            // The results of tools are such messages too, with no text.
            Some("user") => {
                let typed = text_of(&line["displayContent"])
                    .or(text)
                    .unwrap_or_default();
                if let Some(prompt) = WRAPPERS.clean(&typed) {
                    records.push(Record::Message {
                        turn: json::text(&line["id"]),
                        prompt: Some(prompt),
                    });
                }
            }
            Some("gemini") if text.as_deref() == Some(STOPPED) => records.push(Record::Interrupted),
            Some("gemini") => read_response(line, text, records),
            Some("info") if json::str(&line["content"]).starts_with("Request cancelled") => {
                records.push(Record::Interrupted);
            }
            Some("error") if json::str(&line["content"]).starts_with("[API Error") => {
                records.push(Record::Failed);
            }
            _ => {}
        }
    }
}

fn read_response(line: &Value, text: Option<String>, records: &mut Vec<Record>) {
    let id = json::text(&line["id"]);
    let calls = json::items(&line["toolCalls"]);
    records.extend(json::text(&line["model"]).map(Record::Model));
    if line["tokens"].is_object() {
        let counted = counts(&line["tokens"], ["input", "output", "thoughts", "cached"]);
        records.push(Record::Usage(tools::used(id.clone(), counted)));
    }
    // Nothing marks the end of a turn, and a message is written once before its calls are added.
    let state = if text.is_some() && calls.is_empty() {
        Record::Paused
    } else {
        Record::Thinking
    };
    records.extend(text.map(|text| Record::Reply { id, text }));
    records.push(state);
    for call in calls {
        read_call(call, records);
    }
}

fn read_call(call: &Value, records: &mut Vec<Record>) {
    let id = json::text(&call["id"]);
    let tool = json::str(&call["name"]);
    let input = &call["args"];
    if let Ok(time) = json::str(&call["timestamp"]).parse() {
        records.push(Record::Clock(time));
    }
    records.push(Record::tool(&call["id"], tool, input));
    records.extend(Record::todos(&input["todos"], "description"));

    let status = json::str(&call["status"]);
    let report = json::str(&call["result"][0]["functionResponse"]["response"]["output"]);
    if tool == SHELL && matches!(status, "success" | "error" | "cancelled") {
        let command = Command::for_system_shell(json::str(&input["command"]).to_owned());
        let end = match status {
            "cancelled" => CommandStatus::Interrupted.into(),
            _ => tools::command_end(input, report, status == "error"),
        };
        records.push(Record::action(id.clone(), tool, Action::Command(command)));
        records.extend(id.clone().map(|id| Record::CommandEnd(id, end)));
    } else if status == "success" {
        read_result(call, report, records);
    }
    match status {
        "success" | "error" => records.extend(id.map(Record::ToolEnd)),
        "cancelled" => records.push(Record::Interrupted),
        "awaiting_approval" => records.push(Record::Asked),
        _ => {}
    }
}

/// Reads a call that succeeded, and whose `report` the model got.
fn read_result(call: &Value, report: &str, records: &mut Vec<Record>) {
    let tool = json::str(&call["name"]);
    let input = &call["args"];
    match tool {
        "ask_user" => {
            // A dialog that was dismissed has plain text, and no answers.
            let report: Value = json::parse(report.as_bytes()).unwrap_or(Value::Null);
            for (index, asked) in json::items(&input["questions"]).iter().enumerate() {
                let question = json::str(&asked["question"]);
                let answer = json::str(&report["answers"][index.to_string()]);
                records.push(Record::decision(DecisionKind::Answer, question, answer));
            }
        }
        "exit_plan_mode" => {
            if let Some((_, rest)) = report.split_once("User feedback:") {
                let feedback = rest
                    .split("\n\nThe plan is stored at")
                    .next()
                    .unwrap_or(rest);
                records.push(Record::decision(DecisionKind::Feedback, "", feedback));
            } else if report.starts_with("Plan approved") {
                records.push(Record::decision(
                    DecisionKind::Plan,
                    "",
                    &stored_plan(report),
                ));
            }
        }
        _ if EDIT_TOOLS.contains(&tool) => {
            let edit = tools::past_edit(tool, input, &call["resultDisplay"]);
            records.extend(edit.map(|edit| Record::action(json::text(&call["id"]), tool, edit)));
        }
        _ if !tool.starts_with("mcp_") && payload::unknown_edit(input).is_some() => {
            records.push(Record::UnknownEdit(tool.to_owned()));
        }
        _ => {}
    }
}

/// The text of the plan whose file a `report` of approval names. Empty if that is gone.
fn stored_plan(report: &str) -> String {
    let named = report
        .split_once("plan is stored at: ")
        .and_then(|(_, rest)| rest.lines().next());
    let path = Path::new(named.unwrap_or_default());
    std::fs::read_to_string(path).unwrap_or_else(|error| {
        log::warn!("an approved plan cannot be read: {error}");
        String::new()
    })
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
    WRAPPERS.clean(&text_of(&line["content"])?)?;
    Some(Link::Prompt {
        turn: None,
        id: json::text(&line["id"]),
        follows: None,
    })
}
