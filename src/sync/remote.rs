//! Where the notes of a push go, and how far that place is trusted.

use std::fmt;

use anyhow::{Context, Result};

use crate::base::error::hint;
use crate::capture::Store;
use crate::config::{self, Config};
use crate::note::{fetch_refspec, remote_of, tracking_ref};
use crate::repo::{Address, Repo};

/// The git config key with each address that `init` has set up.
pub const TEAM_ADDRESS_KEY: &str = "agentnote.teamAddress";
/// The git config key with each other address that the person has let their text go to.
const TRUSTED_ADDRESS_KEY: &str = "agentnote.trustedAddress";

/// Whose text an address gets. It goes by address and never by name: `git remote set-url` makes
/// another remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Everyone's, and the team's memories. `init` set it up.
    Team,
    /// The person's own, since they said so. A teammate has not.
    Own,
    /// Nobody's. It learns which lines of the person's commits an agent wrote.
    Stranger,
}

/// A repository that git can reach.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// What to give to git: a remote's name if that reaches this repository alone, and else a URL.
    pub target: String,
    /// The place.
    pub address: Address,
    /// The remote that fetches from that place, if one does.
    pub name: Option<String>,
}

impl Endpoint {
    /// The repository at `url`, which was reached through `named`, a remote or a URL.
    fn at(repo: &Repo, named: &str, url: &str) -> Self {
        let address = repo.address_of(url);
        let mut names = repo.remotes();
        names.retain(|name| repo.address_of(&repo.fetch_url(name)) == address);
        let name = names
            .iter()
            .find(|name| *name == named)
            .or(names.first())
            .cloned();
        // A name brings the remote's own settings along, such as its proxy.
        let reaches_it_alone = name.as_deref() == Some(named)
            && !repo.pushes_to_several(named)
            && repo.address_of(&repo.push_url(named)) == address;
        let target = if reaches_it_alone { named } else { url };
        Endpoint {
            target: target.to_owned(),
            address,
            name,
        }
    }
}

/// The two ends of a push: where the code goes, and where its notes do. As a rule they are the
/// same.
#[derive(Debug)]
pub struct Remote {
    /// Where the code goes.
    pub code: Endpoint,
    /// Where the notes go.
    pub notes: Endpoint,
    /// The ref that the notes there are fetched to.
    pub tracking: String,
    /// Whose text goes there.
    pub trust: Trust,
    /// Whether the settings let notes be pushed there at all.
    pub may_push: bool,
}

impl Remote {
    /// The remote for code that goes to `named`, a remote or a URL, or else to the team's.
    pub fn of(repo: &Repo, config: &Config, named: Option<&str>) -> Result<Self> {
        let named = named
            .map(str::to_owned)
            .or_else(|| Self::home(repo, config));
        let named = named
            .context("this repository has no remote")
            .context(hint("add one with `git remote add`"))?;
        let url = if repo.pushes_to_several(&named) {
            repo.fetch_url(&named)
        } else {
            repo.push_url(&named)
        };
        Self::at(repo, config, &named, &url)
    }

    /// The remote for code that `git push NAMED` sends to `url`.
    pub fn at(repo: &Repo, config: &Config, named: &str, url: &str) -> Result<Self> {
        let code = Endpoint::at(repo, named, url);
        let notes = match &config.remote {
            Some(kept) => kept_notes(repo, kept)?,
            None => code.clone(),
        };
        let mut may_push = config.push;
        for name in [code.name.as_deref(), Some(named)].into_iter().flatten() {
            let key = format!("agentnote.{name}.push");
            if let Some(value) = repo.config_values(&key).pop() {
                may_push = config::git_boolean(&key, value)?;
            }
        }
        let tracking = match &notes.name {
            Some(name) => tracking_ref(name),
            None => tracking_ref(&format!(
                "url-{}",
                &blake3::hash(notes.target.as_bytes()).to_hex()[..12]
            )),
        };
        let trust = trust_in(repo, config, &code, &notes);
        log::debug!(
            "{} has trust {trust:?}, and `push` is {may_push}",
            code.address
        );
        Ok(Remote {
            code,
            notes,
            tracking,
            trust,
            may_push,
        })
    }

    /// The remote that keeps the team's code: the one that `init` set up, or else `origin`, or else
    /// the only one.
    pub fn home(repo: &Repo, config: &Config) -> Option<String> {
        let mut remotes = repo.remotes();
        remotes.retain(|name| config.remote.as_ref() != Some(name));
        if let Some(name) = remotes.iter().find(|name| fetches_notes(repo, name)) {
            return Some(name.clone());
        }
        if remotes.len() == 1 {
            return remotes.pop();
        }
        remotes
            .into_iter()
            .find(|name| name == "origin")
            .or_else(|| config.remote.clone())
    }

    /// Whether `git fetch` brings its notes.
    pub fn is_fetched(&self, repo: &Repo) -> bool {
        fetches_notes(repo, remote_of(&self.tracking))
    }

    /// Lets the person's own text go there from now on.
    pub fn remember_trust(&self, repo: &Repo) -> Result<()> {
        add_address(repo, TRUSTED_ADDRESS_KEY, &self.code.address)
    }

    /// Writes down the team's address in a clone whose `init` did not, so that a later `set-url` is
    /// noticed.
    pub fn pin_team_address(&self, repo: &Repo) -> Result<()> {
        let is_unpinned =
            Store::if_enabled(repo).is_some() && repo.config_values(TEAM_ADDRESS_KEY).is_empty();
        if self.trust == Trust::Team && is_unpinned {
            add_address(repo, TEAM_ADDRESS_KEY, &self.code.address)?;
        }
        Ok(())
    }

    /// The command with which the person lets their text go there.
    pub fn trust_command(&self) -> String {
        let target = self.code.name.as_ref().unwrap_or(&self.code.target);
        format!("git agentnote sync --trust {}", shell_words::quote(target))
    }
}

/// The name of the remote that gets the notes, or else its address. A URL may hold a password.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            self.notes
                .name
                .as_deref()
                .unwrap_or(self.notes.address.as_str()),
        )
    }
}

/// The repository that the `remote` setting names.
fn kept_notes(repo: &Repo, kept: &str) -> Result<Endpoint> {
    let is_url = kept.contains([':', '/', '\\']);
    if !is_url && !repo.remotes().iter().any(|name| name == kept) {
        let cause = anyhow::anyhow!(
            "the settings keep notes in the remote `{kept}`, and there is none of that name"
        );
        return Err(cause.context(hint(format!("add it with `git remote add {kept} URL`"))));
    }
    Ok(Endpoint::at(repo, kept, &repo.fetch_url(kept)))
}

/// It is the address of the code that counts, also where notes are kept elsewhere: the prompts of a
/// private fork's commits are not the team's.
fn trust_in(repo: &Repo, config: &Config, code: &Endpoint, notes: &Endpoint) -> Trust {
    let keeps_notes = config.remote.is_some() && code.address == notes.address;
    if keeps_notes || is_teams(repo, config, code) {
        Trust::Team
    } else if lists(repo, TRUSTED_ADDRESS_KEY, &code.address) {
        Trust::Own
    } else {
        Trust::Stranger
    }
}

fn is_teams(repo: &Repo, config: &Config, code: &Endpoint) -> bool {
    if !repo.config_values(TEAM_ADDRESS_KEY).is_empty() {
        return lists(repo, TEAM_ADDRESS_KEY, &code.address);
    }
    let Some(name) = &code.name else { return false };
    // All that `init` of 0.1.0 left to tell the team's remote by is our refspec.
    let was_set_up = match &config.remote {
        Some(kept) => {
            fetches_notes(repo, kept) && Remote::home(repo, config).as_ref() == Some(name)
        }
        None => fetches_notes(repo, name),
    };
    // Where hooks record nothing, as in a job of CI, the notes came from that remote.
    let only_relays =
        Store::if_enabled(repo).is_none() && Remote::home(repo, config).as_ref() == Some(name);
    was_set_up || only_relays
}

fn lists(repo: &Repo, key: &str, address: &Address) -> bool {
    repo.config_values(key)
        .iter()
        .any(|listed| listed == address.as_str())
}

fn add_address(repo: &Repo, key: &str, address: &Address) -> Result<()> {
    repo.git(["config", "--local", "--add", key, address.as_str()])
        .output()?;
    Ok(())
}

fn fetches_notes(repo: &Repo, remote: &str) -> bool {
    let refspecs = repo.config_values(&format!("remote.{remote}.fetch"));
    refspecs
        .iter()
        .any(|refspec| *refspec == fetch_refspec(remote))
}
