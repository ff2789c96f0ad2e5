//! `logbook`: starts a logbook, adds to it, checks it and lists its entries.
//!
//! A logbook needs no repository, so each subcommand takes the repository as an option.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::Reported;
use super::args::TypedPath;
use super::ui::{Label, Ui};
use crate::base::words::count;
use crate::base::{files, platform};
use crate::explain::Reader;
use crate::logbook::{self, Branch, Draft, Finding, Level, Listed, Outcome, Rule, Scope, Source};
use crate::repo::Repo;
use crate::setup::{self, ActionRef, Keeping};
use crate::sync::Publisher;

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
/// How many characters of a prompt go into the material for an entry.
const LONGEST_PROMPT: usize = 300;

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_if_any();
    let repo = repo.as_ref();
    let mut ui = Ui::new(repo);
    match args.command {
        Command::Init(args) => init(&mut ui, repo, args)?,
        Command::Add(args) => add(&mut ui, repo, args)?,
        Command::Check(args) => check(&mut ui, repo, args)?,
        Command::List(args) => list(&mut ui, repo, args)?,
    }
    ui.finish()
}

fn init(ui: &mut Ui, repo: Option<&Repo>, args: Init) -> Result<()> {
    // To name an Action is to ask for the workflow.
    let workflow = if args.action || args.action_ref.is_some() {
        Some(args.action_ref)
    } else {
        None
    };
    let keeping = Keeping {
        hooks: args.hooks,
        workflow,
        skill: args.skill,
    };
    let mut plan = setup::init_logbook(repo, &root_for_init(repo)?, &keeping)?;
    plan.apply()?;
    super::init::print_changes(ui, &plan, false)?;
    super::init::print_what_is_left(ui, &plan, false)
}

/// Returns the folder that `init` works in: the root of the logbook that is in use here, or else
/// that of the work tree, or else the current folder.
fn root_for_init(repo: Option<&Repo>) -> Result<PathBuf> {
    let here = files::resolve(&std::env::current_dir()?);
    // A logbook further up that is outside this repository is not this project's.
    if let Some(source) = Source::above(repo, &here)
        && (source.repo.is_some() || source.root == here)
    {
        return Ok(source.root);
    }
    match repo.and_then(Repo::root) {
        Some(root) => Ok(root.to_owned()),
        None => Ok(here),
    }
}

fn add(ui: &mut Ui, repo: Option<&Repo>, args: Add) -> Result<()> {
    let mut draft = Draft {
        title: args.title.join(" "),
        ..Draft::default()
    };
    if let Some(range) = &args.from {
        draft.material = material(repo.context(NO_REPOSITORY)?, range)?;
    }
    let added = logbook::add(&Source::here(repo)?, &draft)?;
    say!(
        ui,
        Strong: format!("{}:{}", added.file, added.line),
        Plain: "  Fill it in, and run `git agentnote logbook check`."
    )
}

/// Returns a line for each commit of `range`, and for each prompt that wrote it.
///
/// A journal is committed and pushed, so it gets no more of a prompt than a push would share.
fn material(repo: &Repo, range: &str) -> Result<Vec<String>> {
    let publisher = Publisher::preview(repo)?;
    let reader = Reader::open(repo)?;
    let commits = repo.named(&repo.parse_revisions(&[range])?)?;
    let mut lines = Vec::new();
    for noted in reader.read(&commits)? {
        let commit = &noted.commit;
        lines.push(format!("{} {}", commit.id.short(), commit.subject()));
        let Some(note) = noted.readable() else {
            continue;
        };
        let note = publisher.filter(repo, commit.id, note.clone())?;
        for turn in &note.interactions {
            if turn.is_primary() && !turn.prompt.is_empty() {
                lines.push(format!(
                    "    asked: {}",
                    note.reason(turn).line(LONGEST_PROMPT)
                ));
            }
        }
    }
    Ok(lines)
}

fn check(ui: &mut Ui, repo: Option<&Repo>, args: Check) -> Result<()> {
    let source = Source::here(repo)?;
    let since = match &args.require_entry_since {
        Some(revision) => Some(source.repo.context(NO_REPOSITORY)?.parse_commit(revision)?),
        None => None,
    };
    let head = match source.repo {
        Some(repo) => repo.head()?,
        None => None,
    };
    let outcome = logbook::check(&source, head.as_slice(), since)?;
    if args.json {
        ui.json(&outcome)?;
    } else {
        print_outcome(ui, &outcome)?;
        if platform::variable("GITHUB_ACTIONS").is_some() {
            print_annotations(ui, &source, &outcome)?;
        }
    }
    ui.flush()?;
    ensure!(outcome.ok, Reported(1));
    Ok(())
}

/// Prints the findings once more, in the form that GitHub shows beside a file's lines.
fn print_annotations(ui: &mut Ui, source: &Source<'_>, outcome: &Outcome) -> Result<()> {
    for finding in &outcome.findings {
        let level = match finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Skipped => continue,
        };
        let file = source.in_repository(&finding.file);
        let message = format!("{} {}", finding.rule, finding.message);
        ui.annotation(level, Some((&file, finding.line)), &message)?;
    }
    Ok(())
}

/// Prints each finding, and then a line that counts the errors by rule.
pub(super) fn print_outcome(ui: &mut Ui, outcome: &Outcome) -> Result<()> {
    for finding in &outcome.findings {
        print_finding(ui, finding)?;
    }
    let mut rules = Rule::NUMBERED.to_vec();
    // Most checks demand no new entry, so that rule is named only when it is broken.
    if outcome.errors().any(|error| error.rule == Rule::NewEntry) {
        rules.push(Rule::NewEntry);
    }
    let mut by_rule = Vec::new();
    for rule in rules {
        let errors = outcome.errors().filter(|error| error.rule == rule).count();
        by_rule.push(format!("{rule} {errors}"));
    }
    let entries = match outcome.entries {
        1 => "1 entry".to_owned(),
        many => format!("{many} entries"),
    };
    let problems = count(outcome.errors().count(), "problem");
    say!(ui, Strong: format!("{entries}, {problems}"), Plain: format!(" ({})", by_rule.join(", ")))
}

fn print_finding(ui: &mut Ui, finding: &Finding) -> Result<()> {
    let (label, tag) = match finding.level {
        Level::Error => (Label::Removed, finding.rule.to_string()),
        Level::Warning => (Label::Warning, "warning:".to_owned()),
        Level::Skipped => (Label::Dim, finding.rule.to_string()),
    };
    ui.line(&[
        (
            Label::Strong,
            &format!("{}:{}: ", finding.file, finding.line),
        ),
        (label, &tag),
        (Label::Plain, &format!(" {}", finding.message)),
    ])?;
    if let Some(fix) = &finding.fix {
        say!(ui, Dim: format!("    {fix}"))?;
    }
    Ok(())
}

fn list(ui: &mut Ui, repo: Option<&Repo>, args: List) -> Result<()> {
    let mut scope = Scope::default();
    if let Some(name) = &args.branch {
        scope.branch = Some(find_branch(repo.context(NO_REPOSITORY)?, name)?);
    }
    if let Some(path) = &args.path {
        scope.path = repo.context(NO_REPOSITORY)?.locate_part(&path.0)?;
    }
    let mut entries = logbook::list(&Source::here(repo)?, &scope)?;
    if args.open {
        let latest = entries.into_iter().rfind(Listed::is_open);
        entries = Vec::from_iter(latest);
    }
    if args.json {
        return ui.json(&json!({"entries": entries}));
    }
    if entries.is_empty() {
        return say!(ui, Plain: "No entry matches.");
    }
    for entry in &entries {
        let commit = match entry.commit {
            Some(commit) => commit.short(),
            None => " ".repeat(8),
        };
        say!(ui, Commit: commit, Plain: format!(" {}", entry.heading), Dim: place(entry))?;
        if args.open {
            for item in &entry.next {
                ui.block((Label::Plain, "         - "), Label::Plain, item)?;
            }
        }
    }
    Ok(())
}

fn find_branch(repo: &Repo, name: &str) -> Result<Branch> {
    let tip = repo.parse_commit(name)?;
    // The trunk goes into no other branch, so all its entries are its own.
    let trunk = match name.trim_start_matches("origin/") {
        "main" | "master" => None,
        _ => repo.default_branch(None),
    };
    Ok(Branch { tip, trunk })
}

/// Returns what follows an entry's heading in a list: whether it is corrected, and where it is.
pub(super) fn place(entry: &Listed) -> String {
    let remark = if entry.corrected { "  (corrected)" } else { "" };
    format!("{remark}  {}:{}", entry.file, entry.line)
}
