//! Reads one turn of a session that hooks follow.

use std::ops::{ControlFlow, Not};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::lines::{self, Form};
use super::rewind::{self, Rewound};
use super::said::Said;
use super::source::Transcripts;
use crate::agents::{Agent, Record};
use crate::base::files;
use crate::base::wait::Patience;

/// Where a turn starts in a transcript, or where the unread rest of it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The transcript.
    pub path: PathBuf,
    /// Its length when the prompt was sent, so that a turn costs the same to read however long the
    /// session is.
    pub offset: u64,
    /// The agent's own id of the turn.
    pub turn: Option<String>,
    /// Whether the turn starts before `offset`, so that the next prompt is another's.
    #[serde(default, skip_serializing_if = "Not::not")]
    is_within_turn: bool,
    /// A response that is counted before `offset`, and may have more lines after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    counted: Option<String>,
}

impl Place {
    /// The place of a turn that is sought in the whole transcript.
    pub fn at_start(path: PathBuf, turn: Option<String>) -> Self {
        Place {
            path,
            offset: 0,
            turn,
            is_within_turn: false,
            counted: None,
        }
    }

    /// The place of a turn that starts now.
    pub fn at_end(path: PathBuf, turn: Option<String>) -> Self {
        let mut place = Place::at_start(path, turn);
        // In a first turn the file may not be there yet.
        if Form::of(&place.path) == Form::Log
            && let Ok(meta) = std::fs::metadata(&place.path)
        {
            place.offset = meta.len();
        }
        place
    }

    /// Finds, from here on, a turn that is under way and whose prompt no hook has told of.
    ///
    /// If this is the place `of_earlier` turn, the first one here is not it. If the transcript lags
    /// and lacks the turn, that is the next to be written.
    pub fn of_turn_under_way(&self, agent: &dyn Agent, mut of_earlier: bool) -> Result<Place> {
        let unwritten = Place::at_end(self.path.clone(), self.turn.clone());
        let Some((transcripts, start)) = self.open(agent)? else {
            return Ok(unwritten);
        };
        let mut latest: Option<(u64, Option<String>)> = None;
        let mut is_over = false;
        let mut is_wanted = false;
        transcripts.each(&self.path, start, |line, record| {
            match Opening::of(record) {
                Ok(opening) if opening.turn.is_some() && opening.turn == self.turn => {
                    is_wanted = true;
                    return ControlFlow::Break(());
                }
                Ok(opening) if opening.is_sure() && of_earlier => of_earlier = false,
                Ok(opening) if opening.is_sure() => {
                    latest = Some((line.offset, opening.turn));
                    is_over = false;
                }
                Err(Record::Ended | Record::Paused | Record::Interrupted) => is_over = true,
                Err(Record::ToolStart(..)) => is_over = false,
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        let offset = match latest {
            // The lines before it may say what the turn is for, as those of a goal do.
            _ if is_wanted => start,
            Some((offset, turn)) if !is_over && (turn.is_none() || self.turn.is_none()) => offset,
            _ => return Ok(unwritten),
        };
        Ok(Place {
            offset,
            ..unwritten
        })
    }

    /// Waits a moment, if need be, for the agent to finish writing a turn that has just ended.
    pub fn await_end(&self, agent: &dyn Agent) -> Result<()> {
        let Some(mark) = agent.transcripts().and_then(|source| source.end_mark) else {
            return Ok(());
        };
        let patience = Patience::new(Duration::from_millis(500));
        let mut offset = self.offset;
        let mut is_found = false;
        // In a first turn the file may not be there yet, but its folder is.
        while self.path.parent().is_some_and(Path::is_dir) {
            if self.open(agent)?.is_some() {
                offset = lines::each_line(&self.path, offset, |_, line| {
                    is_found |= line.contains_str(mark);
                    ControlFlow::Continue(())
                })?;
            }
            if is_found || !patience.pause() {
                break;
            }
        }
        Ok(())
    }

    /// Whether the transcript is there to be asked.
    pub fn exists(&self, agent: &dyn Agent) -> bool {
        agent.transcripts().is_some() && self.path.is_file()
    }

    /// The turns from this one on that the person has taken out of the conversation.
    pub fn rewound_since(&self, agent: &dyn Agent) -> Result<Rewound> {
        match self.open(agent)? {
            Some((transcripts, _)) => rewind::read(&self.path, self.offset, transcripts.link),
            None => Ok(Rewound::default()),
        }
    }

    /// If the session is a fork: the one that it is a fork of, and the ids of the turns that it has
    /// from that one.
    pub fn forked_turns(&self, agent: &dyn Agent) -> Result<Option<(String, Vec<String>)>> {
        let Some((transcripts, _)) = self.open(agent)? else {
            return Ok(None);
        };
        let mut parent = None;
        let mut turns = Vec::new();
        transcripts.each(&self.path, 0, |_, record| {
            match record {
                Record::ForkOf(session) if parent.is_none() => parent = Some(session),
                // A fork says what it is before its first message.
                Record::Message { .. } if parent.is_none() => return ControlFlow::Break(()),
                Record::Message { turn, .. } => turns.extend(turn),
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(parent.map(|parent| (parent, turns)))
    }

    /// Reads the turn. Unless the transcript has all of it, also returns the place of the rest.
    pub fn read(&self, agent: &dyn Agent) -> Result<(Said, Option<Place>)> {
        let Some((transcripts, start)) = self.open(agent)? else {
            return Ok((Said::default(), Some(self.clone())));
        };
        let mut reader = TurnReader {
            wanted: self.turn.as_deref(),
            said: Said::default(),
            is_open: self.is_within_turn,
            opening_turn: None,
            // An agent may write a prompt before it runs its hook, and then there is none to find.
            is_ours: start > 0 || self.turn.is_none(),
            has_met_next: false,
        };
        let end = transcripts.each(&self.path, start, |_, record| reader.add(record))?;
        let TurnReader {
            mut said,
            is_open,
            has_met_next,
            ..
        } = reader;
        if let Some(counted) = &self.counted {
            said.discount(counted);
        }
        if has_met_next || said.is_over {
            return Ok((said, None));
        }
        let rest = Place {
            offset: end,
            is_within_turn: is_open || said.was_answered(),
            counted: said.last_response.clone(),
            ..self.clone()
        };
        Ok((said, Some(rest)))
    }

    /// Reads a subagent's transcript, all of which is for one prompt. With the id of a turn, only
    /// that is read: the file may begin with a copy of its parent's.
    pub fn read_subagent(&self, agent: &dyn Agent) -> Result<Said> {
        if self.turn.is_some() {
            return Ok(self.read(agent)?.0);
        }
        let mut said = Said::default();
        if let Some((transcripts, start)) = self.open(agent)? {
            transcripts.each(&self.path, start, |_, record| {
                said.add(record);
                ControlFlow::Continue(())
            })?;
        }
        Ok(said)
    }

    /// How to read the transcript and where to start, unless there is none.
    fn open(&self, agent: &dyn Agent) -> Result<Option<(Transcripts, u64)>> {
        let (Some(transcripts), Ok(meta)) = (agent.transcripts(), std::fs::metadata(&self.path))
        else {
            return Ok(None);
        };
        let real = files::resolve(&self.path);
        let mut folders = transcripts.folders.iter();
        ensure!(
            meta.is_file() && folders.any(|folder| real.starts_with(files::resolve(folder))),
            "the transcript {} is not in the agent's own folder, and was not read",
            self.path.display()
        );
        // A transcript that is shorter than it was has been written anew.
        let is_rewritten = self.offset > meta.len();
        if is_rewritten && self.is_within_turn {
            return Ok(None);
        }
        Ok(Some((
            transcripts,
            if is_rewritten { 0 } else { self.offset },
        )))
    }
}

/// A record that may start a turn.
struct Opening {
    turn: Option<String>,
    prompt: Option<String>,
    is_resumed: bool,
    work: Option<String>,
}

impl Opening {
    /// Gives any other record back.
    fn of(record: Record) -> Result<Opening, Record> {
        match record {
            Record::Message { turn, prompt } => Ok(Opening {
                turn,
                prompt,
                is_resumed: false,
                work: None,
            }),
            Record::Resumes { turn, work } => Ok(Opening {
                turn,
                prompt: None,
                is_resumed: true,
                work,
            }),
            other => Err(other),
        }
    }

    /// Whether it starts a turn even where there are no ids to go by. A runtime puts its own
    /// messages in the middle of turns too.
    fn is_sure(&self) -> bool {
        self.prompt.is_some() || self.is_resumed
    }
}

/// Picks the records of one turn from those that follow its place.
struct TurnReader<'a> {
    /// The id of the turn.
    wanted: Option<&'a str>,
    said: Said,
    /// Whether the turn's first message is behind us.
    is_open: bool,
    /// The id that the transcript gave with that message, which need not be known to hooks.
    opening_turn: Option<String>,
    /// Whether the records at hand are taken for the turn's.
    is_ours: bool,
    has_met_next: bool,
}

impl TurnReader<'_> {
    fn add(&mut self, record: Record) -> ControlFlow<()> {
        let opening = match Opening::of(record) {
            Ok(opening) => opening,
            Err(record) => {
                if self.is_ours || matches!(record, Record::Model(_)) {
                    self.said.add(record);
                }
                return ControlFlow::Continue(());
            }
        };
        self.is_ours = match (opening.turn.as_deref(), self.wanted) {
            (Some(turn), Some(wanted)) => turn == wanted,
            _ if !opening.is_sure() => return ControlFlow::Continue(()),
            _ if !self.is_open => true,
            (turn, _) => turn.is_some() && turn == self.opening_turn.as_deref(),
        };
        match (self.is_ours, self.is_open) {
            (true, false) => self.open(opening),
            (true, true) => self.add_message(opening),
            (false, true) => {
                self.has_met_next = true;
                return ControlFlow::Break(());
            }
            (false, false) => {}
        }
        ControlFlow::Continue(())
    }

    /// What came before the first message was the late end of the turn before.
    fn open(&mut self, opening: Opening) {
        let model = self.said.model.take();
        self.said = Said::default();
        self.said.model = model;
        self.said.prompt = opening.prompt;
        self.said.is_resumed = opening.is_resumed;
        self.said.resumed_work = opening.work;
        self.is_open = true;
        self.opening_turn = opening.turn;
    }

    fn add_message(&mut self, message: Opening) {
        if self.said.prompt.is_none() && !self.said.was_answered() {
            self.said.prompt = message.prompt;
        } else {
            self.said.asides.extend(message.prompt);
        }
    }
}
