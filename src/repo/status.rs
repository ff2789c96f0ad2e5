//! Which files in the work tree may differ from `HEAD`. The index is read, and never locked or
//! written.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use bstr::BStr;
use gix::status::index_worktree::Options;
use gix::status::plumbing::index_as_worktree::traits::{FastEq, SubmoduleStatus};
use gix::status::plumbing::index_as_worktree_with_renames::{Entry, VisitEntry};
use serde::{Deserialize, Serialize};

use super::{Repo, RepoPath};

/// Enough of a file's metadata to tell that it was written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    /// The length.
    pub size: u64,
    /// When the file was written, in nanoseconds since 1970.
    modified: u64,
}

impl Stat {
    /// Takes it from a file's metadata.
    pub fn of(meta: &Metadata) -> Self {
        let since_epoch = meta
            .modified()
            .ok()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Stat {
            size: meta.len(),
            modified: since_epoch.map_or(0, |time| time.as_nanos() as u64),
        }
    }

    /// Whether the file was written after `moment`.
    pub fn is_newer_than(self, moment: SystemTime) -> bool {
        UNIX_EPOCH + Duration::from_nanos(self.modified) > moment
    }

    /// Whether the file was surely written before `moment`. File systems count time in ticks, of up
    /// to two seconds.
    pub fn is_older_than(self, moment: SystemTime) -> bool {
        let tick = if self.modified.is_multiple_of(1_000_000_000) {
            2_000
        } else {
            50
        };
        UNIX_EPOCH + Duration::from_nanos(self.modified) + Duration::from_millis(tick) < moment
    }
}

impl Repo {
    /// The paths that are staged, changed, deleted or untracked. Ignored files and submodules are
    /// left out.
    pub fn dirty_paths(&self) -> Result<BTreeSet<RepoPath>> {
        let index = self
            .inner
            .index_or_empty()
            .context("cannot read the index")?;
        let mut dirty: BTreeSet<RepoPath> = self
            .index_changes(&index)?
            .into_iter()
            .map(|change| change.path)
            .collect();
        // Not `Repository::status`, which reads `HEAD` and so fails on a reftable.
        let walk = self
            .inner
            .dirwalk_options()?
            .emit_untracked(gix::dir::walk::EmissionMode::Matching);
        let options = Options {
            sorting: None,
            dirwalk_options: Some(walk),
            rewrites: None,
            thread_limit: None,
        };
        let all = None::<&BStr>;
        let go_on = AtomicBool::new(false);
        let mut paths = Paths(&mut dirty);
        let progress = &mut gix::progress::Discard;
        let walked = self.inner.index_worktree_status(
            &index,
            all,
            &mut paths,
            FastEq,
            NoSubmodules,
            progress,
            &go_on,
            options,
        );
        walked.context("cannot compare the work tree with the index")?;
        Ok(dirty)
    }
}

struct Paths<'a>(&'a mut BTreeSet<RepoPath>);

impl<'index> VisitEntry<'index> for Paths<'_> {
    type ContentChange = ();
    type SubmoduleStatus = ();

    fn visit_entry(&mut self, entry: Entry<'index, (), ()>) {
        self.0.extend(
            entry
                .summary()
                .map(|_| RepoPath(entry.destination_rela_path().to_owned())),
        );
    }
}

/// A submodule is a repository of its own, and is looked at as one.
#[derive(Clone)]
struct NoSubmodules;

impl SubmoduleStatus for NoSubmodules {
    type Output = ();

    fn status(&mut self, _: &gix::index::Entry, _: &BStr) -> gix::Result<Option<()>> {
        Ok(None)
    }
}
