//! A whole file, as the prompts that wrote it.

use anyhow::Result;

use crate::cli::render::{self, count, grouped};
use crate::cli::ui::{self, Ui};
use crate::explain::{Answer, EvidenceKind, Origin, Span};
use crate::repo::{Repo, RepoPath};

/// The columns of the number of lines that starts each entry.
const MARGIN: usize = 11;

/// The lines that one prompt wrote, or may have.
struct Entry<'a> {
    origin: &'a Origin,
    spans: Vec<&'a Span>,
}

impl Entry<'_> {
    fn lines(&self) -> usize {
        self.spans.iter().map(|span| span.lines.len()).sum()
    }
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
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.lines()));
    entries
}

/// `120 lines: 80 by agents for 3 prompts, 2 unsure, 38 with no agent's work on record`.
fn sums(answer: &Answer, entries: &[Entry<'_>]) -> String {
    let mut by_agents = 0;
    let mut by_people = 0;
    let mut unsure = 0;
    let mut in_agents_commits = 0;
    let mut unrecorded = 0;
    for span in &answer.spans {
        let sum = match (span.origin.by_ai(), span.origin.evidence) {
            (Some(true), _) => &mut by_agents,
            (Some(false), _) => &mut by_people,
            (None, EvidenceKind::Unsure) => &mut unsure,
            (None, EvidenceKind::None) => &mut unrecorded,
            (None, _) => &mut in_agents_commits,
        };
        *sum += span.lines.len() as u64;
    }
    let written = entries
        .iter()
        .filter(|entry| entry.origin.writer().is_some());
    let for_prompts = format!("by agents for {}", count(written.count(), "prompt"));
    let mut sums = count(answer.text.len(), "line");
    for (lines, words) in [
        (by_agents, for_prompts.as_str()),
        (by_people, "by people"),
        (unsure, "unsure"),
        (
            in_agents_commits,
            "from commits that an agent had a part in",
        ),
        (unrecorded, "with no agent's work on record"),
    ] {
        if lines > 0 {
            sums += &format!(", {} {words}", grouped(lines));
        }
    }
    sums
}

fn print_entry(ui: &mut Ui, repo: &Repo, entry: &Entry<'_>) -> Result<()> {
    let origin = entry.origin;
    let (Some(turn), Some(reason)) = (origin.interactions.first(), &origin.reason) else {
        return Ok(());
    };
    let room = ui.columns().saturating_sub(MARGIN + 2).max(20);
    let lines = count(entry.lines(), "line");
    let doubt = match origin.evidence {
        EvidenceKind::Line => "",
        EvidenceKind::Unsure => "Unsure, during: ",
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
