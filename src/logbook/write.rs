//! Writes entries. Nothing here changes text that is already in a journal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use jiff::civil::Date;
use serde::Deserialize;

use super::JOURNAL;
use super::entry::source_of;
use super::source::Source;
use crate::base::files;
use crate::base::words::one_line;

/// The text of a new `LOGBOOK.md`.
pub const SUMMARY_TEXT: &str = include_str!("summary.md");
/// The text of the skill that teaches an agent to keep the logbook.
pub const SKILL: &str = include_str!("skill.md");

/// An entry to add. With no decision and no fact, it is a skeleton to fill in.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// The topic, for the heading.
    pub title: String,
    /// The heading of the entry that this one replaces.
    pub corrects: Option<String>,
    /// What was decided.
    pub decision: Vec<String>,
    /// What is true, each with its `(src: …)`.
    pub facts: Vec<String>,
    /// What is believed, and was not checked.
    pub assumptions: Vec<String>,
    /// What to do next.
    pub next: Vec<String>,
    /// Lines to write the entry from. They go in a fence, where nothing is a field, a fact or a
    /// link.
    #[serde(skip)]
    pub material: Vec<String>,
}

/// Where a new entry was written.
pub struct Added {
    /// The journal, from the logbook's root.
    pub file: String,
    /// The line of the entry's heading, from 1.
    pub line: usize,
}

impl Draft {
    /// Returns the first fact whose source is missing or a placeholder, which rule R4 would refuse.
    pub fn unsourced(&self) -> Option<&String> {
        self.facts
            .iter()
            .find(|fact| source_of(fact).is_none_or(|source| source.starts_with('<')))
    }

    /// Returns the entry as Markdown, with `\n` for line ends.
    fn to_markdown(&self, now: &ZonedDateTime, baseline: &str) -> String {
        let mut title = on_one_line(&self.title);
        if title.is_empty() {
            title = "<topic>".to_owned();
        }
        let mut text = format!("## {} — {title}\n\n", now.strftime("%F %H:%M"));
        if !self.material.is_empty() {
            text += &fenced_material(&self.material);
        }
        if let Some(heading) = &self.corrects {
            text += &format!("Corrects: {}\n\n", on_one_line(heading));
        }
        text += &format!("Baseline: {baseline}\n");
        text += &self.field("Decision", &self.decision, "<what was decided, and why>");
        text += &self.field(
            "Facts",
            &self.facts,
            "<what was verified> (src: <file, $ command or URL>)",
        );
        text += &self.field(
            "Assumptions",
            &self.assumptions,
            "<what is believed, and was not checked>",
        );
        text += &self.field("Next", &self.next, "<the next step>");
        text
    }

    /// Returns one field as Markdown. With no items it is left out, except from a skeleton, which
    /// gets the `placeholder`.
    fn field(&self, name: &str, items: &[String], placeholder: &str) -> String {
        let is_skeleton = self.decision.is_empty() && self.facts.is_empty();
        if items.is_empty() && !is_skeleton {
            return String::new();
        }
        let mut text = format!("\n{name}:\n");
        if items.is_empty() {
            text += &format!("- {placeholder}\n");
        }
        for item in items {
            text += &format!("- {}\n", on_one_line(item));
        }
        text
    }
}

/// Joins the lines of `text`, so that no part of it can be read as a heading or a field.
fn on_one_line(text: &str) -> String {
    one_line(text, usize::MAX)
}

fn fenced_material(material: &[String]) -> String {
    let mut lines = String::new();
    for line in material {
        lines += &format!("  {line}\n");
    }
    // The fence is longer than any run of backticks inside it, so that none of those closes it.
    let longest_run = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}text\nMaterial to write from. None of it is verified.\n{lines}{fence}\n\n")
}

/// Appends `draft` to today's journal, with `HEAD` as its baseline.
pub fn add(source: &Source<'_>, draft: &Draft) -> Result<Added> {
    let now = ZonedDateTime::now();
    let file = format!("{JOURNAL}/{}.md", now.date());
    let on_disk = source.root.join(&file);
    let old = match files::read(&on_disk)? {
        Some(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        None => String::new(),
    };

    let lead_in = lead_in(&old, now.date());
    let line = old.matches('\n').count() + lead_in.matches('\n').count() + 1;
    let mut added = lead_in + &draft.to_markdown(&now, &baseline(source));
    if old.contains("\r\n") {
        added = added.replace('\n', "\r\n");
    }
    append(&on_disk, &added).with_context(|| format!("cannot write {}", on_disk.display()))?;
    Ok(Added { file, line })
}

/// Returns the short hash of `HEAD`, or a placeholder if there is none.
fn baseline(source: &Source<'_>) -> String {
    if let Some(repo) = source.repo {
        match repo.head() {
            Ok(Some(head)) => return head.short(),
            Ok(None) => {}
            Err(error) => log::warn!("the new entry gets no baseline: {error:#}"),
        }
    }
    "<commit>".to_owned()
}

/// Returns what goes between the `old` text of a journal and a new entry: the title of a new
/// journal, or else the line ends that are missing for one empty line.
fn lead_in(old: &str, today: Date) -> String {
    let old = old.replace('\r', "");
    if old.is_empty() {
        format!("# {today}\n\n")
    } else if old.ends_with("\n\n") {
        String::new()
    } else if old.ends_with('\n') {
        "\n".to_owned()
    } else {
        "\n\n".to_owned()
    }
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())
}
