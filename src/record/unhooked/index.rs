//! Says which notes have lines in a file of some name, without reading any note.
//!
//! The index is a cache in the store, and has no text. It is spread over files by a digest of the
//! name, so that one commit costs as much to look up among 100,000 notes as among 100. Each line of
//! those is about one file of one note.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fingerprint;
use crate::attribution::Print;
use crate::base::error::{self, or_warn};
use crate::base::{files, json};
use crate::capture::{Store, digest};
use crate::note::{File, Note, Notes, Tips};
use crate::repo::{Oid, Repo};

/// How many of a file's prints are kept. A note is tried if the commit adds or removes one of them.
const SAMPLES: usize = 8;
/// How many notes are read at a time, which bounds the memory.
const BATCH: usize = 4_096;
const STATE: &str = "state.json";

/// The index, as of when it was opened.
pub struct SourceIndex {
    folder: PathBuf,
    state: State,
    /// The lines that could not be written, by the name of their file.
    unsaved: HashMap<String, String>,
    /// The files that have been read.
    shards: Mutex<HashMap<String, Arc<Vec<u8>>>>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Where each notes ref was when it was last read.
    tips: Tips,
    /// The second at which the earliest turn of any note began.
    earliest: Option<i64>,
}

/// One file of one note.
pub(super) struct Listed {
    pub commit: Oid,
    /// The second at which the note's first turn began. No earlier commit has its lines.
    pub began: i64,
    pub samples: Vec<Print>,
}

impl SourceIndex {
    /// Opens the index and adds the `notes` that are new. With more than `most` of those it does
    /// nothing: a hook leaves that to a command that somebody has asked for.
    pub fn open(repo: &Repo, notes: &Notes<'_>, most: usize) -> Result<Option<Self>> {
        let folder = Store::of(repo).path("sources");
        // Built again, it has some lines twice, which does no harm.
        let state = or_warn(
            json::load(&folder.join(STATE)),
            "the index of notes is built again",
        );
        let mut index = SourceIndex {
            folder,
            state: state.flatten().unwrap_or_default(),
            unsaved: HashMap::default(),
            shards: Mutex::default(),
        };
        let tips = notes.named_tips();
        if tips == index.state.tips {
            return Ok(Some(index));
        }
        let new = notes.new_since(&index.state.tips)?;
        if new.len() > most {
            log::debug!(
                "{} notes are not indexed yet, and no hook waits for that",
                new.len()
            );
            return Ok(None);
        }
        for batch in new.chunks(BATCH) {
            index.add(repo, batch);
        }
        index.state.tips = tips;
        if let Err(error) = index.save() {
            log::warn!("the index of notes is not kept: {}", error::causes(&error));
        }
        Ok(Some(index))
    }

    /// Whether any note's work had begun at this `second`.
    pub(super) fn has_work_before(&self, second: i64) -> bool {
        self.state
            .earliest
            .is_some_and(|earliest| earliest <= second)
    }

    /// The notes with lines in a file that has the same name as `path`, in whichever folder.
    pub(super) fn listed(&self, path: &str) -> Result<Vec<Listed>> {
        let key = key_of(path);
        let shard = self.shard(shard_of(&key))?;
        let mut listed = Vec::new();
        for start in shard.find_iter(&key) {
            if let Some(line) = shard[start..].lines().next() {
                listed.extend(parse_line(&line.to_str_lossy()));
            }
        }
        Ok(listed)
    }

    fn shard(&self, name: &str) -> Result<Arc<Vec<u8>>> {
        let mut shards = self.shards.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = shards.get(name) {
            return Ok(known.clone());
        }
        let mut bytes = files::read(&self.folder.join(name))?.unwrap_or_default();
        if let Some(unsaved) = self.unsaved.get(name) {
            bytes.extend(unsaved.as_bytes());
        }
        let shard = Arc::new(bytes);
        shards.insert(name.to_owned(), Arc::clone(&shard));
        Ok(shard)
    }

    fn add(&mut self, repo: &Repo, blobs: &[(Oid, Oid)]) {
        let notes = repo.map(blobs, |repo, &(commit, blob)| {
            let mut note = Note::load(repo, commit, &[blob])?.unwrap_or_default();
            fingerprint::complete(repo, commit, &mut note)?;
            anyhow::Ok((began(&note), note.files))
        });
        for (&(commit, _), note) in blobs.iter().zip(notes) {
            match note {
                Ok((began, files)) => {
                    for file in &files {
                        self.add_file(commit, began, file);
                    }
                }
                Err(error) => log::warn!("a note is not indexed: {}", error::causes(&error)),
            }
        }
    }

    fn add_file(&mut self, commit: Oid, began: i64, file: &File) {
        let mut prints: Vec<Print> = file.printed_lines().iter().map(|one| one.print).collect();
        prints.retain(|print| print.is_significant());
        if prints.is_empty() {
            prints.extend(file.removed_prints());
        }
        if prints.is_empty() {
            return;
        }
        let key = key_of(&file.path);
        let lines = self.unsaved.entry(shard_of(&key).to_owned()).or_default();
        // Writing to a string cannot fail.
        _ = write!(lines, "{key} {commit} {began} ");
        for print in prints.iter().step_by(prints.len().div_ceil(SAMPLES).max(1)) {
            print.write(lines);
        }
        lines.push('\n');
        if !self.has_work_before(began) {
            self.state.earliest = Some(began);
        }
    }

    /// The state comes last, so that a run which is cut short is done again.
    fn save(&mut self) -> Result<()> {
        for name in Vec::from_iter(self.unsaved.keys().cloned()) {
            files::append_lines(
                &self.folder.join(&name),
                self.unsaved[&name].trim_end_matches('\n').as_bytes(),
            )?;
            self.unsaved.remove(&name);
        }
        files::write_private(&self.folder.join(STATE), &serde_json::to_vec(&self.state)?)
    }
}

/// The second at which the first turn of `note` began, or else at which the note was written.
pub(super) fn began(note: &Note) -> i64 {
    let turns = note
        .interactions
        .iter()
        .filter_map(|turn| turn.timestamp.as_ref());
    let times = turns
        .chain([&note.timestamp])
        .filter_map(|time| time.parse::<Timestamp>().ok());
    times.min().map_or(0, Timestamp::as_second)
}

/// A file is listed by its name alone, since a branch may move it to another folder.
fn key_of(path: &str) -> String {
    digest(path.rsplit('/').next().unwrap_or(path))
}

fn shard_of(key: &str) -> &str {
    &key[..2]
}

/// A line that a crash has torn gives `None`.
fn parse_line(line: &str) -> Option<Listed> {
    let mut fields = line.split(' ').skip(1);
    Some(Listed {
        commit: Oid::parse(fields.next()?)?,
        began: fields.next()?.parse().ok()?,
        samples: Print::parse_all(fields.next()?),
    })
}
