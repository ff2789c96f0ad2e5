//! The report as Markdown, within a forge's limit.

use super::conversation::Conversation;
use super::cut::{Cut, Detail};
use super::escape::{inline, url};
use super::report::{Counting, Entry, Report};
use super::{findings, reviewer};
use crate::base::words::{bar, count, one_line};
use crate::note::Method;
use crate::report::Forge;

/// How many models the header names.
const MOST_MODELS: usize = 4;
/// How many files a row names. More are only counted.
const MOST_FILE_NAMES: usize = 2;
/// How many digits of its id the link to a commit has. Forges take a short id too, and a row for
/// each of 250 commits must fit.
const LINKED_DIGITS: usize = 12;

impl Report {
    /// Returns the report with as much detail as fits in `room` characters. With too little room it
    /// is longer all the same.
    pub fn to_markdown(&self, forge: Option<&Forge>, detail: Detail, room: usize) -> String {
        let cut = Cut::least(self.entries.len(), |cut| {
            render(self, forge, detail, cut).chars().count() <= room
        });
        render(self, forge, detail, cut)
    }
}

fn render(report: &Report, forge: Option<&Forge>, detail: Detail, cut: Cut) -> String {
    let entries = &report.entries;
    let conversation = Conversation {
        report,
        forge,
        detail,
        cut,
    };
    let mut parts = vec![header(report)];
    if cut < Cut::Findings {
        parts.push(findings::section(&report.review, forge));
    }
    parts.push(table(&entries[cut.lost_rows(entries.len())..], forge));
    parts.push(conversation.render(&entries[cut.lost_conversations(entries.len())..]));
    parts.push(cut.notice(entries.len()));
    if cut < Cut::Findings && !entries.is_empty() {
        parts.push(reviewer::context(report));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn header(report: &Report) -> String {
    let commits = count(report.entries.len(), "commit");
    let mut facts = vec![format!("{} of {commits} noted", report.notes().count())];
    if report.has_notes() {
        facts.push(count(report.turns().len(), "prompt"));
    }
    for model in report.models().into_iter().take(MOST_MODELS) {
        facts.push(inline(&one_line(model, 60)));
    }
    if let Some(cost) = report.cost.words() {
        facts.push(inline(&cost));
    }
    if let Some(tokens) = report.tokens() {
        facts.push(format!("tokens: {}", tokens.words()));
    }
    if let Some(page) = &report.dashboard {
        facts.push(format!("[Open in the dashboard]({})", url(page)));
    }
    format!(
        "## Agent notes\n\n{}{}\n",
        overall_share(report),
        facts.join(" · ")
    )
}

/// Returns the paragraph that gives the agents' share, and says what it counts.
fn overall_share(report: &Report) -> String {
    let lines = report.lines();
    let mut text = if let Some(ratio) = report.ratio() {
        let share = format!("`{}` **{ratio}%**", bar(ratio, 20));
        if report.counting() == Counting::File {
            return format!("{share} of the noted commits' files are agents'.\n\n");
        }
        format!("{share} by agents: {}.", lines.describe())
    } else if report.has_notes() && lines.unsure + lines.carried > 0 {
        format!("There are {}.", lines.describe())
    } else {
        return String::new();
    };
    match report.unnoted_commits() {
        0 => {}
        1 => text += " 1 commit with no note counts as people's.",
        commits => text += &format!(" {commits} commits with no note count as people's."),
    }
    text + "\n\n"
}

fn table(entries: &[Entry], forge: Option<&Forge>) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let mut text =
        "| Commit | Subject | Agent share | Prompts | Files |\n|---|---|---|--:|---|\n".to_owned();
    for entry in entries {
        let prompts = match entry.note {
            Some(_) => entry.turns.len().to_string(),
            None => "–".to_owned(),
        };
        text += &format!(
            "| {} | {} | {} | {prompts} | {} |\n",
            commit_cell(entry, forge),
            inline(&one_line(&entry.commit.subject(), 72)),
            share_cell(entry),
            inline(&files_cell(&entry.paths)),
        );
    }
    text
}

fn commit_cell(entry: &Entry, forge: Option<&Forge>) -> String {
    let id = entry.commit.id;
    let Some(forge) = forge else {
        return format!("`{}`", id.short());
    };
    let page = forge.page("commit", &id.to_string()[..LINKED_DIGITS]);
    format!("[`{}`]({})", id.short(), url(&page))
}

fn share_cell(entry: &Entry) -> String {
    let mut text = match &entry.note {
        None => "no note".to_owned(),
        Some(note) => match note.ratio() {
            None => "no added lines".to_owned(),
            Some(ratio) if note.attribution.method == Method::File => format!("{ratio}% of files"),
            Some(ratio) => format!("`{}` {ratio}%", bar(ratio, 5)),
        },
    };
    if entry.lines.unsure > 0 {
        text += &format!(", {} unsure", count(entry.lines.unsure, "line"));
    }
    text
}

fn files_cell(paths: &[String]) -> String {
    if paths.is_empty() || paths.len() > MOST_FILE_NAMES {
        return count(paths.len(), "file");
    }
    let mut names = Vec::new();
    for path in paths {
        let name = path.rsplit('/').next().unwrap_or(path);
        names.push(one_line(name, 30));
    }
    names.join(", ")
}
