//! Makes `git fetch` bring a remote's notes, and the team's memories.

use bstr::ByteSlice;

use super::Plan;
use crate::note::{LOCAL_REF, fetch_refspec, team_refspec, tracking_ref};
use crate::repo::Repo;

/// One of the refspecs that we give a remote.
struct Wanted {
    spec: String,
    /// What it fetches, as the user is told.
    contents: &'static str,
}

fn wanted_for(remote: &str) -> [Wanted; 2] {
    [
        Wanted {
            spec: fetch_refspec(remote),
            contents: "notes",
        },
        Wanted {
            spec: team_refspec(&tracking_ref(remote)),
            contents: "the team's memories",
        },
    ]
}

/// Adds our refspecs to `home`, and replaces outdated ones on every remote.
pub(super) fn install(plan: &mut Plan<'_>, repo: &Repo, home: Option<&str>) {
    if !are_wanted(repo) {
        uninstall(plan, repo);
        plan.advise("jj fetches no notes. `git agentnote sync` fetches and pushes them.");
        return;
    }
    for remote in repo.remotes() {
        let known = refspecs(repo, &remote);
        let mut needs_ours = home == Some(&remote);
        for spec in &known {
            if is_outdated(spec, &remote) {
                unset(plan, &remote, spec);
                needs_ours = true;
            }
        }
        if !needs_ours {
            continue;
        }
        for Wanted { spec, contents } in wanted_for(&remote) {
            if !known.contains(&spec) {
                let purpose = format!("fetch {contents} from {remote}");
                plan.config(purpose, &["--add", &config_key(&remote), &spec]);
            }
        }
    }
}

/// Removes our refspecs from every remote.
pub(super) fn uninstall(plan: &mut Plan<'_>, repo: &Repo) {
    for remote in repo.remotes() {
        for spec in refspecs(repo, &remote) {
            if is_ours(&spec) {
                unset(plan, &remote, &spec);
            }
        }
    }
}

/// Whether `repo` should have our refspecs. jj ignores them, and warns of each at every fetch.
pub(super) fn are_wanted(repo: &Repo) -> bool {
    !repo.root().is_some_and(|root| root.join(".jj").is_dir())
}

/// The refspecs that `remote` fetches with, each once.
pub(super) fn refspecs(repo: &Repo, remote: &str) -> Vec<String> {
    let mut specs = Vec::new();
    for spec in repo.config_values(&config_key(remote)) {
        specs.push(spec.to_str_lossy().into_owned());
    }
    specs.sort_unstable();
    specs.dedup();
    specs
}

/// Whether `spec` is Agent Note's. With that, a fetch overwrites notes that are not pushed yet, and
/// `--prune` deletes them.
pub(super) fn overwrites_local_notes(spec: &str) -> bool {
    spec.split_once(':')
        .is_some_and(|(_, target)| target.trim_end_matches('*') == LOCAL_REF)
}

/// A remote that was renamed still has our refspecs with its old name.
fn is_outdated(spec: &str, remote: &str) -> bool {
    let is_current = wanted_for(remote).iter().any(|wanted| wanted.spec == spec);
    overwrites_local_notes(spec) || (is_ours(spec) && !is_current)
}

/// Whether `spec` is one of ours, for a remote of any name.
fn is_ours(spec: &str) -> bool {
    const ANY_NAME: &str = "\0";
    for wanted in wanted_for(ANY_NAME) {
        if let Some((start, end)) = wanted.spec.split_once(ANY_NAME)
            && spec.starts_with(start)
            && spec.ends_with(end)
        {
            return true;
        }
    }
    false
}

fn unset(plan: &mut Plan<'_>, remote: &str, spec: &str) {
    plan.config(
        format!("remove the refspec {spec} from {remote}"),
        &["--fixed-value", "--unset-all", &config_key(remote), spec],
    );
}

fn config_key(remote: &str) -> String {
    format!("remote.{remote}.fetch")
}
