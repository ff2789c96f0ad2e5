//! Gives the commits that a forge's merge made the notes of the pull request's own.

use anyhow::Result;

use super::Job;
use super::checkout::{Checkout, Pull};
use crate::base::error;
use crate::base::words::count;
use crate::capture::Store;
use crate::note::PullRequest;
use crate::record::Recorder;
use crate::repo::{Commit, Repo, Revisions};
use crate::report::Span;

/// How far the base branch may have moved on since the merge.
const SEARCHED: usize = 500;

pub(super) fn carry(job: &mut Job, mut checkout: Checkout, pull: &Pull) -> Result<()> {
    let Span { base: tip, head } = checkout.fetch_pull(pull, None)?;
    let repo = &checkout.repo;
    let last = repo.commit(head)?;
    let is_landing = |commit: &Commit| match pull.landed.filter(|&landed| repo.has(landed)) {
        Some(landed) => commit.id == landed,
        None => {
            commit.parents.get(1) == Some(&head)
                || commit.subject().ends_with(&format!("(#{})", pull.number))
                || is_copy(commit, &last)
        }
    };
    let Some(landed) = first_parents(repo, repo.commit(tip)?)
        .take(SEARCHED)
        .find(is_landing)
    else {
        job.warn("cannot find the commit that the pull request was merged as");
        return Ok(());
    };
    let span = Span {
        base: landed.parents.first().copied().unwrap_or(tip),
        head,
    };
    checkout.fetch_notes(job, Some((pull, span)))?;

    let own = repo.list(&span.revisions(), usize::MAX)?;
    let own = own
        .into_iter()
        .map(|id| repo.commit(id))
        .collect::<Result<Vec<_>>>()?;
    let store = Store::of(repo);
    let mut recorder = Recorder::open(repo, &store)?;
    let mut merged = span.revisions();
    if !repo.is_ancestor(head, landed.id) {
        let rebased = first_parents(repo, landed.clone())
            .take_while(|new| own.iter().any(|old| is_copy(new, old)));
        let below = rebased
            .last()
            .map_or(Some(span.base), |first| first.parents.first().copied());
        merged = Revisions::between(below, landed.id);
        recorder.carry(&span.revisions(), &merged)?;
    }
    recorder.name_pull(
        &merged,
        &PullRequest {
            number: pull.number,
            title: pull.title.clone(),
        },
    )?;
    for failure in &recorder.finish()?.failures {
        job.warn(error::causes(failure));
    }

    match checkout.exchange(|exchange| exchange.push(&[tip])) {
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

/// A rebase keeps the author, the date and the message.
fn is_copy(new: &Commit, old: &Commit) -> bool {
    (&new.author.email, new.author.seconds, new.subject())
        == (&old.author.email, old.author.seconds, old.subject())
}

fn first_parents(repo: &Repo, from: Commit) -> impl Iterator<Item = Commit> {
    std::iter::successors(Some(from), |commit| {
        repo.commit(*commit.parents.first()?).ok()
    })
}
