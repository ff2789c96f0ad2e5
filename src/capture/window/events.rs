//! Opens and closes windows, as events tell of commands.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::brought;
use super::changes::Ending;
use super::compare::{store_background_changes, store_changes};
use super::dirty::Dirty;
use super::record::{Background, ShellRun, Window, parse};
use crate::agents::{Call, Command, ShellEnd};
use crate::base::{clock, files, json};
use crate::capture::current::Current;
use crate::capture::digest::digest;
use crate::capture::journal::Position;
use crate::capture::scene::{Scene, Workplace};
use crate::capture::store;
use crate::capture::unannounced::turn_of;
use crate::capture::version::Version;
use crate::capture::{commands, presence};
use crate::dialogue::{CommandEnd, CommandStatus};
use crate::repo::RepoPath;
use crate::shell::Script;

/// The id of the call whose window is opened in advance, for whatever command comes next.
const IN_ADVANCE: &str = "";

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

/// Lists `command`, and opens a window in the agent's own work tree and in each other that it names
/// a path in.
pub fn open(scene: &mut Scene<'_>, call: &Call, command: &Command) -> Result<()> {
    // Opening it alone first reports a repository that cannot be opened.
    scene.home()?;
    let script = parse(command, &scene.event.cwd);
    let mut turn = turn_of(scene);
    let mut paths = vec![files::resolve(&scene.event.cwd)];
    if script.only_reads() {
        log::debug!("the work tree is not compared: the command only reads");
        // To read in a repository is not to work on it, and does not bring the prompt there.
        let mut places = scene.workplaces(&paths);
        places.retain(|place| turn.told.contains(&place.root));
        commands::list(scene, &turn, &places, call, command, &script)?;
        return Ok(());
    }
    paths.extend(script.paths());
    let places = scene.workplaces(&paths);
    for place in &places {
        // The agent's own work tree has the prompt already, so in any other the turn is a guest.
        scene.tell(place, &mut turn, true)?;
    }
    let listed_as = commands::list(scene, &turn, &places, call, command, &script)?;
    for place in &places {
        let window = Window {
            tool: call.tool.clone(),
            command: command.text.clone(),
            is_foreign: !command.is_posix,
            is_other_tool: !command.is_listed,
            sources: brought::named_sources(&place.repo, &script)?,
            listed_as: listed_as.clone(),
            ..window_with_no_command(scene, &turn, place, &scene.event.cwd)?
        };
        store::save(&window_file(scene, &call.id, place), &window)?;
    }
    Ok(())
}

/// Opens a window for the next command of an agent that announces none, in each folder that is open
/// in its editor.
pub fn open_in_advance(scene: &mut Scene<'_>) -> Result<()> {
    scene.home()?;
    let mut turn = turn_of(scene);
    let event = scene.event;
    let mut opened = Vec::new();
    for folder in std::iter::once(&event.cwd).chain(&event.other_roots) {
        if let Some(place) = scene.workplaces(&[files::resolve(folder)]).pop()
            && !opened.contains(&place.root)
        {
            scene.tell(&place, &mut turn, true)?;
            let window = window_with_no_command(scene, &turn, &place, folder)?;
            store::save(&window_file(scene, IN_ADVANCE, &place), &window)?;
            opened.push(place.root.clone());
        }
    }
    Ok(())
}

/// The present state of `place`, for a command that would start in `cwd`.
fn window_with_no_command(
    scene: &Scene<'_>,
    turn: &Current,
    place: &Workplace,
    cwd: &Path,
) -> Result<Window> {
    let Workplace { repo, store, .. } = place;
    Ok(Window {
        session: scene.event.session.clone(),
        turn: turn.prompt.turn.clone(),
        tool: String::new(),
        model: scene.model(),
        command: String::new(),
        is_foreign: true,
        is_other_tool: false,
        is_private: turn.is_forgotten,
        cwd: cwd.to_string_lossy().into_owned(),
        sources: Vec::new(),
        sequence: Some(store.journals().latest_sequence()),
        at: Position::of(repo)?,
        bookmark: repo.head_bookmark()?,
        dirty: Dirty::scan(repo, store)?,
        opened: clock::now(),
        hooked: false,
        outlived_turn: false,
        listed_as: None,
        background: None,
    })
}

/// Closes the windows of `call`. Those of a command that runs on stay, to see what it writes later.
pub fn close(scene: &mut Scene<'_>, call: &Call, told: &ShellEnd) -> Result<Ended> {
    let mut turn = turn_of(scene);
    let mut windows = take_windows(scene, &turn, &call.id)?;
    let ended = finish(
        scene,
        &mut turn,
        &mut windows,
        Ending::Reported(told.ran_for),
    )?;
    let is_agents = told
        .end
        .is_some_and(|end| end.status == CommandStatus::Background);
    for (place, mut window) in windows {
        // Parsing it again is for the few commands that have the character.
        if is_agents || (window.command.contains('&') && window.script().leaves_writer_running()) {
            window.outlived_turn = true;
            window.background = Some(Background {
                since: clock::now(),
                task: told.task.clone(),
                is_agents,
            });
            store::save(&window_file(scene, &call.id, &place), &window)?;
        }
    }
    if let Some(task) = &told.task {
        scene
            .shelves()
            .start_work(scene.speaker().of_work(task), &turn)?;
    }
    commands::end(scene, &turn, call, told.end)?;
    Ok(ended)
}

/// Closes the windows that were opened in advance. They learn their `command` only now.
pub fn close_unannounced(
    scene: &mut Scene<'_>,
    call: &Call,
    command: &Command,
    end: Option<CommandEnd>,
) -> Result<Ended> {
    let mut turn = turn_of(scene);
    let mut windows = take_windows(scene, &turn, IN_ADVANCE)?;
    let cwd = &scene.event.cwd;
    let home = Vec::from_iter(scene.home()?);
    for place in &home {
        // The agent's own work tree has the prompt already, so in any other the turn is a guest.
        scene.tell(place, &mut turn, true)?;
    }
    let listed_as = commands::list(scene, &turn, &home, call, command, &parse(command, cwd))?;
    for (place, window) in &mut windows {
        window.tool = call.tool.clone();
        window.command = command.text.clone();
        window.is_foreign = !command.is_posix;
        window.is_other_tool = !command.is_listed;
        // The event may not say in which of the editor's folders the command ran.
        if home.iter().any(|home| home.root == place.root) {
            window.cwd = cwd.to_string_lossy().into_owned();
            window.listed_as.clone_from(&listed_as);
        }
    }
    let ended = finish(scene, &mut turn, &mut windows, Ending::Unannounced)?;
    commands::end(scene, &turn, call, end)?;
    Ok(ended)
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
        for (file, window) in Window::all_in(repo, store) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(&prefix) && window.background.is_none() {
                end_leftover(scene, &place, &file, window, why)?;
            }
        }
    }
    Ok(())
}

fn end_leftover(
    scene: &Scene<'_>,
    place: &Workplace,
    file: &Path,
    mut window: Window,
    why: Leftover,
) -> Result<()> {
    files::remove(file)?;
    if !window.has_command() || window.outlived_turn {
        return Ok(());
    }
    let ending = if why == Leftover::Interrupted {
        Ending::Reported(None)
    } else {
        Ending::Unreported
    };
    let may_be_refused = presence::has_asked_since(&window.session, window.opened);
    let script = window.script();
    store_changes(&place.repo, &place.store, &mut window, &script, ending)?;
    if why != Leftover::OutlivesTurn {
        return Ok(());
    }
    // Some agents end a turn while a command runs on, and may report its end afterwards.
    window.outlived_turn = true;
    if scene.agent.habits().leaves_commands_running && !may_be_refused {
        window.background = Some(Background {
            since: clock::now(),
            task: None,
            is_agents: true,
        });
    }
    store::save(file, &window)
}

/// Ends the background command that the agent calls `task` or, with none, all that the agent holds,
/// in the work trees of `turn`.
pub fn end_background(scene: &mut Scene<'_>, turn: &Current, task: Option<&str>) -> Result<()> {
    for place in scene.reached_by(turn) {
        let Workplace { repo, store, .. } = &*place;
        for (file, window) in Window::all_in(repo, store) {
            let has_ended = window.background.as_ref().is_some_and(|background| {
                background.is_agents && (task.is_none() || background.task.as_deref() == task)
            });
            if has_ended && window.session == scene.event.session {
                store_background_changes(repo, store, &file, window)?;
                files::remove(&file)?;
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
    let Some(window) = json::load::<Window>(&window_file(scene, IN_ADVANCE, place))? else {
        return Ok(None);
    };
    let tree = place.repo.tree_of(window.at.head)?;
    window.dirty.version(&place.repo, tree, path).map(Some)
}

fn take_windows(
    scene: &mut Scene<'_>,
    turn: &Current,
    call_id: &str,
) -> Result<Vec<(Rc<Workplace>, Window)>> {
    let mut roots = turn.told.clone();
    roots.extend(scene.home()?.map(|home| home.root.clone()));
    let mut windows = Vec::new();
    for place in scene.workplaces(&roots) {
        let file = window_file(scene, call_id, &place);
        let window = json::load(&file);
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
    turn: &mut Current,
    windows: &mut Vec<(Rc<Workplace>, Window)>,
    ending: Ending,
) -> Result<Ended> {
    let Some((_, first)) = windows.first() else {
        return Ok(Vec::new());
    };
    let first = first.clone();
    let script = first.script();
    for place in scene.workplaces(&script.paths()) {
        let has_window = windows.iter().any(|(known, _)| known.root == place.root);
        if !has_window && let Some(window) = window_of_new_worktree(&place, &first)? {
            scene.tell(&place, turn, true)?;
            windows.push((place, window));
        }
    }
    if writes_unrecorded_file(scene, &script)? {
        scene.mark_edit_elsewhere(turn, None)?;
    }
    let mut ended = Vec::new();
    for (place, window) in windows {
        let before = place.store.journals().latest_sequence();
        let own_script = (window.cwd != first.cwd).then(|| window.script());
        let script = own_script.as_ref().unwrap_or(&script);
        let run = store_changes(&place.repo, &place.store, window, script, ending)?;
        if place.store.journals().latest_sequence() != before {
            scene.mark_edit_elsewhere(turn, Some(&place.store))?;
        }
        ended.push((place.clone(), run));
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
        listed_as: None,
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
    commands::is_recorded(&place.repo, file)
}

fn window_file(scene: &Scene<'_>, call_id: &str, place: &Workplace) -> PathBuf {
    let name = digest(&format!("{call_id}\0{}", place.root.display()));
    place
        .store
        .path(format!("calls/{}{name}.window", scene.speaker().prefix()))
}
