//! What a file held at some moment, by a name that follows from its contents.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::attribution::Text;
use crate::repo::{Entry, Oid};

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
        if !meta.is_file() || meta.len() > Text::MAX_BYTES as u64 {
            // Only a symlink has a target.
            let target = std::fs::read_link(file).ok();
            let description = format!("{} {target:?}", meta.len());
            return Ok((
                Version::Opaque(content_name(description.as_bytes())),
                Vec::new(),
            ));
        }
        let unreadable = || format!("cannot read {}", file.display());
        let opened = std::fs::File::open(file).with_context(unreadable)?;
        let mut bytes = Vec::with_capacity(meta.len() as usize + 1);
        // The file may grow meanwhile.
        opened
            .take(Text::MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .with_context(unreadable)?;
        Ok((Self::of_bytes(&bytes), bytes))
    }

    /// The version that `bytes` are. Nothing is stored.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        if Text::accepts(bytes) {
            Version::Snapshot(content_name(bytes))
        } else {
            Version::Opaque(content_name(bytes))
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

/// The name that a snapshot of `bytes` has.
pub(super) fn content_name(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
