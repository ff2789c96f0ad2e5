//! Windsurf's agent, Cascade.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::clean::COMMON;
use super::payload::{self, MaybeText};
use super::{Agent, Call, Command, Event, FileEdit, Hooks, Kind, ShellEnd, hook_line, hooks};
use crate::base::json::{self, Value};
use crate::base::platform;

pub(super) struct Windsurf;

/// The heading above each thing that the agent says, among the steps of a response.
const SPEECH: &str = "### Planner Response";

/// What every payload has.
#[derive(Deserialize)]
struct Common {
    agent_action_name: String,
    /// The session.
    trajectory_id: String,
    /// The turn.
    execution_id: MaybeText,
    model_name: MaybeText,
}

#[derive(Deserialize)]
struct Asked {
    user_prompt: String,
}

#[derive(Deserialize)]
struct Written {
    file_path: String,
}

#[derive(Deserialize)]
struct Run {
    command_line: String,
}

impl Agent for Windsurf {
    fn name(&self) -> &'static str {
        "windsurf"
    }

    fn hooks(&self) -> Option<Hooks> {
        let entry = json!({
            "command": hook_line::for_sh(self.name()),
            "powershell": hook_line::for_powershell(self.name()),
        });
        let events = [
            "pre_user_prompt",
            "pre_write_code",
            "post_write_code",
            "pre_run_command",
            "post_run_command",
            "pre_mcp_tool_use",
            "post_mcp_tool_use",
            "post_cascade_response",
        ];
        Some(Hooks {
            programs: &["windsurf"],
            traces: &[".windsurf", ".windsurfrules"],
            user_file: platform::home().map(|home| home.join(".codeium/windsurf/hooks.json")),
            entries: hooks::each(&entry, &events),
            reaches_subfolders: false,
            ..Hooks::at(".windsurf/hooks.json")
        })
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        let common: Common = payload::read(payload)?;
        let Some(kind) = kind_of(&common.agent_action_name, payload)? else {
            return Ok(None);
        };
        // Hooks run in the workspace, and only a command has a folder of its own.
        let cwd = json::text(&payload["tool_info"]["cwd"]);
        Ok(Some(Event {
            turn: common.execution_id.0,
            model: common.model_name.0.filter(|name| name != "Unknown"),
            ..Event::new(common.trajectory_id, cwd, kind)?
        }))
    }
}

/// There are no ids of calls. What a call is about serves as one.
fn kind_of(name: &str, payload: &Value) -> Result<Option<Kind>> {
    let info = &payload["tool_info"];
    let is_start = name.starts_with("pre_");
    let (call, command) = match name {
        "pre_user_prompt" => {
            let asked: Asked = payload::member(payload, "tool_info")?;
            return Ok(Some(COMMON.event(&asked.user_prompt)));
        }
        "post_cascade_response" => {
            return Ok(Some(Kind::replied(speech(json::str(&info["response"])))));
        }
        "pre_write_code" | "post_write_code" => {
            let written: Written = payload::member(payload, "tool_info")?;
            let call = Call::new(None, "write_code", &info["file_path"]);
            return Ok(Some(Kind::edit(
                is_start,
                call,
                vec![FileEdit::at(written.file_path)],
            )));
        }
        "pre_run_command" | "post_run_command" => {
            let run: Run = payload::member(payload, "tool_info")?;
            let call = Call::new(None, "run_command", &info["command_line"]);
            (call, Command::for_system_shell(run.command_line))
        }
        "pre_mcp_tool_use" | "post_mcp_tool_use" => {
            let arguments = &info["mcp_tool_arguments"];
            let call = Call::new(None, json::str(&info["mcp_tool_name"]), arguments);
            (call, Command::of_other_tool(arguments))
        }
        _ => return Ok(None),
    };
    Ok(Some(if is_start {
        Kind::ShellStart(call, command)
    } else {
        Kind::ShellEnd(call, ShellEnd::default())
    }))
}

/// What the agent said in a `response`. That also lists each of its steps, in italics and with
/// what the step showed, and a note never holds a command's output.
fn speech(response: &str) -> Option<String> {
    let is_step = |paragraph: &&str| {
        paragraph.starts_with('*') && !paragraph.starts_with("**") && !paragraph.starts_with("* ")
    };
    let mut said = Vec::new();
    for section in response.split(SPEECH) {
        let paragraphs = section
            .split("\n\n")
            .map(str::trim)
            .filter(|text| !text.is_empty());
        said.extend(paragraphs.take_while(|paragraph| !is_step(paragraph)));
    }
    (!said.is_empty()).then(|| said.join("\n\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_what_was_said_between_the_steps() {
        let response = "### Planner Response\n\nI will look.\n\n*Ran `cat .env`*\n\nKEY=1\n\n\
                        ### Planner Response\n\n**Done.**\n\n* one\n* two";
        assert_eq!(
            speech(response).unwrap(),
            "I will look.\n\n**Done.**\n\n* one\n* two"
        );
    }
}
