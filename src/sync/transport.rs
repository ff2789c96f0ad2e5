//! The three things that we have git do over the network. Each is one connection.

use std::time::Instant;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::remote::Endpoint;
use crate::repo::{Git, Oid, Repo};

/// A way to reach one repository.
pub(super) struct Transport<'a> {
    pub repo: &'a Repo,
    pub endpoint: &'a Endpoint,
    /// With a deadline nobody is asked for a password, and a remote that does not answer is given
    /// up.
    pub deadline: Option<Instant>,
}

/// A ref of the remote that a push moves.
pub(super) struct RefUpdate {
    /// Its name there.
    pub name: &'static str,
    /// Where it must be, or `None` if it must not exist.
    pub old: Option<Oid>,
    /// A child of `old`.
    pub new: Oid,
}

/// What became of a [`RefUpdate`].
#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    Accepted,
    /// The ref was not where we thought, or another push held its lock.
    Outrun,
    /// The server said no, in these words.
    Refused(String),
}

impl Transport<'_> {
    /// Fetches `refspecs`, and removes the refs that the remote no longer has.
    pub(super) fn fetch(&self, refspecs: &[String]) -> Result<()> {
        let mut args = vec![
            "fetch",
            "--quiet",
            "--prune",
            "--refmap=",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--no-filter",
            "--",
            &self.endpoint.target,
        ];
        args.extend(refspecs.iter().map(String::as_str));
        self.git(&args).output()?;
        Ok(())
    }

    /// The commits that the remote's refs point to, as far as this clone has them.
    pub(super) fn list_tips(&self) -> Result<Vec<Oid>> {
        let listed = self
            .git(&["ls-remote", "--", &self.endpoint.target])
            .output()?;
        let mut tips = Vec::new();
        for line in listed.lines() {
            let id = line.fields().next().and_then(Oid::parse);
            // A tag may point to something that is no commit.
            if let Some(id) = id
                && self.repo.has(id)
                && let Ok(commit) = self.repo.peel(id)
            {
                tips.push(commit);
            }
        }
        tips.sort_unstable();
        tips.dedup();
        Ok(tips)
    }

    /// Pushes `updates`, and returns the answer to each.
    ///
    /// Each goes under a lease, though none needs force. Without one, git would send all the
    /// history below `new` to a remote that has purged it, or that never had it.
    pub(super) fn push(&self, updates: &[RefUpdate]) -> Result<Vec<Answer>> {
        let name = self.endpoint.name.as_deref().unwrap_or("origin");
        let mut args = vec!["-c".to_owned(), format!("remote.{name}.mirror=false")];
        let plain = [
            "push",
            "--porcelain",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ];
        args.extend(plain.map(str::to_owned));
        for update in updates {
            let old = update.old.map_or(String::new(), |old| old.to_string());
            args.push(format!("--force-with-lease={}:{old}", update.name));
        }
        args.extend(["--".to_owned(), self.endpoint.target.clone()]);
        for update in updates {
            args.push(format!("{}:{}", update.new, update.name));
        }
        let ended = self.git(&args).run()?;
        let report = ended.output.to_str_lossy();
        let mut answers = Vec::new();
        for update in updates {
            let answer = answer_in(&report, update.name);
            answers.push(answer.with_context(|| ended.complaint())?);
        }
        Ok(answers)
    }

    fn git(&self, args: &[impl AsRef<std::ffi::OsStr>]) -> Git {
        let git = self.repo.git(args);
        match self.deadline {
            Some(deadline) => git.unattended(deadline),
            None => git,
        }
    }
}

/// Finds the answer for the ref `name` in what `git push --porcelain` printed. There is none if the
/// connection failed.
fn answer_in(report: &str, name: &str) -> Option<Answer> {
    /// How servers say that another push came first. Forges pass on git's own words.
    const RACES: [&str; 5] = [
        "cannot lock",
        "failed to lock",
        "failed to update ref",
        "incorrect old value",
        "already exists",
    ];
    for line in report.lines() {
        let [flag, refspec, summary] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        if refspec.rsplit(':').next() != Some(name) {
            continue;
        }
        if flag != "!" {
            return Some(Answer::Accepted);
        }
        if summary.starts_with("[rejected]") || RACES.iter().any(|race| summary.contains(race)) {
            return Some(Answer::Outrun);
        }
        let reason = summary.strip_prefix("[remote rejected] (")?;
        return Some(Answer::Refused(
            reason.strip_suffix(')').unwrap_or(reason).to_owned(),
        ));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_race_is_told_from_a_refusal_and_from_a_lost_connection() {
        for (flag, summary, answer) in [
            (" ", "1f0c..9b1f", Some(Answer::Accepted)),
            ("!", "[rejected] (stale info)", Some(Answer::Outrun)),
            (
                "!",
                "[remote rejected] (failed to update ref)",
                Some(Answer::Outrun),
            ),
            (
                "!",
                "[remote rejected] (hook declined)",
                Some(Answer::Refused("hook declined".into())),
            ),
            (
                "!",
                "[remote failure] (remote failed to report status)",
                None,
            ),
        ] {
            let report = format!("To somewhere\n{flag}\t9b1f:refs/notes/a\t{summary}\nDone\n");
            assert_eq!(answer_in(&report, "refs/notes/a"), answer, "{summary}");
        }
    }
}
