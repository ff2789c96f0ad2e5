//! Remembers what files held before `init`, so that `deinit` can restore them byte for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::{error, files, json};

/// The record of what we have written in one place: a repository, or the user's home.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Receipts {
    files: BTreeMap<String, Receipt>,
    /// The folders that we made.
    folders: BTreeSet<String>,
    /// For each hooks folder outside any repository, the repositories that rely on our hooks in it.
    users: BTreeMap<String, BTreeSet<String>>,
    /// Where these are saved. With no home, the user's are not.
    #[serde(skip)]
    path: Option<PathBuf>,
}

/// The record of one file that we have written.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    /// The text that it had before we first wrote to it. `None`, if we created it.
    before: Option<String>,
    /// The hash of what we wrote. If the file no longer has it, somebody has changed it since.
    after: String,
}

/// What a file was before we first wrote to it.
pub(super) enum Original {
    /// We have no receipt, or somebody has changed the file since. Going back would lose their work.
    Unknown,
    /// We created it.
    Absent,
    /// It had this text.
    Text(String),
}

impl Original {
    /// The text to go back to, which is `fallback` where that is unknown. `None` is no file.
    pub(super) fn or(self, fallback: Option<&str>) -> Option<String> {
        match self {
            Original::Unknown => fallback.map(str::to_owned),
            Original::Absent => None,
            Original::Text(text) => Some(text),
        }
    }
}

impl Receipt {
    /// The record of writing `after` over `before`.
    pub(super) fn new(before: Option<String>, after: &str) -> Self {
        Receipt {
            before,
            after: hash(after),
        }
    }

    /// Whether `current` is what we wrote.
    pub(super) fn matches(&self, current: &str) -> bool {
        self.after == hash(current)
    }

    /// What to go back to from `current`.
    pub(super) fn original(&self, current: Option<&str>) -> Original {
        if !current.is_some_and(|current| self.matches(current)) {
            return Original::Unknown;
        }
        match &self.before {
            Some(text) => Original::Text(text.clone()),
            None => Original::Absent,
        }
    }
}

impl Receipts {
    /// Reads those in `folder`. Without them `deinit` still takes our lines out of each file, so a
    /// damaged record stops nothing.
    pub(super) fn load(folder: Option<PathBuf>) -> Self {
        let Some(folder) = folder else {
            return Receipts::default();
        };
        let path = folder.join("installed.json");
        let mut receipts = Self::read(&path).unwrap_or_else(|error| {
            log::warn!("{} is not used: {}", path.display(), error::causes(&error));
            Receipts::default()
        });
        receipts.path = Some(path);
        receipts
    }

    fn read(path: &Path) -> Result<Self> {
        match files::read(path)? {
            Some(bytes) => Ok(json::parse(&bytes)?),
            None => Ok(Receipts::default()),
        }
    }

    pub(super) fn save(&mut self) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        self.users.retain(|_, users| !users.is_empty());
        if self.files.is_empty() && self.users.is_empty() {
            return files::remove(path);
        }
        files::write_private(path, &serde_json::to_vec(self)?)
    }

    /// Makes [`Receipts::save`] do nothing if it would bring the removed `folder` back.
    pub(super) fn never_save_in(&mut self, folder: &Path) {
        self.path.take_if(|path| path.starts_with(folder));
    }

    pub(super) fn get(&self, file: &Path) -> Option<&Receipt> {
        self.files.get(&key(file))
    }

    pub(super) fn take(&mut self, file: &Path) -> Option<Receipt> {
        self.files.remove(&key(file))
    }

    /// Keeps `receipt`, and takes the folders above `file` that do not exist yet for ours.
    pub(super) fn add(&mut self, file: &Path, receipt: Receipt) {
        self.files.insert(key(file), receipt);
        for folder in file.ancestors().skip(1) {
            if folder.exists() {
                break;
            }
            self.folders.insert(key(folder));
        }
    }

    /// Removes the folders above `file` that we made, as far as they are empty.
    pub(super) fn remove_folders_above(&mut self, file: &Path) {
        for folder in file.ancestors().skip(1) {
            // Removing fails for a folder that holds anything, which is the test that we want.
            if !self.folders.contains(&key(folder)) || std::fs::remove_dir(folder).is_err() {
                break;
            }
            self.folders.remove(&key(folder));
        }
    }

    /// Records that the repository at `git_dir` relies on our hooks in `folder`.
    pub(super) fn join(&mut self, folder: &Path, git_dir: &Path) {
        self.users_of(folder).insert(key(git_dir));
    }

    /// Records that it no longer does. Returns whether another repository still does.
    pub(super) fn leave(&mut self, folder: &Path, git_dir: &Path) -> bool {
        let users = self.users_of(folder);
        users.remove(&key(git_dir));
        !users.is_empty()
    }

    /// The repositories that rely on `folder`. One that was deleted never ran `deinit`.
    fn users_of(&mut self, folder: &Path) -> &mut BTreeSet<String> {
        let users = self.users.entry(key(folder)).or_default();
        users.retain(|git_dir| Path::new(git_dir).exists());
        users
    }
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}
