//! What `git-agentnote` asks of memory, which only `git-agentnote-full` can open.

use serde::{Deserialize, Serialize};

use crate::agents::SessionId;

/// The name of the search index, in a repository's store or else in the user's data folder.
pub const INDEX: &str = "index.db";

/// A request, as the standard input of `memory hook`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryRequest {
    /// Say what an agent should be told at this moment.
    Brief(Moment),
    /// List the turns that summaries of sessions quote. Their journals may have expired.
    ListSummarised,
    /// Remove the turns that `forget` has listed from the summaries and the index.
    DropForgotten,
}

/// A point in a session at which memory has something to do.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    /// It starts, or is resumed.
    Start,
    /// It has its first real prompt.
    Prompt(String),
    /// It ends, or is about to lose its conversation.
    End(SessionId),
    /// It has lost it.
    Compacted,
}
