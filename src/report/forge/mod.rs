//! GitHub and GitLab: which one keeps the repository, the addresses of its pages, and its tokens.
//!
//! A [`Forge`] is found from a job's variables or from a remote's URL, with no request. Its
//! [`Client`] knows what to ask the API for, and [`connection`] sends the requests.

mod client;
mod connection;

use std::ops::RangeInclusive;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) use self::client::Client;
use self::connection::Connection;
pub(super) use self::connection::Refused;
use crate::base::error::hint;
use crate::base::platform::variable;
use crate::capture;
use crate::repo::{Oid, Repo};
use crate::sync::Remote;

/// How many characters a description or a comment may have on GitHub.
const GITHUB_LIMIT: usize = 65_536;
/// How many it may have on GitLab.
const GITLAB_LIMIT: usize = 1_000_000;

/// The software that a forge runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    GitHub,
    GitLab,
}

impl Kind {
    /// Tells the kind from the name of a host, or from the value of `agentnote.forge`.
    fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        if name.contains("github") || name.ends_with(".ghe.com") {
            Some(Kind::GitHub)
        } else if name.contains("gitlab") {
            Some(Kind::GitLab)
        } else {
            None
        }
    }
}

/// A repository on a forge.
pub struct Forge {
    kind: Kind,
    /// The URL of the repository's page.
    web: String,
    /// The URL of the API's root, with no slash at its end.
    api: String,
    /// The repository's path below that root, such as `repos/OWNER/NAME`.
    project: String,
    /// Whether a token that names no host is meant for this one. A host's name alone does not say
    /// so: anyone can have `github` in theirs.
    is_trusted: bool,
}

impl Forge {
    /// Finds the forge that runs this job, or else that of the team's remote.
    pub fn of(repo: &Repo) -> Result<Self> {
        Self::of_github_job()
            .or_else(Self::of_gitlab_job)
            .or_else(|| Self::of_remote(repo))
            .context("cannot tell which forge keeps this repository")
            .context(hint("run `git config agentnote.forge github`, or `gitlab`"))
    }

    fn of_github_job() -> Option<Self> {
        let name = variable("GITHUB_REPOSITORY")?;
        Some(Forge {
            kind: Kind::GitHub,
            web: format!("{}/{name}", variable("GITHUB_SERVER_URL")?),
            api: variable("GITHUB_API_URL")?.trim_end_matches('/').to_owned(),
            project: format!("repos/{name}"),
            is_trusted: true,
        })
    }

    fn of_gitlab_job() -> Option<Self> {
        // A job may run in a fork, while its merge request is in the project that it goes into.
        let id = variable("CI_MERGE_REQUEST_PROJECT_ID").or_else(|| variable("CI_PROJECT_ID"))?;
        let web =
            variable("CI_MERGE_REQUEST_PROJECT_URL").or_else(|| variable("CI_PROJECT_URL"))?;
        Some(Forge {
            kind: Kind::GitLab,
            web,
            api: variable("CI_API_V4_URL")?.trim_end_matches('/').to_owned(),
            project: format!("projects/{id}"),
            is_trusted: true,
        })
    }

    fn of_remote(repo: &Repo) -> Option<Self> {
        let config = match capture::config(repo) {
            Ok(config) => config,
            Err(error) => {
                log::warn!("the team's remote is not known: {error:#}");
                return None;
            }
        };
        let (origin, path) = repo.remote_site(&Remote::home(repo, &config)?)?;
        let host = host_of(&origin);
        let configured = repo.config("agentnote.forge");
        let kind = Kind::named(configured.as_deref().unwrap_or(host))?;
        let api = match kind {
            Kind::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                format!("https://api.{host}")
            }
            Kind::GitHub => format!("{origin}/api/v3"),
            Kind::GitLab => format!("{origin}/api/v4"),
        };
        let project = match kind {
            Kind::GitHub => format!("repos/{path}"),
            Kind::GitLab => format!("projects/{}", utf8_percent_encode(&path, NON_ALPHANUMERIC)),
        };
        let is_trusted = configured.is_some()
            || matches!(host, "github.com" | "gitlab.com")
            || variable_names_host("GH_HOST", host)
            || variable_names_host("GITLAB_HOST", host);
        Some(Forge {
            kind,
            web: format!("{origin}/{path}"),
            api,
            project,
            is_trusted,
        })
    }

    /// Returns how many characters a description or a comment may have. With no forge, it is the
    /// lower of the two limits.
    pub fn limit_of(forge: Option<&Self>) -> usize {
        forge.map_or(GITHUB_LIMIT, Forge::limit)
    }

    /// Returns how many characters a description or a comment may have.
    pub fn limit(&self) -> usize {
        match self.kind {
            Kind::GitHub => GITHUB_LIMIT,
            Kind::GitLab => GITLAB_LIMIT,
        }
    }

    /// Returns the URL of the page that shows `what` in a `view` such as `commit`.
    pub fn page(&self, view: &str, what: &str) -> String {
        match self.kind {
            Kind::GitHub => format!("{}/{view}/{what}", self.web),
            Kind::GitLab => format!("{}/-/{view}/{what}", self.web),
        }
    }

    /// Returns the URL of a pull request's page.
    pub fn pull_page(&self, number: u64) -> String {
        let view = match self.kind {
            Kind::GitHub => "pull",
            Kind::GitLab => "merge_requests",
        };
        self.page(view, &number.to_string())
    }

    /// Returns the URL of a file in `commit`, with `lines` marked. Those count from 1.
    pub fn file_page(
        &self,
        commit: Oid,
        escaped_path: &str,
        lines: Option<RangeInclusive<u32>>,
    ) -> String {
        let mut page = self.page("blob", &format!("{commit}/{escaped_path}"));
        let Some(lines) = lines else {
            return page;
        };
        // A Markdown file that is rendered has no lines.
        if escaped_path.ends_with(".md") {
            page += "?plain=1";
        }
        let (first, last) = lines.into_inner();
        match self.kind {
            Kind::GitHub => format!("{page}#L{first}-L{last}"),
            Kind::GitLab => format!("{page}#L{first}-{last}"),
        }
    }

    /// Returns a client for the forge's API. It is an error if there is no token.
    pub fn client(&self) -> Result<Client<'_>> {
        let token = self
            .token()
            .with_context(|| format!("there is no token for {}", host_of(&self.web)))
            .context(hint(self.how_to_give_token()))?;
        let connection = match self.kind {
            Kind::GitHub => Connection::to_github(&self.api, &token),
            Kind::GitLab => Connection::to_gitlab(&self.api, &token),
        };
        Ok(Client::new(self, connection))
    }

    /// Finds a token that is meant for this host.
    fn token(&self) -> Option<String> {
        let host = host_of(&self.web);
        let mut names = Vec::new();
        if self.kind == Kind::GitHub && host != "github.com" {
            names.extend(["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]);
        }
        if self.is_trusted {
            match self.kind {
                Kind::GitHub => names.extend(["GH_TOKEN", "GITHUB_TOKEN"]),
                Kind::GitLab => names.extend(["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN"]),
            }
        }
        if let Some(token) = names.into_iter().find_map(variable) {
            return Some(token);
        }
        match self.kind {
            Kind::GitHub => token_from_gh(host),
            Kind::GitLab => None,
        }
    }

    fn how_to_give_token(&self) -> &'static str {
        match self.kind {
            Kind::GitHub if self.is_trusted => "set GITHUB_TOKEN, or run `gh auth login`",
            Kind::GitHub => "set GH_ENTERPRISE_TOKEN, or run `gh auth login`",
            Kind::GitLab if self.is_trusted => {
                "set GITLAB_TOKEN to a token with the `api` scope; CI_JOB_TOKEN cannot write"
            }
            Kind::GitLab => {
                "set GITLAB_TOKEN, and run `git config agentnote.forge gitlab` to trust this host with it"
            }
        }
    }
}

/// Asks GitHub's own command for the token that it is logged in to `host` with.
fn token_from_gh(host: &str) -> Option<String> {
    let ran = Command::new("gh")
        .args(["auth", "token", "--hostname", host])
        .stdin(Stdio::null())
        .output();
    let output = match ran {
        Ok(output) => output,
        Err(error) => {
            log::debug!("cannot ask gh for a token: {error}");
            return None;
        }
    };
    match std::str::from_utf8(&output.stdout) {
        Ok(token) if output.status.success() => Some(token.trim().to_owned()),
        _ => {
            log::debug!("gh gives no token for {host}: {}", output.status);
            None
        }
    }
}

fn variable_names_host(name: &str, host: &str) -> bool {
    variable(name).is_some_and(|value| host_of(&value) == host)
}

/// Returns the host in `url`, with its port. `url` may lack a scheme.
fn host_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_scheme, rest)| rest);
    rest.split_once('/').map_or(rest, |(host, _path)| host)
}
