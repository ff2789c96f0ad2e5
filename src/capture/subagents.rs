//! Brings the events of a subagent that has a session of its own back to the person's session.
//!
//! Only its start says whose it is. So that leaves a small file, named for the subagent, with the
//! person's session in it.

use anyhow::Result;

use super::digest::digest;
use super::presence::Hooked;
use super::store;
use crate::agents::{Agent, Event, Kind, SessionId};
use crate::base::json;

/// Rewrites `event` as one of the person's session, if the session that it names is a subagent.
pub fn adopt_subagent(agent: &dyn Agent, event: &mut Event) -> Result<()> {
    if !agent.habits().gives_subagents_sessions {
        return Ok(());
    }
    let Some(folder) = Hooked::folder() else {
        return Ok(());
    };
    let link_of = |subagent: &str| folder.join(format!("{}.subagent", digest(subagent)));
    if let Some(session) = json::load::<SessionId>(&link_of(event.session.as_str()))? {
        let named = std::mem::replace(&mut event.session, session);
        event.subagent.get_or_insert_with(|| named.to_string());
    }
    if let (Kind::SubagentStart, Some(subagent)) = (&event.kind, &event.subagent) {
        store::save(&link_of(subagent), &event.session)?;
    }
    Ok(())
}
