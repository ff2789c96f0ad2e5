use std::path::PathBuf;
use std::process::Command;

use super::{Machine, Ran, Session, Value, lines, run, spliced};

/// A work tree, and what a person does in it.
#[derive(Clone)]
pub struct Repo {
    pub machine: Machine,
    pub root: PathBuf,
}

impl Repo {
    /// A folder in a new home. It is no repository yet.
    pub fn folder() -> Self {
        let machine = Machine::new();
        Repo {
            root: machine.home.clone(),
            machine,
        }
        .at("project")
    }

    /// A repository in which a person has committed `app.py` and `lib.py`, of 20 lines each.
    pub fn plain() -> Self {
        Self::folder().started("")
    }

    pub fn started(self, options: &str) -> Self {
        self.sh(&format!("git init -q {options}"));
        self.write("app.py", &lines("me", 20));
        self.write("lib.py", &lines("me", 20));
        self.commit("Start");
        self
    }

    /// The same after `init`.
    pub fn new() -> Self {
        Self::plain().enabled()
    }

    /// The same with a bare remote, which has `main`.
    pub fn with_remote() -> Self {
        let repo = Self::plain();
        repo.sh("git init -q --bare ../../remote.git && git remote add origin ../../remote.git");
        let repo = repo.enabled();
        repo.sh("git push -q -u origin main");
        repo
    }

    pub fn enabled(self) -> Self {
        self.sh("git agentnote init --agent claude && git add -A && git commit -q --allow-empty -m Record");
        self
    }

    /// A clone of the remote on another machine, before `init`.
    pub fn clone_as(&self, name: &str, options: &str) -> Self {
        let machine = self.machine.other(name);
        let clone = Repo {
            root: machine.home.clone(),
            machine,
        }
        .at("project");
        clone.sh(&format!("git clone -q {options} ../../remote.git ."));
        clone
    }

    pub fn teammate(&self, name: &str) -> Self {
        let clone = self.clone_as(name, "");
        clone.sh("git agentnote init --agent claude && git fetch -q");
        clone
    }

    /// Another folder on the same machine.
    pub fn at(&self, path: &str) -> Self {
        std::fs::create_dir_all(self.root.join(path)).unwrap();
        Repo {
            machine: self.machine.clone(),
            root: dunce::canonicalize(self.root.join(path)).unwrap(),
        }
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.machine.command(&self.root, "sh");
        command.args(["-c", script]);
        command
    }

    /// Runs `script`. After a push it also waits for the notes to follow: the process that sends
    /// them inherits a spare copy of the output, which is read to its end.
    pub fn attempt(&self, script: &str) -> Ran {
        if script.contains("push") {
            return run(&mut self.shell(&format!("exec 9>&1\n{script}")), b"");
        }
        run(&mut self.shell(script), b"")
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.attempt(script).ok()
    }

    #[track_caller]
    pub fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.sh(&format!("git agentnote {args} --json"))).unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.root.join(path)).unwrap_or_default())
            .into_owned()
    }

    pub fn write(&self, path: &str, text: &(impl AsRef<[u8]> + ?Sized)) {
        let file = self.root.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }

    pub fn script(&self, path: &str, text: &str) {
        self.write(path, text);
        self.sh(&format!("chmod +x {path}"));
    }

    pub fn splice(&self, path: &str, at: usize, removed: usize, new: &str) {
        self.write(path, &spliced(&self.read(path), at, removed, new));
    }

    /// The person adds `count` lines after the first `at`.
    pub fn insert(&self, path: &str, at: usize, count: usize) {
        self.splice(path, at, 0, &lines("me", count));
    }

    #[track_caller]
    pub fn commit(&self, message: &str) -> String {
        self.sh(&format!(
            "git add -A && git commit -q -m '{message}' && git rev-parse HEAD"
        ))
        .trim()
        .to_owned()
    }

    pub fn rev(&self, name: &str) -> String {
        self.sh(&format!("git rev-parse {name}")).trim().to_owned()
    }

    pub fn session(&self) -> Session {
        Session::new(self)
    }

    /// A new session adds three lines for `prompt`, and the person commits them.
    pub fn agent_commit(&self, prompt: &str, path: &str, at: usize) -> String {
        self.session().prompt(prompt).insert(path, at, 3).end();
        self.commit(prompt)
    }

    /// Adds `count` commits, each with the note that `note` makes for its number.
    pub fn noted_commits(&self, count: usize, note: impl Fn(usize) -> Value) {
        let who = "committer Ada <ada@example.com> 1800000000 +0000";
        let mut commits = String::new();
        let mut notes = format!("commit refs/notes/agentnote\n{who}\ndata 0\n");
        for number in 1..=count {
            let from = if number == 1 {
                format!("from {}\n", self.rev("HEAD"))
            } else {
                String::new()
            };
            let subject = format!("Step {number}");
            let note = note(number).to_string();
            commits += &format!(
                "commit refs/heads/steps\nmark :{number}\n{who}\ndata {}\n{subject}\n{from}",
                subject.len()
            );
            commits += &format!("M 100644 inline step{number}.py\ndata 4\na\nb\n\n");
            notes += &format!("N inline :{number}\ndata {}\n{note}\n", note.len());
        }
        run(
            &mut self.shell("git fast-import --quiet --force && git switch -q steps"),
            (commits + &notes).as_bytes(),
        )
        .ok();
    }

    /// The note, or null.
    #[track_caller]
    pub fn note(&self, rev: &str) -> Value {
        self.json(&format!("show {rev}"))["note"].take()
    }

    #[track_caller]
    pub fn prompts(&self, rev: &str) -> Vec<String> {
        let note = self.note(rev);
        note["interactions"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|one| one["prompt"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The ranges of a file in a note, as `start-end`.
    pub fn ranges(&self, rev: &str, path: &str) -> Vec<String> {
        let note = self.note(rev);
        let file = note["files"]
            .as_array()
            .unwrap()
            .iter()
            .find(|file| file["path"] == path)
            .unwrap();
        file["ranges"]
            .as_array()
            .unwrap()
            .iter()
            .map(|range| format!("{}-{}", range["start"], range["end"]))
            .collect()
    }

    pub fn message(&self) -> String {
        self.sh("git log -1 --format=%B").trim().to_owned()
    }

    /// What `blame-why` says of each line: the first word of an agent's prompt, `me` for a person,
    /// `unsure` where an agent may have written it, and `unnoted` where nothing was recorded.
    #[track_caller]
    pub fn authors(&self, path: &str) -> Vec<String> {
        let answer = self.json(&format!("blame-why {}", shell_words::quote(path)));
        let mut authors = Vec::new();
        for range in answer["ranges"].as_array().unwrap() {
            let prompt = range["interactions"][0]["prompt"].as_str();
            let author = match range["by_ai"].as_bool() {
                Some(true) => prompt.unwrap().split(' ').next().unwrap(),
                Some(false) => "me",
                None if range["evidence"] == "none" => "unnoted",
                None => "unsure",
            };
            for _ in range["start"].as_u64().unwrap()..=range["end"].as_u64().unwrap() {
                authors.push(author.to_owned());
            }
        }
        authors
    }

    /// Asserts that `blame-why` gives each line of `path` to the author that it starts with, and
    /// that no hook failed.
    ///
    /// A person's line may be `unnoted`, since a commit that no agent had a part in gets no note.
    /// It may not be `unsure`, and an `unsure` line may not be called a person's.
    #[track_caller]
    pub fn check(&self, path: &str) {
        let authors = self.authors(path);
        let mut expected = Vec::new();
        for (index, line) in self.read(path).lines().enumerate() {
            let tag = line.trim().split('_').next().unwrap();
            let is_unnoted = authors.get(index).is_some_and(|author| author == "unnoted");
            expected.push(
                if tag == "me" && is_unnoted {
                    "unnoted"
                } else {
                    tag
                }
                .to_owned(),
            );
        }
        assert_eq!(authors, expected, "{path}");
        assert_eq!(self.errors(), [""; 0]);
    }

    /// Sets the program's clock to `time`.
    pub fn at_time(self, time: &str) -> Self {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
        self.machine
            .pass_seconds(time.parse::<jiff::Timestamp>().unwrap().as_second() - now);
        self
    }

    pub fn errors(&self) -> Vec<String> {
        let status = self.json("status");
        status["errors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|error| error["message"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Whether any object of the repository at `git_dir`, reachable or not, holds `text`.
    pub fn has_object_with(&self, git_dir: &str, text: &str) -> bool {
        self.sh(&format!(
            "git --git-dir={git_dir} cat-file --batch-all-objects --batch"
        ))
        .contains(text)
    }
}
