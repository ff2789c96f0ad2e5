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
use crate::explain::{Prices, Reader, Session, Sessions};

/// How many lines of each prompt and reply are shown.
const TEXT_LINES: usize = 8;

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
    let prices = Prices::of(Some(&repo));
    let prefix = args.id.as_deref().unwrap_or_default();
    let reader = Reader::open(&repo)?;
    let sessions = progress::during("Reading notes", || Sessions::open(&reader, prefix))?;
    let Some(typed) = &args.id else {
        let mut ui = Ui::paged(&repo);
        if args.json {
            list_as_json(&mut ui, sessions, &prices)?;
        } else {
            list(&mut ui, sessions, &prices)?;
        }
        return ui.finish();
    };
    let candidates = sessions.collect::<Result<Vec<_>>>()?;
    let session = choose(&candidates, typed)?;
    let mut ui = Ui::paged(&repo);
    if args.json {
        let mut whole = summary(session, &prices)?;
        whole["interactions"] = json!(session.interactions);
        ui.json(&whole)?;
    } else {
        print(&mut ui, session, &prices)?;
    }
    ui.finish()
}

/// The one that is meant, of the `sessions` whose ids start with `typed`.
fn choose<'a>(sessions: &'a [Session], typed: &str) -> Result<&'a Session> {
    if let [only] = sessions {
        return Ok(only);
    }
    if let Some(exact) = sessions.iter().find(|session| session.id == typed) {
        return Ok(exact);
    }
    let error = match sessions.len() {
        0 => anyhow!("no sessions start with `{typed}`"),
        many => anyhow!("{many} sessions start with `{typed}`"),
    };
    Err(error).context(hint("`git agentnote session` lists them"))
}

/// The command that takes the session up again, if its agent has one.
fn resume(session: &Session) -> Option<String> {
    let agent = agents::find(session.agent()?).ok()?;
    let command = agent.habits().resume_command?;
    // Anyone can write a note, and only a plain id is safe in a command.
    let id = agents::SessionId::try_from(session.id.clone()).ok()?;
    Some(format!("{command}{id}"))
}

fn summary(session: &Session, prices: &Prices) -> Result<Value> {
    let cost = prices.of_turns(&session.interactions)?;
    Ok(json!({
        "session_id": session.id,
        "agent": session.agent(),
        "model": session.model(),
        "last_active": session.last_active(),
        "commits": session.commits.iter().map(|commit| commit.id).collect::<Vec<_>>(),
        "prompts": session.interactions.len(),
        "usage": session.usage(),
        "cost": cost.dollars,
        "unpriced_tokens": cost.unpriced_tokens,
        "resume": resume(session),
    }))
}

fn list_as_json(ui: &mut Ui, sessions: Sessions<'_>, prices: &Prices) -> Result<()> {
    let mut summaries = Vec::new();
    for session in sessions {
        summaries.push(summary(&session?, prices)?);
    }
    ui.json(&json!({"sessions": summaries}))
}

fn list(ui: &mut Ui, sessions: Sessions<'_>, prices: &Prices) -> Result<()> {
    /// The columns of all that stands between a session's id and its first prompt.
    const MIDDLE: usize = 61;
    let length = render::telling_length(sessions.unread_ids());
    let room = ui.columns().saturating_sub(length + MIDDLE).clamp(12, 60);
    let mut sessions = sessions.peekable();
    if sessions.peek().is_none() {
        return say!(ui, Plain: "No session has been recorded.");
    }
    for session in sessions {
        let session = session?;
        let id = ui::fit(&render::start_of(&session.id, length), length);
        let when = session.last_active().map(render::local).unwrap_or_default();
        let agent = ui::fit(session.agent().unwrap_or_default(), 8);
        let counts = format!(
            " {:>10} {:>11} {:>8}  ",
            count(session.commits.len(), "commit"),
            count(session.interactions.len(), "prompt"),
            prices.of_turns(&session.interactions)?.cell()
        );
        let first = session.interactions.first();
        let title = ui::cut(first.map_or("", |turn| turn.shown_prompt()), room);
        say!(ui, Commit: id, Dim: format!(" {when} "), Agent: agent, Dim: counts, Plain: title)?;
    }
    Ok(())
}

fn print(ui: &mut Ui, session: &Session, prices: &Prices) -> Result<()> {
    say!(ui, Dim: "Session  ", Plain: session.id)?;
    say!(ui, Dim: "Agent    ", Agent: render::agent(session.agent(), session.model()))?;
    let cost = prices.of_turns(&session.interactions)?;
    render::spending(ui, "Session  ".len(), session.usage(), cost)?;
    if let Some(command) = resume(session) {
        say!(ui, Dim: "Resume   ", Plain: command)?;
    }
    if !session.commits.is_empty() {
        say!(ui)?;
    }
    for commit in &session.commits {
        render::commit_line(ui, "", commit)?;
    }
    for interaction in &session.interactions {
        say!(ui)?;
        say!(ui, Dim: format!("id {}", interaction.id))?;
        render::exchange(ui, "", interaction, TEXT_LINES)?;
    }
    Ok(())
}
