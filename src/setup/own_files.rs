//! The plugins and scripts that are wholly ours, for the agents that have no hook settings.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Plan;
use super::plan::read_text;
use crate::agents::{Hooks, OwnFile};

/// Whether `folder` has any of our files, and whether it has all in their present form.
pub(super) fn state(hooks: &Hooks, folder: &Path) -> Result<(bool, bool)> {
    let mut is_installed = false;
    let mut is_current = true;
    for own in for_this_system(hooks) {
        let text = read_text(&folder.join(&own.name))?.unwrap_or_default();
        is_installed |= is_ours(&text);
        let runs_ours = !is_ours(&text) && text.contains("git-agentnote hook");
        is_current &= runs_ours || text.lines().eq(own.text.lines());
    }
    Ok((is_installed, is_current))
}

pub(super) fn install(plan: &mut Plan<'_>, hooks: &Hooks, folder: &Path) -> Result<()> {
    for own in for_this_system(hooks) {
        let file = folder.join(&own.name);
        let current = read_text(&file)?;
        match &current {
            Some(theirs) if !is_ours(theirs) => leave_theirs(plan, own, &file, theirs)?,
            _ => plan.write(&file, current.as_deref(), own.text.clone(), own.is_script),
        }
    }
    Ok(())
}

pub(super) fn uninstall(plan: &mut Plan<'_>, hooks: &Hooks, folder: &Path) -> Result<()> {
    for own in &hooks.own_files {
        let file = folder.join(&own.name);
        if let Some(current) = read_text(&file)? {
            let original = plan.original(&file, Some(&current));
            let text = original.unwrap_or(Some(current.clone()));
            plan.restore(&file, &current, text.filter(|text| !is_ours(text)));
        }
    }
    Ok(())
}

/// An event has one script, and the user's comes first.
fn leave_theirs(plan: &mut Plan<'_>, own: &OwnFile, file: &Path, theirs: &str) -> Result<()> {
    ensure!(
        own.is_script,
        "{} is in the way: it is not ours",
        file.display()
    );
    if !theirs.contains("git-agentnote hook") {
        let line = own.text.lines().next_back().unwrap_or_default();
        let file = plan.shown(file);
        plan.advice.push(format!(
            "{file} is yours, and stays. To record that event, have it pass its input to: {line}"
        ));
    }
    Ok(())
}

fn for_this_system(hooks: &Hooks) -> impl Iterator<Item = &OwnFile> {
    hooks.own_files.iter().filter(|own| own.is_for_this_system)
}

fn is_ours(text: &str) -> bool {
    text.contains("Written by git-agentnote")
}
