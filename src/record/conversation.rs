//! Picks the turns of a note, from the journals and from predecessors' notes.
//!
//! A note holds the turns that *worked* on its commit, those during whose commands lines changed,
//! and *talk* that is about the commit. The rest of a session stays in its journal.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::commit::{Making, NewCommit};
use super::lines::FileLines;
use super::note_cache::NoteCache;
use super::reply;
use super::select::{Parts, Selector, SessionTurns};
use super::signals::Signals;
use super::unhooked;
use crate::agents::SessionId;
use crate::base::error::or_warn;
use crate::capture::{self, ShellRun};
use crate::claims::{Ledger, Role, Stored};
use crate::config::Talk;
use crate::note::{self, Interaction, InteractionId, Note, Selection, Source, TOPIC_FILES};
use crate::redact::Redactor;
use crate::repo::{Oid, Repo};
use crate::talk::Topic;

/// How many commits back a turn is sought whose reply a prompt may answer.
const JUST_BEFORE: usize = 20;

/// The settings that decide what text a note has.
pub(super) struct Settings {
    pub redactor: Redactor,
    pub talk: Talk,
}

impl Settings {
    /// Those of `repo`, read once into `cache`.
    pub(super) fn cached<'a>(cache: &'a OnceCell<Settings>, repo: &Repo) -> Result<&'a Self> {
        if let Some(settings) = cache.get() {
            return Ok(settings);
        }
        let config = capture::config(repo)?;
        let redactor = Redactor::new(crate::base::platform::home().as_deref())
            .with_patterns(&config.redact)?;
        Ok(cache.get_or_init(|| Settings {
            redactor,
            talk: config.talk,
        }))
    }
}

/// All that the note of one commit is made from.
pub(super) struct Conversation<'a, 'repo> {
    pub stored: Stored<'a>,
    pub notes: &'a NoteCache<'repo>,
    pub settings: &'a Settings,
    pub new: &'a NewCommit,
    /// The commits whose place it takes.
    pub replaced: &'a [Oid],
    /// The commits that it was found to be made from, where no hook saw that.
    pub found: &'a [unhooked::Source],
    pub files: &'a [FileLines],
    /// The agent's command that made the commit.
    pub committer: Option<&'a ShellRun>,
}

/// A turn of a predecessor's note that may go into the new one.
struct Inherited {
    turn: Interaction,
    /// Whether it is talk that has not been found to be about this commit yet.
    needs_sifting: bool,
}

impl Conversation<'_, '_> {
    /// The turns of the note. `ledger` learns how far each session has been used.
    pub(super) fn gather(&self, ledger: &mut Ledger) -> Result<Vec<Interaction>> {
        let named: HashSet<&InteractionId> = self
            .files
            .iter()
            .flat_map(FileLines::authors)
            .map(|author| &author.id)
            .collect();
        let inherited = self.inherited(&named);
        let mut sessions = Vec::new();
        for (session, parts) in self.parts_by_session() {
            sessions.push(SessionTurns::read(
                self.stored.store,
                session,
                parts,
                ledger.progress(self.stored.store, session)?,
                self.made_at(),
                &self.settings.redactor,
            )?);
        }

        // Most commits have no talk, and need no topic.
        let made_topic = OnceCell::new();
        let topic = || made_topic.get_or_init(|| self.topic(&inherited, &sessions));
        let mut turns = Vec::new();
        for Inherited {
            turn,
            needs_sifting,
        } in &inherited
        {
            if !needs_sifting || (turn.response.is_some() && note::is_related(topic(), turn)) {
                self.expect_reply(turn)?;
                turns.push(turn.clone());
            }
        }
        let ancestors = RefCell::new(HashMap::default());
        let selector = Selector {
            redactor: &self.settings.redactor,
            talk: self.settings.talk,
            signals: &Signals::new(&self.new.commit.subject(), self.files),
            topic: &topic,
            continues: &|head| {
                *ancestors
                    .borrow_mut()
                    .entry(head)
                    .or_insert_with(|| self.continues(head))
            },
            is_in_recent_note: &|turn| self.is_in_recent_note(turn),
            made_at: self.made_at(),
        };
        for session in &sessions {
            for selected in
                selector.select(session, ledger.progress(self.stored.store, session.id)?)
            {
                if let Some(offset) = selected.unfinished {
                    reply::expect(self.stored.store, session.id, self.new.commit.id, offset)?;
                }
                turns.push(selected.interaction);
            }
        }
        self.fit_to_files(&mut turns);
        Ok(turns)
    }

    /// For each session whose journal is needed, what its turns did.
    fn parts_by_session(&self) -> BTreeMap<&SessionId, Parts<'_>> {
        let mut sessions: BTreeMap<&SessionId, Parts<'_>> = BTreeMap::new();
        for author in self
            .files
            .iter()
            .flat_map(FileLines::authors)
            .filter(|author| author.note.is_none())
        {
            let Some(session) = &author.session else {
                continue;
            };
            let parts = sessions.entry(session).or_default();
            if author.is_sure() {
                parts.workers.insert(&author.id);
            } else {
                parts.bystanders.insert(&author.id);
            }
            if let Role::Unsure { command: Some(id) } = &author.role {
                parts.unsure_commands.insert(id);
            }
        }
        if let Some(run) = self.committer {
            sessions.entry(&run.session).or_default().committer = Some(&run.turn);
        }
        sessions
    }

    /// From earlier notes, the turns that the files have `named` and the talk that led to them. A
    /// commit that was replaced gives the rest of its talk too, and the parts of a squash give all
    /// that they have.
    fn inherited(&self, named: &HashSet<&InteractionId>) -> Vec<Inherited> {
        let is_squash = self.new.is_squash || self.replaced.len() > 1;
        let mut sources: BTreeSet<Oid> = self.replaced.iter().copied().collect();
        sources.extend(
            self.files
                .iter()
                .flat_map(FileLines::authors)
                .filter_map(|author| author.note),
        );
        let mut inherited = Vec::new();
        for source in sources {
            let Some(note) = self.notes.readable(source) else {
                continue;
            };
            let is_replaced = self.replaced.contains(&source);
            // A note with no lines does not tell work from talk, and must lose nothing to an amend.
            let is_whole = note.talk_is_related || !note.has_line_evidence();
            // A forge's squash has another subject, and the talk is about its work all the same.
            let is_found = self.found.iter().any(|found| found.commit == source);
            let is_sifted = self.settings.talk == Talk::All
                || (is_replaced && is_whole)
                || (is_found && note.talk_is_related);
            let bystanders: HashSet<&InteractionId> = note
                .files
                .iter()
                .flat_map(|file| &file.unsure)
                .map(|range| &range.interaction)
                .collect();
            let mut talk = Vec::new();
            for mut turn in note.whole_interactions() {
                turn.author = self.prompter(turn.author.take(), source, &note);
                let is_named = named.contains(&turn.id);
                let was_primary = turn.is_primary();
                if !is_named && bystanders.contains(&turn.id) && !was_primary {
                    continue;
                }
                let entry = Inherited {
                    needs_sifting: !is_sifted && !is_named && !was_primary && !turn.forgotten,
                    turn,
                };
                if is_named
                    || (is_replaced && (is_squash || !was_primary || !note.has_line_evidence()))
                {
                    inherited.append(&mut talk);
                    inherited.push(entry);
                } else if was_primary {
                    // The talk so far led to work that is not in this commit.
                    talk.clear();
                } else {
                    talk.push(entry);
                }
            }
        }
        inherited
    }

    /// The address of the person who prompted a turn of the note of `source`, unless that is the
    /// new commit's author.
    fn prompter(&self, named: Option<String>, source: Oid, note: &Note) -> Option<String> {
        let address = match (named, self.stored.repo.commit(source)) {
            (Some(address), _) => address,
            (None, Ok(commit)) => commit.author.email,
            // A note outlives a commit that is collected, or that this clone never had.
            (None, Err(_)) => note.author.clone()?,
        };
        (address != self.new.commit.author.email).then_some(address)
    }

    /// An inherited turn may still be under way, and the new note must then get its reply too.
    fn expect_reply(&self, turn: &Interaction) -> Result<()> {
        let store = self.stored.store;
        if turn.response.is_none()
            && !turn.forgotten
            && let Some(Ok(session)) = turn.session_id.clone().map(SessionId::try_from)
            && store.journals().has(&session)
        {
            reply::expect(store, &session, self.new.commit.id, 0)?;
        }
        Ok(())
    }

    /// What the commit is about.
    fn topic(&self, inherited: &[Inherited], sessions: &[SessionTurns<'_>]) -> Topic {
        let mut topic = Topic::default();
        topic.add_subject(&self.new.commit.subject());
        for file in self
            .files
            .iter()
            .filter(|file| !file.is_generated)
            .take(TOPIC_FILES)
        {
            topic.add_path(&file.path.to_text());
            topic.add_code(&file.sample);
        }
        let earlier = inherited
            .iter()
            .map(|inherited| &inherited.turn)
            .filter(|turn| turn.is_primary());
        for turn in earlier.chain(sessions.iter().flat_map(SessionTurns::workers)) {
            topic.add_turn(&turn.request(), turn.response.as_deref());
        }
        topic
    }

    /// Says for each turn which files it worked on, and shortens its list of commands.
    fn fit_to_files(&self, turns: &mut [Interaction]) {
        let mut paths: HashMap<&InteractionId, Vec<String>> = HashMap::default();
        let mut commands = HashSet::default();
        for file in self.files {
            for id in file
                .workers()
                .map(|author| &author.id)
                .collect::<HashSet<_>>()
            {
                paths.entry(id).or_default().push(file.path.to_string());
            }
            for author in file.authors() {
                if let Role::Unsure { command: Some(id) } = &author.role {
                    commands.insert(id);
                }
            }
        }
        for turn in turns {
            turn.files_touched = paths.get(&turn.id).cloned().unwrap_or_default();
            turn.fit_commands(|command| commands.contains(&command.id));
            let has_worked = !turn.files_touched.is_empty();
            if has_worked != turn.is_primary() {
                let source = if has_worked {
                    Source::Primary
                } else {
                    Source::Window
                };
                turn.selection = Some(Selection::new(source, Vec::new()));
            }
        }
    }

    fn made_at(&self) -> Option<jiff::Timestamp> {
        match self.new.making {
            Making::Past(time) => Some(time),
            _ => None,
        }
    }

    /// Whether the commit continues the history of `head`.
    fn continues(&self, head: Oid) -> bool {
        self.replaced.contains(&head)
            || self
                .new
                .commit
                .parents
                .iter()
                .any(|&parent| self.stored.repo.is_ancestor(head, parent))
    }

    /// Whether one of the commits just before it has `turn` in its note.
    fn is_in_recent_note(&self, turn: &InteractionId) -> bool {
        let mut next = self.new.commit.parents.first().copied();
        for _ in 0..JUST_BEFORE {
            let Some(id) = next else {
                break;
            };
            if let Some(note) = self.notes.readable(id)
                && let Some(noted) = note.interaction(turn)
                && !noted.withheld
            {
                return true;
            }
            let commit = or_warn(self.stored.repo.commit(id), "older notes are not searched");
            next = commit.and_then(|commit| commit.parents.first().copied());
        }
        false
    }
}
