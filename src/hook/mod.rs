//! What happens when an agent or git calls us.
//!
//! A hook never fails its caller. Whatever goes wrong here, a panic included, is logged for
//! `status` and `doctor`.

mod agent;
mod gate;
mod git;
mod invitation;
mod memory;
mod push;

use std::panic::{AssertUnwindSafe, Location, PanicHookInfo, catch_unwind};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow};

pub use self::agent::on_agent_event;
pub use self::gate::{Verdict, check_logbook};
pub use self::git::on_git_hook;
pub use self::memory::ask_memory;

use crate::base::wait;
use crate::capture::{Store, log_error};
use crate::record::{Occasion, Recorder};
use crate::repo::Repo;

/// How long a hook waits for other processes, in all. What it could not do by then is left for the
/// next.
const LONGEST_WAIT: Duration = Duration::from_millis(900);

/// Runs `work`, and logs its failure in the store that it has found by then, or else in that of the
/// current folder.
pub fn contained(name: &str, work: impl FnOnce(&mut Option<Store>) -> Result<()>) {
    std::panic::set_hook(Box::new(remember_panic));
    // Nobody waits for the follower of a push.
    if name != push::FOLLOWER_HOOK {
        wait::limit_to(LONGEST_WAIT);
    }
    let mut store = None;
    let error = match catch_unwind(AssertUnwindSafe(|| work(&mut store))) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error,
        Err(_) => {
            let panic = FIRST_PANIC.get().map_or("it panicked", String::as_str);
            anyhow!("a bug in git-agentnote: {panic}")
        }
    };
    let store = store.or_else(|| Store::if_enabled(&Repo::from_environment().ok()?));
    log_error(store.as_ref(), name, &error);
}

/// Where the first panic of any thread was, and what it said.
static FIRST_PANIC: OnceLock<String> = OnceLock::new();

fn remember_panic(panic: &PanicHookInfo<'_>) {
    let message = panic.payload_as_str().unwrap_or_default();
    FIRST_PANIC.get_or_init(|| describe_panic(message, panic.location()));
}

fn describe_panic(message: &str, place: Option<&Location<'_>>) -> String {
    // A message about a bad index quotes the text, which may be a prompt.
    let unquoted = message.split('`').next().unwrap_or_default().trim_end();
    match place {
        Some(place) => format!("{unquoted}, at {}:{}", place.file(), place.line()),
        None => unquoted.to_owned(),
    }
}

/// Records the commits made since the last look, and logs what could not be recorded.
fn catch_up(repo: &Repo, store: &Store, occasion: Occasion<'_>) -> Result<()> {
    catch_up_and(repo, store, occasion, |_| Ok(()))
}

/// The same, and does `more` under the same lock.
fn catch_up_and(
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_described_by_its_place_and_without_the_text_that_it_quotes() {
        let place = Location::caller();
        assert_eq!(
            describe_panic("bad index of `a prompt`", Some(place)),
            format!("bad index of, at {}:{}", file!(), place.line())
        );
    }
}
