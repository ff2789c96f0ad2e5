//! The commits that the dashboard tells of, each with as much of its note as may be shown.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;

use crate::base::error;
use crate::explain::{Noted, Reader, Share};
use crate::note::{Exclusions, LineCounts, Note};
use crate::repo::{Commit, Oid, Repo};
use crate::sync::Publisher;

/// How many commits are read at a time.
const BATCH: usize = 1_024;

/// A commit and its note. All of a note's text reaches the page through this type, so that nothing
/// gets past the publisher.
pub(super) struct Shown {
    pub commit: Commit,
    /// Each of its turns has an id, also where Agent Note wrote it.
    pub note: Option<Note>,
    /// Whether it has a note that cannot be read.
    pub is_unreadable: bool,
}

/// A commit of the history, with what it changes.
pub(super) struct Entry {
    pub shown: Arc<Shown>,
    /// What it adds to a share.
    pub lines: LineCounts,
    /// A merge has none: they are in the commits that it brings.
    pub paths: Vec<ChangedPath>,
}

/// A file that a commit changes.
pub(super) struct ChangedPath {
    pub path: String,
    pub renamed_from: Option<String>,
}

/// The commits that have been read.
pub(super) struct History {
    /// What a site that leaves the machine is filtered by.
    publisher: Option<Publisher>,
    entries: HashMap<Oid, Arc<Entry>>,
    /// In the order in which they were added.
    order: Vec<Arc<Entry>>,
}

impl History {
    pub(super) fn new(publisher: Option<Publisher>) -> Self {
        History {
            publisher,
            entries: HashMap::default(),
            order: Vec::new(),
        }
    }

    /// Whether this is for a site that leaves the machine.
    pub(super) fn is_public(&self) -> bool {
        self.publisher.is_some()
    }

    /// Reads those of `commits` that it lacks, which should be newest first.
    pub(super) fn add(&mut self, repo: &Repo, reader: &Reader<'_>, commits: &[Oid]) -> Result<()> {
        let mut missing = commits.to_vec();
        missing.retain(|id| !self.entries.contains_key(id));
        for entry in self.read_entries(repo, reader, &missing)? {
            if self
                .entries
                .insert(entry.shown.commit.id, Arc::clone(&entry))
                .is_none()
            {
                self.order.push(entry);
            }
        }
        Ok(())
    }

    /// Drops the oldest commits, as far as they have no note. Nothing could be recorded then.
    pub(super) fn start_at_first_note(&mut self) {
        while let Some(oldest) = self
            .order
            .pop_if(|entry| entry.shown.note.is_none() && !entry.shown.is_unreadable)
        {
            self.entries.remove(&oldest.shown.commit.id);
        }
    }

    pub(super) fn all(&self) -> &[Arc<Entry>] {
        &self.order
    }

    pub(super) fn get(&self, id: Oid) -> Option<&Arc<Entry>> {
        self.entries.get(&id)
    }

    /// Each of `commits`, whether or not it is in the history.
    pub(super) fn entries(
        &self,
        repo: &Repo,
        reader: &Reader<'_>,
        commits: &[Oid],
    ) -> Result<Vec<Arc<Entry>>> {
        let mut entries = Vec::new();
        for &id in commits {
            match self.get(id) {
                Some(entry) => entries.push(Arc::clone(entry)),
                None => entries.extend(self.read_entries(repo, reader, &[id])?),
            }
        }
        Ok(entries)
    }

    /// Any commit with its note. Unlike an [`Entry`], this takes no diff.
    pub(super) fn shown(&self, repo: &Repo, reader: &Reader<'_>, id: Oid) -> Result<Arc<Shown>> {
        if let Some(entry) = self.get(id) {
            return Ok(Arc::clone(&entry.shown));
        }
        let noted = Noted {
            commit: repo.commit(id)?,
            note: reader.note(id),
        };
        Ok(Arc::new(self.filter(repo, &noted)?))
    }

    fn read_entries(
        &self,
        repo: &Repo,
        reader: &Reader<'_>,
        commits: &[Oid],
    ) -> Result<Vec<Arc<Entry>>> {
        let mut entries = Vec::new();
        for batch in commits.chunks(BATCH) {
            let exclusions = Exclusions::of(repo)?;
            let read = reader.read(batch)?;
            for entry in repo.map(&read, |repo, noted| self.entry(repo, &exclusions, noted)) {
                entries.push(Arc::new(entry?));
            }
        }
        Ok(entries)
    }

    fn entry(&self, repo: &Repo, exclusions: &Exclusions, noted: &Noted) -> Result<Entry> {
        let shown = self.filter(repo, noted)?;
        let commit = &shown.commit;
        let mut paths = Vec::new();
        // At the edge of a shallow clone, every file would look new.
        if commit.parents.len() < 2 && !repo.is_shallow_edge(commit.id) {
            for change in repo.commit_changes(commit)? {
                paths.push(ChangedPath {
                    path: change.path.to_string(),
                    renamed_from: change.renamed_from.map(|path| path.to_string()),
                });
            }
        }
        Ok(Entry {
            lines: Share::of(repo, exclusions, commit, shown.note.as_ref())?.sum(),
            shown: Arc::new(shown),
            paths,
        })
    }

    fn filter(&self, repo: &Repo, noted: &Noted) -> Result<Shown> {
        if let Err(error) = &noted.note {
            log::warn!("a note is left out: {}", error::causes(error));
        }
        let mut note = noted.readable().cloned();
        if let Some(note) = &mut note {
            note.fix_interaction_ids();
        }
        if let Some(publisher) = &self.publisher
            && let Some(whole) = note.take()
        {
            note = Some(publisher.filter(repo, noted.commit.id, whole)?);
        }
        Ok(Shown {
            commit: noted.commit.clone(),
            note,
            is_unreadable: noted.note.is_err(),
        })
    }
}
