//! Decides which noted commits a commit with no note was made from.

use std::collections::BTreeSet;

use anyhow::Result;

use super::changed::{ChangedFile, counterpart};
use super::fingerprint;
use super::holding::Holding;
use super::index::{self, SourceIndex};
use super::message::Message;
use crate::note::Note;
use crate::record::note_cache::NoteCache;
use crate::repo::{Change, Commit, Oid, Repo};

/// How far the clock of a forge, or of another machine, may be behind that of a note.
const CLOCK_SKEW_SECONDS: i64 = 5 * 60;
/// How long a branch may wait to be merged.
const LONGEST_WAIT_SECONDS: i64 = 365 * 24 * 60 * 60;

/// A noted commit whose lines another holds.
#[derive(Clone)]
pub struct Source {
    pub commit: Oid,
    pub note: Note,
    pub files: Vec<FoundFile>,
}

/// Where the lines of one file of a source are in the commit.
#[derive(Clone)]
pub struct FoundFile {
    /// The index of the file in the source's note.
    pub index: usize,
    /// The commit's change that has them.
    pub change: Change,
    /// Each line of the source's file that was found, and the line that it is now.
    pub lines: Vec<(usize, usize)>,
}

/// The search for the sources of one commit.
pub struct Sources {
    /// The commits whose notes are worth trying.
    candidates: BTreeSet<Oid>,
    changes: Vec<Change>,
}

/// A noted commit that may be a source.
struct Candidate {
    commit: Oid,
    note: Note,
    holding: Holding,
}

impl Sources {
    /// Looks `commit` up, and returns `None` if no note is worth trying. That is the usual case,
    /// and reads no note.
    pub fn search(repo: &Repo, index: &SourceIndex, commit: &Commit) -> Result<Option<Self>> {
        let latest = commit.committer.seconds.saturating_add(CLOCK_SKEW_SECONDS);
        let is_plain = commit.parents.len() < 2 && !repo.is_shallow_edge(commit.id);
        if !is_plain || !index.has_work_before(latest) {
            return Ok(None);
        }
        let in_time = latest.saturating_sub(LONGEST_WAIT_SECONDS)..=latest;
        let changes = repo.commit_changes(commit)?;
        let mut candidates = BTreeSet::new();
        for change in &changes {
            let mut listed = index.listed(&change.path.to_text())?;
            if change.old_path() != &change.path {
                listed.extend(index.listed(&change.old_path().to_text())?);
            }
            listed.retain(|file| file.commit != commit.id && in_time.contains(&file.began));
            if !listed.is_empty()
                && let Some(changed) = ChangedFile::read(repo, change)?
            {
                listed.retain(|file| file.samples.iter().any(|&print| changed.changes(print)));
                candidates.extend(listed.iter().map(|file| file.commit));
            }
        }
        if candidates.is_empty() {
            return Ok(None);
        }
        Ok(Some(Sources {
            candidates,
            changes,
        }))
    }

    /// The sources of `commit`, oldest first.
    pub(in crate::record) fn choose(
        self,
        repo: &Repo,
        notes: &NoteCache<'_>,
        commit: &Commit,
    ) -> Result<Vec<Source>> {
        let mut files = Vec::new();
        for change in &self.changes {
            files.extend(ChangedFile::read(repo, change)?);
        }
        let message = Message::of(commit);
        let mut candidates = Vec::new();
        for &id in &self.candidates {
            let Some(note) = notes.readable(id) else {
                continue;
            };
            let mut note = Note::clone(&note);
            fingerprint::complete(repo, id, &mut note)?;
            let holding = Holding::of(&note, &files, &message);
            // The commit that a branch started from may be just as old, and have the same lines.
            // So a slow clock is believed only where the message speaks for the note.
            let is_later = commit.committer.seconds > index::began(&note);
            if is_later || holding.is_named || message.is_forges {
                candidates.push(Candidate {
                    commit: id,
                    note,
                    holding,
                });
            }
        }

        // Only the history of a note that would count is walked.
        let (mut proven, mut rest): (Vec<&Candidate>, Vec<&Candidate>) = candidates
            .iter()
            .partition(|candidate| self.is_proven(candidate, &candidates, &message));
        proven.retain(|candidate| candidate.is_aside_from(repo, commit));
        // Of a branch that is merged, even a commit that later ones have nearly undone counts.
        rest.retain(|candidate| {
            candidate.holding.has_any_work()
                && proven.iter().any(|other| other.is_same_work(candidate))
                && candidate.is_aside_from(repo, commit)
        });
        let mut chosen = [proven, rest].concat();

        // The latest writer of a line has it, so the newest note takes its lines first.
        chosen.sort_by(|one, other| other.note.timestamp.cmp(&one.note.timestamp));
        let mut sources = Vec::new();
        for Candidate {
            commit: id,
            note,
            holding,
        } in chosen
        {
            log::debug!(
                "{} holds lines of {}: {holding:?}",
                commit.id.short(),
                id.short()
            );
            sources.push(Source {
                commit: *id,
                note: note.clone(),
                files: take_lines(note, &mut files),
            });
        }
        sources.reverse();
        Ok(sources)
    }

    /// Whether the commit was made from `candidate`, which is one of `all`. The small commits of a
    /// branch prove together what none of them does alone.
    fn is_proven(&self, candidate: &Candidate, all: &[Candidate], message: &Message<'_>) -> bool {
        if candidate.holding.is_proof() {
            return true;
        }
        let branch = all.iter().filter(|other| other.is_same_work(candidate));
        let notes = branch.map(|other| (&other.note, other.holding));
        candidate.holding.has_a_line()
            && Holding::of_branch(notes, &self.changes, message).is_proof()
    }
}

impl Candidate {
    /// Whether it is neither before `commit` in history nor after it.
    fn is_aside_from(&self, repo: &Repo, commit: &Commit) -> bool {
        if !repo.has(self.commit) {
            return true;
        }
        !repo.is_ancestor(self.commit, commit.id) && !repo.is_ancestor(commit.id, self.commit)
    }

    /// Whether the two are of one branch or, where there are no branches, of one session.
    fn is_same_work(&self, other: &Candidate) -> bool {
        match (&self.note.branch_print, &other.note.branch_print) {
            (Some(branch), Some(others)) => branch == others,
            _ => self.note.session_id == other.note.session_id,
        }
    }
}

/// Finds the lines of `note` in `files`, where no other note can then have them.
fn take_lines(note: &Note, files: &mut [ChangedFile]) -> Vec<FoundFile> {
    let mut found = Vec::new();
    for (index, noted) in note.files.iter().enumerate() {
        let Some(changed) = counterpart(noted, files) else {
            continue;
        };
        let changed = &mut files[changed];
        let printed = noted.printed_lines();
        let mut lines = Vec::new();
        for (old, new) in printed.iter().zip(changed.target.take(&printed)) {
            if let Some(new) = new {
                lines.push((old.line, new));
            }
        }
        found.push(FoundFile {
            index,
            change: changed.change.clone(),
            lines,
        });
    }
    found
}
