//! Diffs one edit. That is most of the fold's work and needs none of its state, so many are done at
//! once.

use super::texts::Texts;
use crate::attribution::{Block, Trace};
use crate::capture::{Edit, Version};

/// One edit, diffed.
pub(super) struct Step {
    pub trace: Trace,
    pub lines_before: usize,
    pub lines_after: usize,
    /// The lines that are new in any form, and that neither git nor an editor brought in.
    pub added: Vec<Block>,
}

impl Step {
    /// Diffs `edit`, unless one of its versions has no lines.
    pub(super) fn of(edit: &Edit, texts: &impl Texts) -> Option<Self> {
        let before = texts.text(&edit.before)?;
        let after = texts.text(&edit.after)?;
        let trace = Trace::new(&before, &after);
        let mut added = trace.fresh.clone();
        let mut reworded = Vec::new();
        for line in trace.hunks.iter().flat_map(|hunk| hunk.new.clone()) {
            if edit.is_typed(line) && trace.is_reworded(&before, &after, line) {
                reworded.push(line);
            }
        }
        if !reworded.is_empty() {
            added = Block::gather(&after, |line| {
                trace.origins[line].is_none() || reworded.binary_search(&line).is_ok()
            });
        }
        if !edit.from_editor.is_empty() {
            added = Block::filter(&added, |line, _| {
                !edit.from_editor.iter().any(|lines| lines.contains(&line))
            });
        }
        for &blob in &edit.brought {
            if let Some(brought) = texts.text(&Version::Blob(blob)) {
                let origins = Trace::new(&brought, &after).origins;
                added = Block::filter(&added, |line, _| origins[line].is_none());
            }
        }
        Some(Step {
            trace,
            lines_before: before.len(),
            lines_after: after.len(),
            added,
        })
    }
}
