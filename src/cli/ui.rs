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

use crate::base::platform::variable;
use crate::base::words::{harmless, is_harmful};
use crate::repo::Repo;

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
        let is_shown = io::stdout().is_terminal() || std::env::var_os("GIT_PAGER_IN_USE").is_some();
        let colour = match repo
            .and_then(|repo| repo.config("color.ui"))
            .map(|value| value.to_lowercase())
            .as_deref()
        {
            Some("always") => true,
            Some("never" | "false" | "no" | "off" | "0") => false,
            _ => {
                is_shown
                    && variable("NO_COLOR").is_none()
                    && variable("TERM").as_deref() != Some("dumb")
            }
        };
        let measured = || terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        let width = is_shown
            .then(|| {
                variable("COLUMNS")
                    .and_then(|text| text.parse().ok())
                    .or_else(measured)
            })
            .flatten();
        Ui {
            out: BufWriter::new(Box::new(io::stdout())),
            pager: None,
            colour,
            width,
        }
    }

    /// For output that may be long. On a terminal it goes through git's pager.
    pub(super) fn paged(repo: &Repo) -> Self {
        let mut ui = Ui::new(Some(repo));
        let pager = std::env::var("GIT_PAGER")
            .ok()
            .or_else(|| repo.config("core.pager"))
            .or_else(|| std::env::var("PAGER").ok());
        let pager = pager
            .or_else(|| crate::base::platform::find_program("less").map(|_| "less".to_owned()));
        let is_wanted =
            io::stdout().is_terminal() && repo.config_flag("pager.agentnote") != Some(false);
        if let Some(pager) = pager.filter(|pager| is_wanted && !pager.is_empty() && pager != "cat")
        {
            let mut command = Command::new("sh");
            command
                .args(["-c", &pager])
                .stdin(Stdio::piped())
                .env("LESS", std::env::var("LESS").as_deref().unwrap_or("FRX"));
            ui.pager = command.spawn().ok();
            if let Some(input) = ui.pager.as_mut().and_then(|pager| pager.stdin.take()) {
                ui.out = BufWriter::new(Box::new(input));
            }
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
        let width = self
            .width
            .map(|width| width.min(120).saturating_sub(margin.1.width()).max(20));
        for line in text.trim_matches('\n').trim_end().lines() {
            let line = harmless(&line.replace('\t', "    ")).into_owned();
            for piece in width.map_or_else(
                || vec![Cow::from(&line)],
                |width| textwrap::wrap(&line, width),
            ) {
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
        for piece in json.split_inclusive(|c| c != '\n' && is_harmful(c)) {
            match piece
                .char_indices()
                .next_back()
                .filter(|&(_, c)| c != '\n' && is_harmful(c))
            {
                Some((at, control)) => {
                    write!(self.out, "{}\\u{:04x}", &piece[..at], u32::from(control))?;
                }
                None => self.out.write_all(piece.as_bytes())?,
            }
        }
        Ok(writeln!(self.out)?)
    }

    /// Prints a command for GitHub Actions, which shows `text` at a file's line or on the job.
    pub(super) fn annotation(
        &mut self,
        level: &str,
        place: Option<(&str, usize)>,
        text: &str,
    ) -> Result<()> {
        let escaped = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        let place = place.map(|(file, line)| {
            format!(
                " file={},line={line}",
                escaped(file).replace(':', "%3A").replace(',', "%2C")
            )
        });
        say!(self, Plain: format!("::{level}{}::{}", place.unwrap_or_default(), escaped(text)))
    }

    /// Sends on what has been printed so far.
    pub(super) fn flush(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }

    pub(super) fn csv(&mut self, cells: &[impl AsRef<str>]) -> Result<()> {
        let lines = |cell: &str| cell.lines().map(harmless).collect::<Vec<_>>().join("\n");
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(cells.iter().map(|cell| lines(cell.as_ref())))?;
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
        self.pager.as_mut().map(Child::wait);
    }
}

/// Prints an error, a warning or a hint.
pub(super) fn complain(kind: &str, text: &str) {
    _ = writeln!(io::stderr(), "{kind}: {}", harmless(text));
}

pub(super) fn warn(error: &anyhow::Error) {
    complain("warning", &crate::base::error::causes(error));
}

/// The first line of `text`, cut to `width` columns.
pub(super) fn cut(text: &str, width: usize) -> String {
    let line = harmless(text.trim_start().lines().next().unwrap_or_default()).replace('\t', " ");
    if line.width() <= width {
        return line;
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

/// The first line of `text`, in exactly `width` columns.
pub(super) fn fit(text: &str, width: usize) -> String {
    let line = cut(text, width);
    let padding = " ".repeat(width.saturating_sub(line.width()));
    line + &padding
}
