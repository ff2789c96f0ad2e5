//! Adds a turn's reply and tokens to the notes that were written before the turn had ended.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use crate::agents::SessionId;
use crate::base::{error, files};
use crate::capture::{self, Store};
use crate::note::{self, Notes, Overwrite};
use crate::repo::{Oid, Repo};

/// Says that the note of `commit` waits for the reply of the turn at `offset` in the journal of
/// `session`.
pub(super) fn expect(store: &Store, session: &SessionId, commit: Oid, offset: u64) -> Result<()> {
    files::append_lines(
        &list_of(store, session),
        format!("{commit} {offset}").as_bytes(),
    )
}

/// Brings every note that waits up to date, as before a push. A transcript that lagged at the end
/// of a turn has caught up by then.
pub fn complete_all_replies(repo: &Repo, store: &Store) -> Result<()> {
    for list in files::list(&store.path("awaiting")) {
        if let Ok(session) = SessionId::try_from(list.file_name().to_string_lossy().into_owned()) {
            complete_replies(repo, store, &session)?;
        }
    }
    Ok(())
}

/// Brings the notes that wait for `session` up to date with its journal.
pub fn complete_replies(repo: &Repo, store: &Store, session: &SessionId) -> Result<()> {
    let list = list_of(store, session);
    if !list.exists() {
        return Ok(());
    }
    let _lock = store.lock()?;
    let Some(listed) = files::read(&list)? else {
        return Ok(());
    };
    let mut commits = BTreeSet::new();
    let mut first_offset = u64::MAX;
    for (commit, offset) in listed.lines().filter_map(parse_line) {
        commits.insert(commit);
        first_offset = first_offset.min(offset);
    }
    if commits.is_empty() {
        return files::remove(&list);
    }
    let turns = store.journals().turns(session, first_offset)?;
    let redactor = capture::redactor(repo)?;
    let notes = Notes::open(repo)?;

    let mut updated = Vec::new();
    let mut is_waiting = false;
    for commit in commits {
        let mut note = match notes.get(commit) {
            Ok(Some(note)) => note,
            Ok(None) => continue,
            Err(error) => {
                log::warn!("a reply is not added: {}", error::causes(&error));
                continue;
            }
        };
        let mut interactions = note.whole_interactions();
        for turn in &turns {
            if let Some(noted) = note.interaction(turn.id())
                && !noted.withheld
            {
                is_waiting |= !turn.is_over() || turn.may_grow();
                let mut told = turn.to_interaction(&redactor);
                // The note has the turn's place in the conversation.
                told.timestamp = None;
                told.fit_commands(|command| note.names_command(&command.id));
                interactions.push(told);
            }
        }
        note.set_interactions(interactions);
        updated.push((commit, note));
    }
    for error in note::write(repo, &updated, Overwrite::Never)? {
        log::warn!("a reply is not added: {}", error::causes(&error));
    }
    if is_waiting {
        Ok(())
    } else {
        files::remove(&list)
    }
}

/// The file with a line for each note that waits for `session`.
fn list_of(store: &Store, session: &SessionId) -> PathBuf {
    store.path("awaiting").join(session.as_str())
}

/// A line that a crash has torn gives `None`.
fn parse_line(line: &[u8]) -> Option<(Oid, u64)> {
    let (commit, offset) = line.to_str().ok()?.split_once(' ')?;
    Some((Oid::parse(commit)?, offset.parse().ok()?))
}
