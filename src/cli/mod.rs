//! The command line. Each command is one file: its arguments, one call down, and printing.

#[macro_use]
mod ui;

mod action;
mod args;
mod blame;
mod blame_why;
mod carry;
mod completions;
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
mod log;
mod logbook;
mod man;
mod memory;
mod pr;
mod progress;
mod push_notes;
mod recall;
mod record;
mod render;
mod session;
mod show;
mod stats;
mod status;
mod statusline;
mod sync;
mod usage;
mod watch;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use argh::{ArgsInfo, FromArgs};

use self::args::Line;
use crate::base::error::{self, Hint, Usage};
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
    Pr(pr::Args),
    Dashboard(dashboard::Args),
    Watch(watch::Args),
    Statusline(statusline::Args),
    Usage(usage::Args),
    Recall(recall::Args),
    Memory(memory::Args),
    Logbook(logbook::Args),
    Mcp(McpArgs),
    Action(action::Args),
    Sync(sync::Args),
    Carry(carry::Args),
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

/// Serve `why`, `recall` and memory to an agent, over MCP on standard input.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "mcp", help_triggers("--help"))]
struct McpArgs {}

/// A failure that has been reported already. It only sets the exit code.
#[derive(Debug)]
struct Reported(u8);

impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {}", self.0)
    }
}

impl std::error::Error for Reported {}

/// Runs `git-agentnote` with `args`. Exit codes: 0 done, 1 failed, 2 wrong usage.
///
/// Every hook starts this program, and a program takes longer to start the more it holds. So
/// nothing here refers to the commands that need TLS, SQLite, a model or a terminal's screen: the
/// linker leaves them out, and they are handed over to `git-agentnote-full`.
pub fn main(args: Vec<OsString>) -> ExitCode {
    let started_in = args
        .iter()
        .any(|arg| arg == "-C")
        .then(std::env::current_dir)
        .and_then(Result::ok);
    exit_code(run(args.clone(), &|_| {
        let mut full = crate::base::process::full_program()?;
        started_in.as_ref().map(|folder| full.current_dir(folder));
        match crate::base::platform::hand_over(full.args(&args))
            .context("cannot start git-agentnote-full")?
        {
            0 => Ok(()),
            code => Err(Reported(code).into()),
        }
    }))
}

/// Runs `git-agentnote-full` with `args`.
pub fn main_full(args: Vec<OsString>) -> ExitCode {
    exit_code(run(args, &|command| match command {
        Command::Pr(args) => pr::run(args),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Action(args) => action::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Statusline(args) => statusline::run(args),
        Command::Usage(args) => usage::run(args),
        Command::Recall(args) => recall::run(args),
        Command::Memory(args) => memory::run(args),
        Command::Forget(args) => forget::run(args),
        Command::Mcp(McpArgs {}) => crate::memory::serve(),
        _ => Ok(()),
    }))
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

fn run(args: Vec<OsString>, run_large: &dyn Fn(Command) -> Result<()>) -> Result<()> {
    crate::base::platform::survive_size_limit();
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
    match args.command.filter(|_| !args.version) {
        Some(Command::Init(args)) => init::run(args),
        Some(Command::BlameWhy(args)) => blame_why::run(args),
        Some(Command::Blame(args)) => blame::run(args),
        Some(Command::Show(args)) => show::run(args),
        Some(Command::Log(args)) => log::run(args, paths),
        Some(Command::Session(args)) => session::run(args),
        Some(Command::Stats(args)) => stats::run(args),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Sync(args)) => sync::run(args),
        Some(Command::Carry(args)) => carry::run(args),
        Some(Command::PushNotes(args)) => push_notes::run(args),
        Some(Command::Doctor(args)) => doctor::run(args),
        Some(Command::Import(args)) => import::run(args),
        Some(Command::Completions(args)) => completions::run(args),
        Some(Command::Man(args)) => man::run(args),
        Some(Command::Logbook(args)) => logbook::run(args),
        Some(Command::Status(args)) => status::run(args),
        Some(Command::Demo(args)) => demo::run(args),
        Some(Command::Deinit(args)) => deinit::run(args),
        Some(Command::Record(args)) => record::run(args),
        Some(Command::Commit(_) | Command::Hook(_)) | None => Ok(writeln!(
            std::io::stdout(),
            "git-agentnote {}",
            env!("CARGO_PKG_VERSION")
        )?),
        Some(large) => run_large(large),
    }
}

/// Opens the repository for a command that reads history.
fn open_for_reading() -> Result<Repo> {
    Ok(Repo::from_environment()?.with_cache().with_mailmap())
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
