//! Which snapshots and journals must outlast their time.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::claim::{Claim, State};
use crate::agents::SessionId;
use crate::capture::{Entry, Needed, Store};
use crate::repo::RepoPath;

/// What `claims` need to be placed in a commit, and to be worked out again if the ledger is lost.
///
/// The first takes only each claim's own version. The second takes every version through which its
/// sessions took the file.
pub(super) fn by<'a>(store: &Store, claims: impl Iterator<Item = &'a Claim>) -> Result<Needed> {
    let mut needed = Needed::default();
    let mut waiting: BTreeMap<&SessionId, BTreeSet<RepoPath>> = BTreeMap::new();
    for claim in claims {
        needed.add_version(&claim.version);
        for session in claim.authors().filter_map(|author| author.session.as_ref()) {
            needed.add_session(session);
            if claim.state != State::Discarded {
                waiting
                    .entry(session)
                    .or_default()
                    .insert(claim.path.clone());
            }
        }
    }
    for (session, mut paths) in waiting {
        let mut edits = Vec::new();
        store.journals().read(session, 0, |_, entry| {
            if let Entry::Edit(edit) = entry {
                edits.push(edit);
            }
        })?;
        // Going back in time finds the names that a file had before.
        for edit in edits.into_iter().rev() {
            if paths.contains(&edit.path) {
                needed.add_version(&edit.before);
                needed.add_version(&edit.after);
                paths.extend(edit.moved_from.into_iter().chain(edit.copied_from));
            }
        }
    }
    Ok(needed)
}
