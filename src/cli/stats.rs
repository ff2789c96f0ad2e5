//! `stats`

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use unicode_width::UnicodeWidthStr;

use super::progress;
use super::render::{self, count, grouped};
use super::ui::{self, Ui};
use crate::explain::{self, By, Reader, Row, Stats};

/// Add up agents' lines and tokens, from the first commit with a note on.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "stats", help_triggers("--help"))]
pub(super) struct Args {
    /// the commits (default: all of HEAD)
    #[argh(positional, arg_name = "range")]
    revs: Vec<String>,
    /// a row for each agent, model, author, path or month
    #[argh(option, arg_name = "key")]
    by: Option<By>,
    /// also count the agents' lines that are still in the tree
    #[argh(switch)]
    surviving: bool,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let revisions = repo.parse_revisions(&args.revs)?;
    let (stats, warnings) = progress::during("Counting", || {
        explain::stats(
            &Reader::open(&repo)?,
            &revisions,
            args.by.as_slice(),
            args.surviving,
        )
    })?;
    warnings.iter().for_each(ui::warn);
    let mut ui = Ui::paged(&repo);
    match stats.noted_commits {
        _ if args.json => ui.json(&stats)?,
        0 => say!(ui, Plain: "No commit here has a note.")?,
        _ => print(&mut ui, &stats)?,
    }
    ui.finish()
}

fn print(ui: &mut Ui, stats: &Stats) -> Result<()> {
    let total = &stats.total;
    say!(
        ui,
        Dim: "Commits    ",
        Plain: format!("{} since the first note, {} with one", grouped(total.commits), grouped(stats.noted_commits))
    )?;
    let of = total.lines().describe();
    match total.ai_ratio {
        Some(ratio) => {
            say!(ui, Dim: "Share      ", Agent: render::bar(ratio, 20), Strong: format!(" {ratio}%  "), Plain: of)?;
        }
        None => say!(ui, Dim: "Share      ", Plain: of)?,
    }
    if stats.unnoted_commits > 0 {
        say!(ui, Dim: format!("{:11}with {} that no note covers, as people's", "", count(stats.unnoted_commits, "commit")))?;
    }
    if stats.uncounted_commits > 0 {
        say!(ui, Dim: format!("{:11}without {} whose notes count no lines", "", count(stats.uncounted_commits, "commit")))?;
    }
    let accepted = total.accepted_ratio.map(|ratio| {
        format!(
            "{ratio}% of the {} that agents wrote",
            count(total.written, "line")
        )
    });
    let surviving = total.surviving.map(|lines| {
        format!(
            "{} of {}",
            grouped(lines),
            count(total.ai_added, "agent line")
        )
    });
    for (name, text) in [
        ("Accepted", accepted),
        ("Surviving", surviving),
        ("Tokens", total.usage.map(render::tokens)),
    ] {
        text.map(|text| say!(ui, Dim: format!("{name:11}"), Plain: text))
            .transpose()?;
    }
    if stats.rows.is_empty() {
        return Ok(());
    }

    let width = stats
        .rows
        .iter()
        .map(|row| row.key.width())
        .max()
        .unwrap_or(0)
        .min(32);
    let columns = if total.surviving.is_some() { 6 } else { 5 };
    let line = |key: &str, cells: [String; 6]| {
        ui::fit(key, width)
            + &cells[..columns]
                .iter()
                .map(|cell| format!(" {cell:>11}"))
                .collect::<String>()
    };
    say!(ui)?;
    say!(ui, Dim: line("", ["commits", "agent lines", "share", "accepted", "tokens", "surviving"].map(str::to_owned)))?;
    stats
        .rows
        .iter()
        .try_for_each(|row| say!(ui, Plain: line(&row.key, cells(row))))
}

fn cells(row: &Row) -> [String; 6] {
    let percent = |ratio: Option<u32>| ratio.map(|ratio| format!("{ratio}%"));
    let tokens = row.usage.map(|usage| grouped(usage.total()));
    let cells = [
        Some(grouped(row.commits)),
        Some(grouped(row.ai_added)),
        percent(row.ai_ratio),
        percent(row.accepted_ratio),
        tokens,
        row.surviving.map(grouped),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}
