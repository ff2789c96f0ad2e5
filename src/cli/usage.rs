//! `usage`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use unicode_width::UnicodeWidthStr;

use super::ui::{self, Ui};
use super::{args, progress};
use crate::base::words::grouped;
use crate::repo::Repo;
use crate::watch::{self, By, Sum};

/// Add up the tokens in the agents' transcripts on this machine.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "usage", help_triggers("--help"))]
pub(super) struct Args {
    /// a row for each day (default), session, model, project or commit
    #[argh(option, arg_name = "key", default = "By::Day")]
    by: By,
    /// only since this date
    #[argh(option, arg_name = "date", from_str_fn(args::date))]
    since: Option<i64>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment().ok();
    let totals = progress::during("Reading transcripts", || {
        watch::usage(repo.as_ref(), args.by, args.since)
    })?;
    totals.warnings.iter().for_each(ui::warn);
    let mut ui = Ui::new(repo.as_ref());
    if args.json {
        ui.json(&totals)?;
    } else if totals.rows.is_empty() {
        say!(ui, Plain: "No tokens were found.")?;
    } else {
        let longest = totals
            .rows
            .iter()
            .map(|row| row.key.width())
            .max()
            .unwrap_or(0);
        let width = if args.by == By::Commit {
            12
        } else {
            longest.max(5)
        };
        let columns = if totals.rows.iter().any(|row| row.sum.cost.is_some()) {
            5
        } else {
            4
        };
        let line = |key: &str, cells: [String; 5]| {
            ui::fit(key, width)
                + &cells[..columns]
                    .iter()
                    .map(|cell| format!(" {cell:>14}"))
                    .collect::<String>()
        };
        let cells = |sum: &Sum| {
            let [input, output, read, written] =
                [sum.input, sum.output, sum.cache_read, sum.cache_write].map(grouped);
            [
                input,
                output,
                read,
                written,
                sum.cost
                    .map_or("-".to_owned(), |cost| format!("${cost:.2}")),
            ]
        };
        say!(ui, Dim: line("", ["in", "out", "cache read", "cache write", "cost"].map(str::to_owned)))?;
        for row in &totals.rows {
            let key = row
                .key
                .get(..width)
                .filter(|_| args.by == By::Commit)
                .unwrap_or(&row.key);
            say!(ui, Plain: line(key, cells(&row.sum)))?;
        }
        say!(ui, Strong: line("Total", cells(&totals.total)))?;
    }
    ui.finish()
}
