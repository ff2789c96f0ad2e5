//! The screen of `watch`: takes over the terminal, reads keys, and lays out the parts.

use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, TableState};

use super::panels::Panels;
use super::table::{state_style, table};
use super::words;
use crate::base::words::{count, harmless};
use crate::base::{clock, platform};
use crate::repo::Settings;
use crate::watch::{Board, State, View, Wake};

const BELL: &[u8] = b"\x07";
const KEYS: &str = " ↑↓ select · 1 prompt · 2 tools · 3 to-do · 4 tokens · q quit";
const NO_SESSIONS: &str = "\n No agent has been at work lately. Start one, and it shows here.";
/// How many lines the table leaves for the rest, unless it would then have less than a third.
const ROOM_FOR_PANELS: u16 = 16;

/// What the screen remembers from one drawing to the next.
struct Screen<'a> {
    title: &'a str,
    /// The id of the selected session. Rows move as states change, so an index would not do.
    selected: Option<String>,
    table: TableState,
    panels: Panels,
}

/// Gives the terminal back when it is dropped. ratatui does so on a panic too.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        if let Err(error) = ratatui::try_restore() {
            log::warn!("cannot restore the terminal: {error}");
        }
    }
}

/// Shows `board` until its person quits, or a signal ends the process.
pub(super) fn run(
    mut board: Board,
    title: &str,
    settings: &Settings,
    notifies: bool,
) -> Result<()> {
    let mut screen = Screen {
        title,
        selected: None,
        table: TableState::default(),
        panels: Panels::of(settings)?,
    };
    let is_ending = platform::on_termination();
    let _restore = Restore;
    let mut terminal = ratatui::try_init()?;
    let events = read_events(board.waker())?;

    let mut second_drawn = 0;
    while !is_ending.load(Ordering::Relaxed) {
        let changes = board.wait()?;
        for change in &changes {
            if notifies && change.is_news() {
                io::stdout().write_all(BELL)?;
                words::notify(&change.view);
            }
        }
        let views = board.views();
        let now = clock::now();
        // The screen shows times in seconds.
        let mut must_draw = !changes.is_empty() || now.as_second() != second_drawn;
        for event in events.try_iter() {
            must_draw = true;
            if let Event::Key(key) = event?
                && key.is_press()
            {
                if is_quit(key) {
                    return Ok(());
                }
                screen.press(key.code, &views);
            }
        }
        if must_draw {
            terminal.draw(|frame| screen.draw(frame, &views, now))?;
            second_drawn = now.as_second();
        }
    }
    Ok(())
}

/// Reads the terminal's events on a thread of their own, and wakes the board for each.
fn read_events(waker: Sender<Wake>) -> io::Result<Receiver<io::Result<Event>>> {
    let (sender, events) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        loop {
            // Either fails only once the screen has been closed.
            if sender.send(event::read()).is_err() || waker.send(Wake::Caller).is_err() {
                break;
            }
        }
    })?;
    Ok(events)
}

fn is_quit(key: KeyEvent) -> bool {
    match key.code {
        KeyCode::Char('q') | KeyCode::Esc => true,
        // In raw mode Ctrl-C is a key, and no signal.
        KeyCode::Char('c') => key.modifiers == KeyModifiers::CONTROL,
        _ => false,
    }
}

impl Screen<'_> {
    fn press(&mut self, key: KeyCode, views: &[&View]) {
        match key {
            KeyCode::Down | KeyCode::Char('j') => self.move_selection(views, 1),
            KeyCode::Up | KeyCode::Char('k') => self.move_selection(views, -1),
            KeyCode::Char(other) => self.panels.toggle(other),
            _ => {}
        }
    }

    /// Returns the row of the selected session, or the first if that is not among `views`.
    fn selected_row(&self, views: &[&View]) -> usize {
        views
            .iter()
            .position(|view| Some(&view.session_id) == self.selected.as_ref())
            .unwrap_or(0)
    }

    fn move_selection(&mut self, views: &[&View], rows: isize) {
        let row = self.selected_row(views).saturating_add_signed(rows);
        let view = views.get(row).or(views.last());
        self.selected = view.map(|view| view.session_id.clone());
    }

    fn draw(&mut self, frame: &mut Frame<'_>, views: &[&View], now: Timestamp) {
        let table_height = self.table_height(views.len(), frame.area().height);
        let [heading_area, table_area, panels_area, keys_area] =
            Layout::vertical([Length(1), Length(table_height), Fill(1), Length(1)])
                .areas(frame.area());
        frame.render_widget(self.heading(views), heading_area);
        frame.render_widget(KEYS.dim(), keys_area);

        let row = self.selected_row(views);
        let Some(view) = views.get(row) else {
            frame.render_widget(Paragraph::new(NO_SESSIONS), panels_area);
            return;
        };
        self.table.select(Some(row));
        let table = table(views, now, table_area.width);
        frame.render_stateful_widget(table, table_area, &mut self.table);
        self.panels.draw(frame, view, now, panels_area);
    }

    /// Returns how many lines the table gets, its header included.
    fn table_height(&self, sessions: usize, screen_height: u16) -> u16 {
        let wanted = u16::try_from(sessions + 1).unwrap_or(u16::MAX);
        if !self.panels.is_any_shown() {
            return wanted.min(screen_height);
        }
        let most = screen_height
            .saturating_sub(ROOM_FOR_PANELS)
            .max(screen_height / 3);
        wanted.min(most)
    }

    fn heading(&self, views: &[&View]) -> Line<'static> {
        let sessions = count(views.len(), "session");
        let mut heading = Line::from(" Agents".bold());
        heading.push_span(format!(" in {} · {sessions} ", harmless(self.title)));
        let waiting = views
            .iter()
            .filter(|view| view.state == State::Waiting)
            .count();
        if waiting > 0 {
            let style = state_style(State::Waiting).reversed();
            heading.push_span(Span::styled(format!(" {waiting} waiting "), style));
        }
        heading
    }
}
