//! Which prompts a note holds, and in what form.

use crate::support::{Repo, TOKEN, any_file_holds, json};

fn sources(repo: &Repo) -> Vec<String> {
    let note = repo.note("HEAD");
    let interactions = note["interactions"].as_array().unwrap().iter();
    interactions
        .map(|one| {
            format!(
                "{}: {}",
                one["selection"]["source"].as_str().unwrap(),
                one["prompt"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn with_all_talk_a_note_holds_that_since_the_last_commit() {
    let repo = Repo::new();
    repo.sh("git config agentnote.talk all");
    let session = repo.session();
    session.prompt("User: a\nBot: b\nUser: c\nBot: d").end();
    session.prompt("plan it").end();
    session.prompt("?").end();
    session.prompt("elsewhere").insert("lib.py", 3, 2).end();
    session.prompt("overwritten").insert("app.py", 3, 2).end();
    let turn = session.prompt("kept");
    turn.splice("app.py", 3, 2, &turn.lines(2)).end();
    session.prompt("is app.py ready?").end();
    session.prompt("what comes next?").end();
    session.prompt("looks good").end();
    repo.sh("git commit -qm First app.py");
    assert_eq!(
        sources(&repo),
        [
            "window: plan it",
            "primary: kept",
            "tail: is app.py ready?",
            "tail: looks good"
        ]
    );

    session.prompt("next").insert("app.py", 9, 2).end();
    repo.commit("Second");
    assert_eq!(
        sources(&repo),
        [
            "primary: elsewhere",
            "window: what comes next?",
            "primary: next"
        ]
    );
}

#[test]
fn a_short_prompt_gets_a_context() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("one")
        .insert("lib.py", 3, 2)
        .reply("That is done.\n\n次は app.py を直しますか?\n\nOr not.");
    repo.commit("First");
    session.prompt("はい").insert("app.py", 3, 2).end();
    repo.commit("Second");
    let reference = json!([{"kind": "reference", "source": "previous_response", "text": "次は app.py を直しますか?"}]);
    assert_eq!(repo.note("HEAD")["interactions"][0]["contexts"], reference);

    session
        .prompt("go on")
        .insert("lib.py", 9, 2)
        .reply("I will add a limit to lib.py.\n\nIt is in.");
    repo.commit("Third");
    assert_eq!(
        repo.note("HEAD")["interactions"][0]["contexts"][0]["text"],
        "I will add a limit to lib.py."
    );
}

#[test]
fn talk_on_a_private_branch_stays_there() {
    let repo = Repo::new();
    let session = repo.session();
    repo.sh("git switch -qc private && git commit -q --allow-empty -m Private");
    session
        .prompt("about the secret plan")
        .reply("The secret plan needs app.py.");
    repo.sh("git switch -q main");
    session.prompt("do it").insert("app.py", 3, 2).end();
    repo.commit("Public");
    assert!(!repo.note("HEAD").to_string().contains("secret"));
}

#[test]
fn the_reply_to_a_branchs_first_turn_is_quoted_only_on_that_branch() {
    for (then, is_quoted) in [
        ("git switch -q main", false),
        ("git commit -q --amend -m Reworded", true),
    ] {
        let repo = Repo::new();
        let session = repo.session();
        repo.sh("git switch -qc private");
        session
            .prompt("one")
            .insert("lib.py", 3, 2)
            .reply("The secret plan needs app.py.");
        repo.commit("Private");
        repo.sh(then);
        session.prompt("do it").insert("app.py", 3, 2).end();
        repo.commit("Next");
        assert_eq!(
            repo.note("HEAD").to_string().contains("secret"),
            is_quoted,
            "{then}"
        );
    }
}

#[test]
fn secrets_reach_neither_the_journal_nor_the_note_and_code_is_kept() {
    let repo = Repo::new();
    repo.write(".agentnote.toml", "redact = ['ACME-[0-9]+']\n");
    let kept = format!(
        "{} 6f1c0c1e-8d0a-4a53-9a57-0b6d0f7e2c11 src/a/very/long/path/to/file.rs token = next_token()",
        repo.rev("HEAD")
    );
    let prompt = format!("one {TOKEN} ACME-42 {} {kept}", repo.root.display());
    repo.session()
        .prompt(&prompt)
        .insert("app.py", 3, 2)
        .reply(&format!("I used {TOKEN}."));
    repo.commit("Work");
    let path = std::path::Path::new("~").join("project");
    assert_eq!(
        repo.prompts("HEAD"),
        [format!(
            "one [redacted:github-token] [redacted:custom] {} {kept}",
            path.display()
        )]
    );
    assert!(!repo.has_object_with(".git", TOKEN));
    assert!(
        [".git/agentnote", "../.local"]
            .iter()
            .all(|folder| !any_file_holds(&repo.root.join(folder), TOKEN))
    );
}

#[test]
fn an_interrupted_turn_gets_what_the_transcript_has() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("one")
        .say("Starting.")
        .insert("app.py", 3, 2);
    session.prompt("two").insert("app.py", 9, 2).end();
    repo.commit("Work");
    let note = repo.note("HEAD");
    assert_eq!(
        json!([
            note["interactions"][0]["response"],
            note["interactions"][0]["written"]
        ]),
        json!(["Starting.", 2])
    );
}
