//! The text of our git hooks.
//!
//! They may be committed, so they hold no path of any machine, and do nothing where the program is
//! not installed. They only call `git-agentnote hook --git NAME`, which every later release
//! understands.

use bstr::ByteSlice;

use crate::config::REFUSED;

/// How our scripts are told from others.
pub(super) const MARK: &str = "# Written by git-agentnote.";
/// The config key with the program's path, for git clients whose `PATH` is short.
pub(super) const BINARY_KEY: &str = "agentnote.binary";
/// Added to the name of a hook that was there first. Agent Note does the same, so its chains become
/// ours as they are.
pub(super) const KEPT_SUFFIX: &str = ".agentnote-backup";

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

    /// The script. `kept` is the text of the hook that was there first, which it runs first.
    pub(super) fn script(&self, kept: Option<&[u8]>) -> String {
        let name = self.name;
        let first = kept.map(|kept| {
            let file = format!("\"${{0%/*}}/{name}{KEPT_SUFFIX}\"");
            let run = shell_that_needs_its_name(kept).map_or(file.clone(), |shell| {
                format!("{shell} -c '. {file}' \"$0\"")
            });
            (file, run)
        });
        let mut script = format!("#!/bin/sh\n{MARK} `git agentnote deinit` removes it.\n");
        if first.is_some() {
            script +=
                &format!("# The hook that was here is now {name}{KEPT_SUFFIX}, and runs first.\n");
        }
        self.body(script, first, None)
    }

    /// Whether `text` has a line that [`Hook::script`] does not write.
    pub(super) fn has_other_lines(&self, text: &str, kept: &[u8]) -> bool {
        let ours = [None, Some(&b""[..]), Some(kept)]
            .map(|kept| self.script(kept))
            .join("\n");
        text.lines().any(|line| ours.lines().all(|own| own != line))
    }

    /// A script that runs the hook at `first`, and then `program`. Both are quoted already.
    pub(super) fn passing_script(&self, preamble: String, first: &str, program: &str) -> String {
        self.body(
            preamble,
            Some((first.to_owned(), first.to_owned())),
            Some(program),
        )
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

    fn body(
        &self,
        mut script: String,
        first: Option<(String, String)>,
        program: Option<&str>,
    ) -> String {
        let feed = if self.has_input && first.is_some() {
            "printf %s \"${input%.}\" | "
        } else {
            ""
        };
        if !feed.is_empty() {
            script += "input=$(cat; echo .)\n";
        }
        if let Some((file, run)) = first {
            // Git ignores how a hook after the fact ends, and that commit must still be recorded.
            let on_failure = if self.name.starts_with("post-") {
                ""
            } else {
                " || exit"
            };
            script += &format!("if [ -x {file} ]; then {feed}{run} \"$@\"{on_failure}; fi\n");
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

/// The interpreter of a shell script that goes by its own name, as hook dispatchers do. Such a
/// script is sourced, so that `$0` is still the hook's.
fn shell_that_needs_its_name(script: &[u8]) -> Option<String> {
    let first = script
        .lines()
        .next()?
        .strip_prefix(b"#!")
        .map_or(Some("sh"), |line| line.to_str().ok())?;
    let words: Vec<&str> = first
        .split_whitespace()
        .map(|word| word.rsplit('/').next().unwrap_or(word))
        .filter(|word| *word != "env")
        .collect();
    let is_shell = ["sh", "bash", "dash", "ksh"].contains(words.first()?) && !script.contains(&0);
    let uses_name = (script.contains_str("$0") || script.contains_str("${0"))
        && !script.contains_str("BASH_SOURCE");
    (is_shell && uses_name).then(|| shell_words::join(words))
}
