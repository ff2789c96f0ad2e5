//! The pieces of text that several commands print.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::ui::{Label, Ui};
pub(super) use crate::base::words::{bar, count, grouped};
use crate::note::{Interaction, Usage};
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

/// Prints a prompt with its context and its reply, each cut to `limit` lines.
pub(super) fn exchange(
    ui: &mut Ui,
    indent: &str,
    interaction: &Interaction,
    limit: usize,
) -> Result<()> {
    let mut part = |margin: &str, label, text: &str| {
        let margin = format!("{indent}{margin}");
        let lines: Vec<&str> = text.trim_end().lines().collect();
        ui.block(
            (Label::Agent, &margin),
            label,
            &lines[..lines.len().min(limit)].join("\n"),
        )?;
        match lines.len().saturating_sub(limit) {
            0 => Ok(()),
            left => say!(ui, Agent: margin, Dim: format!("… {} more", count(left, "line"))),
        }
    };
    for context in interaction
        .contexts
        .iter()
        .filter(|context| context.source != "current_response")
    {
        part("┆ ", Label::Dim, &context.text)?;
    }
    part("> ", Label::Strong, interaction.shown_prompt())?;
    interaction
        .response
        .as_ref()
        .map_or(Ok(()), |reply| part("  ", Label::Plain, reply))
}
