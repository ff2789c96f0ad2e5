//! One version of a logbook's files: those on disk, those that are staged, or those in a commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::SUMMARY;
use crate::base::{files, json};
use crate::repo::{Oid, Repo};

/// Paths count from the logbook's root, and have `/` between their names.
#[derive(Clone)]
pub struct Source<'a> {
    /// The repository that the logbook is in.
    pub repo: Option<&'a Repo>,
    /// Its root on disk.
    pub root: PathBuf,
    /// That root in the repository, with a slash at its end unless it is empty.
    prefix: String,
    /// Every file in the repository, unless the disk is meant.
    listed: Option<BTreeMap<String, Oid>>,
}

impl<'a> Source<'a> {
    /// The working files of the nearest logbook at or above `folder`.
    pub fn above(repo: Option<&'a Repo>, folder: &Path) -> Option<Self> {
        files::resolve(folder)
            .ancestors()
            .find(|folder| folder.join(SUMMARY).is_file())
            .map(|root| Self::at(repo, root))
    }

    /// The working files of the logbook at `root`.
    pub fn at(repo: Option<&'a Repo>, root: &Path) -> Self {
        let repo = repo.filter(|repo| repo.root().is_some_and(|top| root.starts_with(top)));
        let prefix = repo
            .and_then(|repo| repo.relative(root))
            .map(|path| format!("{path}/"))
            .unwrap_or_default();
        Source {
            repo,
            root: root.to_owned(),
            prefix,
            listed: None,
        }
    }

    /// The same logbook in `commit`. With none, nothing is in it.
    pub fn in_commit(&self, commit: Option<Oid>) -> Result<Self> {
        let all = self
            .repo
            .zip(commit)
            .map(|(repo, commit)| repo.tree_changes(None, Some(repo.commit(commit)?.tree)));
        let all = all
            .transpose()?
            .into_iter()
            .flatten()
            .filter_map(|change| Some((change.path.to_string(), change.new?.id)));
        Ok(Source {
            listed: Some(all.collect()),
            root: self.root.clone(),
            prefix: self.prefix.clone(),
            repo: self.repo,
        })
    }

    /// The same logbook as it is staged.
    pub fn staged(&self, repo: &Repo) -> Result<Self> {
        let mut staged = self.in_commit(repo.head()?)?;
        let listed = staged.listed.get_or_insert_default();
        for change in repo.staged_changes()? {
            listed.remove(&change.path.to_string());
            listed.extend(change.new.map(|entry| (change.path.to_string(), entry.id)));
        }
        Ok(staged)
    }

    /// `path` from the root of the repository.
    pub fn in_repository(&self, path: &str) -> String {
        normalized(&format!("{}{path}", self.prefix))
    }

    /// The text of a file, with no byte order mark and with plain line ends.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        let bytes = match self.listed.as_ref().zip(self.repo) {
            Some((listed, repo)) => listed
                .get(&self.in_repository(path))
                .map(|&blob| repo.blob(blob))
                .transpose()?,
            None if self.root.join(path).is_file() => files::read(&self.root.join(path))?,
            None => None,
        };
        Ok(bytes.as_deref().map(plain))
    }

    /// Whether there is such a file or folder.
    pub(super) fn has(&self, path: &str) -> bool {
        let whole = self.in_repository(path);
        match self
            .listed
            .as_ref()
            .filter(|_| !whole.is_empty() && !whole.starts_with(".."))
        {
            // What is below a listed path is in a submodule, or behind a symlink.
            Some(listed)
                if !whole
                    .match_indices('/')
                    .any(|(end, _)| listed.contains_key(&whole[..end])) =>
            {
                listed.contains_key(&whole) || below(listed, &whole).next().is_some()
            }
            _ => self.root.join(normalized(path)).exists(),
        }
    }

    /// The files below `folder`, in order. Those with a name that starts with a dot are left out.
    pub(super) fn files(&self, folder: &str) -> Vec<String> {
        let found = match &self.listed {
            Some(listed) => below(listed, &self.in_repository(folder))
                .map(str::to_owned)
                .collect(),
            None => files::below(&self.root.join(folder)),
        };
        let visible = found
            .into_iter()
            .filter(|path| !path.split('/').any(|name| name.starts_with('.')));
        visible
            .map(|path| normalized(&format!("{folder}/{path}")))
            .collect()
    }
}

pub(super) fn plain(bytes: &[u8]) -> String {
    json::without_bom(bytes)
        .to_str_lossy()
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

fn below<'m>(
    listed: &'m BTreeMap<String, Oid>,
    folder: &str,
) -> impl Iterator<Item = &'m str> + use<'m> {
    let start = if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    };
    listed
        .range(start.clone()..)
        .map_while(move |(path, _)| path.strip_prefix(&start))
}

/// `path` without `.`, doubled slashes, and each `..` that a name before it undoes.
pub(super) fn normalized(path: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match names.last() {
            Some(&last) if name == ".." && last != ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    names.join("/")
}
