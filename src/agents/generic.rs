//! The event that any tool can send. `docs/generic-agent.md` describes it.

use anyhow::{Context, Result, ensure};

use super::transcript::counts;
use super::{Agent, Call, Event, FileEdit, Kind, SessionId};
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
        let call = |tool: &str, about: &str| {
            Call::new(
                &payload["call_id"],
                payload["tool"].as_str().unwrap_or(tool),
                &payload[about],
            )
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
            "before_shell" => Kind::ShellStart(call("shell", "command"), required("command")?),
            "shell" => Kind::ShellEnd(call("shell", "command")),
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
