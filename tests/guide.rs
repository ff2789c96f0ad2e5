//! Follows `docs/guide.md` as its reader does, and compares each command's output with the page.
//!
//! `INSTA_UPDATE=always cargo test guide` writes the output into the page.

use regex::Regex;

use crate::support::{Repo, Session};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/guide.md");

/// Somebody at a terminal, with an agent beside it.
struct Reader {
    /// The current folder.
    place: Repo,
}

impl Reader {
    /// Runs `command`, and returns what the terminal shows.
    fn type_in(&mut self, command: &str) -> String {
        let script = format!(
            "export GIT_PAGER_IN_USE=1 NO_COLOR=1 COLUMNS=100\nexec 2>&1\n{command}\ncode=$?\npwd > ~/folder\nexit $code"
        );
        let shown = self.place.sh(&script);
        let home = &self.place.machine.home;
        let folder = std::fs::read_to_string(home.join("folder")).unwrap();
        let quoted_home = home.to_str().unwrap().replace('\'', "'\\''");
        let shown = shown.replace(&quoted_home, "/home/ada");
        self.place.root = folder.trim_end().into();
        // `doctor` also speaks of the other agents that are installed on the machine.
        let other_agents = Regex::new(r"warn .*seems to be in use.*\n.*\n").unwrap();
        other_agents.replace_all(&shown, "").into_owned()
    }

    /// Gives `prompt` to an agent, which does as it says.
    fn ask(&self, prompt: &str) {
        let (old, new, reply) = if prompt.starts_with("Refuse uploads") {
            (
                "def upload(url, data):\n",
                "def upload(url, data):\n    if len(data) > 5_000_000:\n        raise ValueError(\"too large\")\n",
                "`upload` now raises `ValueError` for data of over 5 MB.",
            )
        } else {
            ("too large", "an upload may have 5 MB at most", "Done.")
        };
        let session = Session {
            id: "6f1c0c1e-8d0a-4a53-9a57-0b6d0f7e2c11".to_owned(),
            repo: self.place.clone(),
        };
        let edited = self.place.read("upload.py").replace(old, new);
        let turn = session.prompt(prompt);
        turn.write("upload.py", &edited).reply(reply);
    }
}

/// `page`, with what its commands print today below each of them.
fn replayed(page: &str) -> String {
    let mut reader = Reader {
        place: Repo::folder(),
    };
    reader.place.root = reader.place.machine.home.clone();
    let mut replayed = String::new();
    let mut is_in_terminal = false;
    for line in page.lines() {
        let mut shown = String::new();
        if line.starts_with("```") {
            is_in_terminal = line == "```console";
        } else if is_in_terminal {
            let Some(command) = line.strip_prefix("$ ") else {
                continue;
            };
            shown = reader.type_in(command);
        } else if let Some(prompt) = line.strip_prefix("> ") {
            reader.ask(prompt);
        }
        replayed += &format!("{line}\n{shown}");
    }
    replayed
}

/// The lines of `page`, without what differs between runs and releases.
fn lasting_lines(page: &str) -> Vec<String> {
    let varying =
        r"\b[0-9a-f]{7,40}\b|\d{4}-\d\d-\d\d( \d\d:\d\d)?|\d+\.\d+\.\d+|just now|\d+ \w+ ago";
    let masked = Regex::new(varying).unwrap().replace_all(page, "…");
    let lines = masked.lines().map(|line| line.trim_end().to_owned());
    lines.collect()
}

#[test]
fn the_guide_shows_what_its_commands_print() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let replayed = replayed(&page);
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(PAGE, &replayed).unwrap();
        return;
    }
    let written = lasting_lines(&page);
    let printed = lasting_lines(&replayed);
    for (index, (written, printed)) in written.iter().zip(&printed).enumerate() {
        assert_eq!(written, printed, "docs/guide.md:{}", index + 1);
    }
    assert_eq!(written.len(), printed.len());
}
