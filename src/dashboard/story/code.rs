//! The lines of a story: diffs, or a whole file.

use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use super::owners::{Owned, Owners};
use super::source::Source;
use crate::attribution::{Hunk, Text, hunks};
use crate::base::words::{count, shortened};
use crate::dashboard::row::Row;
use crate::note::is_generated;
use crate::repo::{Change, Entry, Oid, Repo, RepoPath};

/// Unchanged lines around a change.
const CONTEXT: usize = 3;
/// A browser is slow to lay out more lines than this.
const LINES_PER_STORY: usize = 20_000;
/// A longer line is minified code or data.
const LINE_LENGTH: usize = 1_000;

/// A mark (`+`, `-`, a space, or `@` for a gap), the number in the newer file, the text, and the
/// place of the owner. It is a list in JSON, since a story has thousands.
#[derive(Serialize)]
struct Line(char, Option<usize>, String, Option<usize>);

/// A file in a story.
#[derive(Serialize)]
pub(super) struct FileView {
    path: String,
    /// The commit that the lines' numbers are of.
    commit: Oid,
    /// The key of the file's own story.
    key: Option<String>,
    /// The lines added and deleted, where a diff has some.
    counts: Option<(usize, usize)>,
    /// What happened that no line shows, and why lines are left out. Each is a sentence.
    remarks: Vec<String>,
    lines: Vec<Line>,
}

impl FileView {
    fn new(source: &Source<'_>, commit: Oid, path: &RepoPath) -> Self {
        let path = path.to_string();
        FileView {
            key: source.file_key(commit, &path),
            path,
            commit,
            counts: None,
            remarks: Vec::new(),
            lines: Vec::new(),
        }
    }
}

/// A changed file whose lines can be shown, if there is room.
struct Showable {
    /// Its place among the story's files.
    place: usize,
    change: Change,
    /// Whether one commit's note says who wrote the lines.
    is_of_one_commit: bool,
    changed_lines: usize,
}

/// The diffs of a commit or a pull request.
pub(super) fn diffs(
    source: &Source<'_>,
    row: &Row,
    owners: &mut Owners<'_>,
) -> Result<Vec<FileView>> {
    let repo = source.repo;
    let mut views = Vec::new();
    let mut showable = Vec::new();
    for (base, head) in ends(repo, row)? {
        let commit = repo.commit(head)?;
        let is_of_one_commit = commit.parents[..] == *base.as_slice();
        let changes = repo.tree_changes(repo.tree_of(base)?, Some(commit.tree))?;
        for change in repo.find_renames(changes)? {
            let mut view = FileView::new(source, head, &change.path);
            if let Some(changed_lines) = describe(repo, &change, &mut view)? {
                showable.push(Showable {
                    place: views.len(),
                    change,
                    is_of_one_commit,
                    changed_lines,
                });
            }
            views.push(view);
        }
    }
    // The small ones come first, so that a few huge files do not crowd out all the others.
    showable.sort_by_key(|file| file.changed_lines);
    let mut room = LINES_PER_STORY;
    for file in showable {
        let view = &mut views[file.place];
        if file.changed_lines > room {
            let size = count(file.changed_lines, "changed line");
            view.remarks
                .push(format!("Its {size} are too many to show here."));
            continue;
        }
        view.lines = diff(repo, &file, view.commit, owners)?;
        room = room.saturating_sub(view.lines.len());
    }
    Ok(views)
}

/// The commits that each diff of `row` is between. The first commit of all has no base.
fn ends(repo: &Repo, row: &Row) -> Result<Vec<(Option<Oid>, Oid)>> {
    match row.commits[..] {
        // At the edge of a shallow clone, every file would look new.
        [only] if repo.is_shallow_edge(only) => Ok(Vec::new()),
        [only] if row.spans.is_empty() => {
            Ok(vec![(repo.commit(only)?.parents.first().copied(), only)])
        }
        _ => Ok(row
            .spans
            .iter()
            .map(|span| (Some(span.base), span.head))
            .collect()),
    }
}

/// Gives `view` the counts and the remarks of `change`. Returns how many lines changed, if they are
/// worth showing.
fn describe(repo: &Repo, change: &Change, view: &mut FileView) -> Result<Option<usize>> {
    if let Some(from) = &change.renamed_from {
        view.remarks.push(format!("Renamed from {from}."));
    }
    if let (Some(old), Some(new)) = (change.old, change.new) {
        if old.kind_name() != new.kind_name() {
            let remark = format!(
                "Its mode changed from {} to {}.",
                old.kind_name(),
                new.kind_name()
            );
            view.remarks.push(remark);
        }
        if old.id == new.id {
            return Ok(None);
        }
    }
    let verb = match (change.old, change.new) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    };
    let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) else {
        let kind = change.new.or(change.old).map_or("file", kind_without_text);
        view.remarks.push(format!("This {kind} was {verb}."));
        return Ok(None);
    };
    let hunks = hunks(&old, &new);
    let added: usize = hunks.iter().map(|hunk| hunk.new.len()).sum();
    let deleted: usize = hunks.iter().map(|hunk| hunk.old.len()).sum();
    if added + deleted == 0 {
        let what = if new.is_empty() {
            format!("This empty file was {verb}.")
        } else {
            "Only the ends of its lines changed.".to_owned()
        };
        view.remarks.push(what);
        return Ok(None);
    }
    view.counts = Some((added, deleted));
    if change.new.is_none() {
        view.remarks.push("This file was deleted.".to_owned());
        return Ok(None);
    }
    if is_generated(&change.path, Some(&new)) {
        view.remarks
            .push("A program generated this file.".to_owned());
        return Ok(None);
    }
    Ok(Some(added + deleted))
}

/// What to call an `entry` whose lines cannot be read.
fn kind_without_text(entry: Entry) -> &'static str {
    if entry.is_file() {
        "binary or very large file"
    } else {
        entry.kind_name()
    }
}

/// The lines of the diff of `file`, which ends at `head`. Its texts are read again, since those of
/// all files at once may not fit in memory.
fn diff(repo: &Repo, file: &Showable, head: Oid, owners: &mut Owners<'_>) -> Result<Vec<Line>> {
    let old = repo.text(file.change.old)?.unwrap_or_default();
    let new = repo.text(file.change.new)?.unwrap_or_default();
    let hunks = hunks(&old, &new);
    let added: Vec<Range<usize>> = hunks.iter().map(|hunk| hunk.new.clone()).collect();
    let owned = if file.is_of_one_commit {
        owners.by_note(head, &file.change.path, added)?
    } else {
        owners.by_blame(head, &file.change.path, added)?
    };
    Ok(with_context(&old, &new, &hunks, &owned))
}

/// Every line that `head` has at `path`.
pub(super) fn whole_file(
    source: &Source<'_>,
    head: Oid,
    path: &RepoPath,
    owners: &mut Owners<'_>,
) -> Result<FileView> {
    let repo = source.repo;
    let mut view = FileView::new(source, head, path);
    let entry = repo.entry(repo.commit(head)?.tree, path)?;
    let Some(text) = repo.text(entry)? else {
        let kind = entry.map_or("file", kind_without_text);
        view.remarks.push(format!("This is a {kind}."));
        return Ok(view);
    };
    let shown = 0..text.len().min(LINES_PER_STORY);
    if text.is_empty() {
        view.remarks.push("This file is empty.".to_owned());
    } else if shown.end < text.len() {
        let left_out = count(text.len() - shown.end, "line");
        view.remarks
            .push(format!("Its last {left_out} are too many to show here."));
    }
    let owned = owners.by_blame(head, path, vec![shown.clone()])?;
    for index in shown {
        view.lines
            .push(line(' ', &text, index, owned.get(&index).copied()));
    }
    Ok(view)
}

fn line(mark: char, text: &Text, index: usize, owner: Option<usize>) -> Line {
    let whole = String::from_utf8_lossy(text.line(index));
    let indent = &whole[..whole.len() - whole.trim_start_matches([' ', '\t']).len()];
    let number = (mark != '-').then_some(index + 1);
    Line(
        mark,
        number,
        format!("{indent}{}", shortened(&whole, LINE_LENGTH)),
        owner,
    )
}

fn with_context(old: &Text, new: &Text, hunks: &[Hunk], owned: &Owned) -> Vec<Line> {
    let mut lines = Vec::new();
    // The first line of `new` that has not been shown or skipped.
    let mut next = 0;
    for (place, hunk) in hunks.iter().enumerate() {
        let start = hunk.new.start.saturating_sub(CONTEXT).max(next);
        if start > next {
            lines.push(Line('@', None, String::new(), None));
        }
        for index in start..hunk.new.start {
            lines.push(line(' ', new, index, None));
        }
        for index in hunk.old.clone() {
            lines.push(line('-', old, index, None));
        }
        for index in hunk.new.clone() {
            lines.push(line('+', new, index, owned.get(&index).copied()));
        }
        let next_change = hunks
            .get(place + 1)
            .map_or(new.len(), |hunk| hunk.new.start);
        next = (hunk.new.end + CONTEXT).min(next_change);
        for index in hunk.new.end..next {
            lines.push(line(' ', new, index, None));
        }
    }
    lines
}
