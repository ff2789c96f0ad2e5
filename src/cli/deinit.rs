//! `deinit`

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::ui::Ui;
use super::{args, init};
use crate::agents::Agent;
use crate::base::error::Usage;
use crate::setup::{self, Uninstall};

/// Stop recording in this clone. Notes and the team's committed files stay.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "deinit", help_triggers("--help"))]
pub(super) struct Args {
    /// list the changes, and make none
    #[argh(switch)]
    dry_run: bool,
    /// also delete this clone's notes, memories and recorded sessions
    #[argh(switch)]
    purge: bool,
    /// also remove our hooks from the files that the team has committed
    #[argh(switch)]
    team: bool,
    /// the agents to stop recording (default: all)
    #[argh(option, arg_name = "name", from_str_fn(args::agent))]
    agent: Vec<&'static dyn Agent>,
    /// remove the agents' hooks from your own settings, not the project's, and stop recording here
    #[argh(switch)]
    global: bool,
    /// go on fetching the remote's notes
    #[argh(switch)]
    keep_notes: bool,
    /// also remove the workflows
    #[argh(switch)]
    remove_workflow: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let keeps_something = args.keep_notes || !args.agent.is_empty();
    ensure!(
        !(args.purge && keeps_something),
        Usage("--purge deletes everything, so it cannot go with --agent or --keep-notes".into())
    );
    let repo = init::open(args.global)?;
    let uninstall = Uninstall {
        agents: args.agent,
        scope: setup::Scope::from_global_flag(args.global),
        team_files: args.team,
        keep_refspec: args.keep_notes,
        workflows: args.remove_workflow,
        purge: args.purge,
    };
    let mut plan = setup::deinit(repo.as_ref(), &uninstall)?;
    if !args.dry_run {
        plan.apply()?;
    }
    let mut ui = Ui::new(repo.as_ref());
    init::print_changes(&mut ui, &plan, args.dry_run)?;
    init::print_what_is_left(&mut ui, &plan, args.dry_run)?;
    ui.finish()
}
