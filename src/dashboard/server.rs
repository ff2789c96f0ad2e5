//! Serves the dashboard on loopback. It only reads.

use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use serde_json::json;

use super::address::Address;
use super::assets::{self, SCRIPT};
use super::piece::{self, Piece};
use super::site::Site;
use super::{evolution, live, overview};
use crate::base::error;
use crate::base::json::Value;
use crate::base::loopback::{self, Request};
use crate::capture::{Store, digest};
use crate::explain::Reader;
use crate::repo::Repo;
use crate::watch::Board;

/// Serves `repo` on `port` until the process ends, and gives its URL to `ready`. For the port 0 it
/// takes that of the last server, or else a free one.
pub fn serve(repo: &Repo, port: u16, ready: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let (sender, requests) = mpsc::channel();
    let mut server = Server {
        repo,
        address: listen(repo, port, &sender)?,
        version: Version::of(repo)?,
        site: Site::private(repo)?,
        board: Board::new(Some(repo), false)?,
    };
    // A repository that cannot be written to can be browsed all the same.
    if let Err(error) = server.address.save(repo) {
        log::warn!("{}", error::causes(&error));
    }
    ready(&server.address.url())?;
    for request in requests {
        server.answer(request);
    }
    Ok(())
}

/// Sends the requests on `port` to `sender`.
fn listen(repo: &Repo, port: u16, sender: &Sender<Request>) -> Result<Address> {
    let listen_on = |port| {
        let sender = sender.clone();
        loopback::listen(port, move |request| {
            // The receiver is gone only while the process ends.
            _ = sender.send(request);
        })
    };
    if let Some(last) = Address::last(repo)
        && (port == 0 || port == last.port)
    {
        match listen_on(last.port) {
            Ok(_) => return Ok(last),
            Err(error) => log::debug!("the address is a new one: {}", error::causes(&error)),
        }
    }
    Address::new(listen_on(port)?.port())
}

/// The state of the repository, by which the server and an open page know that they are behind.
#[derive(PartialEq, serde::Serialize)]
struct Version {
    /// It changes with any commit, note or fetch, and at midnight, when the periods move on.
    history: String,
    /// It changes when a session says something.
    journals: String,
}

impl Version {
    fn of(repo: &Repo) -> Result<Self> {
        let history = (repo.head()?, repo.refs("refs/")?, overview::today());
        let journals = Store::of(repo).journals().stamp();
        Ok(Version {
            history: digest(&format!("{history:?}")),
            journals: digest(&format!("{journals:?}")),
        })
    }
}

struct Server<'a> {
    repo: &'a Repo,
    address: Address,
    /// What `site` was made from.
    version: Version,
    site: Site,
    board: Board,
}

impl Server<'_> {
    fn answer(&mut self, request: Request) {
        if !matches!(request.method(), "GET" | "HEAD") {
            return request.refuse(405, "The dashboard only reads.");
        }
        if let Some(question) = request.path().strip_prefix("/challenge/") {
            let answer = self.address.answer(question);
            return request.respond(200, "text/plain", answer);
        }
        let Some(file) = self.address.file(request.path()).map(str::to_owned) else {
            return request.refuse(
                403,
                "Open the whole URL that `git agentnote dashboard` printed.",
            );
        };
        if let Some(asset) = assets::ALL.iter().find(|asset| asset.name == file) {
            return request.respond(200, asset.content_type(), asset.text);
        }
        let name = file
            .strip_prefix("data/")
            .and_then(|name| name.strip_suffix(".js"));
        let name = name.unwrap_or_default();
        match self.piece(name) {
            Ok(Some(data)) => request.respond(200, SCRIPT, piece::script(name, &data)),
            Ok(None) => request.refuse(404, "There is no such page."),
            Err(error) => request.refuse(500, &error::causes(&error)),
        }
    }

    /// The data of the piece called `name`, if there is such a one.
    fn piece(&mut self, name: &str) -> Result<Option<Value>> {
        let repo = self.repo;
        if name == "live" {
            return Ok(Some(json!({
                "version": Version::of(repo)?,
                "challenge": self.address.challenge()?,
                "sessions": live::sessions(&mut self.board)?,
            })));
        }
        if name == "memories" {
            return live::memories(repo).map(Some);
        }
        // Any piece may be asked for after `forget`, and must not have the forgotten text.
        self.catch_up(name)?;
        let reader = Reader::open(repo)?;
        let source = self.site.source(repo, &reader);
        if let Some(place) = name.strip_prefix("evolution/") {
            return evolution::of_line(&source, place).map(Some);
        }
        let Some(piece) = Piece::parse(name) else {
            return Ok(None);
        };
        let mut data = self.site.make(&source, &piece)?;
        if let (Piece::Index, Some(index)) = (&piece, &mut data) {
            index["version"] = json!(self.version);
            index["challenge"] = json!(self.address.challenge()?);
        }
        Ok(data)
    }

    /// Makes the site again, as far as it is behind for the piece called `name`.
    fn catch_up(&mut self, name: &str) -> Result<()> {
        let now = Version::of(self.repo)?;
        // A running agent changes its journal all the time, and listing the sessions reads every
        // note.
        let needs_sessions = name == "index" || name.starts_with("session/");
        if now.history != self.version.history {
            self.site = Site::private(self.repo)?;
            self.version = now;
        } else if needs_sessions && now != self.version {
            self.site.refresh_sessions(self.repo)?;
            self.version = now;
        }
        Ok(())
    }
}
