//! Reports on a branch, and posts the report to its pull request on a forge.

mod forge;
mod pull;

pub use forge::{Forge, Output};
pub use pull::{Detail, Report, Span, post};
