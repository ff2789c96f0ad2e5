//! Reads a journal back as turns.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::journal::{Authorship, CommandRun, Edit, End, Entry, Prompt};
use crate::agents::{self, Agent, Place, SessionId};
use crate::dialogue::Decision;
use crate::note::{self, InteractionId};
use crate::repo::{Oid, RepoPath};

/// A prompt that comes sooner after the end of a turn was typed before that end. Nobody reads a
/// reply and types in this time, and an agent takes about 150 ms to send what has waited.
const QUEUED_WITHIN: SignedDuration = SignedDuration::from_millis(600);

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
    pub(super) session: SessionId,
    pub(super) prompt: Prompt,
    /// The messages that hooks saw the person type while it ran.
    pub(super) asides: Vec<String>,
    /// What hooks told of its dialogs.
    pub(super) decisions: Vec<Decision>,
    pub(super) tools: BTreeSet<String>,
    pub(super) commands: Vec<Listed>,
    pub(super) ends: Vec<End>,
    /// Whether the person stopped it, and it has not gone on since.
    pub(super) was_interrupted: bool,
    /// Whether a later turn has begun, or the session has ended.
    pub(super) is_past: bool,
    pub(super) is_forgotten: bool,
    /// Whether it has edited anything, or may have, here or elsewhere.
    has_edited: bool,
    was_queued: bool,
}

/// A command of a turn.
#[derive(Debug)]
pub(super) struct Listed {
    pub command: note::Command,
    /// The digest of the id of its call.
    pub call: String,
    pub has_returned: bool,
}

/// The turns in the entries that have been read so far.
#[derive(Default)]
pub(super) struct Turns {
    pub list: Vec<Turn>,
    places: HashMap<InteractionId, usize>,
}

impl Turns {
    pub(super) fn add(&mut self, session: &SessionId, offset: u64, entry: Entry) {
        if let Some(&place) = self.places.get(entry.turn()) {
            return self.list[place].add(entry);
        }
        // Any other entry is of a turn that started before the part that is being read.
        let Entry::Prompt(mut prompt) = entry else {
            return;
        };
        let mut was_queued = false;
        if let Some(last) = self.list.last_mut() {
            was_queued = last.has_queued(&prompt);
            last.is_past = true;
            // Notes order their interactions by time, so time must keep the journal's order.
            if let Ok(next) = last.prompt.time.checked_add(SignedDuration::from_millis(1)) {
                prompt.time = prompt.time.max(next);
            }
        }
        self.places.insert(prompt.turn.clone(), self.list.len());
        self.list.push(Turn {
            was_queued,
            ..Turn::new(session.clone(), offset, prompt)
        });
    }
}

/// Reads the lines of a journal as turns, and keeps nothing. For fuzzing.
#[cfg(any(test, feature = "fuzzing"))]
pub fn examine_journal(bytes: &[u8]) {
    let Ok(session) = SessionId::try_from("session".to_owned()) else {
        return;
    };
    let mut turns = Turns::default();
    for entry in bstr::ByteSlice::lines(bytes).flat_map(crate::base::json::parse) {
        turns.add(&session, 0, entry);
    }
    for turn in &turns.list {
        std::hint::black_box(turn.to_interaction(&crate::redact::Redactor::default()));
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
            decisions: Vec::new(),
            tools: BTreeSet::new(),
            commands: Vec::new(),
            ends: Vec::new(),
            was_interrupted: false,
            was_queued: false,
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
                self.date_commands(&edit);
                if edit.involves_turn() {
                    self.has_edited = true;
                    self.tools.insert(edit.tool);
                    self.files.insert(edit.path);
                }
                if edit.model.is_some() {
                    self.prompt.model = edit.model;
                }
            }
            Entry::Command(run) => self.add_command(run),
            Entry::CommandEnd(returned) => {
                let mut open = self
                    .commands
                    .iter_mut()
                    .filter(|listed| !listed.has_returned);
                if let Some(listed) = open.rfind(|listed| listed.call == returned.call) {
                    listed.has_returned = true;
                    listed.command.end = returned.end;
                }
            }
            Entry::Decided(decided) => {
                for decision in decided.decisions {
                    if !decision.text.is_empty() && !self.decisions.contains(&decision) {
                        self.decisions.push(decision);
                    }
                }
            }
            Entry::Interrupted(_) => self.was_interrupted = true,
            Entry::Left(_) => self.is_past = true,
            Entry::End(end) => {
                self.was_interrupted &= end.subagent;
                match self.ends.iter_mut().find(|known| known.part == end.part) {
                    Some(known) => *known = end,
                    None => self.ends.push(end),
                }
            }
            Entry::Elsewhere(_) => self.has_edited = true,
            Entry::Reach(reach) => self.reached.push(reach.root.into()),
            Entry::Forget(_) => self.is_forgotten = true,
        }
    }

    /// An event can come twice, from the user's settings and from the project's. And an agent that
    /// announces no command tells of one twice, first with no call.
    fn add_command(&mut self, run: CommandRun) {
        if self
            .commands
            .iter()
            .any(|listed| listed.command.id == run.command.id)
        {
            return;
        }
        if let Some(last) = self.commands.last_mut()
            && last.call.is_empty()
            && !run.call.is_empty()
            && last.command.text == run.command.text
        {
            last.call = run.call;
            last.command.after_last_edit = run.command.after_last_edit;
            return;
        }
        self.commands.push(Listed {
            has_returned: run.command.end.is_some(),
            command: run.command,
            call: run.call,
        });
    }

    /// The commands that were over before `edit` have not run on what it wrote. The one that makes
    /// an edit may go on to test it. Commands from a transcript are dated already.
    fn date_commands(&mut self, edit: &Edit) {
        if edit.evidence != Authorship::Sure && edit.spelled.is_empty() {
            return;
        }
        let is_by_edit_tool = edit.since.is_none();
        for listed in &mut self.commands {
            if listed.has_returned || is_by_edit_tool {
                listed.command.after_last_edit = false;
            }
        }
    }

    /// Whether `next` was typed while this turn ran, and the agent held it back until the end.
    fn has_queued(&self, next: &Prompt) -> bool {
        let Some(ended) = self.own_ends().last().and_then(|end| end.time) else {
            return false;
        };
        !self.is_past
            && next.time.duration_since(ended).abs() < QUEUED_WITHIN
            && self
                .transcript()
                .is_some_and(|(agent, _)| agent.habits().queues_messages)
    }

    /// Whether its prompt was typed during the turn before it.
    pub fn was_queued(&self) -> bool {
        self.was_queued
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
        self.is_past || self.was_interrupted || self.has_ended()
    }

    /// Whether the agent said that it was done. It never says so of a prompt that another hook
    /// blocked, or that the person took back.
    pub fn has_ended(&self) -> bool {
        self.own_ends().next().is_some()
    }

    /// Whether the model got to the end of it. After an error it may never have had the prompt.
    pub fn is_complete(&self) -> bool {
        self.own_ends().any(|end| end.early.is_none())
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

    /// The adapter of its agent, unless only a later release knows that.
    pub(super) fn adapter(&self) -> Option<&'static dyn Agent> {
        agents::find(self.agent()).ok()
    }

    /// Where it starts in its transcript.
    pub(super) fn place(&self) -> Option<&Place> {
        self.prompt.transcript.as_ref()
    }

    /// The same, if the transcript is still there.
    pub(super) fn transcript(&self) -> Option<(&'static dyn Agent, &Place)> {
        let agent = self.adapter()?;
        let place = self.place()?;
        place.exists(agent).then_some((agent, place))
    }

    fn own_ends(&self) -> impl Iterator<Item = &End> {
        self.ends.iter().filter(|end| !end.subagent)
    }
}
