//! Finds the commits whose notes are evidence for a new commit, and reads those notes as claims.

use std::collections::hash_map::Entry;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashSet;

use super::Recorder;
use super::history::{Made, Making};
use super::lines::Evidence;
use crate::attribution::{Key, SEVERAL, Trace, hunks};
use crate::base::clock;
use crate::capture::{Author, Claim, Proof, Ran, Run, Sources, State, Touch, Version};
use crate::note::{File, Interaction, InteractionId, Note};
use crate::repo::{Blamer, Change, Commit, Oid, Repo, RepoPath, Revisions};

/// How many recent commits are searched for a change, or a file, that nothing names the source of.
const SEARCHED: usize = 300;
/// How far back blame looks for the authors of restored lines. A commit is waiting.
const BLAME_BUDGET: usize = 5_000;
/// A commit that restores more files than this is an import, and they are not looked for.
const MAX_RESTORED: usize = 200;

/// What some notes claim.
#[derive(Default)]
pub(super) struct Inherited {
    pub claims: Vec<Claim>,
    pub touches: Vec<Touch>,
}

impl Inherited {
    pub(super) fn as_evidence(&self) -> Evidence<'_> {
        Evidence {
            claims: &self.claims,
            touches: &self.touches,
        }
    }
}

impl Recorder<'_> {
    /// Keeps what git's state files say about the commit that is being made. They are gone by
    /// `post-commit`.
    pub fn remember_sources(&mut self) -> Result<()> {
        let repo = self.repo;
        let squashed = repo.state_file("SQUASH_MSG").unwrap_or_default();
        let mut commits: Vec<Oid> = squashed
            .lines()
            .rev()
            .filter_map(|line| Oid::parse(line.strip_prefix(b"commit ")?))
            .collect();
        if let Some(picked) = repo.state_head("CHERRY_PICK_HEAD") {
            // Picking a merge picks all that it merged.
            commits.extend(repo.list(
                &Revisions::between(repo.commit(picked)?.parents.first().copied(), picked),
                SEARCHED,
            )?);
        }
        // All that `cherry-pick -n` or a revert leaves is a prepared message.
        let prepared = repo
            .state_file("MERGE_MSG")
            .filter(|_| repo.state_head("MERGE_HEAD").is_none());
        if commits.is_empty() && prepared.is_none() {
            self.ledger.sources.remove(&repo.worktree_name());
        } else {
            let reverted = reverted_in(repo, &prepared.unwrap_or_default());
            self.ledger.sources.insert(
                repo.worktree_name(),
                Sources {
                    head: repo.head()?,
                    commits,
                    reverted,
                },
            );
        }
        Ok(())
    }

    /// The commits that `made` replaces, and others that it may hold lines of. Each list is oldest
    /// first.
    pub(super) fn predecessors(
        &mut self,
        made: &Made,
        ran: Option<&Ran>,
    ) -> Result<(Vec<Oid>, Vec<Oid>)> {
        let mut replaces = made.replaces.clone();
        let mut others = made.others.clone();
        if matches!(made.how, Making::Rebased | Making::Elsewhere) {
            // A rebase can also pick a commit of another branch.
            if made.how == Making::Rebased && replaces.is_empty() && !self.book.is_empty()? {
                replaces = self.with_same_change(&made.commit)?.0;
                replaces.retain(|commit| !others.contains(commit));
            }
            return Ok((replaces, others));
        }
        let worktree = self.repo.worktree_name();
        let is_ours = self
            .ledger
            .sources
            .get(&worktree)
            .is_some_and(|sources| sources.head == made.head);
        let sources = is_ours
            .then(|| self.ledger.sources.remove(&worktree))
            .flatten();
        if made.commit.parents.len() > 1 || self.book.is_empty()? {
            return Ok((replaces, others));
        }

        let is_picked = made.how == Making::Copied || sources.is_some();
        let (named, mut reverted) = sources
            .map(|sources| (sources.commits, sources.reverted))
            .unwrap_or_default();
        if !named.is_empty() {
            replaces.extend(named);
        } else if is_picked || ran.is_some_and(|ran| !ran.was_hooked) {
            // Where an agent has turned git's hooks off, nobody read the state files.
            let (whole, in_part) = self.with_same_change(&made.commit)?;
            replaces.extend(whole);
            others.extend(in_part.into_iter().filter(|_| is_picked));
        }
        reverted.extend(reverted_in(self.repo, &made.commit.message));
        others.extend(self.restored(&made.commit, &reverted)?);
        Ok((replaces, others))
    }

    /// Recent noted commits off this line of history: those nearly all of whose lines `commit`
    /// changes too, and those of which it adds several.
    fn with_same_change(&self, commit: &Commit) -> Result<(Vec<Oid>, Vec<Oid>)> {
        let repo = self.repo;
        let mut candidates = repo.list(
            &Revisions {
                tips: recent_tips(repo)?,
                hidden: vec![commit.id],
            },
            SEARCHED,
        )?;
        candidates.retain(|&id| self.book.has(id).unwrap_or(false));
        if candidates.is_empty() {
            return Ok(Default::default());
        }
        let changes = repo.commit_changes(commit)?;
        let ours: HashSet<(bool, Key)> = changed_lines(repo, &changes)?.into_iter().collect();
        let mut whole = Vec::new();
        let mut in_part = Vec::new();
        for id in candidates.into_iter().rev() {
            let mut theirs = repo.commit_changes(&repo.commit(id)?)?;
            let files = theirs.len();
            theirs.retain(|their| changes.iter().any(|change| change.path == their.path));
            let lines = changed_lines(repo, &theirs)?;
            let held = || lines.iter().filter(|line| ours.contains(line));
            if theirs.len() == files && !lines.is_empty() && held().count() * 4 >= lines.len() * 3 {
                // The commit that an amend or a rebase replaced has the same change, and an older
                // note.
                if !whole.iter().any(|(_, known)| *known == lines) {
                    whole.push((id, lines));
                }
            } else if held().filter(|(is_added, _)| *is_added).count() >= SEVERAL {
                in_part.insert(0, id);
            }
        }
        Ok((whole.into_iter().rev().map(|(id, _)| id).collect(), in_part))
    }

    /// The commits that wrote the lines that `commit` brings back: by undoing `reverted`, or by
    /// checking out an old file.
    fn restored(&self, commit: &Commit, reverted: &[Oid]) -> Result<Vec<Oid>> {
        let repo = self.repo;
        let before_revert: Vec<Oid> = reverted
            .iter()
            .filter_map(|&id| repo.commit(id).ok()?.parents.first().copied())
            .collect();
        let mut changes = repo.commit_changes(commit)?;
        // A typed file is older than its blob. A restored one is younger.
        let claimed: HashSet<&RepoPath> = self
            .ledger
            .claims
            .iter()
            .filter(|claim| claim.state == State::Live)
            .map(|claim| &claim.path)
            .collect();
        let is_restored = |change: &Change| {
            if claimed.contains(&change.path) {
                return false;
            }
            let written = repo
                .on_disk(&change.path)
                .and_then(|file| std::fs::metadata(file).ok()?.modified().ok());
            change
                .new
                .zip(written)
                .is_some_and(|(new, written)| repo.had_before(new.id, written))
        };
        changes.retain(|change| {
            change.new.map(|new| new.id) != change.old.map(|old| old.id)
                && (!before_revert.is_empty() || is_restored(change))
        });
        if changes.is_empty() || changes.len() > MAX_RESTORED {
            return Ok(Vec::new());
        }

        let is_revert = !before_revert.is_empty();
        let mut candidates = before_revert;
        if !is_revert {
            candidates = repo.list(
                &Revisions {
                    tips: recent_tips(repo)?,
                    hidden: Vec::new(),
                },
                SEARCHED,
            )?;
            candidates.retain(|&id| id != commit.id);
        }
        let candidates = candidates
            .into_iter()
            .map(|id| repo.commit(id))
            .collect::<Result<Vec<_>>>()?;
        let mut blamer = Blamer::new(repo);
        blamer.budget = BLAME_BUDGET;
        for change in &changes {
            for source in &candidates {
                let mut found = repo
                    .entry(source.tree, &change.path)?
                    .map(|entry| (change.path.clone(), entry));
                if found.is_none() && is_revert {
                    found = repo.renamed_in(source.tree, commit.tree, &change.path)?;
                }
                let found = found.filter(|(_, entry)| {
                    is_revert || Some(entry.id) == change.new.map(|new| new.id)
                });
                let Some((path, entry)) = found else { continue };
                if let Some((old, new)) = repo.text(change.old)?.zip(repo.text(Some(entry))?) {
                    let lines = hunks(&old, &new)
                        .into_iter()
                        .flat_map(|hunk| hunk.new)
                        .map(|line| (line, line));
                    blamer.ask(source.id, &path, lines.collect())?;
                    break;
                }
            }
        }
        let mut authors = Vec::new();
        while let Some(blamed) = blamer.next_commit()? {
            authors.extend((!authors.contains(&blamed.commit)).then_some(blamed.commit));
        }
        authors.reverse();
        Ok(authors)
    }

    /// What the notes of `commits` claim. A note that cannot be read is reported, and claims
    /// nothing.
    pub(super) fn evidence_of(&mut self, commits: &[Oid]) -> Result<Inherited> {
        let mut inherited = Inherited::default();
        for &commit in commits {
            match self.book.get(commit) {
                Ok(Some(note)) => {
                    let changes = match self.changes.entry(commit) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => {
                            new.insert(self.repo.commit_changes(&self.repo.commit(commit)?)?)
                        }
                    };
                    inherit(self.repo, commit, changes, &note, &mut inherited)?;
                }
                Ok(None) => {}
                Err(error) => self.failures.push(error),
            }
        }
        Ok(inherited)
    }
}

fn inherit(
    repo: &Repo,
    commit: Oid,
    changes: &[Change],
    note: &Note,
    into: &mut Inherited,
) -> Result<()> {
    let interactions = note.whole_interactions();
    let author = |id: &InteractionId, sure| {
        let session = interactions
            .iter()
            .find(|one| one.id == *id)?
            .session_id
            .clone();
        Some(Author {
            id: id.clone(),
            session: session.and_then(|session| session.try_into().ok()),
            note: Some(commit),
            sure,
        })
    };
    let files: foldhash::HashMap<&str, &File> = note
        .files
        .iter()
        .filter(|file| file.by_ai)
        .map(|file| (&*file.path, file))
        .collect();
    let worktree = repo.worktree_name();
    let time = clock::now();
    for change in changes {
        let Some(file) = files.get(&*change.path.to_text()) else {
            continue;
        };
        let ranges = file.ranges.as_deref().unwrap_or_default();
        let runs = ranges.iter().filter_map(|range| {
            Some(Run {
                lines: range.lines(),
                author: author(&range.interaction, true)?,
            })
        });
        into.claims.extend((!ranges.is_empty()).then(|| Claim {
            worktree: worktree.clone(),
            path: change.path.clone(),
            version: Version::of_entry(change.new),
            runs: runs.collect(),
            state: State::Live,
            stash: None,
            time,
        }));

        let has_lines = |one: &&Interaction| ranges.iter().any(|range| range.interaction == one.id);
        let mut others = interactions
            .iter()
            .filter(|one| one.files_touched.contains(&file.path) && !has_lines(one))
            .peekable();
        let proof = match (others.peek(), &file.ranges) {
            (None, _) => None,
            (_, None) => Some(Proof::Changed),
            (_, Some(_)) => {
                let texts = repo.text(change.old)?.zip(repo.text(change.new)?);
                texts.and_then(|(old, new)| Proof::removed(Trace::new(&old, &new).deletions()))
            }
        };
        into.touches.extend(others.filter_map(|one| {
            let (path, author): (RepoPath, _) =
                (change.path.clone(), author(&one.id, file.ranges.is_some())?);
            Some(Touch {
                worktree: worktree.clone(),
                path,
                author,
                proof: proof.clone()?,
                time,
            })
        }));
    }
    Ok(())
}

/// The commits that `message` says that it reverts.
fn reverted_in(repo: &Repo, message: &[u8]) -> Vec<Oid> {
    let named = message.find_iter("This reverts commit ").filter_map(|at| {
        let hex = message[at..]
            .fields()
            .nth(3)?
            .trim_end_with(|c| !c.is_ascii_hexdigit());
        repo.parse_commit(
            hex.to_str()
                .ok()
                .filter(|_| hex.iter().all(u8::is_ascii_hexdigit))?,
        )
        .ok()
    });
    named.collect()
}

/// The branches, and where `HEAD` has been lately.
fn recent_tips(repo: &Repo) -> Result<Vec<Oid>> {
    let mut tips = repo.branch_tips()?;
    tips.extend(repo.recent_log("HEAD")?.into_iter().map(|entry| entry.new));
    tips.sort_unstable();
    tips.dedup();
    tips.retain(|&tip| repo.has(tip));
    Ok(tips)
}

/// The significant lines that `changes` add (`true`) and remove, whatever their place and
/// formatting.
pub(super) fn changed_lines(repo: &Repo, changes: &[Change]) -> Result<Vec<(bool, Key)>> {
    let mut lines = Vec::new();
    for change in changes {
        match repo.text(change.old)?.zip(repo.text(change.new)?) {
            Some((old, new)) => hunks(&old, &new).into_iter().for_each(|hunk| {
                lines.extend(old.lines(hunk.old).map(|line| (false, Key::of(line))));
                lines.extend(new.lines(hunk.new).map(|line| (true, Key::of(line))));
            }),
            None => lines.extend(
                change
                    .new
                    .map(|new| (true, Key::of(new.id.to_string().as_bytes()))),
            ),
        }
    }
    lines.retain(|(_, key)| key.is_significant());
    Ok(lines)
}
