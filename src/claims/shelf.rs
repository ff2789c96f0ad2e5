//! Parts of the ledger that are set aside, so that a commit reads only what it needs.
//!
//! Each thing has a *slot*, by a hash of its name. A slot's file is named by its contents and never
//! changes, and the ledger says which file each slot has. So writing the ledger replaces all of
//! them in one step.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{files, json};
use crate::capture::Store;

const FOLDER: &str = "shelves";
/// With this many slots, one holds 80 of 5,000 waiting files, and is read in a third of a
/// millisecond.
const SLOTS: u8 = 64;

/// For each slot that holds something, the name of its file.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Shelf(BTreeMap<String, String>);

/// The slot of the thing called `name`.
pub(super) fn slot_of(name: &[u8]) -> String {
    (blake3::hash(name).as_bytes()[0] % SLOTS).to_string()
}

impl Shelf {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The slots that hold something.
    pub(super) fn slots(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Takes all that is in `slot` off the shelf.
    pub(super) fn take<T: DeserializeOwned>(
        &mut self,
        store: &Store,
        slot: &str,
    ) -> Result<Option<T>> {
        let Some(name) = self.0.get(slot) else {
            return Ok(None);
        };
        let path = path_of(store, name);
        let bytes = files::read(&path)?.context("the ledger has changed while it was read")?;
        if name_of(&bytes) != *name {
            // With the file gone, the next run builds the ledger again.
            files::remove(&path)?;
            bail!("{} is damaged", path.display());
        }
        let taken = json::parse(&bytes)?;
        self.0.remove(slot);
        Ok(Some(taken))
    }

    /// Puts `things` in `slot`, which must be empty.
    pub(super) fn put(
        &mut self,
        store: &Store,
        slot: String,
        things: &impl Serialize,
    ) -> Result<()> {
        debug_assert!(!self.0.contains_key(&slot), "the slot was not taken first");
        let bytes = serde_json::to_vec(things)?;
        let name = name_of(&bytes);
        let path = path_of(store, &name);
        if !path.exists() {
            files::write_private(&path, &bytes)?;
        }
        self.0.insert(slot, name);
        Ok(())
    }
}

/// Whether every file of `shelves` is there.
pub(super) fn are_whole(store: &Store, shelves: [&Shelf; 2]) -> bool {
    let mut wanted = names(shelves);
    if !wanted.is_empty() {
        for entry in files::list(&store.path(FOLDER)) {
            wanted.remove(&entry.file_name());
        }
    }
    wanted.is_empty()
}

/// Removes the files that `shelves` do not have.
pub(super) fn remove_others(store: &Store, shelves: [&Shelf; 2]) -> Result<()> {
    let kept = names(shelves);
    for entry in files::list(&store.path(FOLDER)) {
        if !kept.contains(&entry.file_name()) {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}

fn names(shelves: [&Shelf; 2]) -> BTreeSet<OsString> {
    let names = shelves.into_iter().flat_map(|shelf| shelf.0.values());
    names.map(OsString::from).collect()
}

fn name_of(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].to_owned()
}

fn path_of(store: &Store, name: &str) -> PathBuf {
    store.path(FOLDER).join(name)
}
