//! Fits a note to a commit without the commit that it was written for, as after filter-repo.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::attribution::hunks;
use crate::note::{Attribution, File, Note, Spanned};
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
        let mut file = File {
            path: bare.path.clone(),
            added: bare.added,
            deleted: bare.deleted,
            ..known.clone()
        };
        let mut named = known
            .agent_ranges()
            .iter()
            .chain(&known.unsure)
            .flat_map(Spanned::lines);
        if !has_same_counts(known, &bare) || !named.all(|line| added.contains(&line)) {
            if !known.agent_ranges().is_empty() || !known.unsure.is_empty() {
                file.ranges = None;
            }
            file.unsure.clear();
            file.prints.clear();
            file.carried.clear();
            file.removed = None;
            file.rewritten.clear();
            file.corrections.clear();
        }
        note.files.push(file);
    }
    // A turn whose files were all filtered out goes with them.
    note.interactions.retain(|turn| {
        turn.files_touched.is_empty()
            || turn
                .files_touched
                .iter()
                .any(|path| new_paths.contains_key(path.as_str()))
    });
    for turn in &mut note.interactions {
        turn.files_touched = turn
            .files_touched
            .iter()
            .filter_map(|path| new_paths.get(path.as_str()).cloned())
            .collect();
    }
    note.attribution = Attribution::of(&note.files);
    let has_lost_its_ground =
        old.files.iter().any(|file| file.by_ai) && !note.files.iter().any(|file| file.by_ai);
    Ok(if has_lost_its_ground {
        None
    } else {
        Some(note)
    })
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
    let shared_names = |file: &File| {
        file.path
            .rsplit('/')
            .zip(new.path.rsplit('/'))
            .take_while(|(a, b)| a == b)
            .count()
    };
    let candidates = old
        .iter()
        .filter(|file| has_same_counts(file, new) && shared_names(file) > 0);
    candidates.max_by_key(|file| shared_names(file))
}

fn has_same_counts(one: &File, other: &File) -> bool {
    one.added == other.added && one.deleted == other.deleted
}
