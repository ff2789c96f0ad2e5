//! Tells whether what a turn wrote is still in the code.

use anyhow::Result;
use foldhash::HashSet;

use super::piece::Piece;
use crate::attribution::{Key, Text};
use crate::note::{Note, Notes, Spanned};
use crate::repo::{Change, Oid, Repo};

/// For each of `pieces`, whether it is a turn of which `HEAD` has nothing left. What cannot be told
/// counts as there.
pub(super) fn among(repo: &Repo, pieces: &[&Piece]) -> Result<Vec<bool>> {
    let now = repo
        .head()?
        .map(|head| repo.commit(head))
        .transpose()?
        .map(|head| head.tree);
    let notes = Notes::open(repo)?;
    let find = notes.finder();
    Ok(repo.map(pieces, |repo, piece| {
        piece
            .commit
            .zip(now)
            .filter(|_| !piece.paths.is_empty())
            .is_some_and(|(id, now)| {
                let note = || Note::load(repo, id, &find(repo, id).ok()?).ok()?;
                is_gone(
                    repo,
                    piece,
                    (repo.commit(id).ok().map(|commit| commit.tree), now),
                    note,
                )
                .unwrap_or(false)
            })
    }))
}

/// Whether the tree `now` has no line that a turn wrote in `then` or, with no line evidence, no
/// file that it edited.
fn is_gone(
    repo: &Repo,
    piece: &Piece,
    (then, now): (Option<Oid>, Oid),
    read_note: impl Fn() -> Option<Note>,
) -> Result<bool> {
    let mut note = None;
    for path in &piece.paths {
        let name = path.as_str().into();
        let old = then
            .map(|then| repo.entry(then, &name))
            .transpose()?
            .flatten();
        let mut new = repo.entry(now, &name)?;
        if new.is_none() && old.is_some() {
            let mut changes = repo.tree_changes(then, Some(now))?;
            changes.retain(|change| change.old.is_none() || change.path == name);
            // Comparing with every new file would take longer than the search.
            let base = |change: &Change| {
                change.path.names().last() == name.names().last() || change.new == old
            };
            let is_few = changes.len() < 50;
            changes.retain(|change| is_few || base(change));
            new = repo
                .find_renames(changes)?
                .into_iter()
                .find(|change| change.renamed_from.is_some())
                .and_then(|change| change.new);
        }
        if new.is_none() && old.is_some() {
            continue;
        } else if new == old || old.is_none() {
            return Ok(false);
        }
        let note = note.get_or_insert_with(&read_note);
        let ranges = note
            .iter()
            .filter_map(|note| note.file(path)?.ranges.as_ref())
            .flatten()
            .filter(|range| range.interaction.as_str() == piece.id);
        let Some((old, new)) = repo.text(old)?.zip(repo.text(new)?) else {
            return Ok(false);
        };
        let significant = |text: &Text, lines: std::ops::Range<usize>| -> Vec<Key> {
            text.lines(lines.start.min(text.len())..lines.end.min(text.len()))
                .map(Key::of)
                .filter(|key| key.is_significant())
                .collect()
        };
        let written: HashSet<Key> = ranges
            .flat_map(|range| significant(&old, range.lines()))
            .collect();
        if written.is_empty()
            || significant(&new, 0..new.len())
                .iter()
                .any(|key| written.contains(key))
        {
            return Ok(false);
        }
    }
    Ok(true)
}
