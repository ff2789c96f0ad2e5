//! Where agents keep what they have been told to remember.

use std::path::{Path, PathBuf};

use super::{claude, codex, copilot, gemini};
use crate::base::{files, platform};

/// What a project's readers start with. These are searched without being asked for.
pub const DOCUMENTS: [&str; 5] = [
    "README.md",
    "CONTRIBUTING.md",
    "CLAUDE.md",
    "AGENTS.md",
    "docs",
];

/// The files in which one agent keeps what it is to remember.
pub struct MemoryFiles {
    /// The agent's name.
    pub agent: &'static str,
    /// Those about one project.
    pub of_project: Vec<PathBuf>,
    /// Those that hold in every project.
    pub of_user: Vec<PathBuf>,
}

/// The memory files of each agent, for the project at `root`.
pub fn memory_files(root: Option<&Path>) -> Vec<MemoryFiles> {
    let home = platform::home();
    let config =
        platform::env_path("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    let mut of_claude = texts_in(root, &["CLAUDE.local.md"]);
    of_claude.extend(texts_in(
        claudes_project_folder(root).as_deref(),
        &["memory"],
    ));
    vec![
        MemoryFiles {
            agent: "claude",
            of_project: of_claude,
            of_user: texts_in(claude::folder().as_deref(), &["CLAUDE.md"]),
        },
        MemoryFiles {
            agent: "codex",
            of_project: Vec::new(),
            of_user: texts_in(
                codex::folder().as_deref(),
                &["AGENTS.md", "memories/MEMORY.md"],
            ),
        },
        MemoryFiles {
            agent: "gemini",
            of_project: texts_in(root, &["GEMINI.md"]),
            of_user: texts_in(gemini::folder().as_deref(), &["GEMINI.md"]),
        },
        MemoryFiles {
            agent: "cursor",
            of_project: texts_in(root, &[".cursorrules", ".cursor/rules"]),
            of_user: Vec::new(),
        },
        MemoryFiles {
            agent: "copilot",
            of_project: texts_in(
                root,
                &[".github/copilot-instructions.md", ".github/instructions"],
            ),
            of_user: texts_in(copilot::folder().as_deref(), &["copilot-instructions.md"]),
        },
        MemoryFiles {
            agent: "cline",
            of_project: texts_in(root, &[".clinerules", "memory-bank"]),
            of_user: texts_in(home.as_deref(), &["Documents/Cline/Rules"]),
        },
        MemoryFiles {
            agent: "opencode",
            of_project: Vec::new(),
            of_user: texts_in(config.as_deref(), &["opencode/AGENTS.md"]),
        },
    ]
}

/// Claude Code names it by the project's path, with a dash for all but letters and digits.
fn claudes_project_folder(root: Option<&Path>) -> Option<PathBuf> {
    let path = root?.to_string_lossy();
    let name = path.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    Some(claude::folder()?.join("projects").join(name))
}

/// The text files among `names` in `folder`, and below those of them that are folders.
fn texts_in(folder: Option<&Path>, names: &[&str]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let Some(folder) = folder else {
        return paths;
    };
    for name in names {
        let path = folder.join(name);
        for inner in files::below(&path) {
            paths.push(path.join(inner));
        }
        if path.is_file() {
            paths.push(path);
        }
    }
    paths.retain(|path| {
        path.extension()
            .is_none_or(|ending| ending == "md" || ending == "mdc")
    });
    paths
}
