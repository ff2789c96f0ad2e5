//! Gathers the notes by session.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::{Noted, Reader};
use crate::base::platform;
use crate::capture::Store;
use crate::dialogue::Usage;
use crate::note::Interaction;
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

    /// When it was last prompted.
    pub fn last_active(&self) -> Option<Timestamp> {
        let prompted = self
            .interactions
            .last()
            .and_then(|one| one.timestamp.as_ref()?.parse().ok());
        prompted.or_else(|| Timestamp::from_second(self.commits.last()?.committer.seconds).ok())
    }
}

/// The sessions whose id starts with `prefix`, the latest first. Commits that no branch has any
/// more are left out.
pub fn sessions(reader: &Reader<'_>, prefix: &str) -> Result<Vec<Session>> {
    let repo = reader.repo;
    let commits = repo.reachable(reader.notes.commits()?, repo.branch_tips()?)?;
    let mut sessions: BTreeMap<String, Session> = BTreeMap::new();
    let mut add = |id: &str, commit: Option<&Commit>, interaction: Option<Interaction>| {
        let session = sessions.entry(id.to_owned()).or_insert_with(|| Session {
            id: id.to_owned(),
            ..Session::default()
        });
        session.commits.extend(
            commit
                .filter(|commit| {
                    session
                        .commits
                        .last()
                        .is_none_or(|last| last.id != commit.id)
                })
                .cloned(),
        );
        session.interactions.extend(interaction);
    };
    for batch in commits.chunks(1024) {
        for Noted { commit, note } in reader.read(batch)? {
            let Ok(Some(note)) = note else { continue };
            if note.session_id.starts_with(prefix) {
                add(&note.session_id, Some(&commit), None);
            }
            for interaction in note.whole_interactions() {
                if let Some(id) = interaction
                    .session_id
                    .clone()
                    .filter(|id| id.starts_with(prefix))
                {
                    add(&id, Some(&commit), Some(interaction));
                }
            }
        }
    }
    let store = Store::of(repo);
    let redactor = Redactor::new(platform::home().as_deref());
    for (id, ..) in store
        .sessions()
        .filter(|(id, ..)| id.as_str().starts_with(prefix))
    {
        for turn in &store.turns(&id, 0)? {
            add(id.as_str(), None, Some(turn.to_interaction(&redactor)));
        }
    }

    let mut sessions: Vec<Session> = sessions.into_values().collect();
    for session in &mut sessions {
        session.interactions = Interaction::merge_all(std::mem::take(&mut session.interactions));
        sort_by_age(repo, &mut session.commits);
    }
    sessions.sort_by_key(|session| std::cmp::Reverse(session.last_active()));
    Ok(sessions)
}

/// A rebase makes many commits in one second. Those go by how many commits of that second stand
/// below them.
fn sort_by_age(repo: &Repo, commits: &mut [Commit]) {
    const DEEPEST: usize = 200;
    commits.sort_by_key(|commit| commit.committer.seconds);
    for tied in commits.chunk_by_mut(|a, b| a.committer.seconds == b.committer.seconds) {
        tied.sort_by_cached_key(|commit| {
            let below = std::iter::successors(Some(commit.clone()), |child| {
                repo.commit(*child.parents.first()?).ok()
            });
            below
                .take(DEEPEST)
                .take_while(|one| one.committer.seconds == commit.committer.seconds)
                .count()
        });
    }
}
