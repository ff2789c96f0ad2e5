//! Copies of the versions of files that git does not have, named by their contents.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::chunks::{self, LIST_ENDING};
use super::version::{Version, content_name};
use crate::attribution::Text;
use crate::base::error::or_warn;
use crate::base::files;
use crate::repo::Repo;

/// The snapshots of one store.
pub struct Snapshots {
    folder: PathBuf,
}

impl Snapshots {
    pub(super) fn in_store(store_folder: &Path) -> Self {
        Snapshots {
            folder: store_folder.join("snapshots"),
        }
    }

    /// Takes a snapshot of `bytes`.
    pub fn take(&self, bytes: &[u8]) -> Result<Version> {
        self.keep(Version::of_bytes(bytes), bytes)
    }

    /// Takes a snapshot of a file on disk.
    pub(super) fn take_file(&self, file: &Path) -> Result<Version> {
        let (version, bytes) = Version::of_file(file)?;
        self.keep(version, &bytes)
    }

    /// The lines of a version, unless it has none or they are lost. Attribution goes on without
    /// those, and the log says why.
    pub fn text(&self, repo: &Repo, version: &Version) -> Option<Text> {
        let read = self.read_text(repo, version);
        let read = read.with_context(|| format!("cannot read {version:?}"));
        or_warn(read, "the lines of a version are lost")?
    }

    /// The snapshots whose text `is_secret`.
    pub fn holding(&self, is_secret: impl Fn(&str) -> bool) -> Result<Vec<Version>> {
        let mut found = Vec::new();
        for file_name in self.file_names() {
            let name = file_name.trim_end_matches(LIST_ENDING);
            if let Some(bytes) = self.contents(name)?
                && is_secret(&String::from_utf8_lossy(&bytes))
            {
                found.push(Version::Snapshot(name.to_owned()));
            }
        }
        Ok(found)
    }

    /// Removes the snapshots of `versions`.
    pub(super) fn remove(&self, versions: &[Version]) -> Result<()> {
        let mut pieces = BTreeSet::new();
        for name in versions.iter().filter_map(Version::snapshot_name) {
            pieces.extend(self.pieces_of(name)?);
            files::remove(&self.folder.join(name))?;
            files::remove(&self.folder.join(list_name(name)))?;
        }
        // A text may lie across two pieces, so all go. But those that another snapshot has must stay.
        for file_name in self.file_names() {
            if let Some(name) = file_name.strip_suffix(LIST_ENDING) {
                for piece in self.pieces_of(name)? {
                    pieces.remove(&piece);
                }
            }
        }
        for piece in pieces {
            files::remove(&self.folder.join(piece))?;
        }
        Ok(())
    }

    /// The names of the pieces of the snapshot called `name`, if it is kept in pieces.
    pub(super) fn pieces_of(&self, name: &str) -> Result<Vec<String>> {
        let Some(list) = files::read(&self.folder.join(list_name(name)))? else {
            return Ok(Vec::new());
        };
        let list = String::from_utf8_lossy(&list);
        Ok(list.lines().map(str::to_owned).collect())
    }

    fn read_text(&self, repo: &Repo, version: &Version) -> Result<Option<Text>> {
        match version {
            Version::Absent => Ok(Some(Text::default())),
            Version::Snapshot(name) => {
                let bytes = self.contents(name)?.context("it has expired")?;
                // After a power cut a file can have its name and not its contents.
                ensure!(content_name(&bytes) == *name, "it is damaged");
                Ok(Some(Text::new(bytes)))
            }
            Version::Blob(id) => {
                let bytes = repo.blob_within(*id, Text::MAX_BYTES)?;
                Ok(bytes.and_then(Text::checked))
            }
            Version::Opaque(_) | Version::Unknown => Ok(None),
        }
    }

    /// The contents of the snapshot called `name`, as far as they are there.
    fn contents(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if let Some(whole) = files::read(&self.folder.join(name))? {
            return Ok(Some(whole));
        }
        let pieces = self.pieces_of(name)?;
        if pieces.is_empty() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        for piece in &pieces {
            if let Some(part) = files::read(&self.folder.join(piece))? {
                bytes.extend(part);
            }
        }
        Ok(Some(bytes))
    }

    fn file_names(&self) -> impl Iterator<Item = String> {
        files::list(&self.folder).map(|file| file.file_name().to_string_lossy().into_owned())
    }

    fn keep(&self, version: Version, bytes: &[u8]) -> Result<Version> {
        let Some(name) = version.snapshot_name() else {
            return Ok(version);
        };
        if bytes.len() < chunks::SMALLEST_CUT {
            self.keep_file(name, bytes)?;
            return Ok(version);
        }
        let mut list = String::new();
        for piece in chunks::cut(bytes) {
            let piece_name = content_name(piece);
            self.keep_file(&piece_name, piece)?;
            list.extend([&piece_name, "\n"]);
        }
        self.keep_file(&list_name(name), list.as_bytes())?;
        Ok(version)
    }

    fn keep_file(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        // One that is there already is touched, so that it does not expire before the edit is read.
        if let Ok(known) = std::fs::OpenOptions::new().write(true).open(&path)
            && known.set_modified(SystemTime::now()).is_ok()
        {
            return Ok(());
        }
        files::write_private(&path, bytes)
    }
}

/// The file that lists the pieces of the snapshot called `name`.
fn list_name(name: &str) -> String {
    format!("{name}{LIST_ENDING}")
}
