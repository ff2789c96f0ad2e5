//! The result of one of `doctor`'s checks.

use anyhow::Result;
use serde::Serialize;

use crate::base::error::{self, Hint};

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The link holds.
    Ok,
    /// It holds in part, or we cannot tell.
    Warn,
    /// Something is not being recorded or shared.
    Fail,
}

/// What a check found.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// How it ended.
    pub level: Level,
    /// What is so.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Finding {
    pub(super) fn ok(message: impl Into<String>) -> Self {
        Finding {
            level: Level::Ok,
            message: message.into(),
            fix: None,
        }
    }

    pub(super) fn warn(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Finding {
            level: Level::Warn,
            message: message.into(),
            fix: Some(fix.into()),
        }
    }

    pub(super) fn fail(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Finding {
            level: Level::Fail,
            ..Finding::warn(message, fix)
        }
    }
}

/// A finding, and what it is about.
#[derive(Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: &'static str,
    /// What was found.
    #[serde(flatten)]
    pub finding: Finding,
}

impl Check {
    /// A check that could not be made has failed, and the others go on.
    pub(super) fn new(name: &'static str, result: Result<Finding>) -> Self {
        let finding = result.unwrap_or_else(|error| {
            let hint = error.downcast_ref::<Hint>();
            Finding {
                level: Level::Fail,
                message: error::causes(&error),
                fix: hint.map(|hint| hint.text().to_owned()),
            }
        });
        Check { name, finding }
    }
}
