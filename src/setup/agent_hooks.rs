//! Our hooks in the agents' settings files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::read_text;
use super::settings::{AGENT_NOTES, OURS, Settings};
use super::{Plan, own_files};
use crate::agents::{self, Agent, Hooks};
use crate::base::error::hint;
use crate::base::platform;
use crate::repo::Repo;

/// The agents that the repository shows signs of, or that are on `PATH`.
pub(super) fn detect(root: Option<&Path>) -> Vec<&'static dyn Agent> {
    let is_used = |hooks: Hooks| {
        hooks
            .traces
            .iter()
            .any(|trace| root.is_some_and(|root| root.join(trace).exists()))
            || hooks
                .programs
                .iter()
                .any(|program| platform::find_program(program).is_some())
    };
    agents::ALL
        .iter()
        .copied()
        .filter(|agent| agent.hooks().is_some_and(is_used))
        .collect()
}

/// The files that hold an agent's hooks: the user's with `global`, and else the project's.
pub(super) fn files(hooks: &Hooks, root: Option<&Path>, global: bool) -> Vec<PathBuf> {
    match root.filter(|_| !global) {
        Some(root) => [Some(hooks.project_file), hooks.local_file]
            .into_iter()
            .flatten()
            .map(|name| root.join(name))
            .collect(),
        None => hooks.user_file.iter().cloned().collect(),
    }
}

/// What a file has of our hooks.
pub(super) struct State {
    /// Whether it has any.
    pub is_installed: bool,
    /// What it lacks.
    pub missing: Vec<&'static str>,
    pub is_switched_off: bool,
}

pub(super) fn state(hooks: &Hooks, file: &Path) -> Result<State> {
    if !hooks.own_files.is_empty() {
        let (is_installed, is_current) = own_files::state(hooks, file)?;
        return Ok(State {
            is_installed,
            missing: if is_current {
                vec![]
            } else {
                vec!["the plugin"]
            },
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
    [false, true]
        .into_iter()
        .flat_map(|global| files(hooks, root, global))
        .any(|file| state(hooks, &file).is_ok_and(|state| state.is_installed))
}

pub(super) fn install(plan: &mut Plan<'_>, hooks: &Hooks, global: bool) -> Result<()> {
    for file in files(hooks, plan.repo.and_then(Repo::root), global) {
        if !hooks.own_files.is_empty() {
            own_files::install(plan, hooks, &file)?;
            continue;
        }
        let current = read_text(&file)?;
        let settings = parse(&file, current.as_deref())?;
        settings
            .install(hooks)
            .with_context(|| unreadable(&file))
            .context(hint(FIX))?;
        if settings.runs(AGENT_NOTES) {
            plan.leave(&file, "Agent Note's hook");
        }
        plan.write(&file, current.as_deref(), settings.text(), false);
    }
    if let Some((repo, local)) = plan.repo.zip(hooks.local_file).filter(|_| !global)
        && !repo.is_ignored(&local.into())?
    {
        let file = exclude_file(repo);
        let current = read_text(&file).unwrap_or_default();
        let text = current.as_deref().unwrap_or_default();
        if !text.lines().any(|line| line == format!("/{local}"))
            && (current.is_some() || !file.exists())
        {
            let gap = if text.is_empty() || text.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            plan.write(
                &file,
                current.as_deref(),
                format!("{text}{gap}/{local}\n"),
                false,
            );
        }
    }
    plan.advice.extend(hooks.advice.map(str::to_owned));
    if !hooks.reaches_subfolders && !global {
        let file = hooks.project_file;
        plan.advice.push(format!(
            "A session that starts in a subfolder does not read {file}. `git agentnote \
            init --global` covers those."
        ));
    }
    Ok(())
}

pub(super) fn uninstall(plan: &mut Plan<'_>, hooks: &Hooks, global: bool) -> Result<()> {
    let mut is_local_gone = false;
    for file in files(hooks, plan.repo.and_then(Repo::root), global) {
        if !hooks.own_files.is_empty() {
            own_files::uninstall(plan, hooks, &file)?;
            continue;
        }
        let Some(current) = read_text(&file)? else {
            continue;
        };
        let mut text = plan
            .original(&file, Some(&current))
            .unwrap_or(Some(current.clone()));
        if text
            .as_ref()
            .is_some_and(|text| text.contains("git-agentnote"))
        {
            let settings = parse(&file, text.as_deref())?;
            text = (!settings.uninstall()).then(|| settings.text());
            if settings.runs(OURS) {
                plan.leave(&file, "Our hook");
            }
        }
        is_local_gone = hooks.local_file.is_some_and(|local| file.ends_with(local));
        plan.restore(&file, &current, text);
    }
    if let Some(file) = plan.repo.map(exclude_file).filter(|_| is_local_gone)
        && let Ok(Some(current)) = read_text(&file)
        && let Some(original) = plan.original(&file, Some(&current))
    {
        plan.restore(&file, &current, original);
    }
    Ok(())
}

const FIX: &str = "fix the file and run the command again; nothing was changed";

fn parse(file: &Path, text: Option<&str>) -> Result<Settings> {
    Settings::parse(text.unwrap_or_default())
        .with_context(|| unreadable(file))
        .context(hint(FIX))
}

fn unreadable(file: &Path) -> String {
    format!("cannot read {}", file.display())
}

fn exclude_file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("info/exclude")
}
