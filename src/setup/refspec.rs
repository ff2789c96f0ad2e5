//! Makes `git fetch` bring a remote's notes.

use bstr::ByteSlice;

use super::Plan;
use crate::note::{LOCAL_REF, fetch_refspec, team_refspec, tracking_ref};
use crate::repo::Repo;

/// Adds our refspec to `remote`, and removes from every remote those that fetch straight into the
/// local notes.
pub(super) fn install(plan: &mut Plan<'_>, repo: &Repo, remote: Option<&str>) {
    if !are_wanted(repo) {
        uninstall(plan, repo);
        plan.advice
            .push("jj fetches no notes. `git agentnote sync` fetches and pushes them.".into());
        return;
    }
    for name in repo.remotes() {
        let ours = ours(&name);
        let known = refspecs(repo, &name);
        let is_outdated = |spec: &&String| {
            overwrites_local_notes(spec) || (is_ours(spec) && !ours.contains(spec))
        };
        for spec in known.iter().filter(is_outdated) {
            unset(plan, &name, spec);
        }
        if remote == Some(&name) || known.iter().any(|spec| is_outdated(&spec)) {
            for (spec, what) in ours
                .iter()
                .zip(["notes", "the team's memories"])
                .filter(|(spec, _)| !known.contains(spec))
            {
                plan.config(
                    format!("fetch {what} from {name}"),
                    &["--add", &key(&name), spec],
                );
            }
        }
    }
}

/// jj ignores our refspecs, and warns of each at every fetch.
pub(super) fn are_wanted(repo: &Repo) -> bool {
    !repo.root().is_some_and(|root| root.join(".jj").is_dir())
}

fn ours(remote: &str) -> [String; 2] {
    [fetch_refspec(remote), team_refspec(&tracking_ref(remote))]
}

pub(super) fn uninstall(plan: &mut Plan<'_>, repo: &Repo) {
    for name in repo.remotes() {
        for spec in refspecs(repo, &name).iter().filter(|spec| is_ours(spec)) {
            unset(plan, &name, spec);
        }
    }
}

pub(super) fn refspecs(repo: &Repo, remote: &str) -> Vec<String> {
    let mut specs: Vec<String> = repo
        .config_values(&key(remote))
        .iter()
        .map(|spec| spec.to_str_lossy().into_owned())
        .collect();
    specs.sort_unstable();
    specs.dedup();
    specs
}

/// With Agent Note's refspec a fetch overwrites notes that are not pushed yet, and `--prune`
/// deletes them.
pub(super) fn overwrites_local_notes(spec: &str) -> bool {
    spec.split_once(':')
        .is_some_and(|(_, target)| target.trim_end_matches('*') == LOCAL_REF)
}

/// A remote that was renamed still has the refspec with its old name.
fn is_ours(spec: &str) -> bool {
    ours("\0")
        .iter()
        .filter_map(|ours| ours.split_once('\0'))
        .any(|(start, end)| spec.starts_with(start) && spec.ends_with(end))
}

fn unset(plan: &mut Plan<'_>, remote: &str, spec: &str) {
    plan.config(
        format!("remove the refspec {spec} from {remote}"),
        &["--fixed-value", "--unset-all", &key(remote), spec],
    );
}

fn key(remote: &str) -> String {
    format!("remote.{remote}.fetch")
}
