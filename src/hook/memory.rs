//! Gives an agent memories. They need SQLite and a model, so the full program is asked, and only
//! when it is needed.

use std::io::{Seek, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::agents::{Event, Kind};
use crate::base::json::{self, Value};
use crate::base::{files, process};
use crate::capture::{Intake, MemoryRequest, Moment};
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
    let is_real = |prompt: &str| {
        prompt.chars().count() >= SHORTEST_PROMPT
            && !crate::capture::is_private(prompt)
            && !prompt.starts_with(['/', '!'])
    };
    let (moment, switch) = match &event.kind {
        Kind::SessionStart {
            is_compacted: false,
        } => (Moment::Start, "agentnote.memoryAtStart"),
        Kind::SessionStart { is_compacted: true } => (Moment::Compacted, "agentnote.memoryAtStart"),
        Kind::Prompt(text) if is_real(text.trim()) && offer("", "").is_some() => {
            (Moment::Prompt(text.clone()), "agentnote.memoryAtPrompt")
        }
        Kind::Compacting | Kind::SessionEnd => (
            Moment::End(event.session.clone()),
            "agentnote.memorySummaries",
        ),
        _ => return Ok(None),
    };
    let Some(place) = intake
        .home()?
        .filter(|place| place.repo.config_flag(MEMORY_KEY) == Some(true))
    else {
        return Ok(None);
    };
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
    if place.repo.config_flag(switch) == Some(false) {
        return Ok(None);
    }
    let deadline = Instant::now() + PATIENCE;
    let given: Value = ask_memory(&place.repo, &MemoryRequest::Brief(moment), Some(deadline))
        .context("cannot recall")?;
    Ok(given["context"]
        .as_str()
        .and_then(|context| offer(context, given["line"].as_str()?)))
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
