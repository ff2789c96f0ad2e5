//! What an agent's hook tells us, in the same terms for every agent.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::base::json::{self, Value};
use crate::base::platform;
use crate::dialogue::{CommandEnd, Decision, EarlyEnd, Usage};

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
    /// The other folders that are open in the agent's editor. A command may run in any of them.
    pub other_roots: Vec<PathBuf>,
    /// The model at work.
    pub model: Option<String>,
    /// The transcript of the session or, at a subagent's end, the subagent's own.
    pub transcript: Option<PathBuf>,
    /// Whether the agent acted with no prompt, as an editor's completion does.
    pub is_unprompted: bool,
    /// What the adapter did not understand, for `status` and `doctor` to tell.
    pub warning: Option<String>,
    /// What happened.
    pub kind: Kind,
}

impl Event {
    /// An event of `session`. With no `cwd`, the agent is taken to be where it runs its hook.
    pub(super) fn new(session: String, cwd: Option<String>, kind: Kind) -> Result<Self> {
        let cwd = match cwd {
            Some(cwd) => std::path::absolute(cwd)?,
            None => std::env::current_dir().context("`cwd` is missing")?,
        };
        Ok(Event {
            session: session.try_into()?,
            turn: None,
            subagent: None,
            cwd,
            other_roots: Vec::new(),
            model: None,
            transcript: None,
            is_unprompted: false,
            warning: None,
            kind,
        })
    }

    /// Warns of an edit by a tool that is none of the `known` ones, whatever its letter case.
    pub(super) fn warn_of_unknown_tool(&mut self, known: &[&str]) {
        if let Kind::EditEnd(call, _) = &self.kind
            && !known
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&call.tool))
        {
            self.warning = Some(format!(
                "the edit tool `{}` is not known, and only the file that it names was recorded",
                call.tool
            ));
        }
    }
}

/// The things that happen.
#[derive(Debug)]
pub enum Kind {
    /// The session starts, is resumed or has been compacted.
    SessionStart {
        /// Whether its conversation has just been summarised.
        is_compacted: bool,
    },
    /// The session's conversation is about to be summarised.
    Compacting,
    /// A person asked for something. The text is cleaned.
    Prompt(String),
    /// A person has answered in a dialog, and the agent has no transcript that says so.
    Decided(Vec<Decision>),
    /// The agent goes on with no new request, because a message was injected: perhaps that the
    /// subagent or the background command with this id has finished.
    Continue(Option<String>),
    /// A subagent starts.
    SubagentStart,
    /// A tool is about to edit these files.
    EditStart(Call, Vec<FileEdit>),
    /// A tool has edited these files.
    EditEnd(Call, Vec<FileEdit>),
    /// A command, or another tool that may write anywhere, is about to run.
    ShellStart(Call, Command),
    /// The tool of such a command has returned.
    ShellEnd(Call, ShellEnd),
    /// The person has stopped the turn. Its commands have ended, and no event will say so.
    Interrupted,
    /// The agent asks its person for permission.
    Asked,
    /// Some command may run next.
    Ready,
    /// A command has run that no event announced.
    Ran(Call, Command, Option<CommandEnd>),
    /// The agent has said something, and may go on.
    Reply(String),
    /// The turn, or the subagent's part in it, is over.
    TurnEnd(TurnEnd),
    /// The session is over, until it is resumed.
    SessionEnd,
}

/// What an agent tells when the tool of a command returns.
#[derive(Debug, Default)]
pub struct ShellEnd {
    /// How the command ended.
    pub end: Option<CommandEnd>,
    /// How long it ran, without the time at a question.
    pub ran_for: Option<SignedDuration>,
    /// For one that runs on, the id by which a later [`Kind::Continue`] tells of its end.
    pub task: Option<String>,
}

impl From<CommandEnd> for ShellEnd {
    fn from(end: CommandEnd) -> Self {
        ShellEnd {
            end: Some(end),
            ..ShellEnd::default()
        }
    }
}

/// What an agent tells when a turn is over.
#[derive(Debug, Default)]
pub struct TurnEnd {
    /// The last thing that the agent said.
    pub reply: Option<String>,
    /// The turn's tokens, from an agent that has no transcript to read them from.
    pub usage: Option<Usage>,
    /// Why it is over, if the agent was not done.
    pub early: Option<EarlyEnd>,
    /// The messages that the model has arranged to be sent later. Each will look like a prompt.
    pub scheduled: Vec<String>,
}

impl Kind {
    /// The event before an edit if it `is_start`, and else the one after.
    pub(super) fn edit(is_start: bool, call: Call, files: Vec<FileEdit>) -> Self {
        if is_start {
            Kind::EditStart(call, files)
        } else {
            Kind::EditEnd(call, files)
        }
    }

    /// The end of a turn in which the agent was done.
    pub(super) fn replied(reply: Option<String>) -> Self {
        Kind::TurnEnd(TurnEnd {
            reply,
            ..TurnEnd::default()
        })
    }

    /// The end of a turn in which it was not.
    pub(super) fn ended_early(cause: EarlyEnd) -> Self {
        Kind::TurnEnd(TurnEnd {
            early: Some(cause),
            ..TurnEnd::default()
        })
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
    /// Where the agent gives no `id`, the tool and its input serve as one.
    pub(super) fn new(id: Option<String>, tool: &str, input: &Value) -> Self {
        Call {
            id: id.unwrap_or_else(|| format!("{tool} {input}")),
            tool: tool.to_owned(),
        }
    }

    /// The id, if the agent gave it. Any other holds the call's input.
    pub fn own_id(&self) -> Option<&str> {
        (!self.id.contains(' ')).then_some(&self.id)
    }
}

/// What a tool that may write anywhere was given.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The command or, for a tool that takes none, the strings of its input.
    pub text: String,
    /// Whether sh, bash or zsh runs it. Any other text may mean something else than it would there.
    pub is_posix: bool,
    /// Whether a note lists it among the turn's commands. The input of an MCP tool is no command.
    pub is_listed: bool,
}

impl Command {
    /// A command for the shell that a tool is named after, as `Bash` and `PowerShell` are.
    pub(super) fn for_shell(tool: &str, text: String) -> Self {
        Command {
            text,
            is_posix: tool.eq_ignore_ascii_case("bash"),
            is_listed: true,
        }
    }

    /// A command for the system's own shell.
    pub(super) fn for_system_shell(text: String) -> Self {
        Command {
            text,
            is_posix: platform::HAS_POSIX_SHELL,
            is_listed: true,
        }
    }

    /// A tool that takes no command is known by its strings: they may name a file or hold its text.
    pub(super) fn of_other_tool(input: &Value) -> Self {
        Command {
            text: json::strings(input).join("\n"),
            is_posix: false,
            is_listed: false,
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
    /// Whether the agent may save the file a moment after it has told of the edit.
    pub is_saved_late: bool,
}

impl FileEdit {
    pub(super) fn at(path: impl Into<PathBuf>) -> Self {
        FileEdit {
            path: path.into(),
            ..FileEdit::default()
        }
    }
}
