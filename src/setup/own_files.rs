//! The plugins and scripts that are wholly ours, for the agents that have no hook settings.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Plan;
use super::plan::read_text;
use crate::agents::{Hooks, OwnFile};

/// What a script of the user's holds, if it passes its event on to us.
const OUR_CALL: &str = "git-agentnote hook";

/// What a folder has of our files.
pub(super) struct Found {
    pub has_any: bool,
    /// Whether it has all, in their present form.
    pub are_current: bool,
}

pub(super) fn find(hooks: &Hooks, folder: &Path) -> Result<Found> {
    let mut found = Found {
        has_any: false,
        are_current: true,
    };
    for own in for_this_system(hooks) {
        let text = read_text(&folder.join(&own.name))?.unwrap_or_default();
        if is_ours(&text) {
            found.has_any = true;
            found.are_current &= text.lines().eq(own.text.lines());
        } else {
            found.are_current &= text.contains(OUR_CALL);
        }
    }
    Ok(found)
}

pub(super) fn install(plan: &mut Plan<'_>, hooks: &Hooks, folder: &Path) -> Result<()> {
    for own in for_this_system(hooks) {
        let file = folder.join(&own.name);
        let current = read_text(&file)?;
        match &current {
            Some(theirs) if !is_ours(theirs) => leave_theirs(plan, own, &file, theirs)?,
            _ if own.is_script => plan.write_script(&file, current.as_deref(), own.text.clone()),
            _ => plan.write(&file, current.as_deref(), own.text.clone()),
        }
    }
    Ok(())
}

pub(super) fn uninstall(plan: &mut Plan<'_>, hooks: &Hooks, folder: &Path) -> Result<()> {
    for own in &hooks.own_files {
        let file = folder.join(&own.name);
        if let Some(current) = read_text(&file)? {
            let text = plan.original(&file, Some(&current)).or(Some(&current));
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
    if !theirs.contains(OUR_CALL) {
        let line = own.text.lines().next_back().unwrap_or_default();
        let file = plan.shown(file);
        plan.advise(format!(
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
