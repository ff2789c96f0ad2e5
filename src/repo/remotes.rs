//! Remotes, and the places that their URLs stand for.

use std::fmt;
use std::path::Path;

use bstr::ByteSlice;
use gix::remote::Direction;
use gix::url::Scheme;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::base::files;

/// The place of a repository, however it is reached: `example.com/team/app` for both
/// `git@example.com:team/app.git` and `https://example.com/team/app`.
///
/// It holds no user and no password. A repository on this machine has its absolute path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address(String);

impl Address {
    /// The address of `url`. A relative path counts from `base`.
    fn of(url: &str, base: &Path) -> Self {
        let Ok(parsed) = gix::url::parse(url.as_bytes().as_bstr()) else {
            return Address(url.rsplit('@').next().unwrap_or(url).to_owned());
        };
        let path = parsed.path.to_str_lossy();
        if parsed.scheme == Scheme::File {
            return Address(
                files::resolve(&base.join(&*path))
                    .to_string_lossy()
                    .into_owned(),
            );
        }
        let host = parsed.host().unwrap_or_default().to_lowercase();
        let path = path.trim_matches('/').trim_end_matches(".git");
        match parsed.port {
            None | Some(22 | 80 | 443) => Address(format!("{host}/{path}")),
            Some(port) => Address(format!("{host}:{port}/{path}")),
        }
    }

    /// The address as git config holds it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Repo {
    /// The names of the remotes.
    pub fn remotes(&self) -> Vec<String> {
        self.inner
            .remote_names()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    /// The address of a URL that git has already rewritten by `insteadOf`.
    pub fn address_of(&self, url: &str) -> Address {
        Address::of(url, self.root().unwrap_or(&self.git_dir))
    }

    /// The URL that git fetches from when it is given `remote`, a name or a URL.
    pub fn fetch_url(&self, remote: &str) -> String {
        self.rewritten_url(remote, Direction::Fetch)
    }

    /// The first URL that git pushes to when it is given `remote`, a name or a URL.
    pub fn push_url(&self, remote: &str) -> String {
        self.rewritten_url(remote, Direction::Push)
    }

    /// Whether one push to the remote called `name` goes to several URLs.
    pub fn pushes_to_several(&self, name: &str) -> bool {
        let push_urls = self.config_values(&format!("remote.{name}.pushurl"));
        if push_urls.is_empty() {
            return self.config_values(&format!("remote.{name}.url")).len() > 1;
        }
        push_urls.len() > 1
    }

    /// The remote that a plain `git push` of the present branch goes to, if the settings name one.
    pub fn push_remote(&self) -> Option<String> {
        let branch = self.branch()?;
        self.config(&format!("branch.{branch}.pushRemote"))
            .or_else(|| self.config("remote.pushDefault"))
            .or_else(|| self.config(&format!("branch.{branch}.remote")))
            .filter(|remote| remote != ".")
    }

    fn rewritten_url(&self, remote: &str, direction: Direction) -> String {
        let found = match self.inner.try_find_remote(remote) {
            Some(named) => named.ok(),
            None => self.inner.remote_at(remote).ok(),
        };
        // What gix cannot read as a URL may be one for a helper, and is given to git as it is.
        match found.as_ref().and_then(|found| found.url(direction)) {
            Some(url) => url.to_bstring().to_string(),
            None => self
                .config(&format!("remote.{remote}.url"))
                .unwrap_or_else(|| remote.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(url: &str) -> String {
        Address::of(url, Path::new("")).0
    }

    #[test]
    fn all_ways_to_reach_a_repository_have_one_address() {
        for url in [
            "git@example.com:team/app.git",
            "ssh://git@example.com:22/team/app",
            "https://ada:secret@Example.com/team/app.git/",
        ] {
            assert_eq!(address(url), "example.com/team/app", "{url}");
        }
    }

    #[test]
    fn another_port_is_another_place() {
        assert_eq!(
            address("https://example.com:8443/team/app"),
            "example.com:8443/team/app"
        );
    }
}
