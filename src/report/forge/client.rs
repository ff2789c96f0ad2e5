//! The forges' REST APIs.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use ureq::http::{self, HeaderMap};

use super::{Forge, Kind, host};
use crate::base::clock;
use crate::base::error::{self, hint};
use crate::base::json::{self, Value};
use crate::base::words::one_line;

const TRIES: u32 = 4;
/// A limit that lasts longer is reported, and not waited for.
const MAX_WAIT: Duration = Duration::from_secs(120);
const MAX_PAGES: usize = 500;
const MAX_RESPONSE: u64 = 128 << 20;

/// The token may not do this.
#[derive(Debug)]
pub struct Refused;

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the token has no permission")
    }
}

/// There is no such thing, or the token may not see it.
#[derive(Debug)]
struct NotFound;

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the forge does not find it")
    }
}

/// A failure that may pass, after the wait that the forge asks for if it does.
#[derive(Debug)]
struct Passing(Option<Duration>);

impl fmt::Display for Passing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(wait) => write!(f, "the forge limits requests for {} s", wait.as_secs()),
            None => f.write_str("the forge is not answering properly"),
        }
    }
}

pub struct Client<'a> {
    forge: &'a Forge,
    token: String,
    agent: ureq::Agent,
}

impl<'a> Client<'a> {
    pub(super) fn new(forge: &'a Forge, token: String) -> Self {
        Client {
            forge,
            token,
            agent: crate::base::http::client(),
        }
    }

    /// Replaces a description by what `edit` makes of it.
    pub fn edit_description(
        &self,
        number: u64,
        edit: impl Fn(&str) -> Result<String>,
    ) -> Result<()> {
        let (collection, field) = self.pick(("pulls", "body"), ("merge_requests", "description"));
        let url = self.url(&format!("{collection}/{number}"));
        // The author may write while we wait, so each try starts from the text as it is then.
        retrying(|| {
            let old = json::text(&self.read(&url)?.0[field]).unwrap_or_default();
            let new = edit(&old)?;
            (new != old)
                .then(|| self.send(self.pick("PATCH", "PUT"), &url, Some(json!({field: new}))))
                .transpose()
        })
        .map(drop)
    }

    /// Whether the repository puts a pull request's description in the message of its squash or its
    /// merge.
    pub fn commits_descriptions(&self) -> Result<bool> {
        let settings = match self.read(&format!("{}/{}", self.forge.api, self.forge.project)) {
            // A token may be let to write a description, and not to read the settings.
            Err(error) if error.is::<Refused>() || error.is::<NotFound>() => {
                log::debug!(
                    "the repository's settings are not known: {}",
                    error::causes(&error)
                );
                return Ok(false);
            }
            settings => settings?.0,
        };
        let (fields, mark) = self.pick(
            (
                ["squash_merge_commit_message", "merge_commit_message"],
                "PR_BODY",
            ),
            (
                ["squash_commit_template", "merge_commit_template"],
                "%{description}",
            ),
        );
        Ok(fields.iter().any(|field| {
            settings[field]
                .as_str()
                .is_some_and(|form| form.contains(mark))
        }))
    }

    /// Updates our comment that starts with `mark`, or adds one. Anyone can write the mark, so the
    /// author counts too.
    pub fn put_comment(&self, number: u64, mark: &str, body: &str) -> Result<()> {
        let list = self.pick(
            format!("issues/{number}/comments"),
            format!("merge_requests/{number}/notes"),
        );
        // A job's token belongs to a bot, and may not ask who it is.
        let me = match self.read(&format!("{}/user", self.forge.api)) {
            Err(error) if error.is::<Refused>() => None,
            user => Some(user?.0["id"].clone()),
        };
        let is_ours = |comment: &Value| {
            let author = &comment[self.pick("user", "author")];
            comment["body"]
                .as_str()
                .is_some_and(|text| text.starts_with(mark))
                && me
                    .as_ref()
                    .map_or(author["type"] == "Bot", |me| author["id"] == *me)
        };
        // A request that failed may have added the comment all the same, so each try looks for it
        // again.
        retrying(|| match self.list(&list)?.into_iter().find(is_ours) {
            Some(ours) if ours["body"].as_str().map(str::trim_end) == Some(body.trim_end()) => {
                Ok(())
            }
            Some(ours) => {
                let url = self.url(&format!(
                    "{}/{}",
                    self.pick("issues/comments", &list),
                    ours["id"]
                ));
                self.send(self.pick("PATCH", "PUT"), &url, Some(json!({"body": body})))
                    .map(drop)
            }
            None => self
                .send("POST", &self.url(&list), Some(json!({"body": body})))
                .map(drop),
        })
    }

    /// Reads something of the repository's.
    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.read(&self.url(path))?.0)
    }

    /// Reads every page of one of its lists.
    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut url = self.url(path) + "?per_page=100";
        for _ in 0..MAX_PAGES {
            let (page, headers) = self.read(&url)?;
            items.extend_from_slice(json::items(&page));
            let next = header(&headers, "link")
                .split(',')
                .find(|link| link.contains("rel=\"next\""));
            let Some((next, _)) = next.and_then(|link| link.split_once('<')?.1.split_once('>'))
            else {
                return Ok(items);
            };
            url = next.to_owned();
        }
        bail!("{path} has over {MAX_PAGES} pages")
    }

    fn pick<T>(&self, github: T, gitlab: T) -> T {
        if self.forge.kind == Kind::GitHub {
            github
        } else {
            gitlab
        }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.forge.api, self.forge.project)
    }

    fn read(&self, url: &str) -> Result<(Value, HeaderMap)> {
        retrying(|| self.send("GET", url, None))
    }

    /// One request. Redirects, as from a repository that was renamed, are followed here: the token
    /// must stay home.
    fn send(&self, method: &str, url: &str, body: Option<Value>) -> Result<(Value, HeaderMap)> {
        let api = &self.forge.api;
        let mut url = url.to_owned();
        let origin = format!(
            "{}://{}/",
            api.split(':').next().unwrap_or_default(),
            host(api)
        );
        for _ in 0..5 {
            ensure!(
                url.starts_with(&origin),
                "the forge points to another host, {}",
                host(&url)
            );
            let (name, token) = self.pick(
                ("authorization", format!("Bearer {}", self.token)),
                ("private-token", self.token.clone()),
            );
            let request = http::Request::builder()
                .method(method)
                .uri(&url)
                .header(name, token)
                .header(
                    "accept",
                    self.pick("application/vnd.github+json", "application/json"),
                )
                .header("content-type", "application/json")
                .body(body.as_ref().map(Value::to_string).unwrap_or_default())?;
            let failed = || {
                format!(
                    "{method} {} failed",
                    url.split('?').next().unwrap_or_default()
                )
            };
            let exchange = || {
                let (head, mut body) = self
                    .agent
                    .run(
                        self.agent
                            .configure_request(request)
                            .max_redirects(0)
                            .build(),
                    )?
                    .into_parts();
                Ok((body.with_config().limit(MAX_RESPONSE).read_to_vec()?, head))
            };
            let (bytes, head) = exchange().map_err(unreached).with_context(failed)?;
            if head.status.is_redirection() {
                url = header(&head.headers, "location").to_owned();
                continue;
            }
            return answer(head.status.as_u16(), head.headers, &bytes).with_context(failed);
        }
        bail!("the forge redirects in a circle")
    }
}

fn unreached(error: ureq::Error) -> anyhow::Error {
    if error.to_string().contains("certificate") {
        return anyhow!(error).context(hint(
            "add its authority to the system's store, or name it in SSL_CERT_FILE",
        ));
    }
    anyhow!(error).context(Passing(None))
}

fn answer(status: u16, headers: HeaderMap, bytes: &[u8]) -> Result<(Value, HeaderMap)> {
    let parsed = json::parse::<Value>(bytes);
    if status < 300 {
        return Ok((parsed.context("the answer is not JSON")?, headers));
    }
    let said = parsed
        .ok()
        .and_then(|body| json::text(&body["message"]))
        .unwrap_or_default();
    let error = anyhow!("HTTP {status} {}", one_line(&said, 200));
    let number = |name| header(&headers, name).parse::<u64>().ok();
    let until_reset = || {
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        Some(
            reset
                .saturating_sub(clock::now().as_second() as u64)
                .saturating_add(1),
        )
    };
    let is_limit = status == 429 || said.to_lowercase().contains("rate limit");
    let wait = number("retry-after")
        .or_else(until_reset)
        .or(is_limit.then_some(60))
        .map(Duration::from_secs);
    Err(match status {
        403 | 429 if wait.is_some() => error.context(Passing(wait)),
        403 => error.context(Refused),
        401 => error.context(hint("the token is wrong, or has expired")),
        404 => error.context(NotFound).context(hint(
            "check the number, and that the token can see the repository",
        )),
        500.. => error.context(Passing(wait)),
        _ => error,
    })
}

fn retrying<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        let error = match work() {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        let Some(Passing(asked)) = error.downcast_ref() else {
            return Err(error);
        };
        let wait = asked.unwrap_or(Duration::from_millis(500 << tries));
        tries += 1;
        // A plain error, so that a caller that retries too does not multiply the tries.
        ensure!(
            tries < TRIES && wait <= MAX_WAIT,
            "{}",
            error::causes(&error)
        );
        std::thread::sleep(wait);
    }
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> &'h str {
    headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}
