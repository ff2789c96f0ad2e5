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

/// The lines of the logbook of `repo` that are quotes by `is_quote`, each as `path:line`.
pub fn places_quoting(
    repo: &crate::repo::Repo,
    is_quote: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let mut places = Vec::new();
    let Some(root) = repo.root() else {
        return Ok(places);
    };
    let folder = repo
        .config(crate::config::LOGBOOK_KEY)
        .map_or(root.to_owned(), |folder| root.join(folder));
    let here = std::env::current_dir()?;
    let source = Source::above(Some(repo), &folder).or_else(|| Source::above(Some(repo), &here));
    let Some(source) = source.filter(|source| source.repo.is_some()) else {
        return Ok(places);
    };
    for path in source
        .journal_paths()
        .into_iter()
        .chain([SUMMARY.to_owned()])
    {
        let Some(text) = source.text(&path)? else {
            continue;
        };
        for (number, line) in (1..).zip(text.lines()) {
            if is_quote(line) {
                places.push(format!("{path}:{number}"));
            }
        }
    }
    Ok(places)
}
