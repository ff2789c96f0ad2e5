//! The files of a work tree that differ from `HEAD`, each with a snapshot.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::attribution::Text;
use crate::base::{error, files, json};
use crate::capture::digest::digest;
use crate::capture::store::{self, Store};
use crate::capture::version::Version;
use crate::repo::{Oid, Repo, RepoPath, Stat};

/// How many files one scan reads. Past this, as in a build folder that nobody ignored, their lines
/// are not known.
const MAX_FILES: usize = 5_000;
/// How many bytes it reads.
const MAX_BYTES: u64 = 64 << 20;
/// A larger file that git does not track is a log, a dump or a download. Its lines are not known.
const LARGEST_UNTRACKED: u64 = 1 << 20;

/// The result of one scan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Dirty(BTreeMap<RepoPath, Seen>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Seen {
    version: Version,
    stat: Option<Stat>,
    /// Whether the file was old enough that a later write is sure to change `stat`.
    settled: bool,
}

impl Dirty {
    /// Looks at the work tree. Files that the last scan saw, and whose metadata is the same, are
    /// not read again.
    pub(super) fn scan(repo: &Repo, store: &Store) -> Result<Self> {
        let cache = store.path("dirty").join(digest(&repo.worktree_name()));
        let last = Self::load(&cache);
        let mut dirty = Dirty::default();
        let mut files_read = 0;
        let mut bytes_read = 0;
        // The smallest come first, so that logs cannot use up the limits before sources are read.
        let mut found = dirty_files(repo)?;
        found.sort_by_key(DirtyFile::size);
        for found in found {
            let is_bulk = found.size() > LARGEST_UNTRACKED && !is_tracked(repo, &found.path)?;
            let DirtyFile {
                path,
                file,
                stat,
                seen_at: now,
            } = found;
            let version = match last.0.get(&path) {
                Some(seen) if seen.settled && seen.stat == stat => seen.version.clone(),
                _ if is_bulk || files_read >= MAX_FILES || bytes_read > MAX_BYTES => {
                    Version::Unknown
                }
                _ => {
                    files_read += 1;
                    bytes_read += stat.map_or(0, |stat| stat.size.min(Text::MAX_BYTES as u64));
                    // One file that cannot be read must not hide the others.
                    store.snapshots().take_file(&file).unwrap_or_else(|error| {
                        log::warn!("{path} is not compared: {}", error::causes(&error));
                        Version::Unknown
                    })
                }
            };
            let settled = stat.is_some_and(|stat| stat.is_older_than(now));
            dirty.0.insert(
                path,
                Seen {
                    version,
                    stat,
                    settled,
                },
            );
        }
        if dirty != last {
            files::remove(&cache)?;
            store::save(&cache, &dirty)?;
        }
        Ok(dirty)
    }

    /// Reads a scan that was saved. Without it, files are only read again.
    fn load(file: &Path) -> Self {
        match json::load(file) {
            Ok(saved) => saved.unwrap_or_default(),
            Err(error) => {
                log::warn!("the last scan is not used: {}", error::causes(&error));
                Dirty::default()
            }
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.keys()
    }

    pub(super) fn has(&self, path: &RepoPath) -> bool {
        self.0.contains_key(path)
    }

    pub(super) fn stat(&self, path: &RepoPath) -> Option<Stat> {
        self.0.get(path)?.stat
    }

    /// A dirty file that is `version`.
    pub(super) fn path_with(&self, version: &Version) -> Option<&RepoPath> {
        let (path, _) = self.0.iter().find(|(_, seen)| seen.version == *version)?;
        Some(path)
    }

    /// Whether `path` is dirty in both scans, and the same.
    pub(super) fn agrees_on(&self, other: &Dirty, path: &RepoPath) -> bool {
        let (Some(ours), Some(theirs)) = (self.0.get(path), other.0.get(path)) else {
            return false;
        };
        if ours.version == Version::Unknown || theirs.version == Version::Unknown {
            return ours.stat == theirs.stat;
        }
        ours.version == theirs.version
    }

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
}

/// A file that differs from `HEAD`, before it is read.
struct DirtyFile {
    path: RepoPath,
    file: PathBuf,
    /// One that is deleted has none.
    stat: Option<Stat>,
    seen_at: SystemTime,
}

impl DirtyFile {
    fn size(&self) -> u64 {
        self.stat.map_or(0, |stat| stat.size)
    }
}

fn dirty_files(repo: &Repo) -> Result<Vec<DirtyFile>> {
    let mut found = Vec::new();
    for path in repo.dirty_paths()? {
        let Some(file) = repo.on_disk(&path) else {
            continue;
        };
        let seen_at = SystemTime::now();
        let stat = match std::fs::symlink_metadata(&file) {
            Ok(meta) if meta.is_dir() => continue,
            Ok(meta) => Some(Stat::of(&meta)),
            Err(_) => None,
        };
        found.push(DirtyFile {
            path,
            file,
            stat,
            seen_at,
        });
    }
    Ok(found)
}

fn is_tracked(repo: &Repo, path: &RepoPath) -> Result<bool> {
    match repo.tree_of(repo.head()?)? {
        Some(tree) => Ok(repo.entry(tree, path)?.is_some()),
        None => Ok(false),
    }
}

/// The versions that a later scan may name without taking their snapshots again. The scans of
/// removed work trees are removed.
pub fn versions_in_scans(repo: &Repo, store: &Store) -> Result<Vec<Version>> {
    let living: Vec<String> = repo
        .worktree_names()
        .iter()
        .map(|name| digest(name))
        .collect();
    let mut versions = Vec::new();
    for entry in files::list(&store.path("dirty")) {
        if living.iter().any(|name| entry.file_name() == name.as_str()) {
            versions.extend(
                Dirty::load(&entry.path())
                    .0
                    .into_values()
                    .map(|seen| seen.version),
            );
        } else {
            files::remove(&entry.path())?;
        }
    }
    Ok(versions)
}
