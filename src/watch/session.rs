//! The state of one session. It is a pure function of the session's records and the time.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::meter::Sum;
use crate::agents::{Record, Todo};
use crate::base::words::one_line;
use crate::capture::Hooked;
use crate::redact::Redactor;
use crate::repo::Settings;

const RECENT_TOOLS: usize = 8;
/// How long after a message its tool calls may still be added.
const PAUSE: SignedDuration = SignedDuration::from_millis(400);
/// How long after a session's end its transcript may still get the end of its turn.
const FLUSH: SignedDuration = SignedDuration::from_secs(1);

/// What a session is doing. Those that most need their person come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It asks for permission, or seems to.
    Waiting,
    /// A tool is at work.
    Running,
    /// The model is.
    Thinking,
    /// The turn has ended.
    Done,
    /// Its person has stopped it.
    Interrupted,
    /// It has fallen silent within a turn.
    Idle,
}

impl State {
    /// Its name.
    pub fn name(self) -> &'static str {
        [
            "waiting",
            "running",
            "thinking",
            "done",
            "interrupted",
            "idle",
        ][self as usize]
    }
}

/// How long a session must be silent to be taken for something.
#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    waiting: SignedDuration,
    idle: SignedDuration,
    /// For killed, whatever it was doing.
    stale: SignedDuration,
    /// For no longer worth showing.
    pub gone: SignedDuration,
}

impl Thresholds {
    pub(super) fn of(settings: &Settings) -> Result<Self> {
        let seconds = |name, default: f64| {
            anyhow::Ok(SignedDuration::from_millis(
                (settings.get(name)?.unwrap_or(default).clamp(0.0, 1e9) * 1e3) as i64,
            ))
        };
        Ok(Thresholds {
            waiting: seconds("waitingAfter", 2.5)?,
            idle: seconds("idleAfter", 10.0)?,
            stale: seconds("staleAfter", 1_800.0)?,
            gone: seconds("goneAfter", 3_600.0)?,
        })
    }
}

/// A call of a tool.
#[derive(Clone, PartialEq, Serialize)]
pub struct Tool {
    #[serde(skip)]
    id: String,
    /// The tool.
    pub name: String,
    /// The file, command or the like that it works on.
    pub target: String,
    /// When it was called.
    pub started: Timestamp,
    /// When it had its result.
    pub ended: Option<Timestamp>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Unprompted,
    Working,
    Asking,
    Paused,
    Done,
    Interrupted,
}

/// What a session's own transcript has said so far.
#[derive(Default)]
pub(super) struct Activity {
    phase: Phase,
    pub started: Option<Timestamp>,
    /// The latest sign of life, a subagent's included.
    pub last: Timestamp,
    /// The latest sign that no permission is being waited for.
    moved: Timestamp,
    pub prompt: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub window: Option<u64>,
    /// The size of the latest request.
    pub context: u64,
    pub tools: Vec<Tool>,
    pub todos: Vec<Todo>,
}

impl Activity {
    /// Takes the records of one line.
    pub(super) fn add(&mut self, time: Timestamp, records: Vec<Record>, redactor: &Redactor) {
        self.last = self.last.max(time);
        for record in records {
            match record {
                Record::Clock(time) => self.last = self.last.max(time),
                Record::Branch(branch) => self.branch = Some(branch),
                Record::Model(model) => self.model = Some(model),
                Record::Window(window) => self.window = Some(window),
                // Another model's response, such as an advisor's, has a context of its own.
                Record::Usage(used) if used.model.is_none() || used.model == self.model => {
                    self.context = used.tokens.sent();
                }
                Record::Message { prompt, .. } => {
                    if let Some(prompt) = prompt {
                        self.prompt = Some(one_line(&redactor.redact(&prompt), 500));
                        self.enter(Phase::Working);
                    }
                }
                Record::Thinking
                | Record::Reply { .. }
                | Record::Aside(_)
                | Record::Decision(_) => {
                    self.enter(Phase::Working);
                }
                Record::ToolStart(call, target) => {
                    self.phase = Phase::Working;
                    match self.tools.iter_mut().find(|tool| tool.id == call.id) {
                        Some(repeated) => repeated.ended = None,
                        None => {
                            let target = redactor.redact(&target);
                            self.tools.push(Tool {
                                id: call.id,
                                name: call.tool,
                                target,
                                started: self.last,
                                ended: None,
                            });
                        }
                    }
                    let ended = self.tools.iter().position(|tool| tool.ended.is_some());
                    ended
                        .filter(|_| self.tools.len() > RECENT_TOOLS)
                        .map(|oldest| self.tools.remove(oldest));
                }
                Record::ToolEnd(id) => {
                    self.moved = self.last;
                    for tool in self.tools.iter_mut().filter(|tool| tool.id == id) {
                        tool.ended = Some(self.last);
                    }
                }
                Record::Asked => self.phase = Phase::Asking,
                Record::Todos(todos) => self.todos = todos,
                Record::Todo(todo) => self.change_todo(todo),
                Record::Ended | Record::Failed if self.phase != Phase::Interrupted => {
                    self.enter(Phase::Done);
                }
                Record::Paused => self.enter(Phase::Paused),
                Record::Interrupted => self.enter(Phase::Interrupted),
                Record::Ended
                | Record::Session { .. }
                | Record::Usage(_)
                | Record::Failed
                | Record::ForkOf(_)
                | Record::SubagentOf(_)
                | Record::StartsWork(_)
                | Record::Resumes { .. }
                | Record::CommandEnd(..)
                | Record::UnknownEdit(_)
                | Record::Action { .. } => {}
            }
        }
    }

    /// The model speaks only once its tools have answered, so a result that was too long to read is
    /// not missed.
    fn enter(&mut self, phase: Phase) {
        (self.phase, self.moved) = (phase, self.last);
        self.started.get_or_insert(self.last);
        for tool in &mut self.tools {
            _ = tool.ended.get_or_insert(self.last);
        }
    }

    fn change_todo(&mut self, Todo { id, text, status }: Todo) {
        let at = self
            .todos
            .iter()
            .position(|todo| todo.id == id)
            .unwrap_or_else(|| {
                self.todos.push(Todo {
                    id,
                    text: String::new(),
                    status: "pending".to_owned(),
                });
                self.todos.len() - 1
            });
        let todo = &mut self.todos[at];
        for (field, value) in [(&mut todo.text, text), (&mut todo.status, status)] {
            if !value.is_empty() {
                *field = value;
            }
        }
        self.todos.retain(|todo| todo.status != "deleted");
    }

    /// A subagent, or telemetry, shows that the session is at work.
    pub(super) fn stir(&mut self, time: Timestamp) {
        (self.last, self.moved) = (self.last.max(time), self.moved.max(time));
    }

    /// The state at `now`, and whether it is only a guess.
    pub(super) fn state(&self, now: Timestamp, hooked: Hooked, after: Thresholds) -> (State, bool) {
        let silent = now.duration_since(self.last);
        let has_tool = self.tools.iter().any(|tool| tool.ended.is_none());
        let is_last_word = |ended| ended >= self.moved && now.duration_since(ended) >= FLUSH;
        let state = match self.phase {
            Phase::Interrupted => State::Interrupted,
            Phase::Done => State::Done,
            Phase::Paused if silent >= PAUSE => State::Done,
            _ if hooked.ended.is_some_and(is_last_word) => State::Interrupted,
            _ if silent >= after.stale => State::Idle,
            Phase::Asking => State::Waiting,
            _ if hooked
                .asked
                .is_some_and(|asked| asked > self.moved && asked <= now) =>
            {
                State::Waiting
            }
            _ if has_tool && !hooked.is_hooked && silent >= after.waiting => {
                return (State::Waiting, true);
            }
            _ if has_tool => State::Running,
            _ if silent >= after.idle => State::Idle,
            _ => State::Thinking,
        };
        (state, false)
    }

    pub(super) fn has_begun(&self) -> bool {
        self.phase != Phase::Unprompted
    }
}

/// A session at one moment.
#[derive(Clone, PartialEq, Serialize)]
pub struct View {
    /// Its id.
    pub session_id: String,
    /// Its agent.
    pub agent: &'static str,
    /// What it is doing.
    pub state: State,
    /// Whether `waiting` is only a guess, from a tool's silence.
    pub guessed: bool,
    /// The folder that it started in.
    pub project: Option<String>,
    /// The branch there.
    pub branch: Option<String>,
    /// Its model.
    pub model: Option<String>,
    /// When it was first prompted.
    pub started: Timestamp,
    /// When it last did something.
    pub last_active: Timestamp,
    /// Its latest prompt, on one line and without secrets.
    pub prompt: Option<String>,
    /// Its latest calls of tools, oldest first.
    pub tools: Vec<Tool>,
    /// Its to-do list.
    pub todos: Vec<Todo>,
    /// Its tokens, its subagents' included.
    pub usage: Sum,
    /// The part of the output that was reasoning.
    pub reasoning: u64,
    /// The size of its latest request.
    pub context: u64,
    /// The size that the model takes.
    pub context_window: u64,
    /// What tells of it: `transcript`, `hooks` and `otlp`.
    pub sources: Vec<&'static str>,
}

impl View {
    /// The last name of its folder.
    pub fn project_name(&self) -> &str {
        self.project
            .as_deref()
            .and_then(|folder| folder.rsplit(['/', '\\']).find(|name| !name.is_empty()))
            .unwrap_or("?")
    }

    /// Its state, for people.
    pub fn state_name(&self) -> &'static str {
        if self.guessed {
            "may be waiting"
        } else {
            self.state.name()
        }
    }

    /// The tool that is at work.
    pub fn open_tool(&self) -> Option<&Tool> {
        self.tools
            .iter()
            .rfind(|tool| tool.ended.is_none() && self.state <= State::Running)
    }

    /// How full its context is, in percent.
    pub fn context_percent(&self) -> u32 {
        crate::note::Attribution::percent(self.context, self.context_window).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::Call;

    fn states(records: Vec<Record>, hooked: Hooked) -> [(State, bool); 4] {
        let mut activity = Activity::default();
        let start = Timestamp::UNIX_EPOCH;
        let prompt = Record::Message {
            turn: None,
            prompt: Some("Go".to_owned()),
        };
        activity.add(
            start,
            [prompt].into_iter().chain(records).collect(),
            &Redactor::default(),
        );
        let after = Thresholds::of(&Settings::default()).unwrap();
        [0, 3, 11, 1_801]
            .map(|second| activity.state(start + SignedDuration::from_secs(second), hooked, after))
    }

    fn tool() -> Record {
        Record::ToolStart(
            Call {
                id: "1".to_owned(),
                tool: "Bash".to_owned(),
            },
            "make".to_owned(),
        )
    }

    #[test]
    fn the_state_follows_from_the_records_and_the_time() {
        use State::*;
        let none = Hooked::default();
        let hooks = Hooked {
            is_hooked: true,
            ..Hooked::default()
        };
        let asked = Hooked {
            asked: Timestamp::from_second(1).ok(),
            ..hooks
        };
        let sure = |states: [State; 4]| states.map(|state| (state, false));
        assert_eq!(states(vec![], none), sure([Thinking, Thinking, Idle, Idle]));
        assert_eq!(
            states(vec![tool()], none),
            [
                (Running, false),
                (Waiting, true),
                (Waiting, true),
                (Idle, false)
            ]
        );
        assert_eq!(
            states(vec![tool()], hooks),
            sure([Running, Running, Running, Idle])
        );
        assert_eq!(
            states(vec![tool()], asked),
            sure([Running, Waiting, Waiting, Idle])
        );
        assert_eq!(
            states(vec![tool(), Record::ToolEnd("1".to_owned())], none),
            sure([Thinking, Thinking, Idle, Idle])
        );
        assert_eq!(states(vec![tool(), Record::Ended], asked), sure([Done; 4]));
        let ended = |second| Hooked {
            ended: Timestamp::from_second(second).ok(),
            ..hooks
        };
        assert_eq!(
            states(vec![tool()], ended(1)),
            sure([Running, Interrupted, Interrupted, Interrupted])
        );
        assert_eq!(
            states(vec![tool()], ended(-1)),
            sure([Running, Running, Running, Idle])
        );
        assert_eq!(states(vec![Record::Ended], ended(1)), sure([Done; 4]));
        assert_eq!(
            states(vec![Record::Paused], none),
            sure([Thinking, Done, Done, Done])
        );
        assert_eq!(
            states(vec![tool(), Record::Interrupted, Record::Ended], none),
            sure([Interrupted; 4])
        );
    }
}
