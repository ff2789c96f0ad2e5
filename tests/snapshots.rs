//! Whole outputs, as people read them. `INSTA_UPDATE=always cargo test snapshots` accepts a change.

use crate::support::{Ran, Repo, Session};

const START: &str = "\
import requests


def upload(url, data):
    response = requests.put(url, data=data)
    return response
";

const RETRIED: &str = "\
import requests


def upload(url, data):
    for attempt in range(ATTEMPTS):
        response = requests.put(url, data=data)
        if response.status_code != 503:
            break
    return response
";

/// A branch with one commit: an agent's lines, a line that it indented, and a person's.
fn project() -> Repo {
    let repo = Repo::folder();
    repo.write("upload.py", START);
    repo.sh(
        "git init -q && git init -q --bare ../remote.git && git remote add origin ../remote.git",
    );
    repo.commit("Upload files");
    let repo = repo.enabled();
    repo.sh("git push -q -u origin main && git switch -q -c retry");
    let session = Session {
        id: "sample".to_owned(),
        repo: repo.clone(),
    };
    session
        .prompt("Why does upload.py fail at night?")
        .reply("The store answers 503 while it compacts.");
    session
        .prompt("Retry uploads that fail with a 503")
        .write("upload.py", RETRIED)
        .reply("`upload` now tries again.");
    repo.splice("upload.py", 1, 0, "ATTEMPTS = 6\n");
    repo.commit("Retry uploads");
    repo
}

/// Compares what `command` prints with the snapshot `name`. Ids and times differ between runs.
#[track_caller]
fn check(name: &str, repo: &Repo, command: &str) {
    compare(
        name,
        command,
        &repo.attempt(&format!("git agentnote {command}")),
    );
}

/// The same, as a terminal of 100 columns shows it.
#[track_caller]
pub fn check_on_terminal(name: &str, repo: &Repo, command: &str) {
    let script = format!("GIT_PAGER_IN_USE=1 NO_COLOR=1 COLUMNS=100 git agentnote {command}");
    let printed = repo.attempt(&script);
    for line in printed.out.lines() {
        assert!(
            line.chars().count() <= 100,
            "{name} has a long line: {line}"
        );
    }
    compare(name, command, &printed);
}

#[track_caller]
fn compare(name: &str, command: &str, printed: &Ran) {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"\b[0-9a-f]{16,40}\b", "[id]");
    settings.add_filter(r"\b[0-9a-f]{7,8}\b", "[commit]");
    settings.add_filter(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", "[date]");
    settings.add_filter(r"git-agentnote \d+\.\d+\.\d+", "git-agentnote [version]");
    // `doctor` also speaks of the other agents that are installed on the machine.
    settings.add_filter(r"warn .*seems to be in use.*\n.*\n", "");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let whole = format!(
        "$ git agentnote {command}\n{}{}exit {}",
        printed.out, printed.err, printed.code
    );
    settings.bind(|| insta::assert_snapshot!(name, whole));
}

#[test]
fn blame_why() {
    check("blame_why", &project(), "blame-why upload.py:2-8");
}

#[test]
fn blame() {
    check("blame", &project(), "blame upload.py");
}

#[test]
fn show() {
    check("show", &project(), "show --diff");
}

#[test]
fn log() {
    check("log", &project(), "log");
}

#[test]
fn doctor() {
    check("doctor", &project(), "doctor");
}

#[test]
fn pr() {
    check("pr", &project(), "pr main");
}

#[test]
fn status() {
    let repo = project();
    let session = Session {
        id: "sample".to_owned(),
        repo: repo.clone(),
    };
    session
        .prompt("Add a limit")
        .write("limit.py", "LIMIT = 30\n");
    check("status", &repo, "status");
}

#[test]
fn init() {
    let repo = Repo::plain();
    repo.sh("git remote add origin ../remote.git");
    check("init", &repo, "init --agent claude");
}
