//! Where the notes of a push go, and how far that place is trusted.

use std::fmt;

use anyhow::{Context, Result, anyhow};

use crate::base::error::hint;
use crate::config::Config;
use crate::note::{LOCAL_REF, fetch_refspec, remote_of, tracking_ref};
use crate::repo::{Oid, Repo};

/// The remote that keeps the notes of some code.
#[derive(Debug)]
pub struct Remote {
    /// Its name, or a URL.
    pub address: String,
    /// The ref that its notes are fetched to.
    pub tracking: String,
    /// The name of the remote that keeps the code. As a rule it is the same one.
    pub(super) code: Option<String>,
    /// Whether it is the team's own. Any other gets the user's own prompts only.
    pub(super) is_home: bool,
    /// Whether the settings let notes be pushed there.
    pub may_push: bool,
}

impl Remote {
    /// The remote for code that goes to `named`, a remote or a URL, or else to the usual one.
    pub fn of(repo: &Repo, config: &Config, named: Option<&str>) -> Result<Self> {
        let remotes = repo.remotes();
        let has_url = |name: &&String, url: &str| {
            repo.config(&format!("remote.{name}.url")).as_deref() == Some(url)
        };
        let by_name = |named: &str| {
            remotes
                .iter()
                .find(|name| *name == named || has_url(name, named))
                .cloned()
        };
        let home = Self::home(repo, config);
        let target = named.map(str::to_owned).or(home.clone());
        let target = target
            .context("this repository has no remote")
            .context(hint("add one with `git remote add`"))?;
        let code = by_name(&target);
        let may_push = code
            .as_ref()
            .and_then(|name| repo.config_flag(&format!("agentnote.{name}.push")))
            .unwrap_or(config.push);

        let mut own_name = None;
        let (address, is_home) = match (&config.remote, &code) {
            (Some(kept), _) if kept.contains([':', '/', '\\']) => {
                (by_name(kept).unwrap_or(kept.clone()), true)
            }
            (Some(kept), _) => {
                let missing = || {
                    anyhow!(
                        "the settings keep notes in the remote `{kept}`, and there is none of that name"
                    )
                };
                (
                    by_name(kept)
                        .ok_or_else(missing)
                        .context(hint(format!("add it with `git remote add {kept} URL`")))?,
                    true,
                )
            }
            (None, Some(name)) => match push_address(repo, name) {
                Ok(address) => {
                    own_name = Some(name.clone());
                    (
                        address,
                        home.as_ref() == Some(name) || is_set_up(repo, name),
                    )
                }
                Err(elsewhere) => (elsewhere, false),
            },
            (None, None) => (target, false),
        };
        let name = own_name
            .or_else(|| remotes.contains(&address).then(|| address.clone()))
            .unwrap_or_else(|| format!("url-{}", &blake3::hash(address.as_bytes()).to_hex()[..12]));
        Ok(Remote {
            tracking: tracking_ref(&name),
            address,
            code,
            is_home,
            may_push,
        })
    }

    /// The remote that keeps the team's code: the one that `init` set up, or else the only one, or
    /// else `origin`.
    pub fn home(repo: &Repo, config: &Config) -> Option<String> {
        let mut remotes = repo.remotes();
        remotes.retain(|name| config.remote.as_ref() != Some(name));
        let only = remotes.first().filter(|_| remotes.len() == 1);
        let origin = remotes.iter().find(|name| *name == "origin");
        let found = remotes.iter().find(|name| is_set_up(repo, name)).or(origin);
        // With one remote that `init` never saw, nobody has said that it is the team's; but there
        // is no other.
        found.or(only).cloned().or_else(|| config.remote.clone())
    }

    /// Whether `git fetch` brings its notes.
    pub fn is_fetched(&self, repo: &Repo) -> bool {
        is_set_up(repo, remote_of(&self.tracking))
    }

    /// The commits that the remote of the code is known to have.
    pub(super) fn known_tips(&self, repo: &Repo) -> Result<Vec<Oid>> {
        let branches = self
            .code
            .as_ref()
            .map(|name| repo.refs(&format!("refs/remotes/{name}/")))
            .transpose()?;
        Ok(branches.into_iter().flatten().map(|(_, tip)| tip).collect())
    }

    pub(super) fn refspec(&self) -> String {
        format!("+{LOCAL_REF}*:{}*", self.tracking)
    }
}

/// A URL is shown without its user and password.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.address.rsplit('@').next().unwrap_or_default())
    }
}

fn is_set_up(repo: &Repo, remote: &str) -> bool {
    repo.config_values(&format!("remote.{remote}.fetch"))
        .iter()
        .any(|spec| *spec == fetch_refspec(remote))
}

/// What to push to, to reach the place that `remote` fetches from and no mirror of it. If the
/// remote only pushes to another place, which is then another remote, the error is that one's URL.
fn push_address(repo: &Repo, remote: &str) -> Result<String, String> {
    let [urls, push_urls] = ["url", "pushurl"].map(|key| {
        repo.config_values(&format!("remote.{remote}.{key}"))
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    });
    let is_own = |url: &&String| {
        urls.first()
            .is_some_and(|fetched| is_same_place(url, fetched))
    };
    let targets = if push_urls.is_empty() {
        &urls
    } else {
        &push_urls
    };
    match targets.iter().find(is_own) {
        Some(url) if targets.len() > 1 => Ok(url.clone()),
        None if !targets.is_empty() => Err(targets[0].clone()),
        _ => Ok(remote.to_owned()),
    }
}

/// Whether two URLs differ only in how they reach one repository, as those for HTTPS and SSH do.
fn is_same_place(a: &str, b: &str) -> bool {
    let place = |url: &str| {
        let rest = url
            .rsplit("://")
            .next()
            .and_then(|rest| rest.rsplit('@').next())
            .unwrap_or(url);
        rest.trim_end_matches('/')
            .trim_end_matches(".git")
            .replace(':', "/")
    };
    place(a) == place(b)
}
