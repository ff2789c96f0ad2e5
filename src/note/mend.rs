//! Finds and mends a notes ref that dangles.
//!
//! `git gc --prune=now` removes what no ref reaches, and so can take the objects of a note between
//! their writing and the move of the ref. Git then refuses to fetch and to collect.

use anyhow::Result;

use super::store::is_notes_ref;
use super::team::is_team_ref;
use crate::repo::{Integrity, NotesTree, Oid, Repo};

/// How many commits back from a ref's tip are looked at. Damage is done to the latest write, and
/// only a write in the same moment builds on it.
const CHECKED_COMMITS: usize = 2;

/// Our refs whose latest commits have lost objects.
pub fn dangling_refs(repo: &Repo) -> Result<Vec<String>> {
    let mut dangling = Vec::new();
    for (name, tip) in repo.refs("refs/notes/")? {
        if (is_notes_ref(&name) || is_team_ref(&name)) && !is_whole(repo, tip) {
            dangling.push(name);
        }
    }
    Ok(dangling)
}

/// If the ref called `name` dangles, moves it back to its latest commit that is whole, or else
/// to what is left of its notes. Returns whether it dangled.
pub fn mend(repo: &Repo, name: &str) -> Result<bool> {
    let Some(tip) = repo.resolve(name)?.filter(|&tip| !is_whole(repo, tip)) else {
        return Ok(false);
    };
    let log = repo.recent_log(name)?;
    let logged = log
        .iter()
        .rev()
        .flat_map(|entry| [Some(entry.new), entry.old]);
    let parent = repo
        .commit(tip)
        .ok()
        .and_then(|tip| tip.parents.first().copied());
    let whole = logged
        .chain([parent])
        .flatten()
        .find(|&id| is_whole(repo, id));
    log::warn!("{name} has lost objects, and goes back to {whole:?}");
    match whole {
        Some(whole) => repo.swap_ref(name, Some(tip), whole)?,
        None => salvage(repo, name, tip)?,
    }
    // Git also looks for all that a reflog names.
    repo.drop_reflog(name)?;
    Ok(true)
}

/// Moves the ref called `name` to a new commit with the notes that `tip` still has, or deletes it
/// if there are none.
fn salvage(repo: &Repo, name: &str, tip: Oid) -> Result<()> {
    let mut left = Vec::new();
    if repo.has(tip) {
        left = NotesTree::at(repo, tip)?.readable_entries(repo)?;
    }
    if left.is_empty() {
        repo.git(["update-ref", "-d", name]).output()?;
        return Ok(());
    }
    let salvaged = NotesTree::write(repo, None, &left, None, "Keep the notes that are left")?;
    repo.swap_ref(name, Some(tip), salvaged)
}

fn is_whole(repo: &Repo, tip: Oid) -> bool {
    let mut next = Some(tip);
    for _ in 0..CHECKED_COMMITS {
        let Some(id) = next else { break };
        match Integrity::of(repo, id) {
            Integrity::Whole { parent } => next = parent,
            Integrity::Broken => return false,
        }
    }
    true
}
