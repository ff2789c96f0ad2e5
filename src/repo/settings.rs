//! Git's config, for commands that also run outside a repository.

use std::str::FromStr;

use anyhow::{Result, bail};

use super::Repo;
use crate::base::error::or_warn;

/// The `agentnote.*` keys of a repository's config, or else of the user's own.
#[derive(Clone, Default)]
pub struct Settings(gix::config::File);

/// A kind of value that a setting can have.
pub trait Setting: FromStr {
    /// How it is written.
    const FORM: &str;
}

impl Setting for String {
    const FORM: &str = "text";
}

impl Setting for f64 {
    const FORM: &str = "a number with no unit";
}

impl Setting for u64 {
    const FORM: &str = "a whole number with no unit";
}

impl Setting for usize {
    const FORM: &str = u64::FORM;
}

impl Settings {
    /// Reads the settings that hold in `repo`, or outside any repository.
    pub fn of(repo: Option<&Repo>) -> Self {
        if let Some(repo) = repo {
            return Settings(repo.inner.config_snapshot().plumbing().clone());
        }
        let globals = gix::config::File::from_globals();
        Settings(or_warn(globals, "your git config is not used").unwrap_or_default())
    }

    /// The value of `agentnote.NAME`, if it is set.
    pub fn get<T: Setting>(&self, name: &str) -> Result<Option<T>> {
        let key = format!("agentnote.{name}");
        let Some(text) = self.0.string(key.as_str()) else {
            return Ok(None);
        };
        match text.to_string().trim().parse() {
            Ok(value) => Ok(Some(value)),
            Err(_) => bail!(
                "the setting `{key}` cannot be `{text}`: it must be {}",
                T::FORM
            ),
        }
    }

    /// Whether `agentnote.NAME` is not set to false.
    pub fn is_on(&self, name: &str) -> bool {
        !matches!(
            self.0.boolean(format!("agentnote.{name}").as_str()),
            Ok(Some(false))
        )
    }
}
