//! Captures what a shell command does, by looking at the work tree before and after.
//!
//! Others write during that *window* too: git, other sessions, and the person at the keyboard.
//!
//! * [`events`] opens and closes a [`record::Window`] in each work tree that a command may write
//!   to.
//! * [`dirty`] looks at the work tree, and [`brought`] finds what git itself put there.
//! * [`edited`] keeps what the person's editor says was edited in it.
//! * [`compare`] journals what has changed so far. [`git_hooks`] asks for that at a commit.
//! * [`changes`] gathers the facts of each file that differs, and [`verdict`] decides whose change
//!   it is.

mod brought;
mod changes;
mod compare;
mod dirty;
mod edited;
mod events;
mod git_hooks;
mod record;
mod spelled;
mod verdict;

pub(super) use self::dirty::versions_in_scans;
pub(super) use self::edited::forget_editor_saves;
pub use self::edited::keep_editor_save;
pub(super) use self::events::{
    Leftover, close, close_unannounced, end_background, end_leftovers, open, open_in_advance,
    seen_in_advance,
};
pub use self::git_hooks::{flush_others, flush_window, running_command};
pub use self::record::ShellRun;
pub(super) use self::record::{forget_commands, parse};
