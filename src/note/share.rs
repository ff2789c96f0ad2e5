//! The agents' share. Every command adds it up through [`LineCounts`].

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::file::File;
use super::id::Extra;
use crate::base::words::{count, grouped};

/// The agents' share of a commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribution {
    /// From 0 to 100.
    pub ai_ratio: u32,
    /// What was counted.
    pub method: Method,
    /// The counts, unless files were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineCounts>,
    /// See [`Extra`].
    #[serde(flatten)]
    pub extra: Extra,
}

/// What a ratio counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Added lines.
    Line,
    /// Files, where there is no line evidence.
    File,
    /// No line is known to have been written, so there is no ratio.
    #[default]
    #[serde(other)]
    None,
}

/// Lines, by who wrote them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineCounts {
    /// Written by agents.
    pub ai_added: u64,
    /// Written by agents or by people. Unsure and carried lines are not among them.
    pub total_added: u64,
    /// Removed by anyone.
    pub deleted: u64,
    /// Written by an agent or a person, with nothing to show which.
    #[serde(skip_serializing_if = "is_zero")]
    pub unsure: u64,
    /// Only formatted or moved.
    #[serde(skip_serializing_if = "is_zero")]
    pub carried: u64,
}

impl LineCounts {
    /// The lines of a file that has line evidence.
    pub fn of_file(file: &File) -> Self {
        let ai_added = file.ai_added();
        let unsure = file.unsure_lines();
        let carried = file.carried_lines();
        let written = file.added.unwrap_or(0).saturating_sub(unsure + carried);
        LineCounts {
            ai_added,
            total_added: written.max(ai_added),
            deleted: file.deleted.unwrap_or(0),
            unsure,
            carried,
        }
    }

    /// The agents' share in percent, unless no line counts.
    pub fn ratio(self) -> Option<u32> {
        Attribution::percent(self.ai_added, self.total_added)
    }

    /// `12 of 20 added lines`, and what that leaves out.
    pub fn describe(self) -> String {
        let mut text = match self.total_added {
            0 => "no added lines to count".to_owned(),
            total => format!(
                "{} of {}",
                grouped(self.ai_added),
                count(total, "added line")
            ),
        };
        if self.unsure > 0 {
            text += &format!(", and {} unsure", grouped(self.unsure));
        }
        if self.carried > 0 {
            text += &format!(", and {} only formatted or moved", grouped(self.carried));
        }
        text
    }
}

/// A note can say anything, so the sums stop at the largest number.
impl AddAssign for LineCounts {
    fn add_assign(&mut self, other: Self) {
        self.ai_added = self.ai_added.saturating_add(other.ai_added);
        self.total_added = self.total_added.saturating_add(other.total_added);
        self.deleted = self.deleted.saturating_add(other.deleted);
        self.unsure = self.unsure.saturating_add(other.unsure);
        self.carried = self.carried.saturating_add(other.carried);
    }
}

impl Attribution {
    /// Counts the files: by their lines, unless all that the agents did has file evidence only.
    pub fn of(files: &[File]) -> Self {
        let counted: Vec<&File> = files.iter().filter(|file| file.counts()).collect();
        let mut lines = LineCounts::default();
        for file in counted.iter().filter(|file| file.ranges.is_some()) {
            lines += LineCounts::of_file(file);
        }
        let has_only_file_evidence = lines.ai_added == 0
            && counted
                .iter()
                .any(|file| file.by_ai && file.ranges.is_none());
        if has_only_file_evidence {
            let by_ai = counted.iter().filter(|file| file.by_ai).count();
            let ai_ratio = Self::percent(by_ai as u64, counted.len() as u64).unwrap_or(0);
            return Attribution {
                ai_ratio,
                method: Method::File,
                ..Attribution::default()
            };
        }
        let (method, ai_ratio) = match lines.ratio() {
            Some(ratio) => (Method::Line, ratio),
            None => (Method::None, 0),
        };
        Attribution {
            ai_ratio,
            method,
            lines: Some(lines),
            extra: Extra::new(),
        }
    }

    /// `part` of `whole` in percent, rounded, unless `whole` is nothing.
    pub fn percent(part: u64, whole: u64) -> Option<u32> {
        let part = u128::from(part.min(whole));
        let whole = u128::from(whole);
        let percent = (part * 100 + whole / 2).checked_div(whole)?;
        Some(percent as u32)
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
