//! The log of searches, which stays on this machine, and what it says about each set of settings.

use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::params;
use serde::Serialize;

use super::database::{self, rows};
use super::rank::Weights;
use super::recall::Recall;
use super::store::Memories;
use crate::base::error::hint;
use crate::base::json::Value;
use crate::base::words::one_line;

const KEPT: i64 = 5_000;
const MISSES_SHOWN: usize = 10;
/// Fewer searches than this say nothing about the settings.
const ENOUGH: usize = 10;
const NOTABLE_DROP: f64 = 0.1;

/// How well some searches went.
#[derive(Default, Serialize)]
pub struct Figures {
    /// How many there were.
    pub queries: usize,
    /// The share whose first hit was right.
    pub hit_rate_at_1: f64,
    /// The share with a right hit among the first three.
    pub hit_rate_at_3: f64,
    /// The mean of one over the rank of the first right hit.
    pub mrr: f64,
    /// The median time of a search.
    pub milliseconds: f64,
    /// The queries that most often had no right hit among the first three.
    pub misses: Vec<String>,
}

impl Figures {
    /// From each search's query, the rank of its first right hit, and its time.
    pub(super) fn of(mut searches: Vec<(String, Option<u32>, f64)>) -> Self {
        let mean = |of: &dyn Fn(u32) -> f64| {
            searches
                .iter()
                .filter_map(|search| search.1)
                .map(of)
                .fold(0.0, |sum, one| sum + one)
                / searches.len().max(1) as f64
        };
        let within = |first: u32| mean(&|rank| f64::from(u8::from(rank <= first)));
        let hit_rate_at_1 = within(1);
        let hit_rate_at_3 = within(3);
        let mrr = mean(&|rank| 1.0 / f64::from(rank.max(1)));
        let mut missed = std::collections::BTreeMap::<String, usize>::new();
        for search in searches
            .iter()
            .filter(|search| search.1.is_none_or(|rank| rank > 3))
        {
            *missed.entry(search.0.clone()).or_default() += 1;
        }
        let mut misses: Vec<String> = missed.keys().cloned().collect();
        misses.sort_by_key(|query| std::cmp::Reverse(missed[query]));
        misses.truncate(MISSES_SHOWN);
        searches.sort_by(|a, b| a.2.total_cmp(&b.2));
        let milliseconds = searches
            .get(searches.len() / 2)
            .map_or(0.0, |search| search.2);
        Figures {
            queries: searches.len(),
            hit_rate_at_1,
            hit_rate_at_3,
            mrr,
            milliseconds,
            misses,
        }
    }
}

impl Memories<'_> {
    pub(super) fn log(
        &self,
        weights: &Weights,
        query: &str,
        first_relevant: Option<usize>,
        took: Duration,
    ) -> Result<()> {
        let query = one_line(&self.redactor.redact(query), 300);
        let rank = first_relevant.map(|at| at as i64 + 1);
        let values = params![
            self.project,
            serde_json::to_string(weights)?,
            query,
            rank,
            took.as_secs_f64() * 1e3
        ];
        self.db
            .execute("INSERT INTO retrievals VALUES (?, ?, ?, ?, ?)", values)?;
        self.db.execute(
            "DELETE FROM retrievals WHERE rowid <= last_insert_rowid() - ?",
            [KEPT],
        )?;
        Ok(())
    }

    /// The figures of this project's searches, under some `settings` or all.
    pub fn figures(&self, settings: Option<&str>) -> Result<Figures> {
        let sql = "SELECT query, rank, milliseconds FROM retrievals
            WHERE project = ?1 AND (?2 IS NULL OR settings = ?2)";
        Ok(Figures::of(rows(
            &self.db,
            sql,
            params![self.project, settings],
        )?))
    }
}

impl Recall<'_> {
    /// Gives the present settings a name.
    pub fn snapshot(&self, name: &str) -> Result<()> {
        database::set(
            &self.memories.db,
            &format!("snapshot {name}"),
            &serde_json::to_string(&self.weights)?,
        )
    }

    /// The settings of that name, or the present ones, and the figures of the searches under them.
    pub fn under(&self, snapshot: Option<&str>) -> Result<(Value, Figures)> {
        let named = |name| {
            let found = database::get(&self.memories.db, &format!("snapshot {name}"))?;
            found
                .with_context(|| format!("there is no snapshot `{name}`"))
                .context(hint("`memory eval snapshot NAME` makes one"))
        };
        let settings = snapshot.map_or_else(|| Ok(serde_json::to_string(&self.weights)?), named)?;
        Ok((
            serde_json::from_str(&settings)?,
            self.memories.figures(Some(&settings))?,
        ))
    }

    /// The hit rates under the settings before and now, if the second is notably lower.
    pub(super) fn decline(&self) -> Result<Option<(f64, f64)>> {
        let memories = &self.memories;
        let settings = serde_json::to_string(&self.weights)?;
        let sql = "SELECT settings FROM retrievals WHERE project = ? AND settings != ? ORDER BY rowid DESC LIMIT 1";
        let Some((earlier,)) =
            rows::<(String,)>(&memories.db, sql, [&memories.project, &settings])?.pop()
        else {
            return Ok(None);
        };
        let [before, now] = [
            memories.figures(Some(&earlier))?,
            memories.figures(Some(&settings))?,
        ];
        let is_worse = before.queries.min(now.queries) >= ENOUGH
            && now.hit_rate_at_3 < before.hit_rate_at_3 - NOTABLE_DROP;
        Ok(is_worse.then_some((before.hit_rate_at_3, now.hit_rate_at_3)))
    }
}
