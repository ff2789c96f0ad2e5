//! Git's config, for commands that also run outside a repository.

use std::str::FromStr;

use anyhow::{Result, anyhow};

use super::Repo;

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
    /// Reads them.
    pub fn of(repo: Option<&Repo>) -> Self {
        let of_repo = repo.map(|repo| repo.inner.config_snapshot().plumbing().clone());
        Settings(
            of_repo
                .or_else(|| gix::config::File::from_globals().ok())
                .unwrap_or_default(),
        )
    }

    /// The value of `agentnote.NAME`, if it is set.
    pub fn get<T: Setting>(&self, name: &str) -> Result<Option<T>> {
        let key = format!("agentnote.{name}");
        let parse = |text: String| {
            text.trim().parse().map_err(|_| {
                anyhow!(
                    "the setting `{key}` cannot be `{text}`: it must be {}",
                    T::FORM
                )
            })
        };
        self.0
            .string(key.as_str())
            .map(|value| parse(value.to_string()))
            .transpose()
    }

    /// Whether `agentnote.NAME` is not set to false.
    pub fn is_on(&self, name: &str) -> bool {
        !matches!(
            self.0.boolean(format!("agentnote.{name}").as_str()),
            Ok(Some(false))
        )
    }
}
