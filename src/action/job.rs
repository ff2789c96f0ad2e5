//! The Action's side of a job: its inputs, its outputs and its log.

use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Result, anyhow};

use crate::base::files;
use crate::base::platform::{env_path, variable};

/// A line for the job's log.
pub enum Remark {
    /// Says what was done.
    Done(String),
    /// Says what was not done, and why.
    Warning(String),
}

/// Gathers the remarks of one run.
#[derive(Default)]
pub(super) struct Job {
    pub remarks: Vec<Remark>,
}

impl Job {
    pub(super) fn done(&mut self, text: impl Into<String>) {
        self.remarks.push(Remark::Done(text.into()));
    }

    pub(super) fn warn(&mut self, text: impl Into<String>) {
        self.remarks.push(Remark::Warning(text.into()));
    }
}

/// Reads the Action's input `name`, in any case, or returns `default` if it is not given.
pub(super) fn input<T: FromStr<Err: Display>>(name: &str, default: T) -> Result<T> {
    let Some(text) = variable(&format!("INPUT_{}", name.to_uppercase())) else {
        return Ok(default);
    };
    text.to_lowercase()
        .parse()
        .map_err(|why| anyhow!("the input `{name}` is `{text}`: {why}"))
}

/// Sets the Action's output `name`, for the job's later steps.
pub(super) fn set_output(name: &str, value: &str) -> Result<()> {
    let Some(file) = env_path("GITHUB_OUTPUT") else {
        return Ok(());
    };
    // The line that ends a value must not be in it, and no text holds its own hash.
    let end = blake3::hash(value.as_bytes());
    let entry = format!("{name}<<{end}\n{}\n{end}", value.trim_end_matches('\n'));
    files::append_lines(&file, entry.as_bytes())
}
