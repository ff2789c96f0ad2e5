//! Lists commits with their notes.

use anyhow::{Context, Result};
use regex::Regex;

use super::git_ai;
use crate::note::{Note, Notes};
use crate::record::Preview;
use crate::repo::{Commit, NotesTree, Oid, Repo, Revisions, Shortcuts};

/// How many commits are read at a time.
const BATCH: usize = 256;

/// A commit and its note.
pub struct Noted {
    /// The commit.
    pub commit: Commit,
    /// Its note, if it has one. One that cannot be read does not end a listing.
    pub note: Result<Option<Note>>,
}

impl Noted {
    /// The note, if there is one that can be read.
    pub fn readable(&self) -> Option<&Note> {
        self.note.as_ref().ok()?.as_ref()
    }
}

/// Which commits a listing keeps.
#[derive(Default)]
pub struct Filter {
    /// Only those with a turn of this agent.
    pub agent: Option<String>,
    /// Only those committed at or after this second.
    pub since: Option<i64>,
    /// Only those with a prompt or a reply that matches.
    pub pattern: Option<Regex>,
    /// Only those that change what these pathspecs match.
    pub paths: Vec<String>,
    /// At most so many.
    pub limit: Option<usize>,
}

impl Filter {
    /// Whether `commit` is from before the date. A listing ends there, as git's does.
    pub(super) fn is_too_old(&self, commit: &Commit) -> bool {
        self.since
            .is_some_and(|since| commit.committer.seconds < since)
    }

    /// Whether a commit with this `note` has the agent and the text that are asked for.
    pub(super) fn keeps(&self, note: Option<&Note>) -> bool {
        let Some(note) = note else {
            return self.agent.is_none() && self.pattern.is_none();
        };
        if let Some(wanted) = &self.agent {
            let of_turns = note.interactions.iter().map(|turn| &turn.agent);
            let mut agents = of_turns.chain([&note.agent]).flatten();
            if !agents.any(|agent| agent.eq_ignore_ascii_case(wanted)) {
                return false;
            }
        }
        let Some(pattern) = &self.pattern else {
            return true;
        };
        note.interactions.iter().any(|turn| {
            let reply = turn.response.as_deref();
            pattern.is_match(&turn.request()) || reply.is_some_and(|text| pattern.is_match(text))
        })
    }
}

/// Reads the notes of commits.
pub struct Reader<'a> {
    pub(super) repo: &'a Repo,
    pub(super) notes: Notes<'a>,
    /// git-ai's notes, for the commits that have none of ours.
    foreign: Option<NotesTree>,
    /// For the commits that no hook saw.
    preview: Preview,
    /// Whether text that a note withholds is taken from this clone's journals.
    pub(super) reads_journals: bool,
    /// For blaming many files, where only the lines of a range matter.
    pub(super) shortcuts: Option<&'a Shortcuts>,
}

impl<'a> Reader<'a> {
    /// Opens the notes as they are now.
    pub fn open(repo: &'a Repo) -> Result<Self> {
        Ok(Reader {
            repo,
            notes: Notes::open(repo)?,
            foreign: NotesTree::open(repo, git_ai::REF)?,
            preview: Preview::default(),
            reads_journals: false,
            shortcuts: None,
        })
    }

    /// Lets answers hold text that only this clone's journals have. They must then be shown to its
    /// owner alone.
    pub fn with_journals(self) -> Self {
        Reader {
            reads_journals: true,
            ..self
        }
    }

    /// The note of `commit`.
    pub fn note(&self, commit: Oid) -> Result<Option<Note>> {
        if let Some(note) = self.notes.get(commit)? {
            return Ok(Some(note));
        }
        let commit = self.repo.commit(commit)?;
        match self.foreign_blob(commit.id)? {
            Some(blob) => convert(self.repo, &commit, blob),
            None => Ok(self
                .preview
                .notes(self.repo, &self.notes, &[&commit])
                .pop()
                .flatten()),
        }
    }

    /// The blobs that the note of `commit` is read from.
    pub(super) fn note_blobs(&self, commit: Oid) -> Result<Vec<Oid>> {
        let mut blobs = self.notes.blobs(commit)?.to_vec();
        blobs.extend(self.foreign_blob(commit)?);
        blobs.sort_unstable();
        blobs.dedup();
        Ok(blobs)
    }

    /// Whether no commit has a note.
    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.foreign.is_none()
    }

    /// Each of `commits` with its note, read in parallel.
    pub fn read(&self, commits: &[Oid]) -> Result<Vec<Noted>> {
        let find = self.notes.finder();
        let foreign = self.foreign.as_ref();
        let read = |repo: &Repo, &id: &Oid| {
            let commit = repo.commit(id)?;
            let ours = find(repo, id)?;
            let note = match foreign_blob(repo, foreign.filter(|_| ours.is_empty()), id)? {
                Some(blob) => convert(repo, &commit, blob),
                None => Note::load(repo, id, &ours),
            };
            Ok(Noted { commit, note })
        };
        let mut all: Vec<Noted> = self
            .repo
            .map(commits, read)
            .into_iter()
            .collect::<Result<_>>()?;
        let bare: Vec<&mut Noted> = all
            .iter_mut()
            .filter(|one| matches!(one.note, Ok(None)))
            .collect();
        let commits: Vec<&Commit> = bare.iter().map(|one| &one.commit).collect();
        let worked_out = self.preview.notes(self.repo, &self.notes, &commits);
        for (one, note) in bare.into_iter().zip(worked_out) {
            one.note = Ok(note);
        }
        Ok(all)
    }

    fn foreign_blob(&self, commit: Oid) -> Result<Option<Oid>> {
        foreign_blob(self.repo, self.foreign.as_ref(), commit)
    }

    /// `revisions` without the history of the oldest commit that has a note. Dates alone may put a
    /// parent first.
    pub fn since_first_note(&self, revisions: &Revisions) -> Result<Revisions> {
        let mut noted = Vec::new();
        let mut later = revisions.clone();
        let mut unnoted = Vec::new();
        for commit in self.repo.walk(revisions)? {
            let commit = commit?;
            if self.notes.has(commit)? || self.foreign_blob(commit)?.is_some() {
                noted.push(commit);
                unnoted.clear();
            } else {
                unnoted.push(commit);
            }
        }
        // Where a team squashes, the oldest answer may be one that no note is on yet.
        for batch in unnoted.chunks(BATCH) {
            let read = self.read(batch)?;
            noted.extend(
                read.iter()
                    .filter(|one| one.readable().is_some())
                    .map(|one| one.commit.id),
            );
        }
        while let Some(oldest) = noted.pop() {
            let parents = self.repo.commit(oldest)?.parents.to_vec();
            noted = self.repo.reachable(noted, parents.clone())?;
            if noted.is_empty() {
                later.hidden.extend(parents);
            }
        }
        Ok(later)
    }

    /// Visits the commits of `revisions` that `filter` keeps, newest first. The first come before
    /// the last are read.
    pub fn each(
        &self,
        revisions: &Revisions,
        filter: &Filter,
        mut visit: impl FnMut(Noted) -> Result<()>,
    ) -> Result<()> {
        let mut changes_paths = None;
        if !filter.paths.is_empty() {
            changes_paths = Some(self.repo.path_filter(&filter.paths)?);
        }
        let mut walk = self.repo.walk(revisions)?;
        let mut left = filter.limit.unwrap_or(usize::MAX);
        while left > 0 {
            // Some commits may be filtered out, so a few more are read than are wanted.
            let batch = walk.by_ref().take(BATCH.min(left.max(8)));
            let batch = batch.collect::<Result<Vec<_>>>()?;
            if batch.is_empty() {
                break;
            }
            for noted in self.read(&batch)? {
                if left == 0 || filter.is_too_old(&noted.commit) {
                    return Ok(());
                }
                if !filter.keeps(noted.readable()) {
                    continue;
                }
                if let Some(changes_paths) = &mut changes_paths
                    && !changes_paths(&noted.commit)?
                {
                    continue;
                }
                left -= 1;
                visit(noted)?;
            }
        }
        Ok(())
    }
}

fn foreign_blob(repo: &Repo, notes: Option<&NotesTree>, commit: Oid) -> Result<Option<Oid>> {
    notes.map_or(Ok(None), |notes| Ok(notes.get(repo, commit)?.pop()))
}

fn convert(repo: &Repo, commit: &Commit, blob: Oid) -> Result<Option<Note>> {
    let bytes = repo
        .blob_within(blob, Note::MAX_BYTES)?
        .context("it is over 32 MiB");
    let note = bytes.and_then(|bytes| git_ai::convert(repo, commit, &bytes));
    note.with_context(|| format!("cannot read git-ai's note of {}", commit.id.short()))
}
