//! `stats`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::progress;
use super::render::{self, count, grouped};
use super::table::Table;
use super::ui::{self, Label, Ui};
use crate::cost::Cost;
use crate::explain::{self, By, Reader, Row, Stats, Uncommitted};

/// The width of the names in the summary.
const NAMES: usize = 11;

/// Add up agents' lines, tokens and dollars, from the first commit with a note on.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "stats", help_triggers("--help"))]
pub(super) struct Args {
    /// the commits (default: all of HEAD)
    #[argh(positional, arg_name = "range")]
    revs: Vec<String>,
    /// a row for each agent, model, author, path, month or prompt
    #[argh(option, arg_name = "key")]
    by: Option<By>,
    /// also count the agents' lines that are still in the tree, as --by prompt does
    #[argh(switch)]
    surviving: bool,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let revisions = repo.parse_revisions(&args.revs)?;
    let reader = Reader::open(&repo)?;
    let is_by_prompt = args.by == Some(By::Prompt);
    let (stats, warnings) = progress::during("Counting", || {
        let surviving = args.surviving || is_by_prompt;
        explain::stats(&reader, &revisions, args.by.as_slice(), surviving)
    })?;
    for warning in &warnings {
        ui::warn(warning);
    }
    let mut uncommitted = Vec::new();
    if is_by_prompt {
        uncommitted = explain::uncommitted_turns(&reader, &revisions)?;
    }

    let mut ui = Ui::paged(&repo);
    if args.json {
        let mut value = json!(stats);
        if is_by_prompt {
            value["uncommitted"] = json!(uncommitted);
        }
        ui.json(&value)?;
        return ui.finish();
    }
    if stats.noted_commits == 0 {
        say!(ui, Plain: "No commit here has a note.")?;
    } else {
        print_summary(&mut ui, &stats)?;
    }
    if !stats.rows.is_empty() {
        say!(ui)?;
        let table = if is_by_prompt {
            prompts_table(&stats.rows)
        } else {
            rows_table(&stats.rows, args.surviving)
        };
        table.print(&mut ui)?;
    }
    if !uncommitted.is_empty() {
        say!(ui)?;
        uncommitted_table(&uncommitted).print(&mut ui)?;
    }
    ui.finish()
}

fn print_summary(ui: &mut Ui, stats: &Stats) -> Result<()> {
    let total = &stats.total;
    let all = grouped(total.commits);
    let noted = grouped(stats.noted_commits);
    print_line(
        ui,
        "Commits",
        &format!("{all} since the first note, {noted} with one"),
    )?;
    render::share(ui, NAMES, total.ai_ratio, &total.lines().describe())?;
    if stats.unnoted_commits > 0 {
        let commits = count(stats.unnoted_commits, "commit");
        say!(ui, Dim: format!("{:NAMES$}with {commits} that no note covers, as people's", ""))?;
    }
    if stats.uncounted_commits > 0 {
        let commits = count(stats.uncounted_commits, "commit");
        say!(ui, Dim: format!("{:NAMES$}without {commits} whose notes count no lines", ""))?;
    }
    if let Some(ratio) = total.accepted_ratio {
        let written = count(total.written, "line");
        print_line(
            ui,
            "Accepted",
            &format!("{ratio}% of the {written} that agents wrote"),
        )?;
    }
    if let Some(lines) = total.surviving {
        let added = count(total.ai_added, "agent line");
        print_line(ui, "Surviving", &format!("{} of {added}", grouped(lines)))?;
    }
    render::spending(ui, NAMES, total.usage, total.cost())
}

fn print_line(ui: &mut Ui, name: &str, text: &str) -> Result<()> {
    say!(ui, Dim: format!("{name:NAMES$}"), Plain: text)
}

fn rows_table(rows: &[Row], has_surviving: bool) -> Table {
    let mut headings = vec![
        "",
        "commits",
        "agent lines",
        "share",
        "accepted",
        "tokens",
        "cost",
    ];
    if has_surviving {
        headings.push("surviving");
    }
    let mut table = Table::new(&headings);
    for row in rows {
        let mut cells = vec![
            row.key.clone(),
            grouped(row.commits),
            grouped(row.ai_added),
            percent(row.ai_ratio),
            percent(row.accepted_ratio),
            number(row.usage.map(|usage| usage.total())),
            row.cost().cell(),
        ];
        if has_surviving {
            cells.push(number(row.surviving));
        }
        table.push(Label::Plain, cells);
    }
    table
}

fn prompts_table(rows: &[Row]) -> Table {
    let mut table = Table::new(&["Prompt", "wrote", "committed", "surviving", "cost"]);
    for row in rows {
        // A note that does not count what a turn wrote still has what was committed.
        let is_counted = row.written > 0 || row.committed == 0;
        let cells = vec![
            row.title.clone().unwrap_or_default(),
            number(is_counted.then_some(row.written)),
            grouped(row.committed),
            number(row.surviving),
            row.cost().cell(),
        ];
        table.push(Label::Plain, cells);
    }
    table
}

fn uncommitted_table(turns: &[Uncommitted]) -> Table {
    let heading = "Your prompts that reached no commit (never shared)";
    let mut table = Table::new(&[heading, "wrote", "still waiting", "cost"]);
    let mut written = 0;
    let mut waiting = 0;
    let mut sum = Cost::default();
    for turn in turns {
        let cost = Cost {
            dollars: turn.cost,
            unpriced_tokens: turn.unpriced_tokens,
        };
        written += turn.written;
        waiting += turn.waiting;
        sum += cost;
        let cells = [
            turn.title.clone(),
            grouped(turn.written),
            grouped(turn.waiting),
            cost.cell(),
        ];
        table.push(Label::Plain, cells.into());
    }
    let total = [
        "Total".to_owned(),
        grouped(written),
        grouped(waiting),
        sum.cell(),
    ];
    table.push(Label::Strong, total.into());
    table
}

fn percent(ratio: Option<u32>) -> String {
    ratio.map_or_else(|| "-".to_owned(), |ratio| format!("{ratio}%"))
}

fn number(count: Option<u64>) -> String {
    count.map_or_else(|| "-".to_owned(), grouped)
}
