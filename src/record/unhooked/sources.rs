//! Decides which noted commits a commit with no note was made from.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashSet;

use super::fingerprint;
use super::index::{self, SourceIndex};
use crate::attribution::{Print, PrintTarget, Text, hunks};
use crate::note::{File, Note, name_print};
use crate::record::note_cache::NoteCache;
use crate::repo::{Change, Commit, Oid, Repo};

/// How far the clock of a forge, or of another machine, may be behind that of a note.
const CLOCK_SKEW_SECONDS: i64 = 5 * 60;
/// How long a branch may wait to be merged.
const LONGEST_WAIT_SECONDS: i64 = 365 * 24 * 60 * 60;
/// With nothing else to name a note, a commit must hold this many different lines of it, and this
/// many characters in them. `import os`, `import sys` and `pass` are in any file.
const FEWEST_LINES: usize = 3;
const FEWEST_CHARACTERS: usize = 50;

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

/// A file that the commit changes.
#[derive(Clone)]
struct Changed {
    change: Change,
    text: Text,
    target: PrintTarget,
    /// The prints of the lines that it removes.
    removed: HashSet<Print>,
}

/// The search for the sources of one commit.
pub struct Sources {
    /// The commits whose notes are worth trying.
    candidates: BTreeSet<Oid>,
    changes: Vec<Change>,
}

/// How much of a note a commit holds.
#[derive(Clone, Copy, Debug, Default)]
struct Holding {
    /// The note's significant lines.
    lines: usize,
    /// Those of them that the commit adds.
    held: usize,
    /// How many of those differ, and their characters.
    different: usize,
    characters: usize,
    /// Whether the note's turns only removed lines, and the commit removes most of those.
    has_its_removal: bool,
    /// Whether the commit's message has the subject of the note's commit, or its session.
    is_named: bool,
    /// Whether the commit is a forge's, and adds no other line.
    is_whole_pull: bool,
    /// Whether the commit is a forge's, and changes just the files that the notes list: several.
    has_same_files: bool,
}

impl Holding {
    /// How much of the `notes` of one branch a commit with these `changes` holds.
    fn of_branch<'a>(
        notes: impl Iterator<Item = (&'a Note, Holding)>,
        changes: &[Change],
        message: &Message<'_>,
    ) -> Self {
        let mut together = Holding::default();
        let mut paths = BTreeSet::new();
        for (note, holding) in notes {
            together.lines += holding.lines;
            together.held += holding.held;
            together.different += holding.different;
            together.characters += holding.characters;
            paths.extend(note.files.iter().map(|file| file.path.as_str()));
        }
        let is_listed = |change: &Change| paths.contains(&*change.path.to_text());
        let is_same = paths.len() == changes.len() && changes.iter().all(is_listed);
        together.has_same_files = message.is_forges && is_same && changes.len() > 1;
        together
    }

    /// Whether the commit was made from the note's. A reviewer's change, or a conflict, may have
    /// cost a quarter of the lines. Where the message or the files name the note, half are enough.
    fn is_proof(self) -> bool {
        let is_uncommon = self.different >= FEWEST_LINES && self.characters >= FEWEST_CHARACTERS;
        let by_lines = is_uncommon && self.held * 4 >= self.lines * 3;
        let by_name = (self.is_named || self.has_same_files) && self.held * 2 >= self.lines;
        let by_pull = self.is_whole_pull && self.held == self.lines;
        // Two people may well delete the same lines, so those prove nothing without a name.
        let by_removal = self.has_its_removal && self.is_named;
        by_removal || (self.held > 0 && (by_lines || by_name || by_pull))
    }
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
                && let Some(changed) = Changed::read(repo, change)?
            {
                let is_changed =
                    |print: &Print| changed.target.adds(*print) || changed.removed.contains(print);
                listed.retain(|file| file.samples.iter().any(is_changed));
                candidates.extend(listed.iter().map(|file| file.commit));
            }
        }
        Ok((!candidates.is_empty()).then_some(Sources {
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
            files.extend(Changed::read(repo, change)?);
        }
        let message = Message::of(commit);
        let mut tried = Vec::new();
        for id in self.candidates {
            let Some(mut note) = notes.readable(id).as_deref().cloned() else {
                continue;
            };
            fingerprint::complete(repo, id, &mut note)?;
            let holding = holding(&note, &files, &message);
            // The commit that a branch started from may be just as old, and have the same lines.
            // So a slow clock is believed only where the message speaks for the note.
            let is_later = commit.committer.seconds > index::began(&note);
            if is_later || holding.is_named || message.is_forges {
                tried.push((id, note, holding));
            }
        }
        // Only the history of a note that would count is walked.
        let is_elsewhere = |id: Oid| {
            !repo.has(id) || !(repo.is_ancestor(id, commit.id) || repo.is_ancestor(commit.id, id))
        };
        // Small commits prove together what none of them does alone.
        let mut is_proven = Vec::new();
        for (_, note, own) in &tried {
            let branch = tried
                .iter()
                .filter(|(_, other, _)| is_same_work(note, other));
            let together = Holding::of_branch(
                branch.map(|(_, note, holding)| (note, *holding)),
                &self.changes,
                &message,
            );
            is_proven.push(own.is_proof() || (own.held > 0 && together.is_proof()));
        }
        let mut chosen = Vec::new();
        let mut rest = Vec::new();
        for (one, is_proven) in tried.into_iter().zip(is_proven) {
            if is_proven {
                chosen.push(one);
            } else {
                rest.push(one);
            }
        }
        chosen.retain(|(id, ..)| is_elsewhere(*id));
        // Of a branch that is merged, even a commit that later ones have nearly undone counts.
        rest.retain(|(id, note, holding)| {
            let is_of_merged_branch = chosen.iter().any(|(_, other, _)| is_same_work(note, other));
            (holding.held > 0 || holding.has_its_removal)
                && is_of_merged_branch
                && is_elsewhere(*id)
        });
        chosen.extend(rest);

        // The latest writer of a line has it, so the newest note takes its lines first.
        chosen.sort_by(|(_, a, _), (_, b, _)| b.timestamp.cmp(&a.timestamp));
        let mut sources = Vec::new();
        for (id, note, holding) in chosen {
            log::debug!(
                "{} holds lines of {}: {holding:?}",
                commit.id.short(),
                id.short()
            );
            sources.push(Source {
                commit: id,
                files: take_lines(&note, &mut files),
                note,
            });
        }
        sources.reverse();
        Ok(sources)
    }
}

impl Changed {
    /// Whether the file has `path`, or had it before the commit.
    fn is_at(&self, path: &str) -> bool {
        self.change.path.to_text() == path || self.change.old_path().to_text() == path
    }

    fn read(repo: &Repo, change: &Change) -> Result<Option<Self>> {
        let (Some(old), Some(text)) = (repo.text(change.old)?, repo.text(change.new)?) else {
            return Ok(None);
        };
        let hunks = hunks(&old, &text);
        let added = hunks.iter().flat_map(|hunk| hunk.new.clone());
        let removed = hunks.iter().flat_map(|hunk| old.lines(hunk.old.clone()));
        Ok(Some(Changed {
            change: change.clone(),
            target: PrintTarget::new(text.lines(0..text.len()), added),
            removed: removed.map(Print::of).collect(),
            text,
        }))
    }
}

/// What a commit's message says of where it comes from.
struct Message<'a> {
    text: &'a [u8],
    /// The print of each line, as if it were a subject.
    subjects: HashSet<String>,
    /// Whether it has the number of a pull request, or of a merge request.
    is_forges: bool,
}

impl<'a> Message<'a> {
    /// A forge adds ` (#7)` to a subject, and lists those of a squash after `* `.
    fn of(commit: &'a Commit) -> Self {
        let mut message = Message {
            text: &commit.message,
            subjects: HashSet::default(),
            is_forges: commit.message.contains_str("See merge request "),
        };
        for line in commit.message.lines() {
            let line = line.to_str_lossy();
            let line = line.trim().trim_start_matches("* ");
            let numbered = line
                .strip_suffix(')')
                .and_then(|line| line.rsplit_once(" (#"));
            message.is_forges |= numbered.is_some();
            let subject = numbered.map_or(line, |(subject, _)| subject);
            // Many a commit is called "wip" or "Fix tests".
            if subject.split_whitespace().count() > 2 || !subject.is_ascii() || numbered.is_some() {
                message.subjects.insert(name_print(subject));
            }
        }
        message
    }

    fn names(&self, note: &Note) -> bool {
        let trailer = format!(": {}", note.session_id);
        note.subject_print
            .as_ref()
            .is_some_and(|print| self.subjects.contains(print))
            || (!note.session_id.is_empty()
                && self
                    .text
                    .lines()
                    .any(|line| line.trim_end().ends_with_str(&trailer)))
    }
}

fn holding(note: &Note, files: &[Changed], message: &Message<'_>) -> Holding {
    let mut holding = Holding {
        is_named: message.names(note),
        ..Holding::default()
    };
    let mut seen = HashSet::default();
    for file in &note.files {
        let printed = file.printed_lines();
        holding.lines += printed
            .iter()
            .filter(|one| one.print.is_significant())
            .count();
        let Some(changed) = counterpart(file, files).map(|index| &files[index]) else {
            continue;
        };
        for (one, line) in printed.iter().zip(changed.target.clone().take(&printed)) {
            let Some(line) = line.filter(|_| one.print.is_significant()) else {
                continue;
            };
            holding.held += 1;
            if seen.insert(one.print) {
                holding.different += 1;
                holding.characters += changed.text.line(line).trim().len();
            }
        }
    }
    let added: usize = files
        .iter()
        .map(|file| file.target.significant_added())
        .sum();
    holding.has_its_removal = holding.lines == 0 && has_removal(note, files);
    holding.is_whole_pull = message.is_forges && added == holding.held;
    holding
}

/// Whether `files` lose most of the lines that the turns of `note` removed.
fn has_removal(note: &Note, files: &[Changed]) -> bool {
    let mut noted = 0;
    let mut held = 0;
    for file in &note.files {
        let changed = files.iter().find(|changed| changed.is_at(&file.path));
        for print in file.removed_prints() {
            noted += 1;
            held += usize::from(changed.is_some_and(|changed| changed.removed.contains(&print)));
        }
    }
    held * 2 > noted
}

/// Whether two notes are of one branch or, where there are no branches, of one session.
fn is_same_work(note: &Note, other: &Note) -> bool {
    match (&note.branch_print, &other.branch_print) {
        (Some(branch), Some(others)) => branch == others,
        _ => note.session_id == other.session_id,
    }
}

fn take_lines(note: &Note, files: &mut [Changed]) -> Vec<FoundFile> {
    let mut found = Vec::new();
    for (index, file) in note.files.iter().enumerate() {
        let Some(changed) = counterpart(file, files).map(|index| &mut files[index]) else {
            continue;
        };
        let printed = file.printed_lines();
        let lines = printed.iter().zip(changed.target.take(&printed));
        found.push(FoundFile {
            index,
            change: changed.change.clone(),
            lines: lines
                .filter_map(|(old, new)| Some((old.line, new?)))
                .collect(),
        });
    }
    found
}

/// The index of the changed file that `file` of a note has become: the one at its path or, if a
/// later commit of the branch renamed it, the new one that has most of its lines.
fn counterpart(file: &File, files: &[Changed]) -> Option<usize> {
    if file.prints.is_empty() {
        return None;
    }
    if let Some(index) = files.iter().position(|changed| changed.is_at(&file.path)) {
        return Some(index);
    }
    let mut printed = file.printed_lines();
    printed.retain(|one| one.print.is_significant());
    let new_files = files
        .iter()
        .enumerate()
        .filter(|(_, new)| new.change.old.is_none());
    let counts = new_files.map(|(index, new)| {
        (
            printed
                .iter()
                .filter(|one| new.target.adds(one.print))
                .count(),
            index,
        )
    });
    let (held, index) = counts.max()?;
    (held >= FEWEST_LINES && held * 2 > printed.len()).then_some(index)
}
