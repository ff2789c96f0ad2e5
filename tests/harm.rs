//! Locks, signals and lost objects. Git goes on working, and no note is lost.

#[cfg(unix)]
use std::{
    process::Stdio,
    time::{Duration, Instant},
};

#[cfg(unix)]
use crate::support::{BINARY, json, run};
use crate::support::{Repo, files_in};

/// The lock files in the git dir of `repo`, from there.
fn locks(repo: &Repo) -> Vec<String> {
    let found =
        repo.sh("cd .git && find . -name '*.lock' -not -path './agentnote/*' 2>/dev/null; true");
    found.lines().map(|lock| lock[2..].to_owned()).collect()
}

/// Runs `script` in a process group of its own, and sends that `signal` after `delay`, as Ctrl-C
/// does. Returns how long it ran.
#[cfg(unix)]
fn interrupted(repo: &Repo, script: &str, signal: Option<(&str, Duration)>) -> Duration {
    use std::os::unix::process::CommandExt;

    // The killer is started first, so that starting it is no part of the delay.
    let mut killer = repo.shell("read signal group && kill -s $signal -- -$group");
    let mut killer = killer
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut command = repo.shell(&format!("exec {script}"));
    command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let started = Instant::now();
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut order = killer.stdin.take().unwrap();
    if let Some((signal, delay)) = signal {
        std::thread::sleep(delay);
        std::io::Write::write_all(&mut order, format!("{signal} {}\n", child.id()).as_bytes())
            .unwrap();
    }
    drop(order);
    killer.wait().unwrap();
    // The hooks share the pipe, so this waits for them too.
    let ended = child.wait_with_output().unwrap();
    assert!(
        signal.is_some() || ended.status.success(),
        "{script}: {ended:?}"
    );
    started.elapsed()
}

/// `AGENTNOTE_TEST_INTERRUPTIONS=1000` makes it the long form.
#[test]
#[cfg(unix)]
fn commits_pushes_and_forgets_can_be_interrupted_at_any_point() {
    let rounds =
        std::env::var("AGENTNOTE_TEST_INTERRUPTIONS").map_or(18, |text| text.parse().unwrap());
    let mut chance = fastrand::Rng::with_seed(19);
    let repo = Repo::with_remote();
    let session = repo.session();
    let scripts = [
        "git commit -qam Work",
        "git push -q",
        "git-agentnote forget --match mistake",
    ];
    let mut spans = [None; 3];
    let mut left_by_kills = 0;
    for round in 0..rounds {
        let kind = round % 3;
        if kind == 0 {
            session.prompt("one").insert("app.py", 3, 1).end();
            repo.sh("git pack-refs --all");
        } else if kind == 2 {
            let turn = session.prompt("mistake");
            turn.write(&format!("{}.txt", round % 5), &format!("text_{round}\n"))
                .end();
            repo.commit("Other work");
        }
        let signal = ["INT", "TERM", "KILL"][chance.usize(..3)];
        // The first of each kind runs to its end, and tells how long that takes.
        let delay = spans[kind].map(|span: Duration| (signal, span.mul_f64(chance.f64())));
        let took = interrupted(&repo, scripts[kind], delay);
        spans[kind].get_or_insert(took);

        // The follower of a push is in a group of its own, and may be at work still.
        repo.sh("for try in $(seq 50); do [ -z \"$(find .git/refs/notes -name '*.lock')\" ] && break; sleep 0.02; done");
        for lock in locks(&repo) {
            assert_ne!(lock, "packed-refs.lock", "round {round}");
            if lock.starts_with("refs/notes") {
                assert_eq!(signal, "KILL", "{lock} in round {round}");
                left_by_kills += 1;
            }
        }
        // Git leaves locks of its own, and tells its user to remove them.
        repo.sh("find .git ../../remote.git -name '*.lock' -not -path '.git/agentnote/*' -delete 2>/dev/null; true");
        if kind == 0 {
            repo.sh("git reset -q && { git diff --quiet || git commit -qam Work; }");
        }
    }
    println!("{left_by_kills} locks were left by SIGKILL in {rounds} rounds");
    repo.sh("git push -q && git agentnote sync && git gc -q && git fsck --no-dangling");
    repo.check("app.py");
    repo.teammate("bob").check("app.py");
}

#[test]
fn a_note_is_written_while_packed_refs_is_locked() {
    let repo = Repo::new();
    repo.agent_commit("one", "app.py", 3);
    repo.session().prompt("two").insert("app.py", 9, 2).end();
    repo.sh("git pack-refs --all && git -c core.hooksPath=none commit -qam Work");
    repo.write(".git/packed-refs.lock", "");
    repo.sh("git agentnote record");
    assert_eq!(repo.prompts("HEAD"), ["two"]);
}

#[test]
fn doctor_names_a_stale_lock() {
    let repo = Repo::new();
    repo.sh("touch -t 202001010000 .git/packed-refs.lock");
    let ran = repo.attempt("git agentnote doctor");
    assert!(
        ran.code == 1 && ran.out.contains("packed-refs.lock"),
        "{}",
        ran.out
    );
}

#[test]
fn a_stale_lock_on_the_notes_is_removed_whether_it_is_old_or_from_the_future() {
    for date in ["202001010000", "209901010000"] {
        let repo = Repo::new();
        repo.agent_commit("one", "app.py", 3);
        repo.sh(&format!("touch -t {date} .git/refs/notes/agentnote.lock"));
        repo.agent_commit("two", "app.py", 12);
        assert_eq!(repo.prompts("HEAD"), ["two"]);
        assert_eq!(locks(&repo), [""; 0]);
    }
}

#[test]
fn a_hook_that_finds_the_store_held_leaves_its_commit_to_the_next() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    let held = std::fs::File::open(repo.root.join(".git/agentnote/lock")).unwrap();
    held.lock().unwrap();
    repo.commit("Work");
    assert_eq!(repo.sh("git for-each-ref refs/notes"), "");
    drop(held);
    repo.agent_commit("two", "app.py", 12);
    assert_eq!(repo.prompts("HEAD~"), ["one"]);
}

/// Runs `work` while the loose object that `rev` names is out of the repository.
fn without_object(repo: &Repo, rev: &str, work: impl FnOnce()) {
    let id = repo.rev(rev);
    let file = repo
        .root
        .join(format!(".git/objects/{}/{}", &id[..2], &id[2..]));
    let aside = repo.root.join(".git/aside");
    std::fs::rename(&file, &aside).unwrap();
    work();
    std::fs::rename(aside, file).unwrap();
}

#[test]
fn a_commit_whose_recording_failed_is_recorded_after_later_ones_have_spent_the_evidence() {
    let repo = Repo::new();
    repo.session().prompt("one").insert("app.py", 3, 2).end();
    repo.sh("git -c core.hooksPath=none commit -qam Work");
    without_object(&repo, "HEAD~:app.py", || {
        repo.sh("git-agentnote hook --git post-commit");
        repo.agent_commit("two", "app.py", 12);
        assert!(
            repo.attempt("git agentnote doctor")
                .out
                .contains("is tried again")
        );
    });
    repo.machine.pass_seconds(120);
    repo.agent_commit("three", "app.py", 1);
    assert_eq!(repo.prompts("HEAD~2"), ["one"]);
    assert_eq!(repo.ranges("HEAD~2", "app.py"), ["4-5"]);
}

#[test]
fn a_notes_ref_that_has_lost_an_object_is_mended_and_its_note_written_again() {
    for lost in ["", "^{tree}", ":NOTE"] {
        let repo = Repo::with_remote();
        repo.agent_commit("one", "app.py", 3);
        let commit = repo.agent_commit("two", "app.py", 12);
        let id = repo.rev(&format!(
            "refs/notes/agentnote{}",
            lost.replace("NOTE", &commit)
        ));
        repo.sh(&format!("rm -f .git/objects/{}/{}", &id[..2], &id[2..]));
        assert!(
            repo.attempt("git agentnote doctor")
                .out
                .contains("has lost objects")
        );
        repo.agent_commit("three", "app.py", 1);
        repo.sh("git fetch -q && git gc -q && git fsck --no-dangling");
        assert_eq!(repo.prompts(&commit), ["two"], "{lost}");
        repo.check("app.py");
    }
}

#[test]
fn a_ledger_that_is_lost_after_days_is_built_again() {
    let repo = Repo::new();
    let session = repo.session();
    session
        .prompt("one")
        .insert("app.py", 3, 2)
        .insert("app.py", 9, 2)
        .end();
    session.prompt("two").insert("app.py", 1, 2).end();
    repo.machine.pass_seconds(3 * 24 * 60 * 60);
    repo.write("other.txt", "by hand\n");
    repo.sh("git add other.txt && git commit -qm Other && rm .git/agentnote/ledger.json");
    repo.commit("Work");
    repo.check("app.py");
}

#[test]
#[cfg(unix)]
fn a_prompt_that_a_full_disk_refused_is_reported() {
    let repo = Repo::new();
    let turn = repo.session().unseen_prompt("one");
    let payload = turn
        .payload("UserPromptSubmit", json!({"prompt": "one"}))
        .to_string();
    let mut full = repo.shell(&format!("ulimit -f 0; exec '{BINARY}' hook --agent claude"));
    assert_eq!(run(&mut full, payload.as_bytes()).code, 0);
    assert!(repo.errors()[0].contains("disk was probably full"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_payload_of_many_small_values_takes_little_more_memory_than_its_size() {
    const MIB: usize = 8;
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    let mut call = json!({"tool_response": "HUGE", "tool_name": "Write", "tool_use_id": "call"});
    call["tool_input"] = json!({"file_path": repo.root.join("app.py")});
    turn.send("PreToolUse", call.clone());
    repo.splice("app.py", 3, 0, &turn.lines(2));
    let huge = format!("[{}0]", r#"{"a":1},"#.repeat(MIB << 17));
    let payload = turn
        .payload("PostToolUse", call)
        .to_string()
        .replace("\"HUGE\"", &huge);
    let script = format!(
        "ulimit -d {}; exec '{BINARY}' hook --agent claude",
        5 * MIB * 1024
    );
    run(&mut repo.shell(&script), payload.as_bytes()).ok();
    repo.commit("Work");
    repo.check("app.py");
}

fn store_size(repo: &Repo) -> usize {
    files_in(&repo.root.join(".git/agentnote"))
        .values()
        .map(Vec::len)
        .sum()
}

#[test]
fn the_versions_of_a_large_file_share_their_space() {
    let repo = Repo::new();
    let text = crate::support::lines("me", 12_000);
    repo.write("large.py", &text);
    repo.commit("Large");
    let turn = repo.session().prompt("one");
    for edit in 0..10 {
        turn.insert("large.py", edit * 1_000, 1);
    }
    assert!(
        store_size(&repo) < 3 * text.len(),
        "{} for {}",
        store_size(&repo),
        text.len()
    );
    repo.commit("Work");
    repo.check("large.py");
}

#[test]
fn forget_reaches_a_text_in_a_large_snapshot() {
    let repo = Repo::new();
    let text = crate::support::lines("me", 12_000);
    let turn = repo.session().prompt("one mentions swordfish99");
    turn.write("large.py", &format!("{text}swordfish99\n{text}"))
        .end();
    repo.sh("git agentnote forget --match swordfish99");
    assert!(!crate::support::any_file_holds(
        &repo.root.join(".git/agentnote"),
        "swordfish99"
    ));
}

#[test]
fn large_untracked_files_are_not_copied_for_a_command() {
    let repo = Repo::new();
    repo.write("server.log", &crate::support::lines("me", 100_000));
    repo.session()
        .prompt("one")
        .shell("sh -c true; make --version || true")
        .end();
    assert!(store_size(&repo) < 100_000);
}
