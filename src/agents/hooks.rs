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
    /// For an agent that takes whole files and no entries, ours. `project_file` and `user_file` are
    /// then the folders that hold them.
    pub own_files: Vec<OwnFile>,
    /// Whether a session that starts in a subfolder reads the project's files.
    pub reaches_subfolders: bool,
    /// What the user must still do.
    pub advice: Option<&'static str>,
    /// Whether the agent is known not to trust the hooks in a settings file (the second argument)
    /// for the work tree at a root (the first). It returns what to do about that.
    pub distrust: fn(&Path, &Path) -> Option<&'static str>,
}

/// A plugin or a script that is wholly ours.
pub struct OwnFile {
    /// Its name.
    pub name: String,
    /// Its text, which says that we wrote it.
    pub text: String,
    /// Whether the agent runs it as a program. Its name is then the agent's choice, and a script of
    /// the user's may have taken it.
    pub is_script: bool,
    /// Whether it is for this system. The others are only removed.
    pub is_for_this_system: bool,
}

impl OwnFile {
    pub(super) fn plugin(text: &str) -> Vec<Self> {
        vec![OwnFile {
            name: "agentnote.ts".to_owned(),
            text: text.to_owned(),
            is_script: false,
            is_for_this_system: true,
        }]
    }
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

/// How an agent lists a server.
#[derive(Clone, Copy)]
pub enum McpEntry {
    /// In JSON, under this key, as the value that the function makes of a command's words.
    Json(&'static str, fn(&[&str]) -> Value),
    /// In TOML, as a table under this key with `command` and `args`.
    Toml(&'static str),
}

impl Mcp {
    /// In the form that most agents have.
    pub(super) fn at(project_file: &'static str, user_file: Option<PathBuf>) -> Option<Self> {
        let server = |words: &[&str]| json!({"command": words.first(), "args": words.get(1..)});
        Some(Mcp {
            project_file,
            user_file,
            entry: McpEntry::Json("mcpServers", server),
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
            own_files: Vec::new(),
            reaches_subfolders: true,
            advice: None,
            distrust: |_, _| None,
        }
    }

    /// Whether the user's settings, or those of the work tree at `root`, seem to run our hook.
    pub fn are_in_place(&self, root: Option<&Path>) -> bool {
        self.user_file.as_deref().is_some_and(runs_our_hook)
            || root.is_some_and(|root| self.are_in_project(root))
    }

    /// Whether the settings of the work tree at `root` seem to.
    pub fn are_in_project(&self, root: &Path) -> bool {
        runs_our_hook(&root.join(self.project_file))
    }
}

fn runs_our_hook(settings: &Path) -> bool {
    std::fs::read_to_string(settings).is_ok_and(|text| text.contains("git-agentnote hook"))
}

/// The entries for `events`, in the form that Claude Code began and others took up: a matcher, and
/// a list of commands. Each runs `hook`.
pub(super) fn groups(
    hook: &Value,
    events: &[(&'static str, Option<&str>)],
) -> Vec<(&'static str, Value)> {
    let mut entries = Vec::new();
    for &(event, matcher) in events {
        let entry = match matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [hook]}),
            None => json!({"hooks": [hook]}),
        };
        entries.push((event, entry));
    }
    entries
}

/// The same `entry` for each of `events`.
pub(super) fn each(entry: &Value, events: &[&'static str]) -> Vec<(&'static str, Value)> {
    events.iter().map(|&event| (event, entry.clone())).collect()
}
