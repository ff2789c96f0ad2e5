//! `doctor` names each broken link, and its fix mends it.

use crate::support::{Repo, json};

/// The checks of `level`, as `name: message`.
fn found(repo: &Repo, level: &str) -> Vec<String> {
    let report: serde_json::Value =
        serde_json::from_str(&repo.attempt("git agentnote doctor --json").out).unwrap();
    let checks = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["level"] == level);
    checks
        .map(|check| {
            format!(
                "{}: {}",
                check["name"].as_str().unwrap(),
                check["message"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn each_broken_link_fails_and_init_mends_it() {
    let repo = Repo::with_remote();
    for (damage, expected) in [
        (
            "rm .git/hooks/post-commit",
            "git hooks: these do not run git-agentnote: post-commit",
        ),
        (
            "chmod -x .git/hooks/pre-push",
            "git hooks: these do not run git-agentnote: pre-push",
        ),
        ("git config core.hooksPath elsewhere", "git hooks: "),
        (
            "git config agentnote.binary /moved/away",
            "program: the program has moved",
        ),
        (
            "git config --unset agentnote.enabled",
            "repository: recording is off",
        ),
        (
            "git config --add remote.origin.fetch +refs/notes/agentnote:refs/notes/agentnote",
            "sharing: a fetch would overwrite",
        ),
        (
            "sed s/\\\"Stop/\\\"Other/ .claude/settings.json > s && mv s .claude/settings.json",
            "claude: these hooks are missing or outdated: Stop",
        ),
    ] {
        repo.sh(damage);
        assert!(
            matches!(&found(&repo, "fail")[..], [only] if only.starts_with(expected)),
            "{damage}: {:?}",
            found(&repo, "fail")
        );
        assert_eq!(repo.attempt("git agentnote doctor").code, 1);
        repo.sh("git agentnote init --agent claude && git agentnote doctor");
    }
}

#[test]
fn unreadable_settings_and_notes_fail() {
    let repo = Repo::new();
    repo.write(".agentnote.toml", "\nshare = all\n");
    repo.write(".claude/settings.local.json", "{");
    repo.sh("git notes --ref=agentnote add -m oops");
    let failures = found(&repo, "fail").join("\n");
    assert!(
        [
            ".agentnote.toml",
            "at line 2",
            "settings.local.json",
            "not a JSON object"
        ]
        .iter()
        .all(|part| failures.contains(part)),
        "{failures}"
    );
}

#[test]
fn missing_trust_and_uncovered_subfolders_are_told() {
    let repo = Repo::plain();
    repo.sh("git agentnote init --agent codex gemini");
    let about = |agent: &str| {
        found(&repo, "warn")
            .into_iter()
            .filter(|check| check.starts_with(agent))
            .count()
    };
    assert_eq!((about("codex"), about("gemini")), (2, 2));

    let (root, file) = (
        repo.root.to_str().unwrap(),
        repo.root.join(".codex/hooks.json"),
    );
    let hook = |event| {
        format!(
            "[hooks.state.{}]\ntrusted_hash = 'x'\n",
            json!(format!("{}:{event}:0:0", file.display()))
        )
    };
    let hooks = [
        "user_prompt_submit",
        "pre_tool_use",
        "post_tool_use",
        "stop",
    ]
    .map(hook)
    .concat();
    repo.write(
        "../.codex/config.toml",
        &format!(
            "[projects.{}]\ntrust_level = 'trusted'\n{hooks}",
            json!(root)
        ),
    );
    repo.write(
        "../.gemini/trustedFolders.json",
        &json!({root: "TRUST_FOLDER"}).to_string(),
    );
    // What is left is the sessions that a project's hooks do not reach.
    assert_eq!((about("codex"), about("gemini")), (1, 1));
    repo.sh("git agentnote init --global --agent gemini");
    assert_eq!(about("gemini"), 0);
}
