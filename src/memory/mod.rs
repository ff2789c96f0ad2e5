//! Gives the next session what earlier ones learned.
//!
//! [`Memories`] is data: the person's own database. The index is a cache of that, the notes, the
//! journals, the logbook and the documents, which [`Recall`] keeps up to date and searches, by
//! words and, with a model, by meaning.

#[cfg(feature = "embeddings")]
mod bert;
mod briefing;
mod database;
mod documents;
#[cfg_attr(not(feature = "embeddings"), path = "no_encoder.rs")]
mod encoder;
mod eval;
mod found;
mod fusion;
mod gather;
mod gone;
mod import;
mod index;
mod log;
mod lookup;
mod mcp;
mod model;
mod passage;
mod piece;
mod rank;
mod recall;
mod renames;
mod store;
mod terms;
mod tier;
mod tokens;
mod vector;

pub use briefing::{brief, keep_up};
pub use eval::{Benchmark, grow, run_benchmark};
pub use import::import;
pub use log::Figures;
pub use mcp::serve;
pub use model::{DEFAULT_MODEL, install_model};
pub use piece::Source;
pub use rank::Hit;
pub use recall::{Audience, Query, Recall};
pub use store::{Draft, Memories, Memory};
pub use tier::{Kind, Tier};

/// Is told what is being done, how much of it is done, and how much there is.
pub type Progress<'a> = dyn Fn(&str, usize, usize) + 'a;

/// The files that a model's folder must have.
const REQUIRED_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The file that says how a model's tokens become one vector. Not every model has it.
const POOLING_FILE: &str = "1_Pooling/config.json";
const NO_EMBEDDINGS: &str = "this program was built without the `embeddings` feature";
