//! Checks each link from an agent's edit to a shared note, and says how to mend the broken ones.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::scripts::{BINARY_KEY, HOOKS};
use super::{agent_hooks, git_hooks, refspec};
use crate::agents::{self, Agent, Hooks};
use crate::base::error::{self, Hint};
use crate::base::{platform, process};
use crate::capture::{Store, recent_errors};
use crate::claims::Ledger;
use crate::explain::{Filter, Reader};
use crate::note;
use crate::repo::Repo;
use crate::sync::{Knowledge, Remote, Sharing, Trust};

const INIT: &str = "run `git agentnote init`";
const NOTES_CHECKED: usize = 200;

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The link holds.
    Ok,
    /// It holds in part, or we cannot tell.
    Warn,
    /// Something is not being recorded or shared.
    Fail,
}

/// The result of one check.
#[derive(Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: &'static str,
    /// How it ended.
    pub level: Level,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Check {
    fn ok(name: &'static str, message: impl Into<String>) -> Self {
        Check {
            name,
            level: Level::Ok,
            message: message.into(),
            fix: None,
        }
    }

    fn bad(
        level: Level,
        name: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Check {
            name,
            level,
            message: message.into(),
            fix: Some(fix.into()),
        }
    }

    fn of(name: &'static str, result: Result<Check>) -> Self {
        result.unwrap_or_else(|error| {
            let fix = error
                .downcast_ref::<Hint>()
                .map(|hint| hint.text().to_owned());
            Check {
                name,
                level: Level::Fail,
                message: error::causes(&error),
                fix,
            }
        })
    }
}

/// The hooks without which every ordinary turn is still recorded.
const MINOR_HOOKS: [&str; 6] = [
    "Interrupt",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "subagentStart",
    "the plugin",
];

/// Checks `repo`.
pub fn doctor(repo: &Repo) -> Vec<Check> {
    let mut checks = vec![
        program(repo),
        Check::of("repository", repository(repo)),
        Check::of("git hooks", git_hooks(repo)),
    ];
    checks.extend(full_program());
    checks.extend(agents(repo));
    checks.push(Check::of("sharing", sharing(repo)));
    checks.push(Check::of("notes", notes(repo)));
    checks.extend(repo.stale_locks().iter().map(|lock| stale_lock(lock)));
    let errors = recent_errors(&Store::of(repo));
    checks.push(
        errors
            .last()
            .map_or(Check::ok("errors", "none in the last week"), |last| {
                let message = format!(
                    "{} in the last week; the latest, in {}: {}",
                    errors.len(),
                    last.hook,
                    last.message
                );
                Check::bad(
                    Level::Warn,
                    "errors",
                    message,
                    "`git agentnote status` lists more, and `git agentnote record` catches up",
                )
            }),
    );
    checks
}

fn program(repo: &Repo) -> Check {
    let name = "program";
    let recorded = repo.config(BINARY_KEY);
    match platform::find_program("git-agentnote") {
        None => Check::bad(
            Level::Fail,
            name,
            "git-agentnote is not on PATH, where agents look for it",
            "add its folder to PATH",
        ),
        Some(_) if recorded.is_some_and(|path| !platform::is_executable(path.as_ref())) => {
            Check::bad(
                Level::Fail,
                name,
                "the program has moved, so git clients with a short PATH cannot find it",
                INIT,
            )
        }
        Some(_) => Check::ok(
            name,
            format!("git-agentnote {} is on PATH", env!("CARGO_PKG_VERSION")),
        ),
    }
}

/// Says so if `git-agentnote-full` is installed and will not work with this program.
fn full_program() -> Option<Check> {
    let mut command = process::full_program().ok()?;
    let error = process::output(command.arg("--version"), None).err()?;
    Some(Check::bad(
        Level::Fail,
        "program",
        error::causes(&error),
        "install both programs again, from one release",
    ))
}

fn repository(repo: &Repo) -> Result<Check> {
    let name = "repository";
    let Some(store) = Store::if_enabled(repo) else {
        return Ok(Check::bad(
            Level::Fail,
            name,
            "recording is off in this clone",
            INIT,
        ));
    };
    store.lock()?;
    crate::capture::redactor(repo)?;
    Ok(match repo.config_flag("core.logAllRefUpdates") {
        Some(false) => Check::bad(
            Level::Warn,
            name,
            "with no reflog, rewritten commits lose their notes",
            "run `git config core.logAllRefUpdates true`",
        ),
        _ => Check::ok(name, "recording is on, and the settings can be read"),
    })
}

fn git_hooks(repo: &Repo) -> Result<Check> {
    let name = "git hooks";
    let mut missing = Vec::new();
    for hook in HOOKS {
        missing.extend((!git_hooks::is_installed(repo, hook)?).then_some(hook));
    }
    if missing.is_empty() {
        return Ok(match git_hooks::starved(repo)? {
            Some(fix) => Check::bad(
                Level::Warn,
                name,
                "pre-push may get no input, and then notes leave one push late",
                fix,
            ),
            None => Check::ok(name, format!("all {} run", HOOKS.len())),
        });
    }
    let names: Vec<&str> = missing.iter().map(|hook| hook.name).collect();
    Ok(Check::bad(
        Level::Fail,
        name,
        format!("these do not run git-agentnote: {}", names.join(", ")),
        git_hooks::remedy(repo, &missing)?,
    ))
}

fn agents(repo: &Repo) -> Vec<Check> {
    let Some(root) = repo.root() else {
        return Vec::new();
    };
    let known = agents::ALL
        .iter()
        .filter_map(|&agent| Some((agent, agent.hooks()?)));
    let mut checks: Vec<Check> = known
        .flat_map(|(agent, hooks)| {
            agent_checks(root, agent, &hooks)
                .unwrap_or_else(|error| vec![Check::of(agent.name(), Err(error))])
        })
        .collect();
    if checks.is_empty() {
        checks.push(Check::bad(
            Level::Warn,
            "agents",
            "no agent's settings run our hook",
            "run `git agentnote init --agent NAME`",
        ));
    }
    for agent in agent_hooks::detect(Some(root)) {
        if !checks.iter().any(|check| check.name == agent.name()) {
            let fix = format!(
                "to record it, run `git agentnote init --agent {}`",
                agent.name()
            );
            checks.push(Check::bad(
                Level::Warn,
                agent.name(),
                "seems to be in use, and has no hooks",
                fix,
            ));
        }
    }
    checks
}

fn agent_checks(root: &Path, agent: &dyn Agent, hooks: &Hooks) -> Result<Vec<Check>> {
    let name = agent.name();
    let installed = |global| -> Result<Vec<_>> {
        let files = agent_hooks::files(hooks, Some(root), global)
            .into_iter()
            .filter(|file| file.exists());
        let states = files
            .map(|file| Ok((agent_hooks::state(hooks, &file)?, file)))
            .collect::<Result<Vec<_>>>()?;
        Ok(states
            .into_iter()
            .filter(|(state, _)| state.is_installed)
            .collect())
    };
    let project = installed(false)?;
    let user = installed(true)?;
    let Some((state, file)) = user.first().or(project.first()) else {
        return Ok(Vec::new());
    };
    let again = format!(
        "run `git agentnote init --agent {name}{}`",
        if user.is_empty() { "" } else { " --global" }
    );
    let mut checks = vec![if user
        .iter()
        .chain(&project)
        .any(|(state, _)| state.is_switched_off)
    {
        Check::bad(
            Level::Fail,
            name,
            "its settings switch all hooks off",
            "remove `disableAllHooks`, or set `hooksConfig.enabled`",
        )
    } else if !state.missing.is_empty() {
        let is_minor = |hook: &&str| MINOR_HOOKS.contains(hook);
        let level = if state.missing.iter().all(is_minor) {
            Level::Warn
        } else {
            Level::Fail
        };
        Check::bad(
            level,
            name,
            format!(
                "these hooks are missing or outdated: {}",
                state.missing.join(", ")
            ),
            again,
        )
    } else if let Some(fix) = (hooks.distrust)(root, file) {
        Check::bad(
            Level::Warn,
            name,
            "its hooks are in place, and it will not run them yet",
            fix,
        )
    } else {
        Check::ok(
            name,
            format!(
                "its hooks are in {}",
                file.strip_prefix(root)
                    .map_or("your own settings".into(), Path::to_string_lossy)
            ),
        )
    }];
    if user.is_empty() {
        let has_local = hooks
            .local_file
            .is_none_or(|local| project.iter().any(|(_, file)| file.ends_with(local)));
        let (level, place) = if hooks.reaches_subfolders && has_local {
            (Level::Ok, "")
        } else {
            (Level::Warn, "in a subfolder or ")
        };
        let message = format!(
            "a session started {place}above the repository does not read the project's hooks, and is not recorded"
        );
        checks.push(Check::bad(
            level,
            name,
            message,
            format!("to cover those, run `git agentnote init --agent {name} --global`"),
        ));
    }
    Ok(checks)
}

fn sharing(repo: &Repo) -> Result<Check> {
    let name = "sharing";
    let config = Sharing::of(repo)?.config;
    if let Some(reason) = config.misspelt.first() {
        let fix = "correct the name or remove it; until then no text is shared";
        return Ok(Check::bad(Level::Fail, name, reason, fix));
    }
    if repo
        .remotes()
        .iter()
        .flat_map(|remote| refspec::refspecs(repo, remote))
        .any(|spec| refspec::overwrites_local_notes(&spec))
    {
        return Ok(Check::bad(
            Level::Fail,
            name,
            "a fetch would overwrite notes that are not pushed yet",
            INIT,
        ));
    } else if Remote::home(repo, &config).is_none() {
        return Ok(Check::ok(
            name,
            "there is no remote, so notes stay in this clone",
        ));
    }
    let remote = Remote::of(repo, &config, None)?;
    if remote.may_push && remote.trust == Trust::Lines {
        let message = format!("`init` did not set up the address of {remote}, so it gets no text");
        return Ok(Check::bad(
            Level::Warn,
            name,
            message,
            "if it is the team's, run `git agentnote init`",
        ));
    }
    if let Some(failure) = Knowledge::load(repo)?.failure(&remote.notes.address) {
        let message = format!("notes did not reach {remote}: {}", failure.cause);
        return Ok(Check::bad(
            Level::Warn,
            name,
            message,
            "`git agentnote sync` tries again",
        ));
    }
    Ok(match (remote.is_fetched(repo), remote.may_push) {
        (false, _) if !refspec::are_wanted(repo) => Check::ok(
            name,
            format!("jj leaves the notes of {remote} to `git agentnote sync`"),
        ),
        (false, _) => Check::bad(
            Level::Warn,
            name,
            format!("`git fetch` does not bring the notes of {remote}"),
            INIT,
        ),
        (true, true) => Check::ok(
            name,
            format!(
                "notes are fetched from {remote} and pushed there, with `share` at {}",
                config.share.name()
            ),
        ),
        (true, false) => Check::ok(
            name,
            format!("notes are fetched from {remote}, and not pushed"),
        ),
    })
}

fn stale_lock(lock: &Path) -> Check {
    let quoted = shell_words::quote(&lock.to_string_lossy()).into_owned();
    Check::bad(
        Level::Fail,
        "locks",
        format!("a process that was killed has left {}", lock.display()),
        format!("if no git command is running, remove it: rm {quoted}"),
    )
}

fn notes(repo: &Repo) -> Result<Check> {
    const RECORD: &str = "run `git agentnote record`";
    if let Some(name) = note::dangling_refs(repo)?.first() {
        let message = format!("{name} has lost objects, so `git fetch` and `git gc` fail");
        return Ok(Check::bad(Level::Fail, "notes", message, RECORD));
    }
    if let Some(kept) = Ledger::load(&Store::of(repo)).unrecorded.first() {
        let message = format!(
            "recording {} has failed, and is tried again",
            kept.commit.short()
        );
        return Ok(Check::bad(Level::Warn, "notes", message, RECORD));
    }
    let mut read = 0;
    let mut unread = Vec::new();
    let filter = Filter {
        limit: Some(NOTES_CHECKED),
        ..Filter::default()
    };
    Reader::open(repo)?.each(&repo.parse_revisions(&[""; 0])?, &filter, |noted| {
        read += usize::from(noted.readable().is_some());
        unread.extend(noted.note.err());
        Ok(())
    })?;
    Ok(match unread.first() {
        Some(error) => Check::bad(
            Level::Fail,
            "notes",
            error::causes(error),
            "`git agentnote record --force --commit REV` replaces a note",
        ),
        None => Check::ok(
            "notes",
            format!("{read} in the last {NOTES_CHECKED} commits, all readable"),
        ),
    })
}
