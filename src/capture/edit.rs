//! Captures what an edit tool does: the file that it names, before and after.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use super::current::Current;
use super::digest::digest;
use super::journal::{Authorship, Edit, Position};
use super::scene::{Scene, Workplace};
use super::store;
use super::unannounced::turn_of;
use super::version::Version;
use super::window;
use crate::agents::{Call, FileEdit};
use crate::base::wait::Patience;
use crate::base::{clock, error, files, json};
use crate::repo::RepoPath;

/// A file that may be snapshotted: in a work tree where hooks record, and not ignored.
struct Target {
    place: Rc<Workplace>,
    path: RepoPath,
    file: PathBuf,
}

/// Takes a snapshot of each file that `call` is about to edit.
pub(super) fn before(scene: &mut Scene<'_>, call: &Call, edits: &[FileEdit]) -> Result<()> {
    for edit in edits {
        if let Some(source) = target(scene, edit.moved_from.as_ref().unwrap_or(&edit.path))? {
            let version = source.place.store.snapshots().take_file(&source.file)?;
            store::save(&call_file(scene, call, &source), &version)?;
        }
    }
    Ok(())
}

/// Journals what `call` has done to each file.
pub(super) fn after(scene: &mut Scene<'_>, call: &Call, edits: &[FileEdit]) -> Result<()> {
    let mut turn = turn_of(scene);
    for edit in edits {
        match target(scene, &edit.path)? {
            Some(target) => store_edit(scene, &mut turn, call, edit, target)?,
            None => {
                log::debug!(
                    "an edit is not recorded: its file is ignored, or in no repository that records"
                );
                scene.mark_edit_elsewhere(&turn, None)?;
            }
        }
    }
    Ok(())
}

fn store_edit(
    scene: &mut Scene<'_>,
    turn: &mut Current,
    call: &Call,
    edit: &FileEdit,
    edited: Target,
) -> Result<()> {
    let Workplace { repo, store, root } = &*edited.place;
    let source = match &edit.moved_from {
        Some(from) => target(scene, from)?,
        None => None,
    };
    let seen = take_seen(&call_file(scene, call, source.as_ref().unwrap_or(&edited)))?;

    if edit.is_saved_late
        && edit.after.is_none()
        && let Some(seen) = &seen
    {
        await_save(&edited, seen)?;
    }
    let (before, after) = versions_of(scene, edit, &edited, seen)?;
    let mut moved_from = None;
    if let Some(source) = source
        && source.place.root == *root
    {
        moved_from = Some(source.path);
    }
    let is_unchanged = before == after || (before == Version::Unknown && after == Version::Absent);
    if is_unchanged && moved_from.is_none() {
        return Ok(());
    }

    scene.tell(&edited.place, turn, true)?;
    scene.mark_edit_elsewhere(turn, Some(store))?;
    log::debug!(
        "{} is edited by turn {}: its tool {} names the file",
        edited.path,
        turn.prompt.turn,
        call.tool
    );
    let entry = Edit {
        tool: call.tool.clone(),
        model: scene.model(),
        moved_from,
        evidence: Authorship::Sure,
        ..Edit::new(
            &turn.prompt.turn,
            clock::now(),
            Position::of(repo)?,
            edited.path.clone(),
            before,
            after,
        )
    };
    store
        .journals()
        .append_edits(&scene.event.session, vec![entry])
}

/// The file before and after `edit`. It was `seen` before the tool ran, if a hook looked then.
fn versions_of(
    scene: &Scene<'_>,
    edit: &FileEdit,
    edited: &Target,
    seen: Option<Version>,
) -> Result<(Version, Version)> {
    let snapshots = edited.place.store.snapshots();
    // A payload is Unicode. Where that has spoilt a file in another encoding, the disk is the
    // better witness.
    let mut told = edit.before.iter().chain(&edit.after);
    let is_spoilt = told.any(|text| text.contains(char::REPLACEMENT_CHARACTER));
    let after = match &edit.after {
        Some(text) if !is_spoilt => snapshots.take(text.as_bytes())?,
        _ => snapshots.take_file(&edited.file)?,
    };
    let before = match (&edit.before, seen) {
        (Some(text), _) if !is_spoilt => snapshots.take(text.as_bytes())?,
        (_, Some(seen)) => seen,
        _ => reconstruct(scene, edit, edited, &after)?,
    };
    Ok((before, after))
}

/// Waits a moment, if need be, for an editor to save a file that was `seen` before the edit.
fn await_save(edited: &Target, seen: &Version) -> Result<()> {
    let patience = Patience::new(Duration::from_millis(800));
    while edited.place.store.snapshots().take_file(&edited.file)? == *seen && patience.pause() {}
    Ok(())
}

/// Reads and removes the version that [`before`] left in `file`, if it did.
fn take_seen(file: &Path) -> Result<Option<Version>> {
    let seen = json::load(file).unwrap_or_else(|error| {
        log::warn!(
            "the file before an edit is not known: {}",
            error::causes(&error)
        );
        None
    });
    files::remove(file)?;
    Ok(seen)
}

/// The version before an edit that no event announced.
fn reconstruct(
    scene: &Scene<'_>,
    edit: &FileEdit,
    edited: &Target,
    after: &Version,
) -> Result<Version> {
    let Workplace { repo, store, .. } = &*edited.place;
    if !edit.replaced.is_empty()
        && let Some(after) = store.snapshots().text(repo, after)
        && let Some(before) = undone(after.bytes(), &edit.replaced)
    {
        return store.snapshots().take(&before);
    }
    // Such an agent has a window open, which saw the file at the event before.
    Ok(window::seen_in_advance(scene, &edited.place, &edited.path)?.unwrap_or(Version::Unknown))
}

fn target(scene: &mut Scene<'_>, named: &Path) -> Result<Option<Target>> {
    let file = files::resolve(&scene.event.cwd.join(named));
    let Some(place) = scene.workplace(&file)? else {
        return Ok(None);
    };
    let Some(path) = place.repo.relative(&file) else {
        return Ok(None);
    };
    if file.is_dir() || place.repo.is_ignored(&path)? {
        return Ok(None);
    }
    Ok(Some(Target { place, path, file }))
}

/// Where the file's version waits between the two events of a call.
fn call_file(scene: &Scene<'_>, call: &Call, target: &Target) -> PathBuf {
    let name = digest(&format!("{}\0{}", call.id, target.file.display()));
    target
        .place
        .store
        .path(format!("calls/{}{name}.edit", scene.speaker().prefix()))
}

/// The text before some replacements, if each new text is in `after` exactly once and so can be put
/// back.
fn undone(after: &[u8], replaced: &[(String, String)]) -> Option<Vec<u8>> {
    let mut text = after.replace("\r\n", "\n");
    for (old, new) in replaced.iter().rev() {
        let new = new.replace("\r\n", "\n");
        if new.is_empty() || text.find_iter(&new).count() != 1 {
            return None;
        }
        text = text.replace(new, old);
    }
    Some(text)
}
