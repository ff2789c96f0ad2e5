//! `push-notes`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::render::count;
use super::ui::Ui;
use crate::repo::Repo;
use crate::sync::{Exchange, Remote, Sharing};

/// Push your notes for the commits that the remote has. `git push` does it for you.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "push-notes", help_triggers("--help"))]
pub(super) struct Args {
    /// a remote's name or URL (default: the one that init set up)
    #[argh(positional)]
    remote: Option<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = &Repo::from_environment()?;
    super::record::catch_up(repo)?;
    let sharing = Sharing::of(repo)?;
    let remote = Remote::of(repo, &sharing.config, args.remote.as_deref())?;
    let exchange = Exchange {
        repo,
        remote: &remote,
        policy: sharing.policy(),
        deadline: None,
    };
    let mut pushed = 0;
    if !exchange.parcel(&repo.branch_tips()?)?.is_empty() {
        pushed = exchange.push(&exchange.ask_for_tips()?)?.notes.len();
    }
    let mut ui = Ui::new(Some(repo));
    say!(ui, Plain: format!("Pushed {}.", count(pushed, "note")))?;
    ui.finish()
}
