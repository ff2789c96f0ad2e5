//! One adapter for each agent. An agent's name appears nowhere else.
//!
//! An agent tells of its work in two ways, and its adapter puts both into our terms:
//!
//! * A *hook* runs us with a *payload* when something happens. That becomes an [`Event`].
//! * A *transcript* is the agent's own log of a session. Each of its lines becomes [`Record`]s.
//!
//! Hooks say when, and the transcript completes what they lack. [`Hooks`] says how the first are
//! installed, [`Transcripts`] how the second are found, and [`Habits`] where an agent differs from
//! the rest. A new agent is one module here, and its entry in [`ALL`].

mod claude;
mod clean;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod event;
mod gemini;
mod generic;
mod hook_line;
mod hooks;
mod memory_files;
mod opencode;
mod patch;
mod payload;
mod pi;
mod qwen;
mod record;
mod transcript;
mod vscode;
mod windsurf;

use anyhow::Result;
use serde_json::json;

pub use self::clean::clean;
pub use self::event::{Call, Command, Event, FileEdit, Kind, SessionId, ShellEnd, TurnEnd};
pub use self::hook_line::{HookLine, is_plain_line};
pub use self::hooks::{Hooks, Mcp, McpEntry, OwnFile};
pub use self::memory_files::{DOCUMENTS, memory_files};
pub use self::record::{Action, Record, Todo, Used};
pub use self::transcript::{
    Files, Head, PastAction, PastSession, PastTurn, Place, Said, Transcripts,
};
use crate::base::error::Usage;
use crate::base::json::Value;

/// Every agent that we know.
pub static ALL: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &cursor::Cursor,
    // Before the CLI, whose payloads have no sign of their own and are told by weaker ones.
    &vscode::CopilotInVsCode,
    &copilot::Copilot,
    &opencode::OpenCode,
    &pi::Pi,
    &qwen::Qwen,
    &cline::Cline,
    &windsurf::Windsurf,
    &generic::Generic,
];

/// What differs between agents.
pub trait Agent: Sync {
    /// The name on the command line and in notes.
    fn name(&self) -> &'static str;

    /// How it behaves, where that is not as most do.
    fn habits(&self) -> Habits {
        Habits::default()
    }

    // Hooks.

    /// Where and how its hooks are installed.
    fn hooks(&self) -> Option<Hooks> {
        None
    }

    /// Whether it sent a payload that arrived through another agent's settings.
    fn is_sender(&self, _payload: &Value) -> bool {
        false
    }

    /// Reads a hook's payload. An event that does not matter to us gives `None`.
    fn parse(&self, payload: &Value) -> Result<Option<Event>>;

    /// What its hook must print.
    fn answer(&self, _payload: &Value) -> &'static str {
        ""
    }

    /// What its hook must print to give the model `context`, and to tell the person so in a `line`.
    /// `None`, if the event in `payload` cannot.
    fn offer(&self, payload: &Value, context: &str, line: &str) -> Option<Value> {
        let event = payload["hook_event_name"].as_str()?;
        let output = json!({"hookEventName": event, "additionalContext": context});
        Some(json!({"systemMessage": line, "hookSpecificOutput": output}))
    }

    /// What its hook for a prompt must print to tell the person a `line`, and the model nothing.
    /// `None`, if it cannot.
    fn notice(&self, line: &str) -> Option<Value> {
        self.habits()
            .shows_system_messages
            .then(|| json!({"systemMessage": line}))
    }

    // What it writes down or sends out by itself.

    /// Its transcripts, if they can be read.
    fn transcripts(&self) -> Option<Transcripts> {
        None
    }

    /// Reads a log record or a metric, as an object of its attributes with its `name`. A metric's
    /// `type` maps each kind to its count. Gives nothing for another agent's.
    fn telemetry(&self, _event: &Value) -> Vec<Record> {
        Vec::new()
    }
}

/// The facts about an agent that the layers above must allow for.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// The variable that names the session, in the environment of the commands that it runs.
    pub session_variable: Option<&'static str>,
    /// The command that resumes a session, up to the session's id.
    pub resume_command: Option<&'static str>,
    /// The folder in a project that it reads skills from, if not `.agents/skills`.
    pub skills_folder: Option<&'static str>,
    /// The member that names the session, in what it gives to the command of its status line.
    pub status_line_session: Option<&'static str>,
    /// The agent whose hook settings serve this one too, if it has none of its own.
    pub borrows_settings_of: Option<&'static str>,
    /// Other agents run its hook settings too.
    pub lends_settings: bool,
    /// The prompt that its hook gives may hold a command's output, a file or a template. Its
    /// transcript has what was typed.
    pub expands_prompts: bool,
    /// A message that is typed during a turn waits, and is a turn of its own right after it.
    pub queues_messages: bool,
    /// No hook runs before its commands. So each of its events opens a window in advance.
    pub runs_commands_unannounced: bool,
    /// It lets a slow command run on after the turn, and no event tells of that.
    pub leaves_commands_running: bool,
    /// The events of its subagents name a session of their own, and not the person's.
    pub gives_subagents_sessions: bool,
    /// One of its hooks tells us that it asks for permission.
    pub reports_waiting: bool,
    /// It shows the person the `systemMessage` that a hook prints.
    pub shows_system_messages: bool,
}

/// Finds an agent by its name.
pub fn find(name: &str) -> Result<&'static dyn Agent, Usage> {
    for &agent in ALL {
        if agent.name().eq_ignore_ascii_case(name) {
            return Ok(agent);
        }
    }
    let names: Vec<_> = ALL.iter().map(|agent| agent.name()).collect();
    Err(Usage(format!(
        "there is no agent `{name}`; the agents are {}",
        names.join(", ")
    )))
}

/// The agent whose hook settings `agent` runs as its own: as a rule, itself.
pub fn settings_owner(agent: &'static dyn Agent) -> &'static dyn Agent {
    let owner = agent.habits().borrows_settings_of;
    let found = ALL.iter().find(|other| Some(other.name()) == owner);
    found.copied().unwrap_or(agent)
}

/// The agent that sent `payload` to the hook of `named`.
pub fn sender(named: &'static dyn Agent, payload: &Value) -> &'static dyn Agent {
    if !named.habits().lends_settings {
        return named;
    }
    let found = ALL.iter().find(|agent| agent.is_sender(payload));
    found.copied().unwrap_or(named)
}

/// The sessions that this process runs under. There can be several: one agent may start another.
pub fn calling_sessions() -> impl Iterator<Item = (&'static dyn Agent, SessionId)> {
    ALL.iter().filter_map(|&agent| {
        let session = SessionId::from_variable(agent.habits().session_variable?)?;
        Some((agent, session))
    })
}

/// The agent that `demo` plays.
pub fn for_demo() -> &'static dyn Agent {
    &generic::Generic
}

/// A model's name with its maker before it, where the name tells the maker.
pub fn qualified_model(model: &str) -> String {
    const MAKERS: [(&str, &str); 4] = [
        ("claude", "anthropic"),
        ("gpt", "openai"),
        ("codex", "openai"),
        ("gemini", "google"),
    ];
    for (start, maker) in MAKERS {
        if model.starts_with(start) && !model.contains('/') {
            return format!("{maker}/{model}");
        }
    }
    model.to_owned()
}
