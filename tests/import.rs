//! Notes for work that no hook saw.

use crate::support::{Repo, Value, json, lines, run};

fn now() -> String {
    jiff::Timestamp::now().to_string()
}

/// Claude Code adds lines after the first `at`, with no hooks. The transcript has only the patch.
fn past_turn(repo: &Repo, prompt: &str, path: &str, at: usize, new: &str) {
    let turn = repo.session().unseen_prompt(prompt);
    let log = |mut record: Value| {
        (record["sessionId"], record["cwd"], record["timestamp"]) =
            (json!(turn.session.id), json!(repo.root), json!(now()));
        turn.log(record);
    };
    let context = repo
        .read(path)
        .lines()
        .skip(at.saturating_sub(1))
        .take(at.min(1))
        .map(|line| format!(" {line}"))
        .collect::<Vec<_>>();
    let patch: Vec<String> = context
        .into_iter()
        .chain(new.lines().map(|line| format!("+{line}")))
        .collect();
    log(json!({"type": "user", "message": {"content": prompt}}));
    let result = json!({"filePath": repo.root.join(path), "originalFile": null, "structuredPatch": [{"lines": patch}]});
    log(
        json!({"type": "user", "message": {"content": [{"type": "tool_result"}]}, "toolUseResult": result}),
    );
    repo.splice(path, at, 0, new);
    turn.end();
}

#[test]
fn patches_in_transcripts_give_past_lines_their_prompts() {
    let repo = Repo::plain();
    repo.write(".gitignore", ".env\n");
    past_turn(&repo, "one", "app.py", 3, &lines("one", 3));
    past_turn(&repo, "private", ".env", 0, &lines("private", 3));
    repo.insert("app.py", 4, 1);
    repo.commit("First");
    past_turn(&repo, "two", "app.py", 12, &lines("two", 1));
    repo.commit("Second");
    repo.insert("lib.py", 4, 1);
    repo.commit("Mine");

    assert!(
        repo.sh("git agentnote import --since 2090-01-01")
            .contains("Wrote 0 notes")
    );
    assert!(
        repo.sh("git agentnote import --dry-run")
            .contains("Would write 2 notes")
            && repo.note("HEAD~").is_null()
    );
    repo.sh("git agentnote import");
    repo.check("app.py");
    assert_eq!(
        (
            repo.prompts("HEAD~2"),
            repo.prompts("HEAD~"),
            repo.note("HEAD")
        ),
        (vec!["one".to_owned()], vec!["two".to_owned()], json!(null))
    );
    assert!(repo.sh("git agentnote import").contains("Wrote 0 notes"));
}

#[test]
fn a_commit_from_before_the_edit_or_by_a_teammate_gets_no_note() {
    let repo = Repo::plain();
    let text = lines("me", 3);
    for options in [
        "GIT_COMMITTER_DATE='2001-01-01 00:00' git commit",
        "git commit --author 'Bob <bob@example.com>'",
    ] {
        past_turn(&repo, "one", "app.py", 3, &text);
        repo.sh(&format!("{options} -qam Work"));
    }
    assert!(repo.sh("git agentnote import").contains("Wrote 0 notes"));
}

#[test]
fn imported_notes_stay_local_until_asked_for_even_through_an_amend() {
    let repo = Repo::with_remote();
    past_turn(&repo, "one unshared", "app.py", 3, &lines("one", 3));
    repo.commit("Work");
    repo.sh("git agentnote import && git commit -q --amend -m Amended && git push -q && git agentnote sync");
    assert!(!repo.has_object_with("../../remote.git", "unshared"));
    repo.sh("git agentnote sync --imported");
    repo.teammate("bob").check("app.py");
}

#[test]
fn a_commit_that_codex_runs_without_hooks_is_recorded_from_its_transcript() {
    let repo = Repo::new();
    let mut transcript =
        vec![json!({"type": "session_meta", "payload": {"id": "thread-1", "cwd": repo.root}})];
    for (prompt, path) in [("one", "app.py"), ("two", "lib.py")] {
        let new = lines(prompt, 2);
        let change = json!({repo.root.join(path).to_str().unwrap(): {"type": "update", "unified_diff": format!("@@\n+{}", new.trim_end().replace('\n', "\n+"))}});
        let item = |item: Value| json!({"timestamp": now(), "type": "event_msg", "payload": {"type": "item_completed", "turn_id": prompt, "item": item}});
        transcript.push(item(
            json!({"type": "UserMessage", "content": [{"text": prompt}]}),
        ));
        transcript.push(item(
            json!({"type": "FileChange", "status": "completed", "changes": change}),
        ));
        repo.write(
            "../.codex/sessions/2026/01/01/rollout-x-thread-1.jsonl",
            &transcript
                .iter()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        );
        repo.splice(path, 3, 0, &new);
        repo.insert(path, 5, 1);
        run(
            repo.shell("git commit -qam Work")
                .env("CODEX_THREAD_ID", "thread-1"),
            b"",
        )
        .ok();
        transcript.push(item(
            json!({"type": "AgentMessage", "content": [{"text": "Done."}]}),
        ));
        repo.check(path);
    }
    assert_eq!(repo.note("HEAD~")["interactions"][0]["response"], "Done.");
}

#[test]
fn work_in_a_removed_work_tree_beside_the_checkout_is_found() {
    let repo = Repo::plain();
    repo.sh("git worktree add -q -b topic ../topic");
    let linked = repo.at("../topic");
    past_turn(&linked, "one", "app.py", 3, &lines("one", 3));
    linked.commit("Work");
    repo.sh("git worktree remove ../topic && git merge -q topic && git agentnote import");
    repo.check("app.py");
}

#[test]
fn a_removed_folder_of_another_project_gives_nothing() {
    let repo = Repo::plain();
    let other = repo.at("../other").started("");
    past_turn(
        &other,
        "secret",
        "app.py",
        3,
        &(lines("secret", 4) + "import collections\n"),
    );
    repo.splice("app.py", 3, 0, "import collections\n");
    repo.commit("Work");
    let said = repo.sh("rm -rf ../other && git agentnote import");
    assert!(said.contains("none in this repository"), "{said}");
}

#[test]
fn a_commit_in_one_work_tree_leaves_the_lines_that_wait_in_another() {
    let repo = Repo::plain();
    repo.sh("git worktree add -q -b topic ../topic");
    let linked = repo.at("../topic");
    past_turn(&linked, "two", "app.py", 12, &lines("two", 1));
    past_turn(&repo, "one", "app.py", 3, &lines("one", 1));
    let later = |seconds| format!("@{} +0000", jiff::Timestamp::now().as_second() + seconds);
    for (tree, time) in [(&repo, later(5)), (&linked, later(10))] {
        tree.sh(&format!(
            "GIT_COMMITTER_DATE='{time}' git commit -qam Work --date '{time}'"
        ));
    }
    repo.sh("git agentnote import");
    repo.check("app.py");
    linked.check("app.py");
}

#[test]
fn import_says_why_a_commit_got_nothing() {
    let repo = Repo::plain();
    past_turn(&repo, "one", "app.py", 3, &lines("one", 3));
    repo.sh("git checkout -q app.py");
    repo.insert("app.py", 9, 1);
    repo.commit("Same file");
    repo.insert("lib.py", 9, 1);
    repo.commit("Other file");
    repo.sh("git commit -q --allow-empty -m Theirs --author 'Bo <bo@example.com>'");
    let said = repo.sh("git agentnote import");
    for (reason, subject) in [
        ("the same files", "Same file"),
        ("no transcript shows an edit", "Other file"),
        ("somebody else", "Theirs"),
    ] {
        let group = said.split("\n\n").find(|group| group.contains(reason));
        assert!(
            group.is_some_and(|group| group.contains(subject)),
            "{reason}: {said}"
        );
    }
}

#[test]
fn a_command_for_the_program_itself_is_no_prompt() {
    let repo = Repo::plain();
    let session = repo.session();
    let typed = "<command-name>/clear</command-name>";
    let line = json!({"type": "user", "message": {"content": typed}, "sessionId": session.id, "cwd": repo.root, "timestamp": now()});
    session.unseen_prompt("").log(line);
    assert!(
        repo.sh("git agentnote import")
            .contains("none in this repository")
    );
}

#[test]
fn a_document_of_an_earlier_gemini_release_is_imported() {
    let repo = Repo::plain();
    let new = lines("one", 3);
    let args = json!({"file_path": repo.root.join("new.py"), "content": new});
    let call = json!({"id": "c", "name": "write_file", "status": "success", "args": args});
    let messages = json!([
        {"id": "1", "timestamp": now(), "type": "user", "content": "one"},
        {"id": "2", "timestamp": now(), "type": "gemini", "content": "Done.", "toolCalls": [call]},
    ]);
    let path = repo
        .machine
        .home
        .join(".gemini/tmp/0a1b/chats/session-2025-10-01T09-00-abc.json");
    repo.write(
        path.to_str().unwrap(),
        &format!("{:#}", json!({"sessionId": "abc", "messages": messages})),
    );
    repo.write("new.py", &new);
    repo.commit("Work");
    repo.sh("git agentnote import");
    repo.check("new.py");
}

#[test]
fn a_patch_that_an_earlier_codex_sent_through_its_shell_is_imported() {
    let repo = Repo::plain();
    let new = lines("one", 3);
    let added: String = new.lines().map(|line| format!("+{line}\n")).collect();
    let patch = format!("*** Begin Patch\n*** Add File: new.py\n{added}*** End Patch");
    let arguments = json!({"command": ["apply_patch", patch]}).to_string();
    let output = "Success. Updated the following files:\nA new.py";
    let records = [
        ("session_meta", json!({"id": "s", "cwd": repo.root})),
        (
            "event_msg",
            json!({"type": "user_message", "message": "one"}),
        ),
        (
            "response_item",
            json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": arguments}),
        ),
        (
            "response_item",
            json!({"type": "function_call_output", "call_id": "c", "output": output}),
        ),
    ];
    let log = records.map(|(kind, payload)| {
        format!(
            "{}\n",
            json!({"timestamp": now(), "type": kind, "payload": payload})
        )
    });
    let path = repo
        .machine
        .home
        .join(".codex/sessions/2025/09/01/rollout-s.jsonl");
    repo.write(path.to_str().unwrap(), &log.concat());
    repo.write("new.py", &new);
    repo.commit("Work");
    repo.sh("git agentnote import");
    repo.check("new.py");
}
