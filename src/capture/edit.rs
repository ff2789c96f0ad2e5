//! Captures what an edit tool does: the file that it names, before and after.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;

use super::journal::{Edit, Entry, Evidence, Position};
use super::store::{self, digest};
use super::{Intake, Version, Workplace};
use crate::agents::{Call, FileEdit};
use crate::base::clock;
use crate::base::files;
use crate::repo::RepoPath;

/// A file that may be snapshotted: in a work tree where hooks record, and not ignored.
struct Target {
    place: Rc<Workplace>,
    path: RepoPath,
    file: PathBuf,
}

impl Intake<'_> {
    pub(super) fn before_edit(&mut self, call: &Call, edit: &FileEdit) -> Result<()> {
        let Some(source) = self.target(edit.moved_from.as_ref().unwrap_or(&edit.path))? else {
            return Ok(());
        };
        let before = source.place.store.snapshot_file(&source.file)?;
        store::save(&self.call_file(call, &source), &before)
    }

    pub(super) fn after_edit(&mut self, call: &Call, edits: &[FileEdit]) -> Result<()> {
        let mut turn = self.turn();
        for edit in edits {
            let Some(target) = self.target(&edit.path)? else {
                continue;
            };
            let Workplace { repo, store, .. } = &*target.place;
            let source = edit
                .moved_from
                .as_ref()
                .map(|from| self.target(from))
                .transpose()?
                .flatten();
            let call_file = self.call_file(call, source.as_ref().unwrap_or(&target));
            let seen: Option<Version> = store::load(&call_file).unwrap_or_default();
            files::remove(&call_file)?;

            // A payload is Unicode. Where that has spoilt a file in another encoding, the disk is
            // the better witness.
            let is_spoilt = [&edit.before, &edit.after]
                .into_iter()
                .flatten()
                .any(|text| text.contains('\u{fffd}'));
            let given = |text: &Option<String>| {
                text.as_ref()
                    .filter(|_| !is_spoilt)
                    .map(|text| store.snapshot(text.as_bytes()))
            };
            let after = given(&edit.after).unwrap_or_else(|| store.snapshot_file(&target.file))?;
            let mut before = given(&edit.before).transpose()?.or(seen);
            if before.is_none() && !edit.replaced.is_empty() {
                let text = store
                    .text(repo, &after)
                    .and_then(|after| undone(after.bytes(), &edit.replaced));
                before = text.map(|text| store.snapshot(&text)).transpose()?;
            }
            // An agent that announces nothing has a window open, which saw the file at the event
            // before.
            let standby = || {
                before
                    .is_none()
                    .then(|| self.seen_by_standby(&target.place, &target.path))
                    .flatten()
            };
            let before = standby().or(before).unwrap_or(Version::Unknown);
            let moved_from = source
                .filter(|source| source.place.root == target.place.root)
                .map(|source| source.path);
            if moved_from.is_none()
                && (before == after || (before == Version::Unknown && after == Version::Absent))
            {
                continue;
            }
            self.tell(&target.place, &mut turn, true)?;
            let entry = Edit {
                turn: turn.prompt.turn.clone(),
                time: clock::now(),
                tool: call.tool.clone(),
                model: self
                    .event
                    .model
                    .clone()
                    .filter(|_| self.event.subagent.is_none()),
                at: Position::of(repo),
                path: target.path,
                moved_from,
                before,
                after,
                evidence: Evidence::Line,
                since: None,
                brought: Vec::new(),
                copied_from: None,
            };
            store.append(&self.event.session, &[Entry::Edit(entry)])?;
        }
        Ok(())
    }

    fn target(&mut self, named: &Path) -> Result<Option<Target>> {
        let file = files::resolve(&self.event.cwd.join(named));
        let Some(place) = self.workplace(&file)?.filter(|_| !file.is_dir()) else {
            return Ok(None);
        };
        Ok(match place.repo.relative(&file) {
            Some(path) if !place.repo.is_ignored(&path)? => Some(Target { place, path, file }),
            _ => None,
        })
    }

    /// Where the file's version waits between the two events of a call.
    fn call_file(&self, call: &Call, target: &Target) -> PathBuf {
        let name = digest(&format!("{}\0{}", call.id, target.file.display()));
        target
            .place
            .store
            .path(format!("calls/{}{name}.edit", self.speaker().prefix()))
    }
}

/// The text before some replacements, if each new text is in `after` exactly once and so can be put
/// back.
fn undone(after: &[u8], replaced: &[(String, String)]) -> Option<Vec<u8>> {
    replaced
        .iter()
        .rev()
        .try_fold(after.replace("\r\n", "\n"), |text, (old, new)| {
            let new = new.replace("\r\n", "\n");
            (!new.is_empty() && text.find_iter(&new).count() == 1).then(|| text.replace(new, old))
        })
}
