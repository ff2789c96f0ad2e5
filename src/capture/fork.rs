//! Gives a session that is forked from another the talk that it goes on from.
//!
//! A person weighs a change, branches the conversation and says "ok do it". The reason for the
//! lines is then in the first session, and their turn in the second.

use anyhow::Result;
use foldhash::HashSet;

use super::journal::Entry;
use super::scene::Scene;
use crate::agents::{Place, SessionId};

/// At the first prompt of a fork, copies into its journal the turns since its parent's last edit.
/// They keep their ids, so that no note has one twice and `forget` finds both copies.
pub(super) fn copy_talk(scene: &mut Scene<'_>) -> Result<()> {
    let session = &scene.event.session;
    let Some(path) = &scene.event.transcript else {
        return Ok(());
    };
    let Some(home) = scene
        .home()?
        .filter(|home| !home.store.journals().has(session))
    else {
        return Ok(());
    };
    let forked = Place::at_start(path.clone(), None).forked_turns(scene.agent)?;
    let Some((parent, shared)) = forked else {
        return Ok(());
    };
    let parent = SessionId::try_from(parent)?;

    let mut copied = HashSet::default();
    let mut first_offset = 0;
    for turn in home.store.journals().turns(&parent, 0)? {
        // A fork from an earlier message lacks the turns after that. A private one has no place.
        let agents_id = turn.place().and_then(|place| place.turn.as_ref());
        if agents_id.is_none_or(|id| !shared.contains(id)) {
            continue;
        }
        if turn.has_edited() {
            copied.clear();
            first_offset = turn.offset;
        } else {
            copied.insert(turn.id().clone());
        }
    }
    let mut entries: Vec<Entry> = Vec::new();
    home.store
        .journals()
        .read(&parent, first_offset, |_, entry| {
            if copied.contains(entry.turn()) && !matches!(entry, Entry::Edit(_)) {
                entries.push(entry);
            }
        })?;
    home.store.journals().append(session, &entries)
}
