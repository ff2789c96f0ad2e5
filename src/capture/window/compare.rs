//! Journals what has changed since a window last looked at its work tree.

use std::path::Path;

use anyhow::Result;

use super::changes::{Comparison, Ending, LONGEST_UNREPORTED};
use super::dirty::Dirty;
use super::record::{ShellRun, Window};
use crate::base::{clock, files};
use crate::capture::journal::{Authorship, CommandRun, Edit, Entry, Position};
use crate::capture::store::{self, Store};
use crate::capture::{commands, text};
use crate::repo::Repo;
use crate::shell::Script;

/// Journals the changes of the `window` in `file`, if its command runs in the background. The
/// window goes once the command is no longer taken to write.
pub(super) fn store_background_changes(
    repo: &Repo,
    store: &Store,
    file: &Path,
    mut window: Window,
) -> Result<()> {
    let Some(since) = window
        .background
        .as_ref()
        .map(|background| background.since)
    else {
        return Ok(());
    };
    let script = window.script();
    store_changes(repo, store, &mut window, &script, Ending::Background(since))?;
    if clock::now().duration_since(since) > LONGEST_UNREPORTED {
        return files::remove(file);
    }
    store::save(file, &window)
}

/// Journals what has changed, and makes the present state the one that `window` compares with from
/// here on.
pub(super) fn store_changes(
    repo: &Repo,
    store: &Store,
    window: &mut Window,
    script: &Script,
    ending: Ending,
) -> Result<ShellRun> {
    let now = clock::now();
    let at = Position::of(repo)?;
    let bookmark = repo.head_bookmark()?;
    let dirty = Dirty::scan(repo, store)?;
    let mut edits = Comparison {
        repo,
        store,
        window,
        script,
        ending,
        now,
        at: &at,
        dirty: &dirty,
    }
    .edits()?;
    name_command(repo, store, window, script, &mut edits)?;
    store.journals().append_edits(&window.session, edits)?;

    let mut run = window.run(script);
    run.moved_head = (window.at.head, window.bookmark) != (at.head, bookmark);
    if !window.hooked && run.commits() {
        for entry in repo.head_log(Some(window.bookmark))?.unwrap_or_default() {
            if entry.action.is_git_commit() {
                run.unseen_commits.push(entry.new);
            }
        }
    }
    window.opened = clock::now();
    window.sequence = Some(store.journals().latest_sequence());
    window.at = at;
    window.bookmark = bookmark;
    window.dirty = dirty;
    Ok(run)
}

/// Names the command in those of `edits` that are unsure: it is all that an answer can tell of
/// them. A tool that is not among the turn's commands is journaled only now.
fn name_command(
    repo: &Repo,
    store: &Store,
    window: &mut Window,
    script: &Script,
    edits: &mut [Edit],
) -> Result<()> {
    let mut unsure = edits
        .iter_mut()
        .filter(|edit| edit.evidence == Authorship::Unsure)
        .peekable();
    if window.is_private || unsure.peek().is_none() {
        return Ok(());
    }
    if window.listed_as.is_none() {
        let redactor = text::storing_redactor(Some(repo));
        let mut command =
            commands::summary(None, &window.tool, &window.command(), script, &redactor);
        commands::hide_text_for_elsewhere(&mut command, script, |file| {
            commands::is_recorded(repo, file)
        })?;
        window.listed_as = Some(command.id.clone());
        let run = CommandRun {
            turn: window.turn.clone(),
            command,
            call: String::new(),
        };
        store
            .journals()
            .append(&window.session, &[Entry::Command(run)])?;
    }
    for edit in unsure {
        edit.command.clone_from(&window.listed_as);
    }
    Ok(())
}
