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

/// The edits that an `apply_patch` text makes.
pub(super) fn edits(patch: &str) -> Vec<Action> {
    let mut edits = Vec::new();
    let mut path = None;
    let mut lines = Vec::new();
    for line in patch.lines().chain(["*** End Patch"]) {
        let Some(header) = line.strip_prefix("*** ") else {
            lines.push(line);
            continue;
        };
        let (verb, named) = header.split_once(": ").unwrap_or((header, ""));
        if verb == "End of File" {
            continue;
        }
        if let Some(path) = path.take()
            && !lines.is_empty()
        {
            edits.push(edit(path, lines.iter().copied()));
        }
        lines.clear();
        if matches!(verb, "Add File" | "Update File" | "Move to") {
            path = Some(named.trim());
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_of_a_patch_is_an_edit_under_its_new_name() {
        let patch = "*** Begin Patch\n*** Add File: a\n+one\n*** Update File: b\n*** Move to: c\n\
                     @@ def f\n kept\n-old\n+new\n*** End of File\n*** Delete File: d\n*** End Patch";
        let expected = [
            Action::edit("a", "", "one\n"),
            Action::edit("c", "kept\nold\n", "kept\nnew\n"),
        ];
        assert_eq!(format!("{:?}", edits(patch)), format!("{expected:?}"));
    }
}
