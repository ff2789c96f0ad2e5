//! `sync`

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::progress;
use super::render::{self, count};
use super::ui::{self, Label, Ui};
use crate::base::error::Usage;
use crate::base::json::Value;
use crate::repo::Repo;
use crate::sync::{Exchange, Parcel, Policy, Remote, Sharing, Trust};

/// Fetch the team's notes, and push yours for the commits that the remote has.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "sync", help_triggers("--help"))]
pub(super) struct Args {
    /// a remote's name or URL (default: the one that init set up)
    #[argh(positional)]
    remote: Option<String>,
    /// show the text that a push of this branch would send, and send nothing
    #[argh(switch)]
    dry_run: bool,
    /// let your prompts go to this remote from now on, though init did not set it up
    #[argh(switch)]
    trust: bool,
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
    let mut named = args.remote;
    if args.dry_run && named.is_none() {
        named = repo.push_remote();
    }
    let mut remote = Remote::of(repo, &sharing.config, named.as_deref())?;
    if !args.dry_run {
        remote.pin_team_address(repo)?;
    }
    if args.trust && remote.trust == Trust::Stranger {
        remote.trust = Trust::Own;
        if !args.dry_run {
            remote.remember_trust(repo)?;
        }
    }
    for reason in &sharing.config.misspelt {
        ui::complain("warning", &format!("no text is shared, since {reason}"));
    }
    if remote.trust == Trust::Stranger && remote.may_push {
        let command = remote.trust_command();
        ui::complain(
            "hint",
            &format!(
                "`init` did not set up this remote, so it gets no text; `{command}` lets yours go there"
            ),
        );
    }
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
    if args.dry_run {
        preview(&exchange, args.json)
    } else {
        sync(&exchange)
    }
}

fn sync(exchange: &Exchange<'_>) -> Result<()> {
    let remote = exchange.remote;
    progress::during("Fetching notes", || exchange.fetch())?;
    super::record::catch_up_and(exchange.repo, |recorder| recorder.write_down())?;

    let mut ui = Ui::new(Some(exchange.repo));
    if !remote.may_push {
        say!(ui, Plain: format!("Fetched the notes of {remote}. The `push` setting is off, so none were pushed."))?;
        return ui.finish();
    }
    let sent = progress::during("Pushing notes", || exchange.push(&exchange.ask_for_tips()?))?;
    say!(ui, Plain: format!("Fetched the notes of {remote}, and pushed {}.", count(sent.notes.len(), "note")))?;
    if !sent.memories.is_empty() {
        say!(ui, Plain: format!("Pushed {} of the team's memories.", sent.memories.len()))?;
    }
    ui.finish()
}

fn preview(exchange: &Exchange<'_>, as_json: bool) -> Result<()> {
    let Exchange { repo, remote, .. } = *exchange;
    let asked = progress::during("Fetching notes", || {
        exchange.fetch()?;
        exchange.ask_for_tips()
    });
    // With no network, what was last known of the remote gives a preview all the same.
    let mut tips = asked.inspect_err(ui::warn).unwrap_or_default();
    tips.extend(repo.head()?);
    let parcel = exchange.parcel(&tips)?;
    let mut ui = Ui::paged(repo);
    if as_json {
        ui.json(&to_json(&parcel))?;
    } else if remote.may_push {
        let what = format!(
            "{} in {}",
            count(parcel.prompts(), "prompt"),
            count(parcel.notes.len(), "note")
        );
        say!(ui, Strong: format!("A push of this branch would send {what} to {remote}."))?;
        print(&mut ui, repo, &parcel)?;
    } else {
        say!(ui, Plain: format!("The `push` setting is off, so no note would go to {remote}."))?;
    }
    ui.finish()
}

fn to_json(parcel: &Parcel) -> Value {
    let mut notes = Vec::new();
    for note in &parcel.notes {
        notes.push(json!({"commit": note.commit, "note": note.ours}));
    }
    let mut memories = Vec::new();
    for (id, memory) in &parcel.memories {
        memories.push(json!({"id": id, "text": memory.text}));
    }
    json!({"notes": notes, "memories": memories})
}

fn print(ui: &mut Ui, repo: &Repo, parcel: &Parcel) -> Result<()> {
    for note in &parcel.notes {
        say!(ui)?;
        // The remote may have a note of a commit that this clone no longer has.
        if repo.has(note.commit) {
            render::commit_line(ui, "", &repo.commit(note.commit)?)?;
        } else {
            say!(ui, Commit: note.commit.short())?;
        }
        for interaction in &note.ours.interactions {
            render::exchange(ui, "  ", interaction, usize::MAX)?;
        }
    }
    for (id, memory) in &parcel.memories {
        let what = if memory.text.is_empty() {
            " The removal of a team memory"
        } else {
            " A team memory"
        };
        say!(ui)?;
        say!(ui, Commit: id.short(), Plain: what)?;
        ui.block((Label::Plain, "  "), Label::Plain, &memory.text)?;
    }
    Ok(())
}
