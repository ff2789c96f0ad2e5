//! Adds notes up: the agents' share of added lines, how much of their writing was accepted, and
//! their tokens.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::Result;
use foldhash::HashMap;
use jiff::civil::Date;
use serde::Serialize;

use super::commits::{Filter, Noted, Reader};
use super::cost::Prices;
use super::share::Share;
use super::surviving::{self, Survivors};
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::note::{
    Attribution, Exclusions, Interaction, InteractionId, LineCounts, Method, Note, Spanned,
};
use crate::repo::{Commit, Oid, Repo, Revisions};

/// How many commits without a note are diffed at a time, which bounds the memory.
const BATCH: usize = 256;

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
    /// Turns.
    Prompt,
    /// Commits.
    Commit,
    /// Files. Added lines go by the name that the file had then, and surviving ones by its present
    /// name.
    File,
}

/// One way to add up a range.
pub struct Slice {
    /// What the rows are.
    pub by: Vec<By>,
    /// The days on which the commits that count were written, in their authors' zones. With none,
    /// all count.
    pub days: Option<RangeInclusive<Date>>,
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "agent" => Ok(By::Agent),
            "model" => Ok(By::Model),
            "author" => Ok(By::Author),
            "path" => Ok(By::Path),
            "month" => Ok(By::Month),
            "prompt" => Ok(By::Prompt),
            _ => Err("it must be agent, model, author, path, month or prompt"),
        }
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
    /// In a row of a turn, why it did its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The commits that count towards it.
    pub commits: u64,
    /// Lines written by agents or by people. In a row of an agent or a model, that is the total's
    /// figure.
    pub total_added: u64,
    /// Lines added by agents.
    pub ai_added: u64,
    /// Lines that may be agents' or people's. They are not in `total_added`.
    pub unsure: u64,
    /// Lines that were only formatted or moved. They are not in it either.
    pub carried: u64,
    /// `ai_added` of `total_added`, in percent.
    pub ai_ratio: Option<u32>,
    /// Lines that agents wrote, kept or not, where notes say so. Rows of paths have none.
    pub written: u64,
    /// Lines of agents that were committed, also in files that no share counts. Rows of paths have
    /// none.
    pub committed: u64,
    /// The share of `written` that was committed, in percent.
    pub accepted_ratio: Option<u32>,
    /// Agents' lines that the last commit still has, if that was asked.
    pub surviving: Option<u64>,
    /// Tokens, each turn's once. Rows of paths have none.
    pub usage: Option<Usage>,
    /// What they cost, in dollars.
    cost: Option<f64>,
    /// Those of them that have no price.
    unpriced_tokens: u64,
    #[serde(skip)]
    accepted: u64,
    /// Which commits count towards it.
    #[serde(skip)]
    pub commit_ids: Vec<Oid>,
}

impl Row {
    /// Dates keep their order, and other rows go by size. For a turn that is all that it wrote,
    /// since the rows are there to show what came of that.
    fn order(&self) -> impl Ord {
        let size = match self.by {
            Some(By::Month | By::Day) => 0,
            Some(By::Prompt) => self.written.max(self.committed),
            _ => self.ai_added,
        };
        (self.by, std::cmp::Reverse(size), &self.title)
    }

    /// What its tokens cost.
    pub fn cost(&self) -> Cost {
        Cost {
            dollars: self.cost,
            unpriced_tokens: self.unpriced_tokens,
        }
    }

    fn add_spending(&mut self, tokens: Option<Usage>, mut cost: Cost) {
        self.usage = Usage::sum([self.usage, tokens]);
        cost += self.cost();
        self.cost = cost.dollars;
        self.unpriced_tokens = cost.unpriced_tokens;
    }

    /// Its added lines.
    pub fn lines(&self) -> LineCounts {
        LineCounts {
            ai_added: self.ai_added,
            total_added: self.total_added,
            deleted: 0,
            unsure: self.unsure,
            carried: self.carried,
        }
    }
}

/// The sums of a range, from its first commit with a note on. Before that, nothing could have been
/// recorded.
#[derive(Debug, Default, Serialize)]
pub struct Stats {
    /// All of it.
    pub total: Row,
    /// The commits that have a note.
    pub noted_commits: u64,
    /// Those among them whose note counts no lines. Their lines are unsure.
    pub uncounted_commits: u64,
    /// The commits that have none, and count as people's.
    pub unnoted_commits: u64,
    /// The parts.
    pub rows: Vec<Row>,
}

/// Adds up `revisions`. A commit with no note is a person's. Also returns why some notes could not
/// be used.
pub fn stats(
    reader: &Reader<'_>,
    revisions: &Revisions,
    by: &[By],
    surviving: bool,
) -> Result<(Stats, Vec<anyhow::Error>)> {
    let whole = Slice {
        by: by.to_vec(),
        days: None,
    };
    let (mut stats, warnings) = stats_of_slices(reader, revisions, vec![whole], surviving)?;
    Ok((stats.pop().unwrap_or_default(), warnings))
}

/// The same for each of `slices`, with one reading of history.
pub fn stats_of_slices(
    reader: &Reader<'_>,
    revisions: &Revisions,
    slices: Vec<Slice>,
    surviving: bool,
) -> Result<(Vec<Stats>, Vec<anyhow::Error>)> {
    let repo = reader.repo;
    let exclusions = Exclusions::of(repo)?;
    let mut tallies = Vec::new();
    for slice in slices {
        tallies.push(Tally {
            slice,
            prices: Prices::of(Some(repo)),
            stats: Stats::default(),
            rows: BTreeMap::new(),
            turns: HashMap::default(),
        });
    }
    let mut census = Census::default();
    let range = reader.since_first_note(revisions)?;
    reader.each(&range, &Filter::default(), |Noted { commit, note }| {
        match note {
            Ok(Some(note)) => {
                let share = Share::of(repo, &exclusions, &commit, Some(&note))?;
                for tally in counting(&mut tallies, &commit) {
                    tally.add_noted(&commit, &note, &share)?;
                }
                // Blaming is slow, and only lines that a note names can be found by it.
                let names_lines = note
                    .files
                    .iter()
                    .any(|file| !file.agent_ranges().is_empty());
                census.add_noted(commit, surviving && names_lines);
            }
            Ok(None) => census.add_unnoted(&commit),
            Err(error) => census.warnings.push(error),
        }
        Ok(())
    })?;

    add_unnoted(&mut tallies, repo, &exclusions, &census.unnoted)?;
    if surviving {
        for tally in &mut tallies {
            for row in tally.rows.values_mut().chain([&mut tally.stats.total]) {
                row.surviving = Some(0);
            }
        }
        if let (Some(&tip), Some(base)) = (revisions.tips.first(), census.before_oldest) {
            let base = surviving::base_below(repo, base, &census.to_blame)?;
            let found = surviving::since(repo, &exclusions, base, tip)?;
            add_surviving(&mut tallies, &found, &census.to_blame);
        }
    }
    Ok((
        tallies.into_iter().map(Tally::finish).collect(),
        census.warnings,
    ))
}

/// What a walk through history, newest first, leaves to be counted afterwards.
#[derive(Default)]
struct Census {
    /// The commits with no note that count as people's.
    unnoted: Vec<Oid>,
    /// Those that will, once an older commit turns out to have a note.
    unnoted_if_older_is_noted: Vec<Oid>,
    /// The commits whose surviving lines are sought.
    to_blame: HashMap<Oid, Commit>,
    /// If there are such, the first parent of the oldest, if it has one.
    before_oldest: Option<Option<Oid>>,
    /// Why notes could not be read.
    warnings: Vec<anyhow::Error>,
}

impl Census {
    fn add_noted(&mut self, commit: Commit, is_to_blame: bool) {
        self.unnoted.append(&mut self.unnoted_if_older_is_noted);
        if is_to_blame {
            self.before_oldest = Some(commit.parents.first().copied());
            self.to_blame.insert(commit.id, commit);
        }
    }

    fn add_unnoted(&mut self, commit: &Commit) {
        // The lines of a merge are in the commits that it brings.
        if commit.parents.len() < 2 {
            self.unnoted_if_older_is_noted.push(commit.id);
        }
    }
}

/// Counts the lines of `commits`, which have no note, as people's.
fn add_unnoted(
    tallies: &mut [Tally],
    repo: &Repo,
    exclusions: &Exclusions,
    commits: &[Oid],
) -> Result<()> {
    for batch in commits.chunks(BATCH) {
        let shares = repo.map(batch, |repo, &id| {
            let commit = repo.commit(id)?;
            anyhow::Ok((Share::of(repo, exclusions, &commit, None)?, commit))
        });
        for counted in shares {
            let (share, commit) = counted?;
            for tally in counting(tallies, &commit) {
                tally.add_share(&commit, &share);
                tally.stats.unnoted_commits += 1;
            }
        }
    }
    Ok(())
}

/// Those of `tallies` in which `commit` counts.
fn counting<'a>(tallies: &'a mut [Tally], commit: &Commit) -> impl Iterator<Item = &'a mut Tally> {
    let day = commit.author.day();
    tallies.iter_mut().filter(move |tally| {
        let days = tally.slice.days.as_ref();
        days.is_none_or(|days| days.contains(&day))
    })
}

/// Something that can be counted in a row.
#[derive(Clone, Copy)]
struct Part<'a> {
    commit: &'a Commit,
    path: Option<&'a str>,
    turn: Option<&'a Interaction>,
}

impl<'a> Part<'a> {
    fn whole(commit: &'a Commit) -> Self {
        Part {
            commit,
            path: None,
            turn: None,
        }
    }

    /// The key of its row, if it belongs in a row of that kind.
    fn key(self, by: By) -> Option<String> {
        let named = |name: &Option<String>| name.clone().unwrap_or_else(|| "unknown".to_owned());
        Some(match by {
            By::Agent => named(&self.turn?.agent),
            By::Model => named(&self.turn?.model),
            By::Author => self.commit.author.name.clone(),
            By::Path => self.path?.split_inclusive('/').next()?.to_owned(),
            By::Month => self.commit.author.format("%Y-%m"),
            By::Day => self.commit.author.format("%Y-%m-%d"),
            By::Prompt => self.turn.filter(|turn| !turn.id.is_empty())?.id.to_string(),
            By::Commit => self.commit.id.to_string(),
            By::File => self.path?.to_owned(),
        })
    }
}

struct Tally {
    slice: Slice,
    prices: Prices,
    stats: Stats,
    rows: BTreeMap<(By, String), Row>,
    /// What has been counted of each turn. A turn may be in several notes.
    turns: HashMap<InteractionId, Counted>,
}

#[derive(Clone, Copy, Default)]
struct Counted {
    written: u64,
    has_usage: bool,
}

/// A note can say anything, and sums must not overflow.
fn bounded(count: u64) -> u64 {
    count.min(u64::from(u32::MAX))
}

impl Tally {
    /// Changes the total, and each row that `part` belongs in.
    fn each_row(&mut self, part: Part<'_>, change: impl Fn(&mut Row)) {
        for &by in &self.slice.by {
            if let Some(key) = part.key(by) {
                change(self.rows.entry((by, key)).or_default());
            }
        }
        change(&mut self.stats.total);
    }

    /// The same, and counts the part's commit in those rows.
    fn add(&mut self, part: Part<'_>, change: impl Fn(&mut Row)) {
        self.each_row(part, |row| {
            if row.commit_ids.last() != Some(&part.commit.id) {
                row.commit_ids.push(part.commit.id);
                row.commits += 1;
            }
            change(row);
        });
    }

    /// Adds all of `share` but the agents' lines, which go by turn.
    fn add_share(&mut self, commit: &Commit, share: &Share) {
        let files = share
            .files
            .iter()
            .map(|(path, lines)| (Some(path.as_str()), *lines));
        for (path, lines) in files.chain([(None, share.whole)]) {
            self.add(
                Part {
                    path,
                    ..Part::whole(commit)
                },
                |row| {
                    row.total_added += bounded(lines.total_added);
                    row.unsure += bounded(lines.unsure);
                    row.carried += bounded(lines.carried);
                },
            );
        }
    }

    fn add_noted(&mut self, commit: &Commit, note: &Note, share: &Share) -> Result<()> {
        self.add_share(commit, share);
        self.stats.noted_commits += 1;
        if note.attribution.method == Method::File {
            self.stats.uncounted_commits += 1;
        }
        if !note.has_line_evidence() && note.attribution.lines.is_some() {
            let turn = note.spelled_out(&Interaction::default());
            self.add(
                Part {
                    turn: Some(&turn),
                    ..Part::whole(commit)
                },
                |row| row.ai_added += bounded(share.whole.ai_added),
            );
        }
        let turns = note.whole_interactions();
        let mut accepted: HashMap<&InteractionId, u64> = HashMap::default();
        for file in &note.files {
            for range in file.agent_ranges() {
                let lines = range.lines().len() as u64;
                *accepted.entry(&range.interaction).or_default() += lines;
                if file.counts() {
                    let turn = turns.iter().find(|turn| turn.id == range.interaction);
                    self.add(
                        Part {
                            commit,
                            path: Some(&file.path),
                            turn,
                        },
                        |row| row.ai_added += lines,
                    );
                }
            }
        }
        for turn in &turns {
            self.add_turn(commit, turn, accepted.get(&turn.id).copied().unwrap_or(0))?;
            if let Some(row) = self.rows.get_mut(&(By::Prompt, turn.id.to_string())) {
                row.title = Some(note.reason(turn).to_string());
            }
        }
        Ok(())
    }

    /// Adds what is new of `turn`, of whose lines `commit` has `accepted`.
    fn add_turn(&mut self, commit: &Commit, turn: &Interaction, accepted: u64) -> Result<()> {
        let cost = self.prices.of_turn(turn)?;
        let known = self.turns.get(&turn.id).copied().unwrap_or_default();
        let written = bounded(turn.written.unwrap_or(0)).max(known.written);
        self.turns.insert(
            turn.id.clone(),
            Counted {
                written,
                has_usage: known.has_usage || turn.usage.is_some(),
            },
        );
        self.add(
            Part {
                turn: Some(turn),
                ..Part::whole(commit)
            },
            |row| {
                row.written += written - known.written;
                row.committed += accepted;
                if written > 0 {
                    row.accepted += accepted;
                }
                if !known.has_usage {
                    row.add_spending(turn.usage, cost);
                }
            },
        );
        Ok(())
    }

    fn finish(mut self) -> Stats {
        for ((by, key), mut row) in self.rows {
            if matches!(by, By::Agent | By::Model) {
                row.total_added = self.stats.total.total_added;
            }
            self.stats.rows.push(Row {
                by: Some(by),
                key,
                ..row
            });
        }
        for row in self.stats.rows.iter_mut().chain([&mut self.stats.total]) {
            row.ai_ratio = row.lines().ratio();
            row.accepted_ratio = Attribution::percent(row.accepted, row.written);
        }
        self.stats.rows.sort_by(|a, b| a.order().cmp(&b.order()));
        self.stats
    }
}

/// Counts the lines among `found` that one of the `noted` commits wrote.
fn add_surviving(tallies: &mut [Tally], found: &[Survivors], noted: &HashMap<Oid, Commit>) {
    for survivors in found {
        let Some(commit) = noted.get(&survivors.commit) else {
            continue;
        };
        let part = Part {
            commit,
            path: Some(&survivors.path.to_text()),
            turn: Some(&survivors.turn),
        };
        for tally in counting(tallies, commit) {
            tally.each_row(part, |row| {
                *row.surviving.get_or_insert(0) += survivors.lines;
            });
        }
    }
}
