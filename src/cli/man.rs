//! `man`

use anyhow::Result;
use argh::{ArgsInfo, CommandInfoWithArgs, FlagInfoKind, FromArgs, Optionality};
use roff::{Roff, bold, italic, roman};

/// Print the manual page, which `git agentnote --help` looks for.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "man", help_triggers("--help"))]
pub(super) struct Args {}

/// The page is made from the commands' own descriptions, so it cannot fall behind them.
pub(super) fn run(Args {}: Args) -> Result<()> {
    let info = super::Args::get_args_info();
    let mut page = Roff::new();
    page.control("TH", ["GIT-AGENTNOTE", "1"]);
    page.control("SH", ["NAME"])
        .text([roman(format!("git-agentnote - {}", info.description))]);
    page.control("SH", ["SYNOPSIS"]).text([
        bold("git agentnote"),
        roman(" [-C "),
        italic("dir"),
        roman("] "),
        italic("command"),
        roman(" ..."),
    ]);
    page.control("SH", ["COMMANDS"]);
    for (name, command) in flattened("", &info) {
        let usage = command
            .positionals
            .iter()
            .map(|argument| match argument.optionality {
                Optionality::Required => format!(" {}", argument.name),
                Optionality::Optional => format!(" [{}]", argument.name),
                Optionality::Repeating | Optionality::Greedy => format!(" [{}...]", argument.name),
            });
        page.control(
            "SS",
            [format!("{name}{}", usage.collect::<String>()).as_str()],
        );
        page.text([roman(
            [&[command.description], command.notes].concat().join(" "),
        )]);
        for argument in command.positionals {
            page.control("TP", [])
                .text([italic(argument.name)])
                .text([roman(argument.description)]);
        }
        for flag in command
            .flags
            .iter()
            .filter(|flag| !flag.hidden && flag.long != "--help")
        {
            let names = flag.short.map_or(flag.long.to_owned(), |short| {
                format!("-{short}, {}", flag.long)
            });
            let value = if let FlagInfoKind::Option { arg_name } = flag.kind {
                format!(" {arg_name}")
            } else {
                String::new()
            };
            page.control("TP", [])
                .text([bold(names), italic(value)])
                .text([roman(flag.description)]);
        }
    }
    page.control("SH", ["EXIT STATUS"]).text([roman(
        "0 if done, 1 if it failed or a check did not pass, 2 on wrong usage.",
    )]);
    Ok(page.to_writer(&mut std::io::stdout())?)
}

/// Each command with its whole name, and those below it after it.
fn flattened<'a>(
    above: &str,
    info: &'a CommandInfoWithArgs,
) -> Vec<(String, &'a CommandInfoWithArgs)> {
    let with_those_below = |named: &'a argh::SubCommandInfo| {
        let name = format!("{above}{}", named.name);
        let below = flattened(&format!("{name} "), &named.command);
        [(name, &named.command)].into_iter().chain(below)
    };
    info.commands.iter().flat_map(with_those_below).collect()
}
