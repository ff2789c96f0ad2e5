//! Serves the dashboard on loopback. It only reads.

use std::net::SocketAddr;
use std::sync::mpsc;

use anyhow::Result;

use super::{ASSETS, SCRIPT, Site, script};
use crate::base::json::Value;
use crate::base::{error, loopback};
use crate::repo::Repo;

/// Serves `repo` until the process ends, and says where once it is `ready`. `live` makes the piece
/// of that name.
pub fn serve(
    repo: &Repo,
    port: u16,
    ready: impl FnOnce(SocketAddr) -> Result<()>,
    mut live: impl FnMut() -> Result<Value>,
) -> Result<()> {
    let state = || anyhow::Ok((repo.head()?, repo.refs("refs/notes/")?));
    let mut seen = state()?;
    let mut site = Site::private(repo)?;
    let (sender, requests) = mpsc::channel();
    ready(loopback::listen(port, move |request| {
        _ = sender.send(request);
    })?)?;
    for request in requests {
        let path = Some(request.path().trim_start_matches('/'))
            .filter(|path| !path.is_empty())
            .unwrap_or("index.html")
            .to_owned();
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
