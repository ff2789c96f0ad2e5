//! How much of a note's text may leave.

use anyhow::Result;

use crate::config::{Share, Talk};
use crate::note::{self, Note};
use crate::redact::Redactor;
use crate::repo::{Oid, Repo};

/// What may leave.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// How much text.
    pub share: Share,
    /// Which turns without edits.
    pub talk: Talk,
    /// Applied once more to all that leaves: a note may be older than a pattern, or be another
    /// tool's.
    pub redactor: &'a Redactor,
    /// Whether notes that `import` made go too. Their prompts were written before anyone knew that
    /// they would be shared.
    pub imported: bool,
    /// Whether team memories do. They are all text, so they stay while a setting is misspelt.
    pub memories: bool,
}

impl Policy<'_> {
    /// What others may see of the note of `commit`. They already have the turns of `shared`.
    pub fn apply(
        &self,
        repo: &Repo,
        commit: Oid,
        mut note: Note,
        shared: Option<&Note>,
    ) -> Result<Note> {
        note.fix_interaction_ids();
        // The note was written by an earlier release, by another tool, or under another setting.
        if self.talk == Talk::Related && !note.talk_is_related {
            note::drop_unshared_talk(repo, commit, &mut note, shared)?;
        }
        for interaction in &mut note.interactions {
            interaction.limit_to(self.share);
            for text in interaction.texts_mut() {
                *text = self.redactor.redact(text);
            }
        }
        Ok(note)
    }
}
