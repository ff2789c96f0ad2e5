//! Adds up tokens and dollars: those in all transcripts on this machine, or those in the notes of
//! some commits.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;

use super::meter::{Meter, Response, ResponseKey, Sum};
use crate::agents::{self, Files, Transcripts};
use crate::base::platform;
use crate::base::words::one_line;
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::explain::{Filter, Noted, Prices, Reader};
use crate::note::Interaction;
use crate::redact::Redactor;
use crate::repo::{Commit, Repo, Revisions};

/// How many characters of a prompt are a session's title.
const TITLE_LENGTH: usize = 120;

/// What each row of [`Totals`] stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    /// Days, in the user's zone.
    Day,
    /// Sessions, each with its subagents.
    Session,
    /// Models.
    Model,
    /// The folders that sessions started in. Only transcripts have them.
    Project,
    /// Commits. Only notes have them.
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

/// The tokens of one day, session, model, project or commit.
#[derive(Default, Serialize)]
pub struct Row {
    /// The date, id, name or path that the row stands for.
    pub key: String,
    /// What a key that is an id stands for: a commit's subject, or a session's first prompt.
    pub title: Option<String>,
    /// The row's tokens, and their cost.
    #[serde(flatten)]
    pub sum: Sum,
}

/// Rows, and their sum.
#[derive(Default, Serialize)]
pub struct Totals {
    /// The parts: days and commits oldest first, and others by size.
    pub rows: Vec<Row>,
    /// The sum of all rows.
    pub total: Sum,
    /// Why some transcripts or notes could not be read.
    #[serde(skip)]
    pub warnings: Vec<anyhow::Error>,
    /// The index of each key's row.
    #[serde(skip)]
    row_by_key: HashMap<String, usize>,
}

impl Totals {
    /// The row of `key`, which is made if there is none.
    fn row(&mut self, key: Option<String>) -> &mut Row {
        let key = key.unwrap_or_else(|| "unknown".to_owned());
        let index = *self
            .row_by_key
            .entry(key.clone())
            .or_insert(self.rows.len());
        if index == self.rows.len() {
            self.rows.push(Row {
                key,
                ..Row::default()
            });
        }
        &mut self.rows[index]
    }

    fn sorted(mut self, by: By) -> Self {
        if by != By::Commit {
            self.rows.sort_by(|a, b| a.key.cmp(&b.key));
        }
        if !matches!(by, By::Commit | By::Day) {
            self.rows
                .sort_by_key(|row| std::cmp::Reverse(row.sum.tokens.total()));
        }
        self
    }
}

/// One transcript, read.
struct Measured<'a> {
    session: &'a Files,
    meter: Meter,
    responses: Vec<(ResponseKey, Response)>,
}

/// Adds up the responses in all transcripts, from the second `since` on.
pub fn usage_in_transcripts(prices: &Prices, by: By, since: Option<i64>) -> Result<Totals> {
    let mut totals = Totals::default();
    for transcripts in agents::ALL.iter().filter_map(|agent| agent.transcripts()) {
        let sessions = transcripts.sessions();
        let mut files = Vec::new();
        for session in &sessions {
            for path in &session.paths {
                // An old file is still needed where a new one can begin with a copy of its counts.
                if !transcripts.has_unique_ids || has_changed_since(path, since) {
                    files.push((path, session));
                }
            }
        }
        let results: Vec<Result<Measured<'_>>> = files
            .par_iter()
            .map(|(path, session)| measure(&transcripts, path, session))
            .collect();
        let mut measured = Vec::new();
        for result in results {
            match result {
                Ok(one) => measured.push(one),
                Err(error) => totals.warnings.push(error),
            }
        }
        add_responses(&mut totals, &measured, prices, by, since)?;
        if by == By::Session {
            add_titles(&mut totals, &transcripts, &measured);
        }
    }
    Ok(totals.sorted(by))
}

/// Whether the file at `path` may have been written at or after the second `since`.
fn has_changed_since(path: &Path, since: Option<i64>) -> bool {
    let Some(since) = since else {
        return true;
    };
    // What is wrong with a file that has no time is reported when it is read.
    let Ok(modified) = std::fs::metadata(path).and_then(|meta| meta.modified()) else {
        return true;
    };
    Timestamp::try_from(modified).map_or(true, |modified| modified.as_second() >= since)
}

fn measure<'a>(transcripts: &Transcripts, path: &Path, session: &'a Files) -> Result<Measured<'a>> {
    let mut meter = Meter::new(transcripts.has_unique_ids);
    meter.cwd = session.cwd.as_ref().map(|cwd| cwd.display().to_string());
    transcripts.counts(path, |time, record| meter.add(time, &record))?;
    // A subagent's own transcript need not say whose it is.
    if meter.parent.is_none() && session.paths.first().is_some_and(|own| own != path) {
        meter.parent = transcripts.head(session)?.id;
    }
    let responses = std::mem::take(&mut meter.responses).into_iter().collect();
    Ok(Measured {
        session,
        meter,
        responses,
    })
}

/// Adds each response of one agent's transcripts once.
fn add_responses(
    totals: &mut Totals,
    measured: &[Measured<'_>],
    prices: &Prices,
    by: By,
    since: Option<i64>,
) -> Result<()> {
    let fullest = fullest_copies(measured);
    let zone = TimeZone::system();
    for (index, one) in measured.iter().enumerate() {
        let meter = &one.meter;
        let set_prices = meter.prices(prices)?;
        for (key, response) in &one.responses {
            if fullest[key].transcript != index
                || response.is_copy(|key| fullest.contains_key(&key))
                || since.is_some_and(|since| response.second < since)
            {
                continue;
            }
            let row = match by {
                By::Day => Some(day_of(response.second, &zone)),
                By::Model => meter.models.get(usize::from(response.model)).cloned(),
                By::Project => meter.cwd.clone(),
                By::Session | By::Commit => meter.parent.clone().or(meter.session.clone()),
            };
            totals.row(row).sum.add_response(response, &set_prices);
            totals.total.add_response(response, &set_prices);
        }
    }
    Ok(())
}

/// Where a response has the most output.
struct Fullest {
    /// The index of that transcript among those that were measured.
    transcript: usize,
    output: u64,
}

/// Picks the copy of each response that counts.
///
/// A resumed session repeats its past, and a copy may be of a response that had not ended.
fn fullest_copies(measured: &[Measured<'_>]) -> HashMap<ResponseKey, Fullest> {
    let mut fullest: HashMap<ResponseKey, Fullest> = HashMap::default();
    for (transcript, one) in measured.iter().enumerate() {
        for (key, response) in &one.responses {
            let output = response.tokens().output;
            let known = fullest
                .entry(*key)
                .or_insert(Fullest { transcript, output });
            if output > known.output {
                *known = Fullest { transcript, output };
            }
        }
    }
    fullest
}

/// Gives the row of each session its first prompt.
fn add_titles(totals: &mut Totals, transcripts: &Transcripts, measured: &[Measured<'_>]) {
    let redactor = Redactor::new(platform::home().as_deref());
    let mut sessions = BTreeMap::new();
    for one in measured.iter().filter(|one| one.meter.parent.is_none()) {
        if let Some(id) = &one.meter.session
            && let Some(&index) = totals.row_by_key.get(id)
        {
            sessions.insert(index, one.session);
        }
    }
    for (index, session) in sessions {
        match transcripts.first_prompt(session) {
            Ok(prompt) => {
                let title = prompt.map(|prompt| one_line(&redactor.redact(&prompt), TITLE_LENGTH));
                totals.rows[index].title = title;
            }
            Err(error) => totals.warnings.push(error),
        }
    }
}

/// Returns the date of `second` in `zone`. A time that no calendar has goes to the start of 1970.
fn day_of(second: i64, zone: &TimeZone) -> String {
    let time = Timestamp::from_second(second).unwrap_or(Timestamp::UNIX_EPOCH);
    zone.to_datetime(time).date().to_string()
}

/// Adds up the turns in the notes of `revisions`, from the second `since` on. A turn that is in
/// several commits counts for the first.
pub fn usage_in_notes(
    repo: &Repo,
    revisions: &Revisions,
    by: By,
    since: Option<i64>,
) -> Result<Totals> {
    let prices = Prices::of(Some(repo));
    let zone = TimeZone::system();
    let mut totals = Totals::default();
    let mut newest_first = Vec::new();
    let filter = Filter {
        since,
        ..Filter::default()
    };
    Reader::open(repo)?.each(revisions, &filter, |Noted { commit, note }| {
        match note {
            Ok(Some(note)) => {
                for turn in note.whole_interactions().into_iter().rev() {
                    if let Some(tokens) = turn.usage {
                        let cost = prices.of_turn(&turn)?;
                        let spent = TurnUsage::new(&commit, &turn, by, &zone, tokens, cost);
                        newest_first.push((turn.id, spent));
                    }
                }
            }
            Ok(None) => {}
            Err(error) => totals.warnings.push(error),
        }
        Ok(())
    })?;

    let mut counted = HashSet::default();
    for (turn, spent) in newest_first.into_iter().rev() {
        if !counted.insert(turn) {
            continue;
        }
        let row = totals.row(spent.key);
        row.title = row.title.take().or(spent.title);
        row.sum.add(spent.tokens, spent.cost);
        totals.total.add(spent.tokens, spent.cost);
    }
    Ok(totals.sorted(by))
}

/// What one turn of a note adds, and to which row.
struct TurnUsage {
    key: Option<String>,
    title: Option<String>,
    tokens: Usage,
    cost: Cost,
}

impl TurnUsage {
    fn new(
        commit: &Commit,
        turn: &Interaction,
        by: By,
        zone: &TimeZone,
        tokens: Usage,
        cost: Cost,
    ) -> Self {
        let (key, title) = match by {
            By::Commit => (Some(commit.id.to_string()), Some(commit.subject())),
            By::Session => {
                let title = one_line(turn.shown_prompt(), TITLE_LENGTH);
                (turn.session_id.clone(), Some(title))
            }
            By::Day => {
                let second = turn
                    .time()
                    .map_or(commit.author.seconds, Timestamp::as_second);
                (Some(day_of(second, zone)), None)
            }
            By::Model => (turn.model.clone(), None),
            By::Project => (None, None),
        };
        TurnUsage {
            key,
            title,
            tokens,
            cost,
        }
    }
}
