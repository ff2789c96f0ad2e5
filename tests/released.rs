//! A clone and a HOME that release 0.1.0 left open whole.
//!
//! In `fixtures/released/0.1.0`, an agent's first edit is committed. Its second waits in the
//! ledger, beside a file that a long command made. Its third is only in the journal, and that turn
//! has not ended.

use std::path::{Path, PathBuf};

use crate::support::{Repo, files_in, json, run};

/// Just after the sample was made. Evidence expires, so the clock is set back to this.
const MADE_AT: &str = "2026-12-29T13:50:00Z";

fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/released/0.1.0")
}

fn copy(part: &str, target: &Path) {
    let source = sample().join(part);
    for (path, bytes) in files_in(&source) {
        let copy = target.join(path.strip_prefix(&source).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, bytes).unwrap();
    }
}

pub fn released_clone() -> Repo {
    let repo = Repo::folder().at_time(MADE_AT);
    repo.sh("git init -q --template=");
    let history = std::fs::read(sample().join("history.fast-export")).unwrap();
    run(
        &mut repo.shell("git fast-import --quiet && git reset -q --hard"),
        &history,
    )
    .ok();
    copy("work", &repo.root);
    copy("git", &repo.root.join(".git"));
    repo.sh("chmod +x .git/hooks/*");
    copy("home/data", &repo.machine.data_folder());
    copy("home/state", &repo.machine.state_folder());
    repo
}

fn prompt_of(repo: &Repo, place: &str) -> serde_json::Value {
    repo.json(&format!("why {place}"))["ranges"][0]["interactions"][0]["prompt"].take()
}

#[test]
fn its_note_answers() {
    let repo = released_clone();
    assert_eq!(prompt_of(&repo, "upload.py:3"), "Retry failed uploads");
    assert_eq!(repo.note("HEAD")["attribution"]["ai_ratio"], 100);
}

#[test]
fn its_waiting_evidence_reaches_the_next_commit_through_its_git_hooks() {
    let repo = released_clone();
    repo.commit("Go on");
    assert_eq!(prompt_of(&repo, "upload.py:5"), "Add a time limit");
    assert_eq!(prompt_of(&repo, "log.py:1"), "Log each upload");
    assert_eq!(repo.authors("table.py"), ["unsure"]);
    assert_eq!(repo.errors(), [""; 0]);
}

#[test]
fn its_open_turn_goes_on_through_its_hook_line() {
    let repo = released_clone();
    let settings: serde_json::Value =
        serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
    let line = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": "sample", "prompt_id": "3", "cwd": repo.root,
        "tool_name": "Write", "tool_input": {"file_path": "more.py", "content": "LEVEL = 1\n"},
        "tool_response": {"type": "create"},
    });
    repo.write("more.py", "LEVEL = 1\n");
    run(&mut repo.shell(line), event.to_string().as_bytes()).ok();
    assert_eq!(prompt_of(&repo, "more.py:1"), "Log each upload");
}

#[test]
fn its_memories_and_those_of_its_team_are_listed() {
    let listed = released_clone().sh("git agentnote memory list");
    assert!(listed.contains("Uploads go through the proxy"), "{listed}");
    assert!(listed.contains("Releases are cut on Tuesdays"), "{listed}");
}

#[test]
fn its_hook_lines_fail_no_check_of_doctor() {
    let report = released_clone().attempt("git agentnote doctor --json").out;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let checks = report["checks"].as_array().unwrap();
    let claude = checks
        .iter()
        .find(|check| check["name"] == "claude")
        .unwrap();
    assert_eq!(claude["level"], "warn");
}
