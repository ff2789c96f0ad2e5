//! `statusline`: one line on all agents' sessions, in the form that a status bar takes.

use std::io::{IsTerminal, Read};

use anyhow::Result;
use argh::{ArgsInfo, FromArgValue, FromArgs};
use serde::Serialize;
use serde_json::json;

use super::ui::Ui;
use crate::agents::{self, Agent};
use crate::base::json::{self, Value};
use crate::base::words::{harmless, rounded};
use crate::explain::Prices;
use crate::repo::Repo;
use crate::watch::{self, Board, By, State, View};

/// Print the state of all agents on this machine, for a status bar.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "statusline", help_triggers("--help"))]
pub(super) struct Args {
    /// plain (default), tmux, waybar, swiftbar or claude
    #[argh(option, default = "Format::Plain")]
    format: Format,
    /// print JSON, in the place of any format
    #[argh(switch)]
    json: bool,
}

/// How many bytes of an agent's input are read.
const LONGEST_INPUT: u64 = 1 << 20;

/// The status bar that the line is for.
enum Format {
    Plain,
    Tmux,
    Waybar,
    SwiftBar,
    /// The status line in an agent's own screen.
    Agent(&'static dyn Agent),
}

impl FromArgValue for Format {
    fn from_arg_value(text: &str) -> Result<Self, String> {
        match text {
            "plain" => return Ok(Format::Plain),
            "tmux" => return Ok(Format::Tmux),
            "waybar" => return Ok(Format::Waybar),
            "swiftbar" => return Ok(Format::SwiftBar),
            _ => {}
        }
        let mut names = vec!["plain", "tmux", "waybar", "swiftbar"];
        for &agent in agents::ALL {
            if agent.habits().status_line_session.is_none() {
                continue;
            }
            if agent.name() == text {
                return Ok(Format::Agent(agent));
            }
            names.push(agent.name());
        }
        Err(format!("it must be one of {}", names.join(", ")))
    }
}

/// What the line says: how many sessions are in each state, and today's tokens.
#[derive(Default, Serialize)]
struct Summary {
    waiting: usize,
    working: usize,
    done: usize,
    tokens_today: u64,
}

impl Summary {
    fn of(views: &[&View], tokens_today: u64) -> Self {
        let mut summary = Summary {
            tokens_today,
            ..Summary::default()
        };
        for view in views {
            match view.state {
                State::Waiting => summary.waiting += 1,
                State::Running | State::Thinking => summary.working += 1,
                State::Done => summary.done += 1,
                State::Interrupted | State::Idle => {}
            }
        }
        summary
    }

    /// Returns a line such as `1 waiting · 2 working · 1.2M tokens today`.
    fn line(&self) -> String {
        let mut parts = Vec::new();
        for (count, name) in [
            (self.waiting, "waiting"),
            (self.working, "working"),
            (self.done, "done"),
        ] {
            if count > 0 {
                parts.push(format!("{count} {name}"));
            }
        }
        parts.push(format!("{} tokens today", rounded(self.tokens_today)));
        parts.join(" · ")
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_if_any();
    let board = Board::new(repo.as_ref(), true)?;
    let views = board.views();
    let summary = Summary::of(&views, tokens_today(repo.as_ref())?);
    let mut ui = Ui::new(None);
    if args.json {
        ui.json(&serde_json::to_value(&summary)?)?;
        return ui.finish();
    }
    match args.format {
        Format::Tmux if summary.waiting > 0 => {
            say!(ui, Plain: format!("#[fg=yellow,bold]{}#[default]", summary.line()))?;
        }
        Format::Plain | Format::Tmux => say!(ui, Plain: summary.line())?,
        Format::Waybar => print_for_waybar(&mut ui, &summary, &views)?,
        Format::SwiftBar => print_for_swiftbar(&mut ui, &summary, &views)?,
        Format::Agent(agent) => print_for_agent(&mut ui, agent, views, summary.tokens_today)?,
    }
    ui.finish()
}

fn tokens_today(repo: Option<&Repo>) -> Result<u64> {
    let midnight = jiff::ZonedDateTime::now()
        .start_of_day()?
        .timestamp()
        .as_second();
    let totals = watch::usage_in_transcripts(&Prices::of(repo), By::Day, Some(midnight))?;
    // A status bar has no room for these.
    for warning in &totals.warnings {
        log::warn!("some of today's tokens are not counted: {warning:#}");
    }
    Ok(totals.total.tokens.total())
}

fn print_for_waybar(ui: &mut Ui, summary: &Summary, views: &[&View]) -> Result<()> {
    let sessions: Vec<String> = views.iter().map(|view| describe(view)).collect();
    // Waybar reads its texts as markup.
    let tooltip = sessions
        .join("\n")
        .replace('&', "&amp;")
        .replace('<', "&lt;");
    let most_urgent = views
        .iter()
        .map(|view| view.state)
        .min()
        .unwrap_or(State::Idle);
    let module = json!({
        "text": summary.line(),
        "tooltip": tooltip,
        "class": most_urgent,
        "alt": most_urgent,
    });
    ui.json_text(&module.to_string())
}

fn print_for_swiftbar(ui: &mut Ui, summary: &Summary, views: &[&View]) -> Result<()> {
    let parameters = if summary.waiting > 0 {
        " | color=orange"
    } else {
        ""
    };
    say!(ui, Plain: summary.line(), Plain: parameters)?;
    say!(ui, Plain: "---")?;
    for view in views {
        // What follows a bar is a parameter, which can run a command.
        say!(ui, Plain: describe(view).replace('|', "¦"))?;
    }
    Ok(())
}

/// Prints how full the context of the calling session is, and counts only the other sessions.
fn print_for_agent(
    ui: &mut Ui,
    agent: &dyn Agent,
    mut views: Vec<&View>,
    tokens_today: u64,
) -> Result<()> {
    let mut context = String::new();
    if let Some(id) = calling_session(agent)?
        && let Some(index) = views.iter().position(|view| view.session_id == id)
    {
        let own = views.remove(index);
        context = format!("context {}% · ", own.context_percent());
    }
    say!(ui, Plain: context, Plain: Summary::of(&views, tokens_today).line())
}

/// Reads the id of the session whose screen the line is for, which `agent` gives on standard input.
fn calling_session(agent: &dyn Agent) -> Result<Option<String>> {
    let Some(member) = agent.habits().status_line_session else {
        return Ok(None);
    };
    if std::io::stdin().is_terminal() {
        return Ok(None);
    }
    let mut input = Vec::new();
    std::io::stdin()
        .take(LONGEST_INPUT)
        .read_to_end(&mut input)?;
    match json::parse::<Value>(&input) {
        Ok(input) => Ok(json::text(&input[member])),
        Err(error) => {
            log::debug!("the line is about no session in particular: {error:#}");
            Ok(None)
        }
    }
}

/// Returns a line such as `waiting: AGENT in PROJECT`.
fn describe(view: &View) -> String {
    let line = format!(
        "{}: {} in {}",
        view.state_name(),
        view.agent,
        view.project_name()
    );
    harmless(&line).into_owned()
}
