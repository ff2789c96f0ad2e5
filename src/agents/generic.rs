//! The event that any tool can send. `docs/agents.md` describes it.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::clean::COMMON;
use super::payload::{self, CommandInput, MaybeText};
use super::transcript::tokens;
use super::{Agent, Call, Command, Event, FileEdit, Habits, Kind, ShellEnd, TurnEnd};
use crate::base::json::{self, Value};
use crate::dialogue::CommandEnd;

pub(super) struct Generic;

/// What every event has.
#[derive(Deserialize)]
struct Common {
    event: String,
    session_id: String,
    turn_id: MaybeText,
    cwd: MaybeText,
    model: MaybeText,
    tool: MaybeText,
    call_id: MaybeText,
}

impl Common {
    /// The call of this `kind` that is `about` a path or a command. `tool` may be given in only one
    /// of a call's two events, so it is no part of the id.
    fn call(&self, kind: &str, about: &Value) -> Call {
        Call {
            tool: self.tool.0.clone().unwrap_or_else(|| kind.to_owned()),
            ..Call::new(self.call_id.0.clone(), kind, about)
        }
    }
}

#[derive(Deserialize)]
struct Edited {
    path: String,
    before: Option<String>,
    after: Option<String>,
}

impl Agent for Generic {
    fn name(&self) -> &'static str {
        "generic"
    }

    fn habits(&self) -> Habits {
        Habits {
            session_variable: Some("AGENTNOTE_SESSION_ID"),
            ..Habits::default()
        }
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        ensure!(payload["v"] == 1, "`v` must be 1");
        let common: Common = payload::read(payload)?;
        let kind = match common.event.as_str() {
            "prompt" => COMMON.event(&payload::member::<String>(payload, "text")?),
            name @ ("before_edit" | "edit") => {
                let edited: Edited = payload::read(payload)?;
                let file = FileEdit {
                    before: edited.before,
                    after: edited.after,
                    ..FileEdit::at(edited.path)
                };
                Kind::edit(
                    name == "before_edit",
                    common.call("edit", &payload["path"]),
                    vec![file],
                )
            }
            "before_shell" => {
                let input: CommandInput = payload::read(payload)?;
                let call = common.call("shell", &payload["command"]);
                Kind::ShellStart(call, Command::for_system_shell(input.command))
            }
            "shell" => {
                let end = ShellEnd {
                    end: payload["exit_code"].as_i64().map(CommandEnd::exited),
                    ..ShellEnd::default()
                };
                Kind::ShellEnd(common.call("shell", &payload["command"]), end)
            }
            "reply" => {
                let usage = payload.get("usage").filter(|usage| usage.is_object());
                let names = ["input", "output", "cache_read", "cache_write"];
                Kind::TurnEnd(TurnEnd {
                    reply: json::text(&payload["text"]),
                    usage: usage.map(|usage| tokens(usage, names)),
                    ..TurnEnd::default()
                })
            }
            "end" => Kind::SessionEnd,
            _ => return Ok(None),
        };
        Ok(Some(Event {
            turn: common.turn_id.0,
            model: common.model.0,
            ..Event::new(common.session_id, common.cwd.0, kind)?
        }))
    }
}
