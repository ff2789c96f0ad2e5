//! Shows that work goes on, once it has taken a second.

use std::cell::Cell;
use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::base::words::grouped;

/// Runs `work`. On a terminal, says meanwhile `what` is being done and for how long.
pub(super) fn during<T>(what: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        // Without a thread there is no progress, and the work is done all the same.
        _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            let started = Instant::now();
            let mut shown = 0;
            while waiting.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                let line = format!("{what}: {} s", started.elapsed().as_secs());
                shown = line.len();
                _ = write!(std::io::stderr(), "\r{line}");
            }
            if shown > 0 {
                _ = write!(std::io::stderr(), "\r{:shown$}\r", "");
            }
        });
        let _done = done;
        work()
    })
}

/// Runs `work`, which says how far it is. A terminal shows that on one line, and a log now and
/// then.
#[cfg(feature = "full")]
pub(super) fn counted<T>(work: impl FnOnce(&crate::memory::Progress<'_>) -> T) -> T {
    let is_terminal = std::io::stderr().is_terminal();
    let shown = Cell::new(Instant::now());
    let width = Cell::new(0);
    let done = work(&|what, done, all| {
        if shown.get().elapsed() > Duration::from_millis(if is_terminal { 200 } else { 2_000 }) {
            let line = format!(
                "{what}: {} of {}",
                grouped(done as u64),
                grouped(all as u64)
            );
            width.set(width.get().max(line.len()));
            _ = write!(
                std::io::stderr(),
                "{line:0$}{1}",
                width.get(),
                if is_terminal { '\r' } else { '\n' }
            );
            shown.set(Instant::now());
        }
    });
    if is_terminal && width.get() > 0 {
        _ = write!(std::io::stderr(), "{:1$}\r", "", width.get());
    }
    done
}
