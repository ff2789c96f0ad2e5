//! Adds notes up: the agents' share of added lines, how much of their writing was accepted, and
//! their tokens.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

use super::why::{Question, Subject, why};
use super::{Filter, Noted, Reader};
use crate::attribution::hunks;
use crate::note::{
    Attribution, Exclusions, Interaction, InteractionId, Method, Note, Usage, is_generated,
};
use crate::repo::{Commit, Oid, Repo, Revisions};

/// What the rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum By {
    /// Agents.
    Agent,
    /// Models.
    Model,
    /// The commits' authors.
    Author,
    /// The files and folders at the root.
    Path,
    /// The months in which the commits were written, in their authors' zones.
    Month,
    /// The days, likewise.
    Day,
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [
            ("agent", By::Agent),
            ("model", By::Model),
            ("author", By::Author),
            ("path", By::Path),
            ("month", By::Month),
        ];
        all.into_iter()
            .find(|(name, _)| *name == text)
            .map(|(_, by)| by)
            .ok_or("it must be agent, model, author, path or month")
    }
}

/// The sums of some commits, or of their parts that belong to one key.
#[derive(Debug, Default, Serialize)]
pub struct Row {
    /// What kind of key it has.
    #[serde(skip)]
    pub by: Option<By>,
    /// What the row is about. The total has no key.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// The commits that count towards it.
    pub commits: u64,
    /// Lines added by anyone. In a row of an agent or a model, that is the total's figure.
    pub total_added: u64,
    /// Lines added by agents.
    pub ai_added: u64,
    /// `ai_added` of `total_added`, in percent.
    pub ai_ratio: Option<u32>,
    /// Lines that agents wrote, kept or not, where notes say so. Rows of paths have none.
    pub written: u64,
    /// The share of `written` that was committed, in percent.
    pub accepted_ratio: Option<u32>,
    /// Agents' lines that the last commit still has, if that was asked.
    pub surviving: Option<u64>,
    /// Tokens, each turn's once. Rows of paths have none.
    pub usage: Option<Usage>,
    #[serde(skip)]
    accepted: u64,
    #[serde(skip)]
    last_commit: Option<Oid>,
}

/// The sums of a range, from its first commit with a note on. Before that, nothing could have been
/// recorded.
#[derive(Debug, Default, Serialize)]
pub struct Stats {
    /// All of it.
    pub total: Row,
    /// The commits that have a note.
    pub noted_commits: u64,
    /// Those among them whose note counts no lines. Their lines are in no sum.
    pub uncounted_commits: u64,
    /// The parts.
    pub rows: Vec<Row>,
}

/// Adds up `revisions`. A commit with no note is a person's.
pub fn stats(
    reader: &Reader<'_>,
    revisions: &Revisions,
    by: &[By],
    surviving: bool,
) -> Result<(Stats, Vec<anyhow::Error>)> {
    let repo = reader.repo;
    let mut tally = Tally {
        by: by.to_vec(),
        stats: Stats::default(),
        rows: BTreeMap::new(),
        turns: HashMap::default(),
    };
    let mut bare = Vec::new();
    let mut waiting = Vec::new();
    let mut noted = HashMap::default();
    let mut warnings = Vec::new();
    let mut oldest = None;
    reader.each(
        &reader.since_first_note(revisions)?,
        &Filter::default(),
        |Noted { commit, note }| {
            match note {
                Ok(Some(note)) => {
                    bare.append(&mut waiting);
                    tally.add_noted(&commit, &note);
                    oldest = Some(commit.parents.first().copied());
                    noted.extend(surviving.then_some((commit.id, commit)));
                }
                Ok(None) => waiting.extend((commit.parents.len() < 2).then_some(commit.id)),
                Err(error) => warnings.push(error),
            }
            Ok(())
        },
    )?;

    let exclusions = Exclusions::of(repo)?;
    for batch in bare.chunks(256) {
        for counted in repo.map(batch, |repo, &id| added_lines(repo, &exclusions, id)) {
            let (commit, files) = counted?;
            tally.add(
                Part {
                    commit: &commit,
                    path: None,
                    turn: None,
                },
                |_| {},
            );
            for (path, lines) in files {
                tally.add(
                    Part {
                        commit: &commit,
                        path: Some(&path),
                        turn: None,
                    },
                    |row| row.total_added += lines,
                );
            }
        }
    }
    if surviving {
        tally.stats.total.surviving = Some(0);
        for row in tally.rows.values_mut() {
            row.surviving = Some(0);
        }
        if let Some((&tip, base)) = revisions.tips.first().zip(oldest) {
            tally.add_surviving(repo, &exclusions, base, tip, &noted)?;
        }
    }
    Ok((tally.finish(), warnings))
}

/// Something that can be counted in a row.
#[derive(Clone, Copy)]
struct Part<'a> {
    commit: &'a Commit,
    path: Option<&'a str>,
    turn: Option<&'a Interaction>,
}

struct Tally {
    by: Vec<By>,
    stats: Stats,
    rows: BTreeMap<(By, String), Row>,
    /// The turns that have been counted, each with its lines written so far. A turn may be in
    /// several notes.
    turns: HashMap<InteractionId, (u64, bool)>,
}

impl Part<'_> {
    fn key(self, by: By) -> Option<String> {
        let named = |name: &Option<String>| name.clone().unwrap_or_else(|| "unknown".to_owned());
        Some(match by {
            By::Agent => named(&self.turn?.agent),
            By::Model => named(&self.turn?.model),
            By::Author => self.commit.author.name.clone(),
            By::Path => self.path?.split_inclusive('/').next()?.to_owned(),
            By::Month => self.commit.author.format("%Y-%m"),
            By::Day => self.commit.author.format("%Y-%m-%d"),
        })
    }
}

impl Tally {
    /// Changes the total, and each row that `part` belongs in.
    fn each_row(&mut self, part: Part<'_>, change: impl Fn(&mut Row)) {
        for key in self.by.iter().filter_map(|&by| Some((by, part.key(by)?))) {
            change(self.rows.entry(key).or_default());
        }
        change(&mut self.stats.total);
    }

    fn add(&mut self, part: Part<'_>, change: impl Fn(&mut Row)) {
        self.each_row(part, |row| {
            row.commits +=
                u64::from(row.last_commit.replace(part.commit.id) != Some(part.commit.id));
            change(row);
        });
    }

    fn add_noted(&mut self, commit: &Commit, note: &Note) {
        // A note can say anything, and sums must not overflow.
        let sane = |count: u64| count.min(u64::from(u32::MAX));
        let whole = Part {
            commit,
            path: None,
            turn: None,
        };
        let interactions = note.whole_interactions();
        self.add(whole, |_| {});
        self.stats.noted_commits += 1;
        self.stats.uncounted_commits += u64::from(note.attribution.method == Method::File);
        let mut accepted: HashMap<&InteractionId, u64> = HashMap::default();
        for file in note.files.iter().filter(|file| file.ranges.is_some()) {
            let part = Part {
                path: Some(&file.path),
                ..whole
            };
            for range in file.ranges.iter().flatten() {
                let lines = range.lines().len() as u64;
                let turn = interactions.iter().find(|one| one.id == range.interaction);
                *accepted.entry(&range.interaction).or_default() += lines;
                file.counts()
                    .then(|| self.add(Part { turn, ..part }, |row| row.ai_added += lines));
            }
            file.counts()
                .then(|| self.add(part, |row| row.total_added += sane(file.added.unwrap_or(0))));
        }
        // Agent Note has counts for a whole commit, at best.
        if let Some(lines) = note.attribution.lines.filter(|_| !note.has_line_evidence()) {
            self.add(whole, |row| row.total_added += sane(lines.total_added));
            self.add(
                Part {
                    turn: Some(&note.spelled_out(&Interaction::default())),
                    ..whole
                },
                |row| row.ai_added += sane(lines.ai_added),
            );
        }

        for turn in &interactions {
            let (known, has_usage) = self.turns.get(&turn.id).copied().unwrap_or_default();
            let written = sane(turn.written.unwrap_or(0)).max(known);
            self.turns.insert(
                turn.id.clone(),
                (written, has_usage || turn.usage.is_some()),
            );
            self.add(
                Part {
                    turn: Some(turn),
                    ..whole
                },
                |row| {
                    row.written += written - known;
                    row.accepted += accepted.get(&turn.id).filter(|_| written > 0).unwrap_or(&0);
                    row.usage = Usage::sum([row.usage, turn.usage.filter(|_| !has_usage)]);
                },
            );
        }
    }

    /// Only files that differ from `base` can hold lines of the commits after it, so only those are
    /// blamed.
    fn add_surviving(
        &mut self,
        repo: &Repo,
        exclusions: &Exclusions,
        base: Option<Oid>,
        tip: Oid,
        noted: &HashMap<Oid, Commit>,
    ) -> Result<()> {
        let base = base.map(|base| repo.commit(base)).transpose()?;
        let mut files =
            repo.tree_changes(base.map(|base| base.tree), Some(repo.commit(tip)?.tree))?;
        files.retain(|change| change.new.is_some() && !exclusions.ignores(&change.path));
        let survivors = repo.map(&files, |repo, change| {
            if repo
                .text(change.new)?
                .is_none_or(|text| is_generated(&change.path, Some(&text)))
            {
                return Ok(Vec::new());
            }
            let question = Question {
                path: change.path.clone(),
                lines: None,
                subject: Subject::Commit(tip),
            };
            let spans = why(&Reader::open(repo)?, question)?.spans;
            anyhow::Ok(
                spans
                    .iter()
                    .filter_map(|span| {
                        Some((
                            span.origin.commit?,
                            span.origin.writer()?.clone(),
                            span.lines.len() as u64,
                        ))
                    })
                    .collect(),
            )
        });
        for (change, survivors) in files.iter().zip(survivors) {
            for (commit, turn, lines) in survivors? {
                let Some(commit) = noted.get(&commit) else {
                    continue;
                };
                let part = Part {
                    commit,
                    path: Some(&change.path.to_text()),
                    turn: Some(&turn),
                };
                self.each_row(part, |row| *row.surviving.get_or_insert(0) += lines);
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Stats {
        let all_added = self.stats.total.total_added;
        let finished = |((by, key), row): ((By, String), Row)| {
            let total_added = if matches!(by, By::Agent | By::Model) {
                all_added
            } else {
                row.total_added
            };
            Row {
                by: Some(by),
                key,
                total_added,
                ..row
            }
        };
        self.stats.rows = self.rows.into_iter().map(finished).collect();
        for row in self.stats.rows.iter_mut().chain([&mut self.stats.total]) {
            row.ai_ratio = Attribution::percent(row.ai_added, row.total_added);
            row.accepted_ratio = Attribution::percent(row.accepted, row.written);
        }
        let weight =
            |row: &Row| (!matches!(row.by, Some(By::Month | By::Day))).then_some(row.ai_added);
        self.stats
            .rows
            .sort_by_key(|row| (row.by, std::cmp::Reverse(weight(row))));
        self.stats
    }
}

/// The lines that a commit adds to each file that counts.
pub fn added_lines(
    repo: &Repo,
    exclusions: &Exclusions,
    id: Oid,
) -> Result<(Commit, Vec<(String, u64)>)> {
    let commit = repo.commit(id)?;
    let changes = if repo.is_shallow_edge(id) {
        Vec::new()
    } else {
        repo.commit_changes(&commit)?
    };
    let mut files = Vec::new();
    for (change, attributes) in changes
        .iter()
        .zip(repo.attributes(changes.iter().map(|change| &change.path))?)
    {
        let Some((old, new)) = repo
            .text(change.old)?
            .zip(repo.text(change.new)?)
            .filter(|_| !attributes.opaque)
        else {
            continue;
        };
        if !attributes
            .generated
            .unwrap_or_else(|| is_generated(&change.path, Some(&new)))
            && !exclusions.ignores(&change.path)
        {
            files.push((
                change.path.to_string(),
                hunks(&old, &new)
                    .iter()
                    .map(|hunk| hunk.new.len() as u64)
                    .sum(),
            ));
        }
    }
    Ok((commit, files))
}
