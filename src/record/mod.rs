//! Turns commits into notes.
//!
//! The reflog says which commits to record, and a hook only says when to look: hooks go missing,
//! and a rebase's own list of pairs can name a teammate's commit. So a [`Recorder`] catches up on
//! every commit that this work tree has made since the last look, in these stages:
//!
//! 1. [`history`] reads the reflog as steps. Each [`NewCommit`](commit::NewCommit) in them has
//!    *predecessors*, the commits whose notes are evidence for it. [`rebase`], [`predecessors`] and
//!    [`restored`] find those, and [`inherit`] reads their notes as claims.
//! 2. [`lines`] maps those claims, and the ledger's, onto the changed files.
//! 3. [`compose`] writes the note, with the turns that [`conversation`] picks.
//!
//! The recorder decides what to record and writes the result. The stages of one commit are run by its
//! [`drafter`].
//!
//! A commit that came by a pull, or from a tool such as jj, has no predecessors that anything
//! names. [`unhooked`] finds them by its lines, and a [`Preview`] does so for readers.

mod carry;
mod change;
mod commit;
mod compose;
mod context;
mod conversation;
mod correct;
mod drafter;
mod forget;
mod history;
mod import;
mod inherit;
mod lines;
mod message;
mod note_cache;
mod predecessors;
mod preview;
mod rebase;
mod recorder;
mod reply;
mod restored;
mod retry;
mod select;
mod signals;
mod trailer;
mod transplant;
mod unhooked;

pub use self::correct::{CorrectedAuthor, CorrectedLines};
pub use self::forget::{FORGOTTEN, Forget, Removal};
pub use self::import::{Imported, Why, import};
pub use self::preview::Preview;
pub use self::recorder::{Occasion, Outcome, Recorder};
pub use self::reply::{complete_all_replies, complete_replies};
