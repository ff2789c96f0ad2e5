//! Counts each response of a model once, however often transcripts repeat it.

use std::hash::BuildHasher;
use std::str::FromStr;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;

use crate::agents::{Record, Used};
use crate::dialogue::Usage;
use crate::repo::{Setting, Settings};

/// One response. It is small, because there may be millions.
#[derive(Clone, Copy)]
pub(super) struct Response {
    pub second: i64,
    counts: [u32; 5],
    /// In dollars. Not a number, if the agent gave none.
    cost: f32,
    /// Which of the meter's models.
    pub model: u16,
    /// The key that it has in the session that this one started from, if it is a copy. 0 if it
    /// cannot be one.
    original: u64,
}

impl Response {
    pub(super) fn tokens(&self) -> Usage {
        let [input, output, cache_read, cache_write, _reasoning] = self.counts.map(u64::from);
        Usage {
            input,
            output,
            cache_read,
            cache_write,
        }
    }

    pub(super) fn is_copy(&self, is_known: impl Fn(u64) -> bool) -> bool {
        self.original != 0 && is_known(self.original)
    }
}

/// Reads the records of one transcript.
#[derive(Default)]
pub(super) struct Meter {
    has_unique_ids: bool,
    pub session: Option<String>,
    pub parent: Option<String>,
    /// The first folder that the session was in.
    pub cwd: Option<String>,
    pub models: Vec<String>,
    model: u16,
    pub responses: HashMap<u64, Response>,
}

impl Meter {
    pub(super) fn new(has_unique_ids: bool) -> Self {
        Meter {
            has_unique_ids,
            models: vec!["unknown".to_owned()],
            ..Meter::default()
        }
    }

    pub(super) fn add(&mut self, time: Timestamp, record: &Record) {
        match record {
            Record::Session { id, cwd } => {
                for (known, told) in [(&mut self.session, id), (&mut self.cwd, cwd)] {
                    *known = known.take().or_else(|| told.clone());
                }
            }
            Record::ForkOf(parent) | Record::SubagentOf(parent) if self.parent.is_none() => {
                self.parent = Some(parent.clone());
            }
            Record::Model(name) => self.model = self.index_of(name),
            Record::Usage(used) => self.add_response(time, used),
            _ => {}
        }
    }

    fn index_of(&mut self, model: &str) -> u16 {
        let index = self
            .models
            .iter()
            .position(|known| known == model)
            .unwrap_or_else(|| {
                self.models.push(model.to_owned());
                self.models.len() - 1
            });
        // No real transcript has so many. The first model is the unknown one.
        index.try_into().unwrap_or(0)
    }

    fn add_response(&mut self, time: Timestamp, used: &Used) {
        let model = match &used.model {
            Some(own) => self.index_of(own),
            None => self.model,
        };
        // A response with no id is known by its place.
        let identity = used.id.as_deref().ok_or((time, self.responses.len()));
        let key_in = |session: Option<&String>| {
            foldhash::quality::FixedState::default().hash_one((session, identity))
        };
        let Usage {
            input,
            output,
            cache_read,
            cache_write,
        } = used.tokens;
        let counts = [input, output, cache_read, cache_write, used.reasoning];
        let is_shared = self.has_unique_ids && used.id.is_some();
        let mut response = Response {
            second: time.as_second(),
            counts: counts.map(|count| count.try_into().unwrap_or(u32::MAX)),
            cost: used.cost.map_or(f32::NAN, |cost| cost as f32),
            model,
            original: self
                .parent
                .as_ref()
                .map_or(0, |parent| key_in(Some(parent))),
        };
        let key = key_in(if is_shared {
            None
        } else {
            self.session.as_ref()
        });
        // A response that is written again has its last counts, and its first time and model.
        if let Some(known) = self.responses.get(&key) {
            response.second = known.second;
            response.model = known.model;
        }
        self.responses.insert(key, response);
    }

    /// The price of each of its models.
    pub(super) fn prices(&self, settings: &Settings) -> Result<Vec<Option<Price>>> {
        self.models
            .iter()
            .map(|model| settings.get(&format!("{model}.price")))
            .collect()
    }
}

/// Dollars for a million tokens of each of the four kinds.
#[derive(Clone, Copy)]
pub(super) struct Price([f64; 4]);

impl Setting for Price {
    const FORM: &str = "four prices, such as `3 15 0.3 3.75`";
}

impl FromStr for Price {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers = text
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .map(|word| word.parse().ok().filter(|n: &f64| n.is_finite()));
        numbers
            .collect::<Option<Vec<f64>>>()
            .and_then(|numbers| numbers.try_into().ok())
            .map(Price)
            .ok_or(())
    }
}

/// Tokens, and what they cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sum {
    /// Sent, without the cached.
    pub input: u64,
    /// Written, reasoning included.
    pub output: u64,
    /// Read from the cache.
    pub cache_read: u64,
    /// Written to the cache.
    pub cache_write: u64,
    /// In dollars, if every response has a price. None is ever guessed.
    pub cost: Option<f64>,
}

impl Default for Sum {
    fn default() -> Self {
        Sum {
            input: 0,
            output: 0,
            cache_read: 0,
            cache_write: 0,
            cost: Some(0.0),
        }
    }
}

impl Sum {
    /// All four counts together.
    pub fn total(&self) -> u64 {
        self.input + self.output + self.cache_read + self.cache_write
    }

    pub(super) fn add(&mut self, used: Usage, told: Option<f64>, price: Option<Price>) {
        let tokens = [used.input, used.output, used.cache_read, used.cache_write];
        let counts = [
            &mut self.input,
            &mut self.output,
            &mut self.cache_read,
            &mut self.cache_write,
        ];
        for (sum, more) in counts.into_iter().zip(tokens) {
            *sum += more.min(u32::MAX.into());
        }
        let priced = price.map(|Price(price)| {
            price
                .iter()
                .zip(tokens)
                .map(|(price, count)| price * count as f64 / 1e6)
                .sum()
        });
        self.cost = self.cost.zip(priced.or(told)).map(|(sum, more)| sum + more);
    }

    /// Adds a response, and returns its reasoning tokens.
    pub(super) fn add_response(&mut self, response: &Response, prices: &[Option<Price>]) -> u64 {
        let told = Some(f64::from(response.cost)).filter(|cost| cost.is_finite());
        self.add(
            response.tokens(),
            told,
            prices.get(usize::from(response.model)).copied().flatten(),
        );
        response.counts[4].into()
    }
}
