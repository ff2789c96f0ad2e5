//! Runs lookups on threads of their own, so that no history, however long, holds up the editor.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow};

use super::lookup::{Findings, Lookup};
use crate::repo::Interrupt;

/// Each lane runs one lookup at a time, which bounds the memory. There are two, so that a hover
/// does not wait for a whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    FewLines,
    WholeFile,
}

/// A lookup that is under way.
pub(super) struct Running {
    lane: Lane,
    /// The buffer that it is for.
    pub uri: String,
    interrupt: Interrupt,
    /// Whether a journal has changed since it started. That is no reason to stop it: a journal
    /// changes every few seconds while an agent works, and leaves most lines alone.
    pub has_missed_evidence: bool,
}

/// The lookups that are under way.
#[derive(Default)]
pub(super) struct Lookups {
    running: Vec<Running>,
}

impl Lookups {
    pub(super) fn is_free(&self, lane: Lane) -> bool {
        self.running.iter().all(|running| running.lane != lane)
    }

    /// Starts `lookup`. Its thread calls `deliver` when it has ended, for whatever reason.
    pub(super) fn start(
        &mut self,
        lane: Lane,
        uri: &str,
        lookup: Lookup,
        deliver: impl FnOnce(Findings) + Send + 'static,
    ) -> Result<()> {
        let interrupt = lookup.interrupt.clone();
        spawn(move || {
            let findings = guarded(|| lookup.run()).unwrap_or_else(|error| {
                let error = error.context(format!("cannot explain {}", lookup.place.path));
                lookup.silence(vec![error])
            });
            deliver(findings);
        })?;
        self.running.push(Running {
            lane,
            uri: uri.to_owned(),
            interrupt,
            has_missed_evidence: false,
        });
        Ok(())
    }

    /// Frees `lane`, whose lookup has ended. Returns that, unless it was cancelled.
    pub(super) fn finish(&mut self, lane: Lane) -> Option<Running> {
        let index = self
            .running
            .iter()
            .position(|running| running.lane == lane)?;
        let running = self.running.remove(index);
        if running.interrupt.is_set() {
            log::debug!("a lookup in {} was cancelled", running.uri);
            return None;
        }
        Some(running)
    }

    /// Stops the lookups for the buffer at `uri`.
    pub(super) fn cancel(&self, uri: &str) {
        for running in self.running.iter().filter(|running| running.uri == uri) {
            running.interrupt.set();
        }
    }

    /// Says that a journal of the buffer at `uri` has changed.
    pub(super) fn outdate_evidence(&mut self, uri: &str) {
        for running in &mut self.running {
            running.has_missed_evidence |= running.uri == uri;
        }
    }
}

/// Runs `work` on a new thread.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = std::thread::Builder::new().spawn(work);
    started.map(drop).context("cannot start a thread")
}

/// Runs `work`, and turns a panic into an error. Otherwise its request would wait for ever.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| {
        Err(anyhow!(
            "the program has a bug, which its standard error shows"
        ))
    })
}
