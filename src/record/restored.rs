//! Finds the commits that wrote the lines which a commit brings back.
//!
//! Nothing says where those come from after `checkout REV -- PATH`, `checkout -p`, a stash that is
//! applied twice, or a squash whose state files a reset removed. So an older version of the file is
//! sought that has them, and they are blamed in that.

use anyhow::Result;
use foldhash::HashSet;

use super::commit::NewCommit;
use super::note_cache::NoteCache;
use crate::attribution::{Block, Pool, Text, Trace, hunks};
use crate::claims::{Ledger, State};
use crate::note::span_at;
use crate::repo::{Blamed, Blamer, Change, Commit, Lines, Oid, Repo, RepoPath, Revisions};

/// How many recent commits are searched for a file that is restored whole.
const SEARCHED: usize = 300;
/// How many places where `HEAD` has been are searched for parts of a file, and how many branches.
const NEARBY: usize = 24;
/// How many versions of one file are compared for those.
const MAX_VERSIONS: usize = 6;
/// A commit of more files than this is an import, and what it restores is not looked for.
const MAX_FILES: usize = 200;
/// The same, for parts of files.
const MAX_FILES_IN_PART: usize = 20;
/// How many commits blame looks at. A commit is waiting.
const BLAME_BUDGET: usize = 5_000;

/// The commits that wrote what `new` brings back, oldest first. It takes the place of `replaced`,
/// and undoes `reverted`.
pub(super) fn authors(
    repo: &Repo,
    notes: &NoteCache<'_>,
    ledger: &Ledger,
    new: &NewCommit,
    replaced: &[Oid],
    reverted: &[Oid],
) -> Result<Vec<Oid>> {
    let mut changes = repo.commit_changes(&new.commit)?;
    changes.retain(has_new_contents);
    if changes.len() > MAX_FILES {
        return Ok(Vec::new());
    }
    let mut search = Search {
        repo,
        commit: &new.commit,
        asked: Vec::new(),
    };
    if reverted.is_empty() {
        let mut claimed = HashSet::default();
        let mut reset = HashSet::default();
        for claim in ledger.claims() {
            if claim.state == State::Live {
                claimed.insert(&claim.path);
            } else if claim.state == State::Discarded
                && claim.authors().any(|author| author.note.is_some())
            {
                reset.insert(&claim.path);
            }
        }
        let mut whole = Vec::new();
        let mut typed = Vec::new();
        for change in changes {
            if claimed.contains(&change.path) {
                continue;
            }
            // Where a reset was seen to throw lines away, one of them that comes back may as well be
            // typed.
            if !reset.contains(&change.path) && is_checked_out(repo, &change) {
                whole.push(change);
            } else {
                typed.push(change);
            }
        }
        search.whole_files(&whole)?;
        if replaced.is_empty() && typed.len() <= MAX_FILES_IN_PART {
            search.parts_of_files(&typed)?;
        }
    } else {
        search.before_reverted(reverted, &changes)?;
    }
    blame(repo, notes, search.asked)
}

/// The branches, and where `HEAD` has been lately.
pub(super) fn recent_tips(repo: &Repo) -> Result<Vec<Oid>> {
    let mut tips = repo.branch_tips()?;
    tips.extend(repo.recent_log("HEAD")?.into_iter().map(|entry| entry.new));
    tips.sort_unstable();
    tips.dedup();
    tips.retain(|&tip| repo.has(tip));
    Ok(tips)
}

/// Whether `change` does more than delete its file, rename it or change its mode.
fn has_new_contents(change: &Change) -> bool {
    match (change.old, change.new) {
        (_, None) => false,
        (None, Some(_)) => true,
        (Some(old), Some(new)) => old.id != new.id,
    }
}

/// A typed file is older than its blob. One that git has checked out is younger.
fn is_checked_out(repo: &Repo, change: &Change) -> bool {
    let (Some(new), Some(file)) = (change.new, repo.on_disk(&change.path)) else {
        return false;
    };
    std::fs::metadata(file)
        .and_then(|meta| meta.modified())
        .is_ok_and(|written| repo.had_before(new.id, written))
}

/// Gathers the lines to blame.
struct Search<'a> {
    repo: &'a Repo,
    commit: &'a Commit,
    asked: Vec<Blamed>,
}

impl Search<'_> {
    /// Asks about the lines that each of `changes` lacked and that were there before one of the
    /// `reverted` commits.
    fn before_reverted(&mut self, reverted: &[Oid], changes: &[Change]) -> Result<()> {
        let repo = self.repo;
        for &undone in reverted {
            let Some(&source) = repo.commit(undone)?.parents.first() else {
                continue;
            };
            let tree = repo.commit(source)?.tree;
            for change in changes {
                let found = match repo.entry(tree, &change.path)? {
                    Some(entry) => Some((change.path.clone(), entry)),
                    None => repo.renamed_in(tree, self.commit.tree, &change.path)?,
                };
                if let Some((path, entry)) = found
                    && let (Some(old), Some(earlier)) =
                        (repo.text(change.old)?, repo.text(Some(entry))?)
                {
                    self.ask_added(source, path, &old, &earlier);
                }
            }
        }
        Ok(())
    }

    /// Asks about the lines of each file that is exactly as a recent commit has it.
    fn whole_files(&mut self, changes: &[Change]) -> Result<()> {
        let repo = self.repo;
        if changes.is_empty() {
            return Ok(());
        }
        let recent = Revisions {
            tips: recent_tips(repo)?,
            hidden: Vec::new(),
        };
        let candidates = self.read(repo.list(&recent, SEARCHED)?)?;
        for change in changes {
            for source in &candidates {
                if repo.entry(source.tree, &change.path)?.map(|entry| entry.id)
                    != change.new.map(|new| new.id)
                {
                    continue;
                }
                if let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) {
                    self.ask_added(source.id, change.path.clone(), &old, &new);
                }
                break;
            }
        }
        Ok(())
    }

    /// Asks about the runs of several lines that a change adds, and that a version nearby has and
    /// the parent lacks.
    fn parts_of_files(&mut self, changes: &[Change]) -> Result<()> {
        let repo = self.repo;
        // Most commits add no such run, and need no search.
        let mut candidates = None;
        for change in changes {
            let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) else {
                continue;
            };
            let mut fresh = Trace::new(&old, &new).fresh;
            fresh.retain(Block::is_substantial);
            if fresh.is_empty() {
                continue;
            }
            if candidates.is_none() {
                candidates = Some(self.nearby()?);
            }
            let mut seen: Vec<Oid> = change.old.iter().map(|old| old.id).collect();
            for source in candidates.iter().flatten() {
                let Some(entry) = repo.entry(source.tree, &change.path)? else {
                    continue;
                };
                if seen.contains(&entry.id) || seen.len() > MAX_VERSIONS {
                    continue;
                }
                seen.push(entry.id);
                let Some(other) = repo.text(Some(entry))? else {
                    continue;
                };
                let lines = lines_like(&fresh, &old, &other);
                self.asked.push(Blamed {
                    commit: source.id,
                    path: change.path.clone(),
                    lines,
                });
            }
        }
        Ok(())
    }

    /// The version before the parent's, the places that `HEAD` has left, the latest first, and then
    /// some branches.
    ///
    /// The rest of the commit's own history is left out: reading it would double the cost of a person's
    /// commit.
    fn nearby(&self) -> Result<Vec<Commit>> {
        let mut visited = Vec::new();
        if let Some(&parent) = self.commit.parents.first() {
            visited.extend(self.repo.commit(parent)?.parents.first());
        }
        for entry in self.repo.recent_log("HEAD")?.into_iter().rev().take(NEARBY) {
            if !entry.action.is_git_commit() {
                visited.extend(entry.old);
            }
        }
        let mut ids = Vec::new();
        for id in visited
            .into_iter()
            .chain(self.repo.branch_tips()?.into_iter().take(NEARBY))
        {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        self.read(ids)
    }

    /// Reads those of `ids` that still exist, but for the commit itself.
    fn read(&self, mut ids: Vec<Oid>) -> Result<Vec<Commit>> {
        ids.retain(|&id| id != self.commit.id && self.repo.has(id));
        ids.into_iter().map(|id| self.repo.commit(id)).collect()
    }

    /// Asks about the lines that `text`, the file at `path` in `source`, adds to `old`.
    fn ask_added(&mut self, source: Oid, path: RepoPath, old: &Text, text: &Text) {
        let lines = hunks(old, text)
            .into_iter()
            .flat_map(|hunk| hunk.new)
            .map(|line| (line, line))
            .collect();
        self.asked.push(Blamed {
            commit: source,
            path,
            lines,
        });
    }
}

/// The lines that `other` adds to `old` and that are in the `fresh` blocks too, to be blamed.
fn lines_like(fresh: &[Block], old: &Text, other: &Text) -> Lines {
    let added = Trace::new(old, other).fresh;
    let pool: Pool<()> = added.into_iter().map(|block| ((), block)).collect();
    let mut lines = Lines::new();
    for found in pool.moves(fresh) {
        for (line, _) in found.pairs() {
            lines.push((line, line));
        }
    }
    lines
}

/// The commits that wrote the lines that are `asked` about, oldest first. One that only formatted
/// or moved them is looked through.
fn blame(repo: &Repo, notes: &NoteCache<'_>, mut asked: Vec<Blamed>) -> Result<Vec<Oid>> {
    let mut authors = Vec::new();
    asked.retain(|question| !question.lines.is_empty());
    if asked.is_empty() {
        return Ok(authors);
    }
    let mut blamer = Blamer::new(repo);
    blamer.budget = BLAME_BUDGET;
    loop {
        for Blamed {
            commit,
            path,
            lines,
        } in asked
        {
            blamer.ask(commit, &path, lines)?;
        }
        let mut is_noted = |commit, path: &RepoPath, line| is_agents(notes, commit, path, line);
        let Some(mut blamed) = blamer.next_commit_by_notes(&mut is_noted)? else {
            break;
        };
        if !authors.contains(&blamed.commit) {
            authors.insert(0, blamed.commit);
        }
        if let Some(note) = notes.readable(blamed.commit)
            && let Some(file) = note.file(&blamed.path.to_text())
        {
            blamed
                .lines
                .retain(|&(_, line)| span_at(file.agent_ranges(), line).is_none());
        }
        asked = repo.take_carried(&mut blamed)?;
    }
    Ok(authors)
}

/// Whether the note of `commit` gives `line` of the file at `path` to an agent.
fn is_agents(notes: &NoteCache<'_>, commit: Oid, path: &RepoPath, line: usize) -> bool {
    if let Some(note) = notes.readable(commit)
        && let Some(file) = note.file(&path.to_text())
    {
        return span_at(file.agent_ranges(), line).is_some();
    }
    false
}
