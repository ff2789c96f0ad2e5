//! What differs between two trees, or between a tree and the index.

use std::cmp::Ordering;

use anyhow::Result;
use bstr::{BString, ByteSlice, ByteVec};

use gix::objs::{Kind, TreeRefIter};

use super::{Commit, Entry, Oid, Repo, RepoPath};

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
        let parent = commit
            .parents
            .first()
            .map(|&parent| self.commit(parent))
            .transpose()?;
        self.find_renames(self.tree_changes(parent.map(|parent| parent.tree), Some(commit.tree))?)
    }

    /// What differs between two trees, in git's order. A rename is a removal and an addition.
    pub fn tree_changes(&self, old: Option<Oid>, new: Option<Oid>) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.compare(
            &mut BString::default(),
            old,
            new.map_or(Side::Absent, Side::Tree),
            &mut changes,
        )?;
        Ok(changes)
    }

    /// What the index changes in `HEAD`. A rename is a removal and an addition.
    pub fn staged_changes(&self) -> Result<Vec<Change>> {
        self.index_changes(&*self.inner.index_or_empty()?)
    }

    /// Folders that the index's cache of trees knows to be unchanged are not read.
    pub(super) fn index_changes(&self, index: &gix::index::State) -> Result<Vec<Change>> {
        let head = self.head()?.map(|head| self.commit(head)).transpose()?;
        let mut changes = Vec::new();
        let staged = Side::Index {
            index,
            entries: index.entries(),
            cache: index.tree(),
        };
        self.compare(
            &mut BString::default(),
            head.map(|head| head.tree),
            staged,
            &mut changes,
        )?;
        Ok(changes)
    }

    fn compare(
        &self,
        folder: &mut BString,
        old: Option<Oid>,
        new: Side<'_>,
        out: &mut Vec<Change>,
    ) -> Result<()> {
        const MAX_PATH: usize = 8 << 10;
        anyhow::ensure!(folder.len() < MAX_PATH, "a tree is nested too deep");
        if old.is_some() && old == new.tree() {
            return Ok(());
        }
        let mut old_buffer = Vec::new();
        let mut new_buffer = Vec::new();
        let old = self.children(old.map_or(Side::Absent, Side::Tree), 0, &mut old_buffer)?;
        let new = self.children(new, folder.len(), &mut new_buffer)?;
        let mut old = old.into_iter().peekable();
        let mut new = new.into_iter().peekable();
        loop {
            let order = match (old.peek(), new.peek()) {
                (Some(left), Some(right))
                    if left.0 == right.0 && left.1.is_folder() == right.1.is_folder() =>
                {
                    Ordering::Equal
                }
                (Some(left), Some(right)) => sort_name(left).cmp(sort_name(right)),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => return Ok(()),
            };
            let left = old.next_if(|_| order.is_le());
            let right = new.next_if(|_| order.is_ge());
            let name = left.or(right).map_or(&[][..], |child| child.0);
            let left = left.map_or(Side::Absent, |child| child.1);
            let right = right.map_or(Side::Absent, |child| child.1);
            let length = folder.len();
            if left.is_folder() || right.is_folder() {
                folder.push_str(name);
                folder.push(b'/');
                self.compare(folder, left.tree(), right, out)?;
                folder.truncate(length);
            } else if left.leaf() != right.leaf() {
                let path = RepoPath([folder.as_slice(), name].concat().into());
                out.push(Change {
                    path,
                    renamed_from: None,
                    old: left.leaf(),
                    new: right.leaf(),
                });
            }
        }
    }

    /// The names in a folder whose path, with its slash, has `depth` bytes.
    fn children<'a>(
        &self,
        side: Side<'a>,
        depth: usize,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Vec<Child<'a>>> {
        let of_entry = |entry: Entry| {
            if entry.mode.is_tree() {
                Side::Tree(entry.id)
            } else {
                Side::Leaf(entry)
            }
        };
        let mut children = Vec::new();
        match side {
            Side::Absent | Side::Leaf(_) => {}
            Side::Tree(id) => {
                self.read(id, Kind::Tree, buffer)?;
                for entry in TreeRefIter::from_bytes(buffer, id.0.kind()) {
                    let entry = entry?;
                    children.push((entry.filename.as_bytes(), of_entry(entry.into())));
                }
            }
            Side::Index {
                index,
                mut entries,
                cache,
            } => {
                while let Some(first) = entries.first() {
                    let path = first.path(index);
                    let rest = path.get(depth..).map_or(&[][..], |rest| rest.as_bytes());
                    // A sparse index has entries for whole folders, with a slash at the end.
                    let slash = rest.find_byte(b'/').filter(|slash| slash + 1 < rest.len());
                    let count = match slash {
                        Some(slash) => {
                            let name = &rest[..slash];
                            let prefix = &path[..=depth + slash];
                            let count = entries
                                .partition_point(|entry| entry.path(index).starts_with(prefix))
                                .max(1);
                            let cache = cache.and_then(|tree| {
                                tree.children.iter().find(|tree| *tree.name == *name)
                            });
                            children.push((
                                name,
                                Side::Index {
                                    index,
                                    entries: &entries[..count],
                                    cache,
                                },
                            ));
                            count
                        }
                        None => {
                            let is_staged = !first
                                .flags
                                .contains(gix::index::entry::Flags::INTENT_TO_ADD);
                            if let Some(mode) =
                                first.mode.to_tree_entry_mode().filter(|_| is_staged)
                            {
                                let name = rest.strip_suffix(b"/").unwrap_or(rest);
                                children.push((
                                    name,
                                    of_entry(Entry {
                                        id: Oid(first.id),
                                        mode,
                                    }),
                                ));
                            }
                            // A conflict has up to three entries.
                            entries
                                .iter()
                                .take_while(|entry| entry.path(index) == path)
                                .count()
                        }
                    };
                    entries = &entries[count..];
                }
            }
        }
        Ok(children)
    }
}

/// What one side of a comparison has at some path.
#[derive(Clone, Copy)]
enum Side<'a> {
    Absent,
    Leaf(Entry),
    Tree(Oid),
    Index {
        index: &'a gix::index::State,
        entries: &'a [gix::index::Entry],
        cache: Option<&'a gix::index::extension::Tree>,
    },
}

type Child<'a> = (&'a [u8], Side<'a>);

impl Side<'_> {
    fn is_folder(self) -> bool {
        matches!(self, Side::Tree(_) | Side::Index { .. })
    }

    fn tree(self) -> Option<Oid> {
        match self {
            Side::Tree(id) => Some(id),
            Side::Index {
                cache: Some(cache), ..
            } if cache.num_entries.is_some() => Some(Oid(cache.id)),
            _ => None,
        }
    }

    fn leaf(self) -> Option<Entry> {
        if let Side::Leaf(entry) = self {
            Some(entry)
        } else {
            None
        }
    }
}

/// Git sorts a folder as though its name ended with a slash.
fn sort_name<'a>(child: &Child<'a>) -> impl Iterator<Item = u8> + use<'a> {
    child
        .0
        .iter()
        .copied()
        .chain(child.1.is_folder().then_some(b'/'))
}
