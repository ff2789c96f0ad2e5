//! `completions`

use std::io::Write;

use anyhow::{Result, bail};
use argh::{ArgsInfo, FromArgs};
use argh_complete::Generator;

use crate::base::error::Usage;

/// Print a completion script for bash, zsh or fish.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "completions", help_triggers("--help"))]
pub(super) struct Args {
    /// bash, zsh or fish
    #[argh(positional)]
    shell: String,
}

/// Git's completion for bash calls this for `git agentnote`. That for zsh uses the program's own.
const BASH_FOR_GIT: &str = r#"
_git_agentnote() {
    local at=1
    while [ "$at" -lt "$COMP_CWORD" ] && [ "${COMP_WORDS[at]}" != agentnote ]; do at=$((at + 1)); done
    local COMP_WORDS=(git-agentnote "${COMP_WORDS[@]:at+1}") COMP_CWORD=$((COMP_CWORD - at))
    _git-agentnote git-agentnote
}
"#;

/// So should that for fish, but not every version finds it.
const FISH_FOR_GIT: &str = r#"
complete -c git -f -n '__fish_seen_subcommand_from agentnote' -a '(complete -C (commandline -cp | string replace -r "^.*? agentnote" git-agentnote))'
"#;

pub(super) fn run(args: Args) -> Result<()> {
    let name = "git-agentnote";
    let info = super::Args::get_args_info();
    let script = match args.shell.as_str() {
        "bash" => argh_complete::bash::Bash::generate(name, &info) + BASH_FOR_GIT,
        "zsh" => argh_complete::zsh::Zsh::generate(name, &info),
        // `-x` is new in fish 4, which still has `-o`.
        "fish" => {
            argh_complete::fish::Fish::generate(name, &info)
                .replace("commandline -xpc", "commandline -opc")
                + FISH_FOR_GIT
        }
        other => {
            bail!(Usage(format!(
                "there are completions for bash, zsh and fish, and none for `{other}`"
            )))
        }
    };
    Ok(std::io::stdout().write_all(script.as_bytes())?)
}
