//! Where an agent's transcripts are, and the records in them.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use memchr::memmem::Finder;

use super::lines::{self, Form, Wanted};
use super::rewind::Link;
use crate::agents::{Record, SessionId};
use crate::base::files;
use crate::base::json::Value;

/// Says what the lines of one transcript mean.
///
/// It may remember earlier lines, such as a call whose result is yet to come. But reading can start
/// at any turn, so it must also do without them.
pub trait Dialect {
    /// Adds the records of `line` to `records`.
    fn read(&mut self, line: &Value, records: &mut Vec<Record>);
}

/// How an agent's transcripts are found and read.
pub struct Transcripts {
    /// The agent's own folders. A payload can name any file, and none outside these is read.
    pub(in crate::agents) folders: Vec<PathBuf>,
    /// The folder in each below which transcripts are written, unless much else is written there.
    pub(in crate::agents) below: Option<&'static str>,
    /// The sessions in one of the folders.
    pub(in crate::agents) list: fn(&Path) -> Vec<Files>,
    /// Makes the reader of one file.
    pub(in crate::agents) dialect: fn() -> Box<dyn Dialect>,
    /// What a turn is read from.
    pub(in crate::agents) for_turns: Wanted,
    /// What tokens are counted from.
    pub(in crate::agents) for_counts: Wanted,
    /// Whether a response has the same id wherever it is repeated, and no other session's has that
    /// id.
    pub has_unique_ids: bool,
    /// What the agent writes once a turn is whole, if only its transcript has the reply and that is
    /// written a moment after the hook.
    pub(in crate::agents) end_mark: Option<&'static str>,
    /// How a line ties the conversation together, as far as a rewind is concerned.
    pub(in crate::agents) link: fn(&[u8]) -> Option<Link>,
    /// Whether its commits are recorded from a transcript where its hooks have not run.
    pub(in crate::agents) stand_in_for_hooks: bool,
    /// Whether a transcript shows what edit tools wrote. Only then can `import` use it.
    pub show_edits: bool,
}

/// The transcripts of one session.
pub struct Files {
    /// The session's own, and then its subagents'.
    pub paths: Vec<PathBuf>,
    /// The session's folder, where the transcript does not say.
    pub cwd: Option<PathBuf>,
}

impl From<PathBuf> for Files {
    fn from(path: PathBuf) -> Self {
        Files {
            paths: vec![path],
            cwd: None,
        }
    }
}

impl Files {
    /// Whether the agent has put the session away, and will not add to it.
    pub fn is_archived(&self) -> bool {
        self.paths
            .iter()
            .all(|path| Form::of(path) == Form::Compressed)
    }

    /// Whether a line names one of the `folders`. Far cheaper than reading the session.
    pub fn mention(&self, folders: &[PathBuf]) -> Result<bool> {
        let mut finders = Vec::new();
        for folder in folders {
            let quoted = serde_json::to_string(&folder.to_string_lossy())?;
            finders.push(Finder::new(quoted.trim_matches('"')).into_owned());
        }
        let mut is_found = false;
        for path in &self.paths {
            lines::each_line(path, 0, |_, line| {
                is_found |= finders.iter().any(|finder| finder.find(line).is_some());
                if is_found {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })?;
        }
        Ok(is_found)
    }
}

/// The line that a record is from.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub offset: u64,
    /// The start of 1970, if it has no time.
    pub time: Timestamp,
}

impl Transcripts {
    /// Transcripts `below` the agent's `folder`, of which every line is read whole.
    pub(in crate::agents) fn new<D: Dialect + Default + 'static>(
        folder: PathBuf,
        below: &'static str,
        list: fn(&Path) -> Vec<Files>,
    ) -> Self {
        Transcripts {
            folders: vec![folder],
            below: Some(below),
            list,
            dialect: || Box::new(D::default()),
            for_turns: Wanted::default(),
            for_counts: Wanted::default(),
            has_unique_ids: false,
            end_mark: None,
            link: |_| None,
            stand_in_for_hooks: false,
            show_edits: true,
        }
    }

    /// The folders in which transcripts appear and grow.
    pub fn growing(&self) -> Vec<PathBuf> {
        let Some(below) = self.below else {
            return Vec::new();
        };
        self.folders
            .iter()
            .map(|folder| folder.join(below))
            .collect()
    }

    /// The sessions on this machine.
    pub fn sessions(&self) -> Vec<Files> {
        self.folders
            .iter()
            .flat_map(|folder| (self.list)(folder))
            .collect()
    }

    /// The transcript to record the commits of `session` from, where its hooks did not run.
    pub fn in_place_of_hooks(&self, session: &SessionId) -> Option<Files> {
        if !self.stand_in_for_hooks {
            return None;
        }
        let ending = format!("-{session}.jsonl");
        self.sessions().into_iter().rfind(|files| {
            files
                .paths
                .iter()
                .any(|path| path.to_string_lossy().ends_with(&ending))
        })
    }

    /// Visits the time and the records of each finished line from `offset` on, and returns where it
    /// stopped.
    pub fn follow(
        &self,
        path: &Path,
        offset: u64,
        mut visit: impl FnMut(Timestamp, Vec<Record>),
    ) -> Result<u64> {
        let mut dialect = (self.dialect)();
        lines::each_value(path, offset, self.for_turns, |_, value| {
            let mut records = Vec::new();
            dialect.read(value, &mut records);
            visit(time_of(value), records);
            ControlFlow::Continue(())
        })
    }

    /// Visits at least the records that counting tokens needs, and spends little on the others.
    pub fn counts(&self, path: &Path, mut visit: impl FnMut(Timestamp, Record)) -> Result<()> {
        self.each_wanted(path, 0, self.for_counts, |line, record| {
            visit(line.time, record);
            ControlFlow::Continue(())
        })?;
        Ok(())
    }

    /// Visits each record from `offset` on, and returns the offset of the line that it stopped at.
    pub(super) fn each(
        &self,
        path: &Path,
        offset: u64,
        visit: impl FnMut(Line, Record) -> ControlFlow<()>,
    ) -> Result<u64> {
        self.each_wanted(path, offset, self.for_turns, visit)
    }

    fn each_wanted(
        &self,
        path: &Path,
        offset: u64,
        wanted: Wanted,
        mut visit: impl FnMut(Line, Record) -> ControlFlow<()>,
    ) -> Result<u64> {
        let mut dialect = (self.dialect)();
        let mut records = Vec::new();
        lines::each_value(path, offset, wanted, |offset, value| {
            let line = Line {
                offset,
                time: time_of(value),
            };
            dialect.read(value, &mut records);
            records.drain(..).try_for_each(|record| visit(line, record))
        })
    }
}

/// The time of a line: `timestamp` as text, or `ts` in milliseconds.
fn time_of(line: &Value) -> Timestamp {
    let time = match (line["timestamp"].as_str(), line["ts"].as_i64()) {
        (Some(text), _) => text.parse(),
        (None, millisecond) => Timestamp::from_millisecond(millisecond.unwrap_or(0)),
    };
    time.unwrap_or(Timestamp::UNIX_EPOCH)
}

/// The `.jsonl` files that are `depth` folders below `folder`, in order.
pub fn logs_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    files_below(folder, depth, &[".jsonl"])
}

/// The files that are `depth` folders below `folder` and have one of the `endings`, in order.
pub fn files_below(folder: &Path, depth: usize, endings: &[&str]) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = files::list(folder).map(|entry| entry.path()).collect();
    entries.sort_unstable();
    if let Some(depth) = depth.checked_sub(1) {
        let deeper = entries
            .iter()
            .map(|entry| files_below(entry, depth, endings));
        return deeper.flatten().collect();
    }
    entries.retain(|path| {
        let name = path.as_os_str().as_encoded_bytes();
        endings
            .iter()
            .any(|ending| name.ends_with(ending.as_bytes()))
    });
    entries
}
