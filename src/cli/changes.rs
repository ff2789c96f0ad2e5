//! Prints the parts of a diff, as text and as JSON.

use anyhow::Result;
use serde_json::json;

use super::render::count;
use super::ui::Ui;
use crate::base::json::Value;
use crate::explain::{Maker, Part};
use crate::note::{Interaction, Reason};
use crate::repo::{FileDiff, Side};

/// Prints the first `limit` lines of `files`, each file under its path and then `suffix`.
pub(super) fn print(ui: &mut Ui, files: &[FileDiff], suffix: &str, limit: usize) -> Result<()> {
    let mut room = limit;
    let mut left_out = 0;
    for file in files {
        if room > 0 {
            say!(ui, Strong: format!("    {}", file.path), Dim: suffix)?;
        }
        for (index, hunk) in file.hunks.iter().enumerate() {
            if index > 0 && room > 0 {
                say!(ui, Dim: format!("{:>9}", "⋮"))?;
            }
            let (shown, rest) = hunk.split_at(hunk.len().min(room));
            room -= shown.len();
            left_out += rest.len();
            for line in shown {
                let number = format!("{:9} ", line.number);
                match line.change {
                    Side::Added => say!(ui, Dim: number, Added: format!("+{}", line.text))?,
                    Side::Removed => say!(ui, Dim: number, Removed: format!("-{}", line.text))?,
                }
            }
        }
    }
    if left_out > 0 {
        say!(ui, Dim: format!("{:>9} {} more", "…", count(left_out, "line")))?;
    }
    Ok(())
}

/// Prints all of `part` after an empty line. Beside each path stands where it is, and how sure it
/// is whose lines these are.
pub(super) fn print_whole(ui: &mut Ui, part: &Part, place: &str) -> Result<()> {
    let doubt = match part.maker {
        Maker::Agent | Maker::Unknown => "",
        Maker::Moved => "  (only formatted or moved)",
        Maker::Related => "  (perhaps: the note names no lines)",
        Maker::Unsure => "  (unsure: changed while its command ran)",
        Maker::Person => "  (by a person)",
    };
    say!(ui)?;
    print(ui, &part.files, &format!("{place}{doubt}"), usize::MAX)
}

pub(super) fn to_json(part: &Part) -> Value {
    json!({
        "by": part.maker,
        "reason": part.reason.as_ref().map(Reason::to_string),
        "interaction": part.turn.as_ref().map(turn_to_json),
        "files": part.files,
    })
}

/// A turn, as the answers about lines give it.
pub(super) fn turn_to_json(turn: &Interaction) -> Value {
    json!({
        "id": Some(&turn.id).filter(|id| !id.is_empty()),
        "prompt": turn.prompt,
        "decisions": turn.decisions,
        "response": turn.response,
        "ended_early": turn.ended_early,
        "commands": turn.commands,
        "agent": turn.agent,
        "session_id": turn.session_id,
        "model": turn.model,
        "contexts": turn.contexts,
    })
}
