//! Brings into a job's checkout, which as a rule is one commit deep, the history and the notes that
//! the job needs.

use anyhow::{Context, Result, bail};

use super::Job;
use crate::base::error::{self, hint};
use crate::base::json::{self, Value};
use crate::note::{self, LOCAL_REF, Note, Notes, Overwrite};
use crate::repo::{NotesTree, Oid, Repo};
use crate::report::Span;
use crate::sync::{Exchange, Policy, Remote, Sharing};

/// The depths to try. The last is git's number for all of history.
const DEPTHS: [u32; 3] = [100, 2_000, i32::MAX as u32];
/// Not a tracking ref: a fork may have notes on any commit, and none of those is to be believed.
const FORK_NOTES: &str = "refs/notes/agentnote-fork";

/// A pull request, as an event describes it.
pub(super) struct Pull {
    pub number: u64,
    pub title: Option<String>,
    pub head: Oid,
    pub base_branch: String,
    pub is_merged: bool,
    /// The squash, the last rebased commit or the merge. Newer versions of the API do not say.
    pub landed: Option<Oid>,
    pub has_report: bool,
    /// The URL of the repository that it comes from, if that is another.
    fork: Option<String>,
}

impl Pull {
    pub(super) fn of(pull: &Value) -> Option<Self> {
        let url = |side: &str| json::text(&pull[side]["repo"]["clone_url"]);
        Some(Pull {
            number: pull["number"].as_u64()?,
            title: json::text(&pull["title"]),
            head: Oid::parse(pull["head"]["sha"].as_str()?)?,
            base_branch: json::text(&pull["base"]["ref"])?,
            is_merged: pull["merged"] == true,
            landed: pull["merge_commit_sha"].as_str().and_then(Oid::parse),
            has_report: pull["body"]
                .as_str()
                .is_some_and(|body| body.contains("agentnote-begin")),
            fork: url("head").filter(|head| Some(head) != url("base").as_ref()),
        })
    }

    pub(super) fn refspec(&self) -> String {
        format!("+refs/pull/{0}/head:refs/pull/{0}/head", self.number)
    }
}

pub(super) struct Checkout {
    pub repo: Repo,
}

impl Checkout {
    pub(super) fn open() -> Result<Self> {
        let repo =
            Repo::from_environment().context(hint("put `actions/checkout` before this step"))?;
        Ok(Checkout {
            repo: repo.with_cache(),
        })
    }

    /// Fetches from `origin`. A shallow clone gets `depth` commits of each ref, or all.
    pub(super) fn fetch(&mut self, refspecs: &[String], depth: Option<u32>) -> Result<()> {
        let depth = self
            .repo
            .is_shallow()
            .then(|| format!("--depth={}", depth.unwrap_or(i32::MAX as u32)));
        self.fetch_from("origin", depth.as_deref(), refspecs)?;
        // An open repository remembers where history was cut off.
        *self = Self::open()?;
        Ok(())
    }

    fn fetch_from(&self, remote: &str, option: Option<&str>, refspecs: &[String]) -> Result<()> {
        let args = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]
            .into_iter()
            .chain(option);
        self.repo
            .git(
                args.chain(["--", remote])
                    .chain(refspecs.iter().map(String::as_str)),
            )
            .output()
            .map(drop)
    }

    /// Fetches the pull request and its base, or the branch or commit `named` in its place, down to
    /// where they meet.
    pub(super) fn fetch_pull(&mut self, pull: &Pull, named: Option<&str>) -> Result<Span> {
        let base = named
            .unwrap_or(&pull.base_branch)
            .trim_start_matches("origin/");
        let refspecs = [pull.refspec(), format!("+{base}:refs/agentnote/base")];
        for depth in DEPTHS {
            self.fetch(&refspecs, Some(depth))
                .context("cannot fetch the pull request and its base")?;
            // The branch may have been pushed over since the event.
            let newest = || {
                self.repo
                    .parse_commit(&format!("refs/pull/{}/head", pull.number))
            };
            let head = if self.repo.has(pull.head) {
                pull.head
            } else {
                newest()?
            };
            let span = Span {
                base: self.repo.parse_commit("refs/agentnote/base")?,
                head,
            };
            // Once a true merge has put the head in the base, the two no longer show how deep the
            // branch goes.
            let is_hidden = self.repo.is_shallow() && self.repo.is_ancestor(head, span.base);
            if span.is_whole(&self.repo)? && !is_hidden {
                return Ok(span);
            }
        }
        bail!("the remote does not have the whole history of the pull request")
    }

    /// Fetches the team's notes and, for the commits of `pull` that have none, those of its fork.
    pub(super) fn fetch_notes(&self, job: &mut Job, pull: Option<(&Pull, Span)>) -> Result<()> {
        self.exchange(|exchange| exchange.fetch())?;
        let Some((url, span)) = pull.and_then(|(pull, span)| Some((pull.fork.as_ref()?, span)))
        else {
            return Ok(());
        };
        if let Err(error) = self.fetch_from(url, None, &[format!("+{LOCAL_REF}*:{FORK_NOTES}*")]) {
            job.warn(format!(
                "cannot fetch the fork's notes: {}",
                error::causes(&error)
            ));
        }
        let repo = &self.repo;
        let Some(theirs) = NotesTree::open(repo, FORK_NOTES)? else {
            return Ok(());
        };
        let ours = Notes::open(repo)?;
        let mut adopted = Vec::new();
        for commit in repo.list(&span.revisions(), usize::MAX)? {
            match Note::load(repo, commit, &theirs.get(repo, commit)?) {
                Ok(Some(note)) if !ours.has(commit)? => adopted.push((
                    commit,
                    Note {
                        imported: false,
                        ..note
                    },
                )),
                Ok(_) => {}
                Err(error) => job.warn(error::causes(&error)),
            }
        }
        note::write(repo, &adopted, Overwrite::Never).map(drop)
    }

    pub(super) fn exchange<T>(&self, work: impl FnOnce(&Exchange<'_>) -> Result<T>) -> Result<T> {
        let (repo, sharing) = (&self.repo, Sharing::of(&self.repo)?);
        // A note that came from the remote has been shared already, imported or not.
        let policy = Policy {
            imported: true,
            ..sharing.policy()
        };
        work(&Exchange {
            repo,
            remote: &Remote::of(repo, &sharing.config, Some("origin"))?,
            policy,
            deadline: None,
        })
    }
}
