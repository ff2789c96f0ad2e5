//! GitHub and GitLab: which one keeps the repository, the addresses of its pages, and its tokens.

mod client;

use std::process::{Command, Stdio};
use std::str::FromStr;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) use self::client::{Client, Refused};
use crate::base::error::hint;
use crate::base::platform::variable;
use crate::capture;
use crate::repo::{Oid, Repo};
use crate::sync::Remote;

/// Where in a pull request a report goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// Below the author's text.
    Description,
    /// In a comment of its own.
    Comment,
}

impl FromStr for Output {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "description" => Ok(Output::Description),
            "comment" => Ok(Output::Comment),
            _ => Err("it must be description or comment"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    GitHub,
    GitLab,
}

/// A repository on a forge.
pub struct Forge {
    kind: Kind,
    /// Its page.
    web: String,
    /// The root of the API.
    api: String,
    /// Its path below that.
    project: String,
    /// Whether a token that names no host is meant for this one. A host's name alone does not say
    /// so.
    is_trusted: bool,
}

impl Forge {
    /// The forge that runs this job, or else that of the team's remote.
    pub fn of(repo: &Repo) -> Result<Self> {
        Self::of_job()
            .or_else(|| Self::of_remote(repo))
            .context("cannot tell which forge keeps this repository")
            .context(hint("run `git config agentnote.forge github`, or `gitlab`"))
    }

    fn of_job() -> Option<Self> {
        let github = || {
            let name = variable("GITHUB_REPOSITORY")?;
            let web = format!("{}/{name}", variable("GITHUB_SERVER_URL")?);
            Some((
                Kind::GitHub,
                web,
                variable("GITHUB_API_URL")?,
                format!("repos/{name}"),
            ))
        };
        let gitlab = || {
            let id =
                variable("CI_MERGE_REQUEST_PROJECT_ID").or_else(|| variable("CI_PROJECT_ID"))?;
            let web =
                variable("CI_MERGE_REQUEST_PROJECT_URL").or_else(|| variable("CI_PROJECT_URL"))?;
            Some((
                Kind::GitLab,
                web,
                variable("CI_API_V4_URL")?,
                format!("projects/{id}"),
            ))
        };
        let (kind, web, api, project) = github().or_else(gitlab)?;
        Some(Forge {
            kind,
            web,
            api: api.trim_end_matches('/').to_owned(),
            project,
            is_trusted: true,
        })
    }

    fn of_remote(repo: &Repo) -> Option<Self> {
        let (origin, path) =
            repo.remote_site(&Remote::home(repo, &capture::config(repo).ok()?)?)?;
        let host = host(&origin);
        let named = repo.config("agentnote.forge");
        let kind = match named.as_deref().unwrap_or(host).to_lowercase() {
            name if name.contains("github") || name.ends_with(".ghe.com") => Kind::GitHub,
            name if name.contains("gitlab") => Kind::GitLab,
            _ => return None,
        };
        let (api, project) = match kind {
            Kind::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                (format!("https://api.{host}"), format!("repos/{path}"))
            }
            Kind::GitHub => (format!("{origin}/api/v3"), format!("repos/{path}")),
            Kind::GitLab => (
                format!("{origin}/api/v4"),
                format!("projects/{}", utf8_percent_encode(&path, NON_ALPHANUMERIC)),
            ),
        };
        let is_chosen = |name| variable(name).is_some_and(|chosen| self::host(&chosen) == host);
        let is_trusted = named.is_some()
            || matches!(host, "github.com" | "gitlab.com")
            || ["GH_HOST", "GITLAB_HOST"].into_iter().any(is_chosen);
        Some(Forge {
            kind,
            web: format!("{origin}/{path}"),
            api,
            project,
            is_trusted,
        })
    }

    /// The characters that a description or a comment may have. With no forge, GitHub's limit is
    /// the one to keep.
    pub fn limit_of(forge: Option<&Self>) -> usize {
        if forge.is_some_and(|forge| forge.kind == Kind::GitLab) {
            1_000_000
        } else {
            65_536
        }
    }

    pub fn limit(&self) -> usize {
        Self::limit_of(Some(self))
    }

    /// The page that shows `what` in a view such as `commit`.
    pub fn page(&self, view: &str, what: &str) -> String {
        format!(
            "{}/{}{view}/{what}",
            self.web,
            if self.kind == Kind::GitLab { "-/" } else { "" }
        )
    }

    /// The page of a pull request.
    pub fn pull_page(&self, number: u64) -> String {
        self.page(
            if self.kind == Kind::GitLab {
                "merge_requests"
            } else {
                "pull"
            },
            &number.to_string(),
        )
    }

    /// `plain` keeps a Markdown file from being rendered, which would lose its lines.
    pub fn file_page(&self, commit: Oid, escaped_path: &str, lines: Option<(u32, u32)>) -> String {
        let plain = if escaped_path.ends_with(".md") {
            "?plain=1"
        } else {
            ""
        };
        let mark = if self.kind == Kind::GitHub { "L" } else { "" };
        let anchor = lines.map(|(start, end)| format!("{plain}#L{start}-{mark}{end}"));
        self.page(
            "blob",
            &format!("{commit}/{escaped_path}{}", anchor.unwrap_or_default()),
        )
    }

    pub fn client(&self) -> Result<Client<'_>> {
        let host = host(&self.web);
        let (general, enterprise): (&[&str], &[&str]) = match self.kind {
            Kind::GitHub => (
                &["GH_TOKEN", "GITHUB_TOKEN"],
                &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
            ),
            Kind::GitLab => (&["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN"], &[]),
        };
        let mut names = enterprise
            .iter()
            .filter(|_| host != "github.com")
            .chain(general.iter().filter(|_| self.is_trusted));
        let from_gh = || {
            let mut gh = Command::new("gh");
            let printed = gh
                .args(["auth", "token", "--hostname", host])
                .stdin(Stdio::null())
                .output()
                .ok()?;
            Some(String::from_utf8(printed.stdout).ok()?.trim().to_owned())
                .filter(|_| printed.status.success())
        };
        let token = names
            .find_map(|name| variable(name))
            .or_else(|| (self.kind == Kind::GitHub).then(from_gh)?);
        let how = match (self.kind, self.is_trusted) {
            (Kind::GitHub, true) => "set GITHUB_TOKEN, or run `gh auth login`",
            (Kind::GitHub, false) => "set GH_ENTERPRISE_TOKEN, or run `gh auth login`",
            (Kind::GitLab, true) => {
                "set GITLAB_TOKEN to a token with the `api` scope; CI_JOB_TOKEN cannot write"
            }
            (Kind::GitLab, false) => {
                "set GITLAB_TOKEN, and run `git config agentnote.forge gitlab` to trust this host with it"
            }
        };
        Ok(Client::new(
            self,
            token
                .with_context(|| format!("there is no token for {host}"))
                .context(hint(how))?,
        ))
    }
}

fn host(url: &str) -> &str {
    url.split_once("://")
        .map_or(url, |(_, rest)| rest)
        .split('/')
        .next()
        .unwrap_or_default()
}
