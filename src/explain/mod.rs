//! Turns notes into answers. Each function returns a value; text and `--json` are two ways to print
//! it.
//!
//! * A [`Reader`] gives the note of any commit: ours, one worked out for a commit that no hook saw,
//!   or git-ai's. A commit with its note is [`Noted`].
//! * A [`Target`] is the lines that a user names. [`FileOrigins`] follows them back, through
//!   formatting and moves, to each one's [`Origin`], and [`why()`] makes an [`Answer`] of those.
//! * [`parts`] splits a commit's diff by who made it. [`evolution()`] does so along a history, and a
//!   [`Review`] says what in a branch deserves a look.
//! * [`Share`], [`stats()`] and [`Prices`] add up lines, tokens and dollars.

mod answer;
mod checks;
mod commits;
mod cost;
mod evolution;
mod export;
mod git_ai;
mod hunks;
mod origin;
mod search;
mod session_index;
mod sessions;
mod share;
mod stats;
mod surviving;
mod target;
mod trails;
mod uncommitted;
mod waste;
mod why;

pub use answer::{Answer, Span};
pub use checks::{Finding, Place, Review, ReviewedPrompt};
pub use commits::{Filter, Noted, Reader};
pub use cost::Prices;
pub use evolution::{Chapter, evolution};
pub use export::{CSV_COLUMNS, agent_trace, csv_rows};
#[cfg(any(test, feature = "fuzzing"))]
pub use git_ai::examine_foreign_note;
pub use hunks::{Maker, Part, parts};
pub use origin::{EvidenceKind, FileOrigins, Origin};
pub use sessions::{Session, Sessions, sessions};
pub use share::Share;
pub use stats::{By, Row, Slice, Stats, stats, stats_of_slices};
pub use target::Target;
pub use uncommitted::{Waiting, waiting};
pub use waste::{Uncommitted, uncommitted_turns};
pub use why::{Question, Subject, named_lines, why};
