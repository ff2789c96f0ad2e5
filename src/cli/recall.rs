//! `recall`

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::args::TypedPath;
use super::progress;
use super::ui::{self, Label, Ui};
use crate::base::error::Usage;
use crate::base::words::one_line;
use crate::memory::{Query, Recall, Source};

/// Search prompts, decisions, memories and documents.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "recall", help_triggers("--help"))]
pub(super) struct Args {
    /// what to look for, in plain words
    #[argh(positional)]
    query: Vec<String>,
    /// only about this file or folder
    #[argh(option)]
    path: Option<TypedPath>,
    /// only from interaction, logbook, memory, team, session or document
    #[argh(option)]
    source: Option<Source>,
    /// how many hits (default: 8)
    #[argh(option, short = 'n', arg_name = "n", default = "8")]
    max_count: usize,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading().ok();
    let text = args.query.join(" ");
    ensure!(
        !text.trim().is_empty(),
        Usage("say what to look for".into())
    );
    let path = args
        .path
        .map(|path| {
            repo.as_ref()
                .context("--path needs a repository")?
                .locate_part(&path.0)
        })
        .transpose()?
        .flatten();
    let query = Query {
        text,
        source: args.source,
        path: path.map(|path| path.to_string()),
        limit: args.max_count,
    };
    let (has_model, (hits, notice)) = Recall::with(repo.as_ref(), |recall| {
        for notice in &recall.memories.notices {
            ui::complain("warning", notice);
        }
        Ok((
            recall.has_model(),
            progress::counted(|progress| recall.recall(&query, progress))?,
        ))
    })?;
    let mut ui = Ui::new(repo.as_ref());
    if args.json {
        ui.json(&json!({"method": if has_model { "fused" } else { "lexical" }, "hits": hits}))?;
        return ui.finish();
    }
    for (at, hit) in hits.iter().enumerate() {
        (at > 0).then(|| say!(ui)).transpose()?;
        let remark = hit
            .piece
            .remark
            .as_ref()
            .map(|remark| format!("  ({remark})"))
            .unwrap_or_default();
        say!(ui, Agent: hit.piece.source.name(), Commit: format!(" {}", hit.piece.citation), Warning: remark)?;
        ui.block(
            (Label::Plain, "  "),
            Label::Plain,
            &one_line(&hit.piece.text, 320),
        )?;
    }
    hits.is_empty()
        .then(|| say!(ui, Plain: "Nothing matches."))
        .transpose()?;
    ui.finish()?;
    notice.inspect(|notice| ui::complain("hint", notice));
    Ok(())
}
