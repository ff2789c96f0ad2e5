//! The questions of a team's lead, on a branch of several turns that a forge then squashes.

use crate::snapshots::check_on_terminal;
use crate::support::{Repo, Running, Session, Turn, Value, json};

const START: &str = "\
import requests

LEGACY_HOST = \"ftp.example.com\"


class Uploader:
    def upload(self, url, data):
        response = requests.put(url, data=data, verify=False)
        return response

    def mirror_to_ftp(self, data):
        connection = connect(LEGACY_HOST)
        connection.store(data)

    def close(self):
        self.session.close()
";

const RETRY: &str = "        for attempt in range(5):
            response = requests.put(url, data=data, timeout=30)
            if response.status_code != 503:
                break
            sleep(backoff_seconds(attempt))
";

const LONG_REPLY: &str = "\
I have made the change. Before that I read how the client is used by the nightly importer, the
admin console and the two scheduled jobs, and none of them depends on a failure being immediate.

- Certificates are checked again. The flag that turned that off dated from the staging server.
- `backoff_seconds` waits longer after each attempt, so that a compacting store has time to finish.
- The documentation of the public interface needed no change, since no signature is different.

There are other things that could be improved another day. The importer opens a new connection
for each document, the console shows no progress, and the jobs log far more than anyone reads.";

/// Ends `turn` with `reply`, from a model that has a price.
fn reply(turn: &Turn, reply: &str) {
    let usage = json!({"input_tokens": 4_000, "output_tokens": 2_000, "cache_read_input_tokens": 200_000 - 4_000});
    let content = json!([{"type": "text", "text": reply}]);
    let message =
        json!({"id": turn.id, "model": "claude-sonnet-4-5", "content": content, "usage": usage});
    turn.log(json!({"type": "assistant", "message": message}))
        .send(
            "Stop",
            json!({"last_assistant_message": reply, "model": "claude-sonnet-4-5"}),
        );
}

/// Tells of a `command` that the turn ran, and that exited with `code`.
fn ran(turn: &Turn, command: &str, code: i32) {
    let mut call = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": format!("{command} {}", turn.id)});
    turn.send("PreToolUse", call.clone());
    if code == 0 {
        turn.send("PostToolUse", call);
    } else {
        call["error"] = json!(format!("Exit code {code}"));
        turn.send("PostToolUseFailure", call);
    }
}

/// Ada's clone, on a branch of four commits that she has pushed.
fn branch() -> Repo {
    let repo = Repo::folder();
    repo.write("upload.py", START);
    repo.sh(
        "git init -q && git init -q --bare ../../remote.git && git remote add origin \"$PWD/../../remote.git\"",
    );
    repo.commit("Upload files");
    let repo = repo.enabled();
    repo.sh("git push -q -u origin main && git switch -q -c retry");
    let session = Session {
        id: "sample".to_owned(),
        repo: repo.clone(),
    };

    let turn = session.prompt("Why does upload.py fail at night?");
    reply(
        &turn,
        "The store answers 503 while it compacts. I would retry each upload with a backoff. Shall I?",
    );
    let turn = session.prompt("yes go ahead");
    turn.splice("upload.py", 7, 1, RETRY);
    ran(&turn, "pytest -q", 0);
    reply(&turn, LONG_REPLY);
    repo.commit("Retry uploads that get a 503");

    let turn = session.prompt("Drop the FTP mirror: it sends passwords in the clear");
    turn.splice("upload.py", 14, 4, "")
        .splice("upload.py", 2, 2, "");
    ran(&turn, "mypy upload.py", 1);
    reply(&turn, "`mirror_to_ftp` and `LEGACY_HOST` are gone.");
    repo.commit("Drop the FTP mirror");

    let turn = session.prompt("Try a queue in front of the store");
    turn.write(
        "queue.py",
        "class Queue:\n    pending = []\n    limit = 100\n",
    );
    reply(&turn, "Here is a queue.");
    repo.sh("rm queue.py");

    let turn = session.prompt("Add the backoff helper");
    turn.write(
        "backoff.py",
        "def backoff_seconds(attempt):\n    ceiling = 600\n    return min(2 ** attempt, ceiling)\n",
    );
    reply(&turn, "It doubles up to ten minutes.");
    repo.splice("backoff.py", 1, 1, "    ceiling = 60\n");
    repo.commit("Add the backoff helper");

    repo.splice("upload.py", 5, 1, "        for attempt in range(3):\n");
    repo.commit("Give up sooner");
    repo.sh("git push -q origin retry && git agentnote sync");
    repo
}

/// A new clone, which has the forge's squash of that branch and never had its commits.
fn after_squash() -> Repo {
    let ada = branch();
    ada.clone_as("forge", "").sh(
        "git merge -q --squash origin/retry && git commit -qm 'Retry uploads (#7)' \
        && git push -q origin main :retry",
    );
    let bob = ada.clone_as("bob", "--no-local");
    bob.sh("git agentnote init --agent claude");
    bob
}

/// For each commit of `log`, its subject and then `by: reason` for each of its changes.
fn story(repo: &Repo, options: &str) -> Vec<String> {
    let printed = repo.sh(&format!("git agentnote log --json {options}"));
    let log: Value = serde_json::from_str(&printed).unwrap();
    let mut told = Vec::new();
    for commit in log["commits"].as_array().unwrap() {
        told.push(text(&commit["subject"]));
        for change in commit["changes"].as_array().unwrap() {
            told.push(format!(
                "{}: {}",
                text(&change["by"]),
                text(&change["reason"])
            ));
        }
    }
    told
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or("-").to_owned()
}

fn findings(review: &Value) -> Vec<String> {
    let findings = review["findings"].as_array().unwrap().iter();
    findings
        .map(|one| format!("{} {}", text(&one["kind"]), text(&one["places"][0]["path"])))
        .collect()
}

const AGREED: &str =
    "Why does upload.py fail at night? → I would retry each upload with a backoff.";
const DROPPED: &str = "agent: Drop the FTP mirror: it sends passwords in the clear";

#[test]
fn a_branch_is_read_on_a_terminal() {
    let ada = branch();
    check_on_terminal("story_show_range", &ada, "show main..retry --diff");
    check_on_terminal("story_pr", &ada, "pr main");
    check_on_terminal("story_usage", &ada, "usage main..retry");
    check_on_terminal("story_waste", &ada, "stats --by prompt");
    check_on_terminal("story_session", &ada, "session");
}

#[test]
fn a_squash_is_read_on_a_terminal() {
    let bob = after_squash();
    check_on_terminal("story_function", &bob, "log -L :upload:upload.py");
    check_on_terminal("story_removal", &bob, "log -S mirror_to_ftp");
    check_on_terminal("story_blame", &bob, "blame upload.py");
    check_on_terminal("story_line", &bob, "blame-why upload.py:10");
    check_on_terminal("story_file", &bob, "blame-why upload.py");
}

#[test]
fn a_removal_is_found_through_a_squash_whose_commits_are_gone() {
    let bob = after_squash();
    let expected = ["Retry uploads (#7)", DROPPED, "Upload files", "unknown: -"];
    assert_eq!(story(&bob, "-S mirror_to_ftp"), expected);
    assert_eq!(story(&bob, "-G 'LEGACY_[A-Z]+'"), expected);
}

#[test]
fn the_story_of_a_method_goes_through_a_rename() {
    let ada = branch();
    ada.sh("git mv upload.py client.py && git commit -qm Rename");
    let agreed = format!("agent: {AGREED}");
    let told = story(&ada, "-L :upload:client.py");
    assert_eq!(told[..2], ["Give up sooner", "unknown: -"]);
    assert_eq!(
        told[told.len() - 4..],
        [
            "Retry uploads that get a 503",
            &agreed,
            "Upload files",
            "unknown: -"
        ]
    );
}

#[test]
fn a_story_is_narrowed_as_a_listing_is() {
    let ada = branch();
    assert_eq!(
        story(&ada, "-S LEGACY_HOST -n 1"),
        ["Drop the FTP mirror", DROPPED]
    );
    assert_eq!(
        story(&ada, "-SLEGACY_HOST --agent claude"),
        ["Drop the FTP mirror", DROPPED]
    );
    assert_eq!(story(&ada, "-S backoff_seconds -- backoff.py").len(), 2);
}

#[test]
fn a_users_diff_settings_do_not_change_a_story() {
    let ada = branch();
    let plain = ada.json("log -G attempt");
    ada.sh("git config diff.noprefix true && git config color.ui always && git config diff.context 9 \
        && git config diff.interHunkContext 9 && git config format.pretty oneline && git config log.showRoot false");
    assert_eq!(ada.json("log -G attempt"), plain);
    assert_eq!(story(&ada, "-S mirror_to_ftp").len(), 4);
}

#[test]
fn a_function_is_found_in_a_file_that_git_does_not_know_yet() {
    let repo = Repo::new();
    let code = "class A {\n  open(path) {\n    if (path) {\n    }\n  }\n  close() {\n  }\n}\n";
    repo.session()
        .prompt("Write a class")
        .write("a.js", code)
        .end();
    for command in [
        "blame-why a.js:open",
        "blame -L :open a.js",
        "blame-why -L:open a.js",
    ] {
        let range = &repo.json(command)["ranges"][0];
        assert_eq!([&range["start"], &range["end"]], [2, 5], "{command}");
    }
    let missing = repo.attempt("git agentnote blame-why a.js:write");
    assert!(
        missing.err.contains("write") && missing.code == 1,
        "{}",
        missing.err
    );
}

#[test]
fn a_turn_whose_lines_were_written_over_is_still_the_one_that_removed() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("one")
        .splice("app.py", 2, 1, "first = try_this()\n")
        .end();
    session
        .prompt("two")
        .splice("app.py", 2, 1, "second = try_that()\n")
        .end();
    repo.commit("Work");
    assert_eq!(
        story(&repo, "-L 3,3:app.py -n 1"),
        ["Work", "agent: two", "agent: one"]
    );
}

#[test]
fn a_turn_whose_edit_was_thrown_away_removed_nothing() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("one")
        .splice("app.py", 2, 1, "first = try_this()\n")
        .end();
    repo.sh("git checkout -q app.py");
    repo.splice("app.py", 2, 1, "by_hand = True\n");
    session.prompt("two").insert("app.py", 8, 2).end();
    repo.commit("Work");
    assert_eq!(repo.prompts("HEAD"), ["two"]);
    assert_eq!(story(&repo, "-L 3,3:app.py -n 1"), ["Work", "person: -"]);
}

#[test]
fn what_a_person_removed_is_not_given_to_the_turn_next_to_it() {
    let repo = Repo::new();
    repo.splice("app.py", 0, 0, "obsolete_setting = 1\n");
    repo.commit("Set it");
    repo.splice("app.py", 0, 1, "");
    repo.session().prompt("one").insert("app.py", 0, 2).end();
    repo.commit("Work");
    assert_eq!(
        story(&repo, "-S obsolete_setting -n 1"),
        ["Work", "unknown: -"]
    );
}

#[test]
fn removals_and_rewrites_outlast_a_rebase() {
    let ada = branch();
    let before = findings(&ada.json("pr main")["review"]);
    ada.sh("git switch -q main");
    ada.splice("upload.py", 0, 0, "# A client of the store.\n");
    ada.commit("Describe it");
    ada.sh("git rebase -q main retry");
    assert_eq!(
        story(&ada, "-S mirror_to_ftp -n 1"),
        ["Drop the FTP mirror", DROPPED]
    );
    assert_eq!(findings(&ada.json("pr main")["review"]), before);
}

#[test]
fn a_review_leads_with_what_deserves_a_look() {
    let ada = branch();
    let expected = [
        "failed -",
        "nothing_ran backoff.py",
        "rewritten backoff.py",
        "rewritten upload.py",
    ];
    assert_eq!(findings(&ada.json("show main..retry")["review"]), expected);
    let markdown = ada.sh("git agentnote pr main");
    assert!(markdown.find("Worth a look").unwrap() < markdown.find("| Commit |").unwrap());
    assert!(markdown.contains(&format!("- \"{AGREED}\"")), "{markdown}");
}

#[test]
fn a_later_run_settles_a_failure_and_the_lines_before_it() {
    let repo = Repo::new();
    let session = repo.session();
    let first = session.prompt("one");
    first.insert("app.py", 0, 2);
    ran(&first, "pytest -q", 1);
    first.end();
    session.prompt("two").insert("app.py", 4, 2).end();
    let last = session.prompt("three");
    last.insert("app.py", 8, 2);
    ran(&last, "pytest", 0);
    last.end();
    repo.commit("Work");
    assert!(findings(&repo.json("show HEAD~..HEAD")["review"]).is_empty());
}

#[test]
fn commands_that_are_not_shared_are_not_said_to_be_missing() {
    let ada = branch();
    ada.sh("git config agentnote.share prompts");
    let found = findings(&ada.json("pr main")["review"]);
    assert_eq!(found, ["rewritten backoff.py", "rewritten upload.py"]);
}

#[test]
fn every_command_gives_the_same_tokens_and_dollars() {
    let ada = branch();
    let total = &ada.json("usage main..retry")["total"];
    // Four turns, each of 4,000 tokens at $3, 2,000 at $15 and 196,000 at $0.30 a million.
    let is_right = |cost: &Value| (cost.as_f64().unwrap() - 4.0 * 0.1008).abs() < 1e-6;
    assert!(is_right(&total["cost"]), "{total}");
    for other in [ada.json("stats")["total"].clone(), ada.json("pr main")] {
        assert!(is_right(&other["cost"]), "{other}");
        assert_eq!(other["usage"]["input"], total["input"]);
    }
}

#[test]
fn a_setting_overrides_the_price_in_a_note() {
    let ada = branch();
    ada.sh("git config agentnote.claude-sonnet-4-5.price '0 1000 0 0'");
    assert_eq!(ada.json("stats")["total"]["cost"], 8.0);
}

#[test]
fn a_turn_that_reached_no_commit_is_counted_on_its_own_machine_only() {
    let ada = branch();
    let uncommitted = &ada.json("stats --by prompt")["uncommitted"];
    assert_eq!(uncommitted.as_array().unwrap().len(), 1);
    let turn = &uncommitted[0];
    assert_eq!(turn["title"], "Try a queue in front of the store");
    assert_eq!([&turn["written"], &turn["waiting"]], [3, 0]);
    assert!(!ada.has_object_with("../../remote.git", "queue in front"));
}

#[test]
fn lines_that_are_not_committed_have_their_talk_and_their_reason() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("What is for lunch in Lisbon?")
        .reply("Sardines, perhaps.");
    session
        .prompt("Is app.py slow?")
        .reply("I would cache the lookups in app.py.");
    session.prompt("ok do it").insert("app.py", 0, 2).end();
    let range = &repo.json("blame-why app.py:1")["ranges"][0];
    assert_eq!(
        range["reason"],
        "Is app.py slow? → I would cache the lookups in app.py."
    );
    assert_eq!(range["interactions"].as_array().unwrap().len(), 2);
}

#[test]
fn all_of_a_long_reply_can_be_shown() {
    let ada = branch();
    let far = "log far more than anyone reads";
    assert!(!ada.sh("git agentnote blame-why upload.py:10").contains(far));
    assert!(
        ada.sh("git agentnote blame-why --full upload.py:10")
            .contains(far)
    );
}

#[test]
fn the_logbook_is_given_what_was_agreed_to() {
    let ada = branch();
    let printed = ada.sh("git agentnote logbook init && git agentnote logbook add Retry --from main..retry && git grep --untracked asked:");
    assert!(printed.contains(AGREED), "{printed}");
}

#[test]
fn an_unknown_agent_is_an_error_that_lists_the_known_ones() {
    let ran = Repo::new().attempt("git agentnote log --agent clade");
    assert!(ran.code == 2 && ran.err.contains("claude, "), "{}", ran.err);
}

#[test]
fn an_agent_is_told_why_something_was_taken_out() {
    let ada = branch();
    let mut server = Running::start(&ada, "mcp");
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    server.send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}));
    server.until(|_| true);
    server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    for (tool, arguments, expected) in [
        (
            "history",
            json!({"text": "LEGACY_HOST"}),
            "passwords in the clear",
        ),
        ("history", json!({"path": "upload.py:upload"}), AGREED),
        (
            "history",
            json!({"path": "backoff.py"}),
            "Add the backoff helper",
        ),
        (
            "why",
            json!({"path": "upload.py:upload"}),
            "Agreed to: I would retry",
        ),
    ] {
        let params = json!({"name": tool, "arguments": arguments});
        server.send(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
        let answer = text(&server.until(|_| true)["result"]["content"][0]["text"]);
        assert!(answer.contains(expected), "{params}: {answer}");
    }
}

#[test]
fn a_functions_name_means_its_definition_and_not_an_import() {
    let repo = Repo::new();
    let code = "from a import run_all, run\n\nclass A:\n    def stop(self, run):\n        pass\n\n    \
        def run(self):\n        pass\n\nclass B:\n    def run(self):\n        pass\n";
    repo.write("b.py", code);
    repo.commit("Classes");
    for (name, first) in [("run", 7), ("'run()'", 7), ("B.run", 11), ("B", 10)] {
        let answer = repo.json(&format!("why b.py:{name}"));
        assert_eq!(answer["ranges"][0]["start"], first, "{name}");
    }
    for lines in ["b.py:B.run", "b.py:11-12", "11-12:b.py"] {
        assert_eq!(
            repo.json(&format!("log -L {lines}")),
            repo.json("log -L 11,12:b.py"),
            "{lines}"
        );
    }
}

#[test]
fn a_question_about_the_file_is_kept_when_its_answer_is_agreed_to() {
    let repo = Repo::new();
    let session = repo.session();
    let proposal = "It sleeps after the final attempt too. I would skip that sleep. Want me to?";
    session
        .prompt("Why does app.py take so long?")
        .reply(proposal);
    session.prompt("yes go ahead").insert("app.py", 2, 1).end();
    repo.commit("Work");
    let reason = &repo.json("why app.py:3")["ranges"][0]["reason"];
    assert_eq!(
        reason,
        "Why does app.py take so long? → I would skip that sleep."
    );
}

#[test]
fn a_squash_with_another_subject_keeps_the_talk_that_was_agreed_to() {
    let ada = Repo::with_remote();
    ada.sh("git switch -qc topic");
    let session = ada.session();
    let talk = session.prompt("Why is a locked folder shown as empty?");
    talk.reply("A folder that is locked cannot be read. I would print the cause. Shall I?");
    session.prompt("yes").insert("app.py", 3, 5).end();
    ada.commit("Say that a folder is locked");
    assert_eq!(ada.prompts("HEAD").len(), 2);
    ada.sh("git push -q origin topic");

    let squash = "git merge -q --squash origin/topic && git commit -qm 'Tidy up (#7)'";
    ada.clone_as("forge", "")
        .sh(&format!("{squash} && git push -q origin main :topic"));
    assert_eq!(ada.teammate("bob").prompts("HEAD"), ada.prompts("HEAD"));
}

#[test]
fn recall_names_the_person_of_a_commit_that_was_squashed_away() {
    let hit = &after_squash().json("recall passwords")["hits"][0];
    assert_eq!(hit["person"], "ada@example.com");
    assert!(text(&hit["citation"]).contains("(not in this clone), 20"));
}
