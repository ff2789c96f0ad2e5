//! What turns cost, by their notes and the user's own prices.

use anyhow::Result;

use crate::cost::{Cost, Price};
use crate::note::Interaction;
use crate::repo::{Repo, Setting, Settings};

/// The prices that the user has set, which go before all others.
#[derive(Clone, Default)]
pub struct Prices(Settings);

impl Setting for Price {
    const FORM: &str = "four prices, such as `3 15 0.3 3.75`";
}

impl Prices {
    /// Those of `repo`, or else the user's global ones.
    pub fn of(repo: Option<&Repo>) -> Self {
        Prices(Settings::of(repo))
    }

    /// The price that the user has set for `model`.
    pub fn set_for(&self, model: &str) -> Result<Option<Price>> {
        self.0.get(&format!("{model}.price"))
    }

    /// What a `turn` cost, whose model is spelled out.
    pub fn of_turn(&self, turn: &Interaction) -> Result<Cost> {
        let Some(tokens) = turn.usage else {
            return Ok(Cost::default());
        };
        if let Some(model) = &turn.model
            && let Some(price) = self.set_for(model)?
        {
            return Ok(price.of(tokens));
        }
        match turn.cost.dollars {
            // Anyone can write a note, and a sum must stay a number.
            Some(dollars) if (0.0..1e9).contains(&dollars) => Ok(turn.cost),
            _ => Ok(Cost::of_sum(turn.model.as_deref(), tokens)),
        }
    }

    /// What `turns` cost together. Give each turn once.
    pub fn of_turns<'a>(&self, turns: impl IntoIterator<Item = &'a Interaction>) -> Result<Cost> {
        turns.into_iter().map(|turn| self.of_turn(turn)).sum()
    }
}
