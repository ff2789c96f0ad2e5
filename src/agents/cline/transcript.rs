//! The transcripts of Cline's command-line program: `sessions/SESSION/SESSION.messages.json`, one
//! document, with those of its subagents beside it. `SESSION.json` there says where it worked.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use jiff::Timestamp;

use crate::agents::clean::Wrappers;
use crate::agents::transcript::{Dialect, Wanted, each_value, files_below, text_of, tokens};
use crate::agents::{Action, Command, Files, Record, Transcripts, Used, patch, payload};
use crate::base::json::{self, Value};
use crate::base::{error, files};
use crate::dialogue::{CommandEnd, DecisionKind};

pub(super) const WRAPPERS: Wrappers = Wrappers {
    injected: &["[SYSTEM]"],
    elements: &["environment_details", "file_content", "mode_notice"],
    typed,
};

/// What was typed is in an element of its own, and what it mentions comes after that.
fn typed(text: &str) -> Option<String> {
    for name in ["user_input", "task", "feedback", "user_message"] {
        if let Some(rest) = text.strip_prefix(&format!("<{name}"))
            && rest.starts_with([' ', '>'])
        {
            let (_, inside) = rest.split_once('>')?;
            let (typed, _) = inside.split_once(&format!("</{name}>"))?;
            return Some(typed.trim().to_owned());
        }
    }
    None
}

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts::new::<Reader>(folder, "sessions", list)
}

/// The transcript of `session`.
pub(super) fn path(folder: &Path, session: &str) -> PathBuf {
    folder.join(format!("sessions/{session}/{session}.messages.json"))
}

fn list(folder: &Path) -> Vec<Files> {
    let mut sessions = Vec::new();
    for entry in files::list(&folder.join("sessions")) {
        let id = entry.file_name().to_string_lossy().into_owned();
        let own = path(folder, &id);
        if !own.is_file() {
            continue;
        }
        let mut paths = files_below(&entry.path(), 0, &[".messages.json"]);
        paths.sort_by_key(|path| *path != own);
        let summary = std::fs::read(entry.path().join(format!("{id}.json")));
        let summary = summary
            .ok()
            .and_then(|bytes| json::parse::<Value>(&bytes).ok());
        let cwd = summary.and_then(|summary| json::text(&summary["cwd"]));
        sessions.push(Files {
            paths,
            cwd: cwd.map(PathBuf::from),
        });
    }
    sessions
}

/// The id of the turn that was under way at `time`.
pub(super) fn turn_at(transcript: &Path, time: Timestamp) -> Option<String> {
    let mut turn = None;
    let read = each_value(transcript, 0, Wanted::default(), |_, message| {
        if message["ts"]
            .as_i64()
            .is_some_and(|sent| sent > time.as_millisecond())
        {
            return ControlFlow::Break(());
        }
        if prompt_of(message).is_some() {
            turn = json::text(&message["id"]);
        }
        ControlFlow::Continue(())
    });
    // The program may be writing it just now. The event then goes to the latest turn.
    if let Err(error) = read {
        log::warn!(
            "the turn of an event is not known: {}",
            error::causes(&error)
        );
    }
    turn
}

/// The commands in the `input` of a shell tool, as one script.
pub(super) fn commands(input: &Value) -> Command {
    let listed = input
        .get("commands")
        .or(input.get("command"))
        .unwrap_or(input);
    Command::for_system_shell(json::strings(listed).join("\n"))
}

/// How the commands of one call ended, by their `results`: as the first that failed, if any did.
pub(super) fn command_end(results: &Value) -> Option<CommandEnd> {
    let failed = results
        .as_array()?
        .iter()
        .find(|result| result["success"] == false);
    let code = failed.and_then(|result| payload::number_after("code", json::str(&result["error"])));
    Some(CommandEnd::reported(failed.is_some(), code))
}

fn prompt_of(message: &Value) -> Option<String> {
    if message["role"] != "user" || message["metadata"]["displayRole"] == "system" {
        return None;
    }
    WRAPPERS.clean(&text_of(&message["content"])?)
}

#[derive(Default)]
struct Reader {
    /// The input of each call that has no result yet, by id.
    inputs: HashMap<String, Value>,
}

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        match line["role"].as_str() {
            None => records.push(Record::session(&line["sessionId"], &Value::Null)),
            Some("assistant") => self.read_response(line, records),
            Some(_) => {
                for block in json::items(&line["content"]) {
                    if block["type"] == "tool_result" {
                        self.read_result(block, records);
                    }
                }
                if let Some(prompt) = prompt_of(line) {
                    records.push(Record::Message {
                        turn: json::text(&line["id"]),
                        prompt: Some(prompt),
                    });
                }
            }
        }
    }
}

impl Reader {
    fn read_response(&mut self, message: &Value, records: &mut Vec<Record>) {
        const NAMES: [&str; 4] = [
            "inputTokens",
            "outputTokens",
            "cacheReadTokens",
            "cacheWriteTokens",
        ];
        let id = json::text(&message["id"]);
        records.extend(json::text(&message["modelInfo"]["id"]).map(Record::Model));
        if message["metrics"].is_object() {
            records.push(Record::Usage(Used {
                id: id.clone(),
                tokens: tokens(&message["metrics"], NAMES).without_cached_input(),
                cost: message["metrics"]["cost"]
                    .as_f64()
                    .filter(|cost| *cost > 0.0),
                ..Used::default()
            }));
        }
        records.extend(text_of(&message["content"]).map(|text| Record::Reply { id, text }));
        let mut is_last_word = true;
        for call in json::items(&message["content"]) {
            if call["type"] != "tool_use" {
                continue;
            }
            is_last_word = false;
            let tool = json::str(&call["name"]);
            records.push(Record::tool(&call["id"], tool, &call["input"]));
            if tool == "run_commands" {
                let command = Action::Command(commands(&call["input"]));
                records.push(Record::action(json::text(&call["id"]), tool, command));
            }
            self.inputs
                .insert(json::str(&call["id"]).to_owned(), call["input"].clone());
        }
        if is_last_word {
            records.push(Record::Ended);
        }
    }

    fn read_result(&mut self, block: &Value, records: &mut Vec<Record>) {
        let id = json::str(&block["tool_use_id"]).to_owned();
        let tool = json::str(&block["name"]);
        let input = self.inputs.remove(&id).unwrap_or(Value::Null);
        let report = json::str(&block["content"]);
        records.push(Record::ToolEnd(id.clone()));
        match tool {
            "run_commands" => {
                records
                    .extend(command_end(&block["content"]).map(|end| Record::CommandEnd(id, end)));
            }
            "ask_question" if block["is_error"] != true => {
                let question = json::str(&input["question"]);
                records.push(Record::decision(DecisionKind::Answer, question, report));
            }
            "editor" | "apply_patch" => {
                let edits = json::parse(report.as_bytes()).map(|result| edits_of(&input, &result));
                // An error is plain text.
                records.extend(
                    edits
                        .into_iter()
                        .flatten()
                        .map(|edit| Record::action(None, tool, edit)),
                );
            }
            _ => {}
        }
    }
}

/// The edits of a call with this `input`, if its `result` says that it made them.
fn edits_of(input: &Value, result: &Value) -> Vec<Action> {
    if result["success"] != true {
        return Vec::new();
    }
    let Some(path) = input["path"].as_str() else {
        return patch::edits(&json::strings(input).join("\n"));
    };
    vec![Action::edit(
        path,
        json::str(&input["old_text"]),
        json::str(&input["new_text"]),
    )]
}
