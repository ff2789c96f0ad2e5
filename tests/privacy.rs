//! What stays on the machine with the default settings, and what a person is told and can choose.

use crate::support::{Repo, any_file_holds, json};

const REMOTE: &str = "../../remote.git";

/// An agent adds lines for `prompt`, in a commit whose message does not have it.
fn work(repo: &Repo, prompt: &str) {
    repo.session().prompt(prompt).insert("app.py", 3, 2).end();
    repo.commit("Work");
}

/// Whether a file of ours, or an object of git's, holds `text`.
fn is_stored(repo: &Repo, text: &str) -> bool {
    let folders = [
        repo.root.join(".git/agentnote"),
        repo.machine.state_folder(),
        repo.machine.data_folder(),
    ];
    folders.iter().any(|folder| any_file_holds(folder, text)) || repo.has_object_with(".git", text)
}

#[test]
fn only_talk_about_the_commit_is_in_its_note() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("What can we do when uploads time out?")
        .reply("Retry the uploads with backoff, or raise the timeout.");
    session
        .prompt("Is my salary fair for this town?")
        .reply("That depends on the market and on your seniority.");
    session
        .prompt("one: retry uploads with backoff")
        .insert("app.py", 3, 2)
        .end();
    repo.write(".git/info/exclude", ".env\n");
    session
        .prompt("Put the uploads key for retry in .env")
        .write(".env", "KEY=1\n")
        .end();
    repo.commit("Retry uploads that time out");
    assert_eq!(
        repo.prompts("HEAD"),
        [
            "What can we do when uploads time out?",
            "one: retry uploads with backoff"
        ]
    );
}

#[test]
fn a_marked_prompt_is_in_no_store_and_its_lines_are_the_agents() {
    let repo = Repo::new();
    let turn = repo
        .session()
        .prompt("one [Private] for the Northwind deal");
    turn.insert("app.py", 3, 2)
        .shell("echo Northwind")
        .reply("Done for Northwind.");
    repo.commit("Work");
    assert!(!is_stored(&repo, "Northwind"));
    assert_eq!(repo.json("why app.py:4")["ranges"][0]["by_ai"], true);
    assert!(repo.sh("git agentnote show").contains("(private)"));
}

#[test]
fn a_rewound_turn_keeps_its_lines_and_loses_its_text() {
    let repo = Repo::new();
    let session = repo.session();
    for (id, prompt, at) in [("a", "one taken back", 3), ("b", "two", 9)] {
        let turn = session.unseen_prompt(prompt);
        turn.send("UserPromptSubmit", json!({"prompt": prompt}));
        turn.log(
            json!({"type": "user", "uuid": id, "parentUuid": null, "message": {"content": prompt}}),
        );
        turn.insert("app.py", at, 2).end();
    }
    repo.commit("Work");
    assert_eq!(repo.prompts("HEAD"), ["", "two"]);
    assert_eq!(repo.json("why app.py:4")["ranges"][0]["by_ai"], true);
}

#[test]
fn a_push_says_what_follows_it_as_the_dry_run_did() {
    let repo = Repo::with_remote();
    work(&repo, "one shared");
    assert!(
        repo.sh("git agentnote sync --dry-run")
            .contains("> one shared")
    );
    let ran = repo.attempt("git push -q");
    assert_eq!(
        ran.err,
        "git-agentnote: sending 1 prompt in 1 note to origin once it accepts this push\n"
    );
    assert!(repo.has_object_with(REMOTE, "one shared"));
}

#[test]
fn notes_take_one_connection_after_gits_own() {
    let repo = Repo::with_remote();
    repo.script(
        "../count",
        "#!/bin/sh\necho >> \"$HOME/connections\"\nexec git \"$@\"\n",
    );
    repo.sh("git config remote.origin.receivepack '\"$HOME/count\" receive-pack'");
    repo.sh("git config remote.origin.uploadpack '\"$HOME/count\" upload-pack'");
    for (prompt, connections) in [("one", 2), ("two", 4)] {
        work(&repo, prompt);
        repo.sh("git push -q");
        assert!(repo.has_object_with(REMOTE, &format!("\"{prompt}\"")));
        assert_eq!(repo.read("../connections").lines().count(), connections);
    }
}

#[test]
fn notes_that_a_lost_connection_held_back_go_with_the_next_push() {
    let repo = Repo::with_remote();
    repo.script(
        &format!("{REMOTE}/hooks/update"),
        "#!/bin/sh\ncase $1 in refs/notes/*) rm \"$0\"; kill -9 $PPID;; esac\n",
    );
    work(&repo, "one delayed");
    repo.sh("git push -q");
    assert_eq!(repo.json("status")["unpushed_notes"], 1);
    let ran = repo.attempt("git commit -q --allow-empty -m More && git push -q");
    assert!(
        ran.err.contains("did not reach origin last time"),
        "{}",
        ran.err
    );
    assert_eq!(repo.teammate("bob").prompts("HEAD~"), ["one delayed"]);
}

#[test]
fn a_push_that_is_killed_shares_nothing_and_loses_nothing() {
    let repo = Repo::with_remote();
    repo.script(
        &format!("{REMOTE}/hooks/pre-receive"),
        "#!/bin/sh\nrm \"$0\"\nkill -9 \"$(cat \"$HOME/pusher\")\"\nexit 1\n",
    );
    work(&repo, "one interrupted");
    assert_ne!(
        repo.attempt("sh -c 'echo $$ > \"$HOME/pusher\"; exec git push -q'")
            .code,
        0
    );
    assert!(!repo.has_object_with(REMOTE, "one interrupted"));
    repo.sh("git push -q");
    assert!(repo.has_object_with(REMOTE, "one interrupted"));
}

#[test]
fn a_new_address_is_another_remote() {
    let repo = Repo::with_remote();
    repo.sh("git switch -qc private");
    work(&repo, "one unannounced");
    repo.sh("git push -q origin private");
    repo.sh("git switch -q main && git init -q --bare ../new.git && git remote set-url origin ../new.git");
    work(&repo, "two announced");
    repo.sh("git push -q origin main");
    assert!(!repo.has_object_with("../new.git", "announced"));
    repo.sh("git agentnote sync --trust origin");
    assert!(repo.has_object_with("../new.git", "two announced"));
    assert!(!repo.has_object_with("../new.git", "unannounced"));
}

#[test]
fn a_mirror_push_works_unless_it_would_send_what_a_setting_forbids() {
    let repo = Repo::with_remote();
    work(&repo, "one mirrored");
    repo.sh("git init -q --bare ../mirror.git");
    for setting in [
        "share=attribution",
        "share=prompts",
        "push=false",
        "remote=origin",
    ] {
        let ran = repo.attempt(&format!(
            "git -c agentnote.{setting} push -q --mirror ../mirror.git"
        ));
        assert!(
            ran.code != 0 && ran.err.contains("this push is stopped"),
            "{setting}: {}",
            ran.err
        );
    }
    assert!(!repo.has_object_with("../mirror.git", "one mirrored"));
    repo.sh("git push -q --mirror ../mirror.git && git push -q --mirror origin");
    assert!(repo.has_object_with("../mirror.git", "one mirrored"));
    let said = repo.sh("git agentnote forget HEAD");
    assert!(
        said.contains("mirror.git") && !said.contains("No remote"),
        "{said}"
    );
}

#[test]
fn a_misspelt_setting_withholds_text_and_fails_doctor() {
    for (slip, nearest) in [
        ("echo 'shar = \"attribution\"' > .agentnote.toml", "share"),
        (
            "printf '[privacy]\\npush = false\\n' > .agentnote.toml",
            "push",
        ),
        ("git config agentnote.redcat secret", "redact"),
    ] {
        let repo = Repo::with_remote();
        repo.sh(slip);
        work(&repo, "one withheld");
        repo.sh("git push -q");
        assert!(!repo.has_object_with(REMOTE, "one withheld"), "{slip}");
        let ran = repo.attempt("git agentnote doctor");
        assert!(
            ran.code == 1 && ran.out.contains(nearest),
            "{slip}: {}",
            ran.out
        );
    }
}

#[test]
fn after_forget_and_gc_the_text_is_nowhere() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one regretted");
    turn.insert("app.py", 3, 2);
    turn.send("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "echo regretted"}, "tool_use_id": "open"}));
    repo.commit("Work");
    repo.sh("git commit -q --amend -m Amended");
    assert!(
        repo.sh("git agentnote forget --dry-run HEAD")
            .contains("one regretted")
    );
    assert_eq!(repo.prompts("HEAD"), ["one regretted"]);
    repo.sh("git agentnote forget HEAD && git gc -q --prune=now");
    assert!(!is_stored(&repo, "regretted"));
}

#[test]
fn the_snapshots_of_a_removed_work_tree_expire() {
    let repo = Repo::new();
    repo.sh("git worktree add -q ../linked");
    let linked = repo.at("../linked");
    linked.write("untracked.txt", "a private draft\n");
    linked
        .session()
        .prompt("look")
        .shell("ls && make -v || true")
        .end();
    assert!(is_stored(&repo, "a private draft"));
    repo.sh("git worktree remove --force ../linked");
    repo.machine.pass_seconds(3 * 24 * 3600);
    repo.agent_commit("one", "app.py", 3);
    assert!(!is_stored(&repo, "a private draft"));
}
