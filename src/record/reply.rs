//! Adds a turn's reply and tokens to the notes that were written before the turn had ended.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use crate::agents::SessionId;
use crate::base::files;
use crate::capture::Store;
use crate::note::{self, Interaction, Notes, Overwrite};
use crate::repo::{Oid, Repo};

/// Lists a commit, and the journal offset of its turn, for each note that waits for a reply from
/// the session.
fn list(store: &Store, session: &SessionId) -> PathBuf {
    store.path("awaiting").join(session.as_str())
}

pub(super) fn expect(store: &Store, session: &SessionId, commit: Oid, offset: u64) -> Result<()> {
    files::append_lines(
        &list(store, session),
        format!("{commit} {offset}").as_bytes(),
    )
}

/// Brings the notes that wait for `session` up to date with its journal.
pub fn complete_replies(repo: &Repo, store: &Store, session: &SessionId) -> Result<()> {
    let list = list(store, session);
    if !list.exists() {
        return Ok(());
    }
    let _lock = store.lock()?;
    let listed = files::read(&list)?.unwrap_or_default();
    let parse = |line: &[u8]| {
        let (commit, offset) = line.to_str().ok()?.split_once(' ')?;
        Some((Oid::parse(commit)?, offset.parse::<u64>().ok()?))
    };
    let from = listed
        .lines()
        .filter_map(parse)
        .map(|(_, offset)| offset)
        .min()
        .unwrap_or(0);
    let commits: BTreeMap<Oid, u64> = listed.lines().filter_map(parse).collect();
    let turns = store.turns(session, from)?;
    let redactor = super::redactor(repo)?;
    let notes = Notes::open(repo)?;

    let mut updated = Vec::new();
    let mut is_waiting = false;
    for &commit in commits.keys() {
        let Ok(Some(mut note)) = notes.get(commit) else {
            continue;
        };
        let mut interactions = note.whole_interactions();
        for turn in turns
            .iter()
            .filter(|turn| note.interaction(turn.id()).is_some())
        {
            is_waiting |= !turn.is_over();
            interactions.push(Interaction {
                timestamp: None,
                ..turn.to_interaction(&redactor)
            });
        }
        note.set_interactions(interactions);
        updated.push((commit, note));
    }
    note::write(repo, &updated, Overwrite::Never)?;
    if is_waiting {
        Ok(())
    } else {
        files::remove(&list)
    }
}
