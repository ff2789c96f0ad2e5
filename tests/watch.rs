//! `watch` and `statusline`. `.ci/checks` runs them beside the real agents, and in a terminal.

use std::io::Write;

use jiff::{SignedDuration, Timestamp};

use crate::support::{Repo, Running, TOKEN, Value, http, json};

/// A transcript in the user's home.
pub struct Log<'a>(pub &'a Repo, pub &'a str);

impl Log<'_> {
    pub fn raw(&self, text: &str) -> &Self {
        let path = self.0.machine.home.join(self.1);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
        self
    }

    /// Appends a line, with what every line of Claude Code's has.
    pub fn add(&self, mut line: Value) -> &Self {
        let session = self
            .1
            .split('/')
            .nth(3)
            .unwrap_or_default()
            .trim_end_matches(".jsonl");
        for (name, value) in [
            ("timestamp", json!(Timestamp::now())),
            ("sessionId", json!(session)),
            ("cwd", json!(self.0.root)),
        ] {
            line.as_object_mut().unwrap().entry(name).or_insert(value);
        }
        self.raw(&format!("{line}\n"))
    }
}

pub fn user(content: Value) -> Value {
    json!({"type": "user", "message": {"content": content}, "gitBranch": "topic"})
}

pub fn response(id: &str, block: Value, output: u64) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 99_000, "cache_creation_input_tokens": 990});
    let reason = if block["type"] == "text" {
        "end_turn"
    } else {
        "tool_use"
    };
    json!({"type": "assistant", "message": {"id": id, "model": "large", "content": [block], "usage": usage, "stop_reason": reason}})
}

fn tool(id: &str) -> Value {
    response(
        id,
        json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "make test"}}),
        5,
    )
}

fn result(id: &str, text: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true}]))
}

pub fn at(mut line: Value, time: impl serde::Serialize) -> Value {
    line["timestamp"] = json!(time);
    line
}

fn ago(line: Value, seconds: i64) -> Value {
    at(line, Timestamp::now() - SignedDuration::from_secs(seconds))
}

fn now(repo: &Repo, options: &str) -> Vec<Value> {
    repo.sh(&format!("git agentnote watch --once --json {options}"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A machine under load must not turn a pause into a state.
fn patient() -> Repo {
    let repo = Repo::plain();
    repo.sh("git config agentnote.waitingAfter 600 && git config agentnote.idleAfter 600");
    repo
}

const LOG: &str = ".claude/projects/p/s1.jsonl";

#[test]
fn a_session_goes_through_its_states_in_order() {
    let repo = patient();
    let watch = Running::start(&repo, "watch --json --no-notify");
    let log = Log(&repo, LOG);
    log.add(user(json!(format!("Use {TOKEN}"))));
    let first = watch.until(|_| true);
    assert_eq!(
        [&first["state"], &first["prompt"], &first["branch"]],
        ["thinking", "Use [redacted:github-token]", "topic"]
    );
    // However they are batched, and with half a line written for a while.
    let half = at(
        response("b", json!({"type": "text", "text": "Done."}), 7),
        Timestamp::now(),
    )
    .to_string();
    log.add(tool("a"))
        .add(json!({"type": "novel"}))
        .add(result("a", "no"))
        .raw(&half[..40]);
    assert_eq!(
        watch.until(|view| view["state"] != "thinking")["tools"][0]["target"],
        "make test"
    );
    assert_eq!(
        watch.until(|view| view["state"] != "running")["state"],
        "thinking"
    );
    log.raw(&half[40..]).raw("\n");
    let done = watch.until(|view| view["state"] != "thinking");
    assert_eq!(
        done["usage"],
        json!({"input": 20, "output": 12, "cache_read": 198_000, "cache_write": 1_980, "cost": null, "unpriced_tokens": 200012})
    );
    assert_eq!(
        (&done["state"], &done["context"], &done["context_window"]),
        (&json!("done"), &json!(100_000), &json!(200_000))
    );

    log.add(user(json!("Again")))
        .add(tool("c"))
        .add(result("c", &"x".repeat(17 << 20)))
        .add(user(json!("[Request interrupted by user]")));
    watch.until(|view| view["state"] == "interrupted");
    repo.write(&format!("../{LOG}"), "");
    log.add(user(json!("Anew")));
    assert_eq!(
        watch.until(|view| view["prompt"] == "Anew")["usage"]["output"],
        0
    );
}

#[test]
fn a_hook_replaces_the_guess() {
    let repo = Repo::new();
    let session = repo.session();
    let name = format!(".claude/projects/p/{}.jsonl", session.id);
    Log(&repo, &name)
        .add(ago(user(json!("Go")), 9))
        .add(ago(tool("a"), 8));
    let state = || {
        now(&repo, "")
            .iter()
            .map(|view| format!("{} {}", view["state"], view["guessed"]))
            .collect::<String>()
    };
    assert_eq!(state(), "\"waiting\" true");
    let turn = session.unseen_prompt("Go");
    turn.send("UserPromptSubmit", json!({"prompt": "Go"}));
    assert_eq!(state(), "\"running\" false");
    turn.send("PermissionRequest", json!({"tool_name": "Bash"}));
    assert_eq!(state(), "\"waiting\" false");
    Log(&repo, &name).add(result(
        "a",
        "The user doesn't want to proceed with this tool use.",
    ));
    assert_eq!(state(), "\"interrupted\" false");
}

#[test]
fn a_session_that_is_quit_waits_no_longer() {
    let repo = Repo::new();
    let session = repo.session();
    let name = format!(".claude/projects/p/{}.jsonl", session.id);
    Log(&repo, &name)
        .add(ago(user(json!("Go")), 9))
        .add(ago(tool("a"), 8));
    let turn = session.unseen_prompt("Go");
    turn.send("UserPromptSubmit", json!({"prompt": "Go"}));
    turn.send("PermissionRequest", json!({"tool_name": "Bash"}))
        .send("SessionEnd", json!({}));
    Running::start(&repo, "watch --json --no-notify").until(|view| view["state"] == "interrupted");
}

#[test]
fn a_command_that_no_model_answers_starts_no_turn() {
    let repo = patient();
    let log = Log(&repo, LOG);
    log.add(user(json!("Go")))
        .add(response("a", json!({"type": "text", "text": "Done."}), 1));
    for said in [
        [
            "<bash-input>ls</bash-input>",
            "<bash-stdout>app.py</bash-stdout>",
        ],
        [
            "<command-name>/model</command-name>",
            "<local-command-stdout>Set</local-command-stdout>",
        ],
    ] {
        for text in &said {
            _ = log.add(user(json!(text)));
        }
        assert_eq!(now(&repo, "")[0]["state"], "done", "{said:?}");
    }
}

#[test]
fn a_killed_session_goes_idle_and_then_away() {
    let repo = Repo::plain();
    Log(&repo, LOG)
        .add(ago(user(json!("Go")), 2_000))
        .add(ago(tool("a"), 2_000));
    Log(&repo, ".claude/projects/p/s2.jsonl")
        .add(ago(user(json!("Go")), 90_000))
        .add(ago(tool("b"), 90_000));
    assert!(
        matches!(&now(&repo, "")[..], [only] if only["session_id"] == "s1" && only["state"] == "idle")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn only_a_change_notifies() {
    let repo = patient();
    repo.script("../bin/notify-send", "#!/bin/sh\necho \"$3\" >> ~/told\n");
    Log(&repo, ".claude/projects/p/old.jsonl")
        .add(user(json!("Go")))
        .add(response("z", json!({"type": "text", "text": "Done."}), 1));
    Log(&repo, LOG).add(user(json!("Go")));
    let done = response("a", json!({"type": "text", "text": "Done."}), 1);
    repo.write("../done", &format!("{}\n", at(done, Timestamp::now())));
    repo.sh(&format!(
        "PATH=~/bin:$PATH; git-agentnote watch --json > ../out & until [ -s ../out ]; do sleep 0.05; done; cat ../done >> ../{LOG}
         for try in $(seq 600); do [ -s ~/told ] || sleep 0.1; done; kill $!"
    ));
    assert_eq!(repo.read("../told"), "claude has finished in project\n");
}

#[test]
fn this_repository_means_all_its_worktrees() {
    let repo = patient();
    repo.sh("git worktree add -q ../linked");
    Log(&repo.at("../linked/sub"), LOG).add(user(json!("Here")));
    Log(&repo.at("../project-other"), ".claude/projects/q/s2.jsonl").add(user(json!("Elsewhere")));
    assert_eq!(
        [
            now(&repo, "").len(),
            now(&repo, "--all").len(),
            now(&repo.at(".."), "").len()
        ],
        [1, 2, 2]
    );
}

#[test]
fn to_do_lists_are_followed() {
    let repo = patient();
    let mut created = user(json!([{"type": "tool_result", "tool_use_id": "a"}]));
    created["toolUseResult"] = json!({"task": {"id": "1", "subject": "Write it"}});
    let update = json!({"type": "tool_use", "id": "b", "name": "TaskUpdate", "input": {"taskId": "1", "status": "in_progress"}});
    Log(&repo, LOG)
        .add(user(json!("Plan")))
        .add(created)
        .add(response("b", update, 1));
    let script = "text(await tools.update_plan({\"plan\": [{\"step\": \"Write it\", \"status\": \"in_progress\"}]}))";
    Log(&repo, ".codex/sessions/2026/01/02/rollout-a.jsonl")
        .add(json!({"type": "session_meta", "payload": {"id": "a", "cwd": repo.root}}))
        .add(json!({"type": "response_item", "payload": {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": script}}));
    let views = now(&repo, "");
    assert_eq!(views.len(), 2);
    for view in views {
        assert_eq!(
            view["todos"],
            json!([{"text": "Write it", "status": "in_progress"}]),
            "{view}"
        );
        assert_eq!(view["state"], "running", "{view}");
    }
}

#[test]
fn telemetry_counts_once_however_it_is_sent() {
    let repo = patient();
    let watch = Running::start(&repo, "watch --json --no-notify --otlp 0");
    let address = watch.url().0;
    let post = |path: &str, headers: &str, body: &[u8]| {
        http(
            &address,
            &format!("POST {path} HTTP/1.1\r\nhost: {address}\r\n{headers}"),
            body,
        )[9..12]
            .to_owned()
    };
    let text = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let log = |time: u64| {
        let attributes = [
            text("session.id", "s9"),
            text("output_tokens", "20"),
            json!({"key": "cost_usd", "value": {"doubleValue": 0.5}}),
        ];
        let time =
            (Timestamp::now().as_second() as u64 / 600 * 600 * 1_000_000_000 + time).to_string();
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{"timeUnixNano": time, "body": {"stringValue": "claude_code.api_request"}, "attributes": attributes}]}]}]})
    };
    let as_json = "content-type: application/json";
    let first = log(1).to_string();
    assert_eq!(
        [(); 2].map(|()| post("/v1/logs", as_json, first.as_bytes())),
        ["200", "200"]
    );
    let typed: opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest =
        serde_json::from_value(log(2)).unwrap();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed
        .write_all(&prost::Message::encode_to_vec(&typed))
        .unwrap();
    assert_eq!(
        post(
            "/v1/logs",
            "content-type: application/x-protobuf\r\ncontent-encoding: gzip",
            &packed.finish().unwrap()
        ),
        "200"
    );
    let view = watch.until(|view| view["usage"]["output"] != 20);
    assert_eq!(
        (
            &view["usage"]["output"],
            &view["usage"]["cost"],
            &view["sources"]
        ),
        (&json!(40), &json!(1.0), &json!(["otlp"]))
    );

    for total in [5.0, 9.0] {
        let point = json!({"startTimeUnixNano": "1", "asDouble": total, "attributes": [text("session.id", "s8"), text("type", "input")]});
        let metrics = json!({"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "claude_code.token.usage", "sum": {"dataPoints": [point]}}]}]}]});
        assert_eq!(
            post("/v1/metrics", as_json, metrics.to_string().as_bytes()),
            "200"
        );
    }
    assert_eq!(
        watch.until(|view| view["session_id"] == "s8" && view["usage"]["input"] != 5)["usage"]["input"],
        9
    );
    // Gemini CLI counts cached tokens as input too, in another point, which may have started later.
    for counts in [
        &[("input", 1_100), ("output", 20)][..],
        &[("cache", 2_000), ("input", 2_200), ("output", 40)],
    ] {
        let point = |(kind, count): &(&str, u64)| json!({"startTimeUnixNano": if *kind == "cache" { "2" } else { "1" }, "asInt": count, "attributes": [text("session.id", "s7"), text("type", kind)]});
        let points: Vec<Value> = counts.iter().map(point).collect();
        let metrics = json!({"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "gemini_cli.token.usage", "sum": {"dataPoints": points}}]}]}]});
        assert_eq!(
            post("/v1/metrics", as_json, metrics.to_string().as_bytes()),
            "200"
        );
    }
    assert_eq!(
        watch.until(|view| view["session_id"] == "s7" && view["usage"]["output"] != 20)["usage"],
        json!({"input": 200, "output": 40, "cache_read": 2_000, "cache_write": 0, "cost": null, "unpriced_tokens": 2240})
    );
    assert_eq!(
        [
            post("/v1/logs", as_json, b"{"),
            post("/v1/logs", "content-type: text/plain", first.as_bytes())
        ],
        ["400", "415"]
    );
}

#[test]
#[cfg(unix)]
fn each_status_bar_gets_its_format() {
    let repo = Repo::plain();
    Log(&repo.at("a|b<c"), LOG)
        .add(ago(user(json!("Go")), 4))
        .add(ago(tool("a"), 3));
    // A zone in which it is noon, so that the day does not change meanwhile.
    let zone = format!("TZ=NOON{}", Timestamp::now().as_second() / 3_600 % 24 - 12);
    let line = |format: &str| {
        repo.sh(&format!(
            "echo '{{\"session_id\":\"s1\"}}' | {zone} git agentnote statusline --format {format}"
        ))
    };
    assert_eq!(line("plain"), "1 waiting · 100.0k tokens today\n");
    assert_eq!(
        line("tmux"),
        "#[fg=yellow,bold]1 waiting · 100.0k tokens today#[default]\n"
    );
    assert_eq!(line("claude"), "context 50% · 100.0k tokens today\n");
    assert!(line("swiftbar").ends_with("---\nmay be waiting: claude in a¦b<c\n"));
    let counted: Value = serde_json::from_str(&line("plain --json")).unwrap();
    assert_eq!(
        counted,
        json!({"waiting": 1, "working": 0, "done": 0, "tokens_today": 100_005})
    );
    let waybar: Value = serde_json::from_str(&line("waybar")).unwrap();
    assert_eq!(
        [&waybar["class"], &waybar["tooltip"]],
        ["waiting", "may be waiting: claude in a|b&lt;c"]
    );
}
