//! What a line of a transcript, or an event of telemetry, can say, in the same terms for every
//! agent.

use jiff::Timestamp;
use serde::Serialize;

use super::{Call, Tokens};
use crate::base::json::{self, Value};
use crate::base::words::one_line;
use std::path::PathBuf;

/// One fact. Agents repeat themselves, so many have an id, and the last word counts.
pub enum Record {
    /// Whose transcript this is, and where it works.
    Session {
        /// The session. The first that a file names is its own.
        id: Option<String>,
        /// The folder.
        cwd: Option<String>,
    },
    /// The session that this one was started from. The file may begin with a copy of that one's
    /// counts.
    Parent(String),
    /// The branch that is checked out.
    Branch(String),
    /// When the records after this one happened, where that is later than their line says.
    Clock(Timestamp),
    /// A message in the user's place, as it is.
    Message {
        /// The agent's own id of the turn.
        turn: Option<String>,
        /// The text.
        text: String,
    },
    /// A message that the person typed during the turn, once the model has it.
    Aside(String),
    /// Something that the agent said.
    Reply {
        /// Its id.
        id: Option<String>,
        /// The text.
        text: String,
    },
    /// The model at work.
    Model(String),
    /// How many tokens it can read at once.
    Window(u64),
    /// What one response used.
    Usage(Used),
    /// Something that was done to files.
    Action {
        /// Its id.
        id: Option<String>,
        /// The tool.
        tool: String,
        /// What it did.
        action: Action,
    },
    /// The model is reasoning.
    Thinking,
    /// A tool was called, on a file, a command or the like.
    ToolStart(Call, String),
    /// The call with this id has its result.
    ToolEnd(String),
    /// The agent asks for permission.
    Asked,
    /// The whole to-do list.
    Todos(Vec<Todo>),
    /// An item of it is new or has changed. What is empty stays as it was.
    Todo(Todo),
    /// The turn is over.
    Ended,
    /// It is, unless more follows at once.
    Paused,
    /// The person has stopped it.
    Interrupted,
}

/// What one response of a model used.
#[derive(Default)]
pub struct Used {
    /// The response.
    pub id: Option<String>,
    /// Its tokens.
    pub tokens: Tokens,
    /// The part of the output that was reasoning.
    pub reasoning: u64,
    /// In dollars, where the agent says.
    pub cost: Option<f64>,
}

/// An item of a to-do list.
#[derive(Clone, PartialEq, Serialize)]
pub struct Todo {
    /// What a later change names it by.
    #[serde(skip)]
    pub id: String,
    /// What is to be done.
    pub text: String,
    /// As a rule `pending`, `in_progress` or `completed`.
    pub status: String,
}

impl Record {
    pub(super) fn usage(id: Option<String>, tokens: Tokens, reasoning: &Value) -> Self {
        Record::Usage(Used {
            id,
            tokens,
            reasoning: reasoning.as_u64().unwrap_or(0),
            cost: None,
        })
    }

    /// A call, whose target is the most telling of its input.
    pub(super) fn tool(id: &Value, name: &str, input: &Value) -> Self {
        let named = [
            "command",
            "cmd",
            "file_path",
            "path",
            "pattern",
            "url",
            "query",
            "description",
        ];
        let target = named
            .iter()
            .find_map(|key| json::text(&input[key]))
            .unwrap_or_else(|| Call::command_in(input));
        Record::ToolStart(Call::new(id, name, &Value::Null), one_line(&target, 200))
    }

    /// A list whose items have their text under `key`.
    pub(super) fn todos(list: &Value, key: &str) -> Option<Self> {
        let items = list
            .as_array()?
            .iter()
            .map(|item| Todo::new(&Value::Null, &item[key], &item["status"]));
        Some(Record::Todos(items.collect()))
    }
}

impl Todo {
    pub(super) fn new(id: &Value, text: &Value, status: &Value) -> Self {
        let [id, text, status] =
            [id, text, status].map(|value| one_line(value.as_str().unwrap_or_default(), 200));
        Todo { id, text, status }
    }
}

/// Something that a past turn did to files.
#[derive(Debug)]
pub enum Action {
    /// It replaced one text by another. Both may be only parts of the file.
    Edit {
        /// The file.
        path: PathBuf,
        /// The text before.
        before: String,
        /// The text after.
        after: String,
    },
    /// It ran a command.
    Command(String),
}
