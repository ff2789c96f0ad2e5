//! Diffs edits, and works out which of the lines that each adds were really written by it.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::journal::Edit;
use super::store::digest;
use super::{Store, Version};
use crate::agents::SessionId;
use crate::attribution::{Block, Key, Pool, Text, Trace};
use crate::repo::Repo;

/// One edit, diffed.
pub(super) struct Step {
    pub trace: Trace,
    /// The lines before and after.
    pub lengths: (usize, usize),
    /// The lines that the agent wrote.
    pub written: Vec<Block>,
    /// The lines that it only put back, and the time from which they were taken out.
    pub returned: Option<(Vec<Block>, Timestamp)>,
}

/// The versions of files that the latest turns began with, each as a digest, and when they did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Starts(VecDeque<(String, Timestamp)>);

impl Step {
    /// A step for each of `edits` whose versions have lines.
    pub(super) fn all(
        repo: &Repo,
        store: &Store,
        edits: &[(SessionId, Edit)],
        starts: &mut Starts,
    ) -> Vec<Option<Self>> {
        let mut steps = repo.map(edits, |repo, (_, edit)| Step::of(repo, store, edit));
        let all = edits
            .iter()
            .zip(&mut steps)
            .filter_map(|((_, edit), step)| Some((edit, step.as_mut()?)));
        for mut turn in grouped(all, |(edit, _)| &edit.turn) {
            let whole = turn
                .iter_mut()
                .filter(|(edit, _)| edit.is_whole())
                .map(|(edit, step)| (*edit, &mut **step));
            for mut file in grouped(whole, |(edit, _)| (&edit.at.worktree, &edit.path)) {
                discount_returns(repo, store, &mut file, starts);
            }
            if turn.len() > 1 {
                discount_moves(repo, store, &mut turn);
            }
        }
        steps
    }

    fn of(repo: &Repo, store: &Store, edit: &Edit) -> Option<Self> {
        let before = store.text(repo, &edit.before)?;
        let after = store.text(repo, &edit.after)?;
        let trace = Trace::new(&before, &after);
        let mut written = trace.fresh.clone();
        for brought in edit
            .brought
            .iter()
            .filter_map(|&blob| store.text(repo, &Version::Blob(blob)))
        {
            let origins = Trace::new(&brought, &after).origins;
            written = Block::filter(&written, |line, _| origins[line].is_none());
        }
        Some(Step {
            trace,
            lengths: (before.len(), after.len()),
            written,
            returned: None,
        })
    }
}

impl Starts {
    const MAX: usize = 64;

    /// A commit ends what can be undone, so `HEAD` is part of the digest.
    fn digest(edit: &Edit, version: &Version) -> String {
        let file = (&edit.at.worktree, edit.at.head, &edit.path, version);
        digest(&serde_json::to_string(&file).unwrap_or_default())
    }

    fn add(&mut self, first: &Edit) {
        self.0
            .push_front((Self::digest(first, &first.before), first.time));
        self.0.truncate(Self::MAX);
    }

    /// When a turn began with the version that `last` leaves.
    fn undone_by(&self, last: &Edit) -> Option<Timestamp> {
        let wanted = Self::digest(last, &last.after);
        self.0
            .iter()
            .find(|(digest, _)| *digest == wanted)
            .map(|(_, time)| *time)
    }
}

/// The items with equal keys together, in the order of each key's first.
fn grouped<T, K: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups = Vec::new();
    let mut places = HashMap::default();
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(item);
    }
    groups
}

/// An agent takes lines out to see a test fail, or is told to undo its work. A turn's edits of a
/// `file` only put lines back if it had them before the turn, or if they leave it the very version
/// that an earlier turn began with.
fn discount_returns(
    repo: &Repo,
    store: &Store,
    file: &mut [(&Edit, &mut Step)],
    starts: &mut Starts,
) {
    let Some((&(first, _), &(last, _))) = file.first().zip(file.last()) else {
        return;
    };
    let undone = starts.undone_by(last).map(|time| (&last.after, time));
    starts.add(first);
    let mut removed = HashSet::default();
    for (edit, step) in file {
        let mends = significant(&step.written).any(|key| removed.contains(&key));
        if let Some((version, since)) = undone.or(mends.then_some((&first.before, first.time)))
            && let Some((start, after)) =
                store.text(repo, version).zip(store.text(repo, &edit.after))
        {
            let origins = Trace::new(&start, &after).origins;
            step.returned = Some((
                Block::filter(&step.written, |line, _| origins[line].is_some()),
                since,
            ));
            step.written = Block::filter(&step.written, |line, _| origins[line].is_none());
        }
        removed.extend(significant(&step.trace.gone));
    }
}

fn significant(blocks: &[Block]) -> impl Iterator<Item = Key> {
    blocks
        .iter()
        .flat_map(|block| block.keys.iter().copied())
        .filter(|key| key.is_significant())
}

/// An agent moves code with two edits, in either order. Blocks that one edit of a turn removed, and
/// that were there before the turn, are not written by another.
fn discount_moves(repo: &Repo, store: &Store, turn: &mut [(&Edit, &mut Step)]) {
    let mut removed = Vec::new();
    for (edit, step) in turn
        .iter()
        .filter(|(_, step)| step.trace.gone.iter().any(Block::is_substantial))
    {
        let first = turn.iter().find(|(other, _)| other.path == edit.path);
        let start: Text = first
            .and_then(|(first, _)| store.text(repo, &first.before))
            .unwrap_or_default();
        let known: HashSet<Key> = start.lines(0..start.len()).map(Key::of).collect();
        removed.extend(Block::filter(&step.trace.gone, |_, key| {
            known.contains(&key)
        }));
    }
    let pool: Pool<()> = removed.into_iter().map(|block| ((), block)).collect();
    for (_, step) in turn.iter_mut().filter(|_| !pool.is_empty()) {
        let moved: HashSet<usize> = pool
            .moves(&step.written)
            .flat_map(|found| found.to)
            .collect();
        step.written = Block::filter(&step.written, |line, _| !moved.contains(&line));
    }
}
