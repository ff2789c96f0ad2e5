//! Names the sessions that are known to have worked on the staged change, in the commit's message.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::lines::{self, Evidence, FileLines, Subject};
use super::message;
use crate::agents::SessionId;
use crate::base::files;
use crate::capture;
use crate::claims::{Ledger, Stored};
use crate::repo::{Repo, RepoPath};

const KEY: &str = "Agentnote-Session";

/// Adds a trailer for each of `sessions` to the message in `file`. If it `is_edited`, git will
/// strip its comments.
pub(super) fn add(
    repo: &Repo,
    file: &Path,
    is_edited: bool,
    sessions: &BTreeSet<SessionId>,
) -> Result<()> {
    if sessions.is_empty() || !capture::config(repo)?.trailer {
        return Ok(());
    }
    let mut comment = None;
    let mut template = None;
    if is_edited {
        let configured = repo
            .config("core.commentString")
            .or_else(|| repo.config("core.commentChar"));
        comment = Some(configured.unwrap_or_else(|| "#".to_owned()));
        template = repo.config_file("commit.template").pop();
    }
    let trailers: Vec<String> = sessions
        .iter()
        .map(|session| format!("{KEY}: {session}"))
        .collect();
    let Some(old) = files::read(file)? else {
        return Ok(());
    };
    let Some(new) =
        message::with_trailers(&old, comment.as_deref(), template.as_deref(), &trailers)
    else {
        return Ok(());
    };
    // A full disk must leave the message as it was, not cut short.
    match new.strip_prefix(&old[..]) {
        Some(added) => files::extend(file, added),
        None => files::write_shared(file, &new),
    }
}

/// The sessions whose work is staged. Unsure lines give no trailer.
pub(super) fn staged_sessions(stored: Stored<'_>, ledger: &Ledger) -> Result<BTreeSet<SessionId>> {
    let pending = Evidence {
        claims: ledger.claims(),
        touches: ledger.touches(),
    };
    if pending.is_empty() {
        return Ok(BTreeSet::new());
    }
    let subject = Subject::of_index(stored.repo)?;
    // One line is evidence enough, so one file for each session is tried before all of them.
    let one_file_each = one_file_each(pending);
    if subject.changes.len() > one_file_each.len() {
        let mut sample = subject.clone();
        sample
            .changes
            .retain(|change| one_file_each.values().any(|path| **path == change.path));
        let found = sessions_in(stored, &sample, pending)?;
        if found.len() == one_file_each.len() {
            return Ok(found);
        }
    }
    sessions_in(stored, &subject, pending)
}

/// A file of each session that has work waiting.
fn one_file_each(pending: Evidence<'_>) -> BTreeMap<&SessionId, &RepoPath> {
    let claimed = pending
        .claims
        .iter()
        .flat_map(|claim| claim.authors().map(|author| (author, &claim.path)));
    let touched = pending
        .touches
        .iter()
        .map(|touch| (&touch.author, &touch.path));
    let mut files = BTreeMap::new();
    for (author, path) in claimed.chain(touched) {
        if let Some(session) = &author.session
            && author.is_sure()
        {
            files.insert(session, path);
        }
    }
    files
}

fn sessions_in(
    stored: Stored<'_>,
    subject: &Subject,
    pending: Evidence<'_>,
) -> Result<BTreeSet<SessionId>> {
    let Some(found) = lines::attribute(stored, subject, Evidence::default(), pending, false)?
    else {
        return Ok(BTreeSet::new());
    };
    let workers = found.files.iter().flat_map(FileLines::workers);
    Ok(workers
        .filter_map(|author| author.session.clone())
        .collect())
}
