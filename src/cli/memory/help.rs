//! The help of `memory`: its commands in groups, with those that a person needs first.
//!
//! argh would print one flat list, so [`Args`] answers `--help` itself and leaves the rest to it.

use argh::{ArgsInfo, CommandInfo, CommandInfoWithArgs, EarlyExit, FromArgs, SubCommand};

use super::args::{Command, Parsed};
use crate::cli::help::{self, Group};

const GROUPS: [Group; 5] = [
    Group {
        title: "Start here",
        commands: &["add", "list", "show", "edit", "remove", "identity"],
    },
    Group {
        title: "Bring in and take out",
        commands: &["import", "ingest", "export"],
    },
    Group {
        title: "Choose what every session is given (the hot tier)",
        commands: &["promote", "demote", "pin"],
    },
    Group {
        title: "Look after the search",
        commands: &["status", "model", "index"],
    },
    Group {
        title: "For tuning and hooks",
        commands: &["eval", "hook"],
    },
];

/// The arguments of `memory`.
pub(in crate::cli) struct Args {
    pub(super) command: Command,
}

impl FromArgs for Args {
    fn from_args(command_name: &[&str], args: &[&str]) -> Result<Self, EarlyExit> {
        if args == ["--help"] {
            return Err(EarlyExit {
                output: overview(),
                status: Ok(()),
            });
        }
        let Parsed { command } = Parsed::from_args(command_name, args)?;
        Ok(Args { command })
    }
}

impl SubCommand for Args {
    const COMMAND: &'static CommandInfo = Parsed::COMMAND;
}

impl ArgsInfo for Args {
    fn get_args_info() -> CommandInfoWithArgs {
        Parsed::get_args_info()
    }
}

fn overview() -> String {
    let commands = help::grouped(&Parsed::get_args_info(), &GROUPS);
    format!(
        "Usage: git agentnote memory COMMAND [ARGS]\n\n{commands}\n\
        `git agentnote memory COMMAND -h` describes one. `git agentnote recall` searches."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_once() {
        let text = overview();
        for known in Parsed::get_args_info().commands {
            let row = format!("\n  {} ", known.name);
            assert_eq!(text.matches(&row).count(), 1, "{}", known.name);
        }
    }
}
