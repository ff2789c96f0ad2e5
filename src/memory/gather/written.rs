//! Indexes what is written in files: documents, and the logbook.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::{renew, renew_one};
use crate::base::json;
use crate::base::words::shortened;
use crate::logbook;
use crate::memory::documents::{self, Document};
use crate::memory::index::Index;
use crate::memory::parts;
use crate::memory::piece::{LONGEST_TEXT, Piece, Source};
use crate::memory::store::Memories;
use crate::redact::Redactor;
use crate::repo::Repo;

/// Each document is an origin.
pub(super) fn refresh_documents(index: &Index, memories: &Memories<'_>) -> Result<()> {
    let documents = documents::all(memories)?;
    let mut stamps = BTreeMap::new();
    for document in &documents {
        let stamp = format!("{} {}", document.collection, document.stamp);
        stamps.insert(document.name.clone(), stamp);
    }
    renew(index, "document ", stamps, |name| {
        let document = documents.iter().find(|document| document.name == name);
        Ok(document.map_or(Vec::new(), |document| parts(document, &memories.redactor)))
    })
}

/// A document that is gone, too large or unreadable has no parts, and the search goes on.
fn parts(document: &Document, redactor: &Redactor) -> Vec<Piece> {
    if documents::stamp(&document.path).is_none() {
        return Vec::new();
    }
    let name = &document.name;
    let bytes = match std::fs::read(&document.path) {
        Ok(bytes) => bytes,
        Err(error) => {
            log::warn!("{name} is not searched: {error}");
            return Vec::new();
        }
    };
    let mut pieces = Vec::new();
    for part in parts::parts(&String::from_utf8_lossy(json::without_bom(&bytes))) {
        let text = shortened(&format!("{}\n{}", part.heading, part.text), LONGEST_TEXT);
        let place = format!("{name}:{}", part.line);
        pieces.push(Piece {
            text: redactor.redact(&text),
            source: Source::Document,
            id: place.clone(),
            citation: place,
            paths: vec![name.clone()],
            labels: vec![document.collection.clone()],
            ..Piece::default()
        });
    }
    pieces
}

/// An entry can correct one in any file, so the whole logbook is one origin.
pub(super) fn refresh_logbook(index: &Index, repo: &Repo) -> Result<()> {
    let logbook = find_logbook(repo);
    let mut stamp = blake3::Hasher::new();
    if let Some(logbook) = &logbook {
        for path in logbook.journal_paths() {
            let file_stamp = documents::stamp(&logbook.root.join(&path));
            stamp.update(format!("{path:?} {file_stamp:?}").as_bytes());
        }
    }
    renew_one(index, "logbook", stamp.finalize().to_string(), || {
        logbook.as_ref().map_or(Ok(Vec::new()), entries)
    })
}

fn find_logbook(repo: &Repo) -> Option<logbook::Source<'_>> {
    let folder = repo.config(crate::config::LOGBOOK_KEY).unwrap_or_default();
    let logbook = logbook::Source::above(Some(repo), &repo.root()?.join(folder))?;
    logbook.repo.is_some().then_some(logbook)
}

fn entries(logbook: &logbook::Source<'_>) -> Result<Vec<Piece>> {
    let journals = logbook.journals()?;
    let corrected = logbook::corrected(&journals);
    let mut pieces = Vec::new();
    for journal in &journals {
        let file = logbook.in_repository(&journal.path);
        for entry in &journal.entries {
            let lines: Vec<&str> = journal
                .text
                .lines()
                .take(entry.last_line)
                .skip(entry.heading_line.saturating_sub(1))
                .filter(|line| !line.is_empty())
                .collect();
            let place = format!("{file}:{}", entry.heading_line);
            pieces.push(Piece {
                text: shortened(lines.join("\n").trim_start_matches('#'), LONGEST_TEXT),
                source: Source::Logbook,
                citation: place.clone(),
                id: place,
                paths: entry
                    .citations()
                    .iter()
                    .map(|citation| logbook.in_repository(citation.file))
                    .collect(),
                remark: corrected
                    .contains(&entry.key)
                    .then(|| "a later entry corrects it".to_owned()),
                time: end_of_day(&entry.heading),
                ..Piece::default()
            });
        }
    }
    Ok(pieces)
}

/// The last moment of the day that `heading` starts with, so that `--since` any time of that day
/// keeps the entry. A heading with no date is for `logbook check` to report.
fn end_of_day(heading: &str) -> Option<Timestamp> {
    let day: Date = heading.trim_start().get(..10)?.parse().ok()?;
    TimeZone::system().to_timestamp(day.at(23, 59, 59, 0)).ok()
}
