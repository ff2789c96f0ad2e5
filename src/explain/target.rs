//! The lines that a user asks about, in any of the ways that tools write them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::base::error::Usage;
use crate::base::platform::path_of_url;

/// A file, and perhaps some of its lines.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// The file.
    pub path: PathBuf,
    /// The lines, from 1.
    pub lines: Option<RangeInclusive<usize>>,
    /// Whether this is a forge's URL. Then `path` counts from the root, and starts with the name of
    /// a revision.
    pub is_forge_url: bool,
}

impl Target {
    /// Parses `path`, `path:12`, `path:12-20`, `path:12:5`, `path#L12-L20`, `@path`, or a forge's,
    /// file or editor URL.
    ///
    /// A name for which `exists` holds is taken as it is, however much it looks like one of those.
    pub fn parse(typed: &Path, exists: impl Fn(&Path) -> bool) -> Result<Self> {
        if exists(typed) {
            return Ok(Target {
                path: typed.to_owned(),
                lines: None,
                is_forge_url: false,
            });
        }
        let whole = typed.to_string_lossy();
        let (place, lines) = split_lines(&whole);
        if let Some(lines) = &lines {
            ensure!(
                *lines.start() > 0 && !lines.is_empty(),
                Usage("lines count from 1, and a range runs forwards".into())
            );
        }
        let decode = |text: &str| {
            let path = text.split(['?', '#']).next().unwrap_or(text);
            percent_encoding::percent_decode_str(path)
                .decode_utf8_lossy()
                .into_owned()
        };
        let (path, is_forge_url) = match place.split_once("://") {
            Some(("http" | "https", rest)) => {
                let file = ["/blob/", "/blame/"]
                    .iter()
                    .find_map(|view| rest.split_once(view));
                (
                    decode(
                        file.ok_or_else(|| {
                            Usage("this URL shows no file: it has no `/blob/`".into())
                        })?
                        .1,
                    )
                    .into(),
                    true,
                )
            }
            // `file:///a`, `file://localhost/a`, `vscode://file/a`.
            Some((_, rest)) => (
                path_of_url(&decode(rest.find('/').map_or(rest, |slash| &rest[slash..]))),
                false,
            ),
            None => {
                let path = without_suffix(typed, whole.len() - place.len());
                (
                    place
                        .strip_prefix('@')
                        .filter(|_| !exists(&path))
                        .map_or(path, PathBuf::from),
                    false,
                )
            }
        };
        Ok(Target {
            path,
            lines,
            is_forge_url,
        })
    }
}

/// Splits off what names lines. A column is dropped.
fn split_lines(text: &str) -> (&str, Option<RangeInclusive<usize>>) {
    let number = |text: &str| {
        text.trim_start_matches('L')
            .split('C')
            .next()?
            .parse::<usize>()
            .ok()
    };
    let range = |text: &str| {
        let (start, end) = text.split_once(['-', ',']).unwrap_or((text, text));
        Some(number(start)?..=number(end)?)
    };
    let split = |text, mark| {
        let (place, lines) = str::rsplit_once(text, mark)?;
        Some((place, range(lines)?))
    };
    // Compilers and grep end a position with a colon.
    let found = split(text, '#').or_else(|| {
        split(text.trim_end_matches(':'), ':').map(|last| split(last.0, ':').unwrap_or(last))
    });
    found.map_or((text, None), |(place, lines)| (place, Some(lines)))
}

/// `path` without its last `length` bytes, which are ASCII. The rest need not be Unicode.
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
