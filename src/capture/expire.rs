//! Removes evidence that no commit has used, a little at a time.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use super::{Ledger, Store, current, window};
use crate::base::files;

/// How long evidence waits for a commit.
pub const EVIDENCE_KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);
/// How long a file that nothing refers to is left alone. A call that is under way may be about to.
const GRACE: SignedDuration = SignedDuration::from_hours(24);
/// How many files one commit removes.
const AT_ONCE: usize = 200;

impl Ledger {
    /// Does a share of the removing, about once a day. All edits must have been folded.
    pub fn expire(&mut self, store: &Store, now: Timestamp) -> Result<()> {
        if self
            .expired
            .is_some_and(|last| now.duration_since(last).abs() < GRACE)
        {
            return Ok(());
        }
        self.claims
            .retain(|claim| now.duration_since(claim.time) < EVIDENCE_KEPT);
        self.touches
            .retain(|touch| now.duration_since(touch.time) < EVIDENCE_KEPT);

        let cached = window::cached_versions(store);
        let versions = self
            .claims
            .iter()
            .map(|claim| &claim.version)
            .chain(&cached);
        let mut needed: HashSet<String> = versions
            .filter_map(|version| version.snapshot_name())
            .map(str::to_owned)
            .collect();
        let authors = self
            .claims
            .iter()
            .flat_map(|claim| &claim.runs)
            .map(|run| &run.author);
        needed.extend(
            authors.filter_map(|author| Some(format!("{}.jsonl", author.session.as_ref()?))),
        );

        let folders = [
            ("snapshots", GRACE),
            ("calls", GRACE),
            ("journals", EVIDENCE_KEPT),
            ("awaiting", EVIDENCE_KEPT),
            ("turns", EVIDENCE_KEPT),
        ];
        let folders = folders.map(|(name, age)| (store.path(name), age));
        let mut removed = 0;
        for (folder, age) in folders
            .into_iter()
            .chain(current::user_folder().map(|folder| (folder, EVIDENCE_KEPT)))
        {
            for file in files::list(&folder)
                .filter(|file| !needed.contains(&*file.file_name().to_string_lossy()))
            {
                if removed < AT_ONCE && is_older(&file.path(), now, age) {
                    files::remove(&file.path())?;
                    removed += 1;
                }
            }
        }
        self.sessions
            .retain(|session, _| store.has_session(session));
        if removed < AT_ONCE {
            self.expired = Some(now);
        }
        Ok(())
    }
}

fn is_older(file: &Path, now: Timestamp, age: SignedDuration) -> bool {
    let modified = std::fs::metadata(file)
        .and_then(|meta| meta.modified())
        .ok();
    modified
        .and_then(|time| Timestamp::try_from(time).ok())
        .is_some_and(|time| now.duration_since(time) > age)
}
