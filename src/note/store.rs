//! The refs that hold notes: our own, and one that tracks each remote's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use smallvec::SmallVec;

use super::{Interaction, Note};
use crate::base::error::{self, or_warn};
use crate::base::wait::Patience;
use crate::repo::{NotesTree, Oid, Repo, Revisions};

/// The notes written in this clone. On a remote, everyone's.
pub const LOCAL_REF: &str = "refs/notes/agentnote";
/// Where the remotes' notes are fetched to.
const TRACKING_PREFIX: &str = "refs/notes/remotes/";

/// How long a write keeps trying while others move or lock the ref. It outlasts a lock that turns
/// out to be stale.
const PATIENCE: Duration = Duration::from_secs(4);

/// Whether `name` is our own notes ref, or one that tracks a remote's.
pub fn is_notes_ref(name: &str) -> bool {
    name == LOCAL_REF || (name.starts_with(TRACKING_PREFIX) && name.ends_with("/agentnote"))
}

/// The ref that tracks the notes of `remote`.
pub fn tracking_ref(remote: &str) -> String {
    format!("{TRACKING_PREFIX}{remote}/agentnote")
}

/// The remote whose notes a tracking ref holds.
pub fn remote_of(tracking: &str) -> &str {
    tracking
        .trim_start_matches(TRACKING_PREFIX)
        .trim_end_matches("/agentnote")
}

/// The refspec that fetches the notes of `remote`. It is a glob, because git fails on a missing ref
/// that is named exactly.
pub fn fetch_refspec(remote: &str) -> String {
    format!("+{LOCAL_REF}*:{}*", tracking_ref(remote))
}

/// The blobs that hold copies of one note.
pub type Blobs = SmallVec<[Oid; 2]>;

/// Where each notes ref was at some moment, by its name.
pub type Tips = BTreeMap<String, Oid>;

/// All notes that this clone has, its own and the fetched ones, as one.
pub struct Notes<'a> {
    repo: &'a Repo,
    trees: Vec<(String, NotesTree)>,
}

impl<'a> Notes<'a> {
    /// Opens the refs as they are now.
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let mut trees = Vec::new();
        for (name, tip) in repo.refs("refs/notes/")? {
            if is_notes_ref(&name) {
                let tree =
                    NotesTree::at(repo, tip).with_context(|| format!("cannot read {name}"))?;
                trees.push((name, tree));
            }
        }
        Ok(Notes { repo, trees })
    }

    /// Each ref's name and tree.
    pub fn trees(&self) -> &[(String, NotesTree)] {
        &self.trees
    }

    /// The commits that the refs point to.
    pub fn tips(&self) -> Vec<Oid> {
        self.trees.iter().map(|(_, tree)| tree.tip).collect()
    }

    /// Where each ref is.
    pub fn named_tips(&self) -> Tips {
        let trees = self.trees.iter();
        trees.map(|(name, tree)| (name.clone(), tree.tip)).collect()
    }

    /// Each commit and blob that a ref has gained since the refs were at `earlier`.
    pub fn new_since(&self, earlier: &Tips) -> Result<Vec<(Oid, Oid)>> {
        let repo = self.repo;
        let mut new = Vec::new();
        for (name, tree) in &self.trees {
            // A ref that is new has much in common with any other. An old tip may be collected.
            let mut known = earlier.get(name).into_iter().chain(earlier.values());
            let base = match known.find(|tip| repo.has(**tip)) {
                Some(&tip) => Some(NotesTree::at(repo, tip)?),
                None => None,
            };
            new.extend(tree.entries_not_in(repo, base.as_ref())?);
        }
        new.sort_unstable();
        new.dedup();
        Ok(new)
    }

    /// Whether there is no notes ref at all.
    pub fn is_empty(&self) -> bool {
        self.trees.is_empty()
    }

    /// Whether `commit` has a note, readable or not.
    pub fn has(&self, commit: Oid) -> Result<bool> {
        Ok(!self.blobs(commit)?.is_empty())
    }

    /// The note of `commit`.
    pub fn get(&self, commit: Oid) -> Result<Option<Note>> {
        Note::load(self.repo, commit, &self.blobs(commit)?)
    }

    /// The note of each of `commits`, read in parallel.
    pub fn get_all(&self, commits: &[Oid]) -> Result<Vec<Result<Option<Note>>>> {
        let find = self.finder();
        let notes = self.repo.map(commits, |repo, &commit| {
            let blobs = find(repo, commit)?;
            Ok(Note::load(repo, commit, &blobs))
        });
        notes.into_iter().collect()
    }

    /// Every commit that has a note, whether or not it is still in the repository.
    pub fn commits(&self) -> Result<Vec<Oid>> {
        let mut commits = Vec::new();
        for (_, tree) in &self.trees {
            for (commit, _) in tree.entries_not_in(self.repo, None)? {
                commits.push(commit);
            }
        }
        commits.sort_unstable();
        commits.dedup();
        Ok(commits)
    }

    /// The note of `commit` as the remotes have it.
    pub fn fetched(&self, commit: Oid) -> Result<Option<Note>> {
        let mut blobs = Vec::new();
        for (_, tree) in self.tracked() {
            blobs.extend(tree.get(self.repo, commit)?);
        }
        Note::load(self.repo, commit, &blobs)
    }

    /// The tracking refs in whose history a note of one of `commits` has an interaction that
    /// `is_sought`.
    pub fn remotes_holding(
        &self,
        commits: &[Oid],
        is_sought: impl Fn(&Interaction) -> bool,
    ) -> Result<Vec<String>> {
        let mut holding = Vec::new();
        for (name, tree) in self.tracked() {
            for (commit, blob) in self.all_versions(tree, commits)? {
                let note = Note::load(self.repo, commit, &[blob]);
                if let Some(Some(note)) = or_warn(note, "a remote's note is not searched")
                    && note.whole_interactions().iter().any(&is_sought)
                {
                    holding.push(name.clone());
                    break;
                }
            }
        }
        Ok(holding)
    }

    /// Each of `commits` with each blob that the history of `tree` has had as its note.
    fn all_versions(&self, tree: &NotesTree, commits: &[Oid]) -> Result<BTreeSet<(Oid, Oid)>> {
        let repo = self.repo;
        let mut versions = BTreeSet::new();
        for tip in repo.walk(&Revisions::between(None, tree.tip))? {
            let earlier = NotesTree::at(repo, tip?)?;
            for &commit in commits {
                for blob in earlier.get(repo, commit)? {
                    versions.insert((commit, blob));
                }
            }
        }
        Ok(versions)
    }

    fn tracked(&self) -> impl Iterator<Item = &(String, NotesTree)> {
        self.trees.iter().filter(|(name, _)| name != LOCAL_REF)
    }

    /// The copies of the note of `commit`, for [`Note::load`].
    pub fn blobs(&self, commit: Oid) -> Result<Blobs> {
        self.finder()(self.repo, commit)
    }

    /// [`Notes::blobs`] for other threads, which bring their own handle of the repository.
    pub fn finder(&self) -> impl Fn(&Repo, Oid) -> Result<Blobs> + Sync + use<'_> {
        let trees = &self.trees;
        move |repo, commit| {
            let mut blobs = Blobs::new();
            for (_, tree) in trees {
                blobs.extend(tree.get(repo, commit)?);
            }
            blobs.dedup();
            Ok(blobs)
        }
    }
}

impl Note {
    /// Reads and merges `blobs`, the copies of the note of `commit`. One that can be read is
    /// enough.
    pub fn load(repo: &Repo, commit: Oid, blobs: &[Oid]) -> Result<Option<Note>> {
        let mut merged: Option<Note> = None;
        let mut failure = None;
        for &blob in blobs {
            match Note::read(repo, blob) {
                Ok(copy) => {
                    merged = Some(match merged {
                        Some(known) => known.merge(copy),
                        None => copy,
                    });
                }
                Err(error) => {
                    let about = format!("cannot read the note of {}", commit.short());
                    failure = Some(error.context(about));
                }
            }
        }
        if let Some(error) = failure {
            if merged.is_none() {
                return Err(error);
            }
            log::warn!("another copy is used: {}", error::causes(&error));
        }
        Ok(merged)
    }

    fn read(repo: &Repo, blob: Oid) -> Result<Note> {
        let bytes = repo.blob_within(blob, Note::MAX_BYTES)?;
        Note::parse(&bytes.context("it is over 32 MiB")?)
    }

    /// Like [`Note::to_bytes`], but refuses a note that could not be read again.
    pub fn to_blob(&self, commit: Oid) -> Result<Vec<u8>> {
        let bytes = self.to_bytes();
        ensure!(
            bytes.len() <= Note::MAX_BYTES,
            "the note of {} would be over 32 MiB",
            commit.short()
        );
        Ok(bytes)
    }
}

/// What a write does with the note that a commit already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// Merges with it, and leaves it alone if it cannot be read.
    Never,
    /// Replaces it.
    Always,
    /// Replaces it, and drops the ref's history, which would still hold it.
    WithHistory,
}

/// Puts `notes` in the local ref, in one commit. Returns the errors of those that were left out.
pub fn write(
    repo: &Repo,
    notes: &[(Oid, Note)],
    overwrite: Overwrite,
) -> Result<Vec<anyhow::Error>> {
    let patience = Patience::new(PATIENCE);
    loop {
        let base = NotesTree::open(repo, LOCAL_REF)?;
        let mut blobs = Vec::new();
        let mut refused = Vec::new();
        for (commit, note) in notes {
            let mut known = Blobs::new();
            if let Some(base) = &base
                && overwrite == Overwrite::Never
            {
                known.extend(base.get(repo, *commit)?);
            }
            match merged_blob(repo, *commit, note, &known) {
                Ok(Some(blob)) => blobs.push((*commit, blob)),
                Ok(None) => {}
                Err(error) => refused.push(error),
            }
        }
        // Even with no note to change, the history may hold an earlier form of one.
        let drops_history = overwrite == Overwrite::WithHistory && base.is_some();
        if blobs.is_empty() && !drops_history {
            return Ok(refused);
        }
        let tip = base.as_ref().map(|base| base.tip);
        let parent = if drops_history { None } else { tip };
        let blobs = repo.map(&blobs, |repo, (commit, bytes)| {
            Ok((*commit, repo.write_blob(bytes)?))
        });
        let blobs = blobs.into_iter().collect::<Result<Vec<_>>>()?;
        let written = NotesTree::write(repo, base.as_ref(), &blobs, parent, "Record agent notes")?;
        match repo.swap_ref(LOCAL_REF, tip, written) {
            Ok(()) => {
                if drops_history {
                    repo.drop_reflog(LOCAL_REF)?;
                }
                return Ok(refused);
            }
            // Another process has moved the ref, so its notes are merged in on the next round.
            Err(error) if patience.pause() => log::debug!("{}", error::causes(&error)),
            Err(error) => return Err(error),
        }
    }
}

/// The text of `note` merged with the `known` copies, unless it adds nothing to them.
fn merged_blob(repo: &Repo, commit: Oid, note: &Note, known: &[Oid]) -> Result<Option<Vec<u8>>> {
    let Some(known) = Note::load(repo, commit, known)? else {
        return note.to_blob(commit).map(Some);
    };
    let merged = known.clone().merge(note.clone());
    if merged == known {
        return Ok(None);
    }
    merged.to_blob(commit).map(Some)
}
