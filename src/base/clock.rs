//! The program's one clock.
//!
//! Rules that depend on the time take it as an argument, and their callers read it here. A test of
//! the whole program passes its own time in through [`SHIFT_VARIABLE`], and need not sleep.

use std::sync::LazyLock;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

use super::platform;

/// Names the variable that sets the clock forward, or back, by a whole number of seconds.
const SHIFT_VARIABLE: &str = "AGENTNOTE_CLOCK_SHIFT";

static SHIFT: LazyLock<SignedDuration> = LazyLock::new(read_shift);

/// Returns the present time.
#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn now() -> Timestamp {
    let real = Timestamp::now();
    real.checked_add(*SHIFT).unwrap_or(real)
}

/// Returns `time` as file systems tell it. Their clock is never shifted.
pub fn to_file_time(time: Timestamp) -> SystemTime {
    let real = time.checked_sub(*SHIFT).unwrap_or(time);
    SystemTime::UNIX_EPOCH + real.as_duration().unsigned_abs()
}

fn read_shift() -> SignedDuration {
    let Some(text) = platform::variable(SHIFT_VARIABLE) else {
        return SignedDuration::ZERO;
    };
    match text.parse() {
        Ok(seconds) => SignedDuration::from_secs(seconds),
        Err(error) => {
            log::warn!("{SHIFT_VARIABLE} is ignored: {error}");
            SignedDuration::ZERO
        }
    }
}
