//! Writes notes for past commits, from the transcripts that agents have left on this machine.
//!
//! The transcripts become journals in a store of their own, and the commits are then recorded in
//! the order in which they were made, by the same stages as any other.

use anyhow::Result;
use jiff::Timestamp;

use super::history::{Made, Making};
use super::{Outcome, Recorder};
use crate::agents;
use crate::capture::{EVIDENCE_KEPT, State, Store};
use crate::repo::{Commit, Repo, Revisions};

/// What an import found.
pub struct Imported {
    /// How many sessions worked in the repository.
    pub sessions: usize,
    /// The commits that got a note, or would.
    pub outcome: Outcome,
}

/// Imports notes for the user's own commits, made `since` that second, that have none.
pub fn import(repo: &Repo, since: Option<i64>, dry_run: bool) -> Result<Imported> {
    let root = repo.require_root()?;
    let scratch = Store::of(repo).scratch()?;
    let store = scratch.store();
    let mut failures = Vec::new();
    let mut first_turn = Timestamp::MAX;
    let mut sessions = 0;
    for (agent, transcripts) in agents::ALL
        .iter()
        .filter_map(|&agent| Some((agent, agent.transcripts()?)))
    {
        let read = |_: &Repo, files: &agents::Files| {
            let written = files
                .paths
                .iter()
                .filter_map(|path| std::fs::metadata(path).ok()?.modified().ok())
                .max();
            let last = written
                .and_then(|time| Timestamp::try_from(time).ok())
                .map_or(0, Timestamp::as_second);
            let is_recent =
                since.is_none_or(|since| last >= since.saturating_sub(EVIDENCE_KEPT.as_secs()));
            if is_recent && files.may_concern(root) {
                transcripts.read(files)
            } else {
                Ok(None)
            }
        };
        for batch in transcripts.sessions().chunks(32) {
            for session in repo.map(batch, read) {
                let Some(session) = session.map_err(|error| failures.push(error)).ok().flatten()
                else {
                    continue;
                };
                store.replay(repo, agent, &session, true)?;
                if store.has_session(&session.id) {
                    sessions += 1;
                    first_turn = session
                        .turns
                        .iter()
                        .map(|turn| turn.time)
                        .fold(first_turn, Timestamp::min);
                }
            }
        }
    }

    let mut recorder = Recorder::open(repo, &store)?;
    let mut unread = recorder.ledger.unread(&store)?;
    for commit in own_commits(repo, first_turn.as_second())? {
        // A commit's time is in whole seconds.
        let made_at = Timestamp::from_second(commit.committer.seconds.saturating_add(1))
            .unwrap_or(Timestamp::MAX);
        let ledger = &mut recorder.ledger;
        ledger.fold(repo, &store, &mut unread, |time, _| time >= made_at);
        ledger
            .claims
            .retain(|claim| made_at.duration_since(claim.time) < EVIDENCE_KEPT);
        ledger.touches.clear();

        let changes = repo.commit_changes(&commit)?;
        let written_at = commit.author.seconds;
        let is_asked = since.is_none_or(|since| commit.committer.seconds >= since);
        let done = recorder.import_commit(Made::new(commit, Making::Past(made_at)), is_asked);
        failures.extend(done.err());
        // Lines that their file was committed without were most likely thrown away.
        for claim in recorder
            .ledger
            .claims
            .iter_mut()
            .filter(|claim| claim.time.as_second() < written_at)
        {
            if changes.iter().any(|change| change.path == claim.path) {
                claim.state = State::Discarded;
            }
        }
        recorder.ledger.prune();
    }
    let mut outcome = if dry_run {
        recorder.abandon()
    } else {
        recorder.finish()?
    };
    outcome.failures.extend(failures);
    Ok(Imported { sessions, outcome })
}

impl Recorder<'_> {
    /// A commit that gets no note still spends the lines that it holds.
    fn import_commit(&mut self, made: Made, is_asked: bool) -> Result<()> {
        let note = self
            .note_for(&made, &[], &[], None)?
            .filter(|note| note.files.iter().any(|file| file.ai_added() > 0));
        if let Some(note) = note.filter(|_| is_asked)
            && !self.book.has(made.commit.id)?
        {
            self.book.draft(
                made.commit.id,
                crate::note::Note {
                    imported: true,
                    ..note
                },
            );
        }
        Ok(())
    }
}

/// The user's commits on any local branch from `start` on, oldest first. A teammate's cannot hold
/// their agents' work.
fn own_commits(repo: &Repo, start: i64) -> Result<Vec<Commit>> {
    let tips = repo
        .refs("refs/heads/")?
        .into_iter()
        .map(|(_, tip)| tip)
        .chain(repo.head()?)
        .collect();
    let user = repo.user_email();
    let mut commits = Vec::new();
    for id in repo.walk(&Revisions {
        tips,
        hidden: Vec::new(),
    })? {
        let commit = repo.commit(id?)?;
        if commit.committer.seconds < start {
            break;
        }
        if !repo.is_shallow_edge(commit.id)
            && (user.is_empty() || commit.author.email.eq_ignore_ascii_case(&user))
        {
            commits.push(commit);
        }
    }
    commits.reverse();
    Ok(commits)
}
