//! Reports on a branch, and posts the report to its pull request.
//!
//! A *forge* is the site that keeps the repository: GitHub or GitLab. A merge request is called a
//! pull request here too. A [`Span`] is the commits of one, and a [`Report`] is what their notes
//! say, as JSON or as Markdown. [`post()`] puts that Markdown on the [`Forge`].

mod forge;
mod pull;

pub use forge::Forge;
pub use pull::{Detail, Output, Report, Span, has_report, overall_ratio, post};
