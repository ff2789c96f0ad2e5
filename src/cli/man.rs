//! `man`

use std::path::PathBuf;

use anyhow::{Context, Result};
use argh::{ArgsInfo, CommandInfoWithArgs, FlagInfo, FlagInfoKind, FromArgs, Optionality};
use roff::{Roff, bold, italic, roman};

use super::ui::Ui;
use crate::base::{error, files, platform};

const DESCRIPTION: [&str; 3] = [
    "Coding agents write much of a team's code, and the reason for each line is lost with the \
    chat. git-agentnote keeps it. Hooks capture what an agent does, and each commit gets a git \
    note that says which prompt wrote which line.",
    "Run git agentnote init once in each clone, and then commit and push as usual. The notes go \
    along with a push, with secrets removed, and come with a fetch. They follow their lines \
    through amends, rebases and squash merges.",
    "git agentnote COMMAND -h describes one command.",
];

const EXAMPLES: [(&str, &str); 7] = [
    (
        "git agentnote demo",
        "Build a small repository to try the commands in.",
    ),
    (
        "git agentnote init",
        "Start recording in this clone, and fetch the team's notes.",
    ),
    (
        "git agentnote blame-why src/app.py:42",
        "Show the prompt that wrote a line, and the reply.",
    ),
    (
        "git agentnote show HEAD",
        "Show the conversation behind a commit.",
    ),
    (
        "git agentnote sync --dry-run",
        "Show the text that a push would share.",
    ),
    (
        "git agentnote forget --match PATTERN",
        "Remove the prompts that match, for good.",
    ),
    (
        "git agentnote doctor",
        "Find out why something is not recorded.",
    ),
];

const SETTINGS: [(&str, &str); 7] = [
    (
        "share",
        "What a push shares: full (the default), prompts, or attribution for no text. The most private value wins.",
    ),
    (
        "push",
        "Whether notes are shared at all. The default is true.",
    ),
    (
        "talk",
        "Which turns that edited nothing a note keeps: related (the default) or all.",
    ),
    (
        "redact",
        "A regular expression to remove from text, besides the built-in rules. All values apply.",
    ),
    (
        "remote",
        "The remote that keeps the notes, if not that of the code.",
    ),
    (
        "trailer",
        "Whether a commit's message names the agent's session. The default is true.",
    ),
    (
        "memory",
        "Whether agents are given memories of earlier sessions. init --memory sets it, in git config.",
    ),
];

/// Print the manual page, which `git agentnote --help` shows.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "man", help_triggers("--help"))]
pub(super) struct Args {
    /// put it beside the program, where man looks for it
    #[argh(switch)]
    install: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    if !args.install {
        return Ok(page().to_writer(&mut std::io::stdout())?);
    }
    let mut ui = Ui::new(None);
    match place_beside(std::env::current_exe().context("cannot find this program")?) {
        Some(file) => {
            files::write_shared(&file, page().render().as_bytes())?;
            say!(ui, Plain: format!("Wrote {}.", file.display()))?;
        }
        None => {
            say!(ui, Plain: "man does not look beside this program. `git agentnote -h` lists the commands.")?;
        }
    }
    ui.finish()
}

/// Git turns `git agentnote --help` into a call of `man`, and neither cargo nor uv installs a page.
/// So the commands that a person runs first do. A folder that is not theirs to write is no failure.
pub(super) fn keep_installed() {
    let Some(file) = platform::find_program("git-agentnote").and_then(place_beside) else {
        return;
    };
    let text = page().render().into_bytes();
    let written = files::read(&file).and_then(|current| {
        if current.as_ref() == Some(&text) {
            return Ok(());
        }
        files::write_shared(&file, &text)
    });
    if let Err(error) = written {
        log::debug!(
            "the manual page is not installed: {}",
            error::causes(&error)
        );
    }
}

/// For each `bin` on `PATH`, `man` looks in `share/man` beside it. Windows has no `man`.
fn place_beside(program: PathBuf) -> Option<PathBuf> {
    let folder = program.parent()?;
    let is_looked_at = cfg!(unix) && folder.is_absolute() && folder.ends_with("bin");
    is_looked_at.then(|| folder.with_file_name("share/man/man1/git-agentnote.1"))
}

/// The commands are described in their own words, so the page cannot fall behind them.
fn page() -> Roff {
    let info = super::Args::get_args_info();
    let mut page = Roff::new();
    page.control("TH", ["GIT-AGENTNOTE", "1"]);
    page.control("SH", ["NAME"]);
    page.text([roman(format!("git-agentnote - {}", info.description))]);
    page.control("SH", ["SYNOPSIS"]);
    page.text([
        bold("git agentnote"),
        roman(" [-C "),
        italic("dir"),
        roman("] "),
        italic("command"),
        roman(" ..."),
    ]);
    page.control("SH", ["DESCRIPTION"]);
    for paragraph in DESCRIPTION {
        page.control("PP", []).text([roman(paragraph)]);
    }
    page.control("SH", ["EXAMPLES"]);
    for (command, what) in EXAMPLES {
        page.control("TP", [])
            .text([bold(command)])
            .text([roman(what)]);
    }
    page.control("SH", ["COMMANDS"]);
    add_commands(&mut page, "", &info);
    page.control("SH", ["SETTINGS"]);
    page.text([roman("Set yours with git config. The team commits its own to .agentnote.toml, without the prefix.")]);
    for (name, what) in SETTINGS {
        page.control("TP", [])
            .text([bold(format!("agentnote.{name}"))])
            .text([roman(what)]);
    }
    page.control("SH", ["EXIT STATUS"]);
    page.text([roman(
        "0 if done, 1 if it failed or a check did not pass, 2 on wrong usage.",
    )]);
    page
}

/// Adds the commands below `parent`. `prefix` is what is typed before their names.
fn add_commands(page: &mut Roff, prefix: &str, parent: &CommandInfoWithArgs) {
    for named in &parent.commands {
        let name = format!("{prefix}{}", named.name);
        let command = &named.command;
        page.control("SS", [usage(&name, command).as_str()]);
        page.text([roman(
            [&[command.description], command.notes].concat().join(" "),
        )]);
        for argument in command.positionals {
            page.control("TP", [])
                .text([italic(argument.name)])
                .text([roman(argument.description)]);
        }
        for flag in command.flags {
            if !flag.hidden && flag.long != "--help" {
                add_flag(page, flag);
            }
        }
        add_commands(page, &format!("{name} "), command);
    }
}

fn usage(name: &str, command: &CommandInfoWithArgs) -> String {
    let mut usage = name.to_owned();
    for argument in command.positionals {
        usage += &match argument.optionality {
            Optionality::Required => format!(" {}", argument.name),
            Optionality::Optional => format!(" [{}]", argument.name),
            Optionality::Repeating | Optionality::Greedy => format!(" [{}...]", argument.name),
        };
    }
    usage
}

fn add_flag(page: &mut Roff, flag: &FlagInfo<'_>) {
    let names = match flag.short {
        Some(short) => format!("-{short}, {}", flag.long),
        None => flag.long.to_owned(),
    };
    let value = match flag.kind {
        FlagInfoKind::Option { arg_name } => format!(" {arg_name}"),
        FlagInfoKind::Switch => String::new(),
    };
    page.control("TP", [])
        .text([bold(names), italic(value)])
        .text([roman(flag.description)]);
}
