//! Sends notes along with a push of code.

use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::platform;
use crate::capture::Ran;
use crate::repo::{Oid, Repo};
use crate::sync::{Exchange, Remote, Sharing};

/// How long a push of code waits for its notes.
const PATIENCE: Duration = Duration::from_secs(15);

/// Sends the notes of the commits that `remote` has, or is receiving at `tips`, if the settings
/// allow. Returns how many.
pub fn push_notes(repo: &Repo, remote: Option<&str>, tips: &[Oid]) -> Result<usize> {
    let sharing = Sharing::of(repo)?;
    let remote = Remote::of(repo, &sharing.config, remote)?;
    let policy = sharing.policy();
    let exchange = Exchange {
        repo,
        remote: &remote,
        policy,
        deadline: Some(Instant::now() + PATIENCE),
    };
    // Git gives the hook of a dry run the same arguments and input as any other.
    let is_dry_run = || {
        platform::ancestors().find_map(|words| Some(is_dry_run(push_arguments(&words)?)))
            == Some(true)
    };
    if !remote.may_push || is_dry_run() {
        Ok(0)
    } else {
        let pushed = exchange.push(tips)?;
        exchange.push_memories().and(Ok(pushed))
    }
}

/// The commits that git's input to `pre-push` names, on either side.
pub(super) fn pushed_tips(repo: &Repo, input: &[u8]) -> Vec<Oid> {
    let ids = input.lines().flat_map(|line| {
        let fields: Vec<&[u8]> = line.fields().collect();
        [
            fields.len().checked_sub(3).map(|at| fields[at]),
            fields.last().copied(),
        ]
    });
    ids.flatten()
        .filter_map(Oid::parse)
        .filter(|&id| repo.has(id))
        .filter_map(|id| repo.peel(id).ok())
        .collect()
}

/// Does what `pre-push` would have done for the pushes of an agent's command. The remote's branches
/// have moved by now.
pub(super) fn after_command(repo: &Repo, ran: &Ran) -> Result<()> {
    for args in ran.git("push").filter(|args| !is_dry_run(args)) {
        let named = args.iter().find(|arg| !arg.starts_with('-'));
        // Of a URL, nothing tells which commits it has.
        if named.is_none_or(|name| repo.remotes().contains(name)) && !repo.remotes().is_empty() {
            push_notes(repo, named.map(String::as_str), &[])?;
        }
    }
    Ok(())
}

/// The arguments after `push`, if `words` are a `git push`.
fn push_arguments(words: &[String]) -> Option<&[String]> {
    let program = words
        .first()?
        .rsplit(['/', '\\'])
        .next()?
        .trim_end_matches(".exe");
    let start = if program == "git-push" {
        0
    } else {
        words
            .iter()
            .position(|word| word == "push")
            .filter(|_| program == "git")?
    };
    Some(&words[start + 1..])
}

fn is_dry_run(args: &[String]) -> bool {
    let says = |arg: &String| match arg.strip_prefix("--") {
        Some(long) if long.len() >= 2 && "dry-run".starts_with(long) => Some(true),
        Some(long) => long.starts_with("no-dr").then_some(false),
        // What follows `-o` in a bundle is its value.
        None => arg
            .strip_prefix('-')?
            .split('o')
            .next()?
            .contains('n')
            .then_some(true),
    };
    args.iter()
        .take_while(|arg| *arg != "--")
        .filter_map(says)
        .last()
        == Some(true)
}
