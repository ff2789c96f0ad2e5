//! What hooks see, and what they make of it.

use crate::support::{BINARY, Repo, any_file_holds, json, lines, run};

#[test]
fn a_turn_that_edits_a_linked_worktree_takes_its_prompt_along() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.shell("git worktree add -q trees/topic")
        .insert("trees/topic/app.py", 3, 2);
    turn.shell(&format!(
        "cd trees/topic && printf '{}' >> lib.py && git commit -qam Work",
        turn.lines(1)
    ))
    .end();
    let linked = repo.at("trees/topic");
    linked.check("app.py");
    linked.check("lib.py");
}

#[test]
fn a_session_above_several_repositories_records_in_each_that_ran_init() {
    let above = Repo::folder();
    let [one, two, inner] = ["one", "two", "two/inner"].map(|name| above.at(name).started(""));
    let [one, two, inner] = [one, two, inner].map(Repo::enabled);
    two.sh(
        "git config -f .gitmodules submodule.inner.path inner && git submodule absorbgitdirs 2>&1",
    );
    let other = above.at("other").started("");
    let session = above.session();
    session.prompt("secret talk about something else").end();
    let turn = session.prompt("all of them");
    turn.insert("one/app.py", 1, 2)
        .insert("two/inner/app.py", 3, 2)
        .insert("other/app.py", 4, 2);
    turn.shell(&format!("printf '{}' >> two/app.py", turn.lines(2)))
        .end();
    for repo in [inner, one, two] {
        repo.commit("Work");
        repo.check("app.py");
        assert_eq!(
            (
                repo.prompts("HEAD"),
                &repo.note("HEAD")["interactions"][0]["response"]
            ),
            (vec!["all of them".to_owned()], &json!("Done."))
        );
    }
    assert!(!other.root.join(".git/agentnote").exists());
}

#[test]
#[cfg(unix)]
fn a_path_through_a_symlinked_folder_is_the_real_file() {
    let repo = Repo::new();
    repo.sh("ln -s project ../link");
    repo.session()
        .prompt("one")
        .insert("../link/app.py", 3, 2)
        .end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn three_commits_in_one_turn_each_get_the_reply() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    for at in [15, 10, 5] {
        turn.insert("app.py", at, 2).shell("git commit -qam Step");
    }
    turn.reply("All three are in.");
    for (rev, range) in [("HEAD~2", "16-17"), ("HEAD~", "11-12"), ("HEAD", "6-7")] {
        assert_eq!(
            (
                repo.ranges(rev, "app.py"),
                &repo.note(rev)["interactions"][0]["response"]
            ),
            (vec![range.to_owned()], &json!("All three are in."))
        );
    }
    assert_eq!(
        repo.json("stats")["total"]["usage"],
        json!({"input": 10, "output": 5, "cache_read": 100, "cache_write": 0})
    );
}

#[test]
fn a_late_end_of_an_old_session_harms_neither() {
    let repo = Repo::new();
    let old = repo.session().prompt("old");
    old.insert("app.py", 3, 2).end();
    let new = repo.session().prompt("new");
    old.send("SessionEnd", json!({}));
    new.insert("app.py", 10, 2).end();
    repo.sh("GIT_COMMITTER_DATE=\"$(( $(date +%s) + 172800 )) +0000\" git commit -qam Later");
    repo.check("app.py");
    assert_eq!(repo.message().matches("Agentnote-Session").count(), 2);
}

#[test]
fn commits_and_pushes_are_recorded_where_the_agent_turns_hooks_off() {
    let repo = Repo::with_remote();
    let turn = repo.session().prompt("one");
    turn.insert("app.py", 3, 2)
        .shell("echo \"git commit -m x\"");
    assert_eq!(repo.note("HEAD"), json!(null));
    let off = "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=";
    turn.shell(&format!("{off}; printf '{}' >> lib.py; git add -A && git commit -qm y && git commit -q --amend -m z && git push -q", turn.lines(1)));
    let bob = repo.teammate("bob");
    bob.check("app.py");
    bob.check("lib.py");
}

#[test]
fn a_commit_that_the_agent_ran_has_the_talk_and_a_ratio_of_zero() {
    let repo = Repo::new();
    repo.insert("app.py", 3, 2);
    repo.session()
        .prompt("commit my work")
        .shell("git commit -qam Mine")
        .end();
    assert_eq!(
        (
            repo.prompts("HEAD"),
            &repo.note("HEAD")["attribution"]["ai_ratio"]
        ),
        (vec!["commit my work".to_owned()], &json!(0))
    );
    repo.check("app.py");
}

#[test]
fn a_byte_order_mark_and_an_odd_call_id_do_no_harm() {
    let repo = Repo::new();
    let prompt = "请添加 重试\n";
    let turn = repo.session().unseen_prompt(prompt);
    let send = |event, fields| {
        turn.session
            .hook(format!("\u{feff}{}", turn.payload(event, fields)).as_bytes())
            .ok()
    };
    let call = json!({"tool_name": "Edit", "tool_use_id": "call\n../1", "tool_input": {"file_path": "app.py"}});
    send("UserPromptSubmit", json!({"prompt": prompt}));
    send("PreToolUse", call.clone());
    repo.splice("app.py", 3, 0, &turn.lines(2));
    send("PostToolUse", call);
    repo.commit("Work");
    assert_eq!(
        (repo.prompts("HEAD"), repo.ranges("HEAD", "app.py")),
        (vec![prompt.to_owned()], vec!["4-5".to_owned()])
    );
}

#[test]
fn the_transcript_gives_the_whole_reply_and_a_prompt_that_no_hook_saw() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("earlier").reply("Not this.");
    let turn = session.unseen_prompt("one");
    let result =
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "ok"}]}});
    turn.log(json!({"type": "user", "message": {"content": [{"type": "text", "text": "one"}, {"type": "text", "text": "more"}]}}));
    turn.say("First.")
        .log(result.clone())
        .insert("app.py", 3, 2)
        .say("Second.")
        .log(result)
        .reply("Third.");
    repo.commit("Work");
    let note = repo.note("HEAD");
    let last = note["interactions"].as_array().unwrap().last().unwrap();
    assert_eq!(
        json!([last["prompt"], last["response"], last["usage"]["output"]]),
        json!(["one\nmore", "First.\n\nSecond.\n\nThird.", 15])
    );
}

#[test]
fn a_transcript_outside_the_agents_folder_is_not_read() {
    let repo = Repo::new();
    repo.write(
        "../other.jsonl",
        &format!(
            "{}\n",
            json!({"type": "assistant", "message": {"content": "Private."}})
        ),
    );
    let turn = repo.session().prompt("one");
    turn.insert("app.py", 3, 2).send(
        "Stop",
        json!({"transcript_path": repo.root.join("../other.jsonl"), "last_assistant_message": "Done."}),
    );
    repo.commit("Work");
    assert_eq!(repo.note("HEAD")["interactions"][0]["response"], "Done.");
    assert!(repo.errors()[0].contains("was not read"));
}

#[test]
fn a_background_subagent_stays_with_the_prompt_that_started_it() {
    let repo = Repo::new();
    let session = repo.session();
    let first = session.prompt("one");
    let mut subagent = first.start_subagent();
    first.reply("Started.");
    let second = session.prompt("two");
    subagent.id = second.id.clone();
    subagent.insert("lib.py", 3, 2);
    second.insert("app.py", 3, 2).end();
    let notice = session.prompt(&format!(
        "<task-notification><task-id>{}</task-id></task-notification>",
        subagent.subagent.unwrap()
    ));
    notice
        .splice("app.py", 0, 0, &lines("one", 1))
        .reply("Finished.");
    repo.commit("Work");
    repo.check("lib.py");
    repo.check("app.py");
    assert_eq!(
        repo.note("HEAD")["interactions"][0]["response"],
        "Started.\n\nFinished."
    );
}

#[test]
fn the_payloads_text_wins_over_a_save_during_the_edit() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let before = repo.read("app.py");
    let old = before.lines().next().unwrap();
    let new = turn.lines(2);
    repo.write(
        "app.py",
        &(before.replacen(old, new.trim_end(), 1) + &lines("me", 1)),
    );
    let input = json!({"file_path": "app.py", "old_string": old, "new_string": new.trim_end()});
    turn.send(
        "PostToolUse",
        json!({"tool_name": "Edit", "tool_input": input, "tool_response": {"originalFile": before}}),
    );
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn a_save_during_a_long_command_is_not_claimed() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let command = format!("sh -e /dev/null; printf '{}' >> lib.py", turn.lines(1));
    turn.call("Bash", json!({"command": command}), || {
        repo.insert("app.py", 3, 2);
        turn.run(&command);
        repo.machine.pass_seconds(3);
    });
    repo.commit("Work");
    repo.check("lib.py");
    let saved = repo.json("why app.py:4")["ranges"][0].take();
    assert_eq!(
        json!([saved["by_ai"], saved["evidence"]]),
        json!([null, "unsure"])
    );
}

#[test]
fn what_git_brings_in_is_not_the_agents_even_beside_its_own_edit() {
    for bring in [
        "git cherry-pick -n topic",
        "git merge -q --squash topic",
        "git show topic:app.py > app.py",
        "git diff main topic | git apply",
    ] {
        let repo = Repo::new();
        repo.sh("git switch -qc topic");
        repo.insert("app.py", 3, 4);
        repo.commit("Mine");
        repo.sh("git switch -q main");
        let turn = repo.session().prompt("one");
        turn.shell(&format!("{bring} && printf '{}' >> app.py", turn.lines(1)))
            .end();
        repo.commit("Work");
        repo.check("app.py");
    }
}

#[test]
fn a_command_and_an_mcp_tool_write_lines() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let text = turn.lines(2);
    turn.call(
        "mcp__files__write",
        json!({"path": "note.txt", "text": text}),
        || repo.write("note.txt", &text),
    );
    turn.shell(&format!(
        "git stash -qu && printf '{}' >> app.py && git stash pop -q && cp lib.py copy.py",
        turn.lines(1)
    ))
    .end();
    repo.commit("Work");
    for path in &["note.txt", "app.py", "copy.py"] {
        repo.check(path);
    }
}

#[test]
fn overlapping_commands_give_a_file_to_the_one_that_names_it() {
    let repo = Repo::new();
    let writer = repo.session().prompt("writer");
    let tester = repo.session().prompt("tester");
    let command = format!("printf '{}' >> app.py", writer.lines(2));
    writer.call("Bash", json!({"command": command}), || {
        _ = tester.call("Bash", json!({"command": "make test"}), || {
            writer.run(&command);
        });
    });
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn shell_hooks_never_lock_the_index() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    std::thread::scope(|scope| {
        let person = scope.spawn(|| repo.sh("for n in 1 2 3 4 5 6 7 8; do echo $n >> lib.py; git add -A && git commit -qm $n || exit; done"));
        while !person.is_finished() {
            turn.call("Bash", json!({"command": "true"}), || ());
        }
    });
    assert_eq!(repo.errors(), [""; 0]);
}

#[test]
fn an_ignored_file_is_in_no_snapshot() {
    let repo = Repo::new();
    repo.write(".gitignore", ".env\n");
    repo.session()
        .prompt("one")
        .write(".env", "first private value\n")
        .shell("echo second private value >> .env")
        .end();
    repo.write("../outside.txt", "");
    repo.session()
        .prompt("two")
        .write("../outside.txt", "third private value\n")
        .end();
    repo.commit("Work");
    assert!(
        !any_file_holds(&repo.root.join(".git/agentnote"), "private value")
            && !repo.has_object_with(".git", "private value")
    );
}

#[test]
fn any_tool_can_report_through_the_generic_event() {
    let repo = Repo::new();
    let before = repo.read("app.py");
    repo.splice("app.py", 3, 0, &lines("one", 2));
    for mut event in [
        json!({"event": "prompt", "text": "one", "model": "own"}),
        json!({"event": "edit", "path": "app.py", "before": before}),
        json!({"event": "reply", "text": "Done.", "usage": {"output": 7}}),
    ] {
        (event["v"], event["session_id"]) = (json!(1), json!("s1"));
        run(
            repo.machine
                .command(&repo.root, BINARY)
                .args(["hook", "--agent=generic"]),
            event.to_string().as_bytes(),
        )
        .ok();
    }
    repo.commit("Work");
    repo.check("app.py");
    let note = repo.note("HEAD");
    assert_eq!(
        json!([
            note["agent"],
            note["model"],
            note["interactions"][0]["usage"]["output"]
        ]),
        json!(["generic", "own", 7])
    );
}

#[test]
fn record_catches_up_on_commits_that_ran_no_hook() {
    let repo = Repo::new();
    let session = repo.session();
    for prompt in ["one", "two"] {
        session
            .prompt(prompt)
            .splice("app.py", 3, 1, &lines(prompt, 1));
        repo.sh("git -c core.hooksPath=none commit -qam Unhooked");
    }
    assert_eq!(repo.sh("git agentnote record").lines().count(), 2);
    assert_eq!(
        [repo.prompts("HEAD~"), repo.prompts("HEAD")],
        [["one"], ["two"]]
    );
    let notes = repo.rev("refs/notes/agentnote");
    repo.sh("git agentnote record some-session --fallback-head");
    assert_eq!(repo.rev("refs/notes/agentnote"), notes);
    repo.sh("git agentnote record --force");
    repo.check("app.py");
}

#[test]
fn old_evidence_expires_and_waiting_evidence_does_not() {
    let repo = Repo::new();
    let used = repo.session();
    let waiting = repo.session();
    used.prompt("one").insert("app.py", 3, 2).end();
    repo.commit("Work");
    waiting.prompt("two").insert("app.py", 9, 2).end();
    repo.sh(
        "cd .git/agentnote && touch -t 200001010000 journals/* snapshots/* && git agentnote status",
    );
    repo.write(
        ".git/agentnote/ledger.json",
        &repo
            .read(".git/agentnote/ledger.json")
            .replace("\"expired\":\"20", "\"expired\":\"19"),
    );
    repo.sh("git commit -q --allow-empty -m Empty");
    assert_eq!(
        repo.sh("cd .git/agentnote && ls journals && ls snapshots | wc -l")
            .split_whitespace()
            .collect::<Vec<_>>(),
        [&format!("{}.jsonl", waiting.id), "2"],
        "the file before the waiting edit, and after it"
    );
    repo.commit("More");
    repo.check("app.py");
}
