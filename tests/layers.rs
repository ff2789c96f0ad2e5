//! The layers of `docs/design.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::files_in;

/// A module uses only modules in rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli", "fuzzing"],
    &["action"],
    &["dashboard"],
    &["setup", "hook", "report", "memory", "watch", "lsp"],
    &["explain"],
    &["record", "sync", "logbook"],
    &["claims"],
    &["capture"],
    &["agents", "note"],
    &["repo", "cost"],
    &[
        "attribution",
        "redact",
        "config",
        "dialogue",
        "shell",
        "talk",
    ],
    &["base"],
];

/// The code of each source file, without tests and comments, by its path from `src`.
fn sources() -> BTreeMap<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for (path, bytes) in files_in(&root) {
        if path.extension().unwrap() != "rs" || path.ends_with("tests.rs") {
            continue;
        }
        let text = String::from_utf8(bytes).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines: Vec<&str> = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        sources.insert(
            path.strip_prefix(&root).unwrap().to_owned(),
            lines.join("\n"),
        );
    }
    sources
}

fn top_module(path: &Path) -> &str {
    path.iter()
        .next()
        .unwrap()
        .to_str()
        .unwrap()
        .trim_end_matches(".rs")
}

/// The names that follow `prefix` in `code`: `a` for `prefix::a::b`, and each name of a list.
fn names_after(prefix: &str, code: &str) -> Vec<String> {
    let paths = Regex::new(&format!(r"\b{prefix}::(\w+|\{{[^}}]*\}})")).unwrap();
    let mut names = Vec::new();
    for found in paths.captures_iter(code) {
        for item in found[1].trim_matches(['{', '}']).split(',') {
            let name = item.trim().split([':', ' ']).next().unwrap();
            if !name.is_empty() {
                names.push(name.to_owned());
            }
        }
    }
    names
}

#[test]
fn modules_use_only_those_below_them() {
    fn row(name: &str) -> usize {
        let found = ROWS.iter().position(|row| row.contains(&name));
        found.unwrap_or_else(|| panic!("{name} is in no layer"))
    }
    for (path, code) in sources() {
        let module = top_module(&path);
        for used in names_after("crate", &code) {
            assert!(
                used == module || row(&used) > row(module),
                "{module} uses {used}"
            );
        }
    }
}

/// For each child of the module in `folder`, the other children that it imports, by their own names
/// or by those that `mod.rs` gives out for them.
fn imports_in(
    folder: &Path,
    sources: &BTreeMap<PathBuf, String>,
) -> BTreeMap<String, BTreeSet<String>> {
    let index = &sources[&folder.join("mod.rs")];
    let module_path = format!(
        "crate::{}",
        folder.to_str().unwrap().replace(['/', '\\'], "::")
    );
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut owners = BTreeMap::new();
    for found in Regex::new(r"mod (\w+);").unwrap().captures_iter(index) {
        let child = found[1].to_owned();
        for name in names_after(&format!("use (?:self::)?{child}"), index) {
            owners.insert(name, child.clone());
        }
        owners.insert(child.clone(), child);
    }
    for (path, code) in sources {
        let Ok(inside) = path.strip_prefix(folder) else {
            continue;
        };
        let child = top_module(inside);
        let mut names = names_after(&module_path, code);
        if inside.iter().count() == 1 || inside == Path::new(child).join("mod.rs") {
            names.extend(names_after("super", code));
        }
        for owner in names.iter().filter_map(|name| owners.get(name)) {
            if owner != child && child != "mod" {
                imports
                    .entry(child.to_owned())
                    .or_default()
                    .insert(owner.clone());
            }
        }
    }
    imports
}

#[test]
fn no_file_imports_one_that_imports_it() {
    let sources = sources();
    let mut cycles = Vec::new();
    for index in sources.keys().filter(|path| path.ends_with("mod.rs")) {
        let mut imports = imports_in(index.parent().unwrap(), &sources);
        // A file that imports none of those left is in no cycle.
        loop {
            let left: BTreeSet<String> = imports.keys().cloned().collect();
            let used: BTreeSet<String> = imports.values().flatten().cloned().collect();
            imports.retain(|file, imported| used.contains(file) && !imported.is_disjoint(&left));
            if imports.len() == left.len() {
                break;
            }
        }
        if !imports.is_empty() {
            cycles.push(format!("{}: {imports:?}", index.display()));
        }
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn agents_are_named_only_in_their_adapters() {
    for (path, code) in sources() {
        // Agent Note's early notes have another spelling of one name.
        // Models are often named as their vendors' agents are.
        if top_module(&path) == "agents"
            || path.ends_with("note/legacy.rs")
            || path.ends_with("cost/table.rs")
        {
            continue;
        }
        for name in [
            "claude", "codex", "gemini", "copilot", "opencode", "qwen", "windsurf",
        ] {
            assert!(
                !code.to_lowercase().contains(name),
                "{} names {name}",
                path.display()
            );
        }
    }
}
