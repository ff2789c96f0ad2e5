//! Indexes the turns in this clone's journals that no note holds. Each journal is an origin.
//!
//! Such talk was never shared, so it goes into this index and nowhere else. It leaves the index
//! when its journal expires.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use jiff::SignedDuration;

use super::renew;
use crate::agents::SessionId;
use crate::base::clock;
use crate::capture::{JournalFile, Store};
use crate::memory::database::{self, rows};
use crate::memory::index::Index;
use crate::memory::piece::{Piece, Source};
use crate::redact::Redactor;
use crate::repo::Repo;

/// A turn that is under way would be the best hit for whatever it is about, so it is left out. An
/// agent that is killed never ends its turn, which counts as over after this long.
const IDLE: SignedDuration = SignedDuration::from_hours(1);
/// The rows of the turns that notes hold of one session.
const NOTED: &str = "FROM pieces WHERE source = 'interaction' AND session = ?";

pub(super) fn refresh(index: &Index, repo: &Repo, redactor: &Redactor) -> Result<()> {
    let store = Store::of(repo);
    let mut stamps = BTreeMap::new();
    let mut idle = HashSet::default();
    for JournalFile {
        session,
        length,
        written,
    } in store.journals().all()
    {
        // A commit changes what is talk without changing the journal.
        let sql = format!("SELECT count(*) {NOTED}");
        let noted = database::count(&index.db, &sql, [session.as_str()])?;
        let is_idle = clock::now().duration_since(written) > IDLE;
        if is_idle {
            idle.insert(session.to_string());
        }
        stamps.insert(
            session.to_string(),
            format!("{length} {written} {noted} {is_idle}"),
        );
    }
    renew(index, "journal ", stamps, |session| {
        let is_idle = idle.contains(session);
        let session = SessionId::try_from(session.to_owned()).map_err(anyhow::Error::msg)?;
        unnoted_turns(index, &store, &session, is_idle, redactor)
    })
}

fn unnoted_turns(
    index: &Index,
    store: &Store,
    session: &SessionId,
    is_idle: bool,
    redactor: &Redactor,
) -> Result<Vec<Piece>> {
    let sql = format!("SELECT json ->> 'id' {NOTED}");
    let noted: HashSet<String> = rows(&index.db, &sql, [session.as_str()])?
        .into_iter()
        .map(|(id,)| id)
        .collect();
    let mut pieces = Vec::new();
    for turn in store.journals().turns(session, 0)? {
        let is_under_way = !turn.is_over() && !is_idle;
        if is_under_way || noted.contains(turn.id().as_str()) {
            continue;
        }
        // A private or a forgotten turn comes with no text, and so gives no piece.
        let mut told = turn.to_interaction(redactor);
        told.files_touched = turn.files.iter().map(ToString::to_string).collect();
        if let Some(piece) = Piece::of_turn(told) {
            let short_id: String = session.as_str().chars().take(8).collect();
            pieces.push(Piece {
                source: Source::Talk,
                citation: format!("session {short_id}, {}", turn.time().strftime("%F")),
                ..piece
            });
        }
    }
    Ok(pieces)
}
