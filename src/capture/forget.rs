//! Removes text from the journals, the open calls and the snapshots.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result};

use super::current::{Current, Shelves};
use super::journal::Entry;
use super::journals::MAX_LINE;
use super::scene::Scene;
use super::store::Store;
use super::version::Version;
use super::window;
use crate::agents::SessionId;
use crate::base::{files, json};
use crate::note::InteractionId;

/// Empties the prompts, replies and commands of `turns`, and sees to it that the transcript is not
/// asked for them again.
pub fn forget_turns(store: &Store, session: &SessionId, turns: &[&InteractionId]) -> Result<()> {
    if turns.is_empty() {
        return Ok(());
    }
    let marks: Vec<Entry> = turns
        .iter()
        .map(|&turn| Entry::Forget(turn.clone()))
        .collect();
    store.journals().append(session, &marks)?;
    let path = store.journals().path(session);
    empty_in_place(&path, turns).with_context(|| format!("cannot write {}", path.display()))?;
    window::forget_commands(store, |turn, _| turns.contains(&turn))?;
    Shelves::new(Some(store)).forget(session, turns)
}

/// Empties `turn` wherever it is stored, since a later message of it has the marker.
pub(super) fn make_private(scene: &mut Scene<'_>, turn: &mut Current) -> Result<()> {
    turn.prompt.private = true;
    turn.forget();
    for place in scene.append_everywhere(turn, Entry::Prompt(turn.prompt.clone()))? {
        forget_turns(&place.store, &scene.event.session, &[&turn.prompt.turn])?;
    }
    scene.shelves().save(scene.speaker(), turn)
}

/// Empties the commands under way, and what editors saved meanwhile, whose text `is_secret`.
pub fn forget_commands(store: &Store, is_secret: impl Fn(&str) -> bool) -> Result<()> {
    window::forget_editor_saves(store, &is_secret)?;
    window::forget_commands(store, |_, command| is_secret(command))
}

/// Removes the snapshots of `versions`.
pub fn forget_snapshots(store: &Store, versions: &[Version]) -> Result<()> {
    store.snapshots().remove(versions)?;
    // The last scans may name them, and would not take them again.
    for scan in files::list(&store.path("dirty")) {
        files::remove(&scan.path())?;
    }
    Ok(())
}

/// Lines are overwritten where they are and padded with spaces: hooks may be appending, and offsets
/// must hold.
fn empty_in_place(journal: &Path, turns: &[&InteractionId]) -> Result<()> {
    let mut found = Vec::new();
    files::each_line(journal, 0, MAX_LINE, |offset, line| {
        if let Ok(entry) = json::parse::<Entry>(line)
            && turns.contains(&entry.turn())
        {
            found.push((offset, line.len(), entry));
        }
        ControlFlow::Continue(())
    })?;
    let mut file = File::options().write(true).open(journal)?;
    for (offset, length, mut entry) in found {
        match &mut entry {
            Entry::Prompt(prompt) => prompt.empty(),
            Entry::End(end) => {
                end.typed = None;
                end.heard = None;
                // `null` could be longer than the reply.
                end.reply = end.reply.take().map(|_| String::new());
            }
            Entry::Command(run) => {
                run.command.text.clear();
                run.command.programs.clear();
                // Where an agent has no ids of calls, this is a digest of the command.
                run.call.clear();
            }
            Entry::CommandEnd(returned) => returned.call.clear(),
            Entry::Decided(decided) => decided.decisions.clear(),
            Entry::Edit(_)
            | Entry::Interrupted(_)
            | Entry::Left(_)
            | Entry::Elsewhere(_)
            | Entry::Reach(_)
            | Entry::Forget(_) => continue,
        }
        let mut bytes = serde_json::to_vec(&entry)?;
        bytes.resize(length, b' ');
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&bytes)?;
    }
    Ok(())
}
