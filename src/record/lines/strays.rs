//! Gives authors to lines that an agent wrote in one place and that turn up in another, unseen.
//!
//! That takes a run of several lines, and only lines that have left their place count. Those that
//! are still there would be copies, and people type the same boilerplate as agents do.

use super::evidence::{Listed, Origin};
use super::file::Placed;
use crate::attribution::{Block, Owners, Pool};
use crate::claims::{Author, Claim, State, Stored, Texts};

/// Lines of one claim that may turn up in any file.
struct Stray<'a> {
    owners: Owners<&'a Author>,
    blocks: Vec<Block>,
}

/// Whether any of `claims` has such lines.
pub(super) fn exist(stored: Stored<'_>, claims: &[Listed<'_, Claim>]) -> bool {
    !among(stored, claims).is_empty()
}

/// Gives the unowned runs of `files` the authors of their like among the claims: those `elsewhere`,
/// and what is left of their own.
pub(super) fn adopt<'a>(
    stored: Stored<'_>,
    files: &mut [Placed<'a>],
    elsewhere: &[Listed<'a, Claim>],
) {
    if !files
        .iter_mut()
        .filter_map(Placed::outcome)
        .any(|outcome| outcome.has_unowned_run())
    {
        return;
    }
    let mut strays = among(stored, elsewhere);
    for (claim, left) in files.iter().flat_map(|file| &file.claims) {
        strays.extend(stray(stored, *claim, left.as_ref()));
    }
    let mut blocks = Vec::new();
    // Of two equally good blocks the first wins, and that must be the newer.
    for stray in strays.iter().rev() {
        for block in &stray.blocks {
            blocks.push((&stray.owners, block.clone()));
        }
    }
    let pool: Pool<&Owners<&Author>> = blocks.into_iter().collect();
    for outcome in files.iter_mut().filter_map(Placed::outcome) {
        outcome.adopt(&pool);
    }
}

fn among<'a>(stored: Stored<'_>, claims: &[Listed<'a, Claim>]) -> Vec<Stray<'a>> {
    let store = stored.store;
    let strays = stored.repo.map(claims, |repo, &claim| {
        stray(Stored { repo, store }, claim, None)
    });
    strays.into_iter().flatten().collect()
}

/// The stray lines of `listed`, among those that are `left` of it if it was applied.
fn stray<'a>(
    stored: Stored<'_>,
    listed: Listed<'a, Claim>,
    left: Option<&Owners<&'a Author>>,
) -> Option<Stray<'a>> {
    let claim = listed.item;
    if left.is_some_and(Owners::is_empty) || claim.authors().all(Author::is_mover) {
        return None;
    }
    let is_in_place = listed.origin != Origin::Inherited
        && claim.state == State::Live
        && claim.worktree == stored.repo.worktree_name();
    let (text, owners) = if is_in_place {
        claim.lost_lines(stored)?
    } else {
        let text = stored.text(&claim.version)?;
        let owners = claim.owners(text.len());
        (text, owners)
    };
    let mut blocks = Block::gather(&text, |line| {
        owners.get(line).is_some_and(|author| !author.is_mover())
            && left.is_none_or(|left| left.get(line).is_some())
    });
    blocks.retain(Block::is_substantial);
    if blocks.is_empty() {
        None
    } else {
        Some(Stray { owners, blocks })
    }
}
