//! `forget`

use anyhow::{Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use regex_lite::Regex;

use super::render::count;
use super::ui::{self, Ui};
use super::{args, progress};
use crate::base::error::Usage;
use crate::capture::{INDEX, MemoryRequest, Store};
use crate::hook::ask_memory;
use crate::note::{LOCAL_REF, remote_of};
use crate::record::{self, Forget};
use crate::repo::{Oid, Repo};
use crate::sync::{Remote, Sharing};

/// Remove the text of prompts and replies for good. Line attribution stays.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "forget", help_triggers("--help"))]
pub(super) struct Args {
    /// the commits, or ranges, whose notes to look in (default: all, and uncommitted turns)
    #[argh(positional, arg_name = "rev")]
    revs: Vec<String>,
    /// only the turn with this id, which show prints
    #[argh(option, arg_name = "id")]
    interaction: Option<String>,
    /// only turns whose text matches
    #[argh(option, long = "match", arg_name = "regex", from_str_fn(args::pattern))]
    pattern: Option<Regex>,
}

pub(super) fn run(args: Args) -> Result<()> {
    ensure!(
        !args.revs.is_empty() || args.interaction.is_some() || args.pattern.is_some(),
        Usage("say what to forget: a commit, --interaction or --match".into())
    );
    ensure!(
        args.interaction.as_ref().is_none_or(|id| id.len() >= 6),
        Usage("give at least six digits of the id".into())
    );
    ensure!(
        args.pattern
            .as_ref()
            .is_none_or(|pattern| !pattern.is_match("")),
        Usage("that pattern matches every text".into())
    );
    let repo = Repo::from_environment()?;
    super::record::catch_up(&repo)?;
    let commits = (!args.revs.is_empty())
        .then(|| commits(&repo, &args.revs))
        .transpose()?;
    // Whatever is wrong with memory, the notes must still forget.
    let has_memory = Store::of(&repo).path(INDEX).exists();
    let summarised = has_memory.then(|| ask_memory(&repo, &MemoryRequest::ListSummarised, None));
    let summarised = summarised
        .and_then(|turns| turns.inspect_err(ui::warn).ok())
        .unwrap_or_default();
    let which = Forget {
        commits,
        id: args.interaction,
        pattern: args.pattern,
        summarised,
    };
    let done = progress::during("Forgetting", || record::forget(&repo, &which))?;
    if done.turns == 0 {
        bail!("no such prompt or reply is recorded, so nothing was forgotten");
    }

    if has_memory {
        _ = ask_memory::<bool>(&repo, &MemoryRequest::DropForgotten, None).inspect_err(ui::warn);
    }
    let mut ui = Ui::new(Some(&repo));
    say!(ui, Strong: format!("Forgot {}, in {}.", count(done.turns, "turn"), count(done.commits.len(), "note")))?;
    if done.pushed.is_empty() {
        say!(ui, Plain: "No remote is known to have the text, and no push will send it.")?;
    }
    // The tracking ref of a remote that is only a URL does not tell which.
    let usual = Sharing::of(&repo)
        .and_then(|sharing| Remote::of(&repo, &sharing.config, None))
        .ok();
    for tracking in &done.pushed {
        let usual = usual.as_ref().filter(|remote| remote.tracking == *tracking);
        let remote = usual.map_or(remote_of(tracking), |remote| &remote.address);
        let remote = shell_words::quote(remote);
        let tracking = shell_words::quote(tracking);
        say!(ui)?;
        say!(
            ui,
            Warning: format!("The text was already pushed to {remote}."),
            Plain: " Revoke any secret in it: clones may have it."
        )?;
        say!(ui, Plain: "The first command removes it from the notes there, and the second from their history:")?;
        say!(ui, Strong: format!("  git agentnote sync {remote}"))?;
        let purged = format!("$(git commit-tree -m Purge {tracking}^{{tree}})");
        say!(ui, Strong: format!("  git push --force {remote} \"{purged}\":{LOCAL_REF}"))?;
    }
    say!(ui)?;
    say!(ui, Dim: "The agent's own transcript still has it, and so has this clone until `git gc --prune=now`.")?;
    say!(ui, Dim: "A copy in a file, such as a logbook entry, is not touched: `git grep` finds it.")?;
    ui.finish()
}

fn commits(repo: &Repo, revs: &[String]) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    for rev in revs {
        commits.extend(repo.named(&repo.parse_revisions(&[rev])?)?);
    }
    Ok(commits)
}
