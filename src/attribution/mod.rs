//! Works out who wrote which line. Pure: texts come in, line numbers go out.
//!
//! * A [`Text`] is a version of a file. Lines count from 0.
//! * A [`Trace`] says which line of an old text each line of a new one came from. It matches by
//!   diff, then ignoring white space and wrapping, then as moved blocks.
//! * A [`Claim`] is a text with the [`Owners`] of some of its lines.
//! * [`attribute`] maps claims onto a committed text, and keeps the lines that the commit really
//!   adds.
//!
//! A *significant* line has a letter or a digit. The others, blank or only punctuation, are too
//! common to be evidence alone, and follow the run that they are in.

mod diff;
mod file;
mod moves;
mod owners;
mod reflow;
mod text;
mod trace;

#[cfg(test)]
mod tests;

pub use diff::{Hunk, hunks};
pub use file::{Claim, Outcome, attribute, discount_moves};
pub use moves::{Block, Pool, SEVERAL};
pub use owners::Owners;
pub use text::{Key, Text};
pub use trace::Trace;
