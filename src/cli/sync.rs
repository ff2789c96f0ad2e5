//! `sync`

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::progress;
use super::render::{self, count};
use super::ui::{Label, Ui};
use crate::base::error::Usage;
use crate::repo::Repo;
use crate::sync::{Exchange, Policy, Remote, Sharing};

/// Fetch the team's notes, and push yours for the commits that the remote has.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "sync", help_triggers("--help"))]
pub(super) struct Args {
    /// a remote's name or URL (default: the one that init set up)
    #[argh(positional)]
    remote: Option<String>,
    /// show the text that would leave, and push nothing
    #[argh(switch)]
    dry_run: bool,
    /// also push the notes that import made
    #[argh(switch)]
    imported: bool,
    /// with --dry-run, print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    ensure!(
        args.dry_run || !args.json,
        Usage("--json needs --dry-run".into())
    );
    let repo = &Repo::from_environment()?;
    let sharing = Sharing::of(repo)?;
    let remote = Remote::of(repo, &sharing.config, args.remote.as_deref())?;
    let policy = Policy {
        imported: args.imported,
        ..sharing.policy()
    };
    let exchange = Exchange {
        repo,
        remote: &remote,
        policy,
        deadline: None,
    };
    super::record::catch_up(repo)?;
    progress::during("Fetching notes", || exchange.fetch())?;

    let mut ui = if args.dry_run {
        Ui::paged(repo)
    } else {
        Ui::new(Some(repo))
    };
    if args.json {
        let (notes, memories) = if remote.may_push {
            (exchange.outgoing(&[])?, exchange.outgoing_memories()?)
        } else {
            Default::default()
        };
        let notes: Vec<_> = notes
            .iter()
            .map(|note| json!({"commit": note.commit, "note": note.ours}))
            .collect();
        let memories: Vec<_> = memories
            .iter()
            .map(|(id, memory)| json!({"id": id, "text": memory.text}))
            .collect();
        ui.json(&json!({"notes": notes, "memories": memories}))?;
    } else if !remote.may_push {
        say!(ui, Plain: format!("Fetched the notes of {remote}. The `push` setting is off, so none were pushed."))?;
    } else if args.dry_run {
        let notes = exchange.outgoing(&[])?;
        say!(ui, Strong: format!("Would push {} to {remote}.", count(notes.len(), "note")))?;
        say!(ui, Dim: "The notes of commits that it does not have go when you push those.")?;
        for note in &notes {
            say!(ui)?;
            match repo.commit(note.commit) {
                Ok(commit) => render::commit_line(&mut ui, "", &commit)?,
                Err(_) => say!(ui, Commit: note.commit.short())?,
            }
            for one in &note.ours.interactions {
                render::exchange(&mut ui, "  ", one, usize::MAX)?;
            }
        }
        for (id, memory) in exchange.outgoing_memories()? {
            say!(ui)?;
            say!(
                ui,
                Commit: id.short(),
                Plain: if memory.text.is_empty() { " The removal of a team memory" } else { " A team memory" }
            )?;
            ui.block((Label::Plain, "  "), Label::Plain, &memory.text)?;
        }
    } else {
        let pushed = progress::during("Pushing notes", || exchange.push(&[]))?;
        say!(ui, Plain: format!("Fetched the notes of {remote}, and pushed {}.", count(pushed, "note")))?;
        match exchange.push_memories()? {
            0 => {}
            pushed => say!(ui, Plain: format!("Pushed {} of the team's memories.", pushed))?,
        }
    }
    ui.finish()
}
