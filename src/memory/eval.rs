//! Measures search with queries whose right answers are known.
//!
//! A [`Case`] is such a query. Cases come from a file, or are kept in the database: by hand, or by
//! [`grow`] from the logged searches that missed.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::Progress;
use super::database::rows;
use super::figures::{Figures, Search};
use super::import::{import_lines, json_lines};
use super::piece::{Piece, Source};
use super::rank::{Hit, Weights};
use super::recall::{Audience, Query, Recall};
use super::searches::{self, Trial};
use super::store::Memories;
use crate::base::error::hint;

/// A right hit further down counts as none.
const DEPTH: usize = 10;
/// So many characters of a text are enough to know it again.
const ANSWER_LENGTH: usize = 60;

/// A query, and how a right hit is known.
#[derive(Deserialize)]
struct Case {
    query: String,
    /// A hit is right if its text has this.
    expected_content_contains: Option<String>,
    /// It is also right if its `id` or its `commit` starts with one of these.
    #[serde(default)]
    expected_ids: Vec<String>,
}

impl Case {
    fn is_answered_by(&self, piece: &Piece) -> bool {
        if let Some(expected) = &self.expected_content_contains
            && piece.text.contains(expected)
        {
            return true;
        }
        let commit = piece.commit.map(|commit| commit.to_string());
        self.expected_ids.iter().any(|start| {
            piece.id.starts_with(start) || commit.as_ref().is_some_and(|id| id.starts_with(start))
        })
    }
}

/// The figures of each way to search. The last two need a model.
#[derive(Serialize)]
pub struct Benchmark {
    /// The figures of a search by words alone.
    pub lexical: Figures,
    /// The figures of a search by meaning alone.
    pub vector: Option<Figures>,
    /// The figures of a search by both, which is what `recall` does.
    pub fused: Option<Figures>,
}

/// Runs the queries in a file, or those that `grow` has kept. A folder brings its own
/// `memories.jsonl` for its `queries.jsonl`, and the user's memories are left out of it.
pub fn run_benchmark(
    recall: &Recall<'_>,
    set: Option<&Path>,
    progress: &Progress<'_>,
) -> Result<Benchmark> {
    let cases = match set {
        Some(folder) if folder.is_dir() => return run_folder(folder, &recall.weights, progress),
        Some(file) => json_lines(file)?,
        None => kept_cases(&recall.memories)?,
    };
    measure(recall, &cases, &recall.weights, progress)
}

/// Runs a folder's queries on its own memories, in a database that lasts only for this run.
fn run_folder(folder: &Path, weights: &Weights, progress: &Progress<'_>) -> Result<Benchmark> {
    let scratch = tempfile::tempdir()?;
    let memories = Memories::at(None, &scratch.path().join("memory.db"))?;
    import_lines(&memories, &folder.join("memories.jsonl"))?;
    let recall = Recall::new(memories, scratch.path().join(crate::capture::INDEX))?;
    let cases = json_lines(&folder.join("queries.jsonl"))?;
    measure(&recall, &cases, weights, progress)
}

fn kept_cases(memories: &Memories<'_>) -> Result<Vec<Case>> {
    let sql = "SELECT query, expected FROM queries WHERE project = ?";
    let mut cases = Vec::new();
    for (query, expected) in rows(&memories.db, sql, [&memories.project])? {
        cases.push(Case {
            query,
            expected_content_contains: Some(expected),
            expected_ids: Vec::new(),
        });
    }
    Ok(cases)
}

fn measure(
    recall: &Recall<'_>,
    cases: &[Case],
    weights: &Weights,
    progress: &Progress<'_>,
) -> Result<Benchmark> {
    if cases.is_empty() {
        return Err(anyhow!("there are no queries to run")).context(hint(
            "name a file of them, or keep some with `memory eval grow`",
        ));
    }
    for case in cases {
        ensure!(
            case.expected_content_contains.is_some() || !case.expected_ids.is_empty(),
            "the query `{}` has neither `expected_content_contains` nor `expected_ids`",
            case.query
        );
    }
    recall.refresh(usize::MAX, progress)?;
    recall.embed(usize::MAX, progress)?;
    let mut benchmark = Benchmark {
        lexical: run_cases(recall, cases, weights, 0.0)?,
        vector: None,
        fused: None,
    };
    if recall.has_model() {
        benchmark.vector = Some(run_cases(recall, cases, weights, 1.0)?);
        benchmark.fused = Some(run_cases(recall, cases, weights, weights.vector_weight)?);
    }
    Ok(benchmark)
}

/// Runs `cases` under `weights`, but for the share that meaning has: `vector_weight`, from 0 to 1.
fn run_cases(
    recall: &Recall<'_>,
    cases: &[Case],
    weights: &Weights,
    vector_weight: f64,
) -> Result<Figures> {
    let weights = Weights {
        vector_weight,
        ..weights.clone()
    };
    let mut searches = Vec::new();
    for case in cases {
        let started = Instant::now();
        let hits = search(recall, &case.query, DEPTH, &weights)?;
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        let rank = (1..)
            .zip(hits)
            .find(|(_, hit)| case.is_answered_by(&hit.piece))
            .map(|(rank, _)| rank);
        searches.push(Search {
            query: case.query.clone(),
            rank,
            milliseconds,
        });
    }
    Ok(Figures::of(&searches))
}

fn search(recall: &Recall<'_>, text: &str, limit: usize, weights: &Weights) -> Result<Vec<Hit>> {
    let query = Query {
        text: text.to_owned(),
        limit,
        audience: Audience::Owner,
        ..Query::default()
    };
    Ok(recall.search(&query, weights)?.hits)
}

/// A logged search that found nothing relevant.
pub struct Miss {
    /// What was searched for.
    pub query: String,
    /// The start of the answer that the query finds now, if it finds one.
    pub answer: Option<String>,
}

/// Keeps `query` as a case. A hit is right if its text holds `answer`.
pub fn keep_query(memories: &Memories<'_>, query: &str, answer: &str) -> Result<()> {
    let sql = "REPLACE INTO queries VALUES (?, ?, ?)";
    memories
        .db
        .execute(sql, [&memories.project, query, answer])?;
    Ok(())
}

/// Runs the latest misses again, and keeps as a case each that has found an answer since.
pub fn grow(recall: &Recall<'_>) -> Result<Vec<Miss>> {
    let memories = &recall.memories;
    let sql = "SELECT DISTINCT query FROM retrievals WHERE project = ?1 AND rank IS NULL
        AND query NOT IN (SELECT query FROM queries WHERE project = ?1) ORDER BY rowid DESC LIMIT 50";
    let mut misses = Vec::new();
    for (query,) in rows::<(String,)>(&memories.db, sql, [&memories.project])? {
        let hits = search(recall, &query, 3, &recall.weights)?;
        // A kept answer would outlast the journal that talk is from.
        let answer: Option<String> = hits
            .iter()
            .find(|hit| hit.relevant && hit.piece.source != Source::Talk)
            .and_then(|hit| hit.piece.text.lines().next())
            .map(|line| line.chars().take(ANSWER_LENGTH).collect());
        if let Some(answer) = &answer {
            keep_query(memories, &query, answer)?;
        }
        misses.push(Miss { query, answer });
    }
    Ok(misses)
}

/// Gives the present settings a name, so that later ones can be compared with them.
pub fn save_snapshot(recall: &Recall<'_>, name: &str) -> Result<()> {
    searches::save_snapshot(&recall.memories, &recall.weights, name)
}

/// Returns how the logged searches went under the settings of `snapshot`, or under the present
/// ones.
pub fn trial(recall: &Recall<'_>, snapshot: Option<&str>) -> Result<Trial> {
    searches::trial(&recall.memories, &recall.weights, snapshot)
}
