//! `blame`

use std::path::Path;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use foldhash::HashMap;
use unicode_width::UnicodeWidthStr;

use super::args::TypedPath;
use super::lines::{self, Asked, LineRange};
use super::ui::{self, Label, Ui};
use super::{blame_why, render};
use crate::explain::{Answer, EvidenceKind, Span};
use crate::note::Reason;
use crate::repo::{Oid, Repo};

/// The most columns that the name of a person or an agent takes from the code.
const NAME_WIDTH: usize = 10;

/// Show a file with each line's commit and author, and each prompt above its lines.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "blame", help_triggers("--help"))]
pub(super) struct Args {
    /// the file, or FILE:FUNCTION; with :LINE, this is blame-why
    #[argh(positional)]
    path: TypedPath,
    /// show the file in this commit, not the working file
    #[argh(positional)]
    rev: Option<String>,
    /// only these lines: 12,20 or 12,+5, or :FUNCTION
    #[argh(
        option,
        short = 'L',
        arg_name = "range",
        from_str_fn(lines::line_range)
    )]
    lines: Option<LineRange>,
    /// take the file's text from here; - is standard input
    #[argh(option, arg_name = "file")]
    contents: Option<TypedPath>,
    /// print JSON, as blame-why does
    #[argh(switch)]
    json: bool,
}

pub(super) fn run(mut args: Args) -> Result<()> {
    // `git blame REV -- PATH` is a habit too.
    if let Some(second) = &args.rev
        && Path::new(second).is_file()
        && !args.path.0.exists()
    {
        let first = std::mem::replace(&mut args.path.0, second.into());
        args.rev = Some(first.to_string_lossy().into_owned());
    }
    let target = lines::target(&args.path.0)?;
    if target.lines.is_some() {
        return blame_why::run(blame_why::Args {
            target: args.path,
            lines: None,
            rev: args.rev,
            contents: args.contents,
            full: false,
            json: args.json,
        });
    }
    let repo = super::open_for_answering()?;
    let asked = Asked {
        target: &target,
        lines: args.lines,
        rev: args.rev.as_deref(),
        contents: args.contents.as_ref().map(|file| file.0.as_path()),
    };
    let (path, answer) = lines::answer(&repo, asked)?;
    let mut ui = Ui::paged(&repo);
    if args.json {
        ui.json(&lines::to_json(&path, &answer, gits_commit))?;
    } else {
        print(&mut ui, &repo, &answer)?;
    }
    ui.finish()
}

/// The commit that `git blame` names for `span`.
fn gits_commit(span: &Span) -> Option<Oid> {
    span.via.or(span.origin.commit)
}

fn print(ui: &mut Ui, repo: &Repo, answer: &Answer) -> Result<()> {
    let mut people: HashMap<Oid, String> = HashMap::default();
    for id in answer
        .commits()
        .into_iter()
        .chain(answer.spans.iter().filter_map(|span| span.via))
    {
        people.insert(id, repo.commit(id)?.author.name);
    }
    let person = |commit: Option<Oid>| commit.and_then(|id| people.get(&id)).map(String::as_str);
    let names: Vec<(Label, String)> = answer
        .spans
        .iter()
        .map(|span| name(span, person(gits_commit(span))))
        .collect();
    let widest = names.iter().map(|(_, name)| name.width()).max();
    let name_width = widest.unwrap_or(0).min(NAME_WIDTH);
    let digits = answer.text.len().to_string().len();

    let mut last_labelled = None;
    for (span, (label, name)) in answer.spans.iter().zip(&names) {
        let id = gits_commit(span).map_or_else(|| "0".repeat(8), |id| id.short());
        let name = format!(" {} ", ui::fit(name, name_width));
        let mut trailer = String::new();
        // A person's line in the middle of a prompt's lines does not need the label twice.
        if let (Some(writer), Some(reason)) = (span.origin.writer(), &span.origin.reason)
            && last_labelled.replace(&writer.id) != Some(&writer.id)
        {
            let asker = writer.author.as_deref().or(person(span.origin.commit));
            let asker = asker.unwrap_or("you");
            if ui.width.is_some() {
                print_label(ui, reason, asker, id.len() + name.width() + digits + 1)?;
            } else {
                // A program that reads this counts on one row for each line of the file.
                trailer = format!("    ← {asker} asked: {}", reason.line(ui.columns()));
            }
        }
        for line in span.lines.clone() {
            let code = String::from_utf8_lossy(answer.text.line(line));
            ui.line(&[
                (Label::Commit, &id),
                (*label, &name),
                (Label::Dim, &format!("{:digits$} │ ", line + 1)),
                (Label::Plain, &code.trim_end_matches(['\r', '\n'])),
                (Label::Dim, &std::mem::take(&mut trailer)),
            ])?;
        }
    }
    Ok(())
}

/// Who wrote `span`: an agent, an agent and `?` where that is unsure, or the `person` of its
/// commit.
fn name(span: &Span, person: Option<&str>) -> (Label, String) {
    let turn = span.origin.interactions.first();
    let agent = turn.map(|turn| render::agent(turn.agent.as_deref(), None));
    match (span.origin.evidence, agent) {
        (EvidenceKind::Line, Some(agent)) => (Label::Agent, agent),
        (EvidenceKind::Unsure | EvidenceKind::File, Some(agent)) => {
            (Label::Warning, format!("{agent}?"))
        }
        _ => (Label::Plain, person.unwrap_or("you").to_owned()),
    }
}

/// Prints `reason` on a line of its own, so that it takes no room from the code.
fn print_label(ui: &mut Ui, reason: &Reason, asker: &str, margin: usize) -> Result<()> {
    // An address is too long for the margin, and its start says who it is.
    let asker = asker.split('@').next().unwrap_or(asker);
    let asker = ui::cut(asker, margin.saturating_sub(" asked ".len()));
    let start = format!("{:>margin$}┌ ", format!("{asker} asked "));
    let room = ui.columns().saturating_sub(margin + 2);
    say!(ui, Dim: start, Agent: ui::cut(&reason.line(room), room))
}
