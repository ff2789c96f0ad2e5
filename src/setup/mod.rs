//! Installs and removes the hooks, and says whether they work.
//!
//! `init` and `deinit` first work out a whole [`Plan`] and then carry it out, so a file that cannot
//! be parsed stops them before anything has changed.

mod agent_hooks;
mod commit;
mod deinit;
mod demo;
mod doctor;
mod git_hooks;
mod init;
mod logbook;
mod mcp;
mod own_files;
mod plan;
mod refspec;
mod scripts;
mod settings;
mod status;
mod workflows;

pub use commit::commit;
pub use deinit::{Uninstall, deinit};
pub use demo::demo;
pub use doctor::{Level, doctor};
pub use init::{Install, init};
pub use logbook::{Keeping, init_logbook};
pub use plan::Plan;
pub use status::{Status, status};

pub use workflows::ActionRef;
