//! The two programs, and their log.

use crate::support::{BINARY, Repo};

#[test]
fn the_full_program_refuses_a_caller_of_another_version() {
    let refused = Repo::plain().attempt("git-agentnote-full --expect-version=0.0.1 recall uploads");
    assert_eq!(refused.code, 1);
    assert!(
        refused.err.contains("git-agentnote is version 0.0.1"),
        "{}",
        refused.err
    );
}

#[test]
fn forget_needs_no_second_program() {
    let repo = Repo::new();
    repo.agent_commit("one Northwind", "app.py", 3);
    repo.sh("git agentnote recall Northwind");
    let alone = repo
        .at("../alone")
        .root
        .join(std::path::Path::new(BINARY).file_name().unwrap());
    // A file that this process writes is busy for as long as another test's child holds it open.
    crate::support::run(
        repo.machine
            .command(&repo.root, "cp")
            .arg(BINARY)
            .arg(&alone),
        b"",
    )
    .ok();
    let mut command = repo.machine.command(&repo.root, alone.to_str().unwrap());
    command.args(["forget", "HEAD"]).env(
        "PATH",
        std::env::join_paths(crate::support::Machine::short_path()).unwrap(),
    );
    crate::support::run(&mut command, b"").ok();
    assert_eq!(repo.prompts("HEAD"), [""]);
    assert!(!crate::support::any_file_holds(
        &repo.root.join(".git/agentnote"),
        "Northwind"
    ));
}

#[test]
fn the_log_of_a_commit_tells_why_each_file_got_its_authors_and_quotes_no_prompt() {
    let repo = Repo::new();
    repo.session()
        .prompt("one Northwind")
        .insert("app.py", 3, 2)
        .end();
    repo.insert("lib.py", 3, 1);
    let log = repo.attempt("AGENTNOTE_LOG=debug git commit -qam Work").err;
    assert!(log.contains("app.py:4-5 is the agent's: turn"), "{log}");
    assert!(log.contains("lib.py: 1 line a person's: no claim"), "{log}");
    assert!(!log.contains("Northwind"), "{log}");
}

#[test]
fn the_log_is_off_unless_it_is_asked_for() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    assert_eq!(repo.attempt("git commit -qam Work").err, "");
}
