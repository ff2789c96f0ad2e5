//! Reads a journal back as turns.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::journal::{End, Entry, Prompt, usage};
use super::store::Store;
use super::text;
use crate::agents::{self, Agent, Place, Said, SessionId};
use crate::base::{error, json};
use crate::note::{self, Interaction, InteractionId, Usage};
use crate::redact::Redactor;
use crate::repo::Oid;
use crate::repo::RepoPath;

/// A prompt and all that it caused.
#[derive(Debug)]
pub struct Turn {
    /// Where it starts in the journal.
    pub offset: u64,
    /// The roots of work trees of other clones that have its text too.
    pub reached: Vec<PathBuf>,
    /// The files that it edited.
    pub files: BTreeSet<RepoPath>,
    /// How many edits the journal has of it.
    pub(super) edits: usize,
    session: SessionId,
    prompt: Prompt,
    /// The messages that the person typed while it ran.
    asides: Vec<String>,
    tools: BTreeSet<String>,
    commands: Vec<note::Command>,
    ends: Vec<End>,
    /// Whether it has edited anything, or may have, here or elsewhere.
    has_edited: bool,
    /// Whether a later turn has begun.
    is_past: bool,
    is_forgotten: bool,
}

impl Store {
    /// The turns of `session` that start at `offset` or later, in order.
    pub fn turns(&self, session: &SessionId, offset: u64) -> Result<Vec<Turn>> {
        let mut turns = Turns::default();
        self.read(session, offset, |offset, entry| {
            turns.add(session, offset, entry);
        })?;
        Ok(turns.list)
    }
}

#[derive(Default)]
struct Turns {
    list: Vec<Turn>,
    places: HashMap<InteractionId, usize>,
}

impl Turns {
    fn add(&mut self, session: &SessionId, offset: u64, entry: Entry) {
        if let Some(&place) = self.places.get(entry.turn()) {
            return self.list[place].add(entry);
        }
        // Any other entry is of a turn that started before the part that is being read.
        let Entry::Prompt(mut prompt) = entry else {
            return;
        };
        if let Some(last) = self.list.last_mut() {
            last.is_past = true;
            // Notes order their interactions by time, so time must keep the journal's order.
            if let Ok(next) = last.prompt.time.checked_add(SignedDuration::from_millis(1)) {
                prompt.time = prompt.time.max(next);
            }
        }
        self.places.insert(prompt.turn.clone(), self.list.len());
        self.list.push(Turn::new(session.clone(), offset, prompt));
    }
}

/// Reads the lines of a journal as turns, and keeps nothing. For fuzzing.
pub fn examine_journal(bytes: &[u8]) {
    let Ok(session) = SessionId::try_from("session".to_owned()) else {
        return;
    };
    let mut turns = Turns::default();
    for entry in bytes.lines().flat_map(json::parse) {
        turns.add(&session, 0, entry);
    }
    for turn in &turns.list {
        std::hint::black_box(turn.to_interaction(&Redactor::default()));
    }
}

impl Turn {
    fn new(session: SessionId, offset: u64, prompt: Prompt) -> Self {
        Turn {
            offset,
            reached: Vec::new(),
            files: BTreeSet::new(),
            edits: 0,
            session,
            prompt,
            asides: Vec::new(),
            tools: BTreeSet::new(),
            commands: Vec::new(),
            ends: Vec::new(),
            has_edited: false,
            is_past: false,
            is_forgotten: false,
        }
    }

    fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Prompt(again) => {
                self.prompt.private |= again.private;
                if self.prompt.text.is_empty() {
                    self.prompt.text = again.text;
                } else if !self.prompt.text.contains(&again.text)
                    && !self.asides.contains(&again.text)
                {
                    self.asides.push(again.text);
                }
            }
            Entry::Edit(edit) => {
                self.edits += 1;
                if edit.involves_turn() {
                    self.has_edited = true;
                    self.tools.insert(edit.tool);
                    self.files.insert(edit.path);
                }
                if edit.model.is_some() {
                    self.prompt.model = edit.model;
                }
            }
            Entry::Command(run) if self.commands.contains(&run.command) => {}
            Entry::Command(run) => self.commands.push(run.command),
            Entry::End(end) => match self.ends.iter_mut().find(|known| known.part == end.part) {
                Some(known) => *known = end,
                None => self.ends.push(end),
            },
            Entry::Elsewhere(_) => self.has_edited = true,
            Entry::Reach(reach) => self.reached.push(reach.root.into()),
            Entry::Forget(_) => self.is_forgotten = true,
        }
    }

    /// Its id.
    pub fn id(&self) -> &InteractionId {
        &self.prompt.turn
    }

    /// The agent's name.
    pub fn agent(&self) -> &str {
        &self.prompt.agent
    }

    /// When it began.
    pub fn time(&self) -> Timestamp {
        self.prompt.time
    }

    /// The commit that was checked out then.
    pub fn head(&self) -> Option<Oid> {
        self.prompt.head
    }

    /// Whether the session works elsewhere, and this turn only reached into this repository.
    pub fn is_guest(&self) -> bool {
        self.prompt.guest
    }

    /// Whether it has edited anything, or may have: also an ignored file, or another repository.
    pub fn has_edited(&self) -> bool {
        self.has_edited
    }

    /// Whether the agent has stopped working on it.
    pub fn is_over(&self) -> bool {
        self.is_past || self.has_ended()
    }

    /// Whether the agent said that it was done. It never says so of a prompt that another hook
    /// blocked, or that the person took back.
    pub fn has_ended(&self) -> bool {
        self.own_ends().next().is_some()
    }

    pub(super) fn is_replayed(&self) -> bool {
        self.prompt.replayed
    }

    /// Those of `turns`, which are in order and of one session, that the person has rewound.
    pub fn rewound_among(turns: &[Turn]) -> Result<HashSet<InteractionId>> {
        let mut ids = HashSet::default();
        let placed: Vec<_> = turns
            .iter()
            .filter_map(|turn| Some((turn, turn.transcript()?)))
            .collect();
        for same_file in placed.chunk_by(|(_, (_, a)), (_, (_, b))| a.path == b.path) {
            let (_, (agent, first)) = same_file[0];
            let rewound = first.rewound_since(agent)?;
            for (turn, (_, place)) in same_file {
                let is_rewound = match &place.turn {
                    Some(id) => rewound.has_id(id),
                    None => rewound.has_first_from(place.offset),
                };
                if is_rewound {
                    ids.insert(turn.id().clone());
                }
            }
        }
        Ok(ids)
    }

    /// The turn as a note has it, without what depends on the commit.
    ///
    /// What no hook reported, because the turn was interrupted or began before `init`, comes from
    /// the transcript.
    pub fn to_interaction(&self, redactor: &Redactor) -> Interaction {
        let was_cut_short = self.is_past && !self.has_ended();
        let said = self.ask_transcript(was_cut_short);
        let mut usages: Vec<Option<Usage>> = self.ends.iter().map(|end| end.usage).collect();
        let replies: Vec<&str> = self
            .own_ends()
            .filter_map(|end| end.reply.as_deref())
            .collect();
        let mut response = if replies.is_empty() {
            None
        } else {
            Some(replies.join("\n\n"))
        };
        if was_cut_short && let Some(said) = &said {
            response = said.reply(None);
            usages.push(said.tokens().map(usage));
        }
        let reported_model = self.own_ends().filter_map(|end| end.model.as_ref()).last();
        let said_model = said.as_ref().and_then(|said| said.model.as_ref());
        let prompt = self.typed(said.as_ref(), redactor);
        let private = self.prompt.private || text::is_private(&prompt);
        let mut interaction = Interaction {
            id: self.id().clone(),
            timestamp: Some(format!("{:.3}", self.time())),
            agent: Some(self.prompt.agent.clone()),
            session_id: Some(self.session.to_string()),
            model: reported_model
                .or(self.prompt.model.as_ref())
                .or(said_model)
                .cloned(),
            prompt,
            response,
            commands: self.commands.clone(),
            tools: if self.tools.is_empty() {
                None
            } else {
                Some(self.tools.iter().cloned().collect())
            },
            usage: Usage::sum(usages),
            forgotten: self.is_forgotten || private,
            private,
            ..Interaction::default()
        };
        if interaction.forgotten {
            interaction.drop_text();
        }
        for text in interaction.texts_mut() {
            *text = redactor.redact(text);
        }
        interaction
    }

    /// All that the person typed and the model got.
    fn typed(&self, said: Option<&Said>, redactor: &Redactor) -> String {
        let reported = self.own_ends().find_map(|end| end.typed.as_deref());
        let transcribed = said.and_then(|said| said.prompt.as_deref());
        let mut typed = match reported.or(transcribed) {
            Some(typed) if self.prompt.text.is_empty() || self.is_expanded() => typed.to_owned(),
            _ => self.prompt.text.clone(),
        };
        for aside in &self.asides {
            // Another hook may have blocked it, or the person taken it out of the queue.
            let was_delivered = said.is_none_or(|said| {
                said.asides
                    .iter()
                    .any(|got| redactor.redact(got).contains(redactor.redact(aside).trim()))
            });
            if was_delivered {
                typed.push_str("\n\n");
                typed.push_str(aside);
            } else {
                log::debug!(
                    "a message of turn {} is left out: the model never got it",
                    self.id()
                );
            }
        }
        typed
    }

    /// Reads the turn in the transcript, if the journal alone does not tell all of it.
    fn ask_transcript(&self, was_cut_short: bool) -> Option<Said> {
        let lacks_typed = self.is_expanded() && self.own_ends().all(|end| end.typed.is_none());
        if !was_cut_short && !lacks_typed && !self.prompt.text.is_empty() && self.asides.is_empty()
        {
            return None;
        }
        let (agent, place) = self.transcript()?;
        match place.read(agent) {
            Ok(said) => Some(said),
            Err(error) => {
                log::warn!(
                    "turn {} is told without its transcript: {}",
                    self.id(),
                    error::causes(&error)
                );
                None
            }
        }
    }

    fn is_expanded(&self) -> bool {
        agents::find(self.agent()).is_ok_and(|agent| agent.expands_prompts())
    }

    fn transcript(&self) -> Option<(&'static dyn Agent, &Place)> {
        let agent = agents::find(self.agent()).ok()?;
        let place = self.prompt.transcript.as_ref()?;
        place.exists(agent).then_some((agent, place))
    }

    fn own_ends(&self) -> impl Iterator<Item = &End> {
        self.ends.iter().filter(|end| !end.subagent)
    }
}
