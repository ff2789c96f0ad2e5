//! All sessions that are under way: finds their transcripts, and says what has changed.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use notify::{EventKind, RecursiveMode, Watcher};

use super::meter::{Meter, Sum};
use super::otlp::{self, Report};
use super::session::{Activity, State, Thresholds, View};
use super::tail::{Growth, Tail};
use crate::agents::{self, Agent, Files, Record, Transcripts};
use crate::base::clock;
use crate::base::{files, platform};
use crate::capture::Hooked;
use crate::explain::Prices;
use crate::redact::Redactor;
use crate::repo::{Repo, Settings};

/// How soon a state that depends only on the time is noticed.
const TICK: Duration = Duration::from_millis(100);
/// Notifications can be lost, and some file systems send none. So known files, and then folders,
/// are looked at too.
const POLL_FILES: Duration = Duration::from_secs(1);
const POLL_FOLDERS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(15)];
const DEFAULT_WINDOW: u64 = 200_000;

/// What ends a wait.
pub enum Wake {
    /// The system says that these files have changed.
    Files(Vec<PathBuf>),
    /// An agent has sent telemetry.
    Telemetry(Vec<Report>),
    /// The caller has something to do.
    Caller,
}

/// A session's new view.
pub struct Change {
    /// The view.
    pub view: View,
    /// The state that it had, if it was known.
    pub before: Option<State>,
}

impl Change {
    /// Whether its person should be told: it has just begun to wait, or finished.
    pub fn is_news(&self) -> bool {
        matches!(self.view.state, State::Waiting | State::Done)
            && self.before.is_some_and(|state| state != self.view.state)
    }
}

struct Session {
    agent: &'static dyn Agent,
    id: Option<String>,
    cwd: Option<PathBuf>,
    /// Its own transcript, and then its subagents'.
    tails: Vec<Tail>,
    /// What its logs and its metrics have counted.
    telemetry: Option<[Meter; 2]>,
    activity: Activity,
    hooked: Hooked,
    shown: Option<View>,
    /// Whether telemetry has come since that view.
    has_news: bool,
}

impl Session {
    fn new(
        agent: &'static dyn Agent,
        id: Option<String>,
        cwd: Option<PathBuf>,
        tails: Vec<Tail>,
    ) -> Self {
        Session {
            agent,
            id,
            cwd,
            tails,
            telemetry: None,
            activity: Activity::default(),
            hooked: Hooked::default(),
            shown: None,
            has_news: false,
        }
    }

    fn is_from(&self, path: &Path) -> bool {
        self.tails.first().is_some_and(|own| own.path == path)
    }
}

/// The sessions of one repository, or of the whole machine.
pub struct Board {
    sessions: Vec<Session>,
    sources: Vec<(&'static dyn Agent, Transcripts)>,
    roots: Option<Vec<PathBuf>>,
    settings: Settings,
    prices: Prices,
    after: Thresholds,
    redactor: Redactor,
    channel: (Sender<Wake>, Receiver<Wake>),
    watcher: Option<notify::RecommendedWatcher>,
    /// The folders that do not exist yet, or that the system will not watch.
    unwatched: Vec<PathBuf>,
    polled: [Instant; 2],
    changes: Vec<Change>,
    /// Whether what is read now has only just happened.
    is_live: bool,
}

impl Board {
    /// Reads the sessions in the work trees of `repo` or, with `all` or no repository, anywhere.
    pub fn new(repo: Option<&Repo>, all: bool) -> Result<Self> {
        let settings = Settings::of(repo);
        let mut board = Board {
            sessions: Vec::new(),
            sources: agents::ALL
                .iter()
                .filter_map(|&agent| Some((agent, agent.transcripts()?)))
                .collect(),
            roots: repo.filter(|_| !all).map(Repo::worktrees),
            after: Thresholds::of(&settings)?,
            prices: Prices::of(repo),
            settings,
            redactor: Redactor::new(platform::home().as_deref()),
            channel: mpsc::channel(),
            watcher: None,
            unwatched: Vec::new(),
            polled: [Instant::now(); 2],
            changes: Vec::new(),
            is_live: false,
        };
        board.refresh()?;
        board.is_live = true;
        Ok(board)
    }

    /// Asks the system to say when transcripts change.
    pub fn subscribe(&mut self) {
        let sender = self.waker();
        let deliver = move |event: notify::Result<notify::Event>| {
            let changed = event
                .ok()
                .filter(|event| !matches!(event.kind, EventKind::Access(_)));
            changed.map(|event| sender.send(Wake::Files(event.paths)));
        };
        self.watcher = notify::recommended_watcher(deliver).ok();
        self.unwatched = self
            .sources
            .iter()
            .flat_map(|(_, transcripts)| transcripts.growing())
            .chain(Hooked::folder())
            .collect();
    }

    /// Takes telemetry on `port` too, and returns the address.
    pub fn receive_telemetry(&self, port: u16) -> Result<std::net::SocketAddr> {
        let sender = self.waker();
        otlp::listen(port, move |reports| {
            _ = sender.send(Wake::Telemetry(reports));
        })
    }

    /// For another thread to end [`Board::wait`] with.
    pub fn waker(&self) -> Sender<Wake> {
        self.channel.0.clone()
    }

    /// The sessions now, those that most need their person first.
    pub fn views(&self) -> Vec<&View> {
        let mut views: Vec<&View> = self
            .sessions
            .iter()
            .filter_map(|session| session.shown.as_ref())
            .collect();
        views.sort_by_key(|view| {
            (
                view.state != State::Waiting,
                view.state > State::Thinking,
                std::cmp::Reverse(view.started),
            )
        });
        views
    }

    /// Looks at everything once, without waiting.
    pub fn refresh(&mut self) -> Result<()> {
        self.discover();
        self.changes.clear();
        self.update(|_| true)
    }

    /// Waits a moment at most, and returns what has changed since the last call, in order.
    pub fn wait(&mut self) -> Result<Vec<Change>> {
        let timeout = if self.changes.is_empty() {
            TICK
        } else {
            Duration::ZERO
        };
        let first = self.channel.1.recv_timeout(timeout).ok();
        let mut paths = Vec::new();
        let mut reports = Vec::new();
        for wake in first.into_iter().chain(self.channel.1.try_iter()) {
            match wake {
                Wake::Files(more) => paths.extend(more),
                Wake::Telemetry(more) => reports.extend(more),
                Wake::Caller => {}
            }
        }
        let waiting = self.unwatched.len();
        if let Some(watcher) = &mut self.watcher {
            self.unwatched.retain(|folder| {
                !folder.is_dir() || watcher.watch(folder, RecursiveMode::Recursive).is_err()
            });
        }
        let is_hooks = |path: &PathBuf| path.parent() == Hooked::folder().as_deref();
        let is_followed = |path: &PathBuf| {
            self.sessions
                .iter()
                .flat_map(|one| &one.tails)
                .any(|tail| tail.path == *path)
        };
        let is_new = |path: &PathBuf| {
            !is_followed(path)
                && (path.extension().is_some_and(|ending| ending == "jsonl") || path.is_dir())
        };
        let is_notified =
            self.watcher.is_some() && !self.unwatched.iter().any(|folder| folder.is_dir());
        let must_list = self.unwatched.len() < waiting
            || paths.iter().any(is_new)
            || self.polled[1].elapsed() > POLL_FOLDERS[usize::from(is_notified)];
        let must_poll = must_list
            || !reports.is_empty()
            || paths.iter().any(is_hooks)
            || self.polled[0].elapsed() > POLL_FILES;
        if must_list {
            self.discover();
        }
        if must_poll {
            self.polled[0] = Instant::now();
        }
        for report in reports {
            self.add_report(report);
        }
        self.update(|session| {
            must_poll || session.tails.iter().any(|tail| paths.contains(&tail.path))
        })?;
        Ok(std::mem::take(&mut self.changes))
    }

    /// Finds the transcripts that have been written to lately.
    fn discover(&mut self) {
        let is_recent = |path: &PathBuf| {
            let age = std::fs::metadata(path)
                .and_then(|meta| meta.modified())
                .map(|time| time.elapsed().unwrap_or_default());
            age.is_ok_and(|age| age < self.after.gone.unsigned_abs())
        };
        let mut found = Vec::new();
        for (agent, transcripts) in &self.sources {
            for Files { paths, cwd } in transcripts
                .sessions()
                .into_iter()
                .filter(|files| !files.is_archived() && files.paths.iter().any(is_recent))
            {
                let known = self
                    .sessions
                    .iter()
                    .position(|session| session.is_from(&paths[0]));
                let mut session = known.map_or_else(
                    || Session::new(*agent, None, cwd, Vec::new()),
                    |at| self.sessions.swap_remove(at),
                );
                let new: Vec<_> = paths
                    .into_iter()
                    .filter(|path| session.tails.iter().all(|tail| tail.path != *path))
                    .collect();
                session
                    .tails
                    .extend(new.into_iter().map(|path| Tail::new(path, transcripts)));
                found.push(session);
            }
        }
        self.sessions.retain(|session| {
            session.tails.is_empty()
                && clock::now().duration_since(session.activity.last) < self.after.gone
        });
        self.sessions.append(&mut found);
        self.polled[1] = Instant::now();
    }

    fn add_report(
        &mut self,
        Report {
            agent,
            session: id,
            is_metric,
            time,
            records,
        }: Report,
    ) {
        let at = self
            .sessions
            .iter()
            .position(|session| session.id.as_ref() == Some(&id))
            .unwrap_or_else(|| {
                self.sessions
                    .push(Session::new(agent, Some(id), None, Vec::new()));
                self.sessions.len() - 1
            });
        let session = &mut self.sessions[at];
        let meters = session
            .telemetry
            .get_or_insert_with(|| [Meter::new(false), Meter::new(false)]);
        for record in &records {
            meters[usize::from(is_metric)].add(time, record);
        }
        if session.tails.is_empty() {
            let records = records
                .into_iter()
                .filter(|record| !is_metric || !matches!(record, Record::Usage(_)));
            session.activity.add(
                time,
                records.chain([Record::Thinking]).collect(),
                &self.redactor,
            );
        }
        session.has_news = true;
    }

    /// Reads on in the sessions that `may_have_changed`, and brings every state up to date.
    fn update(&mut self, may_have_changed: impl Fn(&Session) -> bool) -> Result<()> {
        for at in 0..self.sessions.len() {
            let has_grown = may_have_changed(&self.sessions[at]) && self.read(at)?;
            let session = &mut self.sessions[at];
            let now = clock::now();
            let state = session.activity.state(now, session.hooked, self.after);
            let is_outdated = session
                .shown
                .as_ref()
                .is_some_and(|view| (view.state, view.guessed) != state);
            if std::mem::take(&mut session.has_news) || has_grown || is_outdated {
                self.publish(at, now)?;
            }
        }
        Ok(())
    }

    /// Returns whether there was anything new.
    fn read(&mut self, at: usize) -> Result<bool> {
        let session = &mut self.sessions[at];
        let Some((_, transcripts)) = self
            .sources
            .iter()
            .find(|(agent, _)| agent.name() == session.agent.name())
        else {
            return Ok(false);
        };
        let growth = session
            .tails
            .iter()
            .map(Tail::growth)
            .max()
            .unwrap_or(Growth::None);
        if growth == Growth::Replaced {
            for tail in &mut session.tails {
                *tail = Tail::new(tail.path.clone(), transcripts);
            }
            session.activity = Activity::default();
        }
        // A state may last less than the time between two reads. Those of the last moments are told
        // all the same.
        let recently = clock::now() - Duration::from_secs(5);
        let mut fresh = Vec::new();
        for (index, tail) in session
            .tails
            .iter_mut()
            .enumerate()
            .filter(|_| growth != Growth::None)
        {
            tail.read(transcripts, |time, records| match index {
                0 if self.is_live && (time > recently || !fresh.is_empty()) => {
                    fresh.push((time, records));
                }
                0 => session.activity.add(time, records, &self.redactor),
                _ => session.activity.stir(time),
            });
        }
        if let Some(own) = session.tails.first() {
            session.id.clone_from(&own.meter.session);
            session.cwd = session
                .cwd
                .take()
                .or_else(|| Some(files::resolve(own.meter.cwd.as_ref()?.as_ref())));
        }
        let hooked = session
            .id
            .as_deref()
            .filter(|_| session.agent.habits().reports_waiting)
            .map(Hooked::of)
            .unwrap_or_default();
        let has_changed =
            std::mem::replace(&mut session.hooked, hooked) != hooked || growth != Growth::None;
        if growth != Growth::None {
            self.adopt_telemetry(at);
        }
        for (time, records) in fresh {
            self.publish_state(at, time)?;
            self.sessions[at]
                .activity
                .add(time, records, &self.redactor);
            self.publish_state(at, time)?;
        }
        Ok(has_changed)
    }

    /// Telemetry can come before its session's transcript exists.
    fn adopt_telemetry(&mut self, at: usize) {
        let id = self.sessions[at].id.clone();
        if let Some(early) = self
            .sessions
            .iter_mut()
            .find(|other| other.tails.is_empty() && other.id == id)
        {
            let early = std::mem::replace(early, Session::new(early.agent, None, None, Vec::new()));
            self.sessions[at].telemetry = early.telemetry;
        }
    }

    fn publish_state(&mut self, at: usize, time: Timestamp) -> Result<()> {
        let session = &self.sessions[at];
        let (state, _) = session.activity.state(time, session.hooked, self.after);
        if session
            .shown
            .as_ref()
            .is_none_or(|view| view.state != state)
        {
            self.publish(at, time)
        } else {
            Ok(())
        }
    }

    fn publish(&mut self, at: usize, now: Timestamp) -> Result<()> {
        let view = self.view(&self.sessions[at], now)?;
        let before = std::mem::replace(&mut self.sessions[at].shown, view.clone());
        let view = view.filter(|view| before.as_ref() != Some(view));
        self.changes.extend(view.map(|view| Change {
            view,
            before: before.map(|view| view.state),
        }));
        Ok(())
    }

    /// None for a session that is not to be shown.
    fn view(&self, session: &Session, now: Timestamp) -> Result<Option<View>> {
        let Session { activity, cwd, .. } = session;
        let parent = |session: &Session| session.tails.first()?.meter.parent.clone();
        let has_parent = parent(session).is_some_and(|parent| {
            self.sessions
                .iter()
                .any(|one| one.id.as_ref() == Some(&parent))
        });
        let is_elsewhere = self
            .roots
            .as_ref()
            .zip(cwd.as_ref())
            .is_some_and(|(roots, cwd)| !roots.iter().any(|root| cwd.starts_with(root)));
        let is_over = !activity.has_begun() || now.duration_since(activity.last) > self.after.gone;
        let Some(id) = session.id.clone().filter(|_| !is_elsewhere && !is_over) else {
            return Ok(None);
        };

        let sum = |meters: &mut dyn Iterator<Item = &Meter>| {
            let mut usage = Sum::default();
            let mut reasoning = 0;
            let is_known = |key| {
                has_parent
                    && self
                        .sessions
                        .iter()
                        .flat_map(|one| &one.tails)
                        .any(|tail| tail.meter.responses.contains_key(&key))
            };
            for meter in meters {
                let prices = meter.prices(&self.prices)?;
                for response in meter
                    .responses
                    .values()
                    .filter(|response| !response.is_copy(is_known))
                {
                    reasoning += usage.add_response(response, &prices);
                }
            }
            anyhow::Ok((usage, reasoning))
        };
        let (mut usage, mut reasoning) = sum(&mut session.tails.iter().map(|tail| &tail.meter))?;
        if let Some(meter) = session
            .telemetry
            .iter()
            .flatten()
            .find(|meter| !meter.responses.is_empty())
        {
            let told = sum(&mut [meter].into_iter())?;
            if session.tails.is_empty() {
                (usage, reasoning) = told;
            }
            // The agent's own figure is the better, unless telemetry began in the middle of the
            // session.
            let is_told = meter.responses.values().all(|one| one.is_cost_told);
            if is_told && told.0.tokens.total() >= usage.tokens.total() {
                usage.set_cost(told.0.cost());
            }
        }
        let of_model = self.settings.get(&format!(
            "{}.contextWindow",
            activity.model.as_deref().unwrap_or_default()
        ))?;
        let branch = || Repo::open(Repo::root_above(cwd.as_ref()?)?).ok()?.branch();
        let sources = [
            ("transcript", !session.tails.is_empty()),
            ("hooks", session.hooked.is_hooked),
            ("otlp", session.telemetry.is_some()),
        ];
        let (state, guessed) = activity.state(now, session.hooked, self.after);
        Ok(Some(View {
            session_id: id,
            agent: session.agent.name(),
            state,
            guessed,
            project: cwd.as_ref().map(|cwd| cwd.display().to_string()),
            branch: activity.branch.clone().or_else(branch),
            model: activity.model.clone(),
            started: activity.started.unwrap_or(activity.last),
            last_active: activity.last,
            prompt: activity.prompt.clone(),
            tools: activity.tools.clone(),
            todos: activity.todos.clone(),
            usage,
            reasoning,
            context: activity.context,
            context_window: of_model
                .or(activity.window)
                .or(self.settings.get("contextWindow")?)
                .unwrap_or(DEFAULT_WINDOW),
            sources: sources
                .into_iter()
                .filter_map(|(name, is_one)| is_one.then_some(name))
                .collect(),
        }))
    }
}
