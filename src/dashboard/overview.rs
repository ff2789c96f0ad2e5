//! The sums on the dashboard's first page, for each period. All of them are those of `stats`.

use std::ops::RangeInclusive;

use anyhow::Result;
use foldhash::HashMap;
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::json;

use super::chart::{self, Bar};
use super::row::dollars;
use crate::base::json::Value;
use crate::base::{clock, error};
use crate::explain::{self, By, Reader, Row, Slice, Stats};
use crate::repo::{Oid, Repo};

/// The tables, each with the name that addresses and the page have for it.
const TABLES: [(By, &str); 4] = [
    (By::Agent, "agent"),
    (By::Model, "model"),
    (By::Author, "author"),
    (By::Path, "path"),
];
/// The periods that end today: the key, the name and the number of days.
const RECENT: [(&str, &str, i32); 4] = [
    ("week", "7 days", 7),
    ("month", "30 days", 30),
    ("quarter", "90 days", 90),
    ("year", "365 days", 365),
];
/// The first view has so many rows of a table. The rest are a piece of their own.
const ROWS_AT_FIRST: usize = 6;

/// Some days, and what `stats` says of them.
pub(super) struct Period {
    pub key: &'static str,
    name: &'static str,
    /// All time has none.
    pub days: Option<RangeInclusive<Date>>,
    stats: Stats,
}

pub(super) struct Overview {
    /// All time comes last.
    pub periods: Vec<Period>,
    today: Date,
}

/// The day that it is here.
pub(super) fn today() -> Date {
    TimeZone::system().to_datetime(clock::now()).date()
}

impl Overview {
    pub(super) fn new(repo: &Repo, reader: &Reader<'_>) -> Result<Self> {
        let today = today();
        let mut periods = Vec::new();
        for (key, name, length) in RECENT {
            periods.push(Period {
                key,
                name,
                days: Some(today.saturating_sub((length - 1).days())..=today),
                stats: Stats::default(),
            });
        }
        periods.push(Period {
            key: "all",
            name: "All time",
            days: None,
            stats: Stats::default(),
        });
        let slices = periods.iter().map(Period::slice).collect();
        let history = repo.parse_revisions(&[""; 0])?;
        let (all_stats, warnings) = explain::stats_of_slices(reader, &history, slices, true)?;
        for warning in warnings {
            log::warn!("a commit is in no sum: {}", error::causes(&warning));
        }
        for (period, stats) in periods.iter_mut().zip(all_stats) {
            period.stats = stats;
        }
        Ok(Overview { periods, today })
    }

    fn all_time(&self) -> impl Iterator<Item = &Stats> {
        self.periods.last().map(|period| &period.stats).into_iter()
    }

    /// Whether any commit of `HEAD` has a note.
    pub(super) fn has_notes(&self) -> bool {
        self.all_time().any(|stats| stats.noted_commits > 0)
    }

    /// The agents' lines that `HEAD` still has, by the key of a commit or of a file.
    pub(super) fn surviving(&self, by: By) -> HashMap<&str, u64> {
        let rows = self.all_time().flat_map(|stats| rows(stats, by));
        rows.map(|row| (row.key.as_str(), row.surviving.unwrap_or(0)))
            .collect()
    }

    /// For each commit, the figures that it counts in. A figure leads to the commits with its
    /// facet, so that list is the very one that was added up.
    pub(super) fn facets(&self) -> HashMap<Oid, Vec<String>> {
        let mut facets: HashMap<Oid, Vec<String>> = HashMap::default();
        let mut mark = |row: &Row, facet: String| {
            for &commit in &row.commit_ids {
                facets.entry(commit).or_default().push(facet.clone());
            }
        };
        for stats in self.all_time() {
            mark(&stats.total, "with:counted".to_owned());
            for (by, name) in TABLES {
                for row in rows(stats, by) {
                    mark(row, format!("{name}:{}", row.key));
                }
            }
            for row in rows(stats, By::Commit) {
                for (has, name) in [
                    (row.unsure > 0, "unsure"),
                    (row.surviving > Some(0), "surviving"),
                    (row.usage.is_some(), "tokens"),
                ] {
                    if has {
                        mark(row, format!("with:{name}"));
                    }
                }
            }
        }
        facets
    }

    pub(super) fn period(&self, key: &str) -> Option<&Period> {
        self.periods.iter().find(|period| period.key == key)
    }

    /// The periods that there are to choose from.
    pub(super) fn choices(&self) -> Value {
        let periods = self.periods.iter();
        periods
            .map(|period| json!({"key": period.key, "name": period.name}))
            .collect()
    }

    /// The overview of `period`, in which so many `sessions` were last active.
    pub(super) fn summary(&self, period: &Period, sessions: usize) -> Value {
        let stats = &period.stats;
        let days: Vec<Bar> = rows(stats, By::Day).filter_map(bar_of_day).collect();
        json!({
            "from": period.days.as_ref().map(RangeInclusive::start),
            "to": period.days.as_ref().map(RangeInclusive::end),
            "total": sums(&stats.total),
            "noted": stats.noted_commits,
            "unnoted": stats.unnoted_commits,
            "uncounted": stats.uncounted_commits,
            "sessions": sessions,
            "chart": chart::chart(&days, period.days.as_ref(), self.today),
            "tables": period.tables(ROWS_AT_FIRST),
        })
    }
}

impl Period {
    fn slice(&self) -> Slice {
        let mut by = vec![By::Day];
        by.extend(TABLES.map(|(by, _)| by));
        // A commit's figures and a file's are the same in any period.
        if self.days.is_none() {
            by.extend([By::Commit, By::File]);
        }
        Slice {
            by,
            days: self.days.clone(),
        }
    }

    /// Each table with its first `limit` rows, and how many it has.
    pub(super) fn tables(&self, limit: usize) -> Value {
        let mut tables = json!({});
        for (by, name) in TABLES {
            let mut all: Vec<&Row> = rows(&self.stats, by).collect();
            // Where notes count no lines by file, the busiest paths still come first.
            all.sort_by_key(|row| std::cmp::Reverse((row.ai_added, row.commits)));
            let first: Value = all.iter().copied().take(limit).map(sums).collect();
            tables[name] = json!({"count": all.len(), "rows": first});
        }
        tables
    }
}

fn rows(stats: &Stats, by: By) -> impl Iterator<Item = &Row> {
    stats.rows.iter().filter(move |row| row.by == Some(by))
}

/// `row` as `stats --json` has it, with its cost as `stats` prints it.
fn sums(row: &Row) -> Value {
    let mut sums = json!(row);
    sums["dollars"] = json!(dollars(row.cost()));
    sums
}

fn bar_of_day(row: &Row) -> Option<Bar> {
    let day = match row.key.parse() {
        Ok(day) => day,
        Err(error) => {
            log::warn!("the day {} is not in the chart: {error}", row.key);
            return None;
        }
    };
    Some(Bar {
        from: day,
        to: day,
        commits: row.commits,
        ai_added: row.ai_added,
        total_added: row.total_added,
        unsure: row.unsure,
    })
}
