//! Installs and removes the hooks, and says whether they work.
//!
//! `init` and `deinit` first work out a whole [`Plan`] and then carry it out, so a file that cannot
//! be parsed stops them before anything has changed. For each file that it writes, a plan keeps a
//! *receipt* of what was there, by which `deinit` restores it.
//!
//! | What is installed | By |
//! |---|---|
//! | Agents' hooks | [`agent_hooks`], through [`settings`] or [`own_files`] |
//! | Git's hooks | [`git_hooks`], with the text from [`scripts`], where [`managers`] says |
//! | The rest | [`mcp`], [`refspec`] and [`workflows`] |
//!
//! [`status()`] and [`doctor()`] read the same places, and change nothing.

mod agent_hooks;
mod commit;
mod deinit;
mod demo;
mod doctor;
mod git_hooks;
mod init;
mod logbook;
mod managers;
mod mcp;
mod own_files;
mod plan;
mod receipts;
mod refspec;
mod scripts;
mod settings;
mod status;
mod workflows;

pub use agent_hooks::Scope;
pub use commit::commit;
pub use deinit::{Uninstall, deinit};
pub use demo::demo;
pub use doctor::{Check, Level, doctor};
pub use init::{Install, init};
pub use logbook::{Keeping, init_logbook};
pub use plan::Plan;
pub use status::{Status, status};
pub use workflows::ActionRef;
