//! Shares notes through the remote that a team already has.
//!
//! The local notes ref is never pushed: it holds the prompts of private branches, and its history
//! holds whatever was forgotten. A push builds one commit on the remote's own tip, with only what
//! may leave ([`outgoing`]). It never forces. On a race it fetches, merges and tries again.

mod forgotten;
mod outgoing;
mod publisher;
mod remote;
mod settings;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::outgoing::{Outgoing, Policy};
pub use self::publisher::Publisher;
pub use self::remote::Remote;
pub use self::settings::Sharing;
use crate::note::{LOCAL_REF, TEAM_REF, TeamMemory, read_team, team_refspec, team_tracking_ref};
use crate::repo::{Git, NotesTree, Oid, Repo};

/// How often a push is tried while the remote's notes stay as they are. A lock that another push
/// holds passes, and a server's refusal does not. Their wordings differ from server to server, so
/// they are not told apart.
const TRIES_IN_PLACE: u32 = 3;
/// How many races a push may lose.
const TRIES: u32 = 64;

/// An exchange of notes with one remote.
pub struct Exchange<'a> {
    /// The repository.
    pub repo: &'a Repo,
    /// The remote.
    pub remote: &'a Remote,
    /// What may leave.
    pub policy: Policy<'a>,
    /// With a deadline nobody is asked for a password, and a remote that does not answer is given
    /// up.
    pub deadline: Option<Instant>,
}

impl Exchange<'_> {
    /// Brings the remote's notes into its tracking ref, or removes that if the remote has none.
    pub fn fetch(&self) -> Result<()> {
        let plain = [
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--no-filter",
        ];
        let refspecs = [self.remote.refspec(), team_refspec(&self.remote.tracking)];
        let args = [
            &["fetch", "--quiet", "--prune", "--refmap="],
            &plain[..],
            &["--", &self.remote.address, &refspecs[0], &refspecs[1]],
        ];
        self.git(&args.concat())
            .output()
            .map(drop)
            .with_context(|| format!("cannot fetch the notes of {}", self.remote))
    }

    /// What a push would send, by what was last fetched. The remote is receiving the commits at
    /// `tips`.
    pub fn outgoing(&self, tips: &[Oid]) -> Result<Vec<Outgoing>> {
        outgoing::find(
            self.repo,
            self.remote,
            &self.policy,
            self.tracked()?.as_ref(),
            tips,
        )
    }

    /// Sends the notes of the commits that the remote has, or is receiving at `tips`. Returns how
    /// many.
    ///
    /// With nothing to send, the remote is not contacted.
    pub fn push(&self, tips: &[Oid]) -> Result<usize> {
        let write = |notes: &[Outgoing]| {
            self.repo
                .map(notes, |repo, note| Ok((note.commit, note.write(repo)?)))
                .into_iter()
                .collect()
        };
        self.publish(
            (LOCAL_REF, &self.remote.tracking),
            || self.outgoing(tips),
            write,
        )
    }

    /// The team's memories that the remote lacks, as they would leave. Only the team's own remote
    /// gets any.
    pub fn outgoing_memories(&self) -> Result<Vec<(Oid, TeamMemory)>> {
        let repo = self.repo;
        let Some(ours) = repo.resolve(TEAM_REF)?.filter(|_| self.remote.is_home) else {
            return Ok(Vec::new());
        };
        let theirs = repo.resolve(&team_tracking_ref(&self.remote.tracking))?;
        let known = read_team(repo, theirs)?;
        let lacking = |(id, (memory, _)): (Oid, (TeamMemory, Oid))| {
            let redact = |text: &String| self.policy.redactor.redact(text);
            let text = redact(&memory.text);
            let tags = memory.tags.iter().map(redact).collect();
            let shared = TeamMemory {
                text,
                tags,
                ..memory.clone()
            };
            known
                .get(&id)
                .is_none_or(|(known, _)| *known != memory && *known != shared)
                .then_some((id, shared))
        };
        Ok(read_team(repo, theirs.into_iter().chain([ours]))?
            .into_iter()
            .filter_map(lacking)
            .collect())
    }

    /// Sends those. Returns how many.
    pub fn push_memories(&self) -> Result<usize> {
        let write = |memories: &[(Oid, TeamMemory)]| {
            memories
                .iter()
                .map(|(id, memory)| Ok((*id, memory.write(self.repo)?)))
                .collect()
        };
        self.publish(
            (TEAM_REF, &team_tracking_ref(&self.remote.tracking)),
            || self.outgoing_memories(),
            write,
        )
    }

    /// Puts what `lacking` finds on the remote's own tip of a ref, as the blobs that `write` makes
    /// of it.
    fn publish<T>(
        &self,
        (name, tracking): (&str, &str),
        lacking: impl Fn() -> Result<Vec<T>>,
        write: impl Fn(&[T]) -> Result<Vec<(Oid, Oid)>>,
    ) -> Result<usize> {
        let mut tip = self.repo.resolve(tracking)?;
        let mut items = lacking()?;
        let mut in_place = 0;
        let mut tries = 0;
        while !items.is_empty() {
            // Also before the first try: building on a stale tip could bring back a history that
            // was purged.
            self.fetch()?;
            if std::mem::replace(&mut tip, self.repo.resolve(tracking)?) != tip {
                (items, in_place) = (lacking()?, 0);
                if items.is_empty() {
                    break;
                }
            }
            let base = tip.map(|tip| NotesTree::at(self.repo, tip)).transpose()?;
            let commit = NotesTree::write(
                self.repo,
                base.as_ref(),
                &write(&items)?,
                tip,
                "Share agent notes",
            )?;
            (in_place, tries) = (in_place + 1, tries + 1);
            match self.send(commit, name) {
                Ok(()) => {
                    // Git has moved the tracking ref itself, if the remote has our refspec.
                    if self.repo.resolve(tracking)? == tip {
                        self.repo.swap_ref(tracking, tip, commit)?;
                    }
                    return Ok(items.len());
                }
                Err(error) if in_place >= TRIES_IN_PLACE || tries >= TRIES || self.is_late() => {
                    return Err(error);
                }
                // Pushes that have collided once should not start again together.
                Err(_) => std::thread::sleep(Duration::from_millis(u64::from(
                    in_place * (20 + std::process::id().wrapping_mul(tries) % 61),
                ))),
            }
        }
        Ok(0)
    }

    fn send(&self, commit: Oid, name: &str) -> Result<()> {
        let address = &self.remote.address;
        let refspec = format!("{commit}:{name}");
        let not_a_mirror = format!(
            "remote.{}.mirror=false",
            self.remote.code.as_deref().unwrap_or("origin")
        );
        let plain = [
            "--quiet",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ];
        let args = [
            &["-c", &not_a_mirror, "push"],
            &plain[..],
            &["--", address, &refspec],
        ];
        self.git(&args.concat())
            .output()
            .map(drop)
            .with_context(|| format!("cannot push {name} to {}", self.remote))
    }

    fn git(&self, args: &[&str]) -> Git {
        self.deadline
            .into_iter()
            .fold(self.repo.git(args), Git::unattended)
    }

    fn tracked(&self) -> Result<Option<NotesTree>> {
        NotesTree::open(self.repo, &self.remote.tracking)
    }

    fn is_late(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
    }
}
