//! Removes the files that no commit has used, a little at a time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use super::chunks::LIST_ENDING;
use super::current::Shelves;
use super::store::Store;
use super::version::Version;
use super::window;
use crate::agents::SessionId;
use crate::base::files;
use crate::repo::Repo;

/// How long evidence waits for a commit.
pub const EVIDENCE_KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);
/// How long a file that nothing refers to is left alone. A call that is under way may be about to.
pub const GRACE: SignedDuration = SignedDuration::from_hours(24);
/// How many files one commit removes.
const AT_ONCE: usize = 200;

/// The snapshots and journals that must stay, however old they are.
#[derive(Default)]
pub struct Needed {
    file_names: HashSet<String>,
}

impl Needed {
    /// Keeps the snapshot of `version`.
    pub fn add_version(&mut self, version: &Version) {
        self.file_names
            .extend(version.snapshot_name().map(str::to_owned));
    }

    /// Keeps the journal of `session`.
    pub fn add_session(&mut self, session: &SessionId) {
        self.file_names.insert(format!("{session}.jsonl"));
    }
}

/// Removes some of the files that are too old at `now`. Returns whether that was all of them.
pub fn expire(repo: &Repo, store: &Store, mut needed: Needed, now: Timestamp) -> Result<bool> {
    for version in window::versions_in_scans(repo, store)? {
        needed.add_version(&version);
    }
    for name in Vec::from_iter(needed.file_names.iter().cloned()) {
        needed
            .file_names
            .extend(store.snapshots().pieces_of(&name)?);
        needed.file_names.insert(name + LIST_ENDING);
    }
    let mut folders: Vec<(PathBuf, SignedDuration)> = vec![
        (store.path("snapshots"), GRACE),
        (store.path("calls"), GRACE),
        (store.path("dirty"), EVIDENCE_KEPT),
        (store.path("journals"), EVIDENCE_KEPT),
        (store.path("written"), EVIDENCE_KEPT),
        (store.path("blames"), EVIDENCE_KEPT),
        (store.path("awaiting"), EVIDENCE_KEPT),
    ];
    for folder in Shelves::new(Some(store)).folders() {
        folders.push((folder.clone(), EVIDENCE_KEPT));
    }
    let mut removed = 0;
    for (folder, age) in folders {
        for entry in files::list(&folder) {
            let is_needed = needed
                .file_names
                .contains(&*entry.file_name().to_string_lossy());
            if is_needed || !is_older(&entry.path(), now, age) {
                continue;
            }
            if removed == AT_ONCE {
                return Ok(false);
            }
            files::remove(&entry.path())?;
            removed += 1;
        }
    }
    Ok(true)
}

/// A file whose age cannot be told stays.
fn is_older(file: &Path, now: Timestamp, age: SignedDuration) -> bool {
    let Ok(modified) = std::fs::metadata(file).and_then(|meta| meta.modified()) else {
        return false;
    };
    Timestamp::try_from(modified).is_ok_and(|time| now.duration_since(time) > age)
}
