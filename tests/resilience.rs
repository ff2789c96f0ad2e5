//! Kills, locks, races and sizes. The repository stays sound, no written note is lost, and the next
//! command works.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::support::{BINARY, Repo, json, lines};

#[test]
fn hooks_and_record_can_be_killed_at_any_point() {
    const ROUNDS: u32 = 24;
    let repo = Repo::new();
    let session = repo.session();
    let start = |args: &[&str], input: &str| {
        let mut child = repo
            .machine
            .command(&repo.root, BINARY)
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        child
    };
    // The first round runs to its end, and the kills of the others are spread over the time that it
    // took.
    let mut spans = [Duration::ZERO; 2];
    for round in 0..ROUNDS {
        let turn = session.prompt("one");
        let doomed = json!({"tool_name": "Write", "tool_input": {"file_path": "other.txt", "content": lines("one", 9)}});
        turn.insert("app.py", 3, 1);
        repo.sh("git -c core.hooksPath=none commit -qam Work");
        let victims = [
            (
                &["hook", "--agent", "claude"][..],
                turn.payload("PostToolUse", doomed).to_string(),
            ),
            (&["record"], String::new()),
        ];
        for ((args, input), span) in victims.into_iter().zip(&mut spans) {
            let started = Instant::now();
            let mut child = start(args, &input);
            if round > 0 {
                std::thread::sleep(*span * round / ROUNDS);
                child.kill().unwrap();
            }
            child.wait().unwrap();
            *span = if round == 0 { started.elapsed() } else { *span };
        }
    }
    repo.sh("git agentnote record && git fsck");
    repo.check("app.py");
}

#[test]
fn gc_can_run_meanwhile() {
    let repo = Repo::new();
    std::thread::scope(|scope| {
        let work = scope.spawn(|| {
            for _ in 0..8 {
                repo.session().prompt("one").insert("app.py", 3, 1).end();
                // Git itself may find a ref locked by the packing.
                repo.sh("until git commit -qam Work; do [ $((n += 1)) -lt 9 ] || exit; done");
            }
        });
        while !work.is_finished() {
            repo.attempt("git gc -q");
        }
    });
    repo.sh("git agentnote record && git fsck");
    repo.check("app.py");
}

/// `git gc` removes the empty folders below `objects`, also one that a writer has just made for its
/// object.
#[test]
fn a_folder_of_objects_can_go_as_soon_as_it_is_made() {
    let repo = Repo::new();
    let done = AtomicBool::new(false);
    let folders: Vec<_> = (0..=u8::MAX)
        .map(|n| repo.root.join(format!(".git/objects/{n:02x}")))
        .collect();
    for _ in 0..12 {
        repo.session().prompt("one").insert("app.py", 3, 1).end();
        repo.sh("git -c core.hooksPath=none commit -qam Work && git repack -dq");
        done.store(false, Ordering::Relaxed);
        let recorded = std::thread::scope(|scope| {
            scope.spawn(|| {
                for folder in folders
                    .iter()
                    .cycle()
                    .take_while(|_| !done.load(Ordering::Relaxed))
                {
                    _ = std::fs::remove_dir(folder);
                }
            });
            let recorded = repo.attempt("git agentnote record");
            done.store(true, Ordering::Relaxed);
            recorded
        });
        recorded.ok();
    }
    repo.sh("git fsck");
    repo.check("app.py");
}

#[test]
fn thirty_two_sessions_work_at_once_in_four_work_trees() {
    let repo = Repo::new();
    repo.sh("for n in 0 1 2 3; do git worktree add -q ../tree$n; done");
    let trees = [0, 1, 2, 3].map(|number| repo.at(&format!("../tree{number}")));
    std::thread::scope(|scope| {
        for tree in &trees {
            scope.spawn(move || {
                std::thread::scope(|scope| {
                    for number in 0..8 {
                        let path = format!("{number}.py");
                        scope.spawn(move || {
                            tree.session()
                                .prompt(&format!("task{number}"))
                                .insert(&path, 0, 2)
                                .end();
                        });
                    }
                });
                tree.commit("Work");
            });
        }
    });
    repo.sh("git fsck");
    for tree in &trees {
        for number in 0..8 {
            tree.check(&format!("{number}.py"));
        }
    }
}

/// Runs `script` with a cap on memory, and on processor time that quadratic work would be far over.
#[cfg(target_os = "linux")]
fn capped(repo: &Repo, script: &str, input: &[u8]) {
    crate::support::run(
        &mut repo.shell(&format!("ulimit -d 1000000 && ulimit -t 100 && {script}")),
        input,
    )
    .ok();
}

#[test]
#[cfg(target_os = "linux")]
fn past_a_limit_there_is_a_clear_refusal_and_nothing_else_is_lost() {
    let repo = Repo::new();
    let turn = repo.session().prompt("one");
    turn.insert("app.py", 3, 2);
    turn.call("Write", json!({"file_path": "huge.txt"}), || {
        repo.write("huge.txt", &"text\n".repeat(3_400_000));
    });
    capped(
        &repo,
        "git-agentnote hook --agent claude",
        &vec![b' '; (64 << 20) + 1],
    );
    capped(
        &repo,
        "git-agentnote hook --agent claude",
        format!("{}{}", "[".repeat(129), "]".repeat(129)).as_bytes(),
    );
    capped(&repo, "git add -A && git commit -qm Work", b"");
    assert_eq!(
        (
            repo.ranges("HEAD", "app.py"),
            &repo.note("HEAD")["files"][1]
        ),
        (
            vec!["4-5".to_owned()],
            &json!({"path": "huge.txt", "by_ai": true})
        )
    );
    assert!(
        matches!(&repo.errors()[..], [size, depth] if size.contains("over 64 MiB") && depth.contains("128 deep or more"))
    );

    repo.write(
        ".git/note",
        &format!("{{\"v\": 1, \"session_id\": \"{}\"}}", "x".repeat(32 << 20)),
    );
    repo.sh("git notes --ref=agentnote add -C $(git hash-object -w .git/note) HEAD~");
    assert!(repo.sh("git agentnote log").contains("over 32 MiB"));
}

#[test]
#[cfg(target_os = "linux")]
fn one_huge_line_and_a_million_identical_ones_are_matched() {
    for (text, expected) in [
        ("same line\n".repeat(1_000_000), "1000003-1000003"),
        ("word ".repeat(1_000_000) + "\n", "4-4"),
    ] {
        let repo = Repo::new();
        repo.write("big.txt", &text);
        repo.commit("Big");
        let edited = format!("{}{text}{}", lines("one", 1), lines("one", 1));
        repo.session()
            .prompt("one")
            .call("Write", json!({"file_path": "big.txt"}), || {
                repo.write("big.txt", &edited);
            });
        repo.write("big.txt", &(lines("me", 1) + &edited));
        capped(
            &repo,
            "git -c agentnote.trailer=false commit -qam Work",
            b"",
        );
        assert_eq!(repo.ranges("HEAD", "big.txt"), ["2-2", expected]);
    }
}
