//! Removes the text of turns from a journal.

use std::io::{Seek, SeekFrom, Write};
use std::ops::ControlFlow;

use anyhow::{Context, Result};

use super::journal::{End, Entry, MAX_LINE, Prompt};
use super::{Store, current};
use crate::agents::SessionId;
use crate::base::{files, json};
use crate::note::InteractionId;

impl Store {
    /// Empties the prompts and replies of `turns`, and sees to it that the transcript is not asked
    /// for them again.
    ///
    /// Lines are overwritten where they are and padded with spaces: hooks may be appending, and
    /// offsets must hold.
    pub fn forget(&self, session: &SessionId, turns: &[&InteractionId]) -> Result<()> {
        if turns.is_empty() {
            return Ok(());
        }
        self.append(
            session,
            &turns
                .iter()
                .map(|&turn| Entry::Forget(turn.clone()))
                .collect::<Vec<_>>(),
        )?;
        let path = self.journal_path(session);
        let mut emptied = Vec::new();
        files::each_line(&path, 0, MAX_LINE, |offset, line| {
            let entry = match json::parse(line) {
                Ok(Entry::Prompt(prompt)) if turns.contains(&&prompt.turn) => {
                    Some(Entry::Prompt(prompt.emptied()))
                }
                Ok(Entry::End(end)) if turns.contains(&&end.turn) && end.reply.is_some() => {
                    Some(Entry::End(End {
                        reply: Some(String::new()),
                        ..end
                    }))
                }
                _ => None,
            };
            if let Some(mut bytes) = entry.and_then(|entry| serde_json::to_vec(&entry).ok()) {
                bytes.resize(line.len(), b' ');
                emptied.push((offset, bytes));
            }
            ControlFlow::Continue(())
        })?;
        let overwrite = || {
            let mut file = std::fs::OpenOptions::new().write(true).open(&path)?;
            emptied.iter().try_for_each(|(offset, bytes)| {
                let _ = file.seek(SeekFrom::Start(*offset))?;
                file.write_all(bytes)
            })
        };
        overwrite().with_context(|| format!("cannot write {}", path.display()))?;
        current::forget(self, session, turns)
    }
}

impl Prompt {
    pub(super) fn emptied(self) -> Self {
        Prompt {
            text: String::new(),
            transcript: None,
            ..self
        }
    }
}
