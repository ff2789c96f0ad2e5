//! Checks each link from an agent's edit to a shared note, and says how to mend the broken ones.

mod agents;
mod check;

use std::path::Path;

use anyhow::Result;

use self::check::Finding;
pub use self::check::{Check, Level};
use super::managers::{self, RUN_INIT};
use super::refspec;
use super::scripts::{BINARY_KEY, HOOKS};
use crate::base::{error, platform, process};
use crate::capture::{self, Store};
use crate::claims::Ledger;
use crate::config::Config;
use crate::explain::{Filter, Reader};
use crate::note;
use crate::repo::{Repo, Revisions};
use crate::sync::{Knowledge, Remote, Sharing, Trust};

/// How many of the latest commits have their notes read.
const NOTES_CHECKED: usize = 200;

const RUN_RECORD: &str = "run `git agentnote record`";

/// Checks `repo`, in the order in which an edit passes the links.
pub fn doctor(repo: &Repo) -> Vec<Check> {
    let mut checks = vec![
        Check::new("program", Ok(program(repo))),
        Check::new("repository", repository(repo)),
        Check::new("git hooks", git_hooks(repo)),
    ];
    if let Some(finding) = broken_full_program() {
        checks.push(Check::new("program", Ok(finding)));
    }
    if let Some(root) = repo.root() {
        checks.extend(agents::check(root));
    }
    checks.push(Check::new("sharing", sharing(repo)));
    checks.push(Check::new("notes", notes(repo)));
    for lock in repo.stale_locks() {
        checks.push(Check::new("locks", Ok(stale_lock(&lock))));
    }
    checks.push(Check::new("errors", Ok(logged_errors(repo))));
    checks
}

fn program(repo: &Repo) -> Finding {
    if platform::find_program("git-agentnote").is_none() {
        return Finding::fail(
            "git-agentnote is not on PATH, where agents look for it",
            "add its folder to PATH",
        );
    }
    if let Some(recorded) = repo.config(BINARY_KEY)
        && !platform::is_executable(recorded.as_ref())
    {
        return Finding::fail(
            "the program has moved, so git clients with a short PATH cannot find it",
            RUN_INIT,
        );
    }
    let version = env!("CARGO_PKG_VERSION");
    Finding::ok(format!("git-agentnote {version} is on PATH"))
}

/// Says so if `git-agentnote-full` will not work with this program. Recording does not need it, so
/// its absence is no fault.
fn broken_full_program() -> Option<Finding> {
    let Ok(mut command) = process::full_program() else {
        return None;
    };
    let error = process::output(command.arg("--version"), None).err()?;
    Some(Finding::fail(
        error::causes(&error),
        "install both programs again, from one release",
    ))
}

fn repository(repo: &Repo) -> Result<Finding> {
    let Some(store) = Store::if_enabled(repo) else {
        return Ok(Finding::fail("recording is off in this clone", RUN_INIT));
    };
    // A hook needs both, and would fail in the same way.
    store.lock()?;
    capture::redactor(repo)?;
    if repo.config_flag("core.logAllRefUpdates") == Some(false) {
        return Ok(Finding::warn(
            "with no reflog, rewritten commits lose their notes",
            "run `git config core.logAllRefUpdates true`",
        ));
    }
    Ok(Finding::ok("recording is on, and the settings can be read"))
}

fn git_hooks(repo: &Repo) -> Result<Finding> {
    let missing = managers::missing(repo)?;
    if !missing.is_empty() {
        let names: Vec<&str> = missing.iter().map(|hook| hook.name).collect();
        return Ok(Finding::fail(
            format!("these do not run git-agentnote: {}", names.join(", ")),
            managers::remedy(repo, &missing)?,
        ));
    }
    if let Some(fix) = managers::remedy_for_lost_input(repo)? {
        let message = "pre-push may get no input, and then notes leave one push late";
        return Ok(Finding::warn(message, fix));
    }
    Ok(Finding::ok(format!("all {} run", HOOKS.len())))
}

fn sharing(repo: &Repo) -> Result<Finding> {
    let config = Sharing::of(repo)?.config;
    if let Some(reason) = config.misspelt.first() {
        let fix = "correct the name or remove it; until then no text is shared";
        return Ok(Finding::fail(reason, fix));
    }
    for remote in repo.remotes() {
        let specs = refspec::refspecs(repo, &remote);
        if specs
            .iter()
            .any(|spec| refspec::overwrites_local_notes(spec))
        {
            let message = "a fetch would overwrite notes that are not pushed yet";
            return Ok(Finding::fail(message, RUN_INIT));
        }
    }
    if Remote::home(repo, &config).is_none() {
        return Ok(Finding::ok(
            "there is no remote, so notes stay in this clone",
        ));
    }
    home_remote(repo, &config)
}

fn home_remote(repo: &Repo, config: &Config) -> Result<Finding> {
    let remote = Remote::of(repo, config, None)?;
    if remote.may_push && remote.trust == Trust::Stranger {
        return Ok(Finding::warn(
            format!("`init` did not set up the address of {remote}, so it gets no text"),
            "if it is the team's, run `git agentnote init`",
        ));
    }
    if let Some(failure) = Knowledge::load(repo)?.failure(&remote.notes.address) {
        return Ok(Finding::warn(
            format!("notes did not reach {remote}: {}", failure.cause),
            "`git agentnote sync` tries again",
        ));
    }
    if !remote.is_fetched(repo) {
        if !refspec::are_wanted(repo) {
            let message = format!("jj leaves the notes of {remote} to `git agentnote sync`");
            return Ok(Finding::ok(message));
        }
        let message = format!("`git fetch` does not bring the notes of {remote}");
        return Ok(Finding::warn(message, RUN_INIT));
    }
    if !remote.may_push {
        let message = format!("notes are fetched from {remote}, and not pushed");
        return Ok(Finding::ok(message));
    }
    Ok(Finding::ok(format!(
        "notes are fetched from {remote} and pushed there, with `share` at {}",
        config.share.name()
    )))
}

fn notes(repo: &Repo) -> Result<Finding> {
    if let Some(name) = note::dangling_refs(repo)?.first() {
        let message = format!("{name} has lost objects, so `git fetch` and `git gc` fail");
        return Ok(Finding::fail(message, RUN_RECORD));
    }
    if let Some(failed) = Ledger::load(&Store::of(repo)).unrecorded.first() {
        let commit = failed.commit.short();
        let message = format!("recording {commit} has failed, and is tried again");
        return Ok(Finding::warn(message, RUN_RECORD));
    }

    let filter = Filter {
        limit: Some(NOTES_CHECKED),
        ..Filter::default()
    };
    let history = Revisions::of_head(repo)?;
    let mut readable = 0;
    let mut errors = Vec::new();
    Reader::open(repo)?.each(&history, &filter, |noted| {
        if noted.readable().is_some() {
            readable += 1;
        }
        errors.extend(noted.note.err());
        Ok(())
    })?;
    if let Some(error) = errors.first() {
        let fix = "`git agentnote record --force --commit REV` replaces a note";
        return Ok(Finding::fail(error::causes(error), fix));
    }
    Ok(Finding::ok(format!(
        "{readable} in the last {NOTES_CHECKED} commits, all readable"
    )))
}

fn stale_lock(lock: &Path) -> Finding {
    let path = lock.to_string_lossy();
    let quoted = shell_words::quote(&path);
    Finding::fail(
        format!("a process that was killed has left {path}"),
        format!("if no git command is running, remove it: rm {quoted}"),
    )
}

fn logged_errors(repo: &Repo) -> Finding {
    let errors = capture::recent_errors(&Store::of(repo));
    let Some(latest) = errors.last() else {
        return Finding::ok("none in the last week");
    };
    Finding::warn(
        format!(
            "{} in the last week; the latest, in {}: {}",
            errors.len(),
            latest.hook,
            latest.message
        ),
        "`git agentnote status` lists more, and `git agentnote record` catches up",
    )
}
