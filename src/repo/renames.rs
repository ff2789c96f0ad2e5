//! Finds renames by likeness, as git does: files are the same if they share half of their bytes, in
//! whole lines.
//!
//! gix can do this too, but it loads the index first, to know the attributes. That costs more than
//! a whole commit hook may.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::Hasher;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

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
        for change in self.find_renames(changes)? {
            if let (Some(old_path), Some(old)) = (change.renamed_from, change.old) {
                return Ok(Some((old_path, old)));
            }
        }
        Ok(None)
    }

    /// Joins each removal that is half of a rename to its addition.
    pub fn find_renames(&self, mut changes: Vec<Change>) -> Result<Vec<Change>> {
        let mut removed = Vec::new();
        let mut added = Vec::new();
        for (index, change) in changes.iter().enumerate() {
            match (change.old, change.new) {
                // All empty files are alike, and no line comes from one.
                (Some(entry), None) if !entry.id.0.is_empty_blob() => {
                    removed.push(Candidate { index, entry });
                }
                (None, Some(entry)) => added.push(Candidate { index, entry }),
                _ => {}
            }
        }
        if removed.is_empty() || added.is_empty() {
            return Ok(changes);
        }

        let mut renames = take_identical(&mut removed, &mut added);
        if (1..=MAX_PAIRS).contains(&(removed.len() * added.len())) {
            for (from, to) in pair(&self.sketches(&removed)?, &self.sketches(&added)?) {
                renames.push((removed[from].index, added[to].index));
            }
        }
        for (from, to) in renames {
            changes[to].renamed_from = Some(changes[from].path.clone());
            changes[to].old = changes[from].old.take();
        }
        changes.retain(|change| change.old.is_some() || change.new.is_some());
        Ok(changes)
    }

    fn sketches(&self, candidates: &[Candidate]) -> Result<Vec<Sketch>> {
        let sketches = self.map(candidates, |repo, candidate| repo.sketch(candidate.entry));
        sketches.into_iter().collect()
    }

    /// A link, a submodule or a huge file gets an empty sketch, which is like no other.
    fn sketch(&self, entry: Entry) -> Result<Sketch> {
        if entry.is_file()
            && let Some(bytes) = self.blob_within(entry.id, Text::MAX_BYTES)?
        {
            return Ok(Sketch::of(&bytes));
        }
        Ok(Sketch::of(b""))
    }
}

/// A file that was removed or added, and so may be half of a rename.
struct Candidate {
    /// Its place in the list of changes.
    index: usize,
    entry: Entry,
}

/// Takes out the files that were renamed and not changed, and returns their pairs of indices. Among
/// identical files, the first pairs with the first.
fn take_identical(removed: &mut Vec<Candidate>, added: &mut Vec<Candidate>) -> Vec<(usize, usize)> {
    let mut unpaired: HashMap<Oid, VecDeque<usize>> = HashMap::default();
    for candidate in removed.iter() {
        let same = unpaired.entry(candidate.entry.id).or_default();
        same.push_back(candidate.index);
    }
    let mut pairs = Vec::new();
    for candidate in std::mem::take(added) {
        let same = unpaired.get_mut(&candidate.entry.id);
        match same.and_then(VecDeque::pop_front) {
            Some(from) => pairs.push((from, candidate.index)),
            None => added.push(candidate),
        }
    }
    let paired: HashSet<usize> = pairs.iter().map(|&(from, _)| from).collect();
    removed.retain(|candidate| !paired.contains(&candidate.index));
    pairs
}

/// Pairs the files of `old` with those of `new` that git would take for their renames. Returns the
/// index in each.
pub fn pair_similar<'a>(
    old: impl IntoIterator<Item = &'a [u8]>,
    new: impl IntoIterator<Item = &'a [u8]>,
) -> Vec<(usize, usize)> {
    let old: Vec<Sketch> = old.into_iter().map(Sketch::of).collect();
    let new: Vec<Sketch> = new.into_iter().map(Sketch::of).collect();
    if old.len() * new.len() > MAX_PAIRS {
        return Vec::new();
    }
    pair(&old, &new)
}

/// The likest files pair first, and each file once.
fn pair(old: &[Sketch], new: &[Sketch]) -> Vec<(usize, usize)> {
    let mut alike = Vec::new();
    for (to, target) in new.iter().enumerate() {
        for (from, source) in old.iter().enumerate() {
            if let Some(likeness) = source.likeness(target) {
                alike.push((likeness, from, to));
            }
        }
    }
    alike.sort_by_key(|&(likeness, ..)| Reverse(likeness));

    let mut is_old_taken = vec![false; old.len()];
    let mut is_new_taken = vec![false; new.len()];
    let mut pairs = Vec::new();
    for (_, from, to) in alike {
        if !is_old_taken[from] && !is_new_taken[to] {
            is_old_taken[from] = true;
            is_new_taken[to] = true;
            pairs.push((from, to));
        }
    }
    pairs
}

/// A line, or 64 bytes of a longer one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    hash: u32,
    length: u32,
}

impl Piece {
    fn of(bytes: &[u8]) -> Self {
        let mut hasher = fnv::FnvHasher::default();
        // A change of line ends alone leaves a file the same.
        hasher.write(bytes.trim_ascii_end());
        Piece {
            hash: hasher.finish() as u32,
            length: bytes.len() as u32,
        }
    }
}

/// What is compared of a file.
struct Sketch {
    /// Sorted.
    pieces: Vec<Piece>,
    /// The file's length in bytes.
    size: usize,
}

impl Sketch {
    fn of(bytes: &[u8]) -> Self {
        let mut pieces = Vec::new();
        for line in bytes.lines_with_terminator() {
            pieces.extend(line.chunks(64).map(Piece::of));
        }
        pieces.sort_unstable();
        Sketch {
            pieces,
            size: bytes.len(),
        }
    }

    /// The share of bytes in common, in thousandths, if it is at least half.
    fn likeness(&self, other: &Sketch) -> Option<usize> {
        let larger = self.size.max(other.size);
        let smaller = self.size.min(other.size);
        if larger == 0 || smaller * 2 < larger {
            return None;
        }
        let mut theirs = other.pieces.iter().peekable();
        let mut shared = 0;
        for ours in &self.pieces {
            while theirs.next_if(|piece| piece.hash < ours.hash).is_some() {}
            if let Some(same) = theirs.next_if(|piece| piece.hash == ours.hash) {
                shared += same.length.min(ours.length) as usize;
            }
        }
        if shared * 2 < larger {
            return None;
        }
        Some(shared * 1000 / larger)
    }
}
