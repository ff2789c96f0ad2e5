//! The report on a pull request.

mod escape;
mod findings;
mod markdown;
mod post;
mod reviewer;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

pub use self::markdown::Detail;
pub use self::post::post;
use crate::base::error::hint;
use crate::base::json::Value;
use crate::base::platform::variable;
use crate::capture;
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::explain::{Noted, Prices, Reader, Review, Share};
use crate::note::{Attribution, Exclusions, Interaction, LineCounts, Method, Note};
use crate::repo::{Commit, Oid, Repo, Revisions};
use crate::sync::Publisher;
use crate::sync::Remote;

/// The commits `base..head`.
#[derive(Clone, Copy)]
pub struct Span {
    /// What the pull request goes into.
    pub base: Oid,
    /// Its last commit.
    pub head: Oid,
}

impl Span {
    /// Fills in what the user left out. A forge's trial merge stands for the two commits that it
    /// joins.
    pub fn resolve(repo: &Repo, base: Option<&str>, head: Option<&str>) -> Result<Self> {
        let tip = repo.commit(repo.parse_commit(head.unwrap_or("HEAD"))?)?;
        let is_trial = |into: Oid, own: Oid| {
            tip.subject() == format!("Merge {own} into {into}")
                || variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").and_then(Oid::parse) == Some(own)
        };
        let (into, head) = match tip.parents[..] {
            [into, own] if is_trial(into, own) => (Some(into), own),
            _ => (
                variable("CI_MERGE_REQUEST_DIFF_BASE_SHA").and_then(Oid::parse),
                tip.id,
            ),
        };
        let base = match (base, into.filter(|&into| repo.has(into))) {
            (Some(base), _) => repo.parse_commit(base)?,
            (None, Some(into)) => into,
            (None, None) => default_branch(repo)?,
        };
        Ok(Span { base, head })
    }

    pub fn revisions(self) -> Revisions {
        Revisions::between(Some(self.base), self.head)
    }

    /// Whether the clone has all history that tells the two ends apart. Without it the list of
    /// commits may be wrong.
    pub fn is_whole(self, repo: &Repo) -> Result<bool> {
        if repo.is_shallow() {
            for side in [
                self.revisions(),
                Revisions::between(Some(self.head), self.base),
            ] {
                if repo
                    .list(&side, usize::MAX)?
                    .into_iter()
                    .any(|commit| repo.is_shallow_edge(commit))
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn default_branch(repo: &Repo) -> Result<Oid> {
    const NEXT: &str = "name the base: `git agentnote pr origin/BRANCH`; \
        a shallow clone may have to fetch it first";
    let remote = Remote::home(repo, &capture::config(repo)?);
    repo.default_branch(remote.as_deref())
        .context("cannot tell the default branch")
        .context(hint(NEXT))
}

/// A commit of the report.
struct Entry {
    commit: Commit,
    note: Option<Note>,
    /// The note's turns, each whole.
    turns: Vec<Interaction>,
    paths: Vec<String>,
    lines: LineCounts,
}

/// What the notes say about some commits.
pub struct Report {
    /// Oldest first.
    entries: Vec<Entry>,
    /// Its prompts, and what deserves a look.
    pub review: Review,
    /// What the prompts cost.
    pub cost: Cost,
    /// Why some notes could not be used.
    pub warnings: Vec<anyhow::Error>,
    /// The pull request's page in the dashboard.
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
        for Noted { commit, note } in
            Reader::open(repo)?.read(&repo.list(&span.revisions(), usize::MAX)?)?
        {
            let note = match note {
                Ok(Some(note)) => Some(publisher.filter(repo, commit.id, note)?),
                Ok(None) => None,
                Err(error) => {
                    report.warnings.push(error);
                    None
                }
            };
            let paths = match &note {
                Some(note) => note.files.iter().map(|file| file.path.clone()).collect(),
                None if commit.parents.len() > 1 => Vec::new(),
                None => repo
                    .commit_changes(&commit)?
                    .iter()
                    .map(|change| change.path.to_string())
                    .collect(),
            };
            let lines = Share::of(repo, &exclusions, &commit, note.as_ref())?.sum();
            let turns = note
                .as_ref()
                .map(Note::whole_interactions)
                .unwrap_or_default();
            report.entries.push(Entry {
                commit,
                note,
                turns,
                paths,
                lines,
            });
        }
        report.review = Review::of(repo, &report.commits())?;
        report.cost = report.review.cost(&Prices::of(Some(repo)))?;
        Ok(report)
    }

    /// The commits, oldest first, each with as much of its note as may be shown.
    pub fn commits(&self) -> Vec<(&Commit, Option<&Note>)> {
        let entries = self.entries.iter();
        entries
            .map(|entry| (&entry.commit, entry.note.as_ref()))
            .collect()
    }

    fn tokens(&self) -> Option<Usage> {
        Usage::sum(self.turns().iter().map(|turn| turn.usage))
    }

    fn notes(&self) -> impl Iterator<Item = &Note> {
        self.entries.iter().filter_map(|entry| entry.note.as_ref())
    }

    /// The lines of all commits. One with no note counts as people's.
    pub fn lines(&self) -> LineCounts {
        let mut sum = LineCounts::default();
        for entry in &self.entries {
            sum += entry.lines;
        }
        sum
    }

    /// How many commits have no note, and so count as people's.
    fn unnoted_commits(&self) -> usize {
        self.entries
            .iter()
            .filter(|entry| entry.note.is_none() && entry.commit.parents.len() < 2)
            .count()
    }

    /// The agents' share. Where the notes count only files, it is the mean of theirs.
    fn ratio(&self) -> Option<u32> {
        if self.method() == "file" {
            let ratios: Vec<u64> = self
                .notes()
                .filter_map(Note::ratio)
                .map(u64::from)
                .collect();
            return Attribution::percent(ratios.iter().sum(), 100 * ratios.len() as u64);
        }
        self.notes().next()?;
        self.lines().ratio()
    }

    fn method(&self) -> &'static str {
        match [Method::Line, Method::File]
            .map(|method| self.notes().any(|note| note.attribution.method == method))
        {
            [true, true] => "mixed",
            [true, false] => "line",
            [false, true] => "file",
            [false, false] => "none",
        }
    }

    /// Each turn once, however many commits it is in.
    fn turns(&self) -> Vec<&Interaction> {
        let prompts = self.review.prompts.iter();
        prompts.map(|prompt| &prompt.turn).collect()
    }

    /// The models, the one with the most turns first.
    fn models(&self) -> Vec<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        let of_turns = self.turns().into_iter().map(|turn| &turn.model);
        for model in of_turns
            .chain(self.notes().map(|note| &note.model))
            .flatten()
        {
            *counts.entry(model).or_default() += 1;
        }
        let mut models: Vec<&str> = counts.keys().copied().collect();
        models.sort_by_key(|model| std::cmp::Reverse(counts[model]));
        models
    }

    /// The report for programs.
    pub fn to_json(&self) -> Value {
        json!({
            "overall_ai_ratio": self.ratio(),
            "overall_method": self.method(),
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

impl Entry {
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
