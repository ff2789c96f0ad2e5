//! Turns notes into answers. Each function returns a value; text and `--json` are two ways to print
//! it.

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
mod sessions;
mod share;
mod stats;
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
pub use git_ai::examine_foreign_note;
pub use hunks::{Maker, Part, parts};
pub use origin::{Evidence, FileOrigins, Origin};
pub use sessions::{Session, sessions};
pub use share::Share;
pub use stats::{By, Row, Stats, stats};
pub use target::Target;
pub use uncommitted::{Waiting, waiting};
pub use waste::{Uncommitted, uncommitted_turns};
pub use why::{Question, Subject, named_lines, why};
