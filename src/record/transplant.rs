//! Fits a note to a commit without the commit that it was written for, as after filter-repo.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::attribution::hunks;
use crate::note::{Attribution, File, Interaction, Note, Spanned};
use crate::repo::{Change, Commit, Repo};

/// Returns `old` as the note of `commit`, unless none of the agents' files is left in that.
///
/// A file keeps its lines' authors if it has the same counts, and every line that the note names is
/// one that `commit` adds. It may have moved to another folder. Otherwise only the file's evidence
/// is left.
pub(super) fn fit(repo: &Repo, old: &Note, commit: &Commit) -> Result<Option<Note>> {
    let mut note = Note {
        files: Vec::new(),
        // Hiding an address is one reason to rewrite a history.
        author: old.author.as_ref().map(|_| commit.author.email.clone()),
        ..old.clone()
    };
    let mut new_paths: HashMap<&str, String> = HashMap::default();
    for change in repo.commit_changes(commit)? {
        let (bare, added) = counted(repo, &change)?;
        let Some(known) = old.file(&bare.path).or_else(|| moved_to(&bare, &old.files)) else {
            note.files.push(bare);
            continue;
        };
        new_paths.insert(&known.path, bare.path.clone());
        note.files.push(fit_file(known, bare, &added));
    }
    note.interactions
        .retain_mut(|turn| follow_files(turn, &new_paths));
    note.attribution = Attribution::of(&note.files);
    if has_agents_file(old) && !has_agents_file(&note) {
        return Ok(None);
    }
    Ok(Some(note))
}

fn has_agents_file(note: &Note) -> bool {
    note.files.iter().any(|file| file.by_ai)
}

/// `known`, an entry of the old note, for the `bare` entry of a change that has `added` some lines.
fn fit_file(known: &File, bare: File, added: &HashSet<usize>) -> File {
    let ranges = known.agent_ranges().iter().chain(&known.unsure);
    let mut named_lines = ranges.flat_map(Spanned::lines);
    let lines_hold = has_same_counts(known, &bare) && named_lines.all(|line| added.contains(&line));
    let mut file = File {
        path: bare.path,
        added: bare.added,
        deleted: bare.deleted,
        ..known.clone()
    };
    if lines_hold {
        return file;
    }
    // No ranges at all say that nobody knows, where an empty list says that a person wrote it.
    if !known.agent_ranges().is_empty() || !known.unsure.is_empty() {
        file.ranges = None;
    }
    file.unsure.clear();
    file.prints.clear();
    file.carried.clear();
    file.removed = None;
    file.rewritten.clear();
    file.corrections.clear();
    file
}

/// Gives the files of `turn` their `new_paths`. Returns whether the turn stays: one whose files were
/// all filtered out goes with them.
fn follow_files(turn: &mut Interaction, new_paths: &HashMap<&str, String>) -> bool {
    if turn.files_touched.is_empty() {
        return true;
    }
    for path in std::mem::take(&mut turn.files_touched) {
        if let Some(new_path) = new_paths.get(path.as_str()) {
            turn.files_touched.push(new_path.clone());
        }
    }
    !turn.files_touched.is_empty()
}

/// The entry of `change` as a person's file, and the lines that it adds.
fn counted(repo: &Repo, change: &Change) -> Result<(File, HashSet<usize>)> {
    let mut file = File {
        path: change.path.to_string(),
        ..File::default()
    };
    let mut added = HashSet::default();
    if let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) {
        let mut deleted = 0;
        for hunk in hunks(&old, &new) {
            deleted += hunk.old.len() as u64;
            added.extend(hunk.new);
        }
        file.added = Some(added.len() as u64);
        file.deleted = Some(deleted);
        file.ranges = Some(Vec::new());
    }
    Ok((file, added))
}

/// Of the `old` files with the same name and counts as `new`, the one whose path ends most like its
/// own.
fn moved_to<'a>(new: &File, old: &'a [File]) -> Option<&'a File> {
    let candidates = old
        .iter()
        .filter(|file| has_same_counts(file, new) && shared_names(file, new) > 0);
    candidates.max_by_key(|file| shared_names(file, new))
}

/// How many names the paths of two files have in common, from their ends.
fn shared_names(one: &File, other: &File) -> usize {
    let pairs = one.path.rsplit('/').zip(other.path.rsplit('/'));
    pairs.take_while(|(name, others)| name == others).count()
}

fn has_same_counts(one: &File, other: &File) -> bool {
    one.added == other.added && one.deleted == other.deleted
}
