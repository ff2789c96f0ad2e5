//! Puts our git hooks in place, and takes them out.
//!
//! A hook that was there first is *kept*: it gets another name, and ours runs it. It runs from a
//! *view*, a folder of links in which it has its own name again. `kept_hook.sh` builds that.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Plan;
use super::managers::{self, Folders, LEFTHOOK_MARK, holds, slot};
use super::plan::{read_text, with_last_line};
use super::scripts::{BINARY_KEY, HOOKS, Hook, KEPT_SUFFIX, MARK, PRE_COMMIT, VIEW_SUFFIX};
use crate::base::{files, platform};
use crate::repo::Repo;

const AGENT_NOTE_MARK: &str = "# agentnote-managed";

/// Whose file is in a hook's place.
enum Script {
    /// Ours alone, with this text.
    Ours(String),
    /// Ours, with lines that a person or another tool added. They must go on running, so it is
    /// never changed.
    Edited,
    /// Somebody else's, or none.
    Other,
}

impl Script {
    fn at(plan: &mut Plan<'_>, file: &Path, hook: &Hook) -> Result<Self> {
        if !holds(file, MARK) {
            return Ok(Script::Other);
        }
        let Some(text) = read_text(file)? else {
            return Ok(Script::Other);
        };
        // A receipt vouches for an earlier release's lines. A script that a teammate committed has
        // none.
        if !plan.is_as_written(file, &text) && hook.has_other_lines(&text) {
            return Ok(Script::Edited);
        }
        Ok(Script::Ours(text))
    }
}

/// Plans to make git run `hooks`.
pub(super) fn install(plan: &mut Plan<'_>, repo: &Repo, hooks: &[Hook]) -> Result<()> {
    plan.set(BINARY_KEY, &program_path()?.to_string_lossy());
    let folders = Folders::of(repo)?;
    for hook in hooks {
        if let Some(folder) = &folders.direct {
            plan.rely_on(folder);
            install_script(plan, repo, folder, hook)?;
        }
        if let Some(folder) = &folders.husky {
            add_husky_line(plan, folder, hook)?;
        }
    }
    Ok(())
}

/// The program as `PATH` has it, if it does: that is often a link which outlasts an upgrade.
fn program_path() -> Result<PathBuf> {
    match platform::find_program("git-agentnote") {
        Some(path) if path.is_absolute() => Ok(path),
        _ => Ok(std::env::current_exe()?),
    }
}

fn install_script(plan: &mut Plan<'_>, repo: &Repo, folder: &Path, hook: &Hook) -> Result<()> {
    let file = slot(folder, hook);
    let kept = kept_path(folder, hook);
    let script = Script::at(plan, &file, hook)?;
    let may_replace = matches!(script, Script::Ours(_)) || holds(&file, AGENT_NOTE_MARK);
    if !may_replace && managers::is_installed(repo, hook)? {
        return Ok(());
    }
    if let Script::Edited = script {
        plan.advise(format!(
            "{} was edited, and does not run our hook. Move your lines to {}{KEPT_SUFFIX}, delete \
            it, and run `init` again.",
            file.display(),
            hook.name
        ));
        return Ok(());
    }
    remove_set_aside(plan, folder, hook)?;
    if may_replace || !is_there(&file) {
        let current = read_text(&file)?;
        plan.write_script(&file, current.as_deref(), hook.script(is_there(&kept)));
        return Ok(());
    }
    // Something has put its hook over ours. What ours ran first has not run since, and must not be
    // lost either.
    if kept.exists() && !is_same_tool(&kept, &file) {
        plan.rename(&kept, &free_name(&kept));
    }
    plan.rename(&file, &kept);
    plan.write_script(&file, None, hook.script(true));
    Ok(())
}

/// Whether two hooks do the same. lefthook's differ by its version, and all only start lefthook.
fn is_same_tool(one: &Path, other: &Path) -> bool {
    managers::read(one) == managers::read(other)
        || (holds(one, LEFTHOOK_MARK) && holds(other, LEFTHOOK_MARK))
}

/// The first of `path.1`, `path.2` and so on that does not exist.
fn free_name(path: &Path) -> PathBuf {
    let mut number = 1;
    loop {
        let name = suffixed(path, &format!(".{number}"));
        if !name.exists() {
            return name;
        }
        number += 1;
    }
}

fn add_husky_line(plan: &mut Plan<'_>, folder: &Path, hook: &Hook) -> Result<()> {
    let file = folder.join(hook.name);
    match read_text(&file)? {
        None => plan.write_script(&file, None, with_line("", &hook.line())),
        Some(script) if script.contains(&hook.call()) => {}
        Some(script) => plan.write(&file, Some(&script), with_line(&script, &hook.line())),
    }
    Ok(())
}

/// Adds `line` at the end of a script, or before the line that ends it.
fn with_line(script: &str, line: &str) -> String {
    let mut at = 0;
    for earlier in script.split_inclusive('\n') {
        if matches!(earlier.trim_end(), "exit" | "exit 0" | "exit $?") {
            break;
        }
        at += earlier.len();
    }
    let (above, below) = script.split_at(at);
    with_last_line(above, line) + below
}

/// Plans to remove all our hooks, and to put back those that were kept.
pub(super) fn uninstall(plan: &mut Plan<'_>, repo: &Repo) -> Result<()> {
    let Folders { direct, husky } = Folders::of(repo)?;
    // Hooks from before a hook manager took over are ours to remove too.
    let mut folders = vec![repo.common_dir().join("hooks")];
    if let Some(folder) = direct
        && !folders.contains(&folder)
    {
        if plan.stop_relying_on(&folder) {
            plan.advise(format!(
                "The hooks in {} stay: other repositories use them.",
                folder.display()
            ));
        } else {
            folders.push(folder);
        }
    }
    for hook in HOOKS.iter().chain([&PRE_COMMIT]) {
        for folder in &folders {
            uninstall_script(plan, folder, hook)?;
        }
        if let Some(folder) = &husky {
            remove_husky_line(plan, folder, hook)?;
        }
    }
    for folder in &folders {
        remove_view(plan, folder);
    }
    Ok(())
}

fn uninstall_script(plan: &mut Plan<'_>, folder: &Path, hook: &Hook) -> Result<()> {
    remove_set_aside(plan, folder, hook)?;
    let file = slot(folder, hook);
    let current = match Script::at(plan, &file, hook)? {
        Script::Ours(current) => current,
        Script::Edited => {
            plan.leave(&file, "Our hook");
            return Ok(());
        }
        Script::Other => return Ok(()),
    };
    // What we wrote over may have been an earlier script of ours.
    let original = plan.original(&file, Some(&current)).or(None);
    let original = original.filter(|text| !text.contains(MARK));
    let kept = kept_path(folder, hook);
    if original.is_none() && is_there(&kept) {
        plan.rename(&kept, &file);
    } else {
        plan.restore(&file, &current, original);
    }
    Ok(())
}

fn remove_husky_line(plan: &mut Plan<'_>, folder: &Path, hook: &Hook) -> Result<()> {
    let file = folder.join(hook.name);
    let our_line = hook.line();
    let Some(current) = read_text(&file)? else {
        return Ok(());
    };
    if !current.contains(&our_line) {
        return Ok(());
    }
    let rest: String = current
        .split_inclusive('\n')
        .filter(|line| !line.contains(&our_line))
        .collect();
    let rest = Some(rest.as_str()).filter(|rest| !rest.trim().is_empty());
    let text = plan.original(&file, Some(&current)).or(rest);
    plan.restore(&file, &current, text);
    Ok(())
}

/// Removes the view of `folder`. What kept hooks wrote there moves to `folder`.
fn remove_view(plan: &mut Plan<'_>, folder: &Path) {
    let view = suffixed(&files::resolve(folder), VIEW_SUFFIX);
    for entry in files::list(&view) {
        let own_place = folder.join(entry.file_name());
        let is_ours = entry.path().is_symlink() || entry.file_name() == ".gitignore";
        if !is_ours && !is_there(&own_place) {
            plan.rename(&entry.path(), &own_place);
        }
    }
    plan.remove_folder(&view);
}

/// lefthook renames a hook in its way to `.old`, and its next install fails if that file is still
/// there.
fn remove_set_aside(plan: &mut Plan<'_>, folder: &Path, hook: &Hook) -> Result<()> {
    let old = suffixed(&folder.join(hook.name), ".old");
    if let Script::Ours(current) = Script::at(plan, &old, hook)? {
        plan.restore(&old, &current, None);
    }
    Ok(())
}

/// Unlike [`Path::exists`], this counts a link that leads nowhere.
fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn kept_path(folder: &Path, hook: &Hook) -> PathBuf {
    suffixed(&folder.join(hook.name), KEPT_SUFFIX)
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
