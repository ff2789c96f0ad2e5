//! The log of searches, which stays on this machine, and what it says about each set of settings.
//!
//! Each search is logged with the settings that ranked it, as JSON. A *snapshot* is a name for one
//! such set. Nobody marks hits as right, so the first relevant hit stands in for the right one.

use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::params;
use serde::Serialize;

use super::database::{self, rows};
use super::figures::{Figures, Search};
use super::rank::Weights;
use super::store::Memories;
use crate::base::error::hint;
use crate::base::json::Value;
use crate::base::words::one_line;

/// How many searches the log keeps, of all projects together.
const MOST_KEPT: i64 = 5_000;
/// How many characters of a query are logged.
const LONGEST_QUERY: usize = 300;
/// Fewer searches than this say nothing about the settings.
const ENOUGH: usize = 10;
/// By how much the hit rate must fall for that to be reported.
const NOTABLE_DROP: f64 = 0.1;

/// A set of settings, and how the searches under it went.
#[derive(Serialize)]
pub struct Trial {
    /// The settings, as they were logged.
    pub settings: Value,
    /// The figures of this project's searches under them.
    pub figures: Figures,
}

/// A fall in the share of searches with a relevant hit among the first three.
pub(super) struct Decline {
    /// The share under the settings before the present ones.
    pub before: f64,
    pub now: f64,
}

/// Logs one search. `first_relevant` is the index of its first relevant hit, from 0.
pub(super) fn record(
    memories: &Memories<'_>,
    weights: &Weights,
    query: &str,
    first_relevant: Option<usize>,
    took: Duration,
) -> Result<()> {
    let settings = serde_json::to_string(weights)?;
    let query = one_line(&memories.redactor.redact(query), LONGEST_QUERY);
    let rank = first_relevant.map(|index| index as i64 + 1);
    let milliseconds = took.as_secs_f64() * 1e3;
    let values = params![memories.project, settings, query, rank, milliseconds];
    memories
        .db
        .execute("INSERT INTO retrievals VALUES (?, ?, ?, ?, ?)", values)?;
    let sql = "DELETE FROM retrievals WHERE rowid <= last_insert_rowid() - ?";
    memories.db.execute(sql, [MOST_KEPT])?;
    Ok(())
}

/// Returns the figures of this project's searches, under some `settings` or under all.
pub fn logged_figures(memories: &Memories<'_>, settings: Option<&str>) -> Result<Figures> {
    let sql = "SELECT query, rank, milliseconds FROM retrievals
        WHERE project = ?1 AND (?2 IS NULL OR settings = ?2)";
    let mut searches = Vec::new();
    for (query, rank, milliseconds) in rows(&memories.db, sql, params![memories.project, settings])?
    {
        searches.push(Search {
            query,
            rank,
            milliseconds,
        });
    }
    Ok(Figures::of(&searches))
}

/// Gives the settings in `weights` a name.
pub(super) fn save_snapshot(memories: &Memories<'_>, weights: &Weights, name: &str) -> Result<()> {
    database::set(
        &memories.db,
        &snapshot_key(name),
        &serde_json::to_string(weights)?,
    )
}

/// Returns how the searches went under the settings of `snapshot`, or else under `weights`.
pub(super) fn trial(
    memories: &Memories<'_>,
    weights: &Weights,
    snapshot: Option<&str>,
) -> Result<Trial> {
    let settings = match snapshot {
        Some(name) => database::get(&memories.db, &snapshot_key(name))?
            .with_context(|| format!("there is no snapshot `{name}`"))
            .context(hint("`memory eval snapshot NAME` makes one"))?,
        None => serde_json::to_string(weights)?,
    };
    Ok(Trial {
        settings: serde_json::from_str(&settings)?,
        figures: logged_figures(memories, Some(&settings))?,
    })
}

fn snapshot_key(name: &str) -> String {
    format!("snapshot {name}")
}

/// Returns the hit rates under the last other settings and under `weights`, if the second is
/// notably lower.
pub(super) fn decline(memories: &Memories<'_>, weights: &Weights) -> Result<Option<Decline>> {
    let settings = serde_json::to_string(weights)?;
    let sql = "SELECT settings FROM retrievals
        WHERE project = ? AND settings != ? ORDER BY rowid DESC LIMIT 1";
    let Some((earlier,)) =
        rows::<(String,)>(&memories.db, sql, [&memories.project, &settings])?.pop()
    else {
        return Ok(None);
    };
    let before = logged_figures(memories, Some(&earlier))?;
    let now = logged_figures(memories, Some(&settings))?;
    let has_enough = before.queries >= ENOUGH && now.queries >= ENOUGH;
    if has_enough && now.hit_rate_at_3 < before.hit_rate_at_3 - NOTABLE_DROP {
        return Ok(Some(Decline {
            before: before.hit_rate_at_3,
            now: now.hit_rate_at_3,
        }));
    }
    Ok(None)
}
