//! Gives a note its fingerprints.

use anyhow::Result;

use crate::note::{File, Note, name_print};
use crate::repo::{Commit, Oid, Repo};

/// Says in `note` which `commit` and branch it is of, if its files have prints to be found by.
pub fn add(repo: &Repo, commit: &Commit, note: &mut Note) {
    let has_prints = |file: &File| !file.prints.is_empty() || !file.removals().is_empty();
    if note.files.iter().any(has_prints) {
        note.subject_print = Some(name_print(&commit.subject()));
        note.author = Some(commit.author.email.clone());
        note.branch_print = repo.branch().map(|branch| name_print(&branch));
    }
}

/// Takes those of a note that an earlier release wrote from its `commit`, if this clone has that.
pub(super) fn complete(repo: &Repo, commit: Oid, note: &mut Note) -> Result<()> {
    let mut files = note.files.iter();
    let is_lacking = files.any(|file| file.needs_prints() && file.prints.is_empty());
    if !is_lacking || !repo.has(commit) {
        return Ok(());
    }
    let commit = repo.commit(commit)?;
    note.subject_print = Some(name_print(&commit.subject()));
    for file in &mut note.files {
        if file.needs_prints()
            && let Some(text) = repo.text(repo.entry(commit.tree, &file.path.as_str().into())?)?
        {
            file.take_prints(&text);
        }
    }
    Ok(())
}
