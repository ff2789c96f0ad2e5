//! Shortens the home folder to `~`, since its path holds the name of a person's account.

use std::path::Path;

use super::scan;

/// What Unix-like shells on Windows put before the letter of a drive: WSL, Cygwin and Git Bash.
const DRIVE_MOUNTS: [&str; 3] = ["/mnt/", "/cygdrive/", "/"];

/// A home folder.
#[derive(Debug)]
pub enum Home {
    /// A path that has one spelling.
    Unix(String),
    /// A path on a drive, which has many: `C:\Users\ada`, `c:/users/ada`, `/mnt/c/Users/ada`.
    Windows {
        /// The drive's letter.
        drive: char,
        /// The folders below the drive.
        folders: Vec<String>,
    },
}

impl Home {
    /// Returns `None` for a path that cannot occur in text, or that is too short to hold a name.
    pub fn new(path: &Path) -> Option<Home> {
        let path = path.to_str()?.trim_end_matches(['/', '\\']);
        if path.len() <= 3 {
            return None;
        }
        let Some((drive, rest)) = split_drive(path) else {
            return Some(Home::Unix(path.to_owned()));
        };
        let folders = rest.split(['/', '\\']).filter(|folder| !folder.is_empty());
        Some(Home::Windows {
            drive,
            folders: folders.map(str::to_owned).collect(),
        })
    }

    /// Returns the ways in which a person would write the folder in a pattern.
    pub fn spellings(&self) -> Vec<String> {
        match self {
            Home::Unix(path) => vec![path.clone()],
            Home::Windows { drive, folders } => vec![
                format!("{}:\\{}", drive.to_ascii_uppercase(), folders.join("\\")),
                format!("{}:/{}", drive.to_ascii_uppercase(), folders.join("/")),
                format!("/{}/{}", drive.to_ascii_lowercase(), folders.join("/")),
                format!("/mnt/{}/{}", drive.to_ascii_lowercase(), folders.join("/")),
            ],
        }
    }

    /// Returns `text` with `~` for this folder.
    pub fn shorten(&self, text: &str) -> String {
        let mut shortened = String::with_capacity(text.len());
        let mut copied = 0;
        for start in self.possible_starts(text) {
            if start < copied || !starts_path(&text[..start]) {
                continue;
            }
            // `/home/adam` is not in `/home/ada`.
            if let Some(rest) = self.strip_from(&text[start..])
                && !rest.starts_with(is_name_letter)
            {
                shortened.push_str(&text[copied..start]);
                shortened.push('~');
                copied = text.len() - rest.len();
            }
        }
        shortened.push_str(&text[copied..]);
        shortened
    }

    fn possible_starts(&self, text: &str) -> Vec<usize> {
        match self {
            Home::Unix(path) => scan::occurrences(text, path),
            Home::Windows { drive, .. } => {
                let firsts = ['/', drive.to_ascii_lowercase(), drive.to_ascii_uppercase()];
                text.match_indices(firsts).map(|(start, _)| start).collect()
            }
        }
    }

    /// Returns what follows this folder, if `text` starts with it.
    fn strip_from<'a>(&self, text: &'a str) -> Option<&'a str> {
        let (drive, folders) = match self {
            Home::Unix(path) => return text.strip_prefix(path.as_str()),
            Home::Windows { drive, folders } => (drive, folders),
        };
        let (letter, mut rest) = split_drive(text)?;
        if !letter.eq_ignore_ascii_case(drive) {
            return None;
        }
        for folder in folders {
            rest = strip_name(strip_separator(rest)?, folder)?;
        }
        Some(rest)
    }
}

/// Returns the offsets of each `~` that may stand for a home folder, unlike those of `HEAD~2`.
pub fn tildes(text: &str) -> Vec<usize> {
    let mut tildes = scan::occurrences(text, "~");
    tildes.retain(|&at| starts_path(&text[..at]) && !text[at + 1..].starts_with(is_name_letter));
    tildes
}

/// Returns whether a path can start after `before`: `/backup/home/ada` is no home folder.
fn starts_path(before: &str) -> bool {
    // In pasted JSON, a line starts after the letter of `\n`.
    before.ends_with("\\n")
        || !before.ends_with(|last| is_name_letter(last) || last == '.' || last == '~')
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

/// Returns the drive that `path` starts with, in any spelling, and the rest from its separator on.
fn split_drive(path: &str) -> Option<(char, &str)> {
    let mounted = DRIVE_MOUNTS
        .iter()
        .find_map(|mount| strip_name(path, mount));
    let mut letters = mounted.unwrap_or(path).chars();
    let drive = letters.next().filter(char::is_ascii_alphabetic)?;
    let rest = match mounted {
        Some(_) => letters.as_str(),
        None => strip_name(letters.as_str(), ":")?,
    };
    strip_separator(rest)?;
    Some((drive, rest))
}

/// Strips a slash or backslashes, of which each layer of quoting doubles the number.
fn strip_separator(text: &str) -> Option<&str> {
    let end = scan::skip_any(scan::within_reach(text, 0), 0, "/\\");
    if end > 0 {
        return Some(&text[end..]);
    }
    strip_percent_encoded(text, '\\').or_else(|| strip_percent_encoded(text, '/'))
}

/// Strips `name` in any case, with any of its letters encoded as in a `file:` URL.
fn strip_name<'a>(mut text: &'a str, name: &str) -> Option<&'a str> {
    for expected in name.chars() {
        let mut letters = text.chars();
        text = if letters.next()?.to_lowercase().eq(expected.to_lowercase()) {
            letters.as_str()
        } else {
            strip_percent_encoded(text, expected)?
        };
    }
    Some(text)
}

fn strip_percent_encoded(mut text: &str, letter: char) -> Option<&str> {
    for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
        let (digits, rest) = text.strip_prefix('%')?.split_at_checked(2)?;
        if u8::from_str_radix(digits, 16) != Ok(byte) {
            return None;
        }
        text = rest;
    }
    Some(text)
}
