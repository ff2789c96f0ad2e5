//! How many lines each turn wrote, once none of them waits for a commit any more.
//!
//! A session's counts are in one file, a turn to a line. It holds no text, and expires as the
//! journal does.

use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;

use crate::agents::SessionId;
use crate::base::{error, files, json};
use crate::capture::Store;
use crate::note::InteractionId;

/// Adds `counts` to those of `session`.
pub(super) fn append(
    store: &Store,
    session: &SessionId,
    counts: &[(InteractionId, u64)],
) -> Result<()> {
    let mut lines = Vec::new();
    for count in counts.iter().filter(|(_, lines)| *lines > 0) {
        lines.push(serde_json::to_string(count)?);
    }
    if lines.is_empty() {
        return Ok(());
    }
    files::append_lines(&path(store, session), lines.join("\n").as_bytes())
}

/// The counts of `session`. Of two for one turn, as a ledger that was built again leaves, the later
/// holds.
pub(super) fn read(store: &Store, session: &SessionId) -> Result<HashMap<InteractionId, u64>> {
    let mut counts = HashMap::default();
    let bytes = files::read(&path(store, session))?.unwrap_or_default();
    for line in bytes.lines().filter(|line| !line.is_empty()) {
        match json::parse::<(InteractionId, u64)>(line) {
            Ok(count) => counts.extend([count]),
            Err(torn) => log::warn!("a count of lines is lost: {}", error::causes(&torn)),
        }
    }
    Ok(counts)
}

fn path(store: &Store, session: &SessionId) -> PathBuf {
    store.path("written").join(format!("{session}.jsonl"))
}
