//! Gives the next session what earlier ones learned.
//!
//! [`Memories`] is data: the person's own database. The index is a cache of that, the notes, the
//! logbook and the documents, which [`Recall`] keeps up to date and searches, by words and, with a
//! model, by meaning.

mod bert;
mod briefing;
mod database;
mod documents;
mod eval;
mod gather;
mod gone;
mod import;
mod index;
mod log;
mod mcp;
mod model;
mod rank;
mod recall;
mod store;
mod terms;
mod tier;

pub use briefing::{brief, keep_up};
pub use eval::{Benchmark, grow, run_benchmark};
pub use import::import;
pub use index::Source;
pub use log::Figures;
pub use mcp::serve;
pub use model::{DEFAULT_MODEL, install_model};
pub use recall::{Progress, Query, Recall};
pub use store::{Draft, Memories, Memory};
pub use tier::{Kind, Tier};

/// The name of the index, in a repository's store or else in the user's data folder.
pub const INDEX: &str = "index.db";
