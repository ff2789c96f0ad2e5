//! The open buffers, kept in step with the editor and with their repositories.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::buffer;
use super::document::Document;
use super::lookup::{Findings, Lookup, Place};
use super::protocol::{self, Change};
use super::tasks::{Lane, Lookups};
use super::witness::Witness;
use super::worktrees::{Outdated, Worktrees};
use crate::attribution::Text;
use crate::base::files;
use crate::repo::Interrupt;

/// A buffer that has a file.
struct OpenFile {
    /// With no symlinks in it.
    file: PathBuf,
    /// Unless the file is in no work tree.
    place: Option<Place>,
    document: Document,
    witness: Witness,
}

impl OpenFile {
    fn is_in(&self, root: &Path) -> bool {
        self.place.as_ref().is_some_and(|place| place.root == root)
    }
}

/// All open buffers, by their URIs.
pub(super) struct Workspace {
    files: HashMap<String, OpenFile>,
    worktrees: Worktrees,
    pub lookups: Lookups,
    /// Whether labels that the editor shows may have grown old, and it has not been told.
    pub has_old_labels: bool,
}

impl Workspace {
    pub(super) fn new(worktrees: Worktrees) -> Self {
        Workspace {
            files: HashMap::default(),
            worktrees,
            lookups: Lookups::default(),
            has_old_labels: false,
        }
    }

    /// Follows the buffer at `uri` from now on, if it has a file.
    pub(super) fn open(&mut self, uri: &str, text: String) -> Result<()> {
        self.lookups.cancel(uri);
        let Some(file) = protocol::file_of(uri) else {
            return Ok(());
        };
        let file = files::resolve(&file);
        let document = Document::new(Text::new(text));
        let open = OpenFile {
            witness: Witness::new(&file, document.text()),
            file,
            place: None,
            document,
        };
        self.files.insert(uri.to_owned(), open);
        // Where a file has two servers, some editors ask only one of them for labels at first.
        self.has_old_labels = true;
        self.update(uri)
    }

    pub(super) fn change(&mut self, uri: &str, changes: &[Change]) {
        let Some(open) = self.files.get_mut(uri) else {
            return;
        };
        let mut text: Option<Text> = None;
        for change in changes {
            let before = text.as_ref().unwrap_or(open.document.text());
            text = Some(buffer::changed(before, change));
        }
        if let Some(text) = text {
            self.lookups.cancel(uri);
            open.document.set_text(text);
            open.witness.changed(open.document.text());
        }
    }

    /// Reports what was edited in the buffer at `uri`, which is being saved.
    pub(super) fn testify(&self, uri: &str) -> Result<()> {
        let Some(open) = self.files.get(uri) else {
            return Ok(());
        };
        let Some(place) = &open.place else {
            return Ok(());
        };
        let testified = open.witness.testify(place, open.document.text());
        testified.with_context(|| format!("cannot report the edits of {}", place.path))
    }

    pub(super) fn saved(&mut self, uri: &str) -> Result<()> {
        // Not every editor announces a save.
        let testified = self.testify(uri);
        if let Some(open) = self.files.get_mut(uri) {
            open.witness.saved(open.document.text());
        }
        testified
    }

    pub(super) fn close(&mut self, uri: &str) {
        self.lookups.cancel(uri);
        self.files.remove(uri);
        let files = &self.files;
        self.worktrees
            .retain(|root| files.values().any(|open| open.is_in(root)));
    }

    /// The buffer at `uri`, if it is open and in a work tree.
    pub(super) fn document(&self, uri: &str) -> Option<&Document> {
        let open = self.files.get(uri)?;
        open.place.as_ref()?;
        Some(&open.document)
    }

    /// A lookup of these `lines` of the buffer at `uri`, if it is open and in a work tree.
    pub(super) fn lookup(&self, uri: &str, lines: Vec<Range<usize>>) -> Option<Lookup> {
        let open = self.files.get(uri)?;
        Some(Lookup {
            place: open.place.clone()?,
            text: open.document.text().clone(),
            lines,
            interrupt: Interrupt::default(),
        })
    }

    /// Takes what the lookup in `lane` has found. Returns its warnings, unless it was cancelled.
    pub(super) fn learn(&mut self, lane: Lane, findings: Findings) -> Vec<anyhow::Error> {
        let Some(running) = self.lookups.finish(lane) else {
            return Vec::new();
        };
        let Some(open) = self.files.get_mut(&running.uri) else {
            return Vec::new();
        };
        for (runs, answer) in findings.answers {
            for lines in runs {
                open.document.learn(lines, answer.clone());
            }
        }
        if running.has_missed_evidence {
            open.document.forget_uncommitted();
        }
        findings.warnings
    }

    /// Drops the answers that have grown old in the work tree of the buffer at `uri`.
    pub(super) fn update(&mut self, uri: &str) -> Result<()> {
        let Some(open) = self.files.get_mut(uri) else {
            return Ok(());
        };
        if open.place.is_none() {
            // `git init` may have come since the last look.
            open.place = self.worktrees.place_of(&open.file)?;
        }
        match open.place.clone() {
            Some(place) => self.update_worktree(&place.root),
            None => Ok(()),
        }
    }

    /// The same in every work tree. Returns why some could not be read.
    pub(super) fn update_all(&mut self) -> Vec<anyhow::Error> {
        // Watching first, so that no change falls between the look and the watch.
        self.worktrees.watch();
        let mut errors = Vec::new();
        for root in self.worktrees.roots() {
            errors.extend(self.update_worktree(&root).err());
        }
        errors
    }

    fn update_worktree(&mut self, root: &Path) -> Result<()> {
        let outdated = self.worktrees.outdated(root)?;
        for (uri, open) in &mut self.files {
            match outdated {
                Outdated::All if open.is_in(root) => {
                    self.lookups.cancel(uri);
                    open.document.forget_all();
                    self.has_old_labels = true;
                }
                Outdated::Uncommitted if open.is_in(root) => {
                    self.lookups.outdate_evidence(uri);
                    self.has_old_labels |= open.document.forget_uncommitted();
                }
                _ => {}
            }
        }
        Ok(())
    }
}
