//! What an agent's hook tells us, in the same terms for every agent.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::base::json::{self, Value};
use crate::base::platform;

/// The id of a session. It is safe as a file name, in a trailer and in a command.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    /// The id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn from_variable(name: &str) -> Option<Self> {
        std::env::var(name).ok()?.try_into().ok()
    }
}

impl TryFrom<String> for SessionId {
    type Error = anyhow::Error;

    fn try_from(id: String) -> Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        ensure!(
            id.len() <= 128
                && id.starts_with(|c: char| c.is_ascii_alphanumeric())
                && id.bytes().all(is_plain),
            "a session id must start with a letter or digit, and have at most 128 of those, `-`, `_` and `.`"
        );
        Ok(SessionId(id))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One thing that happened in a session.
#[derive(Debug)]
pub struct Event {
    /// The session.
    pub session: SessionId,
    /// The agent's own id of the turn, if it has such ids.
    pub turn: Option<String>,
    /// The subagent that it happened in.
    pub subagent: Option<String>,
    /// The agent's working folder, from which relative paths count.
    pub cwd: PathBuf,
    /// The model at work.
    pub model: Option<String>,
    /// The transcript of the session, or of the subagent.
    pub transcript: Option<PathBuf>,
    /// Whether the agent acted with no prompt, as an editor's completion does.
    pub is_unprompted: bool,
    /// What happened.
    pub kind: Kind,
}

impl Event {
    /// An event with the fields that most agents name alike: `cwd`, `model` and `transcript_path`.
    pub(super) fn new(payload: &Value, session_field: &str, kind: Kind) -> Result<Self> {
        let session = json::text(&payload[session_field])
            .with_context(|| format!("`{session_field}` is missing"))?;
        let here = || std::env::current_dir().context("`cwd` is missing");
        Ok(Event {
            session: session.try_into()?,
            turn: None,
            subagent: None,
            cwd: json::text(&payload["cwd"])
                .map_or_else(here, |cwd| Ok(std::path::absolute(cwd)?))?,
            model: json::text(&payload["model"]),
            transcript: json::text(&payload["transcript_path"]).map(PathBuf::from),
            is_unprompted: false,
            kind,
        })
    }
}

/// The things that happen.
#[derive(Debug)]
pub enum Kind {
    /// The session starts or is resumed or, if so, has been compacted.
    SessionStart {
        /// Whether its conversation has just been summarised.
        is_compacted: bool,
    },
    /// Its conversation is about to be.
    Compacting,
    /// A person asked for something. The text is cleaned.
    Prompt(String),
    /// The agent goes on with no new request, because a message was injected: perhaps that this
    /// subagent finished.
    Continue(Option<String>),
    /// A subagent starts.
    SubagentStart,
    /// A tool is about to edit these files.
    EditStart(Call, Vec<FileEdit>),
    /// It has.
    EditEnd(Call, Vec<FileEdit>),
    /// A command, or another tool that may write anywhere, is about to run.
    ShellStart(Call, Command),
    /// It has ended, well or not. Some agents say how long it ran, without the time at a question.
    ShellEnd(Call, Option<SignedDuration>),
    /// The person has stopped the turn. Its commands have ended, and no event will say so.
    Interrupted,
    /// The agent asks its person for permission.
    Asked,
    /// Some command may run next.
    Ready,
    /// A command has run that no event announced.
    Ran(Call, Command),
    /// The agent has said something, and may go on.
    Reply(String),
    /// The turn, or the subagent's part in it, is over.
    TurnEnd {
        /// The last thing that the agent said.
        reply: Option<String>,
        /// The turn's tokens, from an agent that has no transcript to read them from.
        tokens: Option<Tokens>,
    },
    /// The session is over, until it is resumed.
    SessionEnd,
}

impl Kind {
    pub(super) fn session_start(payload: &Value) -> Self {
        Kind::SessionStart {
            is_compacted: payload["source"] == "compact",
        }
    }

    /// The event of a message in the user's place, which may or may not be a person's.
    pub(super) fn from_message(text: &str) -> Self {
        match super::clean(text) {
            Some(prompt) => Kind::Prompt(prompt),
            None => Kind::Continue(super::clean::element(text, "task-id").map(str::to_owned)),
        }
    }
}

/// A use of a tool.
#[derive(Debug)]
pub struct Call {
    /// Anything that is the same in the events before and after, and in no other call under way.
    pub id: String,
    /// The tool's name.
    pub tool: String,
}

impl Call {
    /// Where the agent gives no id, the tool and its input serve as one.
    pub(super) fn new(id: &Value, tool: &str, input: &Value) -> Self {
        Call {
            id: json::text(id).unwrap_or_else(|| format!("{tool} {input}")),
            tool: tool.to_owned(),
        }
    }

    /// The command in a tool's input. A tool that has none is known by its strings: they may name a
    /// file or hold its text.
    pub(super) fn command_in(input: &Value) -> String {
        fn strings(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(strings).collect(),
                Value::Object(fields) => fields.values().flat_map(strings).collect(),
                _ => Vec::new(),
            }
        }
        json::text(&input["command"]).unwrap_or_else(|| strings(input).join("\n"))
    }
}

/// What a tool that may write anywhere was given.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The command or, for a tool that takes none, the strings of its input.
    pub text: String,
    /// Whether sh, bash or zsh runs it. Any other text may mean something else than it would there.
    pub is_posix: bool,
}

impl Command {
    /// The input of a tool whose name says what runs it, as `Bash` and `PowerShell` do.
    pub(super) fn of_tool(tool: &str, input: &Value) -> Self {
        Command {
            text: Call::command_in(input),
            is_posix: tool.eq_ignore_ascii_case("bash"),
        }
    }

    /// The input of a tool that, if it `is_shell`, runs the system's own.
    pub(super) fn of_system_shell(is_shell: bool, input: &Value) -> Self {
        Command {
            text: Call::command_in(input),
            is_posix: is_shell && platform::HAS_POSIX_SHELL,
        }
    }
}

/// One file of an edit. Text that the payload gives wins over the disk, where somebody else may
/// have written since.
#[derive(Debug, Default)]
pub struct FileEdit {
    /// The file.
    pub path: PathBuf,
    /// Its path before, if the edit moves it.
    pub moved_from: Option<PathBuf>,
    /// Its text before.
    pub before: Option<String>,
    /// Its text after.
    pub after: Option<String>,
    /// Each old text and the new one that replaced it, in order, where that is all that is known of
    /// the text before.
    pub replaced: Vec<(String, String)>,
}

impl FileEdit {
    pub(super) fn at(path: impl Into<PathBuf>) -> Self {
        FileEdit {
            path: path.into(),
            ..FileEdit::default()
        }
    }
}

/// Tokens as an agent reports them: input without the cached, output, cache reads, cache writes.
pub type Tokens = [u64; 4];
