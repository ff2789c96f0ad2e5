//! Finds the turns that anyone has forgotten, in any note.
//!
//! The merge keeps a turn forgotten in one commit's note. A cherry-pick or a rebase that was made
//! before the mark arrived has the same turn in another note, which a push must not bring back.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::base::{files, json};
use crate::capture::Store;
use crate::note::{Interaction, InteractionId, Note, Notes};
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
    pub(super) fn of(repo: &Repo) -> Result<Self> {
        let cache = Store::of(repo).path("marks.json");
        let known = std::fs::read(&cache)
            .ok()
            .and_then(|bytes| json::parse(&bytes).ok());
        let mut marks: Marks = known.unwrap_or_default();
        let mut has_changed = false;
        for (name, tree) in Notes::open(repo)?.trees() {
            let read = marks.tips.insert(name.clone(), tree.tip);
            has_changed |= read != Some(tree.tip);
            let read = read.and_then(|tip| NotesTree::at(repo, tip).ok());
            let new = tree
                .entries_not_in(repo, read.as_ref())
                .or_else(|_| tree.entries_not_in(repo, None))?;
            for (id, lost) in repo
                .map(&new, |repo, &(_, blob)| marks_in(repo, blob))
                .into_iter()
                .flatten()
            {
                marks
                    .turns
                    .entry(id)
                    .and_modify(|known| *known = lost.max(*known))
                    .or_insert(lost);
            }
        }
        if has_changed {
            _ = files::write_private(&cache, &serde_json::to_vec(&marks)?);
        }
        Ok(marks)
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

fn marks_in(repo: &Repo, blob: Oid) -> Vec<(InteractionId, Lost)> {
    let bytes = repo.blob_within(blob, Note::MAX_BYTES).ok().flatten();
    let note = bytes
        .filter(|bytes| bytes.contains_str("forgotten\""))
        .and_then(|bytes| Note::parse(&bytes).ok());
    let mark = |one: Interaction| match (one.forgotten, one.contexts_forgotten) {
        (true, _) => Some((one.id, Lost::Text)),
        (_, true) => Some((one.id, Lost::Contexts)),
        _ => None,
    };
    note.iter()
        .flat_map(Note::whole_interactions)
        .filter_map(mark)
        .collect()
}
