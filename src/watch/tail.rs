//! Follows one transcript as it grows.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;

use super::meter::Meter;
use crate::agents::{Record, Transcripts};
use crate::base::clock;

pub(super) struct Tail {
    pub path: PathBuf,
    pub meter: Meter,
    offset: u64,
    /// The bytes before `offset`. If they change, the file has been cut or replaced. None if that
    /// happened in a read.
    mark: Option<Vec<u8>>,
    stat: Option<(u64, SystemTime)>,
}

/// What has happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Growth {
    None,
    Grown,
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
        match self.mark {
            Some(_) if self.stat() == self.stat => Growth::None,
            Some(_) if self.bytes_before(self.offset) == self.mark => Growth::Grown,
            _ => Growth::Replaced,
        }
    }

    /// Counts the new lines, and visits each with its time.
    pub(super) fn read(
        &mut self,
        transcripts: &Transcripts,
        mut visit: impl FnMut(Timestamp, Vec<Record>),
    ) {
        self.stat = self.stat();
        let modified = self
            .stat
            .and_then(|(_, time)| Timestamp::try_from(time).ok())
            .unwrap_or_default();
        let read = transcripts.follow(&self.path, self.offset, |time, records| {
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
        let end = read.unwrap_or(self.offset);
        self.mark = self
            .bytes_before(end)
            .filter(|_| self.bytes_before(self.offset) == self.mark);
        self.offset = end;
    }

    fn stat(&self) -> Option<(u64, SystemTime)> {
        let meta = std::fs::metadata(&self.path)
            .ok()
            .filter(std::fs::Metadata::is_file)?;
        Some((meta.len(), meta.modified().ok()?))
    }

    /// None if the file does not reach so far.
    fn bytes_before(&self, offset: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; offset.min(512) as usize];
        if !bytes.is_empty() {
            let mut file = std::fs::File::open(&self.path).ok()?;
            file.seek(SeekFrom::Start(offset - bytes.len() as u64))
                .ok()?;
            file.read_exact(&mut bytes).ok()?;
        }
        Some(bytes)
    }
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
                is_before.then(|| write(&new));
                tail.read(&transcripts, |_, _| write(&new));
                assert_eq!(tail.growth(), Growth::Replaced, "{new}");
            }
        }
    }
}
