//! Checks the logbook before a commit or a push, in a clone that has asked for that.

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::files;
use crate::config::LOGBOOK_KEY;
use crate::logbook::{self, Outcome, SUMMARY, Source};
use crate::repo::{Oid, Repo};

/// One check of the logbook.
pub struct Verdict {
    /// What should be said before it.
    pub remark: Option<String>,
    /// What it found.
    pub outcome: Outcome,
}

/// A branch that is being pushed.
struct PushedBranch {
    name: String,
    ours: Oid,
    /// Where the remote has it, if it has.
    theirs: Option<Oid>,
}

/// Checks what the hook called `name` is about to let through. `input` is what git gave it.
pub fn check_logbook(name: &str, input: &[u8]) -> Result<Vec<Verdict>> {
    // The hook itself logs a repository that cannot be opened.
    let Ok(repo) = &Repo::from_environment() else {
        return Ok(Vec::new());
    };
    let (Some(root), Some(folder)) = (repo.root(), repo.config(LOGBOOK_KEY)) else {
        return Ok(Vec::new());
    };
    let working = Source::at(Some(repo), &files::resolve(&root.join(folder)));
    let mut verdicts = Vec::new();
    if name == "pre-commit" {
        verdicts.extend(check_staged(repo, &working)?);
    }
    for branch in input.lines().filter_map(PushedBranch::parse) {
        verdicts.extend(check_pushed(repo, &working, &branch)?);
    }
    Ok(verdicts)
}

fn check_staged(repo: &Repo, working: &Source<'_>) -> Result<Option<Verdict>> {
    let staged = working.staged(repo)?;
    let head = repo.head()?;
    if !has_logbook(&staged, head)? {
        return Ok(None);
    }
    Ok(Some(Verdict {
        remark: None,
        outcome: logbook::check(&staged, head.as_slice(), None)?,
    }))
}

fn check_pushed(
    repo: &Repo,
    working: &Source<'_>,
    branch: &PushedBranch,
) -> Result<Option<Verdict>> {
    let pushed = working.in_commit(Some(branch.ours))?;
    let since = branch.theirs.filter(|&theirs| repo.has(theirs));
    if !has_logbook(&pushed, since)? {
        return Ok(None);
    }
    let mut remark = None;
    if since.is_none() {
        let why = match branch.theirs {
            Some(_) => "has commits there that are not fetched",
            None => "is new to the remote",
        };
        remark = Some(format!(
            "{} {why}, so only the five rules are checked",
            branch.name
        ));
    }
    Ok(Some(Verdict {
        remark,
        outcome: logbook::check(&pushed, &[], since)?,
    }))
}

/// Whether `source` has a logbook, or had one in the `earlier` commit. A branch from before the
/// logbook has nothing to check.
fn has_logbook(source: &Source<'_>, earlier: Option<Oid>) -> Result<bool> {
    if source.text(SUMMARY)?.is_some() {
        return Ok(true);
    }
    Ok(source.in_commit(earlier)?.text(SUMMARY)?.is_some())
}

impl PushedBranch {
    /// Reads a line that git gives to `pre-push`. A tag or a deletion gives `None`.
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<&[u8]> = line.fields().collect();
        let [.., ours, name, theirs] = fields[..] else {
            return None;
        };
        Some(PushedBranch {
            name: name
                .strip_prefix(b"refs/heads/")?
                .to_str_lossy()
                .into_owned(),
            ours: Oid::parse(ours)?,
            theirs: Oid::parse(theirs),
        })
    }
}
