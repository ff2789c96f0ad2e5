//! Indexes the turns in notes. Each commit's note is an origin.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::base::error;
use crate::memory::index::Index;
use crate::memory::piece::Piece;
use crate::memory::{Progress, database};
use crate::note::{Blobs, Note, Notes};
use crate::repo::{NotesTree, Oid, Repo};

/// Notes are written in batches of this many, so that an interrupted run keeps its work.
const BATCH: usize = 1_000;
const PREFIX: &str = "note ";
/// The name in the index's state of the tips of the notes' refs, as they were last read.
const TIPS: &str = "notes";

/// A commit whose note is not as the index has it.
struct Changed {
    commit: Oid,
    blobs: Blobs,
    /// A note that is gone has none.
    stamp: Option<String>,
}

/// Returns false if more than `limit` notes have changed, and the rest were left.
pub(super) fn refresh(
    index: &Index,
    repo: &Repo,
    limit: usize,
    progress: &Progress<'_>,
) -> Result<bool> {
    let notes = Notes::open(repo)?;
    let seen: Vec<Oid> = match database::get(&index.db, TIPS)? {
        Some(json) => serde_json::from_str(&json)?,
        None => Vec::new(),
    };
    if seen == notes.tips() {
        return Ok(true);
    }
    let changed = changed_since(index, repo, &notes, &seen)?;
    let taken = &changed[..changed.len().min(limit)];
    for (number, batch) in taken.chunks(BATCH).enumerate() {
        progress("Reading notes", number * BATCH, changed.len());
        let read = repo.map(batch, turns);
        let transaction = database::write(&index.db)?;
        for (note, pieces) in batch.iter().zip(read) {
            let origin = format!("{PREFIX}{}", note.commit);
            index.replace(&origin, note.stamp.as_deref(), &pieces)?;
        }
        transaction.commit()?;
    }
    let is_whole = taken.len() == changed.len();
    if is_whole {
        database::set(&index.db, TIPS, &serde_json::to_string(&notes.tips())?)?;
    }
    Ok(is_whole)
}

fn changed_since(
    index: &Index,
    repo: &Repo,
    notes: &Notes<'_>,
    seen: &[Oid],
) -> Result<Vec<Changed>> {
    let mut known = HashMap::default();
    let suspects = match differing(repo, seen, &notes.tips()) {
        Ok(commits) => commits,
        Err(error) => {
            log::debug!("every note is looked at: {}", error::causes(&error));
            known = index.stamps(PREFIX)?;
            let indexed = known
                .keys()
                .filter_map(|origin| Oid::parse(origin.strip_prefix(PREFIX)?));
            notes.commits()?.into_iter().chain(indexed).collect()
        }
    };
    let mut changed = Vec::new();
    for commit in suspects {
        let blobs = notes.blobs(commit)?;
        let stamp = (!blobs.is_empty()).then(|| blobs.iter().map(|blob| blob.short()).collect());
        if stamp.is_none() || known.get(&format!("{PREFIX}{commit}")) != stamp.as_ref() {
            changed.push(Changed {
                commit,
                blobs,
                stamp,
            });
        }
    }
    Ok(changed)
}

/// The commits whose notes differ between two states of the same refs. Comparing the trees reads
/// only the folders that differ.
fn differing(repo: &Repo, old_tips: &[Oid], new_tips: &[Oid]) -> Result<BTreeSet<Oid>> {
    anyhow::ensure!(old_tips.len() == new_tips.len(), "the refs are others");
    let mut commits = BTreeSet::new();
    for (&old, &new) in old_tips.iter().zip(new_tips) {
        if old == new {
            continue;
        }
        let old = NotesTree::at(repo, old)?;
        let new = NotesTree::at(repo, new)?;
        let added = new.entries_not_in(repo, Some(&old))?;
        let removed = old.entries_not_in(repo, Some(&new))?;
        commits.extend(added.into_iter().chain(removed).map(|(commit, _)| commit));
    }
    Ok(commits)
}

/// The turns of a note. One note that cannot be read does not end a search.
fn turns(repo: &Repo, changed: &Changed) -> Vec<Piece> {
    let id = changed.commit;
    let note = match Note::load(repo, id, &changed.blobs) {
        Ok(Some(note)) => note,
        Ok(None) => return Vec::new(),
        Err(error) => {
            log::warn!("a note is not searched: {}", error::causes(&error));
            return Vec::new();
        }
    };
    let mut subject = String::new();
    let mut day = String::new();
    let mut authored = None;
    match repo.commit(id) {
        Ok(commit) => {
            subject = commit.subject();
            day = commit.author.format(", %F");
            authored = Timestamp::from_second(commit.author.seconds).ok();
        }
        // A note may be fetched before its commit, or outlast it.
        Err(error) => log::debug!("a note has no subject: {}", error::causes(&error)),
    }
    let mut pieces = Vec::new();
    for piece in note
        .whole_interactions()
        .into_iter()
        .filter_map(Piece::of_turn)
    {
        pieces.push(Piece {
            citation: format!("{} {subject}{day}", id.short()),
            commit: Some(id),
            labels: vec![subject.clone()],
            time: piece.time.or(authored),
            ..piece
        });
    }
    pieces
}
