//! Joining a team that records, and leaving it.

use crate::support::{Machine, Repo, Value, json, run};

const PLAIN_LINE: &str =
    "command -v git-agentnote >/dev/null 2>&1 || exit 0; git-agentnote hook --agent claude";

/// What the hook prints for a prompt.
fn answer_to_prompt(repo: &Repo) -> String {
    let session = repo.session();
    let payload = session
        .unseen_prompt("one")
        .payload("UserPromptSubmit", json!({"prompt": "one"}));
    session.hook(payload.to_string().as_bytes()).ok()
}

#[test]
fn init_fetches_the_teams_notes() {
    let ada = Repo::with_remote();
    ada.agent_commit("one", "app.py", 3);
    ada.sh("git push -q origin main && git agentnote sync");
    let bob = ada.clone_as("bob", "");
    assert!(
        bob.sh("git agentnote init --agent claude")
            .contains("Fetched 1 note.")
    );
    bob.check("app.py");
}

#[test]
fn init_does_its_work_when_the_remote_cannot_be_reached() {
    let repo = Repo::plain();
    repo.sh("git remote add origin ../none.git");
    assert!(
        repo.sh("git agentnote init --agent claude")
            .contains("could not be fetched")
    );
}

#[test]
fn a_teammate_who_has_not_run_init_is_told_once() {
    let bob = Repo::with_remote().clone_as("bob", "");
    let told: Value = serde_json::from_str(&answer_to_prompt(&bob)).unwrap();
    assert!(
        told["systemMessage"]
            .as_str()
            .unwrap()
            .contains("git agentnote init")
    );
    assert_eq!(answer_to_prompt(&bob), "");
}

#[test]
fn nobody_is_told_in_a_repository_without_the_teams_hooks() {
    assert_eq!(answer_to_prompt(&Repo::plain()), "");
}

#[test]
fn leaving_keeps_the_teams_files_and_their_hooks_say_nothing() {
    let bob = Repo::with_remote().teammate("bob");
    bob.sh("git agentnote deinit");
    assert_eq!(bob.sh("git status --porcelain"), "");
    assert_eq!(answer_to_prompt(&bob), "");
}

#[test]
fn a_dry_run_of_a_purge_lists_it_and_deletes_nothing() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    assert!(
        repo.sh("git agentnote deinit --purge --dry-run")
            .contains("refs/notes/agentnote")
    );
    repo.agent_commit("two", "app.py", 0);
    repo.check("app.py");
}

#[test]
fn a_purge_deletes_the_notes_and_the_store() {
    let repo = Repo::with_remote();
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q origin main && git agentnote sync && git agentnote deinit --purge");
    assert_eq!(repo.sh("git for-each-ref refs/notes refs/agentnote"), "");
    assert!(!repo.root.join(".git/agentnote").exists());
}

#[test]
fn init_renews_a_line_for_sh_alone_and_keeps_its_timeout() {
    let repo = Repo::plain();
    let hook = json!({"type": "command", "command": PLAIN_LINE, "timeout": 7});
    repo.write(
        ".claude/settings.json",
        &json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string(),
    );
    repo.sh("git agentnote init --agent claude");
    let settings: Value = serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
    let [group] = &settings["hooks"]["Stop"].as_array().unwrap()[..] else {
        panic!("{settings}");
    };
    assert!(
        group["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .contains("catch {}")
    );
    assert_eq!(group["hooks"][0]["timeout"], 7);
}

/// Two settings files with different lines of ours make the agent send each event twice.
#[test]
fn events_that_come_twice_count_once() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.send("UserPromptSubmit", json!({"prompt": "one"}));
    let file = repo.root.join("new.py");
    let text = turn.lines(3);
    let call = json!({"tool_name": "Write", "tool_use_id": "t", "tool_input": {"file_path": file, "content": text}});
    turn.send("PreToolUse", call.clone())
        .send("PreToolUse", call.clone());
    repo.write("new.py", &text);
    turn.send("PostToolUse", call.clone())
        .send("PostToolUse", call);
    turn.end();
    turn.end();
    repo.commit("Work");
    repo.check("new.py");
    assert_eq!(repo.prompts("HEAD"), ["one"]);
    assert_eq!(
        repo.note("HEAD")["interactions"][0]["written"],
        3,
        "{}",
        repo.note("HEAD")
    );
}

#[test]
fn the_committed_mcp_entry_answers_without_the_program() {
    let repo = Repo::plain();
    repo.sh("git agentnote init --agent claude --memory");
    let settings: Value = serde_json::from_str(&repo.read(".mcp.json")).unwrap();
    let server = &settings["mcpServers"]["agentnote"];
    let mut command = repo
        .machine
        .command(&repo.root, server["command"].as_str().unwrap());
    command.args(
        server["args"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str),
    );
    command.env("PATH", std::env::join_paths(Machine::short_path()).unwrap());
    let requests =
        "{\"method\":\"notifications/initialized\"}\n{\"id\":\"a\",\"method\":\"tools/list\"}\n";
    let answer: Value = serde_json::from_str(&run(&mut command, requests.as_bytes()).ok()).unwrap();
    assert_eq!(answer["id"], "a");
    assert_eq!(answer["result"]["tools"], json!([]));
}

#[test]
#[cfg(unix)]
fn an_earlier_hook_finds_the_checks_that_are_later_put_beside_it() {
    let repo = Repo::plain();
    let dispatcher =
        "#!/bin/sh\nfor check in \"$0\".d/*; do [ ! -x \"$check\" ] || \"$check\" || exit; done\n";
    repo.script(".git/hooks/commit-msg", dispatcher);
    repo.sh("git agentnote init --agent claude && git commit -q --allow-empty -m First");
    repo.script(".git/hooks/commit-msg.d/refuse", "#!/bin/sh\nexit 1\n");
    assert_ne!(
        repo.attempt("git commit -q --allow-empty -m Second").code,
        0
    );
}

#[test]
#[cfg(unix)]
fn a_linked_hook_finds_its_target_and_is_a_link_again_after_deinit() {
    let repo = Repo::plain();
    repo.script(
        "tools/check",
        "#!/bin/sh\necho \"${0##*/} $(readlink \"$0\")\" > \"${0%/*}/log\"\n",
    );
    repo.sh("ln -s ../../tools/check .git/hooks/commit-msg && git agentnote init --agent claude");
    repo.sh("git commit -q --allow-empty -m First && git agentnote deinit && test -L .git/hooks/commit-msg");
    assert_eq!(
        repo.read(".git/hooks/log"),
        "commit-msg ../../tools/check\n"
    );
    assert!(!repo.root.join(".git/hooks.agentnote").exists());
}
