//! What an event happens in: the work trees that it concerns, and the turn that it belongs to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::current::{Current, Shelves, Speaker};
use super::journal::{Entry, Prompt, Reach};
use super::store::Store;
use super::text;
use crate::agents::{Agent, Event, Kind, Place};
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

    /// The turn on the shelf that the event belongs to. Gives back the session's latest turn, if
    /// that is another.
    pub(super) fn shelved_turn(&mut self) -> Result<Current, Option<Box<Current>>> {
        let event = self.event;
        let shelves = self.shelves();
        let speaker = self.speaker();
        // A subagent stays with the turn that started it, whatever its events say. One that is
        // started anew works for the turn at hand.
        if event.subagent.is_some()
            && !matches!(event.kind, Kind::SubagentStart)
            && let Some(turn) = shelves.load(speaker)
        {
            return Ok(turn);
        }
        let Some(latest) = shelves.load(speaker.session_itself()) else {
            return Err(None);
        };
        let is_same = event.turn.is_none() || latest.part.is_none() || latest.part == event.turn;
        if !event.is_unprompted && (is_same || event.subagent.is_some()) {
            Ok(latest)
        } else {
            Err(Some(Box::new(latest)))
        }
    }

    /// Appends `entry` to each journal that has `turn`.
    pub(super) fn append_everywhere(
        &mut self,
        turn: &Current,
        entry: Entry,
    ) -> Result<Vec<Rc<Workplace>>> {
        let places = self.reached_by(turn);
        let entries = [entry];
        for place in &places {
            place
                .store
                .journals()
                .append(&self.event.session, &entries)?;
        }
        Ok(places)
    }

    /// Gives `prompt` the `text` that a person typed, and its `place` in the transcript, unless
    /// they marked it as private.
    pub(super) fn fill_prompt(&mut self, prompt: &mut Prompt, text: &str, place: Option<Place>) {
        prompt.private = text::is_private(text);
        if !prompt.private {
            prompt.text = self.redactor().redact(text);
            prompt.transcript = place;
        }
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
                other.store.journals().append(
                    session,
                    &[Entry::Reach(Reach::new(&turn.prompt.turn, &place.root))],
                )?;
            }
        }
        place.store.journals().append(session, &entries)?;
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
                place.store.journals().append(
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
