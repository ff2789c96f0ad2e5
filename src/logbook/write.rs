//! Writes entries. Nothing here changes text that is already in a journal.

use std::io::Write;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{JOURNAL, Source};
use crate::base::files;
use crate::base::words::one_line;

/// The text of a new `LOGBOOK.md`.
pub const SUMMARY_TEXT: &str = include_str!("summary.md");
/// What teaches an agent to keep the logbook.
pub const SKILL: &str = include_str!("skill.md");

/// An entry to add. With no decision and no fact, it is a skeleton to fill in.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// Its topic.
    pub title: String,
    /// The heading of the entry that it replaces.
    pub corrects: Option<String>,
    /// What was decided.
    pub decision: Vec<String>,
    /// What is true, each with its `(src: …)`.
    pub facts: Vec<String>,
    /// What is believed.
    pub assumptions: Vec<String>,
    /// What to do next.
    pub next: Vec<String>,
    /// Lines to write it from. They go in a fence, where nothing is a field, a fact or a link.
    #[serde(skip)]
    pub material: Vec<String>,
}

impl Draft {
    /// The first fact that rule R4 would refuse.
    pub fn unsourced(&self) -> Option<&String> {
        self.facts.iter().find(|text| {
            super::parse::Item {
                line: 0,
                text: (*text).clone(),
            }
            .source()
            .is_none_or(|source| source.starts_with('<'))
        })
    }
}

/// Appends `draft` to today's file. Returns that file, and the line of the heading.
pub fn add(source: &Source<'_>, draft: &Draft) -> Result<(String, usize)> {
    let now = jiff::ZonedDateTime::now();
    let line = |text: &str| one_line(text, usize::MAX);
    let path = format!("{JOURNAL}/{}.md", now.date());
    let title = line(&draft.title);
    let baseline = source
        .repo
        .and_then(|repo| repo.head().ok()?)
        .map_or("<commit>".to_owned(), |head| head.short());
    let mut entry = format!(
        "## {} — {}\n\n",
        now.strftime("%F %H:%M"),
        if title.is_empty() { "<topic>" } else { &title }
    );
    if !draft.material.is_empty() {
        let lines: String = draft
            .material
            .iter()
            .map(|text| format!("  {text}\n"))
            .collect();
        let fence = "`".repeat(
            lines
                .split(|c| c != '`')
                .map(str::len)
                .max()
                .unwrap_or(0)
                .max(2)
                + 1,
        );
        entry += &format!(
            "{fence}text\nMaterial to write from. None of it is verified.\n{lines}{fence}\n\n"
        );
    }
    entry.extend(
        draft
            .corrects
            .iter()
            .map(|heading| format!("Corrects: {}\n\n", line(heading))),
    );
    entry += &format!("Baseline: {baseline}\n");
    for (name, items, placeholder) in [
        ("Decision", &draft.decision, "<what was decided, and why>"),
        (
            "Facts",
            &draft.facts,
            "<what was verified> (src: <file, $ command or URL>)",
        ),
        (
            "Assumptions",
            &draft.assumptions,
            "<what is believed, and was not checked>",
        ),
        ("Next", &draft.next, "<the next step>"),
    ] {
        let mut items: Vec<String> = items.iter().map(|item| line(item)).collect();
        items.extend(
            (items.is_empty() && draft.decision.is_empty() && draft.facts.is_empty())
                .then(|| placeholder.to_owned()),
        );
        entry.extend((!items.is_empty()).then(|| format!("\n{name}:\n- {}\n", items.join("\n- "))));
    }

    let file = source.root.join(&path);
    let old = String::from_utf8_lossy(&files::read(&file)?.unwrap_or_default()).into_owned();
    let gap = match old.replace('\r', "") {
        old if old.is_empty() => format!("# {}\n\n", now.date()),
        old => "\n".repeat(2usize.saturating_sub(old.len() - old.trim_end_matches('\n').len())),
    };
    let heading = old.matches('\n').count() + gap.matches('\n').count() + 1;
    let added = (gap + &entry).replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
    std::fs::create_dir_all(source.root.join(JOURNAL))
        .and_then(|()| {
            std::fs::File::options()
                .create(true)
                .append(true)
                .open(&file)?
                .write_all(added.as_bytes())
        })
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok((path, heading))
}
