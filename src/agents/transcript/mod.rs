//! Reads transcripts, which can be hundreds of megabytes long.
//!
//! An adapter's [`Dialect`] says what one line means, as [`Record`]s. [`lines`] feeds it from a
//! file in any of the forms that agents use. The records then become:
//!
//! * one turn of a session that hooks follow, from its [`Place`] on;
//! * or a whole [`PastSession`], for `import`.
//!
//! Both gather what was [`Said`] in a turn. [`rewind`] finds the turns that were taken back.

mod lines;
mod past;
mod place;
mod rewind;
mod said;
mod source;
mod values;

pub(super) use self::lines::{Wanted, each_line, each_value};
pub use self::past::{Head, PastAction, PastSession, PastTurn};
pub use self::place::Place;
pub(super) use self::rewind::Link;
pub use self::said::Said;
pub(super) use self::source::{Dialect, files_below, logs_below};
pub use self::source::{Files, Transcripts};
pub(super) use self::values::{counts, reported, text_of, tokens};
