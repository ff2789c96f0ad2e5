//! All that is part of a turn besides its prompt and its reply, and where it shows.

use crate::support::{Repo, Turn, Value, any_file_holds, json};

const REASON: &str = "SQLite, because ops refuse to run Redis";

/// Logs a call of `tool`, and its result with these `details`.
fn dialog(turn: &Turn, tool: &str, result: Value, details: Value) {
    let call = json!({"type": "tool_use", "id": tool, "name": tool, "input": {}});
    turn.log(json!({"type": "assistant", "message": {"content": [call]}}));
    let mut block = json!({"type": "tool_result", "tool_use_id": tool});
    block
        .as_object_mut()
        .unwrap()
        .extend(result.as_object().unwrap().clone());
    turn.log(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": details}));
}

fn answer(turn: &Turn, text: &str) {
    dialog(
        turn,
        "AskUserQuestion",
        json!({}),
        json!({"answers": {"Which store?": text}}),
    );
}

fn refuse(turn: &Turn, tool: &str, reason: &str) {
    let content =
        format!("The user doesn't want to proceed with this tool use, the user said:\n{reason}");
    dialog(
        turn,
        tool,
        json!({"is_error": true, "content": content}),
        Value::Null,
    );
}

/// A commit of one turn, which does `more` before it writes.
fn committed(repo: &Repo, more: impl FnOnce(&Turn)) -> Value {
    let turn = repo.session().prompt("one adds a cache");
    more(&turn);
    turn.insert("app.py", 3, 2).end();
    repo.commit("Add a cache");
    repo.note("HEAD")["interactions"][0].clone()
}

#[test]
fn what_a_person_decides_in_dialogs_is_in_the_note_in_order() {
    let noted = committed(&Repo::new(), |turn| {
        answer(turn, REASON);
        refuse(turn, "ExitPlanMode", "No queue");
        dialog(
            turn,
            "ExitPlanMode",
            json!({}),
            json!({"plan": "Use one file.\n"}),
        );
        refuse(turn, "Bash", "Not on production");
    });
    let expected = json!([
        {"kind": "answer", "about": "Which store?", "text": REASON},
        {"kind": "feedback", "text": "No queue"},
        {"kind": "plan", "text": "Use one file."},
        {"kind": "refusal", "about": "Bash", "text": "Not on production"},
    ]);
    assert_eq!(noted["decisions"], expected);
}

#[test]
fn an_answer_shows_wherever_its_prompt_does() {
    let repo = Repo::with_remote();
    committed(&repo, |turn| answer(turn, REASON));
    repo.sh("git push -q");
    repo.sh("git agentnote dashboard --out ../site");
    assert!(any_file_holds(&repo.root.join("../site"), REASON));
    for command in [
        "show",
        "why app.py:4",
        "pr HEAD~",
        "recall 'ops refuse Redis'",
    ] {
        let shown = repo.sh(&format!("git agentnote {command}"));
        assert!(shown.contains(REASON), "{command}: {shown}");
    }
}

#[test]
fn the_marker_in_an_answer_makes_the_turn_private() {
    let repo = Repo::new();
    let noted = committed(&repo, |turn| answer(turn, "[private] for the merger"));
    assert_eq!(noted["private"], true);
    for text in ["merger", "adds a cache"] {
        assert!(
            !any_file_holds(&repo.root.join(".git/agentnote"), text),
            "{text}"
        );
    }
}

#[test]
fn forget_removes_answers_and_commands() {
    let repo = Repo::new();
    committed(&repo, |turn| {
        answer(turn, REASON);
        turn.shell("test Redis");
    });
    repo.sh("git agentnote forget HEAD");
    assert!(!repo.note("HEAD").to_string().contains("Redis"));
    assert!(!any_file_holds(&repo.root.join(".git/agentnote"), "Redis"));
}

#[test]
fn sharing_only_prompts_keeps_answers_and_drops_questions_and_commands() {
    let repo = Repo::with_remote();
    repo.sh("git config agentnote.share prompts");
    committed(&repo, |turn| {
        answer(turn, REASON);
        turn.shell("test quick-check");
    });
    repo.sh("git push -q origin HEAD");
    let has = |text| repo.has_object_with("../../remote.git", text);
    assert_eq!(
        [has(REASON), has("Which store"), has("quick-check")],
        [true, false, false]
    );
}

#[test]
fn commands_are_noted_with_how_they_ended_and_without_their_output() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.call("Bash", json!({"command": "make test"}), || {});
    turn.insert("app.py", 3, 1);
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "make lint"}, "tool_use_id": "c"});
    let mut failed = call.clone();
    failed["error"] = json!("Exit code 2\nthe output");
    turn.send("PreToolUse", call)
        .send("PostToolUseFailure", failed);
    turn.shell("git status").end();
    repo.commit("Work");
    let note = repo.note("HEAD");
    let commands = note["interactions"][0]["commands"]
        .as_array()
        .unwrap()
        .iter();
    let seen: Vec<Value> = commands
        .map(|one| json!([one["text"], one["end"], one["after_last_edit"]]))
        .collect();
    let expected = [
        json!(["make test", {"status": "ok"}, null]),
        json!(["make lint", {"status": "failed", "exit_code": 2}, true]),
        json!(["git status", {"status": "ok"}, null]),
    ];
    assert_eq!(seen, expected);
    assert!(!note.to_string().contains("the output"));
}

#[test]
fn a_long_list_of_commands_keeps_its_end() {
    let noted = committed(&Repo::new(), |turn| {
        for number in 1..=33 {
            turn.call("Bash", json!({"command": format!("echo {number}")}), || {});
        }
    });
    assert_eq!(noted["earlier_commands"], 3);
    assert_eq!(noted["commands"][0]["text"], "echo 4");
}

#[test]
fn tokens_that_reach_the_transcript_after_the_turn_are_counted() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.say("Looking.").insert("app.py", 3, 1);
    turn.send("Stop", json!({"last_assistant_message": "Done."}))
        .say("Done.");
    turn.session.prompt("two").end();
    repo.commit("Work");
    let noted = &repo.note("HEAD")["interactions"][0];
    assert_eq!(
        (&noted["usage"]["output"], &noted["response"]),
        (&json!(10), &json!("Looking.\n\nDone."))
    );
}

#[test]
fn late_tokens_reach_a_note_that_the_turn_itself_committed() {
    let repo = Repo::with_remote();
    let turn = repo.session().prompt("one");
    turn.say("Looking.")
        .insert("app.py", 3, 1)
        .shell("git commit -qam Work");
    turn.send("Stop", json!({"last_assistant_message": "Done."}))
        .say("Done.");
    repo.sh("git push -q origin HEAD");
    assert_eq!(repo.note("HEAD")["interactions"][0]["usage"]["output"], 10);
}

#[test]
fn a_turn_says_why_it_ended_early() {
    for (event, cause) in [("Interrupt", "interrupted"), ("StopFailure", "failed")] {
        let repo = Repo::new();
        let turn = repo.session().prompt("one");
        turn.say("Looking.").insert("app.py", 3, 1);
        turn.send(event, json!({"last_assistant_message": "API Error: 529"}));
        repo.commit("Work");
        let noted = &repo.note("HEAD")["interactions"][0];
        assert_eq!(
            (&noted["ended_early"], &noted["response"]),
            (&json!(cause), &json!("Looking."))
        );
    }
}

#[test]
fn a_scheduled_message_goes_on_with_the_turn_that_scheduled_it() {
    let repo = Repo::new();
    let session = repo.session();
    let crons = json!({"session_crons": [{"prompt": "one mends the build"}]});
    session
        .prompt("one schedules a look")
        .send("Stop", crons.clone());
    session
        .prompt("two asks something else")
        .send("Stop", crons);
    session
        .prompt("one mends the build")
        .insert("app.py", 3, 1)
        .end();
    repo.commit("Work");
    assert_eq!(repo.prompts("HEAD"), ["one schedules a look"]);
}

#[test]
fn a_fork_has_the_talk_that_it_goes_on_from_and_none_that_came_later() {
    let repo = Repo::new();
    let original = repo.session();
    let shared = original.prompt("Why is app.py slow?");
    shared.reply("app.py opens a connection for each row.");
    original.prompt("Should app.py be rewritten?").end();
    let mut copy = repo.session().unseen_prompt("");
    copy.id = shared.id;
    copy.log(json!({"type": "user", "message": {"content": "…"}, "forkedFrom": {"sessionId": original.id}}));
    copy.session.prompt("ok do it").insert("app.py", 3, 1).end();
    repo.commit("Work");
    assert_eq!(repo.prompts("HEAD"), ["Why is app.py slow?", "ok do it"]);
}

/// The agent starts a generator in the background, and its turn ends.
fn with_background_task(repo: &Repo) -> Turn {
    let turn = repo.session().prompt("one");
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "make watch"}, "tool_use_id": "c"});
    let mut returned = call.clone();
    returned["tool_response"] = json!({"backgroundTaskId": "b1"});
    turn.send("PreToolUse", call)
        .send("PostToolUse", returned)
        .end();
    turn
}

#[test]
fn what_changes_while_a_command_runs_in_the_background_is_unsure() {
    let repo = Repo::new();
    with_background_task(&repo);
    repo.splice("app.py", 3, 0, "unsure_1 = f(1)\n");
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn what_changes_after_a_background_command_has_ended_is_the_persons() {
    let repo = Repo::new();
    let turn = with_background_task(&repo);
    repo.splice("app.py", 3, 0, "unsure_1 = f(1)\n");
    turn.session
        .prompt("<task-notification><task-id>b1</task-id></task-notification>")
        .end();
    repo.insert("app.py", 9, 2);
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn an_agents_edit_beside_a_background_command_stays_sure() {
    let repo = Repo::new();
    let turn = with_background_task(&repo);
    turn.session.prompt("two").insert("app.py", 3, 2).end();
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn a_line_that_a_shell_job_spells_out_is_the_agents_however_late() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let command = "(sleep 60; echo 'one_1 = late()' >> app.py) &";
    turn.call("Bash", json!({"command": command}), || {}).end();
    repo.insert("app.py", 3, 1);
    repo.sh("echo 'one_1 = late()' >> app.py");
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
fn an_edit_tool_that_is_not_known_is_recorded_and_told_of_once() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    for at in [3, 9] {
        let input = json!({"file_path": repo.root.join("app.py"), "new_text": "…"});
        turn.call("Patch", input, || {
            repo.splice("app.py", at, 0, &turn.lines(1));
        });
    }
    repo.commit("Work");
    assert_eq!(repo.authors("app.py")[3], "one");
    let errors = repo.errors();
    assert!(
        errors.len() == 1 && errors[0].contains("`Patch` is not known"),
        "{errors:?}"
    );
}

#[test]
fn an_edit_tool_that_no_hook_matches_is_told_of_from_the_transcript() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let input = json!({"file_path": "app.py", "new_text": "…"});
    let call = json!({"type": "tool_use", "id": "c", "name": "Patch", "input": input});
    turn.log(json!({"type": "assistant", "message": {"content": [call]}}));
    turn.log(json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}}));
    turn.end();
    assert!(
        repo.attempt("git agentnote doctor")
            .out
            .contains("`Patch` is not known")
    );
}

#[test]
fn a_field_that_has_gone_is_named() {
    let repo = Repo::new();
    repo.session().prompt("one").send(
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": {"cmd": "make"}}),
    );
    assert!(repo.errors()[0].contains("`tool_input.command` is missing"));
}
