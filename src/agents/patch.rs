//! The two kinds of patch that agents write: unified diffs, and the `*** Begin Patch` format of
//! `apply_patch`.

use std::path::PathBuf;

use super::{Action, FileEdit};

/// The files that an `apply_patch` text adds, changes, moves or deletes.
pub(super) fn files(patch: &str) -> Vec<FileEdit> {
    let mut files: Vec<FileEdit> = Vec::new();
    for (verb, path) in patch
        .lines()
        .filter_map(|line| line.strip_prefix("*** ")?.split_once(": "))
    {
        match (verb, files.last_mut()) {
            ("Add File" | "Update File" | "Delete File", _) => {
                files.push(FileEdit::at(path.trim()));
            }
            ("Move to", Some(last)) => {
                last.moved_from = Some(std::mem::replace(&mut last.path, path.trim().into()));
            }
            _ => {}
        }
    }
    files
}

/// The edit that the lines of some hunks make. It has only the parts of the file that they show.
pub(super) fn edit<'a>(path: impl Into<PathBuf>, lines: impl Iterator<Item = &'a str>) -> Action {
    let mut before = String::new();
    let mut after = String::new();
    for (mark, text) in lines.filter_map(|line| line.split_at_checked(1)) {
        if matches!(mark, " " | "-") {
            before.extend([text, "\n"]);
        }
        if matches!(mark, " " | "+") {
            after.extend([text, "\n"]);
        }
    }
    Action::Edit {
        path: path.into(),
        before,
        after,
    }
}

/// The edit that a unified diff of one file makes.
pub(super) fn unified(path: impl Into<PathBuf>, diff: &str) -> Action {
    edit(
        path,
        diff.lines().skip_while(|line| !line.starts_with("@@")),
    )
}
