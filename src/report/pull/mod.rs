//! The report on a pull request.
//!
//! [`span`] finds the commits, and [`report`] reads their notes. [`markdown`] lays that out within
//! a forge's limit, with parts from [`conversation`], [`findings`] and [`reviewer`], and gives up
//! what [`cut`] says. All text that people or agents wrote goes through [`escape`]. [`post()`] puts
//! the result in the pull request.

mod conversation;
mod cut;
mod escape;
mod findings;
mod markdown;
mod post;
mod report;
mod reviewer;
mod span;

pub use self::cut::Detail;
pub use self::post::{Output, has_report, post};
pub use self::report::{Report, overall_ratio};
pub use self::span::Span;
