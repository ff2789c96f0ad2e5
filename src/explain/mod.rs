//! Turns notes into answers. Each function returns a value; text and `--json` are two ways to print
//! it.

mod answer;
mod commits;
mod export;
mod git_ai;
mod hunks;
mod origin;
mod search;
mod sessions;
mod share;
mod stats;
mod target;
mod uncommitted;
mod why;

pub use answer::{Answer, Span};
pub use commits::{Filter, Noted, Reader};
pub use export::{CSV_COLUMNS, agent_trace, csv_rows};
pub use git_ai::examine_foreign_note;
pub use hunks::{Excerpt, excerpts};
pub use origin::{Evidence, FileOrigins, Origin};
pub use sessions::{Session, sessions};
pub use share::Share;
pub use stats::{By, Row, Stats, stats};
pub use target::Target;
pub use uncommitted::{Waiting, waiting};
pub use why::{Question, Subject, why};
