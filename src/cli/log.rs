//! `log`

use crate::note::Note;
use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use regex::Regex;
use serde_json::json;

use super::ui::{self, Ui};
use super::{args, render};
use crate::base::error;
use crate::base::json::Value;
use crate::explain::{Filter, Noted, Reader};
use crate::repo::RFC_3339;

/// List commits with their agent share.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "log",
    help_triggers("--help"),
    note = "Paths after `--` keep the commits that change them."
)]
pub(super) struct Args {
    /// how many commits, and which (default: all of HEAD)
    #[argh(positional, arg_name = "n-or-range")]
    revs: Vec<String>,
    /// at most this many commits
    #[argh(option, short = 'n', arg_name = "n")]
    max_count: Option<usize>,
    /// only commits that this agent had a part in
    #[argh(option, arg_name = "name")]
    agent: Option<String>,
    /// only commits since this date
    #[argh(option, arg_name = "date", from_str_fn(args::date))]
    since: Option<i64>,
    /// only commits with a prompt or a reply that matches
    #[argh(option, arg_name = "regex", from_str_fn(args::pattern))]
    grep: Option<Regex>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(mut args: Args, paths: Vec<String>) -> Result<()> {
    let repo = super::open_for_answering()?;
    // Seven digits are more likely the start of a commit's id.
    let count = args
        .revs
        .first()
        .filter(|word| word.len() < 7)
        .and_then(|word| word.parse().ok());
    args.revs.drain(..usize::from(count.is_some()));
    let filter = Filter {
        agent: args.agent,
        since: args.since,
        pattern: args.grep,
        paths,
        limit: args.max_count.or(count),
    };
    let revisions = repo.parse_revisions(&args.revs)?;
    let reader = Reader::open(&repo)?;
    let mut ui = Ui::paged(&repo);
    let mut rows = Vec::new();
    reader.each(&revisions, &filter, |noted| {
        if !args.json {
            return print(&mut ui, &noted);
        }
        rows.push(to_json(&noted));
        Ok(())
    })?;
    if args.json {
        ui.json(&json!({"commits": rows}))?;
    }
    ui.finish()
}

fn to_json(noted: &Noted) -> Value {
    let commit = &noted.commit;
    let note = noted.readable();
    json!({
        "commit": commit.id,
        "subject": commit.subject(),
        "author": commit.author.name,
        "date": commit.author.format(RFC_3339),
        "agent": note.and_then(|note| note.agent.as_ref()),
        "ai_ratio": note.and_then(|note| note.ratio()),
        "unsure": note.map_or(0, unsure_lines),
        "method": note.map(|note| note.attribution.method),
        "prompts": note.map_or(0, |note| note.interactions.len()),
        "error": noted.note.as_ref().err().map(error::causes),
    })
}

fn unsure_lines(note: &Note) -> u64 {
    note.attribution.lines.map_or(0, |lines| lines.unsure)
}

fn print(ui: &mut Ui, noted: &Noted) -> Result<()> {
    const AROUND: usize = 9 + 34;
    let id = noted.commit.id.short();
    let subject = noted.commit.subject();
    let width = ui
        .width
        .map_or(72, |width| width.saturating_sub(AROUND).clamp(16, 72));
    let fitted = ui::fit(&subject, width);
    match &noted.note {
        Ok(None) => say!(ui, Commit: id, Plain: format!(" {}", fitted.trim_end())),
        Err(error) => {
            say!(ui, Commit: id, Plain: format!(" {fitted} "), Warning: error::causes(error))
        }
        Ok(Some(note)) => {
            let share = note.ratio().map_or(" ".repeat(10), |ratio| {
                format!("{} {ratio:3}%", render::bar(ratio, 5))
            });
            let prompts = format!(
                " {:11}",
                format!(
                    "{:>2} {}",
                    note.interactions.len(),
                    if note.interactions.len() == 1 {
                        "prompt"
                    } else {
                        "prompts"
                    }
                )
            );
            let mut agent = format!(" {}", note.agent.as_deref().unwrap_or_default());
            if unsure_lines(note) > 0 {
                agent += &format!(", {} unsure", render::count(unsure_lines(note), "line"));
            }
            say!(ui, Commit: id, Plain: format!(" {fitted} "), Agent: share, Plain: prompts, Dim: agent.trim_end())
        }
    }
}
