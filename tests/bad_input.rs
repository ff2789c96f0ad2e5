//! Bad input gets a clear error or a logged cause. Nothing is lost, and no commit fails.

use crate::support::{Repo, TOKEN, json};

#[test]
fn no_payload_and_no_usage_makes_a_hook_fail_or_speak() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let with = |fields| turn.payload("PostToolUse", fields).to_string().into_bytes();
    let edit = |path| with(json!({"tool_name": "Edit", "tool_input": {"file_path": path}}));
    let payloads = [
        b"".to_vec(),
        b"\xff\xfe".to_vec(),
        b"null".to_vec(),
        b"[".repeat(5000),
        edit(json!(7)),
        edit(json!(".")),
        edit(json!(".git/config")),
        edit(json!("a\0b")),
        with(json!({"tool_name": "Bash", "session_id": "../../stray"})),
        with(json!({"tool_name": "Bash", "cwd": "/no/such/folder"})),
    ];
    for payload in payloads {
        let ran = turn.session.hook(&payload);
        assert_eq!((ran.code, ran.out + &ran.err), (0, String::new()));
    }
    for args in [
        "hook",
        "hook --agent",
        "hook --agent nobody",
        "hook --bogus x",
        "hook --git",
        "hook --git prepare-commit-msg",
    ] {
        assert_eq!(repo.sh(&format!("git-agentnote {args} 2>&1")), "");
    }
    turn.insert("app.py", 3, 2).end();
    repo.commit("Work");
    assert_eq!(repo.ranges("HEAD", "app.py"), ["4-5"]);
}

#[test]
fn status_names_a_broken_payload_without_its_token() {
    let repo = Repo::new();
    repo.session()
        .hook(format!("{{\"prompt\": \"{TOKEN}\", oops").as_bytes())
        .ok();
    let status = repo.sh("git agentnote status");
    assert!(
        status.contains("cannot read the payload: invalid JSON") && !status.contains(&TOKEN[4..]),
        "{status}"
    );
}

#[test]
fn the_log_of_errors_is_bounded() {
    let repo = Repo::new();
    repo.write(".git/agentnote/errors.jsonl", &"old\n".repeat(30_000));
    repo.session().hook(b"oops").ok();
    assert!(repo.read(".git/agentnote/errors.jsonl").len() < 64 << 10 && repo.errors().len() == 1);
}

#[test]
fn a_torn_journal_and_a_corrupt_ledger_lose_nothing_else() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 2).end();
    repo.sh(&format!(
        "cd .git/agentnote && printf '{{\"edit\":{{\"tu' >> journals/{}.jsonl && echo '{{' > ledger.json",
        session.id
    ));
    session.prompt("two").insert("app.py", 9, 2).end();
    repo.commit("Work");
    assert_eq!(
        (repo.prompts("HEAD"), repo.ranges("HEAD", "app.py")),
        (
            vec!["one".to_owned(), "two".to_owned()],
            vec!["4-5".to_owned(), "10-11".to_owned()]
        )
    );
}

#[test]
fn state_that_cannot_be_written_fails_no_agent_and_no_commit() {
    let repo = Repo::new();
    repo.sh("rm -r .git/agentnote && touch .git/agentnote");
    repo.session()
        .prompt("one")
        .insert("app.py", 3, 2)
        .shell("git commit -qam Work")
        .end();
    assert!(repo.sh("git agentnote status").contains("cannot write"));
}

#[test]
fn without_a_home_to_write_in_the_turn_is_kept_in_the_repository() {
    let repo = Repo::new();
    repo.sh("touch ~/.local");
    let turn = repo.session().prompt("one");
    turn.start_subagent().insert("app.py", 3, 2);
    turn.end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
#[cfg(unix)]
fn a_note_that_a_full_disk_refused_is_written_later() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.insert("app.py", 3, 2).end();
    repo.sh("git -c core.hooksPath=none commit -qam Work");
    use crate::support::{BINARY, run};

    let full = |args: &str| format!("ulimit -f 0; exec '{BINARY}' {args}");
    repo.sh(&full("hook --git post-commit"));
    run(
        &mut repo.shell(&full("hook --agent claude")),
        turn.payload("UserPromptSubmit", json!({"prompt": "x"}))
            .to_string()
            .as_bytes(),
    )
    .ok();
    assert_eq!(repo.attempt(&full("record")).code, 1);
    assert_eq!(repo.sh("git for-each-ref refs/notes"), "");
    repo.sh("git agentnote record && git fsck");
    assert_eq!(repo.ranges("HEAD", "app.py"), ["4-5"]);
}

#[test]
fn a_note_that_cannot_be_read_is_reported_and_kept() {
    for (text, cause) in [
        ("not json", "not a JSON object"),
        ("{\"v\": 2}", "version 2"),
    ] {
        let repo = Repo::new();
        repo.agent_commit("one", "lib.py", 3);
        repo.session().prompt("two").insert("app.py", 3, 2).end();
        repo.sh(&format!(
            "git -c core.hooksPath=none commit -qam Work && git notes --ref=agentnote add -m '{text}'"
        ));
        let show = repo.attempt("git agentnote show");
        let log = repo.sh("git agentnote log");
        let why = repo.attempt("git agentnote why app.py:4");
        assert!(
            show.code == 1
                && show.err.contains(cause)
                && log.contains(cause)
                && log.contains("100%")
                && why.code == 0
                && why.err.contains(cause)
        );
        assert_eq!(repo.attempt("git agentnote record --commit HEAD").code, 1);
        assert_eq!(repo.sh("git notes --ref=agentnote show").trim(), text);
        repo.sh("git agentnote record --force");
        repo.check("app.py");
    }
}

#[test]
fn no_control_sequence_in_a_note_reaches_the_terminal() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    let hostile = "=x\\u001b[2J\\u009b\\u202e\\r\\u0007";
    let note = repo
        .note("HEAD")
        .to_string()
        .replace("\"one\"", &format!("\"{hostile}\""))
        .replace("\"claude\"", &format!("\"{hostile}\""));
    repo.write(
        ".git/note",
        &note.replace("\"end\":6", "\"end\":4000000000"),
    );
    repo.sh("git notes --ref=agentnote add -f -F .git/note 2>&1");
    for args in [
        "show --diff",
        "show --json",
        "log",
        "why app.py:4",
        "blame app.py",
        "session",
        "stats --by agent",
        "export",
        "export --format csv",
    ] {
        let printed = repo.sh(&format!("git agentnote {args}"));
        assert!(
            printed.contains("=x")
                && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r', '\u{7}']),
            "{args}: {printed}"
        );
    }
}

#[test]
fn wrong_usage_exits_2_and_a_failure_1_each_with_its_cause() {
    let repo = Repo::new();
    for (args, code, cause) in [
        ("frobnicate", 2, "frobnicate"),
        ("init --agent nobody", 2, "the agents are"),
        ("why", 2, "target"),
        ("why app.py:0", 2, "from 1"),
        ("log --since whenever", 2, "not a date"),
        ("forget", 2, "what to forget"),
        ("why app.py:99", 1, "only 20 lines"),
        ("why gone.py", 1, "no file gone.py"),
        ("why ../outside.py", 1, "not a file in the repository"),
        ("show nowhere", 1, "names no commit"),
        ("session nobody", 1, "no sessions"),
        ("sync", 1, "no remote"),
        ("-C .. log", 1, "git repository"),
    ] {
        let ran = repo.attempt(&format!("git agentnote {args}"));
        assert!(
            ran.code == code && ran.err.starts_with("error: ") && ran.err.contains(cause),
            "{args}: {} {}",
            ran.code,
            ran.err
        );
    }
}
