//! `logbook`: each rule with its exact message, the hooks, and the lists.

use crate::support::{Repo, Value};

const JOURNAL: &str = "journal/2026-03-14.md";

fn entry(repo: &Repo, topic: &str) -> String {
    format!(
        "## 2026-03-14 09:30 — {topic}\n\nBaseline: {}\n\nDecision:\n- Retry in the client.\n\nFacts:\n\
         - The store answers 503 (src: app.py:3)\n\nNext:\n- Measure {topic}.\n\n",
        &repo.rev("HEAD")[..7]
    )
}

fn with_entry(repo: Repo) -> Repo {
    repo.sh("git agentnote logbook init");
    repo.write(JOURNAL, &entry(&repo, "Uploads retry"));
    repo
}

fn append(repo: &Repo, text: &str) {
    repo.write(JOURNAL, &(repo.read(JOURNAL) + text));
}

/// The exit code, and the findings without their fixes.
fn check(repo: &Repo, options: &str) -> (i32, Vec<String>) {
    let ran = repo.attempt(&format!("git agentnote logbook check {options}"));
    let lines = ran
        .out
        .lines()
        .filter(|line| line.contains(": ") && !line.starts_with(' '));
    (
        ran.code,
        lines.map(|line| line.replace(JOURNAL, "J")).collect(),
    )
}

/// Changes the journal in each way, and expects that exit code and that one finding, or none.
#[track_caller]
fn variants(repo: &Repo, cases: &[(&str, &str, i32, &str)]) {
    let good = repo.read(JOURNAL);
    for &(old, new, code, finding) in cases {
        assert!(good.contains(old));
        repo.write(JOURNAL, &good.replacen(old, new, 1));
        assert_eq!(
            check(repo, ""),
            (code, finding.lines().map(str::to_owned).collect()),
            "{new}"
        );
    }
    repo.write(JOURNAL, &good);
}

#[test]
fn r1_baselines_are_commits() {
    let repo = with_entry(Repo::plain());
    let own = &repo.rev("HEAD")[..7];
    let blob = &repo.rev("HEAD:app.py")[..9];
    variants(
        &repo,
        &[
            (
                own,
                &format!("{own}, {}.", repo.rev("HEAD").to_uppercase()),
                0,
                "",
            ),
            (
                own,
                &format!("\n- {own}\n- sdk@1234567"),
                0,
                "J:5: R1 skipped: sdk@1234567 is in another repository",
            ),
            (
                own,
                "",
                1,
                "J:1: R1 the entry \"2026-03-14 09:30 — Uploads retry\" has no baseline",
            ),
            (
                own,
                "<a commit>",
                1,
                "J:3: R1 the baseline \"<a commit>\" is not a commit's hash",
            ),
            ("03-14", "13-45", 0, "J:1: warning: 2026-13-45 is no date"),
            (
                own,
                "main",
                1,
                "J:3: R1 the baseline \"main\" is not a commit's hash",
            ),
            (
                own,
                blob,
                1,
                &format!("J:3: R1 the baseline {blob} is no commit in this repository"),
            ),
        ],
    );
    repo.commit("Log");
    repo.sh("git clone -q --no-local --depth 1 . ../shallow");
    let missing = format!(
        "J:3: R1 the baseline {own} is not here, and this clone is shallow: history is missing"
    );
    assert_eq!(check(&repo.at("../shallow"), ""), (1, vec![missing]));
    repo.sh("rm -rf .git");
    let skipped = ["R1", "R5"]
        .map(|rule| format!("LOGBOOK.md:1: {rule} skipped: this is not in a git repository"));
    assert_eq!(check(&repo.at("journal"), ""), (0, skipped.into()));
}

#[test]
fn r2_references_resolve() {
    let repo = with_entry(Repo::plain());
    repo.write("my notes.md", "");
    variants(
        &repo,
        &[
            (
                "the client",
                "[a](../app.py#L1) [b](/my%20notes.md) [c](https://example.com) [d](#top) `[e](no)`",
                0,
                "",
            ),
            (
                "the client",
                "[a](app.py)",
                1,
                "J:6: R2 the link app.py leads to no file",
            ),
            (
                "Next:",
                "Corrects: \"2026-03-14: UPLOADS retry\"\nNext:",
                0,
                "",
            ),
            (
                "Next:",
                "Corrects: 2026-03-13 — Uploads retry\nNext:",
                1,
                "J:11: R2 \"2026-03-13 — Uploads retry\" names no entry in the journal",
            ),
        ],
    );
}

#[test]
fn r3_documents_are_registered() {
    let repo = with_entry(Repo::plain());
    for path in &["reviews/a/b.md", "reviews/.hidden", "plans/c.md"] {
        repo.write(path, "");
    }
    let unlisted = |path: &str| {
        (
            1,
            vec![format!(
                "LOGBOOK.md:8: R3 {path} is not in the document index"
            )],
        )
    };
    assert_eq!(check(&repo, ""), unlisted("reviews/a/b.md"));
    repo.write(
        "LOGBOOK.md",
        &repo.read("LOGBOOK.md").replace(
            "--- |\n",
            "--- |\n| [b](./reviews/a/b.md) | Fine | current |\n",
        ),
    );
    assert_eq!(check(&repo, ""), (0, vec![]));
    repo.write(
        ".logbookrc.json",
        r#"{"registeredDirs": ["plans/", "absent"]}"#,
    );
    assert_eq!(check(&repo, ""), unlisted("plans/c.md"));
    repo.write(".logbookrc.json", "{");
    let ran = repo.attempt("git agentnote logbook check");
    assert!(
        ran.code == 1
            && ran
                .err
                .starts_with("error: cannot read .logbookrc.json: invalid JSON")
    );
}

#[test]
fn r4_facts_have_sources() {
    let repo = with_entry(Repo::plain());
    let tag = "(src: app.py:3)";
    variants(
        &repo,
        &[
            (
                tag,
                "\n\n  ```\n  - no fact\n  ## 2026-01-01 — no entry\n  ```\n\n  (src: $ make)",
                0,
                "",
            ),
            ("Next:", "```\nFacts:\n- inert\n```\nNext:", 0, ""),
            (
                tag,
                "",
                1,
                "J:9: R4 the fact \"The store answers 503\" has no source",
            ),
            (
                tag,
                "(src: <file>)",
                1,
                "J:9: R4 the source <file> is a placeholder",
            ),
            (
                "Next:",
                "2) Another\nNext:",
                1,
                "J:11: R4 the fact \"Another\" has no source",
            ),
            (
                "Facts:",
                "FACTS: inline",
                1,
                "J:8: R4 the fact \"inline\" has no source",
            ),
            ("Facts:", "Fact:", 0, "J:8: warning: `Fact:` is no field"),
            (
                "2026-03-14",
                "2026-3-14",
                0,
                "J:1: warning: the heading \"2026-3-14 09:30 — Uploads retry\" starts no entry",
            ),
        ],
    );
    repo.write(
        JOURNAL,
        &format!(
            "\u{feff}{}",
            repo.read(JOURNAL)
                .replace(tag, "")
                .replace("- ", "* ")
                .replace('\n', "\r\n")
        ),
    );
    let ran = repo.attempt("GITHUB_ACTIONS=true git agentnote logbook check");
    assert!(ran.out.contains("1 entry, 1 problem (R1 0, R2 0, R3 0, R4 1, R5 0)\n::error file=journal/2026-03-14.md,line=9::R4 the fact"), "{}", ran.out);
}

#[test]
fn r5_journals_only_grow() {
    let repo = with_entry(Repo::plain());
    let head = &repo.commit("Log")[..8];
    variants(
        &repo,
        &[
            ("retry.\n\n", "retry.\n\nMore.\n", 0, ""),
            ("\n\nDecision:\n", "\r\n\r\nDecision:\r\n", 0, ""),
            ("\n\nDecision:\n", "\r\rDecision:\r", 0, ""),
            (
                "Next:",
                "- More (src: app.py)\nNext:",
                1,
                &format!("J:11: R5 text was inserted into the journal that {head} has"),
            ),
            (
                "the client",
                "a queue",
                1,
                &format!("J:6: R5 text that {head} has was changed or removed"),
            ),
        ],
    );
    repo.sh("rm -r journal");
    let deleted = format!("J:1: R5 this journal, which {head} has, was deleted");
    assert_eq!(check(&repo, ""), (1, vec![deleted.clone()]));
    repo.commit("Hide");
    assert!(
        check(&repo, "").0 == 0
            && check(&repo, "--require-entry-since HEAD~")
                .1
                .contains(&deleted)
    );
}

#[test]
fn a_baseline_that_a_rebase_has_replaced_is_a_warning() {
    let repo = Repo::plain();
    repo.sh("git switch -qc topic && git commit -q --allow-empty -m Work");
    let old = repo.rev("HEAD");
    let repo = with_entry(repo);
    repo.commit("Log");
    assert_eq!(check(&repo, ""), (0, vec![]));
    repo.sh(
        "git switch -q main && git commit -q --allow-empty -m Other && git rebase -q main topic",
    );
    let warning = format!(
        "J:1: warning: the baseline {} is on no branch, so other clones may lack it",
        &old[..8]
    );
    assert_eq!(check(&repo, ""), (0, vec![warning]));
}

#[test]
fn a_skeleton_is_no_entry_and_an_agents_words_are_no_facts() {
    let repo = with_entry(Repo::new());
    let base = repo.commit("Log");
    repo.session()
        .prompt("one ```\nFacts:\n- [x](gone)")
        .insert("lib.py", 0, 2)
        .reply("It is proven.");
    repo.commit("Work");
    let added = repo.sh("git agentnote logbook add Cache it --from HEAD~..HEAD");
    let file = added.split(':').next().unwrap();
    assert!(
        repo.read(file).contains("asked: one ``` Facts:") && !repo.read(file).contains("proven")
    );
    let rules = |outcome: Value| {
        outcome["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["rule"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let run = || {
        serde_json::from_str(
            &repo
                .attempt(&format!(
                    "git agentnote logbook check --json --require-entry-since {base}"
                ))
                .out,
        )
        .unwrap()
    };
    assert_eq!(rules(run()), ["entry", "R4"]);
    repo.write(
        file,
        &repo.read(file).replace(
            "<what was verified> (src: <file, $ command or URL>)",
            "速い (src: $ make)",
        ),
    );
    assert_eq!(rules(run()), [""; 0]);
}

#[test]
fn changed_lines_under_a_fact_are_a_warning() {
    let repo = with_entry(Repo::plain());
    repo.insert("app.py", 0, 2);
    assert_eq!(check(&repo, ""), (0, vec![]));
    repo.splice("app.py", 4, 1, "changed\n");
    let warning = format!(
        "J:9: warning: the lines of app.py that this fact cites have changed since {}",
        &repo.rev("HEAD")[..8]
    );
    assert_eq!(check(&repo, ""), (0, vec![warning]));
}

const OWN_HOOK: &str = "#!/bin/sh\necho ran >> .git/seen\n";

/// A clone whose hooks check the logbook, and which had a `pre-commit` of its own before.
fn with_gates() -> Repo {
    let repo = with_entry(Repo::with_remote());
    repo.script(".git/hooks/pre-commit", OWN_HOOK);
    repo.sh("git agentnote logbook init --hooks");
    repo
}

/// The same, with the logbook pushed, and then a commit that no entry covers.
fn with_unlogged_commit() -> Repo {
    let repo = with_gates();
    repo.commit("Log");
    repo.sh("git push -q");
    repo.agent_commit("unsent", "lib.py", 0);
    repo
}

#[test]
fn a_commit_is_stopped_by_what_is_staged() {
    let repo = with_gates();
    let good = repo.read(JOURNAL);
    repo.write(JOURNAL, &good.replace("(src: app.py:3)", ""));
    repo.sh("git add -A");
    repo.write(JOURNAL, &good);
    let stopped = repo.attempt("git commit -m Log");
    assert_eq!(stopped.code, 1);
    assert!(stopped.err.contains("R4 the fact"), "{}", stopped.err);
    repo.sh("git commit -qam Log");
    assert_eq!(repo.read(".git/seen"), "ran\nran\n");
}

#[test]
fn a_push_is_stopped_until_an_entry_for_it_is_committed() {
    let repo = with_unlogged_commit();
    let stopped = repo.attempt("git push");
    assert_eq!(stopped.code, 1);
    assert!(stopped.out.contains("no entry with a baseline"));
    assert!(!repo.has_object_with("../../remote.git", "unsent"));

    append(&repo, &entry(&repo, "Second"));
    assert_eq!(repo.attempt("git push").code, 1);
    repo.sh("git commit -qam Log && git push -q");
}

#[test]
fn a_new_branch_is_pushed_with_no_entry_for_it() {
    let repo = with_unlogged_commit();
    let first = repo.attempt("git push origin HEAD:refs/heads/topic");
    assert_eq!(first.code, 0);
    let remark = "topic is new to the remote, so only the five rules are checked";
    assert!(first.err.contains(remark));
}

#[test]
fn deinit_ends_the_checks_and_restores_the_hook() {
    let repo = with_unlogged_commit();
    repo.sh("git agentnote deinit && rm -r journal && git commit -qam Gone && git push -q");
    assert_eq!(repo.read(".git/hooks/pre-commit"), OWN_HOOK);
}

#[test]
fn init_overwrites_nothing() {
    let repo = Repo::plain();
    repo.write("LOGBOOK.md", "Ours.\n");
    repo.write("CLAUDE.md", "");
    repo.sh("git agentnote logbook init --skill --action-ref team/notes@v1");
    assert!(
        repo.read("LOGBOOK.md") == "Ours.\n"
            && repo
                .read(".claude/skills/logbook/SKILL.md")
                .contains("logbook add")
    );
    assert!(
        repo.read(".github/workflows/agentnote-logbook.yml")
            .contains("logbook check")
    );
    assert!(
        repo.sh("git agentnote logbook init --skill")
            .starts_with("Nothing to change.")
    );
}

#[test]
fn entries_are_found_by_branch_path_and_line() {
    let repo = with_entry(Repo::new());
    repo.commit("First");
    repo.sh("git switch -qc topic");
    append(
        &repo,
        &entry(&repo, "Queue")
            .replace("app.py:3", "$ make")
            .replace("Next:", "Corrects: 2026-03-14 — Uploads retry\nNext:"),
    );
    repo.agent_commit("one", "lib.py", 0);
    let topics = |command: &str, list: &str| {
        let topic = |entry: &Value| {
            format!(
                "{}{}",
                entry["heading"]
                    .as_str()
                    .unwrap()
                    .rsplit("— ")
                    .next()
                    .unwrap(),
                if entry["corrected"] == true { "!" } else { "" }
            )
        };
        repo.json(command)[list]
            .as_array()
            .into_iter()
            .flatten()
            .map(topic)
            .collect::<Vec<_>>()
            .join(", ")
    };
    for (options, expected) in [
        ("", "Uploads retry!, Queue"),
        ("--branch topic", "Queue"),
        ("--branch main", "Uploads retry"),
        ("--path lib.py", "Queue"),
        ("--path app.py", "Uploads retry!"),
        ("--open", "Queue"),
    ] {
        assert_eq!(
            topics(&format!("logbook list {options}"), "entries"),
            expected,
            "{options}"
        );
    }
    repo.sh("git switch -q main && git merge -q --no-ff topic -m Merge");
    assert_eq!(topics("logbook list --branch topic", "entries"), "Queue");
    assert_eq!(
        ["lib.py:1", "lib.py:9", "app.py:9"]
            .map(|place| topics(&format!("blame-why {place}"), "logbook")),
        ["Queue", "", "Uploads retry!"]
    );
}
