//! The index: pieces of text, their words and their vectors. It is a cache, and can be removed at
//! any time.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::database::{self, rows};
use super::terms;
use super::vector::cosine_with;
use crate::repo::Oid;

/// An index of another version is built again. So this changes whenever the tables, the words or
/// the vectors do.
const VERSION: &str = "3";
const SCHEMA: &str = "
    CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE origins (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE pieces (id INTEGER PRIMARY KEY, origin TEXT, source TEXT, digest INTEGER, embedded INTEGER, paths TEXT, json TEXT);
    CREATE INDEX pieces_by_origin ON pieces (origin);
    CREATE INDEX pieces_by_digest ON pieces (digest) WHERE embedded;
    CREATE INDEX pieces_to_embed ON pieces (source, id) WHERE NOT embedded;
    CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB);";
/// The tables of words and of identifiers' parts. In one table, BM25 would take a text with
/// identifiers for a longer one than it is, and rank it lower.
const TABLES: [&str; 2] = ["words", "parts"];
/// Ranking costs some microseconds a match, so a search ranks about this many at most.
const RANKED: usize = 4_000;
const CANDIDATES: usize = 60;

/// Where a piece of text is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A prompt and its reply, in a note.
    #[default]
    Interaction,
    /// An entry of the logbook.
    Logbook,
    /// One of the person's memories.
    Memory,
    /// One of the team's.
    Team,
    /// The summary of a session.
    Session,
    /// A part of a document.
    Document,
}

impl Source {
    /// Its name.
    pub fn name(self) -> &'static str {
        [
            "interaction",
            "logbook",
            "memory",
            "team",
            "session",
            "document",
        ][self as usize]
    }
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(text.into())
            .map_err(|_| "it must be interaction, logbook, memory, team, session or document")
    }
}

/// Something that can be found.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// Its text.
    pub text: String,
    /// Where it is from.
    pub source: Source,
    /// Where exactly, for people.
    pub citation: String,
    /// The id of the interaction, memory or session; or the file and line.
    pub id: String,
    /// The commit that an interaction is in.
    pub commit: Option<Oid>,
    /// The files that it is about.
    pub paths: Vec<String>,
    /// Its tags; a document's collection; an interaction's subject.
    pub labels: Vec<String>,
    /// Why it ranks lower than its text alone would.
    pub remark: Option<String>,
}

impl Piece {
    /// What the model reads. It stops early, so a commit's subject comes first.
    pub(super) fn meaning(&self) -> String {
        match self.source {
            Source::Interaction => format!("{}\n{}", self.labels.join(" "), self.text),
            Source::Memory | Source::Team => format!("{} {}", self.text, self.labels.join(" ")),
            _ => self.text.clone(),
        }
    }

    /// What it has in the tables. An empty row would lower the mean length that BM25 compares the
    /// others with.
    fn bodies(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        // A collection's name says nothing of any one document in it.
        let labels = if self.source == Source::Document {
            String::new()
        } else {
            self.labels.join(" ")
        };
        let text = [&self.text, &labels, &self.paths.join(" ")]
            .map(String::as_str)
            .join(" ");
        let bodies = terms::words_and_parts(&text).map(|terms| terms.join(" "));
        TABLES
            .into_iter()
            .zip(bodies)
            .filter(|(_, body)| !body.is_empty())
    }
}

/// Which pieces a search looks at.
#[derive(Clone, Default)]
pub(super) struct Filter {
    pub source: Option<Source>,
    /// A file or a folder.
    pub path: Option<String>,
}

impl Filter {
    /// A condition on `id`, with the parameters `?2` and `?3`.
    fn sql(&self, id: &str) -> String {
        let holds =
            "(?2 IS NULL OR source = ?2) AND (?3 IS NULL OR instr(paths, char(10) || ?3 || '/'))";
        if self.source.is_some() || self.path.is_some() {
            format!("EXISTS (SELECT 1 FROM pieces AS own WHERE own.id = {id} AND {holds})")
        } else {
            "?2 IS ?3".to_owned()
        }
    }
}

pub(super) struct Index {
    pub db: Connection,
    path: PathBuf,
}

impl Index {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let open = || {
            let db = database::open(path)?;
            let tables = TABLES.map(|table| {
                format!(
                    "CREATE VIRTUAL TABLE {table} USING fts5(body, content = '', tokenize = 'porter unicode61 remove_diacritics 2');
                    INSERT INTO {table} ({table}, rank) VALUES ('secure-delete', 1);"
                )
            });
            let version = format!("INSERT INTO state VALUES ('version', '{VERSION}')");
            database::migrate(&db, &[&[SCHEMA, &tables.concat(), &version].concat()])?;
            ensure!(
                database::get(&db, "version")?.as_deref() == Some(VERSION),
                rusqlite::Error::InvalidQuery
            );
            Ok(Index {
                db,
                path: path.to_owned(),
            })
        };
        open().or_else(|_: anyhow::Error| {
            let () = database::discard(path, None)?;
            open()
        })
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
        let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
            self.db.prepare_cached(sql)?.execute(values)
        };
        let mut old: HashMap<String, i64> = rows(
            &self.db,
            "SELECT json, id FROM pieces WHERE origin = ?",
            [origin],
        )?
        .into_iter()
        .collect();
        let mut seen = foldhash::HashSet::default();
        for piece in pieces {
            let json = serde_json::to_string(piece)?;
            if !seen.insert(json.clone()) || old.remove(&json).is_some() {
                continue;
            }
            let digest = blake3::hash(piece.meaning().as_bytes())
                .as_bytes()
                .first_chunk()
                .map(|bytes| i64::from_le_bytes(*bytes));
            let paths: String = piece
                .paths
                .iter()
                .map(|path| format!("\n{path}/"))
                .collect();
            run(
                "INSERT INTO pieces VALUES (NULL, ?, ?, ?, 0, ?, ?)",
                params![origin, piece.source.name(), digest, paths, json],
            )?;
            let id = self.db.last_insert_rowid();
            for (table, body) in piece.bodies() {
                run(
                    &format!("INSERT INTO {table} (rowid, body) VALUES (?, ?)"),
                    params![id, body],
                )?;
            }
            self.copy_vector(id)?;
        }
        for (json, id) in old {
            for (table, body) in serde_json::from_str::<Piece>(&json)?.bodies() {
                run(
                    &format!("INSERT INTO {table} ({table}, rowid, body) VALUES ('delete', ?, ?)"),
                    params![id, body],
                )?;
            }
            run("DELETE FROM vectors WHERE id = ?", params![id])?;
            run("DELETE FROM pieces WHERE id = ?", params![id])?;
        }
        match stamp {
            Some(stamp) => run("REPLACE INTO origins VALUES (?, ?)", params![origin, stamp])?,
            None => run("DELETE FROM origins WHERE name = ?", params![origin])?,
        };
        Ok(())
    }

    /// Gives a piece the vector of another with the same text, as after a rebase. Returns whether
    /// there was one.
    pub(super) fn copy_vector(&self, id: i64) -> Result<bool> {
        let sql = "SELECT vector FROM pieces JOIN vectors USING (id) WHERE embedded AND digest =
            (SELECT digest FROM pieces WHERE id = ?) LIMIT 1";
        let found = rows::<(Vec<u8>,)>(&self.db, sql, [id])?.pop();
        found
            .map(|(vector,)| self.set_vector(id, None, &vector))
            .transpose()
            .map(|set| set.is_some())
    }

    /// With the `json` that it was made from, in case the piece has been replaced meanwhile.
    pub(super) fn set_vector(&self, id: i64, json: Option<&str>, vector: &[u8]) -> Result<()> {
        let sql = "UPDATE pieces SET embedded = 1 WHERE id = ?1 AND (?2 IS NULL OR json = ?2)";
        if self.db.prepare_cached(sql)?.execute(params![id, json])? > 0 {
            self.db
                .prepare_cached("REPLACE INTO vectors VALUES (?, ?)")?
                .execute(params![id, vector])?;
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

    pub(super) fn count(&self, condition: &str) -> Result<usize> {
        let counted: Vec<(i64,)> = rows(
            &self.db,
            &format!("SELECT count(*) FROM pieces WHERE {condition}"),
            [],
        )?;
        Ok(counted.first().map_or(0, |(count,)| *count as usize))
    }

    pub(super) fn piece(&self, id: i64) -> Result<Option<(Piece, Option<Vec<u8>>)>> {
        let found: Vec<(String, _)> = rows(
            &self.db,
            "SELECT json, vector FROM pieces LEFT JOIN vectors USING (id) WHERE id = ?",
            [id],
        )?;
        found
            .into_iter()
            .next()
            .map(|(json, vector)| Ok((serde_json::from_str(&json)?, vector)))
            .transpose()
    }

    /// Each phrase of `query` with the number of pieces that have it, up to a bound. The rarest
    /// come first.
    pub(super) fn phrases(&self, query: &str) -> Result<Vec<(String, usize)>> {
        let matches =
            in_each_table(|table| format!("SELECT 1 FROM {table} WHERE {table} MATCH ?1"));
        let sql = &format!("SELECT count(*) FROM ({matches} LIMIT ?2)");
        let counted = |phrase: String| {
            let count = rows::<(i64,)>(&self.db, sql, params![phrase, RANKED as i64 + 1])?
                .pop()
                .unwrap_or_default()
                .0;
            Ok((phrase, count as usize))
        };
        let mut phrases = terms::phrases(query)
            .into_iter()
            .map(counted)
            .collect::<Result<Vec<_>>>()?;
        phrases.sort_by_key(|(_, count)| *count);
        Ok(phrases)
    }

    /// The best pieces by BM25. In a large index, words that a great many pieces have are left out
    /// while rarer ones remain.
    pub(super) fn by_words(
        &self,
        query: &str,
        phrases: &[(String, usize)],
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<(i64, f64)>> {
        let limit = limit.clamp(CANDIDATES, RANKED);
        let search = |sql: &str, sought: &str| {
            rows(
                &self.db,
                sql,
                params![sought, filter.source.map(Source::name), filter.path],
            )
        };
        if phrases.is_empty() {
            let condition = format!("instr(json ->> 'text', ?1) AND {}", filter.sql("pieces.id"));
            return search(
                &format!(
                    "SELECT id, 1.0 FROM pieces WHERE {condition} ORDER BY id DESC LIMIT {limit}"
                ),
                query.trim(),
            );
        }
        let newest = in_each_table(|table| {
            let holds = filter.sql(&format!("{table}.rowid"));
            format!(
                "SELECT * FROM (SELECT rowid AS id, -rank AS score FROM {table} WHERE {table} MATCH ?1 AND {holds}
                ORDER BY rowid DESC LIMIT {RANKED})"
            )
        });
        let sql = format!(
            "SELECT id, sum(score) FROM ({newest}) GROUP BY id ORDER BY 2 DESC, id DESC LIMIT {limit}"
        );
        let present: Vec<&str> = phrases
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(phrase, _)| phrase.as_str())
            .collect();
        let mut matches = 0;
        let rare = phrases
            .iter()
            .filter(|(_, count)| *count > 0)
            .take_while(|(_, count)| {
                matches += count;
                matches <= RANKED
            });
        let few = &present[..present.len().min(4)];
        for sought in [
            present[..rare.count()].join(" OR "),
            few.join(" AND "),
            few.join(" OR "),
        ] {
            let found = if sought.is_empty() {
                Vec::new()
            } else {
                search(&sql, &sought)?
            };
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    pub(super) fn has_phrase(&self, id: i64, phrase: &str) -> Result<bool> {
        let sql = in_each_table(|table| {
            format!("SELECT 1 FROM {table} WHERE {table} MATCH ?1 AND rowid = ?2")
        });
        Ok(self.db.prepare_cached(&sql)?.exists(params![phrase, id])?)
    }

    /// The pieces whose vectors are nearest to `wanted`. Reading them all is the cost, so two
    /// connections share it.
    pub(super) fn by_meaning(
        &self,
        wanted: &[u8],
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let limit = limit.clamp(CANDIDATES, RANKED);
        let cosine = cosine_with(wanted);
        let sql = "SELECT coalesce(((SELECT min(id) FROM vectors) + (SELECT max(id) FROM vectors)) / 2, 0)";
        let middle: i64 = self.db.query_row(sql, [], |row| row.get(0))?;
        let half = |db: &Connection, side: &str| {
            let sql = format!(
                "SELECT id, vector FROM vectors WHERE id {side} ?1 AND {}",
                filter.sql("vectors.id")
            );
            let mut all = db.prepare(&sql)?;
            let scored = all.query_map(
                params![middle, filter.source.map(Source::name), filter.path],
                |row| Ok((cosine(row.get_ref(1)?.as_blob()?), row.get(0)?)),
            )?;
            anyhow::Ok(scored.collect::<Result<Vec<(f64, i64)>, _>>()?)
        };
        let path = &self.path;
        let mut upper = Ok(Vec::new());
        let mut scored = rayon::in_place_scope(|scope| {
            scope.spawn(|_| upper = database::open(path).and_then(|db| half(&db, ">")));
            half(&self.db, "<=")
        })?;
        scored.extend(upper?);
        if scored.len() > limit {
            scored.select_nth_unstable_by(limit, |a, b| b.0.total_cmp(&a.0));
        }
        Ok(scored.into_iter().take(limit).map(|(_, id)| id).collect())
    }
}

fn in_each_table(select: impl Fn(&str) -> String) -> String {
    TABLES.map(select).join(" UNION ALL ")
}
