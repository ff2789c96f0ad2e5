//! Makes notes follow a push of code, once the remote has accepted it.
//!
//! Git runs `pre-push` before the server answers, so that hook sends nothing. It writes down what
//! is [`Offer`]ed, tells the person what will follow, and starts the [`follower`], which waits for
//! git to end. That also takes our connection off the push's time.

mod arguments;
mod follower;
mod mirror;
mod updates;

use anyhow::Result;

pub(super) use self::follower::{FOLLOWER_HOOK, after_command, follow};
pub(super) use self::mirror::Forbidden;
use self::updates::Update;
use crate::base::clock;
use crate::base::words::count;
use crate::repo::{Oid, Repo};
use crate::sync::{Exchange, Knowledge, Offer, Parcel, Remote, Sharing, Trust};

/// Does the work of `pre-push` for a push to `named`, which git sends to `url`. Returns the lines
/// to tell the person.
///
/// Only a [`Forbidden`] error stops the push.
pub(super) fn before(repo: &Repo, named: &str, url: &str, input: &[u8]) -> Result<Vec<String>> {
    let updates = Update::parse_all(repo, input);
    if updates.iter().any(Update::is_of_our_ref) {
        // The person asks for those refs as they are, and a push of ours would race with theirs.
        let remote = mirror::check(repo, named, url, &updates)?;
        return Ok(Vec::from_iter(mirror::announce(repo, &remote, &updates)?));
    }
    let pusher = arguments::running_push();
    if pusher.as_ref().is_some_and(|pusher| pusher.is_dry_run) {
        log::debug!("nothing follows: it is a dry run");
        return Ok(Vec::new());
    }
    let pusher = pusher.map(|pusher| pusher.process);
    let sharing = Sharing::of(repo)?;
    let remote = Remote::at(repo, &sharing.config, named, url)?;
    remote.pin_team_address(repo)?;
    let exchange = Exchange {
        repo,
        remote: &remote,
        policy: sharing.policy(),
        deadline: None,
    };

    // The server itself has just said that it has these.
    let present: Vec<Oid> = updates.iter().filter_map(|update| update.theirs).collect();
    let known = Knowledge::load(repo)?;
    let mut hoped = present.clone();
    hoped.extend(updates.iter().filter_map(|update| update.ours));
    hoped.extend(
        known
            .offers(&remote.code.address)
            .iter()
            .map(|offer| offer.commit),
    );
    let parcel = exchange.parcel(&hoped)?;
    if parcel.is_empty() && !exchange.tracks_another_address()? {
        return Ok(Vec::new());
    }

    let mut lines = Vec::new();
    if let Some(failure) = known.failure(&remote.notes.address) {
        if failure.still_forbids(clock::now()) {
            return Ok(vec![format!(
                "no notes follow this push ({}); `git agentnote sync` tries again",
                failure.cause
            )]);
        }
        lines.push(format!("notes did not reach {remote} last time ({}); `git agentnote sync` can ask for a password", failure.cause));
    }
    let offers = offers(repo, &remote, &updates, pusher)?;
    Knowledge::update(repo, |known| {
        known.add_tips(&remote.code.address, &present);
        known.add_offers(&remote.code.address, offers);
    })?;
    follower::start(named, url, pusher)?;
    if !parcel.is_empty() {
        lines.push(announcement(&parcel, &remote, &sharing));
    }
    Ok(lines)
}

fn offers(
    repo: &Repo,
    remote: &Remote,
    updates: &[Update],
    pusher: Option<u32>,
) -> Result<Vec<Offer>> {
    let mut offers = Vec::new();
    for update in updates {
        if let Some(commit) = update.ours {
            offers.push(Offer {
                commit,
                witness: witness(repo, remote, update)?,
                pusher,
            });
        }
    }
    Ok(offers)
}

/// The ref whose move will prove that this very address accepted `update`.
fn witness(repo: &Repo, remote: &Remote, update: &Update) -> Result<Option<String>> {
    let (Some(name), Some(branch)) = (
        &remote.code.name,
        update.remote_ref.strip_prefix("refs/heads/"),
    ) else {
        return Ok(None);
    };
    let tracking = format!("refs/remotes/{name}/{branch}");
    // A remote with several URLs moves it if any of them accepts. And one that is there already was
    // moved for another address.
    let proves = remote.code.target == *name && repo.resolve(&tracking)? != update.ours;
    Ok(proves.then_some(tracking))
}

/// Says in one line what follows the push, and where.
fn announcement(parcel: &Parcel, remote: &Remote, sharing: &Sharing) -> String {
    let notes = count(parcel.notes.len(), "note");
    if let Some(reason) = sharing.config.misspelt.first() {
        return format!("sending {notes} to {remote} without text, since {reason}");
    }
    if remote.trust == Trust::Stranger {
        return format!(
            "sending {notes} to {remote} without text; `{}` lets your prompts go there",
            remote.trust_command()
        );
    }
    let mut what = format!("{} in {notes}", count(parcel.prompts(), "prompt"));
    if !parcel.memories.is_empty() {
        what += &format!(", and {} of the team's memories,", parcel.memories.len());
    }
    format!("sending {what} to {remote} once it accepts this push")
}
