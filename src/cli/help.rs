//! The list of commands, in groups, with those that a newcomer needs first.

use std::fmt::Write;

use argh::ArgsInfo;

const GROUPS: [(&str, &str); 6] = [
    ("Start here", "init blame-why show log demo"),
    ("Review", "blame lsp session pr dashboard stats export"),
    ("Follow agents", "watch statusline usage"),
    ("Remember", "recall memory logbook mcp"),
    (
        "Share and repair",
        "sync forget correct status doctor import carry deinit",
    ),
    (
        "For hooks and scripts",
        "record commit push-notes hook action completions man",
    ),
];

pub(super) fn overview() -> String {
    let info = super::Args::get_args_info();
    let mut text = format!(
        "Usage: git agentnote [-C DIR] [--version] COMMAND [ARGS]\n\n{}\n",
        info.description
    );
    for (title, names) in GROUPS {
        _ = write!(text, "\n{title}\n");
        for named in names
            .split(' ')
            .filter_map(|name| info.commands.iter().find(|named| named.name == name))
        {
            _ = writeln!(
                text,
                "  {:12} {}",
                named.name,
                named
                    .command
                    .description
                    .split(". ")
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches('.')
            );
        }
    }
    text + "\n`git agentnote COMMAND -h` describes one."
}

fn is_in_a_group(command: &str) -> bool {
    GROUPS
        .iter()
        .any(|(_, names)| names.split(' ').any(|name| name == command))
}

/// Where to turn when `words` cannot be parsed.
pub(super) fn after_wrong_usage(words: &[String]) -> String {
    let mut commands = super::Args::get_subcommands();
    let mut known = "git agentnote".to_owned();
    for typed in words {
        if let Some(at) = commands.iter().position(|named| named.name == typed) {
            commands = commands.swap_remove(at).command.commands;
            _ = write!(known, " {typed}");
            continue;
        }
        let mut similar: Vec<&str> = commands.iter().map(|named| named.name).collect();
        similar.retain(|name| strsim::osa_distance(typed, name) <= name.len().div_ceil(5));
        match similar[..] {
            _ if !cfg!(feature = "full") && is_in_a_group(typed) => {
                return format!("`{typed}` needs a build with the `full` feature");
            }
            _ if typed == "version" => return "did you mean `--version`?".to_owned(),
            [] => break,
            _ => return format!("did you mean `{}`?", similar.join("` or `")),
        }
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
