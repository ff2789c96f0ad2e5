//! The pieces of text that several commands print.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::ui::{Label, Ui};
pub(super) use crate::base::words::{bar, count, grouped};
use crate::dialogue::Usage;
use crate::note::Interaction;
use crate::repo::Commit;

pub(super) fn tokens(usage: Usage) -> String {
    let [input, output, read, written] = [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ]
    .map(grouped);
    format!("{input} in, {output} out, {read} cache read, {written} cache write")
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
    if let Some(reply) = &turn.response {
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
