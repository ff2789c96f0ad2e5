//! Writes notes for past commits, from the transcripts that agents have left on this machine.
//!
//! The transcripts become journals in a store of their own, in [`sessions`]. The commits are then
//! recorded in the order in which they were made, by the same stages as any other.

mod sessions;

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use self::sessions::Found;
use super::commit::{Making, NewCommit, Predecessors};
use super::inherit::Inherited;
use super::recorder::{Outcome, Recorder};
use crate::capture::Store;
use crate::claims::{Claim, Stored};
use crate::note::{InteractionId, Note};
use crate::repo::{Commit, Oid, Repo, RepoPath, Revisions};

/// What an import found.
pub struct Imported {
    /// What each agent that has transcripts on this machine has.
    pub found: Vec<Found>,
    /// When the first turn in the repository began. No earlier commit is looked at.
    pub first_turn: Option<Timestamp>,
    /// The commits that got a note, or would.
    pub outcome: Outcome,
    /// The others, oldest first.
    pub passed_over: Vec<(Oid, Why)>,
}

/// Why a commit gets no note.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Why {
    /// A transcript edited some of its files, and shows none of the lines that it adds.
    OtherLines,
    /// No transcript edited any of its files in the time before it.
    OtherFiles,
    /// It is a merge, which as a rule adds no lines of its own.
    Merge,
    /// It has a note.
    Noted,
    /// Somebody else wrote it, so it cannot hold the work of this user's agents.
    OtherAuthor,
}

/// Imports notes for the user's own commits, made `since` that second, that have none.
pub fn import(repo: &Repo, since: Option<i64>, dry_run: bool) -> Result<Imported> {
    let scratch = Store::of(repo).scratch()?;
    let store = scratch.store();
    let stored = Stored {
        repo,
        store: &store,
    };
    let mut journaled = sessions::journal(repo, &store, since)?;
    let mut importer = Importer {
        repo,
        recorder: Recorder::open(repo, &store)?,
        roots: &journaled.roots,
    };
    let mut queue = importer.recorder.drafter.ledger.unread(&store)?;
    let mut passed_over = Vec::new();
    let user = User::of(repo);
    for commit in commits_from(repo, journaled.first_turn.unwrap_or(Timestamp::MAX))? {
        let id = commit.id;
        let is_asked = since.is_none_or(|since| commit.committer.seconds >= since);
        let why = if user.wrote(&commit) {
            // A commit's time is in whole seconds.
            let made_at = Timestamp::from_second(commit.committer.seconds.saturating_add(1))
                .unwrap_or(Timestamp::MAX);
            let ledger = &mut importer.recorder.drafter.ledger;
            ledger.fold(stored, &mut queue, |edit| edit.time >= made_at);
            ledger.drop_old(made_at);
            // A transcript does not show that a deletion was ever kept.
            ledger.drop_touches();
            importer.import(&NewCommit::new(commit, Making::Past(made_at)), is_asked)
        } else {
            Ok(Some(Why::OtherAuthor))
        };
        match why {
            Ok(Some(why)) if is_asked => passed_over.push((id, why)),
            Ok(_) => {}
            Err(error) => journaled.failures.push(error),
        }
    }
    let mut outcome = if dry_run {
        importer.recorder.abandon()
    } else {
        importer.recorder.finish()?
    };
    outcome.failures.extend(journaled.failures);
    Ok(Imported {
        found: journaled.found,
        first_turn: journaled.first_turn,
        outcome,
        passed_over,
    })
}

struct Importer<'a> {
    repo: &'a Repo,
    recorder: Recorder<'a>,
    /// The work tree that each turn edited in.
    roots: &'a HashMap<InteractionId, PathBuf>,
}

impl Importer<'_> {
    /// Drafts the note of `new`, or says why it gets none. A commit that is not `is_asked` for, or
    /// has a note, still spends the lines that it holds.
    fn import(&mut self, new: &NewCommit, is_asked: bool) -> Result<Option<Why>> {
        let changes = self.repo.commit_changes(&new.commit)?;
        let paths: HashSet<&RepoPath> = changes.iter().map(|change| &change.path).collect();
        let claims = self.recorder.drafter.ledger.claims();
        let has_edited_file = claims.iter().any(|claim| paths.contains(&claim.path));
        let note = self.recorder.drafter.note_for(
            new,
            &Predecessors::default(),
            Inherited::default(),
            None,
        )?;
        let note = note.filter(|note| note.files.iter().any(|file| file.ai_added() > 0));
        self.discard_left_out(&new.commit, &paths, note.as_ref());

        if self.recorder.drafter.notes.has(new.commit.id)? {
            return Ok(Some(Why::Noted));
        }
        let Some(mut note) = note else {
            return Ok(Some(match new.commit.parents.len() {
                2.. => Why::Merge,
                _ if has_edited_file => Why::OtherLines,
                _ => Why::OtherFiles,
            }));
        };
        if is_asked {
            note.imported = true;
            self.recorder.drafter.notes.draft(new.commit.id, note);
        }
        Ok(None)
    }

    /// Lines that their file was committed without were most likely thrown away. That holds only in
    /// the work tree of the commit: the one whose lines its `note` has, or else this one.
    fn discard_left_out(
        &mut self,
        commit: &Commit,
        paths: &HashSet<&RepoPath>,
        note: Option<&Note>,
    ) {
        let roots = self.roots;
        let root_of = |turn: &InteractionId| roots.get(turn).map(PathBuf::as_path);
        let made_in: Vec<&Path> = match note {
            Some(note) => {
                let workers = note.interactions.iter().filter(|turn| turn.is_primary());
                workers.filter_map(|turn| root_of(&turn.id)).collect()
            }
            None => Vec::from_iter(self.repo.root()),
        };
        self.recorder.drafter.ledger.discard(|claim: &Claim| {
            let mut edited_in = claim.runs.iter().filter_map(|run| root_of(&run.author.id));
            claim.time.as_second() < commit.author.seconds
                && paths.contains(&claim.path)
                && edited_in.all(|root| made_in.contains(&root))
        });
    }
}

/// Who runs the import.
struct User {
    email: String,
    name: Option<String>,
}

impl User {
    fn of(repo: &Repo) -> Self {
        User {
            email: repo.user_email(),
            name: repo.config("user.name"),
        }
    }

    /// A forge's squash has the address that the forge knows, and as a rule the same name.
    fn wrote(&self, commit: &Commit) -> bool {
        let is_forges = commit.committer.email != commit.author.email;
        self.email.is_empty()
            || commit.author.email.eq_ignore_ascii_case(&self.email)
            || (is_forges && self.name.as_ref() == Some(&commit.author.name))
    }
}

/// The commits on any branch from `start` on, oldest first. The branch of a removed work tree may
/// be left only on the remote.
fn commits_from(repo: &Repo, start: Timestamp) -> Result<Vec<Commit>> {
    let mut tips = Vec::from_iter(repo.head()?);
    for prefix in ["refs/heads/", "refs/remotes/"] {
        tips.extend(repo.refs(prefix)?.into_iter().map(|(_, tip)| tip));
    }
    let hidden = Vec::new();
    let mut commits = Vec::new();
    for id in repo.walk(&Revisions { tips, hidden })? {
        let commit = repo.commit(id?)?;
        if commit.committer.seconds < start.as_second() {
            break;
        }
        if !repo.is_shallow_edge(commit.id) {
            commits.push(commit);
        }
    }
    commits.reverse();
    Ok(commits)
}
