//! Serves the dashboard on loopback. It only reads.

use std::sync::mpsc;

use anyhow::Result;

use super::{ASSETS, SCRIPT, Site, script};
use crate::base::json::Value;
use crate::base::{error, loopback};
use crate::repo::Repo;

/// Serves `repo` until the process ends, and gives its URL to `ready`. `live` makes the piece of
/// that name.
///
/// Other users of the machine can reach the port, so every path starts with a secret.
pub fn serve(
    repo: &Repo,
    port: u16,
    ready: impl FnOnce(&str) -> Result<()>,
    mut live: impl FnMut() -> Result<Value>,
) -> Result<()> {
    let state = || anyhow::Ok((repo.head()?, repo.refs("refs/notes/")?));
    let mut seen = state()?;
    let mut site = Site::private(repo)?;
    let (sender, requests) = mpsc::channel();
    let address = loopback::listen(port, move |request| {
        // The receiver is gone only while the process ends.
        _ = sender.send(request);
    })?;
    let secret = new_secret()?;
    ready(&format!("http://{address}/{secret}/"))?;
    for request in requests {
        let Some(path) = path_below(&secret, request.path()).map(str::to_owned) else {
            request.refuse(
                403,
                "Open the whole URL that `git agentnote dashboard` printed.",
            );
            continue;
        };
        if !matches!(request.method(), "GET" | "HEAD") {
            request.refuse(405, "The dashboard only reads.");
        } else if let Some((_, kind, text)) = ASSETS.iter().find(|(name, ..)| *name == path) {
            request.respond(200, kind, *text);
        } else {
            let name = path
                .strip_prefix("data/")
                .and_then(|name| name.strip_suffix(".js"))
                .unwrap_or_default();
            let mut piece = || {
                // Loading the page again shows new commits.
                if name == "index" && state()? != seen {
                    (seen, site) = (state()?, Site::private(repo)?);
                }
                if name == "live" {
                    live().map(Some)
                } else {
                    site.piece(repo, name)
                }
            };
            match piece() {
                Ok(Some(piece)) => request.respond(200, SCRIPT, script(name, &piece)),
                Ok(None) => request.refuse(404, "There is no such page."),
                Err(error) => request.refuse(500, &error::causes(&error)),
            }
        }
    }
    Ok(())
}

fn new_secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("cannot make a secret: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// The file that a request for `path` asks for, if that starts with `secret`.
fn path_below<'a>(secret: &str, path: &'a str) -> Option<&'a str> {
    let (given, rest) = path.strip_prefix('/')?.split_once('/')?;
    // Hashes are compared in constant time.
    if blake3::hash(given.as_bytes()) != blake3::hash(secret.as_bytes()) {
        return None;
    }
    Some(if rest.is_empty() { "index.html" } else { rest })
}
