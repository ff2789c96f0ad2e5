//! What differs between two trees, or between a tree and the index.
//!
//! Both are walked as folders of sorted children, so one comparison serves both. A folder that has
//! the same id on each side is not read.

use std::cmp::Ordering;

use anyhow::Result;
use bstr::{BString, ByteSlice, ByteVec};
use gix::index::entry::Flags;
use gix::objs::{Kind, TreeRefIter};

use super::{Commit, Entry, Oid, Repo, RepoPath};

/// No path that git can check out is longer. A tree from elsewhere could overflow the stack.
const MAX_PATH: usize = 8 << 10;

/// A path that was added, removed, changed or renamed.
#[derive(Clone, Debug)]
pub struct Change {
    /// The path now, or the one that was removed.
    pub path: RepoPath,
    /// The path before a rename.
    pub renamed_from: Option<RepoPath>,
    /// What was there.
    pub old: Option<Entry>,
    /// What is there now.
    pub new: Option<Entry>,
}

impl Change {
    /// The path before the change.
    pub fn old_path(&self) -> &RepoPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }
}

impl Repo {
    /// What `commit` changes in its first parent, with renames found.
    pub fn commit_changes(&self, commit: &Commit) -> Result<Vec<Change>> {
        let parent_tree = self.tree_of(commit.parents.first().copied())?;
        self.find_renames(self.tree_changes(parent_tree, Some(commit.tree))?)
    }

    /// What differs between two trees, in git's order. A rename is a removal and an addition.
    pub fn tree_changes(&self, old: Option<Oid>, new: Option<Oid>) -> Result<Vec<Change>> {
        self.compare_roots(old, Node::of_tree(new))
    }

    /// What the index changes in `HEAD`. A rename is a removal and an addition.
    pub fn staged_changes(&self) -> Result<Vec<Change>> {
        self.index_changes(&*self.inner.index_or_empty()?)
    }

    /// What `index` changes in `HEAD`.
    pub(super) fn index_changes(&self, index: &gix::index::State) -> Result<Vec<Change>> {
        let root = StagedFolder {
            index,
            entries: index.entries(),
            cache: index.tree(),
        };
        self.compare_roots(self.tree_of(self.head()?)?, Node::Staged(root))
    }

    fn compare_roots(&self, old: Option<Oid>, new: Node<'_>) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.compare(&mut BString::default(), old, new, &mut changes)?;
        Ok(changes)
    }

    /// Adds the `changes` from the tree `old` to `new`. Both are at `folder`, which is empty or ends
    /// with a slash.
    fn compare(
        &self,
        folder: &mut BString,
        old: Option<Oid>,
        new: Node<'_>,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        anyhow::ensure!(folder.len() < MAX_PATH, "a tree is nested too deep");
        if old.is_some() && old == new.tree() {
            return Ok(());
        }
        let depth = folder.len();
        let mut old_buffer = Vec::new();
        let mut new_buffer = Vec::new();
        let old = self.children(Node::of_tree(old), depth, &mut old_buffer)?;
        let new = self.children(new, depth, &mut new_buffer)?;
        let mut old = old.into_iter().peekable();
        let mut new = new.into_iter().peekable();
        while let Some((name, before, after)) = next_name(&mut old, &mut new) {
            if before.is_folder() || after.is_folder() {
                folder.push_str(name);
                folder.push(b'/');
                self.compare(folder, before.tree(), after, changes)?;
                folder.truncate(depth);
            } else if before.leaf() != after.leaf() {
                changes.push(Change {
                    path: RepoPath([folder.as_slice(), name].concat().into()),
                    renamed_from: None,
                    old: before.leaf(),
                    new: after.leaf(),
                });
            }
        }
        Ok(())
    }

    /// What is in a folder whose path, with its slash, has `depth` bytes. The names of a tree point
    /// into `buffer`.
    fn children<'a>(
        &self,
        folder: Node<'a>,
        depth: usize,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Vec<Child<'a>>> {
        let id = match folder {
            Node::Absent | Node::Leaf(_) => return Ok(Vec::new()),
            Node::Staged(folder) => return Ok(folder.children(depth)),
            Node::Tree(id) => id,
        };
        self.read(id, Kind::Tree, buffer)?;
        let mut children = Vec::new();
        for entry in TreeRefIter::from_bytes(buffer, id.0.kind()) {
            let entry = entry?;
            children.push(Child {
                name: entry.filename.as_bytes(),
                node: Node::of_entry(entry.into()),
            });
        }
        Ok(children)
    }
}

type Children<'a> = std::iter::Peekable<std::vec::IntoIter<Child<'a>>>;

/// Takes the name that comes first on either side, with what each side has there.
fn next_name<'a>(
    old: &mut Children<'a>,
    new: &mut Children<'a>,
) -> Option<(&'a [u8], Node<'a>, Node<'a>)> {
    let order = match (old.peek(), new.peek()) {
        (Some(before), Some(after)) => before.order_to(after),
        (Some(_), None) => Ordering::Less,
        (None, _) => Ordering::Greater,
    };
    match order {
        Ordering::Less => {
            let removed = old.next()?;
            Some((removed.name, removed.node, Node::Absent))
        }
        Ordering::Greater => {
            let added = new.next()?;
            Some((added.name, Node::Absent, added.node))
        }
        Ordering::Equal => {
            let before = old.next()?;
            Some((before.name, before.node, new.next()?.node))
        }
    }
}

/// What one side of a comparison has at some path.
#[derive(Clone, Copy)]
enum Node<'a> {
    Absent,
    /// A file, a link or a submodule.
    Leaf(Entry),
    Tree(Oid),
    Staged(StagedFolder<'a>),
}

impl Node<'_> {
    fn of_tree(tree: Option<Oid>) -> Self {
        match tree {
            Some(id) => Node::Tree(id),
            None => Node::Absent,
        }
    }

    fn of_entry(entry: Entry) -> Self {
        if entry.mode.is_tree() {
            Node::Tree(entry.id)
        } else {
            Node::Leaf(entry)
        }
    }

    fn is_folder(self) -> bool {
        matches!(self, Node::Tree(_) | Node::Staged(_))
    }

    /// The id of a folder, if that is known without hashing.
    fn tree(self) -> Option<Oid> {
        match self {
            Node::Tree(id) => Some(id),
            Node::Staged(folder) => folder.cached_id(),
            Node::Absent | Node::Leaf(_) => None,
        }
    }

    fn leaf(self) -> Option<Entry> {
        match self {
            Node::Leaf(entry) => Some(entry),
            _ => None,
        }
    }
}

/// A name in a folder, and what is there.
struct Child<'a> {
    name: &'a [u8],
    node: Node<'a>,
}

impl Child<'_> {
    fn order_to(&self, other: &Child<'_>) -> Ordering {
        // The usual case, and quicker than going byte by byte.
        if self.name == other.name && self.node.is_folder() == other.node.is_folder() {
            return Ordering::Equal;
        }
        self.sort_key().cmp(other.sort_key())
    }

    /// Git sorts a folder as though its name ended with a slash.
    fn sort_key(&self) -> impl Iterator<Item = &u8> {
        let ending: &[u8] = if self.node.is_folder() { b"/" } else { b"" };
        self.name.iter().chain(ending)
    }
}

/// The entries of the index below one folder. The index itself is a flat list of whole paths.
#[derive(Clone, Copy)]
struct StagedFolder<'a> {
    index: &'a gix::index::State,
    entries: &'a [gix::index::Entry],
    /// What the index remembers of the folder's tree.
    cache: Option<&'a gix::index::extension::Tree>,
}

impl<'a> StagedFolder<'a> {
    /// Git clears the count of a cached tree when anything below it is staged.
    fn cached_id(self) -> Option<Oid> {
        match self.cache {
            Some(cache) if cache.num_entries.is_some() => Some(Oid(cache.id)),
            _ => None,
        }
    }

    /// What is in this folder, whose path with its slash has `depth` bytes.
    fn children(self, depth: usize) -> Vec<Child<'a>> {
        let mut children = Vec::new();
        let mut entries = self.entries;
        while let Some(first) = entries.first() {
            let path = first.path(self.index).as_bytes();
            let rest = path.get(depth..).unwrap_or_default();
            // A sparse index has one entry for a whole folder, with a slash at its end.
            let rest = rest.strip_suffix(b"/").unwrap_or(rest);
            let count = if let Some(slash) = rest.find_byte(b'/') {
                let name = &rest[..slash];
                let folder = self.subfolder(name, &path[..=depth + slash], entries);
                let node = Node::Staged(folder);
                children.push(Child { name, node });
                folder.entries.len()
            } else {
                if let Some(node) = staged_node(first) {
                    children.push(Child { name: rest, node });
                }
                // A conflict has up to three entries.
                let same = entries
                    .iter()
                    .take_while(|entry| entry.path(self.index) == path);
                same.count()
            };
            entries = &entries[count..];
        }
        children
    }

    /// The folder `name`, whose path is `prefix` and with whose first entry `entries` starts.
    fn subfolder(self, name: &[u8], prefix: &[u8], entries: &'a [gix::index::Entry]) -> Self {
        let count = entries.partition_point(|entry| entry.path(self.index).starts_with(prefix));
        let cache = self.cache.and_then(|cache| {
            let mut folders = cache.children.iter();
            folders.find(|folder| *folder.name == *name)
        });
        StagedFolder {
            index: self.index,
            // An index that is out of order must not keep the walk from going on.
            entries: &entries[..count.max(1)],
            cache,
        }
    }
}

/// What a commit would hold for `entry`. For one from `git add -N` that is nothing.
fn staged_node(entry: &gix::index::Entry) -> Option<Node<'static>> {
    if entry.flags.contains(Flags::INTENT_TO_ADD) {
        return None;
    }
    Some(Node::of_entry(Entry {
        id: Oid(entry.id),
        mode: entry.mode.to_tree_entry_mode()?,
    }))
}
