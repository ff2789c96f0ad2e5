//! One adapter for each agent: its settings, payloads and transcript, turned into [`Event`]s.
//!
//! An agent's name appears nowhere else. A new agent is one module here and one line in [`ALL`].

mod claude;
mod clean;
mod codex;
mod copilot;
mod cursor;
mod event;
mod gemini;
mod generic;
mod hooks;
mod memory_files;
mod opencode;
mod patch;
mod record;
mod rewind;
mod transcript;

use std::path::Path;

use anyhow::Result;
use serde_json::json;

pub use self::clean::clean;
pub use self::event::{Call, Command, Event, FileEdit, Kind, SessionId, Tokens};
pub use self::hooks::{HookLine, Hooks, Mcp, McpEntry};
pub use self::memory_files::{DOCUMENTS, memory_files};
pub use self::record::{Action, Record, Todo, Used};
pub use self::transcript::{Files, PastSession, PastTurn, Place, Said, Transcripts};
use crate::base::error::Usage;
use crate::base::json::Value;

/// Every agent that we know.
pub static ALL: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &cursor::Cursor,
    &copilot::Copilot,
    &opencode::OpenCode,
    &generic::Generic,
];

/// What differs between agents.
pub trait Agent: Sync {
    /// The name on the command line and in notes.
    fn name(&self) -> &'static str;

    /// Reads a hook's payload. An event that does not matter to us gives `None`.
    fn parse(&self, payload: &Value) -> Result<Option<Event>>;

    /// What its hook must print.
    fn answer(&self, _payload: &Value) -> &'static str {
        ""
    }

    /// What its hook must print to give the model `context`, and to tell the person so in a `line`.
    /// None, if the event in `payload` cannot.
    fn offer(&self, payload: &Value, context: &str, line: &str) -> Option<Value> {
        let output =
            json!({"hookEventName": payload["hook_event_name"], "additionalContext": context});
        Some(json!({"systemMessage": line, "hookSpecificOutput": output}))
            .filter(|_| payload["hook_event_name"].is_string())
    }

    /// The folder in a project that it reads skills from.
    fn skills_folder(&self) -> &'static str {
        ".agents/skills"
    }

    /// Whether other agents run this one's hook settings too.
    fn lends_settings(&self) -> bool {
        false
    }

    /// Whether this agent sent a payload that arrived through another's settings.
    fn is_sender(&self, _payload: &Value) -> bool {
        false
    }

    /// Whether the prompt that its hook gives may hold a command's output or a file. Its transcript
    /// has what was typed.
    fn expands_prompts(&self) -> bool {
        false
    }

    /// Whether it tells us before it runs a command. If not, every event of its own opens a window
    /// in advance.
    fn announces_commands(&self) -> bool {
        true
    }

    /// What to do, if it is known not to trust the hooks in `settings` for the work tree at `root`.
    fn distrust(&self, _root: &Path, _settings: &Path) -> Option<&'static str> {
        None
    }

    /// Where and how its hooks are installed.
    fn hooks(&self) -> Option<Hooks> {
        None
    }

    /// The session whose shell started this process, if the environment names one.
    fn calling_session(&self) -> Option<SessionId> {
        None
    }

    /// Its transcripts, if they can be read.
    fn transcripts(&self) -> Option<Transcripts> {
        None
    }

    /// Whether one of its hooks tells us that it asks for permission.
    fn reports_waiting(&self) -> bool {
        false
    }

    /// Reads a log record or a metric, as an object of its attributes with its `name`. A metric's
    /// `type` maps each kind to its count. Gives nothing for another agent's.
    fn telemetry(&self, _event: &Value) -> Vec<Record> {
        Vec::new()
    }

    /// The session in what it gives to the command of its status line. An agent that has no such
    /// line gives `None`.
    fn status_line_session(&self, _input: &Value) -> Option<Option<String>> {
        None
    }

    /// The transcript to record a session's commits from, where its hooks did not run.
    fn unhooked_transcript(&self, _session: &SessionId) -> Option<Files> {
        None
    }

    /// The command that resumes a session.
    fn resume_command(&self, _session: &SessionId) -> Option<String> {
        None
    }
}

/// Finds an agent by its name.
pub fn find(name: &str) -> Result<&'static dyn Agent, Usage> {
    ALL.iter()
        .copied()
        .find(|agent| agent.name().eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let names: Vec<_> = ALL.iter().map(|agent| agent.name()).collect();
            Usage(format!(
                "there is no agent `{name}`; the agents are {}",
                names.join(", ")
            ))
        })
}

/// The agent that sent `payload` to the hook of `named`.
pub fn sender(named: &'static dyn Agent, payload: &Value) -> &'static dyn Agent {
    ALL.iter()
        .copied()
        .find(|agent| named.lends_settings() && agent.is_sender(payload))
        .unwrap_or(named)
}

/// The sessions that this process runs under. There can be several: one agent may start another.
pub fn calling_sessions() -> impl Iterator<Item = (&'static dyn Agent, SessionId)> {
    ALL.iter()
        .filter_map(|&agent| Some((agent, agent.calling_session()?)))
}

/// The agent that `demo` plays.
pub fn for_demo() -> &'static dyn Agent {
    &generic::Generic
}

/// A model's name with its maker before it, where the name tells the maker.
pub fn qualified_model(model: &str) -> String {
    let makers = [
        ("claude", "anthropic"),
        ("gpt", "openai"),
        ("codex", "openai"),
        ("gemini", "google"),
    ];
    let maker = makers
        .into_iter()
        .find(|(start, _)| model.starts_with(start) && !model.contains('/'));
    maker.map_or(model.to_owned(), |(_, maker)| format!("{maker}/{model}"))
}
