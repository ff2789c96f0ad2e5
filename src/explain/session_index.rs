//! Says which notes each session is in, so that only those of the sessions that are shown are read.
//!
//! The index is a cache in the store, and has no text. It only grows: a note that has been replaced,
//! or whose commit no branch has any more, stays listed, and whoever reads it finds that out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::error::or_warn;
use crate::base::{files, json};
use crate::capture::Store;
use crate::note::{Note, Notes, Tips};
use crate::repo::{Oid, Repo};

const FILE: &str = "sessions.json";

/// The sessions in the notes of a clone.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct SessionIndex {
    /// Where the notes refs were when they were last read.
    tips: Tips,
    /// The commit and blob of each note that could not be read. A later release or a fetch may mend
    /// that, so they are tried each time.
    unread: Vec<(Oid, Oid)>,
    pub sessions: BTreeMap<String, Traces>,
}

/// What is known of a session before its notes are read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Traces {
    /// The millisecond after which it has not been active.
    pub latest: i64,
    /// The commits whose notes have named it.
    pub commits: BTreeSet<Oid>,
}

impl SessionIndex {
    /// Opens the index, and adds the `notes` that are new.
    pub(super) fn open(repo: &Repo, notes: &Notes<'_>) -> Result<Self> {
        let file = Store::of(repo).path(FILE);
        let known = or_warn(json::load(&file), "the index of sessions is built again");
        let mut index: Self = known.flatten().unwrap_or_default();
        let tips = notes.named_tips();
        if tips == index.tips && index.unread.is_empty() {
            return Ok(index);
        }
        let mut new = notes.new_since(&index.tips)?;
        new.append(&mut index.unread);
        new.sort_unstable();
        new.dedup();
        index.add(repo, &new);
        index.tips = tips;
        // A repository that cannot be written to is listed all the same.
        let saved = files::write_private(&file, &serde_json::to_vec(&index)?);
        or_warn(saved, "the index of sessions is not kept");
        Ok(index)
    }

    /// Adds `notes`, each a commit and its blob.
    fn add(&mut self, repo: &Repo, notes: &[(Oid, Oid)]) {
        let read = repo.map(notes, |repo, &(commit, blob)| {
            sessions_in(repo, commit, blob)
        });
        for (&(commit, blob), sessions) in notes.iter().zip(read) {
            let Some(sessions) = or_warn(sessions, "a note is left out") else {
                self.unread.push((commit, blob));
                continue;
            };
            for (id, time) in sessions {
                let traces = self.sessions.entry(id).or_default();
                traces.latest = traces.latest.max(time);
                traces.commits.insert(commit);
            }
        }
    }
}

/// The sessions that a note names, each with a millisecond at which it may have been active.
fn sessions_in(repo: &Repo, commit: Oid, blob: Oid) -> Result<Vec<(String, i64)>> {
    let Some(note) = Note::load(repo, commit, &[blob])? else {
        return Ok(Vec::new());
    };
    // A session with no turn counts as active at its commit.
    let mut committed = 0;
    if repo.has(commit) {
        committed = repo.commit(commit)?.committer.seconds.saturating_mul(1_000);
    }
    let mut sessions = vec![(note.session_id.clone(), committed)];
    for turn in note.whole_interactions() {
        let mut active = committed;
        if let Some(prompted) = &turn.timestamp
            && let Ok(prompted) = prompted.parse::<Timestamp>()
        {
            active = prompted.as_millisecond();
        }
        if let Some(id) = turn.session_id {
            sessions.push((id, active));
        }
    }
    Ok(sessions)
}
