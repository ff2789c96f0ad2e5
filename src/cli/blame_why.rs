//! `blame-why`

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::args::TypedPath;
use super::ui::{self, Ui};
use super::{progress, render};
use crate::base::error::Usage;
use crate::base::json::Value;
use crate::explain::{self, Answer, Evidence, Question, Reader, Span, Subject, Target};
use crate::logbook;
use crate::note::Interaction;
use crate::repo::{Repo, RepoPath};

/// How much of the code, and of each prompt and reply, an answer shows. `show` has the rest.
const CODE_LINES: usize = 6;
const TEXT_LINES: usize = 16;
const RELATED: usize = 3;

/// Say why lines exist: the commit, the prompt and the reply. Also `why`.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "blame-why", help_triggers("--help"))]
pub(super) struct Args {
    /// path, path:12, path:12-20, path#L12, or a forge's, file or editor URL
    #[argh(positional)]
    pub target: TypedPath,
    /// ask about the file in this commit, not the working file
    #[argh(option)]
    pub rev: Option<String>,
    /// take the file's text from here; - is standard input
    #[argh(option, arg_name = "file")]
    pub contents: Option<TypedPath>,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let (path, answer) = ask(&repo, &args, None)?;
    let entries = logbook::about(&repo, &path, &answer.commits())
        .inspect_err(ui::warn)
        .unwrap_or_default();
    let mut ui = Ui::paged(&repo);
    if args.json {
        let mut value = to_json(&path, &answer);
        if !entries.is_empty() {
            value["logbook"] = json!(entries);
        }
        ui.json(&value)?;
    } else {
        for (index, spans) in answer.by_origin().iter().enumerate() {
            (index > 0).then(|| say!(ui)).transpose()?;
            print(&mut ui, &repo, &path, &answer, spans)?;
        }
        for entry in &entries {
            say!(ui)?;
            say!(ui, Dim: "  Logbook: ", Strong: entry.heading, Dim: super::logbook::place(entry))?;
            for item in &entry.decision {
                ui.block((ui::Label::Plain, "    "), ui::Label::Plain, item)?;
            }
        }
    }
    ui.finish()
}

pub(super) fn target(typed: &Path) -> Result<Target> {
    Target::parse(typed, |path| path.symlink_metadata().is_ok())
}

/// Answers for the target in `args`, or for some `lines` of it.
pub(super) fn ask(
    repo: &Repo,
    args: &Args,
    lines: Option<RangeInclusive<usize>>,
) -> Result<(RepoPath, Answer)> {
    let target = target(&args.target.0)?;
    let (path, named) = if target.is_forge_url {
        in_url(repo, &target.path)?
    } else {
        (repo.locate(&target.path)?, None)
    };
    let subject = match (&args.contents, &args.rev) {
        (Some(_), Some(_)) => bail!(Usage("give a revision or --contents, not both".into())),
        (Some(TypedPath(file)), None) => Subject::Contents(
            read(file).with_context(|| format!("cannot read {}", file.display()))?,
        ),
        (None, rev) => rev
            .as_ref()
            .map(|rev| repo.parse_commit(rev))
            .transpose()?
            .or(named)
            .map_or(Subject::Working, Subject::Commit),
    };
    let lines = lines
        .or(target.lines)
        .map(|lines| Vec::from_iter(Some(lines.start() - 1..*lines.end())));
    let question = Question {
        path: path.clone(),
        lines,
        subject,
    };
    let answer = progress::during("Blaming", || explain::why(&Reader::open(repo)?, question))?;
    answer.warnings.iter().for_each(ui::warn);
    Ok((path, answer))
}

/// A branch's name may have slashes too, so each place to cut it from the path is tried.
fn in_url(repo: &Repo, both: &Path) -> Result<(RepoPath, Option<crate::repo::Oid>)> {
    let both = both.to_string_lossy();
    let cuts = || {
        both.match_indices('/')
            .map(|(at, _)| (&both[..at], RepoPath::from(&both[at + 1..])))
    };
    let found = cuts().find_map(|(rev, path)| {
        let commit = [format!("origin/{rev}"), rev.to_owned()]
            .iter()
            .find_map(|rev| repo.parse_commit(rev).ok())?;
        repo.entry(repo.commit(commit).ok()?.tree, &path)
            .ok()?
            .map(|_| (path, Some(commit)))
    });
    // With the revision not fetched, the working file is the best that there is.
    let on_disk = || {
        cuts()
            .find(|(_, path)| repo.on_disk(path).is_some_and(|file| file.is_file()))
            .map(|(_, path)| (path, None))
    };
    found
        .or_else(on_disk)
        .with_context(|| format!("no revision here has the file that the URL names: {both}"))
}

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(file)
    }
}

pub(super) fn to_json(path: &RepoPath, answer: &Answer) -> Value {
    let interaction = |one: &Interaction| {
        json!({
            "id": Some(&one.id).filter(|id| !id.as_str().is_empty()),
            "prompt": one.prompt,
            "response": one.response,
            "agent": one.agent,
            "session_id": one.session_id,
            "model": one.model,
            "contexts": one.contexts,
        })
    };
    let range = |span: &Span| {
        json!({
            "start": span.lines.start + 1,
            "end": span.lines.end,
            "commit": span.origin.commit,
            "via": span.via,
            "by_ai": span.origin.by_ai(),
            "evidence": span.origin.evidence,
            "interactions": span.origin.interactions.iter().map(interaction).collect::<Vec<_>>(),
        })
    };
    json!({"path": path.to_text(), "ranges": answer.spans.iter().map(range).collect::<Vec<_>>()})
}

fn print(
    ui: &mut Ui,
    repo: &Repo,
    path: &RepoPath,
    answer: &Answer,
    spans: &[&Span],
) -> Result<()> {
    let Some(Span { origin, via, .. }) = spans.first() else {
        return Ok(());
    };
    say!(ui, Strong: format!("{path}:{}", spans.iter().map(|span| span.place()).collect::<Vec<_>>().join(", ")))?;
    let lines = || spans.iter().flat_map(|span| span.lines.clone());
    for line in lines().take(CODE_LINES) {
        let code = String::from_utf8_lossy(answer.text.line(line));
        say!(ui, Dim: format!("{:5} │ ", line + 1), Plain: code.trim_end().chars().take(200).collect::<String>())?;
    }
    if lines().count() > CODE_LINES {
        say!(ui, Dim: format!("{:5} │ … {} more", "", render::count(lines().count() - CODE_LINES, "line")))?;
    }
    say!(ui)?;
    match origin.commit {
        Some(commit) => render::commit_line(ui, "  ", &repo.commit(commit)?)?,
        None => say!(ui, Commit: "  Not committed yet")?,
    }
    via.map(|via| render::commit_line(ui, "  Formatted or moved by ", &repo.commit(via)?))
        .transpose()?;

    let Some(first) = origin.interactions.first() else {
        let said = match (origin.evidence, origin.commit) {
            (Evidence::Line, _) => "Written by a person.",
            (Evidence::None, Some(commit)) if repo.is_shallow_edge(commit) => {
                "History is cut off here: run `git fetch --unshallow`."
            }
            (Evidence::None, _) => "No agent's work was recorded.",
            _ => "An agent had a part in the commit, and no prompt was recorded.",
        };
        return say!(ui, Plain: format!("  {said}"));
    };
    let agent = render::agent(first.agent.as_deref(), first.model.as_deref());
    let session = format!(
        ", session {}",
        first.session_id.as_deref().unwrap_or_default()
    );
    let (shown, rest) = match origin.evidence {
        Evidence::Line => {
            say!(ui, Plain: "  Written by ", Agent: agent, Dim: session)?;
            origin.interactions.split_at(1)
        }
        evidence => {
            let what = if evidence == Evidence::File {
                "file"
            } else {
                "commit"
            };
            say!(ui, Plain: "  ", Agent: agent, Plain: format!(" worked on this {what}"), Dim: session)?;
            say!(ui, Warning: "  These prompts are related to the lines, not proven to have written them.")?;
            (
                &origin.interactions[origin.interactions.len().saturating_sub(RELATED)..],
                &[][..],
            )
        }
    };
    for interaction in shown {
        say!(ui)?;
        render::exchange(ui, "  ", interaction, TEXT_LINES)?;
    }
    if !rest.is_empty() {
        say!(ui)?;
        say!(ui, Dim: "  The talk that led there:")?;
    }
    for interaction in &rest[rest.len().saturating_sub(RELATED)..] {
        say!(ui)?;
        render::exchange(ui, "  ", interaction, TEXT_LINES / 2)?;
    }
    Ok(())
}
