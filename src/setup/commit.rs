//! Runs `git commit` with our hooks, where they are not installed.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;

use super::git_hooks;
use super::scripts::HOOKS;
use crate::base::{files, platform};
use crate::repo::{Git, Repo};

/// Runs `git commit` with `args`, on the user's terminal.
///
/// Only a hook can see what `-a` stages, or what the editor leaves of the message. So for this one
/// command git gets a folder of hooks that call the repository's own, and then us.
pub fn commit(repo: &Repo, args: &[OsString]) -> Result<ExitStatus> {
    let quoted = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
    let own = repo.hooks_dir()?;
    let folder = tempfile::tempdir_in(repo.common_dir())?;
    // The git commands of those hooks must not inherit the folder.
    let settings = std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    let preamble = format!(
        "#!/bin/sh\nGIT_CONFIG_PARAMETERS={}\n",
        shell_words::quote(&settings)
    );
    let write = |name: &Path, script: String| {
        let file = folder.path().join(name);
        let () = std::fs::write(&file, script)?;
        platform::make_executable(&file)
    };
    for hook in files::list(&own).filter(|hook| platform::is_executable(&hook.path())) {
        write(
            hook.file_name().as_ref(),
            format!("{preamble}exec {} \"$@\"\n", quoted(&hook.path())),
        )?;
    }
    for hook in HOOKS {
        if !git_hooks::is_installed(repo, hook)? {
            let script = hook.passing_script(
                preamble.clone(),
                &quoted(&own.join(hook.name)),
                &quoted(&std::env::current_exe()?),
            );
            write(hook.name.as_ref(), script)?;
        }
    }
    let mut setting = OsString::from("core.hooksPath=");
    setting.push(folder.path());
    Git::new(
        [&"-c".into(), &setting, &"commit".into()]
            .into_iter()
            .chain(args),
    )
    .attached()
}
