//! Finds the turn of an event, also where no hook has told of its prompt.
//!
//! That happens after `init` in a running session, for a plan that is approved with a cleared
//! context, for a goal, and in every turn of some agents. The transcript has the prompt.

use anyhow::Result;

use super::current::Current;
use super::errors::log_error;
use super::scene::Scene;
use super::turn::Turn;
use crate::agents::{Kind, Place};
use crate::base::clock;

/// The turn that the event belongs to.
pub(super) fn turn_of(scene: &mut Scene<'_>) -> Current {
    let latest = match scene.shelved_turn() {
        Ok(turn) => return turn,
        Err(latest) => latest,
    };
    match recover(scene, latest.as_deref()) {
        Ok(Some(turn)) => return turn,
        Ok(None) => {}
        Err(error) => log_error(scene.last_store(), scene.agent.name(), &error),
    }
    // The edits are stored all the same, and the transcript is asked again when a note needs it.
    let event = scene.event;
    let mut prompt = scene.empty_prompt(event.turn.as_deref().unwrap_or_default());
    if let (Some(path), Some(_), None) = (&event.transcript, &event.turn, &event.subagent) {
        prompt.transcript = Some(Place::at_start(path.clone(), event.turn.clone()));
    }
    Current::new(prompt, event.turn.clone())
}

/// Reads the turn from the transcript, and makes it the session's in place of the `latest`.
fn recover(scene: &mut Scene<'_>, latest: Option<&Current>) -> Result<Option<Current>> {
    let event = scene.event;
    let Some(path) = &event.transcript else {
        return Ok(None);
    };
    if event.is_unprompted || event.subagent.is_some() {
        return Ok(None);
    }
    let earlier = match latest {
        Some(latest) => latest.transcript.clone(),
        None => last_journaled_place(scene)?,
    };
    let earlier = earlier.filter(|earlier| earlier.path == *path);
    let mut start = Place::at_start(path.clone(), event.turn.clone());
    start.offset = earlier.as_ref().map_or(0, |earlier| earlier.offset);
    let place = start.of_turn_under_way(scene.agent, earlier.is_some())?;
    let (said, _) = place.read(scene.agent)?;

    let shelves = scene.shelves();
    let speaker = scene.speaker();
    let starter = match &said.resumed_work {
        Some(work) => shelves.load(speaker.of_work(work)),
        None => None,
    };
    let mut turn = match starter.or(latest.cloned()) {
        Some(mut turn) if said.is_resumed => {
            turn.go_on(event.turn.clone(), Some(place));
            turn
        }
        // The event may be a late one of an earlier turn, which must not push the latest aside.
        _ if said.prompt.is_none() && latest.is_some() => return Ok(None),
        _ if said.prompt.is_none() && matches!(event.kind, Kind::TurnEnd(_)) => return Ok(None),
        _ => {
            let name = event
                .turn
                .clone()
                .unwrap_or_else(|| clock::now().to_string());
            let mut prompt = scene.empty_prompt(&name);
            scene.fill_prompt(
                &mut prompt,
                said.prompt.as_deref().unwrap_or_default(),
                Some(place),
            );
            Current::new(prompt, event.turn.clone())
        }
    };
    if let Some(home) = scene.home()? {
        scene.tell(&home, &mut turn, false)?;
    }
    shelves.save(speaker, &mut turn)?;
    for work in &said.started_work {
        shelves.save(speaker.of_work(work), &mut turn.clone())?;
    }
    Ok(Some(turn))
}

/// Where the last turn before the session was resumed starts in its transcript.
fn last_journaled_place(scene: &mut Scene<'_>) -> Result<Option<Place>> {
    let Some(home) = scene.home()? else {
        return Ok(None);
    };
    let turns = home.store.journals().turns(&scene.event.session, 0)?;
    Ok(turns.last().and_then(Turn::place).cloned())
}
