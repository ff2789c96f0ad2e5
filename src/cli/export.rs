//! `export`

use anyhow::Result;
use argh::{ArgsInfo, FromArgValue, FromArgs};
use serde_json::json;

use super::ui::{self, Ui};
use crate::explain::{self, Filter, Noted, Reader};

/// Print notes for other tools.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "export", help_triggers("--help"))]
pub(super) struct Args {
    /// the commits (default: all of HEAD)
    #[argh(positional, arg_name = "range")]
    revs: Vec<String>,
    /// jsonl (default), csv or agent-trace
    #[argh(option, default = "Format::Jsonl")]
    format: Format,
    /// the same as --format jsonl
    #[argh(switch)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Jsonl,
    Csv,
    AgentTrace,
}

impl FromArgValue for Format {
    fn from_arg_value(text: &str) -> Result<Self, String> {
        match text {
            "jsonl" => Ok(Format::Jsonl),
            "csv" => Ok(Format::Csv),
            "agent-trace" => Ok(Format::AgentTrace),
            _ => Err("it must be jsonl, csv or agent-trace".to_owned()),
        }
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading()?;
    let revisions = repo.parse_revisions(&args.revs)?;
    let mut ui = Ui::new(Some(&repo));
    let format = if args.json {
        Format::Jsonl
    } else {
        args.format
    };
    if format == Format::Csv {
        ui.csv(&explain::CSV_COLUMNS)?;
    }
    Reader::open(&repo)?.each(&revisions, &Filter::default(), |Noted { commit, note }| {
        let Some(note) = note.inspect_err(ui::warn).ok().flatten() else {
            return Ok(());
        };
        match format {
            Format::Jsonl => ui.json_text(&json!({"commit": commit.id, "note": note}).to_string()),
            Format::Csv => explain::csv_rows(&commit, &note)
                .iter()
                .try_for_each(|row| ui.csv(row)),
            Format::AgentTrace => ui.json_text(&explain::agent_trace(&commit, &note).to_string()),
        }
    })?;
    ui.finish()
}
