//! Turns what changed during a window into edits, each with the evidence that the agent made it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Window;
use super::brought::Brought;
use super::dirty::Dirty;
use crate::attribution::Text;
use crate::base::files;
use crate::capture::journal::{Edit, Evidence, Position};
use crate::capture::{Store, Version};
use crate::repo::{Oid, Repo, RepoPath, pair_similar};

/// In a window no longer than this, a change is the command's even if it neither names the file nor
/// holds the text.
const SHORT: SignedDuration = SignedDuration::from_secs(2);
/// Another window that has been open for longer was most likely abandoned.
const ABANDONED: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn edits(
    repo: &Repo,
    store: &Store,
    window: &Window,
    now: Timestamp,
    at: &Position,
    dirty: &Dirty,
) -> Result<Vec<Edit>> {
    let same = |path: &RepoPath| match (window.dirty.0.get(path), dirty.0.get(path)) {
        (Some(then), Some(now)) if [&then.version, &now.version].contains(&&Version::Unknown) => {
            then.stat == now.stat
        }
        (Some(then), Some(now)) => then.version == now.version,
        _ => false,
    };
    let mut paths: BTreeSet<RepoPath> = window
        .dirty
        .0
        .keys()
        .chain(dirty.0.keys())
        .filter(|path| !same(path))
        .cloned()
        .collect();
    if paths.is_empty() && window.at.head == at.head {
        return Ok(Vec::new());
    }

    let tree = |head: Option<Oid>| {
        head.map(|head| anyhow::Ok(repo.commit(head)?.tree))
            .transpose()
    };
    let old_tree = tree(window.at.head)?;
    let new_tree = tree(at.head)?;
    let brought = Brought::during(repo, window)?;
    if brought.committed {
        paths.extend(
            repo.tree_changes(old_tree, new_tree)?
                .into_iter()
                .map(|change| change.path)
                .filter(|path| !same(path)),
        );
    }
    let mut edits = Vec::new();
    for path in paths {
        edits.push(Edit {
            turn: window.turn.clone(),
            time: now,
            tool: window.tool.clone(),
            model: window.model.clone(),
            // The edit comes before any commit that the command made.
            at: Position {
                head: window.at.head,
                ..at.clone()
            },
            before: window.dirty.version(repo, old_tree, &path)?,
            after: dirty.version(repo, new_tree, &path)?,
            path,
            moved_from: None,
            evidence: Evidence::None,
            since: Some(window.opened),
            brought: Vec::new(),
            copied_from: None,
        });
    }
    pair_moves(repo, store, &mut edits);

    let rivals = Window::all(repo, store).map(|(_, other)| other);
    let rivals = rivals
        .filter(|other| {
            other.opened != window.opened && now.duration_since(other.opened) < ABANDONED
        })
        .collect();
    let mut judge = Judge {
        repo,
        store,
        window,
        dirty,
        trees: (old_tree, new_tree),
        brought,
        rivals,
        is_short: now.duration_since(window.opened) <= SHORT,
        named: OnceCell::new(),
    };
    let mut judged = Vec::new();
    for mut edit in edits {
        if judge.weigh(&mut edit)? {
            judged.push(edit);
        }
    }
    Ok(judged)
}

/// Joins each file that vanished to the new one that is most like it.
fn pair_moves(repo: &Repo, store: &Store, edits: &mut Vec<Edit>) {
    const MAX_FILES: usize = 500;
    let side = |is_absent: fn(&Edit) -> bool| {
        (0..edits.len())
            .filter(|&at| is_absent(&edits[at]))
            .take(MAX_FILES)
            .collect()
    };
    let (left, came): (Vec<usize>, Vec<usize>) = (
        side(|edit| edit.after == Version::Absent),
        side(|edit| edit.before == Version::Absent),
    );
    if left.is_empty() || came.is_empty() {
        return;
    }
    let text = |version: &Version| store.text(repo, version).unwrap_or_default();
    let old: Vec<Text> = left.iter().map(|&at| text(&edits[at].before)).collect();
    let new: Vec<Text> = came.iter().map(|&at| text(&edits[at].after)).collect();
    for (from, to) in pair_similar(old.iter().map(Text::bytes), new.iter().map(Text::bytes)) {
        let from = left[from];
        let to = came[to];
        edits[to].before = std::mem::replace(&mut edits[from].before, Version::Absent);
        edits[to].moved_from = Some(edits[from].path.clone());
    }
    edits.retain(|edit| edit.before != Version::Absent || edit.after != Version::Absent);
}

struct Judge<'a> {
    repo: &'a Repo,
    store: &'a Store,
    window: &'a Window,
    dirty: &'a Dirty,
    /// What was checked out when the window opened, and what is now.
    trees: (Option<Oid>, Option<Oid>),
    brought: Brought,
    /// Other commands that are under way in this work tree.
    rivals: Vec<Window>,
    is_short: bool,
    /// The files that the command names, as they were before it.
    named: OnceCell<Vec<(Text, RepoPath, Version)>>,
}

impl Judge<'_> {
    /// Fills in the evidence for `edit`, and returns whether it is worth keeping.
    fn weigh(&mut self, edit: &mut Edit) -> Result<bool> {
        let Judge {
            repo,
            store,
            window,
            ..
        } = *self;
        let before = store.text(repo, &edit.before);
        let after = store.text(repo, &edit.after);
        let texts = before.as_ref().zip(after.as_ref());
        let is_same = texts.is_some_and(|(before, after)| before.bytes() == after.bytes());
        if is_same
            && edit.moved_from.is_none()
            && edit.before != Version::Absent
            && edit.after != Version::Absent
        {
            return Ok(false);
        }
        let blob = match (&edit.after, &after) {
            (Version::Blob(id), _) => Some(*id),
            (Version::Snapshot(_), Some(text)) if !text.is_empty() => {
                Some(repo.blob_id(text.bytes())?)
            }
            _ => None,
        };
        let lacked;
        (edit.brought, lacked) = self.brought.versions(repo, &edit.path)?;

        let opened = SystemTime::UNIX_EPOCH + window.opened.as_duration().unsigned_abs();
        let seen = self.dirty.0.get(&edit.path);
        let is_quoted = texts.is_some_and(|(before, after)| window.command.holds(before, after));
        let is_gits = (seen.is_none() && !self.brought.committed)
            || (edit.after == Version::Absent && lacked)
            || blob.is_some_and(|blob| {
                edit.brought.contains(&blob) || (!is_quoted && repo.had_before(blob, opened))
            });
        // Moved, unpacked or no longer ignored: it is new to us, and was written earlier.
        let is_old = edit.before == Version::Absent
            && seen
                .and_then(|seen| seen.stat)
                .is_some_and(|stat| stat.is_older_than(opened));
        let is_explained = is_gits || is_old || is_same;
        if let Some(head) = self.trees.1.filter(|_| lacked && !is_explained) {
            edit.brought
                .extend(self.brought.renamed_versions(repo, head, &edit.path)?);
        }
        let original = after
            .as_ref()
            .filter(|_| !is_quoted && !is_same)
            .and_then(|after| self.original(edit, after));
        let is_copy = original
            .as_ref()
            .is_some_and(|(_, version)| *version == edit.after);
        if let Some((path, version)) = original {
            (edit.copied_from, edit.before) = (Some(path), version);
        }
        edit.evidence = if is_explained || is_copy {
            edit.brought.clear();
            Evidence::None
        } else if is_quoted || window.command.names(&edit.path) {
            Evidence::Line
        } else if self
            .rivals
            .iter()
            .any(|rival| rival.command.names(&edit.path))
        {
            return Ok(false);
        } else if self.is_short {
            Evidence::Line
        } else {
            Evidence::File
        };
        // With no evidence, an edit matters only to a file that may have had claims.
        let source = edit
            .moved_from
            .as_ref()
            .or(edit.copied_from.as_ref())
            .unwrap_or(&edit.path);
        Ok(edit.evidence != Evidence::None || window.dirty.0.contains_key(source))
    }

    /// The file that a new one was copied from: an uncommitted one that is the same, or one that
    /// the command names and that is much like it.
    fn original(&self, edit: &Edit, after: &Text) -> Option<(RepoPath, Version)> {
        let Judge {
            repo,
            store,
            window,
            ..
        } = *self;
        if edit.before != Version::Absent || after.is_empty() {
            return None;
        }
        if let Some((path, _)) = window
            .dirty
            .0
            .iter()
            .find(|(_, seen)| seen.version == edit.after)
        {
            return Some((path.clone(), edit.after.clone()));
        }
        let named = self.named.get_or_init(|| {
            let read = |file: PathBuf| {
                let path = repo.relative(&files::resolve(&file))?;
                let version = window.dirty.version(repo, self.trees.0, &path).ok()?;
                Some((
                    store.text(repo, &version).filter(|text| !text.is_empty())?,
                    path,
                    version,
                ))
            };
            window
                .command
                .paths(window.cwd.as_ref())
                .into_iter()
                .filter_map(read)
                .collect()
        });
        let &(at, _) =
            pair_similar(named.iter().map(|(text, ..)| text.bytes()), [after.bytes()]).first()?;
        Some((named[at].1.clone(), named[at].2.clone()))
    }
}
