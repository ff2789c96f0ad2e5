//! Sends notes after a push has ended: from one short process of its own, or from the hook after an
//! agent's command.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::arguments;
use crate::base::wait::{Busy, Patience};
use crate::base::{clock, platform};
use crate::capture::{ShellRun, Store};
use crate::repo::Repo;
use crate::sync::{Exchange, Knowledge, Offer, Remote, Sharing};

/// The name under which the follower is started, as though it were a hook of git's.
pub const FOLLOWER_HOOK: &str = "after-push";

/// The variables that tell the follower its push. A URL may hold a password, and anyone can read a
/// command line.
const NAMED_VARIABLE: &str = "AGENTNOTE_PUSH_REMOTE";
const URL_VARIABLE: &str = "AGENTNOTE_PUSH_URL";
const PUSHER_VARIABLE: &str = "AGENTNOTE_PUSH_PROCESS";

/// How long the follower waits for `git push`. If it gives up, the next push sends the notes.
const LONGEST_PUSH: Duration = Duration::from_secs(60 * 60);
/// How long it waits for a sign of a push whose process it cannot see, before it asks the remote.
const UNSEEN_PUSH: Duration = Duration::from_secs(30);
/// How long it then gives the remote. Nobody waits for it.
const FOLLOWER_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// How long an agent waits for the remote.
const AGENT_PATIENCE: Duration = Duration::from_secs(15);

/// Starts the follower of a push. It holds none of the hook's streams: git may read those to their
/// end.
pub(super) fn start(named: &str, url: &str, pusher: Option<u32>) -> Result<()> {
    let mut command =
        platform::outliving(&std::env::current_exe()?, &["hook", "--git", FOLLOWER_HOOK]);
    command.env(NAMED_VARIABLE, named).env(URL_VARIABLE, url);
    if let Some(pusher) = pusher {
        command.env(PUSHER_VARIABLE, pusher.to_string());
    }
    platform::start_detached(&mut command).context("cannot start the process that sends the notes")
}

/// Waits for the push that [`start`] named, and sends the notes of the commits that arrived.
pub fn follow(repo: &Repo) -> Result<()> {
    let named = platform::variable(NAMED_VARIABLE).context("no push was named")?;
    let url = platform::variable(URL_VARIABLE).context("no push was named")?;
    let pusher: Option<u32> = platform::variable(PUSHER_VARIABLE)
        .map(|id| id.parse())
        .transpose()?;
    let sharing = Sharing::of(repo)?;
    let remote = Remote::at(repo, &sharing.config, &named, &url)?;
    let mut exchange = Exchange {
        repo,
        remote: &remote,
        policy: sharing.policy(),
        deadline: None,
    };
    match pusher {
        Some(pusher) => wait(LONGEST_PUSH, || Ok(platform::process(pusher).is_none()))?,
        None => wait(UNSEEN_PUSH, || are_all_witnessed(&exchange))?,
    }
    exchange.deadline = Some(Instant::now() + FOLLOWER_PATIENCE);
    send(&exchange, Proof::Offers)
}

/// Sends notes at once after the pushes of an agent's command. Its sandbox may end the follower,
/// and some agents turn git's hooks off.
pub fn after_command(repo: &Repo, run: &ShellRun) -> Result<()> {
    for push in run.git("push") {
        let args = &push.args;
        // One command may push from several repositories.
        if Repo::root_above(&push.folder) != repo.root() {
            continue;
        }
        if arguments::is_dry_run(args) {
            continue;
        }
        let sharing = Sharing::of(repo)?;
        let named = arguments::destination(args).map(str::to_owned);
        let Some(named) = named
            .or_else(|| repo.push_remote())
            .or_else(|| Remote::home(repo, &sharing.config))
        else {
            continue;
        };
        let remote = Remote::of(repo, &sharing.config, Some(&named))?;
        let deadline = Some(Instant::now() + AGENT_PATIENCE);
        let exchange = Exchange {
            repo,
            remote: &remote,
            policy: sharing.policy(),
            deadline,
        };
        let known = Knowledge::load(repo)?;
        let is_refused = known
            .failure(&remote.notes.address)
            .is_some_and(|failure| failure.still_forbids(clock::now()));
        if !is_refused && !exchange.parcel(&repo.branch_tips()?)?.is_empty() {
            let skipped_hook = !run.was_hooked || args.iter().any(|arg| arg == "--no-verify");
            let proof = if skipped_hook {
                Proof::Listing
            } else {
                Proof::Offers
            };
            match send(&exchange, proof) {
                Err(error) if error.is::<Busy>() && !skipped_hook => {
                    log::debug!("the notes are left to the follower, which is sending them");
                }
                sent => sent?,
            }
        }
    }
    Ok(())
}

/// How we learn which commits have arrived.
#[derive(PartialEq)]
enum Proof {
    /// `pre-push` has written down what was offered.
    Offers,
    /// It has not run, so the remote is asked.
    Listing,
}

fn send(exchange: &Exchange<'_>, proof: Proof) -> Result<()> {
    // The follower and an agent's hook may both get here. The second then finds nothing to send.
    let _lock = Store::of(exchange.repo).lock_named("push.lock")?;
    let mut offers = offers_to(exchange)?;
    offers.retain(|offer| offer.pusher.and_then(platform::process).is_none());
    exchange.settle(&offers)?;
    let tips = if proof == Proof::Listing {
        exchange.ask_for_tips()?
    } else {
        Vec::new()
    };
    exchange.push(&tips)?;
    Ok(())
}

fn offers_to(exchange: &Exchange<'_>) -> Result<Vec<Offer>> {
    Ok(Knowledge::load(exchange.repo)?
        .offers(&exchange.remote.code.address)
        .to_vec())
}

fn are_all_witnessed(exchange: &Exchange<'_>) -> Result<bool> {
    for offer in offers_to(exchange)? {
        if !exchange.is_witnessed(&offer)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Waits until `is_over` says so, or for the `longest` time.
fn wait(longest: Duration, is_over: impl Fn() -> Result<bool>) -> Result<()> {
    let patience = Patience::new(longest);
    while !is_over()? && patience.pause() {}
    Ok(())
}
