//! `blame`

use std::ops::RangeInclusive;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::args::TypedPath;
use super::blame_why;
use super::ui::{self, Ui};
use crate::explain::{Answer, Evidence};
use crate::repo::Repo;

/// Show a file with each line's commit, author, agent and prompt.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "blame", help_triggers("--help"))]
pub(super) struct Args {
    /// the file; with :LINE, this is blame-why
    #[argh(positional)]
    path: TypedPath,
    /// show the file in this commit, not the working file
    #[argh(positional)]
    rev: Option<String>,
    /// only these lines: 12,20 or 12,+5
    #[argh(option, short = 'L', arg_name = "a,b", from_str_fn(lines))]
    lines: Option<RangeInclusive<usize>>,
    /// take the file's text from here; - is standard input
    #[argh(option, arg_name = "file")]
    contents: Option<TypedPath>,
    /// print JSON, as blame-why does
    #[argh(switch)]
    json: bool,
}

fn lines(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (start, end) = text.split_once(',').unwrap_or((text, ""));
    let parse = || {
        let start: usize = if start.is_empty() {
            1
        } else {
            start.parse().ok()?
        };
        let end = match end.strip_prefix('+') {
            Some(count) => start.saturating_add(count.parse().ok()?).checked_sub(1)?,
            None if end.is_empty() => usize::MAX,
            None => end.parse().ok()?,
        };
        (start > 0 && start <= end).then_some(start..=end)
    };
    parse().ok_or_else(|| "write lines like 12,20 or 12,+5".to_owned())
}

pub(super) fn run(
    Args {
        mut path,
        mut rev,
        lines,
        contents,
        json,
    }: Args,
) -> Result<()> {
    // `git blame REV -- PATH` is a habit too.
    if let Some(second) =
        rev.take_if(|second| std::path::Path::new(second).is_file() && !path.0.exists())
    {
        rev = Some(
            std::mem::replace(&mut path.0, second.into())
                .to_string_lossy()
                .into_owned(),
        );
    }
    let args = blame_why::Args {
        target: path,
        rev,
        contents,
        json,
    };
    if blame_why::target(&args.target.0)?.lines.is_some() {
        return blame_why::run(args);
    }
    let repo = super::open_for_answering()?;
    let (path, answer) = blame_why::ask(&repo, &args, lines)?;
    let mut ui = Ui::paged(&repo);
    if json {
        let mut value = blame_why::to_json(&path, &answer);
        // Here a line's commit is the one that `git blame` names.
        for range in value["ranges"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|range| !range["via"].is_null())
        {
            range["commit"] = range["via"].clone();
        }
        ui.json(&value)?;
    } else {
        print(&mut ui, &repo, &answer)?;
    }
    ui.finish()
}

fn print(ui: &mut Ui, repo: &Repo, answer: &Answer) -> Result<()> {
    let has_agents = answer
        .spans
        .iter()
        .any(|span| !span.origin.interactions.is_empty());
    let prompt_width = ui.width.map_or(32, |width| (width / 5).clamp(12, 40));
    let digits = answer.text.len().to_string().len();
    let mut authors = foldhash::HashMap::default();
    for span in &answer.spans {
        let commit = span.via.or(span.origin.commit);
        let author = authors.entry(commit).or_insert_with(|| {
            ui::fit(
                &commit
                    .and_then(|id| repo.commit(id).ok())
                    .map_or("uncommitted".to_owned(), |commit| commit.author.name),
                12,
            )
        });
        let id = commit.map_or("0".repeat(8), |id| id.short());
        let (agent, prompt) = match (span.origin.evidence, span.origin.interactions.first()) {
            (Evidence::Line, Some(writer)) => (
                writer.agent.clone().unwrap_or_default(),
                writer.shown_prompt(),
            ),
            (Evidence::Unsure | Evidence::File, Some(related)) => (
                format!("{}?", related.agent.as_deref().unwrap_or("agent")),
                "",
            ),
            _ => (String::new(), ""),
        };
        let column = |text: &str, width| {
            if has_agents {
                ui::fit(text, width) + " "
            } else {
                String::new()
            }
        };
        let agent = column(&agent, 8);
        let mut prompt = column(prompt, prompt_width);
        for line in span.lines.clone() {
            let code = String::from_utf8_lossy(answer.text.line(line));
            let number = format!("{:digits$} │ ", line + 1);
            say!(
                ui,
                Commit: id,
                Plain: format!(" {author} "),
                Agent: agent,
                Dim: prompt,
                Dim: number,
                Plain: code.trim_end_matches(['\r', '\n'])
            )?;
            prompt = column(
                if span.origin.writer().is_some() {
                    "⋮"
                } else {
                    ""
                },
                prompt_width,
            );
        }
    }
    Ok(())
}
