//! Opens and closes windows, as events and git's hooks tell of commands.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use jiff::SignedDuration;

use super::brought;
use super::changes::{Comparison, Ending};
use super::dirty::Dirty;
use super::record::{ShellRun, Window, parse};
use crate::agents::{Call, Command, SessionId};
use crate::base::words::one_line;
use crate::base::{clock, files};
use crate::capture::current::Current;
use crate::capture::journal::{CommandRun, Edit, Entry, Evidence, Position};
use crate::capture::scene::{Scene, Workplace};
use crate::capture::snapshot::Version;
use crate::capture::store::{self, Store, digest};
use crate::capture::text;
use crate::note;
use crate::repo::{Repo, RepoPath};
use crate::shell::Script;

/// The id of the call whose window is opened in advance, for whatever command comes next.
const IN_ADVANCE: &str = "";
/// How many characters of a command are kept.
const COMMAND_CHARACTERS: usize = 200;

/// The work trees in which a command has ended, each with what it did there.
type Ended = Vec<(Rc<Workplace>, ShellRun)>;

/// Why a window is closed that no event of its command has closed.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftover {
    /// The person has just stopped the turn.
    Interrupted,
    /// The turn has ended by itself.
    OutlivesTurn,
    /// The next turn starts, or the session ends.
    Forgotten,
}

/// Opens a window in the agent's own work tree, and in each other that `command` names a path in.
pub fn open(scene: &mut Scene<'_>, call: &Call, command: &Command) -> Result<()> {
    let script = parse(command, &scene.event.cwd);
    if script.only_reads() {
        log::debug!("the work tree is not compared: the command only reads");
        return Ok(());
    }
    open_for(scene, call, command, &script)
}

/// Opens the window for the next command of an agent that announces none.
pub fn open_in_advance(scene: &mut Scene<'_>) -> Result<()> {
    let call = Call {
        id: IN_ADVANCE.to_owned(),
        tool: String::new(),
    };
    let command = Command::default();
    open_for(scene, &call, &command, &parse(&command, &scene.event.cwd))
}

fn open_for(scene: &mut Scene<'_>, call: &Call, command: &Command, script: &Script) -> Result<()> {
    // Opening it alone first reports a repository that cannot be opened.
    scene.home()?;
    let mut paths = vec![files::resolve(&scene.event.cwd)];
    paths.extend(script.paths());
    let mut turn = scene.turn();
    for place in scene.workplaces(&paths) {
        scene.tell(&place, &mut turn, true)?;
        let Workplace { repo, store, .. } = &*place;
        let window = Window {
            session: scene.event.session.clone(),
            turn: turn.prompt.turn.clone(),
            tool: call.tool.clone(),
            model: scene.model(),
            command: command.text.clone(),
            is_foreign: !command.is_posix,
            is_private: turn.is_forgotten,
            cwd: scene.event.cwd.to_string_lossy().into_owned(),
            sources: brought::named_sources(repo, script)?,
            sequence: Some(store.latest_sequence()),
            at: Position::of(repo)?,
            bookmark: repo.head_bookmark()?,
            dirty: Dirty::scan(repo, store)?,
            opened: clock::now(),
            hooked: false,
            outlived_turn: false,
        };
        store::save(&window_file(scene, &call.id, &place), &window)?;
    }
    Ok(())
}

/// Closes the windows of `call`, which took `ran_for` if the agent says so.
pub fn close(scene: &mut Scene<'_>, call: &Call, ran_for: Option<SignedDuration>) -> Result<Ended> {
    let windows = take_windows(scene, &call.id)?;
    finish(scene, windows, Ending::Reported(ran_for))
}

/// Closes the window that was opened in advance. It learns its `command` only now.
pub fn close_unannounced(scene: &mut Scene<'_>, call: &Call, command: &Command) -> Result<Ended> {
    let mut windows = take_windows(scene, IN_ADVANCE)?;
    for (_, window) in &mut windows {
        window.tool = call.tool.clone();
        window.command = command.text.clone();
        window.is_foreign = !command.is_posix;
    }
    finish(scene, windows, Ending::Unannounced)
}

/// Ends the calls of `turn` that no event has ended.
pub fn end_leftovers(scene: &mut Scene<'_>, turn: &Current, why: Leftover) -> Result<()> {
    let prefix = scene.speaker().prefix();
    for place in scene.reached_by(turn) {
        let Workplace { repo, store, .. } = &*place;
        for entry in files::list(&store.path("calls")) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(&prefix) && name.ends_with(".edit") {
                files::remove(&entry.path())?;
            }
        }
        for (file, mut window) in Window::all_in(repo, store) {
            if !file
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
            {
                continue;
            }
            files::remove(&file)?;
            if !window.has_command() || window.outlived_turn {
                continue;
            }
            let ending = if why == Leftover::Interrupted {
                Ending::Reported(None)
            } else {
                Ending::Unreported
            };
            let script = window.script();
            store_changes(repo, store, &mut window, &script, ending)?;
            // Some agents end a turn while a command runs on, and report its end afterwards.
            if why == Leftover::OutlivesTurn {
                window.outlived_turn = true;
                store::save(&file, &window)?;
            }
        }
    }
    Ok(())
}

/// The version of a file that the window opened in advance has seen, if there is one.
pub fn seen_in_advance(
    scene: &Scene<'_>,
    place: &Workplace,
    path: &RepoPath,
) -> Result<Option<Version>> {
    if scene.event.is_unprompted {
        return Ok(None);
    }
    let Some(window) = store::load::<Window>(&window_file(scene, IN_ADVANCE, place))? else {
        return Ok(None);
    };
    let tree = place.repo.tree_of(window.at.head)?;
    window.dirty.version(&place.repo, tree, path).map(Some)
}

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
    Ok(Some(run))
}

/// Stores what agents' commands have changed so far, for a commit that a person makes meanwhile, or
/// after stopping one.
pub fn flush_others(repo: &Repo, store: &Store) -> Result<()> {
    for (_, mut window) in Window::all_in(repo, store) {
        // The window is not saved again: its own hook may be closing it just now.
        if window.has_command() && !window.outlived_turn {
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

fn take_windows(scene: &mut Scene<'_>, call_id: &str) -> Result<Vec<(Rc<Workplace>, Window)>> {
    let mut roots = scene.turn().told;
    roots.extend(scene.home()?.map(|home| home.root.clone()));
    let mut windows = Vec::new();
    for place in scene.workplaces(&roots) {
        let file = window_file(scene, call_id, &place);
        let window = store::load(&file);
        files::remove(&file)?;
        if let Some(window) = window? {
            windows.push((place, window));
        }
    }
    Ok(windows)
}

/// Journals what the command of `windows` has done, in each of their work trees and in any that it
/// made.
fn finish(
    scene: &mut Scene<'_>,
    mut windows: Vec<(Rc<Workplace>, Window)>,
    ending: Ending,
) -> Result<Ended> {
    let Some((_, first)) = windows.first() else {
        return Ok(Vec::new());
    };
    let first = first.clone();
    let script = first.script();
    let mut turn = scene.turn();
    for place in scene.workplaces(&script.paths()) {
        let has_window = windows.iter().any(|(known, _)| known.root == place.root);
        if !has_window && let Some(window) = window_of_new_worktree(&place, &first)? {
            scene.tell(&place, &mut turn, true)?;
            windows.push((place, window));
        }
    }
    if writes_unrecorded_file(scene, &script)? {
        scene.mark_edit_elsewhere(&turn, None)?;
    }
    let mut ended = Vec::new();
    for (place, mut window) in windows {
        let before = place.store.latest_sequence();
        let run = store_changes(&place.repo, &place.store, &mut window, &script, ending)?;
        if place.store.latest_sequence() != before {
            scene.mark_edit_elsewhere(&turn, Some(&place.store))?;
        }
        ended.push((place, run));
    }
    Ok(ended)
}

/// The window that `place` would have had, if the command of `sibling` has made that work tree. It
/// began as its first checkout.
fn window_of_new_worktree(place: &Workplace, sibling: &Window) -> Result<Option<Window>> {
    let link = std::fs::metadata(place.root.join(".git"))?;
    if !link.is_file()
        || crate::repo::Stat::of(&link).is_older_than(clock::to_file_time(sibling.opened))
    {
        return Ok(None);
    }
    let Some(first) = place.repo.recent_log("HEAD")?.into_iter().next() else {
        return Ok(None);
    };
    Ok(Some(Window {
        at: Position {
            head: Some(first.new),
            ..Position::of(&place.repo)?
        },
        bookmark: first.bookmark,
        dirty: Dirty::default(),
        hooked: false,
        ..sibling.clone()
    }))
}

/// Whether `script` is known to write a file that is ignored, or in no repository that records.
fn writes_unrecorded_file(scene: &mut Scene<'_>, script: &Script) -> Result<bool> {
    for file in script.written_paths() {
        if !is_recorded(scene, &file)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_recorded(scene: &mut Scene<'_>, file: &Path) -> Result<bool> {
    let Some(place) = scene.workplaces(&[file.to_owned()]).pop() else {
        return Ok(false);
    };
    match place.repo.relative(file) {
        Some(path) => Ok(!place.repo.is_ignored(&path)?),
        None => Ok(false),
    }
}

/// Journals what has changed, and makes the present state the one that `window` compares with from
/// here on.
fn store_changes(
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
    store.append_edits(&window.session, edits)?;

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
    window.sequence = Some(store.latest_sequence());
    window.at = at;
    window.bookmark = bookmark;
    window.dirty = dirty;
    Ok(run)
}

/// Journals the command for those of `edits` that are unsure: it is all that an answer can tell of
/// them.
fn name_command(
    repo: &Repo,
    store: &Store,
    window: &Window,
    script: &Script,
    edits: &mut [Edit],
) -> Result<()> {
    let mut unsure = edits
        .iter_mut()
        .filter(|edit| edit.evidence == Evidence::Unsure)
        .peekable();
    if window.is_private || unsure.peek().is_none() {
        return Ok(());
    }
    let redactor = text::storing_redactor(Some(repo));
    let text = one_line(&redactor.redact(&window.command), COMMAND_CHARACTERS);
    let programs = if window.is_foreign {
        window.tool.clone()
    } else {
        script.programs().join(", ")
    };
    let command = note::Command::new(
        text,
        one_line(&redactor.redact(&programs), COMMAND_CHARACTERS),
    );
    for edit in unsure {
        edit.command = Some(command.id.clone());
    }
    store.append(
        &window.session,
        &[Entry::Command(CommandRun {
            turn: window.turn.clone(),
            command,
        })],
    )
}

fn window_file(scene: &Scene<'_>, call_id: &str, place: &Workplace) -> PathBuf {
    let name = digest(&format!("{call_id}\0{}", place.root.display()));
    place
        .store
        .path(format!("calls/{}{name}.window", scene.speaker().prefix()))
}
