//! Each agent's adapter, played from the payloads that it is known to send, through the lines that
//! `init` wrote.

use crate::support::{Repo, Value, files_in, json, lines, run};

/// Runs the hook lines that a settings file has for `event`, and returns what they print.
pub fn fire(repo: &Repo, settings: &str, event: &str, payload: &Value) -> String {
    let settings: Value = serde_json::from_str(&repo.read(settings)).unwrap();
    let entries = settings["hooks"][event].as_array().into_iter().flatten();
    let lines = entries.map(|entry| {
        [
            &entry["hooks"][0]["command"],
            &entry["command"],
            &entry["bash"],
        ]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap()
    });
    lines
        .map(|line| run(&mut repo.shell(line), payload.to_string().as_bytes()).ok())
        .collect()
}

pub fn sender<'a>(
    repo: &'a Repo,
    settings: &'a str,
    common: Value,
) -> impl Fn(&str, Value) -> String + 'a {
    move |event, mut payload| {
        payload["hook_event_name"] = json!(event);
        for (name, value) in common.as_object().unwrap() {
            _ = payload
                .as_object_mut()
                .unwrap()
                .entry(name)
                .or_insert(value.clone());
        }
        fire(repo, settings, event, &payload)
    }
}

pub fn with(agents: &str) -> Repo {
    let repo = Repo::plain();
    repo.sh(&format!(
        "git agentnote init --agent {agents} && git add -A && git commit -qm Record"
    ));
    repo
}

pub fn summary(repo: &Repo) -> Value {
    let note = repo.note("HEAD");
    let turns = note["interactions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!([one["prompt"], one["response"], one["written"]]));
    json!([note["agent"], turns.collect::<Vec<_>>()])
}

#[test]
fn one_patch_adds_changes_and_moves_files_from_a_subfolder() {
    let repo = with("codex");
    let send = sender(
        &repo,
        ".codex/hooks.json",
        json!({"session_id": "s", "turn_id": "t", "cwd": repo.at("sub").root}),
    );
    let patch = "*** Begin Patch\n*** Add File: new.py\n+x\n*** Update File: ../app.py\n@@\n\
                 *** Update File: ../lib.py\n*** Move to: moved.py\n@@\n*** End Patch";
    let call =
        json!({"tool_name": "apply_patch", "tool_use_id": "c", "tool_input": {"command": patch}});
    send("UserPromptSubmit", json!({"prompt": "one"}));
    repo.insert("lib.py", 0, 1);
    send("PreToolUse", call.clone());
    repo.sh("mv lib.py sub/moved.py");
    let paths = ["sub/new.py", "app.py", "sub/moved.py"];
    for path in &paths {
        repo.splice(path, 0, 0, &lines("one", 2));
    }
    send("PostToolUse", call);
    send("Stop", json!({"last_assistant_message": "Done."}));
    repo.commit("Work");
    for path in &paths {
        repo.check(path);
    }
    assert_eq!(summary(&repo), json!(["codex", [["one", "Done.", 6]]]));
}

#[test]
fn gemini_pairs_calls_without_ids_and_its_hook_context_is_stripped() {
    let repo = with("gemini");
    let send = sender(&repo, ".gemini/settings.json", json!({"session_id": "s"}));
    repo.at("sub");
    for (prompt, tool, input) in [
        ("one", "replace", json!({"file_path": "app.py"})),
        (
            "two",
            "run_shell_command",
            json!({"command": "sed -i s/a/b/ ../app.py", "dir_path": "sub"}),
        ),
    ] {
        let call = json!({"tool_name": tool, "tool_input": input});
        send(
            "BeforeAgent",
            json!({"prompt": format!("<hook_context>ours</hook_context>\n\n{prompt}")}),
        );
        send("BeforeTool", call.clone());
        repo.splice("app.py", 3, 0, &lines(prompt, 2));
        send("AfterTool", call);
        send("AfterAgent", json!({"prompt_response": " Done.\n"}));
    }
    repo.commit("Work");
    repo.check("app.py");
    assert_eq!(
        summary(&repo),
        json!(["gemini", [["one", "Done.", 2], ["two", "Done.", 2]]])
    );
}

#[test]
fn cursor_is_recorded_with_no_hook_before_a_tool() {
    let repo = with("cursor");
    assert!(
        !repo.read(".cursor/hooks.json").contains("preToolUse")
            && !repo.read(".cursor/hooks.json").contains("beforeShell")
    );
    let common = json!({"conversation_id": "s", "generation_id": "g", "cursor_version": "2", "workspace_roots": [repo.root], "model": "m"});
    let send = sender(&repo, ".cursor/hooks.json", common);
    let edit = |event: &str, path: &str, new: String| {
        let old = repo.read(path).lines().next().unwrap().to_owned() + "\n";
        repo.splice(path, 1, 0, &new);
        send(
            event,
            json!({"file_path": repo.root.join(path), "edits": [{"old_string": old, "new_string": old.clone() + &new}]}),
        )
    };
    assert_eq!(
        send("beforeSubmitPrompt", json!({"prompt": "one"})),
        "{\"continue\":true}"
    );
    repo.insert("app.py", 9, 1);
    assert_eq!(edit("afterFileEdit", "app.py", lines("one", 2)), "");
    let command = format!(
        "printf '{}' >> lib.py && git commit -qam Work",
        lines("one", 1)
    );
    repo.sh(&command);
    send("afterShellExecution", json!({"command": command}));
    send("afterAgentResponse", json!({"text": "Done."}));
    send("stop", json!({}));
    repo.check("app.py");
    repo.check("lib.py");
    assert_eq!(summary(&repo), json!(["cursor", [["one", "Done.", 3]]]));

    edit("afterTabFileEdit", "lib.py", lines("tab", 1));
    repo.commit("Completed");
    assert_eq!(summary(&repo), json!(["cursor", [["", null, 1]]]));
}

#[test]
fn an_event_that_also_arrives_through_claudes_settings_is_recorded_once_under_its_sender() {
    let cursor = json!({"conversation_id": "s", "generation_id": "g", "cursor_version": "2"});
    let copilot = json!({"session_id": "s", "timestamp": "2026-01-01T00:00:00Z"});
    for (agent, common, events) in [
        (
            "cursor",
            cursor,
            ["beforeSubmitPrompt", "preToolUse", "postToolUse"],
        ),
        (
            "copilot",
            copilot,
            ["UserPromptSubmit", "PreToolUse", "PostToolUse"],
        ),
    ] {
        for routes in [vec!["claude"], vec!["claude", agent]] {
            let repo = with(&routes.join(" "));
            for (step, event) in events.iter().enumerate() {
                let mut payload = common.clone();
                let fields = json!({"hook_event_name": event, "prompt": "one", "tool_name": "Write", "tool_input": {"path": "app.py"}});
                payload
                    .as_object_mut()
                    .unwrap()
                    .extend(fields.as_object().unwrap().clone());
                if step == 2 {
                    repo.splice("app.py", 3, 0, &lines("one", 2));
                }
                for route in &routes {
                    _ = run(
                        &mut repo.shell(&format!("git-agentnote hook --agent {route}")),
                        payload.to_string().as_bytes(),
                    )
                    .ok();
                }
            }
            repo.commit("Work");
            assert_eq!(
                summary(&repo),
                json!([agent, [["one", null, 2]]]),
                "{routes:?}"
            );
        }
    }
}

#[test]
fn every_committed_line_is_silent_for_a_teammate_without_the_program() {
    let repo = with("claude codex gemini cursor copilot");
    let path = std::env::join_paths(crate::support::Machine::short_path()).unwrap();
    for file in repo.sh("git ls-files '*.json'").lines() {
        let settings: Value = serde_json::from_str(&repo.read(file)).unwrap();
        let entry = &settings["hooks"]
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()[0];
        let hook = entry["hooks"].get(0).unwrap_or(entry);
        let line = hook
            .get("bash")
            .unwrap_or(&hook["command"])
            .as_str()
            .unwrap();
        let ran = run(repo.shell(line).env("PATH", &path), b"{}");
        assert_eq!((ran.code, ran.out + &ran.err), (0, String::new()), "{file}");
    }
}

#[test]
fn init_finds_the_agents_in_use_and_deinit_removes_one_or_all() {
    let repo = Repo::plain();
    repo.write("GEMINI.md", "");
    repo.write(
        ".cursor/hooks.json",
        "{\"version\": 1, \"hooks\": {\"stop\": [{\"command\": \"true\"}]}}",
    );
    repo.write("opencode.json", "{}");
    let work_tree = || {
        files_in(&repo.root)
            .into_iter()
            .filter(|(path, _)| !path.starts_with(repo.root.join(".git")))
            .collect::<Vec<_>>()
    };
    let before = work_tree();
    assert!(repo.sh("git agentnote init").contains("trust"));
    let agents = || repo.json("status")["agents"].to_string();
    assert!(
        ["gemini", "cursor", "opencode"]
            .iter()
            .all(|agent| agents().contains(agent))
    );
    repo.sh("git agentnote deinit --agent cursor && [ -e .git/hooks/post-commit ]");
    assert!(!agents().contains("cursor"));
    repo.sh("git agentnote deinit && [ ! -e .git/hooks/post-commit ]");
    assert_eq!(work_tree(), before);
}

#[test]
fn global_hooks_leave_nothing_to_commit_and_go_byte_for_byte() {
    let repo = Repo::plain();
    repo.write(
        "../.gemini/settings.json",
        "{ \"theme\": \"dark\" } // mine",
    );
    let said =
        repo.sh("git agentnote init --global --agent claude codex gemini cursor copilot opencode");
    assert!(!said.contains("Commit these") && repo.sh("git status --porcelain").is_empty());
    assert_eq!(repo.json("status")["agents"].as_array().unwrap().len(), 6);
    repo.sh("git agentnote deinit --global");
    assert_eq!(
        repo.read("../.gemini/settings.json"),
        "{ \"theme\": \"dark\" } // mine"
    );
    assert_eq!(
        repo.sh("ls -A ~").split_whitespace().collect::<Vec<_>>(),
        [".gemini", ".gitconfig", ".local", "project"]
    );
}
