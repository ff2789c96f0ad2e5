//! Finds the turns that anyone has forgotten, in any note.
//!
//! The merge keeps a turn forgotten in one commit's note. A cherry-pick or a rebase that was made
//! before the mark arrived has the same turn in another note, which a push must not bring back.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::base::error::{self, or_warn};
use crate::base::{files, json};
use crate::capture::Store;
use crate::note::{InteractionId, Note, Notes};
use crate::repo::{NotesTree, Oid, Repo};

/// The marks, kept between pushes so that each reads only the notes that are new.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Marks {
    /// How far each notes ref has been read.
    tips: BTreeMap<String, Oid>,
    turns: BTreeMap<InteractionId, Lost>,
}

/// What a turn has lost. Later variants are more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Lost {
    Contexts,
    Text,
}

impl Marks {
    /// Reads the marks in all notes of `repo`.
    pub(super) fn of(repo: &Repo) -> Result<Self> {
        let cache = Store::of(repo).path("marks.json");
        let known = or_warn(json::load(&cache), "all notes are read again");
        let mut marks: Self = known.flatten().unwrap_or_default();
        let tips_before = marks.tips.clone();
        for (name, tree) in Notes::open(repo)?.trees() {
            marks.read(repo, name, tree)?;
        }
        // A clone that may only be read can still say what a push would send.
        if marks.tips != tips_before {
            let saved = files::write_private(&cache, &serde_json::to_vec(&marks)?);
            or_warn(saved, "the next push reads the same notes again");
        }
        Ok(marks)
    }

    /// Adds the marks that the ref `name`, which is at `tree`, has gained since it was last read.
    fn read(&mut self, repo: &Repo, name: &str, tree: &NotesTree) -> Result<()> {
        let new = match self.entries_since_last_read(repo, name, tree) {
            Ok(entries) => entries,
            // After `forget`, git collects the earlier tips.
            Err(error) => {
                log::debug!("{name} is read whole: {}", error::causes(&error));
                tree.entries_not_in(repo, None)?
            }
        };
        let mut is_complete = true;
        for found in repo.map(&new, |repo, &(_, blob)| marks_in(repo, blob)) {
            let Some(found) = or_warn(found, "a note is searched for marks at the next push")
            else {
                is_complete = false;
                continue;
            };
            for (turn, lost) in found {
                let known = self.turns.entry(turn).or_insert(lost);
                *known = lost.max(*known);
            }
        }
        // A mark that was missed once must not be missed for good.
        if is_complete {
            self.tips.insert(name.to_owned(), tree.tip);
        }
        Ok(())
    }

    fn entries_since_last_read(
        &self,
        repo: &Repo,
        name: &str,
        tree: &NotesTree,
    ) -> Result<Vec<(Oid, Oid)>> {
        match self.tips.get(name) {
            Some(&tip) => tree.entries_not_in(repo, Some(&NotesTree::at(repo, tip)?)),
            None => tree.entries_not_in(repo, None),
        }
    }

    /// A text that changes whenever a turn is marked.
    pub(super) fn summary(&self) -> String {
        serde_json::json!(self.turns).to_string()
    }

    /// Takes from `note` what has been forgotten elsewhere.
    pub(super) fn apply(&self, note: &mut Note) {
        if self.turns.is_empty() {
            return;
        }
        let mut interactions = note.whole_interactions();
        if interactions
            .iter()
            .any(|one| self.turns.contains_key(&one.id))
        {
            for one in &mut interactions {
                match self.turns.get(&one.id) {
                    Some(Lost::Text) => one.forgotten = true,
                    Some(Lost::Contexts) => one.contexts_forgotten = true,
                    None => {}
                }
            }
            note.set_interactions(interactions);
        }
    }
}

/// The marks in the note that is `blob`. What is no note, or too large for one, has none.
fn marks_in(repo: &Repo, blob: Oid) -> Result<Vec<(InteractionId, Lost)>> {
    let mut marks = Vec::new();
    // Few notes have a mark, and looking for its name is far quicker than parsing.
    if let Some(bytes) = repo.blob_within(blob, Note::MAX_BYTES)?
        && bytes.contains_str("forgotten\"")
        && let Some(note) = or_warn(Note::parse(&bytes), "a note has no marks")
    {
        for turn in note.whole_interactions() {
            if turn.forgotten {
                marks.push((turn.id, Lost::Text));
            } else if turn.contexts_forgotten {
                marks.push((turn.id, Lost::Contexts));
            }
        }
    }
    Ok(marks)
}
