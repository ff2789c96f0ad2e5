//! Runs `git commit` with our hooks, where they are not installed.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result};

use super::managers;
use super::scripts::HOOKS;
use crate::base::{files, platform};
use crate::repo::{Git, Repo};

/// Runs `git commit` with `args`, on the user's terminal.
///
/// Only a hook can see what `-a` stages, or what the editor leaves of the message. So for this one
/// command git gets a folder of hooks that call the repository's own, and then us.
pub fn commit(repo: &Repo, args: &[OsString]) -> Result<ExitStatus> {
    let folder = tempfile::tempdir_in(repo.common_dir())?;
    write_hooks(repo, folder.path())?;

    let mut setting = OsString::from("core.hooksPath=");
    setting.push(folder.path());
    let mut command = vec!["-c".into(), setting, "commit".into()];
    command.extend_from_slice(args);
    Git::new(&command).attached()
}

fn write_hooks(repo: &Repo, folder: &Path) -> Result<()> {
    // `-c` reaches git's children through this variable. The git commands that the repository's own
    // hooks run must not inherit our folder, so each script puts the earlier value back.
    let earlier = std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    let preamble = format!(
        "#!/bin/sh\nGIT_CONFIG_PARAMETERS={}\n",
        shell_words::quote(&earlier)
    );

    let own_folder = repo.hooks_dir()?;
    for own in files::list(&own_folder) {
        if platform::is_executable(&own.path()) {
            let script = format!("{preamble}exec {} \"$@\"\n", quoted(&own.path()));
            write_script(&folder.join(own.file_name()), &script)?;
        }
    }
    let program = quoted(&std::env::current_exe()?);
    for hook in HOOKS {
        if !managers::is_installed(repo, hook)? {
            let own = quoted(&own_folder.join(hook.name));
            let script = hook.passing_script(&preamble, &own, &program);
            write_script(&folder.join(hook.name), &script)?;
        }
    }
    Ok(())
}

fn write_script(file: &Path, script: &str) -> Result<()> {
    std::fs::write(file, script)
        .and_then(|()| platform::make_executable(file))
        .with_context(|| format!("cannot write {}", file.display()))
}

fn quoted(path: &Path) -> String {
    shell_words::quote(&path.to_string_lossy()).into_owned()
}
