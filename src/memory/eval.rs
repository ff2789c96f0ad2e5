//! Measures search with queries whose right answers are known.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Progress;
use super::database::rows;
use super::import::{import_lines, json_lines};
use super::log::Figures;
use super::piece::{Piece, Source};
use super::rank::{Hit, Weights};
use super::recall::{Audience, Query, Recall};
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
        let mut ids = vec![piece.id.clone()];
        ids.extend(piece.commit.map(|commit| commit.to_string()));
        self.expected_ids
            .iter()
            .any(|start| ids.iter().any(|id| id.starts_with(start)))
    }
}

/// The figures of each way to search. The last two need a model.
#[derive(Serialize)]
pub struct Benchmark {
    /// By words.
    pub lexical: Figures,
    /// By meaning.
    pub vector: Option<Figures>,
    /// By both, as `recall` does.
    pub fused: Option<Figures>,
}

/// Runs the queries in a file, or those that `grow` has kept. A folder brings its own
/// `memories.jsonl` for its `queries.jsonl`, and the user's memories are left out of it.
pub fn run_benchmark(
    recall: &Recall<'_>,
    set: Option<&Path>,
    progress: &Progress<'_>,
) -> Result<Benchmark> {
    let cases: Vec<Case> = match set {
        Some(folder) if folder.is_dir() => {
            let scratch = tempfile::tempdir()?;
            let memories = Memories::at(None, &scratch.path().join("memory.db"))?;
            import_lines(&memories, &folder.join("memories.jsonl"))?;
            let own = Recall::new(memories, scratch.path().join(crate::capture::INDEX))?;
            return measure(
                &own,
                &json_lines(&folder.join("queries.jsonl"))?,
                &recall.weights,
                progress,
            );
        }
        Some(file) => json_lines(file)?,
        None => {
            let sql = "SELECT query, expected FROM queries WHERE project = ?";
            let mut kept = Vec::new();
            for (query, expected) in rows(&recall.memories.db, sql, [&recall.memories.project])? {
                kept.push(Case {
                    query,
                    expected_content_contains: Some(expected),
                    expected_ids: Vec::new(),
                });
            }
            kept
        }
    };
    measure(recall, &cases, &recall.weights, progress)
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
    let run_with = |vector_weight| {
        let weights = Weights {
            vector_weight,
            ..weights.clone()
        };
        run_cases(recall, cases, &weights)
    };
    let mut benchmark = Benchmark {
        lexical: run_with(0.0)?,
        vector: None,
        fused: None,
    };
    if recall.has_model() {
        benchmark.vector = Some(run_with(1.0)?);
        benchmark.fused = Some(run_with(weights.vector_weight)?);
    }
    Ok(benchmark)
}

fn run_cases(recall: &Recall<'_>, cases: &[Case], weights: &Weights) -> Result<Figures> {
    let mut searches = Vec::new();
    for case in cases {
        let started = Instant::now();
        let hits = search(recall, &case.query, DEPTH, weights)?;
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        let rank = (1..)
            .zip(hits)
            .find(|(_, hit)| case.is_answered_by(&hit.piece))
            .map(|(rank, _)| rank);
        searches.push((case.query.clone(), rank, milliseconds));
    }
    Ok(Figures::of(searches))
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

/// Keeps a query with the text that a right hit holds. Without one, keeps each logged miss that has
/// found an answer since. Returns the misses, each with that answer if it has one.
pub fn grow(
    recall: &Recall<'_>,
    given: Option<(&str, &str)>,
) -> Result<Vec<(String, Option<String>)>> {
    let cases = match given {
        Some((_, "")) => bail!("every text holds an empty one"),
        Some((query, expected)) => vec![(query.to_owned(), Some(expected.to_owned()))],
        None => retry_misses(recall)?,
    };
    let memories = &recall.memories;
    for (query, expected) in &cases {
        if let Some(expected) = expected {
            memories.db.execute(
                "REPLACE INTO queries VALUES (?, ?, ?)",
                [&memories.project, query, expected],
            )?;
        }
    }
    Ok(cases)
}

/// The latest searches that missed, each with the start of the answer that it finds now.
fn retry_misses(recall: &Recall<'_>) -> Result<Vec<(String, Option<String>)>> {
    let memories = &recall.memories;
    let sql = "SELECT DISTINCT query FROM retrievals WHERE project = ?1 AND rank IS NULL
        AND query NOT IN (SELECT query FROM queries WHERE project = ?1) ORDER BY rowid DESC LIMIT 50";
    let mut cases = Vec::new();
    for (query,) in rows::<(String,)>(&memories.db, sql, [&memories.project])? {
        let hits = search(recall, &query, 3, &recall.weights)?;
        // A kept answer would outlast the journal that talk is from.
        let answer = hits
            .iter()
            .find(|hit| hit.relevant && hit.piece.source != Source::Talk)
            .and_then(|hit| hit.piece.text.lines().next())
            .map(|line| line.chars().take(ANSWER_LENGTH).collect());
        cases.push((query, answer));
    }
    Ok(cases)
}
