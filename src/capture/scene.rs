//! What an event happens in: the work trees that it concerns, and the turn that it belongs to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::current::{Current, Shelves, Speaker};
use super::journal::{Entry, Prompt, Reach};
use super::store::Store;
use super::text;
use crate::agents::{Agent, Event, Place};
use crate::base::{clock, error, files};
use crate::note::InteractionId;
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

/// One event, and the repositories that have been opened for it.
pub(super) struct Scene<'a> {
    pub agent: &'static dyn Agent,
    pub event: &'a Event,
    /// By root. A work tree where hooks do not record has `None`.
    opened: Vec<(PathBuf, Option<Rc<Workplace>>)>,
}

impl<'a> Scene<'a> {
    pub(super) fn new(agent: &'static dyn Agent, event: &'a Event) -> Self {
        Scene {
            agent,
            event,
            opened: Vec::new(),
        }
    }

    /// The work tree that the agent is in, if hooks record there.
    pub(super) fn home(&mut self) -> Result<Option<Rc<Workplace>>> {
        self.workplace(&files::resolve(&self.event.cwd))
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

    /// The work trees that hold some of `paths`, once each. One that cannot be opened must not hide
    /// the others.
    pub(super) fn workplaces(&mut self, paths: &[PathBuf]) -> Vec<Rc<Workplace>> {
        let mut places: Vec<Rc<Workplace>> = Vec::new();
        for path in paths {
            match self.workplace(path) {
                Ok(Some(place)) if !places.iter().any(|known| known.root == place.root) => {
                    places.push(place);
                }
                Ok(_) => {}
                Err(error) => log::warn!("nothing is recorded there: {}", error::causes(&error)),
            }
        }
        places
    }

    /// The work trees that `turn` has reached and that are still there.
    pub(super) fn reached_by(&mut self, turn: &Current) -> Vec<Rc<Workplace>> {
        let mut places = self.workplaces(&turn.told);
        places.retain(|place| turn.told.contains(&place.root));
        places
    }

    /// The store of a repository that the event concerned.
    pub(super) fn last_store(&self) -> Option<&Store> {
        self.opened
            .iter()
            .rev()
            .find_map(|(_, place)| Some(&place.as_ref()?.store))
    }

    pub(super) fn speaker(&self) -> Speaker<'a> {
        Speaker {
            session: &self.event.session,
            subagent: self.event.subagent.as_deref(),
        }
    }

    pub(super) fn shelves(&mut self) -> Shelves {
        Shelves::new(self.readable_home().as_ref().map(|home| &home.store))
    }

    /// The rules for the text that this event stores.
    pub(super) fn redactor(&mut self) -> Redactor {
        text::storing_redactor(self.readable_home().as_ref().map(|home| &home.repo))
    }

    /// The turn that the event belongs to.
    pub(super) fn turn(&mut self) -> Current {
        // A subagent stays with the turn that started it, whatever its events say.
        if self.event.subagent.is_some()
            && let Some(turn) = self.shelves().load(self.speaker())
        {
            return turn;
        }
        self.main_turn()
    }

    /// The turn that the session itself is in.
    pub(super) fn main_turn(&mut self) -> Current {
        let event = self.event;
        let speaker = Speaker {
            subagent: None,
            ..self.speaker()
        };
        if !event.is_unprompted
            && let Some(turn) = self.shelves().load(speaker)
            && (event.turn.is_none() || turn.part.is_none() || turn.part == event.turn)
        {
            return turn;
        }
        // No hook saw the prompt. The transcript has it, and is searched when a note needs it.
        let mut prompt = self.empty_prompt(event.turn.as_deref().unwrap_or_default());
        if let (Some(path), Some(_)) = (&event.transcript, &event.turn) {
            prompt.transcript = Some(Place {
                path: path.clone(),
                offset: 0,
                turn: event.turn.clone(),
            });
        }
        Current::new(prompt, event.turn.clone())
    }

    /// The start of the turn that the session calls `name`, with no text yet.
    pub(super) fn empty_prompt(&self, name: &str) -> Prompt {
        Prompt {
            turn: InteractionId::derive(self.event.session.as_str(), name),
            time: clock::now(),
            agent: self.agent.name().to_owned(),
            model: self.event.model.clone(),
            text: String::new(),
            head: None,
            guest: false,
            transcript: None,
            replayed: false,
            private: false,
        }
    }

    /// The model to note with an edit. A subagent's is not the turn's.
    pub(super) fn model(&self) -> Option<String> {
        if self.event.subagent.is_some() {
            None
        } else {
            self.event.model.clone()
        }
    }

    /// Puts the turn's prompt in the journal at `place`, unless it is there. A `guest` works
    /// elsewhere, and only reaches into it.
    pub(super) fn tell(
        &mut self,
        place: &Workplace,
        turn: &mut Current,
        guest: bool,
    ) -> Result<()> {
        if turn.told.contains(&place.root) {
            return Ok(());
        }
        let session = &self.event.session;
        let prompt = Prompt {
            head: place.repo.head()?,
            guest,
            ..turn.prompt.clone()
        };
        let mut entries = vec![Entry::Prompt(prompt)];
        // `forget` must find every copy of the text, from whichever clone it is run in.
        for other in self.reached_by(turn) {
            if other.store != place.store {
                entries.push(Entry::Reach(Reach::new(&turn.prompt.turn, &other.root)));
                other.store.append(
                    session,
                    &[Entry::Reach(Reach::new(&turn.prompt.turn, &place.root))],
                )?;
            }
        }
        place.store.append(session, &entries)?;
        turn.mark_told(&place.root)
    }

    /// Says in each journal of `turn`, but for that of `edited`, that it has edited something that
    /// no commit there can hold.
    pub(super) fn mark_edit_elsewhere(
        &mut self,
        turn: &Current,
        edited: Option<&Store>,
    ) -> Result<()> {
        for place in self.reached_by(turn) {
            if Some(&place.store) != edited {
                place.store.append(
                    &self.event.session,
                    &[Entry::Elsewhere(turn.prompt.turn.clone())],
                )?;
            }
        }
        Ok(())
    }

    /// An agent's home that cannot be opened must not keep its work in other repositories from
    /// being stored.
    fn readable_home(&mut self) -> Option<Rc<Workplace>> {
        self.workplaces(&[files::resolve(&self.event.cwd)]).pop()
    }
}
