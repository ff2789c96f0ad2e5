//! The panels on the screen of `watch`, which say more about the session that is selected.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Paragraph, Wrap};

use super::table::state_style;
use crate::agents::Todo;
use crate::base::words::{bar, count, harmless, rounded, span};
use crate::capture::Store;
use crate::explain;
use crate::repo::{Repo, Settings};
use crate::watch::View;

/// How long a count of the lines that wait for a commit is kept. It costs a look at the work tree.
const RECOUNT: Duration = Duration::from_secs(5);

/// Which panels are shown.
pub(super) struct Panels {
    prompt: bool,
    tools: bool,
    todos: bool,
    tokens: bool,
    uncommitted: Option<Uncommitted>,
}

/// A count of the agents' lines that wait for a commit.
struct Uncommitted {
    /// The folder of the session that they were counted for.
    project: Option<String>,
    counted: Instant,
    /// There is no number where hooks do not record.
    lines: Option<usize>,
}

impl Panels {
    /// Shows the panels that the setting names, or else all.
    pub(super) fn of(settings: &Settings) -> Result<Self> {
        let named: Option<String> = settings.get("panels")?;
        let named = named.as_deref().unwrap_or("prompt tools todos tokens");
        Ok(Panels {
            prompt: named.contains("prompt"),
            tools: named.contains("tools"),
            todos: named.contains("todos"),
            tokens: named.contains("tokens"),
            uncommitted: None,
        })
    }

    /// Shows or hides the panel that `key` stands for, if it stands for one.
    pub(super) fn toggle(&mut self, key: char) {
        match key {
            '1' => self.prompt = !self.prompt,
            '2' => self.tools = !self.tools,
            '3' => self.todos = !self.todos,
            '4' => self.tokens = !self.tokens,
            _ => {}
        }
    }

    pub(super) fn is_any_shown(&self) -> bool {
        self.prompt || self.tools || self.todos || self.tokens
    }

    /// Draws the prompt, the tokens below it, and then the tools beside the to-do list.
    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, view: &View, now: Timestamp, area: Rect) {
        let shows_todos = self.todos && !view.todos.is_empty();
        let [prompt_area, tokens_area, rest] = Layout::vertical([
            Length(if self.prompt { 3 } else { 0 }),
            Length(if self.tokens { 4 } else { 0 }),
            Fill(1),
        ])
        .areas(area);
        let [tools_area, todos_area] = Layout::horizontal([
            Fill(if self.tools { 3 } else { 0 }),
            Fill(if shows_todos { 2 } else { 0 }),
        ])
        .areas(rest);

        if self.prompt {
            let text = harmless(view.prompt.as_deref().unwrap_or(""));
            let paragraph = Paragraph::new(text).wrap(Wrap { trim: true });
            frame.render_widget(paragraph.block(border("─ Prompt ")), prompt_area);
        }
        if self.tokens {
            let lines = vec![
                tokens_line(view),
                context_line(view),
                self.uncommitted_line(view),
            ];
            frame.render_widget(
                Paragraph::new(lines).block(border("─ Tokens ")),
                tokens_area,
            );
        }
        if self.tools {
            let lines = tool_lines(view, now);
            frame.render_widget(Paragraph::new(lines).block(border("─ Tools ")), tools_area);
        }
        if shows_todos {
            let lines = todo_lines(&view.todos, todos_area.height);
            frame.render_widget(Paragraph::new(lines).block(border("─ To do ")), todos_area);
        }
    }

    fn uncommitted_line(&mut self, view: &View) -> Line<'static> {
        let Some(lines) = self.uncommitted_lines(view) else {
            return Line::default();
        };
        let verb = if lines == 1 { "waits" } else { "wait" };
        Line::from(format!(
            "{} {verb} for a commit",
            count(lines, "agent line")
        ))
    }

    fn uncommitted_lines(&mut self, view: &View) -> Option<usize> {
        if let Some(last) = &self.uncommitted
            && last.project == view.project
            && last.counted.elapsed() <= RECOUNT
        {
            return last.lines;
        }
        let counted = Instant::now();
        let lines = count_uncommitted(view).unwrap_or_else(|error| {
            log::warn!("cannot count the lines that wait for a commit: {error:#}");
            None
        });
        self.uncommitted = Some(Uncommitted {
            project: view.project.clone(),
            counted,
            lines,
        });
        lines
    }
}

/// Counts the agents' lines that wait for a commit in the session's repository, if hooks record
/// there.
fn count_uncommitted(view: &View) -> Result<Option<usize>> {
    let Some(project) = &view.project else {
        return Ok(None);
    };
    let Some(root) = Repo::root_above(Path::new(project)) else {
        return Ok(None);
    };
    let repo = Repo::open(root)?;
    if Store::if_enabled(&repo).is_none() {
        return Ok(None);
    }
    Ok(Some(
        explain::waiting(&repo)?.iter().map(|file| file.lines).sum(),
    ))
}

fn border(title: &'static str) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(title)
        .padding(Padding::horizontal(1))
}

fn tokens_line(view: &View) -> Line<'static> {
    let tokens = view.usage.tokens;
    let mut line = Line::default();
    for (number, name) in [
        (tokens.input, "in"),
        (tokens.output, "out"),
        (tokens.cache_read, "cache read"),
        (tokens.cache_write, "cache write"),
        (view.reasoning, "reasoning"),
    ] {
        line.push_span(rounded(number));
        line.push_span(format!(" {name}  ").dim());
    }
    let cost = view.usage.cost();
    if cost.dollars.is_some_and(|dollars| dollars > 0.0) {
        line.push_span(cost.cell());
    }
    line
}

fn context_line(view: &View) -> Line<'static> {
    const ORANGE: Color = Color::Indexed(208);

    let percent = view.context_percent();
    let colour = match percent {
        90.. => Color::Red,
        70.. => ORANGE,
        50.. => Color::Yellow,
        _ => Color::Green,
    };
    let words = format!(
        " {percent}% of the context window, {} of {}",
        rounded(view.context),
        rounded(view.context_window)
    );
    Line::from(vec![bar(percent, 24).fg(colour), words.into()])
}

/// Returns a line for each call of a tool, newest first.
fn tool_lines(view: &View, now: Timestamp) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    for tool in view.tools.iter().rev() {
        let mark = match tool.ended {
            Some(_) => "✓".dim(),
            None => Span::styled("▶", state_style(view.state)),
        };
        let seconds = tool
            .ended
            .unwrap_or(now)
            .duration_since(tool.started)
            .as_secs();
        lines.push(Line::from(vec![
            mark,
            format!("{:>4} ", span(seconds)).dim(),
            harmless(&tool.name).bold(),
            " ".into(),
            harmless(&tool.target).into(),
        ]));
    }
    lines
}

/// Returns a line for each item. If a panel of `height` is too low for all, the finished ones at
/// the top give way.
fn todo_lines(todos: &[Todo], height: u16) -> Vec<Line<'static>> {
    let finished = todos
        .iter()
        .take_while(|todo| todo.status == "completed")
        .count();
    // The border takes a line too.
    let excess = (todos.len() + 1).saturating_sub(height.into());
    let mut lines = Vec::new();
    for todo in todos.iter().skip(excess.min(finished)) {
        let text = harmless(&todo.text);
        lines.push(match todo.status.as_str() {
            "completed" => Line::from(format!("✓ {text}").dim()),
            "in_progress" => Line::from(format!("▶ {text}").bold()),
            _ => Line::from(format!("○ {text}")),
        });
    }
    lines
}
