//! Drives the real binary, real git and real hooks, in temporary repositories that each have their
//! own HOME.
//!
//! Every line that a test writes starts with its author's tag: `me` for a person, and else the
//! first word of the prompt. So a file says who wrote it, and [`support::Repo::check`] can judge
//! any file after any operation.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(clippy::disallowed_methods, reason = "a test reads the real clock")]

mod support;

mod action;
mod agents;
mod answers;
mod attribution;
mod bad_input;
mod blame;
mod capture;
mod commands;
mod dashboard;
mod doctor;
mod editor_agents;
mod forget;
mod formats;
#[cfg(unix)]
mod guide;
mod harm;
mod hookless;
mod import;
mod layers;
mod leaks;
mod logbook;
mod lsp;
mod memory;
mod privacy;
mod programs;
mod prompts;
mod recall;
mod released;
mod report;
mod repositories;
mod resilience;
mod rewrite;
mod scale;
mod setup;
mod snapshots;
mod story;
mod sync;
mod team;
mod turns;
mod undo;
mod usage;
mod watch;
