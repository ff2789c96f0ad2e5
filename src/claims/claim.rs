//! Evidence that is waiting for a commit.

use std::ops::Range;

use foldhash::HashSet;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::texts::{Stored, Texts};
use crate::agents::SessionId;
use crate::attribution::{Key, Owners, Stretch, Text, Trace};
use crate::capture::{Edit, Version};
use crate::note::InteractionId;
use crate::repo::{Oid, RepoPath};

/// A turn, and what it had to do with some lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// The turn. It is empty for [`Role::Person`].
    pub id: InteractionId,
    /// Its session, unless a note gives one that is not valid.
    pub session: Option<SessionId>,
    /// The commit whose note has the turn. With none, the session's journal has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<Oid>,
    /// What the turn did.
    #[serde(alias = "sure", deserialize_with = "role_of_any_version")]
    pub role: Role,
    /// When a person said so, if this is their correction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corrected: Option<Timestamp>,
}

/// What a turn had to do with some lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It wrote them.
    Wrote,
    /// They changed while its command ran, and nothing shows who changed them.
    Unsure {
        /// The id of that command.
        command: Option<String>,
    },
    /// It formatted, moved or copied them. They are no agent's uncommitted lines: they are older,
    /// or a person's.
    Moved {
        /// The file that they were in.
        from: RepoPath,
    },
    /// None: a person is known to have written them.
    Person,
}

/// Version 1 of the ledger said only whether an author was `sure`.
fn role_of_any_version<'de, D: Deserializer<'de>>(from: D) -> Result<Role, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum AnyVersion {
        Sure(bool),
        Role(Role),
    }
    Ok(match AnyVersion::deserialize(from)? {
        AnyVersion::Sure(true) => Role::Wrote,
        AnyVersion::Sure(false) => Role::Unsure { command: None },
        AnyVersion::Role(role) => role,
    })
}

impl Author {
    /// A turn that the journal of `session` has.
    pub fn of_turn(session: &SessionId, turn: &InteractionId, role: Role) -> Self {
        Author {
            id: turn.clone(),
            session: Some(session.clone()),
            note: None,
            role,
            corrected: None,
        }
    }

    /// A person, who said so at `time`.
    pub fn person(time: Timestamp) -> Self {
        Author {
            id: InteractionId::default(),
            session: None,
            note: None,
            role: Role::Person,
            corrected: Some(time),
        }
    }

    /// Whether the turn is known to have worked on the lines.
    pub fn is_sure(&self) -> bool {
        matches!(self.role, Role::Wrote | Role::Moved { .. })
    }

    /// Whether the turn only formatted, moved or copied the lines.
    pub fn is_mover(&self) -> bool {
        matches!(self.role, Role::Moved { .. })
    }

    /// Of two claims on a line the newer wins, unless it knows less.
    fn yields_to(&self, older: &Author) -> bool {
        let is_known = |author: &Author| matches!(author.role, Role::Wrote | Role::Person);
        is_known(older) && !is_known(self)
    }
}

/// Lays the claims of `newer` over those of `owners`.
pub(super) fn overlay<'a>(owners: &mut Owners<&'a Author>, newer: &Owners<&'a Author>) {
    for (lines, author) in newer.runs() {
        for line in lines {
            if owners
                .get(line)
                .is_none_or(|older| !author.yields_to(older))
            {
                owners.set(line..line + 1, Some(author));
            }
        }
    }
}

/// Lines in a row with one author.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The lines.
    pub lines: Range<usize>,
    /// Their author.
    pub author: Author,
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

    /// The owners of a text of `length` lines that has `runs`.
    pub fn owners(runs: &[Run], length: usize) -> Owners<&Author> {
        Owners::from_runs(
            length,
            runs.iter().map(|run| (run.lines.clone(), &run.author)),
        )
    }
}

/// What has become of a claim's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// They were in the working file when we last looked.
    Live,
    /// They left it, and a stash was made since they were written.
    Stashed,
    /// They left it. The claim is *weak*: somebody may well type one of them again.
    Discarded,
}

/// A version of a file, and who wrote some of its lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// The `sequence` of the edit that wrote them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u64>,
}

impl Claim {
    /// A live claim that no edit has made.
    pub fn new(
        worktree: String,
        path: RepoPath,
        version: Version,
        runs: Vec<Run>,
        time: Timestamp,
    ) -> Self {
        Claim {
            worktree,
            path,
            version,
            runs,
            state: State::Live,
            stash: None,
            time,
            sequence: None,
        }
    }

    /// The owners of the lines of the claim's version, which has `length` of them.
    pub fn owners(&self, length: usize) -> Owners<&Author> {
        Run::owners(&self.runs, length)
    }

    /// The author of each run.
    pub fn authors(&self) -> impl Iterator<Item = &Author> {
        self.runs.iter().map(|run| &run.author)
    }

    /// Whether any of its lines come from the note of a commit that `is_meant`.
    pub fn is_from_note(&self, is_meant: impl Fn(Oid) -> bool) -> bool {
        self.authors()
            .filter_map(|author| author.note)
            .any(is_meant)
    }

    /// Whether its lines may be in the file of the same path in the work tree that is `here`.
    ///
    /// All work trees share their stashes, and a stash may be made and popped elsewhere before any
    /// hook looks.
    pub fn reaches(&self, here: Stored<'_>) -> bool {
        if self.worktree == here.repo.worktree_name() || self.state == State::Stashed {
            return true;
        }
        // A work tree that is removed has lost them all.
        if here.repo.worktree_root(&self.worktree).is_none() {
            return true;
        }
        let length: usize = self.runs.iter().map(|run| run.lines.len()).sum();
        let lost = self.lost_lines(here);
        lost.is_some_and(|(_, lost)| {
            lost.runs().map(|(lines, _)| lines.len()).sum::<usize>() == length
        })
    }

    /// Whether one of its lines has one of these `keys`.
    pub fn has_any_of(&self, keys: &HashSet<Key>, texts: &impl Texts) -> bool {
        let Some(text) = texts.text(&self.version) else {
            return false;
        };
        let mut lines = self.runs.iter().flat_map(|run| run.lines.clone());
        lines.any(|line| line < text.len() && keys.contains(&Key::of(text.line(line))))
    }

    /// Whether a person has undone the discarding of its lines, now that their file is `version`.
    ///
    /// That is so if the file is this very version again, while other lines of the turn, among
    /// `claims`, stayed. Nobody types their way back to that.
    pub(super) fn is_restored<'a>(
        &self,
        version: &Version,
        claims: impl Iterator<Item = &'a Claim>,
    ) -> bool {
        if self.state != State::Discarded || self.version != *version {
            return false;
        }
        let mut stayed = claims
            .filter(|claim| claim.state == State::Live)
            .flat_map(Claim::authors);
        stayed.any(|other| self.authors().any(|own| own.id == other.id))
    }

    /// Whether it was made while the command of `edit` ran.
    pub(super) fn is_during(&self, edit: &Edit) -> bool {
        match (self.sequence, edit.since_sequence) {
            (Some(own), Some(since)) => own > since,
            _ => edit.since.is_some_and(|since| self.time > since),
        }
    }

    /// The claim's text, and the owners of its lines that the working file no longer has. `None` if
    /// it has them all.
    pub fn lost_lines(&self, stored: Stored<'_>) -> Option<(Text, Owners<&Author>)> {
        let (version, working) = stored.working(&self.worktree, &self.path)?;
        if version == self.version {
            return None;
        }
        let text = stored.text(&self.version)?;
        let (_, lost) = self
            .owners(text.len())
            .follow(&Trace::new(&text, &working), None);
        if lost.is_empty() {
            None
        } else {
            Some((text, lost))
        }
    }

    /// A claim on the `lost` lines of the same version. They are taken for stashed if `stash` is
    /// newer than they are.
    pub(super) fn set_aside(&self, lost: &Owners<&Author>, stash: Option<Oid>) -> Option<Claim> {
        let is_stashed = stash.is_some() && stash != self.stash;
        let mut runs = Run::all(lost);
        // That a turn moved a line tells nothing once the line is thrown away.
        runs.retain(|run| is_stashed || !run.author.is_mover());
        if runs.is_empty() {
            return None;
        }
        let state = if is_stashed {
            State::Stashed
        } else {
            State::Discarded
        };
        log::debug!(
            "{}: some claimed lines have left the file, and are {state:?}",
            self.path
        );
        Some(Claim {
            runs,
            state,
            ..self.clone()
        })
    }
}

/// Evidence that a turn changed a file, where there is no added line to show for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

impl Touch {
    /// Whether it is about the file that `edit` changes.
    pub(super) fn is_on_file_of(&self, edit: &Edit) -> bool {
        self.path == edit.path && self.worktree == edit.at.worktree
    }
}

/// How to tell that a commit holds a [`Touch`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// It removes one of these lines.
    Removed(Vec<Key>),
    /// The working file is still this version, whose lines are not known.
    Left(Version),
    /// It changes the file at all. Which lines the turn wrote is not known.
    Changed,
    /// It removes these lines, which the turn took out or wrote over. By itself this makes the turn
    /// no part of a commit.
    Lines {
        /// The lines.
        stretches: Vec<Stretch>,
        /// The later turns that wrote over what this one put in their place. `None` if a note
        /// already says that the turn only removed.
        heirs: Option<Vec<InteractionId>>,
    },
    /// It adds these lines, which a note says that a person wrote over the turn's.
    Rewritten(Stretch),
}

impl Proof {
    /// The proof of having removed these lines, if there are any.
    pub fn removed(keys: Vec<Key>) -> Option<Self> {
        /// One line is proof enough, so a sample that is spread over them will do.
        const SAMPLE: usize = 32;
        if keys.is_empty() {
            return None;
        }
        let stride = keys.len().div_ceil(SAMPLE);
        Some(Proof::Removed(keys.into_iter().step_by(stride).collect()))
    }
}
