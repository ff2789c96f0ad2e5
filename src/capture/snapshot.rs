//! Versions of files. Those that git does not have are kept as snapshots, named by their contents.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Store;
use super::chunks::{self, LIST_ENDING};
use crate::attribution::Text;
use crate::base::{error, files};
use crate::repo::{Entry, Oid, Repo};

/// What a file held at some moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    /// There was no file.
    Absent,
    /// Text that is in a snapshot of this name.
    Snapshot(String),
    /// Something that git has.
    Blob(Oid),
    /// Something that has no lines or too many. The name tells it from others, and nothing is
    /// stored.
    Opaque(String),
    /// Nobody looked.
    Unknown,
}

impl Version {
    /// What a tree has.
    pub fn of_entry(entry: Option<Entry>) -> Self {
        match entry {
            None => Version::Absent,
            Some(entry) if entry.is_file() => Version::Blob(entry.id),
            Some(entry) => Version::Opaque(entry.id.to_string()),
        }
    }

    /// Reads a file on disk, and stores nothing. A symlink is not followed.
    pub fn of_file(file: &Path) -> Result<(Self, Vec<u8>)> {
        let Ok(meta) = std::fs::symlink_metadata(file) else {
            return Ok((Version::Absent, Vec::new()));
        };
        let mut bytes = Vec::new();
        if !meta.is_file() || meta.len() > Text::MAX_BYTES as u64 {
            let target = std::fs::read_link(file).ok();
            return Ok((
                Version::Opaque(name(format!("{} {target:?}", meta.len()).as_bytes())),
                bytes,
            ));
        }
        bytes.reserve(meta.len() as usize + 1);
        std::fs::File::open(file)
            .and_then(|file| {
                file.take(Text::MAX_BYTES as u64 + 1)
                    .read_to_end(&mut bytes)
            })
            .with_context(|| format!("cannot read {}", file.display()))?;
        Ok((Self::of_bytes(&bytes), bytes))
    }

    /// The version that `bytes` are. Nothing is stored.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        if Text::accepts(bytes) {
            Version::Snapshot(name(bytes))
        } else {
            Version::Opaque(name(bytes))
        }
    }

    /// The name of its snapshot, if it has one.
    pub fn snapshot_name(&self) -> Option<&str> {
        if let Version::Snapshot(name) = self {
            Some(name)
        } else {
            None
        }
    }
}

impl Store {
    /// The lines of a version, unless it has none or they are lost. Attribution goes on without
    /// those, and the log says why.
    pub fn text(&self, repo: &Repo, version: &Version) -> Option<Text> {
        let read = match version {
            Version::Absent => Ok(Some(Text::default())),
            Version::Snapshot(name) => self.read_snapshot(name).map(Some),
            Version::Blob(id) => repo
                .blob_within(*id, Text::MAX_BYTES)
                .map(|bytes| Text::checked(bytes?)),
            Version::Opaque(_) | Version::Unknown => Ok(None),
        };
        read.unwrap_or_else(|error| {
            log::warn!(
                "the lines of {version:?} are lost: {}",
                error::causes(&error)
            );
            None
        })
    }

    fn read_snapshot(&self, expected: &str) -> Result<Text> {
        let bytes = self.snapshot_bytes(expected)?.context("it has expired")?;
        // After a power cut a file can have its name and not its contents.
        ensure!(name(&bytes) == expected, "it is damaged");
        Ok(Text::new(bytes))
    }

    /// The contents of the snapshot called `name`, as far as they are there.
    pub(super) fn snapshot_bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if let Some(whole) = files::read(&self.snapshot_path(name))? {
            return Ok(Some(whole));
        }
        let pieces = self.pieces_of(name)?;
        let mut bytes = Vec::new();
        for piece in &pieces {
            bytes.extend(files::read(&self.snapshot_path(piece))?.unwrap_or_default());
        }
        Ok((!pieces.is_empty()).then_some(bytes))
    }

    /// The names of the pieces of the snapshot called `name`, if it is kept in pieces.
    pub(super) fn pieces_of(&self, name: &str) -> Result<Vec<String>> {
        let list = files::read(&self.snapshot_path(&format!("{name}{LIST_ENDING}")))?;
        let list = String::from_utf8_lossy(list.as_deref().unwrap_or_default());
        Ok(list.lines().map(str::to_owned).collect())
    }

    /// Takes a snapshot of a file on disk.
    pub(super) fn snapshot_file(&self, file: &Path) -> Result<Version> {
        let (version, bytes) = Version::of_file(file)?;
        self.keep(version, &bytes)
    }

    /// Takes a snapshot of `bytes`.
    pub fn snapshot(&self, bytes: &[u8]) -> Result<Version> {
        self.keep(Version::of_bytes(bytes), bytes)
    }

    fn keep(&self, version: Version, bytes: &[u8]) -> Result<Version> {
        let Some(whole) = version.snapshot_name() else {
            return Ok(version);
        };
        if bytes.len() < chunks::SMALLEST_CUT {
            self.keep_file(whole, bytes)?;
            return Ok(version);
        }
        let mut list = String::new();
        for piece in chunks::cut(bytes) {
            let piece_name = name(piece);
            self.keep_file(&piece_name, piece)?;
            list.extend([&piece_name, "\n"]);
        }
        self.keep_file(&format!("{whole}{LIST_ENDING}"), list.as_bytes())?;
        Ok(version)
    }

    fn keep_file(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.snapshot_path(name);
        // One that is there already is touched, so that it does not expire before the edit is read.
        let known = std::fs::OpenOptions::new().write(true).open(&path);
        match known.and_then(|file| file.set_modified(SystemTime::now())) {
            Ok(()) => Ok(()),
            Err(_) => files::write_private(&path, bytes),
        }
    }

    pub(super) fn snapshot_path(&self, name: &str) -> PathBuf {
        self.path("snapshots").join(name)
    }
}

fn name(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
