//! `hook`

use std::ffi::OsString;
use std::io::{Read, Write};

use anyhow::{Result, anyhow, bail};
use argh::{ArgsInfo, FromArgs};

use super::Reported;
use super::ui::{self, Ui};
use crate::base::error::{self, or_warn};
use crate::config::REFUSED;
use crate::hook::{self, Verdict};
use crate::logbook::Outcome;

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
    let mut words = Vec::new();
    for arg in args.iter().take(2) {
        words.extend(arg.to_str().unwrap_or_default().splitn(2, '='));
    }
    match words[..] {
        ["--agent", name, ..] => answer_agent(name),
        ["--git", name] => return answer_git(name, args.get(2..).unwrap_or_default()),
        _ => hook::contained("hook", |_| {
            Err(anyhow!("`hook` needs `--agent NAME` or `--git NAME`"))
        }),
    }
    Ok(())
}

fn answer_agent(name: &str) {
    let answer = hook::on_agent_event(name, std::io::stdin().lock());
    let written = std::io::stdout().write_all(answer.as_bytes());
    or_warn(written, "the agent gets no answer");
}

fn answer_git(name: &str, args: &[OsString]) -> Result<()> {
    let mut input = Vec::new();
    if name == "pre-push" {
        let read = std::io::stdin().read_to_end(&mut input);
        or_warn(read, "git has not said all that it pushes");
    }
    if name.starts_with("pre-") && !passes_logbook(name, &input) {
        bail!(Reported(REFUSED));
    }
    let response = hook::on_git_hook(name, args, &input);
    for line in &response.lines {
        ui::complain("git-agentnote", line);
    }
    if response.stops_git {
        bail!(Reported(REFUSED));
    }
    Ok(())
}

/// Checks the logbook, and prints what is wrong with it. One that cannot be read does not pass.
fn passes_logbook(name: &str, input: &[u8]) -> bool {
    let verdicts = match hook::check_logbook(name, input) {
        Ok(verdicts) => verdicts,
        Err(error) => {
            ui::complain("logbook", &error::causes(&error));
            return false;
        }
    };
    let mut passes = true;
    for Verdict { remark, outcome } in &verdicts {
        if let Some(remark) = remark {
            ui::complain("logbook", remark);
        }
        if !outcome.ok {
            passes = false;
            or_warn(print_failure(outcome), "the logbook's faults are not shown");
            ui::complain(
                "logbook",
                "the check has failed; `--no-verify` goes on without it",
            );
        }
    }
    passes
}

fn print_failure(outcome: &Outcome) -> Result<()> {
    let mut ui = Ui::new(None);
    super::logbook::print_outcome(&mut ui, outcome)?;
    ui.finish()
}
