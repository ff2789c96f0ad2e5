//! What only the server knows: what sessions are doing now, and the memories.

use anyhow::Result;
use serde_json::json;

use crate::base::json::Value;
use crate::memory::Memories;
use crate::repo::Repo;
use crate::watch::Board;

/// The sessions of `watch`, as they are now.
pub(super) fn sessions(board: &mut Board) -> Result<Value> {
    board.refresh()?;
    let mut sessions = Vec::new();
    for view in board.views() {
        sessions.push(json!({
            "session_id": view.session_id,
            "agent": view.agent,
            "state": view.state,
            "guessed": view.guessed,
            "state_name": view.state_name(),
            "branch": view.branch,
            "model": view.model,
            "prompt": view.prompt,
            "tool": view.open_tool(),
            "cost": super::row::dollars(view.usage.cost()),
        }));
    }
    Ok(json!(sessions))
}

/// Every memory that holds in `repo`.
pub(super) fn memories(repo: &Repo) -> Result<Value> {
    Ok(json!(Memories::open(Some(repo))?.all()?))
}
