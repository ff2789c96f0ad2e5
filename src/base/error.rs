//! The two things that an error can carry besides its causes: a way out, and "the caller typed it
//! wrong".

use std::fmt;

/// What to do about an error. Attach it with [`anyhow::Context`].
#[derive(Debug)]
pub struct Hint(String);

/// Makes a [`Hint`].
pub fn hint(text: impl Into<String>) -> Hint {
    Hint(text.into())
}

impl Hint {
    /// What to do.
    pub fn text(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hint: {}", self.0)
    }
}

/// A wrong command line, which exits with 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Returns the chain of causes on one line, without hints.
pub fn causes(error: &anyhow::Error) -> String {
    let mut parts: Vec<String> = error.chain().map(ToString::to_string).collect();
    parts.retain(|part| !part.starts_with("hint: "));
    parts.dedup();
    parts.join(": ")
}

/// For a failure that the caller can do without: logs the `consequence` with its cause, and goes
/// on with `None`.
pub fn or_warn<T>(result: Result<T, impl Into<anyhow::Error>>, consequence: &str) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(error) => {
            log::warn!("{consequence}: {}", causes(&error.into()));
            None
        }
    }
}
