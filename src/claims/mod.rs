//! Works out what the journals leave waiting for a commit.
//!
//! * A [`Claim`] is a version of a file, some of its lines, and the [`Author`] of each.
//! * A [`Touch`] is a change that has no added line to show, such as a deletion.
//! * The *fold* takes the claims and touches that wait, and one edit, to those that wait after it.
//!   It is pure, and all that it remembers is in its state. So it does not matter when it runs, or
//!   on how many edits at a time.
//! * The [`Ledger`] keeps that state on disk, with how far journals and reflogs have been read.
//! * [`place`] maps the claims on one file onto a version of it, for a commit and for `blame-why`
//!   alike.

mod claim;
mod file;
mod fold;
mod ledger;
mod needed;
mod open_turn;
mod place;
mod queue;
mod sessions;
mod shelf;
mod step;
mod texts;
mod written;

#[cfg(test)]
mod tests;

pub use claim::{Author, Claim, Proof, Role, Run, State, Touch};
pub use ledger::{Ledger, Sources, Unrecorded};
pub use place::place;
pub use sessions::Progress;
pub use texts::{Stored, Texts};
