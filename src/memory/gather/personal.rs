//! Indexes the memories and the summaries of sessions. Together they are one origin.

use anyhow::Result;
use jiff::Timestamp;

use super::renew_one;
use crate::memory::database::{self, rows};
use crate::memory::index::Index;
use crate::memory::piece::{Piece, Source};
use crate::memory::saved::{Memory, Scope};
use crate::memory::store::Memories;

pub(super) fn refresh(index: &Index, memories: &Memories<'_>) -> Result<()> {
    let revision = database::get(&memories.db, "revision")?.unwrap_or_default();
    renew_one(index, "personal", revision, || {
        let mut pieces: Vec<Piece> = memories.all()?.into_iter().map(of_memory).collect();
        pieces.extend(summaries(memories)?);
        Ok(pieces)
    })
}

fn of_memory(memory: Memory) -> Piece {
    let source = if memory.scope == Scope::Team {
        Source::Team
    } else {
        Source::Memory
    };
    let short_id = memory.id.get(..8).unwrap_or(&memory.id);
    let day = memory.created.strftime("%F");
    Piece {
        citation: format!("{} {short_id}, {day}", memory.kind.name()),
        text: memory.text,
        source,
        id: memory.id,
        labels: memory.tags,
        time: Some(memory.created),
        ..Piece::default()
    }
}

fn summaries(memories: &Memories<'_>) -> Result<Vec<Piece>> {
    let sql = "SELECT id, ended, concat_ws(char(10), summary,
        (SELECT group_concat('- ' || text, char(10)) FROM prompts WHERE project = ?1 AND session = id))
        FROM sessions WHERE project = ?1";
    let mut pieces = Vec::new();
    for (id, ended, text) in rows::<(String, i64, String)>(&memories.db, sql, [&memories.project])?
    {
        let ended = Timestamp::from_second(ended)?;
        pieces.push(Piece {
            text,
            source: Source::Session,
            citation: format!("{id}, {}", ended.strftime("%F")),
            session_id: Some(id.clone()),
            id,
            time: Some(ended),
            ..Piece::default()
        });
    }
    Ok(pieces)
}
