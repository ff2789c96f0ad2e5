//! What `memory` shows to people.

use anyhow::Result;

use crate::base::json::{self, Value};
use crate::base::words::{count, one_line};
use crate::cli::render;
use crate::cli::ui::{self, Label, Ui};
use crate::memory::{Memory, Move};

/// How many characters of its text the line of a memory has at most.
const LONGEST_TEXT: usize = 400;
/// How many it has at least, however narrow the terminal is.
const SHORTEST_TEXT: usize = 20;
/// The width of the columns before the text.
const FIXED_WIDTH: usize = 35;

/// Prints a memory on one line. A star behind its tier says that it is pinned.
pub(super) fn line(ui: &mut Ui, memory: &Memory) -> Result<()> {
    let star = if memory.pinned { "*" } else { "" };
    let tier = format!("{}{star}", memory.tier.name());
    let room = match ui.width {
        Some(width) => width.saturating_sub(FIXED_WIDTH).max(SHORTEST_TEXT),
        None => LONGEST_TEXT,
    };
    say!(
        ui,
        Commit: memory.id.get(..8).unwrap_or(&memory.id),
        Agent: format!(" {tier:5}"),
        Dim: format!(" {:7} {:10} ", memory.scope.name(), memory.kind.name()),
        Plain: ui::cut(&one_line(&memory.text, LONGEST_TEXT), room)
    )
}

/// Prints all that is known of a memory.
pub(super) fn details(ui: &mut Ui, memory: &Memory, moves: &[Move]) -> Result<()> {
    say!(
        ui,
        Commit: memory.id,
        Plain: format!("  {} {}", memory.scope.name(), memory.kind.name()),
        Dim: format!("  {}", memory.tags.join(", "))
    )?;
    let pinned = if memory.pinned { ", pinned" } else { "" };
    say!(
        ui,
        Agent: format!("{}{pinned}", memory.tier.name()),
        Dim: format!("  score {:.2}, recalled {}", memory.score, count(memory.uses, "time"))
    )?;
    say!(ui)?;
    ui.block((Label::Plain, "  "), Label::Plain, &memory.text)?;
    say!(ui)?;
    say!(ui, Dim: render::local(memory.created), Plain: "  saved")?;
    for Move { time, tier, reason } in moves {
        say!(ui, Dim: render::local(*time), Plain: format!("  to {tier} ({reason})"))?;
    }
    Ok(())
}

/// Prints the JSON of `memory status` as a table.
pub(super) fn status(ui: &mut Ui, status: &Value) -> Result<()> {
    let name = json::text(&status["model"]);
    let mut model = vec![name.unwrap_or("none, so searches go by words alone".to_owned())];
    if let Some(unembedded @ 1..) = status["unembedded"].as_u64() {
        let texts = count(unembedded, "text");
        model.push(format!(
            "{texts} to embed: run `git agentnote memory index`"
        ));
    }
    let changed: Vec<String> = json::items(&status["changed_documents"])
        .iter()
        .filter_map(json::text)
        .collect();
    status_row(ui, "Model", &model)?;
    status_row(ui, "Memories", &counts(&status["memories"]))?;
    status_row(ui, "Indexed", &counts(&status["indexed"]))?;
    status_row(ui, "Documents", &counts(&status["collections"]))?;
    status_row(ui, "Changed", &changed)
}

/// Turns an object such as `{"hot": 2}` into items such as `2 hot`.
fn counts(object: &Value) -> Vec<String> {
    let Some(members) = object.as_object() else {
        return Vec::new();
    };
    members
        .iter()
        .map(|(name, count)| format!("{count} {name}"))
        .collect()
}

fn status_row(ui: &mut Ui, title: &str, items: &[String]) -> Result<()> {
    let text = if items.is_empty() {
        "none".to_owned()
    } else {
        items.join(", ")
    };
    say!(ui, Dim: format!("{title:11}"), Plain: text)
}
