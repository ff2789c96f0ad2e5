//! Gathers the notes by session.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::{Noted, Reader};
use crate::base::error::or_warn;
use crate::base::platform;
use crate::capture::Store;
use crate::dialogue::Usage;
use crate::note::{Interaction, Note};
use crate::redact::Redactor;
use crate::repo::{Commit, Repo};

/// One session, as the notes and this clone's journal have it.
#[derive(Debug, Default)]
pub struct Session {
    /// Its id.
    pub id: String,
    /// Its commits, oldest first.
    pub commits: Vec<Commit>,
    /// Its turns, oldest first and once each, committed or not.
    pub interactions: Vec<Interaction>,
}

impl Session {
    /// Its agent.
    pub fn agent(&self) -> Option<&str> {
        self.interactions
            .iter()
            .rev()
            .find_map(|one| one.agent.as_deref())
    }

    /// The model that it last used.
    pub fn model(&self) -> Option<&str> {
        self.interactions
            .iter()
            .rev()
            .find_map(|one| one.model.as_deref())
    }

    /// Its tokens. A turn counts once, however many commits it is in.
    pub fn usage(&self) -> Option<Usage> {
        Usage::sum(self.interactions.iter().map(|one| one.usage))
    }

    /// When it was last prompted or, where its notes do not say, committed.
    pub fn last_active(&self) -> Option<Timestamp> {
        if let Some(last) = self.interactions.last()
            && let Some(prompted) = &last.timestamp
            && let Ok(time) = prompted.parse()
        {
            return Some(time);
        }
        Timestamp::from_second(self.commits.last()?.committer.seconds).ok()
    }

    /// Adds `commit`, unless it was the last to be added.
    fn add_commit(&mut self, commit: &Commit) {
        if self.commits.last().is_none_or(|last| last.id != commit.id) {
            self.commits.push(commit.clone());
        }
    }
}

/// The sessions whose id starts with `prefix`, the latest first. Commits that no branch has any
/// more are left out.
pub fn sessions(reader: &Reader<'_>, prefix: &str) -> Result<Vec<Session>> {
    let mut gathered = Gathered {
        prefix,
        by_id: BTreeMap::new(),
    };
    gathered.add_notes(reader)?;
    gathered.add_journals(&Store::of(reader.repo))?;

    let mut sessions: Vec<Session> = gathered.by_id.into_values().collect();
    for session in &mut sessions {
        session.interactions = Interaction::merge_all(std::mem::take(&mut session.interactions));
        sort_by_age(reader.repo, &mut session.commits);
    }
    sessions.sort_by_cached_key(|session| Reverse(session.last_active()));
    Ok(sessions)
}

/// The sessions that have been found so far.
struct Gathered<'a> {
    prefix: &'a str,
    by_id: BTreeMap<String, Session>,
}

impl Gathered<'_> {
    /// The session `id`, if it is one of those sought.
    fn session(&mut self, id: &str) -> Option<&mut Session> {
        if !id.starts_with(self.prefix) {
            return None;
        }
        let session = self.by_id.entry(id.to_owned()).or_insert_with(|| Session {
            id: id.to_owned(),
            ..Session::default()
        });
        Some(session)
    }

    fn add_notes(&mut self, reader: &Reader<'_>) -> Result<()> {
        /// How many notes are in memory at once.
        const BATCH: usize = 1024;
        let repo = reader.repo;
        let commits = repo.reachable(reader.notes.commits()?, repo.branch_tips()?)?;
        for batch in commits.chunks(BATCH) {
            for Noted { commit, note } in reader.read(batch)? {
                if let Some(Some(note)) = or_warn(note, "a note is left out") {
                    self.add_note(&commit, &note);
                }
            }
        }
        Ok(())
    }

    fn add_note(&mut self, commit: &Commit, note: &Note) {
        if let Some(session) = self.session(&note.session_id) {
            session.add_commit(commit);
        }
        for interaction in note.whole_interactions() {
            if let Some(id) = &interaction.session_id
                && let Some(session) = self.session(id)
            {
                session.add_commit(commit);
                session.interactions.push(interaction);
            }
        }
    }

    /// Adds the turns of this clone, among them those that reached no commit.
    fn add_journals(&mut self, store: &Store) -> Result<()> {
        let redactor = Redactor::new(platform::home().as_deref());
        for (id, ..) in store.sessions() {
            if !id.as_str().starts_with(self.prefix) {
                continue;
            }
            for turn in &store.turns(&id, 0)? {
                if let Some(session) = self.session(id.as_str()) {
                    session.interactions.push(turn.to_interaction(&redactor));
                }
            }
        }
        Ok(())
    }
}

/// A rebase makes many commits in one second. Those go by how many commits of that second stand
/// below them.
fn sort_by_age(repo: &Repo, commits: &mut [Commit]) {
    commits.sort_by_key(|commit| commit.committer.seconds);
    for tied in commits.chunk_by_mut(|a, b| a.committer.seconds == b.committer.seconds) {
        tied.sort_by_cached_key(|commit| ancestors_in_same_second(repo, commit));
    }
}

fn ancestors_in_same_second(repo: &Repo, commit: &Commit) -> usize {
    /// A script may give a whole history one date.
    const DEEPEST: usize = 200;
    let mut count = 0;
    let mut next = commit.parents.first().copied();
    while count < DEEPEST
        && let Some(id) = next
        && let Some(parent) = or_warn(repo.commit(id), "commits may be out of order")
        && parent.committer.seconds == commit.committer.seconds
    {
        count += 1;
        next = parent.parents.first().copied();
    }
    count
}
