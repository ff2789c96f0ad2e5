//! The event that any tool can send. `docs/agents.md` describes it.

use anyhow::{Context, Result, ensure};

use super::transcript::counts;
use super::{Agent, Call, Command, Event, FileEdit, Kind, SessionId};
use crate::base::json::Value;

pub(super) struct Generic;

impl Agent for Generic {
    fn name(&self) -> &'static str {
        "generic"
    }

    fn calling_session(&self) -> Option<SessionId> {
        SessionId::from_variable("AGENTNOTE_SESSION_ID")
    }

    fn parse(&self, payload: &Value) -> Result<Option<Event>> {
        ensure!(payload["v"] == 1, "`v` must be 1");
        let text = |name: &str| payload[name].as_str().map(str::to_owned);
        let required = |name: &str| text(name).with_context(|| format!("`{name}` is missing"));
        // `tool` may be given in one of a call's two events only, so it is no part of the id.
        let call = |kind: &str, about: &str| Call {
            tool: text("tool").unwrap_or(kind.to_owned()),
            ..Call::new(&payload["call_id"], kind, &payload[about])
        };
        let files = || {
            anyhow::Ok(vec![FileEdit {
                before: text("before"),
                after: text("after"),
                ..FileEdit::at(required("path")?)
            }])
        };
        let kind = match required("event")?.as_str() {
            "prompt" => Kind::from_message(&required("text")?),
            "before_edit" => Kind::EditStart(call("edit", "path"), files()?),
            "edit" => Kind::EditEnd(call("edit", "path"), files()?),
            "before_shell" => {
                required("command")?;
                Kind::ShellStart(
                    call("shell", "command"),
                    Command::of_system_shell(true, payload),
                )
            }
            "shell" => Kind::ShellEnd(call("shell", "command"), None),
            "reply" => {
                let usage = Some(&payload["usage"]).filter(|usage| usage.is_object());
                let tokens = usage
                    .map(|usage| counts(usage, ["input", "output", "cache_read", "cache_write"]));
                Kind::TurnEnd {
                    reply: text("text"),
                    tokens,
                }
            }
            "end" => Kind::SessionEnd,
            _ => return Ok(None),
        };
        Ok(Some(Event {
            turn: text("turn_id"),
            ..Event::new(payload, "session_id", kind)?
        }))
    }
}
