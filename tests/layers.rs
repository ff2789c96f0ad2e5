//! The layers of `docs/design.md`.

use std::path::Path;

use crate::support::files_in;

/// A module uses only modules in rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli", "fuzzing"],
    &["setup", "hook", "report", "memory", "watch"],
    &["record", "explain", "sync", "logbook"],
    &["capture"],
    &["agents", "note"],
    &["repo"],
    &["attribution", "redact", "config"],
    &["base"],
];

/// Each source file's module, and its code without its tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = files_in(&root)
        .into_iter()
        .filter(|(path, _)| !path.ends_with("tests.rs") && path.extension().unwrap() == "rs");
    let module = |path: &Path| {
        path.strip_prefix(&root)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_string_lossy()
            .trim_end_matches(".rs")
            .to_owned()
    };
    let code = |bytes| {
        String::from_utf8(bytes)
            .unwrap()
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_owned()
    };
    files
        .map(|(path, bytes)| (module(&path), code(bytes)))
        .filter(|(module, _)| !["lib", "main", "full"].contains(&module.as_str()))
        .collect()
}

#[test]
fn modules_use_only_those_below_them() {
    let row = |name: &str| {
        ROWS.iter()
            .position(|row| row.contains(&name))
            .unwrap_or_else(|| panic!("{name} is in no layer"))
    };
    for (module, code) in sources() {
        let named = |rest: &str| match rest.strip_prefix('{') {
            Some(list) => list
                .split('}')
                .next()
                .unwrap()
                .split(", ")
                .map(str::to_owned)
                .collect(),
            None => vec![
                rest.split(|c: char| !c.is_alphabetic())
                    .next()
                    .unwrap()
                    .to_owned(),
            ],
        };
        for used in code.split("crate::").skip(1).flat_map(named) {
            assert!(
                used == module || row(&used) > row(&module),
                "{module} uses {used}"
            );
        }
    }
}

#[test]
fn agents_are_named_only_in_their_adapters() {
    for (module, code) in sources()
        .into_iter()
        .filter(|(module, _)| module != "agents")
    {
        let code: String = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect::<String>()
            .to_lowercase();
        // The note format has an old spelling of one name.
        let code = code
            .replace("\"claude-code\"", "")
            .replace("some(\"claude\".to_owned())", "");
        assert!(
            !["claude", "codex", "gemini", "copilot", "opencode"]
                .iter()
                .any(|name| code.contains(name)),
            "{module}"
        );
    }
}
