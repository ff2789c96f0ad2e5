//! How an agent's hooks are installed. `setup` does the installing.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::json::Value;

/// An agent's hook settings.
pub struct Hooks {
    /// The programs whose presence on `PATH` shows that the agent is in use.
    pub programs: &'static [&'static str],
    /// The files and folders in a repository that show it.
    pub traces: &'static [&'static str],
    /// The project's settings, from the root.
    pub project_file: &'static str,
    /// Settings of one clone, where the agent reads those from a subfolder and not the project's.
    pub local_file: Option<&'static str>,
    /// The user's settings.
    pub user_file: Option<PathBuf>,
    /// What to append to the list of each event under `hooks`.
    pub entries: Vec<(&'static str, Value)>,
    /// What to append for memory too.
    pub memory_entries: Vec<(&'static str, Value)>,
    /// Where its MCP servers are listed.
    pub mcp: Option<Mcp>,
    /// Whether the file must say `"version": 1`.
    pub is_versioned: bool,
    /// The whole text of the file, for an agent that takes a plugin and no entries.
    pub plugin: Option<&'static str>,
    /// Whether a session that starts in a subfolder reads the project's files.
    pub reaches_subfolders: bool,
    /// What the user must still do.
    pub advice: Option<&'static str>,
}

/// An agent's list of MCP servers.
#[derive(Clone)]
pub struct Mcp {
    /// The project's file, from the root.
    pub project_file: &'static str,
    /// The user's.
    pub user_file: Option<PathBuf>,
    /// Our server there.
    pub entry: McpEntry,
}

/// The key that holds an agent's servers, and ours.
#[derive(Clone)]
pub enum McpEntry {
    /// As a value.
    Json(&'static str, Value),
    /// As the text of a table.
    Toml(&'static str, &'static str),
}

impl Mcp {
    /// In the form that most agents have.
    pub(super) fn at(project_file: &'static str, user_file: Option<PathBuf>) -> Option<Self> {
        let entry = McpEntry::Json(
            "mcpServers",
            json!({"command": "git-agentnote", "args": ["mcp"]}),
        );
        Some(Mcp {
            project_file,
            user_file,
            entry,
        })
    }
}

impl Hooks {
    /// Settings in `project_file`, with no entries yet.
    pub(super) fn at(project_file: &'static str) -> Self {
        Hooks {
            programs: &[],
            traces: &[],
            project_file,
            local_file: None,
            user_file: None,
            entries: Vec::new(),
            memory_entries: Vec::new(),
            mcp: None,
            is_versioned: false,
            plugin: None,
            reaches_subfolders: true,
            advice: None,
        }
    }

    /// Whether the user's settings, or those of the work tree at `root`, seem to run our hook.
    pub fn are_in_place(&self, root: Option<&Path>) -> bool {
        let mut files = self
            .user_file
            .iter()
            .cloned()
            .chain(root.map(|root| root.join(self.project_file)));
        files.any(|file| {
            std::fs::read_to_string(file).is_ok_and(|text| text.contains("git-agentnote hook"))
        })
    }
}

/// The line that runs our hook, and is silent where the program is not installed.
///
/// It must never change: it is in users' committed settings, and some agents ask for trust again
/// when it does.
pub(super) fn command(agent: &str) -> String {
    format!(
        "command -v git-agentnote >/dev/null 2>&1 || exit 0; git-agentnote hook --agent {agent}"
    )
}

/// An entry in the form that Claude Code began and others took up: a matcher, and a list of
/// commands.
pub(super) fn group(
    agent: &str,
    event: &'static str,
    matcher: Option<&str>,
) -> (&'static str, Value) {
    let hooks = json!([{"type": "command", "command": command(agent)}]);
    (
        event,
        matcher.map_or_else(
            || json!({"hooks": hooks}),
            |matcher| json!({"matcher": matcher, "hooks": hooks}),
        ),
    )
}

/// How much of a shell line is a program's `hook` command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookLine {
    /// It does nothing else, so nothing else goes with it when it is removed.
    Whole,
    /// It runs other things too.
    Part,
}

impl HookLine {
    /// Nothing unless `line` runs the `hook` command of one of `programs`. To mention it is not
    /// enough.
    pub fn of(line: &str, programs: &[&str]) -> Option<Self> {
        let is_launcher = |word: &&str| {
            ["npx", "bunx", "node", "exec", "env", "if", "then"].contains(word)
                || word.starts_with('-')
                || word.contains('=')
        };
        let is_wanted = |word: &str| {
            let name = word
                .rsplit(['/', '\\'])
                .next()
                .and_then(|name| name.split('@').next());
            name.is_some_and(|name| programs.contains(&name))
        };
        let mut has_hook = false;
        let mut extent = HookLine::Whole;
        // The `&` of `2>&1` ends no command.
        for command in line.replace(">&", ">").split([';', '&', '|', '\n']) {
            let words = shell_words::split(command).unwrap_or_else(|_| vec![command.to_owned()]);
            match words
                .iter()
                .map(String::as_str)
                .skip_while(is_launcher)
                .collect::<Vec<_>>()[..]
            {
                [program, "hook", ..] if is_wanted(program) => has_hook = true,
                [] | ["command", "-v", ..] | ["cd" | "exit" | "fi" | "true", ..] => {}
                _ => extent = HookLine::Part,
            }
        }
        has_hook.then_some(extent)
    }
}
