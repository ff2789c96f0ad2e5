//! Maps claims onto the files that a commit changes.
//!
//! 1. [`assign`] gives each changed file the evidence that is about it.
//! 2. [`file`] places that evidence in the file, for all files in parallel. With it,
//!    [`removals`] says who took lines out.
//! 3. Lines that only moved between files lose their authors, and [`strays`] gives authors to lines
//!    that agents wrote elsewhere.
//! 4. [`answer`] turns the result into the four answers of a note.

mod answer;
mod assign;
mod evidence;
mod file;
mod removals;
mod strays;
mod subject;

use anyhow::Result;
use foldhash::HashSet;

pub(super) use self::answer::{CarriedRun, FileLines};
pub(super) use self::evidence::Evidence;
use self::evidence::Origin;
use self::file::Placed;
pub(super) use self::removals::MarkedRun;
pub(super) use self::subject::Subject;
use crate::attribution::{self, SEVERAL, hunks};
use crate::claims::{Claim, Ledger, Run, Stored};
use crate::repo::Change;

/// A commit of more files than this, none with a claim, is not searched for lines moved in from
/// elsewhere.
const MAX_SEARCHED: usize = 1_000;

/// Who did what in a commit, and what is left of the evidence.
#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<FileLines>,
    /// For each of the ledger's claims that was used, its index and what is left of it.
    pub pending_left: Vec<(usize, Claim)>,
    /// The indexes of the ledger's touches that were used.
    pub used_touches: HashSet<usize>,
    /// What is left of the inherited claims.
    pub inherited_left: Vec<Claim>,
}

/// Brings to hand the evidence in `ledger` that can matter to a commit of these `changes`.
///
/// As a rule that is the evidence about the same files. But a new file may be any other, renamed,
/// and several new lines may have come from anywhere.
pub(super) fn fetch_evidence(
    stored: Stored<'_>,
    ledger: &mut Ledger,
    changes: &[Change],
) -> Result<()> {
    let Stored { repo, store } = stored;
    for change in changes {
        ledger.fetch(store, &change.path)?;
        ledger.fetch(store, change.old_path())?;
        let mut added = 0;
        if let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) {
            added = hunks(&old, &new).iter().map(|hunk| hunk.new.len()).sum();
        }
        if change.old.is_none() || added >= SEVERAL {
            return ledger.fetch_all(store);
        }
    }
    Ok(())
}

/// Attributes `subject`, by what is `inherited` from notes and what is `pending` in the ledger.
///
/// Returns `None` early where no evidence can apply, unless the answer `is_wanted` anyway.
pub(super) fn attribute(
    stored: Stored<'_>,
    subject: &Subject,
    inherited: Evidence<'_>,
    pending: Evidence<'_>,
    is_wanted: bool,
) -> Result<Option<Found>> {
    let Stored { repo, store } = stored;
    let is_searched = subject.changes.len() <= MAX_SEARCHED;
    let mut assigned = assign::by_path(stored, subject, inherited, pending);
    if is_searched {
        assigned.follow_renames(stored)?;
    }
    let has_evidence = assigned
        .jobs
        .iter()
        .any(|job| !job.claims.is_empty() || !job.touches.is_empty());
    if !is_wanted && !has_evidence && (!is_searched || !strays::exist(stored, &assigned.elsewhere))
    {
        return Ok(None);
    }

    let attributes = repo.attributes(subject.changes.iter().map(|change| &change.path))?;
    let jobs: Vec<_> = assigned.jobs.iter().zip(attributes).collect();
    let placed = repo.map(&jobs, |repo, (job, attributes)| {
        job.place(Stored { repo, store }, subject, *attributes)
    });
    let mut placed = placed.into_iter().collect::<Result<Vec<Placed<'_>>>>()?;
    let mut outcomes: Vec<_> = placed.iter_mut().filter_map(Placed::outcome).collect();
    attribution::discount_moves(&mut outcomes);
    strays::adopt(stored, &mut placed, &assigned.elsewhere);

    let mut found = Found::default();
    for listed in assigned
        .elsewhere
        .iter()
        .filter(|listed| listed.origin == Origin::Inherited)
    {
        found.inherited_left.push(listed.item.clone());
    }
    for file in &placed {
        found.files.push(answer::of(repo, subject, file, &placed)?);
        found.used_touches.extend(&file.used_touches);
        for (listed, left) in &file.claims {
            let Some(left) = left else { continue };
            // What is left waits under the file's present name.
            let left = Claim {
                path: file.change.path.clone(),
                runs: Run::all(left),
                ..listed.item.clone()
            };
            match listed.origin {
                Origin::Pending(index) => found.pending_left.push((index, left)),
                Origin::Inherited if left.runs.is_empty() => {}
                Origin::Inherited => found.inherited_left.push(left),
            }
        }
    }
    Ok(Some(found))
}
