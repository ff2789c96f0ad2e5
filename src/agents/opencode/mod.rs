//! OpenCode. It has plugins and no hook settings, so `plugin.ts` gathers its events and sends them
//! here.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::clean::COMMON;
use super::payload::{self, CommandInput, MaybeText};
use super::transcript::tokens;
use super::{
    Agent, Call, Command, Event, FileEdit, Habits, Hooks, Kind, Mcp, McpEntry, OwnFile, ShellEnd,
    TurnEnd, patch,
};
use crate::base::json::{self, Value};
use crate::base::platform;
use crate::dialogue::{CommandEnd, Decision, DecisionKind, EarlyEnd};

pub(super) struct OpenCode;

const EDIT_TOOLS: [&str; 5] = ["edit", "write", "multiedit", "apply_patch", "patch"];

/// What the plugin sends with every event.
#[derive(Deserialize)]
struct Common {
    event: String,
    session_id: String,
    /// The id of the message that started the turn.
    turn_id: MaybeText,
    subagent: MaybeText,
    cwd: MaybeText,
    model: MaybeText,
    text: MaybeText,
}

#[derive(Deserialize)]
struct ToolUse {
    tool: String,
    call_id: MaybeText,
}

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn habits(&self) -> Habits {
        Habits {
            resume_command: Some("opencode --session "),
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        let config = platform::env_path("XDG_CONFIG_HOME")
            .or_else(|| Some(platform::home()?.join(".config")));
        let folder = config.map(|config| config.join("opencode"));
        let server = |words: &[&str]| json!({"type": "local", "command": words});
        Some(Hooks {
            programs: &["opencode"],
            traces: &[".opencode", "opencode.json", "opencode.jsonc"],
            user_file: folder.as_ref().map(|folder| folder.join("plugins")),
            own_files: OwnFile::plugin(include_str!("plugin.ts")),
            mcp: Some(Mcp {
                project_file: "opencode.json",
                user_file: folder.map(|folder| folder.join("opencode.json")),
                entry: McpEntry::Json("mcp", server),
            }),
            ..Hooks::at(".opencode/plugins")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let common: Common = payload::read(payload)?;
        let kind = match common.event.as_str() {
            "prompt" if common.subagent.0.is_some() => Kind::SubagentStart,
            "prompt" => COMMON.event(common.text.as_str()),
            name @ ("before" | "after") => match tool_event(name == "before", payload)? {
                Some(kind) => kind,
                None => return Ok(None),
            },
            "refused" => {
                let tool = json::str(&payload["tool"]);
                Kind::Decided(vec![Decision::new(
                    DecisionKind::Refusal,
                    tool,
                    common.text.as_str(),
                )])
            }
            "idle" => {
                let names = ["input", "output", "cache_read", "cache_write"];
                Kind::TurnEnd(TurnEnd {
                    reply: common.text.0,
                    usage: Some(tokens(&payload["usage"], names)),
                    early: early_end(&payload["error"]),
                    ..TurnEnd::default()
                })
            }
            "end" => Kind::SessionEnd,
            _ => return Ok(None),
        };
        let mut event = Event {
            turn: common.turn_id.0,
            subagent: common.subagent.0,
            model: common.model.0,
            ..Event::new(common.session_id, common.cwd.0, kind)?
        };
        event.cwd.extend(payload["args"]["workdir"].as_str());
        event.warn_of_unknown_tool(&EDIT_TOOLS);
        Ok(Some(event))
    }
}

fn early_end(error: &Value) -> Option<EarlyEnd> {
    Some(match error.as_str()? {
        "MessageAbortedError" => EarlyEnd::Interrupted,
        _ => EarlyEnd::Failed,
    })
}

fn tool_event(is_start: bool, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::read(payload)?;
    let input = &payload["args"];
    let call = Call::new(tool.call_id.0, &tool.tool, input);
    let files = match call.tool.as_str() {
        "bash" if is_start => {
            let input: CommandInput = payload::member(payload, "args")?;
            return Ok(Some(Kind::ShellStart(
                call,
                Command::for_system_shell(input.command),
            )));
        }
        "bash" => {
            let end = payload["exit"].as_i64().map(CommandEnd::exited);
            return Ok(Some(Kind::ShellEnd(
                call,
                ShellEnd {
                    end,
                    ..ShellEnd::default()
                },
            )));
        }
        "question" if is_start => return Ok(None),
        "question" => return Ok(Some(Kind::Decided(answers(input, &payload["answers"])))),
        name if EDIT_TOOLS.contains(&name) => {
            let files = match json::text(&input["filePath"]) {
                Some(path) => vec![FileEdit::at(path)],
                None => patch::files(&json::strings(input).join("\n")),
            };
            ensure!(!files.is_empty(), "`args.filePath` is missing");
            files
        }
        _ => match payload::unknown_edit(input) {
            Some(file) => vec![file],
            None => return Ok(None),
        },
    };
    Ok(Some(Kind::edit(is_start, call, files)))
}

/// Each question in `input` has a list of what the person `chose` or typed.
fn answers(input: &Value, chosen: &Value) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for (asked, labels) in json::items(&input["questions"])
        .iter()
        .zip(json::items(chosen))
    {
        let answer = json::strings(labels).join(", ");
        decisions.push(Decision::new(
            DecisionKind::Answer,
            json::str(&asked["question"]),
            &answer,
        ));
    }
    decisions
}
