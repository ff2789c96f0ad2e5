//! An entry of a tree.

use gix::objs::tree::{EntryMode, EntryRef};

use super::Oid;

/// What a tree has at some path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The blob, or the commit of a submodule.
    pub id: Oid,
    pub(super) mode: EntryMode,
}

impl Entry {
    /// Whether this is a file, and neither a symlink nor a submodule.
    pub fn is_file(self) -> bool {
        self.mode.is_blob()
    }
}

impl From<EntryRef<'_>> for Entry {
    fn from(entry: EntryRef<'_>) -> Self {
        Entry {
            id: Oid(entry.oid.to_owned()),
            mode: entry.mode,
        }
    }
}
