//! Writes notes for commits that were made where no hook ran: by a forge, by filter-repo, by other
//! tools.

use std::hash::{BuildHasher, Hash};

use anyhow::{Context, Result, anyhow, ensure};
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::Recorder;
use super::history::{self, Made, Making};
use super::predecessors::changed_lines;
use crate::attribution::hunks;
use crate::base::error::hint;
use crate::note::{Attribution, File, Note, PullRequest};
use crate::repo::{Change, Commit, Oid, Repo, Revisions};

/// How many of the latest commits are searched for ones that lost their note.
const SEARCHED: usize = 2_000;

impl Recorder<'_> {
    /// Carries the notes of `from` to `to`: to one commit as a squash, to several as a rebase.
    pub fn carry(&mut self, from: &Revisions, to: &Revisions) -> Result<()> {
        let repo = self.repo;
        let load = |revisions: &Revisions| {
            let ids = repo.named(revisions)?;
            ids.into_iter()
                .map(|id| whole_commit(repo, id))
                .collect::<Result<Vec<_>>>()
        };
        let old = load(from)?;
        let new = load(to)?;
        ensure!(
            !old.is_empty() && !new.is_empty(),
            "one of the two ranges has no commits"
        );
        let made = match &new[..] {
            [squash] => vec![elsewhere(
                squash.clone(),
                old.iter().map(|commit| commit.id).collect(),
            )],
            _ => history::pair(repo, new, &old)
                .into_iter()
                .map(|made| Made {
                    how: Making::Elsewhere,
                    ..made
                })
                .collect(),
        };
        made.iter().try_for_each(|made| self.record_new(made))
    }

    /// Says in the notes of `commits` which pull request merged them.
    pub fn name_pull(&mut self, commits: &Revisions, pull: &PullRequest) -> Result<()> {
        for commit in self.repo.named(commits)? {
            if let Some(note) = self.book.get(commit)? {
                self.book.draft(
                    commit,
                    Note {
                        pull_request: Some(pull.clone()),
                        ..Note::clone(&note)
                    },
                );
            }
        }
        Ok(())
    }

    /// Carries each old commit's note to its new one. The old commits need not exist any more.
    pub fn carry_pairs(&mut self, pairs: &[(Oid, Oid)]) -> Result<()> {
        for &(old, new) in pairs.iter().filter(|(old, new)| old != new) {
            if !self.book.has(old)? || self.book.has(new)? {
                continue;
            }
            let mut carry = || {
                let commit = whole_commit(self.repo, new)?;
                if self
                    .repo
                    .commit(old)
                    .and_then(|old| self.repo.commit_changes(&old))
                    .is_ok()
                {
                    return self.record_made(&elsewhere(commit, vec![old]), None);
                }
                let note = self
                    .book
                    .get(old)?
                    .map(|note| transplant(self.repo, &note, &commit))
                    .transpose()?
                    .flatten();
                if let Some(note) = note {
                    self.book.draft(new, note);
                }
                Ok(())
            };
            let done = carry();
            self.failures.extend(done.err());
        }
        Ok(())
    }

    /// Finds recent commits of `HEAD` with no note that make the same change as a noted commit, or
    /// as a whole branch.
    pub fn carry_by_change(&mut self) -> Result<()> {
        let repo = self.repo;
        let Some(head) = repo.head()? else {
            return Ok(());
        };
        let mut recent = repo.list(&Revisions::between(None, head), SEARCHED)?;
        recent.retain(|&id| !repo.is_shallow_edge(id) && self.book.has(id).is_ok_and(|has| !has));
        let mut bare: HashMap<u64, Vec<Commit>> = HashMap::default();
        for commit in recent.into_iter().map(|id| repo.commit(id)) {
            let commit = commit?;
            if commit.parents.len() == 1 {
                bare.entry(paths_id(&repo.commit_changes(&commit)?))
                    .or_default()
                    .push(commit);
            }
        }

        // A branch may end with commits that have no note, so where branches are, or were, is tried
        // too.
        let mut tips = self.book.commits()?;
        tips.extend(repo.branch_tips()?);
        for pulls in ["refs/pull/", "refs/merge-requests/"] {
            tips.extend(repo.refs(pulls)?.into_iter().map(|(_, tip)| tip));
        }
        tips.extend(repo.recent_log("HEAD")?.into_iter().map(|entry| entry.new));
        tips.retain(|&tip| repo.has(tip) && repo.commit(tip).is_ok());
        let candidates = repo
            .walk(&Revisions {
                tips,
                hidden: vec![head],
            })?
            .take(5 * SEARCHED)
            .collect::<Result<Vec<_>>>()?;
        for tip in candidates {
            let branch = repo.list(&Revisions::between(Some(head), tip), SEARCHED)?;
            let tip = repo.commit(tip)?;
            let alone = tip.parents.first().map(|&parent| (parent, vec![tip.id]));
            for (base, parts) in [alone, repo.merge_base(head, tip.id).zip(Some(branch))]
                .into_iter()
                .flatten()
            {
                if !parts
                    .iter()
                    .any(|&part| self.book.has(part).unwrap_or(false))
                {
                    continue;
                }
                let changes = repo.find_renames(
                    repo.tree_changes(Some(repo.commit(base)?.tree), Some(tip.tree))?,
                )?;
                for commit in bare.get(&paths_id(&changes)).into_iter().flatten() {
                    if !repo.is_ancestor(commit.id, base)
                        && patch_id(repo, &changes)?
                            == patch_id(repo, &repo.commit_changes(commit)?)?
                    {
                        self.record_new(&elsewhere(commit.clone(), parts.clone()))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn record_new(&mut self, made: &Made) -> Result<()> {
        if self.book.has(made.commit.id)? {
            Ok(())
        } else {
            self.record_made(made, None)
        }
    }
}

fn elsewhere(commit: Commit, replaces: Vec<Oid>) -> Made {
    Made {
        replaces,
        ..Made::new(commit, Making::Elsewhere)
    }
}

/// Without its parents a commit seems to add every line that it has, and no note may be made from
/// that.
fn whole_commit(repo: &Repo, id: Oid) -> Result<Commit> {
    if repo.is_shallow_edge(id) {
        Err(anyhow!(
            "this clone is shallow, and lacks the parents of {}",
            id.short()
        ))
        .context(hint("run `git fetch --unshallow`"))
    } else {
        repo.commit(id)
    }
}

fn paths_id(changes: &[Change]) -> u64 {
    digest(
        changes
            .iter()
            .map(|change| &change.path)
            .collect::<Vec<_>>(),
    )
}

/// The same for two changes that add and remove the same lines, wherever those are and in whatever
/// order.
fn patch_id(repo: &Repo, changes: &[Change]) -> Result<u64> {
    let mut lines: Vec<u64> = changed_lines(repo, changes)?
        .into_iter()
        .map(digest)
        .collect();
    lines.sort_unstable();
    Ok(digest(lines))
}

fn digest(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Fits a note to `commit` without the commit that it was written for, as after filter-repo.
///
/// A file keeps its ranges if it has the same counts and every line in them is one that `commit`
/// adds. It may have moved to another folder. Otherwise only the file's evidence is left.
fn transplant(repo: &Repo, old: &Note, commit: &Commit) -> Result<Option<Note>> {
    let mut note = Note {
        files: Vec::new(),
        ..old.clone()
    };
    let mut paths: HashMap<&str, String> = HashMap::default();
    for change in repo.commit_changes(commit)? {
        let path = change.path.to_string();
        let hunks = repo
            .text(change.old)?
            .zip(repo.text(change.new)?)
            .map(|(old, new)| hunks(&old, &new));
        let added: HashSet<usize> = hunks
            .iter()
            .flatten()
            .flat_map(|hunk| hunk.new.clone())
            .collect();
        let counts = (
            hunks.as_ref().map(|_| added.len() as u64),
            hunks.map(|hunks| hunks.iter().map(|hunk| hunk.old.len() as u64).sum()),
        );
        let is_moved = |file: &&File| {
            (file.added, file.deleted) == counts
                && file.path.rsplit('/').next() == path.rsplit('/').next()
        };
        let shared_end = |file: &&File| {
            file.path
                .rsplit('/')
                .zip(path.rsplit('/'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let known = old
            .file(&path)
            .or_else(|| old.files.iter().filter(is_moved).max_by_key(shared_end));
        paths.extend(known.map(|file| (file.path.as_str(), path.clone())));

        let mut file = known.cloned().unwrap_or(File {
            ranges: counts.0.map(|_| Vec::new()),
            ..File::default()
        });
        let fits = (file.added, file.deleted) == counts
            && file
                .ranges
                .iter()
                .flatten()
                .flat_map(|range| range.lines())
                .all(|line| added.contains(&line));
        file.ranges.take_if(|ranges| !fits && !ranges.is_empty());
        note.files.push(File {
            path,
            added: counts.0,
            deleted: counts.1,
            ..file
        });
    }
    // A turn whose files were all filtered out goes with them.
    note.interactions.retain(|one| {
        one.files_touched.is_empty()
            || one
                .files_touched
                .iter()
                .any(|path| paths.contains_key(path.as_str()))
    });
    for interaction in &mut note.interactions {
        interaction.files_touched = interaction
            .files_touched
            .iter()
            .filter_map(|path| paths.get(path.as_str()).cloned())
            .collect();
    }
    note.attribution = Attribution::of(&note.files);
    let lost_its_ground =
        old.files.iter().any(|file| file.by_ai) && !note.files.iter().any(|file| file.by_ai);
    Ok((!lost_its_ground).then_some(note))
}
