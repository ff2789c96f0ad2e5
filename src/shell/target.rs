//! Finds the files that a word stands for.

use std::path::{Component, Path, PathBuf};

use gix::glob::wildmatch;

use super::word::{Value, Word, has_wildcard};

/// How the name that `mktemp` prints starts, here. No real path has a NUL.
pub(super) const TEMPORARY_PREFIX: &str = "\0temporary-";

/// A longer word is text, and no path.
const MAX_PATH_BYTES: usize = 1024;

/// Where a command starts.
pub struct Context<'a> {
    /// The folder that it runs in.
    pub cwd: &'a Path,
    /// What `~` and `$HOME` stand for.
    pub home: Option<&'a Path>,
    /// Resolves the symbolic links and `..` of an absolute path, which need not exist.
    pub resolve: &'a dyn Fn(&Path) -> PathBuf,
}

/// What a word stands for, when a program takes it as a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Target {
    /// One resolved path.
    Path(PathBuf),
    /// The paths in a resolved folder that match a pattern.
    Glob { folder: PathBuf, pattern: String },
    /// A file that `mktemp` made, which is in no work tree.
    Temporary(String),
    /// `/dev/null`, or the terminal.
    Device,
    /// Any file at all.
    Unknown,
}

impl Target {
    /// Whether `file` is this target, or one of those that it matches.
    pub fn matches(&self, file: &Path) -> bool {
        match self {
            Target::Path(path) => path == file,
            Target::Glob { folder, pattern } => {
                let Ok(relative) = file.strip_prefix(folder) else {
                    return false;
                };
                let relative = relative.to_string_lossy();
                let relative = relative.replace(std::path::MAIN_SEPARATOR, "/");
                let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
                // A glob that matches nothing stands for itself, as `app/[id]/page.tsx` does.
                relative == *pattern
                    || wildmatch(pattern.as_str().into(), relative.as_str().into(), mode)
            }
            Target::Temporary(_) | Target::Device | Target::Unknown => false,
        }
    }

    /// The path, or the folder that a glob searches.
    pub fn place(&self) -> Option<&Path> {
        match self {
            Target::Path(path) | Target::Glob { folder: path, .. } => Some(path),
            Target::Temporary(_) | Target::Device | Target::Unknown => None,
        }
    }
}

/// The folder that a simple command runs in, which gives relative paths their meaning.
#[derive(Clone)]
pub(super) struct Folder<'a> {
    pub context: &'a Context<'a>,
    /// `None` after a `cd` to a place that is not known.
    pub path: Option<PathBuf>,
}

impl<'a> Folder<'a> {
    pub fn at_start(context: &'a Context<'a>) -> Folder<'a> {
        Folder {
            context,
            path: Some((context.resolve)(context.cwd)),
        }
    }

    /// The folder that `cd WORD` leads to.
    pub fn enter(&self, word: &Word) -> Folder<'a> {
        let path = match self.target(word) {
            Target::Path(path) => Some(path),
            _ => None,
        };
        Folder {
            context: self.context,
            path,
        }
    }

    /// What `word` stands for in this folder.
    pub fn target(&self, word: &Word) -> Target {
        if !word.is_known() || word.text.is_empty() || word.text.len() > MAX_PATH_BYTES {
            return Target::Unknown;
        }
        if word.text.starts_with(TEMPORARY_PREFIX) {
            return Target::Temporary(word.text.clone());
        }
        if is_device(&word.text) {
            return Target::Device;
        }
        let target = if word.value == Value::Glob {
            self.glob(&word.text)
        } else {
            self.resolve(&word.text).map(Target::Path)
        };
        target.unwrap_or(Target::Unknown)
    }

    fn glob(&self, text: &str) -> Option<Target> {
        let plain_names = text
            .split_inclusive('/')
            .take_while(|name| !has_wildcard(name));
        let (folder, pattern) = text.split_at(plain_names.map(str::len).sum());
        if pattern.is_empty() {
            return self.resolve(folder).map(Target::Path);
        }
        // Where `*/../x` leads depends on what the wildcard matches.
        if pattern.split('/').any(|name| name == "..") {
            return None;
        }
        let names: Vec<&str> = pattern
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .collect();
        Some(Target::Glob {
            folder: self.resolve(folder)?,
            pattern: names.join("/"),
        })
    }

    fn resolve(&self, text: &str) -> Option<PathBuf> {
        let path = match with_drive_letter(text) {
            Some(path) if cfg!(windows) => PathBuf::from(path),
            _ => PathBuf::from(text),
        };
        let path = if path.is_absolute() {
            path
        } else {
            self.path.as_ref()?.join(path)
        };
        if path.as_os_str().len() > 4 * MAX_PATH_BYTES {
            return None;
        }
        let path: PathBuf = path
            .components()
            .filter(|component| *component != Component::CurDir)
            .collect();
        Some((self.context.resolve)(&path))
    }
}

fn is_device(text: &str) -> bool {
    text.strip_prefix("/dev/").is_some_and(|name| {
        matches!(name, "null" | "stdin" | "stdout" | "stderr" | "tty") || name.starts_with("fd/")
    })
}

/// Turns Git Bash's `/c/src` and Cygwin's `/cygdrive/c/src` into `C:/src`.
fn with_drive_letter(text: &str) -> Option<String> {
    let text = text.strip_prefix("/cygdrive").unwrap_or(text);
    let text = text.strip_prefix('/')?;
    let (drive, rest) = text.split_once('/').unwrap_or((text, ""));
    let is_drive = drive.len() == 1 && drive.as_bytes()[0].is_ascii_alphabetic();
    is_drive.then(|| format!("{}:/{rest}", drive.to_ascii_uppercase()))
}

#[cfg(test)]
mod tests {
    use super::with_drive_letter;

    #[test]
    fn git_bash_names_a_drive_by_a_folder_of_one_letter() {
        for (path, expected) in [
            ("/c/src/a.rs", Some("C:/src/a.rs")),
            ("/cygdrive/d/a", Some("D:/a")),
            ("/c", Some("C:/")),
            ("/tmp/a", None),
            ("c/a", None),
        ] {
            assert_eq!(with_drive_letter(path).as_deref(), expected, "{path}");
        }
    }
}
