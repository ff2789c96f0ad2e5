//! Moves one of our refs, with the one lock that git would take for that.
//!
//! # Deviation
//!
//! gix can do this too. But it also locks `packed-refs`, which stops `git gc` and `git branch -D`
//! if it is left behind, and it reads the old value before it holds the lock.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::{Oid, Repo};
use crate::base::{files, platform};

/// Git holds a ref's lock for milliseconds. One this old was left by a process that was killed.
const STALE_LOCK: Duration = Duration::from_secs(2);
/// The same for `packed-refs`, which `git gc` holds while it packs every ref.
const STALE_PACKED_LOCK: Duration = Duration::from_secs(60);

/// A move of a ref, ready to be made.
struct Update<'a> {
    name: &'a str,
    old: Option<Oid>,
    new: Oid,
    /// The ref's reflog, if it has one.
    reflog: Option<File>,
    reflog_entry: Vec<u8>,
}

impl Repo {
    /// Moves one of our refs from `old` to `new`. Fails if it is not at `old`, or is locked.
    pub fn swap_ref(&self, name: &str, old: Option<Oid>, new: Oid) -> Result<()> {
        if self.has_reftable() {
            let old = old.map(|id| id.to_string()).unwrap_or_default();
            self.git(["update-ref", name, &new.to_string(), &old])
                .output()?;
            return Ok(());
        }
        self.swap_loose_ref(name, old, new)
            .with_context(|| format!("cannot update {name}"))
    }

    fn swap_loose_ref(&self, name: &str, old: Option<Oid>, new: Oid) -> Result<()> {
        let lock = self.common_dir.join(format!("{name}.lock"));
        // All that can be done beforehand is, so that the lock is held for a moment only.
        let update = Update {
            name,
            old,
            new,
            reflog: self.open_reflog(name)?,
            reflog_entry: self.reflog_entry(old, new)?,
        };
        platform::without_interruption(|| {
            let locked = take_lock(&lock)?;
            let moved = self.commit_lock(&lock, locked, update);
            if moved.is_err() {
                files::remove(&lock)?;
            }
            moved
        })
    }

    /// Makes the `lock`, which is open as `locked`, the ref's new file. That frees it.
    fn commit_lock(&self, lock: &Path, mut locked: File, update: Update<'_>) -> Result<()> {
        ensure!(
            self.resolve(update.name)? == update.old,
            "another process has moved it"
        );
        locked.write_all(format!("{}\n", update.new).as_bytes())?;
        // Windows cannot rename a file that is open.
        drop(locked);
        if let Some(mut reflog) = update.reflog {
            reflog.write_all(&update.reflog_entry)?;
        }
        Ok(fs::rename(lock, self.common_dir.join(update.name))?)
    }

    /// The locks that a killed process has left on `packed-refs` or on a ref below `refs/notes`.
    pub fn stale_locks(&self) -> Vec<PathBuf> {
        let notes = self.common_dir.join("refs/notes");
        let mut locks = Vec::new();
        for name in files::below(&notes) {
            let file = notes.join(&name);
            if name.ends_with(".lock") && is_older(&file, STALE_LOCK) {
                locks.push(file);
            }
        }
        let packed = self.common_dir.join("packed-refs.lock");
        if is_older(&packed, STALE_PACKED_LOCK) {
            locks.push(packed);
        }
        locks
    }

    /// The reflog of `name`, if git would keep one. It is how a ref that dangles finds its way
    /// back.
    fn open_reflog(&self, name: &str) -> Result<Option<File>> {
        let is_kept = match self.config("core.logAllRefUpdates") {
            Some(_) => self.config_flag("core.logAllRefUpdates") != Some(false),
            None => self.root().is_some(),
        };
        if !is_kept {
            return Ok(None);
        }
        let path = self.common_dir.join("logs").join(name);
        let options = File::options().append(true).create(true).clone();
        Ok(Some(open_with_folder(&path, &options)?))
    }

    fn reflog_entry(&self, old: Option<Oid>, new: Oid) -> Result<Vec<u8>> {
        let line = gix::refs::log::Line {
            previous_oid: old.map_or_else(|| new.0.kind().null(), |old| old.0),
            new_oid: new.0,
            signature: self.identity(),
            message: "agentnote".into(),
        };
        let mut entry = Vec::new();
        line.write_to(&mut entry)?;
        Ok(entry)
    }
}

/// Creates `lock`, in place of one that is stale.
fn take_lock(lock: &Path) -> Result<File> {
    let mut only_if_new = File::options();
    only_if_new.write(true).create_new(true);
    match open_with_folder(lock, &only_if_new) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(
                is_older(lock, STALE_LOCK),
                "it is locked by {}",
                lock.display()
            );
            log::warn!("{} is stale, and is removed", lock.display());
            files::remove(lock)?;
            Ok(open_with_folder(lock, &only_if_new)?)
        }
        opened => Ok(opened?),
    }
}

/// `git gc` removes the folders of refs that it has packed.
fn open_with_folder(path: &Path, options: &fs::OpenOptions) -> std::io::Result<File> {
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}

/// Whether `file` was written more than `age` ago. One from as far in the future counts too: the
/// clock has been set back since.
fn is_older(file: &Path, age: Duration) -> bool {
    let Ok(written) = fs::metadata(file).and_then(|meta| meta.modified()) else {
        return false;
    };
    match SystemTime::now().duration_since(written) {
        Ok(past) => past > age,
        Err(future) => future.duration() > age,
    }
}
