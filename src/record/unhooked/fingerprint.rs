//! Gives a note its fingerprints.

use anyhow::Result;

use crate::note::{File, Note, name_print};
use crate::repo::{Commit, Oid, Repo};

/// Gives `note`, which is of `commit`, all its fingerprints.
pub fn add(repo: &Repo, commit: &Commit, note: &mut Note) -> Result<()> {
    add_to_files(repo, commit.tree, note)?;
    let has_prints = |file: &File| !file.prints.is_empty() || !file.removals().is_empty();
    if note.files.iter().any(has_prints) {
        note.subject_print = Some(name_print(&commit.subject()));
        note.author = Some(commit.author.email.clone());
        note.branch_print = repo.branch().map(|branch| name_print(&branch));
    }
    Ok(())
}

/// Takes those of a note that an earlier release wrote from its `commit`, if this clone has that.
pub(super) fn complete(repo: &Repo, commit: Oid, note: &mut Note) -> Result<()> {
    let is_lacking = note
        .files
        .iter()
        .any(|file| has_lines(file) && file.prints.is_empty());
    if !is_lacking || !repo.has(commit) {
        return Ok(());
    }
    let commit = repo.commit(commit)?;
    note.subject_print = Some(name_print(&commit.subject()));
    add_to_files(repo, commit.tree, note)
}

fn add_to_files(repo: &Repo, tree: Oid, note: &mut Note) -> Result<()> {
    let taken = repo.map(&note.files, |repo, file| prints_of(repo, tree, file));
    for (file, prints) in note.files.iter_mut().zip(taken) {
        if let Some(prints) = prints? {
            file.prints = prints;
        }
    }
    Ok(())
}

/// The prints of the agents' lines in `file`, as `tree` has it, if there are such lines.
fn prints_of(repo: &Repo, tree: Oid, file: &File) -> Result<Option<String>> {
    if !has_lines(file) {
        return Ok(None);
    }
    let entry = repo.entry(tree, &file.path.as_str().into())?;
    Ok(repo.text(entry)?.map(|text| file.prints_in(&text)))
}

/// The lines of a generated file, such as a lock file, are many, and no one asks about them.
fn has_lines(file: &File) -> bool {
    !file.generated && (!file.agent_ranges().is_empty() || !file.unsure.is_empty())
}
