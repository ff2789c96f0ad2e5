//! Gives an agent memories. They need SQLite and a model, so the full program is asked, and only
//! when it is needed.

use std::io::{Seek, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::agents::{Event, Kind};
use crate::base::json::{self, Value};
use crate::base::{files, process};
use crate::capture::{self, Intake, MemoryRequest, Moment};
use crate::config::MEMORY_KEY;
use crate::repo::Repo;

/// After this long the agent goes on without.
const PATIENCE: Duration = Duration::from_secs(3);
const SHORTEST_PROMPT: usize = 10;

/// Returns what `offer` makes of a context for the model and a line for its person, if there is
/// any.
pub(super) fn on_event(
    intake: &mut Intake<'_>,
    event: &Event,
    offer: impl Fn(&str, &str) -> Option<Value>,
) -> Result<Option<Value>> {
    let Some(moment) = moment_of(event) else {
        return Ok(None);
    };
    // Not every agent can be given a context with a prompt.
    if matches!(moment, Moment::Prompt(_)) && offer("", "").is_none() {
        return Ok(None);
    }
    let Some(place) = intake.home()? else {
        return Ok(None);
    };
    if place.repo.config_flag(MEMORY_KEY) != Some(true) {
        return Ok(None);
    }
    // Only the first prompt of a session gets memories. This file says that there has been one.
    let asked = place.store.path("recalled").join(event.session.as_str());
    match event.kind {
        Kind::Prompt(_) if asked.exists() => return Ok(None),
        Kind::Prompt(_) => drop(files::open_private(&asked)?),
        Kind::SessionStart {
            is_compacted: false,
        }
        | Kind::SessionEnd => files::remove(&asked)?,
        _ => {}
    }
    if place.repo.config_flag(switch_of(&moment)) == Some(false) {
        return Ok(None);
    }
    let deadline = Instant::now() + PATIENCE;
    let given: Value = ask_memory(&place.repo, &MemoryRequest::Brief(moment), Some(deadline))
        .context("cannot recall")?;
    match (given["context"].as_str(), given["line"].as_str()) {
        (Some(context), Some(line)) => Ok(offer(context, line)),
        _ => Ok(None),
    }
}

/// What `event` is to memory, if anything.
fn moment_of(event: &Event) -> Option<Moment> {
    match &event.kind {
        Kind::SessionStart {
            is_compacted: false,
        } => Some(Moment::Start),
        Kind::SessionStart { is_compacted: true } => Some(Moment::Compacted),
        Kind::Prompt(text) if is_worth_a_search(text.trim()) => Some(Moment::Prompt(text.clone())),
        Kind::Compacting | Kind::SessionEnd => Some(Moment::End(event.session.clone())),
        _ => None,
    }
}

/// A word or two, and a command to the agent or its shell, ask nothing. A search is logged, so a
/// private prompt makes none.
fn is_worth_a_search(prompt: &str) -> bool {
    prompt.chars().count() >= SHORTEST_PROMPT
        && !capture::is_private(prompt)
        && !prompt.starts_with(['/', '!'])
}

/// The config key that turns memory off at `moment`.
fn switch_of(moment: &Moment) -> &'static str {
    match moment {
        Moment::Start | Moment::Compacted => "agentnote.memoryAtStart",
        Moment::Prompt(_) => "agentnote.memoryAtPrompt",
        Moment::End(_) => "agentnote.memorySummaries",
    }
}

/// Starts the full program for one `request`, and returns its answer.
pub fn ask_memory<T: DeserializeOwned>(
    repo: &Repo,
    request: &MemoryRequest,
    deadline: Option<Instant>,
) -> Result<T> {
    let mut input = tempfile::tempfile()?;
    input.write_all(&serde_json::to_vec(request)?)?;
    input.rewind()?;
    let mut command = process::full_program()?;
    command
        .args(["memory", "hook"])
        .current_dir(repo.root().unwrap_or(repo.common_dir()))
        .stdin(input);
    json::parse(&process::output(&mut command, deadline)?)
}
