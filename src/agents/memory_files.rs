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

/// Each tool's name, with its files for the project at `root` and its files for every project.
pub fn memory_files(root: Option<&Path>) -> Vec<(&'static str, Vec<PathBuf>, Vec<PathBuf>)> {
    let below = |folder: Option<&Path>, names: &[&str]| -> Vec<PathBuf> {
        let paths = names.iter().filter_map(|name| Some(folder?.join(name)));
        let whole = |path: PathBuf| {
            if path.is_file() {
                vec![path]
            } else {
                files::below(&path)
                    .iter()
                    .map(|name| path.join(name))
                    .collect()
            }
        };
        let is_text = |path: &PathBuf| {
            path.extension()
                .is_none_or(|ending| ending == "md" || ending == "mdc")
        };
        paths.flat_map(whole).filter(is_text).collect()
    };
    let home = platform::home();
    let config =
        platform::env_path("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    let slug = root.map(|root| {
        root.to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    });
    let learned = claude::folder()
        .zip(slug)
        .map(|(folder, slug)| folder.join("projects").join(slug));
    vec![
        (
            "claude",
            [
                below(root, &["CLAUDE.local.md"]),
                below(learned.as_deref(), &["memory"]),
            ]
            .concat(),
            below(claude::folder().as_deref(), &["CLAUDE.md"]),
        ),
        (
            "codex",
            Vec::new(),
            below(
                codex::folder().as_deref(),
                &["AGENTS.md", "memories/MEMORY.md"],
            ),
        ),
        (
            "gemini",
            below(root, &["GEMINI.md"]),
            below(gemini::folder().as_deref(), &["GEMINI.md"]),
        ),
        (
            "cursor",
            below(root, &[".cursorrules", ".cursor/rules"]),
            Vec::new(),
        ),
        (
            "copilot",
            below(
                root,
                &[".github/copilot-instructions.md", ".github/instructions"],
            ),
            below(copilot::folder().as_deref(), &["copilot-instructions.md"]),
        ),
        (
            "cline",
            below(root, &[".clinerules", "memory-bank"]),
            below(home.as_deref(), &["Documents/Cline/Rules"]),
        ),
        (
            "opencode",
            Vec::new(),
            below(config.as_deref(), &["opencode/AGENTS.md"]),
        ),
    ]
}
