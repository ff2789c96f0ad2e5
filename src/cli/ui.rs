//! Where output goes, and how it looks: pager, colour and width.
//!
//! Anyone who can push can write a note, so no text reaches the terminal except through
//! [`Ui::line`] or [`Ui::json`], which take the control characters out.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::base::error::{self, or_warn};
use crate::base::platform::{self, variable};
use crate::base::words::{harmless, is_harmful};
use crate::repo::Repo;

/// Longer lines of text are hard to follow, however wide the terminal.
const WIDEST_TEXT: usize = 120;
/// Text is never wrapped more narrowly, however deep its margin.
const NARROWEST_TEXT: usize = 20;

/// Prints one line of labelled parts: `say!(ui, Commit: id, Plain: " ", Dim: date)`.
macro_rules! say {
    ($ui:expr $(, $label:ident: $text:expr)* $(,)?) => {
        $ui.line(&[$(($crate::cli::ui::Label::$label, &$text)),*])
    };
}

/// What a piece of text is, from which its look follows.
#[derive(Clone, Copy)]
pub(super) enum Label {
    Plain,
    Dim,
    Strong,
    Commit,
    Agent,
    Added,
    Removed,
    Warning,
}

impl Label {
    fn style(self) -> Style {
        match self {
            Label::Plain => Style::new(),
            Label::Dim => Style::new().dimmed(),
            Label::Strong => Style::new().bold(),
            Label::Commit | Label::Warning => AnsiColor::Yellow.on_default(),
            Label::Agent => AnsiColor::Cyan.on_default(),
            Label::Added => AnsiColor::Green.on_default(),
            Label::Removed => AnsiColor::Red.on_default(),
        }
    }
}

/// The output of one command.
pub(super) struct Ui {
    out: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
    colour: bool,
    /// The terminal's columns. Text that goes to a file or a pipe is not wrapped or cut.
    pub width: Option<usize>,
}

impl Ui {
    /// For short output.
    pub(super) fn new(repo: Option<&Repo>) -> Self {
        Ui {
            out: BufWriter::new(Box::new(io::stdout())),
            pager: None,
            colour: wants_colour(repo),
            width: terminal_width(),
        }
    }

    /// For output that may be long. On a terminal it goes through git's pager.
    pub(super) fn paged(repo: &Repo) -> Self {
        let mut ui = Ui::new(Some(repo));
        let Some(pager) = pager_command(repo) else {
            return ui;
        };
        let mut command = Command::new("sh");
        command.args(["-c", &pager]).stdin(Stdio::piped());
        // As git sets it: leave if all fits on the screen, show colours, and leave the text there.
        if std::env::var_os("LESS").is_none() {
            command.env("LESS", "FRX");
        }
        if let Some(mut pager) = or_warn(command.spawn(), "output is not paged")
            && let Some(input) = pager.stdin.take()
        {
            ui.out = BufWriter::new(Box::new(input));
            ui.pager = Some(pager);
        }
        ui
    }

    /// The columns that a table or a label may take. In a pipe there is room for more than most
    /// terminals have.
    pub(super) fn columns(&self) -> usize {
        self.width.unwrap_or(160)
    }

    pub(super) fn line(&mut self, parts: &[(Label, &dyn Display)]) -> Result<()> {
        for (label, text) in parts {
            let style = if self.colour {
                label.style()
            } else {
                Style::new()
            };
            write!(self.out, "{style}{}{style:#}", harmless(&text.to_string()))?;
        }
        Ok(writeln!(self.out)?)
    }

    /// Prints text of many lines, wrapped. Each starts with a `margin`.
    pub(super) fn block(&mut self, margin: (Label, &str), label: Label, text: &str) -> Result<()> {
        for line in text.trim_matches('\n').trim_end().lines() {
            let line = harmless(&line.replace('\t', "    ")).into_owned();
            let pieces = match self.width {
                Some(width) => {
                    let room = width.min(WIDEST_TEXT).saturating_sub(margin.1.width());
                    textwrap::wrap(&line, room.max(NARROWEST_TEXT))
                }
                None => vec![Cow::from(&line)],
            };
            for piece in pieces {
                let start = if piece.is_empty() {
                    margin.1.trim_end()
                } else {
                    margin.1
                };
                self.line(&[(margin.0, &start), (label, &piece)])?;
            }
        }
        Ok(())
    }

    pub(super) fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.json_text(&serde_json::to_string_pretty(value)?)
    }

    /// Prints JSON. It has the controls of ASCII escaped already, and not those above.
    pub(super) fn json_text(&mut self, json: &str) -> Result<()> {
        let mut written = 0;
        for (at, character) in json.char_indices() {
            if character != '\n' && is_harmful(character) {
                write!(
                    self.out,
                    "{}\\u{:04x}",
                    &json[written..at],
                    u32::from(character)
                )?;
                written = at + character.len_utf8();
            }
        }
        Ok(writeln!(self.out, "{}", &json[written..])?)
    }

    /// Prints a command for GitHub Actions, which shows `text` at a file's line or on the job.
    pub(super) fn annotation(
        &mut self,
        level: &str,
        place: Option<(&str, usize)>,
        text: &str,
    ) -> Result<()> {
        let mut command = format!("::{level}");
        if let Some((file, line)) = place {
            let file = escaped_for_actions(file)
                .replace(':', "%3A")
                .replace(',', "%2C");
            command += &format!(" file={file},line={line}");
        }
        say!(self, Plain: format!("{command}::{}", escaped_for_actions(text)))
    }

    /// Sends on what has been printed so far.
    pub(super) fn flush(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }

    /// Prints a row of CSV.
    pub(super) fn csv(&mut self, cells: &[impl AsRef<str>]) -> Result<()> {
        let mut row = Vec::new();
        for cell in cells {
            let lines: Vec<_> = cell.as_ref().lines().map(harmless).collect();
            row.push(lines.join("\n"));
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(row)?;
        Ok(self.out.write_all(&writer.into_inner()?)?)
    }

    /// Reports a failure to write, which dropping would hide.
    pub(super) fn finish(mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        // The pager ends once its input is closed.
        self.out = BufWriter::new(Box::new(io::sink()));
        if let Some(pager) = &mut self.pager {
            or_warn(pager.wait(), "the pager may still run");
        }
    }
}

/// Whether a person sees the output: on a terminal, or in the pager of `git --paginate`.
fn is_shown() -> bool {
    io::stdout().is_terminal() || std::env::var_os("GIT_PAGER_IN_USE").is_some()
}

fn wants_colour(repo: Option<&Repo>) -> bool {
    let setting = repo.and_then(|repo| repo.config("color.ui"));
    match setting.unwrap_or_default().to_lowercase().as_str() {
        "always" => true,
        "never" | "false" | "no" | "off" | "0" => false,
        _ => {
            is_shown()
                && variable("NO_COLOR").is_none()
                && variable("TERM").as_deref() != Some("dumb")
        }
    }
}

fn terminal_width() -> Option<usize> {
    if !is_shown() {
        return None;
    }
    if let Some(columns) = variable("COLUMNS")
        && let Ok(columns) = columns.parse()
    {
        return Some(columns);
    }
    let (width, _) = terminal_size::terminal_size()?;
    Some(usize::from(width.0))
}

/// The pager that git would start, if any.
fn pager_command(repo: &Repo) -> Option<String> {
    if !io::stdout().is_terminal() || repo.config_flag("pager.agentnote") == Some(false) {
        return None;
    }
    // A variable that is set and empty turns the pager off.
    let pager = if let Ok(pager) = std::env::var("GIT_PAGER") {
        pager
    } else if let Some(pager) = repo.config("core.pager") {
        pager
    } else if let Ok(pager) = std::env::var("PAGER") {
        pager
    } else {
        platform::find_program("less")?;
        "less".to_owned()
    };
    if pager.is_empty() || pager == "cat" {
        return None;
    }
    Some(pager)
}

fn escaped_for_actions(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

/// Prints an error, a warning or a hint.
pub(super) fn complain(kind: &str, text: &str) {
    // If this fails too, there is nowhere left to say so.
    _ = writeln!(io::stderr(), "{kind}: {}", harmless(text));
}

pub(super) fn warn(error: &anyhow::Error) {
    complain("warning", &error::causes(error));
}

/// The first line of `text`, cut to `width` columns.
pub(super) fn cut(text: &str, width: usize) -> String {
    let line = harmless(text.trim_start().lines().next().unwrap_or_default()).replace('\t', " ");
    if line.width() <= width {
        return line;
    }
    let mut kept = String::new();
    // The ellipsis takes one column.
    let mut used = 1;
    for character in line.chars() {
        used += character.width().unwrap_or(0);
        if used > width {
            break;
        }
        kept.push(character);
    }
    kept + "…"
}

/// The first line of `text`, in exactly `width` columns.
pub(super) fn fit(text: &str, width: usize) -> String {
    let line = cut(text, width);
    let padding = " ".repeat(width.saturating_sub(line.width()));
    line + &padding
}
