//! Sharing notes, and what must not be shared.

use crate::support::{Repo, TOKEN, any_file_holds, json};

const REMOTE: &str = "../../remote.git";

fn noted_on(repo: &Repo, git_dir: &str) -> usize {
    repo.sh(&format!(
        "git --git-dir={git_dir} notes --ref=agentnote list"
    ))
    .lines()
    .count()
}

#[test]
fn eight_clones_that_push_at_once_lose_nothing_and_never_force() {
    let first = Repo::with_remote();
    first.sh(&format!(
        "git --git-dir={REMOTE} config core.logAllRefUpdates always"
    ));
    let start = std::sync::Barrier::new(8);
    std::thread::scope(|scope| {
        for number in 0..8 {
            let clone = first.teammate(&format!("dev{number}"));
            let start = &start;
            scope.spawn(move || {
                clone.agent_commit(&format!("task{number}"), "app.py", 3);
                start.wait();
                clone.sh(&format!("git push -q origin HEAD:refs/heads/b{number}"));
            });
        }
    });
    assert_eq!(noted_on(&first, REMOTE), 8);
    // Every tip that the ref ever had is in its history.
    let list = |command: &str| {
        first.sh(&format!(
            "git --git-dir={REMOTE} {command} refs/notes/agentnote"
        ))
    };
    assert_eq!(list("rev-list --walk-reflogs"), list("rev-list"));
}

#[test]
fn the_notes_of_a_private_branch_stay() {
    let repo = Repo::with_remote();
    repo.sh("git switch -qc private");
    repo.agent_commit("unannounced plan", "lib.py", 3);
    repo.sh("git switch -q main");
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q");
    assert_eq!(noted_on(&repo, REMOTE), 1);
    assert!(!repo.has_object_with(REMOTE, "unannounced"));
}

#[test]
fn a_pattern_that_is_set_after_the_commit_holds_for_its_push() {
    let repo = Repo::with_remote();
    let turn = repo.session().prompt("one");
    turn.insert("lib.py", 9, 2)
        .reply(&format!("Signed with {TOKEN} and ACME-42."));
    repo.sh("git commit -qam Work && git commit -q --amend -m Amended");
    repo.sh("git config agentnote.redact 'ACME-[0-9]+' && git push -q");
    assert!(repo.has_object_with(REMOTE, "Signed with"));
    for secret in [TOKEN, "ACME-42"] {
        assert!(!repo.has_object_with(REMOTE, secret), "{secret}");
    }
}

/// A clone that has pushed two commits, after it forgot the first one's turn, which the second
/// agrees to.
fn forgotten_before_the_push() -> Repo {
    let repo = Repo::with_remote();
    let session = repo.session();
    let first = session.prompt("one embarrassing");
    first
        .insert("app.py", 3, 2)
        .reply("An embarrassing reply about lib.py.");
    repo.commit("First");
    session.prompt("yes").insert("lib.py", 9, 2).end();
    repo.sh("git commit -qam Second && git commit -q --amend -m Amended");
    assert!(
        repo.sh("git agentnote forget HEAD~")
            .contains("no push will send it")
    );
    repo.sh("git push -q");
    repo
}

#[test]
fn text_that_is_forgotten_before_the_push_is_nowhere() {
    let repo = forgotten_before_the_push();
    assert!(!repo.has_object_with(REMOTE, "embarrassing"));
    for folder in [".git/agentnote", "../.local"] {
        assert!(!any_file_holds(&repo.root.join(folder), "embarrassing"));
    }
    assert!(
        !repo
            .sh("git log -p refs/notes/agentnote")
            .contains("embarrassing")
    );
}

#[test]
fn the_lines_of_a_forgotten_turn_are_still_shared() {
    let repo = forgotten_before_the_push();
    assert_eq!(noted_on(&repo, REMOTE), 2);
    assert_eq!(repo.teammate("bob").ranges("HEAD~", "app.py"), ["4-5"]);
}

/// A clone with one noted commit that is not pushed yet.
fn with_unpushed_turn() -> Repo {
    let repo = Repo::with_remote();
    let turn = repo.session().prompt("one private");
    turn.insert("app.py", 3, 2).reply("A long reply.");
    repo.commit("Work");
    repo
}

#[test]
fn notes_stay_where_pushing_is_off_or_a_dry_run() {
    let repo = with_unpushed_turn();
    repo.sh("git -c agentnote.push=false push -q");
    repo.sh("git -c agentnote.origin.push=false push -q");
    repo.sh("git push -q --dry-run && git push -qn");
    assert_eq!(noted_on(&repo, REMOTE), 0);
    assert_eq!(repo.json("status")["unpushed_notes"], 1);
}

#[test]
fn a_dry_run_shows_the_notes_that_would_leave() {
    let repo = with_unpushed_turn();
    repo.sh("git -c agentnote.push=false push -q");
    assert!(
        repo.sh("git agentnote sync --dry-run")
            .contains("> one private")
    );
    let expected = json!({"notes": [repo.json("show")], "memories": []});
    assert_eq!(repo.json("sync --dry-run"), expected);
}

#[test]
fn only_a_dry_run_of_sync_has_json() {
    let repo = Repo::with_remote();
    assert_eq!(repo.attempt("git agentnote sync --json").code, 2);
}

#[test]
fn of_the_teams_setting_and_the_persons_the_more_private_wins() {
    let repo = with_unpushed_turn();
    repo.write(".agentnote.toml", "share = 'attribution'\n");
    repo.sh("git -c agentnote.push=false push -q");
    let leaving = repo.json("sync --dry-run");
    assert_eq!(leaving["notes"][0]["note"]["interactions"][0]["prompt"], "");

    repo.sh("git commit -q --allow-empty -m More && git -c agentnote.share=full push -q");
    assert_eq!(noted_on(&repo, REMOTE), 1);
    assert!(!repo.has_object_with(REMOTE, "private"));
}

#[test]
fn a_wider_setting_sends_the_prompts_and_still_no_replies() {
    let repo = with_unpushed_turn();
    repo.write(".agentnote.toml", "share = 'attribution'\n");
    repo.sh("git push -q && rm .agentnote.toml");
    repo.sh("git agentnote init --agent claude --share prompts && git agentnote sync");
    assert!(repo.has_object_with(REMOTE, "one private"));
    assert!(!repo.has_object_with(REMOTE, "A long reply"));
}

#[test]
fn settings_that_cannot_be_read_share_nothing_and_lose_nothing() {
    let repo = Repo::with_remote();
    for broken in [
        "share = 'prompt'",
        "remote = 'https://example.com/x.git'",
        "share = ",
    ] {
        repo.write(".agentnote.toml", broken);
        repo.agent_commit("one", "app.py", 3);
        assert!(
            repo.attempt("git push -q").err.contains(".agentnote.toml")
                && noted_on(&repo, REMOTE) == 0
        );
    }
    repo.sh("git rm -q .agentnote.toml && git commit -qm Mend && git push -q 2>&1 && git agentnote sync");
    assert_eq!(noted_on(&repo, REMOTE), 3);
}

#[test]
fn a_branch_that_is_older_than_the_teams_settings_shares_no_more() {
    for setting in [
        "share = 'attribution'",
        "push = false",
        "remote = 'vault'",
        "redact = ['held back']",
    ] {
        let repo = Repo::with_remote();
        repo.sh("git init -q --bare ../notes.git && git remote add vault ../notes.git && git branch old");
        repo.write(".agentnote.toml", setting);
        repo.session()
            .prompt("one held back")
            .insert("app.py", 3, 2)
            .end();
        repo.commit("Work");
        repo.sh("git push -q && git switch -q old && git commit -q --allow-empty -m Fix && git push -q origin old");
        assert!(!repo.has_object_with(REMOTE, "one held back"), "{setting}");
    }
}

#[test]
fn with_pushing_off_a_report_or_a_site_has_no_text() {
    let repo = Repo::with_remote();
    repo.session()
        .prompt("one held back")
        .insert("app.py", 3, 2)
        .end();
    repo.commit("Work");
    repo.sh("git -c agentnote.push=false push -q");
    let shows = |git: &str| {
        let report = repo.sh(&format!(
            "{git} agentnote dashboard --out ../site && {git} agentnote pr HEAD~"
        ));
        (
            report.contains("held back"),
            any_file_holds(&repo.root.join("../site"), "held back"),
        )
    };
    assert_eq!(
        ["git", "git -c agentnote.push=false"].map(shows),
        [(true, true), (false, false)]
    );
}

#[test]
fn a_second_address_of_the_remote_gets_no_text() {
    for mirrored in [
        "set-url --add --push origin $url; git remote set-url --add --push",
        "set-url --add",
    ] {
        let repo = Repo::with_remote();
        repo.sh(&format!(
            "url=$(git remote get-url origin); git remote {mirrored} origin ../mirror.git"
        ));
        repo.agent_commit("one", "app.py", 3);
        repo.sh("git init -q --bare ../mirror.git && git push -q");
        assert!(repo.has_object_with(REMOTE, "\"one\""), "{mirrored}");
        assert_eq!(noted_on(&repo, "../mirror.git"), 1, "{mirrored}");
        assert!(
            !repo.has_object_with("../mirror.git", "\"one\""),
            "{mirrored}"
        );
    }
}

#[test]
fn a_team_memory_is_shown_and_redacted_before_it_leaves() {
    let repo = Repo::with_remote();
    repo.sh(
        "git agentnote memory add --team Bill ACME-42 yearly && git config agentnote.redact 'ACME-[0-9]+'",
    );
    assert!(
        repo.sh("git agentnote sync --dry-run")
            .contains("Bill [redacted:custom] yearly")
    );
    assert_eq!(
        repo.json("sync --dry-run")["memories"][0]["text"],
        "Bill [redacted:custom] yearly"
    );
    repo.sh("git agentnote sync");
    assert!(repo.has_object_with(REMOTE, "yearly") && !repo.has_object_with(REMOTE, "ACME-42"));
    assert_eq!(repo.json("sync --dry-run")["memories"], json!([]));
}

#[test]
fn notes_can_be_kept_in_another_repository() {
    let repo = Repo::with_remote();
    repo.sh("git init -q --bare ../notes.git && git remote add vault ../notes.git && git config agentnote.remote vault");
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q");
    assert_eq!(
        (noted_on(&repo, REMOTE), noted_on(&repo, "../notes.git")),
        (0, 1)
    );
}

#[test]
fn a_fork_gets_no_teammates_prompt() {
    let ada = Repo::with_remote();
    ada.agent_commit("adas first", "app.py", 3);
    ada.sh("git switch -qc topic");
    ada.agent_commit("adas second", "app.py", 12);
    ada.sh("git push -q origin main topic");
    let bob = ada.teammate("bob");
    bob.sh("git merge -q --squash origin/topic && git commit -qm Squash && git agentnote record --force --commit HEAD~");
    bob.session()
        .prompt("bobs own")
        .insert("lib.py", 3, 3)
        .end();
    bob.commit("Work");
    bob.sh("git init -q --bare ../fork.git && git remote add fork ../fork.git && git push -q fork main");
    assert!(!bob.has_object_with("../fork.git", "bobs own"));
    bob.sh("git agentnote sync --trust fork");
    let notes = bob.sh("git --git-dir=../fork.git log -p refs/notes/agentnote");
    assert!(
        notes.contains("bobs own") && !notes.contains("adas") && noted_on(&bob, "../fork.git") == 2
    );
}

#[test]
fn agent_notes_refspec_is_replaced_before_it_costs_a_note() {
    let repo = Repo::with_remote();
    repo.sh("git config --add remote.origin.fetch '+refs/notes/agentnote*:refs/notes/agentnote*' && git agentnote init --agent claude");
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git fetch -q --prune");
    repo.check("app.py");
}

#[test]
fn a_refusal_is_remembered_and_told_at_the_next_push() {
    let repo = Repo::with_remote();
    repo.script(
        &format!("{REMOTE}/hooks/update"),
        "#!/bin/sh\ncase $1 in refs/notes/*) echo try >> tries; exit 1; esac\n",
    );
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git push -q");
    repo.agent_commit("two", "app.py", 9);
    let ran = repo.attempt("git push -q");
    assert!(
        ran.code == 0 && ran.err.lines().count() == 1 && ran.err.contains("the server refuses"),
        "{}",
        ran.err
    );
    assert_eq!(repo.rev("origin/main"), repo.rev("HEAD"));
    assert_eq!(repo.read(&format!("{REMOTE}/tries")), "try\n");
    assert!(
        repo.sh("git agentnote status")
            .contains("the server refuses")
    );

    // A server that checks authors and messages takes ours.
    repo.script(
        &format!("{REMOTE}/hooks/update"),
        "#!/bin/sh\ngit log -1 --format='%ae %s' $3 | grep -q '^ada@example.com .'\n",
    );
    repo.sh("git agentnote push-notes");
    assert_eq!(repo.json("status")["unpushed_notes"], 0);
}

#[test]
fn a_push_does_not_wait_for_its_notes() {
    let repo = Repo::with_remote();
    // The server takes the notes only once somebody has written to this pipe.
    repo.sh(&format!("mkfifo {REMOTE}/gate"));
    repo.script(
        &format!("{REMOTE}/hooks/update"),
        "#!/bin/sh\ncase $1 in refs/notes/*) cat gate;; esac\n",
    );
    repo.agent_commit("one", "app.py", 3);
    repo.sh(&format!("git push -q && echo open > {REMOTE}/gate"));
    assert_eq!(noted_on(&repo, REMOTE), 1);
}

#[test]
fn trees_of_any_fan_out_are_read_and_joined() {
    let ada = Repo::with_remote();
    let commit = ada.agent_commit("one", "app.py", 3);
    ada.agent_commit("two", "lib.py", 3);
    let note = |reply: &str| {
        json!({"v": 1, "session_id": "s", "interactions": [{"prompt": "theirs", "response": reply}]})
            .to_string()
    };
    let file = |path: String, text: String| {
        format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len())
    };
    let deep = file(
        format!("{}/{}/{}", &commit[..2], &commit[2..4], &commit[4..]),
        note("the longer"),
    );
    let stream = format!(
        "commit refs/notes/agentnote\ncommitter A <a@example.com> 0 +0000\ndata 1\nx\n{deep}{}",
        file(commit.clone(), note("short"))
    );
    ada.write(".git/stream", &stream);
    ada.sh(&format!(
        "git --git-dir={REMOTE} fast-import --quiet < .git/stream && git push -q"
    ));
    let merged: serde_json::Value = serde_json::from_str(&ada.sh(&format!(
        "git --git-dir={REMOTE} notes --ref=agentnote show {commit}"
    )))
    .unwrap();
    assert_eq!(
        json!([
            merged["interactions"][0]["response"],
            merged["interactions"][1]["prompt"]
        ]),
        json!(["the longer", "one"])
    );
    assert_eq!(noted_on(&ada, REMOTE), 2);
}

#[test]
fn the_users_pre_push_runs_once_and_sees_the_refs() {
    let repo = Repo::with_remote();
    repo.script(
        ".git/hooks/pre-push",
        "#!/bin/sh\ncut -d' ' -f1 >> .git/seen\n[ ! -e .git/fail ]\n",
    );
    repo.sh("git agentnote init --agent claude");
    repo.agent_commit("one", "app.py", 3);
    assert!(
        repo.attempt("touch .git/fail && git push -q").code != 0 && noted_on(&repo, REMOTE) == 0
    );
    repo.sh("rm .git/fail .git/seen && git push -q");
    assert_eq!(
        (repo.read(".git/seen"), noted_on(&repo, REMOTE)),
        ("refs/heads/main\n".to_owned(), 1)
    );
}

#[test]
fn a_first_push_starts_no_process_for_each_commit() {
    let repo = Repo::with_remote();
    let note = json!({"v": 1, "session_id": "s"}).to_string();
    let commit = |to: &str, more: &str| {
        format!("commit {to}\n{more}committer ada <ada@example.com> 1 +0000\ndata 1\nx\n")
    };
    let commits = (1..=500).map(|mark| commit("refs/heads/long", &format!("mark :{mark}\n")));
    let notes = (1..=500).map(|mark| format!("N inline :{mark}\ndata {}\n{note}\n", note.len()));
    repo.write(
        ".git/stream",
        &commits
            .chain([commit("refs/notes/agentnote", "")])
            .chain(notes)
            .collect::<String>(),
    );
    let trace = repo.attempt("git fast-import --quiet < .git/stream && GIT_TRACE=\"$PWD/.git/trace\" git push -q origin long && cat .git/trace").ok();
    assert!(
        noted_on(&repo, REMOTE) == 500 && trace.matches("built-in: git").count() < 25,
        "{trace}"
    );
}

#[test]
fn a_reply_that_comes_after_the_push_goes_with_the_next() {
    let repo = Repo::with_remote();
    repo.session()
        .prompt("one")
        .insert("app.py", 3, 2)
        .shell("git commit -qam Work && git push -q")
        .reply("Pushed.");
    let bob = repo.teammate("bob");
    assert_eq!(bob.note("HEAD")["interactions"][0]["response"], json!(null));
    repo.sh("git push -q");
    bob.sh("git fetch -q");
    assert_eq!(bob.note("HEAD")["interactions"][0]["response"], "Pushed.");
}
