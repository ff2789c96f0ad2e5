//! The files of a work tree that differ from `HEAD`, each with a snapshot.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::capture::store::{self, digest};
use crate::capture::{Store, Version};
use crate::repo::{Oid, Repo, RepoPath, Stat};

/// How much one scan reads. Past this, as in a build folder that nobody ignored, files have file
/// evidence only.
const MAX_FILES: usize = 5_000;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Dirty(pub BTreeMap<RepoPath, Seen>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub version: Version,
    pub stat: Option<Stat>,
    /// Whether the file was old enough that a later write is sure to change `stat`.
    settled: bool,
}

impl Dirty {
    /// What a file held at the scan, when `tree` was checked out.
    pub(super) fn version(
        &self,
        repo: &Repo,
        tree: Option<Oid>,
        path: &RepoPath,
    ) -> Result<Version> {
        match (self.0.get(path), tree) {
            (Some(seen), _) => Ok(seen.version.clone()),
            (None, Some(tree)) => repo.entry(tree, path).map(Version::of_entry),
            (None, None) => Ok(Version::Absent),
        }
    }

    /// Looks at the work tree. Files that the last scan saw, and whose metadata is the same, are
    /// not read again.
    pub(super) fn scan(repo: &Repo, store: &Store) -> Result<Self> {
        let cache = store.path("dirty").join(digest(&repo.worktree_name()));
        let known: Dirty = store::load(&cache).ok().flatten().unwrap_or_default();
        let mut dirty = Dirty::default();
        let mut count = 0;
        let mut bytes = 0;
        for path in repo.dirty_paths()? {
            let Some(file) = repo.on_disk(&path) else {
                continue;
            };
            let now = SystemTime::now();
            let meta = std::fs::symlink_metadata(&file).ok();
            if meta.as_ref().is_some_and(std::fs::Metadata::is_dir) {
                continue;
            }
            let stat = meta.as_ref().map(Stat::of);
            let version = match known
                .0
                .get(&path)
                .filter(|seen| seen.settled && seen.stat == stat)
            {
                Some(seen) => seen.version.clone(),
                None if count >= MAX_FILES || bytes > MAX_BYTES => Version::Unknown,
                None => {
                    (count, bytes) = (
                        count + 1,
                        bytes + stat.map_or(0, |stat| stat.size.min(16 << 20)),
                    );
                    // One file that cannot be read must not hide the others.
                    store.snapshot_file(&file).unwrap_or(Version::Unknown)
                }
            };
            dirty.0.insert(
                path,
                Seen {
                    version,
                    stat,
                    settled: stat.is_some_and(|stat| stat.is_older_than(now)),
                },
            );
        }
        if dirty != known {
            files::remove(&cache)?;
            store::save(&cache, &dirty)?;
        }
        Ok(dirty)
    }
}

/// The versions that a later scan may name without taking their snapshots again.
pub(in crate::capture) fn cached_versions(store: &Store) -> Vec<Version> {
    let caches = files::list(&store.path("dirty"))
        .filter_map(|file| store::load::<Dirty>(&file.path()).ok()?);
    caches
        .flat_map(|dirty| dirty.0.into_values().map(|seen| seen.version))
        .collect()
}
