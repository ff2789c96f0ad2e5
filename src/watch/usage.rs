//! Adds up the tokens in all transcripts on this machine.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use foldhash::HashMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;

use super::meter::{Meter, Response, Sum};
use crate::agents::{self, Files, Transcripts};
use crate::explain::{Filter, Reader};
use crate::repo::{Repo, Settings};

/// What the rows are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    /// Days, in the user's zone.
    Day,
    /// Sessions, each with its subagents.
    Session,
    /// Models.
    Model,
    /// The folders that sessions started in.
    Project,
    /// The commits of this repository, by their notes.
    Commit,
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text {
            "day" => By::Day,
            "session" => By::Session,
            "model" => By::Model,
            "project" => By::Project,
            "commit" => By::Commit,
            _ => return Err("it must be day, session, model, project or commit"),
        })
    }
}

/// The tokens of one key.
#[derive(Serialize)]
pub struct Row {
    /// The key.
    pub key: String,
    /// Its tokens.
    #[serde(flatten)]
    pub sum: Sum,
}

/// The answer of [`usage`].
#[derive(Default, Serialize)]
pub struct Totals {
    /// The parts.
    pub rows: Vec<Row>,
    /// All of it.
    pub total: Sum,
    /// Why some transcripts could not be read.
    #[serde(skip)]
    pub warnings: Vec<anyhow::Error>,
}

/// Adds up the responses from the second `since` on.
pub fn usage(repo: Option<&Repo>, by: By, since: Option<i64>) -> Result<Totals> {
    let settings = Settings::of(repo);
    let mut totals = Totals::default();
    if by == By::Commit {
        return of_commits(
            repo.context("--by commit needs a repository")?,
            since,
            &settings,
        );
    }
    let is_recent = |path: &Path| {
        let modified = std::fs::metadata(path)
            .and_then(|meta| meta.modified())
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok());
        since
            .zip(modified)
            .is_none_or(|(since, modified)| modified.as_second() >= since)
    };
    let zone = TimeZone::system();
    let mut rows = BTreeMap::<String, Sum>::new();
    for transcripts in agents::ALL.iter().filter_map(|agent| agent.transcripts()) {
        let sessions = transcripts.sessions();
        let files = sessions
            .iter()
            .flat_map(|files| files.paths.iter().map(move |path| (path, files)));
        // An old file is still needed where a new one can begin with a copy of its counts.
        let files: Vec<_> = files
            .filter(|(path, _)| !transcripts.has_unique_ids || is_recent(path))
            .collect();
        let mut meters = Vec::new();
        for meter in files
            .par_iter()
            .map(|(path, files)| measure(&transcripts, path, files))
            .collect::<Vec<_>>()
        {
            meters.extend(meter.map_err(|error| totals.warnings.push(error)));
        }
        // A resumed session repeats its past, and a copy may be of a response that had not ended.
        let mut best: HashMap<u64, (usize, &Response)> = HashMap::default();
        for (at, (key, response)) in meters
            .iter()
            .enumerate()
            .flat_map(|(at, (_, all))| all.iter().map(move |one| (at, one)))
        {
            let known = best.entry(*key).or_insert((at, response));
            if response.tokens().output > known.1.tokens().output {
                *known = (at, response);
            }
        }
        for (at, (meter, responses)) in meters.iter().enumerate() {
            let prices = meter.prices(&settings)?;
            for (key, response) in responses {
                if best[key].0 != at
                    || response.is_copy(|key| best.contains_key(&key))
                    || since.is_some_and(|since| response.second < since)
                {
                    continue;
                }
                let day = || {
                    zone.to_datetime(Timestamp::from_second(response.second).unwrap_or_default())
                        .date()
                };
                let key = match by {
                    By::Day => Some(day().to_string()),
                    By::Model => meter.models.get(usize::from(response.model)).cloned(),
                    By::Project => meter.cwd.clone(),
                    By::Session | By::Commit => meter.parent.clone().or(meter.session.clone()),
                };
                rows.entry(key.unwrap_or_else(|| "unknown".to_owned()))
                    .or_default()
                    .add_response(response, &prices);
                totals.total.add_response(response, &prices);
            }
        }
    }
    totals.rows = rows
        .into_iter()
        .map(|(key, sum)| Row { key, sum })
        .collect();
    totals
        .rows
        .sort_by_key(|row| std::cmp::Reverse(if by == By::Day { 0 } else { row.sum.total() }));
    Ok(totals)
}

fn measure(
    transcripts: &Transcripts,
    path: &Path,
    session: &Files,
) -> Result<(Meter, Vec<(u64, Response)>)> {
    let mut meter = Meter::new(transcripts.has_unique_ids);
    meter.cwd = session.cwd.as_ref().map(|cwd| cwd.display().to_string());
    transcripts.counts(path, |time, record| meter.add(time, &record))?;
    // A subagent's own transcript need not say whose it is.
    if meter.parent.is_none() && session.paths.first().is_some_and(|own| own != path) {
        meter.parent = transcripts.head(session)?.id;
    }
    let responses = std::mem::take(&mut meter.responses).into_iter().collect();
    Ok((meter, responses))
}

/// A turn that is in several commits counts for the first.
fn of_commits(repo: &Repo, since: Option<i64>, settings: &Settings) -> Result<Totals> {
    let mut totals = Totals::default();
    let mut turns = HashMap::default();
    let mut commits = Vec::new();
    Reader::open(repo)?.each(
        &repo.parse_revisions(&[""; 0])?,
        &Filter {
            since,
            ..Filter::default()
        },
        |noted| {
            for turn in noted
                .readable()
                .into_iter()
                .flat_map(|note| note.whole_interactions())
            {
                turns.extend(
                    turn.usage
                        .map(|usage| (turn.id, (commits.len(), usage, turn.model))),
                );
            }
            commits.push((noted.commit.id, None::<Sum>));
            totals.warnings.extend(noted.note.err());
            Ok(())
        },
    )?;
    for (at, usage, model) in turns.into_values() {
        let price = settings.get(&format!("{}.price", model.unwrap_or_default()))?;
        for sum in [commits[at].1.get_or_insert_default(), &mut totals.total] {
            sum.add(usage, None, price);
        }
    }
    totals.rows = commits
        .into_iter()
        .rev()
        .filter_map(|(id, sum)| {
            Some(Row {
                key: id.to_string(),
                sum: sum?,
            })
        })
        .collect();
    Ok(totals)
}
