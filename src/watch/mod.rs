//! What agents are doing now, and the tokens that they have used. It all comes from their own
//! transcripts.

mod board;
mod meter;
mod otlp;
mod session;
mod tail;
mod usage;

pub use board::{Board, Change, Wake};
pub use meter::Sum;
pub use session::{State, Tool, View};
pub use usage::{By, Totals, usage_in_notes, usage_in_transcripts};
