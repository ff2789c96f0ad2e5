//! The list of commands, in groups, with those that a newcomer needs first.

use argh::{ArgsInfo, CommandInfoWithArgs};

/// A title in the help, and the names of the commands below it.
pub(super) struct Group {
    pub title: &'static str,
    pub commands: &'static [&'static str],
}

const GROUPS: [Group; 6] = [
    Group {
        title: "Start here",
        commands: &["init", "blame-why", "show", "log", "demo"],
    },
    Group {
        title: "Review",
        commands: &[
            "blame",
            "lsp",
            "session",
            "pr",
            "dashboard",
            "stats",
            "export",
        ],
    },
    Group {
        title: "Follow agents",
        commands: &["watch", "statusline", "usage"],
    },
    Group {
        title: "Remember",
        commands: &["recall", "memory", "logbook", "mcp"],
    },
    Group {
        title: "Share and repair",
        commands: &[
            "sync", "forget", "correct", "status", "doctor", "import", "carry", "deinit",
        ],
    },
    Group {
        title: "For hooks and scripts",
        commands: &[
            "record",
            "commit",
            "push-notes",
            "hook",
            "action",
            "completions",
            "man",
        ],
    },
];

pub(super) fn overview() -> String {
    let commands = grouped(&super::Args::get_args_info(), &GROUPS);
    format!(
        "Usage: git agentnote [-C DIR] [--version] COMMAND [ARGS]\n\n{commands}\n\
        `git agentnote COMMAND -h` describes one."
    )
}

/// What `parent` is for, and a line for each of its commands. Those that this build lacks are left
/// out.
pub(super) fn grouped(parent: &CommandInfoWithArgs, groups: &[Group]) -> String {
    let mut text = format!("{}\n", parent.description);
    for group in groups {
        text += &format!("\n{}\n", group.title);
        for name in group.commands {
            if let Some(known) = parent.commands.iter().find(|known| known.name == *name) {
                let purpose = first_sentence(known.command.description);
                text += &format!("  {name:12} {purpose}\n");
            }
        }
    }
    text
}

/// The first sentence of `text`, without its full stop.
fn first_sentence(text: &str) -> &str {
    match text.split_once(". ") {
        Some((first, _)) => first,
        None => text.trim_end_matches('.'),
    }
}

fn is_in_a_group(command: &str) -> bool {
    GROUPS.iter().any(|group| group.commands.contains(&command))
}

/// Where to turn when `words` cannot be parsed.
pub(super) fn after_wrong_usage(words: &[String]) -> String {
    let mut commands = super::Args::get_subcommands();
    let mut known = "git agentnote".to_owned();
    for typed in words {
        if let Some(at) = commands.iter().position(|named| named.name == typed) {
            commands = commands.swap_remove(at).command.commands;
            known += &format!(" {typed}");
            continue;
        }
        if !cfg!(feature = "full") && is_in_a_group(typed) {
            return format!("`{typed}` needs a build with the `full` feature");
        }
        if typed == "version" {
            return "did you mean `--version`?".to_owned();
        }
        // One slip of the finger is allowed for in five letters.
        let mut similar: Vec<&str> = commands.iter().map(|named| named.name).collect();
        similar.retain(|name| strsim::osa_distance(typed, name) <= name.len().div_ceil(5));
        if similar.is_empty() {
            break;
        }
        return format!("did you mean `{}`?", similar.join("` or `"));
    }
    format!("see `{known} -h`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let text = overview();
        for named in crate::cli::Args::get_args_info().commands {
            assert!(
                text.contains(&format!("\n  {} ", named.name)),
                "{}",
                named.name
            );
        }
    }
}
