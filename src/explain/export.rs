//! Notes in the shapes that other tools read.

use serde_json::json;

use crate::agents;
use crate::base::json::Value;
use crate::note::{File, Interaction, Note, Spanned};
use crate::repo::{Commit, RFC_3339};

/// The names of the cells of [`csv_rows`].
pub const CSV_COLUMNS: [&str; 17] = [
    "commit",
    "date",
    "author",
    "subject",
    "ai_ratio",
    "agent",
    "model",
    "session_id",
    "interaction",
    "source",
    "lines",
    "input",
    "output",
    "cache_read",
    "cache_write",
    "prompt",
    "response",
];

/// A row for each interaction. No part of a cell runs as a formula in a spreadsheet.
pub fn csv_rows(commit: &Commit, note: &Note) -> Vec<[String; 17]> {
    let mut rows = Vec::new();
    for turn in note.whole_interactions() {
        let mut lines = None;
        if note.has_line_evidence() {
            let ranges = note.files.iter().flat_map(File::agent_ranges);
            let own = ranges.filter(|range| range.interaction == turn.id);
            lines = Some(own.map(|range| range.lines().len() as u64).sum());
        }
        let cells = [
            commit.id.to_string(),
            commit.author.format(RFC_3339),
            commit.author.name.clone(),
            commit.subject(),
            number(note.ratio().map(u64::from)),
            turn.agent.unwrap_or_default(),
            turn.model.unwrap_or_default(),
            turn.session_id.unwrap_or_default(),
            turn.id.to_string(),
            turn.selection.map(|why| why.source).unwrap_or_default(),
            number(lines),
            number(turn.usage.map(|usage| usage.input)),
            number(turn.usage.map(|usage| usage.output)),
            number(turn.usage.map(|usage| usage.cache_read)),
            number(turn.usage.map(|usage| usage.cache_write)),
            turn.prompt,
            turn.response.unwrap_or_default(),
        ];
        rows.push(cells.map(|cell| without_formulas(&cell)));
    }
    rows
}

fn number(value: Option<u64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `cell`, with an apostrophe wherever a formula could start.
///
/// In many countries a spreadsheet splits at `;`. Our quotes then enclose nothing, so a new cell
/// starts after each `;` and each line's end too. The same goes for a tab.
fn without_formulas(cell: &str) -> String {
    let mut safe = String::with_capacity(cell.len());
    for piece in cell.split_inclusive([';', '\t', '\n', '\r']) {
        let start = piece.trim_start_matches(|one: char| one.is_whitespace() || one == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            safe.push('\'');
        }
        safe.push_str(piece);
    }
    safe
}

/// A record of Agent Trace 0.1.0. That format has lines and no prompts, so a note without ranges
/// has no files in it.
pub fn agent_trace(commit: &Commit, note: &Note) -> Value {
    let interactions = note.whole_interactions();
    let mut files = Vec::new();
    for file in &note.files {
        if file.ai_added() == 0 {
            continue;
        }
        let conversations: Vec<Value> = interactions
            .iter()
            .filter_map(|turn| conversation(file, turn))
            .collect();
        files.push(json!({"path": file.path, "conversations": conversations}));
    }
    json!({
        "version": "0.1.0",
        "id": record_id(commit),
        "timestamp": commit.committer.format(RFC_3339),
        "vcs": {"type": "git", "revision": commit.id},
        "tool": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        "files": files,
    })
}

/// What Agent Trace calls the lines of `file` that `turn` wrote, if it wrote any.
fn conversation(file: &File, turn: &Interaction) -> Option<Value> {
    /// The most that the format's schema allows.
    const MAX_MODEL_CHARS: usize = 250;
    let mut ranges = Vec::new();
    for range in file.agent_ranges() {
        // The schema counts from 1, and anyone can write a note that does not.
        if range.interaction == turn.id && range.start > 0 {
            ranges.push(json!({"start_line": range.start, "end_line": range.end}));
        }
    }
    if ranges.is_empty() {
        return None;
    }
    let mut contributor = json!({"type": "ai"});
    if let Some(model) = &turn.model {
        let name = agents::qualified_model(model);
        let name: String = name.chars().take(MAX_MODEL_CHARS).collect();
        contributor["model_id"] = name.into();
    }
    Some(json!({"contributor": contributor, "ranges": ranges}))
}

/// A UUID of version 8, made from the commit, so that an export can be repeated.
fn record_id(commit: &Commit) -> String {
    let hex = blake3::hash(commit.id.to_string().as_bytes()).to_hex();
    format!(
        "{}-{}-8{}-8{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[12..15],
        &hex[15..18],
        &hex[18..30]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_formula_starts_after_any_separator() {
        assert_eq!(
            without_formulas("=a;=b;\" @c\n- d\t+e; f-g"),
            "'=a;'=b;'\" @c\n'- d\t'+e; f-g"
        );
    }
}
