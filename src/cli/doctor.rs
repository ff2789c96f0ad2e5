//! `doctor`

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::Reported;
use super::ui::{Label, Ui};
use crate::repo::Repo;
use crate::setup::{self, Level};

/// Check that edits are recorded and notes are shared, and say what to fix.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "doctor", help_triggers("--help"))]
pub(super) struct Args {
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment()?;
    let checks = setup::doctor(&repo);
    let mut ui = Ui::new(Some(&repo));
    let is_well = checks.iter().all(|check| check.level != Level::Fail);
    if args.json {
        ui.json(&json!({"ok": is_well, "checks": checks}))?;
    }
    for check in checks.iter().filter(|_| !args.json) {
        let (label, word) = match check.level {
            Level::Ok => (Label::Added, "ok    "),
            Level::Warn => (Label::Warning, "warn  "),
            Level::Fail => (Label::Removed, "FAIL  "),
        };
        ui.line(&[
            (label, &word),
            (Label::Strong, &format!("{:12}", check.name)),
            (Label::Plain, &check.message),
        ])?;
        for line in check.fix.iter().flat_map(|fix| fix.lines()) {
            say!(ui, Dim: format!("{:18}{line}", ""))?;
        }
    }
    ui.finish()?;
    ensure!(is_well, Reported(1));
    Ok(())
}
