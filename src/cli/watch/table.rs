//! The table on the screen of `watch`: a row for each session.

use jiff::Timestamp;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;
use ratatui::widgets::{Row, Table};

use super::words::doing;
use crate::agents;
use crate::base::words::{harmless, span};
use crate::watch::{State, View};

const HEADER: [&str; 7] = [
    "State", "Agent", "Project", "Branch", "Model", " Time", "Doing",
];
/// How many columns a terminal needs for the wide table.
const WIDE_FROM: u16 = 120;
const WIDE: [Constraint; 7] = [
    Length(14),
    Length(8),
    Length(18),
    Length(20),
    Length(22),
    Length(6),
    Fill(1),
];
/// The narrow table leaves out what a session is doing.
const NARROW: [Constraint; 7] = [
    Length(14),
    Length(7),
    Fill(2),
    Fill(2),
    Fill(3),
    Length(5),
    Length(0),
];
/// Given to the agents in their order, and from the start again when they run out.
const AGENT_COLOURS: [Color; 6] = [
    Color::Indexed(209),
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
    Color::Green,
    Color::Yellow,
];

/// Returns the table of `views`, for a terminal that is `width` columns wide.
pub(super) fn table<'a>(views: &[&'a View], now: Timestamp, width: u16) -> Table<'a> {
    let widths = if width < WIDE_FROM { NARROW } else { WIDE };
    Table::new(views.iter().map(|view| row(view, now)), widths)
        .header(Row::new(HEADER).dim())
        .highlight_symbol("▌")
        .row_highlight_style(Style::new().bold())
}

fn row(view: &View, now: Timestamp) -> Row<'_> {
    let agent_style = agent_style(view.agent);
    // The clock of a session that has stopped stops too.
    let until = if view.state.is_active() {
        now
    } else {
        view.last_active
    };
    let seconds = until.duration_since(view.started).as_secs();
    Row::new([
        Span::styled(view.state_name(), state_style(view.state)),
        Span::styled(view.agent, agent_style),
        Span::styled(harmless(view.project_name()), agent_style),
        Span::from(harmless(view.branch.as_deref().unwrap_or(""))),
        Span::from(harmless(view.model.as_deref().unwrap_or(""))).dim(),
        Span::from(format!("{:>5}", span(seconds))),
        Span::from(harmless(&doing(view)).into_owned()),
    ])
}

fn agent_style(name: &str) -> Style {
    let index = agents::ALL
        .iter()
        .position(|agent| agent.name() == name)
        .unwrap_or(0);
    Style::new().fg(AGENT_COLOURS[index % AGENT_COLOURS.len()])
}

pub(super) fn state_style(state: State) -> Style {
    match state {
        State::Waiting => Style::new().yellow().bold(),
        State::Running | State::Thinking => Style::new().cyan(),
        State::Done => Style::new().green(),
        State::Interrupted => Style::new().red(),
        State::Idle => Style::new().dim(),
    }
}
