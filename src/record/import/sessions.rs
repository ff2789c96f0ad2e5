//! Finds the past sessions that worked in a repository, and journals each of their turns once.

use std::hash::BuildHasher;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::agents::{self, Agent, Files, Head, PastSession, PastTurn, Transcripts};
use crate::base::files;
use crate::capture::{EVIDENCE_KEPT, Replay, Store};
use crate::note::InteractionId;
use crate::repo::Repo;

/// How many transcripts are read at a time, which bounds the memory.
const BATCH: usize = 32;
/// Forks and subagents nest far less deep. The limit ends a cycle.
const DEEPEST: usize = 32;

/// What one agent's transcripts have.
pub struct Found {
    /// The agent.
    pub agent: &'static str,
    /// How many sessions it has on this machine.
    pub sessions: usize,
    /// How many of them worked in the repository.
    pub sessions_here: usize,
    /// How many prompts those had there.
    pub prompts: usize,
}

/// All that the transcripts have given.
#[derive(Default)]
pub(super) struct Journaled {
    pub found: Vec<Found>,
    pub first_turn: Option<Timestamp>,
    /// The work tree that each turn edited in.
    pub roots: HashMap<InteractionId, PathBuf>,
    pub failures: Vec<anyhow::Error>,
}

/// A session's transcripts, and what their first lines say.
struct Listed {
    files: Files,
    head: Head,
}

/// Journals in `store` the sessions that may have work in a commit made `since` that second.
pub(super) fn journal(repo: &Repo, store: &Store, since: Option<i64>) -> Result<Journaled> {
    let mut journaled = Journaled::default();
    let mut replay = Replay::new(repo, store);
    for &agent in agents::ALL {
        if let Some(transcripts) = agent.transcripts().filter(|source| source.show_edits) {
            let listed = journaled.list(repo, &transcripts);
            journaled.add(repo, &mut replay, agent, &transcripts, listed, since)?;
        }
    }
    Ok(journaled)
}

impl Journaled {
    /// The sessions, each with its subagents, and each before its forks.
    fn list(&mut self, repo: &Repo, transcripts: &Transcripts) -> Vec<Listed> {
        let sessions = transcripts.sessions();
        let heads = repo.map(&sessions, |_, files| transcripts.head(files));
        let mut listed = Vec::new();
        for (files, head) in sessions.into_iter().zip(heads) {
            match head {
                Ok(head) => listed.push(Listed { files, head }),
                Err(error) => self.failures.push(error),
            }
        }
        let mut listed = with_subagents_joined(listed);
        let originals = parents(&listed, |head| head.fork_of.as_ref());
        listed.sort_by_cached_key(|session| ancestors(&originals, session).count());
        listed
    }

    fn add(
        &mut self,
        repo: &Repo,
        replay: &mut Replay<'_>,
        agent: &dyn Agent,
        transcripts: &Transcripts,
        mut listed: Vec<Listed>,
        since: Option<i64>,
    ) -> Result<()> {
        let mut found = Found {
            agent: agent.name(),
            sessions: listed.len(),
            sessions_here: 0,
            prompts: 0,
        };
        listed.retain(|session| is_recent(&session.files, since));
        let roots = repo.worktrees();
        let mut seen = HashSet::default();
        for batch in listed.chunks(BATCH) {
            let sessions = repo.map(batch, |_, session| {
                if may_concern(session, &roots)? {
                    transcripts.read(&session.files)
                } else {
                    Ok(None)
                }
            });
            for (session, Listed { head, .. }) in sessions.into_iter().zip(batch) {
                match session {
                    Ok(Some(mut session)) => {
                        drop_copies(&mut session, head.fork_of.is_some(), &mut seen);
                        self.add_session(replay, agent, &session, &mut found)?;
                    }
                    Ok(None) => {}
                    Err(error) => self.failures.push(error),
                }
            }
        }
        if found.sessions > 0 {
            self.found.push(found);
        }
        Ok(())
    }

    fn add_session(
        &mut self,
        replay: &mut Replay<'_>,
        agent: &dyn Agent,
        session: &PastSession,
        found: &mut Found,
    ) -> Result<()> {
        let turns = replay.add(agent, session, true)?;
        if turns.is_empty() {
            return Ok(());
        }
        found.sessions_here += 1;
        found.prompts += turns.len();
        let times = session.turns.iter().map(|turn| turn.time);
        self.first_turn = times.chain(self.first_turn).min();
        for replayed in turns {
            self.roots
                .extend(replayed.root.map(|root| (replayed.turn, root)));
        }
        Ok(())
    }
}

/// Some agents keep a subagent as a session of its own. Its transcript joins those of the session
/// that it worked for, unless that is gone.
fn with_subagents_joined(listed: Vec<Listed>) -> Vec<Listed> {
    let employers = parents(&listed, |head| head.subagent_of.as_ref());
    let (subagents, mut sessions): (Vec<Listed>, Vec<Listed>) = listed
        .into_iter()
        .partition(|session| session.head.subagent_of.is_some());
    let indexes: HashMap<Option<String>, usize> = sessions
        .iter()
        .map(|session| session.head.id.clone())
        .zip(0..)
        .collect();
    for subagent in subagents {
        let top = ancestors(&employers, &subagent).last().cloned();
        if let Some(&index) = indexes.get(&top) {
            sessions[index].files.paths.extend(subagent.files.paths);
        }
    }
    sessions
}

/// For each session that has a `parent` of some kind, that parent.
fn parents(listed: &[Listed], parent: fn(&Head) -> Option<&String>) -> HashMap<String, String> {
    let heads = listed.iter().map(|session| &session.head);
    heads
        .filter_map(|head| Some((head.id.clone()?, parent(head)?.clone())))
        .collect()
}

fn ancestors<'a>(
    parents: &'a HashMap<String, String>,
    session: &Listed,
) -> impl Iterator<Item = &'a String> + use<'a> {
    let first = session.head.id.as_ref().and_then(|id| parents.get(id));
    std::iter::successors(first, |id| parents.get(*id)).take(DEEPEST)
}

/// Whether a session may have touched something in one of the work trees at `roots`, or in one that
/// has been removed. Far cheaper than reading it.
fn may_concern(session: &Listed, roots: &[PathBuf]) -> Result<bool> {
    if let Some(cwd) = &session.head.cwd {
        let cwd = files::resolve(cwd);
        let is_near = roots
            .iter()
            .any(|root| cwd.starts_with(root) || root.starts_with(&cwd));
        if is_near || !cwd.exists() {
            return Ok(true);
        }
    }
    session.files.mention(roots)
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

/// Drops the turns that `session` has copied from one that was read before it. `seen` has the
/// fingerprints of those.
///
/// A copy has the time and the prompt of its original or, where a fork gives it a new time, the
/// same place in the conversation and the same words.
fn drop_copies(session: &mut PastSession, is_fork: bool, seen: &mut HashSet<u64>) {
    let hasher = foldhash::quality::FixedState::default();
    let mut index = 0;
    let mut own = Vec::new();
    session.turns.retain(|PastTurn { id, time, said, .. }| {
        index += 1;
        let by_time = hasher.hash_one((id, time, &said.prompt));
        let by_place = hasher.hash_one((index, &said.prompt, said.reply(None)));
        own.extend([by_time, by_place]);
        !seen.contains(&by_time) && (!is_fork || !seen.contains(&by_place))
    });
    seen.extend(own);
}
