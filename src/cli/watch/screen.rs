//! The screen of `watch`: a row for each session, and panels for the one that is selected.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, TableState, Wrap};

use crate::base::clock;
use crate::base::platform;
use crate::base::words::{bar, count, harmless, rounded, span};
use crate::repo::{Repo, Settings};
use crate::watch::{Board, State, View, Wake};
use crate::{agents, explain};

/// In the order of the keys that switch them.
const PANELS: [&str; 4] = ["prompt", "tools", "todos", "tokens"];
const AGENT_COLOURS: [Color; 6] = [
    Color::Indexed(209),
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
    Color::Green,
    Color::Yellow,
];
/// Counting the lines that wait for a commit costs a look at the work tree.
const RECOUNT: Duration = Duration::from_secs(5);

struct Screen<'a> {
    title: &'a str,
    selected: Option<String>,
    table: TableState,
    panels: [bool; 4],
    /// The lines that wait for a commit in a folder, and when they were counted.
    uncommitted: Option<(Option<String>, Instant, Option<usize>)>,
}

/// Gives the terminal back when it is dropped. ratatui does so on a panic too.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        _ = ratatui::try_restore();
    }
}

pub(super) fn run(
    mut board: Board,
    title: &str,
    settings: &Settings,
    notifies: bool,
) -> Result<()> {
    let named: Option<String> = settings.get("panels")?;
    let panels = PANELS.map(|panel| named.as_ref().is_none_or(|named| named.contains(panel)));
    let mut screen = Screen {
        title,
        selected: None,
        table: TableState::default(),
        panels,
        uncommitted: None,
    };
    let is_ending = platform::on_termination();
    let _restore = Restore;
    let mut terminal = ratatui::try_init()?;

    let (sender, events) = mpsc::channel();
    let waker = board.waker();
    std::thread::Builder::new().spawn(move || {
        while sender.send(event::read()).is_ok() && waker.send(Wake::Caller).is_ok() {}
    })?;
    let mut drawn = 0;
    while !is_ending.load(Ordering::Relaxed) {
        let changes = board.wait()?;
        for change in changes.iter().filter(|change| notifies && change.is_news()) {
            std::io::stdout().write_all(b"\x07")?;
            super::notify(change);
        }
        let views = board.views();
        let now = clock::now();
        let mut is_stale = !changes.is_empty() || now.as_second() != drawn;
        for event in events.try_iter() {
            is_stale = true;
            let Event::Key(key) = event? else { continue };
            match key.code {
                _ if !key.is_press() => {}
                KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(()),
                KeyCode::Down | KeyCode::Char('j') => screen.step(&views, 1),
                KeyCode::Up | KeyCode::Char('k') => screen.step(&views, -1),
                KeyCode::Char(digit @ '1'..='4') => {
                    screen.panels[digit as usize - '1' as usize] ^= true;
                }
                _ => {}
            }
        }
        if is_stale {
            terminal.draw(|frame| screen.draw(frame, &views, now))?;
            drawn = now.as_second();
        }
    }
    Ok(())
}

impl Screen<'_> {
    fn place(&self, views: &[&View]) -> usize {
        views
            .iter()
            .position(|view| Some(&view.session_id) == self.selected.as_ref())
            .unwrap_or(0)
    }

    fn step(&mut self, views: &[&View], by: isize) {
        let next = views
            .get(self.place(views).saturating_add_signed(by))
            .or(views.last());
        self.selected = next.map(|view| view.session_id.clone());
    }

    fn draw(&mut self, frame: &mut Frame<'_>, views: &[&View], now: Timestamp) {
        let height = frame.area().height;
        let most = if self.panels.contains(&true) {
            height.saturating_sub(16).max(height / 3)
        } else {
            height
        };
        let rows = Length((views.len().min(usize::from(height)) as u16 + 1).min(most));
        let [top, list, panels, keys] =
            Layout::vertical([Length(1), rows, Fill(1), Length(1)]).areas(frame.area());

        let waiting = views
            .iter()
            .filter(|view| view.state == State::Waiting)
            .count();
        let mut heading = Line::from(vec![
            " Agents".bold(),
            format!(
                " in {} · {} ",
                harmless(self.title),
                count(views.len(), "session")
            )
            .into(),
        ]);
        heading.extend((waiting > 0).then(|| {
            Span::styled(
                format!(" {waiting} waiting "),
                state_style(State::Waiting).reversed(),
            )
        }));
        frame.render_widget(heading, top);
        frame.render_widget(
            " ↑↓ select · 1 prompt · 2 tools · 3 to-do · 4 tokens · q quit".dim(),
            keys,
        );
        let Some(view) = views.get(self.place(views)) else {
            return frame.render_widget(
                Paragraph::new(
                    "\n No agent has been at work lately. Start one, and it shows here.",
                ),
                panels,
            );
        };
        self.table.select(Some(self.place(views)));
        frame.render_stateful_widget(table(views, now, list.width), list, &mut self.table);
        self.draw_panels(frame, view, now, panels);
    }

    fn draw_panels(&mut self, frame: &mut Frame<'_>, view: &View, now: Timestamp, area: Rect) {
        let [has_prompt, has_tools, has_todos, has_tokens] = self.panels;
        let has_todos = has_todos && !view.todos.is_empty();
        let heights = [
            Length(3 * u16::from(has_prompt)),
            Length(4 * u16::from(has_tokens)),
            Fill(1),
        ];
        let [prompt, tokens, rest] = Layout::vertical(heights).areas(area);
        let [tools, todos] = Layout::horizontal([
            Fill(3 * u16::from(has_tools)),
            Fill(2 * u16::from(has_todos)),
        ])
        .areas(rest);
        let panel = |title: &'static str| {
            Block::new()
                .borders(Borders::TOP)
                .border_style(Style::new().dim())
                .title(title)
                .padding(ratatui::widgets::Padding::horizontal(1))
        };

        let text = harmless(view.prompt.as_deref().unwrap_or_default());
        frame.render_widget(
            Paragraph::new(text)
                .wrap(Wrap { trim: true })
                .block(panel("─ Prompt ")),
            prompt,
        );
        if has_tokens {
            frame.render_widget(
                Paragraph::new(self.tokens(view)).block(panel("─ Tokens ")),
                tokens,
            );
        }
        if has_tools {
            let lines = view.tools.iter().rev().map(|tool| {
                let took = span(
                    tool.ended
                        .unwrap_or(now)
                        .duration_since(tool.started)
                        .as_secs(),
                );
                let mark = if tool.ended.is_some() {
                    "✓".dim()
                } else {
                    Span::styled("▶", state_style(view.state))
                };
                Line::from(vec![
                    mark,
                    format!("{took:>4} ").dim(),
                    harmless(&tool.name).bold(),
                    " ".into(),
                    harmless(&tool.target).into(),
                ])
            });
            frame.render_widget(
                Paragraph::new(lines.collect::<Vec<_>>()).block(panel("─ Tools ")),
                tools,
            );
        }
        if has_todos {
            let done = view
                .todos
                .iter()
                .take_while(|todo| todo.status == "completed")
                .count();
            let hidden = (view.todos.len() + 1)
                .saturating_sub(todos.height.into())
                .min(done);
            let lines = view.todos[hidden..]
                .iter()
                .map(|todo| match todo.status.as_str() {
                    "completed" => format!("✓ {}", harmless(&todo.text)).dim().into(),
                    "in_progress" => format!("▶ {}", harmless(&todo.text)).bold().into(),
                    _ => Line::from(format!("○ {}", harmless(&todo.text))),
                });
            frame.render_widget(
                Paragraph::new(lines.collect::<Vec<_>>()).block(panel("─ To do ")),
                todos,
            );
        }
    }

    fn tokens(&mut self, view: &View) -> Vec<Line<'static>> {
        let usage = view.usage;
        let percent = view.context_percent();
        let counts = [
            usage.tokens.input,
            usage.tokens.output,
            usage.tokens.cache_read,
            usage.tokens.cache_write,
            view.reasoning,
        ];
        let names = [
            " in  ",
            " out  ",
            " cache read  ",
            " cache write  ",
            " reasoning  ",
        ];
        let mut line: Line<'_> = counts
            .into_iter()
            .zip(names)
            .flat_map(|(count, name)| [rounded(count).into(), name.dim()])
            .collect();
        if usage.cost().dollars.is_some_and(|dollars| dollars > 0.0) {
            line.push_span(usage.cost().cell());
        }
        let colour = match percent {
            90.. => Color::Red,
            70.. => Color::Indexed(208),
            50.. => Color::Yellow,
            _ => Color::Green,
        };
        let of = format!(
            " {percent}% of the context window, {} of {}",
            rounded(view.context),
            rounded(view.context_window)
        );
        let uncommitted = self.uncommitted(view).map(|lines| {
            format!(
                "{} for a commit",
                count(lines, "agent line") + if lines == 1 { " waits" } else { " wait" }
            )
        });
        vec![
            line,
            Line::from(vec![bar(percent, 24).fg(colour), of.into()]),
            uncommitted.unwrap_or_default().into(),
        ]
    }

    /// None where hooks do not record.
    fn uncommitted(&mut self, view: &View) -> Option<usize> {
        let count = || {
            let repo = Repo::open(Repo::root_above(Path::new(view.project.as_ref()?))?).ok()?;
            crate::capture::Store::if_enabled(&repo)?;
            Some(
                explain::waiting(&repo)
                    .ok()?
                    .iter()
                    .map(|file| file.lines)
                    .sum(),
            )
        };
        self.uncommitted.take_if(|(project, counted, _)| {
            *project != view.project || counted.elapsed() > RECOUNT
        });
        self.uncommitted
            .get_or_insert_with(|| (view.project.clone(), Instant::now(), count()))
            .2
    }
}

fn state_style(state: State) -> Style {
    match state {
        State::Waiting => Style::new().yellow().bold(),
        State::Running | State::Thinking => Style::new().cyan(),
        State::Done => Style::new().green(),
        State::Interrupted => Style::new().red(),
        State::Idle => Style::new().dim(),
    }
}

fn table<'a>(views: &[&'a View], now: Timestamp, width: u16) -> Table<'a> {
    let row = |view: &&'a View| {
        let place = agents::ALL
            .iter()
            .position(|agent| agent.name() == view.agent)
            .unwrap_or(0);
        let colour = Style::new().fg(AGENT_COLOURS[place % AGENT_COLOURS.len()]);
        let until = if view.state <= State::Thinking {
            now
        } else {
            view.last_active
        };
        let text =
            |text: &'a Option<String>| Span::from(harmless(text.as_deref().unwrap_or_default()));
        Row::new([
            Span::styled(view.state_name(), state_style(view.state)),
            Span::styled(view.agent, colour),
            Span::styled(harmless(view.project_name()), colour),
            text(&view.branch),
            text(&view.model).dim(),
            format!("{:>5}", span(until.duration_since(view.started).as_secs())).into(),
            harmless(&super::doing(view)).into_owned().into(),
        ])
    };
    let widths = match width {
        ..120 => [
            Length(14),
            Length(7),
            Fill(2),
            Fill(2),
            Fill(3),
            Length(5),
            Length(0),
        ],
        _ => [
            Length(14),
            Length(8),
            Length(18),
            Length(20),
            Length(22),
            Length(6),
            Fill(1),
        ],
    };
    let header = Row::new([
        "State", "Agent", "Project", "Branch", "Model", " Time", "Doing",
    ])
    .dim();
    Table::new(views.iter().map(row), widths)
        .header(header)
        .highlight_symbol("▌")
        .row_highlight_style(Style::new().bold())
}
