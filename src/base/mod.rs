//! What every layer needs and none owns: errors, JSON, files, HTTP, wording and the operating
//! system.

pub mod error;
pub mod files;
pub mod http;
pub mod json;
pub mod loopback;
pub mod platform;
pub mod process;
pub mod words;
