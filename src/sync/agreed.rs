//! Finds the notes that a remote may lack, without reading those that it is known to have.
//!
//! Where a setting keeps some text back, our copy of a note differs from the remote's for ever.
//! Only filtering and merging the two shows that there is nothing to send. So what that showed is
//! remembered, until one of the copies or one of the rules changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::{error, files, json};
use crate::capture::{Store, digest};
use crate::note::LOCAL_REF;
use crate::repo::{NotesTree, Oid, Repo};

/// The blobs that each side has for one commit. As a rule that is one, or none.
pub(super) struct Copies {
    pub ours: Vec<Oid>,
    pub theirs: Vec<Oid>,
}

/// A comparison of our notes with one remote's. All of them agree but those that are `open`.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Agreed {
    /// A digest of all that decides how much of a note leaves.
    rules: String,
    /// The commits of our notes ref and of the tracking ref that were compared.
    ours: Oid,
    theirs: Option<Oid>,
    /// The commits whose notes have something to send, or were not looked at.
    open: BTreeSet<Oid>,
}

impl Agreed {
    /// Compares our notes with those at `tracking`. Returns the copies of each note that is open,
    /// unless we have no notes.
    pub(super) fn compare(
        repo: &Repo,
        tracking: &str,
        rules: String,
    ) -> Result<Option<(Self, BTreeMap<Oid, Copies>)>> {
        let Some(ours) = NotesTree::open(repo, LOCAL_REF)? else {
            return Ok(None);
        };
        let theirs = NotesTree::open(repo, tracking)?;
        // After a `forget`, the commits that were compared may have been collected.
        let changed = changed_since_last(repo, tracking, &rules, &ours, theirs.as_ref());
        let changed = changed.unwrap_or_else(|error| {
            log::debug!("all notes are compared again: {}", error::causes(&error));
            None
        });
        let candidates = match changed {
            Some(changed) => changed,
            None => commits_not_in(repo, &ours, theirs.as_ref())?,
        };

        let mut differing = BTreeMap::new();
        for commit in candidates {
            let mut copies = Copies {
                ours: ours.get(repo, commit)?.to_vec(),
                theirs: Vec::new(),
            };
            if let Some(theirs) = &theirs {
                copies.theirs.extend(theirs.get(repo, commit)?);
            }
            copies.ours.retain(|blob| !copies.theirs.contains(blob));
            if !copies.ours.is_empty() {
                differing.insert(commit, copies);
            }
        }
        let agreed = Agreed {
            rules,
            ours: ours.tip,
            theirs: theirs.map(|theirs| theirs.tip),
            open: differing.keys().copied().collect(),
        };
        Ok(Some((agreed, differing)))
    }

    /// Says that the note of `commit` has nothing to send.
    pub(super) fn settle(&mut self, commit: Oid) {
        self.open.remove(&commit);
    }

    /// Keeps the comparison for the next. If that fails, the next only takes longer.
    pub(super) fn save(&self, repo: &Repo, tracking: &str) {
        let save = || files::write_private(&file_of(repo, tracking), &serde_json::to_vec(self)?);
        if let Err(error) = save() {
            log::warn!(
                "a comparison of notes is not kept: {}",
                error::causes(&error)
            );
        }
    }
}

/// The commits that were open at the last comparison, or whose note has changed on either side
/// since. Returns `None` if that comparison tells nothing.
fn changed_since_last(
    repo: &Repo,
    tracking: &str,
    rules: &str,
    ours: &NotesTree,
    theirs: Option<&NotesTree>,
) -> Result<Option<BTreeSet<Oid>>> {
    let Some(bytes) = files::read(&file_of(repo, tracking))? else {
        return Ok(None);
    };
    let last: Agreed = json::parse(&bytes)?;
    let (Some(theirs_then), Some(theirs)) = (last.theirs, theirs) else {
        return Ok(None);
    };
    if last.rules != rules {
        return Ok(None);
    }
    let mut changed = last.open;
    changed.extend(commits_not_in(
        repo,
        ours,
        Some(&NotesTree::at(repo, last.ours)?),
    )?);
    // A note that the remote has lost or replaced matters, and so does one that it has gained: that
    // proves that it has the commit.
    let theirs_then = NotesTree::at(repo, theirs_then)?;
    changed.extend(commits_not_in(repo, &theirs_then, Some(theirs))?);
    changed.extend(commits_not_in(repo, theirs, Some(&theirs_then))?);
    Ok(Some(changed))
}

/// The commits that have a note in `one` which `other` lacks.
fn commits_not_in(
    repo: &Repo,
    one: &NotesTree,
    other: Option<&NotesTree>,
) -> Result<BTreeSet<Oid>> {
    let entries = one.entries_not_in(repo, other)?;
    Ok(entries.into_iter().map(|(commit, _)| commit).collect())
}

fn file_of(repo: &Repo, tracking: &str) -> PathBuf {
    Store::of(repo).path("agreed").join(digest(tracking))
}
