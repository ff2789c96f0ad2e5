//! What happens when an agent or git calls us.
//!
//! A hook never fails its caller. Whatever goes wrong here, a panic included, is logged for
//! `status` and `doctor`.

mod agent;
mod gate;
mod git;
mod memory;
mod push;

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

pub use self::agent::on_agent_event;
pub use self::gate::check_logbook;
pub use self::git::on_git_hook;
pub use self::push::push_notes;
use crate::capture::{Store, log_error};
use crate::record::{Occasion, Recorder};
use crate::repo::Repo;

/// Runs `work`, and logs its failure in the store that it has found by then, or else in that of the
/// current folder.
pub fn contained(name: &str, work: impl FnOnce(&mut Option<Store>) -> Result<()>) {
    std::panic::set_hook(Box::new(|_| {}));
    let mut store = None;
    let error = match catch_unwind(AssertUnwindSafe(|| work(&mut store))) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error,
        Err(panic) => {
            let said = panic
                .downcast_ref::<&str>()
                .copied()
                .or_else(|| panic.downcast_ref::<String>().map(String::as_str));
            // A message about a bad index quotes the text, which may be a prompt.
            anyhow!(
                "a bug in git-agentnote: {}",
                said.and_then(|said| said.split('`').next())
                    .unwrap_or("it panicked")
            )
        }
    };
    let store = store.or_else(|| Store::if_enabled(&Repo::from_environment().ok()?));
    log_error(store.as_ref(), name, &error);
}

/// Records the commits made since the last look, does `more` under the same lock, and logs what
/// could not be recorded.
fn catch_up(
    repo: &Repo,
    store: &Store,
    occasion: Occasion<'_>,
    more: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
) -> Result<()> {
    let mut recorder = Recorder::open(repo, store)?;
    recorder.catch_up(occasion)?;
    let more = more(&mut recorder);
    for failure in &recorder.finish()?.failures {
        log_error(Some(store), "record", failure);
    }
    more
}
