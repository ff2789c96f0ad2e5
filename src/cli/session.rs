//! `session`

use anyhow::{Context, Result, anyhow};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::progress;
use super::render::{self, count};
use super::ui::{self, Ui};
use crate::agents;
use crate::base::error::hint;
use crate::base::json::Value;
use crate::explain::{self, Reader, Session};

/// List the sessions, or show one with its commits and prompts.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "session", help_triggers("--help"))]
pub(super) struct Args {
    /// a session's id, or its start
    #[argh(positional)]
    id: Option<String>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let prefix = args.id.as_deref().unwrap_or_default();
    let sessions = progress::during("Reading notes", || {
        explain::sessions(&Reader::open(&repo)?, prefix)
    })?;
    let chosen = match (&args.id, &sessions[..]) {
        (None, _) => None,
        (_, [only]) => Some(only),
        (Some(id), found) => {
            let exact = found.iter().find(|session| session.id == *id);
            let missing = || {
                anyhow!(
                    "{} sessions start with `{id}`",
                    if found.is_empty() {
                        "no".into()
                    } else {
                        found.len().to_string()
                    }
                )
            };
            Some(
                exact
                    .ok_or_else(missing)
                    .context(hint("`git agentnote session` lists them"))?,
            )
        }
    };
    let mut ui = Ui::paged(&repo);
    match chosen {
        Some(session) if args.json => {
            let mut whole = summary(session);
            whole["interactions"] = json!(session.interactions);
            ui.json(&whole)?;
        }
        Some(session) => print(&mut ui, session)?,
        None if args.json => {
            ui.json(&json!({"sessions": sessions.iter().map(summary).collect::<Vec<_>>()}))?;
        }
        None if sessions.is_empty() => say!(ui, Plain: "No session has been recorded.")?,
        None => list(&mut ui, &sessions)?,
    }
    ui.finish()
}

fn resume(session: &Session) -> Option<String> {
    let command = agents::find(session.agent()?)
        .ok()?
        .habits()
        .resume_command?;
    // Anyone can write a note, and only a plain id is safe in a command.
    let id = agents::SessionId::try_from(session.id.clone()).ok()?;
    Some(format!("{command}{id}"))
}

fn summary(session: &Session) -> Value {
    json!({
        "session_id": session.id,
        "agent": session.agent(),
        "model": session.model(),
        "last_active": session.last_active(),
        "commits": session.commits.iter().map(|commit| commit.id).collect::<Vec<_>>(),
        "prompts": session.interactions.len(),
        "usage": session.usage(),
        "resume": resume(session),
    })
}

fn list(ui: &mut Ui, sessions: &[Session]) -> Result<()> {
    // Some agents' ids start with the time, so they may need more than eight characters to differ.
    let start = |session: &Session, length| session.id.chars().take(length).collect::<String>();
    let differ = |&length: &usize| {
        sessions
            .iter()
            .map(|session| start(session, length))
            .collect::<foldhash::HashSet<_>>()
            .len()
            == sessions.len()
    };
    let length = (8..40).find(differ).unwrap_or(40);
    for session in sessions {
        let when = format!(
            " {} ",
            session.last_active().map(render::local).unwrap_or_default()
        );
        let counts = format!(
            " {:>10} {:>11}  ",
            count(session.commits.len(), "commit"),
            count(session.interactions.len(), "prompt")
        );
        let width = ui
            .width
            .map_or(60, |width| width.saturating_sub(length + 52).max(12));
        let first = ui::cut(
            session
                .interactions
                .first()
                .map_or("", |one| one.shown_prompt()),
            width,
        );
        let id = ui::fit(&start(session, length), length);
        let agent = ui::fit(session.agent().unwrap_or_default(), 8);
        say!(ui, Commit: id, Dim: when, Agent: agent, Dim: counts, Plain: first)?;
    }
    Ok(())
}

fn print(ui: &mut Ui, session: &Session) -> Result<()> {
    say!(ui, Dim: "Session  ", Plain: session.id)?;
    say!(ui, Dim: "Agent    ", Agent: render::agent(session.agent(), session.model()))?;
    session
        .usage()
        .map(|usage| say!(ui, Dim: "Tokens   ", Plain: render::tokens(usage)))
        .transpose()?;
    resume(session)
        .map(|command| say!(ui, Dim: "Resume   ", Plain: command))
        .transpose()?;
    (!session.commits.is_empty())
        .then(|| say!(ui))
        .transpose()?;
    for commit in &session.commits {
        render::commit_line(ui, "", commit)?;
    }
    for interaction in &session.interactions {
        say!(ui)?;
        say!(ui, Dim: format!("id {}", interaction.id))?;
        render::exchange(ui, "", interaction, 8)?;
    }
    Ok(())
}
