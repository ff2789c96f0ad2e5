//! What the commands that read notes print.

use crate::support::{Repo, Value, json, lines};

fn two_commits() -> Repo {
    let repo = Repo::new();
    repo.sh("git config agentnote.talk all");
    let session = repo.session();
    session.prompt("plan 再試行").reply("We could retry.");
    session
        .prompt("one =1+1")
        .insert("src/net.py", 0, 4)
        .splice("src/net.py", 0, 1, "")
        .reply("=SUM(A1)");
    repo.insert("app.py", 0, 1);
    repo.commit("Retry");
    repo.splice("src/net.py", 0, 1, &lines("me", 4));
    repo.commit("Tune");
    repo
}

#[test]
fn the_demo_answers_its_own_questions() {
    let repo = Repo::folder();
    let tour = repo.sh("git agentnote demo here");
    let answers = repo.sh(&tour
        .lines()
        .filter(|line| line.starts_with("  "))
        .collect::<Vec<_>>()
        .join(" \n"));
    assert!(
        answers.contains("> Retry uploads that fail with a 503")
            && answers.contains("The talk that led there"),
        "{answers}"
    );
    assert_eq!(repo.attempt("git agentnote demo here").code, 1);
}

#[test]
fn blame_why_has_the_promised_shape() {
    let repo = two_commits();
    let note = repo.note("HEAD~");
    let commit = repo.rev("HEAD~");
    let turn = |at: usize, prompt: &str, response: &str| {
        let id = &note["interactions"][at]["id"];
        let session = &note["session_id"];
        json!({"id": id, "prompt": prompt, "response": response, "agent": "claude", "session_id": session, "model": "model-1", "contexts": [], "decisions": [], "ended_early": null, "commands": []})
    };
    let expected = json!({"path": "src/net.py", "ranges": [
        {"start": 4, "end": 4, "commit": repo.rev("HEAD"), "via": null, "moved_by": null, "command": null, "by_ai": null, "evidence": "none", "reason": null, "interactions": [], "later_talk": []},
        {"start": 5, "end": 6, "commit": commit, "via": null, "moved_by": null, "command": null, "by_ai": true, "evidence": "line", "reason": "one =1+1", "later_talk": [],
         "interactions": [turn(1, "one =1+1", "=SUM(A1)"), turn(0, "plan 再試行",  "We could retry.")]},
    ]});
    for args in [
        "why src/net.py:4-9",
        "-C src blame-why net.py#L4-L6",
        "blame -L4,+3 src/net.py",
        "why https://example.com/o/r/blob/main/src/net.py#L4-L6",
    ] {
        assert_eq!(repo.json(args), expected, "{args}");
    }
    assert_eq!(repo.json("why app.py:1")["ranges"][0]["by_ai"], false);
    assert_eq!(
        repo.json("why src/net.py:1 --rev=HEAD~")["ranges"][0]["by_ai"],
        true
    );
    let buffer: Value = serde_json::from_str(
        &repo.sh("tail -n 1 src/net.py | git agentnote blame src/net.py:1 --contents - --json"),
    )
    .unwrap();
    assert_eq!(buffer["ranges"][0]["commit"], commit);
}

#[test]
fn blame_agrees_with_git_through_merges_renames_and_ignored_revisions() {
    let repo = Repo::new();
    repo.sh("git switch -qc side");
    repo.agent_commit("one", "app.py", 3);
    repo.sh("git switch -q main && mkdir a && git mv app.py a/b.py");
    repo.insert("a/b.py", 15, 2);
    repo.commit("Rename");
    repo.sh("git merge -q --no-edit side");
    repo.splice(
        "a/b.py",
        9,
        1,
        &repo
            .read("a/b.py")
            .lines()
            .nth(9)
            .map(|line| format!("{line} # noqa\n"))
            .unwrap(),
    );
    let ignored = repo.commit("Noise");
    for setting in [
        "true".to_owned(),
        format!(
            "echo '{ignored} # noise' > .git/revs && git config blame.ignoreRevsFile .git/revs"
        ),
    ] {
        repo.sh(&setting);
        let ids = |command: &str| {
            repo.sh(command)
                .lines()
                .map(|line| line[..7].to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            ids("git agentnote blame a/b.py"),
            ids("git blame --root a/b.py")
        );
    }
}

#[test]
fn log_counts_and_filters() {
    let repo = two_commits();
    let subjects = |args: &str| -> Vec<String> {
        let log: Value =
            serde_json::from_str(&repo.sh(&format!("git agentnote log --json {args}"))).unwrap();
        log["commits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["subject"].as_str().unwrap().to_owned())
            .collect()
    };
    for args in [
        "2",
        "-2",
        "-n2",
        "HEAD~2..",
        "HEAD ^HEAD~2",
        "-- src",
        "-- '*net.py'",
    ] {
        assert_eq!(subjects(args), ["Tune", "Retry"], "{args}");
    }
    for args in [
        "--agent claude",
        "--grep 再試",
        "--grep=could",
        "1 -- app.py",
    ] {
        assert_eq!(subjects(args), ["Retry"], "{args}");
    }
    assert_eq!(
        (
            subjects("--since '1 day ago'").len(),
            subjects("--since 2090-01-01").len()
        ),
        (4, 0)
    );
    assert!(
        repo.sh("git agentnote log")
            .lines()
            .nth(1)
            .unwrap()
            .ends_with("████░  75%  2 prompts  claude")
    );
}

#[test]
fn show_puts_each_prompt_above_its_lines() {
    let shown = two_commits().sh("git agentnote show --diff HEAD~");
    let parts = [
        "75%  3 of 4 added lines",
        "20 in, 10 out",
        "> plan 再試行",
        "> one",
        "1 +one_",
        "No prompt",
        "1 +me_",
    ];
    assert!(
        parts.map(|part| shown.find(part).unwrap()).is_sorted(),
        "{shown}"
    );
}

#[test]
fn session_lists_commits_prompts_and_how_to_resume() {
    let repo = two_commits();
    repo.sh("git rebase -q --force-rebase --ignore-date HEAD~2");
    let id = repo.json("session")["sessions"][0]["session_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let session = repo.json(&format!("session {}", &id[..6]));
    assert_eq!(
        json!([session["commits"], session["prompts"], session["resume"]]),
        json!([[repo.rev("HEAD~")], 2, format!("claude --resume {id}")])
    );
}

#[test]
fn a_sessions_commits_of_one_second_are_in_the_order_of_history() {
    let repo = Repo::new();
    let session = repo.session();
    let mut commits = Vec::new();
    for number in 0..5 {
        session
            .prompt(&format!("step{number}"))
            .insert("app.py", 0, 1)
            .end();
        repo.sh("export GIT_COMMITTER_DATE='2040-01-01 12:00'; git commit -qam Agent && git commit -q --allow-empty -m Own");
        commits.push(repo.rev("HEAD~"));
    }
    assert_eq!(
        repo.json("session")["sessions"][0]["commits"],
        json!(commits)
    );
}

#[test]
fn a_merge_of_one_second_keeps_parents_first() {
    let repo = Repo::new();
    let session = repo.session();
    let date = "export GIT_COMMITTER_DATE='2040-01-01 12:00'";
    repo.insert("lib.py", 0, 50);
    repo.sh(&format!("{date}; git commit -qam Base && git tag base"));
    for (prompt, then) in [
        ("one", "git switch -qc topic"),
        ("two", "git commit -q --allow-empty -m three"),
    ] {
        session.prompt(prompt).insert("app.py", 0, 1).end();
        repo.sh(&format!("{date}; git commit -qam {prompt} && {then}"));
    }
    repo.sh(&format!(
        "{date}; git switch -q main && git merge -q --no-ff -m Merge topic"
    ));
    assert_eq!(repo.json("stats")["total"]["total_added"], 2);
    let report = repo.json("pr base");
    let listed = report["commits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|commit| &commit["message"]);
    assert_eq!(listed.take(3).collect::<Vec<_>>(), ["one", "two", "three"]);
}

#[test]
fn an_empty_answer_says_what_to_do() {
    let repo = Repo::new();
    let empty = Repo::folder();
    empty.sh("git init -q && mkdir src");
    for (repo, command, said) in [
        (&repo, "pr main", "name another base"),
        (&repo, "init --action --no-action", "contradict"),
        (&empty, "show", "no commits yet"),
        (&empty, "why src", "src is a folder"),
    ] {
        assert!(
            repo.attempt(&format!("git agentnote {command}"))
                .err
                .contains(said),
            "{command}"
        );
    }
}

#[test]
fn stats_add_up_by_every_key() {
    let repo = two_commits();
    let usage = json!({"input": 20, "output": 10, "cache_read": 200, "cache_write": 0});
    let total = json!({"commits": 2, "total_added": 8, "ai_added": 3, "unsure": 0, "carried": 0, "ai_ratio": 38, "written": 4, "committed": 3, "accepted_ratio": 75, "surviving": 2, "usage": usage, "cost": null, "unpriced_tokens": 230});
    assert_eq!(repo.json("stats --surviving")["total"], total);
    for (by, key, added) in [
        ("agent", "claude", 8),
        ("model", "model-1", 8),
        ("author", "ada", 8),
        ("path", "src/", 7),
    ] {
        let row = repo.json(&format!("stats --surviving --by {by}"))["rows"][0].take();
        assert_eq!(
            json!([
                row["key"],
                row["ai_added"],
                row["total_added"],
                row["surviving"]
            ]),
            json!([key, 3, added, 2])
        );
    }
    assert_eq!(
        repo.json("stats --by month")["rows"][0]["key"],
        repo.sh("git log -1 --format=%ad --date=format:%Y-%m HEAD~")
            .trim()
    );
}

#[test]
fn exports_are_well_formed_and_start_no_formula() {
    let repo = two_commits();
    let printed = repo.sh("git agentnote export --format csv");
    let rows: Vec<csv::StringRecord> = csv::Reader::from_reader(printed.as_bytes())
        .records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        [&rows[1][10], &rows[1][15], &rows[1][16]],
        ["3", "one =1+1", "'=SUM(A1)"]
    );
    let line = |format: &str| {
        serde_json::from_str::<Value>(&repo.sh(&format!("git agentnote export --format {format}")))
            .unwrap()
    };
    assert_eq!(line("jsonl"), repo.json("show HEAD~"));
    let conversation = json!({"contributor": {"type": "ai", "model_id": "model-1"}, "ranges": [{"start_line": 1, "end_line": 3}]});
    assert_eq!(
        line("agent-trace")["files"],
        json!([{"path": "src/net.py", "conversations": [conversation]}])
    );
}

#[test]
fn a_mistake_gets_a_next_step() {
    let repo = two_commits();
    for (args, code, hint) in [
        ("stauts", 2, "did you mean `stats` or `status`?"),
        ("blame-wy app.py", 2, "did you mean `blame-why`?"),
        ("frobnicate", 2, "see `git agentnote -h`"),
        ("log --frobnicate", 2, "see `git agentnote log -h`"),
        (
            "memory add --force x",
            2,
            "see `git agentnote memory add -h`",
        ),
        ("logbook chek", 2, "did you mean `check`?"),
        ("version", 2, "did you mean `--version`?"),
        ("why app.py:abc", 1, "a function is found by the line"),
    ] {
        let ran = repo.attempt(&format!("git agentnote {args}"));
        assert!(
            ran.code == code && ran.err.contains(&format!("\nhint: {hint}")),
            "{args}: {}",
            ran.err
        );
    }
}

#[test]
fn colour_follows_gits_setting_and_no_color() {
    const ESCAPE: char = '\u{1b}';
    let repo = two_commits();
    let forced = repo.sh("git -c color.ui=always agentnote log");
    assert!(forced.contains(ESCAPE));
    let refused = repo.sh("GIT_PAGER_IN_USE=1 NO_COLOR=1 git agentnote log");
    assert!(!refused.contains(ESCAPE));
}

#[test]
fn git_dir_names_the_repository() {
    let repo = two_commits();
    let from_outside = repo.sh("cd .. && GIT_DIR=project/.git git agentnote log");
    assert_eq!(from_outside, repo.sh("git agentnote log"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let repo = two_commits();
    let (closed, pipe) = std::io::pipe().unwrap();
    drop(closed);
    let ended = repo
        .shell("git-agentnote log")
        .stdout(pipe)
        .output()
        .unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}

#[test]
fn people_have_the_names_of_the_mailmap() {
    let repo = two_commits();
    let entry = repo.sh("git log -1 --format='Ada Lovelace <%ae>'");
    repo.write(".mailmap", &entry);
    let stats = repo.json("stats --by author");
    assert_eq!(stats["rows"][0]["key"], "Ada Lovelace");
}

#[test]
fn status_names_a_settings_file_that_cannot_be_read() {
    let repo = Repo::new();
    repo.write(".agentnote.toml", "share = ");
    let status = repo.attempt("git agentnote status");
    assert!(status.err.contains(".agentnote.toml"));
}

#[test]
fn help_is_asked_for_as_from_git() {
    let repo = Repo::folder();
    for args in [
        "",
        "-h",
        "help",
        "help why",
        "log -h",
        "commit -h",
        "hook -h",
    ] {
        let help = repo.sh(&format!("git-agentnote {args}"));
        assert!(help.starts_with("Usage: git agentnote"), "{args}");
    }
}

#[test]
fn hooks_and_readers_start_no_git() {
    let repo = two_commits();
    repo.session().prompt("two").insert("app.py", 3, 2).end();
    repo.sh("git -c core.hooksPath=none commit -qam Work");
    repo.script("../spy/git", "#!/bin/sh\necho \"$@\" >> ~/started\n");
    let turn = repo.session().unseen_prompt("three");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "git checkout main"}});
    repo.write(
        "../pre",
        &turn.payload("PreToolUse", call.clone()).to_string(),
    );
    repo.write("../post", &turn.payload("PostToolUse", call).to_string());
    let commands = [
        "hook --agent claude < ../pre",
        "hook --agent claude < ../post",
        "record",
        "show",
        "log -- app.py",
        "why app.py",
        "blame app.py",
    ];
    for args in &commands {
        _ = repo.sh(&format!("PATH=~/spy:$PATH git-agentnote {args}"));
    }
    assert_eq!(
        (repo.read("../started"), repo.prompts("HEAD")),
        (String::new(), vec!["two".to_owned()])
    );
}
