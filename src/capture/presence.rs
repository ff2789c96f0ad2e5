//! Marks that hooks leave for what no transcript says: that a session waits for its person, or has
//! ended.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use crate::agents::SessionId;
use crate::base::{clock, files, platform};

const WAITING: &str = "+waiting";
const ENDED: &str = "+ended";

/// What hooks have said of a session that is under way.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Hooked {
    /// Whether they run for it.
    pub is_hooked: bool,
    /// When it last asked for permission.
    pub asked: Option<Timestamp>,
    /// When it last ended. It may have been resumed since.
    pub ended: Option<Timestamp>,
}

impl Hooked {
    /// Looks `session` up.
    pub fn of(session: &str) -> Self {
        let Some(folder) = Self::folder() else {
            return Hooked::default();
        };
        Hooked {
            is_hooked: folder.join(format!("{session}++")).exists(),
            asked: read_mark(session, WAITING),
            ended: read_mark(session, ENDED),
        }
    }

    /// The folder, of the user's own, with these marks and each session's present turn.
    pub fn folder() -> Option<PathBuf> {
        Some(platform::state_folder()?.join("turns"))
    }
}

/// Whether `session` has asked for permission since `time`.
pub(super) fn has_asked_since(session: &SessionId, time: Timestamp) -> bool {
    read_mark(session.as_str(), WAITING).is_some_and(|asked| asked >= time)
}

pub(super) fn mark_waiting(session: &SessionId) -> Result<()> {
    write_mark(session, WAITING)
}

pub(super) fn mark_ended(session: &SessionId) -> Result<()> {
    write_mark(session, ENDED)
}

fn write_mark(session: &SessionId, mark: &str) -> Result<()> {
    let Some(folder) = Hooked::folder() else {
        return Ok(());
    };
    files::write_private(
        &folder.join(format!("{session}{mark}")),
        clock::now().to_string().as_bytes(),
    )
}

/// Most marks are not there, and that is no failure.
fn read_mark(session: &str, mark: &str) -> Option<Timestamp> {
    let file = Hooked::folder()?.join(format!("{session}{mark}"));
    std::fs::read_to_string(file).ok()?.parse().ok()
}
