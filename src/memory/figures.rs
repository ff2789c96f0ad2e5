//! Sums up how well some searches went. Pure.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

/// A search with no right hit among so many is a *miss*.
const FIRST_FEW: u32 = 3;
const MISSES_SHOWN: usize = 10;

/// How one search went.
pub(super) struct Search {
    pub query: String,
    /// The place of the first right hit, from 1, if there was one.
    pub rank: Option<u32>,
    /// How long the search took.
    pub milliseconds: f64,
}

impl Search {
    fn has_hit_within(&self, first: u32) -> bool {
        self.rank.is_some_and(|rank| rank <= first)
    }
}

/// How well some searches went.
#[derive(Serialize)]
pub struct Figures {
    /// How many searches there were.
    pub queries: usize,
    /// The share of searches whose first hit was right.
    pub hit_rate_at_1: f64,
    /// The share of searches with a right hit among the first three.
    pub hit_rate_at_3: f64,
    /// The mean of one over the rank of the first right hit. A search with none counts as 0.
    pub mrr: f64,
    /// The median time of a search.
    pub milliseconds: f64,
    /// The queries that most often had no right hit among the first three.
    pub misses: Vec<String>,
}

impl Figures {
    /// Sums up `searches`. With none, each figure is 0.
    pub(super) fn of(searches: &[Search]) -> Self {
        Figures {
            queries: searches.len(),
            hit_rate_at_1: hit_rate(searches, 1),
            hit_rate_at_3: hit_rate(searches, FIRST_FEW),
            mrr: mean_reciprocal_rank(searches),
            milliseconds: median_time(searches),
            misses: commonest_misses(searches),
        }
    }
}

fn hit_rate(searches: &[Search], first: u32) -> f64 {
    let hits = searches
        .iter()
        .filter(|search| search.has_hit_within(first));
    hits.count() as f64 / searches.len().max(1) as f64
}

fn mean_reciprocal_rank(searches: &[Search]) -> f64 {
    let mut sum = 0.0;
    for search in searches {
        if let Some(rank) = search.rank {
            sum += 1.0 / f64::from(rank.max(1));
        }
    }
    sum / searches.len().max(1) as f64
}

fn median_time(searches: &[Search]) -> f64 {
    let mut times: Vec<f64> = searches.iter().map(|search| search.milliseconds).collect();
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or(0.0)
}

fn commonest_misses(searches: &[Search]) -> Vec<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for search in searches {
        if !search.has_hit_within(FIRST_FEW) {
            *counts.entry(&search.query).or_default() += 1;
        }
    }
    let mut queries: Vec<&str> = counts.keys().copied().collect();
    queries.sort_by_key(|query| Reverse(counts[query]));
    queries
        .into_iter()
        .take(MISSES_SHOWN)
        .map(str::to_owned)
        .collect()
}
