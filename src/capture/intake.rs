//! Stores one event, in each repository that it concerns.

use std::rc::Rc;

use anyhow::Result;

use super::current::{Current, Speaker};
use super::errors::log_error;
use super::journal::{End, Entry, Prompt, usage};
use super::scene::{Scene, Workplace};
use super::store::{Store, digest};
use super::window::{self, Leftover, ShellRun};
use super::{edit, presence, text};
use crate::agents::{Agent, Event, Kind, Place, Said, Tokens};
use crate::base::clock;

/// What is left to do after an event, for the layers above.
pub enum Outcome {
    /// Nothing.
    Stored,
    /// A command has ended in these work trees. It may have made commits with git's hooks turned
    /// off.
    CommandEnded(Vec<(Rc<Workplace>, ShellRun)>),
    /// A turn has ended, and notes in these repositories may be waiting for its reply.
    TurnEnded(Vec<Rc<Workplace>>),
}

/// The handling of one event.
pub struct Intake<'a> {
    scene: Scene<'a>,
}

impl<'a> Intake<'a> {
    /// Prepares to store `event`.
    pub fn new(agent: &'static dyn Agent, event: &'a Event) -> Self {
        Intake {
            scene: Scene::new(agent, event),
        }
    }

    /// Stores it.
    pub fn run(&mut self) -> Result<Outcome> {
        let outcome = self.store_event()?;
        let event = self.scene.event;
        let is_at_work = matches!(
            event.kind,
            Kind::Prompt(_) | Kind::Ready | Kind::EditEnd(..) | Kind::Ran(..)
        );
        if is_at_work && !self.scene.agent.announces_commands() && !event.is_unprompted {
            window::open_in_advance(&mut self.scene)?;
        }
        Ok(outcome)
    }

    /// The work tree that the agent is in, if hooks record there.
    pub fn home(&mut self) -> Result<Option<Rc<Workplace>>> {
        self.scene.home()
    }

    /// The store of a repository that the event concerned, to log a failure in.
    pub fn store(&self) -> Option<&Store> {
        self.scene.last_store()
    }

    fn store_event(&mut self) -> Result<Outcome> {
        let scene = &mut self.scene;
        match &scene.event.kind {
            Kind::Prompt(text) => self.start_turn(text)?,
            Kind::Continue(subagent) => self.continue_turn(subagent.as_deref())?,
            Kind::SubagentStart => {
                let mut turn = scene.main_turn();
                scene.shelves().save(scene.speaker(), &mut turn)?;
            }
            Kind::EditStart(call, files) => edit::before(scene, call, files)?,
            Kind::EditEnd(call, files) => edit::after(scene, call, files)?,
            Kind::ShellStart(call, command) => window::open(scene, call, command)?,
            Kind::ShellEnd(call, ran_for) => {
                return Ok(Outcome::CommandEnded(window::close(scene, call, *ran_for)?));
            }
            Kind::Ran(call, command) => {
                return Ok(Outcome::CommandEnded(window::close_unannounced(
                    scene, call, command,
                )?));
            }
            Kind::Asked => presence::mark_waiting(&scene.event.session)?,
            Kind::Interrupted => {
                let turn = scene.turn();
                window::end_leftovers(scene, &turn, Leftover::Interrupted)?;
            }
            Kind::Reply(text) => return Ok(Outcome::TurnEnded(self.add_reply(text)?)),
            Kind::TurnEnd { reply, tokens } => {
                return Ok(Outcome::TurnEnded(
                    self.end_turn(reply.as_deref(), *tokens)?,
                ));
            }
            Kind::SessionEnd => self.end_session()?,
            Kind::Ready | Kind::SessionStart { .. } | Kind::Compacting => {}
        }
        Ok(Outcome::Stored)
    }

    fn start_turn(&mut self, text: &str) -> Result<()> {
        let scene = &mut self.scene;
        let event = scene.event;
        let name = event
            .turn
            .clone()
            .unwrap_or_else(|| clock::now().to_string());
        let mut prompt = scene.empty_prompt(&name);
        prompt.private = text::is_private(text);
        if !prompt.private {
            prompt.text = scene.redactor().redact(text);
            prompt.transcript = event
                .transcript
                .clone()
                .map(|path| Place::at_end(path, event.turn.clone()));
        }
        let shelves = scene.shelves();
        let closed = match shelves.load(scene.speaker()) {
            Some(last) if last.prompt.turn == prompt.turn => return self.add_aside(last, prompt),
            Some(last) => window::end_leftovers(scene, &last, Leftover::Forgotten),
            None => Ok(()),
        };
        let mut current = Current::new(prompt, event.turn.clone());
        let told = match scene.home() {
            Ok(Some(home)) => scene.tell(&home, &mut current, false),
            other => other.map(drop),
        };
        // Whatever has failed so far, later edits must not be taken for the turn before.
        shelves
            .save(scene.speaker(), &mut current)
            .and(told)
            .and(closed)
    }

    /// A message that is typed while the agent works joins the turn, whose commands run on.
    fn add_aside(&mut self, mut turn: Current, mut aside: Prompt) -> Result<()> {
        let scene = &mut self.scene;
        let session = &scene.event.session;
        let is_private = aside.private;
        if turn.is_forgotten {
            aside.empty();
        }
        for place in scene.reached_by(&turn) {
            place
                .store
                .append(session, &[Entry::Prompt(aside.clone())])?;
            if is_private {
                place.store.forget(session, &[&turn.prompt.turn])?;
            }
        }
        if is_private {
            turn.prompt.private = true;
            turn.forget();
            scene.shelves().save(scene.speaker(), &mut turn)?;
        }
        Ok(())
    }

    /// What the agent does now belongs to the turn that started the subagent, or else to the
    /// latest.
    fn continue_turn(&mut self, subagent: Option<&str>) -> Result<()> {
        let event = self.scene.event;
        let speaker = self.scene.speaker();
        let shelves = self.scene.shelves();
        let Some(mut current) = shelves
            .load(Speaker {
                subagent,
                ..speaker
            })
            .or_else(|| shelves.load(speaker))
        else {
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
        shelves.save(speaker, &mut current)
    }

    fn end_turn(
        &mut self,
        last_words: Option<&str>,
        tokens: Option<Tokens>,
    ) -> Result<Vec<Rc<Workplace>>> {
        let event = self.scene.event;
        let mut current = self.scene.turn();
        if current.told.is_empty()
            && let Some(home) = self.scene.home()?
        {
            self.scene.tell(&home, &mut current, false)?;
        }
        window::end_leftovers(&mut self.scene, &current, Leftover::OutlivesTurn)?;
        let places = self.scene.reached_by(&current);
        let Some(first) = places.first() else {
            return Ok(places);
        };

        let said = self.read_transcript(&current).unwrap_or_else(|error| {
            log_error(Some(&first.store), self.scene.agent.name(), &error);
            Said::default()
        });
        let mut end = End {
            turn: current.prompt.turn,
            part: event.subagent.clone().or(current.part).unwrap_or_default(),
            subagent: event.subagent.is_some(),
            typed: None,
            reply: None,
            model: event.model.clone().or(said.model.clone()),
            usage: tokens.or(said.tokens()).map(usage),
        };
        // Where no hook saw the prompt, only the transcript shows its marker.
        let is_private = said.prompt.as_deref().is_some_and(text::is_private);
        if !end.subagent && !current.is_forgotten && !is_private {
            let redactor = self.scene.redactor();
            end.reply = said.reply(last_words).map(|reply| redactor.redact(&reply));
            if self.scene.agent.expands_prompts() {
                end.typed = said.prompt.map(|typed| redactor.redact(&typed));
            }
        }
        let entries = [Entry::End(end)];
        for place in &places {
            place.store.append(&event.session, &entries)?;
        }
        Ok(places)
    }

    /// Reads the part of the transcript that the turn, or the subagent, has just written.
    fn read_transcript(&self, current: &Current) -> Result<Said> {
        let Scene { agent, event, .. } = self.scene;
        let place = match (&event.transcript, &current.transcript) {
            (Some(own), _) if event.subagent.is_some() => Place {
                path: own.clone(),
                offset: 0,
                turn: None,
            },
            _ if event.subagent.is_some() => return Ok(Said::default()),
            (named, Some(known)) if named.as_ref().is_none_or(|path| *path == known.path) => {
                known.clone()
            }
            (Some(path), _) => Place {
                path: path.clone(),
                offset: 0,
                turn: event.turn.clone(),
            },
            (None, _) => return Ok(Said::default()),
        };
        place.await_end(agent);
        place.read(agent)
    }

    /// Each reply is a part of the turn, named by its text.
    fn add_reply(&mut self, text: &str) -> Result<Vec<Rc<Workplace>>> {
        let current = self.scene.turn();
        let places = self.scene.reached_by(&current);
        let reply = if current.is_forgotten {
            None
        } else {
            Some(self.scene.redactor().redact(text))
        };
        let entries = [Entry::End(End {
            turn: current.prompt.turn,
            part: digest(text),
            subagent: false,
            typed: None,
            reply,
            model: self.scene.event.model.clone(),
            usage: None,
        })];
        for place in &places {
            place.store.append(&self.scene.event.session, &entries)?;
        }
        Ok(places)
    }

    fn end_session(&mut self) -> Result<()> {
        let session = &self.scene.event.session;
        let shelves = self.scene.shelves();
        let Some(last) = shelves.load(self.scene.speaker()) else {
            return shelves.clear(session);
        };
        let closed = window::end_leftovers(&mut self.scene, &last, Leftover::Forgotten);
        shelves.clear(session)?;
        presence::mark_ended(session).and(closed)
    }
}
