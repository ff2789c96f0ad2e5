//! A notes ref as a map from commits to blobs.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use foldhash::HashMap;
use gix::objs::{Kind, Write};
use smallvec::SmallVec;

use super::objects::{Missing, despite_gc};
use super::{Entry, Oid, Repo};
use crate::base::error;

/// The names and entries of a tree, in order. A name as long as a SHA-1 needs no allocation.
type Folder = Arc<Vec<(SmallVec<[u8; 64]>, Entry)>>;

/// The tree of one commit on a notes ref.
///
/// Reading is done here and not by gix-note, which fails where a merge filed one commit at two
/// depths. Git joins such notes, and so must we.
pub struct NotesTree {
    /// The commit on the notes ref.
    pub tip: Oid,
    tree: Oid,
    folders: Mutex<HashMap<Oid, Folder>>,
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
        let tree = repo
            .resolve(name)?
            .map(|tip| Self::at(repo, tip))
            .transpose();
        tree.with_context(|| format!("cannot read {name}"))
    }

    /// The blobs filed under `commit`: as a rule, one or none.
    pub fn get(&self, repo: &Repo, commit: Oid) -> Result<SmallVec<[Oid; 1]>> {
        let hex = commit.to_string();
        let mut blobs = SmallVec::new();
        let mut tree = self.tree;
        let mut rest = hex.as_bytes();
        loop {
            let folder = self.folder(repo, tree)?;
            let (prefix, below) = rest.split_at(2);
            let find = |sought: &[u8]| {
                let (name, entry) =
                    folder.get(folder.partition_point(|(name, _)| &name[..] < sought))?;
                (&name[..] == sought).then_some(*entry)
            };
            blobs.extend(
                find(rest)
                    .filter(|entry| entry.is_file())
                    .map(|entry| entry.id),
            );
            match find(prefix).filter(|entry| entry.mode.is_tree() && below.len() >= 2) {
                Some(entry) => (tree, rest) = (entry.id, below),
                None => return Ok(blobs),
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
        let changes = repo.tree_changes(other.map(|other| other.tree), Some(self.tree))?;
        let entries = changes.into_iter().filter_map(|change| {
            let blob = change.new.filter(|entry| entry.is_file())?.id;
            Some((Oid::parse(change.path.as_bstr().replace("/", ""))?, blob))
        });
        Ok(entries.collect())
    }

    /// Each commit and blob that can still be reached, where some folders or blobs are lost.
    pub fn readable_entries(&self, repo: &Repo) -> Result<Vec<(Oid, Oid)>> {
        let mut entries = Vec::new();
        let mut folders = vec![(Vec::new(), self.tree)];
        while let Some((prefix, id)) = folders.pop() {
            if !repo.has(id) {
                continue;
            }
            for (name, entry) in self.folder(repo, id)?.iter() {
                let hex = [&prefix[..], &name[..]].concat();
                if entry.mode.is_tree() {
                    folders.push((hex, entry.id));
                } else if let Some(commit) = Oid::parse(&hex).filter(|_| repo.has(entry.id)) {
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
        let tree = match (put(repo, base.map(|base| base.tree), notes), base) {
            (Err(_), Some(base)) => put(repo, None, &[&base.joined(repo)?, notes].concat()),
            (tree, _) => tree,
        };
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
        let join = |same: &[(Oid, Oid)]| match same {
            [one] => Ok(*one),
            _ => {
                let texts = same
                    .iter()
                    .map(|&(_, blob)| repo.blob(blob))
                    .collect::<Result<Vec<_>>>()?;
                Ok((same[0].0, repo.write_blob(&bstr::join("\n", texts))?))
            }
        };
        entries.chunk_by(|a, b| a.0 == b.0).map(join).collect()
    }

    fn folder(&self, repo: &Repo, id: Oid) -> Result<Folder> {
        let known = || self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = known().get(&id) {
            return Ok(Arc::clone(folder));
        }
        let mut buffer = Vec::new();
        repo.read(id, Kind::Tree, &mut buffer)?;
        let entries = gix::objs::TreeRefIter::from_bytes(&buffer, id.0.kind())
            .map(|entry| entry.map(|entry| (SmallVec::from_slice(entry.filename), entry.into())));
        let folder = Folder::new(entries.collect::<Result<_, _>>()?);
        known().insert(id, Arc::clone(&folder));
        Ok(folder)
    }
}

impl Repo {
    /// The parent of the notes commit `id`, if it has one. Returns `None` if the commit, or a
    /// folder or a note that it adds, is not in the repository.
    pub fn parent_if_whole(&self, id: Oid) -> Option<Option<Oid>> {
        let is_whole = || {
            let commit = self.commit(id)?;
            let parent = commit.parents.first().copied();
            let changes = self.tree_changes(self.tree_of(parent)?, Some(commit.tree))?;
            let mut added = changes.iter().filter_map(|change| change.new);
            // A partial clone fetches a note when it is read.
            let has_all = added.all(|entry| self.has(entry.id)) || self.is_partial();
            anyhow::Ok(has_all.then_some(parent))
        };
        match is_whole() {
            Ok(parent) => parent,
            Err(error) if error.is::<Missing>() => None,
            // What cannot be read just now is not lost, and must not be given up.
            Err(error) => {
                log::warn!(
                    "{} is taken for whole: {}",
                    id.short(),
                    error::causes(&error)
                );
                Some(None)
            }
        }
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
