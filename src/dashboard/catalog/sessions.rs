//! The sessions that the dashboard lists.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::tz::TimeZone;

use crate::base::words::count;
use crate::dashboard::history::History;
use crate::dashboard::row::{Figures, Row, TITLE_LENGTH, key_of};
use crate::explain::{self, Prices, Reader, Session};
use crate::note::Interaction;
use crate::repo::RFC_3339;

/// The sessions, the latest first. For this clone's owner they are those that `session` lists. That
/// reads the journals, whose talk must not leave the machine, so a static site has only what its
/// own notes say.
pub(super) fn all(reader: &Reader<'_>, history: &History) -> Result<Vec<Session>> {
    let mut sessions = in_notes(history);
    if !history.is_public() {
        for session in explain::sessions(reader, "")? {
            sessions.insert(session.id.clone(), session);
        }
    }
    let mut sessions: Vec<Session> = sessions.into_values().collect();
    sessions.sort_by_cached_key(|session| std::cmp::Reverse(session.last_active()));
    Ok(sessions)
}

/// The sessions of the turns in `history`, by their ids.
fn in_notes(history: &History) -> BTreeMap<String, Session> {
    let mut sessions: BTreeMap<String, Session> = BTreeMap::new();
    for entry in history.all().iter().rev() {
        let commit = &entry.shown.commit;
        for turn in entry
            .shown
            .note
            .iter()
            .flat_map(|note| note.whole_interactions())
        {
            let session = sessions
                .entry(turn.session_id.clone().unwrap_or_default())
                .or_default();
            if session
                .commits
                .last()
                .is_none_or(|last| last.id != commit.id)
            {
                session.commits.push(commit.clone());
            }
            session.interactions.push(turn);
        }
    }
    for (id, session) in &mut sessions {
        session.id.clone_from(id);
        session.interactions = Interaction::merge_all(std::mem::take(&mut session.interactions));
        session
            .commits
            .sort_by_key(|commit| commit.committer.seconds);
    }
    sessions
}

/// The row of `session`. Its title is the first thing that was asked.
pub(super) fn row(session: &Session, prices: &Prices) -> Result<Row> {
    let mut turns = session.interactions.iter();
    let title = match turns.find(|turn| !turn.prompt.trim().is_empty()) {
        Some(first) => first.reason([]).line(TITLE_LENGTH),
        None => "A session whose prompts are not shown".to_owned(),
    };
    let mut details = Vec::from_iter(session.model().map(str::to_owned));
    details.push(count(session.commits.len(), "commit"));
    let last_active = session
        .last_active()
        .map(|time| time.to_zoned_datetime(TimeZone::system()));
    Ok(Row {
        key: key_of(&session.id),
        label: session.id.chars().take(8).collect(),
        title,
        details,
        date: last_active.map(|time| time.strftime(RFC_3339).to_string()),
        figures: Figures::of_turns(&session.interactions, prices)?,
        commits: session.commits.iter().map(|commit| commit.id).collect(),
        ..Row::default()
    })
}
