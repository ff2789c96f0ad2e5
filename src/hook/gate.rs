//! Checks the logbook before a commit or a push, in a clone that has asked for that.

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::files;
use crate::config::LOGBOOK_KEY;
use crate::logbook::{self, Outcome, SUMMARY, Source};
use crate::repo::{Oid, Repo};

/// A check, with what should be said before it.
pub type Verdict = (Option<String>, Outcome);

/// Checks what the hook called `name` is about to let through. `input` is what git gave it.
pub fn check_logbook(name: &str, input: &[u8]) -> Result<Vec<Verdict>> {
    let Ok(repo) = &Repo::from_environment() else {
        return Ok(Vec::new());
    };
    let Some((root, folder)) = repo.root().zip(repo.config(LOGBOOK_KEY)) else {
        return Ok(Vec::new());
    };
    let working = Source::at(Some(repo), &files::resolve(&root.join(folder)));
    let mut subjects = Vec::new();
    if name == "pre-commit" {
        subjects.push((None, working.staged(repo)?, repo.head()?, None));
    }
    for line in input.lines() {
        let [.., ours, branch, theirs] = line.fields().collect::<Vec<_>>()[..] else {
            continue;
        };
        let Some((ours, branch)) = Oid::parse(ours).zip(branch.strip_prefix(b"refs/heads/")) else {
            continue;
        };
        let since = Oid::parse(theirs).filter(|&theirs| repo.has(theirs));
        let why = if Oid::parse(theirs).is_none() {
            "is new to the remote"
        } else {
            "has commits there that are not fetched"
        };
        let remark = since.is_none().then(|| {
            format!(
                "{} {why}, so only the five rules are checked",
                branch.as_bstr()
            )
        });
        subjects.push((remark, working.in_commit(Some(ours))?, None, since));
    }
    let mut verdicts = Vec::new();
    for (remark, source, earlier, since) in subjects {
        // A branch from before the logbook has nothing to check.
        if source.text(SUMMARY)?.is_some()
            || working
                .in_commit(earlier.or(since))?
                .text(SUMMARY)?
                .is_some()
        {
            verdicts.push((remark, logbook::check(&source, earlier.as_slice(), since)?));
        }
    }
    Ok(verdicts)
}
