//! `record`

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::ui::{self, Ui};
use super::{Reported, render};
use crate::capture::Store;
use crate::note::{self, LOCAL_REF};
use crate::record::{Occasion, Outcome, Recorder};
use crate::repo::Repo;

/// Write the notes of the commits made since this last ran. Hooks do it for you.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "record", help_triggers("--help"))]
pub(super) struct Args {
    /// accepted for Agent Note's hooks; every session is considered
    #[argh(positional, arg_name = "session")]
    _session: Option<String>,
    /// record this commit too, wherever it was made
    #[argh(option, arg_name = "rev")]
    commit: Option<String>,
    /// work out the note of that commit, or of HEAD, again and replace it
    #[argh(switch)]
    force: bool,
    /// accepted for Agent Note's hooks
    #[argh(switch, long = "fallback-head")]
    _fallback_head: bool,
    /// accepted for Agent Note's hooks
    #[argh(switch, long = "fallback-env")]
    _fallback_env: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment()?;
    let store = Store::of(&repo);
    let named = args
        .commit
        .as_deref()
        .or(args.force.then_some("HEAD"))
        .map(|rev| repo.parse_commit(rev))
        .transpose()?;
    let mut recorder = Recorder::open(&repo, &store)?;
    // The recorder mends the local ref, and writes its lost notes again.
    for name in note::dangling_refs(&repo)?
        .iter()
        .filter(|name| *name != LOCAL_REF)
    {
        note::mend(&repo, name)?;
    }
    recorder.ask_for_repairs();
    recorder.catch_up(Occasion::default())?;
    let mut outcome = recorder.finish()?;
    if let Some(commit) = named.filter(|commit| !outcome.noted.contains(commit)) {
        let mut recorder = Recorder::open(&repo, &store)?;
        recorder.record(commit, args.force)?;
        let more = recorder.finish()?;
        outcome.noted.extend(more.noted);
        outcome.failures.extend(more.failures);
    }
    report(&repo, &outcome)
}

/// Records what no hook has, before a command that works with the notes.
pub(super) fn catch_up(repo: &Repo) -> Result<()> {
    catch_up_and(repo, |_| Ok(()))
}

/// The same, and then does `more` under the same lock.
pub(super) fn catch_up_and(
    repo: &Repo,
    more: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
) -> Result<()> {
    let Some(store) = Store::if_enabled(repo) else {
        return Ok(());
    };
    let mut recorder = Recorder::open(repo, &store)?;
    recorder.catch_up(Occasion::default())?;
    more(&mut recorder)?;
    recorder.finish()?.failures.iter().for_each(ui::warn);
    Ok(())
}

pub(super) fn report(repo: &Repo, outcome: &Outcome) -> Result<()> {
    let mut ui = Ui::new(Some(repo));
    for &commit in &outcome.noted {
        render::commit_line(&mut ui, "Noted ", &repo.commit(commit)?)?;
    }
    if outcome.noted.is_empty() && outcome.failures.is_empty() {
        say!(ui, Plain: "No commit needs a note.")?;
    }
    ui.finish()?;
    outcome.failures.iter().for_each(ui::warn);
    ensure!(outcome.failures.is_empty(), Reported(1));
    Ok(())
}
