//! Measures search with queries whose right answers are known.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Progress;
use super::database::rows;
use super::import::{import_lines, json_lines};
use super::log::Figures;
use super::rank::Weights;
use super::recall::{Query, Recall};
use super::store::Memories;
use crate::base::error::hint;

/// A right hit further down counts as none.
const DEPTH: usize = 10;

#[derive(Deserialize)]
struct Case {
    query: String,
    expected_content_contains: String,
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
            let kept = rows(
                &recall.memories.db,
                "SELECT query, expected FROM queries WHERE project = ?",
                [&recall.memories.project],
            )?;
            kept.into_iter()
                .map(|(query, expected_content_contains)| Case {
                    query,
                    expected_content_contains,
                })
                .collect()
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
    cases
        .first()
        .context("there are no queries to run")
        .context(hint(
            "name a file of them, or keep some with `memory eval grow`",
        ))?;
    recall.refresh(usize::MAX, progress)?;
    recall.embed(usize::MAX, progress)?;
    let run = |vector_weight: f64| {
        let weights = Weights {
            vector_weight,
            ..weights.clone()
        };
        let search = |case: &Case| {
            let started = Instant::now();
            let query = Query {
                text: case.query.clone(),
                limit: DEPTH,
                ..Query::default()
            };
            let hits = recall.search(&query, &weights)?;
            let rank = (1..)
                .zip(hits)
                .find(|(_, hit)| hit.piece.text.contains(&case.expected_content_contains));
            Ok((
                query.text,
                rank.map(|(rank, _)| rank),
                started.elapsed().as_secs_f64() * 1e3,
            ))
        };
        cases
            .iter()
            .map(search)
            .collect::<Result<_>>()
            .map(Figures::of)
    };
    let with_model = |weight| recall.has_model().then(|| run(weight)).transpose();
    Ok(Benchmark {
        lexical: run(0.0)?,
        vector: with_model(1.0)?,
        fused: with_model(weights.vector_weight)?,
    })
}

/// Keeps a query with the text that a right hit holds. Without one, keeps each logged miss that has
/// found an answer since. Returns the misses, each with that answer if it has one.
pub fn grow(
    recall: &Recall<'_>,
    given: Option<(&str, &str)>,
) -> Result<Vec<(String, Option<String>)>> {
    let memories = &recall.memories;
    let mut cases = Vec::from_iter(
        given.map(|(query, expected)| (query.to_owned(), Some(expected.to_owned()))),
    );
    ensure!(
        given.is_none_or(|(_, expected)| !expected.is_empty()),
        "every text holds an empty one"
    );
    let sql = "SELECT DISTINCT query FROM retrievals WHERE project = ?1 AND rank IS NULL
        AND query NOT IN (SELECT query FROM queries WHERE project = ?1) ORDER BY rowid DESC LIMIT 50";
    for (text,) in rows::<(String,)>(&memories.db, sql, [&memories.project])?
        .into_iter()
        .filter(|_| given.is_none())
    {
        let query = Query {
            text,
            limit: 3,
            ..Query::default()
        };
        let answer = recall
            .search(&query, &recall.weights)?
            .into_iter()
            .find(|hit| hit.relevant);
        cases.push((
            query.text,
            answer.map(|hit| {
                hit.piece
                    .text
                    .chars()
                    .take_while(|c| *c != '\n')
                    .take(60)
                    .collect()
            }),
        ));
    }
    for (query, expected) in cases
        .iter()
        .filter_map(|(query, expected)| Some((query, expected.as_ref()?)))
    {
        memories.db.execute(
            "REPLACE INTO queries VALUES (?, ?, ?)",
            [&memories.project, query, expected],
        )?;
    }
    Ok(cases)
}
