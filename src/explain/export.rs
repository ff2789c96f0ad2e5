//! Notes in the shapes that other tools read.

use serde_json::json;

use crate::agents;
use crate::base::json::Value;
use crate::note::{Interaction, Note, Spanned};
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

/// A row for each interaction. No cell starts in a way that a spreadsheet would run as a formula.
pub fn csv_rows(commit: &Commit, note: &Note) -> Vec<[String; 17]> {
    let number = |value: Option<u64>| value.map(|value| value.to_string()).unwrap_or_default();
    let has_lines = note.has_line_evidence();
    let row = |one: Interaction| {
        let ranges = note
            .files
            .iter()
            .flat_map(|file| file.ranges.iter().flatten())
            .filter(|range| range.interaction == one.id);
        let cells = [
            commit.id.to_string(),
            commit.author.format(RFC_3339),
            commit.author.name.clone(),
            commit.subject(),
            number(note.ratio().map(u64::from)),
            one.agent.clone().unwrap_or_default(),
            one.model.clone().unwrap_or_default(),
            one.session_id.clone().unwrap_or_default(),
            one.id.to_string(),
            one.selection
                .clone()
                .map(|selection| selection.source)
                .unwrap_or_default(),
            number(has_lines.then(|| ranges.map(|range| range.lines().len() as u64).sum())),
            number(one.usage.map(|usage| usage.input)),
            number(one.usage.map(|usage| usage.output)),
            number(one.usage.map(|usage| usage.cache_read)),
            number(one.usage.map(|usage| usage.cache_write)),
            one.prompt.clone(),
            one.response.clone().unwrap_or_default(),
        ];
        let is_formula = |cell: &str| {
            cell.starts_with(['\t', '\r'])
                || cell
                    .trim_start()
                    .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        };
        cells.map(|cell| {
            if is_formula(&cell) {
                format!("'{cell}")
            } else {
                cell
            }
        })
    };
    note.whole_interactions().into_iter().map(row).collect()
}

/// A record of Agent Trace 0.1.0. That format has lines and no prompts, so a note without ranges
/// has no files in it.
pub fn agent_trace(commit: &Commit, note: &Note) -> Value {
    let interactions = note.whole_interactions();
    let files = note
        .files
        .iter()
        .filter(|file| file.ai_added() > 0)
        .map(|file| {
            let conversations = interactions.iter().filter_map(|one| {
                let own = file
                    .ranges
                    .iter()
                    .flatten()
                    .filter(|range| range.interaction == one.id && range.start > 0);
                let ranges: Vec<Value> = own
                    .map(|range| json!({"start_line": range.start, "end_line": range.end}))
                    .collect();
                let mut contributor = json!({"type": "ai"});
                if let Some(model) = &one.model {
                    contributor["model_id"] = agents::qualified_model(model)
                        .chars()
                        .take(250)
                        .collect::<String>()
                        .into();
                }
                (!ranges.is_empty()).then(|| json!({"contributor": contributor, "ranges": ranges}))
            });
            json!({"path": file.path, "conversations": conversations.collect::<Vec<_>>()})
        });
    // A UUID of version 8, from the commit, so that an export can be repeated.
    let hex = blake3::hash(commit.id.to_string().as_bytes()).to_hex();
    json!({
        "version": "0.1.0",
        "id": format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30]),
        "timestamp": commit.committer.format(RFC_3339),
        "vcs": {"type": "git", "revision": commit.id},
        "tool": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        "files": files.collect::<Vec<_>>(),
    })
}
