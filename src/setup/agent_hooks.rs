//! Puts our hooks in the agents' settings files, and takes them out.
//!
//! Most agents list hooks in JSON, which [`settings`](super::settings) edits. The rest load plugins
//! or scripts from a folder, which [`own_files`] writes. For those, a "file" below is that folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::{read_text, with_last_line};
use super::receipts::Original;
use super::settings::{AGENT_NOTE_PROGRAMS, OUR_PROGRAMS, Settings};
use super::{Plan, own_files};
use crate::agents::{self, Agent, Hooks};
use crate::base::error::{self, hint};
use crate::base::platform;
use crate::repo::Repo;

const FIX_THE_FILE: &str = "fix the file and run the command again; nothing was changed";

/// Whose settings hold an agent's hooks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// The repository's, which the team commits.
    #[default]
    Project,
    /// The user's own, which hold in every folder.
    User,
}

impl Scope {
    /// The scope that a command's `--global` asks for.
    pub fn from_global_flag(is_global: bool) -> Self {
        if is_global {
            Scope::User
        } else {
            Scope::Project
        }
    }
}

/// The agents that the repository at `root` shows signs of, or that are on `PATH`.
pub(super) fn detect(root: Option<&Path>) -> Vec<&'static dyn Agent> {
    let mut found = Vec::new();
    for &agent in agents::ALL {
        if let Some(hooks) = agent.hooks()
            && (has_traces(&hooks, root) || is_on_path(&hooks))
        {
            found.push(agent);
        }
    }
    found
}

fn has_traces(hooks: &Hooks, root: Option<&Path>) -> bool {
    let Some(root) = root else {
        return false;
    };
    hooks.traces.iter().any(|trace| root.join(trace).exists())
}

fn is_on_path(hooks: &Hooks) -> bool {
    let mut programs = hooks.programs.iter();
    programs.any(|program| platform::find_program(program).is_some())
}

/// The files that hold an agent's hooks. With no work tree there are only the user's.
pub(super) fn files(hooks: &Hooks, root: Option<&Path>, scope: Scope) -> Vec<PathBuf> {
    let (Some(root), Scope::Project) = (root, scope) else {
        return Vec::from_iter(hooks.user_file.clone());
    };
    let mut files = vec![root.join(hooks.project_file)];
    if let Some(local) = hooks.local_file {
        files.push(root.join(local));
    }
    files
}

/// What a file has of our hooks.
pub(super) struct State {
    /// Whether it has any.
    pub is_installed: bool,
    /// The names of those that it lacks.
    pub missing: Vec<&'static str>,
    /// Whether it keeps the agent from running any hook.
    pub is_switched_off: bool,
}

/// Looks at `file`.
pub(super) fn state(hooks: &Hooks, file: &Path) -> Result<State> {
    if !hooks.own_files.is_empty() {
        let found = own_files::find(hooks, file)?;
        let mut missing = Vec::new();
        if !found.are_current {
            missing.push("the plugin");
        }
        return Ok(State {
            is_installed: found.has_any,
            missing,
            is_switched_off: false,
        });
    }
    let settings = parse(file, read_text(file)?.as_deref())?;
    let missing = settings.missing(hooks);
    Ok(State {
        is_installed: missing.len() < hooks.entries.len(),
        missing,
        is_switched_off: settings.switches_hooks_off(),
    })
}

/// Whether the user's settings or the project's run our hook.
pub(super) fn is_installed(hooks: &Hooks, root: Option<&Path>) -> bool {
    for scope in [Scope::Project, Scope::User] {
        for file in files(hooks, root, scope) {
            match state(hooks, &file) {
                Ok(state) if state.is_installed => return true,
                Ok(_) => {}
                // The agent cannot read it either. `doctor` reports it.
                Err(error) => log::debug!("{}", error::causes(&error)),
            }
        }
    }
    false
}

/// Plans to make an agent run `hooks`.
pub(super) fn install(plan: &mut Plan<'_>, hooks: &Hooks, scope: Scope) -> Result<()> {
    for file in files(hooks, plan.repo.and_then(Repo::root), scope) {
        if hooks.own_files.is_empty() {
            add_to_settings(plan, hooks, &file)?;
        } else {
            own_files::install(plan, hooks, &file)?;
        }
    }
    if let Some(advice) = hooks.advice {
        plan.advise(advice);
    }
    if scope == Scope::User {
        return Ok(());
    }
    if let Some(local) = hooks.local_file {
        ignore(plan, local)?;
    }
    if !hooks.reaches_subfolders {
        plan.advise(format!(
            "A session that starts in a subfolder does not read {}. `git agentnote init --global` \
            covers those.",
            hooks.project_file
        ));
    }
    Ok(())
}

fn add_to_settings(plan: &mut Plan<'_>, hooks: &Hooks, file: &Path) -> Result<()> {
    let current = read_text(file)?;
    let settings = parse(file, current.as_deref())?;
    settings
        .install(hooks)
        .with_context(|| cannot_read(file))
        .context(hint(FIX_THE_FILE))?;
    if settings.runs(AGENT_NOTE_PROGRAMS) {
        plan.leave(file, "Agent Note's hook");
    }
    plan.write(file, current.as_deref(), settings.text());
    Ok(())
}

/// Makes git ignore `local`, in this clone alone. Such a file holds one person's settings too, and
/// must not be committed.
fn ignore(plan: &mut Plan<'_>, local: &str) -> Result<()> {
    let Some(repo) = plan.repo else {
        return Ok(());
    };
    if repo.is_ignored(&local.into())? {
        return Ok(());
    }
    let file = exclude_file(repo);
    let current = match read_text(&file) {
        Ok(current) => current,
        Err(error) => {
            log::warn!("{local} is not ignored: {}", error::causes(&error));
            return Ok(());
        }
    };
    let patterns = current.as_deref().unwrap_or_default();
    let pattern = format!("/{local}");
    if !patterns.lines().any(|line| line == pattern) {
        plan.write(
            &file,
            current.as_deref(),
            with_last_line(patterns, &pattern),
        );
    }
    Ok(())
}

/// Plans to remove `hooks` from an agent's settings.
pub(super) fn uninstall(plan: &mut Plan<'_>, hooks: &Hooks, scope: Scope) -> Result<()> {
    for file in files(hooks, plan.repo.and_then(Repo::root), scope) {
        if !hooks.own_files.is_empty() {
            own_files::uninstall(plan, hooks, &file)?;
            continue;
        }
        let Some(current) = read_text(&file)? else {
            continue;
        };
        remove_from_settings(plan, &file, &current)?;
        if hooks.local_file.is_some_and(|local| file.ends_with(local)) {
            stop_ignoring(plan);
        }
    }
    Ok(())
}

fn remove_from_settings(plan: &mut Plan<'_>, file: &Path, current: &str) -> Result<()> {
    let mut text = plan.original(file, Some(current)).or(Some(current));
    // With no receipt, or where a teammate's `init` came first, our lines are taken out one by one.
    if let Some(earlier) = &text
        && earlier.contains("git-agentnote")
    {
        let settings = parse(file, Some(earlier))?;
        let has_removed = settings.remove(OUR_PROGRAMS);
        if settings.runs(OUR_PROGRAMS) {
            plan.leave(file, "Our hook");
        }
        text = if has_removed && settings.is_empty() {
            None
        } else {
            Some(settings.text())
        };
    }
    plan.restore(file, current, text);
    Ok(())
}

/// Undoes [`ignore`], unless the list of patterns has been changed since.
fn stop_ignoring(plan: &mut Plan<'_>) {
    let Some(repo) = plan.repo else {
        return;
    };
    let file = exclude_file(repo);
    // We have not written to a list that we cannot read.
    let Ok(Some(current)) = read_text(&file) else {
        return;
    };
    match plan.original(&file, Some(&current)) {
        Original::Unknown => {}
        original => plan.restore(&file, &current, original.or(None)),
    }
}

fn parse(file: &Path, text: Option<&str>) -> Result<Settings> {
    Settings::parse(text.unwrap_or_default())
        .with_context(|| cannot_read(file))
        .context(hint(FIX_THE_FILE))
}

fn cannot_read(file: &Path) -> String {
    format!("cannot read {}", file.display())
}

fn exclude_file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("info/exclude")
}
