//! Evidence that is waiting for a commit.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, Version};
use crate::agents::SessionId;
use crate::attribution::{Key, Owners, Text, Trace};
use crate::note::InteractionId;
use crate::repo::{Oid, Repo, RepoPath};

/// The turn that wrote something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// The turn.
    pub id: InteractionId,
    /// Its session, unless a note gives one that is not valid.
    pub session: Option<SessionId>,
    /// The commit whose note has the turn. With none, the session's journal has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<Oid>,
    /// Whether the evidence holds for each line, and not only for the file.
    pub sure: bool,
}

/// Lines in a row with one author.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The lines.
    pub lines: Range<usize>,
    /// Who wrote them.
    pub author: Author,
}

/// What has become of a claim's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// They were in the working file when we last looked.
    Live,
    /// They left it, and a stash was made since they were written.
    Stashed,
    /// They left it. The claim is weak: somebody may well type one of them again.
    Discarded,
}

/// A version of a file, and who wrote some of its lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    /// The work tree that the file is in.
    pub worktree: String,
    /// The file.
    pub path: RepoPath,
    /// The version.
    pub version: Version,
    /// The lines.
    pub runs: Vec<Run>,
    /// What has become of them.
    pub state: State,
    /// The newest stash when they were written.
    pub stash: Option<Oid>,
    /// When that was.
    pub time: Timestamp,
}

impl Claim {
    /// The owners of the lines of the claim's version, which has `len` of them.
    pub fn owners(&self, len: usize) -> Owners<&Author> {
        Owners::from_runs(
            len,
            self.runs.iter().map(|run| (run.lines.clone(), &run.author)),
        )
    }

    /// Whether the claim is about `path` in `worktree`. All work trees share their stashes.
    pub fn is_on(&self, worktree: &str, path: &RepoPath) -> bool {
        self.path == *path && (self.worktree == worktree || self.state == State::Stashed)
    }

    /// Whether the lines were discarded while others of their turn stayed. If the file is ever this
    /// very version again, that was an undo, and nobody's typing.
    pub fn is_part_of<'a>(&self, claims: impl Iterator<Item = &'a Claim>) -> bool {
        let mut stayed = claims
            .filter(|claim| claim.state == State::Live)
            .flat_map(|claim| &claim.runs);
        self.state == State::Discarded
            && stayed.any(|run| self.runs.iter().any(|own| own.author.id == run.author.id))
    }

    /// The claim's text, and the owners of its lines that the working file no longer has. `None` if
    /// it has them all.
    pub fn lost_lines(&self, repo: &Repo, store: &Store) -> Option<(Text, Owners<&Author>)> {
        let (version, bytes) = Version::of_file(&repo.on_disk(&self.path)?).ok()?;
        let text = (version != self.version).then(|| store.text(repo, &self.version))??;
        let working = Text::checked(bytes).unwrap_or_default();
        let (_, lost) = self
            .owners(text.len())
            .follow(&Trace::new(&text, &working), None);
        (!lost.is_empty()).then_some((text, lost))
    }

    /// A claim on the `lost` lines of the same version. They are taken for stashed if `stash` is
    /// newer than they are.
    pub(super) fn set_aside(&self, lost: &Owners<&Author>, stash: Option<Oid>) -> Option<Claim> {
        let state = if stash.is_some() && stash != self.stash {
            State::Stashed
        } else {
            State::Discarded
        };
        (!lost.is_empty()).then(|| Claim {
            runs: Run::all(lost),
            state,
            ..self.clone()
        })
    }
}

impl Run {
    /// The runs of `owners`.
    pub fn all(owners: &Owners<&Author>) -> Vec<Run> {
        owners
            .runs()
            .map(|(lines, author)| Run {
                lines,
                author: author.clone(),
            })
            .collect()
    }
}

/// Evidence that a turn changed a file, where there is no added line to show for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Touch {
    /// The work tree that the file is in.
    pub worktree: String,
    /// The file.
    pub path: RepoPath,
    /// The turn.
    pub author: Author,
    /// How to tell that a commit holds the change.
    pub proof: Proof,
    /// When it was made.
    pub time: Timestamp,
}

/// How to tell that a commit holds a [`Touch`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// It removes one of these lines.
    Removed(Vec<Key>),
    /// The working file is still this version.
    Left(Version),
    /// It changes the file at all.
    Changed,
}

impl Proof {
    /// The proof of having removed these lines, if there are any. A sample of them is enough.
    pub fn removed(keys: Vec<Key>) -> Option<Self> {
        let step = keys.len().div_ceil(32).max(1);
        (!keys.is_empty()).then(|| Proof::Removed(keys.into_iter().step_by(step).collect()))
    }
}
