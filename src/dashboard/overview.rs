//! The sums on the dashboard's first page. Their size does not grow with the history.

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;
use serde_json::json;

use crate::base::json::Value;
use crate::explain::{self, By, Reader, Row};
use crate::repo::Repo;

const MAX_BARS: i32 = 60;
const ROWS_PER_TABLE: usize = 6;

pub(super) fn of(repo: &Repo, reader: &Reader<'_>) -> Result<Value> {
    let all = [By::Agent, By::Model, By::Author, By::Path, By::Day];
    let (stats, _) = explain::stats(reader, &repo.parse_revisions(&[""; 0])?, &all, false)?;
    let rows = |by| stats.rows.iter().filter(move |row| row.by == Some(by));
    let table = |by| {
        rows(by)
            .filter(|row| by != By::Path || row.ai_added > 0)
            .take(ROWS_PER_TABLE)
            .collect::<Vec<_>>()
    };
    let folder = repo
        .root()
        .unwrap_or(repo.common_dir())
        .file_name()
        .unwrap_or_default();
    let (days, timeline) = timeline(rows(By::Day));
    Ok(json!({
        "name": repo.remote_site("origin").map_or(folder.to_string_lossy().into_owned(), |(_, path)| path),
        "total": stats.total,
        "noted": stats.noted_commits,
        "uncounted": stats.uncounted_commits,
        "days": days,
        "timeline": timeline,
        "by": {"agent": table(By::Agent), "model": table(By::Model), "author": table(By::Author), "path": table(By::Path)},
    }))
}

/// Joins days into bars of equal length. Returns that length, and each bar's first day and lines.
fn timeline<'a>(rows: impl Iterator<Item = &'a Row>) -> (i32, Vec<Value>) {
    let days: Vec<(Date, &Row)> = rows
        .filter_map(|row| Some((row.key.parse().ok()?, row)))
        .collect();
    let Some((&(first, _), &(last, _))) = days.first().zip(days.last()) else {
        return (1, Vec::new());
    };
    let since = |day: Date| (day - first).get_days();
    let needed = since(last) / MAX_BARS + 1;
    let length = [1, 2, 3, 7, 14, 30]
        .into_iter()
        .find(|&length| length >= needed)
        .unwrap_or(needed);
    let bar = |at: i32| {
        let rows = || {
            days.iter()
                .filter(|(day, _)| since(*day) / length == at)
                .map(|(_, row)| row)
        };
        json!({
            "date": first.saturating_add((at * length).days()),
            "ai": rows().map(|row| row.ai_added).sum::<u64>(),
            "total": rows().map(|row| row.total_added).sum::<u64>(),
        })
    };
    (length, (0..=since(last) / length).map(bar).collect())
}
