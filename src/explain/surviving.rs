//! Finds the agents' lines that a commit still has, by blaming its files.

use anyhow::Result;
use foldhash::HashMap;

use super::commits::Reader;
use super::why::{Question, Subject, why};
use crate::note::{Exclusions, Interaction, is_generated};
use crate::repo::{Change, Commit, Oid, Repo, RepoPath, Shortcuts};

/// Files are blamed in so many lots, each of which opens the notes once.
const LOTS: usize = 64;

/// Lines of one turn that are still there.
pub(super) struct Survivors {
    /// The file that has them now.
    pub path: RepoPath,
    /// The commit that wrote them.
    pub commit: Oid,
    pub turn: Interaction,
    pub lines: u64,
}

/// The agents' lines that `tip` has of the commits after `base`. Only files that differ from `base`
/// can hold any, so only those are blamed.
pub(super) fn since(
    repo: &Repo,
    exclusions: &Exclusions,
    base: Option<Oid>,
    tip: Oid,
) -> Result<Vec<Survivors>> {
    let mut files = repo.tree_changes(repo.tree_of(base)?, repo.tree_of(Some(tip))?)?;
    files.retain(|change| change.new.is_some() && !exclusions.ignores(&change.path));
    let shortcuts = Shortcuts::new(repo, base, tip)?;
    let lots: Vec<&[Change]> = files.chunks(files.len().div_ceil(LOTS).max(1)).collect();
    let by_lot = repo.map(&lots, |repo, lot| {
        let mut reader = Reader::open(repo)?;
        reader.shortcuts = Some(&shortcuts);
        let mut found = Vec::new();
        for change in *lot {
            found.extend(survivors(&reader, change, tip)?);
        }
        anyhow::Ok(found)
    });
    let mut found = Vec::new();
    for lot in by_lot {
        found.extend(lot?);
    }
    Ok(found)
}

/// `base`, or the nearest commit below it that has none of the `noted` commits in its history. They
/// are read by date, and of those made in one second the oldest need not come last.
pub(super) fn base_below(
    repo: &Repo,
    mut base: Option<Oid>,
    noted: &HashMap<Oid, Commit>,
) -> Result<Option<Oid>> {
    let mut below: Vec<Oid> = noted.keys().copied().collect();
    while let Some(commit) = base {
        below = repo.reachable(below, vec![commit])?;
        let oldest = below
            .iter()
            .filter_map(|id| noted.get(id))
            .min_by_key(|commit| commit.committer.seconds);
        match oldest {
            Some(oldest) => base = oldest.parents.first().copied(),
            None => break,
        }
    }
    Ok(base)
}

/// The agents' lines in the file of `change`, as `tip` has it.
fn survivors(reader: &Reader<'_>, change: &Change, tip: Oid) -> Result<Vec<Survivors>> {
    let mut survivors = Vec::new();
    if reader
        .repo
        .text(change.new)?
        .is_none_or(|text| is_generated(&change.path, Some(&text)))
    {
        return Ok(survivors);
    }
    let question = Question {
        path: change.path.clone(),
        lines: None,
        subject: Subject::Commit(tip),
    };
    for span in why(reader, question)?.spans {
        if let (Some(commit), Some(turn)) = (span.origin.commit, span.origin.writer()) {
            survivors.push(Survivors {
                path: change.path.clone(),
                commit,
                turn: turn.clone(),
                lines: span.lines.len() as u64,
            });
        }
    }
    Ok(survivors)
}
