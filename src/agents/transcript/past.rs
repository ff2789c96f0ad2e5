//! Reads whole sessions that no hook saw.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::lines::Form;
use super::rewind;
use super::said::Said;
use super::source::{Files, Transcripts};
use crate::agents::{Action, Record, SessionId};

/// What the first lines of a transcript say of its session.
#[derive(Debug, Default)]
pub struct Head {
    /// Its id.
    pub id: Option<String>,
    /// The folder that it began in.
    pub cwd: Option<PathBuf>,
    /// The session that it is a fork of.
    pub fork_of: Option<String>,
    /// The session that it is a subagent of.
    pub subagent_of: Option<String>,
}

/// A session, as its transcripts have it.
#[derive(Debug)]
pub struct PastSession {
    /// Its id.
    pub id: SessionId,
    /// Its turns, in order.
    pub turns: Vec<PastTurn>,
    /// The branches that it worked on.
    pub branches: Vec<String>,
}

/// A turn, as a transcript has it.
#[derive(Debug)]
pub struct PastTurn {
    /// The agent's own id of it or, where it has none, its time.
    pub id: String,
    /// When it began.
    pub time: Timestamp,
    /// The folder that it began in.
    pub cwd: PathBuf,
    /// What was said.
    pub said: Said,
    /// Whether the person later took it out of the conversation.
    pub is_rewound: bool,
    /// What was done, in order.
    pub actions: Vec<PastAction>,
}

/// Something that a past turn did.
#[derive(Debug)]
pub struct PastAction {
    /// The id of its call.
    pub call: Option<String>,
    /// When it was done.
    pub time: Timestamp,
    /// The folder that relative paths count from.
    pub cwd: PathBuf,
    /// The tool.
    pub tool: String,
    /// What the tool did.
    pub action: Action,
}

impl Transcripts {
    /// The first thing that a person asked in a session.
    pub fn first_prompt(&self, files: &Files) -> Result<Option<String>> {
        let mut first = None;
        if let Some(path) = files.paths.first() {
            self.each(path, 0, |_, record| match record {
                Record::Message {
                    prompt: Some(prompt),
                    ..
                } => {
                    first = Some(prompt);
                    ControlFlow::Break(())
                }
                _ => ControlFlow::Continue(()),
            })?;
        }
        Ok(first)
    }

    /// Reads the start of a session.
    pub fn head(&self, files: &Files) -> Result<Head> {
        let mut head = Head {
            cwd: files.cwd.clone(),
            ..Head::default()
        };
        let Some(path) = files.paths.first() else {
            return Ok(head);
        };
        self.each(path, 0, |_, record| {
            match record {
                Record::Session { id, cwd } => {
                    head.id = head.id.take().or(id);
                    head.cwd = head.cwd.take().or(cwd.map(PathBuf::from));
                }
                Record::ForkOf(parent) if head.fork_of.is_none() => head.fork_of = Some(parent),
                Record::SubagentOf(parent) => head.subagent_of = Some(parent),
                Record::Message { .. } | Record::Usage(_) => return ControlFlow::Break(()),
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(head)
    }

    /// Reads a whole session.
    pub fn read(&self, files: &Files) -> Result<Option<PastSession>> {
        let mut reader = SessionReader {
            cwd: files.cwd.clone().unwrap_or_default(),
            ..SessionReader::default()
        };
        for (index, path) in files.paths.iter().enumerate() {
            reader.is_in_subagent = index > 0;
            reader.current = None;
            self.each(path, 0, |line, record| {
                reader.add(line.time, record);
                ControlFlow::Continue(())
            })?;
        }
        let SessionReader {
            id,
            mut turns,
            branches,
            ..
        } = reader;
        if let Some(own) = files.paths.first()
            && Form::of(own) != Form::Document
        {
            let rewound = rewind::read(own, 0, self.link)?;
            for turn in &mut turns {
                turn.is_rewound = rewound.has_id(&turn.id);
            }
        }
        let Some(id) = id else { return Ok(None) };
        Ok(Some(PastSession {
            id: id.try_into()?,
            turns,
            branches,
        }))
    }

    /// Reads lines as a session, and keeps nothing. For fuzzing.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn examine(&self, lines: &[serde_json::Value]) {
        let mut dialect = (self.dialect)();
        let mut records = Vec::new();
        for line in lines {
            dialect.read(line, &mut records);
        }
        let mut reader = SessionReader::default();
        for record in records {
            reader.add(Timestamp::UNIX_EPOCH, record);
        }
        for PastTurn { said, .. } in reader.turns {
            std::hint::black_box((said.reply(said.model.as_deref()), said.usage()));
        }
    }
}

/// Sorts the records of a session, and then those of its subagents, into turns.
#[derive(Default)]
struct SessionReader {
    id: Option<String>,
    turns: Vec<PastTurn>,
    branches: Vec<String>,
    cwd: PathBuf,
    model: Option<String>,
    is_in_subagent: bool,
    /// The index of the turn that records go to.
    current: Option<usize>,
    /// The index of the turn that each of the agent's ids of a turn, or of some work, stands for.
    turn_of: HashMap<String, usize>,
    /// The ids of the actions so far.
    done: HashSet<String>,
}

impl SessionReader {
    fn add(&mut self, time: Timestamp, record: Record) {
        match record {
            Record::Session { id, cwd } => {
                self.id = self.id.take().or(id);
                if let Some(cwd) = cwd {
                    self.cwd = cwd.into();
                }
            }
            Record::Branch(branch) if !self.branches.contains(&branch) => {
                self.branches.push(branch);
            }
            Record::Message { turn, .. } | Record::Resumes { turn, .. } if self.is_in_subagent => {
                self.delegate(time, turn);
            }
            Record::Message { turn, prompt } => self.add_message(time, turn, prompt),
            Record::Resumes { turn, work } => self.resume(turn, work),
            Record::StartsWork(work) => self.turn_of.extend(self.current.map(|turn| (work, turn))),
            Record::Action { id, tool, action } => self.add_action(time, id, tool, action),
            // A subagent speaks to the agent, and not with the person.
            Record::Usage(_) | Record::CommandEnd(..) | Record::Decision(_) => self.say(record),
            _ if self.is_in_subagent => {}
            Record::Model(ref model) => {
                self.model = Some(model.clone());
                self.say(record);
            }
            _ => self.say(record),
        }
    }

    fn say(&mut self, record: Record) {
        if let Some(current) = self.current {
            self.turns[current].said.add(record);
        }
    }

    fn add_message(&mut self, time: Timestamp, turn: Option<String>, prompt: Option<String>) {
        if let Some(&known) = turn.as_ref().and_then(|turn| self.turn_of.get(turn)) {
            self.current = Some(known);
            let said = &mut self.turns[known].said;
            if said.prompt.is_none() {
                said.prompt = prompt;
            } else if said.prompt != prompt {
                said.asides.extend(prompt);
            }
            return;
        }
        if turn.is_none() && prompt.is_none() {
            return;
        }
        let id = turn.unwrap_or_else(|| time.to_string());
        let mut said = Said::default();
        said.prompt = prompt;
        said.model.clone_from(&self.model);
        self.current = Some(self.turns.len());
        self.turn_of.insert(id.clone(), self.turns.len());
        self.turns.push(PastTurn {
            id,
            time,
            cwd: self.cwd.clone(),
            said,
            is_rewound: false,
            actions: Vec::new(),
        });
    }

    /// What follows belongs to the turn that started `work`, or else to the last that was answered.
    fn resume(&mut self, turn: Option<String>, work: Option<String>) {
        let starter = work.and_then(|work| self.turn_of.get(&work).copied());
        let last_answered = self.turns.iter().rposition(|turn| turn.said.was_answered());
        self.current = starter.or(last_answered);
        if let (Some(turn), Some(current)) = (turn, self.current) {
            self.turn_of.insert(turn, current);
        }
    }

    /// A subagent works for the turn that its transcript names, or else for the one that was under
    /// way when it got its task.
    fn delegate(&mut self, time: Timestamp, turn: Option<String>) {
        let named = turn.and_then(|turn| self.turn_of.get(&turn).copied());
        self.current = named
            .or(self.current)
            .or_else(|| self.turns.iter().rposition(|turn| turn.time <= time));
    }

    fn add_action(&mut self, time: Timestamp, call: Option<String>, tool: String, action: Action) {
        let Some(current) = self.current else { return };
        if let Some(call) = &call
            && !self.done.insert(call.clone())
        {
            return;
        }
        self.turns[current].actions.push(PastAction {
            call,
            time,
            cwd: self.cwd.clone(),
            tool,
            action,
        });
    }
}
