//! The logbook: what was decided, as Markdown in the repository, in the format of agent-logbook.

mod check;
mod history;
mod parse;
mod source;
mod write;

use anyhow::{Context, Result};

pub use self::check::{Finding, Level, Outcome, RULES, check};
pub use self::history::{Listed, Scope, about, list, open_items};
pub use self::parse::{Entry, Field, examine};
pub use self::source::Source;
pub use self::write::{Draft, SKILL, SUMMARY_TEXT, add};
use crate::base::error::hint;

/// The file that marks the root.
pub const SUMMARY: &str = "LOGBOOK.md";
/// The folder of the entries.
pub const JOURNAL: &str = "journal";

/// One file of the journal.
pub struct Journal {
    /// Its path from the logbook's root.
    pub path: String,
    /// Its text, with plain line ends.
    pub text: String,
    /// Its entries.
    pub entries: Vec<Entry>,
}

impl<'a> Source<'a> {
    /// The working files of the logbook at or above the current folder.
    pub fn here(repo: Option<&'a crate::repo::Repo>) -> Result<Self> {
        Source::above(repo, &std::env::current_dir()?)
            .with_context(|| format!("there is no {SUMMARY} here or in a folder above"))
            .context(hint("`git agentnote logbook init` starts a logbook"))
    }

    /// Reads the journal, oldest first.
    pub fn journals(&self) -> Result<Vec<Journal>> {
        let read = |path: String| {
            let text = self.text(&path)?.unwrap_or_default();
            Ok(Journal {
                entries: parse::entries(&text),
                path,
                text,
            })
        };
        self.journal_paths().into_iter().map(read).collect()
    }

    /// The files of the journal.
    pub fn journal_paths(&self) -> Vec<String> {
        self.files(JOURNAL)
            .into_iter()
            .filter(|path| path.ends_with(".md") && path.matches('/').count() == 1)
            .collect()
    }
}

/// The entries that a later one corrects, by their keys.
pub fn corrected(journals: &[Journal]) -> foldhash::HashSet<String> {
    let targets = journals
        .iter()
        .flat_map(|journal| &journal.entries)
        .flat_map(|entry| entry.items(Field::Corrects));
    targets.filter_map(|item| item.target()).collect()
}
