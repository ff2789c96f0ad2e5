//! Commits that no hook saw: a forge's squash or rebase, and those of other tools.

use crate::support::{Repo, Value};

/// Ada pushes a branch of two commits by an agent, and a line of her own.
fn pushed_branch() -> Repo {
    let ada = Repo::with_remote();
    ada.sh("git switch -qc topic");
    for (prompt, at) in [("one parses the header", 3), ("two checks the sum", 9)] {
        ada.session().prompt(prompt).insert("app.py", at, 8).end();
        ada.commit(prompt);
    }
    ada.insert("app.py", 5, 1);
    ada.commit("Tidy");
    ada.sh("git push -q origin topic && git agentnote sync");
    ada
}

/// A machine without our hooks runs `merge` on main, pushes it, and deletes the branch.
fn merge_on_forge(ada: &Repo, merge: &str) {
    let forge = ada.clone_as("forge", "");
    forge.insert("app.py", 0, 2);
    forge.commit("Meanwhile");
    forge.sh(&format!("{merge} && git push -q origin main :topic"));
}

const SQUASH: &str = "git merge -q --squash origin/topic && git commit -qm 'Parse (#7)'";

/// A clone that has only what main reaches.
fn new_teammate(ada: &Repo) -> Repo {
    let bob = ada.clone_as("bob", "--no-local");
    bob.sh("git agentnote init --agent claude");
    bob
}

#[test]
fn a_new_clone_answers_for_a_squash_whose_commits_it_never_had() {
    let ada = pushed_branch();
    merge_on_forge(&ada, SQUASH);
    let bob = new_teammate(&ada);
    assert_ne!(
        bob.attempt(&format!("git cat-file -e {}", ada.rev("topic")))
            .code,
        0
    );
    bob.check("app.py");
}

#[test]
fn a_new_clone_answers_for_a_rebase_merge() {
    let ada = pushed_branch();
    merge_on_forge(&ada, "git cherry-pick HEAD..origin/topic");
    new_teammate(&ada).check("app.py");
}

#[test]
fn the_author_has_answers_after_a_pull() {
    let ada = pushed_branch();
    merge_on_forge(&ada, SQUASH);
    ada.sh("git switch -q main && git pull -q --ff-only");
    ada.check("app.py");
}

#[test]
fn reading_writes_no_note_and_sync_writes_it_down() {
    let ada = pushed_branch();
    merge_on_forge(&ada, SQUASH);
    let bob = new_teammate(&ada);
    let shared = || {
        bob.attempt("git --git-dir=../../remote.git notes --ref=agentnote show main")
            .code
    };
    bob.check("app.py");
    assert_eq!(bob.sh("git for-each-ref refs/notes/agentnote"), "");
    assert_ne!(shared(), 0);
    bob.sh("git agentnote sync");
    assert_eq!(shared(), 0);
}

#[test]
fn what_is_forgotten_of_a_squash_is_not_worked_out_again() {
    let ada = pushed_branch();
    merge_on_forge(&ada, SQUASH);
    let bob = new_teammate(&ada);
    assert!(bob.sh("git agentnote show HEAD").contains("checks the sum"));
    bob.sh("git agentnote forget HEAD");
    assert!(!bob.sh("git agentnote show HEAD").contains("checks the sum"));
}

#[test]
fn a_persons_commit_that_resembles_an_abandoned_branch_gets_nothing() {
    let ada = Repo::with_remote();
    let common = "import os\nimport sys\n\ndef main():\n";
    ada.sh("git switch -qc topic");
    let turn = ada.session().prompt("one writes a tool");
    turn.write("tool.py", &format!("{common}{}", turn.lines(6)))
        .end();
    ada.commit("Write a tool");
    ada.sh("git push -q origin topic && git agentnote sync");
    let forge = ada.clone_as("forge", "");
    forge.write(
        "tool.py",
        &format!("{common}    print(os.getcwd(), sys.argv)\n"),
    );
    forge.commit("Print the folder (#8)");
    forge.sh("git push -q origin main :topic");
    assert_eq!(new_teammate(&ada).note("HEAD"), Value::Null);
}

#[test]
fn a_commit_made_with_plumbing_has_the_work_that_waited() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 0);
    repo.session().prompt("two").insert("app.py", 6, 2).end();
    repo.sh("git add -A && git update-ref -m 'some tool' HEAD $(git commit-tree -p HEAD -m Work $(git write-tree))");
    repo.check("app.py");
}

#[test]
fn the_commit_that_a_branch_started_from_gets_none_of_its_copied_lines() {
    let ada = Repo::with_remote();
    let block = "connect(server, port)\nlogin(user, password)\nupload(file, folder)\n";
    ada.write("tool.py", block);
    let base = ada.commit("Write a tool");
    ada.sh("git push -q origin main && git switch -qc topic");
    ada.session()
        .prompt("one does it twice")
        .write("tool.py", &block.repeat(2))
        .end();
    ada.commit("Do it twice");
    ada.sh("git push -q origin topic && git agentnote sync");
    merge_on_forge(&ada, SQUASH);
    assert_eq!(new_teammate(&ada).note(&base), Value::Null);
}
