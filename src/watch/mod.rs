//! What agents are doing now, and the tokens that they have used. It comes from their own
//! transcripts, so nothing needs to be installed.
//!
//! The [`Board`] holds every *session* that is under way. A [`session`] has a [`tail`] on each of
//! its transcripts, which reads the new lines as *records*. Those go two ways: a [`meter`] counts
//! the tokens of each *response* of a model, and the [`activity`] works out a [`State`] from the
//! records and the time. Agents can also send records as telemetry, through [`otlp`].
//!
//! The [`lookout`] tells the board when to read. The board then makes a [`View`] of each session,
//! and hands out a *change* when one differs from the last.
//!
//! [`usage`] needs no board. It adds up whole transcripts with the same meter, or else notes.

mod activity;
mod board;
mod lookout;
mod meter;
mod otlp;
mod session;
mod tail;
mod usage;
mod view;

pub use board::{Board, Wake};
pub use meter::Sum;
pub use usage::{By, Totals, usage_in_notes, usage_in_transcripts};
pub use view::{State, View};
