//! Gives the commits that a forge's merge made the notes of the pull request's own.
//!
//! A pull request *lands* as one commit on its base branch: a true merge, a squash, or the last of
//! its rebased commits. Only a true merge keeps the commits that have the notes.

use anyhow::Result;

use super::checkout::Checkout;
use super::job::Job;
use super::pull::Pull;
use crate::base::error;
use crate::base::words::count;
use crate::capture::Store;
use crate::note::PullRequest;
use crate::record::Recorder;
use crate::repo::{Commit, Repo, Revisions};
use crate::report::Span;

/// By how many commits the base branch may have moved on since the merge.
const MOST_SEARCHED: usize = 500;

/// Notes the commits that `pull` landed as, and pushes those notes.
pub(super) fn carry(job: &mut Job, mut checkout: Checkout, pull: &Pull) -> Result<()> {
    let fetched = checkout.fetch_pull(pull, None)?;
    let repo = &checkout.repo;
    let Some(landed) = find_landed(repo, pull, fetched)? else {
        job.warn("cannot find the commit that the pull request was merged as");
        return Ok(());
    };
    let span = Span {
        base: landed.parents.first().copied().unwrap_or(fetched.base),
        head: fetched.head,
    };
    checkout.fetch_notes()?;
    checkout.adopt_fork_notes(job, pull, span)?;

    let store = Store::of(repo);
    let mut recorder = Recorder::open(repo, &store)?;
    let is_true_merge = repo.is_ancestor(span.head, landed.id);
    let merged = if is_true_merge {
        span.revisions()
    } else {
        let rewritten = rewritten_commits(repo, span, landed)?;
        recorder.carry(&span.revisions(), &rewritten)?;
        rewritten
    };
    let request = PullRequest {
        number: pull.number,
        title: pull.title.clone(),
    };
    recorder.name_pull(&merged, &request)?;
    for failure in &recorder.finish()?.failures {
        job.warn(error::causes(failure));
    }

    match checkout.exchange(|exchange| exchange.push(&[fetched.base])) {
        Ok(pushed) => job.done(format!(
            "Pushed {} for the merged commits.",
            count(pushed.notes.len(), "note")
        )),
        Err(error) => job.warn(format!(
            "{}; the job needs `contents: write`",
            error::causes(&error)
        )),
    }
    Ok(())
}

/// Finds the commit that `pull` landed as. `fetched` has its head, and the base branch as it is
/// now.
fn find_landed(repo: &Repo, pull: &Pull, fetched: Span) -> Result<Option<Commit>> {
    let head = repo.commit(fetched.head)?;
    let mut candidates = first_parents(repo, repo.commit(fetched.base)?).take(MOST_SEARCHED);
    if let Some(landed) = pull.landed
        && repo.has(landed)
    {
        return Ok(candidates.find(|commit| commit.id == landed));
    }
    let squash_mark = format!("(#{})", pull.number);
    Ok(candidates.find(|commit| {
        let is_merge = commit.parents.get(1) == Some(&head.id);
        let is_squash = commit.subject().ends_with(&squash_mark);
        is_merge || is_squash || is_rebased_copy(commit, &head)
    }))
}

/// Returns the commits that a squash or a rebase made of those in `span`. The last is `landed`.
fn rewritten_commits(repo: &Repo, span: Span, landed: Commit) -> Result<Revisions> {
    let mut originals = Vec::new();
    for id in repo.list(&span.revisions(), usize::MAX)? {
        originals.push(repo.commit(id)?);
    }
    let last = landed.id;
    // A squash is no copy, and so stands alone on its parent.
    let mut below = Some(span.base);
    for commit in first_parents(repo, landed) {
        if !originals
            .iter()
            .any(|original| is_rebased_copy(&commit, original))
        {
            break;
        }
        below = commit.parents.first().copied();
    }
    Ok(Revisions::between(below, last))
}

/// Whether `new` has the author, the date and the subject of `old`, all of which a rebase keeps.
fn is_rebased_copy(new: &Commit, old: &Commit) -> bool {
    new.author.email == old.author.email
        && new.author.seconds == old.author.seconds
        && new.subject() == old.subject()
}

/// Returns `from` and its first parents, as far as this clone, which may be shallow, has them.
fn first_parents(repo: &Repo, from: Commit) -> impl Iterator<Item = Commit> {
    std::iter::successors(Some(from), |commit| {
        match repo.commit(*commit.parents.first()?) {
            Ok(parent) => Some(parent),
            Err(error) => {
                log::debug!("history ends at {}: {error:#}", commit.id);
                None
            }
        }
    })
}
