//! Records which prompt wrote which line, in git notes.
//!
//! **This library is not stable.** It exists for the program and its fuzz targets. What is promised
//! to stay is the command line and the stored formats.
//!
//! Agents tell us what they do through hooks (`agents`), and that is kept until a commit
//! (`capture`). At the commit we work out who wrote each line (`attribution`) and write a note
//! (`record`, `note`). Everything else reads notes. `docs/design.md` has the layers and the reasons
//! for them.

// The lower layers also hold what only the large commands use. The default build finds dead code.
#![cfg_attr(not(feature = "embeddings"), allow(dead_code, unused_imports))]

pub mod cli;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;

#[cfg(feature = "full")]
mod action;
mod agents;
mod attribution;
mod base;
mod capture;
mod claims;
mod config;
mod cost;
#[cfg(feature = "full")]
mod dashboard;
mod dialogue;
mod explain;
mod hook;
mod logbook;
#[cfg(feature = "full")]
mod lsp;
#[cfg(feature = "full")]
mod memory;
mod note;
mod record;
mod redact;
mod repo;
#[cfg(feature = "full")]
mod report;
mod setup;
mod shell;
mod sync;
mod talk;
#[cfg(feature = "full")]
mod watch;
