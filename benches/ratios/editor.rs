//! What the language server costs an editor.

use std::fmt::Write as _;
use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::rig::{Repo, line, median_ms, path};

/// How many files are open when the memory is read.
const OPEN_FILES: usize = 50;

/// A running server.
struct Server<'a> {
    repo: &'a Repo,
    process: Child,
    output: BufReader<ChildStdout>,
}

impl<'a> Server<'a> {
    fn start(repo: &'a Repo) -> Self {
        let mut command = repo.command("git-agentnote");
        command.arg("lsp").stdin(Stdio::piped());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut server = Server {
            repo,
            process,
            output,
        };
        let hover = json!({"contentFormat": ["markdown"]});
        server.request(
            "initialize",
            json!({"capabilities": {"textDocument": {"hover": hover}}}),
        );
        server
    }

    fn send(&mut self, message: impl Into<Message>) {
        let mut bytes = Vec::new();
        message.into().write(&mut bytes).unwrap();
        std::io::Write::write_all(self.process.stdin.as_mut().unwrap(), &bytes).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.to_owned(), params));
        loop {
            match Message::read(&mut self.output).unwrap().unwrap() {
                Message::Response(response) if response.id == 1.into() => {
                    return response.response_result.unwrap();
                }
                Message::Response(_) => {}
                other => panic!("the server complains: {other:?}"),
            }
        }
    }

    fn document(&self, file: &str) -> Value {
        json!({"uri": format!("file://{}", self.repo.root.join(file).display())})
    }

    fn open(&mut self, file: &str) {
        let mut document = self.document(file);
        document["text"] = text_of(self.repo, file).into();
        let params = json!({"textDocument": document});
        self.send(Notification::new("textDocument/didOpen".to_owned(), params));
    }

    /// Types `text` at the start of the file.
    fn type_text(&mut self, file: &str, text: &str) {
        let start = json!({"line": 0, "character": 0});
        let change = json!({"range": {"start": start, "end": start}, "text": text});
        let params = json!({"textDocument": self.document(file), "contentChanges": [change]});
        self.send(Notification::new(
            "textDocument/didChange".to_owned(),
            params,
        ));
    }

    /// Returns whether `line`, from 0, has a prompt.
    fn hover(&mut self, file: &str, line: usize) -> bool {
        let position = json!({"line": line, "character": 0});
        let params = json!({"textDocument": self.document(file), "position": position});
        !self.request("textDocument/hover", params).is_null()
    }

    fn labels_params(&self, file: &str) -> Value {
        let start = json!({"line": 0, "character": 0});
        let end = json!({"line": 1_000_000, "character": 0});
        json!({"textDocument": self.document(file), "range": {"start": start, "end": end}})
    }

    /// Asks for the labels, and does not wait for them.
    fn ask_labels(&mut self, file: &str) {
        let method = "textDocument/inlayHint".to_owned();
        self.send(Request::new(2.into(), method, self.labels_params(file)));
    }

    /// Returns how many labels the file has.
    fn labels(&mut self, file: &str) -> usize {
        let labels = self.request("textDocument/inlayHint", self.labels_params(file));
        labels.as_array().unwrap().len()
    }

    /// A size in MB from Linux's status of the process.
    fn memory(&self, field: &str) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        let (_, rest) = status.split_once(field)?;
        let kilobytes: u64 = rest.split_whitespace().next()?.parse().ok()?;
        Some(kilobytes / 1024)
    }

    /// For how many nanoseconds its threads have run, by Linux's count.
    fn run_time(&self) -> Option<u64> {
        let mut sum = 0;
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.process.id())).ok()? {
            let counts = std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            sum += counts.split(' ').next()?.parse::<u64>().ok()?;
        }
        Some(sum)
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn text_of(repo: &Repo, file: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(repo.root.join(file)).unwrap()).into_owned()
}

/// 10,000 commits. Every tenth rewrites five lines in a file of 5,000, and each of the others five
/// in one of 49 files of 500.
fn generated() -> Repo {
    let mut contents: Vec<Vec<String>> = Vec::new();
    for file in 0..OPEN_FILES {
        let length = if file == 0 { 5_000 } else { 500 };
        contents.push((0..length).map(|at| line(file * 10_000 + at)).collect());
    }
    let mut stream = String::new();
    for number in 0..10_000 {
        let time = 1_700_000_000 + number;
        let who = format!("committer Ada <ada@example.com> {time} +0000");
        writeln!(stream, "commit refs/heads/main\n{who}\ndata 4\nWork").unwrap();
        let changed = match number {
            0 => 0..OPEN_FILES,
            _ if number % 10 == 0 => 0..1,
            _ => 1 + number % (OPEN_FILES - 1)..2 + number % (OPEN_FILES - 1),
        };
        for file in changed {
            let lines = &mut contents[file];
            let start = fastrand::Rng::with_seed(number as u64).usize(..lines.len() - 5);
            for offset in 0..5 {
                lines[start + offset] = line(10_000_000 + number * 5 + offset);
            }
            let text = lines.concat();
            let length = text.len();
            writeln!(
                stream,
                "M 100644 inline {}\ndata {length}\n{text}",
                path(file)
            )
            .unwrap();
        }
    }
    let repo = Repo::empty();
    let import = "git init -q -b main && git fast-import --quiet && git repack -qadf";
    repo.shell(import).input(&stream).run();
    repo.sh("git reset -q --hard");
    repo
}

/// The entries of a note in which `turn` wrote all that a `diff` with no context adds.
fn files_of(diff: &str, turn: &str) -> Vec<Value> {
    let mut files = Vec::new();
    for file in diff.split("\n+++ b/").skip(1) {
        let mut ranges = Vec::new();
        for header in file.lines().filter(|line| line.starts_with("@@ ")) {
            let added = header.split(' ').nth(2).unwrap();
            let (start, count) = added.split_once(',').unwrap_or((added, "1"));
            let [start, count] = [start, count].map(|number| number.parse::<usize>().unwrap());
            if count > 0 {
                ranges.push(json!({"start": start, "end": start + count - 1, "interaction": turn}));
            }
        }
        files.push(json!({"path": file.lines().next(), "by_ai": true, "ranges": ranges}));
    }
    files
}

/// Gives two in three of the commits that change `files` a note, in which one turn wrote all.
fn add_notes(repo: &Repo, files: &[String]) {
    let mut stream =
        "commit refs/notes/agentnote\ncommitter Ada <ada@example.com> 1 +0000\ndata 0\n".to_owned();
    let log = repo.sh(&format!(
        "git log --format=%x00%H -p -U0 -- {}",
        files.join(" ")
    ));
    for (index, entry) in log.split('\0').enumerate() {
        if index % 3 == 0 {
            continue;
        }
        let (commit, diff) = entry.split_once('\n').unwrap();
        let turn = &commit[..16];
        let files = files_of(diff, turn);
        let note = json!({
            "v": 1, "agent": "claude", "session_id": turn, "model": "model", "files": files,
            "interactions": [{
                "id": turn,
                "prompt": format!("Make change {turn}. {}", "Keep the tests green. ".repeat(10)),
                "response": "The limit is now checked in `compute`, and a test covers it.\n\n".repeat(20),
            }],
        })
        .to_string();
        writeln!(stream, "N inline {commit}\ndata {}\n{note}", note.len()).unwrap();
    }
    repo.job("git fast-import --quiet").input(&stream).run();
}

/// The files that were changed most often, the one whose length is nearest to 5,000 lines first.
fn busiest_files(repo: &Repo) -> Vec<String> {
    let listed =
        repo.sh("git log -2000 --format= --name-only | sort | uniq -c | sort -rn | cut -c9-");
    let mut files: Vec<String> = listed.lines().map(str::to_owned).collect();
    files.retain(|file| repo.root.join(file).is_file() && !file.contains(' '));
    files.truncate(OPEN_FILES);
    files.sort_by_cached_key(|file| text_of(repo, file).lines().count().abs_diff(5_000));
    files
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// Prints a row: the medians of `rounds` runs of each, taken in turns.
fn compare(
    (work, baseline): (&str, &str),
    rounds: usize,
    mut ours: impl FnMut(usize) -> Duration,
    mut theirs: impl FnMut(usize) -> Duration,
) {
    let mut our_times = Vec::new();
    let mut their_times = Vec::new();
    for round in 0..rounds {
        our_times.push(ours(round));
        their_times.push(theirs(round));
    }
    let ours = median_ms(our_times);
    let theirs = median_ms(their_times);
    let ratio = ours / theirs;
    println!("| {work} | {baseline} | {ratio:.2} | {ours:.2} / {theirs:.2} | |");
}

/// `AGENTNOTE_BENCH_REPO` may name a real repository to clone.
pub fn editor() {
    let repo = Repo::real().unwrap_or_else(generated);
    let files = busiest_files(&repo);
    add_notes(&repo, &files);
    // The first reader indexes the notes, once for the clone.
    repo.sh("git agentnote log 2");
    first_hovers(&repo, &files[0]);
    later_hovers(&repo, &files[0]);
    many_files(&repo, &files);
}

/// Each is timed from the opening of the file, in a server of its own and with no earlier blame to go
/// by.
fn first_hovers(repo: &Repo, file: &str) {
    let length = text_of(repo, file).lines().count();
    let line = |round: usize| round * 7919 % length;
    let git = |round| {
        let number = line(round) + 1;
        repo.job(&format!("git blame -L{number},{number} {file}"))
            .run()
    };
    for (work, with_labels) in [("", false), (", with labels asked for first", true)] {
        let mut prompts = 0;
        let ours = |round| {
            repo.forget_blames();
            let mut server = Server::start(repo);
            timed(|| {
                server.open(file);
                if with_labels {
                    server.ask_labels(file);
                }
                prompts += usize::from(server.hover(file, line(round)));
            })
        };
        let work = format!("First hover in {length} lines{work}");
        compare((&work, "`git blame -L`"), 45, ours, git);
        assert!(prompts > 0);
    }
    let ours = |_| {
        repo.forget_blames();
        let mut server = Server::start(repo);
        timed(|| {
            server.open(file);
            assert!(server.labels(file) > 0);
        })
    };
    let git = |_| repo.job(&format!("git blame {file}")).run();
    compare(("All its labels", "`git blame`"), 7, ours, git);
}

/// These come after the labels.
fn later_hovers(repo: &Repo, file: &str) {
    let length = text_of(repo, file).lines().count();
    let line = |round: usize| 1 + round * 7919 % length;
    let git = |_| repo.job("git rev-parse HEAD").run();
    let mut server = Server::start(repo);
    server.open(file);
    server.type_text(file, "\n");
    server.labels(file);
    let mut prompts = 0;
    let ours = |round| timed(|| prompts += usize::from(server.hover(file, line(round))));
    compare(("A later hover", "`git rev-parse HEAD`"), 201, ours, git);
    let ours = |round| {
        timed(|| {
            server.type_text(file, "x");
            prompts -= usize::from(server.hover(file, line(round)));
        })
    };
    compare(("A key, and a hover below it", "the same"), 201, ours, git);
    assert_eq!(prompts, 0, "typing has changed the answers for other lines");
    let ours = |_| {
        timed(|| {
            server.type_text(file, "x");
            assert!(!server.hover(file, 0));
        })
    };
    compare(
        ("A key, and a hover on its line", "the same"),
        201,
        ours,
        git,
    );
}

fn many_files(repo: &Repo, files: &[String]) {
    const IDLE: Duration = Duration::from_secs(10);
    let mut server = Server::start(repo);
    let mut lines = 0;
    for file in files {
        lines += text_of(repo, file).lines().count();
        server.open(file);
        server.labels(file);
    }
    // The last lookup's thread has yet to end.
    std::thread::sleep(Duration::from_secs(1));
    let before = server.run_time();
    std::thread::sleep(IDLE);
    let (Some(before), Some(after)) = (before, server.run_time()) else {
        return;
    };
    let idle_ms = (after - before) as f64 / 1e6;
    let now = server.memory("VmRSS:").unwrap();
    let peak = server.memory("VmHWM:").unwrap();
    println!(
        "| {} files of {lines} lines open and labelled, idle for {IDLE:?} | | | {idle_ms:.2} on a core | {now} MB, after {peak} |",
        files.len()
    );
}
