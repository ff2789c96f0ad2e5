//! What is forgotten stays so, wherever it was copied to.

use crate::support::{Repo, any_file_holds};

const REMOTE: &str = "../../remote.git";

fn history(repo: &Repo, git_dir: &str) -> String {
    repo.sh(&format!(
        "git --git-dir={git_dir} log -p refs/notes/agentnote"
    ))
}

/// Runs `forget`, and then the commands that it prints.
fn forget_and_purge(repo: &Repo, arguments: &str) {
    let advice = repo.sh(&format!("git agentnote forget {arguments}"));
    for line in advice.lines().filter(|line| line.starts_with("  git ")) {
        _ = repo.sh(&format!("{line} 2>&1"));
    }
}

/// Two commits. The second's note quotes the reply in the first's.
fn commit_with_a_quote(repo: &Repo) {
    let session = repo.session();
    session
        .prompt("one")
        .insert("app.py", 3, 2)
        .reply("With regret: is lib.py next?");
    repo.commit("First");
    session.prompt("yes").insert("lib.py", 9, 2).reply("Done.");
    repo.commit("Second");
    assert!(repo.note("HEAD").to_string().contains("regret"));
}

#[test]
fn a_forget_after_the_push_reaches_everyone_and_the_purge_works() {
    let ada = Repo::with_remote();
    ada.agent_commit("regret", "app.py", 3);
    ada.sh("git commit -q --amend -m Work && git push -q");
    let bob = ada.teammate("bob");
    forget_and_purge(&bob, "--match regr.t");
    ada.agent_commit("later", "lib.py", 3);
    ada.sh("git push -q");
    assert!(!history(&ada, REMOTE).contains("regret"));
    assert_eq!(ada.note("HEAD~")["interactions"][0]["forgotten"], true);
}

#[test]
fn a_turn_that_is_forgotten_before_its_commit_stays_forgotten() {
    let repo = Repo::new();
    repo.session()
        .prompt("one regret")
        .insert("app.py", 3, 2)
        .end();
    repo.sh("git agentnote forget --match regret");
    repo.commit("Work");
    assert!(!repo.has_object_with(".git", "regret") && repo.ranges("HEAD", "app.py") == ["4-5"]);
}

#[test]
fn a_pushed_quote_goes_with_the_reply_that_it_quotes() {
    let repo = Repo::with_remote();
    commit_with_a_quote(&repo);
    repo.sh("git push -q");
    forget_and_purge(&repo, "HEAD~");
    assert!(
        !history(&repo, REMOTE).contains("regret")
            && !repo.sh("git agentnote show").contains("regret")
    );
    assert_eq!(repo.prompts("HEAD"), ["yes"]);
}

#[test]
fn a_teammates_earlier_copy_does_not_bring_the_text_back() {
    let ada = Repo::with_remote();
    commit_with_a_quote(&ada);
    ada.sh("git push -q");
    let bob = ada.teammate("bob");
    bob.sh(
        "git switch -qc release HEAD~2 && git commit -q --allow-empty -m Base && git cherry-pick main~ main",
    );
    // An earlier look at the notes must not hide the marks that come after it.
    assert_eq!(bob.json("status")["unpushed_notes"], 2);
    forget_and_purge(&ada, "HEAD~");
    bob.sh("git push -q origin release");
    let history = history(&bob, REMOTE);
    assert!(
        !history.contains("regret") && history.contains(&bob.rev("HEAD")[2..]),
        "{history}"
    );
}

#[test]
fn the_purge_is_offered_while_the_remotes_history_has_the_text_also_at_a_url() {
    let repo = Repo::with_remote();
    repo.sh("git init -q --bare ../notes.git && git config agentnote.remote ../notes.git");
    repo.agent_commit("regret", "app.py", 3);
    repo.sh("git push -q && git agentnote forget HEAD && git agentnote sync");
    forget_and_purge(&repo, "HEAD");
    assert!(!history(&repo, "../notes.git").contains("regret"));
}

#[test]
fn the_reply_to_a_forgotten_prompt_is_not_stored() {
    let repo = Repo::new();
    let session = repo.session();
    let turn = session.prompt("one regret");
    repo.sh("git agentnote forget --match regret");
    turn.reply("I share your regret.");
    assert!(!any_file_holds(&repo.root.join(".git/agentnote"), "regret"));
}
