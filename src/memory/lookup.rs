//! Finds the rows of the index that may answer a query: by their words, and by their meaning.

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, params, params_from_iter};

use super::database::{self, rows};
use super::fusion;
use super::index::{Index, TABLES, path_key};
use super::piece::Source;
use super::renames::Name;
use super::terms;
use super::vector::cosine_with;

/// Ranking costs some microseconds a match, so a search ranks about this many at most.
const MOST_RANKED: usize = 4_000;
/// Each method offers at least this many rows, so that the other can raise one from far down.
const FEWEST_CANDIDATES: usize = 60;
/// If even the rarest word is common, so many of the rarest are searched for.
const COMMON_TERMS_TRIED: usize = 4;

/// A word of a query.
#[derive(Clone)]
pub(super) struct Term {
    /// The word, as a phrase of FTS5.
    pub phrase: String,
    /// How many pieces have it. Counting stops above [`MOST_RANKED`].
    pub count: usize,
    /// How many pieces there are.
    pub pieces: usize,
}

impl Term {
    /// What it adds to a piece's BM25.
    pub(super) fn weight(&self) -> f64 {
        fusion::weight_of_word(self.count, self.pieces)
    }

    /// How much it says about a piece. Unlike [`Term::weight`], this is never next to nothing, as
    /// that is for any word of a tiny index.
    pub(super) fn rarity(&self) -> f64 {
        (1.0 + (self.pieces as f64 + 1.0) / (self.count as f64 + 1.0)).ln()
    }
}

/// Which pieces a search looks at. All that is given must hold.
#[derive(Default)]
pub(super) struct Filter {
    pub source: Option<Source>,
    pub agent: Option<String>,
    /// In seconds since 1970.
    pub since: Option<i64>,
    /// The names of a file or a folder. With none, any piece will do.
    pub names: Vec<Name>,
    /// Whether [`Source::Talk`] is searched.
    pub with_talk: bool,
}

/// A [`Filter`] in SQL.
struct Condition {
    /// What a row of `pieces` must meet.
    tests: Vec<String>,
    /// The values of the parameters from `?2` on. `?1` is left to the statement.
    values: Vec<Value>,
    with_talk: bool,
}

impl Condition {
    fn of(filter: &Filter) -> Self {
        let mut condition = Condition {
            tests: Vec::new(),
            values: Vec::new(),
            with_talk: filter.with_talk,
        };
        if let Some(source) = filter.source {
            let source = condition.bind(source.name().to_owned());
            condition.tests.push(format!("source = {source}"));
        }
        if let Some(agent) = &filter.agent {
            let agent = condition.bind(agent.clone());
            condition
                .tests
                .push(format!("agent = {agent} COLLATE NOCASE"));
        }
        if let Some(since) = filter.since {
            let since = condition.bind(since);
            condition.tests.push(format!("time >= {since}"));
        }
        if !filter.names.is_empty() {
            // A folder may have had thousands of files, which is more than a statement can list.
            let mut names = serde_json::Map::new();
            for name in &filter.names {
                names.insert(path_key(&name.path), name.until.into());
            }
            let names = condition.bind(serde_json::Value::Object(names).to_string());
            condition.tests.push(format!(
                "EXISTS (SELECT 1 FROM json_each({names}) AS name
                WHERE instr(paths, name.key) AND (name.value IS NULL OR time <= name.value))"
            ));
        }
        condition
    }

    /// Returns the parameter that stands for `value`.
    fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len() + 1)
    }

    /// The condition on the column `id`, which holds ids of pieces.
    fn on(&self, id: &str) -> String {
        let mut sql = "1".to_owned();
        // Most searches for an agent have no other test, and this one reads no row of `pieces`.
        if !self.with_talk {
            sql += &format!(" AND +{id} NOT IN (SELECT id FROM pieces WHERE source = 'talk')");
        }
        if !self.tests.is_empty() {
            sql += &format!(
                " AND EXISTS (SELECT 1 FROM pieces AS own WHERE own.id = {id} AND {})",
                self.tests.join(" AND ")
            );
        }
        sql
    }

    /// The values of all parameters, with `first` for `?1`.
    fn values(&self, first: impl Into<Value>) -> impl rusqlite::Params {
        params_from_iter([first.into()].into_iter().chain(self.values.clone()))
    }
}

impl Index {
    /// The words of `query`, the rarest first.
    pub(super) fn terms(&self, query: &str) -> Result<Vec<Term>> {
        let pieces = database::count(&self.db, "SELECT count(*) FROM pieces", [])?;
        let matches =
            in_each_table(|table| format!("SELECT 1 FROM {table} WHERE {table} MATCH ?1"));
        let sql = format!("SELECT count(*) FROM ({matches} LIMIT ?2)");
        let mut terms = Vec::new();
        for phrase in terms::phrases(query) {
            let count = database::count(&self.db, &sql, params![phrase, MOST_RANKED as i64 + 1])?;
            terms.push(Term {
                phrase,
                count,
                pieces,
            });
        }
        terms.sort_by_key(|term| term.count);
        Ok(terms)
    }

    /// The newest rows whose text has `text` as it is. This is for a query of no words, like `=>`.
    pub(super) fn by_text(&self, text: &str, filter: &Filter, limit: usize) -> Result<Vec<i64>> {
        let condition = Condition::of(filter);
        let sql = format!(
            "SELECT id FROM pieces WHERE instr(json ->> 'text', ?1) AND {} ORDER BY id DESC LIMIT {}",
            condition.on("pieces.id"),
            candidates(limit)
        );
        let found = rows(&self.db, &sql, condition.values(text.to_owned()))?;
        Ok(found.into_iter().map(|(id,)| id).collect())
    }

    /// The best rows by BM25, each with its score, the best first.
    pub(super) fn by_words(
        &self,
        terms: &[Term],
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<(i64, f64)>> {
        let condition = Condition::of(filter);
        let newest = in_each_table(|table| {
            format!(
                "SELECT * FROM (SELECT rowid AS id, -rank AS score FROM {table}
                WHERE {table} MATCH ?1 AND {} ORDER BY rowid DESC LIMIT {MOST_RANKED})",
                condition.on(&format!("{table}.rowid"))
            )
        });
        let sql = format!(
            "SELECT id, sum(score) FROM ({newest}) GROUP BY id ORDER BY 2 DESC, id DESC LIMIT {}",
            candidates(limit)
        );
        for expression in expressions(terms) {
            let found = rows(&self.db, &sql, condition.values(expression))?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// Whether the piece in the row `id` has `term`.
    pub(super) fn has_term(&self, id: i64, term: &Term) -> Result<bool> {
        let sql = in_each_table(|table| {
            format!("SELECT 1 FROM {table} WHERE {table} MATCH ?1 AND rowid = ?2")
        });
        let mut statement = self.db.prepare_cached(&sql)?;
        Ok(statement.exists(params![term.phrase, id])?)
    }

    /// The rows whose vectors are nearest to `wanted`, in no order. Reading them all is the cost,
    /// so two connections share it.
    pub(super) fn by_meaning(
        &self,
        wanted: &[u8],
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let limit = candidates(limit);
        let condition = Condition::of(filter);
        let cosine = cosine_with(wanted);
        let sql = "SELECT coalesce(((SELECT min(id) FROM vectors) + (SELECT max(id) FROM vectors)) / 2, 0)";
        let middle: i64 = self.db.query_row(sql, [], |row| row.get(0))?;
        let score_half = |db: &Connection, side: &str| {
            let mut statement = db.prepare(&format!(
                "SELECT id, vector FROM vectors WHERE id {side} ?1 AND {}",
                condition.on("vectors.id")
            ))?;
            let scored = statement.query_map(condition.values(middle), |row| {
                Ok((cosine(row.get_ref(1)?.as_blob()?), row.get(0)?))
            })?;
            anyhow::Ok(scored.collect::<Result<Vec<(f64, i64)>, _>>()?)
        };
        let path = &self.path;
        let mut upper = Ok(Vec::new());
        let mut scored = rayon::in_place_scope(|scope| {
            scope.spawn(|_| upper = database::open(path).and_then(|db| score_half(&db, ">")));
            score_half(&self.db, "<=")
        })?;
        scored.extend(upper?);
        if scored.len() > limit {
            scored.select_nth_unstable_by(limit, |a, b| b.0.total_cmp(&a.0));
        }
        Ok(scored.into_iter().take(limit).map(|(_, id)| id).collect())
    }
}

/// How many rows a method offers for a search that wants `limit` hits.
fn candidates(limit: usize) -> usize {
    limit.clamp(FEWEST_CANDIDATES, MOST_RANKED)
}

/// What to ask FTS5 for, until something matches. In a large index, words that a great many pieces
/// have are left out while rarer ones remain.
fn expressions(terms: &[Term]) -> Vec<String> {
    let mut present = Vec::new();
    let mut rare = Vec::new();
    let mut matches = 0;
    for term in terms.iter().filter(|term| term.count > 0) {
        present.push(term.phrase.as_str());
        matches += term.count;
        if matches <= MOST_RANKED {
            rare.push(term.phrase.as_str());
        }
    }
    present.truncate(COMMON_TERMS_TRIED);
    let mut expressions = vec![
        rare.join(" OR "),
        present.join(" AND "),
        present.join(" OR "),
    ];
    expressions.retain(|expression| !expression.is_empty());
    expressions
}

fn in_each_table(select: impl Fn(&str) -> String) -> String {
    TABLES.map(select).join(" UNION ALL ")
}
