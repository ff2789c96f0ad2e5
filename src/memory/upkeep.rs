//! The work that is too slow for a hook, which `memory index` does in a process of its own.

use std::fs::TryLockError;

use anyhow::Result;

use super::Progress;
use super::import::import;
use super::recall::Recall;
use crate::base::files;
use crate::config::MEMORY_KEY;
use crate::repo::{Repo, Settings};

/// Imports other tools' memories, moves down what has decayed, and brings the index up to date.
/// Returns false, at once, if another process is at it.
pub fn keep_up(recall: &Recall<'_>, progress: &Progress<'_>) -> Result<bool> {
    let lock = files::open_private(&recall.index.path.with_extension("lock"))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(false),
        // Two processes at once only do some work twice.
        Err(TryLockError::Error(error)) => log::warn!("the index cannot be locked: {error}"),
    }
    if recall.memories.repo.is_some_and(imports_unasked) {
        import(&recall.memories, &[])?;
    }
    recall.memories.sweep()?;
    recall.refresh(usize::MAX, progress)?;
    recall.embed(usize::MAX, progress)
}

/// Whether other tools' files are read with no `memory import`: only where memory was turned on.
fn imports_unasked(repo: &Repo) -> bool {
    repo.config_flag(MEMORY_KEY) == Some(true) && Settings::of(Some(repo)).is_on("memoryImport")
}
