//! Parses the blob of a note.

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;

use super::Note;
use crate::base::json;

impl Note {
    /// No note is read or written above this size.
    pub const MAX_BYTES: usize = 32 << 20;

    /// Parses a blob. Git's own merging of notes joins their texts, so it may hold several: they
    /// are merged.
    pub fn parse(bytes: &[u8]) -> Result<Note> {
        if let Ok(note) = Self::parse_one(bytes) {
            return Ok(note);
        }
        let notes = json::documents(bytes)
            .into_iter()
            .map(Self::parse_one)
            .collect::<Result<Vec<_>>>()?;
        notes
            .into_iter()
            .reduce(Note::merge)
            .context("the note is empty")
    }

    fn parse_one(bytes: &[u8]) -> Result<Note> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        ensure!(
            json::without_bom(bytes)
                .trim_ascii_start()
                .starts_with(b"{"),
            "it is not a JSON object"
        );
        let mut parsed = json::parse::<Note>(bytes);
        if let Ok(note) = &mut parsed {
            note.renumber_flat_form();
        }
        // A later format may give known fields other shapes, and its version is then the better
        // complaint.
        match parsed
            .as_ref()
            .map(|note| note.v)
            .or_else(|_| json::parse(bytes).map(|note: Versioned| note.v))
        {
            Ok(0) => bail!("it has no version"),
            Ok(version) if version > Note::VERSION => {
                bail!(
                    "it has format version {version}, and this release reads {}: upgrade git-agentnote",
                    Note::VERSION
                )
            }
            _ => parsed.map(Note::upgraded),
        }
    }
}
