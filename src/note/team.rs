//! The memories that a team shares. They are filed like notes, under a ref of their own, each by an
//! id of its own.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::id::Extra;
use crate::base::json;
use crate::base::wait::Patience;
use crate::repo::{NotesTree, Oid, Repo};

/// The team's memories: in this clone those written here, and on a remote everyone's.
pub const TEAM_REF: &str = "refs/agentnote/memory";
const MAX_BYTES: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

/// The ref that tracks the memories of the remote whose notes `tracking` does.
pub fn team_tracking_ref(tracking: &str) -> String {
    format!(
        "refs/agentnote/remotes/{}/memory",
        super::remote_of(tracking)
    )
}

/// Whether `name` is our own ref of memories, or one that tracks a remote's.
pub fn is_team_ref(name: &str) -> bool {
    name.starts_with("refs/agentnote/") && name.ends_with("/memory")
}

/// The refspec that fetches a remote's memories.
pub fn team_refspec(tracking: &str) -> String {
    format!("+{TEAM_REF}*:{}*", team_tracking_ref(tracking))
}

/// One memory of the team's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamMemory {
    /// The version of the format.
    pub v: u32,
    /// What it says. One that was removed says nothing.
    pub text: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its tags.
    #[serde(default)]
    pub tags: Vec<String>,
    /// When it was last changed.
    pub updated: Timestamp,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

impl TeamMemory {
    /// Writes its blob.
    pub fn write(&self, repo: &Repo) -> Result<Oid> {
        repo.write_blob(&serde_json::to_vec_pretty(self)?)
    }
}

/// Memories by their ids, each with the blob that it was read from.
pub type Team = BTreeMap<Oid, (TeamMemory, Oid)>;

/// The refs that hold the team's memories here.
pub fn team_refs(repo: &Repo) -> Result<Vec<(String, Oid)>> {
    Ok(repo
        .refs("refs/agentnote/")?
        .into_iter()
        .filter(|(name, _)| is_team_ref(name))
        .collect())
}

/// Merges the memories at `tips`. A removal wins, then the later change, and then the greater blob,
/// so the order of merges does not matter. What cannot be read is left out.
pub fn read_team(repo: &Repo, tips: impl IntoIterator<Item = Oid>) -> Result<Team> {
    let mut team = Team::new();
    for tip in tips {
        for (id, blob) in NotesTree::at(repo, tip)?.entries_not_in(repo, None)? {
            let read = repo
                .blob_within(blob, MAX_BYTES)?
                .and_then(|bytes| json::parse::<TeamMemory>(&bytes).ok());
            let rank = |(memory, blob): &(TeamMemory, Oid)| {
                (memory.text.is_empty(), memory.updated, *blob)
            };
            let copies = read
                .map(|memory| (memory, blob))
                .into_iter()
                .chain(team.remove(&id));
            team.extend(copies.max_by_key(rank).map(|newest| (id, newest)));
        }
    }
    Ok(team)
}

/// Puts a memory in the local ref. That keeps no history, so text that is removed before a push
/// never leaves.
pub fn write_team(repo: &Repo, id: Oid, memory: &TeamMemory) -> Result<()> {
    let blob = memory.write(repo)?;
    let patience = Patience::new(PATIENCE);
    loop {
        let base = NotesTree::open(repo, TEAM_REF)?;
        let written = NotesTree::write(
            repo,
            base.as_ref(),
            &[(id, blob)],
            None,
            "Save a team memory",
        )?;
        match repo.swap_ref(TEAM_REF, base.map(|base| base.tip), written) {
            Err(_) if patience.pause() => {}
            done => return done,
        }
    }
}
