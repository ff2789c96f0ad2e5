//! `usage`: each response counts once.

use crate::support::{Repo, Value, json};
use crate::watch::{Log, at, response, user};

fn rows(repo: &Repo, command: &str, field: &str) -> Vec<(String, u64)> {
    let usage: Value = serde_json::from_str(&repo.sh(&format!("{command} --json"))).unwrap();
    usage["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| {
            (
                row["key"].as_str().unwrap().to_owned(),
                row[field].as_u64().unwrap(),
            )
        })
        .collect()
}

fn said(id: &str, output: u64) -> Value {
    at(
        response(id, json!({"type": "text", "text": "Hi"}), output),
        "2026-03-15T06:30:00Z",
    )
}

#[test]
fn the_last_line_of_a_response_counts_and_a_subagent_has_its_own_model() {
    let repo = Repo::plain();
    let mut total = user(json!([{"type": "tool_result", "tool_use_id": "t"}]));
    total["toolUseResult"] = json!({"totalTokens": 999, "usage": {"output_tokens": 30}});
    Log(&repo, ".claude/projects/p/s1.jsonl")
        .add(said("a", 2))
        .add(said("a", 2))
        .add(said("a", 160))
        .add(total);
    let mut small = said("b", 30);
    small["message"]["model"] = json!("small");
    Log(&repo, ".claude/projects/p/s1/subagents/agent-1.jsonl").add(small);
    // A session that was forked starts with a copy.
    Log(&repo, ".claude/projects/p/s2.jsonl")
        .add(said("a", 2))
        .add(said("c", 1));
    assert_eq!(
        rows(&repo, "git agentnote usage --by model", "output"),
        [("large".into(), 161), ("small".into(), 30)]
    );
    assert_eq!(
        rows(&repo, "git agentnote usage --by session", "output"),
        [("s1".into(), 190), ("s2".into(), 1)]
    );
}

#[test]
fn repeated_and_replayed_counts_add_nothing() {
    let repo = Repo::plain();
    let count = |responses: u64| {
        let tokens = |times: u64| json!({"input_tokens": 100 * times, "cached_input_tokens": 70 * times, "output_tokens": 9 * times});
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": tokens(responses), "last_token_usage": tokens(1)}}})
    };
    let meta = |id: &str, source: Value| json!({"type": "session_meta", "payload": {"id": id, "cwd": repo.root, "source": source}});
    let started = json!({"type": "event_msg", "payload": {"type": "task_started"}});
    Log(&repo, ".codex/sessions/2026/01/02/a.jsonl")
        .add(meta("a", json!("cli")))
        .add(count(1))
        .add(count(1))
        .add(count(2));
    let spawned = json!({"subagent": {"thread_spawn": {"parent_thread_id": "a"}}});
    Log(&repo, ".codex/sessions/2026/01/02/b.jsonl")
        .add(meta("b", spawned))
        .add(count(1))
        .add(count(2))
        .add(started)
        .add(count(3));
    Log(&repo, ".codex/sessions/2026/01/02/c.jsonl")
        .add(meta("c", json!("cli")))
        .add(count(1));
    assert_eq!(
        rows(&repo, "git agentnote usage --by session", "input"),
        [("a".into(), 90), ("c".into(), 30)]
    );
    assert_eq!(
        repo.json("usage")["total"],
        json!({"input": 120, "output": 36, "cache_read": 280, "cache_write": 0, "cost": null, "unpriced_tokens": 436})
    );
    assert_eq!(repo.json("watch --once")["usage"]["input"], 30);
}

#[test]
fn days_are_local() {
    let repo = Repo::plain();
    Log(&repo, ".claude/projects/p/s1.jsonl").add(said("a", 2));
    assert_eq!(
        rows(&repo, "TZ=WEST7 git agentnote usage", "output"),
        [("2026-03-14".into(), 2)]
    );
    assert_eq!(
        rows(
            &repo,
            "TZ=WEST7 git agentnote usage --since 2026-03-15",
            "output"
        ),
        []
    );
    assert_eq!(
        rows(&repo, "git agentnote usage --since 2026-03-15", "output"),
        [("2026-03-15".into(), 2)]
    );
}

#[test]
fn a_cost_is_given_and_never_guessed() {
    let repo = Repo::new();
    Log(&repo, ".claude/projects/p/s1.jsonl").add(said("a", 1_000));
    assert_eq!(repo.json("usage")["total"]["cost"], Value::Null);
    repo.sh("git config --global agentnote.large.price '0 500 0 0'");
    assert_eq!(repo.at("..").json("usage")["total"]["cost"], 0.5);
    let commit = repo.agent_commit("one", "app.py", 0);
    assert_eq!(
        rows(&repo, "git agentnote usage --by commit", "output"),
        [(commit, 5)]
    );
    assert!(
        repo.attempt("git -c agentnote.large.price=cheap agentnote usage")
            .err
            .contains("`agentnote.large.price` cannot be `cheap`: it must be four prices")
    );
}
