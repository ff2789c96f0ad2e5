//! The server's address. Other users of the machine can reach its port, so every path starts with a
//! secret.
//!
//! A server that starts again takes the port and the secret of the last one, so that an open page
//! goes on. Meanwhile another user may have the port, and the page must then neither send them the
//! secret nor run their scripts. So it is given a [`Challenge`], which only the true server can
//! answer, and asks nothing else until that is answered.

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::base::{error, files, json};
use crate::capture::Store;
use crate::repo::Repo;

/// The file in the store that has the last address.
const FILE: &str = "dashboard.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Address {
    pub port: u16,
    secret: String,
}

/// A question that anybody may ask, and its answer.
#[derive(Serialize)]
pub(super) struct Challenge {
    question: String,
    answer: String,
}

impl Address {
    /// An address on `port`, with a new secret.
    pub(super) fn new(port: u16) -> Result<Self> {
        Ok(Address {
            port,
            secret: random_text()?,
        })
    }

    /// The address of the last server in this clone, if that is known.
    pub(super) fn last(repo: &Repo) -> Option<Self> {
        let read = files::read(&Store::of(repo).path(FILE))
            .and_then(|bytes| bytes.map(|bytes| json::parse(&bytes)).transpose());
        read.unwrap_or_else(|error| {
            log::warn!("the last address is not used: {}", error::causes(&error));
            None
        })
    }

    /// Keeps it for the next server.
    pub(super) fn save(&self, repo: &Repo) -> Result<()> {
        files::write_private(&Store::of(repo).path(FILE), &serde_json::to_vec(self)?)
            .context("an open page will not find the next server")
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secret)
    }

    /// The file that a request for `path` asks for, if that starts with the secret.
    pub(super) fn file<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (given, rest) = path.strip_prefix('/')?.split_once('/')?;
        // Hashes are compared in constant time.
        if blake3::hash(given.as_bytes()) != blake3::hash(self.secret.as_bytes()) {
            return None;
        }
        Some(if rest.is_empty() { "index.html" } else { rest })
    }

    /// A new challenge. Whoever has heard an old question could have asked for its answer.
    pub(super) fn challenge(&self) -> Result<Challenge> {
        let question = random_text()?;
        Ok(Challenge {
            answer: self.answer(&question),
            question,
        })
    }

    /// The answer to `question`, which tells nothing of the secret.
    pub(super) fn answer(&self, question: &str) -> String {
        let key = blake3::hash(self.secret.as_bytes());
        blake3::keyed_hash(key.as_bytes(), question.as_bytes()).to_string()
    }
}

fn random_text() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a secret: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
