//! Reads the reflog from where the last reader stopped.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix::refs::file::log::LineRef;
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

impl LogEntry {
    /// Returns `None` for the deletion of a ref.
    fn new(line: &LineRef<'_>, digests: [u32; 2]) -> Option<Self> {
        let message = line.message.to_str_lossy();
        let (command, detail) = message.split_once(": ").unwrap_or((&message, ""));
        Some(LogEntry {
            old: Oid::parse(line.previous_oid),
            new: Oid::parse(line.new_oid)?,
            email: line.signature.email.to_string(),
            action: Action::parse(command, detail),
            detail: detail.to_owned(),
            bookmark: Bookmark {
                digests,
                seconds: line.signature.seconds(),
            },
        })
    }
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
        let mut entries = self.log("HEAD", TAIL)?;
        let mut seen = position_of(bookmark, &entries);
        if seen.is_none() {
            entries = self.log("HEAD", u64::MAX)?;
            seen = position_of(bookmark, &entries);
        }
        if entries.is_empty() {
            return Ok(None);
        }
        let start = match seen {
            Some(seen) => seen + 1,
            None => entries.len() - count_unmarked(bookmark, &entries),
        };
        Ok(Some(entries.split_off(start)))
    }

    /// The latest moves of a ref, oldest first.
    pub fn recent_log(&self, name: &str) -> Result<Vec<LogEntry>> {
        self.log(name, TAIL)
    }

    /// The place after the latest move of `HEAD`.
    pub fn head_bookmark(&self) -> Result<Bookmark> {
        match self.recent_log("HEAD")?.last() {
            Some(latest) => Ok(latest.bookmark),
            None => Ok(Bookmark::default()),
        }
    }

    /// The entries in about the last `tail` bytes of the reflog of `name`.
    fn log(&self, name: &str, tail: u64) -> Result<Vec<LogEntry>> {
        let text = if self.has_reftable() {
            self.log_from_git(name, tail)
        } else {
            self.log_from_file(name, tail)
        };
        let text = text.with_context(|| format!("cannot read the reflog of {name}"))?;
        let mut entries = Vec::new();
        let mut previous_digest = 0;
        for line in text.lines() {
            // Git passes over a line that it cannot read, too.
            let Ok(parsed) = LineRef::from_bytes(line) else {
                continue;
            };
            // The old id is left out: `git reflog expire --rewrite` changes it.
            let digest = digest_of(&line[parsed.previous_oid.len()..]);
            entries.extend(LogEntry::new(&parsed, [digest, previous_digest]));
            previous_digest = digest;
        }
        Ok(entries)
    }

    fn log_from_file(&self, name: &str, tail: u64) -> Result<Vec<u8>> {
        let folder = if name == "HEAD" {
            &self.git_dir
        } else {
            &self.common_dir
        };
        let mut file = match File::open(folder.join("logs").join(name)) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(error.into()),
        };
        let start = file.metadata()?.len().saturating_sub(tail);
        file.seek(SeekFrom::Start(start))?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        // The first line is cut short.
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
        // Git fails for a ref that does not exist.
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
            // `head` is `ID NAME <EMAIL> REF@{DATE`.
            let Some((who, _)) = head.rsplit_once_str("> ") else {
                continue;
            };
            let Some((_, date)) = head.rsplit_once_str("@{") else {
                continue;
            };
            text.extend([old, b" ", who, b"> ", date, b"\t", message, b"\n"].concat());
            old = who.fields().next().unwrap_or(old);
        }
        Ok(text)
    }
}

fn position_of(bookmark: Option<Bookmark>, entries: &[LogEntry]) -> Option<usize> {
    let bookmark = bookmark?;
    entries.iter().rposition(|entry| entry.bookmark == bookmark)
}

/// How many of the last `entries` count as new, where `bookmark` is not among them: those that are
/// no older than it.
fn count_unmarked(bookmark: Option<Bookmark>, entries: &[LogEntry]) -> usize {
    let latest = entries.iter().rev().take(MAX_UNMARKED);
    match bookmark {
        Some(lost) => latest
            .take_while(|entry| entry.bookmark.seconds >= lost.seconds)
            .count(),
        None => latest.count(),
    }
}

fn digest_of(bytes: &[u8]) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(bytes).as_bytes();
    u32::from_le_bytes([a, b, c, d])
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
