//! All sessions that are under way: finds their transcripts, and says what has changed.

use std::cmp::Reverse;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::activity::{Activity, Status, Thresholds};
use super::lookout::{Look, Lookout};
use super::otlp::{self, Report};
use super::session::Session;
use super::tail::{Growth, Tail};
use super::view::{Change, State, View};
use crate::agents::{self, Agent, Transcripts};
use crate::base::{clock, platform};
use crate::capture::Hooked;
use crate::explain::Prices;
use crate::redact::Redactor;
use crate::repo::{Repo, Settings};

/// How soon a state that depends only on the time is noticed.
const TICK: Duration = Duration::from_millis(100);
/// How many tokens a request may have, where neither the agent nor a setting says.
const DEFAULT_WINDOW: u64 = 200_000;

/// What ends [`Board::wait`] early.
pub enum Wake {
    /// The system says that these files have changed.
    Files(Vec<PathBuf>),
    /// An agent has sent telemetry.
    Telemetry(Vec<Report>),
    /// The caller has something to do.
    Caller,
}

/// An agent that writes transcripts, and where it keeps them.
struct Writer {
    agent: &'static dyn Agent,
    transcripts: Transcripts,
}

/// The sessions of one repository, or of the whole machine.
pub struct Board {
    sessions: Vec<Session>,
    writers: Vec<Writer>,
    /// The work trees whose sessions are shown. With none, all sessions are.
    roots: Option<Vec<PathBuf>>,
    settings: Settings,
    prices: Prices,
    thresholds: Thresholds,
    redactor: Redactor,
    lookout: Lookout,
    waker: Sender<Wake>,
    wakes: Receiver<Wake>,
    /// What the next [`Board::wait`] returns.
    changes: Vec<Change>,
    /// Whether the first read is over, so that what is read now may have only just happened.
    is_live: bool,
}

impl Board {
    /// Reads the sessions in the work trees of `repo` or, with `all` or no repository, anywhere.
    pub fn new(repo: Option<&Repo>, all: bool) -> Result<Self> {
        let mut writers = Vec::new();
        for &agent in agents::ALL {
            if let Some(transcripts) = agent.transcripts() {
                writers.push(Writer { agent, transcripts });
            }
        }
        let settings = Settings::of(repo);
        let (waker, wakes) = mpsc::channel();
        let mut board = Board {
            sessions: Vec::new(),
            writers,
            roots: if all { None } else { repo.map(Repo::worktrees) },
            thresholds: Thresholds::of(&settings)?,
            prices: Prices::of(repo),
            settings,
            redactor: Redactor::new(platform::home().as_deref()),
            lookout: Lookout::new(),
            waker,
            wakes,
            changes: Vec::new(),
            is_live: false,
        };
        board.refresh()?;
        board.is_live = true;
        Ok(board)
    }

    /// Asks the system to say when transcripts, or the marks that hooks leave, change.
    pub fn subscribe(&mut self) {
        let mut folders = Vec::new();
        for writer in &self.writers {
            folders.extend(writer.transcripts.growing());
        }
        if let Some(marks) = Hooked::folder() {
            folders.push(marks);
        }
        let waker = self.waker();
        self.lookout
            .subscribe(folders, move |paths| wake(&waker, Wake::Files(paths)));
    }

    /// Takes telemetry on `port` of loopback too, and returns the address.
    pub fn receive_telemetry(&self, port: u16) -> Result<SocketAddr> {
        let waker = self.waker();
        otlp::listen(port, move |reports| wake(&waker, Wake::Telemetry(reports)))
    }

    /// Returns a sender with which another thread can end [`Board::wait`].
    pub fn waker(&self) -> Sender<Wake> {
        self.waker.clone()
    }

    /// Returns a view of each session: those that wait, then those at work, then the rest. Within
    /// each group the newest is first.
    pub fn views(&self) -> Vec<&View> {
        let mut views: Vec<&View> = self
            .sessions
            .iter()
            .filter_map(|session| session.shown.as_ref())
            .collect();
        views.sort_by_key(|view| {
            Reverse((
                view.state == State::Waiting,
                view.state.is_active(),
                view.started,
            ))
        });
        views
    }

    /// Looks at everything once, without waiting.
    pub fn refresh(&mut self) -> Result<()> {
        self.changes.clear();
        self.discover();
        self.update(Look::Folders, &[])
    }

    /// Waits a moment at most, and returns what has changed since the last call, in order.
    pub fn wait(&mut self) -> Result<Vec<Change>> {
        let mut wakes = Vec::new();
        if self.changes.is_empty()
            && let Ok(first) = self.wakes.recv_timeout(TICK)
        {
            wakes.push(first);
        }
        wakes.extend(self.wakes.try_iter());

        let mut changed_paths = Vec::new();
        let mut reports = Vec::new();
        for wake in wakes {
            match wake {
                Wake::Files(paths) => changed_paths.extend(paths),
                Wake::Telemetry(more) => reports.extend(more),
                Wake::Caller => {}
            }
        }
        let needed = if changed_paths
            .iter()
            .any(|path| self.may_be_new_transcript(path))
        {
            Look::Folders
        } else if !reports.is_empty() || changed_paths.iter().any(|path| is_hook_mark(path)) {
            Look::AllFiles
        } else {
            Look::ChangedFiles
        };
        let look = self.lookout.next_look(needed);
        if look == Look::Folders {
            self.discover();
        }
        for report in reports {
            self.add_report(report);
        }
        self.update(look, &changed_paths)?;
        Ok(std::mem::take(&mut self.changes))
    }

    /// Whether `path` may be, or hold, a transcript that no session follows yet.
    fn may_be_new_transcript(&self, path: &Path) -> bool {
        if self.sessions.iter().any(|session| session.follows(path)) {
            return false;
        }
        path.extension().is_some_and(|ending| ending == "jsonl") || path.is_dir()
    }

    /// Finds the transcripts that have been written to lately, and drops the other sessions.
    fn discover(&mut self) {
        let gone = self.thresholds.gone;
        let mut found = Vec::new();
        for Writer { agent, transcripts } in &self.writers {
            for files in transcripts.sessions() {
                let is_recent = !files.is_archived()
                    && files
                        .paths
                        .iter()
                        .any(|path| is_younger(path, gone.unsigned_abs()));
                if !is_recent {
                    continue;
                }
                let known = self
                    .sessions
                    .iter()
                    .position(|session| session.own_transcript() == files.paths.first());
                let mut session = match known {
                    Some(index) => self.sessions.swap_remove(index),
                    None => Session {
                        cwd: files.cwd,
                        ..Session::new(*agent)
                    },
                };
                for path in files.paths {
                    if !session.follows(&path) {
                        session.tails.push(Tail::new(path, transcripts));
                    }
                }
                found.push(session);
            }
        }
        // Of those that were not found again, the ones that only telemetry tells of may go on.
        let now = clock::now();
        self.sessions.retain(|session| {
            !session.has_transcript() && now.duration_since(session.activity.last_active) < gone
        });
        self.sessions.append(&mut found);
        self.lookout.mark_listed();
    }

    fn add_report(&mut self, report: Report) {
        let id = Some(report.session.clone());
        if let Some(session) = self.sessions.iter_mut().find(|session| session.id == id) {
            session.add_report(report, &self.redactor);
            return;
        }
        let mut session = Session {
            id,
            ..Session::new(report.agent)
        };
        session.add_report(report, &self.redactor);
        self.sessions.push(session);
    }

    /// Reads on in as many sessions as `look` asks for, and brings every view up to date.
    fn update(&mut self, look: Look, changed_paths: &[PathBuf]) -> Result<()> {
        for index in 0..self.sessions.len() {
            let must_read = look >= Look::AllFiles
                || changed_paths
                    .iter()
                    .any(|path| self.sessions[index].follows(path));
            let has_read_news = must_read && self.read(index)?;
            let has_new_telemetry = std::mem::take(&mut self.sessions[index].has_new_telemetry);

            // Silence alone changes a state.
            let now = clock::now();
            let session = &self.sessions[index];
            let status = self.status(session, now);
            let is_outdated = session
                .shown
                .as_ref()
                .is_some_and(|view| view.state != status.state || view.guessed != status.is_guess);
            if has_read_news || has_new_telemetry || is_outdated {
                self.publish(index, now)?;
            }
        }
        Ok(())
    }

    /// Reads a session's transcripts and its hooks' marks. Returns whether anything was new.
    fn read(&mut self, index: usize) -> Result<bool> {
        let session = &mut self.sessions[index];
        let agent = session.agent.name();
        let Some(writer) = self
            .writers
            .iter()
            .find(|writer| writer.agent.name() == agent)
        else {
            return Ok(false);
        };
        let growth = session.growth();
        if growth == Growth::None {
            return Ok(session.read_hooks());
        }
        if growth == Growth::Replaced {
            session.rewind(&writer.transcripts);
        }
        let fresh = session.read(&writer.transcripts, &self.redactor, self.is_live);
        session.identify();
        session.read_hooks();
        self.adopt_telemetry(index);
        // A state may last less than the time between two reads, and is told all the same. Both the
        // silence before a line and the line itself can bring one.
        for line in fresh {
            self.publish_if_state_changed(index, line.time)?;
            self.sessions[index]
                .activity
                .add(line.time, line.records, &self.redactor);
            self.publish_if_state_changed(index, line.time)?;
        }
        Ok(true)
    }

    /// Gives a session the telemetry that came before its transcript existed.
    fn adopt_telemetry(&mut self, index: usize) {
        let id = self.sessions[index].id.clone();
        let mut sessions = self.sessions.iter_mut();
        let Some(early) = sessions.find(|other| !other.has_transcript() && other.id == id) else {
            return;
        };
        let telemetry = early.telemetry.take();
        // To remove it would shift the indices that `update` goes by. Emptied, it is not shown, and
        // `discover` drops it.
        *early = Session::new(early.agent);
        self.sessions[index].telemetry = telemetry;
    }

    fn status(&self, session: &Session, time: Timestamp) -> Status {
        session
            .activity
            .status(time, session.hooked, self.thresholds)
    }

    fn publish_if_state_changed(&mut self, index: usize, time: Timestamp) -> Result<()> {
        let session = &self.sessions[index];
        let state = self.status(session, time).state;
        if session
            .shown
            .as_ref()
            .is_some_and(|view| view.state == state)
        {
            return Ok(());
        }
        self.publish(index, time)
    }

    /// Makes a new view of a session, and a [`Change`] if that differs from the last.
    fn publish(&mut self, index: usize, time: Timestamp) -> Result<()> {
        let view = self.view(&self.sessions[index], time)?;
        let before = std::mem::replace(&mut self.sessions[index].shown, view.clone());
        if let Some(view) = view
            && before.as_ref() != Some(&view)
        {
            let before = before.map(|view| view.state);
            self.changes.push(Change { view, before });
        }
        Ok(())
    }

    /// Returns the view of `session` at `time`, unless the session is not to be shown.
    fn view(&self, session: &Session, time: Timestamp) -> Result<Option<View>> {
        let Some(id) = &session.id else {
            return Ok(None);
        };
        let activity = &session.activity;
        let is_gone = time.duration_since(activity.last_active) > self.thresholds.gone;
        if !activity.has_begun() || is_gone || self.is_elsewhere(session) {
            return Ok(None);
        }
        // A fork begins with copies of its parent's responses. They count for the parent, if that
        // is on the board.
        let has_parent = session.parent().is_some_and(|parent| {
            self.sessions
                .iter()
                .any(|other| other.id.as_ref() == Some(parent))
        });
        let spent = session.spent(&self.prices, |key| {
            has_parent && self.sessions.iter().any(|other| other.has_response(key))
        })?;
        let status = self.status(session, time);
        Ok(Some(View {
            session_id: id.clone(),
            agent: session.agent.name(),
            state: status.state,
            guessed: status.is_guess,
            project: session.cwd.as_ref().map(|cwd| cwd.display().to_string()),
            branch: session.branch(),
            model: activity.model.clone(),
            started: activity.started.unwrap_or(activity.last_active),
            last_active: activity.last_active,
            prompt: activity.prompt.clone(),
            tools: activity.tools.clone(),
            todos: activity.todos.clone(),
            usage: spent.sum,
            reasoning: spent.reasoning,
            context: activity.context,
            context_window: self.context_window(activity)?,
            sources: session.sources(),
        }))
    }

    /// Whether `session` is known to be outside the work trees that are shown.
    fn is_elsewhere(&self, session: &Session) -> bool {
        match (&self.roots, &session.cwd) {
            (Some(roots), Some(cwd)) => !roots.iter().any(|root| cwd.starts_with(root)),
            _ => false,
        }
    }

    /// Returns how many tokens a request may have. The most specific source counts: the setting for
    /// the model, then the agent's word, then the setting for all models.
    fn context_window(&self, activity: &Activity) -> Result<u64> {
        let model = activity.model.as_deref().unwrap_or("");
        let for_model = self.settings.get(&format!("{model}.contextWindow"))?;
        let for_all = self.settings.get("contextWindow")?;
        Ok(for_model
            .or(activity.context_window)
            .or(for_all)
            .unwrap_or(DEFAULT_WINDOW))
    }
}

fn wake(waker: &Sender<Wake>, wake: Wake) {
    // This fails only once the board is gone, and then nobody waits.
    _ = waker.send(wake);
}

fn is_hook_mark(path: &Path) -> bool {
    path.parent() == Hooked::folder().as_deref()
}

/// Whether the file at `path` was written less than `limit` ago.
fn is_younger(path: &Path, limit: Duration) -> bool {
    match std::fs::metadata(path).and_then(|meta| meta.modified()) {
        // A time in the future counts as now.
        Ok(modified) => modified.elapsed().unwrap_or(Duration::ZERO) < limit,
        Err(error) => {
            log::debug!("cannot tell the age of {}: {error}", path.display());
            false
        }
    }
}
