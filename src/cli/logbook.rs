//! `logbook`

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::Reported;
use super::args::TypedPath;
use super::ui::{Label, Ui};
use crate::base::words::count;
use crate::base::{files, platform};
use crate::explain::Reader;
use crate::logbook::{self, Draft, Finding, Level, Listed, Outcome, RULES, Scope, Source};
use crate::repo::Repo;
use crate::setup::{self, ActionRef, Keeping};

/// Keep a checked record of decisions, as Markdown in the repository.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "logbook", help_triggers("--help"))]
pub(super) struct Args {
    #[argh(subcommand)]
    command: Command,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
enum Command {
    Init(Init),
    Add(Add),
    Check(Check),
    List(List),
}

/// Create LOGBOOK.md and journal/. Overwrites nothing.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "init", help_triggers("--help"))]
struct Init {
    /// let the check stop your commits and pushes
    #[argh(switch)]
    hooks: bool,
    /// write a workflow that runs the check
    #[argh(switch)]
    action: bool,
    /// the Action that the workflow runs
    #[argh(option, arg_name = "owner/repo@ref")]
    action_ref: Option<ActionRef>,
    /// teach agents when and how to write an entry
    #[argh(switch)]
    skill: bool,
}

/// Append a skeleton to today's journal.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "add", help_triggers("--help"))]
struct Add {
    /// the topic
    #[argh(positional)]
    title: Vec<String>,
    /// list these commits and their prompts in it, to write from
    #[argh(option, arg_name = "range")]
    from: Option<String>,
}

/// Check the five rules. Exits 1 if one is broken.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "check", help_triggers("--help"))]
struct Check {
    /// also fail unless an entry was added since this commit
    #[argh(option, arg_name = "rev")]
    require_entry_since: Option<String>,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

/// List the entries.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "list", help_triggers("--help"))]
struct List {
    /// only those that this branch added
    #[argh(option)]
    branch: Option<String>,
    /// only those that cite this path, or came with a change to it
    #[argh(option)]
    path: Option<TypedPath>,
    /// only the latest that leaves something to do
    #[argh(switch)]
    open: bool,
    /// print JSON
    #[argh(switch)]
    json: bool,
}

const NO_REPOSITORY: &str = "that option needs a git repository";

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::from_environment().ok();
    let (repo, mut ui) = (repo.as_ref(), Ui::new(repo.as_ref()));
    match args.command {
        Command::Init(Init {
            hooks,
            action,
            action_ref,
            skill,
        }) => {
            let here = files::resolve(&std::env::current_dir()?);
            let known = Source::above(repo, &here)
                .filter(|source| source.repo.is_some() || source.root == here);
            let root = known.map_or_else(
                || repo.and_then(Repo::root).unwrap_or(&here).to_owned(),
                |source| source.root,
            );
            let workflow = (action || action_ref.is_some()).then_some(action_ref);
            let mut plan = setup::init_logbook(
                repo,
                &root,
                &Keeping {
                    hooks,
                    workflow,
                    skill,
                },
            )?;
            plan.apply()?;
            let mut ui = Ui::new(repo);
            super::init::print_changes(&mut ui, &plan, false)?;
            super::init::print_what_is_left(&mut ui, &plan, false)?;
            ui.finish()?;
        }
        Command::Add(Add { title, from }) => {
            let material = from
                .map(|range| material(repo.context(NO_REPOSITORY)?, &range))
                .transpose()?
                .unwrap_or_default();
            let (file, line) = logbook::add(
                &Source::here(repo)?,
                &Draft {
                    title: title.join(" "),
                    material,
                    ..Draft::default()
                },
            )?;
            say!(ui, Strong: format!("{file}:{line}"), Plain: "  Fill it in, and run `git agentnote logbook check`.")?;
        }
        Command::Check(args) => {
            let source = Source::here(repo)?;
            let since = args
                .require_entry_since
                .map(|rev| source.repo.context(NO_REPOSITORY)?.parse_commit(&rev))
                .transpose()?;
            let head = source.repo.map(Repo::head).transpose()?.flatten();
            let outcome = logbook::check(&source, head.as_slice(), since)?;
            if args.json {
                ui.json(&outcome)
            } else {
                print_outcome(&mut ui, &outcome)
            }?;
            for finding in outcome
                .findings
                .iter()
                .filter(|_| !args.json && platform::variable("GITHUB_ACTIONS").is_some())
            {
                let level = match finding.level {
                    Level::Error => "error",
                    Level::Warning => "warning",
                    Level::Skipped => continue,
                };
                let place = (&*source.in_repository(&finding.file), finding.line);
                ui.annotation(
                    level,
                    Some(place),
                    &format!("{} {}", finding.rule, finding.message),
                )?;
            }
            ui.flush()?;
            ensure!(outcome.ok, Reported(1));
        }
        Command::List(args) => list(&mut ui, repo, args)?,
    }
    ui.finish()
}

/// Each commit of `range`, and the prompts that wrote it, with no more of them than a push would
/// share.
fn material(repo: &Repo, range: &str) -> Result<Vec<String>> {
    let publisher = crate::sync::Publisher::preview(repo)?;
    let mut lines = Vec::new();
    for noted in Reader::open(repo)?.read(&repo.named(&repo.parse_revisions(&[range])?)?)? {
        lines.push(format!(
            "{} {}",
            noted.commit.id.short(),
            noted.commit.subject()
        ));
        let shared = noted
            .readable()
            .map(|note| publisher.filter(repo, noted.commit.id, note.clone()))
            .transpose()?;
        let Some(note) = shared else {
            continue;
        };
        for turn in &note.interactions {
            if turn.is_primary() && !turn.prompt.is_empty() {
                lines.push(format!("    asked: {}", note.reason(turn).line(300)));
            }
        }
    }
    Ok(lines)
}

pub(super) fn print_outcome(ui: &mut Ui, outcome: &Outcome) -> Result<()> {
    for Finding {
        level,
        rule,
        file,
        line,
        message,
        fix,
    } in &outcome.findings
    {
        let (label, word) = match level {
            Level::Error => (Label::Removed, *rule),
            Level::Warning => (Label::Warning, "warning:"),
            Level::Skipped => (Label::Dim, *rule),
        };
        ui.line(&[
            (Label::Strong, &format!("{file}:{line}: ")),
            (label, &word),
            (Label::Plain, &format!(" {message}")),
        ])?;
        if let Some(fix) = fix {
            say!(ui, Dim: format!("    {fix}"))?;
        }
    }
    let errors = |rule| {
        outcome
            .findings
            .iter()
            .filter(|finding| finding.level == Level::Error && finding.rule == rule)
            .count()
    };
    let rules = RULES
        .into_iter()
        .chain((errors("entry") > 0).then_some("entry"));
    let counts: Vec<String> = rules
        .map(|rule| format!("{rule} {}", errors(rule)))
        .collect();
    let entries = format!(
        "{} {}",
        outcome.entries,
        if outcome.entries == 1 {
            "entry"
        } else {
            "entries"
        }
    );
    let problems = count(
        outcome
            .findings
            .iter()
            .filter(|finding| finding.level == Level::Error)
            .count(),
        "problem",
    );
    say!(ui, Strong: format!("{entries}, {problems}"), Plain: format!(" ({})", counts.join(", ")))
}

fn list(ui: &mut Ui, repo: Option<&Repo>, args: List) -> Result<()> {
    let mut scope = Scope::default();
    if let Some(branch) = &args.branch {
        let repo = repo.context(NO_REPOSITORY)?;
        let trunk = ["main", "master"].contains(&branch.trim_start_matches("origin/"));
        scope.branch = Some((
            repo.parse_commit(branch)?,
            repo.default_branch(None).filter(|_| !trunk),
        ));
    }
    scope.path = args
        .path
        .map(|path| repo.context(NO_REPOSITORY)?.locate_part(&path.0))
        .transpose()?
        .flatten();
    let mut entries = logbook::list(&Source::here(repo)?, &scope)?;
    if args.open {
        entries = entries
            .into_iter()
            .rfind(|entry| !entry.corrected && !entry.next.is_empty())
            .into_iter()
            .collect();
    }
    if args.json {
        return ui.json(&json!({"entries": entries}));
    }
    for entry in &entries {
        say!(
            ui,
            Commit: entry.commit.map_or(" ".repeat(8), |commit| commit.short()),
            Plain: format!(" {}", entry.heading),
            Dim: place(entry)
        )?;
        for item in entry.next.iter().filter(|_| args.open) {
            ui.block((Label::Plain, "         - "), Label::Plain, item)?;
        }
    }
    if entries.is_empty() {
        say!(ui, Plain: "No entry matches.")
    } else {
        Ok(())
    }
}

pub(super) fn place(entry: &Listed) -> String {
    format!(
        "{}  {}:{}",
        if entry.corrected { "  (corrected)" } else { "" },
        entry.file,
        entry.line
    )
}
