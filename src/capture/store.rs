//! The folder that holds a repository's evidence.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::journals::Journals;
use super::snapshots::Snapshots;
use crate::base::files;
use crate::base::wait::{Busy, Patience};
use crate::repo::Repo;

/// The config key that `init` sets. Hooks can be shared by many repositories, and act only where it
/// is true.
pub const ENABLED_KEY: &str = "agentnote.enabled";

/// How long to wait for another recorder. After that, its work or a later run's will cover ours.
const PATIENCE: Duration = Duration::from_secs(10);

/// `agentnote/` in the common git dir. It outlives any one work tree, and only its owner can read
/// it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store of `repo`. Nothing is created until something is written.
    pub fn of(repo: &Repo) -> Self {
        Store {
            folder: repo.common_dir().join("agentnote"),
        }
    }

    /// The store of `repo`, if hooks record there.
    pub fn if_enabled(repo: &Repo) -> Option<Self> {
        (repo.config_flag(ENABLED_KEY) == Some(true)).then(|| Self::of(repo))
    }

    /// A file whose presence says that the person knows of `init`. It is beside the store, since a
    /// clone that is not recorded has none.
    pub fn invitation_mark(repo: &Repo) -> PathBuf {
        repo.common_dir().join("agentnote-invited")
    }

    /// An empty store inside this one, which is removed when it is dropped.
    pub fn scratch(&self) -> Result<Scratch> {
        let folder = crate::base::platform::create_private_folder(&self.folder)
            .and_then(|()| tempfile::tempdir_in(&self.folder));
        folder
            .map(Scratch)
            .with_context(|| format!("cannot write {}", self.folder.display()))
    }

    /// What the sessions have done.
    pub fn journals(&self) -> Journals<'_> {
        Journals::in_store(&self.folder)
    }

    /// The copies of files that journals refer to.
    pub fn snapshots(&self) -> Snapshots {
        Snapshots::in_store(&self.folder)
    }

    /// A path in the store.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// Keeps other recorders out until the file is dropped. The system frees it if we are killed,
    /// so it is never stale.
    pub fn lock(&self) -> Result<File> {
        self.lock_named("lock")
    }

    /// The same for other work, which has a lock of its own called `name`.
    pub fn lock_named(&self, name: &str) -> Result<File> {
        let file = files::open_private(&self.path(name))?;
        let patience = Patience::new(PATIENCE);
        loop {
            match file.try_lock() {
                // Some network file systems have no locks. Recording without one beats not
                // recording.
                Err(TryLockError::Error(error)) => {
                    log::warn!("{name} cannot be locked: {error}");
                    return Ok(file);
                }
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if patience.pause() => {}
                Err(TryLockError::WouldBlock) => bail!(Busy),
            }
        }
    }
}

/// See [`Store::scratch`].
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// The store.
    pub fn store(&self) -> Store {
        Store {
            folder: self.0.path().to_owned(),
        }
    }
}

/// Replaces one of our JSON files.
pub(super) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    files::write_private(path, &serde_json::to_vec(value)?)
}
