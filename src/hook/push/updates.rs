//! Reads what git tells `pre-push`.

use bstr::ByteSlice;

use crate::note::{is_notes_ref, is_team_ref};
use crate::repo::{Oid, Repo};

/// A ref that a push moves.
pub(super) struct Update {
    /// What the person named here: a ref, or any other revision.
    pub local_ref: String,
    /// The ref's name on the remote.
    pub remote_ref: String,
    /// The commit that it goes to. A ref that is deleted has none.
    pub ours: Option<Oid>,
    /// The commit that it is at, if this clone has that.
    pub theirs: Option<Oid>,
}

impl Update {
    /// Reads lines of the form `LOCAL_REF ID REMOTE_REF ID`.
    pub(super) fn parse_all(repo: &Repo, input: &[u8]) -> Vec<Update> {
        let mut updates = Vec::new();
        for line in input.lines() {
            // A revision such as `main@{1 day ago}` has spaces, so the fields count from the end.
            let fields: Vec<&[u8]> = line.rsplitn_str(4, " ").collect();
            if let [theirs, remote_ref, ours, local_ref] = fields[..] {
                updates.push(Update {
                    local_ref: local_ref.to_str_lossy().into_owned(),
                    remote_ref: remote_ref.to_str_lossy().into_owned(),
                    ours: commit_named(repo, ours),
                    theirs: commit_named(repo, theirs),
                });
            }
        }
        updates
    }

    /// Whether it sends notes or the team's memories.
    pub(super) fn is_of_our_ref(&self) -> bool {
        self.is_of_memories() || is_notes_ref(&self.local_ref) || is_notes_ref(&self.remote_ref)
    }

    pub(super) fn is_of_memories(&self) -> bool {
        is_team_ref(&self.local_ref) || is_team_ref(&self.remote_ref)
    }
}

/// The commit that an id leads to. A tag may lead to none.
fn commit_named(repo: &Repo, hex: &[u8]) -> Option<Oid> {
    let id = Oid::parse(hex).filter(|&id| repo.has(id))?;
    repo.peel(id).ok()
}
