//! What is in place in a repository, and what is waiting.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{agent_hooks, managers};
use crate::agents;
use crate::base::clock;
use crate::base::error;
use crate::capture::{LoggedError, Store, recent_errors};
use crate::explain::{self, Waiting};
use crate::repo::Repo;
use crate::sync::{Exchange, Failure, Knowledge, Remote, Sharing};

/// A session that has been quiet for longer is not shown as live.
const LIVE: SignedDuration = SignedDuration::from_hours(1);
const MAX_ERRORS: usize = 5;

/// The state of a repository.
#[derive(Serialize)]
pub struct Status {
    /// Whether hooks record here.
    pub enabled: bool,
    /// The agents whose hooks are in place.
    pub agents: Vec<&'static str>,
    /// The git hooks that do not run ours.
    pub missing_git_hooks: Vec<&'static str>,
    /// The sessions that have been active in the last hour, the latest first.
    pub sessions: Vec<LiveSession>,
    /// Agents' lines that no commit has yet.
    pub waiting: Vec<Waiting>,
    /// The notes of commits on some branch that the remote lacks. With no remote, or no pushing,
    /// there is no count.
    pub unpushed_notes: Option<usize>,
    /// Why the last attempt to push notes to the team's remote failed, if it did.
    pub push_failure: Option<Failure>,
    /// The latest failures of hooks.
    pub errors: Vec<LoggedError>,
}

/// A session at work.
#[derive(Serialize)]
pub struct LiveSession {
    /// Its id.
    pub session_id: String,
    /// Its agent.
    pub agent: Option<String>,
    /// When it last did something here.
    pub last_active: Timestamp,
}

/// Looks at `repo`.
pub fn status(repo: &Repo) -> Result<Status> {
    let store = Store::of(repo);
    let waiting = explain::waiting(repo)?;
    let mut errors = recent_errors(&store);
    errors.drain(..errors.len().saturating_sub(MAX_ERRORS));
    // The command warns of settings that cannot be read, and shows the rest all the same.
    let pushing = pushing(repo).unwrap_or_else(|error| {
        log::warn!("unpushed notes are not counted: {}", error::causes(&error));
        None
    });
    Ok(Status {
        enabled: Store::if_enabled(repo).is_some(),
        agents: hooked_agents(repo),
        missing_git_hooks: managers::missing(repo)?
            .iter()
            .map(|hook| hook.name)
            .collect(),
        sessions: live_sessions(&store)?,
        waiting,
        unpushed_notes: pushing.as_ref().map(|pushing| pushing.unpushed_notes),
        push_failure: pushing.and_then(|pushing| pushing.failure),
        errors,
    })
}

fn hooked_agents(repo: &Repo) -> Vec<&'static str> {
    let mut names = Vec::new();
    for agent in agents::ALL {
        if let Some(hooks) = agent.hooks()
            && agent_hooks::is_installed(&hooks, repo.root())
        {
            names.push(agent.name());
        }
    }
    names
}

fn live_sessions(store: &Store) -> Result<Vec<LiveSession>> {
    let mut sessions = Vec::new();
    for journal in store
        .journals()
        .written_after(clock::now().checked_sub(LIVE)?)?
    {
        let id = journal.session;
        let agent = match store.journals().turns(&id, 0) {
            Ok(turns) => turns.last().map(|turn| turn.agent().to_owned()),
            Err(error) => {
                log::warn!("session {id} has no agent: {}", error::causes(&error));
                None
            }
        };
        sessions.push(LiveSession {
            session_id: id.to_string(),
            agent,
            last_active: journal.written,
        });
    }
    sessions.sort_by_key(|session| std::cmp::Reverse(session.last_active));
    Ok(sessions)
}

/// How notes are getting to the team's remote.
struct Pushing {
    unpushed_notes: usize,
    failure: Option<Failure>,
}

/// Returns `None` if notes stay in this clone.
fn pushing(repo: &Repo) -> Result<Option<Pushing>> {
    let sharing = Sharing::of(repo)?;
    let Some(home) = Remote::home(repo, &sharing.config) else {
        return Ok(None);
    };
    let remote = Remote::of(repo, &sharing.config, Some(&home))?;
    if !remote.may_push {
        return Ok(None);
    }
    let exchange = Exchange {
        repo,
        remote: &remote,
        policy: sharing.policy(),
        deadline: None,
    };
    Ok(Some(Pushing {
        unpushed_notes: exchange.parcel(&repo.branch_tips()?)?.notes.len(),
        failure: Knowledge::load(repo)?
            .failure(&remote.notes.address)
            .cloned(),
    }))
}
