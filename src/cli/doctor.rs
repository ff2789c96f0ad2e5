//! `doctor`

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::Reported;
use super::ui::{Label, Ui};
use crate::repo::Repo;
use crate::setup::{self, Check, Level};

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
    let is_well = checks
        .iter()
        .all(|check| check.finding.level != Level::Fail);
    let mut ui = Ui::new(Some(&repo));
    if args.json {
        ui.json(&json!({"ok": is_well, "checks": checks}))?;
    } else {
        for check in &checks {
            print(&mut ui, check)?;
        }
    }
    ui.finish()?;
    ensure!(is_well, Reported(1));
    Ok(())
}

fn print(ui: &mut Ui, check: &Check) -> Result<()> {
    let (label, verdict) = match check.finding.level {
        Level::Ok => (Label::Added, "ok    "),
        Level::Warn => (Label::Warning, "warn  "),
        Level::Fail => (Label::Removed, "FAIL  "),
    };
    ui.line(&[
        (label, &verdict),
        (Label::Strong, &format!("{:12}", check.name)),
        (Label::Plain, &check.finding.message),
    ])?;
    if let Some(fix) = &check.finding.fix {
        for line in fix.lines() {
            say!(ui, Dim: format!("{:18}{line}", ""))?;
        }
    }
    Ok(())
}
