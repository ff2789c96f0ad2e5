//! Puts what the index has found in order.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::fusion::{self, Signals};
use super::index::Index;
use super::lookup::{Filter, Term};
use super::piece::Piece;
use super::store::Memories;
use super::tier::Tier;
use super::vector::cosine_with;
use super::{gone, terms, tokens};
use crate::base::error;
use crate::repo::{Repo, Settings};

/// A piece is relevant if its meaning is this close to the query's.
const CLOSE: f64 = 0.45;
/// It is also relevant if it has this share of the query's words, by their rarity.
const COVERED: f64 = 0.6;
/// What is left of the score of a piece with a remark.
const OUTDATED: f64 = 0.6;
/// Two texts are alike if they start alike. Cutting all of each into words would take most of a
/// search.
const COMPARED_TOKENS: usize = 500;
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
        Ok(Weights {
            model,
            vector_weight: share(settings, "vectorWeight", 0.7)?,
            diversity: share(settings, "diversity", 0.2)?,
        })
    }
}

/// The setting `name`, as a number from 0 to 1.
fn share(settings: &Settings, name: &str, default: f64) -> Result<f64> {
    Ok(match settings.get::<f64>(name)? {
        Some(share) if share.is_finite() => share.clamp(0.0, 1.0),
        _ => default,
    })
}

/// Something that was found.
#[derive(Serialize)]
pub struct Hit {
    /// The text, and where it is from.
    #[serde(flatten)]
    pub piece: Piece,
    /// The part of the text that matched, on one line.
    pub passage: String,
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
    /// The query's vector, if the search goes by meaning.
    pub vector: Option<Vec<u8>>,
    pub filter: Filter,
}

impl Search<'_> {
    /// The best `limit` hits, best first and as yet without passages, and the words of the query
    /// that say what it is about.
    pub(super) fn run(&self, limit: usize) -> Result<(Vec<Hit>, Vec<Term>)> {
        let terms = self.index.terms(self.text)?;
        let mut telling = terms.clone();
        telling.retain(|term| !terms::is_stop_word(&term.phrase));
        // "How" and "should" are better than nothing, and worse than what a model makes of them.
        let mut hits = if self.vector.is_some() && !telling.is_empty() {
            self.candidates(&telling, limit)?
        } else {
            self.candidates(&terms, limit)?
        };

        // Checking a hit costs some reads, and only those that may be shown are worth it.
        let checked = limit.saturating_mul(2).saturating_add(4);
        if let Some(repo) = self.memories.repo {
            cite_latest_copies(repo, &mut hits, checked);
        }
        hits.truncate(checked);
        self.lower_outdated(&mut hits);
        sort(&mut hits);
        // A turn is in the note of each commit that was ever made of it.
        let mut seen = HashSet::default();
        hits.retain(|hit| seen.insert(hit.piece.id.clone()));
        let mut hits = spread(hits, limit, self.weights.diversity);
        hits.sort_by_key(|hit| hit.piece.remark.as_deref() == Some(COLD));
        for hit in &mut hits {
            hit.relevant = hit.relevant || self.covers(hit.row, &telling)?;
        }
        Ok((hits, if telling.is_empty() { terms } else { telling }))
    }

    /// All that either method offers, the best first.
    fn candidates(&self, terms: &[Term], limit: usize) -> Result<Vec<Hit>> {
        let mut rows: HashMap<i64, f64> = HashMap::default();
        if self.vector.is_none() || self.weights.vector_weight < 1.0 {
            if terms.is_empty() {
                let found = self.index.by_text(self.text.trim(), &self.filter, limit)?;
                rows.extend(found.into_iter().map(|row| (row, 1.0)));
            } else {
                rows.extend(self.index.by_words(terms, &self.filter, limit)?);
            }
        }
        // With words alone there is nothing to weigh them against, and the best match has 1.
        let mut full_match = 0.0;
        if let Some(vector) = &self.vector {
            full_match = terms.iter().map(Term::weight).sum();
            for row in self.index.by_meaning(vector, &self.filter, limit)? {
                rows.entry(row).or_default();
            }
        }

        let mut hits = Vec::new();
        let mut signals = Vec::new();
        for (row, bm25) in rows {
            let Some((piece, vector)) = self.index.piece(row)? else {
                continue;
            };
            let closeness = cosine(self.vector.as_deref(), vector.as_deref());
            signals.push(Signals { bm25, closeness });
            hits.push(Hit {
                piece,
                passage: String::new(),
                score: 0.0,
                relevant: closeness.is_some_and(|closeness| closeness >= CLOSE),
                row,
                vector,
            });
        }
        let scores = fusion::scores(&signals, full_match, self.weights.vector_weight);
        for (hit, score) in hits.iter_mut().zip(scores) {
            hit.score = score;
        }
        sort(&mut hits);
        Ok(hits)
    }

    /// Gives a remark and a lower score to each hit that is likely to be out of date.
    fn lower_outdated(&self, hits: &mut [Hit]) {
        let gone = self.gone(hits);
        for (place, hit) in hits.iter_mut().enumerate() {
            if gone.get(place) == Some(&true) {
                hit.piece.remark.get_or_insert(GONE.to_owned());
            } else if self.is_cold(&hit.piece) {
                hit.piece.remark.get_or_insert(COLD.to_owned());
            }
            if hit.piece.remark.is_some() {
                hit.score *= OUTDATED;
            }
        }
    }

    /// For each of `hits`, whether its lines are gone. If that cannot be told, the list is empty.
    fn gone(&self, hits: &[Hit]) -> Vec<bool> {
        let Some(repo) = self.memories.repo else {
            return Vec::new();
        };
        let pieces: Vec<&Piece> = hits.iter().map(|hit| &hit.piece).collect();
        gone::among(repo, &pieces).unwrap_or_else(|error| {
            log::warn!("no hit's lines are looked for: {}", error::causes(&error));
            Vec::new()
        })
    }

    fn is_cold(&self, piece: &Piece) -> bool {
        piece.source.is_memory()
            && self
                .memories
                .find(&piece.id)
                .is_ok_and(|memory| memory.tier == Tier::Cold)
    }

    /// Whether the piece in `row` has most of `terms`. Of several, one alone is never enough.
    fn covers(&self, row: i64, terms: &[Term]) -> Result<bool> {
        let mut found = 0;
        let mut rarity = 0.0;
        for term in terms {
            if term.count > 0 && self.index.has_term(row, term)? {
                found += 1;
                rarity += term.rarity();
            }
        }
        let whole: f64 = terms.iter().map(Term::rarity).sum();
        Ok(found >= terms.len().clamp(1, 2) && rarity >= COVERED * whole)
    }
}

/// The best first, and of equal ones the newest.
fn sort(hits: &mut [Hit]) {
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.row.cmp(&a.row)));
}

fn cosine(one: Option<&[u8]>, other: Option<&[u8]>) -> Option<f64> {
    Some(cosine_with(one?)(other?))
}

/// Makes each of the first `count` hits cite the commit that its turn was rewritten into, if it
/// was.
fn cite_latest_copies(repo: &Repo, hits: &mut [Hit], count: usize) {
    let copies: Vec<Option<Piece>> = hits
        .iter()
        .take(count)
        .map(|hit| rewritten(repo, hit, hits))
        .collect();
    for (hit, copy) in hits.iter_mut().zip(copies) {
        if let Some(piece) = copy {
            hit.piece = piece;
        }
    }
}

/// The same turn in the latest commit that has it, if that one does not build on the commit of
/// `hit`.
fn rewritten(repo: &Repo, hit: &Hit, all: &[Hit]) -> Option<Piece> {
    let own = hit.piece.commit?;
    // A commit that this clone lacks is older than any that it has.
    let committed = |id| {
        repo.commit(id)
            .map_or(i64::MIN, |commit| commit.committer.seconds)
    };
    let (commit, latest) = all
        .iter()
        .filter(|other| other.piece.id == hit.piece.id && other.row != hit.row)
        .filter_map(|copy| Some((copy.piece.commit?, copy)))
        .max_by_key(|(commit, _)| committed(*commit))?;
    if committed(commit) <= committed(own) || repo.is_ancestor(own, commit) {
        return None;
    }
    Some(latest.piece.clone())
}

/// A hit that has not got its place yet.
struct Unplaced {
    hit: Hit,
    words: HashSet<String>,
    /// How like it is to the likest of the hits that have their places, from 0 to 1.
    likeness: f64,
}

impl Unplaced {
    fn worth(&self, diversity: f64) -> f64 {
        self.hit.score * (1.0 - diversity * self.likeness)
    }

    /// By their vectors, or else by the share of their words that both have.
    fn likeness_to(&self, other: &Unplaced) -> f64 {
        cosine(self.hit.vector.as_deref(), other.hit.vector.as_deref()).unwrap_or_else(|| {
            let shared = self.words.intersection(&other.words).count();
            let all = self.words.len() + other.words.len() - shared;
            shared as f64 / all.max(1) as f64
        })
    }
}

/// Maximal marginal relevance: each next hit is the best, less its likeness to those before it.
fn spread(hits: Vec<Hit>, limit: usize, diversity: f64) -> Vec<Hit> {
    let mut unplaced = Vec::new();
    for hit in hits {
        unplaced.push(Unplaced {
            words: terms::words(tokens::start_of(&hit.piece.text, COMPARED_TOKENS))
                .into_iter()
                .collect(),
            hit,
            likeness: 0.0,
        });
    }
    let mut placed = Vec::new();
    while placed.len() < limit {
        // `max_by` takes the last of equals, and the order that they came in must hold.
        let Some((place, _)) = unplaced
            .iter()
            .enumerate()
            .rev()
            .max_by(|(_, a), (_, b)| a.worth(diversity).total_cmp(&b.worth(diversity)))
        else {
            break;
        };
        let best = unplaced.remove(place);
        for other in &mut unplaced {
            other.likeness = other.likeness.max(best.likeness_to(other));
        }
        placed.push(Hit {
            score: best.worth(diversity),
            ..best.hit
        });
    }
    placed
}
