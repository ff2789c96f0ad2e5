//! What git's hooks need of the commands that are under way when a commit is made.

use std::path::PathBuf;

use anyhow::Result;

use super::brought;
use super::changes::Ending;
use super::compare::{store_background_changes, store_changes};
use super::record::{ShellRun, Window};
use crate::agents::SessionId;
use crate::capture::store::{self, Store};
use crate::repo::Repo;
use crate::shell::Script;

/// Stores what the command that `session` is running has changed so far, for a commit that it
/// makes.
///
/// Returns `None` if the session runs none: then a person typed the command into the agent's shell.
pub fn flush_window(repo: &Repo, store: &Store, session: &SessionId) -> Result<Option<ShellRun>> {
    let Some((file, mut window, script)) = committing(repo, store, session) else {
        return Ok(None);
    };
    window.hooked = true;
    let run = store_changes(repo, store, &mut window, &script, Ending::Reported(None))?;
    store::save(&file, &window)?;
    for (other_file, other) in Window::all_in(repo, store) {
        if other_file != file {
            store_background_changes(repo, store, &other_file, other)?;
        }
    }
    Ok(Some(run))
}

/// Stores what agents' commands have changed so far, for a commit that a person makes meanwhile, or
/// after stopping one.
pub fn flush_others(repo: &Repo, store: &Store) -> Result<()> {
    for (file, mut window) in Window::all_in(repo, store) {
        if window.background.is_some() {
            store_background_changes(repo, store, &file, window)?;
        } else if window.has_command() && !window.outlived_turn {
            // The window is not saved again: its own hook may be closing it just now.
            let script = window.script();
            store_changes(repo, store, &mut window, &script, Ending::Unreported)?;
        }
    }
    Ok(())
}

/// The command that `session` is running, if it runs one.
pub fn running_command(repo: &Repo, store: &Store, session: &SessionId) -> Option<ShellRun> {
    let (_, window, script) = committing(repo, store, session)?;
    Some(window.run(&script))
}

/// Of the session's open windows, the one that is likeliest to be making a commit.
fn committing(
    repo: &Repo,
    store: &Store,
    session: &SessionId,
) -> Option<(PathBuf, Window, Script)> {
    let mut candidates = Vec::new();
    for (file, window) in Window::all_in(repo, store) {
        if window.session != *session {
            continue;
        }
        let script = window.script();
        if !window.outlived_turn || brought::makes_commits(&script) {
            candidates.push((file, window, script));
        }
    }
    candidates
        .into_iter()
        .max_by_key(|(_, window, script)| (brought::makes_commits(script), window.opened))
}
