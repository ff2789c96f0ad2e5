//! The team's memories, in the refs that are pushed and fetched with the notes.

use anyhow::{Context, Result};
use jiff::SignedDuration;

use super::tier::Kind;
use crate::base::clock;
use crate::note::{self, TeamMemory};
use crate::repo::{Oid, Repo};

/// Returns the commits that the refs with the team's memories point at.
pub(super) fn tips(repo: &Repo) -> Result<Vec<Oid>> {
    Ok(note::team_refs(repo)?
        .into_iter()
        .map(|(_name, tip)| tip)
        .collect())
}

/// Writes a new version of the memory `id`, which the next push or sync sends.
pub(super) fn share(
    repo: Option<&Repo>,
    id: &str,
    text: &str,
    kind: Kind,
    tags: &[String],
) -> Result<()> {
    const NOT_SHARED: &str = "this memory cannot be shared";
    let repo = repo.context(NOT_SHARED)?;
    let id = Oid::parse(id).context(NOT_SHARED)?;
    let mut memory = TeamMemory {
        v: 1,
        text: text.to_owned(),
        kind: kind.name().to_owned(),
        tags: tags.to_vec(),
        updated: clock::now(),
        extra: Default::default(),
    };
    if let Some((known, _blob)) = note::read_team(repo, tips(repo)?)?.remove(&id) {
        // A change must outrank the version that it was made to, whatever a teammate's clock said.
        if let Ok(just_after) = known.updated.checked_add(SignedDuration::from_millis(1)) {
            memory.updated = memory.updated.max(just_after);
        }
        // Members that this release does not know outlast a change, but not a removal.
        if !text.is_empty() {
            memory.extra = known.extra;
        }
    }
    note::write_team(repo, id, &memory)
}

/// Removes the memory `id` for the whole team, by a version with no text.
pub(super) fn withdraw(repo: Option<&Repo>, id: &str, kind: Kind) -> Result<()> {
    share(repo, id, "", kind, &[])
}
