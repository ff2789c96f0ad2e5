//! What users have stored opens in every later release. `fixtures/` has a sample of each format
//! version.

use crate::support::{Repo, json};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The commit that the sample notes are about, with `name` as its note in `refs/notes/<notes_ref>`.
fn noted(notes_ref: &str, name: &str) -> Repo {
    let repo = Repo::new();
    repo.write("src/my upload.rs", "one\ntwo\nthree\nfour\n");
    repo.commit("Retry uploads");
    repo.write(".git/note", &fixture(name));
    repo.sh(&format!("git notes --ref={notes_ref} add -F .git/note"));
    repo
}

fn answers(repo: &Repo) -> serde_json::Value {
    let why = repo.json("why 'src/my upload.rs'");
    why["ranges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|range| {
            json!([
                range["end"],
                range["by_ai"],
                range["evidence"],
                range["interactions"][0]["prompt"]
            ])
        })
        .collect()
}

#[test]
fn a_note_of_version_1_opens_whole() {
    let repo = noted("agentnote", "notes/v1.json");
    assert_eq!(
        repo.note("HEAD"),
        serde_json::from_str::<serde_json::Value>(&fixture("notes/v1.json")).unwrap()
    );
    assert_eq!(
        answers(&repo),
        json!([[3, true, "line", "Yes, do it"], [4, false, "line", null]])
    );
}

#[test]
fn agent_notes_forms_give_file_evidence_and_survive_an_amend() {
    for name in ["notes/agent-note.json", "notes/agent-note-flat.json"] {
        let repo = noted("agentnote", name);
        for _ in 0..2 {
            assert_eq!(
                answers(&repo),
                json!([[4, null, "file", "アップロードを再試行して"]]),
                "{name}"
            );
            assert!(
                repo.sh("git agentnote why 'src/my upload.rs:1'")
                    .contains("not proven")
                    && repo.sh("git agentnote show").contains("75%")
            );
            repo.sh("git commit -q --amend -m Reworded");
        }
    }
}

#[test]
fn git_ais_note_gives_lines_and_leaves_the_unlisted_unknown() {
    let repo = noted("ai", "notes/git-ai.txt");
    assert_eq!(
        answers(&repo),
        json!([
            [1, true, "line", ""],
            [2, false, "line", null],
            [3, true, "line", "Retry uploads"],
            [4, null, "none", null]
        ])
    );
    assert_eq!(repo.json("log 1")["commits"][0]["ai_ratio"], 50);
}

#[test]
fn a_journal_and_settings_of_version_1_make_a_note() {
    let repo = Repo::new();
    repo.write(".agentnote.toml", &fixture("config/v1.toml"));
    repo.write("upload.py", "one\ntwo\n");
    let blob = repo.sh("git hash-object -w upload.py");
    let recent = fixture("journals/v1.jsonl").replace(
        "2026-04-02T10:30",
        &jiff::Timestamp::now().to_string()[..16],
    );
    assert!(recent.contains(blob.trim()));
    repo.write(".git/agentnote/journals/sample.jsonl", &recent);
    repo.commit("Work");
    let turn = repo.note("HEAD")["interactions"][0].take();
    assert_eq!(
        json!([turn["prompt"], turn["response"], turn["usage"]["output"]]),
        json!(["Fix [redacted:custom]", "Fixed.", 340])
    );
    assert_eq!(
        (repo.ranges("HEAD", "upload.py"), repo.message()),
        (vec!["1-2".to_owned()], "Work".to_owned())
    );
}

#[test]
fn a_journal_keeps_the_lines_that_were_edited_in_an_editor() {
    let repo = Repo::new().at_time("2026-04-02T10:31:00Z");
    repo.write("upload.py", "one\ntwo\n");
    let journal = fixture("journals/v1-editor.jsonl");
    repo.write(".git/agentnote/journals/sample.jsonl", &journal);
    repo.commit("Work");
    assert_eq!(repo.authors("upload.py"), ["unsure", "me"]);
}

#[test]
fn a_note_with_all_four_answers_opens_whole() {
    let name = "notes/v1-answers.json";
    let repo = noted("agentnote", name);
    assert_eq!(
        repo.note("HEAD"),
        serde_json::from_str::<serde_json::Value>(&fixture(name)).unwrap()
    );
    assert_eq!(
        answers(&repo),
        json!([
            [1, true, "line", ""],
            [2, null, "unsure", ""],
            [3, null, "none", null],
            [4, false, "line", null]
        ])
    );
}

#[test]
fn evidence_of_version_2_makes_a_note() {
    let repo = Repo::new().at_time("2026-12-29T15:11:00Z");
    repo.write("upload.py", "retries = 0\n");
    repo.write("table.py", "limit = 0\n");
    repo.commit("Files");
    repo.sh(&format!(
        "cp -R '{}/fixtures/evidence/v2/.' .git/agentnote",
        env!("CARGO_MANIFEST_DIR")
    ));
    repo.write("upload.py", "retries = 0\nbackoff = 2\n");
    repo.write("table.py", "limit = 0\nrows = 10\n");
    repo.commit("Work");
    assert_eq!(repo.authors("upload.py"), ["unnoted", "Retry"]);
    assert_eq!(repo.json("why table.py:2")["ranges"][0]["command"], "make");
    assert_eq!(repo.errors(), [""; 0]);
}

#[test]
fn agent_notes_flat_form_is_read_under_the_number_2_too() {
    let repo = noted("agentnote", "notes/agent-note-flat.json");
    let expected = repo.note("HEAD");
    let mut flat: serde_json::Value = serde_json::from_str(&repo.read(".git/note")).unwrap();
    flat["v"] = json!(2);
    repo.write(".git/note", &flat.to_string());
    repo.sh("git notes --ref=agentnote add -f -F .git/note");
    assert_eq!(repo.note("HEAD"), expected);
}

#[test]
fn a_note_with_decisions_and_commands_opens_whole() {
    let repo = noted("agentnote", "notes/v1-turns.json");
    let stored: serde_json::Value = serde_json::from_str(&repo.read(".git/note")).unwrap();
    assert_eq!(repo.note("HEAD")["interactions"], stored["interactions"]);
}

#[test]
fn stored_fingerprints_find_their_lines_in_a_squash() {
    let repo = Repo::new();
    repo.write(".git/note", &fixture("notes/v1-prints.json"));
    let gone = "1".repeat(40);
    repo.sh(&format!(
        "git notes --ref=agentnote add -F .git/note {gone}"
    ));
    repo.write("retry.py", "attempts = 3\n\nbackoff = 2\n");
    repo.sh("git add -A && GIT_COMMITTER_DATE=2027-01-02T00:00:00Z git commit -qm 'Retry (#7)'");
    assert_eq!(repo.prompts("HEAD"), ["Retry failed uploads"]);
}

#[test]
fn a_note_with_removals_and_a_cost_opens_whole() {
    let repo = noted("agentnote", "notes/v1-removals.json");
    let stored: serde_json::Value = serde_json::from_str(&repo.read(".git/note")).unwrap();
    assert_eq!(repo.note("HEAD"), stored);
}

#[test]
fn evidence_of_version_3_makes_a_note() {
    let repo = Repo::new().at_time("2026-12-29T21:00:00Z");
    repo.write("upload.py", "retries = 0\nlegacy = 1\n");
    repo.commit("Files");
    repo.sh(&format!(
        "cp -R '{}/fixtures/evidence/v3/.' .git/agentnote",
        env!("CARGO_MANIFEST_DIR")
    ));
    repo.write("upload.py", "retries = 0\nbackoff = 2\n");
    repo.commit("Work");
    assert_eq!(repo.authors("upload.py"), ["unnoted", "Retry"]);
    assert_eq!(repo.note("HEAD")["files"][0]["removed"][0]["start"], 2);
    assert_eq!(repo.errors(), [""; 0]);
}
