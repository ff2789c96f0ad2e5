//! `statusline`

use std::io::{IsTerminal, Read};
use std::ops::RangeInclusive;

use anyhow::Result;
use argh::{ArgsInfo, FromArgValue, FromArgs};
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

/// What the line counts, and the states that each stands for.
const GROUPS: [(&str, RangeInclusive<State>); 3] = [
    ("waiting", State::Waiting..=State::Waiting),
    ("working", State::Running..=State::Thinking),
    ("done", State::Done..=State::Done),
];

enum Format {
    Plain,
    Tmux,
    Waybar,
    SwiftBar,
    /// For the status line in an agent's own screen.
    Agent(&'static dyn Agent),
}

impl FromArgValue for Format {
    fn from_arg_value(text: &str) -> Result<Self, String> {
        let hosts = || {
            agents::ALL
                .iter()
                .filter(|agent| agent.habits().status_line_session.is_some())
        };
        Ok(match text {
            "plain" => Format::Plain,
            "tmux" => Format::Tmux,
            "waybar" => Format::Waybar,
            "swiftbar" => Format::SwiftBar,
            _ => Format::Agent(*hosts().find(|agent| agent.name() == text).ok_or_else(|| {
                let names: String = hosts().map(|agent| format!(", {}", agent.name())).collect();
                format!("it must be one of plain, tmux, waybar, swiftbar{names}")
            })?),
        })
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment().ok();
    let board = Board::new(repo.as_ref(), true)?;
    let mut ui = Ui::new(None);
    let midnight = jiff::ZonedDateTime::now()
        .start_of_day()?
        .timestamp()
        .as_second();
    let tokens = watch::usage_in_transcripts(&Prices::of(repo.as_ref()), By::Day, Some(midnight))?
        .total
        .tokens
        .total();
    let mut views = board.views();
    let counts = |views: &[&View]| {
        GROUPS.map(|(name, states)| {
            (
                name,
                views
                    .iter()
                    .filter(|view| states.contains(&view.state))
                    .count(),
            )
        })
    };
    let glance = |views: &[&View]| {
        let parts = counts(views)
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(name, count)| format!("{count} {name}"));
        parts
            .chain([format!("{} tokens today", rounded(tokens))])
            .collect::<Vec<_>>()
            .join(" · ")
    };
    let detail = |view: &&View| {
        harmless(&format!(
            "{}: {} in {}",
            view.state_name(),
            view.agent,
            view.project_name()
        ))
        .into_owned()
    };
    let state = views
        .iter()
        .map(|view| view.state)
        .min()
        .unwrap_or(State::Idle);
    match args.format {
        _ if args.json => {
            let mut line = Value::from_iter(counts(&views));
            line["tokens_today"] = tokens.into();
            ui.json(&line)?;
        }
        Format::Plain => say!(ui, Plain: glance(&views))?,
        Format::Tmux if state == State::Waiting => {
            say!(ui, Plain: format!("#[fg=yellow,bold]{}#[default]", glance(&views)))?;
        }
        Format::Tmux => say!(ui, Plain: glance(&views))?,
        Format::Waybar => {
            // Waybar reads its texts as markup.
            let tooltip = views
                .iter()
                .map(detail)
                .collect::<Vec<_>>()
                .join("\n")
                .replace('&', "&amp;")
                .replace('<', "&lt;");
            ui.json_text(
                &json!({"text": glance(&views), "tooltip": tooltip, "class": state, "alt": state})
                    .to_string(),
            )?;
        }
        Format::SwiftBar => {
            say!(ui, Plain: glance(&views), Plain: if state == State::Waiting { " | color=orange" } else { "" })?;
            say!(ui, Plain: "---")?;
            // What follows a bar is a parameter, which can run a command.
            for view in &views {
                say!(ui, Plain: detail(view).replace('|', "¦"))?;
            }
        }
        Format::Agent(agent) => {
            let mut input = Vec::new();
            if !std::io::stdin().is_terminal() {
                std::io::stdin().take(1 << 20).read_to_end(&mut input)?;
            }
            // With no input, or none that is JSON, the line is about no session in particular.
            let input: Value = json::parse(&input).unwrap_or_default();
            let member = agent.habits().status_line_session;
            let id = member.and_then(|member| json::text(&input[member]));
            let own = views
                .iter()
                .position(|view| Some(&view.session_id) == id.as_ref())
                .map(|at| views.remove(at));
            let own = own.map(|view| format!("context {}% · ", view.context_percent()));
            say!(ui, Plain: own.unwrap_or_default(), Plain: glance(&views))?;
        }
    }
    ui.finish()
}
