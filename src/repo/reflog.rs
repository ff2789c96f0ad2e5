//! Reads the reflog from where the last reader stopped.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Oid, Repo};

/// How much of the file's end is read first. Nearly always, the bookmark is in there.
const TAIL: u64 = 8 << 10;
/// How far back a reader with no bookmark, or a lost one, looks.
const MAX_UNMARKED: usize = 200;

/// One move of a ref.
#[derive(Clone, Debug)]
pub struct LogEntry {
    /// Where the ref was.
    pub old: Option<Oid>,
    /// Where it went.
    pub new: Oid,
    /// Who moved it.
    pub email: String,
    /// What moved it.
    pub action: Action,
    /// The rest of the message.
    pub detail: String,
    /// The place just after this entry.
    pub bookmark: Bookmark,
}

/// What moved a ref, as far as the message of its entry tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// `git commit`, amending or not.
    Commit,
    /// `git commit` on a branch that had no commit.
    InitialCommit,
    /// `git commit`, to finish a cherry-pick that had stopped.
    CommitOfPick,
    /// `git cherry-pick` or `git am`.
    Pick,
    /// `git reset`. The message does not say whether it was soft or hard.
    Reset,
    /// A checkout or a clone. It makes no commit.
    Move,
    /// A pull or a merge that had no commit to make.
    FastForward,
    /// A step of a rebase, whichever command started that.
    Rebase(RebaseStep),
    /// A merge, a revert, or a program that writes its own message.
    Other,
}

/// A step of a rebase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RebaseStep {
    /// It checks out the new base.
    Start,
    /// It makes a commit from an old one.
    Pick,
    /// It makes the commit at which it had stopped for a conflict.
    Continue,
    /// It folds an old commit into the last one, by `squash` or `fixup`.
    Fold,
    /// It goes to a commit that exists.
    Move,
    /// It returns to the branch.
    Finish,
    /// It is given up.
    Abort,
}

impl Action {
    /// Reads a message such as `pull --rebase (pick): Fix it`, given as its two parts.
    fn parse(command: &str, detail: &str) -> Self {
        let verb = command.split(' ').next().unwrap_or_default();
        let step = command
            .strip_suffix(')')
            .and_then(|rest| rest.rsplit_once('('))
            .map(|(_, step)| step);
        let summary = detail.split(" (").next().unwrap_or_default();
        let is_fast_forward = summary.eq_ignore_ascii_case("fast-forward");
        match (verb, step) {
            ("commit", Some("initial")) => Action::InitialCommit,
            ("commit", Some("cherry-pick")) => Action::CommitOfPick,
            ("commit", _) => Action::Commit,
            (_, Some("start")) => Action::Rebase(RebaseStep::Start),
            (_, Some("finish")) => Action::Rebase(RebaseStep::Finish),
            (_, Some("abort")) => Action::Rebase(RebaseStep::Abort),
            (_, Some("reset")) => Action::Rebase(RebaseStep::Move),
            (_, Some(_)) if is_fast_forward => Action::Rebase(RebaseStep::Move),
            (_, Some("continue")) => Action::Rebase(RebaseStep::Continue),
            (_, Some("squash" | "fixup")) => Action::Rebase(RebaseStep::Fold),
            (_, Some(_)) => Action::Rebase(RebaseStep::Pick),
            ("reset", None) => Action::Reset,
            ("checkout" | "clone" | "branch" | "Branch" | "initial" | "", None) => Action::Move,
            _ if is_fast_forward => Action::FastForward,
            ("cherry-pick" | "am", None) => Action::Pick,
            _ => Action::Other,
        }
    }

    /// Whether `git commit` did it.
    pub fn is_git_commit(self) -> bool {
        matches!(
            self,
            Action::Commit | Action::InitialCommit | Action::CommitOfPick
        )
    }

    /// Whether it may have made the commit that it moved the ref to.
    pub fn makes_commit(self) -> bool {
        match self {
            Action::Reset | Action::Move | Action::FastForward => false,
            Action::Rebase(step) => matches!(
                step,
                RebaseStep::Pick | RebaseStep::Continue | RebaseStep::Fold
            ),
            Action::Commit
            | Action::InitialCommit
            | Action::CommitOfPick
            | Action::Pick
            | Action::Other => true,
        }
    }
}

/// A place in a reflog. It goes by content, because `git gc` rewrites the file and dates can be
/// forged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    /// A hash of the entry before this place, and of the one before that.
    digests: [u32; 2],
    seconds: i64,
}

impl Repo {
    /// The moves of `HEAD` after `bookmark`, oldest first. `None` if this work tree keeps no
    /// reflog.
    pub fn head_log(&self, bookmark: Option<Bookmark>) -> Result<Option<Vec<LogEntry>>> {
        let find = |entries: &[LogEntry]| {
            entries
                .iter()
                .rposition(|entry| Some(entry.bookmark) == bookmark)
        };
        let mut entries = self.log("HEAD", TAIL)?;
        if entries.is_empty() || find(&entries).is_none() {
            entries = self.log("HEAD", u64::MAX)?;
        }
        if entries.is_empty() {
            return Ok(None);
        }
        let start = find(&entries).map_or_else(
            || {
                let is_new = |entry: &LogEntry| {
                    bookmark.is_none_or(|mark| entry.bookmark.seconds >= mark.seconds)
                };
                entries.len()
                    - entries
                        .iter()
                        .rev()
                        .take(MAX_UNMARKED)
                        .take_while(|entry| is_new(entry))
                        .count()
            },
            |seen| seen + 1,
        );
        Ok(Some(entries.split_off(start)))
    }

    /// The latest moves of a ref, oldest first.
    pub fn recent_log(&self, name: &str) -> Result<Vec<LogEntry>> {
        self.log(name, TAIL)
    }

    /// The place after the latest move of `HEAD`.
    pub fn head_bookmark(&self) -> Result<Bookmark> {
        Ok(self
            .recent_log("HEAD")?
            .pop()
            .map(|entry| entry.bookmark)
            .unwrap_or_default())
    }

    fn log(&self, name: &str, tail: u64) -> Result<Vec<LogEntry>> {
        let text = if self.has_reftable() {
            self.log_from_git(name, tail)
        } else {
            self.log_from_file(name, tail)
        };
        let mut previous = 0;
        let parse = |line: &[u8]| {
            let entry = gix::refs::file::log::LineRef::from_bytes(line).ok()?;
            let [a, b, c, d, ..] = *blake3::hash(&line[entry.previous_oid.len()..]).as_bytes();
            let digest = u32::from_le_bytes([a, b, c, d]);
            let digests = [digest, std::mem::replace(&mut previous, digest)];
            let message = entry.message.to_str_lossy();
            let (action, detail) = message.split_once(": ").unwrap_or((&message, ""));
            Some(LogEntry {
                old: Oid::parse(entry.previous_oid),
                new: Oid::parse(entry.new_oid)?,
                email: entry.signature.email.to_string(),
                action: Action::parse(action, detail),
                detail: detail.to_owned(),
                bookmark: Bookmark {
                    digests,
                    seconds: entry.signature.seconds(),
                },
            })
        };
        Ok(text
            .with_context(|| format!("cannot read the reflog of {name}"))?
            .lines()
            .filter_map(parse)
            .collect())
    }

    fn log_from_file(&self, name: &str, tail: u64) -> Result<Vec<u8>> {
        let folder = if name == "HEAD" {
            &self.git_dir
        } else {
            &self.common_dir
        };
        let Ok(mut file) = std::fs::File::open(folder.join("logs").join(name)) else {
            return Ok(Vec::new());
        };
        let start = file.metadata()?.len().saturating_sub(tail);
        file.seek(SeekFrom::Start(start))?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        if start > 0 {
            text.drain(..text.find_byte(b'\n').unwrap_or(text.len()));
        }
        Ok(text)
    }

    /// Rebuilds the lines of a reflog file. Git prints no old ids, but each is the new id of the
    /// entry before.
    fn log_from_git(&self, name: &str, tail: u64) -> Result<Vec<u8>> {
        let count = format!("--max-count={}", (tail / 128).min(100_000));
        let format = "--format=%H %gn <%ge> %gd\t%gs";
        let args = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=raw",
            &count,
            format,
            name,
            "--",
        ];
        let Ok(printed) = self.git(args).output() else {
            return Ok(Vec::new());
        };
        let null = gix::ObjectId::null(self.inner.object_hash()).to_string();
        let mut text = Vec::new();
        let mut old = null.as_bytes();
        for line in printed.lines().rev() {
            let Some((head, message)) = line.split_once_str("}\t") else {
                continue;
            };
            let Some(((who, _), (_, date))) =
                head.rsplit_once_str("> ").zip(head.rsplit_once_str("@{"))
            else {
                continue;
            };
            text.extend([old, b" ", who, b"> ", date, b"\t", message, b"\n"].concat());
            old = who.fields().next().unwrap_or(old);
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gits_messages_are_read_as_actions() {
        for (command, detail, action) in [
            ("commit (amend)", "Fast-forward", Action::Commit),
            ("commit (cherry-pick)", "Fix", Action::CommitOfPick),
            (
                "pull --rebase (start)",
                "checkout 1f0c",
                Action::Rebase(RebaseStep::Start),
            ),
            ("rebase -i (fixup)", "Fix", Action::Rebase(RebaseStep::Fold)),
            (
                "merge topic",
                "Fast-forward (no commit created)",
                Action::FastForward,
            ),
            (
                "merge topic",
                "Merge made by the 'ort' strategy.",
                Action::Other,
            ),
            ("cherry-pick", "fast-forward", Action::FastForward),
            ("am", "Fix", Action::Pick),
            ("reset", "moving to HEAD~", Action::Reset),
        ] {
            assert_eq!(Action::parse(command, detail), action, "{command}");
        }
    }
}
