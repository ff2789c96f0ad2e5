//! What the journals amount to so far, and how far they and the reflogs have been read.
//!
//! The ledger makes a commit cost what is new since the last one. It is a cache: if it is lost, it
//! is built again from the journals.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::step::Starts;
use super::{Claim, Run, State, Store, Touch, Version, log_error};
use crate::agents::SessionId;
use crate::base::{files, json};
use crate::note::InteractionId;
use crate::repo::{Bookmark, Oid, Repo};

const FILE: &str = "ledger.json";
/// Where a new ledger waits while the old one is removed. Renaming it over the old one would make
/// ext4 write it out at once, and a commit wait for the disk.
const NEXT: &str = "ledger.next.json";
const VERSION: u32 = 1;
/// Each discarded claim is looked at by every commit that has lines of no known author.
const MAX_DISCARDED: usize = 64;

/// The state between commits. Hold the store's lock from loading it to saving it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    v: u32,
    /// The lines that wait for a commit. Of two claims on one file, the later in the list is the
    /// newer.
    pub claims: Vec<Claim>,
    /// The other changes that do.
    pub touches: Vec<Touch>,
    /// By session.
    pub sessions: BTreeMap<SessionId, Progress>,
    /// By work tree, how far its reflog has been recorded.
    pub bookmarks: BTreeMap<String, Bookmark>,
    /// By work tree, where the commit that is being made comes from.
    pub sources: BTreeMap<String, Sources>,
    pub(super) starts: Starts,
    /// When old evidence was last removed.
    pub(super) expired: Option<Timestamp>,
    #[serde(skip)]
    loaded: Vec<u8>,
}

/// How far a session has been used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The length of the journal whose edits have been folded into claims.
    pub(super) read: u64,
    /// The journal offset of the last turn that a commit used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<u64>,
    /// Later turns that a note has shown as its tail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<InteractionId>,
    /// How many lines each recent turn has written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) written: Vec<(InteractionId, u64)>,
}

impl Progress {
    /// How many lines the turn has written, kept or not.
    pub fn written(&self, turn: &InteractionId) -> Option<u64> {
        self.written
            .iter()
            .rfind(|(id, _)| id == turn)
            .map(|(_, lines)| *lines)
    }
}

/// What git's state files said before a commit. They are gone once it is made.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sources {
    /// The commit that was checked out.
    pub head: Option<Oid>,
    /// The commits that were picked or squashed. None are named after `cherry-pick -n`.
    pub commits: Vec<Oid>,
    /// The commits that git's own message said were reverted, before anyone edited it.
    #[serde(default)]
    pub reverted: Vec<Oid>,
}

impl Ledger {
    /// Reads the ledger. One that cannot be read is logged, and built again.
    pub fn load(store: &Store) -> Self {
        let read = || {
            // A reader with no lock can look just before the rename, and then just after it.
            let found = [FILE, NEXT, FILE]
                .into_iter()
                .find_map(|name| files::read(&store.path(name)).transpose());
            let Some(bytes) = found.transpose()? else {
                return Ok(None);
            };
            let ledger: Ledger = json::parse(&bytes)?;
            ensure!(ledger.v == VERSION, "it has version {}", ledger.v);
            Ok(Some(Ledger {
                loaded: bytes,
                ..ledger
            }))
        };
        let ledger = read().unwrap_or_else(|error| {
            log_error(
                Some(store),
                "record",
                &error.context(format!("{FILE} cannot be read, and is built again")),
            );
            None
        });
        ledger.unwrap_or(Ledger {
            v: VERSION,
            ..Ledger::default()
        })
    }

    /// Writes the ledger, if it has changed.
    pub fn save(&mut self, store: &Store) -> Result<()> {
        self.prune();
        let bytes = serde_json::to_vec(self)?;
        if bytes != self.loaded {
            let file = store.path(FILE);
            let next = store.path(NEXT);
            files::write_private(&next, &bytes)?;
            files::remove(&file)?;
            std::fs::rename(next, &file)
                .with_context(|| format!("cannot write {}", file.display()))?;
            self.loaded = bytes;
        }
        Ok(())
    }

    /// Looks at the working files, and sets aside the evidence of work that is no longer in them.
    pub fn settle(&mut self, repo: &Repo, store: &Store) -> Result<()> {
        self.claims.retain(|claim| !claim.runs.is_empty());
        if self.claims.is_empty() && self.touches.is_empty() {
            return Ok(());
        }
        let worktree = repo.worktree_name();
        let stash = repo.stash();
        let settle = |repo: &Repo, claim: &Claim| {
            let is_waiting = claim.state == State::Discarded
                || (claim.state == State::Stashed && stash.is_some());
            if claim.worktree != worktree || is_waiting {
                return [None, Some(claim.clone())];
            }
            let live = Claim {
                state: State::Live,
                ..claim.clone()
            };
            let Some((text, lost)) = claim.lost_lines(repo, store) else {
                return [None, Some(live)];
            };
            let mut kept = claim.owners(text.len());
            for (lines, _) in lost.runs() {
                kept.set(lines, None);
            }
            [
                claim.set_aside(&lost, stash),
                Some(Claim {
                    runs: Run::all(&kept),
                    ..live
                }),
            ]
        };
        self.claims = repo
            .map(&self.claims, settle)
            .into_iter()
            .flatten()
            .flatten()
            .collect();

        let Some(head) = repo
            .head()?
            .filter(|_| stash.is_none() && !self.touches.is_empty())
        else {
            return Ok(());
        };
        let tree = repo.commit(head)?.tree;
        let is_clean = |touch: &Touch| {
            let (version, bytes) = Version::of_file(&repo.on_disk(&touch.path)?).ok()?;
            let working = (version != Version::Absent)
                .then(|| repo.blob_id(&bytes))
                .transpose()
                .ok()?;
            Some(working == repo.entry(tree, &touch.path).ok()?.map(|entry| entry.id))
        };
        self.touches
            .retain(|touch| touch.worktree != worktree || is_clean(touch) != Some(true));
        Ok(())
    }

    /// Drops what is spent, and the oldest of too many discarded claims.
    pub fn prune(&mut self) {
        self.claims.retain(|claim| !claim.runs.is_empty());
        let mut discarded: Vec<Timestamp> = self
            .claims
            .iter()
            .filter(|claim| claim.state == State::Discarded)
            .map(|claim| claim.time)
            .collect();
        discarded.sort_unstable();
        let mut surplus = discarded.len().saturating_sub(MAX_DISCARDED);
        if let Some(&cutoff) = discarded[..surplus].last() {
            self.claims.retain(|claim| {
                let is_dropped =
                    surplus > 0 && claim.state == State::Discarded && claim.time <= cutoff;
                surplus -= usize::from(is_dropped);
                !is_dropped
            });
        }

        let authors = self
            .claims
            .iter()
            .flat_map(|claim| &claim.runs)
            .map(|run| &run.author);
        let waiting: foldhash::HashSet<_> = authors
            .chain(self.touches.iter().map(|touch| &touch.author))
            .map(|author| &author.id)
            .collect();
        for progress in self.sessions.values_mut() {
            // The latest turn may still be writing.
            let latest = progress.written.pop();
            progress.written.retain(|(turn, _)| waiting.contains(turn));
            progress.written.extend(latest);
        }
    }
}
