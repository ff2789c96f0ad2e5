//! A whole file, as the prompts that wrote it.

use anyhow::Result;

use crate::cli::render::{self, count, grouped};
use crate::cli::ui::{self, Ui};
use crate::explain::{Answer, Evidence, Origin, Span};
use crate::repo::{Repo, RepoPath};

/// The columns of the number of lines that starts each entry.
const MARGIN: usize = 11;

/// The lines that one prompt wrote, or may have.
struct Entry<'a> {
    origin: &'a Origin,
    spans: Vec<&'a Span>,
}

pub(super) fn print(ui: &mut Ui, repo: &Repo, path: &RepoPath, answer: &Answer) -> Result<()> {
    let entries = entries(answer);
    say!(ui, Strong: path, Plain: format!(": {}", sums(answer, &entries)))?;
    for entry in &entries {
        say!(ui)?;
        print_entry(ui, repo, entry)?;
    }
    let commits = answer.commits();
    if commits.iter().any(|&commit| repo.is_shallow_edge(commit)) {
        say!(ui)?;
        say!(ui, Plain: super::detail::CUT_OFF)?;
    }
    if let Some(span) = entries.first().and_then(|entry| entry.spans.first()) {
        let line = span.lines.start + 1;
        say!(ui)?;
        say!(ui, Dim: format!("For a conversation, name a line: git agentnote blame-why {path}:{line}"))?;
    }
    Ok(())
}

/// The entries of the file, the one with the most lines first.
fn entries(answer: &Answer) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry<'_>> = Vec::new();
    for span in &answer.spans {
        let origin = &*span.origin;
        let Some(turn) = origin.interactions.first() else {
            continue;
        };
        // A turn may have lines from several commits, and some may have been moved since.
        let same = entries.iter_mut().find(|entry| {
            let first = entry.origin.interactions.first();
            entry.origin.evidence == origin.evidence
                && first.is_some_and(|own| own.is_same_turn(turn))
        });
        match same {
            Some(entry) => entry.spans.push(span),
            None => entries.push(Entry {
                origin,
                spans: vec![span],
            }),
        }
    }
    entries.sort_by_key(|entry| std::cmp::Reverse(lines_in(entry.spans.iter().copied())));
    entries
}

fn lines_in<'a>(spans: impl Iterator<Item = &'a Span>) -> usize {
    spans.map(|span| span.lines.len()).sum()
}

/// `120 lines: 80 by agents for 3 prompts, 2 unsure, 38 with no agent's work on record`.
fn sums(answer: &Answer, entries: &[Entry<'_>]) -> String {
    let lines = |is_counted: &dyn Fn(&Origin) -> bool| {
        lines_in(answer.spans.iter().filter(|span| is_counted(&span.origin)))
    };
    let written = entries
        .iter()
        .filter(|entry| entry.origin.writer().is_some());
    let by_agents = format!("by agents for {}", count(written.count(), "prompt"));
    let kinds = [
        (lines(&|origin| origin.by_ai() == Some(true)), &*by_agents),
        (lines(&|origin| origin.by_ai() == Some(false)), "by people"),
        (
            lines(&|origin| origin.evidence == Evidence::Unsure),
            "unsure",
        ),
        (
            lines(&|origin| matches!(origin.evidence, Evidence::File | Evidence::Commit)),
            "from commits that an agent had a part in",
        ),
        (
            lines(&|origin| origin.evidence == Evidence::None),
            "with no agent's work on record",
        ),
    ];
    let mut sums = count(answer.text.len(), "line");
    for (lines, words) in kinds.into_iter().filter(|(lines, _)| *lines > 0) {
        sums += &format!(", {} {words}", grouped(lines as u64));
    }
    sums
}

fn print_entry(ui: &mut Ui, repo: &Repo, entry: &Entry<'_>) -> Result<()> {
    let origin = entry.origin;
    let (Some(turn), Some(reason)) = (origin.interactions.first(), &origin.reason) else {
        return Ok(());
    };
    let room = ui.columns().saturating_sub(MARGIN + 2).max(20);
    let lines = count(lines_in(entry.spans.iter().copied()), "line");
    let doubt = match origin.evidence {
        Evidence::Line => "",
        Evidence::Unsure => "Unsure, during: ",
        _ => "Related, not proven: ",
    };
    let room_for_reason = room.saturating_sub(doubt.len());
    let reason = ui::cut(&reason.line(room_for_reason), room_for_reason);
    say!(ui, Plain: format!("{lines:>MARGIN$}  "), Warning: doubt, Strong: reason)?;

    let mut about = render::agent(turn.agent.as_deref(), None);
    match origin.commit {
        Some(id) => {
            let author = repo.commit(id)?.author;
            let person = turn.author.as_ref().unwrap_or(&author.name);
            about += &format!(" for {person}, {}, {}", author.format("%F"), id.short());
        }
        None => about += ", not committed yet",
    }
    about += &format!(", at {}", render::places(&entry.spans));
    say!(ui, Dim: format!("{:MARGIN$}  {}", "", ui::cut(&about, room)))
}
