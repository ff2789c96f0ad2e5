//! Remembers where blame has led, so that asking again costs no walk through history.
//!
//! A *trail* leads from lines of a file to the commit that wrote them. What that commit's note says
//! of them is not kept, and is read each time. So a trail holds no text, and a correction or a
//! `forget` shows at once.
//!
//! A blame with [`Shortcuts`] ends at the start of their range, so its trails may end too early for
//! any other. They are kept apart.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::commits::Reader;
use crate::base::process::VERSION;
use crate::base::{error, files, json};
use crate::capture::{Store, digest};
use crate::note::InteractionId;
use crate::repo::{Blamer, Oid, RepoPath, Shortcuts};

/// Where some lines in a row were written.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Trail {
    /// The first of the lines, in the version that was asked about.
    pub start: usize,
    pub length: usize,
    /// The commit that wrote them, and their file and first line there.
    pub commit: Oid,
    pub path: RepoPath,
    pub line: usize,
    /// The latest commit that only formatted or moved them.
    pub via: Option<Oid>,
    /// The latest turn that did, with the commit whose note has it.
    pub mover: Option<(Oid, InteractionId)>,
}

/// The trails of one version of one file.
#[derive(Serialize, Deserialize)]
pub(super) struct Trails {
    /// The commit that they start from.
    commit: Oid,
    /// The commits whose notes were read on the way. A note can send a line further back.
    consulted: BTreeSet<Oid>,
    /// A digest of those notes, and of all else that decides where blame leads.
    seal: String,
    /// In order.
    trails: Vec<Trail>,
    /// Whether every line has been followed. One with no trail is then from before the range.
    pub is_complete: bool,
}

impl Trails {
    /// The trails that hold for `path` in `commit`. There may be none yet.
    pub(super) fn open(
        reader: &Reader<'_>,
        blamer: &mut Blamer<'_>,
        commit: Oid,
        path: &RepoPath,
    ) -> Self {
        let known = Self::load(reader, blamer, commit, path).unwrap_or_else(|error| {
            log::warn!("an earlier blame is not used: {}", error::causes(&error));
            None
        });
        known.unwrap_or(Trails {
            commit,
            consulted: BTreeSet::new(),
            seal: String::new(),
            trails: Vec::new(),
            is_complete: false,
        })
    }

    fn load(
        reader: &Reader<'_>,
        blamer: &mut Blamer<'_>,
        commit: Oid,
        path: &RepoPath,
    ) -> Result<Option<Self>> {
        let Some(known) = json::load::<Trails>(&file_of(reader, path))? else {
            return Ok(None);
        };

        if !blamer.passes_unchanged(commit, known.commit, path)?
            || known.seal != seal(reader, blamer, &known.consulted)?
        {
            return Ok(None);
        }
        Ok(Some(Trails { commit, ..known }))
    }

    /// The trail of `line`, if it is known.
    pub(super) fn of(&self, line: usize) -> Option<&Trail> {
        let after = self.trails.partition_point(|trail| trail.start <= line);
        let trail = &self.trails[after.checked_sub(1)?];
        (line - trail.start < trail.length).then_some(trail)
    }

    /// Adds the trails of more `lines`, for which the notes of `consulted` were read, and keeps all
    /// for the next time.
    pub(super) fn save_with(
        mut self,
        reader: &Reader<'_>,
        blamer: &Blamer<'_>,
        path: &RepoPath,
        lines: Vec<Trail>,
        consulted: impl Iterator<Item = Oid>,
    ) -> Result<()> {
        let mut all = std::mem::take(&mut self.trails);
        all.extend(lines);
        all.sort_by_key(|trail| trail.start);
        for trail in all {
            match self.trails.last_mut() {
                Some(last) if last.goes_on_with(&trail) => last.length += trail.length,
                _ => self.trails.push(trail),
            }
        }
        self.consulted.extend(consulted);
        self.seal = seal(reader, blamer, &self.consulted)?;
        files::write_private(&file_of(reader, path), &serde_json::to_vec(&self)?)
    }
}

impl Trail {
    fn goes_on_with(&self, next: &Trail) -> bool {
        next.start == self.start + self.length
            && next.line == self.line + self.length
            && next.commit == self.commit
            && next.path == self.path
            && next.via == self.via
            && next.mover == self.mover
    }
}

fn seal(reader: &Reader<'_>, blamer: &Blamer<'_>, consulted: &BTreeSet<Oid>) -> Result<String> {
    let mut notes = Vec::new();
    for &commit in consulted {
        notes.push(reader.note_blobs(commit)?);
    }
    let base = reader.shortcuts.map(Shortcuts::base);
    let deciding = serde_json::json!([VERSION, reader.is_empty(), blamer.ignored(), base, notes]);
    Ok(digest(&deciding.to_string()))
}

/// A path has one file for each kind of blame, with the version that was last asked about.
fn file_of(reader: &Reader<'_>, path: &RepoPath) -> PathBuf {
    let mut name = digest(&path.to_text());
    if reader.shortcuts.is_some() {
        name += "-in-range";
    }
    Store::of(reader.repo).path("blames").join(name)
}
