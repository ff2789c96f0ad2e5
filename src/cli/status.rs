//! `status`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::render::{count, local};
use super::ui::{self, Ui};
use crate::repo::Repo;
use crate::setup::{self, Status};
use crate::sync::Sharing;

/// Show what is being recorded, and what is waiting.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "status", help_triggers("--help"))]
pub(super) struct Args {
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment()?;
    let status = setup::status(&repo)?;
    let mut ui = Ui::new(Some(&repo));
    Sharing::of(&repo).err().iter().for_each(ui::warn);
    if args.json {
        ui.json(&status)
    } else {
        print(&mut ui, &status)
    }?;
    ui.finish()
}

fn print(ui: &mut Ui, status: &Status) -> Result<()> {
    let mut section = |name: &str, rows: Vec<String>, none: &str| {
        let rows = if rows.is_empty() {
            vec![none.to_owned()]
        } else {
            rows
        };
        let names = std::iter::once(name).chain(std::iter::repeat(""));
        names
            .zip(rows)
            .try_for_each(|(name, row)| say!(ui, Dim: format!("{name:11}"), Plain: row))
    };
    section(
        "Recording",
        Vec::new(),
        if status.enabled {
            "on"
        } else {
            "off: run `git agentnote init`"
        },
    )?;
    section(
        "Agents",
        (!status.agents.is_empty())
            .then(|| status.agents.join(", "))
            .into_iter()
            .collect(),
        "none",
    )?;
    let missing = (!status.missing_git_hooks.is_empty())
        .then(|| format!("missing: {}", status.missing_git_hooks.join(", ")));
    section("Git hooks", missing.into_iter().collect(), "in place")?;
    let sessions = status.sessions.iter().map(|session| {
        format!(
            "{} {}, last active {}",
            session.agent.as_deref().unwrap_or("?"),
            session.session_id,
            local(session.last_active)
        )
    });
    section("Sessions", sessions.collect(), "none in the last hour")?;
    let waiting = status
        .waiting
        .iter()
        .map(|file| format!("{} in {}", count(file.lines, "agent line"), file.path));
    section("Waiting", waiting.collect(), "no uncommitted agent lines")?;
    let unpushed = status.unpushed_notes.map(|notes| match notes {
        0 => "no notes".to_owned(),
        _ => format!(
            "{}; each goes once its commit is on the remote",
            count(notes, "note")
        ),
    });
    let failure = status.push_failure.iter().map(|failure| {
        format!(
            "the last try failed, at {}: {}",
            local(failure.time),
            failure.cause
        )
    });
    section(
        "Unpushed",
        unpushed.into_iter().chain(failure).collect(),
        "notes stay in this clone",
    )?;
    let errors = status
        .errors
        .iter()
        .map(|error| format!("{} {}: {}", local(error.time), error.hook, error.message));
    section("Errors", errors.collect(), "none in the last week")
}
