//! Qwen Code's transcripts: `projects/FOLDER/chats/SESSION.jsonl`, with those of its subagents in
//! `projects/FOLDER/subagents/SESSION`.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::agents::gemini::tools::{self, SHELL, WRAPPERS};
use crate::agents::transcript::{Dialect, Link, Wanted, counts, logs_below, text_of};
use crate::agents::{Action, Command, Files, Record, Transcripts, payload};
use crate::base::json::{self, Value};
use crate::dialogue::{CommandStatus, DecisionKind};

pub(super) const EDIT_TOOLS: [&str; 3] = ["write_file", "edit", "notebook_edit"];
const TOKEN_NAMES: [&str; 4] = [
    "promptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "cachedContentTokenCount",
];

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        for_turns: Wanted {
            needles: &["\"role\""],
            members: &[],
        },
        for_counts: Wanted {
            needles: &["\"usageMetadata\""],
            members: &[],
        },
        has_unique_ids: true,
        link,
        ..Transcripts::new::<Reader>(folder, "projects", list)
    }
}

fn list(folder: &Path) -> Vec<Files> {
    let mut sessions = Vec::new();
    for path in logs_below(&folder.join("projects"), 2) {
        if let Some(subagents) = subagents_folder(&path) {
            let mut files = Files::from(path);
            files.paths.extend(logs_below(&subagents, 0));
            sessions.push(files);
        }
    }
    sessions
}

/// The transcript of a `subagent` of the session that has the transcript `parents`.
pub(super) fn of_subagent(parents: &Path, subagent: &str) -> Option<PathBuf> {
    Some(subagents_folder(parents)?.join(format!("agent-{subagent}.jsonl")))
}

fn subagents_folder(transcript: &Path) -> Option<PathBuf> {
    let chats = transcript
        .parent()
        .filter(|folder| folder.ends_with("chats"))?;
    Some(
        chats
            .with_file_name("subagents")
            .join(transcript.file_stem()?),
    )
}

#[derive(Default)]
struct Reader {
    /// The input of each call that has no result yet, by id.
    inputs: HashMap<String, Value>,
}

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        records.push(Record::session(&line["sessionId"], &line["cwd"]));
        records.extend(json::text(&line["forkedFrom"]["sessionId"]).map(Record::ForkOf));
        records.extend(json::text(&line["gitBranch"]).map(Record::Branch));
        match json::str(&line["type"]) {
            "user" => records.extend(message(line)),
            "assistant" => self.read_response(line, records),
            "tool_result" => {
                for part in json::items(&line["message"]["parts"]) {
                    self.read_result(&part["functionResponse"], &line["toolCallResult"], records);
                }
            }
            _ => {}
        }
    }
}

impl Reader {
    fn read_response(&mut self, line: &Value, records: &mut Vec<Record>) {
        let id = json::text(&line["uuid"]);
        let parts = &line["message"]["parts"];
        records.extend(json::text(&line["model"]).map(Record::Model));
        if line["usageMetadata"].is_object() {
            let counted = counts(&line["usageMetadata"], TOKEN_NAMES);
            records.push(Record::Usage(tools::used(id.clone(), counted)));
        }
        let text = text_of(parts);
        let mut is_last_word = text.is_some();
        records.extend(text.map(|text| Record::Reply { id, text }));
        for call in json::items(parts)
            .iter()
            .filter_map(|part| part.get("functionCall"))
        {
            is_last_word = false;
            records.push(Record::tool(
                &call["id"],
                json::str(&call["name"]),
                &call["args"],
            ));
            records.extend(Record::todos(&call["args"]["todos"], "content"));
            self.inputs
                .insert(json::str(&call["id"]).to_owned(), call["args"].clone());
        }
        if is_last_word {
            records.push(Record::Ended);
        }
    }

    fn read_result(&mut self, result: &Value, details: &Value, records: &mut Vec<Record>) {
        let Some(id) = json::text(&result["id"]) else {
            return;
        };
        let tool = json::str(&result["name"]);
        let input = self.inputs.remove(&id).unwrap_or(Value::Null);
        let error = result["response"]["error"].as_str();
        let report = error.unwrap_or(json::str(&result["response"]["output"]));
        let shown = &details["resultDisplay"];
        let is_cancelled = details["status"] == "cancelled";
        records.push(Record::ToolEnd(id.clone()));
        match tool {
            SHELL => {
                let command = Command::for_system_shell(json::str(&input["command"]).to_owned());
                let end = if is_cancelled {
                    CommandStatus::Interrupted.into()
                } else {
                    tools::command_end(&input, report, error.is_some())
                };
                records.push(Record::action(
                    Some(id.clone()),
                    tool,
                    Action::Command(command),
                ));
                records.push(Record::CommandEnd(id, end));
            }
            _ if error.is_some() => {}
            "ask_user_question" => {
                for one in json::items(&shown["answers"]) {
                    let question = json::str(&one["question"]);
                    let answer = json::str(&one["answer"]);
                    records.push(Record::decision(DecisionKind::Answer, question, answer));
                }
            }
            "exit_plan_mode" if report.starts_with("User approved") => {
                records.push(Record::decision(
                    DecisionKind::Plan,
                    "",
                    json::str(&input["plan"]),
                ));
            }
            _ if EDIT_TOOLS.contains(&tool) => {
                let edit = tools::past_edit(tool, &input, shown);
                records.extend(edit.map(|edit| Record::action(Some(id), tool, edit)));
            }
            _ if !tool.starts_with("mcp__") && payload::unknown_edit(&input).is_some() => {
                records.push(Record::UnknownEdit(tool.to_owned()));
            }
            _ => {}
        }
        if is_cancelled {
            records.push(Record::Interrupted);
        }
    }
}

/// The record of a line in the user's place.
fn message(line: &Value) -> Option<Record> {
    let typed = json::text(&line["systemPayload"]["displayText"]);
    let typed = typed.or_else(|| text_of(&line["message"]["parts"]))?;
    let turn = json::text(&line["uuid"]);
    match line["subtype"].as_str() {
        None => Some(Record::Message {
            turn,
            prompt: Some(WRAPPERS.clean(&typed)?),
        }),
        Some("mid_turn_user_message") => WRAPPERS.clean(&typed).map(Record::Aside),
        // A schedule, a goal or a notice of a task.
        Some(_) => Some(Record::Resumes { turn, work: None }),
    }
}

/// Each line names the one that it follows.
fn link(line: &[u8]) -> Option<Link> {
    const MEMBERS: [&str; 4] = ["uuid", "parentUuid", "type", "subtype"];
    let line = json::parse_members(line, &MEMBERS).ok()?;
    let id = json::text(&line["uuid"])?;
    if line["type"] != "user" || !line["subtype"].is_null() {
        return Some(Link::Line(id));
    }
    Some(Link::Prompt {
        turn: None,
        id: Some(id),
        follows: line.get("parentUuid").map(json::text),
    })
}
