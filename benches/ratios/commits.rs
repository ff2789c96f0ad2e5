//! What a commit and a rebase cost.

use crate::rig::{Job, Repo, compare};

const IDLE: &str = "hooks that do nothing";

fn staged(repo: &Repo) -> Job<'_> {
    repo.sh("git add -A");
    repo.job("git commit -qm Work")
}

fn by_hand(repo: &Repo, files: usize, round: usize) -> Job<'_> {
    for file in 0..files {
        _ = repo.edit(file, round);
    }
    staged(repo)
}

pub fn commit() {
    let [repo, idle, bare] = [(); 3].map(|()| Repo::new(200, 100, 300));
    let repo = &repo.enabled();
    let idle = &idle.with_idle_hooks();
    for (work, files, rounds, ends, baseline, other) in [
        ("Small recorded commit", 1, 41, true, IDLE, idle),
        ("Small recorded commit", 1, 41, true, "no hooks", &bare),
        (
            "Recorded commit of 200 files",
            200,
            7,
            true,
            "no hooks",
            &bare,
        ),
        (
            "The same, before the turn has ended",
            200,
            7,
            false,
            "no hooks",
            &bare,
        ),
    ] {
        let first: usize = repo.sh("git rev-list --count HEAD").trim().parse().unwrap();
        let recorded = |round| {
            repo.turn(0..files, first + round, ends);
            staged(repo)
        };
        compare((work, baseline), rounds, recorded, |round| {
            by_hand(other, files, first + round)
        });
        repo.assert_agent_lines(3 * files);
    }
    compare(
        ("Commit with no agent work", IDLE),
        41,
        |round| by_hand(repo, 1, round),
        |round| by_hand(idle, 1, round),
    );
}

pub fn record() {
    for files in [1_000, 10_000] {
        let repo = Repo::new(files, 100, 1).enabled();
        repo.turn(0..files, 0, true);
        repo.sh("git -c core.hooksPath=none commit -qam Work && cp .git/agentnote/ledger.json .git/ledger");
        for (threads, setting) in [
            ("", "git-agentnote"),
            (", on one thread", "env RAYON_NUM_THREADS=1 git-agentnote"),
        ] {
            let record = |_| {
                repo.sh(
                    "cp .git/ledger .git/agentnote/ledger.json && git update-ref -d refs/notes/agentnote",
                );
                repo.job(&format!("{setting} record"))
            };
            compare(
                (
                    &format!("`record` of {files} files{threads}"),
                    "`git show --stat`",
                ),
                7,
                record,
                |_| repo.job("git show --stat"),
            );
            repo.assert_agent_lines(3 * files);
        }
    }
}

pub fn rebase() {
    let repo = Repo::new(200, 100, 1).enabled();
    let idle = Repo::new(200, 100, 1).with_idle_hooks();
    for round in 0..100 {
        repo.turn(round % 10..round % 10 + 1, round, true);
        staged(&repo).run();
        idle.edit(round % 10, round);
        staged(&idle).run();
    }
    let [ours, theirs] = [&repo, &idle].map(|repo| {
        repo.sh("git branch base HEAD~100");
        // Every file that the commits change moves down a line, so no range can be copied as it is.
        let shift =
            "for file in src/part_0/file_?.py; do { echo; cat $file; } > x && mv x $file; done";
        move |_| {
            repo.sh(&format!(
                "git switch -q base && {shift} && git commit -qam Shift && git switch -q main"
            ));
            repo.job("git rebase -q base")
        }
    });
    compare(("Rebase of 100 recorded commits", IDLE), 5, ours, theirs);
    repo.assert_agent_lines(3);
}
