//! Keeps what editors say was edited in their buffers. No shell command wrote that.
//!
//! A file has one report, which each save replaces. It is kept only while a command is under way.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::Window;
use crate::attribution::{Block, Owners, Text, Trace};
use crate::base::{clock, error, files, json};
use crate::capture::digest::digest;
use crate::capture::store::{self, Store};
use crate::repo::{Repo, RepoPath};

/// The ending of a report's file.
const ENDING: &str = "saved";

/// The latest save of a file.
#[derive(Debug, Serialize, Deserialize)]
struct Report {
    time: Timestamp,
    /// The buffer.
    text: String,
    /// Its lines that were edited, for this save or an earlier one.
    edited: Vec<Range<usize>>,
}

impl Report {
    /// Marks the edited lines in a later version of the file.
    fn edited_in(&self, later: &Text) -> Owners<()> {
        let text = Text::new(self.text.as_str());
        let mut edited = Owners::none(text.len());
        for lines in &self.edited {
            edited.set(lines.clone(), Some(()));
        }
        edited.follow(&Trace::new(&text, later), None).0
    }
}

/// Keeps the lines by which an editor's buffer for `path` went from `before` to `saved`, for the
/// commands that are under way.
pub fn keep_editor_save(repo: &Repo, path: &RepoPath, before: &Text, saved: &Text) -> Result<()> {
    let store = Store::of(repo);
    let windows = Window::all_in(repo, &store);
    let Some(since) = windows.iter().map(|(_, window)| window.opened).min() else {
        return Ok(());
    };
    if !Text::accepts(saved.bytes()) || repo.is_ignored(path)? {
        return Ok(());
    }
    let mut edited = edited_lines(repo, &store, path, since, saved);
    for block in Trace::new(before, saved).fresh {
        edited.set(block.lines(), Some(()));
    }
    let report = Report {
        time: clock::now(),
        text: String::from_utf8_lossy(saved.bytes()).into_owned(),
        edited: edited.runs().map(|(lines, ())| lines).collect(),
    };
    log::debug!(
        "{path} is saved by an editor, with edits at {:?}",
        report.edited
    );
    store::save(&report_file(repo, &store, path), &report)
}

/// Marks the lines of `text`, the file at `path`, that an editor has saved as edited `since` then.
pub(super) fn edited_lines(
    repo: &Repo,
    store: &Store,
    path: &RepoPath,
    since: Timestamp,
    text: &Text,
) -> Owners<()> {
    match json::load::<Report>(&report_file(repo, store, path)) {
        Ok(Some(report)) if report.time >= since => report.edited_in(text),
        Ok(_) => Owners::none(text.len()),
        Err(error) => {
            log::warn!("an editor's report is not used: {}", error::causes(&error));
            Owners::none(text.len())
        }
    }
}

/// Whether all that `after` adds to `before` is among the `edited` lines.
pub(super) fn accounts_for_all(edited: &Owners<()>, before: &Text, after: &Text) -> bool {
    let added = Trace::new(before, after).fresh;
    let mut lines = added.iter().flat_map(Block::lines);
    lines.all(|line| edited.get(line).is_some())
}

/// Removes the reports whose copy of a file `is_secret`, and those that cannot be read.
pub fn forget_editor_saves(store: &Store, is_secret: impl Fn(&str) -> bool) -> Result<()> {
    for entry in files::list(&store.path("calls")) {
        let file = entry.path();
        if file.extension().is_none_or(|ending| ending != ENDING) {
            continue;
        }
        let may_stay =
            matches!(json::load::<Report>(&file), Ok(Some(report)) if !is_secret(&report.text));
        if !may_stay {
            files::remove(&file)?;
        }
    }
    Ok(())
}

/// It is among the calls, and so expires as they do.
fn report_file(repo: &Repo, store: &Store, path: &RepoPath) -> PathBuf {
    let name = digest(&format!("{}\0{path}", repo.worktree_name()));
    store.path(format!("calls/{name}.{ENDING}"))
}
