//! Gathers the notes by session.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use super::session_index::{SessionIndex, Traces};
use super::{Noted, Reader};
use crate::agents::SessionId;
use crate::base::error::or_warn;
use crate::base::platform;
use crate::capture::Store;
use crate::dialogue::Usage;
use crate::note::{Interaction, Note};
use crate::redact::Redactor;
use crate::repo::{Commit, Oid, Repo};

/// How many sessions are read before the first is given out: about a screen of them.
const FIRST_BATCH: usize = 64;
/// How many notes are in memory at once.
const NOTES_AT_ONCE: usize = 1024;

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

/// All that [`Sessions::open`] lists.
pub fn sessions(reader: &Reader<'_>, prefix: &str) -> Result<Vec<Session>> {
    Sessions::open(reader, prefix)?.collect()
}

/// Lists sessions, the latest first. The first come before the last are read.
pub struct Sessions<'a> {
    reader: &'a Reader<'a>,
    /// The branches. Commits that none of them has any more are left out.
    tips: Vec<Oid>,
    /// The ids of the sessions that are still to be read. The one that may be the latest is last.
    unread: Vec<(String, Traces)>,
    /// The sessions that have been read and not yet given out. The latest is last.
    read: Vec<Session>,
    /// How many are read next. That doubles, since each batch costs a walk from the tips.
    batch: usize,
}

impl<'a> Sessions<'a> {
    /// Finds the sessions whose id starts with `prefix`, in the notes and in this clone's journals.
    pub fn open(reader: &'a Reader<'a>, prefix: &str) -> Result<Self> {
        let repo = reader.repo;
        let mut found = SessionIndex::open(repo, &reader.notes)?.sessions;
        for journal in Store::of(repo).journals().all() {
            let traces = found.entry(journal.session.to_string()).or_default();
            traces.latest = traces.latest.max(journal.written.as_millisecond());
        }
        let mut unread = Vec::from_iter(found);
        unread.retain(|(id, _)| id.starts_with(prefix));
        unread.sort_by_key(|(_, traces)| traces.latest);
        Ok(Sessions {
            reader,
            tips: repo.branch_tips()?,
            unread,
            read: Vec::new(),
            batch: FIRST_BATCH,
        })
    }

    /// The ids of the sessions that are still to be read, among them some that turn out to be empty.
    pub fn unread_ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.unread.iter().map(|(id, _)| id.as_str())
    }

    /// Whether a session that is unread may come before all that are read.
    fn must_read_on(&self) -> bool {
        let Some((_, next)) = self.unread.last() else {
            return false;
        };
        match self.read.last().and_then(Session::last_active) {
            Some(latest) => next.latest >= latest.as_millisecond(),
            None => true,
        }
    }

    fn read_batch(&mut self) -> Result<()> {
        let repo = self.reader.repo;
        let start = self.unread.len().saturating_sub(self.batch);
        self.batch = self.batch.saturating_mul(2);
        let mut batch = Batch::default();
        let mut commits = BTreeSet::new();
        for (id, traces) in self.unread.drain(start..) {
            commits.extend(traces.commits);
            batch.open(id);
        }
        let commits = repo.reachable(Vec::from_iter(commits), self.tips.clone())?;
        batch.add_notes(self.reader, &commits)?;
        batch.add_journals(&Store::of(repo))?;

        for mut session in batch.by_id.into_values() {
            if session.commits.is_empty() && session.interactions.is_empty() {
                continue;
            }
            session.interactions = Interaction::merge_all(session.interactions);
            sort_by_age(repo, &mut session.commits);
            self.read.push(session);
        }
        self.read
            .sort_by_cached_key(|session| (session.last_active(), Reverse(session.id.clone())));
        Ok(())
    }
}

impl Iterator for Sessions<'_> {
    type Item = Result<Session>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.must_read_on() {
            if let Err(error) = self.read_batch() {
                return Some(Err(error));
            }
        }
        self.read.pop().map(Ok)
    }
}

/// The sessions that are being read together.
#[derive(Default)]
struct Batch {
    by_id: BTreeMap<String, Session>,
}

impl Batch {
    fn open(&mut self, id: String) {
        let session = Session {
            id: id.clone(),
            ..Session::default()
        };
        self.by_id.insert(id, session);
    }

    fn add_notes(&mut self, reader: &Reader<'_>, commits: &[Oid]) -> Result<()> {
        for chunk in commits.chunks(NOTES_AT_ONCE) {
            for Noted { commit, note } in reader.read(chunk)? {
                if let Some(Some(note)) = or_warn(note, "a note is left out") {
                    self.add_note(&commit, &note);
                }
            }
        }
        Ok(())
    }

    fn add_note(&mut self, commit: &Commit, note: &Note) {
        if let Some(session) = self.by_id.get_mut(&note.session_id) {
            session.add_commit(commit);
        }
        for interaction in note.whole_interactions() {
            if let Some(id) = &interaction.session_id
                && let Some(session) = self.by_id.get_mut(id)
            {
                session.add_commit(commit);
                session.interactions.push(interaction);
            }
        }
    }

    /// Adds the turns of this clone, among them those that reached no commit.
    fn add_journals(&mut self, store: &Store) -> Result<()> {
        let redactor = Redactor::new(platform::home().as_deref());
        for session in self.by_id.values_mut() {
            // Anyone can write a note, and an id that names no file has no journal.
            let Ok(id) = SessionId::try_from(session.id.clone()) else {
                continue;
            };
            for turn in &store.journals().turns(&id, 0)? {
                session.interactions.push(turn.to_interaction(&redactor));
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
