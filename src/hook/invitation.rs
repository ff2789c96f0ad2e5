//! Tells a teammate, once, that the team records this repository and that their clone does not.

use anyhow::Result;

use crate::agents::{Agent, Event, Kind};
use crate::base::files;
use crate::base::json::Value;
use crate::capture::{ENABLED_KEY, Store};
use crate::repo::Repo;

const INVITATION: &str = "This repository keeps the prompts behind its code with git-agentnote, but \
    nothing is recorded in your clone. Run `git agentnote init` to start.";

/// What the hook of `agent` must print to say so, if this is the moment. Hooks record nothing where
/// `event` happened, and `owner` is the agent whose settings ran this one.
pub(super) fn on_event(
    agent: &dyn Agent,
    owner: &dyn Agent,
    event: &Event,
) -> Result<Option<Value>> {
    if !matches!(event.kind, Kind::Prompt(_)) || event.subagent.is_some() {
        return Ok(None);
    }
    let Some(notice) = agent.notice(INVITATION) else {
        return Ok(None);
    };
    // The user's own settings run our hook in every repository, and most are not to be recorded.
    let Some(root) = Repo::root_above(&event.cwd) else {
        return Ok(None);
    };
    if !owner
        .hooks()
        .is_some_and(|hooks| hooks.are_in_project(root))
    {
        return Ok(None);
    }
    let repo = Repo::open(root)?;
    let mark = Store::invitation_mark(&repo);
    if repo.config_flag(ENABLED_KEY).is_some() || mark.exists() {
        return Ok(None);
    }
    files::write_private(&mark, b"")?;
    Ok(Some(notice))
}
