//! Gives the next session what earlier ones learned.
//!
//! [`Memories`] is data: the person's own database. The index is a cache of that, the notes, the
//! journals, the logbook and the documents, which [`Recall`] keeps up to date and searches, by
//! words and, with a model, by meaning.
//!
//! A [`Memory`] is a short text with a [`Kind`], and a *score* that rises when it is recalled and
//! decays with time. The score puts it in a [`Tier`]. It holds in one [`project`], in all, or for
//! the whole [`team`]. The same database keeps the list of [`documents`], a [`summary`] of each
//! session, and the log of [`searches`].
//!
//! Agents get all this in two ways: hooks give a [`briefing`], and [`mcp`] serves tools. Either way
//! the text goes through [`quote`]. What is too slow for a hook is left to [`upkeep`].

#[cfg(feature = "embeddings")]
mod bert;
mod briefing;
mod database;
mod documents;
#[cfg_attr(not(feature = "embeddings"), path = "no_encoder.rs")]
mod encoder;
mod eval;
mod figures;
mod found;
mod fusion;
mod gather;
mod gone;
mod import;
mod index;
mod lookup;
mod mcp;
mod model;
mod parts;
mod passage;
mod piece;
mod project;
mod quote;
mod rank;
mod recall;
mod renames;
mod saved;
mod searches;
mod store;
mod summary;
mod team;
#[cfg(feature = "embeddings")]
mod tensors;
mod terms;
mod tier;
mod tokens;
mod upkeep;
mod vector;

pub use briefing::brief;
pub use documents::ingest;
pub use eval::{Miss, grow, keep_query, run_benchmark, save_snapshot, trial};
pub use figures::Figures;
pub use import::import;
pub use mcp::serve;
pub use model::{DEFAULT_MODEL, install_model};
pub use piece::Source;
pub use rank::Hit;
pub use recall::{Audience, Query, Recall};
pub use saved::{Draft, Memory, Move};
pub use searches::logged_figures;
pub use store::Memories;
pub use summary::summarised;
pub use tier::{Kind, Tier};
pub use upkeep::keep_up;

/// Is told what is being done, how much of it is done, and how much there is.
pub type Progress<'a> = dyn Fn(&str, usize, usize) + 'a;

/// The files that a model's folder must have.
const REQUIRED_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The file that says how a model's tokens become one vector. Not every model has it.
const POOLING_FILE: &str = "1_Pooling/config.json";
const NO_EMBEDDINGS: &str = "this program was built without the `embeddings` feature";
