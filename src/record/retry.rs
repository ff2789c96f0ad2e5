//! Keeps a commit whose recording failed, with its evidence, and says when to try it again.

use jiff::{SignedDuration, Timestamp};

use super::commit::{Making, NewCommit};
use crate::claims::{Ledger, State, Unrecorded};

/// The wait before the second retry. Each later one is four times as long, so that a failure which
/// lasts does not slow every commit.
const FIRST_DELAY: SignedDuration = SignedDuration::from_mins(1);

/// What is needed to record `new` later. The evidence is copied, since later commits spend theirs.
pub(super) fn keep(new: &NewCommit, ledger: &Ledger, worktree: &str, now: Timestamp) -> Unrecorded {
    let mut kept = Unrecorded {
        commit: new.commit.id,
        replaced: new.predecessors.replaced.clone(),
        others: new.predecessors.others.clone(),
        claims: Vec::new(),
        touches: Vec::new(),
        failed: now,
        retries: 0,
    };
    if new.making != Making::Elsewhere {
        kept.claims = ledger.claims().to_vec();
        kept.claims
            .retain(|claim| claim.worktree == worktree && claim.state == State::Live);
        kept.touches = ledger.touches().to_vec();
        kept.touches.retain(|touch| touch.worktree == worktree);
    }
    kept
}

/// Whether it is time to try `kept` again.
pub(super) fn is_due(kept: &Unrecorded, now: Timestamp) -> bool {
    let Some(later_retries) = kept.retries.checked_sub(1) else {
        return true;
    };
    let delay = FIRST_DELAY.saturating_mul(4i32.saturating_pow(later_retries));
    now.duration_since(kept.failed).abs() >= delay
}
