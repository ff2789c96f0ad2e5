//! Turns a person's word on who wrote some lines into a claim, which is newer than all others.

use anyhow::{Context, Result, anyhow, bail};

use super::note_cache::NoteCache;
use crate::attribution::Owners;
use crate::base::clock;
use crate::base::error::hint;
use crate::capture::{JournalFile, Version};
use crate::claims::{Author, Claim, Role, Run, Stored};
use crate::repo::{Oid, RepoPath};

/// Some lines, where they were written.
pub struct CorrectedLines {
    /// The commit that added them. With none, they are in the working file.
    pub commit: Option<Oid>,
    /// Their file there.
    pub path: RepoPath,
    /// Their numbers there, from 0.
    pub lines: Vec<usize>,
}

/// Who a person says wrote some lines.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum CorrectedAuthor {
    /// A person.
    Person,
    /// The turn whose id starts like this.
    Turn(String),
}

/// The claim that `author` wrote `lines`.
pub(super) fn claim(
    stored: Stored<'_>,
    notes: &NoteCache<'_>,
    lines: &CorrectedLines,
    author: &CorrectedAuthor,
) -> Result<Claim> {
    let Stored { repo, store } = stored;
    let path = &lines.path;
    let now = clock::now();
    let author = match author {
        CorrectedAuthor::Person => Author::person(now),
        CorrectedAuthor::Turn(start) => Author {
            corrected: Some(now),
            ..find_turn(stored, notes, lines.commit, start)?
        },
    };
    let version = match repo.tree_of(lines.commit)? {
        Some(tree) => Version::of_entry(repo.entry(tree, path)?),
        None => {
            let (_, text) = stored
                .working(&repo.worktree_name(), path)
                .with_context(|| format!("cannot read {path}"))?;
            store.snapshots().take(text.bytes())?
        }
    };
    let length = lines.lines.iter().max().map_or(0, |last| last + 1);
    let owners = Owners::from_runs(
        length,
        lines.lines.iter().map(|&line| (line..line + 1, &author)),
    );
    Ok(Claim::new(
        repo.worktree_name(),
        path.clone(),
        version,
        Run::all(&owners),
        now,
    ))
}

/// The one turn whose id starts with `start`: in the journals, which have all its text, or else in
/// the note of `commit`.
fn find_turn(
    stored: Stored<'_>,
    notes: &NoteCache<'_>,
    commit: Option<Oid>,
    start: &str,
) -> Result<Author> {
    let mut found = Vec::new();
    for JournalFile { session, .. } in stored.store.journals().all() {
        for turn in stored.store.journals().turns(&session, 0)? {
            if turn.id().as_str().starts_with(start) {
                found.push(Author::of_turn(&session, turn.id(), Role::Wrote));
            }
        }
    }
    if found.is_empty()
        && let Some(commit) = commit
        && let Some(note) = notes.get(commit)?
    {
        for turn in note.whole_interactions() {
            if turn.id.as_str().starts_with(start) {
                found.push(Author {
                    id: turn.id,
                    session: None,
                    note: Some(commit),
                    role: Role::Wrote,
                    corrected: None,
                });
            }
        }
    }
    if found.len() > 1 {
        bail!("several turns have an id that starts with {start}");
    }
    let missing = anyhow!("neither the commit's note nor a recent session has a turn {start}");
    found.pop().ok_or_else(|| {
        missing.context(hint(
            "`git agentnote show` and `git agentnote session` print the ids",
        ))
    })
}
