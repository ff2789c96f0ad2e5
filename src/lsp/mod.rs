//! Tells an editor the prompt behind each line, over the Language Server Protocol.
//!
//! * A *document* is a buffer of the editor, with what is known of each of its lines. An edit keeps
//!   the answers of the lines that it leaves, so typing costs one diff.
//! * A *story* is what is told of a line that an agent wrote, or may have.
//! * A *lookup* asks `explain` about the lines that have no answer yet, on a thread of its own.
//!
//! The [`server`] has one thread that never reads history. It answers a request at once if the
//! lines are known, and otherwise keeps it until a lookup has ended. Nothing is looked up that no
//! request has asked for, and nothing polls.

mod buffer;
mod document;
#[cfg(any(test, feature = "fuzzing"))]
mod examine;
mod hover;
mod lookup;
mod markdown;
mod pages;
mod protocol;
mod requests;
mod runs;
mod server;
mod story;
mod tasks;
mod transport;
mod witness;
mod workspace;
mod worktrees;

#[cfg(any(test, feature = "fuzzing"))]
pub use examine::examine;
pub use server::serve;
