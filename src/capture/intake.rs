//! Stores one event, in each repository that it concerns.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::current::{Current, Speaker};
use super::journal::{End, Entry, Prompt};
use super::store::digest;
use super::window::Ran;
use super::{Store, log_error};
use crate::agents::{Agent, Call, Event, Kind, Place, Tokens};
use crate::base::clock;
use crate::base::{files, platform};
use crate::note::{InteractionId, Usage};
use crate::redact::Redactor;
use crate::repo::Repo;

/// A work tree in which hooks record.
pub struct Workplace {
    /// The repository, opened at this work tree.
    pub repo: Repo,
    /// Its store.
    pub store: Store,
    pub(super) root: PathBuf,
}

/// What is left to do after an event, for the layers above.
pub enum Outcome {
    /// Nothing.
    Stored,
    /// A command has ended in these work trees. It may have made commits with git's hooks turned
    /// off.
    CommandEnded(Vec<(Rc<Workplace>, Ran)>),
    /// A turn has ended, and notes in these repositories may be waiting for its reply.
    TurnEnded(Vec<Rc<Workplace>>),
}

/// The handling of one event.
pub struct Intake<'a> {
    agent: &'static dyn Agent,
    pub(super) event: &'a Event,
    opened: Vec<(PathBuf, Option<Rc<Workplace>>)>,
}

impl<'a> Intake<'a> {
    /// Prepares to store `event`.
    pub fn new(agent: &'static dyn Agent, event: &'a Event) -> Self {
        Intake {
            agent,
            event,
            opened: Vec::new(),
        }
    }

    /// Stores it.
    pub fn run(&mut self) -> Result<Outcome> {
        let outcome = self.store_event()?;
        let is_at_work = matches!(
            self.event.kind,
            Kind::Prompt(_) | Kind::Ready | Kind::EditEnd(..) | Kind::Ran(..)
        );
        if is_at_work && !self.agent.announces_commands() && !self.event.is_unprompted {
            self.open_windows(&standby(""), "")?;
        }
        Ok(outcome)
    }

    fn store_event(&mut self) -> Result<Outcome> {
        match &self.event.kind {
            Kind::Prompt(text) => self.start_turn(text)?,
            Kind::Continue(subagent) => self.continue_turn(subagent.as_deref())?,
            Kind::SubagentStart => self.turn_of(None).save(self.speaker())?,
            Kind::EditStart(call, files) => files
                .iter()
                .try_for_each(|file| self.before_edit(call, file))?,
            Kind::EditEnd(call, files) => self.after_edit(call, files)?,
            Kind::ShellStart(call, command) => self.open_windows(call, command)?,
            Kind::ShellEnd(call) => {
                return self.close_windows(call, None).map(Outcome::CommandEnded);
            }
            Kind::Ready | Kind::SessionStart { .. } | Kind::Compacting => {}
            Kind::Asked => self.speaker().mark_waiting()?,
            Kind::Ran(call, command) => {
                return self
                    .close_windows(&standby(&call.tool), Some(command))
                    .map(Outcome::CommandEnded);
            }
            Kind::Reply(text) => return self.add_reply(text).map(Outcome::TurnEnded),
            Kind::TurnEnd { reply, tokens } => {
                return self
                    .end_turn(reply.as_deref(), *tokens)
                    .map(Outcome::TurnEnded);
            }
            Kind::SessionEnd => {
                let abandoned = Current::load(self.speaker())
                    .map(|last| self.abandon_calls(&last))
                    .transpose()?;
                self.speaker().forget_turns()?;
                if abandoned.is_some() {
                    self.speaker().mark_ended()?;
                }
            }
        }
        Ok(Outcome::Stored)
    }

    /// The work tree that the agent is in, if hooks record there.
    pub fn home(&mut self) -> Result<Option<Rc<Workplace>>> {
        self.workplace(&files::resolve(&self.event.cwd))
    }

    /// The store of a repository that the event concerned, to log a failure in.
    pub fn store(&self) -> Option<&Store> {
        self.opened
            .iter()
            .rev()
            .find_map(|(_, place)| Some(&place.as_ref()?.store))
    }

    fn start_turn(&mut self, text: &str) -> Result<()> {
        let event = self.event;
        if let Some(last) = Current::load(self.speaker()) {
            self.abandon_calls(&last)?;
        }
        let name = event
            .turn
            .clone()
            .unwrap_or_else(|| clock::now().to_string());
        let transcript = event
            .transcript
            .clone()
            .map(|path| Place::at_end(path, event.turn.clone()));
        let mut current = Current::new(
            self.prompt(&name, redact(text), transcript),
            event.turn.clone(),
        );
        let home = self.workplace(&files::resolve(&event.cwd));
        let told = match &home {
            Ok(Some(place)) => self.tell(place, &mut current, false),
            _ => Ok(()),
        };
        // Whatever failed here, later edits must not be taken for the turn before.
        current.save(self.speaker()).and(told).and(home.map(drop))
    }

    /// What the agent does now belongs to the turn that started the subagent, or else to the
    /// latest.
    fn continue_turn(&mut self, subagent: Option<&str>) -> Result<()> {
        let event = self.event;
        let speaker = self.speaker();
        let Some(mut current) = Current::load(Speaker {
            subagent,
            ..speaker
        })
        .or_else(|| Current::load(speaker)) else {
            return Ok(());
        };
        current.part = event
            .turn
            .clone()
            .or_else(|| Some(clock::now().to_string()));
        current.transcript = event
            .transcript
            .clone()
            .map(|path| Place::at_end(path, event.turn.clone()));
        current.save(speaker)
    }

    fn end_turn(
        &mut self,
        last_words: Option<&str>,
        tokens: Option<Tokens>,
    ) -> Result<Vec<Rc<Workplace>>> {
        let event = self.event;
        let mut current = self.turn();
        if current.told.is_empty()
            && let Some(place) = self.workplace(&files::resolve(&event.cwd))?
        {
            self.tell(&place, &mut current, false)?;
        }
        let places = self.abandon_calls(&current)?;
        let Some(first) = places.first() else {
            return Ok(places);
        };

        let whole = |path: &PathBuf| Place {
            path: path.clone(),
            offset: 0,
            turn: None,
        };
        let transcript = match (&event.subagent, current.transcript, &event.transcript) {
            (Some(_), _, path) => path.as_ref().map(whole),
            (None, Some(known), path) if path.as_ref().is_none_or(|path| *path == known.path) => {
                Some(known)
            }
            (None, _, path) => path.as_ref().map(|path| Place {
                turn: event.turn.clone(),
                ..whole(path)
            }),
        };
        let said = transcript
            .inspect(|place| place.await_end(self.agent))
            .map(|place| place.read(self.agent))
            .transpose();
        let said =
            said.inspect_err(|error| log_error(Some(&first.store), self.agent.name(), error));
        let said = said.ok().flatten().unwrap_or_default();
        let end = [Entry::End(End {
            turn: current.prompt.turn,
            part: event.subagent.clone().or(current.part).unwrap_or_default(),
            subagent: event.subagent.is_some(),
            reply: said
                .reply(last_words)
                .filter(|_| event.subagent.is_none() && !current.is_forgotten)
                .map(|reply| redact(&reply)),
            model: event.model.clone().or(said.model.clone()),
            usage: tokens.or(said.tokens()).map(usage),
        })];
        for place in &places {
            place.store.append(&event.session, &end)?;
        }
        Ok(places)
    }

    /// Each reply is a part of the turn, named by its text.
    fn add_reply(&mut self, text: &str) -> Result<Vec<Rc<Workplace>>> {
        let current = self.turn();
        let places = self.workplaces(&current);
        let model = self.event.model.clone();
        let end = End {
            turn: current.prompt.turn,
            part: digest(text),
            subagent: false,
            reply: (!current.is_forgotten).then(|| redact(text)),
            model,
            usage: None,
        };
        let end = [Entry::End(end)];
        for place in &places {
            place.store.append(&self.event.session, &end)?;
        }
        Ok(places)
    }

    /// Drops the calls that no event closed, such as a refused command, and returns the turn's work
    /// trees.
    fn abandon_calls(&mut self, turn: &Current) -> Result<Vec<Rc<Workplace>>> {
        let places = self.workplaces(turn);
        let prefix = self.speaker().prefix();
        for call in places
            .iter()
            .flat_map(|place| files::list(&place.store.path("calls")))
        {
            if call.file_name().to_string_lossy().starts_with(&prefix) {
                files::remove(&call.path())?;
            }
        }
        Ok(places)
    }

    pub(super) fn speaker(&self) -> Speaker<'a> {
        Speaker {
            session: &self.event.session,
            subagent: self.event.subagent.as_deref(),
            cwd: &self.event.cwd,
        }
    }

    /// The turn that the event belongs to.
    pub(super) fn turn(&self) -> Current {
        self.turn_of(self.event.subagent.as_deref())
    }

    /// A subagent stays with the turn that started it, whatever its events say.
    fn turn_of(&self, subagent: Option<&str>) -> Current {
        let event = self.event;
        let main = Speaker {
            subagent: None,
            ..self.speaker()
        };
        let is_meant = |turn: &Current| {
            !event.is_unprompted
                && (event.turn.is_none() || turn.part.is_none() || turn.part == event.turn)
        };
        let bound = subagent.and_then(|_| Current::load(Speaker { subagent, ..main }));
        bound
            .or_else(|| Current::load(main).filter(is_meant))
            .unwrap_or_else(|| {
                // No hook saw the prompt. The transcript has it, and is searched when a note needs
                // it.
                let transcript = event.transcript.clone().zip(event.turn.clone());
                let transcript = transcript.map(|(path, turn)| Place {
                    path,
                    offset: 0,
                    turn: Some(turn),
                });
                let name = event.turn.as_deref().unwrap_or_default();
                Current::new(
                    self.prompt(name, String::new(), transcript),
                    event.turn.clone(),
                )
            })
    }

    fn prompt(&self, name: &str, text: String, transcript: Option<Place>) -> Prompt {
        Prompt {
            turn: InteractionId::derive(self.event.session.as_str(), name),
            time: clock::now(),
            agent: self.agent.name().to_owned(),
            model: self.event.model.clone(),
            text,
            head: None,
            guest: false,
            transcript,
            replayed: false,
        }
    }

    /// Puts the turn's prompt in the journal at `place`, unless it is there.
    pub(super) fn tell(&self, place: &Workplace, turn: &mut Current, guest: bool) -> Result<()> {
        if turn.told.contains(&place.root) {
            return Ok(());
        }
        let prompt = Prompt {
            head: place.repo.head().ok().flatten(),
            guest,
            ..turn.prompt.clone()
        };
        place
            .store
            .append(&self.event.session, &[Entry::Prompt(prompt)])?;
        turn.mark_told(&place.root)
    }

    /// The work tree that holds `path`, which is resolved, if hooks record there.
    pub(super) fn workplace(&mut self, path: &Path) -> Result<Option<Rc<Workplace>>> {
        let Some(root) = Repo::root_above(path) else {
            return Ok(None);
        };
        if let Some((_, place)) = self.opened.iter().find(|(known, _)| known == root) {
            return Ok(place.clone());
        }
        let repo = Repo::open(root)?;
        let place = Store::if_enabled(&repo).map(|store| {
            Rc::new(Workplace {
                repo,
                store,
                root: root.to_owned(),
            })
        });
        self.opened.push((root.to_owned(), place.clone()));
        Ok(place)
    }

    /// The work trees that the turn has reached and that are still there.
    pub(super) fn workplaces(&mut self, turn: &Current) -> Vec<Rc<Workplace>> {
        let mut places: Vec<Rc<Workplace>> = Vec::new();
        for root in &turn.told {
            let place = self
                .workplace(root)
                .ok()
                .flatten()
                .filter(|place| place.root == *root);
            places
                .extend(place.filter(|place| !places.iter().any(|known| Rc::ptr_eq(known, place))));
        }
        places
    }
}

/// The call whose window is opened in advance, for whatever command comes next.
pub(super) fn standby(tool: &str) -> Call {
    Call {
        id: String::new(),
        tool: tool.to_owned(),
    }
}

/// The built-in rules apply before text is stored at all. A repository's own patterns apply when a
/// note is made.
pub(super) fn redact(text: &str) -> String {
    Redactor::new(platform::home().as_deref()).redact(text)
}

pub(super) fn usage([input, output, cache_read, cache_write]: Tokens) -> Usage {
    Usage {
        input,
        output,
        cache_read,
        cache_write,
    }
}
