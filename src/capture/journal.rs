//! A session's journal: one JSON line for each event, only ever appended to.
//!
//! Journals are read by every later release. Fields and entries may be added; none may change its
//! meaning.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, Version};
use crate::agents::{Place, SessionId};
use crate::base::{files, json};
use crate::note::{InteractionId, Usage};
use crate::repo::{Oid, Repo, RepoPath};

/// No entry is larger than the payload that it came from.
pub(super) const MAX_LINE: usize = 128 << 20;

/// A line of a journal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Prompt(Prompt),
    Edit(Edit),
    End(End),
    /// The text of this turn must not be used, whatever still has it.
    Forget(InteractionId),
}

impl Entry {
    pub(super) fn turn(&self) -> &InteractionId {
        match self {
            Entry::Prompt(Prompt { turn, .. })
            | Entry::Edit(Edit { turn, .. })
            | Entry::End(End { turn, .. })
            | Entry::Forget(turn) => turn,
        }
    }
}

/// The start of a turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Prompt {
    pub turn: InteractionId,
    pub time: Timestamp,
    pub agent: String,
    pub model: Option<String>,
    /// Empty if no hook saw it.
    pub text: String,
    /// The commit that was checked out.
    pub head: Option<Oid>,
    /// Whether the session works elsewhere, and this turn only reached into this repository.
    pub guest: bool,
    pub transcript: Option<Place>,
    /// Whether the turn was read from the transcript, and not told by hooks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
}

/// A change to one file.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Edit {
    pub turn: InteractionId,
    pub time: Timestamp,
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub at: Position,
    pub path: RepoPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<RepoPath>,
    /// The file that a new one is a copy of. `before` is that one's version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied_from: Option<RepoPath>,
    pub before: Version,
    pub after: Version,
    pub evidence: Evidence,
    /// For a command, when it started. Edits by others since then are not part of this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// Versions that git brought into the work tree meanwhile. Their lines are not part of it
    /// either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brought: Vec<Oid>,
}

impl Edit {
    /// Whether its versions are whole files. A fragment says nothing of the lines that it lacks.
    pub(super) fn is_whole(&self) -> bool {
        self.evidence != Evidence::Fragment
    }
}

/// How sure it is that the agent wrote what an edit adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Evidence {
    Line,
    /// As sure, but the versions are only the parts of the file that a patch shows.
    Fragment,
    /// The file changed during a long command, and a person may have done it.
    File,
    /// It did not: git or a move did. The edit only says what became of the lines that were there.
    None,
}

/// The state of a work tree when an edit was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Position {
    pub worktree: String,
    pub head: Option<Oid>,
    pub stash: Option<Oid>,
}

impl Position {
    pub(super) fn of(repo: &Repo) -> Self {
        Position {
            worktree: repo.worktree_name(),
            head: repo.head().ok().flatten(),
            stash: repo.stash(),
        }
    }
}

/// The end of a part of a turn: the agent's own, a subagent's, or what the agent did once that had
/// finished.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct End {
    pub turn: InteractionId,
    /// Tells the parts apart. A part can end twice, and the later entry counts.
    pub part: String,
    pub subagent: bool,
    pub reply: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
}

impl Store {
    /// Each session that has a journal, with the journal's length and when it was last written to.
    pub fn sessions(&self) -> impl Iterator<Item = (SessionId, u64, Timestamp)> + use<> {
        files::list(&self.path("journals")).filter_map(|file| {
            let session = file
                .file_name()
                .to_str()?
                .strip_suffix(".jsonl")?
                .to_owned()
                .try_into()
                .ok()?;
            let meta = file.metadata().ok()?;
            Some((session, meta.len(), meta.modified().ok()?.try_into().ok()?))
        })
    }

    /// Whether the session has worked in this clone lately.
    pub fn has_session(&self, session: &SessionId) -> bool {
        self.journal_path(session).exists()
    }

    pub(super) fn journal_path(&self, session: &SessionId) -> PathBuf {
        self.path(format!("journals/{session}.jsonl"))
    }

    pub(super) fn append(&self, session: &SessionId, entries: &[Entry]) -> Result<()> {
        let lines = entries
            .iter()
            .map(serde_json::to_vec)
            .collect::<Result<Vec<_>, _>>()?;
        if lines.is_empty() {
            Ok(())
        } else {
            files::append_lines(&self.journal_path(session), &lines.join(&b'\n'))
        }
    }

    /// Visits the entries from `offset` on, and returns the offset after the last. A torn or
    /// unknown one is skipped.
    pub(super) fn read(
        &self,
        session: &SessionId,
        offset: u64,
        mut visit: impl FnMut(u64, Entry),
    ) -> Result<u64> {
        files::each_line(
            &self.journal_path(session),
            offset,
            MAX_LINE,
            |offset, line| {
                if let Ok(entry) = json::parse(line) {
                    visit(offset, entry);
                }
                ControlFlow::Continue(())
            },
        )
    }
}
