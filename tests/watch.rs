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

/// A `watch` that takes telemetry.
struct Collector {
    watch: Running,
    _repo: Repo,
    address: String,
}

const AS_JSON: &str = "content-type: application/json";

impl Collector {
    fn start() -> Self {
        let repo = patient();
        let watch = Running::start(&repo, "watch --json --no-notify --otlp 0");
        Collector {
            address: watch.url().0,
            watch,
            _repo: repo,
        }
    }

    /// Returns the status of the answer.
    fn post(&self, path: &str, headers: &str, body: &[u8]) -> String {
        let address = &self.address;
        let head = format!("POST {path} HTTP/1.1\r\nhost: {address}\r\n{headers}");
        let answer = http(address, &head, body);
        answer.split(' ').nth(1).unwrap().to_owned()
    }

    fn send_sum(&self, name: &str, points: &[Value]) {
        let metric = json!({"name": name, "sum": {"dataPoints": points}});
        let body = json!({"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]});
        assert_eq!(
            self.post("/v1/metrics", AS_JSON, body.to_string().as_bytes()),
            "200"
        );
    }
}

fn attribute(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

/// The log of one request of 20 tokens. Those with one `serial` are the same request.
fn request_log(serial: u64) -> Value {
    let attributes = [
        attribute("session.id", "s9"),
        attribute("output_tokens", "20"),
        json!({"key": "cost_usd", "value": {"doubleValue": 0.5}}),
    ];
    let nanoseconds = Timestamp::now().as_second() as u64 / 600 * 600 * 1_000_000_000 + serial;
    let record = json!({
        "timeUnixNano": nanoseconds.to_string(),
        "body": {"stringValue": "claude_code.api_request"},
        "attributes": attributes,
    });
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})
}

fn as_packed_protobuf(log: Value) -> Vec<u8> {
    use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
    let typed: ExportLogsServiceRequest = serde_json::from_value(log).unwrap();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed
        .write_all(&prost::Message::encode_to_vec(&typed))
        .unwrap();
    packed.finish().unwrap()
}

/// The running total of one `kind` of tokens, since the moment `start`.
fn token_total(kind: &str, start: &str, total: u64) -> Value {
    let attributes = [attribute("session.id", "s8"), attribute("type", kind)];
    json!({"startTimeUnixNano": start, "asInt": total, "attributes": attributes})
}

#[test]
fn a_request_counts_once_however_it_is_sent() {
    let collector = Collector::start();
    let first = request_log(1).to_string();
    for _ in 0..2 {
        assert_eq!(collector.post("/v1/logs", AS_JSON, first.as_bytes()), "200");
    }
    let headers = "content-type: application/x-protobuf\r\ncontent-encoding: gzip";
    let second = as_packed_protobuf(request_log(2));
    assert_eq!(collector.post("/v1/logs", headers, &second), "200");

    let view = collector.watch.until(|view| view["usage"]["output"] != 20);
    assert_eq!(view["usage"]["output"], 40);
    assert_eq!(view["usage"]["cost"], 1.0);
    assert_eq!(view["sources"], json!(["otlp"]));
}

#[test]
fn a_running_total_replaces_the_last() {
    let collector = Collector::start();
    for total in [5.0, 9.0] {
        let attributes = [attribute("session.id", "s8"), attribute("type", "input")];
        let point = json!({"startTimeUnixNano": "1", "asDouble": total, "attributes": attributes});
        collector.send_sum("claude_code.token.usage", &[point]);
    }
    let view = collector.watch.until(|view| view["usage"]["input"] != 5);
    assert_eq!(view["usage"]["input"], 9);
}

#[test]
fn geminis_cached_tokens_are_not_counted_as_input_too() {
    const NAME: &str = "gemini_cli.token.usage";
    let collector = Collector::start();
    collector.send_sum(
        NAME,
        &[
            token_total("input", "1", 1_100),
            token_total("output", "1", 20),
        ],
    );
    // The cache has a point of its own, which may have started later.
    let later = [
        token_total("cache", "2", 2_000),
        token_total("input", "1", 2_200),
        token_total("output", "1", 40),
    ];
    collector.send_sum(NAME, &later);
    let view = collector.watch.until(|view| view["usage"]["output"] != 20);
    let expected = json!({
        "input": 200, "output": 40, "cache_read": 2_000, "cache_write": 0,
        "cost": null, "unpriced_tokens": 2_240,
    });
    assert_eq!(view["usage"], expected);
}

#[test]
fn telemetry_that_cannot_be_read_is_refused() {
    let collector = Collector::start();
    let log = request_log(1).to_string();
    assert_eq!(collector.post("/v1/logs", AS_JSON, b"{"), "400");
    assert_eq!(
        collector.post("/v1/logs", "content-type: text/plain", log.as_bytes()),
        "415"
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
