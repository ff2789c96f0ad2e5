//! Cline, as a command-line program and as an editor's extension. A hook is a script that is named
//! for its event.
//!
//! The program tells no hook of a prompt, and does not wait for the hooks at a turn's start and
//! end. So each event looks up in the transcript which turn it was sent in.

mod transcript;

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use self::transcript::{WRAPPERS, command_end, commands};
use super::payload::{self, MaybeText};
use super::{
    Agent, Call, Event, FileEdit, Habits, Hooks, Kind, OwnFile, ShellEnd, Transcripts, hook_line,
    patch,
};
use crate::base::json::{self, Value};
use crate::base::{clock, platform};
use crate::dialogue::EarlyEnd;

pub(super) struct Cline;

const EVENTS: [&str; 7] = [
    "TaskStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "TaskComplete",
    "TaskCancel",
    "TaskError",
];
const EDIT_TOOLS: [&str; 4] = ["editor", "apply_patch", "write_to_file", "replace_in_file"];
const SHELLS: [&str; 2] = ["run_commands", "execute_command"];
const SIGNATURE: &str = "# Written by git-agentnote, which `git agentnote deinit` removes.";

/// What every payload has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Common {
    hook_name: String,
    task_id: String,
    /// Only the program has one.
    session_context: Option<SessionContext>,
    timestamp: MaybeText,
    #[serde(default)]
    workspace_roots: Vec<String>,
    #[serde(rename = "agent_id")]
    agent_id: MaybeText,
    #[serde(rename = "parent_agent_id")]
    parent_agent_id: MaybeText,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionContext {
    root_session_id: String,
}

/// A tool's call or result, as the program tells of it or, under the aliases, the extension.
#[derive(Deserialize)]
struct ToolUse {
    id: MaybeText,
    #[serde(alias = "toolName")]
    name: String,
    #[serde(alias = "parameters")]
    input: Value,
}

#[derive(Deserialize)]
struct EditInput {
    #[serde(alias = "absolutePath")]
    path: String,
}

#[derive(Deserialize)]
struct Submission {
    prompt: String,
}

impl Agent for Cline {
    fn name(&self) -> &'static str {
        "cline"
    }

    fn habits(&self) -> Habits {
        Habits {
            resume_command: Some("cline --id "),
            ..Habits::default()
        }
    }

    fn hooks(&self) -> Option<Hooks> {
        Some(Hooks {
            programs: &["cline"],
            traces: &[".clinerules", ".cline"],
            user_file: platform::home().map(|home| home.join("Documents/Cline/Hooks")),
            own_files: scripts(self.name()),
            ..Hooks::at(".clinerules/hooks")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let common: Common = payload::read(payload)?;
        let Some(kind) = kind_of(&common, payload)? else {
            return Ok(None);
        };
        let has_transcript = common.session_context.is_some();
        let session = common
            .session_context
            .map(|context| context.root_session_id);
        let cwd = common.workspace_roots.into_iter().next();
        let mut event = Event::new(session.unwrap_or(common.task_id), cwd, kind)?;
        event.model = json::text(&payload["model"]["slug"]);
        let path = folder().map(|folder| transcript::path(&folder, event.session.as_str()));
        event.transcript = path.filter(|_| has_transcript);
        if common.parent_agent_id.0.is_some() {
            let own = format!("{}.messages.json", common.agent_id.as_str());
            event.transcript = event.transcript.map(|path| path.with_file_name(own));
            event.subagent = common.agent_id.0;
        } else if let Some(path) = &event.transcript {
            let sent: Timestamp = common
                .timestamp
                .as_str()
                .parse()
                .unwrap_or_else(|_| clock::now());
            event.turn = transcript::turn_at(path, sent);
        }
        event.warn_of_unknown_tool(&EDIT_TOOLS);
        Ok(Some(event))
    }

    fn answer(&self, _payload: &Value) -> &'static str {
        "{\"cancel\":false}"
    }

    fn offer(&self, _: &Value, _: &str, _: &str) -> Option<Value> {
        None
    }

    fn transcripts(&self) -> Option<Transcripts> {
        folder().map(transcript::in_folder)
    }
}

fn folder() -> Option<PathBuf> {
    let own = platform::env_path("CLINE_DIR").or_else(|| Some(platform::home()?.join(".cline")));
    platform::env_path("CLINE_DATA_DIR").or_else(|| Some(own?.join("data")))
}

/// The program runs every script that is named for an event, whatever its ending. A team may commit
/// those of both systems, so each does nothing on the other.
fn scripts(agent: &str) -> Vec<OwnFile> {
    let sh = format!(
        "#!/bin/sh\n{SIGNATURE}\n[ \"$OS\" = Windows_NT ] && exit 0\n{}\n",
        hook_line::for_sh(agent)
    );
    let powershell = format!(
        "{SIGNATURE}\nif ($env:OS -ne 'Windows_NT') {{ exit 0 }}\n{}\n",
        hook_line::for_powershell(agent)
    );
    let mut scripts = Vec::new();
    for event in EVENTS {
        for (ending, text, is_posix) in [("", &sh, true), (".ps1", &powershell, false)] {
            scripts.push(OwnFile {
                name: format!("{event}{ending}"),
                text: text.clone(),
                is_script: true,
                is_for_this_system: is_posix == platform::HAS_POSIX_SHELL,
            });
        }
    }
    scripts
}

/// The program has its own names for the events. The extension has those of the scripts.
fn kind_of(common: &Common, payload: &Value) -> Result<Option<Kind>> {
    Ok(Some(match common.hook_name.as_str() {
        "agent_start" if common.parent_agent_id.0.is_some() => Kind::SubagentStart,
        "UserPromptSubmit" => {
            WRAPPERS.event(&payload::member::<Submission>(payload, "userPromptSubmit")?.prompt)
        }
        "tool_call" => return tool_event(true, "tool_call", payload),
        "tool_result" => return tool_event(false, "tool_result", payload),
        "PreToolUse" => return tool_event(true, "preToolUse", payload),
        "PostToolUse" => return tool_event(false, "postToolUse", payload),
        "agent_end" => Kind::replied(json::text(&payload["turn"]["outputText"])),
        "TaskComplete" => Kind::replied(json::text(
            &payload["taskComplete"]["taskMetadata"]["result"],
        )),
        "agent_abort" | "TaskCancel" => Kind::Interrupted,
        "agent_error" => Kind::ended_early(EarlyEnd::Failed),
        _ => return Ok(None),
    }))
}

/// Reads the call that is in the `member` of `payload`.
fn tool_event(is_start: bool, member: &str, payload: &Value) -> Result<Option<Kind>> {
    let tool: ToolUse = payload::member(payload, member)?;
    let call = Call::new(tool.id.0, &tool.name, &tool.input);
    let files = match call.tool.as_str() {
        name if SHELLS.contains(&name) && is_start => {
            return Ok(Some(Kind::ShellStart(call, commands(&tool.input))));
        }
        name if SHELLS.contains(&name) => {
            let end = command_end(&payload[member]["output"]);
            return Ok(Some(Kind::ShellEnd(
                call,
                ShellEnd {
                    end,
                    ..ShellEnd::default()
                },
            )));
        }
        "apply_patch" => patch::files(&json::strings(&tool.input).join("\n")),
        name if EDIT_TOOLS.contains(&name) => {
            vec![FileEdit::at(payload::read::<EditInput>(&tool.input)?.path)]
        }
        _ => match payload::unknown_edit(&tool.input) {
            Some(file) => vec![file],
            // Any tool may be the first sign of a turn, which a subagent then works for.
            None => return Ok(is_start.then_some(Kind::Ready)),
        },
    };
    Ok(Some(Kind::edit(is_start, call, files)))
}
