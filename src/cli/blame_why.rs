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
use crate::explain::{self, Answer, Evidence, Origin, Question, Reader, Span, Subject, Target};
use crate::logbook;
use crate::note::{Command, Interaction};
use crate::repo::{Repo, RepoPath};

/// How much of the code, and of each prompt and reply, an answer shows. `show` has the rest.
const CODE_LINES: usize = 6;
const CODE_WIDTH: usize = 200;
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
            if index > 0 {
                say!(ui)?;
            }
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
    let answer = progress::during("Blaming", || {
        explain::why(&Reader::open(repo)?.with_journals(), question)
    })?;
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
    let ranges: Vec<Value> = answer.spans.iter().map(span_to_json).collect();
    json!({"path": path.to_text(), "ranges": ranges})
}

fn span_to_json(span: &Span) -> Value {
    let origin = &span.origin;
    json!({
        "start": span.lines.start + 1,
        "end": span.lines.end,
        "commit": origin.commit,
        "via": span.via,
        "moved_by": span.moved_by.as_deref().map(turn_to_json),
        "by_ai": origin.by_ai(),
        "evidence": origin.evidence,
        "command": origin.command().map(Command::shown),
        "interactions": origin.interactions.iter().map(turn_to_json).collect::<Vec<_>>(),
    })
}

fn turn_to_json(turn: &Interaction) -> Value {
    json!({
        "id": Some(&turn.id).filter(|id| !id.as_str().is_empty()),
        "prompt": turn.prompt,
        "decisions": turn.decisions,
        "response": turn.response,
        "ended_early": turn.ended_early,
        "commands": turn.commands,
        "agent": turn.agent,
        "session_id": turn.session_id,
        "model": turn.model,
        "contexts": turn.contexts,
    })
}

/// Prints `spans`, which have one origin.
fn print(
    ui: &mut Ui,
    repo: &Repo,
    path: &RepoPath,
    answer: &Answer,
    spans: &[&Span],
) -> Result<()> {
    let Some(first) = spans.first() else {
        return Ok(());
    };
    print_code(ui, path, answer, spans)?;
    say!(ui)?;
    match first.origin.commit {
        Some(commit) => render::commit_line(ui, "  ", &repo.commit(commit)?)?,
        None => say!(ui, Commit: "  Not committed yet")?,
    }
    print_author(ui, repo, &first.origin)?;
    if first.origin.evidence == Evidence::Unsure {
        say!(ui)?;
        say!(ui, Dim: format!("  If you know: git agentnote correct {path}:{} --by agent (or person)", first.place()))?;
    }
    if first.via.is_some() || first.moved_by.is_some() {
        say!(ui)?;
    }
    if let Some(via) = first.via {
        render::commit_line(ui, "  Formatted or moved by ", &repo.commit(via)?)?;
    }
    if let Some(mover) = &first.moved_by {
        say!(ui, Plain: "  Last formatted or moved by ", Agent: agent_of(mover), Dim: session_of(mover))?;
        render::exchange(ui, "  ", mover, TEXT_LINES / 2)?;
    }
    Ok(())
}

fn print_code(ui: &mut Ui, path: &RepoPath, answer: &Answer, spans: &[&Span]) -> Result<()> {
    let places: Vec<String> = spans.iter().map(|span| span.place()).collect();
    say!(ui, Strong: format!("{path}:{}", places.join(", ")))?;
    let mut lines = spans.iter().flat_map(|span| span.lines.clone());
    for line in lines.by_ref().take(CODE_LINES) {
        let code = String::from_utf8_lossy(answer.text.line(line));
        let code: String = code.trim_end().chars().take(CODE_WIDTH).collect();
        say!(ui, Dim: format!("{:5} │ ", line + 1), Plain: code)?;
    }
    match lines.count() {
        0 => Ok(()),
        more => say!(ui, Dim: format!("{:5} │ … {} more", "", render::count(more, "line"))),
    }
}

fn print_author(ui: &mut Ui, repo: &Repo, origin: &Origin) -> Result<()> {
    let Some((first, talk)) = origin.interactions.split_first() else {
        let said = match origin.evidence {
            Evidence::Line => "Written by a person.",
            Evidence::Unsure => "Unsure: changed while an agent's command ran.",
            Evidence::None
                if origin
                    .commit
                    .is_some_and(|commit| repo.is_shallow_edge(commit)) =>
            {
                "History is cut off here: run `git fetch --unshallow`."
            }
            Evidence::None => "No agent's work was recorded.",
            Evidence::File | Evidence::Commit => {
                "An agent had a part in the commit, and no prompt was recorded."
            }
        };
        return say!(ui, Plain: format!("  {said}"));
    };
    match origin.evidence {
        Evidence::Line => {
            say!(ui, Plain: "  Written by ", Agent: agent_of(first), Dim: session_of(first))?;
            print_turns(ui, std::slice::from_ref(first), TEXT_LINES)?;
            if !talk.is_empty() {
                say!(ui)?;
                say!(ui, Dim: "  The talk that led there:")?;
            }
            print_turns(ui, talk, TEXT_LINES / 2)
        }
        Evidence::Unsure => {
            say!(ui, Warning: "  Unsure", Plain: ": changed while ", Agent: agent_of(first), Plain: " ran a command", Dim: session_of(first))?;
            if let Some(command) = origin.command() {
                say!(ui, Dim: "  $ ", Plain: command.shown())?;
            }
            say!(ui, Plain: "  Nothing shows whether the command or a person wrote the lines.")?;
            print_turns(ui, &origin.interactions, TEXT_LINES / 2)
        }
        evidence => {
            let what = if evidence == Evidence::File {
                "file"
            } else {
                "commit"
            };
            say!(ui, Plain: "  ", Agent: agent_of(first), Plain: format!(" worked on this {what}"), Dim: session_of(first))?;
            say!(ui, Warning: "  These prompts are related to the lines, not proven to have written them.")?;
            print_turns(ui, &origin.interactions, TEXT_LINES)
        }
    }
}

/// Prints the last few of `turns`, with each text cut to `limit` lines.
fn print_turns(ui: &mut Ui, turns: &[Interaction], limit: usize) -> Result<()> {
    for turn in &turns[turns.len().saturating_sub(RELATED)..] {
        say!(ui)?;
        render::exchange(ui, "  ", turn, limit)?;
    }
    Ok(())
}

fn agent_of(turn: &Interaction) -> String {
    render::agent(turn.agent.as_deref(), turn.model.as_deref())
}

fn session_of(turn: &Interaction) -> String {
    format!(
        ", session {}",
        turn.session_id.as_deref().unwrap_or_default()
    )
}
