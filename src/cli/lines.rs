//! What `blame` and `blame-why` share: which lines are meant, and the answer as JSON.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::changes::turn_to_json;
use super::{progress, ui};
use crate::base::error::Usage;
use crate::base::json::Value;
use crate::explain::{self, Answer, Question, Reader, Span, Subject, Target};
use crate::note::{Command, Reason};
use crate::repo::{Oid, Repo, RepoPath};

/// The value of `-L`.
pub(super) enum LineRange {
    /// Lines by their numbers, counted from 0. They may run past the end of the file.
    Numbered(Range<usize>),
    /// A form that only git can find in the file: `:name`, or one with a `/pattern/`.
    Named(String),
}

/// What the user asked about, as they typed it.
pub(super) struct Asked<'a> {
    pub target: &'a Target,
    /// The value of `-L`, which goes before any lines in `target`.
    pub lines: Option<LineRange>,
    pub rev: Option<&'a str>,
    pub contents: Option<&'a Path>,
}

/// Reads the value of `-L`.
pub(super) fn line_range(text: &str) -> Result<LineRange, String> {
    if text.starts_with([':', '^']) || text.contains('/') {
        return Ok(LineRange::Named(text.to_owned()));
    }
    match numbered(text) {
        Some(lines) => Ok(LineRange::Numbered(lines)),
        None => Err("write lines like 12,20 or 12,+5, or a function like :name".to_owned()),
    }
}

/// Reads `12,20` or `12,+5`. A side that is left out is that end of the file.
fn numbered(text: &str) -> Option<Range<usize>> {
    let (first, last) = text.split_once(',').unwrap_or((text, ""));
    let start = match first {
        "" => 0,
        number => number.parse::<usize>().ok()?.checked_sub(1)?,
    };
    let end = match last.strip_prefix('+') {
        Some(count) => start.saturating_add(count.parse().ok()?),
        None if last.is_empty() => usize::MAX,
        None => last.parse().ok()?,
    };
    (start < end).then_some(start..end)
}

pub(super) fn target(typed: &Path) -> Result<Target> {
    Target::parse(typed, |path| path.symlink_metadata().is_ok())
}

/// Answers for what was `asked`.
pub(super) fn answer(repo: &Repo, asked: Asked<'_>) -> Result<(RepoPath, Answer)> {
    let target = asked.target;
    let (path, in_url) = if target.is_forge_url {
        file_of_url(repo, &target.path)?
    } else {
        (repo.locate(&target.path)?, None)
    };
    let subject = match (asked.contents, asked.rev) {
        (Some(_), Some(_)) => bail!(Usage("give a revision or --contents, not both".into())),
        (Some(file), None) => Subject::Contents(
            read(file).with_context(|| format!("cannot read {}", file.display()))?,
        ),
        (None, Some(rev)) => Subject::Commit(repo.parse_commit(rev)?),
        (None, None) => in_url.map_or(Subject::Working, Subject::Commit),
    };
    let lines = match asked.lines {
        Some(LineRange::Numbered(lines)) => Some(lines),
        Some(LineRange::Named(range)) => Some(explain::named_lines(repo, &path, &subject, &range)?),
        None => target.lines_in(repo, &path, &subject)?,
    };
    let question = Question {
        path: path.clone(),
        lines: lines.map(|lines| vec![lines]),
        subject,
    };
    let answer = progress::during("Blaming", || {
        explain::why(&Reader::open(repo)?.with_journals(), question)
    })?;
    for warning in &answer.warnings {
        ui::warn(warning);
    }
    Ok((path, answer))
}

/// The file and the commit in the end of a forge's URL, such as `main/src/a.rs`.
///
/// A branch's name may have slashes too, so each place to cut it from the path is tried.
fn file_of_url(repo: &Repo, both: &Path) -> Result<(RepoPath, Option<Oid>)> {
    let both = both.to_string_lossy();
    let mut on_disk = None;
    for (slash, _) in both.match_indices('/') {
        let rev = &both[..slash];
        let path = RepoPath::from(&both[slash + 1..]);
        let commit = repo
            .parse_commit(&format!("origin/{rev}"))
            .or_else(|_| repo.parse_commit(rev));
        if let Ok(commit) = commit
            && repo.entry(repo.commit(commit)?.tree, &path)?.is_some()
        {
            return Ok((path, Some(commit)));
        }
        if on_disk.is_none() && repo.on_disk(&path).is_some_and(|file| file.is_file()) {
            on_disk = Some((path, None));
        }
    }
    // With the revision not fetched, the working file is the best that there is.
    on_disk.with_context(|| format!("no revision here has the file that the URL names: {both}"))
}

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return std::fs::read(file);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `answer` for programs. `commit_of` chooses which commit a span is given with.
pub(super) fn to_json(
    path: &RepoPath,
    answer: &Answer,
    commit_of: impl Fn(&Span) -> Option<Oid>,
) -> Value {
    let mut ranges = Vec::new();
    for span in &answer.spans {
        let origin = &span.origin;
        ranges.push(json!({
            "start": span.lines.start + 1,
            "end": span.lines.end,
            "commit": commit_of(span),
            "via": span.via,
            "moved_by": span.moved_by.as_deref().map(turn_to_json),
            "by_ai": origin.by_ai(),
            "evidence": origin.evidence,
            "command": origin.command().map(Command::shown),
            "reason": origin.reason.as_ref().map(Reason::to_string),
            "interactions": origin.interactions.iter().map(turn_to_json).collect::<Vec<_>>(),
            "later_talk": origin.later_talk.iter().map(turn_to_json).collect::<Vec<_>>(),
        }));
    }
    json!({"path": path.to_text(), "ranges": ranges})
}
