//! Looks through a commit that only formatted or moved a line, with the same matching that
//! attribution uses.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::{Blamed, Change, Lines, Oid, Repo, RepoPath};
use crate::attribution::{Block, Pool, SEVERAL, Shape, Trace};

/// A commit that changes more files than this is not searched for the source of a moved block.
const MAX_SEARCHED: usize = 1_000;

impl Repo {
    /// Takes from `blamed` the lines that its commit did not really write, and returns where its
    /// parents have them.
    pub fn take_carried(&self, blamed: &mut Blamed) -> Result<Vec<Blamed>> {
        let commit = self.commit(blamed.commit)?;
        let mut earlier = Vec::new();
        for &parent in &commit.parents {
            if !blamed.lines.is_empty() {
                let step = Step {
                    repo: self,
                    parent,
                    old_tree: self.commit(parent)?.tree,
                    new_tree: commit.tree,
                };
                step.take_carried(blamed, &mut earlier)?;
            }
        }
        Ok(earlier)
    }
}

/// A commit, and one of its parents.
struct Step<'a> {
    repo: &'a Repo,
    parent: Oid,
    old_tree: Oid,
    new_tree: Oid,
}

impl Step<'_> {
    fn take_carried(&self, blamed: &mut Blamed, earlier: &mut Vec<Blamed>) -> Result<()> {
        let repo = self.repo;
        let mut old_path = blamed.path.clone();
        let mut old = repo.entry(self.old_tree, &old_path)?;
        if old.is_none()
            && let Some((path, entry)) = repo.renamed_in(self.old_tree, self.new_tree, &old_path)?
        {
            old_path = path;
            old = Some(entry);
        }
        let new = repo.entry(self.new_tree, &blamed.path)?;
        let (Some(old), Some(new)) = (repo.text(old)?, repo.text(new)?) else {
            return Ok(());
        };
        let trace = Trace::new(&old, &new);
        earlier.extend(self.take(&mut blamed.lines, &old_path, |line| {
            *trace.origins.get(line)?
        }));

        let wanted: HashSet<usize> = blamed.lines.iter().map(|&(_, line)| line).collect();
        let mut fresh = trace.fresh;
        fresh.retain(|block| {
            block.is_substantial() && block.lines().any(|line| wanted.contains(&line))
        });
        if fresh.is_empty() {
            return Ok(());
        }
        let pool: Pool<RepoPath> = self
            .gone_elsewhere(&blamed.path, &fresh)?
            .into_iter()
            .collect();
        for moved in pool.moves(&fresh) {
            let origins: HashMap<usize, usize> =
                moved.pairs().map(|(from, to)| (to, from)).collect();
            earlier.extend(self.take(&mut blamed.lines, moved.source, |line| {
                origins.get(&line).copied()
            }));
        }
        Ok(())
    }

    /// Takes from `lines` those that have an `origin` in the parent's file at `path`.
    fn take(
        &self,
        lines: &mut Lines,
        path: &RepoPath,
        origin: impl Fn(usize) -> Option<usize>,
    ) -> Option<Blamed> {
        let mut taken = Lines::new();
        for (asked, line) in std::mem::take(lines) {
            match origin(line) {
                Some(origin) => taken.push((asked, origin)),
                None => lines.push((asked, line)),
            }
        }
        if taken.is_empty() {
            return None;
        }
        Some(Blamed {
            commit: self.parent,
            path: path.clone(),
            lines: taken,
        })
    }

    /// The blocks that the commit removes from other files than `path`, where those may be the
    /// `fresh` ones. Each comes with its file.
    fn gone_elsewhere(&self, path: &RepoPath, fresh: &[Block]) -> Result<Vec<(RepoPath, Block)>> {
        let repo = self.repo;
        let mut changes =
            repo.find_renames(repo.tree_changes(Some(self.old_tree), Some(self.new_tree))?)?;
        changes.retain(|change| {
            change.old.is_some() && change.old != change.new && change.path != *path
        });
        let mut blocks = Vec::new();
        if changes.len() > MAX_SEARCHED {
            return Ok(blocks);
        }
        let shapes = fresh.iter().flat_map(|block| &block.keys).copied();
        let wanted: HashSet<Shape> = shapes.filter(|shape| shape.is_significant()).collect();
        for (change, gone) in changes
            .iter()
            .zip(repo.map(&changes, |repo, change| gone_from(repo, change, &wanted)))
        {
            for block in gone? {
                blocks.push((change.old_path().clone(), block));
            }
        }
        Ok(blocks)
    }
}

/// The blocks that `change` removes. Few files have several of the `wanted` lines at all, and only
/// those are diffed.
fn gone_from(repo: &Repo, change: &Change, wanted: &HashSet<Shape>) -> Result<Vec<Block>> {
    let Some(old) = repo.text(change.old)? else {
        return Ok(Vec::new());
    };
    let found = old
        .lines(0..old.len())
        .filter(|line| wanted.contains(&Shape::of(line)));
    if found.take(SEVERAL).count() < SEVERAL {
        return Ok(Vec::new());
    }
    match repo.text(change.new)? {
        Some(new) => Ok(Trace::new(&old, &new).gone),
        None => Ok(Vec::new()),
    }
}
