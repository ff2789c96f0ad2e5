//! Works out the state of one session. It is a pure function of the session's records, of what the
//! hooks have seen, and of the time.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::view::{State, Tool};
use crate::agents::{Call, Record, Todo};
use crate::base::words::one_line;
use crate::capture::Hooked;
use crate::redact::Redactor;
use crate::repo::Settings;

/// How many calls of tools are kept. More are, as long as none of them has ended.
const RECENT_TOOLS: usize = 8;
/// How many characters of a prompt are kept.
const LONGEST_PROMPT: usize = 500;
/// How long after a message its tool calls may still be added.
const PAUSE: SignedDuration = SignedDuration::from_millis(400);
/// How long after a session's end its transcript may still get the end of its turn.
const FLUSH: SignedDuration = SignedDuration::from_secs(1);

/// How long a session must be silent before something is concluded from that.
#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    /// With a tool open and no hooks: it may be waiting for permission.
    waiting: SignedDuration,
    /// With no tool open: it is idle.
    idle: SignedDuration,
    /// Whatever it was doing: it has probably been killed.
    stale: SignedDuration,
    /// It is no longer worth showing.
    pub gone: SignedDuration,
}

impl Thresholds {
    pub(super) fn of(settings: &Settings) -> Result<Self> {
        Ok(Thresholds {
            waiting: seconds_setting(settings, "waitingAfter", 2.5)?,
            idle: seconds_setting(settings, "idleAfter", 10.0)?,
            stale: seconds_setting(settings, "staleAfter", 1_800.0)?,
            gone: seconds_setting(settings, "goneAfter", 3_600.0)?,
        })
    }
}

fn seconds_setting(settings: &Settings, name: &str, default: f64) -> Result<SignedDuration> {
    let seconds = settings.get(name)?.unwrap_or(default).clamp(0.0, 1e9);
    Ok(SignedDuration::from_millis((seconds * 1e3) as i64))
}

/// A state, and how sure it is.
#[derive(Clone, Copy)]
pub(super) struct Status {
    pub state: State,
    /// Whether [`State::Waiting`] is concluded only from a tool's silence.
    pub is_guess: bool,
}

/// Where the records alone say that the turn is. A [`State`] also weighs the time and the hooks.
#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Unprompted,
    Working,
    /// The transcript itself has a request for permission.
    Asking,
    /// A message has ended, and so has the turn unless calls of tools follow at once.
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
    pub last_active: Timestamp,
    /// The latest sign that no permission is being waited for.
    last_progress: Timestamp,
    pub prompt: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// How many tokens a request may have, if the agent says.
    pub context_window: Option<u64>,
    /// How many tokens the latest request had.
    pub context: u64,
    pub tools: Vec<Tool>,
    pub todos: Vec<Todo>,
}

impl Activity {
    /// Takes the records of one line, which was written at `time`.
    pub(super) fn add(&mut self, time: Timestamp, records: Vec<Record>, redactor: &Redactor) {
        self.last_active = self.last_active.max(time);
        for record in records {
            self.add_record(record, redactor);
        }
    }

    fn add_record(&mut self, record: Record, redactor: &Redactor) {
        match record {
            Record::Clock(time) => self.last_active = self.last_active.max(time),
            Record::Branch(branch) => self.branch = Some(branch),
            Record::Model(model) => self.model = Some(model),
            Record::Window(window) => self.context_window = Some(window),
            Record::Usage(used) => {
                // Another model's response, such as an advisor's, has a context of its own.
                if used.model.is_none() || used.model == self.model {
                    self.context = used.tokens.sent();
                }
            }
            Record::Message { prompt, .. } => {
                if let Some(prompt) = prompt {
                    self.prompt = Some(one_line(&redactor.redact(&prompt), LONGEST_PROMPT));
                    self.enter(Phase::Working);
                }
            }
            Record::Thinking | Record::Reply { .. } | Record::Aside(_) | Record::Decision(_) => {
                self.enter(Phase::Working);
            }
            Record::ToolStart(call, target) => self.start_tool(call, &target, redactor),
            Record::ToolEnd(id) => self.end_tool(&id),
            Record::Asked => self.phase = Phase::Asking,
            Record::Todos(todos) => self.todos = todos,
            Record::Todo(change) => self.change_todo(change),
            Record::Ended | Record::Failed => {
                // The end of a turn that was interrupted does not make it a finished one.
                if self.phase != Phase::Interrupted {
                    self.enter(Phase::Done);
                }
            }
            Record::Paused => self.enter(Phase::Paused),
            Record::Interrupted => self.enter(Phase::Interrupted),
            Record::Session { .. }
            | Record::ForkOf(_)
            | Record::SubagentOf(_)
            | Record::StartsWork(_)
            | Record::Resumes { .. }
            | Record::CommandEnd(..)
            | Record::UnknownEdit(_)
            | Record::Action { .. } => {}
        }
    }

    /// Moves on to `phase`, and ends every open tool.
    ///
    /// The model speaks only once its tools have answered. So a call ends here even if its result
    /// was too long to read.
    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.last_progress = self.last_active;
        self.started.get_or_insert(self.last_active);
        for tool in &mut self.tools {
            tool.ended.get_or_insert(self.last_active);
        }
    }

    fn start_tool(&mut self, call: Call, target: &str, redactor: &Redactor) {
        // Not `enter`: tools run side by side, so the others may still be at work.
        self.phase = Phase::Working;
        match self.tools.iter_mut().find(|tool| tool.id == call.id) {
            Some(repeated) => repeated.ended = None,
            None => self.tools.push(Tool {
                id: call.id,
                name: call.tool,
                target: redactor.redact(target),
                started: self.last_active,
                ended: None,
            }),
        }
        if self.tools.len() > RECENT_TOOLS
            && let Some(oldest) = self.tools.iter().position(|tool| tool.ended.is_some())
        {
            self.tools.remove(oldest);
        }
    }

    fn end_tool(&mut self, id: &str) {
        self.last_progress = self.last_active;
        if let Some(tool) = self.tools.iter_mut().find(|tool| tool.id == id) {
            tool.ended = Some(self.last_active);
        }
    }

    /// Adds or changes one item. A field that is empty in `change` stays as it is.
    fn change_todo(&mut self, mut change: Todo) {
        if let Some(todo) = self.todos.iter_mut().find(|todo| todo.id == change.id) {
            if !change.text.is_empty() {
                todo.text = change.text;
            }
            if !change.status.is_empty() {
                todo.status = change.status;
            }
        } else {
            if change.status.is_empty() {
                change.status = "pending".to_owned();
            }
            self.todos.push(change);
        }
        self.todos.retain(|todo| todo.status != "deleted");
    }

    /// Takes note that a subagent wrote a line at `time`, which shows that the session is at work.
    pub(super) fn add_subagent_line(&mut self, time: Timestamp) {
        self.last_active = self.last_active.max(time);
        self.last_progress = self.last_progress.max(time);
    }

    /// Returns what the session is doing at `now`. The first rule that applies decides.
    pub(super) fn status(&self, now: Timestamp, hooked: Hooked, after: Thresholds) -> Status {
        let silence = now.duration_since(self.last_active);
        let has_open_tool = self.tools.iter().any(|tool| tool.ended.is_none());
        // A hook's mark counts only if nothing has moved since. Agents do not report the answer to
        // a request for permission, and a session that has ended may be resumed.
        let has_quit = hooked
            .ended
            .is_some_and(|ended| ended >= self.last_progress && now.duration_since(ended) >= FLUSH);
        let has_asked = hooked
            .asked
            .is_some_and(|asked| asked > self.last_progress && asked <= now);

        let state = if self.phase == Phase::Interrupted {
            State::Interrupted
        } else if self.phase == Phase::Done || (self.phase == Phase::Paused && silence >= PAUSE) {
            State::Done
        } else if has_quit {
            State::Interrupted
        } else if silence >= after.stale {
            State::Idle
        } else if self.phase == Phase::Asking || has_asked {
            State::Waiting
        } else if has_open_tool {
            // With no hooks, a slow tool cannot be told from one that waits for permission.
            if !hooked.is_hooked && silence >= after.waiting {
                return Status {
                    state: State::Waiting,
                    is_guess: true,
                };
            }
            State::Running
        } else if silence >= after.idle {
            State::Idle
        } else {
            State::Thinking
        };
        Status {
            state,
            is_guess: false,
        }
    }

    /// Whether the session has had a first turn.
    pub(super) fn has_begun(&self) -> bool {
        self.phase != Phase::Unprompted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            .map(|second| activity.status(start + SignedDuration::from_secs(second), hooked, after))
            .map(|status| (status.state, status.is_guess))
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
