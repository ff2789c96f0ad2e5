//! The command line. Each command is one file: its arguments, one call down, and printing.

#[macro_use]
mod ui;

#[cfg(feature = "full")]
mod action;
mod args;
mod blame;
mod blame_why;
mod carry;
mod changes;
mod completions;
mod correct;
#[cfg(feature = "full")]
mod dashboard;
mod deinit;
mod demo;
mod doctor;
mod export;
mod forget;
mod help;
mod hook;
mod import;
mod init;
#[cfg(feature = "full")]
mod large;
mod lines;
mod log;
mod logbook;
mod man;
#[cfg(feature = "full")]
mod memory;
#[cfg(feature = "full")]
mod pr;
mod progress;
mod push_notes;
#[cfg(feature = "full")]
mod recall;
mod record;
mod render;
mod review;
mod session;
mod show;
mod show_range;
mod stats;
mod status;
#[cfg(feature = "full")]
mod statusline;
mod sync;
mod table;
#[cfg(feature = "full")]
mod usage;
#[cfg(feature = "full")]
mod watch;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use argh::{ArgsInfo, FromArgs};

use self::args::Line;
use crate::base::error::{self, Hint, Usage};
use crate::base::process::{self, CALLER_OPTION, VERSION};
use crate::base::{diagnostics, platform};
use crate::repo::Repo;

/// Records which prompt wrote which line, in git notes.
#[derive(FromArgs, ArgsInfo)]
struct Args {
    /// print the version
    #[argh(switch)]
    version: bool,
    #[argh(subcommand)]
    command: Option<Command>,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
enum Command {
    Init(init::Args),
    BlameWhy(blame_why::Args),
    Blame(blame::Args),
    Show(show::Args),
    Log(log::Args),
    Session(session::Args),
    Stats(stats::Args),
    Export(export::Args),
    #[cfg(feature = "full")]
    Pr(pr::Args),
    #[cfg(feature = "full")]
    Dashboard(dashboard::Args),
    #[cfg(feature = "full")]
    Watch(watch::Args),
    #[cfg(feature = "full")]
    Statusline(statusline::Args),
    #[cfg(feature = "full")]
    Usage(usage::Args),
    #[cfg(feature = "full")]
    Recall(recall::Args),
    #[cfg(feature = "full")]
    Memory(memory::Args),
    Logbook(logbook::Args),
    #[cfg(feature = "full")]
    Mcp(large::McpArgs),
    #[cfg(feature = "full")]
    Lsp(large::LspArgs),
    #[cfg(feature = "full")]
    Action(action::Args),
    Sync(sync::Args),
    Carry(carry::Args),
    Correct(correct::Args),
    Forget(forget::Args),
    Status(status::Args),
    Doctor(doctor::Args),
    Import(import::Args),
    Demo(demo::Args),
    Deinit(deinit::Args),
    Completions(completions::Args),
    Man(man::Args),
    #[expect(dead_code, reason = "listed for the help, and run before argh")]
    Commit(CommitArgs),
    Record(record::Args),
    PushNotes(push_notes::Args),
    #[expect(dead_code, reason = "listed for the help, and run before argh")]
    Hook(hook::Args),
}

/// Run `git commit` and record it, where git's hooks are not installed.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "commit")]
struct CommitArgs {
    /// the arguments of `git commit`
    #[argh(positional, greedy, arg_name = "args")]
    _args: Vec<String>,
}

/// A failure that has been reported already. It only sets the exit code.
#[derive(Debug)]
struct Reported(u8);

impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {}", self.0)
    }
}

impl std::error::Error for Reported {}

/// A build without the `full` feature has no large command.
#[cfg(not(feature = "full"))]
mod large {
    pub(super) enum Command {}
}

/// Runs `git-agentnote` with `args`. Exit codes: 0 done, 1 failed, 2 wrong usage.
pub fn main(args: Vec<OsString>) -> ExitCode {
    // `-C` changes the folder, and the other program reads that option again.
    let mut started_in = None;
    if args.iter().any(|arg| arg == "-C") {
        started_in = std::env::current_dir().ok();
    }
    exit_code(run(args.clone(), &|_| {
        hand_over(&args, started_in.as_deref())
    }))
}

fn hand_over(args: &[OsString], folder: Option<&Path>) -> Result<()> {
    let mut full = process::full_program()?;
    if let Some(folder) = folder {
        full.current_dir(folder);
    }
    let code = platform::hand_over(full.args(args)).context("cannot start git-agentnote-full")?;
    ensure!(code == 0, Reported(code));
    Ok(())
}

/// Runs `git-agentnote-full` with `args`.
#[cfg(feature = "full")]
pub fn main_full(args: Vec<OsString>) -> ExitCode {
    exit_code(check_caller(args).and_then(|args| run(args, &large::run)))
}

/// Takes the version that `git-agentnote` has put before `args`, and fails unless it is ours.
fn check_caller(mut args: Vec<OsString>) -> Result<Vec<OsString>> {
    let first = args.first().and_then(|first| first.to_str());
    let Some(caller) = first.and_then(|first| first.strip_prefix(CALLER_OPTION)) else {
        return Ok(args);
    };
    if caller != VERSION {
        let cause =
            anyhow!("git-agentnote is version {caller}, and git-agentnote-full is {VERSION}");
        return Err(cause.context(error::hint("install both again, from one release")));
    }
    args.remove(0);
    Ok(args)
}

fn exit_code(done: Result<()>) -> ExitCode {
    let Err(error) = done else {
        return ExitCode::SUCCESS;
    };
    let is_closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
        cause
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    };
    if let Some(Reported(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    } else if error.chain().any(is_closed_pipe) {
        return ExitCode::SUCCESS;
    }
    ui::complain("error", &error::causes(&error));
    if let Some(hint) = error.downcast_ref::<Hint>() {
        ui::complain("hint", hint.text());
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

fn run(args: Vec<OsString>, run_large: &dyn Fn(large::Command) -> Result<()>) -> Result<()> {
    platform::survive_size_limit();
    if let Err(error) = diagnostics::start() {
        ui::warn(&error.context("cannot start the log"));
    }
    let line = Line::new(args);
    for folder in &line.folders {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot change to {}", folder.display()))?;
    }
    // These two take arguments that are not ours, and a hook must not fail even on those that are.
    match line.command.as_deref() {
        Some("hook") if !line.wants_help() => return hook::run(&line.rest),
        Some("commit") if !line.wants_help() => {
            let status = crate::setup::commit(&Repo::from_environment()?, &line.rest)?;
            return if status.success() {
                Ok(())
            } else {
                Err(Reported(status.code().unwrap_or(1) as u8).into())
            };
        }
        _ => {}
    }

    let (words, paths) = line.for_argh();
    if words == ["--help"] {
        return Ok(writeln!(std::io::stdout(), "{}", help::overview())?);
    }
    let args = match Args::from_args(
        &["git agentnote"],
        &words.iter().map(String::as_str).collect::<Vec<_>>(),
    ) {
        Ok(args) => args,
        Err(exit) if exit.status.is_ok() => {
            return Ok(writeln!(std::io::stdout(), "{}", exit.output.trim_end())?);
        }
        Err(exit) => {
            let hint = error::hint(help::after_wrong_usage(&words));
            return Err(Usage(
                exit.output.split_whitespace().collect::<Vec<_>>().join(" "),
            ))
            .context(hint);
        }
    };
    match args.command {
        Some(command) if !args.version => dispatch(command, paths, run_large),
        _ => Ok(writeln!(std::io::stdout(), "git-agentnote {VERSION}")?),
    }
}

/// Runs `command`. `paths` are the words after `--`.
#[deny(clippy::wildcard_enum_match_arm)]
#[cfg_attr(not(feature = "full"), expect(unused_variables))]
fn dispatch(
    command: Command,
    paths: Vec<String>,
    run_large: &dyn Fn(large::Command) -> Result<()>,
) -> Result<()> {
    match command {
        Command::Log(args) => log::run(args, paths),
        Command::Init(args) => init::run(args),
        Command::BlameWhy(args) => blame_why::run(args),
        Command::Blame(args) => blame::run(args),
        Command::Show(args) => show::run(args),
        Command::Session(args) => session::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Export(args) => export::run(args),
        Command::Sync(args) => sync::run(args),
        Command::Carry(args) => carry::run(args),
        Command::Correct(args) => correct::run(args),
        Command::Forget(args) => forget::run(args),
        Command::PushNotes(args) => push_notes::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Import(args) => import::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
        Command::Logbook(args) => logbook::run(args),
        Command::Status(args) => status::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Deinit(args) => deinit::run(args),
        Command::Record(args) => record::run(args),
        #[cfg(feature = "full")]
        Command::Pr(args) => run_large(large::Command::Pr(args)),
        #[cfg(feature = "full")]
        Command::Dashboard(args) => run_large(large::Command::Dashboard(args)),
        #[cfg(feature = "full")]
        Command::Action(args) => run_large(large::Command::Action(args)),
        #[cfg(feature = "full")]
        Command::Watch(args) => run_large(large::Command::Watch(args)),
        #[cfg(feature = "full")]
        Command::Statusline(args) => run_large(large::Command::Statusline(args)),
        #[cfg(feature = "full")]
        Command::Usage(args) => run_large(large::Command::Usage(args)),
        #[cfg(feature = "full")]
        Command::Recall(args) => run_large(large::Command::Recall(args)),
        #[cfg(feature = "full")]
        Command::Memory(args) => run_large(large::Command::Memory(args)),
        #[cfg(feature = "full")]
        Command::Mcp(args) => run_large(large::Command::Mcp(args)),
        #[cfg(feature = "full")]
        Command::Lsp(args) => run_large(large::Command::Lsp(args)),
        Command::Commit(_) | Command::Hook(_) => {
            Err(Usage("`commit` and `hook` must be the first word".into()).into())
        }
    }
}

/// Opens the repository for a command that reads history.
fn open_for_reading() -> Result<Repo> {
    Ok(for_reading(Repo::from_environment()?))
}

/// The same, for a command that answers from notes. `git clone` brings none, which looks like no
/// agent ever ran.
fn open_for_answering() -> Result<Repo> {
    let repo = open_for_reading()?;
    if !repo.remotes().is_empty() && crate::explain::Reader::open(&repo)?.is_empty() {
        ui::complain(
            "hint",
            "this clone has no notes; if the team has some, `git agentnote sync` fetches them",
        );
    }
    Ok(repo)
}

/// Opens the repository here, for a command that works outside one too.
fn open_if_any() -> Option<Repo> {
    match Repo::from_environment() {
        Ok(repo) => Some(repo),
        Err(error) => {
            ::log::debug!("going on without a repository: {}", error::causes(&error));
            None
        }
    }
}

/// Makes `repo` ready for reading history, and for naming its people.
fn for_reading(repo: Repo) -> Repo {
    repo.with_cache().with_mailmap()
}
