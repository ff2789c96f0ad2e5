//! The agents that live in an editor and cannot be run here, played from their documented payloads.

use crate::agents::{fire, sender, summary, with};
use crate::support::{Repo, Value, json, lines, run};

const CURSOR: &str = ".cursor/hooks.json";

fn write_log(repo: &Repo, path: &str, lines: &[Value]) {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    repo.write(repo.machine.home.join(path).to_str().unwrap(), &text);
}

fn cursor<'a>(
    repo: &'a Repo,
    conversation: &str,
    roots: Value,
) -> impl Fn(&str, Value) -> String + 'a {
    let common = json!({
        "conversation_id": conversation, "generation_id": format!("{conversation}-1"),
        "cursor_version": "2", "workspace_roots": roots, "transcript_path": null,
    });
    sender(repo, CURSOR, common)
}

/// Adds two lines of `tag` to `app.py`, and gives the event that tells of it.
fn cursor_edit(repo: &Repo, tag: &str) -> Value {
    let new = lines(tag, 2);
    repo.splice("app.py", 3, 0, &new);
    json!({"file_path": repo.root.join("app.py"), "edits": [{"old_string": "", "new_string": new}]})
}

#[test]
fn headless_cursor_gets_each_prompt_from_its_transcript() {
    let repo = with("cursor");
    let root = repo.root.to_str().unwrap();
    let words = root
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let path = format!(
        ".cursor/projects/{}/agent-transcripts/c/c.jsonl",
        words.collect::<Vec<_>>().join("-")
    );
    let said = |role, text: &str| json!({"role": role, "message": {"content": [{"type": "text", "text": text}]}});
    let send = cursor(&repo, "c", json!([repo.root]));
    let mut log = Vec::new();
    for tag in ["one", "two"] {
        log.push(said("user", &format!("<user_query>\n{tag}\n</user_query>")));
        write_log(&repo, &path, &log);
        let mut edit = cursor_edit(&repo, tag);
        edit["generation_id"] = json!(tag);
        send("afterFileEdit", edit);
        log.push(said("assistant", &format!("{tag} is done")));
        write_log(&repo, &path, &log);
        send("sessionEnd", json!({}));
    }
    repo.commit("Work");
    repo.check("app.py");
    assert_eq!(
        summary(&repo),
        json!([
            "cursor",
            [["one", "one is done", 2], ["two", "two is done", 2]]
        ])
    );
}

#[test]
fn a_cursor_subagents_lines_have_the_persons_prompt() {
    let repo = with("cursor");
    let send = cursor(&repo, "c", json!([repo.root]));
    send("beforeSubmitPrompt", json!({"prompt": "one"}));
    let started =
        json!({"subagent_id": "helper", "parent_conversation_id": "c", "task": "Write it"});
    assert_eq!(send("subagentStart", started), "{\"permission\":\"allow\"}");
    let helper = cursor(&repo, "helper", json!([repo.root]));
    helper("afterFileEdit", cursor_edit(&repo, "one"));
    helper("afterAgentResponse", json!({"text": "For the other model"}));
    repo.commit("Work");
    assert_eq!(summary(&repo), json!(["cursor", [["one", null, 2]]]));
}

#[test]
fn a_cursor_command_is_seen_in_the_second_root_of_a_workspace() {
    let first = with("cursor");
    let second = first.at("../second").started("").enabled();
    let send = cursor(&first, "c", json!([first.root, second.root]));
    send("beforeSubmitPrompt", json!({"prompt": "one"}));
    let command = "echo 'one_1 = f(1)' >> app.py";
    second.sh(command);
    send("afterShellExecution", json!({"command": command}));
    second.commit("Work");
    assert_eq!(second.authors("app.py").last().unwrap(), "one");
}

#[test]
fn copilot_in_vs_code_is_recorded_through_the_hooks_of_the_cli() {
    let repo = with("copilot-vscode");
    let settings = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    };
    let path =
        format!("{settings}/Code/User/workspaceStorage/1/GitHub.copilot-chat/transcripts/s.jsonl");
    let common = json!({"session_id": "s", "cwd": repo.root, "timestamp": "now", "transcript_path": repo.machine.home.join(&path)});
    let send = sender(&repo, ".github/hooks/agentnote.json", common);
    send("UserPromptSubmit", json!({"prompt": "one"}));

    let created = lines("one", 2);
    let input = json!({"filePath": repo.root.join("new.py"), "content": created});
    let call = json!({"tool_name": "create_file", "tool_input": input, "tool_use_id": "a"});
    send("PreToolUse", call.clone());
    // The editor saves the file only after the event.
    send("PostToolUse", call);
    repo.write("new.py", &created);

    let input = json!({"replacements": [{"filePath": repo.root.join("app.py")}]});
    let call = json!({"tool_name": "multi_replace_string_in_file", "tool_input": input, "tool_use_id": "b"});
    send("PreToolUse", call.clone());
    repo.splice("app.py", 3, 0, &lines("one", 1));
    send("PostToolUse", call);

    let command = "echo 'one_9 = f(9)' >> lib.py";
    let call = json!({"tool_name": "run_in_terminal", "tool_input": {"command": command}, "tool_use_id": "c"});
    send("PreToolUse", call.clone());
    repo.sh(command);
    send("PostToolUse", call);

    let said = |kind, text| json!({"type": kind, "id": kind, "data": {"content": text}});
    write_log(
        &repo,
        &path,
        &[
            said("user.message", "one"),
            said("assistant.message", "Done."),
        ],
    );
    send("Stop", json!({}));
    repo.insert("app.py", 9, 1);
    repo.commit("Work");
    for file in ["new.py", "app.py", "lib.py"] {
        repo.check(file);
    }
    assert_eq!(
        summary(&repo),
        json!(["copilot-vscode", [["one", "Done.", 4]]])
    );
}

#[test]
fn windsurf_is_recorded() {
    let repo = with("windsurf");
    let send = |event, info: Value| {
        let payload = json!({"agent_action_name": event, "trajectory_id": "t", "execution_id": "e", "tool_info": info});
        fire(&repo, ".windsurf/hooks.json", event, &payload)
    };
    send("pre_user_prompt", json!({"user_prompt": "one"}));
    let file = json!({"file_path": repo.root.join("app.py"), "edits": []});
    send("pre_write_code", file.clone());
    repo.splice("app.py", 3, 0, &lines("one", 2));
    send("post_write_code", file);
    repo.insert("app.py", 9, 1);
    let command = "echo 'one_9 = f(9)' >> app.py";
    send(
        "pre_run_command",
        json!({"command_line": command, "cwd": repo.root}),
    );
    repo.sh(command);
    send(
        "post_run_command",
        json!({"command_line": command, "cwd": repo.root}),
    );
    send(
        "post_cascade_response",
        json!({"response": "### Planner Response\n\nDone."}),
    );
    repo.commit("Work");
    repo.check("app.py");
    assert_eq!(summary(&repo), json!(["windsurf", [["one", "Done.", 3]]]));
}

#[test]
fn clines_extension_is_recorded() {
    let repo = with("cline");
    let send = |event: &str, member: &str, value: Value| {
        let payload =
            json!({"hookName": event, "taskId": "1", "workspaceRoots": [repo.root], member: value});
        run(
            &mut repo.shell(&format!(".clinerules/hooks/{event}")),
            payload.to_string().as_bytes(),
        )
        .ok()
    };
    send(
        "UserPromptSubmit",
        "userPromptSubmit",
        json!({"prompt": "<task>\none\n</task>"}),
    );
    let call =
        json!({"toolName": "replace_in_file", "parameters": {"path": "app.py", "diff": "…"}});
    send("PreToolUse", "preToolUse", call.clone());
    repo.splice("app.py", 3, 0, &lines("one", 2));
    send("PostToolUse", "postToolUse", call);
    send(
        "TaskComplete",
        "taskComplete",
        json!({"taskMetadata": {"result": "Done."}}),
    );
    repo.commit("Work");
    repo.check("app.py");
    assert_eq!(summary(&repo), json!(["cline", [["one", "Done.", 2]]]));
}

#[test]
fn a_users_own_cline_script_stays_through_init_and_deinit() {
    let repo = Repo::plain();
    repo.script(".clinerules/hooks/PreToolUse", "#!/bin/sh\n./guard\n");
    assert!(
        repo.sh("git agentnote init --agent cline")
            .contains("PreToolUse is yours")
    );
    repo.sh("git agentnote deinit");
    assert_eq!(
        repo.sh("ls .clinerules/hooks; cat .clinerules/hooks/*"),
        "PreToolUse\n#!/bin/sh\n./guard\n"
    );
}

#[test]
fn doctor_asks_for_no_trust_where_gemini_has_it_turned_off() {
    let repo = with("gemini");
    let warns = || {
        repo.attempt("git agentnote doctor")
            .out
            .contains("trusted folder")
    };
    assert!(warns());
    let settings = "// Mine\n{\"security\": {\"folderTrust\": {\"enabled\": false}}}";
    repo.write(
        repo.machine
            .home
            .join(".gemini/settings.json")
            .to_str()
            .unwrap(),
        settings,
    );
    assert!(!warns());
}
