//! What a line of a transcript, or an event of telemetry, can say, in the same terms for every
//! agent.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::{Call, Command};
use crate::base::json::{self, Value};
use crate::base::words::one_line;
use crate::cost::{Billing, Cost};
use crate::dialogue::{CommandEnd, Decision, DecisionKind, Usage};

/// How many characters of a tool's target, or of a to-do item, are kept.
const SHOWN_CHARACTERS: usize = 200;

/// One fact. Agents repeat themselves, so many have an id, and the last word counts.
pub enum Record {
    /// Whose transcript this is, and where it works.
    Session {
        /// The session. The first that a file names is its own.
        id: Option<String>,
        /// The folder.
        cwd: Option<String>,
    },
    /// The session that this one is a fork of. The file begins with a copy of that one's turns.
    ForkOf(String),
    /// The session that this one is a subagent of. The file may begin with such a copy too.
    SubagentOf(String),
    /// The branch that is checked out.
    Branch(String),
    /// When the records after this one happened, where that is later than their line says.
    Clock(Timestamp),
    /// A message in the user's place.
    Message {
        /// The agent's own id of the turn.
        turn: Option<String>,
        /// The request in it, if a person made one.
        prompt: Option<String>,
    },
    /// The turn has started work that outlasts it, such as a goal or a schedule, with this id.
    StartsWork(String),
    /// The agent goes on by itself with the work of an earlier turn.
    Resumes {
        /// The agent's own id of this new part.
        turn: Option<String>,
        /// The id of the work. With none, it is that of the latest turn.
        work: Option<String>,
    },
    /// A message that the person typed during the turn, once the model has it.
    Aside(String),
    /// What the person decided in a dialog.
    Decision(Decision),
    /// Something that the agent said.
    Reply {
        /// The id under which it may be written again.
        id: Option<String>,
        /// The text.
        text: String,
    },
    /// The model at work.
    Model(String),
    /// How many tokens the model can read at once.
    Window(u64),
    /// What one response used.
    Usage(Used),
    /// Something that was done to files.
    Action {
        /// The id under which it may be written again. A command's is that of its call.
        id: Option<String>,
        /// The tool.
        tool: String,
        /// What it did.
        action: Action,
    },
    /// How the command of the call with this id ended.
    CommandEnd(String, CommandEnd),
    /// A tool with this name seems to have edited a file, and its adapter does not know it.
    UnknownEdit(String),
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
    /// An item of the list is new or has changed. What is empty stays as it was.
    Todo(Todo),
    /// The turn is over.
    Ended,
    /// The turn is over, unless more follows at once.
    Paused,
    /// The person has stopped the turn.
    Interrupted,
    /// The model's service has given an error.
    Failed,
}

/// What one response of a model used.
#[derive(Default)]
pub struct Used {
    /// The response.
    pub id: Option<String>,
    /// Its model, if that is not the one at work, as an advisor's is not.
    pub model: Option<String>,
    /// Its tokens.
    pub tokens: Usage,
    /// The part of the output that was reasoning.
    pub reasoning: u64,
    /// In dollars, where the agent says.
    pub cost: Option<f64>,
    /// What else decides its price.
    pub billing: Billing,
}

impl Used {
    /// What it cost: the agent's figure, or else the list price. `at_work` is the model that the
    /// transcript last named.
    pub fn cost(&self, at_work: Option<&str>) -> Cost {
        if let Some(dollars) = self.cost.filter(|dollars| dollars.is_finite()) {
            return Cost::of_dollars(dollars);
        }
        let model = self.model.as_deref().or(at_work);
        // Counts with no id, such as those of telemetry, may be the sum of many requests.
        if self.id.is_none() {
            return Cost::of_sum(model, self.tokens);
        }
        Cost::of_request(model, self.tokens, self.billing)
    }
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
    /// The record of a line that names its session, its folder, or both.
    pub(super) fn session(id: &Value, cwd: &Value) -> Self {
        Record::Session {
            id: json::text(id),
            cwd: json::text(cwd),
        }
    }

    pub(super) fn usage(id: Option<String>, tokens: Usage, reasoning: &Value) -> Self {
        Record::Usage(Used {
            id,
            tokens,
            reasoning: reasoning.as_u64().unwrap_or(0),
            ..Used::default()
        })
    }

    pub(super) fn decision(kind: DecisionKind, about: &str, text: &str) -> Self {
        Record::Decision(Decision::new(kind, about, text))
    }

    pub(super) fn action(id: Option<String>, tool: &str, action: Action) -> Self {
        Record::Action {
            id,
            tool: tool.to_owned(),
            action,
        }
    }

    /// A call, whose target is the most telling of its input.
    pub(super) fn tool(id: &Value, name: &str, input: &Value) -> Self {
        const TELLING: [&str; 8] = [
            "command",
            "cmd",
            "file_path",
            "path",
            "pattern",
            "url",
            "query",
            "description",
        ];
        let target = TELLING
            .iter()
            .find_map(|key| json::text(&input[key]))
            .unwrap_or_else(|| json::strings(input).join(" "));
        let call = Call::new(json::text(id), name, &Value::Null);
        Record::ToolStart(call, one_line(&target, SHOWN_CHARACTERS))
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
            [id, text, status].map(|value| one_line(json::str(value), SHOWN_CHARACTERS));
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
    Command(Command),
}

impl Action {
    pub(super) fn edit(path: impl Into<PathBuf>, before: &str, after: &str) -> Self {
        Action::Edit {
            path: path.into(),
            before: before.to_owned(),
            after: after.to_owned(),
        }
    }
}
