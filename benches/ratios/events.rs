//! What an agent's events cost.

use std::io::Write;

use serde_json::json;

use crate::rig::{HOOK, Repo, compare, path};

const REV_PARSE: &str = "`git rev-parse HEAD`";

/// `AGENTNOTE_BENCH_PEER` may hold another tool's hook line for Claude Code, which then gets the
/// same events.
pub fn events() {
    let repo = Repo::new(200, 100, 300).enabled();
    let git = |_| repo.shell("git rev-parse HEAD");
    let rows = |line: &str, when: &str, first: usize| {
        let prompt = |_| {
            repo.shell(line).input(&repo.event(
                "UserPromptSubmit",
                json!({"prompt": "Retry uploads that fail with a 503."}),
            ))
        };
        compare((&format!("Prompt event{when}"), REV_PARSE), 61, prompt, git);
        for (event, name) in [("PreToolUse", "before"), ("PostToolUse", "after")] {
            let edit = |round| {
                repo.shell(line)
                    .input(&repo.event(event, repo.edit(first + round, 0)))
            };
            compare(
                (&format!("Edit event, {name}{when}"), REV_PARSE),
                61,
                edit,
                git,
            );
        }
    };
    rows(HOOK, "", 0);
    repo.sh("cd .git/agentnote/journals && for n in $(seq 85); do cat session.jsonl; done > long && mv long session.jsonl");
    rows(HOOK, ", as the session's 10,000th", 64);
    if let Ok(peer) = std::env::var("AGENTNOTE_BENCH_PEER") {
        rows(&peer, ", by the peer", 128);
    }
    for (name, size) in [("1 MiB", 1 << 20), ("10 MiB", 10 << 20)] {
        let write = |round: usize| {
            let content = format!("line of text number {round:011}\n").repeat(size / 33);
            repo.hook(
                "PostToolUse",
                json!({"tool_name": "Write", "tool_input": {"file_path": path(199), "content": content}}),
            )
        };
        compare((&format!("Edit event of {name}"), REV_PARSE), 5, write, git);
    }
}

pub fn shell() {
    let repo = Repo::new(100_000, 2, 0).enabled();
    repo.turn(0..5, 0, false);
    let call = || json!({"tool_name": "Bash", "tool_use_id": "call", "tool_input": {"command": "make test"}});
    let git = |_| repo.shell("git status --porcelain");
    compare(
        (
            "Shell event, before, with 100,000 files",
            "`git status --porcelain`",
        ),
        9,
        |_| repo.hook("PreToolUse", call()),
        git,
    );
    let after = |round| {
        repo.hook("PreToolUse", call()).run();
        repo.edit(10 + round, 0);
        repo.hook("PostToolUse", call())
    };
    compare(
        (
            "Shell event, after, with 100,000 files",
            "`git status --porcelain`",
        ),
        9,
        after,
        git,
    );
}

pub fn transcript() {
    let answer = json!({"type": "assistant", "message": {"content": "text ".repeat(400), "usage": {"output_tokens": 9}}});
    let [long, short] = [200_000_000, 200_000].map(|size| {
        let repo = Repo::new(20, 100, 1).enabled();
        std::fs::create_dir_all(repo.transcript().parent().unwrap()).unwrap();
        std::fs::write(repo.transcript(), format!("{answer}\n").repeat(size / 2080)).unwrap();
        repo
    });
    let ending = |repo: &Repo, round| {
        repo.turn(0..1, round, false);
        writeln!(
            std::fs::File::options()
                .append(true)
                .open(repo.transcript())
                .unwrap(),
            "{answer}"
        )
        .unwrap();
    };
    let stop = || json!({"last_assistant_message": "Done."});
    let [ours, theirs] = [&long, &short].map(|repo| {
        move |round| {
            ending(repo, round);
            repo.hook("Stop", stop())
        }
    });
    compare(
        (
            "A turn's end, with a transcript of 200 MB",
            "the same with 200 KB",
        ),
        31,
        ours,
        theirs,
    );
}
