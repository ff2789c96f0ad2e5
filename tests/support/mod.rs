mod claude;
pub mod editor;
pub mod forge;
mod repo;

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

pub use claude::{Session, Turn};
pub use repo::Repo;
pub use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-agentnote");

/// A token, in two parts so that no scanner takes this file for a leak.
pub const TOKEN: &str = concat!("ghp", "_Qm4Tz8Kp2Wv6Hs1Nd5Yb9Lc3Rf7Jg0Xa4Ue8");

/// `count` lines by `tag`. As in real code some repeat: every fourth is the same in all of that
/// author's runs. The others occur nowhere else.
pub fn lines(tag: &str, count: usize) -> String {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    let mut text = String::new();
    for number in 1..=count {
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        if number % 4 == 0 {
            text += &format!("{tag}_log.flush()\n");
        } else {
            text += &format!("{tag}_{serial} = compute({serial}, limit)\n");
        }
    }
    text
}

/// `text` with `new` in place of `removed` lines after the first `at`.
pub fn spliced(text: &str, at: usize, removed: usize, new: &str) -> String {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines.splice(at..at + removed, [new]);
    lines.concat()
}

/// One person's computer.
#[derive(Clone)]
pub struct Machine {
    pub home: PathBuf,
    /// How many seconds the program's clock is ahead.
    clock_shift: Arc<AtomicI64>,
    folder: Arc<tempfile::TempDir>,
}

impl Machine {
    pub fn new() -> Self {
        Self::within(Arc::new(tempfile::tempdir().unwrap()), "ada")
    }

    /// Another person's, which can reach this one's files.
    pub fn other(&self, name: &str) -> Self {
        Self::within(Arc::clone(&self.folder), name)
    }

    /// Every path has a space and an apostrophe in it, as users' paths do.
    fn within(folder: Arc<tempfile::TempDir>, name: &str) -> Self {
        let home = dunce::canonicalize(folder.path())
            .unwrap()
            .join(format!("{name}'s home"));
        std::fs::create_dir_all(&home).unwrap();
        let config = format!(
            "[user]\nname = {name}\nemail = {name}@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n"
        );
        std::fs::write(home.join(".gitconfig"), config).unwrap();
        Machine {
            home,
            clock_shift: Arc::default(),
            folder,
        }
    }

    /// Sets the program's clock forward, or back, from now on.
    pub fn pass_seconds(&self, seconds: i64) {
        self.clock_shift.fetch_add(seconds, Ordering::Relaxed);
    }

    /// Where the program's data folder is made.
    pub fn data_folder(&self) -> PathBuf {
        self.home.join(if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".local/share"
        })
    }

    /// Where its state folder is made.
    pub fn state_folder(&self) -> PathBuf {
        self.home.join(".local/state")
    }

    /// `PATH` without any installed copy of the program.
    pub fn short_path() -> Vec<PathBuf> {
        let name = Path::new(BINARY).file_name().unwrap();
        std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .filter(|folder| !folder.join(name).exists())
            .collect()
    }

    pub fn command(&self, folder: &Path, program: &str) -> Command {
        let path = [
            vec![Path::new(BINARY).parent().unwrap().to_owned()],
            Self::short_path(),
        ]
        .concat();
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .env_clear()
            .env("HOME", &self.home)
            .env(
                "AGENTNOTE_CLOCK_SHIFT",
                self.clock_shift.load(Ordering::Relaxed).to_string(),
            )
            .env("PATH", std::env::join_paths(path).unwrap());
        command.envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_EDITOR", "true"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("TZ", "UTC"),
        ]);
        command.envs(std::env::vars_os().filter(|(name, _)| {
            ["SYSTEMROOT", "TEMP"]
                .iter()
                .any(|kept| name.eq_ignore_ascii_case(kept))
        }));
        command
    }
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    _ = std::io::Write::write_all(&mut child.stdin.take().unwrap(), input);
    let Output {
        status,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: status.code().unwrap_or(-1),
        out: text(&stdout),
        err: text(&stderr),
    }
}

/// A program that goes on running, and is ended when this is dropped.
pub struct Running {
    child: std::process::Child,
    lines: std::sync::mpsc::Receiver<String>,
}

impl Running {
    pub fn start(repo: &Repo, args: &str) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = repo.machine.command(&repo.root, BINARY);
        command
            .args(args.split(' '))
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer);
        let (sender, lines) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            std::io::BufRead::lines(std::io::BufReader::new(reader))
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Running {
            child: command.spawn().unwrap(),
            lines,
        }
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.lines
            .recv_timeout(std::time::Duration::from_secs(60))
            .unwrap()
    }

    /// The next line of JSON for which `is_wanted` holds.
    #[track_caller]
    pub fn until(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = serde_json::from_str(&self.line()).unwrap();
            if is_wanted(&line) {
                return line;
            }
        }
    }

    /// The URL in its next line: the host with the port, and the path.
    pub fn url(&self) -> (String, String) {
        let line = self.line();
        let (_, rest) = line.split_once("http://").unwrap();
        let url = rest.split_whitespace().next().unwrap();
        let (address, path) = url.split_at(url.find('/').unwrap_or(url.len()));
        (address.to_owned(), path.to_owned())
    }

    pub fn send(&mut self, line: &Value) {
        std::io::Write::write_all(
            self.child.stdin.as_mut().unwrap(),
            format!("{line}\n").as_bytes(),
        )
        .unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Sends one request, whose `head` lacks only its length, and returns the whole response.
pub fn http(address: &str, head: &str, body: &[u8]) -> String {
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    let head = format!(
        "{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    std::io::Write::write_all(&mut stream, &[head.as_bytes(), body].concat()).unwrap();
    std::io::read_to_string(stream).unwrap()
}

/// Every file below `folder`, with its contents.
pub fn files_in(folder: &Path) -> std::collections::BTreeMap<PathBuf, Vec<u8>> {
    let entries = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                [(path.clone(), std::fs::read(path).unwrap())].into()
            }
        })
        .collect()
}

pub fn any_file_holds(folder: &Path, text: &str) -> bool {
    files_in(folder)
        .values()
        .any(|bytes| String::from_utf8_lossy(bytes).contains(text))
}
