//! `watch`

mod screen;

use std::io::IsTerminal;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::ui::{self, Ui};
use crate::base::clock;
use crate::base::platform;
use crate::base::words::{harmless, one_line, rounded, span};
use crate::repo::{Repo, Settings};
use crate::watch::{Board, Change, State, View};

/// Show what each running agent is doing, and which one waits for you.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "watch", help_triggers("--help"))]
pub(super) struct Args {
    /// the sessions of every repository
    #[argh(switch)]
    all: bool,
    /// print the present state, and exit
    #[argh(switch)]
    once: bool,
    /// print a line of JSON for each change
    #[argh(switch)]
    json: bool,
    /// ring no bell, and send no desktop notification
    #[argh(switch)]
    no_notify: bool,
    /// also take OpenTelemetry on this port of loopback (default: 4318)
    #[argh(option, arg_name = "port")]
    otlp: Option<u16>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment().ok();
    let mut board = Board::new(repo.as_ref(), args.all)?;
    let mut ui = Ui::new(repo.as_ref());
    let print = |ui: &mut Ui, view: &View| {
        if args.json {
            ui.json_text(&serde_json::to_string(view)?)
        } else {
            line(ui, view)
        }
    };
    if args.once {
        for view in board.views() {
            print(&mut ui, view)?;
        }
        if board.views().is_empty() && !args.json {
            say!(ui, Plain: "No agent has been at work lately.")?;
        }
        return ui.finish();
    }
    board.subscribe();
    let telemetry = args
        .otlp
        .map(|port| board.receive_telemetry(port))
        .transpose()?;
    if !args.json && std::io::stdout().is_terminal() {
        let scope = repo
            .as_ref()
            .and_then(Repo::root)
            .and_then(|root| root.file_name())
            .filter(|_| !args.all);
        let mut title = scope.map_or("all repositories".into(), |name| {
            name.to_string_lossy().into_owned()
        });
        title.extend(telemetry.map(|address| format!(" · OTLP on {address}")));
        return screen::run(board, &title, &Settings::of(repo.as_ref()), !args.no_notify);
    }
    telemetry.inspect(|address| ui::complain("listening", &format!("http://{address}")));
    loop {
        for change in board
            .wait()?
            .iter()
            .filter(|change| args.json || change.before != Some(change.view.state))
        {
            print(&mut ui, &change.view)?;
            (!args.no_notify && change.is_news()).then(|| notify(change));
        }
        ui.flush()?;
    }
}

fn notify(Change { view, .. }: &Change) {
    let what = match view.state {
        State::Done => "has finished",
        _ if view.guessed => "may be waiting",
        _ => "is waiting",
    };
    let title = format!("{} {what} in {}", view.agent, view.project_name());
    platform::notify(&harmless(&title), &harmless(&one_line(&doing(view), 120)));
}

/// The tool at work, or else the prompt.
fn doing(view: &View) -> String {
    let since =
        |tool: &crate::watch::Tool| span(clock::now().duration_since(tool.started).as_secs());
    let tool = view
        .open_tool()
        .map(|tool| format!("{} {} {}", since(tool), tool.name, tool.target));
    tool.or(view.prompt.clone()).unwrap_or_default()
}

fn line(ui: &mut Ui, view: &View) -> Result<()> {
    let place = ui::fit(
        &format!(
            "{} {}",
            view.project_name(),
            view.branch.as_deref().unwrap_or_default()
        ),
        24,
    );
    say!(
        ui,
        Strong: ui::fit(view.state_name(), 15),
        Agent: ui::fit(view.agent, 8),
        Plain: place,
        Dim: format!("{:>7}  ", rounded(view.usage.tokens.total())),
        Plain: ui::cut(&doing(view), ui.width.map_or(80, |width| width.saturating_sub(56))),
    )
}
