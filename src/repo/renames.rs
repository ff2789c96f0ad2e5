//! Finds renames by likeness, as git does: files are the same if they share half of their bytes, in
//! whole lines.
//!
//! gix can do this too, but it loads the index first, to know the attributes. That costs more than
//! a whole commit hook may.

use std::hash::Hasher;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;

use super::{Change, Entry, Oid, Repo, RepoPath};
use crate::attribution::Text;

/// With more pairs to compare than this, only exact renames are found. Git's limit is a million.
const MAX_PAIRS: usize = 250_000;

impl Repo {
    /// The name and entry that `path` of the tree `now` has in the tree `other`, which lacks that
    /// path.
    pub fn renamed_in(
        &self,
        other: Oid,
        now: Oid,
        path: &RepoPath,
    ) -> Result<Option<(RepoPath, Entry)>> {
        let mut changes = self.tree_changes(Some(other), Some(now))?;
        changes.retain(|change| change.new.is_none() || change.path == *path);
        Ok(self
            .find_renames(changes)?
            .into_iter()
            .find_map(|change| change.renamed_from.zip(change.old)))
    }

    /// Joins each removal that is half of a rename to its addition.
    pub fn find_renames(&self, mut changes: Vec<Change>) -> Result<Vec<Change>> {
        let side = |pick: fn(&Change) -> Option<Entry>| -> Vec<(usize, Entry)> {
            changes
                .iter()
                .enumerate()
                .filter_map(|(index, change)| Some((index, pick(change)?)))
                .collect()
        };
        let removed = side(|change| change.old.filter(|_| change.new.is_none()));
        let mut added = side(|change| change.new.filter(|_| change.old.is_none()));
        if removed.is_empty() || added.is_empty() {
            return Ok(changes);
        }

        let mut by_id: HashMap<_, Vec<usize>> = HashMap::default();
        for &(index, entry) in removed
            .iter()
            .rev()
            .filter(|(_, entry)| !entry.id.0.is_empty_blob())
        {
            by_id.entry(entry.id).or_default().push(index);
        }
        let mut pairs = Vec::new();
        added.retain(|&(to, entry)| {
            let from = by_id.get_mut(&entry.id).and_then(Vec::pop);
            pairs.extend(from.map(|from| (from, to)));
            from.is_none()
        });
        let removed: Vec<_> = removed
            .into_iter()
            .filter(|(index, entry)| {
                by_id
                    .get(&entry.id)
                    .is_some_and(|left| left.contains(index))
            })
            .collect();
        if (1..=MAX_PAIRS).contains(&(removed.len() * added.len())) {
            let prints = |side: &[(usize, Entry)]| -> Result<Vec<Print>> {
                let print = |repo: &Repo, &(_, entry): &(usize, Entry)| {
                    let bytes = if entry.is_file() {
                        repo.blob_within(entry.id, Text::MAX_BYTES)?
                    } else {
                        None
                    };
                    Ok(Print::of(&bytes.unwrap_or_default()))
                };
                self.map(side, print).into_iter().collect()
            };
            let similar = pair(&prints(&removed)?, &prints(&added)?);
            pairs.extend(
                similar
                    .into_iter()
                    .map(|(from, to)| (removed[from].0, added[to].0)),
            );
        }

        for (from, to) in pairs {
            changes[to].renamed_from = Some(changes[from].path.clone());
            changes[to].old = changes[from].old.take();
        }
        changes.retain(|change| change.old.is_some() || change.new.is_some());
        Ok(changes)
    }
}

/// Pairs the files of `old` with those of `new` that git would take for their renames.
pub fn pair_similar<'a>(
    old: impl IntoIterator<Item = &'a [u8]>,
    new: impl IntoIterator<Item = &'a [u8]>,
) -> Vec<(usize, usize)> {
    let (old, new): (Vec<_>, Vec<_>) = (
        old.into_iter().map(Print::of).collect(),
        new.into_iter().map(Print::of).collect(),
    );
    if old.len() * new.len() > MAX_PAIRS {
        Vec::new()
    } else {
        pair(&old, &new)
    }
}

/// The likest files pair first, and each file once.
fn pair(old: &[Print], new: &[Print]) -> Vec<(usize, usize)> {
    let mut scored = Vec::new();
    for (to, target) in new.iter().enumerate() {
        scored.extend(
            old.iter()
                .enumerate()
                .filter_map(|(from, source)| Some((source.likeness(target)?, from, to))),
        );
    }
    scored.sort_by_key(|&(likeness, ..)| std::cmp::Reverse(likeness));
    let mut old_taken = vec![false; old.len()];
    let mut new_taken = vec![false; new.len()];
    scored.retain(|&(_, from, to)| {
        let is_free = !old_taken[from] && !new_taken[to];
        old_taken[from] |= is_free;
        new_taken[to] |= is_free;
        is_free
    });
    scored.into_iter().map(|(_, from, to)| (from, to)).collect()
}

/// The hash and length of each piece of a file, sorted. A piece is a line, or 64 bytes of a longer
/// one.
struct Print {
    pieces: Vec<(u32, u32)>,
    size: usize,
}

impl Print {
    fn of(bytes: &[u8]) -> Self {
        let piece = |piece: &[u8]| {
            let mut hasher = fnv::FnvHasher::default();
            hasher.write(piece.trim_ascii_end());
            (hasher.finish() as u32, piece.len() as u32)
        };
        let mut pieces: Vec<_> = bytes
            .lines_with_terminator()
            .flat_map(|line| line.chunks(64))
            .map(piece)
            .collect();
        pieces.sort_unstable();
        Print {
            pieces,
            size: bytes.len(),
        }
    }

    /// The share of bytes in common, in thousandths, if it is at least half.
    fn likeness(&self, other: &Print) -> Option<usize> {
        let larger = self.size.max(other.size);
        if larger == 0 || self.size.min(other.size) * 2 < larger {
            return None;
        }
        let mut theirs = other.pieces.iter().peekable();
        let mut shared = 0;
        for &(hash, length) in &self.pieces {
            while theirs.next_if(|piece| piece.0 < hash).is_some() {}
            shared += theirs
                .next_if(|piece| piece.0 == hash)
                .map_or(0, |piece| piece.1.min(length) as usize);
        }
        (shared * 2 >= larger).then(|| shared * 1000 / larger)
    }
}
