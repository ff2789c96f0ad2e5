//! `demo`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::args::TypedPath;
use super::ui::Ui;

/// Build a small repository to try the commands in. Needs no agent.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "demo", help_triggers("--help"))]
pub(super) struct Args {
    /// a new or empty folder (default: a temporary one)
    #[argh(positional)]
    dir: Option<TypedPath>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let (root, tour) = crate::setup::demo(args.dir.as_ref().map(|dir| &*dir.0))?;
    super::man::keep_installed();
    let mut ui = Ui::new(None);
    say!(ui, Plain: "A scripted agent and a person have made three commits. Try:")?;
    say!(ui)?;
    say!(ui, Strong: format!("  cd {}", shell_words::quote(&root.to_string_lossy())))?;
    for (command, what) in tour {
        say!(ui, Strong: format!("  git agentnote {command:24}"), Dim: format!("# {what}"))?;
    }
    ui.finish()
}
