//! Checks a push that sends our refs as they are, as `git push --mirror` does.
//!
//! We cannot filter such a push. If it would send text that a setting forbids, all we can do is
//! stop it.

use std::fmt;

use anyhow::Result;

use super::updates::Update;
use crate::base::{clock, error};
use crate::config::{Config, Share};
use crate::note::{Interaction, LOCAL_REF, Note, team_tracking_ref};
use crate::repo::{NotesTree, Oid, Repo};
use crate::sync::{Knowledge, Remote, Sharing};

/// Why a push must not go on.
#[derive(Debug)]
pub struct Forbidden(String);

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "this push is stopped (`git push --all` sends the branches, and only the text that may leave): {}",
            self.0
        )
    }
}

impl std::error::Error for Forbidden {}

/// Remembers where `updates` take the notes, for `forget`. Returns the line that tells the person.
pub(super) fn announce(repo: &Repo, remote: &Remote, updates: &[Update]) -> Result<Option<String>> {
    let tip = repo.resolve(LOCAL_REF)?;
    if tip.is_none() || updates.iter().all(|update| update.ours != tip) {
        return Ok(None);
    }

    let address = &remote.code.address;
    Knowledge::update(repo, |known| known.set_mirrored(address, clock::now()))?;
    Ok(Some(format!(
        "this push sends all your notes to {address} as they are, with the prompts of unpushed and deleted branches"
    )))
}

/// Fails with [`Forbidden`] unless the settings allow all that `updates` send. Returns where they
/// go.
pub(super) fn check(repo: &Repo, named: &str, url: &str, updates: &[Update]) -> Result<Remote> {
    let examine = || {
        let config = Sharing::of(repo)?.config;
        let remote = Remote::at(repo, &config, named, url)?;
        anyhow::Ok((objection(repo, &config, &remote, updates)?, remote))
    };
    match examine() {
        Ok((None, remote)) => Ok(remote),
        Ok((Some(reason), _)) => Err(Forbidden(reason).into()),
        Err(error) => {
            Err(Forbidden(format!("it sends notes, and {}", error::causes(&error))).into())
        }
    }
}

fn objection(
    repo: &Repo,
    config: &Config,
    remote: &Remote,
    updates: &[Update],
) -> Result<Option<String>> {
    let ban = if let Some(reason) = config.misspelt.first() {
        Some(reason.clone())
    } else if !remote.may_push {
        Some("the `push` setting is off".to_owned())
    } else if remote.notes.address != remote.code.address {
        Some(format!("the `remote` setting keeps notes in {remote}"))
    } else {
        None
    };
    let allowed = if ban.is_some() {
        Share::Attribution
    } else {
        config.share
    };
    if allowed == Share::Full {
        return Ok(None);
    }
    for update in updates.iter().filter(|update| update.is_of_our_ref()) {
        let Some(tip) = update.ours else { continue };
        // What that repository holds already does not leave now.
        let is_there = remote.notes.address == remote.code.address;
        let is_forbidden = if update.is_of_memories() {
            ban.is_some()
                && !(is_there && repo.resolve(&team_tracking_ref(&remote.tracking))? == Some(tip))
        } else {
            let known = if is_there {
                NotesTree::open(repo, &remote.tracking)?
            } else {
                None
            };
            has_text_beyond(repo, tip, known.as_ref(), allowed)?
        };
        if is_forbidden {
            let reason = ban.unwrap_or_else(|| format!("`share` is {}", allowed.name()));
            return Ok(Some(format!(
                "it would send all the text in {}, and {reason}",
                update.remote_ref
            )));
        }
    }
    Ok(None)
}

/// Whether the notes at `tip`, but for those in `known`, have more text than `allowed`.
fn has_text_beyond(
    repo: &Repo,
    tip: Oid,
    known: Option<&NotesTree>,
    allowed: Share,
) -> Result<bool> {
    for (commit, blob) in NotesTree::at(repo, tip)?.entries_not_in(repo, known)? {
        let Some(note) = Note::load(repo, commit, &[blob])? else {
            continue;
        };
        if note.interactions.iter().any(|turn| exceeds(turn, allowed)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn exceeds(turn: &Interaction, allowed: Share) -> bool {
    let mut filtered = turn.clone();
    filtered.limit_to(allowed);
    filtered != *turn
}
