//! `import`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::render::{self, count};
use super::ui::{self, Ui};
use super::{args, progress};
use crate::record;

/// Write notes for your past commits, from the agents' transcripts on this machine.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "import", help_triggers("--help"))]
pub(super) struct Args {
    /// only commits since this date
    #[argh(option, arg_name = "date", from_str_fn(args::date))]
    since: Option<i64>,
    /// list the commits, and write nothing
    #[argh(switch)]
    dry_run: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading()?;
    let imported = progress::during("Reading transcripts", || {
        record::import(&repo, args.since, args.dry_run)
    })?;
    imported.outcome.failures.iter().for_each(ui::warn);
    let mut ui = Ui::new(Some(&repo));
    let noted = &imported.outcome.noted;
    for &commit in noted {
        render::commit_line(&mut ui, "  ", &repo.commit(commit)?)?;
    }
    let verb = if args.dry_run { "Would write" } else { "Wrote" };
    let notes = count(noted.len(), "note");
    let sessions = count(imported.sessions, "session");
    say!(ui, Strong: format!("{verb} {notes}, from {sessions} in this repository."))?;
    if !noted.is_empty() {
        say!(
            ui,
            Plain: "Imported notes stay in this clone. `git agentnote sync --imported --dry-run` shows what \
                sharing them would send."
        )?;
    }
    ui.finish()
}
