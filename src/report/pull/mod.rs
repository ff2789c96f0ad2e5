//! The report on a pull request.

mod escape;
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
use crate::explain::{self, Noted, Reader};
use crate::note::{Attribution, Exclusions, Interaction, Method, Note};
use crate::record;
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
            (None, None) => repo.default_branch(Remote::home(repo, &record::config(repo)?).as_deref())
 .context("cannot tell the default branch")
 .context(hint("name the base: `git agentnote pr origin/BRANCH`; a shallow clone may have to fetch it first"))?,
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

/// A commit of the report.
struct Entry {
    commit: Commit,
    note: Option<Note>,
    /// The note's turns, each whole.
    turns: Vec<Interaction>,
    paths: Vec<String>,
    /// The agents' added lines, and all added lines. Under file evidence the first is the ratio's
    /// part of the second.
    weight: (u64, u64),
}

/// What the notes say about some commits.
pub struct Report {
    /// Oldest first.
    entries: Vec<Entry>,
    /// Why some notes could not be used.
    pub warnings: Vec<anyhow::Error>,
    /// The pull request's page in the dashboard.
    pub dashboard: Option<String>,
}

impl Report {
    /// Reads the notes of `span`, with no more in them than a push would share.
    pub fn new(repo: &Repo, span: Span) -> Result<Self> {
        if !span.is_whole(repo)? {
            return Err(anyhow!(
                "this clone is shallow, and lacks some of the pull request's history"
            ))
            .context(hint("run `git fetch --unshallow`"));
        }
        let publisher = Publisher::of(repo)?;
        let exclusions = Exclusions::of(repo)?;
        let mut report = Report {
            entries: Vec::new(),
            warnings: Vec::new(),
            dashboard: None,
        };
        for Noted { commit, note } in
            Reader::open(repo)?.read(&repo.list(&span.revisions(), usize::MAX)?)?
        {
            let note = note
                .map_err(|error| report.warnings.push(error))
                .ok()
                .flatten();
            let note = note.map(|note| publisher.filter(repo, commit.id, note));
            let paths = match &note {
                Some(note) => note.files.iter().map(|file| file.path.clone()).collect(),
                None if commit.parents.len() > 1 => Vec::new(),
                None => repo
                    .commit_changes(&commit)?
                    .iter()
                    .map(|change| change.path.to_string())
                    .collect(),
            };
            let weight = match note
                .as_ref()
                .and_then(|note| Some((note.ratio()?, &note.attribution)))
            {
                Some((
                    _,
                    &Attribution {
                        method: Method::Line,
                        lines: Some(lines),
                        ..
                    },
                )) => {
                    let total = lines.total_added.min(u32::MAX.into());
                    (lines.ai_added.min(total), total)
                }
                Some((ratio, _)) => {
                    let (_, files) = explain::added_lines(repo, &exclusions, commit.id)?;
                    let total: u64 = files.iter().map(|(_, lines)| lines).sum();
                    ((total * u64::from(ratio) + 50) / 100, total)
                }
                None => (0, 0),
            };
            let turns = note
                .as_ref()
                .map(Note::whole_interactions)
                .unwrap_or_default();
            report.entries.push(Entry {
                commit,
                note,
                turns,
                paths,
                weight,
            });
        }
        Ok(report)
    }

    fn notes(&self) -> impl Iterator<Item = &Note> {
        self.entries.iter().filter_map(|entry| entry.note.as_ref())
    }

    /// The agents' share of the lines that noted commits add. If they add none, each commit's ratio
    /// counts alike.
    fn ratio(&self) -> Option<u32> {
        let sum = |a: (u64, u64), b: (u64, u64)| (a.0 + b.0, a.1 + b.1);
        let by_lines = self
            .entries
            .iter()
            .map(|entry| entry.weight)
            .fold((0, 0), sum);
        let alike = self
            .notes()
            .filter_map(Note::ratio)
            .map(|ratio| (u64::from(ratio), 100))
            .fold((0, 0), sum);
        [by_lines, alike]
            .into_iter()
            .find_map(|(part, whole)| Attribution::percent(part, whole))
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
        let all = self.entries.iter().flat_map(|entry| &entry.turns);
        all.map(|turn| (&turn.id, turn))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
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
        let commit = |Entry {
                          commit,
                          note,
                          turns,
                          paths,
                          ..
                      }: &Entry| {
            let note = note.as_ref();
            let bare = || {
                paths
                    .iter()
                    .map(|path| json!({"path": path, "by_ai": null}))
                    .collect()
            };
            json!({
                "sha": commit.id,
                "short": commit.id.short(),
                "message": commit.subject(),
                "model": note.and_then(|note| note.model.as_ref()),
                "ai_ratio": note.and_then(Note::ratio),
                "attribution": note.map(|note| &note.attribution),
                "files": note.map_or_else(bare, |note| json!(note.files)),
                "interactions": turns,
            })
        };
        json!({
            "overall_ai_ratio": self.ratio(),
            "overall_method": self.method(),
            "model": self.models().first(),
            "total_commits": self.entries.len(),
            "tracked_commits": self.notes().count(),
            "total_prompts": self.turns().len(),
            "commits": self.entries.iter().map(commit).collect::<Vec<_>>(),
        })
    }
}
