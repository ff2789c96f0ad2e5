//! Turns what changed during a window into edits, each with the evidence that the agent made it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::brought::Brought;
use super::dirty::Dirty;
use super::edited;
use super::record::Window;
use super::spelled::{self, Spelled};
use super::verdict::{self, Facts, Source, Timing};
use crate::attribution::{Text, hunks};
use crate::base::clock;
use crate::capture::journal::{Authorship, Edit, Position};
use crate::capture::presence;
use crate::capture::store::Store;
use crate::capture::version::Version;
use crate::repo::{Oid, Repo, RepoPath, pair_similar};
use crate::shell::{Effect, Script};

/// In this long, nobody but the command creates a file or answers a question and types.
const SHORT: SignedDuration = SignedDuration::from_secs(2);
/// How much earlier than its reported duration says a command may have started: our hook runs some
/// time after its end.
const HOOK_DELAY: SignedDuration = SignedDuration::from_millis(750);
/// A command whose end nobody reported is not taken to write for longer. Its agent may have
/// crashed, or it is a server, beside which a person may work all day.
pub(super) const LONGEST_UNREPORTED: SignedDuration = SignedDuration::from_mins(30);
/// How many removed files, and how many new ones, are compared to find moves.
const MAX_PAIRED: usize = 500;

/// What is known of the end of a command.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// It has just ended, or runs git's hook just now. It ran for so long, if the agent says.
    Reported(Option<SignedDuration>),
    /// It has just ended, and nobody told of its start.
    Unannounced,
    /// It may have ended at any time, be running still, or never have started.
    Unreported,
    /// Its tool returned at this time, and it ran on.
    Background(Timestamp),
}

/// A window, and the work tree as it is now.
#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub window: &'a Window,
    pub script: &'a Script,
    pub ending: Ending,
    pub now: Timestamp,
    pub at: &'a Position,
    pub dirty: &'a Dirty,
}

impl Comparison<'_> {
    /// The edits that are worth keeping.
    pub(super) fn edits(self) -> Result<Vec<Edit>> {
        let Comparison { repo, window, .. } = self;
        let candidates = window.dirty.paths().chain(self.dirty.paths());
        let mut paths: BTreeSet<RepoPath> = candidates
            .filter(|path| !window.dirty.agrees_on(self.dirty, path))
            .cloned()
            .collect();
        if paths.is_empty() && window.at.head == self.at.head {
            return Ok(Vec::new());
        }
        let old_tree = repo.tree_of(window.at.head)?;
        let new_tree = repo.tree_of(self.at.head)?;
        let brought = Brought::during(repo, window, self.script)?;
        if brought.committed {
            for change in repo.tree_changes(old_tree, new_tree)? {
                if !window.dirty.agrees_on(self.dirty, &change.path) {
                    paths.insert(change.path);
                }
            }
        }
        let mut edits = Vec::new();
        for path in paths {
            let before = window.dirty.version(repo, old_tree, &path)?;
            let after = self.dirty.version(repo, new_tree, &path)?;
            // The edit comes before any commit that the command made.
            let at = Position {
                head: window.at.head,
                ..self.at.clone()
            };
            edits.push(Edit {
                tool: window.tool.clone(),
                model: window.model.clone(),
                since: Some(window.opened),
                since_sequence: window.sequence,
                ..Edit::new(&window.turn, self.now, at, path, before, after)
            });
        }
        self.pair_moves(&mut edits);

        let (started, timing) = self.timing();
        let mut judge = Judge {
            comparison: self,
            old_tree,
            new_tree,
            brought,
            started,
            timing,
            rivals: self.rivals(),
            named_files: None,
        };
        let mut kept = Vec::new();
        for edit in edits {
            kept.extend(judge.weigh(edit)?);
        }
        Ok(kept)
    }

    /// The earliest that the command can have started, and how much of the window it took up.
    ///
    /// An agent announces a command before it asks for permission, so the window may be mostly
    /// waiting.
    fn timing(self) -> (Timestamp, Timing) {
        let opened = self.window.opened;
        let length = self.now.duration_since(opened);
        let was_asked = presence::has_asked_since(&self.window.session, opened);
        let timing = match self.ending {
            Ending::Background(_) => Timing::Background,
            Ending::Unreported if was_asked => Timing::Refused,
            Ending::Unreported => Timing::Partial,
            _ if length <= SHORT => Timing::Short,
            Ending::Unannounced => Timing::Partial,
            Ending::Reported(_) if !was_asked => Timing::Long,
            Ending::Reported(Some(ran_for)) if length.saturating_sub(ran_for) <= SHORT => {
                Timing::Long
            }
            Ending::Reported(_) => Timing::Partial,
        };
        if was_asked
            && let Ending::Reported(Some(ran_for)) = self.ending
            && let Ok(started) = self.now.checked_sub(ran_for.saturating_add(HOOK_DELAY))
        {
            return (started.clamp(opened.min(self.now), self.now), timing);
        }
        (opened, timing)
    }

    /// The other commands that are under way in this work tree.
    fn rivals(self) -> Vec<Script> {
        let mut scripts = Vec::new();
        for (_, other) in Window::all_in(self.repo, self.store) {
            if other.opened != self.window.opened
                && self.now.duration_since(other.opened) < LONGEST_UNREPORTED
            {
                scripts.push(other.script());
            }
        }
        scripts
    }

    /// Joins each file that vanished to the new one that is most like it.
    fn pair_moves(self, edits: &mut Vec<Edit>) {
        let left: Vec<usize> = (0..edits.len())
            .filter(|&at| edits[at].after == Version::Absent)
            .take(MAX_PAIRED)
            .collect();
        let came: Vec<usize> = (0..edits.len())
            .filter(|&at| edits[at].before == Version::Absent)
            .take(MAX_PAIRED)
            .collect();
        if left.is_empty() || came.is_empty() {
            return;
        }
        // A file with no lines pairs with none.
        let old: Vec<Text> = left
            .iter()
            .map(|&at| self.text(&edits[at].before).unwrap_or_default())
            .collect();
        let new: Vec<Text> = came
            .iter()
            .map(|&at| self.text(&edits[at].after).unwrap_or_default())
            .collect();
        for (from, to) in pair_similar(old.iter().map(Text::bytes), new.iter().map(Text::bytes)) {
            let source = left[from];
            let target = came[to];
            edits[target].before = std::mem::replace(&mut edits[source].before, Version::Absent);
            edits[target].moved_from = Some(edits[source].path.clone());
        }
        edits.retain(|edit| edit.before != Version::Absent || edit.after != Version::Absent);
    }

    fn text(self, version: &Version) -> Option<Text> {
        self.store.snapshots().text(self.repo, version)
    }
}

/// A file that the command names, as it was before.
struct NamedFile {
    path: RepoPath,
    version: Version,
    text: Text,
}

/// Gathers the [`Facts`] of each changed file.
struct Judge<'a> {
    comparison: Comparison<'a>,
    /// What was checked out when the window opened.
    old_tree: Option<Oid>,
    new_tree: Option<Oid>,
    brought: Brought,
    started: Timestamp,
    timing: Timing,
    rivals: Vec<Script>,
    /// Read when the first new file needs them.
    named_files: Option<Vec<NamedFile>>,
}

impl Judge<'_> {
    /// Returns `edit` with its evidence, unless it tells nothing.
    fn weigh(&mut self, mut edit: Edit) -> Result<Option<Edit>> {
        let Comparison {
            repo,
            window,
            script,
            ..
        } = self.comparison;
        let Some(file) = repo.on_disk(&edit.path) else {
            return Ok(None);
        };
        let before = self.comparison.text(&edit.before);
        let after = self.comparison.text(&edit.after);
        let is_new = edit.before == Version::Absent;
        let mut is_same = false;
        let mut spelled = Spelled::default();
        let mut is_editors = false;
        if let (Some(before), Some(after)) = (&before, &after) {
            is_same = before.bytes() == after.bytes();
            spelled = spelled::find(script, &file, before, after);
            is_editors = self.hear_editor(&mut edit, before, after);
        }
        // It was only staged or committed.
        if is_same && edit.moved_from.is_none() && !is_new && edit.after != Version::Absent {
            return Ok(None);
        }

        let effect = script.effect_on(&file);
        let is_spelled = !spelled.lines.is_empty();
        let source = if is_same {
            Source::Git
        } else {
            self.source(&mut edit, after.as_ref(), is_spelled)?
        };
        let facts = Facts {
            effect,
            source,
            is_new,
            has_all_spelled: spelled.is_complete,
            runs_unknown: script.may_write_unnamed_files(),
            has_rival: self.has_rival(&file),
            is_editors,
            timing: self.timing,
        };
        let verdict = verdict::decide(facts);
        edit.evidence = verdict.evidence;
        if verdict.credits_spelled {
            edit.spelled = spelled.lines;
        }
        if let Some(after) = after
            && is_new
            && !edit.spelled.contains(&(0..after.len()))
        {
            self.find_original(&mut edit, &after, effect)?;
        }
        log::debug!(
            "{} changed during turn {}, with evidence {:?}: {}",
            edit.path,
            edit.turn,
            edit.evidence,
            verdict.reason
        );
        if edit.involves_turn() {
            return Ok(Some(edit));
        }
        // With no evidence, an edit matters only to a file that may have had claims.
        edit.brought.clear();
        let origin = edit
            .moved_from
            .as_ref()
            .or(edit.copied_from.as_ref())
            .unwrap_or(&edit.path);
        Ok(window.dirty.has(origin).then_some(edit))
    }

    /// Lists in `edit` the lines that were edited in an editor meanwhile. Returns whether there are
    /// some, and the edit adds no others.
    fn hear_editor(&self, edit: &mut Edit, before: &Text, after: &Text) -> bool {
        let Comparison {
            repo,
            store,
            window,
            ..
        } = self.comparison;
        if window.is_other_tool {
            return false;
        }
        let marks = edited::edited_lines(repo, store, &edit.path, window.opened, after);
        edit.from_editor = marks.runs().map(|(lines, ())| lines).collect();
        !edit.from_editor.is_empty() && edited::accounts_for_all(&marks, before, after)
    }

    /// Says where the new version came from, and lists in `edit` the versions that git may have
    /// mixed into it.
    fn source(
        &mut self,
        edit: &mut Edit,
        after: Option<&Text>,
        is_spelled: bool,
    ) -> Result<Source> {
        let Comparison {
            repo,
            window,
            dirty,
            ending,
            ..
        } = self.comparison;
        let offered = self.brought.versions(repo, &edit.path)?;
        let blob = match (&edit.after, after) {
            (Version::Blob(id), _) => Some(*id),
            (Version::Snapshot(_), Some(text)) if !text.is_empty() => {
                Some(repo.blob_id(text.bytes())?)
            }
            _ => None,
        };
        let is_clean_again = !dirty.has(&edit.path) && !self.brought.committed;
        let is_removed_by_git = edit.after == Version::Absent && offered.is_lacking;
        let opened = clock::to_file_time(window.opened);
        let is_known = blob.is_some_and(|blob| {
            offered.blobs.contains(&blob) || (!is_spelled && repo.had_before(blob, opened))
        });
        if is_clean_again || is_removed_by_git || is_known {
            return Ok(Source::Git);
        }
        edit.brought = offered.blobs;
        if offered.is_lacking
            && let Some(head) = self.new_tree
        {
            edit.brought
                .extend(self.brought.renamed_versions(repo, head, &edit.path)?);
        }
        let Some(stat) = dirty.stat(&edit.path) else {
            return Ok(Source::Unknown);
        };
        let latest = match ending {
            Ending::Unreported => Some(window.opened.checked_add(LONGEST_UNREPORTED)?),
            Ending::Background(since) => Some(since.checked_add(LONGEST_UNREPORTED)?),
            Ending::Reported(_) | Ending::Unannounced => None,
        };
        let is_too_late =
            latest.is_some_and(|latest| stat.is_newer_than(clock::to_file_time(latest)));
        if is_too_late || stat.is_older_than(clock::to_file_time(self.started)) {
            return Ok(Source::OutsideCommand);
        }
        Ok(Source::Unknown)
    }

    fn has_rival(&self, file: &Path) -> bool {
        self.rivals.iter().any(|rival| {
            matches!(
                rival.effect_on(file),
                Effect::Spelled | Effect::Edited | Effect::Replaced
            )
        })
    }

    /// Makes the `edit` of a new file one of the file that it was copied from: an uncommitted one
    /// that is the same, or one that the command names and that is much like it.
    fn find_original(&mut self, edit: &mut Edit, after: &Text, effect: Effect) -> Result<()> {
        if after.is_empty() {
            return Ok(());
        }
        let same = self.comparison.window.dirty.path_with(&edit.after).cloned();
        if let Some(path) = same {
            edit.copied_from = Some(path);
            edit.before = edit.after.clone();
        } else {
            let named = self.named_files()?;
            let pairs = pair_similar(named.iter().map(|file| file.text.bytes()), [after.bytes()]);
            let Some(&(index, _)) = pairs.first() else {
                return Ok(());
            };
            edit.copied_from = Some(named[index].path.clone());
            edit.before = named[index].version.clone();
        }
        let Some(original) = self.comparison.text(&edit.before) else {
            return Ok(());
        };
        if original.bytes() == after.bytes() {
            // The lines of a mere copy keep their authors. It is the turn's doing if the command
            // says so.
            edit.evidence = if effect == Effect::Imported {
                Authorship::Sure
            } else {
                Authorship::None
            };
            edit.brought.clear();
        } else if effect == Effect::Spelled && is_all_spelled(edit, &original, after) {
            // The command spells out all that it added to the copy.
            edit.evidence = Authorship::Sure;
        }
        Ok(())
    }

    fn named_files(&mut self) -> Result<&[NamedFile]> {
        let Comparison {
            repo,
            window,
            script,
            ..
        } = self.comparison;
        if self.named_files.is_none() {
            let mut files = Vec::new();
            for path in script.paths().iter().filter_map(|file| repo.relative(file)) {
                let version = window.dirty.version(repo, self.old_tree, &path)?;
                if let Some(text) = self.comparison.text(&version)
                    && !text.is_empty()
                {
                    files.push(NamedFile {
                        path,
                        version,
                        text,
                    });
                }
            }
            self.named_files = Some(files);
        }
        Ok(self.named_files.get_or_insert_default())
    }
}

/// Whether the command of `edit` spells out every line that `after` adds to `original`.
fn is_all_spelled(edit: &Edit, original: &Text, after: &Text) -> bool {
    let mut added = hunks(original, after).into_iter().flat_map(|hunk| hunk.new);
    added.all(|line| edit.spelled.iter().any(|lines| lines.contains(&line)))
}
