//! `recall`

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::args::{TypedPath, date, known_agent};
use super::progress;
use super::ui::{self, Label, Ui};
use crate::base::error::Usage;
use crate::memory::{Audience, Hit, Query, Recall, Source};

/// About four lines of a terminal.
const PASSAGE_TOKENS: usize = 90;

/// Search prompts, decisions, memories and documents.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "recall", help_triggers("--help"))]
pub(super) struct Args {
    /// what to look for, in plain words
    #[argh(positional)]
    query: Vec<String>,
    /// only about this file or folder, under any name that it has had
    #[argh(option)]
    path: Option<TypedPath>,
    /// only from interaction, talk, logbook, memory, team, session or document
    #[argh(option)]
    source: Option<Source>,
    /// only what was said from this date on, like `2 weeks ago`
    #[argh(option, arg_name = "date", from_str_fn(date))]
    since: Option<i64>,
    /// only turns of this agent
    #[argh(option, arg_name = "name", from_str_fn(known_agent))]
    agent: Option<String>,
    /// how many hits (default: 8)
    #[argh(option, short = 'n', arg_name = "n", default = "8")]
    max_count: usize,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_if_any().map(super::for_reading);
    let text = args.query.join(" ");
    ensure!(
        !text.trim().is_empty(),
        Usage("say what to look for".into())
    );
    let mut query = Query {
        text,
        source: args.source,
        path: None,
        agent: args.agent,
        since: args.since,
        limit: args.max_count,
        audience: Audience::Owner,
    };
    if let Some(path) = args.path {
        let repo = repo.as_ref().context("--path needs a repository")?;
        query.path = repo.locate_part(&path.0)?.map(|path| path.to_string());
    }
    let found = Recall::with(repo.as_ref(), |recall| {
        progress::counted(|progress| recall.recall(&query, PASSAGE_TOKENS, progress))
    })?;
    super::memory::warn_of_damage();

    let mut ui = Ui::new(repo.as_ref());
    if args.json {
        ui.json(&found)?;
        return ui.finish();
    }
    if found.hits.is_empty() {
        say!(ui, Plain: "Nothing matches.")?;
    }
    for (place, hit) in found.hits.iter().enumerate() {
        if place > 0 {
            say!(ui)?;
        }
        print_hit(&mut ui, hit)?;
    }
    ui.finish()?;
    if let Some(notice) = found.notice() {
        ui::complain("hint", &notice);
    }
    Ok(())
}

fn print_hit(ui: &mut Ui, hit: &Hit) -> Result<()> {
    let piece = &hit.piece;
    let who = match (&piece.person, &piece.agent) {
        (Some(person), Some(agent)) => format!("  {person} to {agent}"),
        (Some(person), None) => format!("  {person}"),
        (None, Some(agent)) => format!("  to {agent}"),
        (None, None) => String::new(),
    };
    let remark = match &piece.remark {
        Some(remark) => format!("  ({remark})"),
        None if piece.source == Source::Talk => "  (only on this machine)".to_owned(),
        None => String::new(),
    };
    say!(
        ui,
        Agent: piece.source.name(),
        Commit: format!(" {}", piece.citation),
        Dim: who,
        Warning: remark
    )?;
    ui.block((Label::Plain, "  "), Label::Plain, &hit.passage)
}
