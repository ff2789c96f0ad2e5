//! Pi's transcripts: `sessions/FOLDER/TIME_SESSION.jsonl`. Each line names the one that it follows,
//! so that a session is a tree.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::agents::clean::Wrappers;
use crate::agents::transcript::{Dialect, Link, Wanted, logs_below, text_of, tokens};
use crate::agents::{Action, Command, Files, Record, Transcripts, Used, patch, payload};
use crate::base::json::{self, Value};
use crate::base::platform;
use crate::dialogue::CommandEnd;

pub(super) const WRAPPERS: Wrappers = Wrappers {
    injected: &[],
    // `pi @notes.md` puts the file before the prompt.
    elements: &["file"],
    typed,
};

/// `/skill:review the parser` becomes the skill's text, with the arguments after it.
fn typed(text: &str) -> Option<String> {
    let (name, rest) = text.strip_prefix("<skill name=\"")?.split_once('"')?;
    let (_, arguments) = rest.rsplit_once("</skill>")?;
    Some(
        format!("/skill:{name} {}", arguments.trim())
            .trim_end()
            .to_owned(),
    )
}

/// The file that Pi's tools take `named` for.
pub(super) fn path_of(named: &str) -> PathBuf {
    let named = named.strip_prefix('@').unwrap_or(named);
    match (named.strip_prefix("~/"), platform::home()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => named.into(),
    }
}

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        for_counts: Wanted {
            needles: &["\"usage\"", "\"session\""],
            members: &[],
        },
        link,
        ..Transcripts::new::<Reader>(folder, "sessions", list)
    }
}

fn list(folder: &Path) -> Vec<Files> {
    let logs = logs_below(&folder.join("sessions"), 1);
    logs.into_iter().map(Files::from).collect()
}

#[derive(Default)]
struct Reader {
    /// The input of each call that has no result yet, by id.
    inputs: HashMap<String, Value>,
    /// Whether the last response called tools, so that the turn goes on.
    is_in_turn: bool,
}

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        let id = json::text(&line["id"]);
        let message = &line["message"];
        match (json::str(&line["type"]), json::str(&message["role"])) {
            ("session", _) => {
                records.push(Record::session(&line["id"], &line["cwd"]));
                // The parent is named by its file.
                let parent = json::str(&line["parentSession"]).strip_suffix(".jsonl");
                let parent = parent.and_then(|path| path.rsplit_once('_'));
                records.extend(parent.map(|(_, id)| Record::ForkOf(id.to_owned())));
            }
            ("message", "user") => {
                let prompt = WRAPPERS.clean(&text_of(&message["content"]).unwrap_or_default());
                if self.is_in_turn {
                    records.extend(prompt.map(Record::Aside));
                } else {
                    records.push(Record::Message { turn: id, prompt });
                }
            }
            ("message", "assistant") => self.read_response(id, message, records),
            ("message", "toolResult") => self.read_result(message, records),
            // Summaries and the warming of caches use tokens too.
            _ => records.extend(usage(id, line)),
        }
    }
}

impl Reader {
    fn read_response(&mut self, id: Option<String>, message: &Value, records: &mut Vec<Record>) {
        records.extend(json::text(&message["model"]).map(Record::Model));
        records.extend(usage(id.clone(), message));
        records.extend(text_of(&message["content"]).map(|text| Record::Reply { id, text }));
        for call in json::items(&message["content"]) {
            if call["type"] != "toolCall" {
                continue;
            }
            let tool = json::str(&call["name"]);
            let input = &call["arguments"];
            records.push(Record::tool(&call["id"], tool, input));
            if matches!(tool, "bash" | "powershell") {
                let command = Command::for_shell(tool, json::str(&input["command"]).to_owned());
                records.push(Record::action(
                    json::text(&call["id"]),
                    tool,
                    Action::Command(command),
                ));
            }
            self.inputs
                .insert(json::str(&call["id"]).to_owned(), input.clone());
        }
        self.is_in_turn = message["stopReason"] == "toolUse";
        match json::str(&message["stopReason"]) {
            "toolUse" => {}
            "aborted" => records.push(Record::Interrupted),
            "error" => records.push(Record::Failed),
            _ => records.push(Record::Ended),
        }
    }

    fn read_result(&mut self, message: &Value, records: &mut Vec<Record>) {
        let id = json::str(&message["toolCallId"]).to_owned();
        let tool = json::str(&message["toolName"]);
        let input = self.inputs.remove(&id).unwrap_or(Value::Null);
        let has_failed = message["isError"] == true;
        records.push(Record::ToolEnd(id.clone()));
        if has_failed {
            let report = text_of(&message["content"]).unwrap_or_default();
            let code = payload::number_after("Command exited with code", &report);
            records.push(Record::CommandEnd(id, CommandEnd::reported(true, code)));
            return;
        }
        records.push(Record::CommandEnd(id, CommandEnd::exited(0)));
        let path = path_of(json::str(&input["path"]));
        let mut edits = Vec::new();
        match (tool, message["details"]["patch"].as_str()) {
            ("write", _) => edits.push(Action::edit(path, "", json::str(&input["content"]))),
            ("edit", Some(diff)) => edits.push(patch::unified(path, diff)),
            // Earlier releases keep no patch, and take one replacement.
            ("edit", None) => {
                for one in json::items(&input["edits"]).iter().chain([&input]) {
                    if let Some(new) = one["newText"].as_str() {
                        edits.push(Action::edit(&path, json::str(&one["oldText"]), new));
                    }
                }
            }
            _ => {}
        }
        records.extend(
            edits
                .into_iter()
                .map(|edit| Record::action(None, tool, edit)),
        );
    }
}

/// The tokens in `holder`, which is a response or a line.
fn usage(id: Option<String>, holder: &Value) -> Option<Record> {
    let usage = holder.get("usage").filter(|usage| usage.is_object())?;
    Some(Record::Usage(Used {
        id,
        model: json::text(&holder["model"]),
        tokens: tokens(usage, ["input", "output", "cacheRead", "cacheWrite"]),
        reasoning: usage["reasoning"].as_u64().unwrap_or(0),
        // A model with no price costs 0.
        cost: usage["cost"]["total"].as_f64().filter(|cost| *cost > 0.0),
        ..Used::default()
    }))
}

fn link(line: &[u8]) -> Option<Link> {
    let line = json::parse_members(line, &["id", "parentId", "message", "role"]).ok()?;
    let id = json::text(&line["id"])?;
    if line["message"]["role"] != "user" {
        return Some(Link::Line(id));
    }
    Some(Link::Prompt {
        turn: None,
        id: Some(id),
        follows: line.get("parentId").map(json::text),
    })
}
