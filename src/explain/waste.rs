//! The turns of this clone that reached no commit. Only their owner's journals have them.

use std::ops::RangeInclusive;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::commits::Reader;
use super::cost::Prices;
use crate::base::platform;
use crate::capture::{JournalFile, Store, Turn};
use crate::claims::{Ledger, Role, State, Stored};
use crate::dialogue::Usage;
use crate::note::{Interaction, InteractionId};
use crate::redact::Redactor;
use crate::repo::Revisions;

/// How many notes are read at a time, which bounds the memory.
const BATCH: usize = 1_024;

/// A turn that no note on any branch has.
#[derive(Debug, Serialize)]
pub struct Uncommitted {
    /// Its id.
    pub key: InteractionId,
    /// Why it did its work.
    pub title: String,
    /// The lines that it wrote.
    pub written: u64,
    /// Those of them that are still in a working file or a stash, and may yet be committed.
    pub waiting: u64,
    /// Its tokens.
    pub usage: Option<Usage>,
    /// What they cost, in dollars.
    pub cost: Option<f64>,
    /// Those of them that have no price.
    pub unpriced_tokens: u64,
}

/// The turns that began while the commits of `revisions` were being made, and that reached no
/// commit at all. The one that wrote the most comes first.
pub fn uncommitted_turns(reader: &Reader<'_>, revisions: &Revisions) -> Result<Vec<Uncommitted>> {
    let repo = reader.repo;
    let store = Store::of(repo);
    let stored = Stored {
        repo,
        store: &store,
    };
    let mut ledger = Ledger::current(stored)?;
    ledger.settle_claims(stored, |_| true);
    let waiting = waiting_lines(&ledger);
    let noted = noted_turns(reader)?;
    let period = period(reader, revisions)?;
    let prices = Prices::of(Some(repo));
    let redactor = Redactor::new(platform::home().as_deref());

    let mut found = Vec::new();
    for JournalFile { session, .. } in store.journals().all() {
        let turns = store.journals().turns(&session, 0)?;
        let is_wanted =
            |turn: &Turn| !noted.contains(turn.id()) && period.contains(&turn.time().as_second());
        if !turns.iter().any(is_wanted) {
            continue;
        }
        let written = ledger.written_by(&store, &session)?;
        let mut told: Vec<Interaction> = Vec::new();
        for turn in &turns {
            let mut interaction = turn.to_interaction(&redactor);
            interaction.files_touched = turn.files.iter().map(ToString::to_string).collect();
            let lines = written.get(turn.id()).copied().unwrap_or(0);
            // A prompt that the model never got has wasted nothing. And no note has a turn that
            // only renamed files or edited ignored ones, whatever came of that.
            let is_paid_talk = !turn.has_edited() && interaction.usage.is_some();
            if is_wanted(turn) && (lines > 0 || is_paid_talk) {
                let cost = prices.of_turn(&interaction)?;
                found.push(Uncommitted {
                    key: turn.id().clone(),
                    title: interaction.reason(told.iter().rev()).to_string(),
                    written: lines,
                    waiting: waiting.get(turn.id()).copied().unwrap_or(0),
                    usage: interaction.usage,
                    cost: cost.dollars,
                    unpriced_tokens: cost.unpriced_tokens,
                });
            }
            told.push(interaction);
        }
    }
    found.sort_by(|a, b| {
        b.written
            .cmp(&a.written)
            .then_with(|| a.title.cmp(&b.title))
    });
    Ok(found)
}

/// How many lines of each turn wait for a commit.
fn waiting_lines(ledger: &Ledger) -> HashMap<InteractionId, u64> {
    let mut lines = HashMap::default();
    for claim in ledger.claims() {
        for run in &claim.runs {
            if claim.state != State::Discarded && run.author.role == Role::Wrote {
                *lines.entry(run.author.id.clone()).or_default() += run.lines.len() as u64;
            }
        }
    }
    lines
}

/// The turns in the notes of all branches. A commit that was amended or dropped counts no more.
fn noted_turns(reader: &Reader<'_>) -> Result<HashSet<InteractionId>> {
    let repo = reader.repo;
    let mut commits = repo.reachable(reader.notes.commits()?, repo.branch_tips()?)?;
    // After a forge's squash, the commit that has the turns may have no note of its own yet.
    let history = reader.since_first_note(&repo.parse_revisions(&[""; 0])?)?;
    commits.extend(repo.list(&history, usize::MAX)?);
    commits.sort_unstable();
    commits.dedup();
    let mut turns = HashSet::default();
    for batch in commits.chunks(BATCH) {
        for noted in reader.read(batch)? {
            let interactions = noted
                .readable()
                .into_iter()
                .flat_map(|note| &note.interactions);
            turns.extend(interactions.map(|turn| turn.id.clone()));
        }
    }
    Ok(turns)
}

/// The seconds from the commit that `revisions` start after, to their last. If that is checked out,
/// work on them is still going on.
fn period(reader: &Reader<'_>, revisions: &Revisions) -> Result<RangeInclusive<i64>> {
    let repo = reader.repo;
    let mut start = i64::MIN;
    let mut end = i64::MIN;
    for &tip in &revisions.tips {
        end = end.max(repo.commit(tip)?.committer.seconds);
        for base in revisions
            .hidden
            .iter()
            .filter_map(|&hidden| repo.merge_base(hidden, tip))
        {
            start = start.max(repo.commit(base)?.committer.seconds);
        }
    }
    if repo
        .head()?
        .is_none_or(|head| revisions.tips.contains(&head))
    {
        end = i64::MAX;
    }
    Ok(start..=end)
}
