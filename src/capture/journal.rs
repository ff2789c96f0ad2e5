//! The entries of a session's journal: one JSON line for each event.
//!
//! Journals are read by every later release. Fields and entries may be added; none may change its
//! meaning.

use std::collections::BTreeMap;
use std::ops::{Not, Range};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::text;
use super::version::Version;
use crate::agents::{Place, Said};
use crate::cost::Cost;
use crate::dialogue::{CommandEnd, Decision, EarlyEnd, Usage};
use crate::note::{self, InteractionId};
use crate::redact::Redactor;
use crate::repo::{Oid, Repo, RepoPath};

/// A line of a journal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// A turn starts, or the person adds a message to it.
    Prompt(Prompt),
    /// A file has changed.
    Edit(Edit),
    /// The turn starts a command.
    Command(CommandRun),
    /// The tool of a command has returned.
    CommandEnd(CommandReturn),
    /// The person has decided something in a dialog.
    Decided(Decided),
    /// The person has stopped the turn.
    Interrupted(InteractionId),
    /// The session has ended in this turn, or after it.
    Left(InteractionId),
    /// A part of the turn has ended.
    End(End),
    /// The turn has edited a file that no commit here can hold, so it is no mere talk.
    Elsewhere(InteractionId),
    /// Another clone has the turn's text too.
    Reach(Reach),
    /// The text of this turn must not be used, whatever still has it.
    Forget(InteractionId),
}

impl Entry {
    /// The turn that it belongs to.
    pub fn turn(&self) -> &InteractionId {
        match self {
            Entry::Prompt(Prompt { turn, .. })
            | Entry::Edit(Edit { turn, .. })
            | Entry::Command(CommandRun { turn, .. })
            | Entry::CommandEnd(CommandReturn { turn, .. })
            | Entry::Decided(Decided { turn, .. })
            | Entry::Interrupted(turn)
            | Entry::Left(turn)
            | Entry::End(End { turn, .. })
            | Entry::Reach(Reach { turn, .. })
            | Entry::Elsewhere(turn)
            | Entry::Forget(turn) => turn,
        }
    }

    /// Whether it says that the agent itself has stopped working on the turn.
    pub fn ends_turn(&self) -> bool {
        matches!(self, Entry::End(end) if !end.subagent)
    }
}

/// The start of a turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    pub(super) turn: InteractionId,
    pub(super) time: Timestamp,
    pub(super) agent: String,
    pub(super) model: Option<String>,
    /// Empty if no hook saw it.
    pub(super) text: String,
    /// The commit that was checked out.
    pub(super) head: Option<Oid>,
    /// Whether the session works elsewhere, and this turn only reached into this repository.
    pub(super) guest: bool,
    pub(super) transcript: Option<Place>,
    /// Whether the turn was read from the transcript, and not told by hooks.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) replayed: bool,
    /// Whether the person marked it as private. It then has no text.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) private: bool,
}

impl Prompt {
    /// Drops its text, and the way to it in the transcript.
    pub(super) fn empty(&mut self) {
        self.text.clear();
        self.transcript = None;
    }
}

/// A change to one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// The turn during which it was made.
    pub turn: InteractionId,
    /// When it was seen.
    pub time: Timestamp,
    /// Its place among the edits of all sessions, which no clock can upset. Edits from transcripts
    /// have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u64>,
    /// The tool that was at work.
    pub tool: String,
    /// The model that was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The state of the work tree.
    pub at: Position,
    /// The file.
    pub path: RepoPath,
    /// Its path before, if the edit moved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<RepoPath>,
    /// The file that a new one is a copy of. `before` is that one's version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied_from: Option<RepoPath>,
    /// The file before.
    pub before: Version,
    /// The file after.
    pub after: Version,
    /// Whether the turn wrote what the edit adds.
    pub evidence: Authorship,
    /// Lines of `after` that a command spells out. If the edit adds them they are the turn's,
    /// whatever `evidence` says of the rest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spelled: Vec<Range<usize>>,
    /// Lines of `after` that were edited in an editor's buffer while a command ran. They are not
    /// part of this edit, whatever `evidence` and `spelled` say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from_editor: Vec<Range<usize>>,
    /// The id of the command during which an unsure edit was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// For a command, when it started. Edits by others since then are not part of this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// The `sequence` of the last edit before `since`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_sequence: Option<u64>,
    /// Versions that git brought into the work tree meanwhile. Their lines are not part of it
    /// either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brought: Vec<Oid>,
}

impl Edit {
    /// A change from `before` to `after` for which there is no evidence yet.
    pub fn new(
        turn: &InteractionId,
        time: Timestamp,
        at: Position,
        path: RepoPath,
        before: Version,
        after: Version,
    ) -> Self {
        Edit {
            turn: turn.clone(),
            time,
            sequence: None,
            tool: String::new(),
            model: None,
            at,
            path,
            moved_from: None,
            copied_from: None,
            before,
            after,
            evidence: Authorship::None,
            spelled: Vec::new(),
            from_editor: Vec::new(),
            command: None,
            since: None,
            since_sequence: None,
            brought: Vec::new(),
        }
    }

    /// Whether its versions are whole files. A fragment says nothing of the lines that it lacks.
    pub fn is_whole(&self) -> bool {
        self.evidence != Authorship::Fragment
    }

    /// Whether the turn had a part in it, or may have had.
    pub fn involves_turn(&self) -> bool {
        self.evidence != Authorship::None || !self.spelled.is_empty()
    }

    /// Whether the turn gave the text of `line` itself, to an edit tool or in a command. Other
    /// lines are a program's output.
    pub fn is_typed(&self, line: usize) -> bool {
        let is_edit_tool = self.since.is_none() && self.evidence != Authorship::Unsure;
        is_edit_tool || self.spelled.iter().any(|lines| lines.contains(&line))
    }
}

/// Whether the turn wrote what an edit adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authorship {
    /// The turn surely wrote these lines.
    #[serde(rename = "line")]
    Sure,
    /// It did, and the versions are only the parts of the file that a patch shows.
    Fragment,
    /// The file changed while its command ran, and nothing shows who changed it.
    #[serde(rename = "file")]
    Unsure,
    /// It did not: git, a move or a person did. The edit only says what became of the lines that
    /// were there.
    None,
}

/// The state of a work tree when an edit was made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// The name of the work tree.
    pub worktree: String,
    /// The commit that was checked out.
    pub head: Option<Oid>,
    /// The newest stash.
    pub stash: Option<Oid>,
}

impl Position {
    pub(super) fn of(repo: &Repo) -> Result<Self> {
        Ok(Position {
            worktree: repo.worktree_name(),
            head: repo.head()?,
            stash: repo.stash(),
        })
    }
}

/// A command of a turn, cut short and redacted.
#[derive(Debug, Serialize, Deserialize)]
pub struct CommandRun {
    pub(super) turn: InteractionId,
    pub(super) command: note::Command,
    /// A digest of the id of its call, by which its end is found.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) call: String,
}

/// The return of the latest command of a turn that has this `call`.
#[derive(Debug, Serialize, Deserialize)]
pub struct CommandReturn {
    pub(super) turn: InteractionId,
    pub(super) call: String,
    pub(super) end: Option<CommandEnd>,
}

/// What a hook told of a dialog, redacted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Decided {
    pub(super) turn: InteractionId,
    pub(super) decisions: Vec<Decision>,
}

/// A work tree of another clone that a turn has reached.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reach {
    pub(super) turn: InteractionId,
    /// JSON cannot hold every path.
    pub(super) root: String,
}

impl Reach {
    pub(super) fn new(turn: &InteractionId, root: &Path) -> Self {
        Reach {
            turn: turn.clone(),
            root: root.to_string_lossy().into_owned(),
        }
    }
}

/// The end of a part of a turn: the agent's own, a subagent's, or what the agent did once that had
/// finished.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct End {
    pub(super) turn: InteractionId,
    /// Tells the parts apart. A part can end twice, and the later entry counts.
    pub(super) part: String,
    pub(super) subagent: bool,
    /// When it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) time: Option<Timestamp>,
    /// Why, if the agent was not done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) early: Option<EarlyEnd>,
    /// What only the transcript tells, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) heard: Option<Heard>,
    /// The prompt as the person typed it, where the hook gave another text or none. Empty if no
    /// person wrote the hook's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) typed: Option<String>,
    pub(super) reply: Option<String>,
    pub(super) model: Option<String>,
    pub(super) usage: Option<Usage>,
    /// What the tokens cost, where a transcript has them request by request.
    #[serde(flatten)]
    pub(super) cost: Cost,
}

impl End {
    /// Where the transcript goes on with this part, if it lagged.
    pub(super) fn rest(&self) -> Option<&Place> {
        self.heard.as_ref()?.rest.as_ref()
    }
}

/// The parts of a turn that are read from its transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Heard {
    /// The messages that the person typed meanwhile and the model got.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asides: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// How commands ended, by the digests of their calls.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub command_ends: BTreeMap<String, CommandEnd>,
    /// Where the transcript ended, if it lagged and did not have all of the turn yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<Place>,
}

impl Heard {
    /// What was `said`, redacted.
    pub(super) fn of(said: &Said, rest: Option<Place>, redactor: &Redactor) -> Self {
        let ends = said.command_ends.iter();
        Heard {
            asides: said
                .asides
                .iter()
                .map(|aside| redactor.redact(aside))
                .collect(),
            decisions: text::redact_decisions(&said.decisions, redactor),
            command_ends: ends.map(|(call, end)| (digest(call), *end)).collect(),
            rest,
        }
    }
}
