//! Claims and touches, each with where it came from.

use crate::claims::{Claim, Touch};

/// Some claims and touches, oldest first.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    pub claims: &'a [Claim],
    pub touches: &'a [Touch],
}

impl Evidence<'_> {
    pub fn is_empty(self) -> bool {
        self.claims.is_empty() && self.touches.is_empty()
    }
}

/// Where a claim or a touch came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// The note of a predecessor.
    Inherited,
    /// The ledger, at this index.
    Pending(usize),
}

/// A claim or a touch.
pub(super) struct Listed<'a, T> {
    pub item: &'a T,
    pub origin: Origin,
}

impl<T> Clone for Listed<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Listed<'_, T> {}

/// Lists both, oldest first.
pub(super) fn list<'a, T>(
    inherited: &'a [T],
    pending: &'a [T],
) -> impl Iterator<Item = Listed<'a, T>> {
    let inherited = inherited.iter().map(|item| Listed {
        item,
        origin: Origin::Inherited,
    });
    let pending = pending.iter().enumerate().map(|(index, item)| Listed {
        item,
        origin: Origin::Pending(index),
    });
    inherited.chain(pending)
}
