//! Counts each response of a model once, however often transcripts repeat it.
//!
//! A response is written again as it streams, and when its session is resumed or forked. So each
//! gets a [`ResponseKey`] that is the same for its repeats.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;

use crate::agents::{Record, Used};
use crate::cost::{Cost, Price};
use crate::dialogue::Usage;
use crate::explain::Prices;

/// The index in [`Meter::models`] of the model that stands for any that is not known.
const UNKNOWN_MODEL: u16 = 0;

/// A hash that is the same for each repeat of a response.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ResponseKey(u64);

impl ResponseKey {
    /// Stands for no key, in half the room that an `Option` would take.
    const NONE: Self = ResponseKey(0);

    /// Returns the key of a response within `session` or, with none, among all sessions.
    fn new(session: Option<&str>, identity: Identity<'_>) -> Self {
        ResponseKey(foldhash::quality::FixedState::default().hash_one((session, identity)))
    }
}

/// What tells a response from the others of its session.
#[derive(Clone, Copy, Hash)]
enum Identity<'a> {
    Id(&'a str),
    /// A response with no id is known by its time, and by how many came before it.
    Place(Timestamp, usize),
}

/// One response of a model. Its fields are narrow, because there may be millions.
#[derive(Clone, Copy)]
pub(super) struct Response {
    /// When it was first written, in seconds since 1970.
    pub second: i64,
    input: u32,
    output: u32,
    cache_read: u32,
    cache_write: u32,
    /// How many of the output tokens were reasoning.
    pub reasoning: u32,
    /// The agent's figure for the cost, or else the list price. Not a number, if there is neither.
    dollars: f32,
    /// Whether `dollars` is the agent's figure.
    pub is_cost_told: bool,
    /// An index into [`Meter::models`].
    pub model: u16,
    /// The key that the response would have in the parent session, if there is one.
    key_in_parent: ResponseKey,
}

impl Response {
    pub(super) fn tokens(&self) -> Usage {
        Usage {
            input: self.input.into(),
            output: self.output.into(),
            cache_read: self.cache_read.into(),
            cache_write: self.cache_write.into(),
        }
    }

    /// Whether the response is a copy of one in the parent session that `is_counted` there.
    pub(super) fn is_copy(&self, is_counted: impl Fn(ResponseKey) -> bool) -> bool {
        self.key_in_parent != ResponseKey::NONE && is_counted(self.key_in_parent)
    }
}

/// Gathers the responses in the records of one transcript.
pub(super) struct Meter {
    /// Whether the id of a response is unique among all sessions, and not just within its own.
    has_unique_ids: bool,
    /// The first id that the transcript gives its session.
    pub session: Option<String>,
    /// The session that this one was forked from, or is a subagent of.
    pub parent: Option<String>,
    /// The first folder that the session was in.
    pub cwd: Option<String>,
    /// The name of each model that has come up.
    pub models: Vec<String>,
    /// The index in `models` for a response that names no model itself.
    current_model: u16,
    pub responses: HashMap<ResponseKey, Response>,
}

impl Default for Meter {
    fn default() -> Self {
        Meter::new(false)
    }
}

impl Meter {
    pub(super) fn new(has_unique_ids: bool) -> Self {
        Meter {
            has_unique_ids,
            session: None,
            parent: None,
            cwd: None,
            models: vec!["unknown".to_owned()],
            current_model: UNKNOWN_MODEL,
            responses: HashMap::default(),
        }
    }

    /// Takes one record, which was written at `time`.
    pub(super) fn add(&mut self, time: Timestamp, record: &Record) {
        match record {
            Record::Session { id, cwd } => {
                if self.session.is_none() {
                    self.session.clone_from(id);
                }
                if self.cwd.is_none() {
                    self.cwd.clone_from(cwd);
                }
            }
            Record::ForkOf(parent) | Record::SubagentOf(parent) if self.parent.is_none() => {
                self.parent = Some(parent.clone());
            }
            Record::Model(name) => self.current_model = self.index_of(name),
            Record::Usage(used) => self.add_response(time, used),
            _ => {}
        }
    }

    /// Returns the index of `model` in `models`, to which it is added if it is new.
    fn index_of(&mut self, model: &str) -> u16 {
        let index = match self.models.iter().position(|known| known == model) {
            Some(index) => index,
            None => {
                self.models.push(model.to_owned());
                self.models.len() - 1
            }
        };
        // No real transcript has so many models.
        index.try_into().unwrap_or(UNKNOWN_MODEL)
    }

    fn add_response(&mut self, time: Timestamp, used: &Used) {
        let model = match &used.model {
            Some(own) => self.index_of(own),
            None => self.current_model,
        };
        let identity = match &used.id {
            Some(id) => Identity::Id(id),
            None => Identity::Place(time, self.responses.len()),
        };
        let key = if self.has_unique_ids && used.id.is_some() {
            ResponseKey::new(None, identity)
        } else {
            ResponseKey::new(self.session.as_deref(), identity)
        };
        let key_in_parent = match &self.parent {
            Some(parent) => ResponseKey::new(Some(parent), identity),
            None => ResponseKey::NONE,
        };
        let cost = used.cost(self.models.get(usize::from(model)).map(String::as_str));
        let mut response = Response {
            second: time.as_second(),
            input: narrowed(used.tokens.input),
            output: narrowed(used.tokens.output),
            cache_read: narrowed(used.tokens.cache_read),
            cache_write: narrowed(used.tokens.cache_write),
            reasoning: narrowed(used.reasoning),
            dollars: cost.dollars.map_or(f32::NAN, |dollars| dollars as f32),
            is_cost_told: used.cost.is_some(),
            model,
            key_in_parent,
        };
        // A response that is written again has its last counts, and its first time and model.
        if let Some(known) = self.responses.get(&key) {
            response.second = known.second;
            response.model = known.model;
        }
        self.responses.insert(key, response);
    }

    /// Returns, for each of `models`, the price that the user has set.
    pub(super) fn prices(&self, prices: &Prices) -> Result<Vec<Option<Price>>> {
        self.models
            .iter()
            .map(|model| prices.set_for(model))
            .collect()
    }
}

fn narrowed(tokens: u64) -> u32 {
    tokens.try_into().unwrap_or(u32::MAX)
}

/// Tokens, and what they cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sum {
    /// The tokens of each kind.
    #[serde(flatten)]
    pub tokens: Usage,
    /// The dollars for the tokens that have a price, if any has one.
    #[serde(rename = "cost")]
    dollars: Option<f64>,
    /// How many tokens have no price, and so are not in `dollars`.
    unpriced_tokens: u64,
}

impl Sum {
    /// Returns what the tokens cost.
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

    /// Adds a response. `prices` are those of [`Meter::prices`], and go before any other figure.
    pub(super) fn add_response(&mut self, response: &Response, prices: &[Option<Price>]) {
        let tokens = response.tokens();
        let cost = match prices.get(usize::from(response.model)) {
            Some(Some(price)) => price.of(tokens),
            _ if response.dollars.is_finite() => Cost::of_dollars(f64::from(response.dollars)),
            _ => Cost::unpriced(tokens),
        };
        self.add(tokens, cost);
    }
}
