//! Writes notes for past commits, from the transcripts that agents have left on this machine.
//!
//! The transcripts become journals in a store of their own, and the commits are then recorded in
//! the order in which they were made, by the same stages as any other.

use anyhow::Result;
use jiff::Timestamp;

use super::commit::{Making, NewCommit, Predecessors};
use super::recorder::{Outcome, Recorder};
use crate::agents::{self, Agent, Files, Transcripts};
use crate::capture::{EVIDENCE_KEPT, Store};
use crate::claims::Stored;
use crate::note::Note;
use crate::repo::{Commit, Repo, Revisions};

/// How many transcripts are read at a time, which bounds the memory.
const BATCH: usize = 32;

/// What an import found.
pub struct Imported {
    /// How many sessions worked in the repository.
    pub sessions: usize,
    /// The commits that got a note, or would.
    pub outcome: Outcome,
}

/// Imports notes for the user's own commits, made `since` that second, that have none.
pub fn import(repo: &Repo, since: Option<i64>, dry_run: bool) -> Result<Imported> {
    let scratch = Store::of(repo).scratch()?;
    let store = scratch.store();
    let stored = Stored {
        repo,
        store: &store,
    };
    let mut replayed = Replayed {
        sessions: 0,
        first_turn: Timestamp::MAX,
        failures: Vec::new(),
    };
    for &agent in agents::ALL {
        if let Some(transcripts) = agent.transcripts() {
            replayed.add(stored, agent, &transcripts, since)?;
        }
    }

    let mut recorder = Recorder::open(repo, &store)?;
    let mut queue = recorder.ledger.unread(&store)?;
    for commit in own_commits(repo, replayed.first_turn.as_second())? {
        // A commit's time is in whole seconds.
        let made_at = Timestamp::from_second(commit.committer.seconds.saturating_add(1))
            .unwrap_or(Timestamp::MAX);
        recorder
            .ledger
            .fold(stored, &mut queue, |edit| edit.time >= made_at);
        recorder.ledger.drop_old(made_at);
        // A transcript does not show that a deletion was ever kept.
        recorder.ledger.drop_touches();

        let changes = repo.commit_changes(&commit)?;
        let written_at = commit.author.seconds;
        let is_asked = since.is_none_or(|since| commit.committer.seconds >= since);
        if let Err(error) = import_commit(
            &mut recorder,
            &NewCommit::new(commit, Making::Past(made_at)),
            is_asked,
        ) {
            replayed.failures.push(error);
        }
        // Lines that their file was committed without were most likely thrown away.
        recorder.ledger.discard(|claim| {
            claim.time.as_second() < written_at
                && changes.iter().any(|change| change.path == claim.path)
        });
    }
    let mut outcome = if dry_run {
        recorder.abandon()
    } else {
        recorder.finish()?
    };
    outcome.failures.extend(replayed.failures);
    Ok(Imported {
        sessions: replayed.sessions,
        outcome,
    })
}

/// What the transcripts have given so far.
struct Replayed {
    sessions: usize,
    first_turn: Timestamp,
    failures: Vec<anyhow::Error>,
}

impl Replayed {
    /// Journals the sessions of `agent` that may have work in a commit made `since` that second.
    fn add(
        &mut self,
        stored: Stored<'_>,
        agent: &dyn Agent,
        transcripts: &Transcripts,
        since: Option<i64>,
    ) -> Result<()> {
        let Stored { repo, store } = stored;
        let root = repo.require_root()?;
        for batch in transcripts.sessions().chunks(BATCH) {
            let sessions = repo.map(batch, |_, files| {
                if is_recent(files, since) && files.may_concern(root) {
                    transcripts.read(files)
                } else {
                    Ok(None)
                }
            });
            for session in sessions {
                match session {
                    Ok(Some(session)) => {
                        store.replay(repo, agent, &session, true)?;
                        if store.has_session(&session.id) {
                            self.sessions += 1;
                            self.first_turn = session
                                .turns
                                .iter()
                                .map(|turn| turn.time)
                                .fold(self.first_turn, Timestamp::min);
                        }
                    }
                    Ok(None) => {}
                    Err(error) => self.failures.push(error),
                }
            }
        }
        Ok(())
    }
}

/// Whether a session's lines may still have waited for a commit at the second `since`.
fn is_recent(files: &Files, since: Option<i64>) -> bool {
    let Some(since) = since else { return true };
    files.paths.iter().any(|path| {
        let Ok(written) = std::fs::metadata(path).and_then(|meta| meta.modified()) else {
            return false;
        };
        Timestamp::try_from(written)
            .is_ok_and(|time| time.as_second() >= since.saturating_sub(EVIDENCE_KEPT.as_secs()))
    })
}

/// A commit that gets no note, since it is not `is_asked` for or has one, still spends the lines
/// that it holds.
fn import_commit(recorder: &mut Recorder<'_>, new: &NewCommit, is_asked: bool) -> Result<()> {
    let Some(note) = recorder.note_for(new, &Predecessors::default(), None, None)? else {
        return Ok(());
    };
    let has_lines = note.files.iter().any(|file| file.ai_added() > 0);
    if has_lines && is_asked && !recorder.notes.has(new.commit.id)? {
        recorder.notes.draft(
            new.commit.id,
            Note {
                imported: true,
                ..note
            },
        );
    }
    Ok(())
}

/// The user's commits on any local branch from the second `start` on, oldest first. A teammate's
/// cannot hold their agents' work.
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
        let is_own = user.is_empty() || commit.author.email.eq_ignore_ascii_case(&user);
        if is_own && !repo.is_shallow_edge(commit.id) {
            commits.push(commit);
        }
    }
    commits.reverse();
    Ok(commits)
}
