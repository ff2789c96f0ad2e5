//! Indexes the turns in notes. Each commit's note is an origin.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::base::error::{self, or_warn};
use crate::memory::index::Index;
use crate::memory::piece::Piece;
use crate::memory::{Progress, database};
use crate::note::{Blobs, Note, Notes};
use crate::repo::{Commit, NotesTree, Oid, Repo};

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
    // A note may be fetched before its commit, and outlasts it where a forge squashes.
    let commit = if repo.has(id) {
        or_warn(repo.commit(id), "a note has no subject")
    } else {
        None
    };
    let mut pieces = Vec::new();
    for turn in note.whole_interactions() {
        let Some(mut piece) = Piece::of_turn(turn) else {
            continue;
        };
        piece.commit = Some(id);
        match &commit {
            Some(commit) => cite_commit(&mut piece, commit),
            None => cite_note(&mut piece, id, &note),
        }
        pieces.push(piece);
    }
    pieces
}

fn cite_commit(piece: &mut Piece, commit: &Commit) {
    let subject = commit.subject();
    let day = commit.author.format("%F");
    piece.citation = format!("{} {subject}, {day}", commit.id.short());
    piece.labels = vec![subject];
    if piece.time.is_none() {
        piece.time = Timestamp::from_second(commit.author.seconds).ok();
    }
}

/// Says who and when from the `note` alone, since this clone lacks its `commit`.
fn cite_note(piece: &mut Piece, commit: Oid, note: &Note) {
    piece.citation = format!("{} (not in this clone)", commit.short());
    if let Some(time) = piece.time {
        piece.citation += &time.strftime(", %F").to_string();
    }
    if piece.person.is_none() {
        piece.person.clone_from(&note.author);
    }
}
