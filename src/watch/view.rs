//! What is shown of a session.

use jiff::Timestamp;
use serde::Serialize;

use super::meter::Sum;
use crate::agents::Todo;
use crate::note::Attribution;

/// What a session is doing. The states that most need the session's person come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// The agent asks for permission, or seems to.
    Waiting,
    /// A tool is at work.
    Running,
    /// The model is at work.
    Thinking,
    /// The turn has ended.
    Done,
    /// The person has stopped the turn.
    Interrupted,
    /// The agent has fallen silent within a turn.
    Idle,
}

impl State {
    /// Returns the state's name, as JSON has it too.
    pub fn name(self) -> &'static str {
        match self {
            State::Waiting => "waiting",
            State::Running => "running",
            State::Thinking => "thinking",
            State::Done => "done",
            State::Interrupted => "interrupted",
            State::Idle => "idle",
        }
    }

    /// Whether a turn is known to be under way.
    pub fn is_active(self) -> bool {
        matches!(self, State::Waiting | State::Running | State::Thinking)
    }
}

/// A call of a tool.
#[derive(Clone, PartialEq, Serialize)]
pub struct Tool {
    /// What the call's result names it by.
    #[serde(skip)]
    pub(super) id: String,
    /// The name of the tool.
    pub name: String,
    /// The file, command or the like that the call works on, without secrets.
    pub target: String,
    /// When the tool was called.
    pub started: Timestamp,
    /// When the call had its result, unless the tool is still at work.
    pub ended: Option<Timestamp>,
}

/// Where news of a session comes from.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The agent's own record of the session.
    Transcript,
    /// Our hooks, which see requests for permission and the end of the session.
    Hooks,
    /// The agent's telemetry.
    Otlp,
}

/// A session at one moment.
#[derive(Clone, PartialEq, Serialize)]
pub struct View {
    /// The id that the agent gave the session.
    pub session_id: String,
    /// The name of the agent.
    pub agent: &'static str,
    /// What the session is doing.
    pub state: State,
    /// Whether [`State::Waiting`] is only a guess, from a tool's silence.
    pub guessed: bool,
    /// The folder that the session started in.
    pub project: Option<String>,
    /// The branch that is checked out in that folder.
    pub branch: Option<String>,
    /// The model that the session uses now.
    pub model: Option<String>,
    /// When the session was first prompted.
    pub started: Timestamp,
    /// When the session, or one of its subagents, last did something.
    pub last_active: Timestamp,
    /// The latest prompt, on one line and without secrets.
    pub prompt: Option<String>,
    /// The latest calls of tools, oldest first.
    pub tools: Vec<Tool>,
    /// The agent's to-do list.
    pub todos: Vec<Todo>,
    /// The tokens of the session and of its subagents.
    pub usage: Sum,
    /// How many of the output tokens were reasoning.
    pub reasoning: u64,
    /// How many tokens the latest request had.
    pub context: u64,
    /// How many tokens a request to the model may have.
    pub context_window: u64,
    /// What has told of the session.
    pub sources: Vec<Source>,
}

impl View {
    /// Returns the last name in the path of the session's folder, or `?` if that is not known.
    pub fn project_name(&self) -> &str {
        self.project
            .as_deref()
            .and_then(|folder| folder.rsplit(['/', '\\']).find(|name| !name.is_empty()))
            .unwrap_or("?")
    }

    /// Returns the state in words, which say so if it is a guess.
    pub fn state_name(&self) -> &'static str {
        if self.guessed {
            "may be waiting"
        } else {
            self.state.name()
        }
    }

    /// Returns the latest tool that is at work, or that waits for permission.
    pub fn open_tool(&self) -> Option<&Tool> {
        if !matches!(self.state, State::Waiting | State::Running) {
            return None;
        }
        self.tools.iter().rfind(|tool| tool.ended.is_none())
    }

    /// Returns how full the context window is, in percent.
    pub fn context_percent(&self) -> u32 {
        Attribution::percent(self.context, self.context_window).unwrap_or(0)
    }
}

/// A view that differs from the last one of its session.
pub struct Change {
    /// The new view.
    pub view: View,
    /// The state in the last view, if there was one.
    pub before: Option<State>,
}

impl Change {
    /// Whether the session's person should be told: it has just begun to wait, or finished.
    pub fn is_news(&self) -> bool {
        matches!(self.view.state, State::Waiting | State::Done)
            && self.before.is_some_and(|state| state != self.view.state)
    }
}
