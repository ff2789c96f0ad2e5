//! What a note says of one file.
//!
//! Each line that a commit adds has one of four answers. An agent's is in `ranges`, one that may be
//! an agent's in `unsure`, an older one in `carried`, and a person's in none of them.

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::id::{Extra, InteractionId};
use crate::attribution::Stretch;

/// Lines in a row, counted from 0.
type Lines = std::ops::Range<usize>;

/// One path that a commit changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    /// The path from the root.
    pub path: String,
    /// Whether an agent is known to have written, moved or deleted part of the change.
    pub by_ai: bool,
    /// Whether a program made the file, which leaves it out of the ratio.
    #[serde(skip_serializing_if = "Not::not")]
    pub generated: bool,
    /// Whether `.agentnoteignore` leaves it out of the ratio.
    #[serde(skip_serializing_if = "Not::not")]
    pub ai_ratio_excluded: bool,
    /// Lines added, as git counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    /// Lines removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<u64>,
    /// The lines that agents wrote. Absent where there is no line evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranges: Option<Vec<Range>>,
    /// The lines that changed while a turn's command ran, with nothing to show who changed them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsure: Vec<Range>,
    /// The lines that are older ones, formatted or moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<Carried>,
    /// The lines of the first parent that turns removed. Absent where the commit removes none, and
    /// in the notes of other tools and of release 0.1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Vec<Marked>>,
    /// The lines that a person wrote in place of a turn's, before they committed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewritten: Vec<Marked>,
    /// What people have said about the authors, oldest first. The lists above already follow it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
    /// The fingerprints of the lines in `ranges` and `unsure`. See [`File::keep_prints`].
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prints: String,
    /// In another tool's note, the only lines that are known to be people's. In ours, all the
    /// others are.
    #[serde(skip)]
    pub people: Option<Vec<Lines>>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// Lines of a committed blob that one interaction wrote, or may have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Range {
    /// The first line, from 1.
    pub start: u32,
    /// The last line.
    pub end: u32,
    /// The turn.
    pub interaction: InteractionId,
    /// For unsure lines, the id of the turn's command that was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// Lines that a turn removed, or that took the place of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marked {
    /// The first line, from 1.
    pub start: u32,
    /// The last line.
    pub end: u32,
    /// The turn.
    pub interaction: InteractionId,
    /// What the lines can be found by after the commit is rewritten.
    #[serde(default, skip_serializing_if = "Stretch::is_empty")]
    pub prints: Stretch,
}

/// Added lines that only format, move or copy older ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    /// The first line, from 1.
    pub start: u32,
    /// The last line.
    pub end: u32,
    /// The turn that did it, if one is known to have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interaction: Option<InteractionId>,
    /// Where the first parent has them, if the commit's diff alone does not show that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Spot>,
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    /// The file.
    pub path: String,
    /// The line, from 1.
    pub line: u32,
}

/// A person's word on who wrote some lines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Correction {
    /// When it was given. Of two on one line, the later holds.
    pub time: Timestamp,
    /// The first line, from 1.
    pub start: u32,
    /// The last line.
    pub end: u32,
    /// The turn that wrote them, or none for a person.
    pub interaction: Option<InteractionId>,
}

/// What is about some lines in a row. A note counts them from 1, and gives the last.
pub trait Spanned: Clone {
    /// The first line and the last.
    fn ends(&self) -> (u32, u32);

    /// The same about `lines`, which are some of its own.
    fn narrowed(&self, lines: Lines) -> Self;

    /// The lines, counted from 0.
    fn lines(&self) -> Lines {
        let (first, last) = self.ends();
        let start = first.saturating_sub(1) as usize;
        start..start.max(last as usize)
    }
}

impl Spanned for Range {
    fn ends(&self) -> (u32, u32) {
        (self.start, self.end)
    }

    fn narrowed(&self, lines: Lines) -> Self {
        Range {
            start: lines.start as u32 + 1,
            end: lines.end as u32,
            ..self.clone()
        }
    }
}

impl Spanned for Marked {
    fn ends(&self) -> (u32, u32) {
        (self.start, self.end)
    }

    /// The prints stay whole: they are sought line by line, among lines that could be meant.
    fn narrowed(&self, lines: Lines) -> Self {
        Marked {
            start: lines.start as u32 + 1,
            end: lines.end as u32,
            ..self.clone()
        }
    }
}

impl Spanned for Carried {
    fn ends(&self) -> (u32, u32) {
        (self.start, self.end)
    }

    fn narrowed(&self, lines: Lines) -> Self {
        let mut part = Carried {
            start: lines.start as u32 + 1,
            end: lines.end as u32,
            ..self.clone()
        };
        if let Some(from) = &mut part.from {
            from.line = from
                .line
                .saturating_add(part.start.saturating_sub(self.start));
        }
        part
    }
}

impl Spanned for Correction {
    fn ends(&self) -> (u32, u32) {
        (self.start, self.end)
    }

    fn narrowed(&self, lines: Lines) -> Self {
        Correction {
            start: lines.start as u32 + 1,
            end: lines.end as u32,
            ..self.clone()
        }
    }
}

impl Range {
    /// The range of `lines`, which count from 0.
    pub fn new(lines: Lines, interaction: InteractionId) -> Self {
        Range {
            interaction,
            ..Range::default()
        }
        .narrowed(lines)
    }
}

/// The one of `spans`, which are in order, that has `line`.
pub fn span_at<S: Spanned>(spans: &[S], line: usize) -> Option<&S> {
    let span = spans.get(spans.partition_point(|span| span.lines().end <= line))?;
    span.lines().contains(&line).then_some(span)
}

/// How many lines `spans` have.
pub(super) fn count_lines(spans: &[impl Spanned]) -> u64 {
    spans.iter().map(|span| span.lines().len() as u64).sum()
}

impl File {
    /// Whether the file counts towards the ratio.
    pub fn counts(&self) -> bool {
        !self.generated && !self.ai_ratio_excluded
    }

    /// The lines that agents wrote.
    pub fn agent_ranges(&self) -> &[Range] {
        self.ranges.as_deref().unwrap_or_default()
    }

    /// The parent's lines that turns are known to have removed.
    pub fn removals(&self) -> &[Marked] {
        self.removed.as_deref().unwrap_or_default()
    }

    /// Whether the turn with `id` wrote some of its lines.
    pub fn has_lines_of(&self, id: &InteractionId) -> bool {
        let mut ranges = self.agent_ranges().iter();
        ranges.any(|range| range.interaction == *id)
    }

    /// The number of lines that agents wrote.
    pub fn ai_added(&self) -> u64 {
        count_lines(self.agent_ranges())
    }

    /// The number of lines that are unsure.
    pub fn unsure_lines(&self) -> u64 {
        count_lines(&self.unsure)
    }

    /// The number of lines that are carried.
    ///
    /// Where git took an agent's new line for an old twin, that twin has a place to come from and
    /// no turn that moved it. It stands for the new line in `added`, and is not counted here.
    pub fn carried_lines(&self) -> u64 {
        let moved = self
            .carried
            .iter()
            .filter(|run| run.interaction.is_some() || run.from.is_none());
        moved.map(|run| run.lines().len() as u64).sum()
    }

    /// The latest correction of `line`.
    pub fn correction_at(&self, line: usize) -> Option<&Correction> {
        self.corrections
            .iter()
            .rfind(|correction| correction.lines().contains(&line))
    }

    /// Takes `more` corrections, and makes the lists of lines follow all of them.
    pub(super) fn correct(&mut self, more: &[Correction]) {
        self.corrections.extend_from_slice(more);
        self.corrections.sort_unstable();
        self.corrections.dedup();
        let Some(ranges) = &mut self.ranges else {
            return;
        };
        for correction in &self.corrections {
            let lines = correction.lines();
            cut_out(ranges, &lines);
            cut_out(&mut self.unsure, &lines);
            cut_out(&mut self.carried, &lines);
            cut_out(&mut self.rewritten, &lines);
            if let Some(turn) = &correction.interaction {
                let place = ranges.partition_point(|range| range.start < correction.start);
                ranges.insert(place, Range::new(lines, turn.clone()));
                self.by_ai = true;
            }
        }
    }
}

/// Takes `lines` out of `spans`.
fn cut_out<S: Spanned>(spans: &mut Vec<S>, lines: &Lines) {
    for span in std::mem::take(spans) {
        let own = span.lines();
        let above = own.start..own.end.min(lines.start);
        let below = own.start.max(lines.end)..own.end;
        for part in [above, below] {
            if !part.is_empty() {
                spans.push(span.narrowed(part));
            }
        }
    }
}
