//! How much of a report is shown: what the user asks for, and what is given up for room.

use std::str::FromStr;

use crate::base::words::count;

/// Which prompts a report shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The prompts that wrote something, and what is needed to follow them.
    Compact,
    /// Every prompt.
    Full,
}

impl FromStr for Detail {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "compact" => Ok(Detail::Compact),
            "full" => Ok(Detail::Full),
            _ => Err("it must be compact or full"),
        }
    }
}

/// What is given up for room, from the least to the most. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cut {
    Nothing,
    /// The ends of long replies.
    LongReplies,
    /// All replies, and the context of prompts.
    Replies,
    /// The prompts that edited nothing.
    Talk,
    /// The ends of long prompts.
    LongPrompts,
    /// The conversations of so many of the oldest commits.
    Conversations(usize),
    /// The table's rows for so many of the oldest commits.
    Rows(usize),
    /// The findings and the context for review bots. Only the header is left.
    Findings,
}

impl Cut {
    /// Returns the least cut that `fits`, for a report of so many `commits`, or else the deepest.
    pub(super) fn least(commits: usize, fits: impl Fn(Cut) -> bool) -> Cut {
        for cut in [
            Cut::Nothing,
            Cut::LongReplies,
            Cut::Replies,
            Cut::Talk,
            Cut::LongPrompts,
        ] {
            if fits(cut) {
                return cut;
            }
        }
        // Each try renders the whole report, and there may be hundreds of these, so they are
        // bisected.
        let conversations = (1..=commits).map(Cut::Conversations);
        let rows = (1..=commits).map(Cut::Rows);
        let deep: Vec<Cut> = conversations.chain(rows).collect();
        let first_fit = deep.partition_point(|&cut| !fits(cut));
        deep.get(first_fit).copied().unwrap_or(Cut::Findings)
    }

    /// Returns how many of the oldest of `commits` lose their conversations.
    pub(super) fn lost_conversations(self, commits: usize) -> usize {
        match self {
            Cut::Conversations(lost) => lost,
            Cut::Rows(_) | Cut::Findings => commits,
            _ => 0,
        }
    }

    /// Returns how many of the oldest of `commits` lose their rows.
    pub(super) fn lost_rows(self, commits: usize) -> usize {
        match self {
            Cut::Rows(lost) => lost,
            Cut::Findings => commits,
            _ => 0,
        }
    }

    /// Returns the paragraph that tells the reader what is left out, if anything is.
    pub(super) fn notice(self, commits: usize) -> String {
        let mut left_out = String::from(match self {
            Cut::Nothing => return String::new(),
            Cut::LongReplies => "the ends of long replies",
            Cut::Replies => "replies and context",
            Cut::Talk => "replies, context, and prompts that edited nothing",
            _ => "replies, context, prompts that edited nothing, the ends of long prompts",
        });
        left_out += &lost_part("the prompts", self.lost_conversations(commits), commits);
        left_out += &lost_part("the rows", self.lost_rows(commits), commits);
        if self == Cut::Findings {
            left_out += ", what deserves a look, the context for review bots";
        }
        format!(
            "_Left out to fit the size limit: {left_out}._ `git agentnote pr --json` has everything.\n"
        )
    }
}

/// Returns the clause of a notice which says that `lost` of all `commits` have lost `what`.
fn lost_part(what: &str, lost: usize, commits: usize) -> String {
    if lost == 0 {
        String::new()
    } else if lost == commits {
        format!(", {what} of all commits")
    } else {
        format!(", {what} of the oldest {}", count(lost, "commit"))
    }
}
