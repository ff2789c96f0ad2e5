//! Brings into a job's checkout, which as a rule is one commit deep, the history and the notes that
//! the job needs.

use anyhow::{Context, Result, bail};

use super::job::Job;
use super::pull::Pull;
use crate::base::error::{self, hint};
use crate::note::{self, LOCAL_REF, Note, Notes, Overwrite};
use crate::repo::{NotesTree, Repo};
use crate::report::Span;
use crate::sync::{Exchange, Policy, Remote, Sharing};

/// Git's number for the depth of all history.
pub(super) const ALL_HISTORY: u32 = i32::MAX as u32;
/// The depths to try, until a pull request meets its base.
const DEPTHS: [u32; 3] = [100, 2_000, ALL_HISTORY];
/// Where the base of a pull request is fetched to.
const BASE_REF: &str = "refs/agentnote/base";
/// Where a fork's notes are fetched to. It is no tracking ref: a fork may have notes on any commit,
/// and only those on the pull request's own are to be believed.
const FORK_NOTES: &str = "refs/notes/agentnote-fork";

/// The repository that `actions/checkout` has made.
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

    /// Fetches from `origin`. A shallow clone gets `depth` commits of each ref, and any other all.
    pub(super) fn fetch(&mut self, refspecs: &[String], depth: u32) -> Result<()> {
        let depth = if self.repo.is_shallow() {
            Some(depth)
        } else {
            None
        };
        self.fetch_from("origin", depth, refspecs)?;
        // An open repository remembers where history was cut off.
        *self = Self::open()?;
        Ok(())
    }

    fn fetch_from(&self, remote: &str, depth: Option<u32>, refspecs: &[String]) -> Result<()> {
        let depth = depth.map(|depth| format!("--depth={depth}"));
        let mut args = vec!["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        if let Some(depth) = &depth {
            args.push(depth);
        }
        args.extend(["--", remote]);
        args.extend(refspecs.iter().map(String::as_str));
        self.repo.git(args).output()?;
        Ok(())
    }

    /// Fetches the pull request and its base, down to where they meet. `other_base` is a branch or
    /// a commit to take in the place of the base.
    pub(super) fn fetch_pull(&mut self, pull: &Pull, other_base: Option<&str>) -> Result<Span> {
        let base = other_base
            .unwrap_or(&pull.base_branch)
            .trim_start_matches("origin/");
        let refspecs = [pull.refspec(), format!("+{base}:{BASE_REF}")];
        for depth in DEPTHS {
            self.fetch(&refspecs, depth)
                .context("cannot fetch the pull request and its base")?;
            // The branch may have been pushed over since the event.
            let head = if self.repo.has(pull.head) {
                pull.head
            } else {
                self.repo.parse_commit(&pull.head_ref())?
            };
            let span = Span {
                base: self.repo.parse_commit(BASE_REF)?,
                head,
            };
            // Once a true merge has put the head in the base, the two no longer show how deep the
            // branch goes.
            let is_depth_hidden = self.repo.is_shallow() && self.repo.is_ancestor(head, span.base);
            if span.is_whole(&self.repo)? && !is_depth_hidden {
                return Ok(span);
            }
        }
        bail!("the remote does not have the whole history of the pull request")
    }

    /// Fetches the team's notes.
    pub(super) fn fetch_notes(&self) -> Result<()> {
        self.exchange(|exchange| exchange.fetch())?;
        Ok(())
    }

    /// If `pull` comes from a fork, takes that fork's notes for the commits of `span` that have
    /// none.
    pub(super) fn adopt_fork_notes(&self, job: &mut Job, pull: &Pull, span: Span) -> Result<()> {
        let Some(url) = &pull.fork else {
            return Ok(());
        };
        // With the stars, a fork that has no notes is no error.
        let refspec = format!("+{LOCAL_REF}*:{FORK_NOTES}*");
        if let Err(error) = self.fetch_from(url, None, &[refspec]) {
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
                Ok(Some(mut note)) if !ours.has(commit)? => {
                    // An imported note is held back as a rule, but the fork has shared this one.
                    note.imported = false;
                    adopted.push((commit, note));
                }
                Ok(_) => {}
                Err(error) => job.warn(error::causes(&error)),
            }
        }
        note::write(repo, &adopted, Overwrite::Never)?;
        Ok(())
    }

    /// Runs `work` with the means to exchange notes with `origin`.
    pub(super) fn exchange<T>(&self, work: impl FnOnce(&Exchange<'_>) -> Result<T>) -> Result<T> {
        let repo = &self.repo;
        let sharing = Sharing::of(repo)?;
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
