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

/// The commits of a rebase are recorded together, when it ends.
const REBASING: &str = r#"[ -d "${GIT_DIR:-.git}/rebase-merge" ]"#;

/// The hooks that record commits and share their notes.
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

pub(super) const PRE_COMMIT: Hook = Hook {
    name: "pre-commit",
    has_input: false,
    idle: None,
};

/// The hooks that can check the logbook.
pub(super) const GATES: [Hook; 2] = [PRE_COMMIT, PRE_PUSH];

impl Hook {
    /// What any line that runs this hook of ours holds.
    pub(super) fn call(&self) -> String {
        format!("hook --git {}", self.name)
    }

    /// The script. If it `has_kept`, it first runs the hook that was there before it.
    pub(super) fn script(&self, has_kept: bool) -> String {
        let mut script = format!("#!/bin/sh\n{MARK} `git agentnote deinit` removes it.\n");
        let mut first = None;
        if has_kept {
            // A checkout on Windows may have given the template other line ends.
            let template = include_str!("kept_hook.sh").replace('\r', "");
            script += &template.replace("@NAME@", self.name);
            first = Some("\"$first\"");
        }
        let find_program = format!(
            "agentnote=git-agentnote\ncommand -v $agentnote >/dev/null 2>&1 ||\n\t\
            {{ agentnote=$(git config {BINARY_KEY}) && [ -x \"$agentnote\" ]; }} || exit 0\n"
        );
        script + &self.body(first, &find_program)
    }

    /// A script that runs the hook at `first`, and then `program`. Both are quoted already.
    pub(super) fn passing_script(&self, preamble: &str, first: &str, program: &str) -> String {
        let body = self.body(Some(first), &format!("agentnote={program}\n"));
        format!("{preamble}{body}")
    }

    /// Whether `text` has a line that is not ours.
    pub(super) fn has_other_lines(&self, text: &str) -> bool {
        let ours = self.script(false) + &self.script(true);
        for line in text.lines() {
            // How the kept hook is run differs by release.
            if !line.contains(KEPT_SUFFIX) && !ours.lines().any(|own| own == line) {
                return true;
            }
        }
        false
    }

    /// A line to end a hook manager's script with. It keeps the status of the line before.
    pub(super) fn line(&self) -> String {
        let find = format!("agentnote=$(command -v git-agentnote || git config {BINARY_KEY})");
        let call = self.call();
        let verdict = self.verdict();
        format!("(exit $?) || exit; {find} && \"$agentnote\" {call} \"$@\" || {verdict}")
    }

    /// A command that fails only if the program has refused on purpose.
    fn verdict(&self) -> String {
        if self.name.starts_with("pre-") {
            format!("[ $? != {REFUSED} ]")
        } else {
            "true".to_owned()
        }
    }

    /// Whether git ignores how this hook ends.
    fn runs_after_the_fact(&self) -> bool {
        self.name.starts_with("post-")
    }

    /// Runs the hook at `first`, then the lines that set `$agentnote`, and then that program.
    fn body(&self, first: Option<&str>, set_program: &str) -> String {
        let mut body = String::new();

        // Input can be read once, and two programs need it. The dot keeps its last newlines.
        let mut feed = "";
        if self.has_input && first.is_some() {
            body += "input=$(cat; echo .)\n";
            feed = "printf %s \"${input%.}\" | ";
        }
        if let Some(first) = first {
            // A commit that is already made must be recorded, however the other hook ends.
            let on_failure = if self.runs_after_the_fact() {
                ""
            } else {
                " || exit"
            };
            body += &format!("if [ -x {first} ]; then {feed}{first}  \"$@\"{on_failure}; fi\n");
        }
        if let Some(idle) = self.idle {
            body += &format!("{idle} && exit 0\n");
        }
        body += set_program;

        let run = format!("\"$agentnote\" {} \"$@\"", self.call());
        if self.runs_after_the_fact() && feed.is_empty() {
            // Nothing is left to do afterwards, which saves a process.
            body + &format!("exec {run}\n")
        } else {
            body + &format!("{feed}{run}\n{}\n", self.verdict())
        }
    }
}
