//! The settings that hold for whatever leaves the machine.

use anyhow::Result;
use bstr::BString;

use super::policy::Policy;
use super::remote::Remote;
use crate::base::platform;
use crate::config::{Config, TEAM_FILE};
use crate::redact::Redactor;
use crate::repo::Repo;

/// The settings in force, made no less private than the team's on its default branch.
///
/// A push sends the notes of every branch, and the one that is checked out may be older than the
/// team's file.
pub struct Sharing {
    /// The settings.
    pub config: Config,
    redactor: Redactor,
}

impl Sharing {
    /// Reads those of `repo`.
    pub fn of(repo: &Repo) -> Result<Self> {
        Self::with(repo, |key| repo.config_values(key))
    }

    /// The same, if git config had the values that `git` gives.
    pub fn with(repo: &Repo, git: impl Fn(&str) -> Vec<BString>) -> Result<Self> {
        let here = repo.root_file(TEAM_FILE)?;
        let home = Remote::home(repo, &Config::load(here.as_deref(), None, &git)?);
        let agreed = match repo.default_branch(home.as_deref()) {
            Some(tip) => repo.committed_file(tip, TEAM_FILE)?,
            None => None,
        };
        let mut config = Config::load(here.as_deref(), agreed.as_deref(), &git)?;
        config.check_git_keys(&repo.config_keys());
        for reason in &config.misspelt {
            log::debug!("no text leaves: {reason}");
        }
        let redactor = Redactor::new(platform::home().as_deref()).with_patterns(&config.redact)?;
        Ok(Sharing { config, redactor })
    }

    /// What they let leave.
    pub fn policy(&self) -> Policy<'_> {
        Policy {
            share: self.config.share,
            talk: self.config.talk,
            redactor: &self.redactor,
            imported: false,
            memories: self.config.misspelt.is_empty(),
        }
    }
}
