//! `pr`

use anyhow::{Context, Result, anyhow, bail};
use argh::{ArgsInfo, FromArgs};

use super::ui::{self, Ui};
use super::{progress, review};
use crate::base::error::{Usage, hint, or_warn};
use crate::report::{self, Detail, Forge, Output, Report, Span};
use crate::sync::Publisher;
use crate::talk::Concern;

/// How many characters of each reply a compact report shows on a terminal.
const REPLY_ROOM: usize = 300;

/// Report on a branch: as text on a terminal, as Markdown in a pipe, or on its pull request.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "pr", help_triggers("--help"))]
pub(super) struct Args {
    /// what the branch goes into (default: the remote's default branch)
    #[argh(positional)]
    base: Option<String>,
    /// the branch's last commit (default: HEAD)
    #[argh(option, arg_name = "rev")]
    head: Option<String>,
    /// compact (default) or full
    #[argh(option, arg_name = "level", default = "Detail::Compact")]
    prompt_detail: Detail,
    /// post the report to this pull request
    #[argh(option, arg_name = "number")]
    update: Option<u64>,
    /// where to post it: description (default) or comment
    #[argh(option, arg_name = "place")]
    output: Option<Output>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    if args.output.is_some() && args.update.is_none() {
        bail!(Usage(
            "--output needs --update with the pull request's number".into()
        ));
    }
    let repo = super::open_for_answering()?;
    let span = Span::resolve(&repo, args.base.as_deref(), args.head.as_deref())?;
    let publisher = if args.update.is_some() {
        Publisher::pushed_only(&repo)?
    } else {
        Publisher::preview(&repo)?
    };
    let report = Report::new(&repo, span, &publisher)?;
    for warning in &report.warnings {
        ui::warn(warning);
    }
    if repo.is_ancestor(span.head, span.base) {
        let cause = format!("the base, {}, has all of these commits", span.base.short());
        let next = "switch to the branch, or name another base: `git agentnote pr BASE`";
        if args.update.is_some() {
            return Err(anyhow!("there is nothing to post: {cause}")).context(hint(next));
        }
        ui::complain("hint", &format!("{cause}; {next}"));
    }
    let mut ui = match args.update {
        Some(_) => Ui::new(Some(&repo)),
        None => Ui::paged(&repo),
    };
    if let Some(number) = args.update {
        let forge = Forge::of(&repo)?;
        let output = args.output.unwrap_or(Output::Description);
        match progress::during("Posting", || {
            report::post(&report, &forge, number, output, args.prompt_detail)
        })? {
            Some(warning) => ui::complain("warning", &warning),
            None if args.json => {}
            None => say!(ui, Plain: format!("Posted the report to {}.", forge.pull_page(number)))?,
        }
    }
    if args.json {
        ui.json(&report.to_json())?;
    } else if args.update.is_none() && ui.width.is_some() {
        print_text(&mut ui, &report, args.prompt_detail)?;
    } else if args.update.is_none() {
        let forge = or_warn(Forge::of(&repo), "the report links to no forge");
        let text = report.to_markdown(
            forge.as_ref(),
            args.prompt_detail,
            Forge::limit_of(forge.as_ref()),
        );
        for line in text.lines() {
            say!(ui, Plain: line)?;
        }
    }
    ui.finish()
}

fn print_text(ui: &mut Ui, report: &Report, detail: Detail) -> Result<()> {
    let commits = report.commits();
    if commits.is_empty() {
        return Ok(());
    }
    review::print_summary(ui, &report.review, &commits, report.lines(), report.cost)?;
    for (number, prompt) in (1..).zip(&report.review.prompts) {
        let turn = &prompt.turn;
        let mut reply = turn.response.clone();
        if detail == Detail::Compact {
            let concern = Concern::of(&format!(
                "{}\n{}",
                turn.prompt,
                turn.files_touched.join("\n")
            ));
            reply = reply.map(|whole| concern.passage(&whole, REPLY_ROOM));
        }
        review::print_prompt(ui, number, prompt, reply)?;
    }
    Ok(())
}
