//! Brings the index up to date with what has changed.
//!
//! An *origin* is what some pieces were read from: a note, a document, a journal. Each has a
//! *stamp*, and is read again only if that differs.

mod notes;
mod personal;
mod talk;
mod written;

use std::collections::BTreeMap;

use anyhow::Result;

use super::Progress;
use super::database;
use super::index::Index;
use super::piece::Piece;
use super::store::Memories;
use super::summary;
use crate::base::files;
use crate::capture::Store;
use crate::record::FORGOTTEN;

/// Returns false if more than `limit` notes have changed, and the rest were left.
pub(super) fn refresh(
    index: &Index,
    memories: &Memories<'_>,
    mut limit: usize,
    progress: &Progress<'_>,
) -> Result<bool> {
    let mut forgotten_list = None;
    if let Some(repo) = memories.repo {
        let file = Store::of(repo).path(FORGOTTEN);
        if let Some(turns) = files::read(&file)? {
            summary::forget_turns(memories, String::from_utf8_lossy(&turns).lines())?;
            forgotten_list = Some(file);
            // Nothing may be searched while it can still hold forgotten text.
            limit = usize::MAX;
        }
    }
    personal::refresh(index, memories)?;
    written::refresh_documents(index, memories)?;
    let Some(repo) = memories.repo else {
        return Ok(true);
    };
    written::refresh_logbook(index, repo)?;
    let is_whole = notes::refresh(index, repo, limit, progress)?;
    // Talk is what no note holds, which cannot be told until all notes are in.
    if is_whole {
        talk::refresh(index, repo, &memories.redactor)?;
    }
    if let Some(file) = forgotten_list {
        database::flush(&index.db)?;
        files::remove(&file)?;
    }
    Ok(is_whole)
}

/// Makes `wanted`, with their stamps, all the origins whose names start with `prefix`.
fn renew(
    index: &Index,
    prefix: &str,
    wanted: BTreeMap<String, String>,
    read: impl Fn(&str) -> Result<Vec<Piece>>,
) -> Result<()> {
    let mut unwanted = index.stamps(prefix)?;
    let mut changed = Vec::new();
    for (name, stamp) in &wanted {
        if unwanted.remove(&format!("{prefix}{name}")).as_ref() != Some(stamp) {
            changed.push((name, stamp));
        }
    }
    if changed.is_empty() && unwanted.is_empty() {
        return Ok(());
    }
    let transaction = database::write(&index.db)?;
    for (name, stamp) in changed {
        index.replace(&format!("{prefix}{name}"), Some(stamp), &read(name)?)?;
    }
    for origin in unwanted.keys() {
        index.replace(origin, None, &[])?;
    }
    Ok(transaction.commit()?)
}

/// The same for the one origin called `name`.
fn renew_one(
    index: &Index,
    name: &str,
    stamp: String,
    read: impl Fn() -> Result<Vec<Piece>>,
) -> Result<()> {
    renew(index, name, [(String::new(), stamp)].into(), |_| read())
}
