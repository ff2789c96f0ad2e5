//! What every layer needs and none owns: errors, the log, the clock, JSON, files, HTTP, wording and
//! the operating system.

pub mod clock;
pub mod diagnostics;
pub mod error;
pub mod files;
#[cfg(feature = "full")]
pub mod http;
pub mod json;
#[cfg(feature = "full")]
pub mod loopback;
pub mod platform;
pub mod process;
pub mod wait;
pub mod words;
