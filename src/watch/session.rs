//! One session on the board: its transcripts, its telemetry, and what they have said.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::activity::Activity;
use super::meter::{Meter, ResponseKey, Sum};
use super::otlp::{Report, Signal};
use super::tail::{Growth, Tail};
use super::view::{Source, View};
use crate::agents::{Agent, Record, Transcripts};
use crate::base::{clock, files};
use crate::capture::Hooked;
use crate::explain::Prices;
use crate::redact::Redactor;
use crate::repo::Repo;

/// A line that is no older than this when it is read has only just happened.
const FRESH: Duration = Duration::from_secs(5);

/// A session that is under way.
pub(super) struct Session {
    pub agent: &'static dyn Agent,
    /// The agent's id for the session, once a record has given it.
    pub id: Option<String>,
    /// The folder that the session started in.
    pub cwd: Option<PathBuf>,
    /// The session's own transcript, and then its subagents'. There is none if only telemetry tells
    /// of it.
    pub tails: Vec<Tail>,
    pub telemetry: Option<Telemetry>,
    pub activity: Activity,
    /// What our hooks have seen of the session.
    pub hooked: Hooked,
    /// The latest view, unless the session is not to be shown.
    pub shown: Option<View>,
    /// Whether telemetry has come since that view.
    pub has_new_telemetry: bool,
}

/// The tokens that telemetry has told of. An agent may send the same ones as logs and as metrics,
/// so the two are counted apart, and only one is used.
#[derive(Default)]
pub(super) struct Telemetry {
    logs: Meter,
    metrics: Meter,
}

impl Telemetry {
    fn meter(&self) -> Option<&Meter> {
        [&self.logs, &self.metrics]
            .into_iter()
            .find(|meter| !meter.responses.is_empty())
    }
}

/// A line of a transcript.
pub(super) struct Line {
    pub time: Timestamp,
    pub records: Vec<Record>,
}

/// The tokens of a session.
#[derive(Default)]
pub(super) struct Spent {
    pub sum: Sum,
    /// How many of the output tokens were reasoning.
    pub reasoning: u64,
}

impl Spent {
    /// Adds the responses in `meter`, but for copies of those that `is_counted` elsewhere.
    fn add(
        &mut self,
        meter: &Meter,
        prices: &Prices,
        is_counted: &impl Fn(ResponseKey) -> bool,
    ) -> Result<()> {
        let prices = meter.prices(prices)?;
        for response in meter.responses.values() {
            if !response.is_copy(is_counted) {
                self.sum.add_response(response, &prices);
                self.reasoning += u64::from(response.reasoning);
            }
        }
        Ok(())
    }
}

impl Session {
    /// Makes a session of which nothing has been read.
    pub(super) fn new(agent: &'static dyn Agent) -> Self {
        Session {
            agent,
            id: None,
            cwd: None,
            tails: Vec::new(),
            telemetry: None,
            activity: Activity::default(),
            hooked: Hooked::default(),
            shown: None,
            has_new_telemetry: false,
        }
    }

    pub(super) fn has_transcript(&self) -> bool {
        !self.tails.is_empty()
    }

    /// Returns the path of the session's own transcript.
    pub(super) fn own_transcript(&self) -> Option<&PathBuf> {
        Some(&self.tails.first()?.path)
    }

    /// Whether `path` is the transcript of the session, or of one of its subagents.
    pub(super) fn follows(&self, path: &Path) -> bool {
        self.tails.iter().any(|tail| tail.path == path)
    }

    /// Returns the id of the session that this one was forked from, or is a subagent of.
    pub(super) fn parent(&self) -> Option<&String> {
        self.tails.first()?.meter.parent.as_ref()
    }

    /// Whether one of the session's transcripts has the response with `key`.
    pub(super) fn has_response(&self, key: ResponseKey) -> bool {
        self.tails
            .iter()
            .any(|tail| tail.meter.responses.contains_key(&key))
    }

    /// Returns the most that has happened to any of the transcripts since they were read.
    pub(super) fn growth(&self) -> Growth {
        self.tails
            .iter()
            .map(Tail::growth)
            .max()
            .unwrap_or(Growth::None)
    }

    /// Forgets what the transcripts have said, so that they are read from their starts.
    pub(super) fn rewind(&mut self, transcripts: &Transcripts) {
        for tail in &mut self.tails {
            *tail = Tail::new(tail.path.clone(), transcripts);
        }
        self.activity = Activity::default();
    }

    /// Reads the new lines of all transcripts.
    ///
    /// If `is_live`, the session's own lines of the last moments are returned, and not added to its
    /// activity. The caller adds them one at a time, to see each state that they pass through.
    pub(super) fn read(
        &mut self,
        transcripts: &Transcripts,
        redactor: &Redactor,
        is_live: bool,
    ) -> Vec<Line> {
        let mut fresh = Vec::new();
        let Some((own, subagents)) = self.tails.split_first_mut() else {
            return fresh;
        };
        let fresh_since = clock::now() - FRESH;
        own.read(transcripts, |time, records| {
            // Once a line is held back, so are all after it, to keep them in order.
            if is_live && (time > fresh_since || !fresh.is_empty()) {
                fresh.push(Line { time, records });
            } else {
                self.activity.add(time, records, redactor);
            }
        });
        for tail in subagents {
            tail.read(transcripts, |time, _| self.activity.add_subagent_line(time));
        }
        fresh
    }

    /// Takes the id and the folder from what has been read of the session's own transcript.
    pub(super) fn identify(&mut self) {
        let Some(own) = self.tails.first() else {
            return;
        };
        self.id.clone_from(&own.meter.session);
        if self.cwd.is_none()
            && let Some(cwd) = &own.meter.cwd
        {
            self.cwd = Some(files::resolve(Path::new(cwd)));
        }
    }

    /// Reads what the hooks have seen, and returns whether that has changed.
    pub(super) fn read_hooks(&mut self) -> bool {
        let before = self.hooked;
        self.hooked = match &self.id {
            Some(id) if self.agent.habits().reports_waiting => Hooked::of(id),
            _ => Hooked::default(),
        };
        self.hooked != before
    }

    pub(super) fn add_report(&mut self, report: Report, redactor: &Redactor) {
        self.has_new_telemetry = true;
        let telemetry = self.telemetry.get_or_insert_default();
        let meter = match report.signal {
            Signal::Log => &mut telemetry.logs,
            Signal::Metric => &mut telemetry.metrics,
        };
        for record in &report.records {
            meter.add(report.time, record);
        }
        // A transcript says more about the state than telemetry does.
        if self.has_transcript() {
            return;
        }
        let mut records = report.records;
        if report.signal == Signal::Metric {
            // A metric sums many requests, so it does not give the size of the context.
            records.retain(|record| !matches!(record, Record::Usage(_)));
        }
        // That a report came shows that the session is at work.
        records.push(Record::Thinking);
        self.activity.add(report.time, records, redactor);
    }

    /// Adds up the session's tokens, but for copies of responses that `is_counted` elsewhere.
    pub(super) fn spent(
        &self,
        prices: &Prices,
        is_counted: impl Fn(ResponseKey) -> bool,
    ) -> Result<Spent> {
        let mut spent = Spent::default();
        for tail in &self.tails {
            spent.add(&tail.meter, prices, &is_counted)?;
        }
        let Some(meter) = self.telemetry.as_ref().and_then(Telemetry::meter) else {
            return Ok(spent);
        };
        let mut reported = Spent::default();
        reported.add(meter, prices, &is_counted)?;
        if !self.has_transcript() {
            return Ok(reported);
        }
        // The agent's own figure for the cost is the better, unless telemetry began in the middle
        // of the session.
        let has_every_cost = meter
            .responses
            .values()
            .all(|response| response.is_cost_told);
        if has_every_cost && reported.sum.tokens.total() >= spent.sum.tokens.total() {
            spent.sum.set_cost(reported.sum.cost());
        }
        Ok(spent)
    }

    /// Returns the branch that the transcript names, or else the one in the session's folder.
    pub(super) fn branch(&self) -> Option<String> {
        if let Some(branch) = &self.activity.branch {
            return Some(branch.clone());
        }
        let root = Repo::root_above(self.cwd.as_ref()?)?;
        match Repo::open(root) {
            Ok(repo) => repo.branch(),
            Err(error) => {
                log::debug!("the branch in {} is not known: {error:#}", root.display());
                None
            }
        }
    }

    pub(super) fn sources(&self) -> Vec<Source> {
        let mut sources = Vec::new();
        if self.has_transcript() {
            sources.push(Source::Transcript);
        }
        if self.hooked.is_hooked {
            sources.push(Source::Hooks);
        }
        if self.telemetry.is_some() {
            sources.push(Source::Otlp);
        }
        sources
    }
}
