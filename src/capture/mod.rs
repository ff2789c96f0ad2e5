//! Keeps what agents do until a commit uses it.
//!
//! Hooks only store. Each [`Event`](crate::agents::Event) becomes a line in its session's
//! *journal*, and the files that it names become *snapshots*. Nothing is diffed then, so a hook
//! costs the same at any point of any session.
//!
//! At the end of a turn, and at a commit, the journals are read back, from where the last reader
//! stopped: as [`Turn`]s, which hold the conversation, and as edits, which are folded into the
//! [`Ledger`] of [`Claim`]s that no commit has used yet.

mod claim;
mod command;
mod current;
mod edit;
mod errors;
mod expire;
mod fold;
mod forget;
mod intake;
mod journal;
mod ledger;
mod moment;
mod replay;
mod snapshot;
mod step;
mod store;
mod turn;
mod window;

pub use claim::{Author, Claim, Proof, Run, State, Touch};
pub use command::examine_command;
pub use current::Hooked;
pub use errors::{LoggedError, log_error, recent_errors};
pub use expire::EVIDENCE_KEPT;
pub use intake::{Intake, Outcome, Workplace};
pub use ledger::{Ledger, Progress, Sources};
pub use moment::{INDEX, MemoryRequest, Moment};
pub use snapshot::Version;
pub use store::{ENABLED_KEY, Store};
pub use turn::{Turn, examine_journal};
pub use window::{Ran, flush_window, running_command};
