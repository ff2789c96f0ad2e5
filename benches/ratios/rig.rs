//! Repositories to measure in, an agent to fill them, and the stopwatch.

use std::cell::Cell;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

/// The line that `init` puts in the agent's settings.
pub const HOOK: &str =
    "command -v git-agentnote >/dev/null 2>&1 || exit 0; git-agentnote hook --agent claude";

/// A script after which a blame is the first again.
pub const FORGET_BLAMES: &str = "rm -rf .git/agentnote/blames";

/// Something to time: a command in a repository, with its input.
pub struct Job<'a> {
    repo: &'a Repo,
    words: Vec<String>,
    input: String,
    /// A script to run just before it, which is not timed.
    preparation: Option<String>,
}

impl Job<'_> {
    pub fn input(self, input: &impl ToString) -> Self {
        Job {
            input: input.to_string(),
            ..self
        }
    }

    pub fn after(self, script: &str) -> Self {
        Job {
            preparation: Some(script.to_owned()),
            ..self
        }
    }

    pub fn run(&self) -> Duration {
        self.run_under(&[]).0
    }

    /// Runs it, and returns its peak memory as a cell of the table.
    pub fn peak(&self) -> String {
        match self.peak_kilobytes() {
            Some(kilobytes) => format!("{:.0} MB", kilobytes as f64 / 1024.0),
            None => String::new(),
        }
    }

    /// By GNU time. Asked from here, the system would count this process's own memory
    /// too.
    fn peak_kilobytes(&self) -> Option<u64> {
        let time = ["/usr/bin/time", "--format=%M"];
        Command::new(time[0])
            .args([time[1], "true"])
            .output()
            .ok()
            .filter(|done| done.status.success())?;
        self.run_under(&time).1.lines().last()?.parse().ok()
    }

    fn run_under(&self, wrapper: &[&str]) -> (Duration, String) {
        if let Some(script) = &self.preparation {
            self.repo.sh(script);
        }
        let mut words = wrapper
            .iter()
            .copied()
            .chain(self.words.iter().map(String::as_str));
        let mut command = self.repo.command(words.next().unwrap());
        command
            .args(words)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let started = Instant::now();
        let mut child = command.spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(self.input.as_bytes());
        let done = child.wait_with_output().unwrap();
        let took = started.elapsed();
        let errors = String::from_utf8_lossy(&done.stderr).into_owned();
        assert!(done.status.success(), "{:?}: {errors}", self.words);
        (took, errors)
    }
}

/// Prints a row: the medians of `rounds` runs of each, taken in turns. Getting a job ready is not
/// timed.
pub fn compare<'a>(
    (work, baseline): (&str, &str),
    rounds: usize,
    mut ours: impl FnMut(usize) -> Job<'a>,
    mut theirs: impl FnMut(usize) -> Job<'a>,
) {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        let mut jobs = [(0, ours(round)), (1, theirs(round))];
        jobs.rotate_left(round % 2);
        for (side, job) in &jobs {
            times[*side].push(job.run());
        }
    }
    let [ours_ms, theirs_ms] = times.map(median_ms);
    let peak = ours(rounds).peak();
    theirs(rounds).run();
    println!(
        "| {work} | {baseline} | {:.2} | {ours_ms:.1} / {theirs_ms:.1} | {peak} |",
        ours_ms / theirs_ms
    );
}

pub fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

/// A repository with a home of its own.
pub struct Repo {
    home: tempfile::TempDir,
    pub root: PathBuf,
    turns: Cell<usize>,
}

impl Repo {
    pub fn empty() -> Self {
        let home = tempfile::tempdir().unwrap();
        let config = "[user]\nname = Ada\nemail = ada@example.com\n[maintenance]\nauto = false\n[gc]\nauto = 0\n";
        std::fs::write(home.path().join(".gitconfig"), config).unwrap();
        let root = dunce::canonicalize(home.path()).unwrap().join("repo");
        std::fs::create_dir(&root).unwrap();
        Repo {
            home,
            root,
            turns: Cell::new(0),
        }
    }

    /// A clone of the repository that `AGENTNOTE_BENCH_REPO` names, if it names one.
    pub fn real() -> Option<Self> {
        let source = std::env::var("AGENTNOTE_BENCH_REPO").ok()?;
        let repo = Repo::empty();
        repo.sh(&format!(
            "git clone -q --no-local {} .",
            shell_words::quote(&source)
        ));
        Some(repo)
    }

    /// `files` of `lines` each, and then `commits` that each change a line in one of the first 20.
    pub fn new(files: usize, lines: usize, commits: usize) -> Self {
        let mut contents: Vec<Vec<String>> = (0..files)
            .map(|file| (0..lines).map(|at| line(file * lines + at)).collect())
            .collect();
        let mut stream = String::new();
        for number in 0..=commits {
            writeln!(
                stream,
                "commit refs/heads/main\ncommitter Ada <ada@example.com> {} +0000\ndata 4\nWork",
                1_700_000_000 + number
            )
            .unwrap();
            let changed = if number == 0 {
                0..files
            } else {
                number % files.min(20)..number % files.min(20) + 1
            };
            for file in changed {
                contents[file][(number * 7 + 1) % (lines - 1) + 1] =
                    line(10_000_000 + number * 1000 + file % 1000);
                let text = contents[file].concat();
                writeln!(
                    stream,
                    "M 100644 inline {}\ndata {}\n{text}",
                    path(file),
                    text.len()
                )
                .unwrap();
            }
        }
        let repo = Repo::empty();
        repo.shell(
            "git init -q -b main && git fast-import --quiet && git repack -qadf && git reset -q --hard",
        )
        .input(&stream)
        .run();
        // Git reads a file again if it is as new as the index.
        std::thread::sleep(Duration::from_millis(1100));
        repo.sh("git update-index -q --refresh");
        repo
    }

    pub fn enabled(self) -> Self {
        self.sh("git agentnote init --agent generic");
        self
    }

    /// With scripts that do nothing in the place of the two hooks that do our work.
    pub fn with_idle_hooks(self) -> Self {
        self.sh("cd .git/hooks && for hook in prepare-commit-msg post-commit; do echo '#!/bin/sh' > $hook; chmod +x $hook; done");
        self
    }

    pub fn job(&self, words: &str) -> Job<'_> {
        Job {
            repo: self,
            words: words.split(' ').map(str::to_owned).collect(),
            input: String::new(),
            preparation: None,
        }
    }

    pub fn shell(&self, script: &str) -> Job<'_> {
        Job {
            repo: self,
            words: ["sh", "-c", script].map(str::to_owned).into(),
            input: String::new(),
            preparation: None,
        }
    }

    pub fn sh(&self, script: &str) -> String {
        let done = self.command("sh").args(["-c", script]).output().unwrap();
        assert!(
            done.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&done.stderr)
        );
        String::from_utf8_lossy(&done.stdout).into_owned()
    }

    pub fn forget_blames(&self) {
        self.sh(FORGET_BLAMES);
    }

    /// A commit that was not recorded has no time worth reporting.
    pub fn assert_agent_lines(&self, lines: usize) {
        let note: Value = serde_json::from_str(&self.sh("git notes --ref=agentnote show")).unwrap();
        assert_eq!(note["attribution"]["lines"]["ai_added"], lines);
    }

    pub fn transcript(&self) -> PathBuf {
        self.home.path().join(".claude/projects/repo/session.jsonl")
    }

    /// An event of Claude Code's. A prompt starts a new turn.
    pub fn event(&self, name: &str, mut fields: Value) -> Value {
        self.turns
            .set(self.turns.get() + usize::from(name == "UserPromptSubmit"));
        let common = json!({
            "hook_event_name": name, "session_id": "session", "prompt_id": self.turns.get().to_string(),
            "cwd": self.root, "transcript_path": self.transcript(), "model": "model",
        });
        fields
            .as_object_mut()
            .unwrap()
            .extend(common.as_object().unwrap().clone());
        fields
    }

    pub fn hook(&self, name: &str, fields: Value) -> Job<'_> {
        self.shell(HOOK).input(&self.event(name, fields))
    }

    /// Adds three lines to a file, and returns the fields of the event that tells of it.
    pub fn edit(&self, file: usize, round: usize) -> Value {
        let file_path = self.root.join(path(file));
        let before = std::fs::read_to_string(&file_path).unwrap();
        let after = before.clone()
            + &(0..3)
                .map(|at| line(900_000_000 + (round * 10_000 + file) * 3 + at))
                .collect::<String>();
        std::fs::write(&file_path, &after).unwrap();
        let earlier = SystemTime::now() - Duration::from_secs(5);
        std::fs::File::options()
            .write(true)
            .open(&file_path)
            .unwrap()
            .set_modified(earlier)
            .unwrap();
        let input = json!({"file_path": file_path, "content": after});
        json!({"tool_name": "Write", "tool_use_id": "call", "tool_input": input, "tool_response": {"originalFile": before}})
    }

    /// An agent edits `files`, up to its reply if the turn `ends`.
    pub fn turn(&self, files: std::ops::Range<usize>, round: usize, ends: bool) {
        self.hook(
            "UserPromptSubmit",
            json!({"prompt": "Add a check to each file, and keep the tests green."}),
        )
        .run();
        for file in files {
            _ = self.hook("PostToolUse", self.edit(file, round)).run();
        }
        ends.then(|| {
            self.hook(
                "Stop",
                json!({"last_assistant_message": "Each file has its check."}),
            )
            .run()
        });
    }

    pub fn command(&self, program: &str) -> Command {
        let built = env!("CARGO_BIN_EXE_git-agentnote");
        let binary = std::env::var_os("AGENTNOTE_BENCH_BIN").unwrap_or(built.into());
        let path = std::env::var_os("PATH").unwrap();
        let path = Path::new(&binary)
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&path));
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::join_paths(path).unwrap());
        command
            .env("HOME", self.home.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }
}

pub fn path(file: usize) -> String {
    format!("src/part_{}/file_{file}.py", file / 100)
}

pub fn line(number: usize) -> String {
    format!(
        "    value_{number} = compute(entry_{}, limit={})\n",
        number % 89,
        number % 997
    )
}
