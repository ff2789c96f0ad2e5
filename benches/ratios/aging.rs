//! What a clone costs after weeks of use, each time beside a younger one.

use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::reading::{add_notes, busiest_files};
use crate::rig::{FORGET_BLAMES, Job, Repo, compare, line, path};

const ROUNDS: usize = 21;
const CLEAN: &str = "the same in a clean clone";

/// A person's commit of one line in `file`, and of nothing else.
fn one_line(repo: &Repo, file: usize, round: usize) -> Job<'_> {
    let script = format!("echo 'by_hand = {round}' >> {0} && git add {0}", path(file));
    repo.sh(&script);
    repo.job("git commit -qm Work")
}

/// The first commit after much work is not timed. It is the one that sets the evidence aside.
fn compare_commits(work: &str, busy: &Repo, clean: &Repo) {
    for repo in [busy, clean] {
        one_line(repo, 0, 0).run();
    }
    compare(
        (&format!("A one-line commit {work}"), CLEAN),
        ROUNDS,
        |round| one_line(busy, 0, round + 1),
        |round| one_line(clean, 0, round + 1),
    );
}

pub fn waiting() {
    let [busy, clean] = [(); 2].map(|()| Repo::new(5_001, 20, 1).enabled());
    busy.turn(1..5_001, 0, true);
    // Git itself takes longer where files are dirty.
    for file in 1..5_001 {
        clean.edit(file, 0);
    }
    compare_commits("while 5,000 agent files wait", &busy, &clean);

    let clean = Repo::new(40, 100, 1).enabled();
    for (which, files) in [("another file", 1..40), ("the same file", 0..1)] {
        let busy = Repo::new(40, 100, 1).enabled();
        for (number, file) in files.cycle().take(300).enumerate() {
            edit_in_removed_worktree(&busy, number, file);
        }
        let work = format!("after 300 work trees, each with an edit of {which}, were removed");
        compare_commits(&work, &busy, &clean);
    }

    let [busy, clean] = [(); 2].map(|()| Repo::new(2, 12_000, 1).enabled());
    edit_often(&busy, |lines, at| drop(lines.remove(at)));
    compare_commits("after 500 deletions in one large dirty file", &busy, &clean);
}

fn edit_in_removed_worktree(repo: &Repo, number: usize, file: usize) {
    repo.sh(&format!("git worktree add -q --detach ../tree{number}"));
    let root = repo.root.with_file_name(format!("tree{number}"));
    let edited = root.join(path(file));
    let before = std::fs::read_to_string(&edited).unwrap();
    std::fs::write(&edited, before.clone() + &line(800_000_000 + number)).unwrap();
    for mut event in [
        json!({"event": "prompt", "text": "Add a check"}),
        json!({"event": "edit", "path": edited, "before": before}),
        json!({"event": "reply", "text": "Done."}),
    ] {
        event["cwd"] = json!(root);
        send(repo, &format!("tree{number}"), event).run();
    }
    repo.sh(&format!("git worktree remove --force ../tree{number}"));
}

fn send<'a>(repo: &'a Repo, session: &str, mut event: serde_json::Value) -> Job<'a> {
    event["v"] = json!(1);
    event["session_id"] = json!(session);
    repo.job("git-agentnote hook --agent generic").input(&event)
}

/// One turn makes `change` at 500 places of the second file, one edit each.
fn edit_often(repo: &Repo, change: impl Fn(&mut Vec<String>, usize)) {
    let file = repo.root.join(path(1));
    let text = std::fs::read_to_string(&file).unwrap();
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    send(
        repo,
        "often",
        json!({"event": "prompt", "text": "Tidy the file"}),
    )
    .run();
    for edit in 0..500 {
        send(repo, "often", json!({"event": "before_edit", "path": file})).run();
        change(&mut lines, edit * 7_919 % 11_000);
        std::fs::write(&file, lines.concat()).unwrap();
        send(repo, "often", json!({"event": "edit", "path": file})).run();
    }
    send(repo, "often", json!({"event": "reply", "text": "Done."})).run();
}

pub fn disk() {
    let repo = Repo::new(2, 12_000, 1).enabled();
    edit_often(&repo, |lines, at| lines.insert(at, line(700_000_000 + at)));
    let size = std::fs::metadata(repo.root.join(path(1))).unwrap().len();
    print_disk(
        &format!("500 edits of a file of {} KB", size / 1_000),
        &repo,
    );

    for command in ["ls", "make"] {
        let repo = Repo::new(20, 100, 1).enabled();
        repo.sh(
            "for n in $(seq 20); do yes \"log $n of a server\" | head -c 14600000 > $n.log; done",
        );
        send(&repo, "logs", json!({"event": "prompt", "text": "Look"})).run();
        for event in ["before_shell", "shell"] {
            send(&repo, "logs", json!({"event": event, "command": command})).run();
        }
        print_disk(
            &format!("one `{command}` beside 292 MB of untracked logs"),
            &repo,
        );
    }

    let repo = Repo::new(1, 10, 1).enabled();
    send(
        &repo,
        "many",
        json!({"event": "prompt", "text": "Generate the files"}),
    )
    .run();
    for file in 1..=15_000 {
        let new = repo.root.join(path(file));
        std::fs::create_dir_all(new.parent().unwrap()).unwrap();
        let text: String = (0..5).map(|at| line(file * 5 + at)).collect();
        std::fs::write(&new, text).unwrap();
        send(
            &repo,
            "many",
            json!({"event": "edit", "path": new, "before": ""}),
        )
        .run();
    }
    send(&repo, "many", json!({"event": "reply", "text": "Done."})).run();
    repo.sh("git add -A");
    let peak = repo.job("git commit -qm Work").peak();
    println!("| Memory of a commit of 15,000 small new files | | | | {peak} |");
    repo.assert_agent_lines(75_000);
}

fn print_disk(work: &str, repo: &Repo) {
    let used = repo.sh("du -sk .git/agentnote | cut -f1");
    let megabytes = used.trim().parse::<f64>().unwrap() / 1024.0;
    println!("| Disk for {work} | | | | {megabytes:.1} MB |");
}

/// A clone with `count` sessions of the last weeks. Each made one commit.
fn with_sessions(count: usize) -> Repo {
    let repo = Repo::new(20, 10, 1).enabled();
    for number in 0..count {
        let session = format!("{:08x}-session", number.wrapping_mul(0x9e37_79b9) as u32);
        let file = repo.root.join(path(number % 20));
        let before = std::fs::read_to_string(&file).unwrap();
        std::fs::write(&file, line(600_000_000 + number)).unwrap();
        send(
            &repo,
            &session,
            json!({"event": "prompt", "text": "Change the value"}),
        )
        .run();
        send(
            &repo,
            &session,
            json!({"event": "edit", "path": file, "before": before}),
        )
        .run();
        send(&repo, &session, json!({"event": "reply", "text": "Done."})).run();
        repo.job("git commit -qam Work").run();
    }
    repo.sh("git gc -q");
    make_older(&repo.root.join(".git/agentnote/journals"));
    repo
}

/// Makes the files in `folder` two days old, so that their sessions are not live.
fn make_older(folder: &Path) {
    let earlier = SystemTime::now() - Duration::from_secs(2 * 24 * 60 * 60);
    for entry in std::fs::read_dir(folder).unwrap() {
        let file = std::fs::File::options()
            .write(true)
            .open(entry.unwrap().path());
        file.unwrap().set_modified(earlier).unwrap();
    }
}

pub fn sessions() {
    const FEWER: &str = "the same with 300";
    let repos = [3_000, 300].map(with_sessions);
    let [old, young] = repos.each_ref().map(|repo| {
        move |round| {
            repo.turn(0..1, round, true);
            repo.job("git commit -qam Work")
        }
    });
    compare(("A commit with 3,000 sessions", FEWER), ROUNDS, old, young);
    let [old, young] = repos.each_ref().map(|repo| {
        move |round| {
            repo.turn(0..1, ROUNDS + 1 + round, false);
            repo.hook("Stop", json!({"last_assistant_message": "Done."}))
        }
    });
    compare(
        ("A turn's end with 3,000 sessions", FEWER),
        ROUNDS,
        old,
        young,
    );
    for (work, script) in [
        ("`status` with 3,000 sessions", "git-agentnote status"),
        (
            "The first screen of `session`",
            "git-agentnote session | head -50",
        ),
    ] {
        let [old, young] = repos.each_ref().map(|repo| move |_| repo.shell(script));
        compare((work, FEWER), 9, old, young);
    }
}

pub fn shared_prompts() {
    let repos = [9_000, 900].map(|count| {
        let repo = Repo::new(20, 10, count);
        add_notes(&repo, count);
        repo.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git");
        let repo = repo.enabled();
        repo.sh("git config agentnote.share prompts && git push -q --no-verify -u origin main");
        repo.sh("git agentnote sync && git gc -q");
        repo
    });
    let [old, young] = repos.each_ref().map(|repo| {
        move |round| {
            // The follower of the last push must be done before the next is timed.
            repo.sh("git agentnote sync");
            repo.turn(0..1, round, true);
            repo.sh("git commit -qam Work");
            repo.job("git push -q").after("sleep 0.5")
        }
    });
    let work = "A push with `share = \"prompts\"` and 9,000 notes";
    compare((work, "the same with 900"), 9, old, young);
}

pub fn surviving() {
    const STATS: &str = "git-agentnote stats --surviving";
    let repo = Repo::real().unwrap_or_else(|| Repo::new(20, 400, 9_000));
    add_notes(&repo, 9_000);
    repo.sh(STATS);
    // The file that changes most often is the dearest to blame again.
    let busiest = shell_words::quote(&busiest_files(&repo)[0]).into_owned();
    let one_commit = &format!("date +%N >> {busiest} && git commit -qam Work");
    compare(
        (
            "`stats --surviving` at 9,000 notes, again after one commit",
            "the first time",
        ),
        1,
        |_| repo.job(STATS).after(one_commit),
        |_| repo.job(STATS).after(FORGET_BLAMES),
    );
}
