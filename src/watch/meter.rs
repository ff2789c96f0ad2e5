//! Counts each response of a model once, however often transcripts repeat it.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;

use crate::agents::{Record, Used};
use crate::cost::{Cost, Price};
use crate::dialogue::Usage;
use crate::explain::Prices;

/// One response. It is small, because there may be millions.
#[derive(Clone, Copy)]
pub(super) struct Response {
    pub second: i64,
    counts: [u32; 5],
    /// In dollars: the agent's figure, or else the list price. Not a number, if there is neither.
    cost: f32,
    /// Whether that is the agent's figure.
    pub is_cost_told: bool,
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
        let cost = used.cost(self.models.get(usize::from(model)).map(String::as_str));
        let mut response = Response {
            second: time.as_second(),
            counts: counts.map(|count| count.try_into().unwrap_or(u32::MAX)),
            cost: cost.dollars.map_or(f32::NAN, |dollars| dollars as f32),
            is_cost_told: used.cost.is_some(),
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

    /// For each of its models, the price that the user has set.
    pub(super) fn prices(&self, prices: &Prices) -> Result<Vec<Option<Price>>> {
        let models = self.models.iter();
        models.map(|model| prices.set_for(model)).collect()
    }
}

/// Tokens, and what they cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sum {
    /// The tokens.
    #[serde(flatten)]
    pub tokens: Usage,
    /// In dollars, for the tokens that have a price, if any has one.
    #[serde(rename = "cost")]
    dollars: Option<f64>,
    /// The tokens that have none.
    unpriced_tokens: u64,
}

impl Sum {
    /// What the tokens cost.
    pub fn cost(&self) -> Cost {
        Cost {
            dollars: self.dollars,
            unpriced_tokens: self.unpriced_tokens,
        }
    }

    pub(super) fn set_cost(&mut self, cost: Cost) {
        self.dollars = cost.dollars;
        self.unpriced_tokens = cost.unpriced_tokens;
    }

    pub(super) fn add(&mut self, tokens: Usage, mut cost: Cost) {
        self.tokens = Usage::sum([Some(self.tokens), Some(tokens)]).unwrap_or(tokens);
        cost += self.cost();
        self.set_cost(cost);
    }

    /// Adds a response, and returns its reasoning tokens. `prices` are those of [`Meter::prices`].
    pub(super) fn add_response(&mut self, response: &Response, prices: &[Option<Price>]) -> u64 {
        let tokens = response.tokens();
        let cost = match prices.get(usize::from(response.model)) {
            Some(Some(price)) => price.of(tokens),
            _ if response.cost.is_finite() => Cost::of_dollars(f64::from(response.cost)),
            _ => Cost::unpriced(tokens),
        };
        self.add(tokens, cost);
        response.counts[4].into()
    }
}
