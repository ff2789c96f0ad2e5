//! Claude Code's transcripts: `projects/FOLDER/SESSION.jsonl`, with those of its subagents below
//! `SESSION/subagents`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::events::{EDIT_TOOLS, EditInput, SHELLS, failure};
use super::messages::WRAPPERS;
use crate::agents::clean::{finished_task, plan_prompt};
use crate::agents::transcript::{Dialect, Link, Wanted, logs_below, text_of, tokens};
use crate::agents::{Action, Command, Files, Record, Todo, Transcripts, Used, patch, payload};
use crate::base::json::{self, Value};
use crate::cost::Billing;
use crate::dialogue::{CommandEnd, CommandStatus, DecisionKind};

const TOKEN_NAMES: [&str; 4] = [
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
];
/// How deep below `subagents` the transcripts of a workflow's agents lie.
const SUBAGENT_DEPTH: usize = 2;

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        for_turns: Wanted {
            needles: &[
                "\"user\"",
                "\"assistant\"",
                "\"turn_duration\"",
                "\"queued_command\"",
            ],
            members: &[],
        },
        for_counts: Wanted {
            needles: &["\"usage\""],
            members: &[
                "type",
                "timestamp",
                "sessionId",
                "requestId",
                "cwd",
                "costUSD",
                "message",
                "id",
                "model",
                "usage",
                "iterations",
                "input_tokens",
                "output_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
                "cache_creation",
                "ephemeral_1h_input_tokens",
                "speed",
            ],
        },
        link,
        has_unique_ids: true,
        ..Transcripts::new::<Reader>(folder, "projects", list)
    }
}

fn list(folder: &Path) -> Vec<Files> {
    let mut sessions = Vec::new();
    for path in logs_below(&folder.join("projects"), 1) {
        let subagents = path.with_extension("").join("subagents");
        let mut files = Files::from(path);
        if subagents.is_dir() {
            for depth in 0..=SUBAGENT_DEPTH {
                files.paths.extend(logs_below(&subagents, depth));
            }
        }
        sessions.push(files);
    }
    sessions
}

#[derive(Default)]
struct Reader {
    /// The calls that have no result yet, by id.
    calls: HashMap<String, OpenCall>,
    /// For a response with no id of a request: what its lines share, and the time of the first.
    relayed_response: Option<(String, String)>,
}

#[derive(Default)]
struct OpenCall {
    tool: String,
    /// What it will have written, if it succeeds.
    edits: Vec<Action>,
    is_unknown_edit: bool,
}

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        records.push(Record::session(&line["sessionId"], &line["cwd"]));
        records.extend(json::text(&line["forkedFrom"]["sessionId"]).map(Record::ForkOf));
        records.extend(json::text(&line["gitBranch"]).map(Record::Branch));
        let blocks = json::items(&line["message"]["content"]);
        match json::str(&line["type"]) {
            "user" if blocks.iter().any(is_result) => {
                for block in blocks.iter().filter(|block| is_result(block)) {
                    self.read_result(line, block, records);
                }
            }
            "user" => read_message(line, records),
            "assistant" => self.read_response(line, records),
            "attachment" if line["attachment"]["type"] == "queued_command" => {
                let typed = text_of(&line["attachment"]["prompt"]).unwrap_or_default();
                let origin = &line["attachment"]["origin"]["kind"];
                if origin.is_null() || origin == "human" {
                    records.extend(WRAPPERS.clean(&typed).map(Record::Aside));
                }
            }
            "system" if line["subtype"] == "turn_duration" => records.push(Record::Ended),
            _ => {}
        }
    }
}

impl Reader {
    /// A response takes a line for each block of its content, and each repeats its id and usage.
    fn read_response(&mut self, line: &Value, records: &mut Vec<Record>) {
        let message = &line["message"];
        let text = text_of(&message["content"]);
        let has_stopped = text.is_some()
            && ["end_turn", "stop_sequence", "refusal"]
                .contains(&json::str(&message["stop_reason"]));
        // The program's own notices are responses of this model.
        if message["model"] != "<synthetic>" {
            records.extend(json::text(&message["model"]).map(Record::Model));
            records.extend(text.map(|text| Record::Reply { id: None, text }));
            self.read_usage(line, records);
        }
        for block in json::items(&message["content"]) {
            match json::str(&block["type"]) {
                "thinking" | "redacted_thinking" => records.push(Record::Thinking),
                "tool_use" => self.read_call(block, records),
                _ => {}
            }
        }
        if line["isApiErrorMessage"] == true {
            records.push(Record::Failed);
        } else if has_stopped {
            records.push(Record::Ended);
        }
    }

    fn read_usage(&mut self, line: &Value, records: &mut Vec<Record>) {
        let usage = &line["message"]["usage"];
        if !usage.is_object() {
            return;
        }
        let id = self.response_id(line);
        // An advisor is another model, and its tokens are not part of the response's own.
        for (index, step) in json::items(&usage["iterations"]).iter().enumerate() {
            if step["type"] == "advisor_message" {
                records.push(Record::Usage(Used {
                    id: id.as_ref().map(|id| format!("{id} advisor {index}")),
                    model: json::text(&step["model"]),
                    tokens: tokens(step, TOKEN_NAMES),
                    ..Used::default()
                }));
            }
        }
        let reasoning = &usage["output_tokens_details"]["thinking_tokens"];
        records.push(Record::Usage(Used {
            id,
            model: None,
            tokens: tokens(usage, TOKEN_NAMES),
            reasoning: reasoning.as_u64().unwrap_or(0),
            cost: line["costUSD"].as_f64(),
            billing: Billing {
                hour_cache_write: usage["cache_creation"]["ephemeral_1h_input_tokens"]
                    .as_u64()
                    .unwrap_or(0),
                is_fast: usage["speed"] == "fast",
            },
        }));
    }

    /// What the lines of one response share, and their copies in a resumed session too.
    ///
    /// A relay may give every response the same id, and no id of a request. Lines in a row are then
    /// one response if the model read as much for each.
    fn response_id(&mut self, line: &Value) -> Option<String> {
        let id = line["message"]["id"].as_str()?;
        if let Some(request) = line["requestId"].as_str() {
            return Some(format!("{id} {request}"));
        }
        let sent = tokens(&line["message"]["usage"], TOKEN_NAMES).sent();
        let shared = format!("{id} {sent}");
        self.relayed_response.take_if(|(known, _)| *known != shared);
        let (shared, first_time) = self
            .relayed_response
            .get_or_insert_with(|| (shared, json::str(&line["timestamp"]).to_owned()));
        Some(format!("{shared} {first_time}"))
    }

    fn read_call(&mut self, block: &Value, records: &mut Vec<Record>) {
        let tool = json::str(&block["name"]);
        let input = &block["input"];
        let id = json::text(&block["id"]);
        let mut call = OpenCall {
            tool: tool.to_owned(),
            ..OpenCall::default()
        };
        records.push(Record::tool(&block["id"], tool, input));
        match tool {
            "TodoWrite" => records.extend(Record::todos(&input["todos"], "content")),
            "TaskUpdate" => {
                let todo = Todo::new(&input["taskId"], &input["subject"], &input["status"]);
                records.push(Record::Todo(todo));
            }
            _ if SHELLS.contains(&tool) => {
                let command = Command::for_shell(tool, json::str(&input["command"]).to_owned());
                records.push(Record::action(id.clone(), tool, Action::Command(command)));
            }
            _ if EDIT_TOOLS.contains(&tool) => call.edits = edits_of(input).unwrap_or_default(),
            _ if tool.starts_with("mcp__") => {}
            _ => call.is_unknown_edit = payload::unknown_edit(input).is_some(),
        }
        self.calls.extend(id.map(|id| (id, call)));
    }

    fn read_result(&mut self, line: &Value, block: &Value, records: &mut Vec<Record>) {
        let id = json::str(&block["tool_use_id"]).to_owned();
        let call = self.calls.remove(&id).unwrap_or_default();
        let result = &line["toolUseResult"];
        records.push(Record::ToolEnd(id.clone()));
        if block["is_error"] == true {
            let error = text_of(&block["content"]).unwrap_or_default();
            let end = read_error(line, &call.tool, &error, records);
            records.push(Record::CommandEnd(id, end));
            return;
        }
        let status = if result["backgroundTaskId"].is_string() {
            CommandStatus::Background
        } else {
            CommandStatus::Ok
        };
        records.push(Record::CommandEnd(id, status.into()));

        // A subagent's results have no details, and only the call says what was written.
        let edits = shown_edit(result).map_or(call.edits, |edit| vec![edit]);
        let tool = if call.tool.is_empty() {
            "Edit"
        } else {
            &call.tool
        };
        records.extend(
            edits
                .into_iter()
                .map(|edit| Record::action(None, tool, edit)),
        );
        if call.is_unknown_edit {
            records.push(Record::UnknownEdit(call.tool.clone()));
        }
        read_details(&call.tool, result, records);
    }
}

fn is_result(block: &Value) -> bool {
    block["type"] == "tool_result"
}

fn read_message(line: &Value, records: &mut Vec<Record>) {
    let turn = json::text(&line["promptId"]);
    let Some(text) = text_of(&line["message"]["content"]) else {
        return;
    };
    if line["turnOrigin"] == "scheduled" || text.starts_with("<task-notification") {
        let work = json::text(&line["scheduledTaskId"]).or_else(|| finished_task(&text));
        records.push(Record::Resumes { turn, work });
        return;
    }
    // What the program adds by itself, such as the expansion of a command, is in such lines too.
    if line["isMeta"] == true || line["isCompactSummary"] == true {
        return;
    }
    // A plan that is approved with a cleared context opens a session, with a path of this machine.
    let plan = json::text(&line["planContent"]).map(|plan| plan_prompt(&plan));
    let prompt = plan.or_else(|| WRAPPERS.clean(&text));
    records.push(Record::Message { turn, prompt });
    if let Some(feedback) = line["planFeedback"].as_str() {
        records.push(Record::decision(DecisionKind::Feedback, "", feedback));
    }
    if text.starts_with("[Request interrupted by user") {
        records.push(Record::Interrupted);
    } else if text.starts_with("<local-command-std") {
        // A command such as `/model` is answered by the program itself.
        records.push(Record::Ended);
    }
}

/// Reads the `error` of a call of `tool`, which may be the person's refusal.
fn read_error(line: &Value, tool: &str, error: &str, records: &mut Vec<Record>) -> CommandEnd {
    let is_rejected = line["toolUseResult"] == "User rejected tool use"
        || error.starts_with("The user doesn't want to");
    if !is_rejected {
        return failure(error);
    }
    let quoted = error.split_once("the user said:").map(|(_, said)| said);
    match line["userFeedback"].as_str().or(quoted) {
        Some(said) if tool == "ExitPlanMode" => {
            records.push(Record::decision(DecisionKind::Feedback, "", said));
        }
        Some(said) => records.push(Record::decision(DecisionKind::Refusal, tool, said)),
        // With no words of the person's, the turn stops.
        None => records.push(Record::Interrupted),
    }
    if line["toolCallEnded"] == "stopped_during_run" {
        CommandStatus::Interrupted.into()
    } else {
        CommandStatus::Refused.into()
    }
}

/// Reads what the `result` of a `tool` that succeeded says of the conversation.
fn read_details(tool: &str, result: &Value, records: &mut Vec<Record>) {
    match tool {
        "AskUserQuestion" => {
            for (question, answer) in result["answers"].as_object().into_iter().flatten() {
                let mut words = json::strings(answer);
                words.extend(result["annotations"][question]["notes"].as_str());
                records.push(Record::decision(
                    DecisionKind::Answer,
                    question,
                    &words.join(", "),
                ));
            }
        }
        "ExitPlanMode" if result["isAgent"] != true => {
            records.push(Record::decision(
                DecisionKind::Plan,
                "",
                json::str(&result["plan"]),
            ));
        }
        "CronCreate" => records.extend(json::text(&result["id"]).map(Record::StartsWork)),
        _ => {}
    }
    for id in [&result["agentId"], &result["backgroundTaskId"]] {
        records.extend(json::text(id).map(Record::StartsWork));
    }
    let task = &result["task"];
    if task["subject"].is_string() {
        records.push(Record::Todo(Todo::new(
            &task["id"],
            &task["subject"],
            &task["status"],
        )));
    }
}

/// The transcript leaves out the text of a larger file, and always has the patch. Patches show tabs
/// as spaces, which matching does not mind.
fn shown_edit(result: &Value) -> Option<Action> {
    let path = result["filePath"].as_str()?;
    if result["type"] == "create" {
        return Some(Action::edit(path, "", result["content"].as_str()?));
    }
    let hunks = result["structuredPatch"].as_array()?;
    let lines = hunks.iter().flat_map(|hunk| json::strings(&hunk["lines"]));
    Some(patch::edit(path, lines))
}

/// The edits that the `input` of an edit tool asks for.
fn edits_of(input: &Value) -> Option<Vec<Action>> {
    let input: EditInput = payload::read(input).ok()?;
    let path = input.path().ok()?;
    if let Some(content) = &input.content {
        return Some(vec![Action::edit(path, "", content)]);
    }
    let replacements = input.replacements()?.into_iter();
    Some(
        replacements
            .map(|(old, new, _)| Action::edit(path, old, new))
            .collect(),
    )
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
