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
    if let Err(error) = Sharing::of(&repo) {
        ui::warn(&error);
    }
    if args.json {
        ui.json(&status)?;
    } else {
        print(&mut ui, &status)?;
    }
    ui.finish()
}

fn print(ui: &mut Ui, status: &Status) -> Result<()> {
    if status.enabled {
        row(ui, "Recording", "on")?;
    } else {
        row(ui, "Recording", "off: run `git agentnote init`")?;
    }
    if status.agents.is_empty() {
        row(ui, "Agents", "none")?;
    } else {
        row(ui, "Agents", &status.agents.join(", "))?;
    }
    if status.missing_git_hooks.is_empty() {
        row(ui, "Git hooks", "in place")?;
    } else {
        let missing = status.missing_git_hooks.join(", ");
        row(ui, "Git hooks", &format!("missing: {missing}"))?;
    }
    rows(ui, "Sessions", &sessions(status), "none in the last hour")?;
    rows(
        ui,
        "Waiting",
        &waiting(status),
        "no uncommitted agent lines",
    )?;
    rows(
        ui,
        "Unpushed",
        &unpushed(status),
        "notes stay in this clone",
    )?;
    rows(ui, "Errors", &errors(status), "none in the last week")
}

fn row(ui: &mut Ui, heading: &str, text: &str) -> Result<()> {
    say!(ui, Dim: format!("{heading:11}"), Plain: text)
}

/// Prints `texts` beside one `heading`, or `if_none` if there are none.
fn rows(ui: &mut Ui, heading: &str, texts: &[String], if_none: &str) -> Result<()> {
    let Some((first, others)) = texts.split_first() else {
        return row(ui, heading, if_none);
    };
    row(ui, heading, first)?;
    for text in others {
        row(ui, "", text)?;
    }
    Ok(())
}

fn sessions(status: &Status) -> Vec<String> {
    let mut texts = Vec::new();
    for session in &status.sessions {
        let agent = session.agent.as_deref().unwrap_or("?");
        let when = local(session.last_active);
        texts.push(format!(
            "{agent} {}, last active {when}",
            session.session_id
        ));
    }
    texts
}

fn waiting(status: &Status) -> Vec<String> {
    let mut texts = Vec::new();
    for file in &status.waiting {
        texts.push(format!(
            "{} in {}",
            count(file.lines, "agent line"),
            file.path
        ));
    }
    texts
}

fn unpushed(status: &Status) -> Vec<String> {
    let mut texts = Vec::new();
    match status.unpushed_notes {
        None => {}
        Some(0) => texts.push("no notes".to_owned()),
        Some(notes) => {
            let notes = count(notes, "note");
            texts.push(format!(
                "{notes}; each goes once its commit is on the remote"
            ));
        }
    }
    if let Some(failure) = &status.push_failure {
        let when = local(failure.time);
        texts.push(format!("the last try failed, at {when}: {}", failure.cause));
    }
    texts
}

fn errors(status: &Status) -> Vec<String> {
    let mut texts = Vec::new();
    for error in &status.errors {
        texts.push(format!(
            "{} {}: {}",
            local(error.time),
            error.hook,
            error.message
        ));
    }
    texts
}
