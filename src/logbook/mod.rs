//! The logbook: what was decided, as Markdown in the repository, in the format of agent-logbook.
//!
//! A logbook's *root* is the folder that holds its *summary*, [`SUMMARY`]. A *journal* is one
//! Markdown file in the [`JOURNAL`] folder, and holds *entries*. An entry is a dated heading
//! with fields below it. Its *baseline* is the commit that its conclusions hold for. Journals only
//! grow, so a wrong entry is not edited: a later one *corrects* it.
//!
//! A [`Source`] reads one version of these files: on disk, staged, or in a commit. [`markdown`],
//! [`links`] and [`entry`] parse their text, and are pure. On top of those, [`check()`] applies the
//! rules and returns an [`Outcome`], [`history`] ties entries to commits, and [`add`] appends one.

mod check;
mod entry;
mod history;
mod links;
mod markdown;
mod outcome;
mod source;
mod write;

use anyhow::Result;

pub use self::check::check;
pub use self::history::{Branch, Listed, Scope, about, list, open_items};
pub use self::outcome::{Finding, Level, Outcome, Rule};
pub use self::source::{Source, corrected};
pub use self::write::{Added, Draft, SKILL, SUMMARY_TEXT, add};
use crate::config::LOGBOOK_KEY;
use crate::repo::Repo;

/// The name of the file that sums the logbook up, and marks its root.
pub const SUMMARY: &str = "LOGBOOK.md";
/// The name of the folder that holds the journals.
pub const JOURNAL: &str = "journal";

/// Returns `path:line` for each line in the logbook of `repo` that `is_quote` accepts.
pub fn places_quoting(repo: &Repo, is_quote: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let Some(source) = find_in(repo)? else {
        return Ok(Vec::new());
    };
    let mut paths = source.journal_paths();
    paths.push(SUMMARY.to_owned());

    let mut places = Vec::new();
    for path in paths {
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

/// Finds the logbook of `repo`: the configured one, or else the one above the current folder.
fn find_in(repo: &Repo) -> Result<Option<Source<'_>>> {
    let Some(root) = repo.root() else {
        return Ok(None);
    };
    let configured = match repo.config(LOGBOOK_KEY) {
        Some(folder) => root.join(folder),
        None => root.to_owned(),
    };
    let here = std::env::current_dir()?;
    let found = Source::above(Some(repo), &configured).or_else(|| Source::above(Some(repo), &here));
    // The search goes on above the work tree, and a logbook there is not this repository's.
    Ok(found.filter(|source| source.repo.is_some()))
}

/// Runs every parser on `text`, and keeps nothing. For fuzzing.
#[cfg(any(test, feature = "fuzzing"))]
pub fn examine(text: &str) {
    for entry in entry::entries(text) {
        assert!(entry.heading_line <= entry.last_line);
        for item in entry.items(entry::Field::Corrects) {
            item.corrected_key();
        }
        entry.is_filled_in();
        entry.citations();
    }
    entry::stray_headings(text);
    links::links(text);
    links::document_index(text);
}
