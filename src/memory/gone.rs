//! Tells whether what a turn wrote is still in the code.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashSet;

use super::piece::Piece;
use crate::attribution::{Key, Text};
use crate::note::{Note, Notes, Spanned};
use crate::repo::{Entry, Oid, Repo, RepoPath};

/// With so many new files, comparing a missing one with each would take longer than the search.
const MANY_NEW_FILES: usize = 50;

/// The trees that are compared.
#[derive(Clone, Copy)]
struct Trees {
    /// That of the turn's commit.
    then: Oid,
    /// That of `HEAD`.
    now: Oid,
}

/// Returns, for each of `pieces`, whether it is a turn of which `HEAD` has nothing left. What
/// cannot be told counts as still there.
pub(super) fn among(repo: &Repo, pieces: &[&Piece]) -> Result<Vec<bool>> {
    let Some(head) = repo.head()? else {
        return Ok(vec![false; pieces.len()]);
    };
    let now = repo.commit(head)?.tree;
    let notes = Notes::open(repo)?;
    let find_blobs = notes.finder();
    Ok(repo.map(pieces, |repo, piece| {
        let Some(commit) = piece.commit else {
            return false;
        };
        let verdict = is_gone(repo, piece, commit, now, || {
            Note::load(repo, commit, &find_blobs(repo, commit)?)
        });
        verdict.unwrap_or_else(|error| {
            log::warn!("cannot tell whether the lines of {commit} are gone: {error:#}");
            false
        })
    }))
}

/// Whether each file that a turn edited for `commit` is missing from the tree `now`, or has none of
/// the lines that the turn wrote.
fn is_gone(
    repo: &Repo,
    turn: &Piece,
    commit: Oid,
    now: Oid,
    read_note: impl Fn() -> Result<Option<Note>>,
) -> Result<bool> {
    if turn.paths.is_empty() {
        return Ok(false);
    }
    let trees = Trees {
        then: repo.commit(commit)?.tree,
        now,
    };
    // The note is read only once a file is found to have changed.
    let mut note = None;
    for path in &turn.paths {
        let repo_path = path.as_str().into();
        let Some(old) = repo.entry(trees.then, &repo_path)? else {
            return Ok(false);
        };
        let Some(new) = find_now(repo, trees, &repo_path, old)? else {
            continue;
        };
        if new == old {
            return Ok(false);
        }
        if note.is_none() {
            note = read_note()?;
        }
        let Some(note) = &note else {
            return Ok(false);
        };
        if !has_lost_all(repo, old, new, &lines_of_turn(note, path, &turn.id))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Finds what has become of the file `old`: it is at the same `path`, or renamed, or gone.
fn find_now(repo: &Repo, trees: Trees, path: &RepoPath, old: Entry) -> Result<Option<Entry>> {
    if let Some(new) = repo.entry(trees.now, path)? {
        return Ok(Some(new));
    }
    // Only this file's removal is kept, so any rename that is found is its own.
    let mut changes = repo.tree_changes(Some(trees.then), Some(trees.now))?;
    changes.retain(|change| change.old.is_none() || change.path == *path);
    if changes.len() >= MANY_NEW_FILES {
        changes.retain(|change| {
            let has_same_name = change.path.names().last() == path.names().last();
            has_same_name || change.new == Some(old)
        });
    }
    let renamed = repo
        .find_renames(changes)?
        .into_iter()
        .find(|change| change.renamed_from.is_some());
    Ok(renamed.and_then(|change| change.new))
}

/// Returns the lines of `path` that `note` gives to the turn with the id `turn`.
fn lines_of_turn(note: &Note, path: &str, turn: &str) -> Vec<Range<usize>> {
    let Some(file) = note.file(path) else {
        return Vec::new();
    };
    file.ranges
        .iter()
        .flatten()
        .filter(|range| range.interaction.as_str() == turn)
        .map(|range| range.lines())
        .collect()
}

/// Whether the file `new` has none of the `written` lines of the file `old`. Lines that any file
/// may have, such as a closing brace, count for nothing. With no others, that cannot be told.
fn has_lost_all(repo: &Repo, old: Entry, new: Entry, written: &[Range<usize>]) -> Result<bool> {
    let Some(old) = repo.text(Some(old))? else {
        return Ok(false);
    };
    let Some(new) = repo.text(Some(new))? else {
        return Ok(false);
    };
    let mut keys = HashSet::default();
    for lines in written {
        keys.extend(significant_keys(&old, lines.clone()));
    }
    let has_any = significant_keys(&new, 0..new.len()).any(|key| keys.contains(&key));
    Ok(!keys.is_empty() && !has_any)
}

fn significant_keys(text: &Text, lines: Range<usize>) -> impl Iterator<Item = Key> {
    // A note may name lines that the file does not have.
    let lines = lines.start.min(text.len())..lines.end.min(text.len());
    text.lines(lines)
        .map(Key::of)
        .filter(|key| key.is_significant())
}
