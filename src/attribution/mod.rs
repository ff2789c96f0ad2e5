//! Works out who wrote which line. Pure: texts come in, line numbers go out.
//!
//! * A [`Text`] is a version of a file. Lines count from 0.
//! * A [`Trace`] says which line of an old text each line of a new one came from.
//! * A [`Claim`] is a text with the [`Owners`] of some of its lines.
//! * [`attribute`] maps claims onto a committed text, and keeps the lines that the commit really
//!   adds.
//!
//! A *significant* line has a letter or a digit. The others, blank or only punctuation, are too
//! common to be evidence alone, and follow the run that they are in. A *gap* is what lies between
//! two stretches of significant lines that a diff has paired.
//!
//! # How lines are matched
//!
//! 1. By the diff that `git blame` makes (`diff`).
//! 2. In each gap, by [`Shape`], which ignores how one line is laid out (`align`), and then by
//!    tokens, for lines that were wrapped, joined or punctuated differently (`reflow`).
//! 3. Where a formatter made the diff pair the wrong twins, once more without it (`realign`).
//! 4. Imports by what they import, in any order (`imports`).
//! 5. As moved blocks (`moves`).
//!
//! No language is parsed. `tokens` knows what the common ones have in common.

mod align;
mod block;
mod diff;
mod hunk;
mod imports;
mod key;
mod long_diff;
mod moves;
mod outcome;
mod owners;
mod pairing;
mod prints;
mod realign;
mod reflow;
mod shape;
mod stretch;
mod text;
mod tokens;
mod trace;
mod twins;

#[cfg(test)]
mod tests;

pub use block::{Block, SEVERAL};
pub use diff::hunks;
pub use hunk::Hunk;
pub use key::Key;
pub use moves::Pool;
pub use outcome::{Claim, Outcome, attribute, discount_moves};
pub use owners::Owners;
pub use pairing::Pairing;
pub use prints::{Print, PrintTarget, Printed};
pub use shape::Shape;
pub use stretch::{Stretch, find_stretches};
pub use text::Text;
pub use trace::Trace;
