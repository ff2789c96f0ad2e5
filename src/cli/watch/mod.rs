//! `watch`: shows the board of live sessions.
//!
//! On a terminal it is a [`screen`], with a [`table`] of the sessions and [`panels`] for the one
//! that is selected. Anywhere else it is a line for each change. [`words`] has what both say.

mod panels;
mod screen;
mod table;
mod words;

use std::io::IsTerminal;
use std::net::SocketAddr;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::ui::{self, Ui};
use crate::base::words::rounded;
use crate::repo::{Repo, Settings};
use crate::watch::{Board, View};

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
    let repo = super::open_if_any();
    let repo = repo.as_ref();
    let mut board = Board::new(repo, args.all)?;
    if args.once {
        return print_once(Ui::new(repo), &board, &args);
    }
    board.subscribe();
    let telemetry = match args.otlp {
        Some(port) => Some(board.receive_telemetry(port)?),
        None => None,
    };
    if !args.json && std::io::stdout().is_terminal() {
        let title = title(repo, &args, telemetry);
        return screen::run(board, &title, &Settings::of(repo), !args.no_notify);
    }
    if let Some(address) = telemetry {
        ui::complain("listening", &format!("http://{address}"));
    }
    print_changes(Ui::new(repo), board, &args)
}

/// Returns what the screen's heading says about where the sessions come from.
fn title(repo: Option<&Repo>, args: &Args, telemetry: Option<SocketAddr>) -> String {
    let folder = repo.and_then(Repo::root).and_then(|root| root.file_name());
    let mut title = match folder {
        Some(name) if !args.all => name.to_string_lossy().into_owned(),
        _ => "all repositories".to_owned(),
    };
    if let Some(address) = telemetry {
        title += &format!(" · OTLP on {address}");
    }
    title
}

fn print_once(mut ui: Ui, board: &Board, args: &Args) -> Result<()> {
    let views = board.views();
    if views.is_empty() && !args.json {
        say!(ui, Plain: "No agent has been at work lately.")?;
    }
    for view in views {
        print_view(&mut ui, view, args)?;
    }
    ui.finish()
}

/// Prints changes until the process is ended.
fn print_changes(mut ui: Ui, mut board: Board, args: &Args) -> Result<()> {
    loop {
        for change in board.wait()? {
            // A program gets every change, and a person only those of the state.
            if !args.json && change.before == Some(change.view.state) {
                continue;
            }
            print_view(&mut ui, &change.view, args)?;
            if !args.no_notify && change.is_news() {
                words::notify(&change.view);
            }
        }
        ui.flush()?;
    }
}

fn print_view(ui: &mut Ui, view: &View, args: &Args) -> Result<()> {
    /// The width of the columns before the last.
    const FIXED_WIDTH: usize = 56;

    if args.json {
        return ui.json_text(&serde_json::to_string(view)?);
    }
    let place = format!(
        "{} {}",
        view.project_name(),
        view.branch.as_deref().unwrap_or("")
    );
    let room = ui
        .width
        .map_or(80, |width| width.saturating_sub(FIXED_WIDTH));
    say!(
        ui,
        Strong: ui::fit(view.state_name(), 15),
        Agent: ui::fit(view.agent, 8),
        Plain: ui::fit(&place, 24),
        Dim: format!("{:>7}  ", rounded(view.usage.tokens.total())),
        Plain: ui::cut(&words::doing(view), room),
    )
}
