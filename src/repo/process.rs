//! Starts `git`, for the few things that gix cannot do.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use super::Repo;

/// A git command that has not run yet.
pub struct Git {
    command: Command,
    deadline: Option<Instant>,
}

impl Repo {
    /// Prepares a git command in this repository.
    pub fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        Git::at(self.root().unwrap_or(&self.git_dir), args).env("GIT_DIR", &self.git_dir)
    }
}

impl Git {
    /// Prepares a git command in the current folder, with the environment as it is.
    pub fn new(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut command = Command::new("git");
        command.args(args);
        Git {
            command,
            deadline: None,
        }
    }

    /// Prepares a git command in `folder`, whatever repository the environment names.
    pub fn at(folder: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut git = Git::new(args);
        git.command.current_dir(folder);
        for name in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_COMMON_DIR",
        ] {
            git.command.env_remove(name);
        }
        git
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Lets git ask for nothing, and stops it at `deadline`.
    pub fn unattended(mut self, deadline: Instant) -> Self {
        self.deadline = Some(deadline);
        let quiet = [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GCM_INTERACTIVE", "never"),
            // Makes ssh ask this program for a passphrase, and not the terminal.
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ];
        self.command.envs(quiet);
        self
    }

    /// Runs git on the user's terminal.
    pub fn attached(mut self) -> Result<ExitStatus> {
        self.command.status().context("cannot start git")
    }

    /// Runs git to its end, whatever its exit code.
    pub fn run(mut self) -> Result<crate::base::process::Ended> {
        crate::base::process::run(self.command.stdin(Stdio::null()), self.deadline)
    }

    /// Runs git, and gives `visit` each line as it is printed, until that breaks off.
    pub fn each_line(
        mut self,
        visit: impl FnMut(&[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        crate::base::process::each_line(self.command.stdin(Stdio::null()), visit)
    }

    /// Runs git and returns what it printed. If it fails, the error holds its complaint.
    pub fn output(mut self) -> Result<Vec<u8>> {
        crate::base::process::output(self.command.stdin(Stdio::null()), self.deadline)
    }
}
