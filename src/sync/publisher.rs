//! Takes out of a note what may not leave the machine. A report or a site is as public as a push.

use anyhow::Result;

use super::{Policy, Remote, Sharing};
use crate::config::Share;
use crate::note::{Note, Notes};
use crate::repo::{Oid, Repo};

/// Filters notes for readers elsewhere.
pub struct Publisher {
    sharing: Sharing,
    may_push: bool,
}

impl Publisher {
    /// Goes by the settings of `repo`.
    pub fn of(repo: &Repo) -> Result<Self> {
        let sharing = Sharing::of(repo)?;
        let may_push =
            Remote::of(repo, &sharing.config, None).map_or(sharing.config.push, |to| to.may_push);
        Ok(Publisher { sharing, may_push })
    }

    /// What they may see of the note of `commit`. Text that no push would send stays here, unless a
    /// remote has it.
    pub fn filter(&self, repo: &Repo, commit: Oid, note: Note) -> Note {
        let is_pushed = || Notes::open(repo).is_ok_and(|all| all.is_fetched(commit));
        let policy = self.sharing.policy();
        let is_held_back = (note.imported || !self.may_push) && !is_pushed();
        Policy {
            share: if is_held_back {
                Share::Attribution
            } else {
                policy.share
            },
            ..policy
        }
        .apply(note)
    }
}
