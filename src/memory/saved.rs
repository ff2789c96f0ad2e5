//! A memory, before it is saved and after.

use jiff::Timestamp;
use rusqlite::Row;
use serde::Serialize;

use super::tier::{Kind, Tier};
use crate::base::clock;

/// Where a memory holds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// For this person, in one project.
    Project,
    /// For this person, in every project.
    Global,
    /// For everyone who has the repository.
    Team,
}

impl Scope {
    /// Returns the scope's name, as JSON has it too.
    pub fn name(self) -> &'static str {
        match self {
            Scope::Project => "project",
            Scope::Global => "global",
            Scope::Team => "team",
        }
    }
}

/// Something worth knowing in a later session.
#[derive(Clone, Serialize)]
pub struct Memory {
    /// The memory's id, in hex digits. The start of it will do in a command.
    pub id: String,
    /// What the memory says, without secrets.
    pub text: String,
    /// What sort of thing the memory is.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// More words to find the memory by.
    pub tags: Vec<String>,
    /// Where the memory holds.
    pub scope: Scope,
    /// How near at hand the memory is.
    pub tier: Tier,
    /// Whether the memory stays in its tier, however it is used.
    pub pinned: bool,
    /// The memory's score, with its decay until it was read.
    pub score: f64,
    /// How often the memory was recalled.
    pub uses: u32,
    /// When the memory was saved.
    pub created: Timestamp,
}

/// Reads a row of the table `memories`.
impl TryFrom<&Row<'_>> for Memory {
    type Error = rusqlite::Error;

    fn try_from(row: &Row<'_>) -> rusqlite::Result<Self> {
        let id: String = row.get("id")?;
        let kind = Kind::or_default(&row.get::<_, String>("type")?);
        let scope = if row.get("team")? {
            Scope::Team
        } else if row.get::<_, String>("project")?.is_empty() {
            Scope::Global
        } else {
            Scope::Project
        };
        let tags = serde_json::from_str(&row.get::<_, String>("tags")?).unwrap_or_else(|error| {
            log::warn!("the tags of the memory {id} cannot be read: {error}");
            Vec::new()
        });
        let pinned: bool = row.get("pinned")?;
        let mut score = row.get("score")?;
        if !pinned {
            let scored: i64 = row.get("scored")?;
            score = kind.decayed(score, clock::now().as_second().saturating_sub(scored));
        }
        Ok(Memory {
            id,
            text: row.get("text")?,
            kind,
            tags,
            scope,
            tier: Tier::or_default(&row.get::<_, String>("tier")?),
            pinned,
            score,
            uses: row.get("uses")?,
            created: time_of(row.get("created")?),
        })
    }
}

/// A memory to save.
#[derive(Default)]
pub struct Draft {
    /// What the memory says.
    pub text: String,
    /// What sort of thing the memory is.
    pub kind: Kind,
    /// More words to find the memory by.
    pub tags: Vec<String>,
    /// Whether the memory holds in every project.
    pub global: bool,
    /// Whether the memory is the team's. It cannot be that and global too.
    pub team: bool,
    /// The tier that the memory starts in.
    pub tier: Tier,
    /// Whether the memory stays in that tier.
    pub pinned: bool,
}

/// One move of a memory to another tier.
#[derive(Serialize)]
pub struct Move {
    /// When the memory was moved.
    pub time: Timestamp,
    /// The name of the tier that it came to.
    pub tier: String,
    /// What moved it: `use`, `decay` or `by hand`.
    pub reason: String,
}

/// Reads a row of the table `moves`.
impl TryFrom<&Row<'_>> for Move {
    type Error = rusqlite::Error;

    fn try_from(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Move {
            time: time_of(row.get("time")?),
            tier: row.get("tier")?,
            reason: row.get("reason")?,
        })
    }
}

/// Reads a stored time. One that no calendar has must not make its memory unreadable.
fn time_of(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or(Timestamp::UNIX_EPOCH)
}
