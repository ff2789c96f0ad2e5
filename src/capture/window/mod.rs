//! Captures what a shell command does, by looking at the work tree before and after.
//!
//! Others write during that *window* too: git, other sessions, and the person at the keyboard.
//! [`changes`] tells their work from the agent's.

mod brought;
mod changes;
mod dirty;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::dirty::Dirty;
pub(super) use self::dirty::cached_versions;
use super::command::Command;
use super::journal::{Entry, Position};
use super::store::{self, digest};
use super::{Intake, Store, Version, Workplace};
use crate::agents::{Call, SessionId};
use crate::base::clock;
use crate::base::files;
use crate::note::InteractionId;
use crate::repo::{Bookmark, Oid, Repo, RepoPath};

/// A command that is under way in one work tree, and how that was when it began.
#[derive(Debug, Serialize, Deserialize)]
struct Window {
    session: SessionId,
    turn: InteractionId,
    tool: String,
    model: Option<String>,
    command: Command,
    /// Where the command starts. JSON cannot hold every path.
    cwd: String,
    opened: Timestamp,
    at: Position,
    bookmark: Bookmark,
    /// Commits whose files the command may bring into the work tree.
    sources: Vec<Oid>,
    dirty: Dirty,
    /// Whether a git hook has run under the command.
    hooked: bool,
}

/// A command that a turn ran.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The session.
    pub session: SessionId,
    /// The turn.
    pub turn: InteractionId,
    /// The arguments of each git command in it, from the subcommand on.
    pub git_commands: Vec<Vec<String>>,
    /// Whether a git hook has run under it. Some agents turn them off.
    pub was_hooked: bool,
    /// Whether `HEAD` has moved during it.
    pub moved_head: bool,
    /// The commits that it has made with `git commit`, unless a git hook has seen it make them.
    pub unseen_commits: Vec<Oid>,
}

impl Ran {
    pub(super) fn by(session: SessionId, turn: InteractionId) -> Self {
        Ran {
            session,
            turn,
            git_commands: Vec::new(),
            was_hooked: true,
            moved_head: false,
            unseen_commits: Vec::new(),
        }
    }

    /// The arguments of each use of a git subcommand.
    pub fn git<'a>(&'a self, subcommand: &'a str) -> impl Iterator<Item = &'a [String]> {
        self.git_commands
            .iter()
            .filter_map(move |words| words.split_first().filter(|(name, _)| *name == subcommand))
            .map(|(_, rest)| rest)
    }
}

impl Intake<'_> {
    /// Opens a window in the agent's own work tree, and in each other that the command names a path
    /// in.
    pub(super) fn open_windows(&mut self, call: &Call, command: &str) -> Result<()> {
        let event = self.event;
        let named = Command(command.to_owned()).paths(&event.cwd);
        let mut places: Vec<Rc<Workplace>> = self
            .workplace(&files::resolve(&event.cwd))?
            .into_iter()
            .collect();
        for path in named
            .iter()
            .filter(|path| path.parent().is_some_and(Path::exists))
        {
            let place = self.workplace(&files::resolve(path)).ok().flatten();
            places
                .extend(place.filter(|place| !places.iter().any(|known| Rc::ptr_eq(known, place))));
        }

        let mut turn = self.turn();
        for place in places {
            self.tell(&place, &mut turn, true)?;
            let repo = &place.repo;
            let command = Command(command.to_owned());
            let window = Window {
                session: event.session.clone(),
                turn: turn.prompt.turn.clone(),
                tool: call.tool.clone(),
                model: event.model.clone().filter(|_| event.subagent.is_none()),
                sources: brought::named_sources(repo, &command),
                command,
                cwd: event.cwd.to_string_lossy().into_owned(),
                at: Position::of(repo),
                bookmark: repo.head_bookmark()?,
                dirty: Dirty::scan(repo, &place.store)?,
                opened: clock::now(),
                hooked: false,
            };
            store::save(&self.window_file(call, &place), &window)?;
        }
        Ok(())
    }

    /// Closes the windows of `call`. One that was opened in advance learns its `command` only now.
    pub(super) fn close_windows(
        &mut self,
        call: &Call,
        command: Option<&str>,
    ) -> Result<Vec<(Rc<Workplace>, Ran)>> {
        let mut turn = self.turn();
        turn.told.extend(
            self.workplace(&files::resolve(&self.event.cwd))?
                .map(|place| place.root.clone()),
        );
        let mut ended = Vec::new();
        for place in self.workplaces(&turn) {
            let file = self.window_file(call, &place);
            let window: Option<Window> = store::load(&file)?;
            files::remove(&file)?;
            if let Some(mut window) = window {
                if let Some(command) = command {
                    (window.command, window.tool) =
                        (Command(command.to_owned()), call.tool.clone());
                }
                let ran = window.store_changes(&place.repo, &place.store)?;
                ended.push((place, ran));
            }
        }
        Ok(ended)
    }

    /// The version of a file that the window opened in advance has seen, if there is one.
    pub(super) fn seen_by_standby(&self, place: &Workplace, path: &RepoPath) -> Option<Version> {
        let file = self.window_file(&super::intake::standby(""), place);
        let window: Window = store::load(&file)
            .ok()?
            .filter(|_| !self.event.is_unprompted)?;
        let tree = window
            .at
            .head
            .map(|head| place.repo.commit(head))
            .transpose()
            .ok()?
            .map(|head| head.tree);
        window.dirty.version(&place.repo, tree, path).ok()
    }

    fn window_file(&self, call: &Call, place: &Workplace) -> PathBuf {
        let name = digest(&format!("{}\0{}", call.id, place.root.display()));
        place
            .store
            .path(format!("calls/{}{name}.window", self.speaker().prefix()))
    }
}

/// Stores what the command that `session` is running has changed so far, for a commit that it
/// makes.
///
/// Returns `None` if the session runs none: then a person typed the command into the agent's shell.
pub fn flush_window(repo: &Repo, store: &Store, session: &SessionId) -> Result<Option<Ran>> {
    let Some((file, mut window)) = Window::committing(repo, store, session) else {
        return Ok(None);
    };
    window.hooked = true;
    let ran = window.store_changes(repo, store)?;
    store::save(&file, &window)?;
    Ok(Some(ran))
}

/// The command that `session` is running, if it runs one.
pub fn running_command(repo: &Repo, store: &Store, session: &SessionId) -> Option<Ran> {
    Window::committing(repo, store, session).map(|(_, window)| window.ran())
}

impl Window {
    /// Of the session's open windows, the one that is likeliest to be making a commit.
    fn committing(repo: &Repo, store: &Store, session: &SessionId) -> Option<(PathBuf, Window)> {
        let windows = Window::all(repo, store).filter(|(_, window)| window.session == *session);
        windows.max_by_key(|(_, window)| {
            (
                window.command.has_git_word(&["commit", "--continue"]),
                window.opened,
            )
        })
    }

    /// The windows that are open in this work tree.
    fn all(repo: &Repo, store: &Store) -> impl Iterator<Item = (PathBuf, Window)> + use<> {
        let worktree = repo.worktree_name();
        let paths = files::list(&store.path("calls")).map(|file| file.path());
        let windows =
            paths.filter(|path| path.extension().is_some_and(|ending| ending == "window"));
        windows.filter_map(move |path| {
            let window: Window = store::load(&path).ok()??;
            (window.at.worktree == worktree).then_some((path, window))
        })
    }

    /// Journals what has changed, and makes the present state the one to compare with from here on.
    fn store_changes(&mut self, repo: &Repo, store: &Store) -> Result<Ran> {
        let now = clock::now();
        let at = Position::of(repo);
        let bookmark = repo.head_bookmark()?;
        let dirty = Dirty::scan(repo, store)?;
        let edits = changes::edits(repo, store, self, now, &at, &dirty)?;
        store.append(
            &self.session,
            &edits.into_iter().map(Entry::Edit).collect::<Vec<_>>(),
        )?;
        let mut moves = Vec::new();
        if !self.hooked && self.command.has_git_word(&["commit"]) {
            moves = repo.head_log(Some(self.bookmark))?.unwrap_or_default();
        }
        let unseen_commits = moves
            .iter()
            .filter(|entry| entry.action.is_git_commit())
            .map(|entry| entry.new)
            .collect();
        let moved_head = (self.at.head, self.bookmark) != (at.head, bookmark);
        (self.opened, self.at, self.bookmark, self.dirty) = (clock::now(), at, bookmark, dirty);
        Ok(Ran {
            moved_head,
            unseen_commits,
            ..self.ran()
        })
    }

    fn ran(&self) -> Ran {
        let ran = Ran::by(self.session.clone(), self.turn.clone());
        Ran {
            git_commands: self.command.git_commands(),
            was_hooked: self.hooked,
            ..ran
        }
    }
}
