//! Plays Claude Code: does what its tools do, writes its transcript, and sends its hook events.

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{BINARY, Ran, Repo, Value, json, lines, run, spliced};

fn fresh(kind: &str) -> String {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    format!("{kind}-{:04}", SERIAL.fetch_add(1, Ordering::Relaxed))
}

#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub repo: Repo,
}

impl Session {
    pub(super) fn new(repo: &Repo) -> Self {
        Session {
            id: fresh("session"),
            repo: repo.clone(),
        }
    }

    pub fn prompt(&self, text: &str) -> Turn {
        let turn = self.unseen_prompt(text);
        turn.send("UserPromptSubmit", json!({"prompt": text}));
        turn.log(json!({"type": "user", "message": {"content": text}}));
        turn
    }

    /// A turn whose prompt no hook saw, and that is not in the transcript yet.
    pub fn unseen_prompt(&self, text: &str) -> Turn {
        let tag = text.split(' ').next().unwrap().to_owned();
        Turn {
            session: self.clone(),
            id: fresh("prompt"),
            tag,
            subagent: None,
        }
    }

    pub fn transcript(&self) -> PathBuf {
        self.repo
            .machine
            .home
            .join(format!(".claude/projects/project/{}.jsonl", self.id))
    }

    pub fn hook(&self, payload: &[u8]) -> Ran {
        run(
            self.repo
                .machine
                .command(&self.repo.root, BINARY)
                .args(["hook", "--agent", "claude"]),
            payload,
        )
    }
}

#[derive(Clone)]
pub struct Turn {
    pub session: Session,
    pub id: String,
    pub subagent: Option<String>,
    tag: String,
}

impl Turn {
    pub fn payload(&self, event: &str, mut fields: Value) -> Value {
        let common = json!({
            "hook_event_name": event, "session_id": self.session.id, "prompt_id": self.id, "agent_id": self.subagent,
            "cwd": self.session.repo.root, "transcript_path": self.session.transcript(), "model": "model-1",
        });
        for (name, value) in common.as_object().unwrap() {
            fields
                .as_object_mut()
                .unwrap()
                .entry(name)
                .or_insert(value.clone());
        }
        fields
    }

    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> &Self {
        assert_eq!(
            self.session
                .hook(self.payload(event, fields).to_string().as_bytes())
                .ok(),
            ""
        );
        self
    }

    /// Appends a record to the transcript.
    pub fn log(&self, mut record: Value) -> &Self {
        if record["type"] == "user" {
            record["promptId"] = json!(self.id);
        }
        let path = self.session.transcript();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        writeln!(
            std::fs::File::options()
                .create(true)
                .append(true)
                .open(path)
                .unwrap(),
            "{record}"
        )
        .unwrap();
        self
    }

    pub fn say(&self, text: &str) -> &Self {
        let usage = json!({"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 100});
        let message = json!({"id": fresh("message"), "model": "model-1", "content": [{"type": "text", "text": text}], "usage": usage});
        self.log(json!({"type": "assistant", "message": message}))
    }

    /// Uses a tool, which does `work`.
    pub fn call(&self, tool: &str, input: Value, work: impl FnOnce()) -> &Self {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": fresh("call")});
        self.send("PreToolUse", call.clone());
        work();
        self.send("PostToolUse", call)
    }

    pub fn write(&self, path: &str, text: &(impl AsRef<[u8]> + ?Sized)) -> &Self {
        let repo = &self.session.repo;
        let input = json!({"file_path": repo.root.join(path), "content": String::from_utf8_lossy(text.as_ref())});
        self.call("Write", input, || repo.write(path, text))
    }

    pub fn splice(&self, path: &str, at: usize, removed: usize, new: &str) -> &Self {
        self.write(
            path,
            &spliced(&self.session.repo.read(path), at, removed, new),
        )
    }

    pub fn insert(&self, path: &str, at: usize, count: usize) -> &Self {
        self.splice(path, at, 0, &self.lines(count))
    }

    pub fn lines(&self, count: usize) -> String {
        lines(&self.tag, count)
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> &Self {
        self.call("Bash", json!({"command": command}), || self.run(command))
    }

    /// Runs a command as the agent's shell does, with no event.
    pub fn run(&self, command: &str) {
        run(
            self.session
                .repo
                .shell(command)
                .env("CLAUDE_CODE_SESSION_ID", &self.session.id),
            b"",
        )
        .ok();
    }

    pub fn start_subagent(&self) -> Turn {
        let subagent = Turn {
            subagent: Some(fresh("agent")),
            ..self.clone()
        };
        subagent.send("SubagentStart", json!({}));
        subagent
    }

    pub fn reply(&self, text: &str) {
        self.say(text)
            .send("Stop", json!({"last_assistant_message": text}));
    }

    pub fn end(&self) {
        self.reply("Done.");
    }
}
