//! Reads one version of a logbook's files: those on disk, those that are staged, or those in a
//! commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use foldhash::HashSet;

use super::entry::{self, Entry, Field};
use super::{JOURNAL, SUMMARY};
use crate::base::error::hint;
use crate::base::{files, json};
use crate::repo::{Oid, Repo};

/// The blob of every file in a commit or in the index, by its path in the repository.
type Blobs = BTreeMap<String, Oid>;

/// One version of a logbook's files.
///
/// The paths that its methods take and return start from the logbook's root, and have `/` between
/// their names.
pub struct Source<'a> {
    /// The repository whose work tree holds the logbook, if there is one.
    pub repo: Option<&'a Repo>,
    /// The logbook's root on disk.
    pub root: PathBuf,
    /// That root as a path in the repository, with a slash at its end unless it is empty.
    prefix: String,
    version: Version,
}

/// Where a [`Source`] reads from.
enum Version {
    Disk,
    /// A commit, or the index.
    Git(Blobs),
}

/// One file of entries.
pub struct Journal {
    /// The file's path from the logbook's root.
    pub path: String,
    /// The file's text, with `\n` for each line end.
    pub text: String,
    /// The entries in that text, in order.
    pub entries: Vec<Entry>,
}

/// Returns the keys of the entries that another entry of `journals` corrects.
pub fn corrected(journals: &[Journal]) -> HashSet<String> {
    journals
        .iter()
        .flat_map(|journal| &journal.entries)
        .flat_map(|entry| entry.items(Field::Corrects))
        .filter_map(|item| item.corrected_key())
        .collect()
}

impl<'a> Source<'a> {
    /// Opens the files on disk of the nearest logbook at or above the current folder.
    pub fn here(repo: Option<&'a Repo>) -> Result<Self> {
        Source::above(repo, &std::env::current_dir()?)
            .with_context(|| format!("there is no {SUMMARY} here or in a folder above"))
            .context(hint("`git agentnote logbook init` starts a logbook"))
    }

    /// Opens the files on disk of the nearest logbook at or above `folder`.
    pub fn above(repo: Option<&'a Repo>, folder: &Path) -> Option<Self> {
        let folder = files::resolve(folder);
        let root = folder
            .ancestors()
            .find(|folder| folder.join(SUMMARY).is_file())?;
        Some(Self::at(repo, root))
    }

    /// Opens the files on disk of the logbook at `root`. `repo` is kept only if it holds `root`.
    pub fn at(repo: Option<&'a Repo>, root: &Path) -> Self {
        let repo = repo.filter(|repo| repo.root().is_some_and(|top| root.starts_with(top)));
        let prefix = match repo.and_then(|repo| repo.relative(root)) {
            Some(path) => format!("{path}/"),
            None => String::new(),
        };
        Source {
            repo,
            root: root.to_owned(),
            prefix,
            version: Version::Disk,
        }
    }

    /// Returns the same logbook as `commit` has it. With no commit, it has no files.
    pub fn in_commit(&self, commit: Option<Oid>) -> Result<Self> {
        Ok(self.with_blobs(self.blobs_in(commit)?))
    }

    /// Returns the same logbook as it is staged.
    pub fn staged(&self, repo: &Repo) -> Result<Self> {
        let mut blobs = self.blobs_in(repo.head()?)?;
        for change in repo.staged_changes()? {
            let path = change.path.to_string();
            match change.new {
                Some(entry) => blobs.insert(path, entry.id),
                None => blobs.remove(&path),
            };
        }
        Ok(self.with_blobs(blobs))
    }

    fn blobs_in(&self, commit: Option<Oid>) -> Result<Blobs> {
        let mut blobs = Blobs::new();
        if let Some(repo) = self.repo
            && let Some(commit) = commit
        {
            for change in repo.tree_changes(None, Some(repo.commit(commit)?.tree))? {
                if let Some(entry) = change.new {
                    blobs.insert(change.path.to_string(), entry.id);
                }
            }
        }
        Ok(blobs)
    }

    fn with_blobs(&self, blobs: Blobs) -> Self {
        Source {
            repo: self.repo,
            root: self.root.clone(),
            prefix: self.prefix.clone(),
            version: Version::Git(blobs),
        }
    }

    /// Turns a path from the logbook's root into one from the repository's.
    pub fn in_repository(&self, path: &str) -> String {
        normalized(&format!("{}{path}", self.prefix))
    }

    /// Reads the file at `path`, if there is one, with no byte order mark and `\n` for line ends.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        if let Version::Git(blobs) = &self.version
            && let Some(repo) = self.repo
        {
            let Some(&blob) = blobs.get(&self.in_repository(path)) else {
                return Ok(None);
            };
            return Ok(Some(plain_text(&repo.blob(blob)?)));
        }
        let file = self.root.join(path);
        if !file.is_file() {
            return Ok(None);
        }
        Ok(files::read(&file)?.as_deref().map(plain_text))
    }

    /// Reads the journals in the order of their names. Those are dates, so the oldest is first.
    pub fn journals(&self) -> Result<Vec<Journal>> {
        let mut journals = Vec::new();
        for path in self.journal_paths() {
            // What is listed and is no file, such as a broken symlink, has no entries.
            let text = self.text(&path)?.unwrap_or_default();
            let entries = entry::entries(&text);
            journals.push(Journal {
                path,
                text,
                entries,
            });
        }
        Ok(journals)
    }

    /// Returns the paths of the journals: the Markdown files directly in their folder.
    pub fn journal_paths(&self) -> Vec<String> {
        let mut paths = self.files(JOURNAL);
        paths.retain(|path| path.ends_with(".md") && path.matches('/').count() == 1);
        paths
    }

    /// Whether there is a file or a folder at `path`.
    pub(super) fn has(&self, path: &str) -> bool {
        let full_path = self.in_repository(path);
        if let Version::Git(blobs) = &self.version
            && can_tell(blobs, &full_path)
        {
            return blobs.contains_key(&full_path) || below(blobs, &full_path).next().is_some();
        }
        self.root.join(normalized(path)).exists()
    }

    /// Returns the files below `folder`, in order, but for those with a name that starts with a
    /// dot.
    pub(super) fn files(&self, folder: &str) -> Vec<String> {
        let found = match &self.version {
            Version::Git(blobs) => below(blobs, &self.in_repository(folder))
                .map(str::to_owned)
                .collect(),
            Version::Disk => files::below(&self.root.join(folder)),
        };
        found
            .into_iter()
            .filter(|path| !path.split('/').any(|name| name.starts_with('.')))
            .map(|path| normalized(&format!("{folder}/{path}")))
            .collect()
    }
}

/// Decodes `bytes` with no byte order mark, and with `\n` for each line end. So a checkout that
/// changes line ends does not count as a change to a journal.
pub(super) fn plain_text(bytes: &[u8]) -> String {
    json::without_bom(bytes)
        .to_str_lossy()
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// Whether `blobs` can tell if `path` exists. If not, only the disk can.
fn can_tell(blobs: &Blobs, path: &str) -> bool {
    let is_inside_repository = !path.is_empty() && !path.starts_with("..");
    // What is below a listed path is in a submodule, or behind a symlink.
    let is_below_listed = path
        .match_indices('/')
        .any(|(end, _)| blobs.contains_key(&path[..end]));
    is_inside_repository && !is_below_listed
}

/// Returns the paths in `blobs` that are below `folder`, each starting from that folder.
fn below<'b>(blobs: &'b Blobs, folder: &str) -> impl Iterator<Item = &'b str> + use<'b> {
    let prefix = if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    };
    blobs
        .range(prefix.clone()..)
        .map_while(move |(path, _)| path.strip_prefix(&prefix))
}

/// Returns `path` without `.`, doubled slashes, and each `..` that a name before it undoes.
pub(super) fn normalized(path: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|&last| last != "..") => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    names.join("/")
}
