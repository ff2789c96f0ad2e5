//! The lines that a user asks about, in any of the ways that tools write them.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::why::{Subject, function_lines};
use crate::base::error::Usage;
use crate::base::platform::path_of_url;
use crate::repo::{Oid, Repo, RepoPath};

/// A file, and perhaps some of its lines.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// The file.
    pub path: PathBuf,
    /// The lines, from 1.
    pub lines: Option<RangeInclusive<usize>>,
    /// The name of a function, in place of lines.
    pub function: Option<String>,
    /// Whether this is a forge's URL. Then `path` counts from the root, and starts with the name of
    /// a revision.
    pub is_forge_url: bool,
}

impl Target {
    /// Parses `path`, `path:12`, `path:12-20`, `path:12:5`, `path:function`, `path#L12-L20`,
    /// `@path`, or a forge's, file or editor URL.
    ///
    /// A name for which `exists` holds is taken as it is, however much it looks like one of those.
    pub fn parse(typed: &Path, exists: impl Fn(&Path) -> bool) -> Result<Self> {
        let mut target = Target {
            path: typed.to_owned(),
            lines: None,
            function: None,
            is_forge_url: false,
        };
        if exists(typed) {
            return Ok(target);
        }
        let whole = typed.to_string_lossy();
        let (mut place, lines) = split_lines(&whole);
        if let Some(lines) = &lines {
            ensure!(
                *lines.start() > 0 && !lines.is_empty(),
                Usage("lines count from 1, and a range runs forwards".into())
            );
        }
        target.lines = lines;
        match place.split_once("://") {
            Some(("http" | "https", rest)) => {
                let (_, file) = rest
                    .split_once("/blob/")
                    .or_else(|| rest.split_once("/blame/"))
                    .ok_or_else(|| Usage("this URL shows no file: it has no `/blob/`".into()))?;
                target.path = decoded_path(file).into();
                target.is_forge_url = true;
            }
            // `file:///a`, `file://localhost/a`, `vscode://file/a`.
            Some((_, rest)) => {
                let path = rest.find('/').map_or(rest, |slash| &rest[slash..]);
                target.path = path_of_url(&decoded_path(path));
            }
            None => {
                if target.lines.is_none()
                    && let Some((file, function)) = split_function(place)
                {
                    target.function = Some(function.to_owned());
                    place = file;
                }
                target.path = without_suffix(typed, whole.len() - place.len());
                if let Some(mentioned) = place.strip_prefix('@')
                    && !exists(&target.path)
                {
                    target.path = mentioned.into();
                }
            }
        }
        Ok(target)
    }

    /// What `git log -L` takes for it, in the file as `commit` has it.
    pub fn log_range(&self, repo: &Repo, commit: Oid) -> Result<String> {
        let path = repo.locate(&self.path)?;
        Ok(
            match self.lines_in(repo, &path, &Subject::Commit(commit))? {
                Some(lines) => format!("{},{}:{path}", lines.start + 1, lines.end),
                None => format!("1,:{path}"),
            },
        )
    }

    /// Whether it names no part of its file.
    pub fn is_whole_file(&self) -> bool {
        self.lines.is_none() && self.function.is_none()
    }

    /// The lines that it names, from 0, in the `subject` version of its file, which is at `path`.
    pub fn lines_in(
        &self,
        repo: &Repo,
        path: &RepoPath,
        subject: &Subject,
    ) -> Result<Option<Range<usize>>> {
        match (&self.lines, &self.function) {
            (Some(lines), _) => Ok(Some(lines.start().saturating_sub(1)..*lines.end())),
            (None, Some(name)) => function_lines(repo, path, subject, name).map(Some),
            (None, None) => Ok(None),
        }
    }
}

/// The path of a URL, without its query and its fragment.
fn decoded_path(text: &str) -> String {
    let path = text.split(['?', '#']).next().unwrap_or(text);
    let decoded = percent_encoding::percent_decode_str(path);
    decoded.decode_utf8_lossy().into_owned()
}

/// Splits `path:function`, `path:function()`, `path:Type.method` or `path:Type::method`.
/// `C:notes.txt` is a path on a drive.
fn split_function(text: &str) -> Option<(&str, &str)> {
    let (colon, _) = text.match_indices(':').find(|(at, _)| *at > 1)?;
    let name = text[colon + 1..].trim_end_matches("()");
    let is_name = name.starts_with(|first: char| !first.is_numeric())
        && name
            .chars()
            .all(|one| one.is_alphanumeric() || "_$.:".contains(one));
    is_name.then_some((&text[..colon], name))
}

/// Splits off what names lines. A column is dropped.
fn split_lines(text: &str) -> (&str, Option<RangeInclusive<usize>>) {
    if let Some((place, lines)) = split_at_mark(text, '#') {
        return (place, Some(lines));
    }
    // Compilers and grep end a position with a colon.
    let Some((before, last)) = split_at_mark(text.trim_end_matches(':'), ':') else {
        return (text, None);
    };
    // Of two numbers, the second is a column.
    let (place, lines) = split_at_mark(before, ':').unwrap_or((before, last));
    (place, Some(lines))
}

/// Splits `text` at its last `mark`, if `12`, `12-20` or `L12-L20` follows that.
fn split_at_mark(text: &str, mark: char) -> Option<(&str, RangeInclusive<usize>)> {
    let (place, lines) = text.rsplit_once(mark)?;
    let (start, end) = lines.split_once(['-', ',']).unwrap_or((lines, lines));
    Some((place, line_number(start)?..=line_number(end)?))
}

/// The line in `12`, `L12` or `L12C5`.
fn line_number(text: &str) -> Option<usize> {
    let digits = text.trim_start_matches('L').split('C').next()?;
    digits.parse().ok()
}

/// `path` without its last `length` bytes. The rest need not be Unicode.
fn without_suffix(path: &Path, length: usize) -> PathBuf {
    let bytes = path.as_os_str().as_encoded_bytes();
    bstr::ByteSlice::to_path_lossy(&bytes[..bytes.len().saturating_sub(length)]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_path_and_the_lines() {
        for (typed, path, lines) in [
            ("src/a.rs", "src/a.rs", None),
            ("src/a.rs:12", "src/a.rs", Some(12..=12)),
            ("src/a.rs:12-20", "src/a.rs", Some(12..=20)),
            ("src/a.rs:12:5:", "src/a.rs", Some(12..=12)),
            ("@src/a.rs#L12-L20", "src/a.rs", Some(12..=20)),
            ("odd:1", "odd:1", None),
            ("src/a.rs:parse", "src/a.rs", None),
            ("src/a.rs:Reader::open()", "src/a.rs", None),
            ("C:notes", "C:notes", None),
            ("@types/a.ts:3", "@types/a.ts", Some(3..=3)),
            ("file:///x/a%20b.rs#L3", "/x/a b.rs", Some(3..=3)),
            ("file:///c:/a.rs:3", "c:/a.rs", Some(3..=3)),
            ("file://é:a", "é:a", None),
            ("vscode://file/x/a.rs:3:1", "/x/a.rs", Some(3..=3)),
            (
                "https://example.com/o/r/blob/main/a.rs?plain=1#L3C2-L4C9",
                "main/a.rs",
                Some(3..=4),
            ),
        ] {
            let target = Target::parse(typed.as_ref(), |path| {
                ["odd:1", "@types/a.ts"]
                    .iter()
                    .any(|name| path == Path::new(name))
            })
            .unwrap();
            assert_eq!((target.path, target.lines), (path.into(), lines), "{typed}");
        }
    }

    #[test]
    fn impossible_lines_are_wrong_usage() {
        for typed in ["a:0", "a:5-2"] {
            assert!(
                Target::parse(typed.as_ref(), |_| false)
                    .unwrap_err()
                    .is::<Usage>()
            );
        }
    }
}
