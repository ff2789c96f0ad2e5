//! The types of memories, and the score that moves them between tiers. Pure.

use std::str::FromStr;

use serde::Serialize;

/// What a memory is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A mistake not to repeat.
    Correction,
    /// How its person likes things done.
    Preference,
    /// What was chosen.
    Decision,
    /// Anything else.
    #[default]
    Fact,
}

impl Kind {
    /// Its name.
    pub fn name(self) -> &'static str {
        ["correction", "preference", "decision", "fact"][self as usize]
    }

    /// What is left of `score` after `seconds`.
    pub(super) fn decayed(self, score: f64, seconds: i64) -> f64 {
        let half_life_in_days = [180.0, 180.0, 90.0, 45.0][self as usize];
        score * 0.5f64.powf(seconds.max(0) as f64 / 86_400.0 / half_life_in_days)
    }
}

impl FromStr for Kind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [
            Kind::Correction,
            Kind::Preference,
            Kind::Decision,
            Kind::Fact,
        ];
        all.into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(text))
            .ok_or("it must be decision, correction, preference or fact")
    }
}

/// How near at hand a memory is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Given to every session.
    Hot,
    /// Searched.
    #[default]
    Warm,
    /// Searched last.
    Cold,
}

/// What being recalled adds to a score.
pub(super) const USE: f64 = 0.5;

impl Tier {
    /// Its name.
    pub fn name(self) -> &'static str {
        ["hot", "warm", "cold"][self as usize]
    }

    /// The next tier up, or down.
    pub fn next(self, up: bool) -> Self {
        match (self, up) {
            (Tier::Hot | Tier::Warm, true) => Tier::Hot,
            (Tier::Cold, true) | (Tier::Hot, false) => Tier::Warm,
            (Tier::Warm | Tier::Cold, false) => Tier::Cold,
        }
    }

    /// The score of a memory that is put here.
    pub(super) fn score(self) -> f64 {
        [4.0, 1.0, 0.1][self as usize]
    }

    /// Where `score` takes a memory of this tier. It stays hot below the score that made it so, or
    /// it would flicker.
    pub(super) fn after(self, score: f64) -> Self {
        match score {
            3.0.. => Tier::Hot,
            1.5.. if self == Tier::Hot => Tier::Hot,
            0.25.. => Tier::Warm,
            _ => Tier::Cold,
        }
    }
}

impl FromStr for Tier {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Tier::Hot, Tier::Warm, Tier::Cold]
            .into_iter()
            .find(|tier| tier.name().eq_ignore_ascii_case(text))
            .ok_or("it must be hot, warm or cold")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corrections_cool_more_slowly_than_facts() {
        let after = |kind: Kind, tier: Tier, days: i64| {
            tier.after(kind.decayed(tier.score(), days * 86_400))
        };
        assert_eq!(
            [30, 100, 400].map(|days| after(Kind::Fact, Tier::Warm, days)),
            [Tier::Warm, Tier::Cold, Tier::Cold]
        );
        assert_eq!(
            [30, 100, 400].map(|days| after(Kind::Correction, Tier::Warm, days)),
            [Tier::Warm, Tier::Warm, Tier::Cold]
        );
        assert_eq!(
            [30, 100, 400].map(|days| after(Kind::Decision, Tier::Hot, days)),
            [Tier::Hot, Tier::Hot, Tier::Cold]
        );
    }
}
