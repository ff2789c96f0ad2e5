//! Builds a small repository by playing an agent and a person against the real hooks.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Install;
use crate::agents;
use crate::base::json::Value;
use crate::base::{files, platform};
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
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let stage = Stage {
        root: platform::canonicalize(&folder)?,
    };
    stage.git(&["init", "--quiet", "--template="])?;
    let settings = [
        ("user.name", "Demo"),
        ("user.email", "demo@example.com"),
        ("core.hooksPath", ".git/hooks"),
        ("commit.gpgSign", "false"),
    ];
    for (key, value) in &settings {
        stage.git(&["config", key, value])?;
    }
    super::init(
        Some(&Repo::open(&stage.root)?),
        &Install {
            git_hooks: true,
            ..Install::default()
        },
    )?
    .install()?;
    std::fs::write(stage.root.join(FILE), START)?;
    stage.commit("Upload files")?;

    stage.turn(
        "Uploads sometimes fail with a 503. What are our options?",
        None,
        "The store answers 503 while it compacts. We could queue uploads, or retry in `upload` with a growing delay.",
    )?;
    let retry = "    for attempt in range(ATTEMPTS):\n        response = requests.put(url, data=data)\n        \
                 if response.status_code != 503:\n            break\n        time.sleep(2**attempt)\n";
    stage.turn(
        "Retry uploads that fail with a 503, with backoff. We do not want to run a queue.",
        Some(("    response = requests.put(url, data=data)\n", retry)),
        "`upload` now tries again after a 503, and doubles its wait each time.",
    )?;
    stage.replace(
        "import requests\n",
        "import requests\n\n# Compaction takes under a minute.\nATTEMPTS = 6\n",
    )?;
    stage.commit("Retry uploads")?;

    stage.turn(
        "A stalled connection hangs the nightly job. Give up after 30 seconds.",
        Some(("data=data)", "data=data, timeout=30)")),
        "Each attempt now times out after 30 seconds.",
    )?;
    stage.send(json!({"event": "end"}))?;
    stage.commit("Time out stalled uploads")?;
    Ok((stage.root, TOUR))
}

struct Stage {
    root: PathBuf,
}

impl Stage {
    fn turn(&self, prompt: &str, edit: Option<(&str, &str)>, reply: &str) -> Result<()> {
        self.send(json!({"event": "prompt", "text": prompt}))?;
        if let Some((old, new)) = edit {
            self.send(json!({"event": "before_edit", "path": FILE}))?;
            self.replace(old, new)?;
            self.send(json!({"event": "edit", "path": FILE}))?;
        }
        self.send(json!({"event": "reply", "text": reply}))
    }

    fn send(&self, mut event: Value) -> Result<()> {
        (event["v"], event["session_id"], event["model"]) =
            (json!(1), json!("demo"), json!("scripted"));
        let mut hook = Command::new(std::env::current_exe()?);
        hook.args(["hook", "--agent", agents::for_demo().name()])
            .current_dir(&self.root)
            .stdin(Stdio::piped());
        let mut hook = hook.spawn().context("cannot start the hook")?;
        hook.stdin
            .take()
            .map(|mut input| input.write_all(event.to_string().as_bytes()))
            .transpose()?;
        Ok(hook.wait().map(drop)?)
    }

    fn replace(&self, old: &str, new: &str) -> Result<()> {
        let file = self.root.join(FILE);
        Ok(std::fs::write(
            &file,
            std::fs::read_to_string(&file)?.replace(old, new),
        )?)
    }

    fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", FILE])?;
        self.git(&["commit", "--quiet", "--message", message])
    }

    fn git(&self, args: &[&str]) -> Result<()> {
        Git::at(&self.root, args).output().map(drop)
    }
}
