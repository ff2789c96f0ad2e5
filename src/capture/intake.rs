//! Stores one event, in each repository that it concerns.

use std::rc::Rc;

use anyhow::Result;

use super::current::Current;
use super::errors::log_once;
use super::forget::make_private;
use super::journal::{Decided, Entry, Prompt};
use super::scene::{Scene, Workplace};
use super::store::Store;
use super::unannounced::turn_of;
use super::window::{self, Leftover, ShellRun};
use super::{edit, ending, fork, presence, text};
use crate::agents::{Agent, Event, Kind, Place};
use crate::base::clock;
use crate::dialogue::Decision;

/// What is left to do after an event, for the layers above.
pub enum Outcome {
    /// Nothing.
    Stored,
    /// A command has ended in these work trees. It may have made commits with git's hooks turned
    /// off.
    CommandEnded(Vec<(Rc<Workplace>, ShellRun)>),
    /// A turn has ended, and notes in these repositories may be waiting for its reply.
    TurnEnded(Vec<Rc<Workplace>>),
    /// The session has ended, and notes in these repositories may be waiting for the rest of its
    /// last turn.
    SessionEnded(Vec<Rc<Workplace>>),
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
            Kind::Prompt(_) | Kind::SubagentStart | Kind::Ready | Kind::EditEnd(..) | Kind::Ran(..)
        );
        let agent = self.scene.agent;
        if is_at_work && agent.habits().runs_commands_unannounced && !event.is_unprompted {
            window::open_in_advance(&mut self.scene)?;
        }
        if let (Some(warning), Some(store)) = (&event.warning, self.store()) {
            log_once(store, agent.name(), warning);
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
        let is_subagent = scene.event.subagent.is_some();
        match &scene.event.kind {
            // What a subagent is asked and what it answers is between two models.
            Kind::Prompt(_) if is_subagent => self.start_subagent()?,
            Kind::Reply(_) | Kind::Continue(_) | Kind::SessionEnd if is_subagent => {}
            Kind::SubagentStart => self.start_subagent()?,
            Kind::Prompt(text) => self.start_turn(text)?,
            Kind::Continue(task) => self.continue_turn(task.as_deref())?,
            Kind::Decided(decisions) => self.add_decisions(decisions)?,
            Kind::EditStart(call, files) => edit::before(scene, call, files)?,
            Kind::EditEnd(call, files) => edit::after(scene, call, files)?,
            Kind::ShellStart(call, command) => window::open(scene, call, command)?,
            Kind::ShellEnd(call, end) => {
                return Ok(Outcome::CommandEnded(window::close(scene, call, end)?));
            }
            Kind::Ran(call, command, end) => {
                let ended = window::close_unannounced(scene, call, command, *end)?;
                return Ok(Outcome::CommandEnded(ended));
            }
            Kind::Asked => presence::mark_waiting(&scene.event.session)?,
            Kind::Interrupted => return Ok(Outcome::TurnEnded(ending::interrupt(scene)?)),
            Kind::Reply(text) => return Ok(Outcome::TurnEnded(ending::add_reply(scene, text)?)),
            Kind::TurnEnd(end) => return Ok(Outcome::TurnEnded(ending::end_turn(scene, end)?)),
            Kind::SessionEnd => return Ok(Outcome::SessionEnded(ending::end_session(scene)?)),
            Kind::Ready => {
                turn_of(scene);
            }
            Kind::SessionStart { .. } | Kind::Compacting => {}
        }
        Ok(Outcome::Stored)
    }

    fn start_subagent(&mut self) -> Result<()> {
        let mut turn = turn_of(&mut self.scene);
        self.scene.shelves().save(self.scene.speaker(), &mut turn)
    }

    fn start_turn(&mut self, text: &str) -> Result<()> {
        let scene = &mut self.scene;
        let event = scene.event;
        let shelves = scene.shelves();
        // A message that the model has scheduled comes as a person's would.
        if shelves.load(scene.speaker().of_work(text)).is_some() {
            return self.continue_turn(Some(text));
        }
        let name = event
            .turn
            .clone()
            .unwrap_or_else(|| clock::now().to_string());
        let mut prompt = scene.empty_prompt(&name);
        scene.fill_prompt(&mut prompt, text, end_of_transcript(event));
        let prepared = match shelves.load(scene.speaker()) {
            Some(last) if last.prompt.turn == prompt.turn => return self.add_aside(last, prompt),
            Some(last) => window::end_leftovers(scene, &last, Leftover::Forgotten),
            None => fork::copy_talk(scene),
        };
        let mut current = Current::new(prompt, event.turn.clone());
        let told = match scene.home() {
            Ok(Some(home)) => scene.tell(&home, &mut current, false),
            other => other.map(drop),
        };
        // Whatever has failed so far, later edits must not be taken for the turn before.
        let saved = shelves.save(scene.speaker(), &mut current);
        saved.and(told).and(prepared)
    }

    /// A message that is typed while the agent works joins the turn, whose commands run on.
    fn add_aside(&mut self, mut turn: Current, aside: Prompt) -> Result<()> {
        if aside.private {
            return make_private(&mut self.scene, &mut turn);
        }
        if !turn.is_forgotten {
            self.scene.append_everywhere(&turn, Entry::Prompt(aside))?;
        }
        Ok(())
    }

    fn add_decisions(&mut self, decisions: &[Decision]) -> Result<()> {
        let scene = &mut self.scene;
        let mut turn = turn_of(scene);
        if decisions
            .iter()
            .any(|decision| text::is_private(&decision.text))
        {
            return make_private(scene, &mut turn);
        }
        if !turn.is_forgotten {
            let decided = Decided {
                turn: turn.prompt.turn.clone(),
                decisions: text::redact_decisions(decisions, &scene.redactor()),
            };
            scene.append_everywhere(&turn, Entry::Decided(decided))?;
        }
        Ok(())
    }

    /// What the agent does now belongs to the turn that started `work`, or else to the latest.
    fn continue_turn(&mut self, work: Option<&str>) -> Result<()> {
        let scene = &mut self.scene;
        let event = scene.event;
        let speaker = scene.speaker();
        let shelves = scene.shelves();
        let Some(latest) = shelves.load(speaker) else {
            return Ok(());
        };
        let starter = work.and_then(|work| shelves.load(speaker.of_work(work)));
        let closed = match work {
            Some(task) => {
                window::end_background(scene, starter.as_ref().unwrap_or(&latest), Some(task))
            }
            None => Ok(()),
        };
        // The message has reached the agent in the middle of a turn.
        if event.turn.is_some() && event.turn == latest.part {
            return closed;
        }
        let mut current = starter.unwrap_or(latest);
        current.go_on(event.turn.clone(), end_of_transcript(event));
        shelves.save(speaker, &mut current).and(closed)
    }
}

/// Where what the agent does after `event` will start in its transcript.
fn end_of_transcript(event: &Event) -> Option<Place> {
    Some(Place::at_end(event.transcript.clone()?, event.turn.clone()))
}
