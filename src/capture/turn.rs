//! Reads a journal back as turns.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::Store;
use super::journal::{End, Entry, Evidence, Prompt};
use crate::agents::{self, SessionId};
use crate::base::json;
use crate::note::{Interaction, InteractionId, Usage};
use crate::redact::Redactor;
use crate::repo::{Oid, RepoPath};

/// A prompt and all that it caused.
#[derive(Debug)]
pub struct Turn {
    /// Where it starts in the journal.
    pub offset: u64,
    /// The files that it edited.
    pub files: BTreeSet<RepoPath>,
    /// How many edits it has.
    pub(super) edits: usize,
    session: SessionId,
    prompt: Prompt,
    tools: BTreeSet<String>,
    ends: Vec<End>,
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
        match (self.places.get(entry.turn()).copied(), entry) {
            (Some(at), entry) => self.list[at].add(entry),
            (None, Entry::Prompt(mut prompt)) => {
                if let Some(last) = self.list.last_mut() {
                    // Notes order their interactions by time, so time must keep the journal's
                    // order.
                    let next = last.prompt.time.checked_add(SignedDuration::from_millis(1));
                    (prompt.time, last.is_past) =
                        (prompt.time.max(next.unwrap_or(prompt.time)), true);
                }
                self.places.insert(prompt.turn.clone(), self.list.len());
                let session = session.clone();
                let (files, tools, ends) = Default::default();
                self.list.push(Turn {
                    offset,
                    files,
                    edits: 0,
                    session,
                    prompt,
                    tools,
                    ends,
                    is_past: false,
                    is_forgotten: false,
                });
            }
            (None, _) => {}
        }
    }
}

/// Reads the lines of a journal as turns, and keeps nothing. For fuzzing.
pub fn examine_journal(bytes: &[u8]) {
    let (Ok(session), mut turns) = (SessionId::try_from("session".to_owned()), Turns::default())
    else {
        return;
    };
    for entry in bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| json::parse(line).ok())
    {
        turns.add(&session, 0, entry);
    }
    for turn in &turns.list {
        _ = turn.to_interaction(&Redactor::default());
    }
}

impl Turn {
    fn add(&mut self, entry: Entry) {
        match entry {
            // A message sent while the agent works can join the turn under way.
            Entry::Prompt(again) if !self.prompt.text.contains(&again.text) => {
                self.prompt.text = [self.prompt.text.as_str(), &again.text]
                    .join("\n\n")
                    .trim_start()
                    .to_owned();
            }
            Entry::Prompt(_) => {}
            Entry::Forget(_) => self.is_forgotten = true,
            Entry::Edit(edit) => {
                self.edits += 1;
                self.prompt.model = edit.model.or(self.prompt.model.take());
                if edit.evidence != Evidence::None {
                    self.files.insert(edit.path);
                    self.tools.insert(edit.tool);
                }
            }
            Entry::End(end) => match self.ends.iter_mut().find(|known| known.part == end.part) {
                Some(known) => *known = end,
                None => self.ends.push(end),
            },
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

    /// Whether the agent has stopped working on it.
    pub fn is_over(&self) -> bool {
        self.is_past || self.has_ended()
    }

    pub(super) fn is_replayed(&self) -> bool {
        self.prompt.replayed
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ends.iter().any(|end| !end.subagent)
    }

    /// The turn as a note has it, without what depends on the commit.
    ///
    /// What no hook reported, because the turn was interrupted or began before `init`, comes from
    /// the transcript.
    pub fn to_interaction(&self, redactor: &Redactor) -> Interaction {
        let Prompt {
            text,
            transcript,
            agent,
            ..
        } = &self.prompt;
        let was_cut_short = self.is_past && !self.has_ended();
        let said = transcript
            .as_ref()
            .filter(|_| text.is_empty() || was_cut_short);
        let said = said
            .and_then(|place| place.read(agents::find(agent).ok()?).ok())
            .unwrap_or_default();

        let own = || self.ends.iter().filter(|end| !end.subagent);
        let replies: Vec<&str> = own().filter_map(|end| end.reply.as_deref()).collect();
        let reply = if was_cut_short {
            said.reply(None)
        } else {
            (!replies.is_empty()).then(|| replies.join("\n\n"))
        };
        let unreported = said
            .tokens()
            .filter(|_| was_cut_short)
            .map(super::intake::usage);
        let mut interaction = Interaction {
            forgotten: self.is_forgotten,
            id: self.id().clone(),
            timestamp: Some(format!("{:.3}", self.time())),
            agent: Some(agent.clone()),
            session_id: Some(self.session.to_string()),
            model: own()
                .rev()
                .find_map(|end| end.model.clone())
                .or(self.prompt.model.clone())
                .or(said.model.clone()),
            prompt: redactor.redact(
                said.prompt
                    .as_deref()
                    .filter(|_| text.is_empty())
                    .unwrap_or(text),
            ),
            response: reply.map(|reply| redactor.redact(&reply)),
            tools: (!self.tools.is_empty()).then(|| self.tools.iter().cloned().collect()),
            usage: Usage::sum(self.ends.iter().map(|end| end.usage).chain([unreported])),
            ..Interaction::default()
        };
        if self.is_forgotten {
            interaction.drop_text();
        }
        interaction
    }
}
