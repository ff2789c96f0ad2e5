//! Attribution through every rewrite of history.

use crate::support::{Repo, json, lines};

/// `topic` has three commits, for the prompts `one`, `two` and `three`. `main` is checked out, and
/// has moved app.py down.
fn with_topic(repo: Repo) -> Repo {
    repo.sh("git switch -qc topic");
    for (prompt, at) in [("one", 4), ("two", 13), ("three", 23)] {
        repo.agent_commit(prompt, "app.py", at);
    }
    repo.sh("git switch -q main");
    repo.insert("app.py", 0, 20);
    repo.commit("Header");
    repo
}

/// Runs `git rebase -i`, with its list of steps changed by an awk program.
fn rebase(repo: &Repo, awk: &str, args: &str) {
    repo.script(
        ".git/steps",
        &format!("#!/bin/sh\nawk '{awk}' \"$1\" > \"$1.new\" && mv \"$1.new\" \"$1\"\n"),
    );
    repo.sh(&format!(
        "GIT_SEQUENCE_EDITOR=.git/steps git rebase -q -i {args} 2>&1"
    ));
}

fn resolve(repo: &Repo, extra: &str) {
    let text = repo.read("app.py");
    let kept = text
        .split_inclusive('\n')
        .map(|line| if line.starts_with('=') { extra } else { line });
    repo.write(
        "app.py",
        &kept
            .filter(|line| !line.starts_with(['<', '>']))
            .collect::<String>(),
    );
}

#[test]
fn every_way_to_bring_a_branch_over_keeps_each_line() {
    for command in [
        "git rebase -q main topic",
        "git rebase -q --apply main topic",
        "git rebase -q --onto main main~ topic",
        "git switch -q --detach topic && git rebase -q main",
        "git rebase -q --exec 'git commit -q --amend --no-edit' main topic 2>&1",
        "git rebase -q --ignore-date main topic",
        "git switch -q topic && git pull -q --rebase . main",
        "git cherry-pick main..topic",
        "git cherry-pick -n main..topic && git commit -qm Picked",
        "git merge -q --squash topic && git commit -qm Squashed",
        "git merge -q --no-edit topic",
        "git format-patch --stdout main..topic | git am -q -3 && git agentnote record",
    ] {
        let repo = with_topic(Repo::new());
        repo.sh(command);
        assert_eq!(
            repo.authors("app.py")
                .iter()
                .filter(|tag| !["me", "unnoted"].contains(&tag.as_str()))
                .count(),
            9,
            "{command}"
        );
        repo.check("app.py");
    }
}

#[test]
fn a_rebase_moves_the_ranges_in_one_update_and_leaves_upstream_alone() {
    let repo = with_topic(Repo::new());
    repo.sh("git switch -qc side main~");
    let theirs = repo.agent_commit("theirs", "lib.py", 3);
    repo.sh("git switch -q main && git merge -q --no-edit side");
    let before = repo.note(&theirs);
    let notes = repo.rev("refs/notes/agentnote");
    repo.sh("git rebase -q main topic");
    assert_eq!(
        (
            repo.ranges("HEAD~2", "app.py"),
            repo.rev("refs/notes/agentnote~")
        ),
        (vec!["25-27".to_owned()], notes)
    );
    assert_eq!(
        [repo.note(&theirs), repo.note("main"), repo.note("main~")],
        [before, json!(null), json!(null)]
    );
}

#[test]
fn a_dropped_commit_shifts_nothing() {
    let repo = with_topic(Repo::new());
    rebase(&repo, "NR != 2", "main topic");
    assert_eq!(
        [repo.prompts("HEAD~"), repo.prompts("HEAD")],
        [["one"], ["three"]]
    );
}

#[test]
fn a_skipped_pick_leaves_the_upstream_commit_alone() {
    for start in ["git rebase main topic", "git cherry-pick main..topic"] {
        let repo = with_topic(Repo::new());
        repo.insert("app.py", 24, 1);
        let upstream = repo.commit("Clash");
        assert_ne!(repo.attempt(start).code, 0);
        repo.sh(&format!(
            "git {} --skip 2>&1",
            start.split(' ').nth(1).unwrap()
        ));
        assert_eq!(
            (
                [repo.prompts("HEAD~"), repo.prompts("HEAD")],
                repo.note(&upstream)
            ),
            (
                [vec!["two".to_owned()], vec!["three".to_owned()]],
                json!(null)
            )
        );
    }
}

#[test]
fn a_conflict_is_resolved_by_a_person_or_by_an_agent() {
    for tag in ["me", "fix"] {
        let repo = with_topic(Repo::new());
        repo.insert("app.py", 30, 1);
        repo.commit("Clash");
        assert_ne!(
            repo.attempt("git switch -q topic && git pull -q --rebase . main")
                .code,
            0
        );
        match tag {
            "me" => resolve(&repo, &lines(tag, 1)),
            _ => repo
                .session()
                .prompt(tag)
                .call("Edit", json!({"file_path": "app.py"}), || {
                    resolve(&repo, &lines(tag, 1));
                })
                .end(),
        }
        repo.sh("git add -A && git rebase --continue 2>&1");
        repo.check("app.py");
    }
}

#[test]
fn commits_with_one_date_and_subject_each_keep_their_own_talk() {
    let repo = Repo::new();
    repo.sh("git switch -qc topic");
    let session = repo.session();
    for (prompt, at) in [("one", 4), ("two", 13), ("three", 23)] {
        session.prompt(prompt).insert("app.py", at, 3).end();
        session
            .prompt(&format!(
                "Explain what step {prompt} does to app.py, and why"
            ))
            .end();
        repo.sh("git commit -qam Work --date '2026-01-01 12:00'");
    }
    let prompts = || ["HEAD~2", "HEAD~", "HEAD"].map(|rev| repo.prompts(rev));
    let before = prompts();
    assert!(before.iter().all(|prompts| prompts.len() > 1), "{before:?}");
    repo.sh(
        "git switch -q main && git commit -q --allow-empty -m Later && git rebase -q main topic",
    );
    assert_eq!(prompts(), before);
}

#[test]
fn an_aborted_rebase_writes_nothing() {
    let repo = with_topic(Repo::new());
    let notes = repo.rev("refs/notes/agentnote");
    rebase(&repo, "NR == 2 { $1 = \"edit\" } 1", "main topic");
    repo.sh("git agentnote record && git rebase --abort && git agentnote record");
    assert_eq!(repo.rev("refs/notes/agentnote"), notes);
}

#[test]
fn a_commit_that_is_split_during_a_rebase_gives_each_part_its_lines() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 1).end();
    session.prompt("two").insert("lib.py", 3, 1).end();
    repo.commit("Both");
    rebase(&repo, "NR == 1 { $1 = \"edit\" } 1", "HEAD~");
    repo.sh("git reset -q HEAD~ && git commit -qm App app.py && git commit -qam Lib && git rebase --continue 2>&1");
    assert_eq!(
        [repo.prompts("HEAD~"), repo.prompts("HEAD")],
        [["one"], ["two"]]
    );
}

#[test]
fn a_squash_holds_each_prompt_once_with_its_session() {
    for squash in [
        "git rebase -q -i --autosquash main",
        "git reset -q --soft main && git commit -qm Joined",
    ] {
        let repo = Repo::new();
        repo.sh("git switch -qc topic");
        let first = repo.session();
        let second = repo.session();
        first.prompt("plan app.py").end();
        first
            .prompt("one")
            .insert("app.py", 3, 2)
            .insert("lib.py", 3, 2)
            .end();
        repo.sh("git commit -qm Work app.py");
        second.prompt("two").insert("app.py", 5, 2).end();
        repo.sh(&format!("git commit -qa --fixup HEAD && {squash}"));
        assert_eq!(repo.prompts("HEAD"), ["plan app.py", "one", "two"]);
        assert_eq!(
            repo.json("why app.py:6")["ranges"][0]["interactions"][0]["session_id"],
            second.id
        );
        repo.check("app.py");
    }
}

#[test]
fn an_amend_keeps_ranges_prompts_and_unknown_fields() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    let mut note = repo.note("HEAD");
    (
        note["later"],
        note["interactions"][0]["later"],
        note["files"][0]["later"],
    ) = (json!(1), json!(2), json!(3));
    repo.write(".git/note", &note.to_string());
    repo.sh(
        "git notes --ref=agentnote add -f -F .git/note 2>&1 && git commit -q --amend -m Reworded",
    );
    let mut amended = repo.note("HEAD");
    for renewed in ["timestamp", "subject_print"] {
        amended[renewed] = note[renewed].clone();
    }
    assert_eq!(amended, note);
}

#[test]
fn an_amend_that_removes_the_agents_lines_has_no_note() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    repo.splice("app.py", 3, 3, &lines("me", 1));
    repo.sh("git commit -qa --amend -m Mine");
    assert_eq!(repo.note("HEAD"), json!(null));
}

#[test]
fn a_rebase_follows_a_file_that_upstream_renamed() {
    let repo = with_topic(Repo::new());
    repo.sh("git reset -q --hard main~ && git mv app.py main.py && git commit -qm Rename && git rebase -q main topic");
    repo.check("main.py");
}

#[test]
fn stashed_lines_wait_through_other_work() {
    let repo = Repo::new();
    let session = repo.session();
    session.prompt("one").insert("app.py", 3, 1).end();
    repo.sh("git stash -q && git switch -qc other");
    session.prompt("two").insert("app.py", 15, 1).end();
    repo.commit("Other");
    repo.sh("git switch -q main && git stash apply -q");
    repo.commit("Back");
    repo.check("app.py");
}

#[test]
fn lines_that_an_autostash_held_stay_strong() {
    let repo = with_topic(Repo::new());
    repo.sh("git switch -q topic");
    repo.session().prompt("four").insert("lib.py", 3, 1).end();
    repo.sh("git rebase -q --autostash main 2>&1");
    repo.commit("Four");
    repo.check("lib.py");
}

#[test]
fn restored_text_gets_its_prompt_back() {
    for restore in [
        "git revert --no-edit HEAD",
        "git checkout HEAD~ -- app.py && git commit -qm Back",
        "git restore --source HEAD~ app.py && git commit -qam Back",
    ] {
        let repo = Repo::new();
        repo.agent_commit("one", "app.py", 3);
        repo.sh("git revert --no-edit HEAD");
        assert_eq!(repo.note("HEAD"), json!(null));
        repo.sh(restore);
        assert_eq!(repo.ranges("HEAD", "app.py"), ["4-6"], "{restore}");
        repo.check("app.py");
    }
}

#[test]
fn a_revert_needs_neither_its_usual_message_nor_the_files_old_name() {
    for (revert, path) in [
        ("git revert -n HEAD && git commit -qm Back", "app.py"),
        ("git revert --reference --no-edit HEAD", "app.py"),
        ("GIT_EDITOR='echo Back >' git revert -e HEAD", "app.py"),
        (
            "git mv app.py core.py && git commit -qm Rename && git revert --no-edit HEAD~",
            "core.py",
        ),
    ] {
        let repo = Repo::new();
        repo.agent_commit("one", "app.py", 8);
        // The file does not come back as any version that git has.
        repo.insert("app.py", 0, 1);
        repo.commit("Header");
        repo.splice("app.py", 9, 3, "");
        repo.commit("Remove");
        repo.insert("app.py", 21, 1);
        repo.commit("Footer");
        repo.sh(&revert.replace("HEAD", "HEAD~"));
        assert!(repo.read(path).contains("one_"), "{revert}");
        repo.check(path);
    }
}

#[test]
fn what_a_commit_leaves_of_its_predecessors_waits_for_the_next() {
    for part in [
        "git merge -q topic && git reset -q HEAD~ -- lib.py && git commit -q --amend -m Part",
        "git merge -q --squash topic && git restore --staged lib.py && git commit -qm Part",
    ] {
        let repo = Repo::new();
        repo.sh("git switch -qc topic");
        repo.session()
            .prompt("one")
            .insert("app.py", 3, 2)
            .insert("lib.py", 3, 2)
            .end();
        repo.commit("Both");
        repo.sh(&format!("git switch -q main && {part}"));
        repo.insert("lib.py", 15, 1);
        repo.commit("Rest");
        for path in &["app.py", "lib.py"] {
            repo.check(path);
        }
    }
}

#[test]
fn a_pick_that_is_adapted_before_its_commit_keeps_the_rest() {
    let repo = Repo::new();
    repo.sh("git switch -qc topic");
    repo.session()
        .prompt("one")
        .insert("app.py", 3, 6)
        .insert("lib.py", 3, 6)
        .end();
    repo.commit("Both");
    repo.sh("git switch -q main && git cherry-pick -n topic && git checkout -q HEAD -- lib.py");
    repo.splice("app.py", 5, 2, &lines("me", 2));
    repo.commit("Adapted");
    repo.check("app.py");
}

#[test]
fn a_rebase_can_take_lines_from_any_commit() {
    for (steps, at_the_stop) in [
        ("NR == 1 { $1 = \"edit\" } 1", "git cherry-pick side"),
        (
            "NR == 1 { $1 = \"edit\" } 1",
            "git checkout -q topic -- lib.py && git commit -q --amend --no-edit",
        ),
        ("NR == 1 { print \"pick side\"; $1 = \"edit\" } 1", "true"),
    ] {
        let repo = Repo::new();
        repo.sh("git switch -qc side");
        repo.agent_commit("side", "lib.py", 15);
        repo.sh("git switch -qc topic main");
        repo.agent_commit("one", "app.py", 3);
        repo.session()
            .prompt("two")
            .insert("app.py", 15, 2)
            .insert("lib.py", 3, 2)
            .end();
        repo.commit("Both");
        rebase(&repo, steps, "main");
        repo.sh(&format!("{at_the_stop} && git rebase --continue 2>&1"));
        for path in &["app.py", "lib.py"] {
            repo.check(path);
        }
    }
}

#[test]
fn an_agents_rebase_claims_nothing_of_the_commit_that_it_stops_at() {
    for path in ["app.py", "core.py"] {
        let repo = Repo::new();
        repo.sh("git switch -qc topic");
        repo.insert("app.py", 16, 4);
        repo.insert("app.py", 5, 2);
        repo.commit("Early");
        repo.splice("app.py", 18, 4, &lines("me", 1));
        repo.commit("Later");
        repo.sh(&format!("git switch -q main && git mv -k app.py {path}"));
        repo.insert(path, 5, 1);
        repo.commit("Upstream");
        let turn = repo.session().prompt("rebase");
        turn.shell("git switch -q topic; git rebase -q main; true");
        let text = repo.read(path);
        turn.write(
            path,
            &text
                .split_inclusive('\n')
                .filter(|line| line.starts_with("me"))
                .collect::<String>(),
        );
        turn.shell("git add -A && GIT_EDITOR=true git rebase --continue")
            .end();
        repo.sh("git switch -q --detach HEAD~");
        assert_eq!(repo.authors(path), ["unnoted"; 27], "{path}");
    }
}

#[test]
fn a_merge_that_formats_or_moves_what_it_brings_in_is_looked_through() {
    let repo = Repo::new();
    repo.sh("git switch -qc topic");
    repo.session()
        .prompt("one")
        .insert("app.py", 3, 2)
        .insert("app.py", 12, 4)
        .end();
    repo.commit("Work");
    repo.sh("git switch -q main && git merge -q --no-ff --no-commit topic 2>&1");
    repo.sh("sed -n 13,16p app.py >> lib.py && sed '13,16d; 4,5s/^/    /' app.py > new && mv new app.py");
    repo.commit("Merge");
    for path in &["app.py", "lib.py"] {
        repo.check(path);
    }
}

#[test]
fn a_teammates_commit_is_picked_from_fetched_notes() {
    let ada = with_topic(Repo::with_remote());
    ada.sh("git push -q origin main topic");
    let bob = ada.teammate("bob");
    bob.sh(
        "git cherry-pick origin/topic~2 && git cherry-pick -n origin/topic && git commit -qm Mine",
    );
    assert_eq!(
        [bob.prompts("HEAD~"), bob.prompts("HEAD")],
        [["one"], ["three"]]
    );
    assert_eq!(
        bob.note("HEAD")["interactions"][0]["author"],
        "ada@example.com"
    );
    bob.check("app.py");
}

#[test]
fn carry_follows_a_forges_squash_and_rebase() {
    let merges = [
        (
            "git merge -q --squash origin/topic && git commit -qm Squash",
            "HEAD",
        ),
        ("git cherry-pick main..origin/topic", "HEAD~3..HEAD"),
    ];
    for ((merge, to), is_named) in merges
        .into_iter()
        .flat_map(|merge| [(merge, true), (merge, false)])
    {
        let repo = with_topic(Repo::with_remote());
        repo.sh("git push -q origin main topic");
        repo.clone_as("forge", "")
            .sh(&format!("{merge} && git push -q"));
        repo.sh("git pull -q --ff-only");
        repo.sh(&format!(
            "git agentnote carry {}",
            if is_named {
                format!("--from topic~3..topic --to {to}")
            } else {
                String::new()
            }
        ));
        repo.check("app.py");
    }
}

#[test]
fn carry_in_a_shallow_clone_says_what_is_missing() {
    let repo = with_topic(Repo::with_remote());
    let range = format!("{}..{}", repo.rev("topic~3"), repo.rev("topic"));
    repo.sh("git push -q origin topic && git merge -q --squash topic && git -c core.hooksPath=none commit -qm Squash && git push -q --no-verify");
    let shallow = repo.clone_as("ci", "--no-local --depth 1");
    for fetch in ["true", "git fetch -q origin topic && git agentnote sync"] {
        let ran = shallow.attempt(&format!(
            "{fetch} && git agentnote carry --from {range} --to HEAD"
        ));
        assert!(
            ran.code == 1 && ran.err.contains("--unshallow"),
            "{}",
            ran.err
        );
        assert_eq!(shallow.note("HEAD"), json!(null));
    }
}

#[test]
fn carry_takes_a_commit_map_after_the_old_commits_are_gone() {
    let repo = Repo::new();
    let old = repo.agent_commit("one", "app.py", 3);
    let moved = |rev: &str, parent: &str| {
        format!(
            "$(printf '040000 tree %s\\tsub\\n' $(git rev-parse {rev}^{{tree}}) | git mktree | xargs git commit-tree -m Moved {parent})"
        )
    };
    repo.sh(&format!(
        "git reset -q --hard {}",
        moved("HEAD", &format!("-p {}", moved("HEAD~", "")))
    ));
    repo.sh(
        "git reflog expire --expire=all --all && rm -f .git/ORIG_HEAD && git gc -q --prune=now",
    );
    assert_ne!(repo.attempt(&format!("git cat-file -e {old}")).code, 0);
    repo.write(
        ".git/map",
        &format!("old new\n{old} {}\n", repo.rev("HEAD")),
    );
    repo.sh("git agentnote carry --map .git/map");
    repo.check("sub/app.py");
}
