//! The text of our git hooks.
//!
//! They may be committed, so they hold no path of any machine, and do nothing where the program is
//! not installed. They only call `git-agentnote hook --git NAME`, which every later release
//! understands.

use crate::config::REFUSED;

/// How our scripts are told from others.
pub(super) const MARK: &str = "# Written by git-agentnote.";
/// The config key with the program's path, for git clients whose `PATH` is short.
pub(super) const BINARY_KEY: &str = "agentnote.binary";
/// Added to the name of a hook that was there first. Agent Note does the same, so its chains become
/// ours as they are.
pub(super) const KEPT_SUFFIX: &str = ".agentnote-backup";

/// Added to the name of the hooks folder, for the folder of links in which such a hook runs.
pub(super) const VIEW_SUFFIX: &str = ".agentnote";

/// One of the hooks that we install.
pub(super) struct Hook {
    pub name: &'static str,
    /// Whether git writes to its standard input.
    has_input: bool,
    /// When there is nothing for us to do. The shell can tell sooner than the program can start.
    idle: Option<&'static str>,
}

const REBASING: &str = r#"[ -d "${GIT_DIR:-.git}/rebase-merge" ]"#;

pub(super) const HOOKS: &[Hook] = &[
    Hook {
        name: "prepare-commit-msg",
        has_input: false,
        idle: Some(REBASING),
    },
    Hook {
        name: "commit-msg",
        has_input: false,
        idle: Some(r#"[ "$GIT_EDITOR" = : ]"#),
    },
    Hook {
        name: "post-commit",
        has_input: false,
        idle: Some(REBASING),
    },
    Hook {
        name: "post-rewrite",
        has_input: true,
        idle: Some(r#"[ "$1" != rebase ]"#),
    },
    PRE_PUSH,
];
const PRE_PUSH: Hook = Hook {
    name: "pre-push",
    has_input: true,
    idle: None,
};

/// The hooks that can check the logbook.
pub(super) const GATES: [Hook; 2] = [
    Hook {
        name: "pre-commit",
        has_input: false,
        idle: None,
    },
    PRE_PUSH,
];

impl Hook {
    /// What any line that runs this hook of ours holds.
    pub(super) fn call(&self) -> String {
        format!("hook --git {}", self.name)
    }

    /// The script. If it `has_kept`, it first runs the hook that was there before it.
    pub(super) fn script(&self, has_kept: bool) -> String {
        let mut script = format!("#!/bin/sh\n{MARK} `git agentnote deinit` removes it.\n");
        if has_kept {
            script += &include_str!("kept_hook.sh")
                .replace("@NAME@", self.name)
                .replace('\r', "");
        }
        self.body(script, has_kept.then_some("\"$first\""), None)
    }

    /// Whether `text` has a line that is not ours. How the kept hook is run differs by release.
    pub(super) fn has_other_lines(&self, text: &str) -> bool {
        let ours = self.script(false) + &self.script(true);
        let is_ours =
            |line: &str| line.contains(KEPT_SUFFIX) || ours.lines().any(|own| own == line);
        !text.lines().all(is_ours)
    }

    /// A script that runs the hook at `first`, and then `program`. Both are quoted already.
    pub(super) fn passing_script(&self, preamble: String, first: &str, program: &str) -> String {
        self.body(preamble, Some(first), Some(program))
    }

    /// A line to end a hook manager's script with. It keeps the status of the line before.
    pub(super) fn line(&self) -> String {
        let find = format!("agentnote=$(command -v git-agentnote || git config {BINARY_KEY})");
        format!(
            "(exit $?) || exit; {find} && \"$agentnote\" {} \"$@\" || {}",
            self.call(),
            self.verdict()
        )
    }

    /// A command that fails only if the program has refused on purpose.
    fn verdict(&self) -> String {
        if self.name.starts_with("pre-") {
            format!("[ $? != {REFUSED} ]")
        } else {
            "true".to_owned()
        }
    }

    fn body(&self, mut script: String, first: Option<&str>, program: Option<&str>) -> String {
        let feed = if self.has_input && first.is_some() {
            "printf %s \"${input%.}\" | "
        } else {
            ""
        };
        if !feed.is_empty() {
            script += "input=$(cat; echo .)\n";
        }
        if let Some(first) = first {
            // Git ignores how a hook after the fact ends, and that commit must still be recorded.
            let on_failure = if self.name.starts_with("post-") {
                ""
            } else {
                " || exit"
            };
            script += &format!("if [ -x {first} ]; then {feed}{first}  \"$@\"{on_failure}; fi\n");
        }
        if let Some(idle) = self.idle {
            script += &format!("{idle} && exit 0\n");
        }
        script += &match program {
            Some(program) => format!("agentnote={program}\n"),
            None => format!(
                "agentnote=git-agentnote\ncommand -v $agentnote >/dev/null 2>&1 ||\n\t\
                 {{ agentnote=$(git config {BINARY_KEY}) && [ -x \"$agentnote\" ]; }} || exit 0\n"
            ),
        };
        if self.name.starts_with("post-") && feed.is_empty() {
            script + &format!("exec \"$agentnote\" {} \"$@\"\n", self.call())
        } else {
            script
                + &format!(
                    "{feed}\"$agentnote\" {} \"$@\"\n{}\n",
                    self.call(),
                    self.verdict()
                )
        }
    }
}
