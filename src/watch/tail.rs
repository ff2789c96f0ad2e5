//! Follows one transcript as it grows.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;

use super::meter::Meter;
use crate::agents::{Record, Transcripts};
use crate::base::clock;

/// How many of the last bytes that were read are kept, to know the file again by.
const MARK_LENGTH: u64 = 512;

/// One transcript, and how far it has been read.
pub(super) struct Tail {
    pub path: PathBuf,
    /// The responses in what has been read.
    pub meter: Meter,
    /// The first byte that has not been read.
    offset: u64,
    /// The bytes before `offset`. If they change, the file has been cut or replaced. There are none
    /// if that happened during a read.
    mark: Option<Vec<u8>>,
    /// What the file was like at the last read, if it was there.
    stat: Option<Stat>,
}

/// What shows that a file has changed, without a read.
#[derive(Clone, Copy, PartialEq)]
struct Stat {
    size: u64,
    modified: SystemTime,
}

/// What has happened to a file since it was read, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Growth {
    None,
    /// What was read is still there, and more may follow it.
    Grown,
    /// What was read is gone, so the file must be read from its start.
    Replaced,
}

impl Tail {
    pub(super) fn new(path: PathBuf, transcripts: &Transcripts) -> Self {
        Tail {
            path,
            meter: Meter::new(transcripts.has_unique_ids),
            offset: 0,
            mark: Some(Vec::new()),
            stat: None,
        }
    }

    pub(super) fn growth(&self) -> Growth {
        if self.mark.is_none() {
            Growth::Replaced
        } else if self.current_stat() == self.stat {
            Growth::None
        } else if self.mark_at(self.offset) == self.mark {
            Growth::Grown
        } else {
            Growth::Replaced
        }
    }

    /// Meters the new lines, and calls `visit` with the time and the records of each.
    pub(super) fn read(
        &mut self,
        transcripts: &Transcripts,
        mut visit: impl FnMut(Timestamp, Vec<Record>),
    ) {
        self.stat = self.current_stat();
        let modified = self
            .stat
            .and_then(|stat| Timestamp::try_from(stat.modified).ok())
            .unwrap_or(Timestamp::UNIX_EPOCH);
        let followed = transcripts.follow(&self.path, self.offset, |time, records| {
            // A line with no time gets the file's. One from the future would never fall silent.
            let time = if time == Timestamp::UNIX_EPOCH {
                modified
            } else {
                time.min(clock::now())
            };
            for record in &records {
                self.meter.add(time, record);
            }
            visit(time, records);
        });
        let end = match followed {
            Ok(end) => end,
            Err(error) => {
                log::warn!("cannot follow {}: {error:#}", self.path.display());
                self.offset
            }
        };
        // The old mark is checked last, so that a replacement at any point of this read shows.
        let new_mark = self.mark_at(end);
        let is_same_file = self.mark_at(self.offset) == self.mark;
        self.mark = if is_same_file { new_mark } else { None };
        self.offset = end;
    }

    /// Returns nothing if the path is no file now. Agents delete transcripts, so that is no
    /// failure.
    fn current_stat(&self) -> Option<Stat> {
        let meta = fs::metadata(&self.path).ok()?;
        if !meta.is_file() {
            return None;
        }
        Some(Stat {
            size: meta.len(),
            modified: meta.modified().ok()?,
        })
    }

    /// Returns the bytes before `offset`, unless the file does not reach so far.
    fn mark_at(&self, offset: u64) -> Option<Vec<u8>> {
        match read_before(&self.path, offset) {
            Ok(bytes) => Some(bytes),
            Err(error) => {
                log::debug!("{} is cut or gone: {error}", self.path.display());
                None
            }
        }
    }
}

fn read_before(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let length = offset.min(MARK_LENGTH);
    let mut bytes = vec![0; length as usize];
    if length > 0 {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset - length))?;
        file.read_exact(&mut bytes)?;
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_replaced_at_any_point_of_a_read_is_read_anew() {
        let transcripts = crate::agents::find("claude")
            .ok()
            .and_then(|agent| agent.transcripts())
            .unwrap();
        let line = |text: &str| {
            format!(
                "{}\n",
                serde_json::json!({"type": "user", "message": {"content": text}})
            )
        };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        let write = |text: &str| std::fs::write(&path, text).unwrap();
        for new in [String::new(), line("New"), line("Much longer").repeat(9)] {
            for is_before in [true, false] {
                let mut tail = Tail::new(path.clone(), &transcripts);
                write(&line("The first"));
                tail.read(&transcripts, |_, _| {});
                write(&(line("The first") + &line("The second")));
                assert_eq!(tail.growth(), Growth::Grown);
                if is_before {
                    write(&new);
                }
                tail.read(&transcripts, |_, _| write(&new));
                assert_eq!(tail.growth(), Growth::Replaced, "{new}");
            }
        }
    }
}
