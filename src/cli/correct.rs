//! `correct`

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use argh::{ArgsInfo, FromArgs};

use super::args::TypedPath;
use super::lines::{self, Asked};
use super::ui::{self, Ui};
use super::{Reported, render};
use crate::base::error::{Usage, hint};
use crate::capture::Store;
use crate::explain::{Answer, EvidenceKind, Span};
use crate::record::{CorrectedAuthor, CorrectedLines, Occasion, Recorder};
use crate::repo::{Oid, Repo, RepoPath};

/// Say who really wrote some lines, or settle unsure ones.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "correct", help_triggers("--help"))]
pub(super) struct Args {
    /// path:12 or path:12-20; a path alone stands for its unsure lines
    #[argh(positional)]
    target: TypedPath,
    /// person, the id of a turn, or agent for the turn that unsure lines name
    #[argh(option, arg_name = "author")]
    by: By,
    /// take the line numbers from the file in this commit
    #[argh(option)]
    rev: Option<String>,
}

/// The author, as the user names them.
enum By {
    /// The turn that the lines are already tied to.
    Agent,
    Named(CorrectedAuthor),
}

impl FromStr for By {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        /// A shorter start of an id could easily be a slip.
        const SHORTEST_ID: usize = 4;
        match text {
            "agent" => Ok(By::Agent),
            "person" => Ok(By::Named(CorrectedAuthor::Person)),
            id if id.len() >= SHORTEST_ID && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Ok(By::Named(CorrectedAuthor::Turn(id.to_ascii_lowercase())))
            }
            _ => Err("it must be person, agent, or the id of a turn"),
        }
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment()?;
    let store = Store::of(&repo);
    let target = lines::target(&args.target.0)?;
    super::record::catch_up(&repo)?;
    let asked = Asked {
        target: &target,
        lines: None,
        rev: args.rev.as_deref(),
        contents: None,
    };
    let (path, mut answer) = lines::answer(&repo, asked)?;
    if target.is_whole_file() {
        answer
            .spans
            .retain(|span| span.origin.evidence == EvidenceKind::Unsure);
        ensure!(
            !answer.spans.is_empty(),
            Usage(format!(
                "{path} has no unsure lines: name some, as in {path}:12-20"
            ))
        );
    }

    let mut recorder = Recorder::open(&repo, &store)?;
    recorder.catch_up(Occasion::default())?;
    for ((commit, path, author), lines) in corrections(&path, &answer, &args.by)? {
        recorder.correct(
            &CorrectedLines {
                commit,
                path,
                lines,
            },
            &author,
        )?;
    }
    let outcome = recorder.finish()?;

    let mut ui = Ui::new(Some(&repo));
    let count: usize = answer.spans.iter().map(|span| span.lines.len()).sum();
    say!(ui, Plain: format!("Corrected {} of {path}.", render::count(count, "line")))?;
    for commit in answer.commits() {
        if !outcome.noted.contains(&commit) {
            render::commit_line(&mut ui, "  no note is needed for ", &repo.commit(commit)?)?;
            continue;
        }
        render::commit_line(&mut ui, "  in the note of ", &repo.commit(commit)?)?;
    }
    ui.finish()?;
    for failure in &outcome.failures {
        ui::warn(failure);
    }
    ensure!(outcome.failures.is_empty(), Reported(1));
    Ok(())
}

/// Lines, by the commit and the file that they were written in, and by their new author.
type Corrections = BTreeMap<(Option<Oid>, RepoPath, CorrectedAuthor), Vec<usize>>;

fn corrections(path: &RepoPath, answer: &Answer, by: &By) -> Result<Corrections> {
    let mut corrections = Corrections::new();
    for span in &answer.spans {
        let author = match by {
            By::Named(author) => author.clone(),
            By::Agent => tied_turn(path, span)?,
        };
        for line in span.lines.clone() {
            let (path, line) = answer.written_at(line).unwrap_or((path, line));
            corrections
                .entry((span.origin.commit, path.clone(), author.clone()))
                .or_default()
                .push(line);
        }
    }
    Ok(corrections)
}

/// The turn that wrote `span`, or that was running when it changed.
fn tied_turn(path: &RepoPath, span: &Span) -> Result<CorrectedAuthor> {
    match (span.origin.evidence, span.origin.interactions.first()) {
        (EvidenceKind::Line | EvidenceKind::Unsure, Some(turn)) => Ok(CorrectedAuthor::Turn(turn.id.to_string())),
        _ => Err(anyhow!("no turn is tied to {path}:{}", span.place()).context(hint("give its id with `--by ID`; `git agentnote show` and `git agentnote session` print the ids"))),
    }
}
