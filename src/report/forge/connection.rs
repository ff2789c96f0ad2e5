//! Sends requests to a forge, keeps the token on its host, and tries again after a failure that may
//! pass.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ureq::http::{HeaderMap, Request, Response};

use super::host_of;
use crate::base::clock;
use crate::base::error::{self, hint};
use crate::base::json::{self, Value};
use crate::base::words::one_line;

const MAX_TRIES: u32 = 4;
/// The wait after the first failure, unless the forge asks for another. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// The wait after a limit on requests that does not say when it ends.
const LIMIT_WAIT: Duration = Duration::from_secs(60);
/// A limit that lasts longer is reported, and not waited for.
const MAX_WAIT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 5;
const MAX_RESPONSE_BYTES: u64 = 128 << 20;

/// Marks the error of a request that the token may not make.
#[derive(Debug)]
pub struct Refused;

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the token has no permission")
    }
}

/// Marks the error of a request for something that does not exist, or that the token may not see.
#[derive(Debug)]
pub(super) struct NotFound;

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the forge does not find it")
    }
}

/// Marks a failure that may pass, and so is worth another try.
#[derive(Debug)]
struct Transient {
    /// How long the forge asks us to wait, if it does.
    wait: Option<Duration>,
}

impl fmt::Display for Transient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.wait {
            Some(wait) => write!(f, "the forge limits requests for {} s", wait.as_secs()),
            None => f.write_str("the forge is not answering properly"),
        }
    }
}

/// The answer to a request that succeeded.
pub(super) struct Answer {
    pub body: Value,
    /// The URL of the next page, if this is a page of a list and not the last.
    pub next_page: Option<String>,
}

/// The means to send requests, with a token, to one host.
pub(super) struct Connection {
    agent: ureq::Agent,
    /// The scheme and the host that each URL must start with, such as `https://api.github.com/`.
    origin: String,
    /// The name of the header that carries the token.
    token_header: &'static str,
    /// The value of that header.
    credentials: String,
    /// The media type that is asked for.
    accept: &'static str,
}

impl Connection {
    pub(super) fn to_github(api: &str, token: &str) -> Self {
        Connection {
            agent: crate::base::http::client(),
            origin: origin_of(api),
            token_header: "authorization",
            credentials: format!("Bearer {token}"),
            accept: "application/vnd.github+json",
        }
    }

    pub(super) fn to_gitlab(api: &str, token: &str) -> Self {
        Connection {
            agent: crate::base::http::client(),
            origin: origin_of(api),
            token_header: "private-token",
            credentials: token.to_owned(),
            accept: "application/json",
        }
    }

    /// Reads `url`, with retries.
    pub(super) fn get(&self, url: &str) -> Result<Answer> {
        retrying(|| self.request("GET", url, ""))
    }

    /// Sends a change, once. To try again safely, the caller must first read what is there now.
    pub(super) fn send(&self, method: &str, url: &str, change: &Value) -> Result<()> {
        self.request(method, url, &change.to_string())?;
        Ok(())
    }

    /// Makes a request. Redirects, as from a repository that was renamed, are followed here, so
    /// that the token goes to no other host.
    fn request(&self, method: &str, url: &str, body: &str) -> Result<Answer> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            ensure!(
                url.starts_with(&self.origin),
                "the forge points to another host, {}",
                host_of(&url)
            );
            let request = Request::builder()
                .method(method)
                .uri(&url)
                .header(self.token_header, &self.credentials)
                .header("accept", self.accept)
                .header("content-type", "application/json")
                .body(body)?;
            let without_query = url.split_once('?').map_or(url.as_str(), |(start, _)| start);
            let failed = format!("{method} {without_query} failed");
            let response = self
                .exchange(request)
                .map_err(unreachable_error)
                .with_context(|| failed.clone())?;
            if !response.status().is_redirection() {
                return read_answer(&response).context(failed);
            }
            url = header(response.headers(), "location").to_owned();
        }
        bail!("the forge redirects in a circle")
    }

    fn exchange(&self, request: Request<&str>) -> Result<Response<Vec<u8>>, ureq::Error> {
        let request = self
            .agent
            .configure_request(request)
            .max_redirects(0)
            .build();
        let (head, mut body) = self.agent.run(request)?.into_parts();
        let bytes = body.with_config().limit(MAX_RESPONSE_BYTES).read_to_vec()?;
        Ok(Response::from_parts(head, bytes))
    }
}

/// Runs `work`, and runs it again after each failure that may pass, a few times at most.
pub(super) fn retrying<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        let error = match work() {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        let Some(transient) = error.downcast_ref::<Transient>() else {
            return Err(error);
        };
        let wait = transient.wait.unwrap_or(FIRST_WAIT * 2u32.pow(tries));
        tries += 1;
        if tries >= MAX_TRIES || wait > MAX_WAIT {
            // A plain error, so that a caller that retries too does not multiply the tries.
            bail!("{}", error::causes(&error));
        }
        std::thread::sleep(wait);
    }
}

fn origin_of(url: &str) -> String {
    let scheme = url.split_once(':').map_or(url, |(scheme, _)| scheme);
    format!("{scheme}://{}/", host_of(url))
}

/// Returns the error for a request that got no answer.
fn unreachable_error(error: ureq::Error) -> anyhow::Error {
    // A certificate that is not trusted now will not be in a second.
    if error.to_string().contains("certificate") {
        return anyhow!(error).context(hint(
            "add its authority to the system's store, or name it in SSL_CERT_FILE",
        ));
    }
    anyhow!(error).context(Transient { wait: None })
}

fn read_answer(response: &Response<Vec<u8>>) -> Result<Answer> {
    if response.status().as_u16() >= 300 {
        return Err(status_error(response));
    }
    Ok(Answer {
        body: json::parse(response.body()).context("the answer is not JSON")?,
        next_page: next_page(response.headers()).map(str::to_owned),
    })
}

/// Reads a header such as `link: <URL>; rel="next", <URL>; rel="last"`.
fn next_page(headers: &HeaderMap) -> Option<&str> {
    let link = header(headers, "link")
        .split(',')
        .find(|link| link.contains("rel=\"next\""))?;
    let (_, rest) = link.split_once('<')?;
    let (url, _) = rest.split_once('>')?;
    Some(url)
}

/// Returns the error for a response that is no success, marked by what a caller can do about it.
fn status_error(response: &Response<Vec<u8>>) -> anyhow::Error {
    let status = response.status().as_u16();
    // A proxy's page of HTML has no message, and then the status alone must do.
    let message = match json::parse::<Value>(response.body()) {
        Ok(body) => json::text(&body["message"]).unwrap_or_default(),
        Err(_) => String::new(),
    };
    let mut wait = requested_wait(response.headers());
    if wait.is_none() && (status == 429 || message.to_lowercase().contains("rate limit")) {
        wait = Some(LIMIT_WAIT);
    }
    let error = anyhow!("HTTP {status} {}", one_line(&message, 200));
    match status {
        // GitHub answers 403 to a limit on requests as well as to a lack of permission.
        403 | 429 if wait.is_some() => error.context(Transient { wait }),
        403 => error.context(Refused),
        401 => error.context(hint("the token is wrong, or has expired")),
        404 => error.context(NotFound).context(hint(
            "check the number, and that the token can see the repository",
        )),
        500.. => error.context(Transient { wait }),
        _ => error,
    }
}

/// Returns how long `headers` ask us to wait before the next request.
fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    if let Some(seconds) = header_number(headers, "retry-after") {
        return Some(Duration::from_secs(seconds));
    }
    if header_number(headers, "x-ratelimit-remaining") != Some(0) {
        return None;
    }
    let reset = header_number(headers, "x-ratelimit-reset")?;
    let seconds = reset.saturating_sub(clock::now().as_second() as u64);
    // Both times are in whole seconds, so one more is sure to be past the reset.
    Some(Duration::from_secs(seconds.saturating_add(1)))
}

/// Returns the value of a header. It is empty if the header is missing, or is not text.
fn header<'h>(headers: &'h HeaderMap, name: &str) -> &'h str {
    match headers.get(name) {
        Some(value) => value.to_str().unwrap_or(""),
        None => "",
    }
}

fn header_number(headers: &HeaderMap, name: &str) -> Option<u64> {
    header(headers, name).parse().ok()
}
