//! What is kept so that a busy clone stays quick must not change an answer.

use crate::support::{Repo, files_in, json, lines};

/// A clone in which 80 files of an agent's have outlasted a commit, and are shelved.
fn with_many_waiting() -> Repo {
    let repo = Repo::new();
    repo.sh("for n in $(seq 80); do echo \"me_$n = 0\" > f$n.py; done");
    repo.commit("Files");
    let turn = repo.session().prompt("one");
    for number in 1..=80 {
        turn.insert(&format!("f{number}.py"), 1, 3);
    }
    turn.end();
    repo.insert("app.py", 0, 1);
    repo.sh("git commit -qm Other app.py");
    assert!(!files_in(&repo.root.join(".git/agentnote/shelves")).is_empty());
    repo
}

#[test]
fn shelved_evidence_is_found_by_commits_edits_moves_and_readers() {
    let repo = with_many_waiting();
    assert_eq!(repo.json("status")["waiting"].as_array().unwrap().len(), 80);
    repo.check("f1.py");

    repo.splice("f2.py", 2, 2, "");
    repo.sh("git commit -qm Part f2.py");
    assert!(repo.message().contains("Agentnote-Session"));
    assert_eq!(repo.note("HEAD")["interactions"][0]["written"], 240);

    repo.session().prompt("two").insert("f3.py", 2, 1).end();
    repo.sh("git commit -qm Edited f3.py");
    repo.sh("tail -3 f4.py > moved.py && git checkout -q f4.py && git add moved.py && git commit -qm Moved");
    repo.commit("Rest");
    for file in ["f2.py", "f3.py", "moved.py", "f80.py"] {
        repo.check(file);
    }
    assert!(files_in(&repo.root.join(".git/agentnote/shelves")).is_empty());
}

#[test]
fn a_shelf_that_is_lost_is_built_again() {
    let repo = with_many_waiting();
    repo.sh("cd .git/agentnote/shelves && rm $(ls | head -1)");
    repo.commit("All");
    assert_eq!(repo.note("HEAD")["attribution"]["lines"]["ai_added"], 240);
}

#[test]
fn a_shelved_session_goes_on_where_it_was() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 2).end();
    repo.commit("First");
    repo.sh("cd .git/agentnote && for n in $(seq 200); do echo > journals/other$n.jsonl; echo other$n >> changed; done");
    repo.agent_commit("two", "app.py", 12);
    assert!(
        !repo
            .read(".git/agentnote/ledger.json")
            .contains(&session.id)
    );
    session.prompt("three").insert("app.py", 1, 2).end();
    repo.commit("Third");
    assert_eq!(repo.prompts("HEAD"), ["three"]);
}

#[test]
fn lines_from_one_of_many_removed_work_trees_keep_their_prompt() {
    let repo = Repo::new();
    for number in 0..10 {
        repo.sh(&format!("git worktree add -q --detach ../w{number}"));
        let tree = repo.at(&format!("../w{number}"));
        let prompt = if number == 4 { "kept" } else { "dropped" };
        tree.session().prompt(prompt).insert("app.py", 3, 1).end();
    }
    repo.sh("cp ../w4/app.py . && for n in $(seq 0 9); do git worktree remove -f ../w$n; done");
    repo.commit("Work");
    assert_eq!(repo.prompts("HEAD"), ["kept"]);
}

/// A file with an agent's lines, some of them moved since, below 70 commits of another file.
fn with_long_history() -> Repo {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 3, 4).end();
    repo.commit("Work");
    let indented = repo.read("app.py").replace("one_", "    one_");
    repo.session()
        .prompt("two")
        .write("app.py", &indented)
        .end();
    repo.commit("Indent");
    repo.sh("for n in $(seq 70); do echo $n > n; git add n; git -c core.hooksPath=none commit -qm $n; done");
    repo
}

#[test]
fn a_remembered_blame_is_the_same_as_a_new_one() {
    let repo = with_long_history();
    repo.json("why app.py:5");
    let first = repo.json("why app.py");
    assert_eq!(files_in(&repo.root.join(".git/agentnote/blames")).len(), 1);
    repo.insert("app.py", 0, 2);
    repo.sh("git commit -qm Empty --allow-empty");
    let remembered = repo.json("why app.py");
    repo.sh("rm -r .git/agentnote/blames");
    assert_eq!(remembered, repo.json("why app.py"));
    assert_eq!(first["ranges"][1]["moved_by"]["prompt"], "two");
}

#[test]
fn a_remembered_blame_follows_corrections_and_rewritten_history() {
    let repo = with_long_history();
    repo.json("why app.py");
    repo.sh("git agentnote correct app.py:4 --by person");
    assert_eq!(repo.json("why app.py:4")["ranges"][0]["by_ai"], false);
    repo.sh("git switch -q --orphan anew && git checkout -q main -- . && git -c core.hooksPath=none commit -qm Anew");
    assert_eq!(
        repo.json("why app.py:1")["ranges"][0]["commit"],
        repo.rev("HEAD")
    );
}

/// A clone in which a turn has copied a file from before the first note and added three lines, and
/// many commits have changed the copy since.
fn with_counted_survivors() -> Repo {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.shell("cp app.py copy.py")
        .insert("copy.py", 9, 3)
        .end();
    repo.commit("Copy");
    repo.sh("for n in $(seq 70); do echo me_$n >> copy.py; git -c core.hooksPath=none commit -qam More; done");
    assert_eq!(repo.json("stats --surviving")["total"]["surviving"], 3);
    assert_eq!(files_in(&repo.root.join(".git/agentnote/blames")).len(), 1);
    repo
}

#[test]
fn surviving_lines_that_are_remembered_follow_a_change() {
    let repo = with_counted_survivors();
    repo.agent_commit("two", "lib.py", 0);
    assert_eq!(repo.json("stats --surviving")["total"]["surviving"], 6);
    repo.splice("copy.py", 9, 1, "");
    repo.commit("Drop a line");
    assert_eq!(repo.json("stats --surviving")["total"]["surviving"], 5);
}

#[test]
fn counting_surviving_lines_does_not_cut_a_later_blame_short() {
    let repo = with_counted_survivors();
    let moved = &repo.json("why copy.py:2")["ranges"][0];
    assert_eq!(moved["moved_by"]["prompt"], "one");
    assert_eq!(moved["commit"], repo.rev(":/^Start"));
}

#[test]
fn notes_that_agreed_are_sent_once_a_setting_lets_more_of_them_go() {
    let repo = Repo::with_remote();
    repo.sh("git config agentnote.share prompts");
    for number in 0..18 {
        let turn = repo.session().prompt("one");
        turn.write("a.py", &lines("one", 1))
            .reply(&format!("Reply {number}."));
        repo.commit("Work");
    }
    repo.sh("git push -q && git agentnote sync && git agentnote sync");
    assert_eq!(files_in(&repo.root.join(".git/agentnote/agreed")).len(), 1);
    let waiting = || repo.json("status")["unpushed_notes"].clone();
    assert_eq!(waiting(), 0);
    repo.agent_commit("two", "app.py", 3);
    assert_eq!(waiting(), 1);
    repo.sh("git config --unset agentnote.share");
    assert_eq!(waiting(), 19);
}

/// The ids of the sessions, as `session` lists them.
fn listed_sessions(repo: &Repo) -> Vec<String> {
    let listed = repo.json("session");
    let sessions = listed["sessions"].as_array().unwrap().iter();
    sessions
        .map(|session| session["session_id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn many_sessions_are_listed_by_their_last_prompt() {
    let repo = Repo::new();
    // The prompts' order has nothing to do with that of the commits, or of the ids.
    let minute_of = |number: usize| number * 37 % 200;
    repo.noted_commits(200, |number| {
        let time = jiff::Timestamp::from_second(1_700_000_000 + 60 * minute_of(number) as i64);
        let turn = json!({"id": "a1b2c3", "prompt": "Work", "timestamp": time.unwrap()});
        json!({"v": 1, "session_id": format!("s{number}"), "interactions": [turn]})
    });
    let mut numbers = Vec::from_iter(1..=200);
    numbers.sort_by_key(|&number| std::cmp::Reverse(minute_of(number)));
    let expected = Vec::from_iter(numbers.iter().map(|number| format!("s{number}")));
    assert_eq!(listed_sessions(&repo), expected);
}

/// A clone with one committed session that has been listed, and whose journal has expired.
fn with_indexed_session() -> (Repo, Vec<String>) {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    repo.sh("rm .git/agentnote/journals/*");
    let listed = listed_sessions(&repo);
    assert_eq!(listed.len(), 1);
    (repo, listed)
}

#[test]
fn a_session_is_listed_as_soon_as_its_note_is_there() {
    let (repo, _) = with_indexed_session();
    repo.agent_commit("two", "lib.py", 3);
    repo.sh("rm .git/agentnote/journals/*");
    assert_eq!(listed_sessions(&repo).len(), 2);
}

#[test]
fn a_session_leaves_the_list_with_its_last_commit() {
    let (repo, _) = with_indexed_session();
    repo.sh("git reset -q --hard HEAD~");
    assert_eq!(listed_sessions(&repo), [""; 0]);
}

#[test]
fn a_damaged_index_of_sessions_is_built_again() {
    let (repo, listed) = with_indexed_session();
    repo.write(".git/agentnote/sessions.json", "{\"tips\":");
    assert_eq!(listed_sessions(&repo), listed);
}

#[test]
fn an_old_session_that_is_only_prompted_again_is_live() {
    let repo = Repo::new();
    let resumed = repo.session();
    resumed.prompt("one").insert("app.py", 3, 2).end();
    repo.session().prompt("two").insert("lib.py", 3, 2).end();
    repo.sh("touch -t 202001010000 .git/agentnote/journals/*");
    resumed.prompt("three");
    let live = &repo.json("status")["sessions"];
    assert_eq!(live.as_array().unwrap().len(), 1);
    assert_eq!(live[0]["session_id"], resumed.id);
}

#[test]
fn a_session_stays_live_when_the_list_of_changes_is_emptied() {
    let repo = Repo::new();
    repo.session().prompt("one").end();
    repo.sh("rm .git/agentnote/changed");
    repo.session().prompt("two").end();
    assert_eq!(repo.json("status")["sessions"].as_array().unwrap().len(), 2);
}
