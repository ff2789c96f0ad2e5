//! Copilot CLI's transcripts: `session-state/SESSION/events.jsonl`. The lines of its subagents are
//! among the session's own. Copilot in VS Code writes the same kinds of line, with less in them.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::agents::clean::Wrappers;
use crate::agents::transcript::{Dialect, Wanted, logs_below, tokens};
use crate::agents::{Action, Command, Files, Record, Transcripts, Used, patch, payload};
use crate::base::json::{self, Value};
use crate::dialogue::{CommandEnd, CommandStatus, DecisionKind};

pub(in crate::agents) const WRAPPERS: Wrappers = Wrappers {
    injected: &["<system_notification"],
    elements: &["current_datetime"],
    typed: |_| None,
};

pub(super) fn in_folder(folder: PathBuf) -> Transcripts {
    Transcripts {
        for_turns: Wanted {
            needles: &[".message\"", "\"session.", "\"tool.execution_", "\"abort\""],
            members: &[],
        },
        for_counts: Wanted {
            needles: &[".message\"", "\"session."],
            members: &[],
        },
        end_mark: Some("\"agentStop\""),
        ..Transcripts::new::<Reader>(folder, "session-state", list)
    }
}

fn list(folder: &Path) -> Vec<Files> {
    let logs = logs_below(&folder.join("session-state"), 1);
    logs.into_iter().map(Files::from).collect()
}

/// How a command ended, by the last line of the `report` that the model got.
pub(super) fn command_end(report: &str, has_failed: bool) -> CommandEnd {
    let last_line = report.trim_end().lines().next_back().unwrap_or_default();
    let code = payload::number_after("with exit code", last_line);
    if code.is_none() && last_line.starts_with("<command ") {
        return CommandStatus::Background.into();
    }
    CommandEnd::reported(has_failed, code)
}

#[derive(Default)]
pub(in crate::agents) struct Reader {
    /// The tool and the input of each call that has no result yet, by id.
    calls: HashMap<String, (String, Value)>,
}

impl Dialect for Reader {
    fn read(&mut self, line: &Value, records: &mut Vec<Record>) {
        let data = &line["data"];
        let id = json::text(&line["id"]);
        let is_subagents = line["agentId"].is_string();
        match json::str(&line["type"]) {
            "session.start" | "session.resume" => {
                records.push(Record::session(&data["sessionId"], &data["context"]["cwd"]));
                records.extend(json::text(&data["context"]["branch"]).map(Record::Branch));
            }
            "session.usage_record" => records.push(usage(id, &data["usage"])),
            "tool.execution_start" => self.read_call(data, records),
            "tool.execution_complete" => self.read_result(data, records),
            _ if is_subagents => {}
            "user.message" => records.extend(message(id, data)),
            "assistant.message" => {
                records.extend(json::text(&data["model"]).map(Record::Model));
                records.extend(json::text(&data["content"]).map(|text| Record::Reply { id, text }));
                if json::items(&data["toolRequests"]).is_empty() {
                    records.push(Record::Ended);
                }
            }
            "abort" => records.push(Record::Interrupted),
            "session.error" => records.push(Record::Failed),
            _ => {}
        }
    }
}

impl Reader {
    fn read_call(&mut self, data: &Value, records: &mut Vec<Record>) {
        let id = json::str(&data["toolCallId"]).to_owned();
        let tool = json::str(&data["toolName"]);
        let input = &data["arguments"];
        records.push(Record::tool(&data["toolCallId"], tool, input));
        if matches!(tool, "bash" | "powershell") {
            let command = Command::for_shell(tool, json::str(&input["command"]).to_owned());
            records.push(Record::action(
                Some(id.clone()),
                "Bash",
                Action::Command(command),
            ));
        }
        self.calls.insert(id, (tool.to_owned(), input.clone()));
    }

    fn read_result(&mut self, data: &Value, records: &mut Vec<Record>) {
        let id = json::str(&data["toolCallId"]).to_owned();
        let (tool, input) = self.calls.remove(&id).unwrap_or_default();
        let report = json::str(&data["result"]["content"]);
        let has_failed = data["success"] != true;
        records.push(Record::ToolEnd(id.clone()));
        if data["error"]["code"] == "denied" {
            records.push(Record::CommandEnd(id, CommandStatus::Refused.into()));
            if let Some((_, said)) =
                json::str(&data["error"]["message"]).split_once("User feedback:")
            {
                records.push(Record::decision(DecisionKind::Refusal, &tool, said));
            }
            return;
        }
        records.push(Record::CommandEnd(id, command_end(report, has_failed)));
        if has_failed {
            return;
        }
        records.extend(decision(&tool, &input, report));
        let diffs = json::str(&data["result"]["detailedContent"])
            .split("\ndiff --git ")
            .filter(|diff| diff.contains("\n@@"));
        for (edit, diff) in json::items(&data["fileEdits"]).iter().zip(diffs) {
            let edit = patch::unified(json::str(&edit["path"]), diff);
            records.push(Record::action(None, "Edit", edit));
        }
    }
}

fn message(turn: Option<String>, data: &Value) -> Option<Record> {
    let prompt = WRAPPERS.clean(json::str(&data["content"]));
    // No hook tells of a message that is typed during a turn.
    if data["delivery"] == "steering" {
        return prompt.map(Record::Aside);
    }
    Some(match prompt {
        Some(_) => Record::Message { turn, prompt },
        None => Record::Resumes { turn, work: None },
    })
}

fn usage(id: Option<String>, usage: &Value) -> Record {
    const NAMES: [&str; 4] = [
        "inputTokens",
        "outputTokens",
        "cacheReadTokens",
        "cacheWriteTokens",
    ];
    Record::Usage(Used {
        id,
        model: json::text(&usage["model"]),
        tokens: tokens(usage, NAMES).without_cached_input(),
        reasoning: usage["reasoningTokens"].as_u64().unwrap_or(0),
        ..Used::default()
    })
}

/// What the person decided in the dialog of `tool`, by the `report` that the model got.
fn decision(tool: &str, input: &Value, report: &str) -> Option<Record> {
    match tool {
        "ask_user" => {
            let question = input.get("message").unwrap_or(&input["question"]);
            let answer = report
                .strip_prefix("User responded:")
                .or(report.strip_prefix("User selected:"))?;
            Some(Record::decision(
                DecisionKind::Answer,
                json::str(question),
                answer,
            ))
        }
        "exit_plan_mode" if report.starts_with("Plan approved") => Some(Record::decision(
            DecisionKind::Plan,
            "",
            json::str(&input["summary"]),
        )),
        "exit_plan_mode" => {
            let (_, rest) = report.split_once("feedback:")?;
            let feedback = rest.trim_start().split("\n\n").next()?;
            Some(Record::decision(DecisionKind::Feedback, "", feedback))
        }
        _ => None,
    }
}
