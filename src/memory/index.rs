//! The index: pieces of text, their words and their vectors. It is a cache, and can be removed at
//! any time. This file writes it, and `lookup` searches it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, params};

use super::database::{self, rows};
use super::piece::Piece;
use super::terms;
use crate::base::error;

/// An index of another version is built again. So this changes whenever the tables, the words or
/// the vectors do.
const VERSION: &str = "4";
const SCHEMA: &str = "
    CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE origins (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE pieces (
        id INTEGER PRIMARY KEY, origin TEXT, source TEXT, digest INTEGER, embedded INTEGER,
        agent TEXT, session TEXT, time INTEGER, paths TEXT, json TEXT
    );
    CREATE INDEX pieces_by_origin ON pieces (origin);
    CREATE INDEX pieces_by_source ON pieces (source, session);
    CREATE INDEX pieces_by_time ON pieces (time) WHERE paths != '';
    CREATE INDEX pieces_by_digest ON pieces (digest) WHERE embedded;
    CREATE INDEX pieces_to_embed ON pieces (source, id) WHERE NOT embedded;
    CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB);";
/// The tables of words and of identifiers' parts. In one table, BM25 would take a text with
/// identifiers for a longer one than it is, and rank it lower.
pub(super) const TABLES: [&str; 2] = ["words", "parts"];
/// How FTS5 makes "Retries" and "retry" one word.
pub(super) const TOKENIZER: &str = "porter unicode61 remove_diacritics 2";

/// An open index.
pub(super) struct Index {
    pub db: Connection,
    pub path: PathBuf,
}

impl Index {
    /// Opens the index at `path`. One that cannot be used is replaced by an empty one.
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::open_as_it_is(path).or_else(|error| {
            log::info!("the index is built again: {}", error::causes(&error));
            database::discard(path)?;
            Self::open_as_it_is(path)
        })
    }

    fn open_as_it_is(path: &Path) -> Result<Self> {
        let db = database::open(path)?;
        let mut schema = SCHEMA.to_owned();
        for table in TABLES {
            schema += &format!(
                "CREATE VIRTUAL TABLE {table} USING fts5(body, content = '', tokenize = '{TOKENIZER}');
                INSERT INTO {table} ({table}, rank) VALUES ('secure-delete', 1);"
            );
        }
        schema += &format!("INSERT INTO state VALUES ('version', '{VERSION}')");
        database::migrate(&db, &[&schema])?;
        ensure!(
            database::get(&db, "version")?.as_deref() == Some(VERSION),
            "another release made it"
        );
        Ok(Index {
            db,
            path: path.to_owned(),
        })
    }

    fn run(&self, sql: &str, values: impl rusqlite::Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(values)?)
    }

    /// What each origin whose name starts with `prefix` was like when it was read.
    pub(super) fn stamps(&self, prefix: &str) -> Result<HashMap<String, String>> {
        let sql = "SELECT name, stamp FROM origins WHERE name >= ?1 AND name < ?1 || char(1114111)";
        Ok(rows(&self.db, sql, [prefix])?.into_iter().collect())
    }

    /// Makes `pieces` all that `origin` has, within a transaction. With no stamp, the origin is
    /// gone.
    pub(super) fn replace(
        &self,
        origin: &str,
        stamp: Option<&str>,
        pieces: &[Piece],
    ) -> Result<()> {
        let sql = "SELECT json, id FROM pieces WHERE origin = ?";
        let mut stale: HashMap<String, i64> = rows(&self.db, sql, [origin])?.into_iter().collect();
        let mut seen = HashSet::default();
        for piece in pieces {
            let json = serde_json::to_string(piece)?;
            if seen.insert(json.clone()) && stale.remove(&json).is_none() {
                self.insert(origin, piece, &json)?;
            }
        }
        // These go last, since a new piece may take the vector of the one that it replaces.
        for (json, id) in stale {
            self.delete(id, &serde_json::from_str(&json)?)?;
        }
        match stamp {
            Some(stamp) => self.run("REPLACE INTO origins VALUES (?, ?)", [origin, stamp])?,
            None => self.run("DELETE FROM origins WHERE name = ?", [origin])?,
        };
        Ok(())
    }

    fn insert(&self, origin: &str, piece: &Piece, json: &str) -> Result<()> {
        let hash = blake3::hash(piece.meaning().as_bytes());
        let digest = hash
            .as_bytes()
            .first_chunk()
            .copied()
            .map(i64::from_le_bytes);
        let paths: String = piece.paths.iter().map(|path| path_key(path)).collect();
        self.run(
            "INSERT INTO pieces VALUES (NULL, ?, ?, ?, 0, ?, ?, ?, ?, ?)",
            params![
                origin,
                piece.source.name(),
                digest,
                piece.agent,
                piece.session_id,
                piece.time.map(|time| time.as_second()),
                paths,
                json
            ],
        )?;
        let id = self.db.last_insert_rowid();
        for (table, body) in bodies(piece) {
            let sql = format!("INSERT INTO {table} (rowid, body) VALUES (?, ?)");
            self.run(&sql, params![id, body])?;
        }
        self.copy_vector(id)?;
        Ok(())
    }

    /// The tables of words keep no text, so they must be told which words to remove.
    fn delete(&self, id: i64, piece: &Piece) -> Result<()> {
        for (table, body) in bodies(piece) {
            let sql = format!("INSERT INTO {table} ({table}, rowid, body) VALUES ('delete', ?, ?)");
            self.run(&sql, params![id, body])?;
        }
        self.run("DELETE FROM vectors WHERE id = ?", [id])?;
        self.run("DELETE FROM pieces WHERE id = ?", [id])?;
        Ok(())
    }

    /// Gives a piece the vector of another with the same text, as after a rebase. Returns whether
    /// there was one.
    pub(super) fn copy_vector(&self, id: i64) -> Result<bool> {
        let sql = "SELECT vector FROM pieces JOIN vectors USING (id) WHERE embedded AND digest =
            (SELECT digest FROM pieces WHERE id = ?) LIMIT 1";
        let Some((vector,)) = rows::<(Vec<u8>,)>(&self.db, sql, [id])?.pop() else {
            return Ok(false);
        };
        self.set_vector(id, None, &vector)?;
        Ok(true)
    }

    /// Stores a vector. With the `json` that it was made from, a piece that has been replaced
    /// meanwhile does not get it.
    pub(super) fn set_vector(&self, id: i64, json: Option<&str>, vector: &[u8]) -> Result<()> {
        let sql = "UPDATE pieces SET embedded = 1 WHERE id = ?1 AND (?2 IS NULL OR json = ?2)";
        if self.run(sql, params![id, json])? > 0 {
            self.run("REPLACE INTO vectors VALUES (?, ?)", params![id, vector])?;
        }
        Ok(())
    }

    /// Drops the vectors of any other model. Two models' vectors cannot be compared, whatever their
    /// sizes.
    pub(super) fn use_model(&self, fingerprint: &str) -> Result<()> {
        if !self.has_model(fingerprint)? {
            let transaction = database::write(&self.db)?;
            self.db.execute_batch(
                "DELETE FROM vectors; UPDATE pieces SET embedded = 0 WHERE embedded",
            )?;
            database::set(&self.db, "model", fingerprint)?;
            transaction.commit()?;
        }
        Ok(())
    }

    /// Whether the vectors are those of the model with this `fingerprint`.
    pub(super) fn has_model(&self, fingerprint: &str) -> Result<bool> {
        Ok(database::get(&self.db, "model")?.as_deref() == Some(fingerprint))
    }

    /// The id and the JSON of pieces with no vector. By the sources' names, memories come before
    /// interactions.
    pub(super) fn unembedded(&self, limit: usize) -> Result<Vec<(i64, String)>> {
        rows(
            &self.db,
            "SELECT id, json FROM pieces WHERE NOT embedded ORDER BY source DESC, id DESC LIMIT ?",
            [limit as i64],
        )
    }

    /// Whether any piece has a vector.
    pub(super) fn has_vectors(&self) -> Result<bool> {
        Ok(self
            .db
            .prepare_cached("SELECT 1 FROM vectors")?
            .exists([])?)
    }

    /// How many pieces have no vector.
    pub(super) fn count_unembedded(&self) -> Result<usize> {
        let sql = "SELECT count(*) FROM pieces WHERE NOT embedded";
        database::count(&self.db, sql, [])
    }

    /// The piece in the row `id`, with its vector if it has one. Another process may have removed
    /// it.
    pub(super) fn piece(&self, id: i64) -> Result<Option<(Piece, Option<Vec<u8>>)>> {
        let sql = "SELECT json, vector FROM pieces LEFT JOIN vectors USING (id) WHERE id = ?";
        match rows::<(String, _)>(&self.db, sql, [id])?.pop() {
            Some((json, vector)) => Ok(Some((serde_json::from_str(&json)?, vector))),
            None => Ok(None),
        }
    }
}

/// A path as the column `paths` holds it. The key of a folder starts those of its files, and no
/// other.
pub(super) fn path_key(path: &str) -> String {
    format!("\n{path}/")
}

/// What `piece` has in each table. An empty row would lower the mean length that BM25 compares the
/// others with.
fn bodies(piece: &Piece) -> impl Iterator<Item = (&'static str, String)> + use<> {
    let terms = terms::Terms::of(&piece.wording());
    let bodies = [terms.words.join(" "), terms.parts.join(" ")];
    TABLES
        .into_iter()
        .zip(bodies)
        .filter(|(_, body)| !body.is_empty())
}
