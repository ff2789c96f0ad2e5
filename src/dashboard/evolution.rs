//! The evolution of one line, as `log -L` tells it. Each takes a run of git, so only the server has
//! these. Its notes are not filtered.

use anyhow::{Context, Result};
use serde_json::json;

use super::story::Source;
use crate::base::json::Value;
use crate::explain::{self, Filter};
use crate::repo::{Revisions, Sought};

/// The page says so where a line has changed more often than this.
const MOST_CHAPTERS: usize = 50;

/// The evolution of the line that `place` names: `COMMIT/NUMBER/PATH`, with the path escaped as in
/// a URL.
pub(super) fn of_line(source: &Source<'_>, place: &str) -> Result<Value> {
    let [commit, number, path] = place.splitn(3, '/').collect::<Vec<_>>()[..] else {
        anyhow::bail!("no line is named");
    };
    let number: usize = number.parse().context("the line is not a number")?;
    let path = percent_encoding::percent_decode_str(path).decode_utf8()?;
    let sought = Sought::Lines(vec![format!("{number},{number}:{path}")]);
    let revisions = Revisions::between(None, source.repo.parse_commit(commit)?);
    let filter = Filter {
        limit: Some(MOST_CHAPTERS + 1),
        ..Filter::default()
    };
    let mut chapters = Vec::new();
    explain::evolution(source.reader, &sought, &revisions, &filter, |chapter| {
        let mut parts = Vec::new();
        for part in &chapter.parts {
            parts.push(json!({
                "maker": part.maker,
                "agent": part.turn.as_ref().and_then(|turn| turn.agent.as_ref()),
                "reason": part.reason.as_ref().map(ToString::to_string),
                "files": part.files,
            }));
        }
        chapters.push(json!({"commit": source.mention(&chapter.noted.commit), "parts": parts}));
        Ok(())
    })?;
    let is_cut = chapters.len() > MOST_CHAPTERS;
    chapters.truncate(MOST_CHAPTERS);
    Ok(json!({"chapters": chapters, "is_cut": is_cut}))
}
