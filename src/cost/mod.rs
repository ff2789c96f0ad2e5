//! What tokens cost, in dollars. Pure.
//!
//! A [`Price`] is what one model charges for each kind of token. A [`Cost`] is a sum of dollars
//! that also counts the tokens for which no price was known, so that one such model blanks no
//! total. [`table`] has the vendors' public prices.

mod table;

use std::ops::AddAssign;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::table::PRICES_DATE;
use crate::base::words::{grouped, rounded};
use crate::dialogue::Usage;

/// Prices are for this many tokens.
const MILLION: f64 = 1e6;

/// What some tokens cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    /// The dollars for the tokens that have a price, if any has one.
    #[serde(rename = "cost", skip_serializing_if = "Option::is_none")]
    pub dollars: Option<f64>,
    /// The tokens that have no price, and so are not in `dollars`.
    #[serde(skip_serializing_if = "is_zero")]
    pub unpriced_tokens: u64,
}

/// Dollars for a million tokens of each kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

/// What decides the price of one request, besides its model and its tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Billing {
    /// How many of the tokens written to the cache stay there for an hour, which costs more.
    pub hour_cache_write: u64,
    /// Whether the model ran in its fast mode.
    pub is_fast: bool,
}

impl Cost {
    /// A cost of which all is known.
    pub fn of_dollars(dollars: f64) -> Self {
        Cost {
            dollars: Some(dollars),
            unpriced_tokens: 0,
        }
    }

    /// The cost of `tokens` that have no price.
    pub fn unpriced(tokens: Usage) -> Self {
        Cost {
            dollars: None,
            unpriced_tokens: tokens.total(),
        }
    }

    /// The list price of one request.
    pub fn of_request(model: Option<&str>, tokens: Usage, billing: Billing) -> Self {
        match model.and_then(table::find) {
            Some(listed) => Cost::of_dollars(listed.for_request(tokens, billing)),
            None => Cost::unpriced(tokens),
        }
    }

    /// The list price of the `tokens` of many requests. Their sum does not show which of them were
    /// long or fast, so all go at the model's standard rate.
    pub fn of_sum(model: Option<&str>, tokens: Usage) -> Self {
        match model.and_then(table::find) {
            Some(listed) => listed.standard().of(tokens),
            None => Cost::unpriced(tokens),
        }
    }

    /// The cost in the form in which it is stored: to a millionth of a dollar, so that the order of
    /// adding does not show. With no dollars nothing is kept, since a later release may have the
    /// price.
    pub fn for_storing(self) -> Self {
        let Some(dollars) = self.dollars else {
            return Cost::default();
        };
        Cost {
            dollars: Some((dollars * MILLION).round() / MILLION),
            ..self
        }
    }

    /// The dollars for a table's cell: `$1.20`, `$1.20+` where some tokens have no price, or `-`.
    pub fn cell(self) -> String {
        match self.dollars {
            None => "-".to_owned(),
            Some(dollars) if self.unpriced_tokens > 0 => format!("{}+", amount(dollars)),
            Some(dollars) => amount(dollars),
        }
    }

    /// The dollars for a sentence, with what they leave out, if any are known.
    pub fn words(self) -> Option<String> {
        let amount = amount(self.dollars?);
        if self.unpriced_tokens == 0 {
            return Some(amount);
        }
        let unpriced = rounded(self.unpriced_tokens);
        Some(format!("{amount}, and {unpriced} tokens with no price"))
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Cost) {
        if let Some(dollars) = more.dollars {
            // Rounding each sum keeps the order of adding from tipping a cent.
            let sum = self.dollars.unwrap_or(0.0) + dollars;
            self.dollars = Some((sum * 1e9).round() / 1e9);
        }
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(more.unpriced_tokens);
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        let mut sum = Cost::default();
        for cost in costs {
            sum += cost;
        }
        sum
    }
}

impl Price {
    /// What `tokens` cost at this price.
    pub fn of(self, tokens: Usage) -> Cost {
        Cost::of_dollars(self.dollars(tokens))
    }

    fn dollars(self, tokens: Usage) -> f64 {
        let per_million = self.input * tokens.input as f64
            + self.output * tokens.output as f64
            + self.cache_read * tokens.cache_read as f64
            + self.cache_write * tokens.cache_write as f64;
        per_million / MILLION
    }
}

impl FromStr for Price {
    type Err = ();

    /// Reads four numbers, such as `3 15 0.3 3.75`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let mut numbers = Vec::new();
        for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
            match word.parse::<f64>() {
                Ok(number) if number.is_finite() => numbers.push(number),
                _ => return Err(()),
            }
        }
        match numbers[..] {
            [input, output, cache_read, cache_write] => Ok(Price {
                input,
                output,
                cache_read,
                cache_write,
            }),
            _ => Err(()),
        }
    }
}

/// `$1,234.50`, or `<$0.01` for what would round to nothing.
fn amount(dollars: f64) -> String {
    let cents = (dollars * 100.0).round() as u64;
    if cents == 0 && dollars > 0.0 {
        return "<$0.01".to_owned();
    }
    format!("${}.{:02}", grouped(cents / 100), cents % 100)
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(input: u64, output: u64, cache_write: u64) -> Usage {
        Usage {
            input,
            output,
            cache_read: 0,
            cache_write,
        }
    }

    fn request(model: &str, tokens: Usage, billing: Billing) -> String {
        Cost::of_request(Some(model), tokens, billing).cell()
    }

    #[test]
    fn an_unpriced_model_leaves_the_rest_of_a_total() {
        let mut sum = Cost::of_sum(Some("claude-sonnet-4-5"), tokens(1_000_000, 0, 0));
        sum += Cost::of_sum(Some("home-made"), tokens(1_500, 0, 0));
        assert_eq!(sum.words().unwrap(), "$3.00, and 1.5k tokens with no price");
    }

    #[test]
    fn every_spelling_of_a_model_has_its_price() {
        for model in [
            "claude-sonnet-4-5-20250929",
            "Claude-Sonnet-4.5",
            "anthropic/claude-sonnet-4-5",
            "claude-sonnet-4-5[1m]",
            "claude-sonnet-4-5@20250929",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        ] {
            assert_eq!(
                Cost::of_sum(Some(model), tokens(0, 1_000_000, 0)).cell(),
                "$15.00",
                "{model}"
            );
        }
    }

    #[test]
    fn a_model_is_not_priced_as_one_whose_name_starts_alike() {
        for model in ["claude-opus-4-9", "gpt-5-turbo", "gpt-5.9"] {
            assert_eq!(Cost::of_sum(Some(model), tokens(1, 1, 0)).dollars, None);
        }
    }

    #[test]
    fn an_hour_in_the_cache_costs_twice_the_input() {
        let billing = Billing {
            hour_cache_write: 100_000,
            is_fast: false,
        };
        let written = tokens(0, 0, 100_000);
        assert_eq!(request("claude-opus-4-5", written, billing), "$1.00");
    }

    #[test]
    fn all_of_a_long_request_goes_at_the_higher_rate() {
        let long = tokens(400_000, 100_000, 0);
        assert_eq!(request("gemini-2.5-pro", long, Billing::default()), "$2.50");
        assert_eq!(Cost::of_sum(Some("gemini-2.5-pro"), long).cell(), "$1.50");
    }

    #[test]
    fn a_small_amount_is_not_shown_as_nothing() {
        assert_eq!(Cost::of_dollars(0.001).cell(), "<$0.01");
        assert_eq!(Cost::of_dollars(1234.499).cell(), "$1,234.50");
    }
}
