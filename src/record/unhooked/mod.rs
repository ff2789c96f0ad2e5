//! Answers for commits that were made where no hook ran: by a forge, by jj, by `git history`.
//!
//! Such a commit's *sources* are the noted commits that it does not descend from, and whose lines
//! it holds. Those commits may be gone, so their lines are known by the fingerprints in their
//! notes.
//!
//! * [`index`] finds the few notes that are worth trying, among however many.
//! * [`sources`] decides which of them are sources, and where their lines are now. It goes by the
//!   [`changed`] files and the [`message`], which [`holding`] weighs.
//! * [`fingerprint`] puts into each new note what the other two need.

mod changed;
pub(super) mod fingerprint;
mod holding;
mod index;
mod message;
mod sources;

pub use self::index::SourceIndex;
pub(super) use self::sources::{Source, Sources};
