//! `hook`

use std::ffi::OsString;
use std::io::{Read, Write};

use anyhow::{Result, anyhow, ensure};
use argh::{ArgsInfo, FromArgs};

use super::ui::{self, Ui};
use crate::base::error;
use crate::config::REFUSED;
use crate::hook;

/// Take one event from an agent or from git. Hooks call this.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "hook", help_triggers("--help"))]
pub(super) struct Args {
    /// the agent whose event is on standard input
    #[argh(option, long = "agent", arg_name = "name")]
    _agent: Option<String>,
    /// the git hook that is running, followed by its arguments
    #[argh(option, long = "git", arg_name = "name")]
    _git: Option<String>,
}

/// The arguments are read here, and not by argh: an agent takes the exit code of wrong usage for a
/// refusal.
pub(super) fn run(args: &[OsString]) -> Result<()> {
    let words: Vec<&str> = args
        .iter()
        .take(2)
        .flat_map(|arg| arg.to_str().unwrap_or_default().splitn(2, '='))
        .collect();
    match words[..] {
        ["--agent", name, ..] => {
            _ = std::io::stdout()
                .write_all(hook::on_agent_event(name, std::io::stdin().lock()).as_bytes());
        }
        ["--git", name] => {
            let mut input = Vec::new();
            if name == "pre-push" {
                _ = std::io::stdin().read_to_end(&mut input);
            }
            ensure!(
                !name.starts_with("pre-") || passes_logbook(name, &input),
                super::Reported(REFUSED)
            );
            let response = hook::on_git_hook(name, args.get(2..).unwrap_or_default(), &input);
            for line in &response.lines {
                ui::complain("git-agentnote", line);
            }
            ensure!(!response.stops_git, super::Reported(REFUSED));
        }
        _ => hook::contained("hook", |_| {
            Err(anyhow!("`hook` needs `--agent NAME` or `--git NAME`"))
        }),
    }
    Ok(())
}

/// A logbook that cannot be read does not pass.
fn passes_logbook(name: &str, input: &[u8]) -> bool {
    let verdicts = hook::check_logbook(name, input)
        .inspect_err(|error| ui::complain("logbook", &error::causes(error)));
    for (remark, outcome) in verdicts.iter().flatten() {
        if let Some(remark) = remark {
            ui::complain("logbook", remark);
        }
        if !outcome.ok {
            let mut ui = Ui::new(None);
            _ = super::logbook::print_outcome(&mut ui, outcome).and_then(|()| ui.finish());
            ui::complain(
                "logbook",
                "the check has failed; `--no-verify` goes on without it",
            );
        }
    }
    verdicts.is_ok_and(|verdicts| verdicts.iter().all(|(_, outcome)| outcome.ok))
}
