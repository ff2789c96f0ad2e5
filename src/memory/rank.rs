//! Puts what the index has found in order.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::index::{Filter, Index, Piece, Source};
use super::store::Memories;
use super::tier::Tier;
use super::vector::cosine_with;
use super::{database, gone, terms};
use crate::repo::Settings;

/// A piece is relevant if its meaning is this close, or if it has this share of the query's words,
/// by their rarity.
const CLOSE: f64 = 0.45;
const COVERED: f64 = 0.6;
/// What is left of the score of a piece with a remark.
const OUTDATED: f64 = 0.6;
const COLD: &str = "cold";
const GONE: &str = "its lines are gone";

/// The settings that decide the order.
#[derive(Clone, Serialize)]
pub struct Weights {
    /// The embedding model.
    pub model: Option<String>,
    /// The share of meaning in a score. The rest is BM25.
    pub vector_weight: f64,
    /// How much a hit loses for being like a better one.
    pub diversity: f64,
}

impl Weights {
    pub(super) fn of(settings: &Settings, model: Option<String>) -> Result<Self> {
        let share = |name, default: f64| {
            anyhow::Ok(
                settings
                    .get(name)?
                    .filter(|share: &f64| share.is_finite())
                    .unwrap_or(default)
                    .clamp(0.0, 1.0),
            )
        };
        Ok(Weights {
            model,
            vector_weight: share("vectorWeight", 0.7)?,
            diversity: share("diversity", 0.2)?,
        })
    }
}

/// Something that was found.
#[derive(Serialize)]
pub struct Hit {
    /// What.
    #[serde(flatten)]
    pub piece: Piece,
    /// From 0 to 1, beside the other hits of the same search.
    pub score: f64,
    /// Whether it is near enough to the query to be given to an agent unasked.
    pub relevant: bool,
    #[serde(skip)]
    row: i64,
    #[serde(skip)]
    vector: Option<Vec<u8>>,
}

/// One search.
pub(super) struct Search<'a> {
    pub index: &'a Index,
    pub memories: &'a Memories<'a>,
    pub weights: &'a Weights,
    pub text: &'a str,
    pub vector: Option<Vec<u8>>,
    pub filter: Filter,
}

impl Search<'_> {
    /// The best `limit` hits, best first.
    pub(super) fn run(&self, limit: usize) -> Result<Vec<Hit>> {
        let mut phrases = self.index.phrases(self.text)?;
        let mut hits = self.candidates(&phrases, limit)?;
        // Checking a hit costs some reads, and only those that may be shown are worth it.
        let checked = limit.saturating_mul(2).saturating_add(4);
        let rewritten: Vec<_> = hits
            .iter()
            .take(checked)
            .map(|hit| self.rewritten(hit, &hits))
            .collect();
        hits.truncate(checked);
        for (hit, rewritten) in hits.iter_mut().zip(rewritten) {
            if let Some(piece) = rewritten {
                hit.piece = piece;
            }
        }
        let pieces: Vec<&Piece> = hits.iter().map(|hit| &hit.piece).collect();
        let gone = self
            .memories
            .repo
            .and_then(|repo| gone::among(repo, &pieces).ok())
            .unwrap_or_default();
        for (at, hit) in hits.iter_mut().enumerate() {
            let remark = if gone.get(at) == Some(&true) {
                Some(GONE)
            } else {
                self.is_cold(&hit.piece).then_some(COLD)
            };
            hit.piece.remark = hit.piece.remark.take().or(remark.map(str::to_owned));
            hit.score *= if hit.piece.remark.is_some() {
                OUTDATED
            } else {
                1.0
            };
        }
        // A turn is in the note of each commit that was ever made of it.
        let mut seen = HashSet::default();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.row.cmp(&a.row)));
        hits.retain(|hit| seen.insert(hit.piece.id.clone()));
        let mut hits = self.spread(hits, limit);
        hits.sort_by_key(|hit| hit.piece.remark.as_deref() == Some(COLD));

        phrases.retain(|(phrase, _)| !terms::is_stop_word(phrase));
        let all = database::rows::<(f64,)>(
            &self.index.db,
            "SELECT coalesce(max(id), 0) + 1.0 FROM pieces",
            [],
        )?
        .pop()
        .map_or(1.0, |(all,)| all);
        let rarity = |count: &usize| (1.0 + all / (*count as f64 + 1.0)).ln();
        for hit in &mut hits {
            let mut found = Vec::new();
            for (phrase, count) in phrases
                .iter()
                .filter(|(_, count)| *count > 0 && !hit.relevant)
            {
                found.extend(
                    self.index
                        .has_phrase(hit.row, phrase)?
                        .then(|| rarity(count)),
                );
            }
            let whole: f64 = phrases.iter().map(|(_, count)| rarity(count)).sum();
            hit.relevant |= found.len() >= phrases.len().clamp(1, 2)
                && found.iter().sum::<f64>() >= COVERED * whole;
        }
        Ok(hits)
    }

    /// Each kind of score is scaled so that its best is 1. With no vector, a piece has only its
    /// words to go by.
    fn candidates(&self, phrases: &[(String, usize)], limit: usize) -> Result<Vec<Hit>> {
        let share = self
            .vector
            .as_ref()
            .map_or(0.0, |_| self.weights.vector_weight);
        let by_words = if share < 1.0 {
            self.index
                .by_words(self.text, phrases, &self.filter, limit)?
        } else {
            Vec::new()
        };
        let best_words = by_words.first().map_or(1.0, |(_, score)| *score);
        let mut rows: HashMap<i64, f64> = by_words
            .into_iter()
            .map(|(row, score)| (row, score / best_words))
            .collect();
        if let Some(vector) = self.vector.as_ref().filter(|_| share > 0.0) {
            for row in self.index.by_meaning(vector, &self.filter, limit)? {
                _ = rows.entry(row).or_default();
            }
        }
        let mut found = Vec::new();
        for (row, score) in rows {
            let Some((piece, vector)) = self.index.piece(row)? else {
                continue;
            };
            let closeness = self
                .vector
                .as_ref()
                .zip(vector.as_ref())
                .map(|(wanted, vector)| cosine_with(wanted)(vector).max(0.0));
            found.push((
                closeness,
                Hit {
                    piece,
                    score,
                    relevant: closeness.is_some_and(|closeness| closeness >= CLOSE),
                    row,
                    vector,
                },
            ));
        }
        let best = found
            .iter()
            .filter_map(|(closeness, _)| *closeness)
            .fold(f64::MIN_POSITIVE, f64::max);
        let fused = |(closeness, hit): (Option<f64>, Hit)| Hit {
            score: closeness.map_or(hit.score, |closeness| {
                share * closeness / best + (1.0 - share) * hit.score
            }),
            ..hit
        };
        let mut hits: Vec<Hit> = found.into_iter().map(fused).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.row.cmp(&a.row)));
        Ok(hits)
    }

    /// Maximal marginal relevance: each next hit is the best, less its likeness to those before it.
    fn spread(&self, hits: Vec<Hit>, limit: usize) -> Vec<Hit> {
        let words = |hit: &Hit| {
            terms::words(&hit.piece.text)
                .into_iter()
                .collect::<HashSet<String>>()
        };
        let (mut left, mut chosen): (Vec<_>, Vec<Hit>) = (
            hits.into_iter()
                .map(|hit| (words(&hit), 0.0f64, hit))
                .collect(),
            Vec::new(),
        );
        while chosen.len() < limit {
            let worth =
                |at: &usize| left[*at].2.score * (1.0 - self.weights.diversity * left[*at].1);
            let Some(best) = (0..left.len())
                .rev()
                .max_by(|a, b| worth(a).total_cmp(&worth(b)))
            else {
                break;
            };
            let score = worth(&best);
            let (own, _, hit) = left.remove(best);
            for (words, likeness, other) in &mut left {
                let shared = || {
                    own.intersection(words).count() as f64 / own.union(words).count().max(1) as f64
                };
                *likeness = likeness.max(
                    hit.vector
                        .as_ref()
                        .zip(other.vector.as_ref())
                        .map_or_else(shared, |(a, b)| cosine_with(a)(b)),
                );
            }
            chosen.push(Hit { score, ..hit });
        }
        chosen
    }

    /// The same turn in the latest commit that has it, if that one does not build on the commit of
    /// `hit`.
    fn rewritten(&self, hit: &Hit, all: &[Hit]) -> Option<Piece> {
        let (repo, own) = self.memories.repo.zip(hit.piece.commit)?;
        let made = |commit| {
            repo.commit(commit)
                .map_or(i64::MIN, |commit| commit.committer.seconds)
        };
        let copies = all
            .iter()
            .filter(|other| other.piece.id == hit.piece.id && other.row != hit.row);
        let (commit, latest) = copies
            .filter_map(|copy| Some((copy.piece.commit?, copy)))
            .max_by_key(|(commit, _)| made(*commit))?;
        (made(commit) > made(own) && !repo.is_ancestor(own, commit)).then(|| latest.piece.clone())
    }

    fn is_cold(&self, piece: &Piece) -> bool {
        matches!(piece.source, Source::Memory | Source::Team)
            && self
                .memories
                .find(&piece.id)
                .is_ok_and(|memory| memory.tier == Tier::Cold)
    }
}
