//! The lines that a commit adds and removes: from our own diff, or read from one that git prints.

use anyhow::Result;
use bstr::ByteSlice;
use serde::Serialize;

use super::{Commit, Repo};
use crate::attribution::hunks;

/// The changed lines of one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileDiff {
    /// Its path in the commit or, if that deletes it, in the parent.
    pub path: String,
    /// Each place that changed: the lines that were removed there, and then those that were added.
    pub hunks: Vec<Vec<DiffLine>>,
}

/// A line that was added or removed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DiffLine {
    /// Which of the two.
    pub change: Side,
    /// Its number, from 1: in the commit's file if it was added, and else in the parent's.
    pub number: usize,
    /// Its text, without the ending.
    pub text: String,
}

/// What a commit did to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// It added the line.
    Added,
    /// It removed the line.
    Removed,
}

impl DiffLine {
    fn new(change: Side, number: usize, text: &[u8]) -> Self {
        DiffLine {
            change,
            number,
            text: text
                .to_str_lossy()
                .trim_end_matches(['\r', '\n'])
                .to_owned(),
        }
    }
}

impl Repo {
    /// The diff of `commit` to its first parent, for the files that have lines.
    pub fn commit_diff(&self, commit: &Commit) -> Result<Vec<FileDiff>> {
        let mut files = Vec::new();
        for change in self.commit_changes(commit)? {
            let (Some(old), Some(new)) = (self.text(change.old)?, self.text(change.new)?) else {
                continue;
            };
            let mut file = FileDiff {
                path: change.path.to_string(),
                hunks: Vec::new(),
            };
            for hunk in hunks(&old, &new) {
                let mut lines = Vec::new();
                for line in hunk.old {
                    lines.push(DiffLine::new(Side::Removed, line + 1, old.line(line)));
                }
                for line in hunk.new {
                    lines.push(DiffLine::new(Side::Added, line + 1, new.line(line)));
                }
                file.hunks.push(lines);
            }
            files.push(file);
        }
        Ok(files)
    }
}

/// Reads one commit's patch, a line at a time. The names in it must start with `a/` and `b/`.
#[derive(Default)]
pub struct PatchReader {
    files: Vec<FileDiff>,
    /// The name after `---`, until the one after `+++` shows whether the file is deleted.
    old_path: Option<String>,
    /// The numbers of the lines that the hunk at hand has yet to show, on each side.
    old: std::ops::Range<usize>,
    new: std::ops::Range<usize>,
    /// Whether the last line was a changed one, so that the next goes on with its place.
    is_in_change: bool,
}

impl PatchReader {
    /// Takes the next `line`, without its ending.
    pub fn read(&mut self, line: &[u8]) {
        // Inside a hunk, a removed `-- x` looks just like the header of a file.
        if !self.old.is_empty() || !self.new.is_empty() {
            self.read_in_hunk(line);
        } else if let Some(name) = line.strip_prefix(b"--- ") {
            self.old_path = path_of(name);
        } else if let Some(name) = line.strip_prefix(b"+++ ") {
            self.files.push(FileDiff {
                path: path_of(name).or(self.old_path.take()).unwrap_or_default(),
                hunks: Vec::new(),
            });
        } else if let Some(header) = line.strip_prefix(b"@@ -") {
            let mut sides = header.split_str(" ");
            self.old = sides.next().and_then(lines_of).unwrap_or_default();
            self.new = sides.next().and_then(lines_of).unwrap_or_default();
            self.is_in_change = false;
        }
    }

    /// Returns the files that have been read, and starts anew.
    pub fn take(&mut self) -> Vec<FileDiff> {
        std::mem::take(self).files
    }

    fn read_in_hunk(&mut self, line: &[u8]) {
        let (change, number, text) = match line.split_first() {
            Some((b'-', text)) => (Side::Removed, self.old.next(), text),
            Some((b'+', text)) => (Side::Added, self.new.next(), text),
            // "\ No newline at end of file"
            Some((b'\\', _)) => return,
            _ => {
                self.old.next();
                self.new.next();
                self.is_in_change = false;
                return;
            }
        };
        let (Some(file), Some(number)) = (self.files.last_mut(), number) else {
            return;
        };
        let line = DiffLine::new(change, number, text);
        match file.hunks.last_mut() {
            Some(hunk) if self.is_in_change => hunk.push(line),
            _ => file.hunks.push(vec![line]),
        }
        self.is_in_change = true;
    }
}

/// The path in `a/src/x.rs` or `"b/caf\303\251"`. `/dev/null` has none.
fn path_of(name: &[u8]) -> Option<String> {
    // A name with a space is followed by a tab.
    let name = name.strip_suffix(b"\t").unwrap_or(name);
    let (unquoted, _) = gix::quote::ansi_c::undo(name.as_bstr()).ok()?;
    let path = unquoted
        .strip_prefix(b"a/")
        .or(unquoted.strip_prefix(b"b/"))?;
    Some(path.to_str_lossy().into_owned())
}

/// The lines that `12,3` or `+12` stands for in the header of a hunk.
fn lines_of(side: &[u8]) -> Option<std::ops::Range<usize>> {
    let side = side.to_str().ok()?;
    let (start, count) = side.split_once(',').unwrap_or((side, "1"));
    let start: usize = start.parse().ok()?;
    Some(start..start.checked_add(count.parse().ok()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(patch: &str) -> Vec<FileDiff> {
        let mut reader = PatchReader::default();
        for line in patch.lines() {
            reader.read(line.as_bytes());
        }
        reader.take()
    }

    #[test]
    fn a_removed_line_that_looks_like_a_header_is_a_line() {
        let files = read("--- a/q.sql\n+++ b/q.sql\n@@ -3 +2,0 @@\n--- a/note\n");
        let line = DiffLine::new(Side::Removed, 3, b"-- a/note");
        assert_eq!(files[0].hunks, [[line]]);
    }

    #[test]
    fn unchanged_lines_part_the_changes_and_are_counted() {
        let files = read("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@ fn\n-a\n b\n\n+c\n");
        let first = DiffLine::new(Side::Removed, 1, b"a");
        let second = DiffLine::new(Side::Added, 3, b"c");
        assert_eq!(files[0].hunks, [[first], [second]]);
    }

    #[test]
    fn a_deleted_file_has_its_old_name_without_quotes() {
        let files = read("--- \"a/caf\\303\\251 1\"\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n");
        assert_eq!(files[0].path, "café 1");
    }
}
