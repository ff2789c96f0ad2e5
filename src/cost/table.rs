//! The vendors' public prices, in dollars for a million tokens.
//!
//! The figures are those that LiteLLM 1.115 lists and, for retired models and fast modes, ccusage
//! 20. A model that is missing has no price: none is guessed from a name that is alike.

use super::{Billing, MILLION, Price};
use crate::dialogue::Usage;

/// The day on which the table was last compared with its sources.
pub const PRICES_DATE: &str = "2026-12-29";

/// What Anthropic charges for a write to the cache, as a multiple of the price of input: for five
/// minutes, and for an hour.
const CACHE_WRITE_FACTOR: f64 = 1.25;
const HOUR_CACHE_WRITE_FACTOR: f64 = 2.0;

/// Some models that have one price.
pub(super) struct Listed {
    /// Their names in lower case, with a hyphen for each dot, and spaces between them.
    names: &'static str,
    input: f64,
    output: f64,
    cache_read: f64,
    /// How a long request costs more, if it does.
    long: Option<Long>,
    /// How many times as much the fast mode costs.
    fast_factor: f64,
}

/// The higher rate for all of a request that sends many tokens.
#[derive(Clone, Copy)]
struct Long {
    /// The most tokens that a request can send at the standard rate.
    above: u64,
    sent_factor: f64,
    output_factor: f64,
}

const ABOVE_200K: Long = Long {
    above: 200_000,
    sent_factor: 2.0,
    output_factor: 1.5,
};
const ABOVE_272K: Long = Long {
    above: 272_000,
    ..ABOVE_200K
};
const FIVEFOLD_ABOVE_100K: Long = Long {
    above: 100_000,
    sent_factor: 5.0,
    output_factor: 5.0,
};

#[rustfmt::skip]
const TABLE: &[Listed] = &[
    // Names, and then the prices of input, of output, and of reading from the cache.
    listed("claude-3-5-haiku", 0.8, 4.0, 0.08),
    listed("claude-haiku-4-5", 1.0, 5.0, 0.1),
    listed("claude-haiku-5-5", 0.1, 0.5, 0.01).long(FIVEFOLD_ABOVE_100K),
    listed("claude-3-5-sonnet claude-3-7-sonnet claude-sonnet-4-6", 3.0, 15.0, 0.3),
    listed("claude-sonnet-4 claude-sonnet-4-5", 3.0, 15.0, 0.3).long(ABOVE_200K),
    listed("claude-sonnet-5", 2.0, 10.0, 0.2),
    listed("claude-sonnet-5-5", 2.0, 10.0, 0.1),
    listed("claude-opus-4 claude-opus-4-1", 15.0, 75.0, 1.5),
    listed("claude-opus-4-5", 5.0, 25.0, 0.5),
    listed("claude-opus-4-6 claude-opus-4-7", 5.0, 25.0, 0.5).fast(6.0),
    listed("claude-opus-4-8 claude-opus-5", 5.0, 25.0, 0.5).fast(2.0),
    listed("claude-opus-5-5", 4.0, 20.0, 0.2).fast(2.0),
    listed("claude-fable-5 claude-mythos-5", 10.0, 50.0, 1.0),
    listed("claude-fable-5-1 claude-mythos-5-1", 10.0, 50.0, 0.25),
    listed("claude-fable-5-2 claude-mythos-5-2", 8.0, 40.0, 0.2).fast(2.0),

    listed("gpt-4o", 2.5, 10.0, 1.25),
    listed("gpt-4o-mini", 0.15, 0.6, 0.075),
    listed("gpt-4-1 o3", 2.0, 8.0, 0.5),
    listed("gpt-4-1-mini", 0.4, 1.6, 0.1),
    listed("o4-mini", 1.1, 4.4, 0.275),
    listed("gpt-5 gpt-5-codex gpt-5-1 gpt-5-1-codex gpt-5-1-codex-max", 1.25, 10.0, 0.125),
    listed("gpt-5-mini gpt-5-1-codex-mini", 0.25, 2.0, 0.025),
    listed("gpt-5-nano", 0.05, 0.4, 0.005),
    listed("gpt-5-2 gpt-5-2-codex gpt-5-3-codex", 1.75, 14.0, 0.175),
    listed("gpt-5-4", 2.5, 15.0, 0.25).long(ABOVE_272K),
    listed("gpt-5-4-mini", 0.75, 4.5, 0.075),
    listed("gpt-5-4-nano", 0.2, 1.25, 0.02),
    listed("gpt-5-5 gpt-5-6 gpt-5-6-sol", 5.0, 30.0, 0.5).long(ABOVE_272K),
    listed("gpt-5-6-terra", 2.0, 12.0, 0.2).long(ABOVE_272K),
    listed("gpt-5-6-luna", 0.2, 1.2, 0.02).long(ABOVE_272K),
    listed("gpt-6-astra", 10.0, 50.0, 1.0).long(ABOVE_272K),
    listed("gpt-6-2-astra gpt-6-3-astra", 8.0, 40.0, 0.4).long(ABOVE_272K),
    listed("gpt-6-sol", 2.0, 10.0, 0.2).long(ABOVE_272K),
    listed("gpt-6-1-sol gpt-6-2-sol", 2.0, 10.0, 0.1).long(ABOVE_272K),
    listed("gpt-6-1-terra", 1.0, 5.0, 0.05).long(ABOVE_272K),
    listed("gpt-6-luna", 0.1, 0.5, 0.01).long(ABOVE_272K),

    listed("gemini-2-5-pro", 1.25, 10.0, 0.125).long(ABOVE_200K),
    listed("gemini-2-5-flash gemini-3-5-flash-lite", 0.3, 2.5, 0.03),
    listed("gemini-2-5-flash-lite", 0.1, 0.4, 0.01),
    listed("gemini-3-pro gemini-3-1-pro", 2.0, 12.0, 0.2).long(ABOVE_200K),
    listed("gemini-3-flash", 0.5, 3.0, 0.05),
    listed("gemini-3-1-flash-lite", 0.25, 1.5, 0.025),
    listed("gemini-3-5-flash", 1.5, 9.0, 0.15),
    listed("gemini-3-6-flash gemini-3-7-flash gemini-3-8-flash", 0.75, 3.75, 0.075),
    listed("gemini-4-argon gemini-4-carbon", 4.0, 20.0, 0.2),
    listed("gemini-4-neon", 3.0, 15.0, 0.15),
    listed("gemini-4-hydrogen", 1.5, 7.5, 0.075),
];

const fn listed(names: &'static str, input: f64, output: f64, cache_read: f64) -> Listed {
    Listed {
        names,
        input,
        output,
        cache_read,
        long: None,
        fast_factor: 1.0,
    }
}

impl Listed {
    const fn long(self, long: Long) -> Self {
        Listed {
            long: Some(long),
            ..self
        }
    }

    const fn fast(self, fast_factor: f64) -> Self {
        Listed {
            fast_factor,
            ..self
        }
    }

    /// The price of a short request at the usual speed. Every model that reports writes to its
    /// cache charges as much for them as Anthropic's do.
    pub(super) fn standard(&self) -> Price {
        Price {
            input: self.input,
            output: self.output,
            cache_read: self.cache_read,
            cache_write: self.input * CACHE_WRITE_FACTOR,
        }
    }

    /// The dollars for one request.
    pub(super) fn for_request(&self, tokens: Usage, billing: Billing) -> f64 {
        let mut price = self.standard();
        if let Some(long) = self.long
            && tokens.sent() > long.above
        {
            price.input *= long.sent_factor;
            price.cache_read *= long.sent_factor;
            price.cache_write *= long.sent_factor;
            price.output *= long.output_factor;
        }
        let for_an_hour = billing.hour_cache_write.min(tokens.cache_write);
        let surcharge = price.input * HOUR_CACHE_WRITE_FACTOR - price.cache_write;
        let dollars = price.dollars(tokens) + surcharge * for_an_hour as f64 / MILLION;
        if billing.is_fast {
            dollars * self.fast_factor
        } else {
            dollars
        }
    }
}

/// The entry of `model`, however a vendor, a cloud or a gateway spells it.
pub(super) fn find(model: &str) -> Option<&'static Listed> {
    let name = plain_name(model);
    TABLE
        .iter()
        .find(|listed| listed.names.split(' ').any(|known| known == name))
}

/// `us.anthropic.claude-sonnet-4-5-20250929-v1:0` and `anthropic/claude-sonnet-4.5[1m]` are both
/// `claude-sonnet-4-5`.
fn plain_name(model: &str) -> String {
    let model = model.trim().to_ascii_lowercase();
    let mut name = model.as_str();
    for vendor_end in ["/", "anthropic."] {
        if let Some((_, rest)) = name.rsplit_once(vendor_end) {
            name = rest;
        }
    }
    if let Some((start, _)) = name.split_once(['[', '@', ':']) {
        name = start;
    }
    let words: Vec<&str> = name
        .split(['-', '.'])
        .take_while(|word| !starts_release(word))
        .collect();
    words.join("-")
}

/// Whether `word` starts the part of a name that says which release of a model it is.
fn starts_release(word: &str) -> bool {
    let is_date = word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    is_date || matches!(word, "latest" | "preview" | "v1")
}
