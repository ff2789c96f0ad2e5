//! `usage`

use anyhow::{Result, bail};
use argh::{ArgsInfo, FromArgs};

use super::table::Table;
use super::ui::{self, Label, Ui};
use super::{args, progress, render};
use crate::base::error::Usage;
use crate::base::words::grouped;
use crate::cost::PRICES_DATE;
use crate::explain::Prices;
use crate::watch::{self, By, Sum, Totals};

/// Add up tokens and dollars: in this machine's transcripts, or in some commits' notes.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "usage", help_triggers("--help"))]
pub(super) struct Args {
    /// count the notes of these commits, not the transcripts
    #[argh(positional, arg_name = "range")]
    revs: Vec<String>,
    /// a row for each day, session, model, project or commit (default: day; commit for a range)
    #[argh(option, arg_name = "key")]
    by: Option<By>,
    /// only since this date
    #[argh(option, arg_name = "date", from_str_fn(args::date))]
    since: Option<i64>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let has_range = !args.revs.is_empty();
    let by = args
        .by
        .unwrap_or(if has_range { By::Commit } else { By::Day });
    if has_range && by == By::Project {
        bail!(Usage(
            "a range is of one project: leave out the range, or --by project".into()
        ));
    }
    let repo;
    let totals = if has_range || by == By::Commit {
        let opened = super::open_for_answering()?;
        let revisions = opened.parse_revisions(&args.revs)?;
        let totals = progress::during("Reading notes", || {
            watch::usage_in_notes(&opened, &revisions, by, args.since)
        })?;
        repo = Some(opened);
        totals
    } else {
        // Transcripts are of the whole machine, and a repository only adds its settings.
        repo = super::open_if_any();
        progress::during("Reading transcripts", || {
            watch::usage_in_transcripts(&Prices::of(repo.as_ref()), by, args.since)
        })?
    };
    for warning in &totals.warnings {
        ui::warn(warning);
    }
    let mut ui = Ui::new(repo.as_ref());
    if args.json {
        ui.json(&totals)?;
    } else if totals.rows.is_empty() {
        say!(ui, Plain: "No tokens were found.")?;
        if !has_range && by != By::Commit {
            ui::complain(
                "hint",
                "`git agentnote usage HEAD` counts those in this branch's notes",
            );
        }
    } else {
        print(&mut ui, &totals)?;
    }
    ui.finish()
}

fn print(ui: &mut Ui, totals: &Totals) -> Result<()> {
    let id_length = render::telling_length(totals.rows.iter().map(|row| row.key.as_str()));
    let mut table = Table::new(&["", "in", "out", "cache read", "cache write", "cost"]);
    for row in &totals.rows {
        let name = match &row.title {
            Some(title) => format!("{} {title}", render::start_of(&row.key, id_length)),
            None => row.key.clone(),
        };
        table.push(Label::Plain, cells(name, &row.sum));
    }
    table.push(Label::Strong, cells("Total".to_owned(), &totals.total));
    table.print(ui)?;

    say!(ui)?;
    say!(ui, Dim: format!("Dollars are the agent's own figures, or list prices (last updated {PRICES_DATE})."))?;
    let unpriced = totals.total.cost().unpriced_tokens;
    if unpriced > 0 {
        say!(ui, Dim: format!("They leave out {} tokens of models with no price. To set one, in dollars a million:", grouped(unpriced)))?;
        say!(ui, Dim: "  git config --global agentnote.MODEL.price 'IN OUT CACHE_READ CACHE_WRITE'")?;
    }
    Ok(())
}

fn cells(name: String, sum: &Sum) -> Vec<String> {
    vec![
        name,
        grouped(sum.tokens.input),
        grouped(sum.tokens.output),
        grouped(sum.tokens.cache_read),
        grouped(sum.tokens.cache_write),
        sum.cost().cell(),
    ]
}
