//! Plays an editor: starts the language server, and sends it what VS Code would.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::Message;

use super::{BINARY, Repo, Value, json, spliced};

pub struct Editor {
    server: Child,
    messages: Receiver<Value>,
    /// What the server has sent unasked, and no test has taken yet.
    unasked: Vec<Value>,
    root: PathBuf,
    buffers: HashMap<String, String>,
    requests: i32,
}

impl Editor {
    pub fn start(repo: &Repo) -> Self {
        let capabilities = json!({
            "textDocument": {"hover": {"contentFormat": ["markdown"]}},
            "workspace": {"inlayHint": {"refreshSupport": true}},
        });
        Self::start_with(repo, json!({"capabilities": capabilities}))
    }

    /// The server's log goes to `log` in the home folder.
    pub fn start_with(repo: &Repo, params: Value) -> Self {
        let home = &repo.machine.home;
        let mut command = repo.machine.command(home, BINARY);
        command
            .arg("lsp")
            .env("TMPDIR", home)
            .env("AGENTNOTE_LOG", "debug")
            .env("AGENTNOTE_LOG_FILE", home.join("log"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                _ = sender.send(serde_json::to_value(message).unwrap());
            }
        });
        let mut editor = Editor {
            server,
            messages,
            unasked: Vec::new(),
            root: repo.root.clone(),
            buffers: HashMap::new(),
            requests: 0,
        };
        editor.request("initialize", params);
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        let input = self.server.stdin.as_mut().unwrap();
        input.write_all(bytes).unwrap();
    }

    pub fn send(&mut self, message: Value) {
        let body = message.to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request, and returns its id.
    pub fn ask(&mut self, method: &str, params: Value) -> i32 {
        self.requests += 1;
        let id = self.requests;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    /// The whole response to the request with this `id`.
    #[track_caller]
    pub fn response(&mut self, id: i32) -> Value {
        self.take(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let mut response = self.response(id);
        assert_eq!(response["error"], Value::Null);
        response["result"].take()
    }

    /// The parameters of the next `method` that the server sends.
    #[track_caller]
    pub fn told(&mut self, method: &str) -> Value {
        self.take(|message| message["method"] == method)["params"].take()
    }

    /// Drops all that the server has sent unasked so far.
    pub fn clear(&mut self) {
        self.wait_for_server();
        self.unasked.clear();
    }

    /// Returns once the server has dealt with all that it was sent.
    fn wait_for_server(&mut self) {
        let id = self.ask("$/unknown", Value::Null);
        self.response(id);
    }

    #[track_caller]
    pub fn take(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unasked.iter().position(&is_wanted) {
                return self.unasked.remove(index);
            }
            let next = self.messages.recv_timeout(Duration::from_secs(60));
            self.unasked.push(next.unwrap());
        }
    }

    pub fn document(&self, path: &str) -> Value {
        let file = self.root.join(path);
        json!({"uri": format!("file://{}", file.to_str().unwrap().replace(' ', "%20"))})
    }

    fn on_disk(&self, path: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.root.join(path)).unwrap()).into_owned()
    }

    pub fn open(&mut self, path: &str) -> &mut Self {
        let mut document = self.document(path);
        let text = self.on_disk(path);
        document["text"] = json!(text);
        self.buffers.insert(path.to_owned(), text);
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        self.wait_for_server();
        self
    }

    pub fn change(&mut self, path: &str, change: Value) -> &mut Self {
        let params = json!({"textDocument": self.document(path), "contentChanges": [change]});
        self.notify("textDocument/didChange", params);
        self.wait_for_server();
        self
    }

    /// Types whole lines in the place of `removed` lines after the first `at`.
    pub fn splice(&mut self, path: &str, at: usize, removed: usize, text: &str) -> &mut Self {
        let buffer = self.buffers.get_mut(path).unwrap();
        *buffer = spliced(buffer, at, removed, text);
        let range = range((at, 0), (at + removed, 0));
        self.change(path, json!({"range": range, "text": text}))
    }

    pub fn reload(&mut self, path: &str) -> &mut Self {
        let text = self.on_disk(path);
        self.buffers.insert(path.to_owned(), text.clone());
        self.change(path, json!({"text": text}))
    }

    pub fn save(&mut self, path: &str) -> &mut Self {
        let params = json!({"textDocument": self.document(path), "reason": 1});
        self.request("textDocument/willSaveWaitUntil", params.clone());
        std::fs::write(self.root.join(path), &self.buffers[path]).unwrap();
        self.notify("textDocument/didSave", params);
        self.wait_for_server();
        self
    }

    /// The parameters of a request about `line`, from 0.
    pub fn at(&self, path: &str, line: usize) -> Value {
        json!({
            "textDocument": self.document(path),
            "position": {"line": line, "character": 0},
            "range": range((line, 0), (line, 0)),
        })
    }

    /// The text of the hover, or none.
    #[track_caller]
    pub fn hover(&mut self, path: &str, line: usize) -> String {
        let hover = self.request("textDocument/hover", self.at(path, line));
        let text = hover["contents"]["value"].as_str();
        text.unwrap_or_default().to_owned()
    }

    /// Each label, as `line:column text`.
    #[track_caller]
    pub fn labels(&mut self, path: &str) -> Vec<String> {
        let range = range((0, 0), (100_000, 0));
        let params = json!({"textDocument": self.document(path), "range": range});
        let hints = self.request("textDocument/inlayHint", params);
        let mut labels = Vec::new();
        for hint in hints.as_array().unwrap() {
            let position = &hint["position"];
            let text = hint["label"].as_str().unwrap();
            labels.push(format!(
                "{}:{} {text}",
                position["line"], position["character"]
            ));
        }
        labels
    }

    /// Asserts that the hover of each line has the prompt that the line starts with, and that a
    /// person's has none.
    #[track_caller]
    pub fn check(&mut self, path: &str) {
        let buffer = self.buffers[path].clone();
        for (index, line) in buffer.lines().enumerate() {
            let tag = line.trim().split('_').next().unwrap();
            let hover = self.hover(path, index);
            let is_right = match tag {
                "me" => hover.is_empty(),
                _ => hover.contains(&format!("\n> {tag}")) && !hover.contains("Unsure"),
            };
            assert!(is_right, "{path}:{index} is {line:?}, with {hover:?}");
        }
    }

    /// Runs the action of `line` whose title has `word`. Returns the page that it opens, and the
    /// line of that which has the cursor.
    #[track_caller]
    pub fn page(&mut self, path: &str, line: usize, word: &str) -> (String, String) {
        let actions = self.request("textDocument/codeAction", self.at(path, line));
        let mut actions = actions.as_array().unwrap().iter();
        let action = actions.find(|action| action["title"].as_str().unwrap().contains(word));
        self.request(
            "workspace/executeCommand",
            action.unwrap()["command"].clone(),
        );
        let shown = self.told("window/showDocument");
        let file = shown["uri"].as_str().unwrap().trim_start_matches("file://");
        let file = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
        let page = std::fs::read_to_string(&*file).unwrap();
        let focus = shown["selection"]["start"]["line"].as_u64().unwrap();
        let focused = page.lines().nth(focus as usize).unwrap().to_owned();
        (page, focused)
    }

    /// Ends the server as an editor does, and returns whether it ended well.
    pub fn quit(mut self) -> bool {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().success()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// From one line and column to another.
pub fn range(start: (usize, usize), end: (usize, usize)) -> Value {
    json!({
        "start": {"line": start.0, "character": start.1},
        "end": {"line": end.0, "character": end.1},
    })
}
