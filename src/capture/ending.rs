//! Stores the end of a turn, of a part of one, or of a session.

use std::rc::Rc;

use anyhow::Result;

use super::current::Current;
use super::digest::digest;
use super::errors::{log_error, log_once};
use super::forget::make_private;
use super::journal::{End, Entry, Heard};
use super::scene::{Scene, Workplace};
use super::store::Store;
use super::unannounced::turn_of;
use super::window::{self, Leftover};
use super::{presence, text};
use crate::agents::{Place, Said, TurnEnd};
use crate::base::clock;
use crate::dialogue::EarlyEnd;

/// The work trees whose journals have the turn.
type Reached = Vec<Rc<Workplace>>;

/// Stores that the person has stopped the turn. Its transcript is read when a note needs it.
pub(super) fn interrupt(scene: &mut Scene<'_>) -> Result<Reached> {
    let turn = turn_of(scene);
    window::end_leftovers(scene, &turn, Leftover::Interrupted)?;
    scene.append_everywhere(&turn, Entry::Interrupted(turn.prompt.turn.clone()))
}

/// Stores one of several replies. Each is a part of the turn, named by its text.
pub(super) fn add_reply(scene: &mut Scene<'_>, text: &str) -> Result<Reached> {
    let turn = turn_of(scene);
    let end = End {
        turn: turn.prompt.turn.clone(),
        part: digest(text),
        reply: (!turn.is_forgotten).then(|| scene.redactor().redact(text)),
        model: scene.event.model.clone(),
        ..End::default()
    };
    scene.append_everywhere(&turn, Entry::End(end))
}

/// Stores what the agent `told` at the end of a turn or of a subagent's part, and what the
/// transcript adds.
pub(super) fn end_turn(scene: &mut Scene<'_>, told: &TurnEnd) -> Result<Reached> {
    let event = scene.event;
    let time = clock::now();
    let mut turn = turn_of(scene);
    if turn.told.is_empty()
        && let Some(home) = scene.home()?
    {
        scene.tell(&home, &mut turn, false)?;
    }
    // Not every agent reports the end of a command that Esc has stopped.
    let why = match told.early {
        Some(EarlyEnd::Interrupted) => Leftover::Interrupted,
        _ => Leftover::OutlivesTurn,
    };
    window::end_leftovers(scene, &turn, why)?;
    for message in &told.scheduled {
        scene
            .shelves()
            .start_work(scene.speaker().of_work(message), &turn)?;
    }
    let Some(first) = scene.reached_by(&turn).into_iter().next() else {
        return Ok(Vec::new());
    };

    let read = read_transcript(scene, &turn, &first.store);
    let is_read = read.is_some();
    let (said, rest) = read.unwrap_or_default();
    // No hook sees an answer in a dialog, and not every one a message that is typed meanwhile.
    if event.subagent.is_none() && said.persons_texts().any(|text| text::is_private(text)) {
        make_private(scene, &mut turn)?;
    }
    let mut end = End {
        turn: turn.prompt.turn.clone(),
        part: part_name(scene, &turn),
        subagent: event.subagent.is_some(),
        time: Some(time),
        early: told.early.or(said.early_end),
        model: event.model.clone().or(said.model.clone()),
        usage: told.usage.or(said.usage()),
        ..End::default()
    };
    if end.usage == said.usage() {
        end.cost = said.cost().for_storing();
    }
    if !turn.is_forgotten {
        let redactor = scene.redactor();
        end.heard = is_read.then(|| Heard::of(&said, rest, &redactor));
        if !end.subagent {
            end.reply = said
                .reply(told.reply.as_deref())
                .map(|reply| redactor.redact(&reply));
            end.typed = typed_prompt(scene, &turn, &said).map(|typed| redactor.redact(typed));
        }
    }
    scene.append_everywhere(&turn, Entry::End(end))
}

/// Closes what the session leaves open, and removes its turn from the user's state folder.
pub(super) fn end_session(scene: &mut Scene<'_>) -> Result<Reached> {
    let session = &scene.event.session;
    let shelves = scene.shelves();
    let Some(last) = shelves.load(scene.speaker()) else {
        shelves.clear(session)?;
        return Ok(Vec::new());
    };
    let closed = window::end_leftovers(scene, &last, Leftover::Forgotten)
        .and_then(|()| window::end_background(scene, &last, None));
    shelves.clear(session)?;
    presence::mark_ended(session).and(closed)?;
    scene.append_everywhere(&last, Entry::Left(last.prompt.turn.clone()))
}

/// What tells this part of `turn` from its others. A subagent may be given several tasks.
fn part_name(scene: &Scene<'_>, turn: &Current) -> String {
    match (&scene.event.subagent, &scene.event.turn) {
        (Some(subagent), Some(task)) => format!("{subagent} {task}"),
        (Some(subagent), None) => subagent.clone(),
        (None, _) => turn.part.clone().unwrap_or_default(),
    }
}

/// What the person typed to start `turn`, where that is not what the hook gave.
fn typed_prompt<'a>(scene: &Scene<'_>, turn: &Current, said: &'a Said) -> Option<&'a str> {
    let is_first_part = turn.transcript == turn.prompt.transcript;
    if is_first_part && said.is_resumed {
        // An earlier session has scheduled the message, and the model wrote it.
        return Some("");
    }
    let is_other = scene.agent.habits().expands_prompts || turn.prompt.text.is_empty();
    said.prompt.as_deref().filter(|_| is_first_part && is_other)
}

/// Reads what the turn, or the subagent, has just written, and where the rest of that will be.
/// What goes wrong is logged in `store`, and costs the turn only what its hooks lack.
fn read_transcript(
    scene: &Scene<'_>,
    turn: &Current,
    store: &Store,
) -> Option<(Said, Option<Place>)> {
    let Scene { agent, event, .. } = *scene;
    let place = match (&event.transcript, &turn.transcript) {
        (None, _) if event.subagent.is_some() => return None,
        (named, Some(known))
            if event.subagent.is_none()
                && named.as_ref().is_none_or(|path| *path == known.path) =>
        {
            known.clone()
        }
        (Some(path), _) => Place::at_start(path.clone(), event.turn.clone()),
        (None, _) => return None,
    };
    let read = if event.subagent.is_some() {
        place.read_subagent(agent).map(|said| (said, None))
    } else {
        place.await_end(agent).and_then(|()| place.read(agent))
    };
    let (said, rest) = read
        .inspect_err(|error| log_error(Some(store), agent.name(), error))
        .ok()?;
    for tool in &said.unknown_tools {
        let warning =
            format!("the edit tool `{tool}` is not known, and its lines were not recorded");
        log_once(store, agent.name(), &warning);
    }
    Some((said, rest))
}
