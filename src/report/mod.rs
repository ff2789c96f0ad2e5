//! Shows notes to people who have no terminal open: in a pull request, from a workflow, and in a
//! dashboard.

mod action;
mod dashboard;
mod forge;
mod publisher;
mod pull;

pub use action::{Remark, run_action};
pub use dashboard::{Site, serve};
pub use forge::{Forge, Output};
pub use publisher::Publisher;
pub use pull::{Detail, Report, Span, post};
