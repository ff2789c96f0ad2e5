//! What the dashboard, `usage` and memory cost at large sizes.

use std::fmt::Write as _;
use std::io::Write as _;

use serde_json::json;

use crate::rig::{Repo, compare};

/// Words whose frequencies fall off as those of a language do. The same `seed` gives the same text.
fn text(seed: usize, words: usize) -> String {
    let mut state = seed as u64;
    let word = |_| {
        state = state
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29);
        let mut rank = 20_000f64.powf((state >> 11) as f64 / (1u64 << 53) as f64) as usize;
        let syllables = std::iter::from_fn(|| {
            let digit = (rank > 0).then_some(rank % 40)?;
            rank /= 40;
            Some([b"bdfkmptz"[digit % 8] as char, b"aeiou"[digit / 8] as char])
        });
        syllables.flatten().collect::<String>()
    };
    (0..words).map(word).collect::<Vec<_>>().join(" ")
}

/// A repository whose commits each have a note of `turns` turns. Embedding is slow, so 2,000 texts
/// are all there are.
fn noted(commits: usize, turns: usize) -> Repo {
    let repo = Repo::new(20, 40, commits);
    let mut stream =
        "commit refs/notes/agentnote\ncommitter Ada <ada@example.com> 1 +0000\ndata 0\n".to_owned();
    for (number, commit) in repo
        .sh(&format!("git rev-list -{commits} HEAD"))
        .lines()
        .enumerate()
    {
        let path = crate::rig::path((commits - number) % 20);
        let turn = |id: usize| json!({"id": format!("{id:016x}"), "prompt": text(id % 2_000, 20), "response": text(id % 2_000 + 9_999, 60), "files_touched": [path]});
        let interactions: Vec<_> = (number * turns..(number + 1) * turns).map(turn).collect();
        let files = json!([{"path": path, "by_ai": true, "added": 1, "ranges": [{"start": 2, "end": 2, "interaction": interactions[0]["id"]}]}]);
        let attribution =
            json!({"ai_ratio": 100, "method": "line", "lines": {"ai_added": 1, "total_added": 1}});
        let note = json!({"v": 1, "session_id": (number / 10).to_string(), "interactions": interactions, "files": files, "attribution": attribution}).to_string();
        writeln!(stream, "N inline {commit}\ndata {}\n{note}", note.len()).unwrap();
    }
    repo.job("git fast-import --quiet").input(&stream).run();
    repo
}

pub fn dashboard() {
    let repos = [1_000, 10_000, 20_000].map(|commits| noted(commits, 2));
    // A workflow builds it in a new clone, with no cache and no earlier site.
    let build = |at: usize| {
        let job = repos[at].job("git-agentnote dashboard --out ../site");
        job.after("rm -rf .git/agentnote ../site")
    };
    compare(
        ("`dashboard --out`, 1,000 commits", "`git log -p`"),
        3,
        |_| build(0),
        |_| repos[0].job("git log -p"),
    );
    compare(
        ("`dashboard --out`, 10,000 commits", "the same with 1,000"),
        3,
        |_| build(1),
        |_| build(0),
    );
    compare(
        ("`dashboard --out`, 20,000 commits", "the same with 10,000"),
        1,
        |_| build(2),
        |_| build(1),
    );
    let first = repos[1]
        .sh("cd ../site && cat *.* data/index.js data/period/all.js | wc -c")
        .trim()
        .parse::<usize>()
        .unwrap();
    println!(
        "| The dashboard's first view, 10,000 commits | | | {} KB | |",
        first / 1_000
    );
}

/// `AGENTNOTE_BENCH_CCUSAGE` may name the ccusage program, whose totals must then be ours.
pub fn usage() {
    let repo = Repo::new(1, 2, 0);
    let folder = repo.transcript().with_file_name("");
    let long = text(1, 20_000).replace(" ba ", "\n\t\"ba\" ");
    std::fs::create_dir_all(&folder).unwrap();
    for session in 0..250 {
        let mut file = std::io::BufWriter::new(
            std::fs::File::create(folder.join(format!("s{session}.jsonl"))).unwrap(),
        );
        let mut size = 0;
        for number in 0.. {
            let id = format!("{session}-{number}");
            let time = format!(
                "2026-03-{:02}T10:{:02}:00.000Z",
                1 + session % 28,
                number % 60
            );
            let line = |kind: &str, message| json!({"cwd": "/work", "sessionId": format!("s{session}"), "version": "2.1.0", "message": message, "requestId": id, "type": kind, "timestamp": time});
            let said = |output: usize, length: usize| {
                let usage = json!({"input_tokens": 9, "cache_creation_input_tokens": 70, "cache_read_input_tokens": number, "output_tokens": output});
                line(
                    "assistant",
                    json!({"id": id, "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": long[..length]}], "usage": usage}),
                )
            };
            let result = line(
                "user",
                json!({"content": [{"type": "tool_result", "content": long[..number * 997 % 9_000]}]}),
            );
            let lines = format!(
                "{}\n{}\n{result}\n",
                said(2, 300),
                said(2 + number % 500, number * 31 % 2_000)
            );
            size += lines.len();
            file.write_all(lines.as_bytes()).unwrap();
            if size > 4_000_000 {
                break;
            }
        }
    }
    let ours = |_| repo.job("git-agentnote usage --json");
    let Ok(peer) = std::env::var("AGENTNOTE_BENCH_CCUSAGE") else {
        return compare(("`usage` of 1 GB", "`grep -c`"), 5, ours, |_| {
            repo.shell("grep -rc '\"usage\"' ../.claude")
        });
    };
    let theirs = format!("{peer} claude daily --json --offline");
    compare(("`usage` of 1 GB", "ccusage"), 5, ours, |_| {
        repo.job(&theirs)
    });
    let [ours, theirs] = ["git-agentnote usage --json", &theirs]
        .map(|command| repo.sh(command).parse::<serde_json::Value>().unwrap());
    let names = [
        ("input", "inputTokens"),
        ("output", "outputTokens"),
        ("cache_read", "cacheReadTokens"),
        ("cache_write", "cacheCreationTokens"),
    ];
    for (name, their_name) in &names {
        assert_eq!(ours["total"][name], theirs["totals"][their_name]);
    }
}

/// `AGENTNOTE_BENCH_MODEL` may name a folder with an embedding model.
pub fn memory() {
    const BASELINE: &str = "`git rev-parse HEAD`";
    let repo = noted(25_000, 4).enabled();
    repo.sh("git config agentnote.memory true");
    let (git, index) = (
        |_| repo.job("git rev-parse HEAD"),
        "git-agentnote memory index",
    );
    let anew = |_| {
        repo.sh("rm -f .git/agentnote/index.db*");
        repo.job(index)
    };
    compare(
        (
            "First index of 100,000 interactions",
            "`git log --notes=agentnote`",
        ),
        1,
        anew,
        |_| repo.job("git log --notes=agentnote"),
    );
    let rows = |method: &str| {
        let recall = |round| {
            repo.job(&format!(
                "git-agentnote recall {}",
                text(round, 2 + round % 6)
            ))
        };
        compare(
            (
                &format!("{method} `recall`, 100,000 interactions"),
                BASELINE,
            ),
            31,
            recall,
            git,
        );
        let prompt = |round| {
            repo.sh("rm -rf .git/agentnote/recalled");
            repo.hook("UserPromptSubmit", json!({"prompt": text(round, 20)}))
        };
        compare(
            (&format!("{method} first-prompt hook"), BASELINE),
            15,
            prompt,
            git,
        );
        let after_commit = |round| {
            repo.turn(0..1, round + method.len() * 100, true);
            repo.sh("git commit -qam Work");
            repo.job("git-agentnote recall check each file")
        };
        compare(
            (&format!("{method} `recall` after a new commit"), BASELINE),
            9,
            after_commit,
            git,
        );
    };
    rows("Lexical");
    if let Ok(model) = std::env::var("AGENTNOTE_BENCH_MODEL") {
        repo.job(&format!("git-agentnote memory model install {model}"))
            .run();
        rows("Fused");
    }
    assert!(
        repo.sh("git agentnote status --json")
            .contains("\"errors\": []")
    );
}
