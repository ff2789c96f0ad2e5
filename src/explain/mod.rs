//! Turns notes into answers. Each function returns a value; text and `--json` are two ways to print
//! it.

mod commits;
mod export;
mod git_ai;
mod hunks;
mod sessions;
mod stats;
mod target;
mod through;
mod uncommitted;
mod why;

pub use commits::{Filter, Noted, Reader};
pub use export::{CSV_COLUMNS, agent_trace, csv_rows};
pub use git_ai::examine_foreign_note;
pub use hunks::{Excerpt, excerpts};
pub use sessions::{Session, sessions};
pub use stats::{By, Row, Stats, added_lines, stats};
pub use target::Target;
pub use uncommitted::{Waiting, waiting};
pub use why::{Answer, Evidence, Origin, Question, Span, Subject, unclaimed, why, written_by};
