//! Waiting for something that another process holds. Every retry goes through here, so that a hook
//! can put one limit on all of them.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// How many more microseconds this process may spend waiting.
static ALLOWANCE: AtomicU64 = AtomicU64::new(u64::MAX);

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Lets this process wait no longer than `total`, in all its waits together.
pub fn limit_to(total: Duration) {
    ALLOWANCE.store(total.as_micros() as u64, Ordering::Relaxed);
}

/// One wait.
pub struct Patience {
    started: Instant,
    longest: Duration,
}

impl Patience {
    /// Starts a wait of at most `longest`.
    pub fn new(longest: Duration) -> Self {
        Patience {
            started: Instant::now(),
            longest,
        }
    }

    /// Sleeps until it is worth trying again. Returns false, at once, if it is time to give up.
    ///
    /// The pauses grow with the wait: what is not free after a second is seldom free a millisecond
    /// later.
    pub fn pause(&self) -> bool {
        let waited = self.started.elapsed();
        let allowed = Duration::from_micros(ALLOWANCE.load(Ordering::Relaxed));
        if waited > self.longest || allowed.is_zero() {
            return false;
        }
        let pause = (waited / 16)
            .clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            .min(allowed);
        let asleep = Instant::now();
        std::thread::sleep(pause);
        limit_to(allowed.saturating_sub(asleep.elapsed()));
        true
    }
}

/// The error of a wait that was given up. Nothing is lost by it: the work is done by a later run.
#[derive(Debug)]
pub struct Busy;

impl fmt::Display for Busy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("another git-agentnote is still at work here")
    }
}

impl std::error::Error for Busy {}
