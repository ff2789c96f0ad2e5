//! A notes ref as a map from commits to blobs.
//!
//! A note is a file that is named by its commit's id. As their number grows, git files them in
//! folders of two hex digits each: `1f0c…`, then `1f/0c…`, and so on.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use foldhash::HashMap;
use gix::objs::{Kind, Write};
use smallvec::SmallVec;

use super::objects::{Missing, despite_gc};
use super::{Entry, Oid, Repo};
use crate::base::error;

/// The names and entries of a tree, in order. A name as long as a SHA-1 needs no allocation.
struct Folder(Vec<(SmallVec<[u8; 64]>, Entry)>);

impl Folder {
    fn read(repo: &Repo, id: Oid) -> Result<Self> {
        let mut buffer = Vec::new();
        repo.read(id, Kind::Tree, &mut buffer)?;
        let mut children = Vec::new();
        for entry in gix::objs::TreeRefIter::from_bytes(&buffer, id.0.kind()) {
            let entry = entry?;
            children.push((SmallVec::from_slice(entry.filename), entry.into()));
        }
        Ok(Folder(children))
    }

    fn find(&self, sought: &[u8]) -> Option<Entry> {
        let at = self.0.partition_point(|(name, _)| &name[..] < sought);
        let (name, entry) = self.0.get(at)?;
        (&name[..] == sought).then_some(*entry)
    }
}

/// The tree of one commit on a notes ref.
///
/// Reading is done here and not by gix-note, which fails where a merge filed one commit at two
/// depths. Git joins such notes, and so must we.
pub struct NotesTree {
    /// The commit on the notes ref.
    pub tip: Oid,
    tree: Oid,
    /// The folders that have been read.
    folders: Mutex<HashMap<Oid, Arc<Folder>>>,
}

impl NotesTree {
    /// Opens the tree of `tip`.
    pub fn at(repo: &Repo, tip: Oid) -> Result<Self> {
        Ok(NotesTree {
            tip,
            tree: repo.commit(tip)?.tree,
            folders: Mutex::default(),
        })
    }

    /// Opens the tree that a ref points to, if the ref exists.
    pub fn open(repo: &Repo, name: &str) -> Result<Option<Self>> {
        let Some(tip) = repo.resolve(name)? else {
            return Ok(None);
        };
        let tree = Self::at(repo, tip).with_context(|| format!("cannot read {name}"))?;
        Ok(Some(tree))
    }

    /// The blobs filed under `commit`: as a rule, one or none.
    pub fn get(&self, repo: &Repo, commit: Oid) -> Result<SmallVec<[Oid; 1]>> {
        let hex = commit.to_string();
        let mut blobs = SmallVec::new();
        let mut tree = self.tree;
        let mut rest = hex.as_bytes();
        loop {
            let folder = self.folder(repo, tree)?;
            if let Some(entry) = folder.find(rest)
                && entry.is_file()
            {
                blobs.push(entry.id);
            }
            let (prefix, below) = rest.split_at(2);
            match folder.find(prefix) {
                Some(entry) if entry.mode.is_tree() && below.len() >= 2 => {
                    tree = entry.id;
                    rest = below;
                }
                _ => return Ok(blobs),
            }
        }
    }

    /// Each commit and blob that this tree has and `other` lacks. Folders that both share are not
    /// read.
    pub fn entries_not_in(
        &self,
        repo: &Repo,
        other: Option<&NotesTree>,
    ) -> Result<Vec<(Oid, Oid)>> {
        let mut entries = Vec::new();
        for change in repo.tree_changes(other.map(|other| other.tree), Some(self.tree))? {
            // A notes tree may hold other files too, as git allows.
            if let Some(blob) = change.new
                && blob.is_file()
                && let Some(commit) = Oid::parse(change.path.as_bstr().replace("/", ""))
            {
                entries.push((commit, blob.id));
            }
        }
        Ok(entries)
    }

    /// Each commit and blob that can still be reached, where some folders or blobs are lost.
    pub fn readable_entries(&self, repo: &Repo) -> Result<Vec<(Oid, Oid)>> {
        let mut entries = Vec::new();
        let mut folders = vec![(Vec::new(), self.tree)];
        while let Some((prefix, id)) = folders.pop() {
            if !repo.has(id) {
                continue;
            }
            for (name, entry) in &self.folder(repo, id)?.0 {
                let hex = [&prefix[..], &name[..]].concat();
                if entry.mode.is_tree() {
                    folders.push((hex, entry.id));
                } else if let Some(commit) = Oid::parse(&hex)
                    && repo.has(entry.id)
                {
                    entries.push((commit, entry.id));
                }
            }
        }
        Ok(entries)
    }

    /// Writes a commit whose tree is that of `base` with `notes`, commits and their blobs, put in,
    /// and returns it. No ref moves.
    pub fn write(
        repo: &Repo,
        base: Option<&NotesTree>,
        notes: &[(Oid, Oid)],
        parent: Option<Oid>,
        message: &str,
    ) -> Result<Oid> {
        let mut tree = put(repo, base.map(|base| base.tree), notes);
        // gix-note refuses a tree in which a commit is filed twice. So that one is built anew.
        if let (Err(error), Some(base)) = (&tree, base) {
            log::debug!("the notes tree is built anew: {}", error::causes(error));
            tree = put(repo, None, &[&base.joined(repo)?, notes].concat());
        }
        let user = repo.identity();
        let commit = gix::objs::Commit {
            tree: tree.context("cannot write the notes tree")?.0,
            parents: parent.iter().map(|parent| parent.0).collect(),
            author: user.clone(),
            committer: user,
            encoding: None,
            message: format!("{message}\n").into(),
            extra_headers: Vec::new(),
        };
        despite_gc(|| (*repo.inner.objects).write(&commit)).context("cannot write the notes commit")
    }

    /// All entries, with the blobs of a commit that is filed twice joined into one, as git does.
    fn joined(&self, repo: &Repo) -> Result<Vec<(Oid, Oid)>> {
        let mut entries = self.entries_not_in(repo, None)?;
        entries.sort_unstable();
        let mut joined = Vec::new();
        for same in entries.chunk_by(|one, other| one.0 == other.0) {
            let (commit, mut blob) = same[0];
            if same.len() > 1 {
                let mut texts = Vec::new();
                for &(_, part) in same {
                    texts.push(repo.blob(part)?);
                }
                blob = repo.write_blob(&bstr::join("\n", texts))?;
            }
            joined.push((commit, blob));
        }
        Ok(joined)
    }

    fn folder(&self, repo: &Repo, id: Oid) -> Result<Arc<Folder>> {
        if let Some(folder) = self.known_folders().get(&id) {
            return Ok(Arc::clone(folder));
        }
        // Other threads go on while this one reads.
        let folder = Arc::new(Folder::read(repo, id)?);
        self.known_folders().insert(id, Arc::clone(&folder));
        Ok(folder)
    }

    fn known_folders(&self) -> MutexGuard<'_, HashMap<Oid, Arc<Folder>>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a commit on a notes ref has all its objects.
pub enum Integrity {
    /// Nothing is missing.
    Whole {
        /// The commit before it, if there is one to check next.
        parent: Option<Oid>,
    },
    /// The commit, or a folder or a note that it adds, is not in the repository.
    Broken,
}

impl Integrity {
    /// Checks the notes commit `id`.
    pub fn of(repo: &Repo, id: Oid) -> Self {
        match Self::check(repo, id) {
            Ok(integrity) => integrity,
            Err(error) if error.is::<Missing>() => Integrity::Broken,
            // What cannot be read just now is not lost, and must not be given up.
            Err(error) => {
                log::warn!(
                    "{} is taken for whole: {}",
                    id.short(),
                    error::causes(&error)
                );
                Integrity::Whole { parent: None }
            }
        }
    }

    fn check(repo: &Repo, id: Oid) -> Result<Self> {
        let commit = repo.commit(id)?;
        let parent = commit.parents.first().copied();
        let changes = repo.tree_changes(repo.tree_of(parent)?, Some(commit.tree))?;
        let mut added = changes.iter().filter_map(|change| change.new);
        // A partial clone fetches a note when it is read.
        if added.all(|entry| repo.has(entry.id)) || repo.is_partial() {
            return Ok(Integrity::Whole { parent });
        }
        Ok(Integrity::Broken)
    }
}

/// gix-note keeps git's fan-out, and writes only the folders that change.
fn put(repo: &Repo, tree: Option<Oid>, notes: &[(Oid, Oid)]) -> Result<Oid> {
    let objects = &*repo.inner.objects;
    Ok(despite_gc(|| {
        let tree = match tree {
            Some(tree) => tree.0,
            None => objects.write(&gix::objs::Tree::empty())?,
        };
        let mut state = gix::note::plumbing::State::new(tree, objects)?;
        for (commit, blob) in notes {
            state.edit(commit.0, Some(blob.0), objects)?;
        }
        state.write(objects)
    })?)
}
