//! Keeps what agents do until a commit uses it.
//!
//! * The [`Store`] is a repository's folder of evidence.
//! * A *journal* is a session's file there, with an [`Entry`] for each prompt, edit and reply.
//! * A *snapshot* is a copy of a file that git does not have. A [`Version`] names one, or a blob.
//! * A *window* is a command that is under way, with the state of the work tree before it.
//! * A *scene* is one event, with the work trees that it concerns. To *tell* a work tree of a turn
//!   is to put the prompt in its journal. A turn is a *guest* where its agent does not work.
//! * A [`Turn`] is a prompt and all that it caused, read back from a journal.
//!
//! An [`Intake`] stores one [`Event`](crate::agents::Event), in each repository that it concerns.
//! It diffs no edit, so a hook costs the same at any point of any session. `claims` does that
//! later.

mod chunks;
mod commands;
mod current;
mod digest;
mod edit;
mod ending;
mod errors;
mod expire;
mod forget;
mod fork;
mod intake;
mod journal;
mod journals;
mod moment;
mod presence;
mod replay;
mod scene;
mod snapshots;
mod store;
mod subagents;
mod text;
mod told;
mod turn;
mod unannounced;
mod version;
mod whereabouts;
mod window;

pub use digest::digest;
pub use errors::{LoggedError, log_error, recent_errors};
pub use expire::{EVIDENCE_KEPT, GRACE, Needed, expire};
pub use forget::{forget_commands, forget_snapshots, forget_turns};
pub use intake::{Intake, Outcome};
#[cfg(test)]
pub use journal::Position;
pub use journal::{Authorship, Edit, Entry};
pub use journals::{JournalFile, JournalsStamp};
pub use moment::{INDEX, MemoryRequest, Moment};
pub use presence::Hooked;
pub use replay::{Replay, replayed_turn};
pub use scene::Workplace;
pub use store::{ENABLED_KEY, Store};
pub use subagents::adopt_subagent;
pub use version::Version;

pub use text::{config, is_private, redactor};
pub use turn::Turn;
#[cfg(any(test, feature = "fuzzing"))]
pub use turn::examine_journal;
pub use window::{ShellRun, flush_others, flush_window, keep_editor_save, running_command};
