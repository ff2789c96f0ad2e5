//! Lets many blames share one walk through history.
//!
//! A blame looks at every commit to find the few that changed its file, so blaming all files takes
//! files × commits. Where a file is as in a commit's first parent, git goes on there, whatever
//! other parents have. So one diff of each commit along the first parents says where any blame next
//! has something to do.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::{Oid, Repo, RepoPath, Revisions};

/// What the commits along the first parents of a range changed.
pub struct Shortcuts {
    /// The commit below the range, if it has one.
    base: Option<Oid>,
    /// Those commits, newest first.
    chain: Vec<Oid>,
    /// The place of each in `chain`.
    places: HashMap<Oid, usize>,
    /// For each path, the places of the commits that changed it, in order.
    changes: HashMap<RepoPath, Vec<usize>>,
}

/// Where a blame goes on.
#[derive(Debug, PartialEq)]
pub(super) enum Next {
    /// With the commit that it is at.
    Here,
    /// With this one, which has the same file.
    At(Oid),
    /// Nowhere: the lines are from before the range.
    Older,
}

impl Shortcuts {
    /// The shortcuts of `base..tip`. A blame that takes them gives no answer for older lines.
    pub fn new(repo: &Repo, base: Option<Oid>, tip: Oid) -> Result<Self> {
        let range: HashSet<Oid> = repo
            .walk(&Revisions::between(base, tip))?
            .collect::<Result<_>>()?;
        let mut commits = Vec::new();
        let mut next = Some(tip);
        while let Some(id) = next
            && range.contains(&id)
        {
            let commit = repo.commit(id)?;
            next = commit.parents.first().copied();
            commits.push(commit);
        }
        let diffs = repo.map(&commits, |repo, commit| {
            let before = repo.tree_of(commit.parents.first().copied())?;
            repo.tree_changes(before, Some(commit.tree))
        });
        let mut changes: HashMap<RepoPath, Vec<usize>> = HashMap::default();
        for (place, diff) in diffs.into_iter().enumerate() {
            for change in diff? {
                changes.entry(change.path).or_default().push(place);
            }
        }
        let mut chain: Vec<Oid> = commits.iter().map(|commit| commit.id).collect();
        // The first commit before the range changes nothing that is asked about.
        chain.extend(next);
        Ok(Shortcuts {
            base,
            places: chain.iter().copied().zip(0..).collect(),
            chain,
            changes,
        })
    }

    /// The commit below the range, if it has one.
    pub fn base(&self) -> Option<Oid> {
        self.base
    }

    /// Whether `path` is as in `commit` all the way down to `earlier`, if both are along the first
    /// parents.
    pub(super) fn is_unchanged(&self, commit: Oid, earlier: Oid, path: &RepoPath) -> Option<bool> {
        let here = *self.places.get(&commit)?;
        let there = *self.places.get(&earlier)?;
        let next_change = self.next_change(here, path);
        Some(here <= there && next_change.is_none_or(|change| change >= there))
    }

    /// Where the blame of `path` goes on from `commit`.
    pub(super) fn next(&self, commit: Oid, path: &RepoPath) -> Next {
        let Some(&here) = self.places.get(&commit) else {
            return Next::Here;
        };
        match self.next_change(here, path) {
            Some(place) if place == here => Next::Here,
            Some(place) => Next::At(self.chain[place]),
            None => Next::Older,
        }
    }

    /// The place of the first commit, at `from` or older, that changes `path`.
    fn next_change(&self, from: usize, path: &RepoPath) -> Option<usize> {
        let changes = self.changes.get(path)?;
        changes
            .get(changes.partition_point(|&place| place < from))
            .copied()
    }
}
