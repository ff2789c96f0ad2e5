//! A window as it waits on disk, and what is told of its command afterwards.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::dirty::Dirty;
use crate::agents::{Command, SessionId};
use crate::base::{error, files, json, platform};
use crate::capture::journal::Position;
use crate::capture::store::{self, Store};
use crate::note::InteractionId;
use crate::repo::{Bookmark, Oid, Repo};
use crate::shell::{self, GitCommand, Script};

/// A command that is under way in one work tree, and how that was when it began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Window {
    pub session: SessionId,
    pub turn: InteractionId,
    pub tool: String,
    pub model: Option<String>,
    /// Empty in a window that was opened in advance.
    pub command: String,
    /// Whether something other than a POSIX shell runs it.
    #[serde(default)]
    pub is_foreign: bool,
    /// Whether `command` is the input of a tool that is no shell. That may edit through an editor.
    #[serde(default)]
    pub is_other_tool: bool,
    /// Whether the turn's text must not be stored.
    #[serde(default)]
    pub is_private: bool,
    /// Where the command starts. JSON cannot hold every path, so bytes that are no UTF-8 are lost.
    pub cwd: String,
    /// When the work tree was last looked at.
    pub opened: Timestamp,
    /// The `sequence` of the latest edit then.
    #[serde(default)]
    pub sequence: Option<u64>,
    pub at: Position,
    pub bookmark: Bookmark,
    /// Commits whose files the command may bring into the work tree.
    pub sources: Vec<Oid>,
    pub dirty: Dirty,
    /// Whether a git hook has run under the command.
    pub hooked: bool,
    /// Whether its turn has ended. It may still be running, and may never have started.
    #[serde(default)]
    pub outlived_turn: bool,
    /// The id under which the journal lists the command.
    #[serde(default)]
    pub listed_as: Option<String>,
    /// Set once its tool has returned, if the command runs on.
    #[serde(default)]
    pub background: Option<Background>,
}

/// What is known of a command that runs on after its tool has returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Background {
    /// When the tool returned.
    pub since: Timestamp,
    /// The id by which the agent will tell of its end.
    pub task: Option<String>,
    /// Whether the agent holds it, and so ends it with the session. A shell's `&` outlives that.
    pub is_agents: bool,
}

impl Window {
    /// The windows of `store`, each with its file.
    pub(super) fn all(store: &Store) -> Vec<(PathBuf, Window)> {
        let mut windows = Vec::new();
        for entry in files::list(&store.path("calls")) {
            let file = entry.path();
            if file.extension().is_none_or(|ending| ending != "window") {
                continue;
            }
            match json::load(&file) {
                Ok(Some(window)) => windows.push((file, window)),
                // Its command has just ended.
                Ok(None) => {}
                Err(error) => log::warn!(
                    "a command under way is passed over: {}",
                    error::causes(&error)
                ),
            }
        }
        windows
    }

    /// Those that are open in the work tree of `repo`.
    pub(super) fn all_in(repo: &Repo, store: &Store) -> Vec<(PathBuf, Window)> {
        let worktree = repo.worktree_name();
        let mut windows = Self::all(store);
        windows.retain(|(_, window)| window.at.worktree == worktree);
        windows
    }

    pub(super) fn command(&self) -> Command {
        Command {
            text: self.command.clone(),
            is_posix: !self.is_foreign,
            is_listed: self.listed_as.is_some(),
        }
    }

    pub(super) fn script(&self) -> Script {
        parse(&self.command(), self.cwd.as_ref())
    }

    /// Whether an event announced its command.
    pub(super) fn has_command(&self) -> bool {
        !self.command.is_empty()
    }

    /// What the layers above are told of the command in `script`, as far as it has got.
    pub(super) fn run(&self, script: &Script) -> ShellRun {
        ShellRun {
            git_commands: script.git_commands().to_vec(),
            was_hooked: self.hooked,
            ..ShellRun::by(self.session.clone(), self.turn.clone())
        }
    }
}

/// Reads a command that starts in `cwd`.
pub fn parse(command: &Command, cwd: &Path) -> Script {
    let home = platform::home();
    let context = shell::Context {
        cwd,
        home: home.as_deref(),
        resolve: &files::resolve,
    };
    if command.is_posix {
        Script::parse(&command.text, &context)
    } else {
        Script::foreign(&command.text, &context)
    }
}

/// Replaces the text of each command under way that `is_forgotten`, given its turn and that text.
/// What it then changes is unsure.
pub fn forget_commands(
    store: &Store,
    is_forgotten: impl Fn(&InteractionId, &str) -> bool,
) -> Result<()> {
    for (file, mut window) in Window::all(store) {
        if window.has_command() && is_forgotten(&window.turn, &window.command) {
            window.command = "(forgotten)".to_owned();
            window.is_foreign = true;
            window.is_private = true;
            store::save(&file, &window)?;
        }
    }
    Ok(())
}

/// A command that a turn ran.
#[derive(Clone, Debug)]
pub struct ShellRun {
    /// The session.
    pub session: SessionId,
    /// The turn.
    pub turn: InteractionId,
    /// The git commands in it.
    pub git_commands: Vec<GitCommand>,
    /// Whether a git hook has run under it. Some agents turn them off.
    pub was_hooked: bool,
    /// Whether `HEAD` has moved during it.
    pub moved_head: bool,
    /// The commits that it has made with `git commit`, unless a git hook has seen it make them.
    pub unseen_commits: Vec<Oid>,
}

impl ShellRun {
    /// A command of which only the turn is known.
    pub(in crate::capture) fn by(session: SessionId, turn: InteractionId) -> Self {
        ShellRun {
            session,
            turn,
            git_commands: Vec::new(),
            was_hooked: true,
            moved_head: false,
            unseen_commits: Vec::new(),
        }
    }

    /// Each use of the git subcommand called `name`.
    pub fn git<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a GitCommand> {
        self.git_commands
            .iter()
            .filter(move |command| command.name == name)
    }

    /// Whether it runs `git commit`.
    pub fn commits(&self) -> bool {
        self.git("commit").next().is_some()
    }
}
