//! The changes that `init` or `deinit` will make, worked out in full before the first is made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::receipts::{Original, Receipt, Receipts};
use crate::base::{files, platform};
use crate::repo::Repo;

/// What `init` or `deinit` will do.
pub struct Plan<'a> {
    pub(super) repo: Option<&'a Repo>,
    steps: Vec<Step>,
    /// The receipts of the files in the repository.
    repo_receipts: Receipts,
    /// The receipts of all other files.
    user_receipts: Receipts,
    /// The receipts that [`Plan::original`] has used up. One comes back if its step is dropped.
    used_receipts: BTreeMap<PathBuf, Receipt>,
    /// The agents whose hooks it installs.
    pub agents: Vec<&'static str>,
    /// What the user must still do or know.
    pub advice: Vec<String>,
}

/// One change.
enum Step {
    Write {
        path: PathBuf,
        text: String,
        is_executable: bool,
        is_new: bool,
    },
    Remove(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// Runs `git config --local` with `args`.
    Config {
        purpose: String,
        args: Vec<String>,
    },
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
            Step::Rename { from, to } => vec![from, to],
            Step::Config { .. } | Step::RemoveFolder(_) | Step::DeleteRef(_) | Step::Mark(_) => {
                Vec::new()
            }
        }
    }
}

/// Adding steps.
impl<'a> Plan<'a> {
    pub(super) fn new(repo: Option<&'a Repo>) -> Self {
        let repo_folder = repo.map(|repo| repo.common_dir().join("agentnote"));
        Plan {
            repo,
            steps: Vec::new(),
            repo_receipts: Receipts::load(repo_folder),
            user_receipts: Receipts::load(platform::state_folder()),
            used_receipts: BTreeMap::new(),
            agents: Vec::new(),
            advice: Vec::new(),
        }
    }

    /// Puts `text` in a file that now holds `current`, and remembers how to undo that.
    pub(super) fn write(&mut self, path: &Path, current: Option<&str>, text: String) {
        if current != Some(&text) {
            self.write_with_receipt(path, current, text, false);
        }
    }

    /// The same for a file that must be executable.
    pub(super) fn write_script(&mut self, path: &Path, current: Option<&str>, text: String) {
        if current != Some(&text) || !platform::is_executable(path) {
            self.write_with_receipt(path, current, text, true);
        }
    }

    fn write_with_receipt(
        &mut self,
        path: &Path,
        current: Option<&str>,
        text: String,
        is_executable: bool,
    ) {
        // After any number of `init`s, `deinit` goes back to what was there before the first.
        let before = self.original(path, current).or(current);
        self.receipts_for(path)
            .add(path, Receipt::new(before, &text));
        self.steps.push(Step::Write {
            path: path.to_owned(),
            text,
            is_executable,
            is_new: current.is_none(),
        });
    }

    /// Creates a file that is the user's from then on, and is never removed.
    pub(super) fn create(&mut self, path: &Path, text: &str) {
        self.steps.push(Step::Write {
            path: path.to_owned(),
            text: text.to_owned(),
            is_executable: false,
            is_new: true,
        });
    }

    /// Makes a file that now holds `current` hold `text`, or removes it. This cannot be undone.
    pub(super) fn restore(&mut self, path: &Path, current: &str, text: Option<String>) {
        match text {
            Some(text) if text == current => {}
            Some(text) => self.steps.push(Step::Write {
                path: path.to_owned(),
                text,
                is_executable: false,
                is_new: false,
            }),
            None => self.steps.push(Step::Remove(path.to_owned())),
        }
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) {
        self.steps.push(Step::Rename {
            from: from.to_owned(),
            to: to.to_owned(),
        });
    }

    /// Removes `folder` with all that is in it, if it is there.
    pub(super) fn remove_folder(&mut self, folder: &Path) {
        if folder.is_dir() {
            let without_last_slash = folder.components().collect();
            self.steps.push(Step::RemoveFolder(without_last_slash));
        }
    }

    /// Sets a key in the clone's config.
    pub(super) fn set(&mut self, key: &str, value: &str) {
        let Some(repo) = self.repo else {
            return;
        };
        if repo.config(key).as_deref() != Some(value) {
            let purpose = format!("set {key} to {value}");
            self.config(purpose, &["--replace-all", key, value]);
        }
    }

    /// Runs `git config --local` with `args`. The user is told the `purpose`.
    pub(super) fn config(&mut self, purpose: String, args: &[&str]) {
        let args = args.iter().map(|&arg| arg.to_owned()).collect();
        self.steps.push(Step::Config { purpose, args });
    }

    pub(super) fn delete_ref(&mut self, name: String) {
        self.steps.push(Step::DeleteRef(name));
    }

    /// Creates an empty file of our own.
    pub(super) fn mark(&mut self, path: PathBuf) {
        self.steps.push(Step::Mark(path));
    }

    /// Adds to what the user is told at the end.
    pub(super) fn advise(&mut self, advice: impl Into<String>) {
        self.advice.push(advice.into());
    }

    /// Tells the user that `what` is theirs to take out of a file, because their own commands are
    /// mixed with it.
    pub(super) fn leave(&mut self, path: &Path, what: &str) {
        let file = self.shown(path);
        self.advise(format!(
            "{what} in {file} is joined with other commands, and stays. Remove it by hand."
        ));
    }

    /// Drops the steps so far that change a file which is committed with something of ours in it.
    /// Returns those files.
    pub(super) fn keep_committed(&mut self) -> Result<BTreeSet<String>> {
        let mut kept = BTreeSet::new();
        for step in std::mem::take(&mut self.steps) {
            let mut is_dropped = false;
            for file in step.files() {
                let committed = self.committed(file)?;
                if !committed.is_some_and(|text| text.contains_str("git-agentnote")) {
                    continue;
                }
                is_dropped = true;
                kept.insert(self.shown(file));
                if let Some(receipt) = self.used_receipts.remove(file) {
                    self.receipts_for(file).add(file, receipt);
                }
            }
            if !is_dropped {
                self.steps.push(step);
            }
        }
        Ok(kept)
    }
}

/// What files hold, and held.
impl Plan<'_> {
    /// What a file will hold after the steps so far.
    pub(super) fn read(&self, file: &Path) -> Result<Option<String>> {
        for step in self.steps.iter().rev() {
            match step {
                Step::Write { path, text, .. } if path == file => return Ok(Some(text.clone())),
                Step::Remove(path) if path == file => return Ok(None),
                _ => {}
            }
        }
        read_text(file)
    }

    /// What a file that now holds `current` was before we first wrote to it. Its receipt is used up.
    pub(super) fn original(&mut self, path: &Path, current: Option<&str>) -> Original {
        let Some(receipt) = self.receipts_for(path).take(path) else {
            return Original::Unknown;
        };
        let original = receipt.original(current);
        self.used_receipts.insert(path.to_owned(), receipt);
        original
    }

    /// Whether `current` is what we last wrote to the file.
    pub(super) fn is_as_written(&mut self, path: &Path, current: &str) -> bool {
        let receipt = self.receipts_for(path).get(path);
        receipt.is_some_and(|receipt| receipt.matches(current))
    }

    /// Records that this repository relies on our hooks in `folder`. Other repositories may too, if
    /// a global `core.hooksPath` names it.
    pub(super) fn rely_on(&mut self, folder: &Path) {
        if let Some(repo) = self.repo
            && !self.is_in_repository(folder)
        {
            self.user_receipts.join(folder, repo.common_dir());
        }
    }

    /// Undoes [`Plan::rely_on`]. Returns whether another repository still relies on `folder`.
    pub(super) fn stop_relying_on(&mut self, folder: &Path) -> bool {
        let Some(repo) = self.repo else {
            return false;
        };
        !self.is_in_repository(folder) && self.user_receipts.leave(folder, repo.common_dir())
    }

    /// What `file` holds in `HEAD`.
    fn committed(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        let Some(repo) = self.repo else {
            return Ok(None);
        };
        let (Some(path), Some(head)) = (repo.relative(file), repo.head()?) else {
            return Ok(None);
        };
        match repo.entry(repo.commit(head)?.tree, &path)? {
            Some(entry) => Ok(Some(repo.blob(entry.id)?)),
            None => Ok(None),
        }
    }

    fn is_in_repository(&self, path: &Path) -> bool {
        let Some(repo) = self.repo else {
            return false;
        };
        path.starts_with(repo.common_dir())
            || repo.root().is_some_and(|root| path.starts_with(root))
    }

    fn receipts_for(&mut self, path: &Path) -> &mut Receipts {
        if self.is_in_repository(path) {
            &mut self.repo_receipts
        } else {
            &mut self.user_receipts
        }
    }
}

/// Telling of the steps, and taking them.
impl Plan<'_> {
    /// A verb and its object for each change.
    pub fn describe(&self) -> Vec<(&'static str, String)> {
        let mut lines: Vec<(&str, String)> = Vec::new();
        for step in &self.steps {
            let (verb, object) = match step {
                Step::Write { path, is_new, .. } if *is_new => ("create", self.shown(path)),
                Step::Write { path, .. } => ("update", self.shown(path)),
                Step::Remove(path) | Step::RemoveFolder(path) => ("remove", self.shown(path)),
                Step::Rename { from, to } => {
                    let both = format!("{} to {}", self.shown(from), self.shown(to));
                    ("move", both)
                }
                Step::Config { purpose, .. } => ("config", purpose.clone()),
                Step::DeleteRef(name) => ("delete", name.clone()),
                Step::Mark(_) => continue,
            };
            // Hooks and the MCP server may go into one file, in two steps.
            let is_told = lines.last().is_some_and(|(_, last)| *last == object);
            if !(verb == "update" && is_told) {
                lines.push((verb, object));
            }
        }
        lines
    }

    /// The changes that a person would not expect of `init` and might miss: a hook of theirs that
    /// has moved, and files outside the repository.
    pub fn surprises(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for step in &self.steps {
            match step {
                Step::Rename { from, to } => {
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

    /// `path` as the user is told it: from the repository's root, if it is below that.
    pub(super) fn shown(&self, path: &Path) -> String {
        if let Some(root) = self.repo.and_then(Repo::root)
            && let Ok(relative) = path.strip_prefix(root)
        {
            return relative.display().to_string();
        }
        path.display().to_string()
    }

    /// Makes the changes.
    pub fn apply(&mut self) -> Result<()> {
        let steps = std::mem::take(&mut self.steps);
        for step in &steps {
            self.take_step(step)?;
        }
        // The caller goes on to tell the user of them.
        self.steps = steps;
        self.repo_receipts.save()?;
        self.user_receipts.save()
    }

    fn take_step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Write {
                path,
                text,
                is_executable,
                ..
            } => {
                files::write_shared(path, text.as_bytes())?;
                if *is_executable {
                    platform::make_executable(path)
                        .with_context(|| format!("cannot make {} executable", path.display()))?;
                }
            }
            Step::Remove(path) => {
                files::remove(path)?;
                self.receipts_for(path).remove_folders_above(path);
            }
            Step::Rename { from, to } => {
                std::fs::rename(from, to)
                    .with_context(|| format!("cannot move {}", from.display()))?;
            }
            Step::Config { purpose, args } => {
                let mut command = vec!["config", "--local"];
                command.extend(args.iter().map(String::as_str));
                self.run_git(&command)
                    .with_context(|| format!("cannot {purpose}"))?;
            }
            Step::RemoveFolder(folder) => {
                std::fs::remove_dir_all(folder)
                    .with_context(|| format!("cannot remove {}", folder.display()))?;
                self.repo_receipts.never_save_in(folder);
                self.user_receipts.never_save_in(folder);
            }
            Step::DeleteRef(name) => {
                self.run_git(&["update-ref", "-d", name])
                    .with_context(|| format!("cannot delete {name}"))?;
            }
            Step::Mark(path) => files::write_private(path, b"")?,
        }
        Ok(())
    }

    fn run_git(&self, args: &[&str]) -> Result<()> {
        let repo = self.repo.context("there is no repository")?;
        repo.git(args).output()?;
        Ok(())
    }
}

/// Reads a text file that we may change. Returns `None` if it does not exist.
pub(super) fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = files::read(path)? else {
        return Ok(None);
    };
    let Ok(text) = String::from_utf8(bytes) else {
        bail!("cannot read {}: it is not UTF-8", path.display());
    };
    Ok(Some(text))
}

/// `text` with `line` added, on a line of its own even if `text` lacks its last newline.
pub(super) fn with_last_line(text: &str, line: &str) -> String {
    if text.is_empty() || text.ends_with('\n') {
        format!("{text}{line}\n")
    } else {
        format!("{text}\n{line}\n")
    }
}
