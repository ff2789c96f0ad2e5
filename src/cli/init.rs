//! `init`

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use argh::{ArgsInfo, FromArgs};

use super::render::count;
use super::ui::{Label, Ui};
use super::{args, progress};
use crate::agents::Agent;
use crate::base::error::{self, Usage};
use crate::config::Share;
use crate::note::Notes;
use crate::repo::Repo;
use crate::setup::{self, ActionRef, Install, Plan, Scope};
use crate::sync::{Exchange, Remote, Sharing};

/// How long `init` waits for a remote that does not answer.
const FETCH_PATIENCE: Duration = Duration::from_secs(20);

/// Start recording in this repository.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "init", help_triggers("--help"))]
pub(super) struct Args {
    /// the agents to record (default: those found in the repository or on PATH)
    #[argh(option, arg_name = "name", from_str_fn(args::agent))]
    agent: Vec<&'static dyn Agent>,
    /// put the agents' hooks in your own settings, with no files to commit
    #[argh(switch)]
    global: bool,
    /// what a push shares: full (default), prompts or attribution
    #[argh(option, arg_name = "level")]
    share: Option<Share>,
    /// list the changes, and make none
    #[argh(switch)]
    dry_run: bool,
    /// also give the agents memory: the MCP server, and context when a session starts
    #[argh(switch)]
    memory: bool,
    /// write the workflow that reports on pull requests, to run this copy of the Action
    #[argh(option, arg_name = "owner/repo@ref")]
    action_ref: Option<ActionRef>,
    /// also write the workflow that publishes the dashboard
    #[argh(switch)]
    dashboard: bool,
    /// only: write the workflows
    #[argh(switch)]
    action: bool,
    /// only: install the agents' hooks and git's
    #[argh(switch)]
    hooks: bool,
    /// skip: the agents' hooks
    #[argh(switch)]
    no_hooks: bool,
    /// skip: git's hooks
    #[argh(switch)]
    no_git_hooks: bool,
    /// skip: fetching the remote's notes
    #[argh(switch)]
    no_notes: bool,
    /// skip: the workflow that reports on pull requests
    #[argh(switch)]
    no_action: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    if args.hooks && args.no_hooks {
        bail!(Usage("--hooks and --no-hooks contradict each other".into()));
    }
    if args.action && args.no_action {
        bail!(Usage(
            "--action and --no-action contradict each other".into()
        ));
    }
    let repo = open(args.global)?;
    // Each of `--hooks` and `--action` leaves out what is not its part.
    let has_hooks = args.hooks || !args.action;
    let wants_workflows = args.action || args.dashboard || args.action_ref.is_some();
    let install = Install {
        agents: args.agent,
        scope: Scope::from_global_flag(args.global),
        agent_hooks: has_hooks && !args.no_hooks,
        git_hooks: has_hooks && !args.no_git_hooks,
        refspec: !args.no_notes && !args.hooks && !args.action,
        share: args.share,
        memory: args.memory,
        report: !args.no_action && (wants_workflows || !(args.hooks || args.global)),
        dashboard: args.dashboard,
        action: args.action_ref,
    };
    let mut plan = setup::init(repo.as_ref(), &install)?;
    let mut ui = Ui::new(repo.as_ref());
    if args.dry_run {
        print_changes(&mut ui, &plan, true)?;
    } else {
        plan.install()?;
        super::man::keep_installed();
        print_summary(&mut ui, &plan)?;
        if install.refspec
            && let Some(repo) = &repo
        {
            print_fetch(&mut ui, repo)?;
        }
    }
    print_what_is_left(&mut ui, &plan, args.dry_run)?;
    ui.finish()
}

fn print_summary(ui: &mut Ui, plan: &Plan<'_>) -> Result<()> {
    if plan.describe().is_empty() {
        say!(ui, Strong: "Nothing to change.")?;
    } else if plan.agents.is_empty() {
        say!(ui, Strong: "Set up.")?;
    } else {
        say!(ui, Strong: format!("Set up to record {}.", plan.agents.join(", ")))?;
    }
    for line in plan.surprises() {
        say!(ui, Plain: line)?;
    }
    Ok(())
}

/// Fetches the team's notes. With no network `init` has still done its work.
fn print_fetch(ui: &mut Ui, repo: &Repo) -> Result<()> {
    if repo.remotes().is_empty() {
        return Ok(());
    }
    match progress::during("Fetching notes", || fetch(repo)) {
        Ok(0) => {}
        Ok(notes) => say!(ui, Plain: format!("Fetched {}.", count(notes, "note")))?,
        Err(error) => {
            log::warn!("{}", error::causes(&error));
            say!(ui, Plain: "The team's notes could not be fetched. `git agentnote sync` tries again, and says why.")?;
        }
    }
    Ok(())
}

/// Returns how many commits have gained a note.
fn fetch(repo: &Repo) -> Result<usize> {
    let sharing = Sharing::of(repo)?;
    let remote = Remote::of(repo, &sharing.config, None)?;
    let exchange = Exchange {
        repo,
        remote: &remote,
        policy: sharing.policy(),
        deadline: Some(Instant::now() + FETCH_PATIENCE),
    };
    let before = Notes::open(repo)?.commits()?.len();
    exchange.fetch()?;
    Ok(Notes::open(repo)?.commits()?.len().saturating_sub(before))
}

/// The user's own settings can be changed from anywhere.
pub(super) fn open(global: bool) -> Result<Option<Repo>> {
    match Repo::from_environment() {
        Ok(repo) => Ok(Some(repo)),
        Err(error) if global => {
            log::debug!("only your own settings change: {}", error::causes(&error));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Lists each change of `plan`.
pub(super) fn print_changes(ui: &mut Ui, plan: &Plan<'_>, is_dry_run: bool) -> Result<()> {
    let changes = plan.describe();
    let heading = match (changes.is_empty(), is_dry_run) {
        (true, _) => "Nothing to change.",
        (false, true) => "Would change:",
        (false, false) => "Changed:",
    };
    say!(ui, Strong: heading)?;
    for (verb, what) in changes {
        say!(ui, Dim: format!("  {verb:7}"), Plain: what)?;
    }
    Ok(())
}

/// Says what the person must still commit, do or know.
pub(super) fn print_what_is_left(ui: &mut Ui, plan: &Plan<'_>, is_dry_run: bool) -> Result<()> {
    let files = plan.to_commit()?;
    if !files.is_empty() && !is_dry_run {
        say!(ui)?;
        say!(ui, Strong: "Commit these, for the rest of the team:")?;
        for file in &files {
            say!(ui, Plain: format!("  {file}"))?;
        }
    }
    if !plan.advice.is_empty() {
        say!(ui)?;
    }
    for advice in &plan.advice {
        ui.block((Label::Plain, ""), Label::Plain, advice)?;
    }
    Ok(())
}
