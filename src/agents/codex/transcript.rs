//! Codex's transcripts: `sessions/YEAR/MONTH/DAY/rollout-TIME-SESSION.jsonl`, which it may later
//! compress or archive. A subagent's is one more of those.
//!
//! Its releases have told of an edit in three ways: as an item that completed, as the event
//! `patch_apply_end`, and as a mere call of `apply_patch` with its output. A file may have several
//! of them for one edit, under one id.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;

use super::messages::{APPROVAL, WRAPPERS, attached_plan};
use crate::agents::clean::plan_prompt;
use crate::agents::transcript::{Dialect, Link, Wanted, each_line, files_below, text_of, tokens};
use crate::agents::{Action, Command, Files, Record, Transcripts, patch, payload};
use crate::base::json::{self, Value};
use crate::base::platform;
use crate::dialogue::{CommandEnd, CommandStatus, DecisionKind};

/// The id of the work that a goal is. A session has one at a time.
const GOAL: &str = "goal";

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        for_turns: Wanted {
            needles: &[
                "\"event_msg\"",
                "\"turn_context\"",
                "\"session_meta\"",
                "\"call_id\"",
            ],
            members: &[],
        },
        for_counts: Wanted {
            needles: &["\"token_count\"", "\"turn_context\"", "\"session_meta\""],
            members: &[],
        },
        link,
        // Its hooks are skipped in silence until they are trusted.
        stand_in_for_hooks: true,
        ..Transcripts::new::<Reader>(folder, "sessions", list)
    }
}

fn list(folder: &Path) -> Vec<Files> {
    const ENDINGS: [&str; 2] = [".jsonl", ".jsonl.zst"];
    let mut paths = files_below(&folder.join("archived_sessions"), 0, &ENDINGS);
    paths.extend(files_below(&folder.join("sessions"), 3, &ENDINGS));
    // To resume a session, Codex unpacks it beside the compressed file.
    paths.dedup_by(|later, earlier| later.with_extension("") == *earlier);
    paths.into_iter().map(Files::from).collect()
}

/// The text of the plan that was proposed last in a transcript.
pub(super) fn last_plan(transcript: &Path) -> Result<Option<String>> {
    let mut plan = None;
    each_line(transcript, 0, |_, line| {
        if line.contains_str("\"type\":\"Plan\"")
            && let Ok(line) = json::parse::<Value>(line)
        {
            plan = json::text(&line["payload"]["item"]["text"]).or(plan.take());
        }
        ControlFlow::Continue(())
    })?;
    Ok(plan)
}

#[derive(Default)]
struct Reader {
    /// The id of the turn under way. Earlier releases give it only at the turn's start.
    turn: Option<String>,
    /// The plan that was proposed last.
    plan: Option<String>,
    goal: Option<String>,
    /// Whether no turn has worked on `goal` yet.
    is_goal_new: bool,
    /// The calls that have no output yet, by id.
    calls: HashMap<String, OpenCall>,
}

enum OpenCall {
    Patch(String),
    Command,
    /// The questions, each with its id.
    Questions(Vec<(String, String)>),
}

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        let payload = &line["payload"];
        let kind = payload["type"].as_str().or(line["type"].as_str());
        match kind.unwrap_or_default() {
            "session_meta" => read_session(payload, records),
            "turn_context" => {
                records.extend(json::text(&payload["model"]).map(Record::Model));
                records.push(folder(&payload["cwd"]));
            }
            "thread_goal_updated" => self.read_goal(payload),
            "task_started" => self.start_turn(payload, records),
            "task_complete" => records.push(Record::Ended),
            "turn_aborted" => records.push(Record::Interrupted),
            "error" => records.push(Record::Failed),
            "agent_reasoning" => records.push(Record::Thinking),
            "item_completed" => self.read_item(payload, records),
            "user_message" => self.read_message(json::str(&payload["message"]), payload, records),
            "agent_message" => {
                records.extend(
                    json::text(&payload["message"]).map(|text| Record::Reply { id: None, text }),
                );
            }
            "token_count" if payload["info"].is_object() => read_usage(&payload["info"], records),
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.read_call(payload, records);
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.read_output(payload, records);
            }
            "patch_apply_end" => {
                self.read_changes(
                    &payload["call_id"],
                    payload["success"] == true,
                    payload,
                    records,
                );
            }
            _ => {}
        }
    }
}

impl Reader {
    /// A goal's record is written again as it uses tokens. One that is set during a turn is the
    /// model's.
    fn read_goal(&mut self, payload: &Value) {
        let goal = json::text(&payload["goal"]["objective"]);
        let is_changed = self.goal.is_some() && self.goal != goal;
        let is_fresh = payload["goal"]["tokensUsed"] == 0 && self.goal.is_none();
        self.is_goal_new |= payload["turnId"].is_null() && (is_changed || is_fresh);
        self.goal = goal;
    }

    fn start_turn(&mut self, payload: &Value, records: &mut Vec<Record>) {
        self.turn = json::text(&payload["turn_id"]);
        let turn = self.turn.clone();
        match payload["turn_attribution"]["turn_trigger"].as_str() {
            Some("goal") if std::mem::take(&mut self.is_goal_new) => {
                let prompt = self.goal.as_ref().map(|goal| format!("/goal {goal}"));
                records.push(Record::Message { turn, prompt });
                records.push(Record::StartsWork(GOAL.to_owned()));
            }
            Some("goal") => {
                let work = Some(GOAL.to_owned());
                records.push(Record::Resumes { turn, work });
            }
            _ => records.push(Record::Message { turn, prompt: None }),
        }
        records.push(Record::Thinking);
    }

    fn read_message(&mut self, text: &str, payload: &Value, records: &mut Vec<Record>) {
        let plan = if text == APPROVAL {
            self.plan.take()
        } else {
            attached_plan(text)
        };
        records.push(Record::Message {
            turn: json::text(&payload["turn_id"]).or(self.turn.clone()),
            prompt: plan
                .map(|plan| plan_prompt(&plan))
                .or_else(|| WRAPPERS.clean(text)),
        });
    }

    /// Most models call tools from scripts, so only the items say what was done.
    fn read_item(&mut self, payload: &Value, records: &mut Vec<Record>) {
        let item = &payload["item"];
        let id = json::text(&item["id"]);
        let text = text_of(&item["content"]);
        match json::str(&item["type"]) {
            "UserMessage" => self.read_message(&text.unwrap_or_default(), payload, records),
            "AgentMessage" => records.extend(text.map(|text| Record::Reply { id, text })),
            "Reasoning" => records.push(Record::Thinking),
            "Plan" => {
                self.plan = json::text(&item["text"]);
                records.extend(self.plan.clone().map(|text| Record::Reply { id, text }));
            }
            "FileChange" => {
                self.read_changes(&item["id"], item["status"] == "completed", item, records);
            }
            "CommandExecution" => {
                let end = match (json::str(&item["status"]), item["exit_code"].as_i64()) {
                    ("declined", _) => CommandStatus::Refused.into(),
                    (status, code) => CommandEnd::reported(status == "failed", code),
                };
                self.calls.remove(json::str(&item["id"]));
                records.push(folder(&item["cwd"]));
                records.push(command(id.clone(), &item["command"]));
                records.extend(id.map(|id| Record::CommandEnd(id, end)));
            }
            _ => {}
        }
    }

    fn read_changes(
        &mut self,
        id: &Value,
        is_done: bool,
        holder: &Value,
        records: &mut Vec<Record>,
    ) {
        let Some(changes) = holder["changes"].as_object() else {
            return;
        };
        self.calls.remove(json::str(id));
        if !is_done {
            return;
        }
        let mut edits = Vec::new();
        for (path, change) in changes {
            let path = change["move_path"].as_str().unwrap_or(path);
            let content = json::str(&change["content"]);
            edits.push(match json::str(&change["type"]) {
                "add" => Action::edit(path, "", content),
                "delete" => Action::edit(path, content, ""),
                _ => patch::unified(path, json::str(&change["unified_diff"])),
            });
        }
        add_edits(json::str(id), edits, records);
    }

    fn read_call(&mut self, payload: &Value, records: &mut Vec<Record>) {
        let id = json::str(&payload["call_id"]);
        let name = payload["name"].as_str().unwrap_or("shell");
        let text = payload["arguments"].as_str().or(payload["input"].as_str());
        let text = text.unwrap_or_default();
        // Of a script, the first tool that it calls is shown. Its arguments are as a rule JSON.
        let scripted = text
            .split_once("tools.")
            .and_then(|(_, call)| call.split_once('('));
        let (shown_name, text) = match scripted {
            Some(call) if name == "exec" => call,
            _ => (name, text),
        };
        let input = match serde_json::Deserializer::from_str(text).into_iter().next() {
            Some(Ok(input)) => input,
            _ if payload["action"].is_object() => payload["action"].clone(),
            _ => Value::from(text),
        };
        let patched = patch::files(json::str(&input)).pop();
        let target = patched.map(|file| Value::from(file.path.to_string_lossy()));
        records.push(Record::tool(
            &payload["call_id"],
            shown_name,
            target.as_ref().unwrap_or(&input),
        ));
        records.extend(Record::todos(&input["plan"], "step"));

        let texts = json::strings(&input);
        let call = match name {
            "exec" => return,
            "request_user_input" => OpenCall::Questions(questions(&input)),
            // Earlier models send a patch through the shell too.
            _ if let Some(patch) = texts.iter().find(|text| text.contains("*** Begin Patch")) => {
                OpenCall::Patch((*patch).to_owned())
            }
            "shell" | "shell_command" | "exec_command" => {
                let words = input.get("cmd").unwrap_or(&input["command"]);
                if input["workdir"].is_string() {
                    records.push(folder(&input["workdir"]));
                }
                records.push(command(Some(id.to_owned()), words));
                OpenCall::Command
            }
            _ => return,
        };
        self.calls.insert(id.to_owned(), call);
    }

    fn read_output(&mut self, payload: &Value, records: &mut Vec<Record>) {
        let id = json::str(&payload["call_id"]);
        records.push(Record::ToolEnd(id.to_owned()));
        let Some(call) = self.calls.remove(id) else {
            return;
        };
        let output = text_of(&payload["output"]).unwrap_or_default();
        // Some releases give an object in the string, and others plain text.
        let details: Value = json::parse(output.as_bytes()).unwrap_or(Value::Null);
        match call {
            OpenCall::Patch(patch) if output.contains("Success. Updated the following files") => {
                add_edits(id, patch::edits(&patch), records);
            }
            OpenCall::Patch(_) => {}
            OpenCall::Command => {
                let heading = output.split("Output:").next().unwrap_or_default();
                let code = details["metadata"]["exit_code"]
                    .as_i64()
                    .or_else(|| payload::number_after("Exit code:", heading))
                    .or_else(|| payload::number_after("exited with code", heading));
                records.extend(
                    code.map(|code| Record::CommandEnd(id.to_owned(), CommandEnd::exited(code))),
                );
            }
            OpenCall::Questions(questions) => {
                for (key, question) in questions {
                    let answer = json::strings(&details["answers"][key]).join(", ");
                    records.push(Record::decision(DecisionKind::Answer, &question, &answer));
                }
            }
        }
    }
}

fn read_session(payload: &Value, records: &mut Vec<Record>) {
    records.push(Record::session(&payload["id"], &payload["cwd"]));
    records.extend(json::text(&payload["git"]["branch"]).map(Record::Branch));
    let parents = [
        &payload["source"]["subagent"]["thread_spawn"]["parent_thread_id"],
        &payload["parent_thread_id"],
    ];
    let root = Some(&payload["session_id"]).filter(|root| **root != payload["id"]);
    let fork = json::text(&payload["forked_from_id"]);
    match (parents.into_iter().find_map(json::text), fork) {
        (Some(parent), _) => records.push(Record::SubagentOf(parent)),
        (None, Some(original)) => records.push(Record::ForkOf(original)),
        (None, None) => records.extend(root.and_then(json::text).map(Record::SubagentOf)),
    }
}

/// A count is repeated with the same running total when nothing new was used.
fn read_usage(info: &Value, records: &mut Vec<Record>) {
    const NAMES: [&str; 4] = [
        "input_tokens",
        "output_tokens",
        "cached_input_tokens",
        "cache_write_input_tokens",
    ];
    let last = &info["last_token_usage"];
    let id = info["total_token_usage"].to_string();
    let used = tokens(last, NAMES).without_cached_input();
    records.extend(info["model_context_window"].as_u64().map(Record::Window));
    records.push(Record::usage(
        Some(id),
        used,
        &last["reasoning_output_tokens"],
    ));
}

/// The record of a working folder, which may be given as a URL.
fn folder(cwd: &Value) -> Record {
    let cwd = json::text(cwd).map(|cwd| match cwd.strip_prefix("file://") {
        Some(path) => {
            let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
            platform::path_of_url(&path).to_string_lossy().into_owned()
        }
        None => cwd,
    });
    Record::Session { id: None, cwd }
}

/// A command is one text, or the arguments of the shell that runs it.
fn command(id: Option<String>, words: &Value) -> Record {
    let text = match json::strings(words)[..] {
        [text] | [_, "-c" | "-lc", text] | [.., "-Command", text] => text.to_owned(),
        ref words => shell_words::join(words),
    };
    Record::action(id, "Bash", Action::Command(Command::for_system_shell(text)))
}

fn add_edits(call: &str, edits: Vec<Action>, records: &mut Vec<Record>) {
    for (index, edit) in edits.into_iter().enumerate() {
        let id = (!call.is_empty()).then(|| format!("{call} {index}"));
        records.push(Record::action(id, "apply_patch", edit));
    }
}

fn questions(input: &Value) -> Vec<(String, String)> {
    let asked = json::items(&input["questions"]).iter();
    asked
        .filter_map(|one| Some((json::text(&one["id"])?, json::text(&one["question"])?)))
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
        "thread_rolled_back" => {
            let count = payload["num_turns"].as_u64()?;
            Some(Link::RewindBy(count.try_into().ok()?))
        }
        _ => None,
    }
}
