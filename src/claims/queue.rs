//! Puts what is new in all journals in the order in which it happened.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::fold::Event;
use crate::agents::SessionId;
use crate::capture::{Edit, Entry};
use crate::repo::RepoPath;

/// Events that are in the journals and not yet in the ledger, oldest first.
pub struct Queue(VecDeque<Event>);

/// The events of one journal, as they are read.
pub(super) struct Journal {
    session: SessionId,
    events: Vec<Event>,
}

impl Journal {
    pub(super) fn new(session: SessionId) -> Self {
        Journal {
            session,
            events: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, entry: Entry) {
        if entry.ends_turn() {
            self.events.push(Event::TurnEnd(entry.turn().clone()));
        } else if let Entry::Edit(edit) = entry {
            self.events
                .push(Event::Edit(self.session.clone(), Box::new(edit)));
        }
    }
}

impl Queue {
    /// Merges `journals`.
    ///
    /// Edits from transcripts have only a time, so the order is by time. But a clock can be set
    /// back, so each time is first raised to that of any edit which is known to be earlier: by its
    /// `sequence`, or by its place in the same journal.
    pub(super) fn new(mut journals: Vec<Journal>) -> Self {
        let mut counted: Vec<&mut Edit> = Vec::new();
        for event in journals.iter_mut().flat_map(|journal| &mut journal.events) {
            if let Event::Edit(_, edit) = event
                && edit.sequence.is_some()
            {
                counted.push(edit);
            }
        }
        counted.sort_by_key(|edit| edit.sequence);
        let mut raised = foldhash::HashMap::default();
        let mut latest = Timestamp::MIN;
        for edit in counted {
            latest = latest.max(edit.time);
            raised.insert(edit.sequence, latest);
        }

        let mut timed = Vec::new();
        for journal in journals {
            let mut place = (Timestamp::MIN, None);
            for event in journal.events {
                if let Event::Edit(_, edit) = &event {
                    let time = raised.get(&edit.sequence).copied().unwrap_or(edit.time);
                    place = place.max((time, edit.sequence));
                }
                timed.push((place, event));
            }
        }
        timed.sort_by_key(|(place, _)| *place);
        Queue(timed.into_iter().map(|(_, event)| event).collect())
    }

    /// The files that its edits are about.
    pub(super) fn paths(&self) -> Vec<&RepoPath> {
        let mut paths = Vec::new();
        for event in &self.0 {
            if let Event::Edit(_, edit) = event {
                paths.push(&edit.path);
                paths.extend(edit.moved_from.iter().chain(&edit.copied_from));
            }
        }
        paths
    }

    /// Takes the events before the first edit that `is_later`.
    pub(super) fn take_until(&mut self, is_later: impl Fn(&Edit) -> bool) -> Vec<Event> {
        let first_later = self
            .0
            .iter()
            .position(|event| matches!(event, Event::Edit(_, edit) if is_later(edit)));
        self.0
            .drain(..first_later.unwrap_or(self.0.len()))
            .collect()
    }
}
