//! Builds a small repository by playing an agent and a person against the real hooks.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Install;
use crate::agents;
use crate::base::json::Value;
use crate::base::{files, platform, process};
use crate::repo::{Git, Repo};

const FILE: &str = "upload.py";
const START: &str = "\
import time

import requests


def upload(url, data):
    response = requests.put(url, data=data)
    response.raise_for_status()
    return response
";

const RETRY: &str = "    for attempt in range(ATTEMPTS):
        response = requests.put(url, data=data)
        if response.status_code != 503:
            break
        time.sleep(2**attempt)
";

/// What is worth trying in the repository that [`demo`] builds.
const TOUR: &[(&str, &str)] = &[
    ("blame-why upload.py:14", "the prompt that wrote a line"),
    ("blame upload.py", "the whole file, by author"),
    ("log", "each commit's agent share"),
    ("show --diff HEAD~1", "each prompt above what it wrote"),
];

/// Builds the repository in `folder`, which must be new or empty. Returns its path, and what to try
/// there.
pub fn demo(folder: Option<&Path>) -> Result<(PathBuf, &'static [(&'static str, &'static str)])> {
    let folder = match folder {
        Some(folder) => folder.to_owned(),
        None => tempfile::Builder::new()
            .prefix("agentnote-demo-")
            .tempdir()?
            .keep(),
    };
    ensure!(
        files::list(&folder).next().is_none(),
        "{} is not empty",
        folder.display()
    );
    let stage = Stage::build(&folder)?;
    play(&stage)?;
    Ok((stage.root, TOUR))
}

/// Makes three commits: a person's, one of both, and an agent's.
fn play(stage: &Stage) -> Result<()> {
    std::fs::write(stage.root.join(FILE), START)?;
    stage.commit("Upload files")?;

    stage.prompt("Uploads sometimes fail with a 503. What are our options?")?;
    stage.reply(
        "The store answers 503 while it compacts. We could queue uploads, or retry in `upload` \
        with a growing delay.",
    )?;
    stage.prompt(
        "Retry uploads that fail with a 503, with backoff. We do not want to run a queue.",
    )?;
    stage.edit("    response = requests.put(url, data=data)\n", RETRY)?;
    stage.reply("`upload` now tries again after a 503, and doubles its wait each time.")?;
    stage.replace(
        "import requests\n",
        "import requests\n\n# Compaction takes under a minute.\nATTEMPTS = 6\n",
    )?;
    stage.commit("Retry uploads")?;

    stage.prompt("A stalled connection hangs the nightly job. Give up after 30 seconds.")?;
    stage.edit("data=data)", "data=data, timeout=30)")?;
    stage.reply("Each attempt now times out after 30 seconds.")?;
    stage.send(json!({"event": "end"}))?;
    stage.commit("Time out stalled uploads")
}

/// The repository, and the ways in which an agent and a person act on it.
struct Stage {
    root: PathBuf,
}

impl Stage {
    /// Makes a repository in `folder`, with git's hooks installed.
    fn build(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let stage = Stage {
            root: platform::canonicalize(folder)?,
        };
        // Nothing in the user's own config may stop a commit, or get our hooks.
        stage.git(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        stage.git(&["config", "user.name", "Demo"])?;
        stage.git(&["config", "user.email", "demo@example.com"])?;
        stage.git(&["config", "core.hooksPath", ".git/hooks"])?;
        stage.git(&["config", "commit.gpgSign", "false"])?;
        let install = Install {
            git_hooks: true,
            ..Install::default()
        };
        let repo = Repo::open(&stage.root)?;
        super::init(Some(&repo), &install)?.install()?;
        Ok(stage)
    }

    fn prompt(&self, text: &str) -> Result<()> {
        self.send(json!({"event": "prompt", "text": text}))
    }

    /// Has the agent put `new` in place of `old`.
    fn edit(&self, old: &str, new: &str) -> Result<()> {
        self.send(json!({"event": "before_edit", "path": FILE}))?;
        self.replace(old, new)?;
        self.send(json!({"event": "edit", "path": FILE}))
    }

    fn reply(&self, text: &str) -> Result<()> {
        self.send(json!({"event": "reply", "text": text}))
    }

    /// Gives `event` to the hook, as an agent does.
    fn send(&self, mut event: Value) -> Result<()> {
        event["v"] = json!(1);
        event["session_id"] = json!("demo");
        event["model"] = json!("scripted");
        let mut hook = Command::new(std::env::current_exe()?);
        hook.args(["hook", "--agent", agents::for_demo().name()]);
        let mut payload = tempfile::NamedTempFile::new()?;
        write!(payload, "{event}")?;
        hook.current_dir(&self.root).stdin(payload.reopen()?);
        process::output(&mut hook, None)?;
        Ok(())
    }

    /// Changes the file with no hook told, as a person does.
    fn replace(&self, old: &str, new: &str) -> Result<()> {
        let file = self.root.join(FILE);
        let text = std::fs::read_to_string(&file)?;
        std::fs::write(&file, text.replace(old, new))?;
        Ok(())
    }

    fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", FILE])?;
        self.git(&["commit", "--quiet", "--message", message])
    }

    fn git(&self, args: &[&str]) -> Result<()> {
        Git::at(&self.root, args).output()?;
        Ok(())
    }
}
