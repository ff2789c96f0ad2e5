//! The types of memories, and the score that moves them between tiers. Pure.
//!
//! A score halves at a pace that depends on the memory's [`Kind`], and rises with each use. A new
//! memory is warm, with a score of 1: a few uses make it hot, and two halvings unused make it cold.

use std::str::FromStr;

use serde::Serialize;

/// What being recalled adds to a score.
const USE: f64 = 0.5;
/// The score from which a memory becomes hot.
const BECOMES_HOT: f64 = 3.0;
/// The score down to which it stays hot. It is lower, or a memory near the edge would flicker.
const STAYS_HOT: f64 = 1.5;
/// The score below which a memory is cold.
const STAYS_WARM: f64 = 0.25;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// What sort of thing a memory is. A briefing picks its hints in this order.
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
    /// Returns the name by which the kind is typed and stored.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Correction => "correction",
            Kind::Preference => "preference",
            Kind::Decision => "decision",
            Kind::Fact => "fact",
        }
    }

    /// Reads a name that another tool or release wrote. One that is not known makes a fact.
    pub(super) fn or_default(name: &str) -> Self {
        name.parse().unwrap_or_default()
    }

    /// Returns what is left of `score` after `seconds`.
    pub(super) fn decayed(self, score: f64, seconds: i64) -> f64 {
        let half_life_in_days = match self {
            Kind::Correction | Kind::Preference => 180.0,
            Kind::Decision => 90.0,
            Kind::Fact => 45.0,
        };
        // A clock that was set back must not raise a score.
        let days = seconds.max(0) as f64 / SECONDS_PER_DAY;
        score * 0.5f64.powf(days / half_life_in_days)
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

impl Tier {
    /// Returns the name by which the tier is typed and stored.
    pub fn name(self) -> &'static str {
        match self {
            Tier::Hot => "hot",
            Tier::Warm => "warm",
            Tier::Cold => "cold",
        }
    }

    /// Reads a name that another tool or release wrote. One that is not known makes it warm.
    pub(super) fn or_default(name: &str) -> Self {
        name.parse().unwrap_or_default()
    }

    /// Returns the next tier up, or the top one.
    pub fn warmer(self) -> Self {
        match self {
            Tier::Hot | Tier::Warm => Tier::Hot,
            Tier::Cold => Tier::Warm,
        }
    }

    /// Returns the next tier down, or the bottom one.
    pub fn colder(self) -> Self {
        match self {
            Tier::Hot => Tier::Warm,
            Tier::Warm | Tier::Cold => Tier::Cold,
        }
    }

    /// Returns the score of a memory that is put in this tier.
    pub(super) fn score(self) -> f64 {
        match self {
            Tier::Hot => 4.0,
            Tier::Warm => 1.0,
            Tier::Cold => 0.1,
        }
    }

    /// Returns the tier that `score` takes a memory of this tier to.
    pub(super) fn after(self, score: f64) -> Self {
        let hot_from = if self == Tier::Hot {
            STAYS_HOT
        } else {
            BECOMES_HOT
        };
        if score >= hot_from {
            Tier::Hot
        } else if score >= STAYS_WARM {
            Tier::Warm
        } else {
            Tier::Cold
        }
    }
}

/// Returns the score of a memory that has just been recalled. It has a ceiling, so that a memory
/// that was once much used can still cool.
pub(super) fn score_after_use(score: f64) -> f64 {
    (score + USE).min(2.0 * Tier::Hot.score())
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
