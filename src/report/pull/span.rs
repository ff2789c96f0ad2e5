//! Finds the commits of a pull request.

use anyhow::{Context, Result};

use crate::base::error::hint;
use crate::base::platform::variable;
use crate::capture;
use crate::repo::{Commit, Oid, Repo, Revisions};
use crate::sync::Remote;

/// The commits `base..head`.
#[derive(Clone, Copy)]
pub struct Span {
    /// What the pull request goes into.
    pub base: Oid,
    /// The pull request's last commit.
    pub head: Oid,
}

impl Span {
    /// Reads the revisions that the user gave, and fills in those that were left out.
    pub fn resolve(repo: &Repo, base: Option<&str>, head: Option<&str>) -> Result<Self> {
        let tip = repo.commit(repo.parse_commit(head.unwrap_or("HEAD"))?)?;
        let trial = Span::of_trial_merge(&tip);
        let base_in_job = match trial {
            Some(trial) => Some(trial.base),
            None => commit_in_variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
        };
        let base = if let Some(base) = base {
            repo.parse_commit(base)?
        } else if let Some(base) = base_in_job
            && repo.has(base)
        {
            base
        } else {
            default_branch(repo)?
        };
        let head = trial.map_or(tip.id, |trial| trial.head);
        Ok(Span { base, head })
    }

    /// Returns the two commits that `commit` joins, if it is the merge that a forge makes to run a
    /// pull request's jobs on.
    fn of_trial_merge(commit: &Commit) -> Option<Self> {
        let [base, head] = commit.parents[..] else {
            return None;
        };
        let is_githubs = commit.subject() == format!("Merge {head} into {base}");
        let is_gitlabs = commit_in_variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") == Some(head);
        if is_githubs || is_gitlabs {
            Some(Span { base, head })
        } else {
            None
        }
    }

    /// Returns the span as revisions to list.
    pub fn revisions(self) -> Revisions {
        Revisions::between(Some(self.base), self.head)
    }

    /// Whether the clone has all history that tells the two ends apart. Without it the list of
    /// commits may be wrong.
    pub fn is_whole(self, repo: &Repo) -> Result<bool> {
        if !repo.is_shallow() {
            return Ok(true);
        }
        let only_in_base = Revisions::between(Some(self.head), self.base);
        for side in [self.revisions(), only_in_base] {
            let commits = repo.list(&side, usize::MAX)?;
            if commits
                .into_iter()
                .any(|commit| repo.is_shallow_edge(commit))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn commit_in_variable(name: &str) -> Option<Oid> {
    Oid::parse(variable(name)?)
}

fn default_branch(repo: &Repo) -> Result<Oid> {
    const NEXT: &str = "name the base: `git agentnote pr origin/BRANCH`; \
        a shallow clone may have to fetch it first";
    let remote = Remote::home(repo, &capture::config(repo)?);
    repo.default_branch(remote.as_deref())
        .context("cannot tell the default branch")
        .context(hint(NEXT))
}
