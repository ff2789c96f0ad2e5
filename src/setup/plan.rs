//! Changes to make, and the memory of what files held before, by which `deinit` restores them byte
//! for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::base::{files, json, platform};
use crate::repo::Repo;

/// What `init` or `deinit` will do.
pub struct Plan<'a> {
    pub(super) repo: Option<&'a Repo>,
    steps: Vec<Step>,
    /// For the repository's own files, and for the user's.
    receipts: [Receipts; 2],
    /// The receipts that [`Plan::original`] has used up.
    used: BTreeMap<PathBuf, Receipt>,
    /// The agents whose hooks it installs.
    pub agents: Vec<&'static str>,
    /// What the user must still do or know.
    pub advice: Vec<String>,
}

enum Step {
    Write {
        path: PathBuf,
        bytes: Vec<u8>,
        executable: bool,
        is_new: bool,
    },
    Remove(PathBuf),
    Rename(PathBuf, PathBuf),
    /// What it does, and the arguments of `git config --local`.
    Config(String, Vec<String>),
    RemoveFolder(PathBuf),
    DeleteRef(String),
    /// Creates an empty file that only we read, and is not worth telling of.
    Mark(PathBuf),
}

impl Step {
    /// The files that it changes.
    fn files(&self) -> Vec<&Path> {
        match self {
            Step::Write { path, .. } | Step::Remove(path) => vec![path],
            Step::Rename(from, to) => vec![from, to],
            Step::Config(..) | Step::RemoveFolder(_) | Step::DeleteRef(_) | Step::Mark(_) => {
                Vec::new()
            }
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Receipts {
    files: BTreeMap<String, Receipt>,
    /// The folders that we made.
    folders: BTreeSet<String>,
    /// For each hooks folder outside any repository, the repositories that rely on our hooks in it.
    users: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip)]
    path: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    before: Option<String>,
    /// The hash of what we wrote. If the file no longer has it, somebody has changed it since.
    after: String,
}

impl<'a> Plan<'a> {
    pub(super) fn new(repo: Option<&'a Repo>) -> Self {
        let folders = [
            repo.map(|repo| repo.common_dir().join("agentnote")),
            platform::state_folder(),
        ];
        let receipts = folders.map(|folder| {
            let path = folder.map(|folder| folder.join("installed.json"));
            let known = path
                .as_ref()
                .and_then(|path| json::parse(&std::fs::read(path).ok()?).ok());
            Receipts {
                path,
                ..known.unwrap_or_default()
            }
        });
        Plan {
            repo,
            steps: Vec::new(),
            receipts,
            used: BTreeMap::new(),
            agents: Vec::new(),
            advice: Vec::new(),
        }
    }

    /// Puts `text` in a file that now holds `current`, and remembers how to undo that.
    pub(super) fn write(
        &mut self,
        path: &Path,
        current: Option<&str>,
        text: String,
        executable: bool,
    ) {
        if current == Some(&text) && (!executable || platform::is_executable(path)) {
            return;
        }
        let before = self
            .original(path, current)
            .unwrap_or(current.map(str::to_owned));
        let receipts = self.receipts_for(path);
        receipts.files.insert(
            key(path),
            Receipt {
                before,
                after: hash(&text),
            },
        );
        receipts.folders.extend(
            path.ancestors()
                .skip(1)
                .take_while(|folder| !folder.exists())
                .map(key),
        );
        self.steps.push(Step::Write {
            path: path.to_owned(),
            bytes: text.into(),
            executable,
            is_new: current.is_none(),
        });
    }

    /// Creates a file that is the user's from then on, and is never removed.
    pub(super) fn create(&mut self, path: &Path, text: &str) {
        self.steps.push(Step::Write {
            path: path.to_owned(),
            bytes: text.into(),
            executable: false,
            is_new: true,
        });
    }

    /// What a file will hold after the steps so far.
    pub(super) fn read(&self, path: &Path) -> Result<Option<String>> {
        let planned = self.steps.iter().rev().find_map(|step| match step {
            Step::Write {
                path: written,
                bytes,
                ..
            } if written == path => Some(String::from_utf8(bytes.clone()).ok()),
            Step::Remove(removed) if removed == path => Some(None),
            _ => None,
        });
        planned.map_or_else(|| read_text(path), Ok)
    }

    /// Sets a key in the clone's config.
    pub(super) fn set(&mut self, key: &str, value: &str) {
        if self
            .repo
            .is_some_and(|repo| repo.config(key).as_deref() != Some(value))
        {
            self.config(
                format!("set {key} to {value}"),
                &["--replace-all", key, value],
            );
        }
    }

    /// What the file held before we first wrote to it, if it still holds what we wrote. The receipt
    /// is used up.
    pub(super) fn original(
        &mut self,
        path: &Path,
        current: Option<&str>,
    ) -> Option<Option<String>> {
        let receipt = self.receipts_for(path).files.remove(&key(path))?;
        let is_unchanged = current.is_some_and(|current| receipt.after == hash(current));
        let original = is_unchanged.then(|| receipt.before.clone());
        self.used.insert(path.to_owned(), receipt);
        original
    }

    /// Whether `current` is what we last wrote to the file.
    pub(super) fn is_as_written(&mut self, path: &Path, current: &str) -> bool {
        self.receipts_for(path)
            .files
            .get(&key(path))
            .is_some_and(|receipt| receipt.after == hash(current))
    }

    /// Tells the user that `what` is theirs to take out of a file, because their own commands are
    /// mixed with it.
    pub(super) fn leave(&mut self, path: &Path, what: &str) {
        let file = self.shown(path);
        self.advice.push(format!(
            "{what} in {file} is joined with other commands, and stays. Remove it by hand."
        ));
    }

    /// Makes a file that now holds `current` hold `text`, or removes it. This cannot be undone.
    pub(super) fn restore(&mut self, path: &Path, current: &str, text: Option<String>) {
        match text {
            Some(text) if text == current => {}
            Some(text) => self.steps.push(Step::Write {
                path: path.to_owned(),
                bytes: text.into(),
                executable: false,
                is_new: false,
            }),
            None => self.steps.push(Step::Remove(path.to_owned())),
        }
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) {
        self.steps
            .push(Step::Rename(from.to_owned(), to.to_owned()));
    }

    pub(super) fn config(&mut self, what: String, args: &[&str]) {
        self.steps.push(Step::Config(
            what,
            args.iter().map(|&arg| arg.to_owned()).collect(),
        ));
    }

    /// Removes `folder` with all that is in it, if it is there.
    pub(super) fn remove_folder(&mut self, folder: &Path) {
        if folder.is_dir() {
            self.steps
                .push(Step::RemoveFolder(folder.components().collect()));
        }
    }

    pub(super) fn delete_ref(&mut self, name: String) {
        self.steps.push(Step::DeleteRef(name));
    }

    pub(super) fn mark(&mut self, path: PathBuf) {
        self.steps.push(Step::Mark(path));
    }

    /// Drops the steps so far that change a file which is committed with something of ours in it.
    /// Returns those files.
    pub(super) fn keep_committed(&mut self) -> Result<BTreeSet<String>> {
        let mut kept = BTreeSet::new();
        for step in std::mem::take(&mut self.steps) {
            let mut is_kept = false;
            for file in step.files() {
                if self
                    .committed(file)?
                    .is_some_and(|text| text.contains_str("git-agentnote"))
                {
                    is_kept = true;
                    kept.insert(self.shown(file));
                    if let Some(receipt) = self.used.remove(file) {
                        self.receipts_for(file).files.insert(key(file), receipt);
                    }
                }
            }
            if !is_kept {
                self.steps.push(step);
            }
        }
        Ok(kept)
    }

    /// What `file` holds in `HEAD`.
    fn committed(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        let Some(repo) = self.repo else {
            return Ok(None);
        };
        let (Some(path), Some(head)) = (repo.relative(file), repo.head()?) else {
            return Ok(None);
        };
        let entry = repo.entry(repo.commit(head)?.tree, &path)?;
        entry.map(|entry| repo.blob(entry.id)).transpose()
    }

    /// Says whether this repository relies on `folder`, and returns whether another does.
    pub(super) fn share(&mut self, folder: &Path, relies: bool) -> bool {
        let Some(repo) = self.repo.filter(|_| !self.is_in_repository(folder)) else {
            return false;
        };
        let users = self.receipts[1].users.entry(key(folder)).or_default();
        users.retain(|user| *user != key(repo.common_dir()) && Path::new(user).exists());
        let others = !users.is_empty();
        users.extend(relies.then(|| key(repo.common_dir())));
        others
    }

    /// A verb and its object for each change.
    pub fn describe(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        for step in &self.steps {
            lines.push(match step {
                Step::Write {
                    path, is_new: true, ..
                } => ("create", self.shown(path)),
                Step::Write { path, .. } => ("update", self.shown(path)),
                Step::Remove(path) | Step::RemoveFolder(path) => ("remove", self.shown(path)),
                Step::Rename(from, to) => (
                    "move",
                    format!("{} to {}", self.shown(from), self.shown(to)),
                ),
                Step::Config(what, _) => ("config", what.clone()),
                Step::DeleteRef(name) => ("delete", name.clone()),
                Step::Mark(_) => continue,
            });
        }
        lines.dedup_by(|later, first| later.0 == "update" && later.1 == first.1);
        lines
    }

    /// The changes that a person would not expect of `init` and might miss: a hook of theirs that
    /// has moved, and files outside the repository.
    pub fn surprises(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for step in &self.steps {
            match step {
                Step::Rename(from, to) => {
                    lines.push(format!("Moved {} to {}.", self.shown(from), self.shown(to)));
                }
                Step::Write { path, .. } if !self.is_in_repository(path) => {
                    lines.push(format!("Wrote {}.", self.shown(path)));
                }
                _ => {}
            }
        }
        lines.dedup();
        lines
    }

    /// The changed files that belong in a commit. Ask after [`Plan::apply`]: it may make git ignore
    /// some.
    pub fn to_commit(&self) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        let Some(repo) = self.repo else {
            return Ok(paths);
        };
        for file in self.steps.iter().flat_map(Step::files) {
            if let Some(path) = repo.relative(file)
                && !repo.is_ignored(&path)?
                && (file.exists() || self.committed(file)?.is_some())
            {
                paths.insert(path.to_string());
            }
        }
        Ok(paths)
    }

    /// Makes the changes.
    pub fn apply(&mut self) -> Result<()> {
        for step in &self.steps {
            match step {
                Step::Write {
                    path,
                    bytes,
                    executable,
                    ..
                } => {
                    files::write_shared(path, bytes)?;
                    if *executable {
                        platform::make_executable(path).with_context(|| {
                            format!("cannot make {} executable", path.display())
                        })?;
                    }
                }
                Step::Remove(path) => {
                    files::remove(path)?;
                    for folder in path.ancestors().skip(1) {
                        let Some(ours) = self
                            .receipts
                            .iter_mut()
                            .find(|ours| ours.folders.contains(&key(folder)))
                        else {
                            break;
                        };
                        if std::fs::remove_dir(folder).is_ok() {
                            ours.folders.remove(&key(folder));
                        }
                    }
                }
                Step::Rename(from, to) => std::fs::rename(from, to)
                    .with_context(|| format!("cannot move {}", from.display()))?,
                Step::Config(what, args) => {
                    let args = ["config", "--local"]
                        .into_iter()
                        .chain(args.iter().map(String::as_str));
                    self.repo
                        .map(|repo| repo.git(args).output())
                        .transpose()
                        .with_context(|| format!("cannot {what}"))?;
                }
                Step::RemoveFolder(folder) => {
                    std::fs::remove_dir_all(folder)
                        .with_context(|| format!("cannot remove {}", folder.display()))?;
                    // Saving the receipts would bring their folder back.
                    for receipts in &mut self.receipts {
                        receipts.path.take_if(|path| path.starts_with(folder));
                    }
                }
                Step::DeleteRef(name) => {
                    if let Some(repo) = self.repo {
                        repo.git(["update-ref", "-d", name])
                            .output()
                            .with_context(|| format!("cannot delete {name}"))?;
                    }
                }
                Step::Mark(path) => files::write_private(path, b"")?,
            }
        }
        self.receipts.iter_mut().try_for_each(Receipts::save)
    }

    pub(super) fn shown(&self, path: &Path) -> String {
        let root = self.repo.and_then(Repo::root);
        root.and_then(|root| path.strip_prefix(root).ok())
            .unwrap_or(path)
            .display()
            .to_string()
    }

    fn is_in_repository(&self, path: &Path) -> bool {
        self.repo.is_some_and(|repo| {
            path.starts_with(repo.common_dir())
                || repo.root().is_some_and(|root| path.starts_with(root))
        })
    }

    fn receipts_for(&mut self, path: &Path) -> &mut Receipts {
        let is_users = !self.is_in_repository(path);
        &mut self.receipts[usize::from(is_users)]
    }
}

impl Receipts {
    fn save(&mut self) -> Result<()> {
        self.users.retain(|_, users| !users.is_empty());
        match &self.path {
            Some(path) if self.files.is_empty() && self.users.is_empty() => files::remove(path),
            Some(path) => files::write_private(path, &serde_json::to_vec(self)?),
            None => Ok(()),
        }
    }
}

/// Reads a text file that we may change.
pub(super) fn read_text(path: &Path) -> Result<Option<String>> {
    let text = files::read(path)?.map(String::from_utf8).transpose();
    text.map_err(|_| anyhow::anyhow!("cannot read {}: it is not UTF-8", path.display()))
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}
