//! `action`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::ui::Ui;
use crate::action::{self, Remark};

/// Do the GitHub Action's work, by the job's variables.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "action", help_triggers("--help"))]
pub(super) struct Args {}

pub(super) fn run(Args {}: Args) -> Result<()> {
    let mut ui = Ui::new(None);
    for remark in action::run_action()? {
        match remark {
            Remark::Done(text) => say!(ui, Plain: text)?,
            Remark::Warning(text) => ui.annotation("warning", None, &text)?,
        }
    }
    ui.finish()
}
