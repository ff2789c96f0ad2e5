//! The four answers: agent, person, unsure and carried, and what a person can correct.

use crate::support::{Repo, Session, Value, json, lines, run};

/// Lines 4 and 5 of `app.py` appear while the agent runs the tests.
fn with_unsure_lines() -> (Repo, Session) {
    let repo = Repo::with_remote();
    let session = repo.session();
    let turn = session.prompt("check that all is well");
    turn.call("Bash", json!({"command": "pytest -q"}), || {
        repo.splice("app.py", 3, 0, &lines("unsure", 2));
    });
    turn.end();
    (repo, session)
}

fn line_counts(repo: &Repo) -> Value {
    repo.note("HEAD")["attribution"]["lines"].clone()
}

/// The authors of lines 4 and 5 of `app.py`.
fn of_those(repo: &Repo) -> Vec<String> {
    repo.authors("app.py")[3..5].to_vec()
}

#[test]
fn unsure_lines_name_their_command_and_are_in_no_share() {
    let (repo, session) = with_unsure_lines();
    session.prompt("one").insert("lib.py", 3, 3).end();
    repo.check("app.py");
    repo.commit("Work");
    let answer = &repo.json("why app.py:4")["ranges"][0];
    assert_eq!(
        json!([answer["by_ai"], answer["evidence"], answer["command"]]),
        json!([null, "unsure", "pytest -q"])
    );
    assert_eq!(
        line_counts(&repo),
        json!({"ai_added": 3, "total_added": 3, "deleted": 0, "unsure": 2})
    );
    for command in ["show", "stats", "pr origin/main"] {
        let text = repo.sh(&format!("git agentnote {command}"));
        assert!(
            text.contains("100%") && text.contains("3 of 3 added lines, and 2 unsure"),
            "{text}"
        );
    }
}

#[test]
fn the_prompt_of_a_turn_that_was_only_running_stays_with_its_owner() {
    let (repo, _) = with_unsure_lines();
    repo.commit("Work");
    assert!(!repo.message().contains("Agentnote-Session"));
    assert!(
        repo.sh("git agentnote why app.py:4")
            .contains("check that all is well")
    );
    repo.sh("git push -q");
    assert!(!repo.has_object_with("../../remote.git", "all is well"));
    assert_eq!(of_those(&repo.teammate("bob")), ["unsure", "unsure"]);
}

#[test]
fn a_moved_line_has_its_author_and_the_turn_that_moved_it() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    let text = repo.read("app.py");
    let block: String = text.split_inclusive('\n').skip(3).take(3).collect();
    let session = repo.session();
    session
        .prompt("move it")
        .splice("app.py", 3, 3, "")
        .splice("lib.py", 10, 0, &block)
        .end();
    repo.commit("Move");
    repo.check("lib.py");
    assert_eq!(
        repo.json("why lib.py:11")["ranges"][0]["moved_by"]["prompt"],
        "move it"
    );
    assert_eq!(repo.json("log")["commits"][0]["ai_ratio"], Value::Null);
}

#[test]
fn a_correction_survives_an_amend_a_rebase_and_a_merge_of_notes() {
    for (author, expected) in [("person", "me"), ("agent", "check")] {
        let (repo, _) = with_unsure_lines();
        repo.commit("Work");
        repo.sh("git push -q");
        repo.sh(&format!(
            "git agentnote correct app.py --by {author} && git agentnote sync"
        ));
        assert_eq!(of_those(&repo), [expected; 2]);
        assert_eq!(of_those(&repo.teammate("bob")), [expected; 2]);
        repo.insert("app.py", 15, 1);
        repo.sh(
            "git commit -qa --amend -m Amended && git rebase -q --force-rebase --ignore-date HEAD~",
        );
        repo.sh("git agentnote record --force");
        assert_eq!(of_those(&repo), [expected; 2], "{author}");
    }
}

#[test]
fn a_correction_goes_to_the_commit_that_wrote_the_lines() {
    let repo = Repo::new();
    let commit = repo.agent_commit("one", "app.py", 3);
    repo.insert("app.py", 0, 2);
    repo.sh("git mv app.py main.py");
    repo.commit("Rename");
    repo.sh("git agentnote correct main.py:6-7 --by person");
    assert_eq!(repo.authors("main.py")[5..8], ["me", "me", "one"]);
    assert_eq!(repo.ranges(&commit, "app.py"), ["6-6"]);

    let id = repo.note(&commit)["interactions"][0]["id"].clone();
    repo.sh(&format!("git agentnote correct main.py:1-7 --by {id}"));
    assert_eq!(repo.authors("main.py")[..8], ["one"; 8]);
}

#[test]
fn lines_are_corrected_before_they_are_committed() {
    let (repo, _) = with_unsure_lines();
    repo.sh(
        "git agentnote correct app.py:4 --by person && git agentnote correct app.py --by agent",
    );
    assert_eq!(of_those(&repo), ["me", "check"]);
    repo.commit("Work");
    assert_eq!(of_those(&repo), ["me", "check"]);
}

#[test]
fn a_correction_that_cannot_be_made_says_why() {
    let repo = Repo::new();
    for (args, code, cause) in [
        ("app.py --by person", 2, "no unsure lines"),
        ("app.py:1 --by agent", 1, "no turn is tied"),
        ("app.py:1 --by abcdef", 1, "has a turn abcdef"),
        ("app.py:1 --by Ada", 2, "person, agent"),
    ] {
        let ran = repo.attempt(&format!("git agentnote correct {args}"));
        assert!(
            ran.code == code && ran.err.contains(cause),
            "{args}: {}",
            ran.err
        );
    }
}

#[test]
fn a_soft_reset_over_many_commits_keeps_the_oldest_prompt() {
    let repo = Repo::new();
    let start = repo.rev("HEAD");
    repo.agent_commit("one", "app.py", 3);
    repo.sh(
        "for n in $(seq 210); do git -c core.hooksPath=none commit -q --allow-empty -m More; done",
    );
    repo.sh(&format!(
        "git reset -q --soft {start} && git commit -qm Joined"
    ));
    repo.check("app.py");
}

#[test]
fn a_clock_that_is_set_back_loses_no_lines() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    repo.machine.pass_seconds(-3600);
    repo.session().prompt("two").insert("app.py", 9, 2).end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn committed_lines_of_a_file_in_another_encoding_are_committed() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.ps1 working-tree-encoding=UTF-16LE\n");
    let bytes: Vec<u8> = "first\nsecond\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    repo.write("run.ps1", &bytes);
    let commit = repo.commit("Script");
    assert_eq!(repo.json("why run.ps1:2")["ranges"][0]["commit"], commit);
}

#[test]
fn commands_that_overlap_count_a_line_once() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let mut calls = Vec::new();
    for number in 0..4 {
        let command = format!("printf '{}' >> app.py", turn.lines(3));
        calls.push(json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": number.to_string()}));
    }
    for call in &calls {
        turn.send("PreToolUse", call.clone());
    }
    for call in &calls {
        turn.run(call["tool_input"]["command"].as_str().unwrap());
    }
    for call in &calls {
        turn.send("PostToolUse", call.clone());
    }
    turn.end();
    repo.commit("Work");
    repo.check("app.py");
    assert_eq!(repo.note("HEAD")["interactions"][0]["written"], 12);
}

#[test]
fn a_generic_edit_need_not_repeat_its_tool() {
    let repo = Repo::new();
    let send = |event: Value| {
        run(
            &mut repo.shell("git-agentnote hook --agent generic"),
            event.to_string().as_bytes(),
        )
        .ok()
    };
    send(json!({"v": 1, "event": "prompt", "session_id": "s", "text": "one"}));
    send(json!({"v": 1, "event": "before_edit", "session_id": "s", "path": "app.py"}));
    repo.splice("app.py", 3, 0, &lines("one", 2));
    send(json!({"v": 1, "event": "edit", "session_id": "s", "path": "app.py", "tool": "patch"}));
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn imports_that_an_agent_regroups_are_its_own_and_a_formatter_changes_no_author() {
    for (is_typed, expected) in [(true, "one"), (false, "unnoted")] {
        let repo = Repo::new();
        repo.write("main.py", "from money import Rate, total\n");
        repo.commit("Import");
        let split = "from money import Rate\nfrom money import total\n";
        let turn = repo.session().prompt("one");
        if is_typed {
            turn.write("main.py", split);
        } else {
            turn.call(
                "Bash",
                json!({"command": "ruff check --fix main.py"}),
                || repo.write("main.py", split),
            );
        }
        turn.end();
        repo.commit("Split");
        assert_eq!(repo.authors("main.py"), [expected; 2]);
    }
}

#[test]
fn a_copy_that_git_takes_for_the_original_is_the_agents_where_it_stands() {
    let repo = Repo::new();
    let body = "    db = connect()\n    rows = db.fetch(table)\n    db.close()\n    return rows\n";
    repo.write("store.py", &format!("def load(table):\n{body}"));
    repo.commit("Load");
    repo.session()
        .prompt("one")
        .splice("store.py", 5, 0, &format!("def load_all(table):\n{body}"))
        .end();
    repo.splice("store.py", 2, 1, "    rows = db.fetch(table, limit=100)\n");
    repo.commit("Limit");
    assert_eq!(
        repo.authors("store.py"),
        [
            "unnoted", "unnoted", "me", "unnoted", "unnoted", "one", "one", "one", "one", "one"
        ]
    );
}

#[test]
fn lines_that_are_taken_from_another_branch_by_hand_keep_their_author() {
    let repo = Repo::new();
    repo.sh("git switch -qc topic");
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git switch -q main && git checkout -q topic -- app.py");
    repo.insert("app.py", 15, 2);
    repo.commit("Take and edit");
    repo.check("app.py");
}
