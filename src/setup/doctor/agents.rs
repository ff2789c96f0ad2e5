//! Checks that each agent in use runs our hooks.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::check::{Check, Finding};
use crate::agents::{self, Hooks};
use crate::setup::Scope;
use crate::setup::agent_hooks::{self, State};

/// The hooks without which every ordinary turn is still recorded.
const MINOR_HOOKS: [&str; 6] = [
    "Interrupt",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "subagentStart",
    "the plugin",
];

/// Checks the agents of the work tree at `root`.
pub(super) fn check(root: &Path) -> Vec<Check> {
    let mut checks = Vec::new();
    for agent in agents::ALL {
        let Some(hooks) = agent.hooks() else {
            continue;
        };
        let name = agent.name();
        match Installation::find(name, &hooks, root) {
            Ok(installation) => {
                let findings = [installation.check_hooks(), installation.check_reach()];
                for finding in findings.into_iter().flatten() {
                    checks.push(Check { name, finding });
                }
            }
            Err(error) => checks.push(Check::new(name, Err(error))),
        }
    }
    if checks.is_empty() {
        checks.push(Check {
            name: "agents",
            finding: Finding::warn(
                "no agent's settings run our hook",
                "run `git agentnote init --agent NAME`",
            ),
        });
    }
    for agent in agent_hooks::detect(Some(root)) {
        let name = agent.name();
        if !checks.iter().any(|check| check.name == name) {
            let fix = format!("to record it, run `git agentnote init --agent {name}`");
            let finding = Finding::warn("seems to be in use, and has no hooks", fix);
            checks.push(Check { name, finding });
        }
    }
    checks
}

/// A settings file that has some of our hooks.
struct HookedFile {
    path: PathBuf,
    scope: Scope,
    state: State,
}

/// Where one agent has our hooks.
struct Installation<'a> {
    agent_name: &'static str,
    hooks: &'a Hooks,
    root: &'a Path,
    /// The user's come first: they hold wherever a session starts.
    files: Vec<HookedFile>,
}

impl<'a> Installation<'a> {
    fn find(agent_name: &'static str, hooks: &'a Hooks, root: &'a Path) -> Result<Self> {
        let mut files = Vec::new();
        for scope in [Scope::User, Scope::Project] {
            for path in agent_hooks::files(hooks, Some(root), scope) {
                let state = agent_hooks::state(hooks, &path)?;
                if state.is_installed {
                    files.push(HookedFile { path, scope, state });
                }
            }
        }
        Ok(Installation {
            agent_name,
            hooks,
            root,
            files,
        })
    }

    /// Whether the agent will run all of our hooks. Says nothing of one that has none.
    fn check_hooks(&self) -> Option<Finding> {
        let first = self.files.first()?;
        if self.files.iter().any(|file| file.state.is_switched_off) {
            return Some(Finding::fail(
                "its settings switch all hooks off",
                "remove `disableAllHooks`, or set `hooksConfig.enabled`",
            ));
        }
        let missing = &first.state.missing;
        if !missing.is_empty() {
            let names = missing.join(", ");
            let message = format!("these hooks are missing or outdated: {names}");
            let fix = self.run_init(first.scope);
            if missing.iter().all(|hook| MINOR_HOOKS.contains(hook)) {
                return Some(Finding::warn(message, fix));
            }
            return Some(Finding::fail(message, fix));
        }
        if let Some(fix) = (self.hooks.distrust)(self.root, &first.path) {
            let message = "its hooks are in place, and it will not run them yet";
            return Some(Finding::warn(message, fix));
        }
        Some(match first.path.strip_prefix(self.root) {
            Ok(path) => Finding::ok(format!("its hooks are in {}", path.display())),
            Err(_) => Finding::ok("its hooks are in your own settings"),
        })
    }

    /// Which sessions the project's hooks miss, if the user's own do not cover those.
    fn check_reach(&self) -> Option<Finding> {
        if self.files.first()?.scope == Scope::User {
            return None;
        }
        // An agent that has a local file reads only that one from a subfolder.
        let has_local_file = match self.hooks.local_file {
            Some(local) => self.files.iter().any(|file| file.path.ends_with(local)),
            None => true,
        };
        let place = if self.hooks.reaches_subfolders && has_local_file {
            "above"
        } else {
            "in a subfolder or above"
        };
        Some(Finding::warn(
            format!("a session started {place} the repository is not recorded"),
            format!("to cover those, {}", self.run_init(Scope::User)),
        ))
    }

    fn run_init(&self, scope: Scope) -> String {
        let name = self.agent_name;
        match scope {
            Scope::Project => format!("run `git agentnote init --agent {name}`"),
            Scope::User => format!("run `git agentnote init --agent {name} --global`"),
        }
    }
}
