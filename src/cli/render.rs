//! The pieces of text that several commands print.

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::ui::{Label, Ui};
pub(super) use crate::base::words::{bar, count, grouped};
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::explain::Span;
use crate::note::Interaction;
use crate::repo::Commit;

/// Prints the lines "Tokens" and "Cost" of a summary whose names take `width` columns, each if it
/// is known.
pub(super) fn spending(ui: &mut Ui, width: usize, tokens: Option<Usage>, cost: Cost) -> Result<()> {
    if let Some(tokens) = tokens {
        say!(ui, Dim: format!("{:width$}", "Tokens"), Plain: tokens.words())?;
    }
    if let Some(words) = cost.words() {
        say!(ui, Dim: format!("{:width$}", "Cost"), Plain: words)?;
    }
    Ok(())
}

/// How many characters tell `ids` apart. Some agents' ids start with the time, and need more than
/// the usual eight.
pub(super) fn telling_length<'a>(ids: impl Iterator<Item = &'a str> + Clone) -> usize {
    const LONGEST: usize = 40;
    for length in 8..LONGEST {
        let mut seen = HashSet::default();
        if ids.clone().all(|id| seen.insert(start_of(id, length))) {
            return length;
        }
    }
    LONGEST
}

/// The first `length` characters of `id`.
pub(super) fn start_of(id: &str, length: usize) -> String {
    id.chars().take(length).collect()
}

/// A moment, in the reader's zone.
pub(super) fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

/// `claude (claude-sonnet-4-5)`.
pub(super) fn agent(name: Option<&str>, model: Option<&str>) -> String {
    let name = name.unwrap_or("agent");
    model.map_or(name.to_owned(), |model| format!("{name} ({model})"))
}

/// The same for the agent of a `turn` that is spelled out.
pub(super) fn agent_of(turn: &Interaction) -> String {
    agent(turn.agent.as_deref(), turn.model.as_deref())
}

/// Prints the line "Share" of a summary whose names take `width` columns. `of` says what it counts.
pub(super) fn share(ui: &mut Ui, width: usize, ratio: Option<u32>, of: &str) -> Result<()> {
    let name = format!("{:width$}", "Share");
    match ratio {
        Some(ratio) => {
            say!(ui, Dim: name, Agent: bar(ratio, 20), Strong: format!(" {ratio}%  "), Plain: of)
        }
        None => say!(ui, Dim: name, Plain: of),
    }
}

/// `3, 12-20`: the lines of `spans`, which are in order. Spans that touch are joined.
pub(super) fn places(spans: &[&Span]) -> String {
    let mut places = Vec::new();
    for run in spans.chunk_by(|a, b| a.lines.end == b.lines.start) {
        let first = run[0].lines.start + 1;
        let last = run[run.len() - 1].lines.end;
        if first < last {
            places.push(format!("{first}-{last}"));
        } else {
            places.push(first.to_string());
        }
    }
    places.join(", ")
}

pub(super) fn commit_line(ui: &mut Ui, indent: &str, commit: &Commit) -> Result<()> {
    let by = format!(
        "  {}, {}",
        commit.author.name,
        commit.author.format("%Y-%m-%d")
    );
    say!(ui, Plain: indent, Commit: commit.id.short(), Plain: format!(" {}", commit.subject()), Dim: by)
}

/// Prints a prompt with its context, the person's decisions and the reply, each cut to `limit`
/// lines.
pub(super) fn exchange(ui: &mut Ui, indent: &str, turn: &Interaction, limit: usize) -> Result<()> {
    exchange_with(ui, indent, turn, turn.response.as_deref(), limit)
}

/// The same, with `reply` in place of the whole one.
pub(super) fn exchange_with(
    ui: &mut Ui,
    indent: &str,
    turn: &Interaction,
    reply: Option<&str>,
    limit: usize,
) -> Result<()> {
    let quote = format!("{indent}> ");
    let plain = format!("{indent}  ");
    for context in &turn.contexts {
        // The reply that such a context quotes is printed below.
        if context.source != "current_response" {
            passage(ui, &format!("{indent}┆ "), Label::Dim, &context.text, limit)?;
        }
    }
    passage(ui, &quote, Label::Strong, turn.shown_prompt(), limit)?;
    for decision in &turn.decisions {
        passage(
            ui,
            &plain,
            Label::Dim,
            &format!("{}:", decision.heading()),
            limit,
        )?;
        passage(ui, &quote, Label::Strong, &decision.text, limit)?;
    }
    if let Some(reply) = reply {
        passage(ui, &plain, Label::Plain, reply, limit)?;
    }
    if let Some(cause) = turn.ended_early {
        say!(ui, Plain: plain, Warning: cause.sentence())?;
    }
    Ok(())
}

/// Prints the first `limit` lines of `text` after `margin`, and how many more it has.
fn passage(ui: &mut Ui, margin: &str, label: Label, text: &str, limit: usize) -> Result<()> {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let (shown, left) = lines.split_at(lines.len().min(limit));
    ui.block((Label::Agent, margin), label, &shown.join("\n"))?;
    if !left.is_empty() {
        say!(ui, Agent: margin, Dim: format!("… {} more", count(left.len(), "line")))?;
    }
    Ok(())
}
