//! What each address is known to have, and how the last attempt to send it notes ended.
//!
//! Git's `refs/remotes/` go by name. After `git remote set-url` they tell what another repository
//! had, so they prove nothing here.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::base::{files, json};
use crate::capture::Store;
use crate::repo::{Address, Oid, Repo};

const FILE: &str = "remotes.json";
/// How many commits are kept for an address. Each stands for all its history, and `sync` asks the
/// remote anew.
const MAX_TIPS: usize = 256;
/// How long a refusal keeps pushes from trying again. Servers' rules do change.
const REFUSAL_KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// All that is known of remotes. If the file is lost, notes wait until a push or `sync` proves it
/// again.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Knowledge {
    addresses: BTreeMap<Address, Known>,
    /// For each ref that tracks notes, the repository that we last exchanged them with.
    sources: BTreeMap<String, Source>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Known {
    /// Commits that the address has, oldest knowledge first.
    tips: Vec<Oid>,
    offers: Vec<Offer>,
    failure: Option<Failure>,
    /// When a push last sent it our notes ref as it is.
    mirrored: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Source {
    address: Address,
    /// What git was given to reach it.
    target: String,
}

/// A commit that a push has offered to an address, which has not been seen to accept it yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The commit.
    pub commit: Oid,
    /// The ref that git moves to it if the push is accepted, unless that would prove nothing.
    pub witness: Option<String>,
    /// The process of `git push`, if it was found.
    pub pusher: Option<u32>,
}

/// An attempt to send notes that failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// When it was made.
    pub time: Timestamp,
    /// Why it failed, redacted.
    pub cause: String,
    /// Whether the server said no. Trying again at every push would only annoy it.
    pub is_refusal: bool,
}

impl Failure {
    /// Whether a push at `now` should leave the notes at home.
    pub fn still_forbids(&self, now: Timestamp) -> bool {
        self.is_refusal && now.duration_since(self.time).abs() < REFUSAL_KEPT
    }
}

impl Knowledge {
    /// Remembers that a push is sending `address` our notes ref as it is.
    pub fn set_mirrored(&mut self, address: &Address, now: Timestamp) {
        self.addresses.entry(address.clone()).or_default().mirrored = Some(now);
    }

    /// The addresses that such a push went to at `time` or later.
    pub fn mirrors_since(&self, time: Timestamp) -> impl Iterator<Item = &Address> {
        let mirrors = self
            .addresses
            .iter()
            .filter(move |(_, known)| known.mirrored.is_some_and(|last| last >= time));
        mirrors.map(|(address, _)| address)
    }

    /// Reads it.
    pub fn load(repo: &Repo) -> Result<Self> {
        let Some(bytes) = files::read(&Store::of(repo).path(FILE))? else {
            return Ok(Knowledge::default());
        };
        Ok(json::parse(&bytes).unwrap_or_else(|error| {
            log::warn!("{FILE} cannot be read, and is started anew: {error}");
            Knowledge::default()
        }))
    }

    /// Reads it, lets `change` change it, and writes it, while no other process does.
    pub fn update(repo: &Repo, change: impl FnOnce(&mut Knowledge)) -> Result<()> {
        let store = Store::of(repo);
        let _lock = store.lock_named("remotes.lock")?;
        let mut knowledge = Self::load(repo)?;
        change(&mut knowledge);
        files::write_private(&store.path(FILE), &serde_json::to_vec(&knowledge)?)
    }

    /// Commits that `address` is known to have, each with its history.
    pub fn tips(&self, address: &Address) -> &[Oid] {
        self.addresses.get(address).map_or(&[], |known| &known.tips)
    }

    /// The commits that were offered to `address`, with no answer yet.
    pub fn offers(&self, address: &Address) -> &[Offer] {
        self.addresses
            .get(address)
            .map_or(&[], |known| &known.offers)
    }

    /// How the last attempt to send notes to `address` failed, if it did.
    pub fn failure(&self, address: &Address) -> Option<&Failure> {
        self.addresses.get(address)?.failure.as_ref()
    }

    /// What to give to git to reach the repository whose notes `tracking` holds.
    pub fn target_of(&self, tracking: &str) -> Option<&str> {
        Some(&self.sources.get(tracking)?.target)
    }

    /// Whether `tracking` was last used for another repository than the one at `address`.
    pub(super) fn has_moved(&self, tracking: &str, address: &Address) -> bool {
        self.sources
            .get(tracking)
            .is_some_and(|source| source.address != *address)
    }

    /// Notes that `address` has `commits`.
    pub fn add_tips(&mut self, address: &Address, commits: &[Oid]) {
        let tips = &mut self.of(address).tips;
        tips.retain(|tip| !commits.contains(tip));
        tips.extend(commits);
        tips.drain(..tips.len().saturating_sub(MAX_TIPS));
    }

    /// Notes that a push is offering commits to `address`.
    pub fn add_offers(&mut self, address: &Address, new: Vec<Offer>) {
        let offers = &mut self.of(address).offers;
        offers.retain(|old| new.iter().all(|offer| offer.commit != old.commit));
        offers.extend(new);
    }

    pub(super) fn remove_offers(&mut self, address: &Address, answered: &[Offer]) {
        self.of(address)
            .offers
            .retain(|offer| !answered.contains(offer));
    }

    pub(super) fn set_failure(&mut self, address: &Address, failure: Option<Failure>) {
        self.of(address).failure = failure;
    }

    pub(super) fn set_source(&mut self, tracking: &str, address: &Address, target: &str) {
        let source = Source {
            address: address.clone(),
            target: target.to_owned(),
        };
        self.sources.insert(tracking.to_owned(), source);
    }

    fn of(&mut self, address: &Address) -> &mut Known {
        self.addresses.entry(address.clone()).or_default()
    }
}
