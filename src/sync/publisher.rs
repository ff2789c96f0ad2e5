//! Takes out of a note what may not leave the machine. A report or a site is as public as a push.

use anyhow::Result;
use foldhash::HashSet;

use super::knowledge::Knowledge;
use super::remote::Remote;
use super::settings::Sharing;
use crate::config::Share;
use crate::note::{Note, Notes};
use crate::repo::Revisions;
use crate::repo::{Oid, Repo};

/// Filters notes for readers elsewhere.
pub struct Publisher {
    sharing: Sharing,
    may_push: bool,
    /// The commits whose text may be shown. With none, that of any commit may.
    pushed: Option<HashSet<Oid>>,
}

impl Publisher {
    /// For text that the person reads before anyone else does. It has what a push of each commit
    /// would share.
    pub fn preview(repo: &Repo) -> Result<Self> {
        let sharing = Sharing::of(repo)?;
        let may_push = match Remote::home(repo, &sharing.config) {
            Some(home) => Remote::of(repo, &sharing.config, Some(&home))?.may_push,
            None => sharing.config.push,
        };
        Ok(Publisher {
            sharing,
            may_push,
            pushed: None,
        })
    }

    /// For text that is published as it is. It has that of pushed commits only.
    pub fn pushed_only(repo: &Repo) -> Result<Self> {
        let mut publisher = Self::preview(repo)?;
        let mut tips = Vec::new();
        let mut prefixes = vec!["refs/pull/".to_owned(), "refs/merge-requests/".to_owned()];
        if let Some(home) = Remote::home(repo, &publisher.sharing.config) {
            let address = repo.address_of(&repo.fetch_url(&home));
            tips.extend(Knowledge::load(repo)?.tips(&address));
            prefixes.push(format!("refs/remotes/{home}/"));
        }
        for prefix in prefixes {
            tips.extend(repo.refs(&prefix)?.into_iter().map(|(_, tip)| tip));
        }
        // A commit with no note may have an answer too, from the notes that it was made from.
        tips.retain(|tip| repo.has(*tip));
        let pushed = repo.walk(&Revisions {
            tips,
            hidden: Vec::new(),
        })?;
        publisher.pushed = Some(pushed.collect::<Result<_>>()?);
        Ok(publisher)
    }

    /// What readers may see of the note of `commit`.
    pub fn filter(&self, repo: &Repo, commit: Oid, note: Note) -> Result<Note> {
        let shared = Notes::open(repo)?.fetched(commit)?;
        let is_unpushed = self
            .pushed
            .as_ref()
            .is_some_and(|pushed| !pushed.contains(&commit));
        let mut policy = self.sharing.policy();
        // Text that no push would send stays here, unless a remote has the note already.
        if shared.is_none() && (note.imported || !self.may_push || is_unpushed) {
            log::debug!(
                "the text of {} is not published: no push has sent it, or would",
                commit.short()
            );
            policy.share = Share::Attribution;
        }
        policy.apply(repo, commit, note, shared.as_ref())
    }
}
