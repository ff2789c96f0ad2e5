//! What the notes say about the commits of a pull request, and that as JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::json;

use super::span::Span;
use crate::base::error::hint;
use crate::base::json::Value;
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::explain::{Noted, Prices, Reader, Review, Share};
use crate::note::{Attribution, Exclusions, Interaction, LineCounts, Method, Note};
use crate::repo::{Commit, Repo};
use crate::sync::Publisher;

/// What the notes of a report count, taken together.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Counting {
    /// Some count lines, and some only files.
    Mixed,
    Line,
    File,
    /// No note counts either.
    None,
}

/// A commit of the report.
pub(super) struct Entry {
    pub commit: Commit,
    /// As much of the commit's note as may be shown.
    pub note: Option<Note>,
    /// The note's turns, each whole.
    pub turns: Vec<Interaction>,
    /// The files that the commit changed.
    pub paths: Vec<String>,
    /// Who wrote the lines that the commit added.
    pub lines: LineCounts,
}

/// What the notes say about some commits.
pub struct Report {
    /// The commits, oldest first.
    pub(super) entries: Vec<Entry>,
    /// The prompts behind the commits, and what deserves a look.
    pub review: Review,
    /// What the prompts cost.
    pub cost: Cost,
    /// Why some notes could not be used.
    pub warnings: Vec<anyhow::Error>,
    /// The URL of the pull request's page in the dashboard, if one is published.
    pub dashboard: Option<String>,
}

impl Report {
    /// Reads the notes of `span`, with no more in them than `publisher` lets through.
    pub fn new(repo: &Repo, span: Span, publisher: &Publisher) -> Result<Self> {
        if !span.is_whole(repo)? {
            return Err(anyhow!(
                "this clone is shallow, and lacks some of the pull request's history"
            ))
            .context(hint("run `git fetch --unshallow`"));
        }

        let exclusions = Exclusions::of(repo)?;
        let mut report = Report {
            entries: Vec::new(),
            review: Review::default(),
            cost: Cost::default(),
            warnings: Vec::new(),
            dashboard: None,
        };
        let reader = Reader::open(repo)?;
        let commits = repo.list(&span.revisions(), usize::MAX)?;
        for Noted { commit, note } in reader.read(&commits)? {
            let note = match note {
                Ok(Some(note)) => Some(publisher.filter(repo, commit.id, note)?),
                Ok(None) => None,
                Err(error) => {
                    report.warnings.push(error);
                    None
                }
            };
            report
                .entries
                .push(Entry::new(repo, &exclusions, commit, note)?);
        }
        report.review = Review::of(repo, &report.commits())?;
        report.cost = report.review.cost(&Prices::of(Some(repo)))?;
        Ok(report)
    }

    /// Returns the commits, oldest first, each with as much of its note as may be shown.
    pub fn commits(&self) -> Vec<(&Commit, Option<&Note>)> {
        let entries = self.entries.iter();
        entries
            .map(|entry| (&entry.commit, entry.note.as_ref()))
            .collect()
    }

    pub(super) fn tokens(&self) -> Option<Usage> {
        Usage::sum(self.turns().iter().map(|turn| turn.usage))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = &Note> {
        self.entries.iter().filter_map(|entry| entry.note.as_ref())
    }

    /// Counts the added lines of all commits. A commit with no note counts as people's.
    pub fn lines(&self) -> LineCounts {
        let mut sum = LineCounts::default();
        for entry in &self.entries {
            sum += entry.lines;
        }
        sum
    }

    /// Counts the commits that have no note, and so count as people's. Merges are left out.
    pub(super) fn unnoted_commits(&self) -> usize {
        self.entries
            .iter()
            .filter(|entry| entry.note.is_none() && entry.commit.parents.len() < 2)
            .count()
    }

    /// Returns the agents' share in percent.
    pub(super) fn ratio(&self) -> Option<u32> {
        overall_ratio(&self.notes().collect::<Vec<_>>(), self.lines())
    }

    /// Whether any of the commits has a note.
    pub fn has_notes(&self) -> bool {
        self.notes().next().is_some()
    }

    pub(super) fn counting(&self) -> Counting {
        counting_of(&self.notes().collect::<Vec<_>>())
    }

    /// Returns each turn once, however many commits it is in.
    pub(super) fn turns(&self) -> Vec<&Interaction> {
        let prompts = self.review.prompts.iter();
        prompts.map(|prompt| &prompt.turn).collect()
    }

    /// Returns the models, the one with the most turns first.
    pub(super) fn models(&self) -> Vec<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        let of_turns = self.turns().into_iter().map(|turn| &turn.model);
        let of_notes = self.notes().map(|note| &note.model);
        for model in of_turns.chain(of_notes).flatten() {
            *counts.entry(model).or_default() += 1;
        }
        let mut models: Vec<&str> = counts.keys().copied().collect();
        models.sort_by_key(|model| Reverse(counts[model]));
        models
    }

    /// Returns the report in the form for programs.
    pub fn to_json(&self) -> Value {
        json!({
            "overall_ai_ratio": self.ratio(),
            "overall_method": self.counting(),
            "overall_lines": self.lines(),
            "model": self.models().first(),
            "total_commits": self.entries.len(),
            "tracked_commits": self.notes().count(),
            "total_prompts": self.turns().len(),
            "usage": self.tokens(),
            "cost": self.cost.dollars,
            "unpriced_tokens": self.cost.unpriced_tokens,
            "review": self.review,
            "commits": self.entries.iter().map(Entry::to_json).collect::<Vec<_>>(),
        })
    }
}

/// Returns the agents' share in percent of some commits, which have these `notes` and add these
/// `lines`. Where the notes count only files, it is the mean of theirs.
pub fn overall_ratio(notes: &[&Note], lines: LineCounts) -> Option<u32> {
    if counting_of(notes) == Counting::File {
        let ratios: Vec<u64> = notes
            .iter()
            .filter_map(|note| note.ratio())
            .map(u64::from)
            .collect();
        return Attribution::percent(ratios.iter().sum(), 100 * ratios.len() as u64);
    }
    // With no note at all, 0% would claim more than is known.
    if notes.is_empty() {
        return None;
    }
    lines.ratio()
}

fn counting_of(notes: &[&Note]) -> Counting {
    let by_line = notes
        .iter()
        .any(|note| note.attribution.method == Method::Line);
    let by_file = notes
        .iter()
        .any(|note| note.attribution.method == Method::File);
    match (by_line, by_file) {
        (true, true) => Counting::Mixed,
        (true, false) => Counting::Line,
        (false, true) => Counting::File,
        (false, false) => Counting::None,
    }
}

impl Entry {
    fn new(
        repo: &Repo,
        exclusions: &Exclusions,
        commit: Commit,
        note: Option<Note>,
    ) -> Result<Self> {
        let paths = match &note {
            Some(note) => note.files.iter().map(|file| file.path.clone()).collect(),
            // What a merge brings in is the work of other commits.
            None if commit.parents.len() > 1 => Vec::new(),
            None => {
                let changes = repo.commit_changes(&commit)?;
                changes
                    .iter()
                    .map(|change| change.path.to_string())
                    .collect()
            }
        };
        let lines = Share::of(repo, exclusions, &commit, note.as_ref())?.sum();
        let turns = match &note {
            Some(note) => note.whole_interactions(),
            None => Vec::new(),
        };
        Ok(Entry {
            commit,
            note,
            turns,
            paths,
            lines,
        })
    }

    fn to_json(&self) -> Value {
        let note = self.note.as_ref();
        let files = match note {
            Some(note) => json!(note.files),
            None => {
                let paths = self.paths.iter();
                paths
                    .map(|path| json!({"path": path, "by_ai": null}))
                    .collect()
            }
        };
        json!({
            "sha": self.commit.id,
            "short": self.commit.id.short(),
            "message": self.commit.subject(),
            "model": note.and_then(|note| note.model.as_ref()),
            "ai_ratio": note.and_then(Note::ratio),
            "attribution": note.map(|note| &note.attribution),
            "files": files,
            "interactions": self.turns,
        })
    }
}
