//! The dashboard: a page, and pieces of data that it loads as it needs them.
//!
//! The pieces are scripts, because a page opened from a file may fetch nothing else. A static site
//! has every piece written out (`export`), and the `server` makes each when it is asked for. Both
//! ask a [`Site`], which is made of:
//!
//! * the `history`: the commits, each with as much of its note as may be shown;
//! * the `overview`: what `stats` says of each period;
//! * the `catalog`: a *row* for each pull request, commit, file and session.
//!
//! A row's *story* is its conversation beside the lines that came of it.

mod address;
mod assets;
mod catalog;
mod chart;
mod evolution;
mod export;
mod history;
mod live;
mod overview;
mod piece;
mod reply;
mod row;
mod search;
mod server;
mod site;
mod story;

pub use server::serve;
pub use site::Site;
