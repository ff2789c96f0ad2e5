//! Finds the predecessors of a commit that the reflog does not name: those of a pick or a squash.

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashSet;

use super::change::{ChangedLine, changed_lines};
use super::commit::{Making, NewCommit, Predecessors};
use super::note_cache::NoteCache;
use super::restored;
use crate::attribution::SEVERAL;
use crate::capture::ShellRun;
use crate::claims::{Ledger, Sources};
use crate::repo::{Commit, Oid, Repo, Revisions};

/// How many recent commits are searched for a change that nothing names the source of.
const SEARCHED: usize = 300;

/// What git's state files say about the commit that is being made, if anything.
pub(super) fn read_sources(repo: &Repo) -> Result<Option<Sources>> {
    let mut commits = Vec::new();
    if let Some(message) = repo.state_file("SQUASH_MSG") {
        commits.extend(
            message
                .lines()
                .rev()
                .filter_map(|line| Oid::parse(line.strip_prefix(b"commit ")?)),
        );
    }
    if let Some(picked) = repo.state_head("CHERRY_PICK_HEAD") {
        // Picking a merge picks all that it merged.
        let parent = repo.commit(picked)?.parents.first().copied();
        commits.extend(repo.list(&Revisions::between(parent, picked), SEARCHED)?);
    }
    // All that `cherry-pick -n` or a revert leaves is a prepared message.
    let is_merging = repo.state_head("MERGE_HEAD").is_some();
    let reverted = match repo.state_file("MERGE_MSG") {
        Some(prepared) if !is_merging => reverted_in(repo, &prepared),
        _ if commits.is_empty() => return Ok(None),
        _ => Vec::new(),
    };
    Ok(Some(Sources {
        head: repo.head()?,
        commits,
        reverted,
    }))
}

/// All predecessors of `new`, which the agent's command `run` may have made.
pub(super) fn find(
    repo: &Repo,
    notes: &NoteCache<'_>,
    ledger: &mut Ledger,
    new: &NewCommit,
    run: Option<&ShellRun>,
) -> Result<Predecessors> {
    let mut found = new.predecessors.clone();
    if matches!(
        new.making,
        Making::Rebased | Making::Elsewhere | Making::Unhooked
    ) {
        // A rebase can also pick a commit of another branch.
        if new.making == Making::Rebased && found.replaced.is_empty() && !notes.is_empty()? {
            found.replaced = with_same_change(repo, notes, &new.commit)?.replaced;
            found
                .replaced
                .retain(|commit| !found.others.contains(commit));
        }
        return Ok(found);
    }
    let sources = ledger.take_sources(&repo.worktree_name(), new.head);
    if new.commit.parents.len() > 1 || notes.is_empty()? {
        return Ok(found);
    }

    let is_picked = new.making == Making::Copied || sources.is_some();
    // Where an agent has turned git's hooks off, nobody read the state files.
    let may_be_picked = run.is_some_and(|run| !run.was_hooked);
    let mut reverted = reverted_in(repo, &new.commit.message);
    let mut named = Vec::new();
    if let Some(sources) = sources {
        named = sources.commits;
        reverted.extend(sources.reverted);
    }
    if named.is_empty() && (is_picked || may_be_picked) {
        let alike = with_same_change(repo, notes, &new.commit)?;
        named = alike.replaced;
        if is_picked {
            found.others.extend(alike.others);
        }
    }
    found.replaced.extend(named);
    for commit in restored::authors(repo, notes, ledger, new, &found.replaced, &reverted)? {
        if !found.replaced.contains(&commit) && !found.others.contains(&commit) {
            found.others.push(commit);
        }
    }
    Ok(found)
}

/// Searches recent noted commits off this line of history. `commit` replaces those nearly all of
/// whose lines it changes too, and may hold lines of those of which it adds several.
fn with_same_change(repo: &Repo, notes: &NoteCache<'_>, commit: &Commit) -> Result<Predecessors> {
    let mut found = Predecessors::default();
    let elsewhere = Revisions {
        tips: restored::recent_tips(repo)?,
        hidden: vec![commit.id],
    };
    let candidates = notes.noted(repo.list(&elsewhere, SEARCHED)?)?;
    if candidates.is_empty() {
        return Ok(found);
    }
    let changes = repo.commit_changes(commit)?;
    let ours: HashSet<ChangedLine> = changed_lines(repo, &changes)?.into_iter().collect();
    let mut replaced_changes = Vec::new();
    for id in candidates.into_iter().rev() {
        let mut theirs = repo.commit_changes(&repo.commit(id)?)?;
        let files = theirs.len();
        theirs.retain(|their| changes.iter().any(|change| change.path == their.path));
        let lines = changed_lines(repo, &theirs)?;
        let held: Vec<&ChangedLine> = lines.iter().filter(|line| ours.contains(line)).collect();
        // Resolving a conflict may cost a pick a quarter of its lines.
        let is_whole =
            theirs.len() == files && !lines.is_empty() && held.len() * 4 >= lines.len() * 3;
        if !is_whole {
            if held
                .iter()
                .filter(|line| matches!(line, ChangedLine::Added(_)))
                .count()
                >= SEVERAL
            {
                found.others.insert(0, id);
            }
        } else if !replaced_changes.contains(&lines) {
            // The commit that an amend or a rebase replaced has the same change, and an older note.
            found.replaced.insert(0, id);
            replaced_changes.push(lines);
        }
    }
    Ok(found)
}

/// The commits that `message` says that it reverts, as far as this clone has them.
fn reverted_in(repo: &Repo, message: &[u8]) -> Vec<Oid> {
    let mut commits = Vec::new();
    for rest in message.split_str("This reverts commit ").skip(1) {
        let digits = rest
            .iter()
            .take_while(|byte| byte.is_ascii_hexdigit())
            .count();
        if digits > 0
            && let Ok(commit) = repo.parse_commit(&rest[..digits].to_str_lossy())
        {
            commits.push(commit);
        }
    }
    commits
}
