//! An entry of a tree.

use gix::objs::tree::{EntryKind, EntryMode, EntryRef};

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

    /// What it is, by its mode.
    pub fn kind_name(self) -> &'static str {
        match self.mode.kind() {
            EntryKind::Blob => "file",
            EntryKind::BlobExecutable => "executable file",
            EntryKind::Link => "symbolic link",
            EntryKind::Commit => "submodule",
            EntryKind::Tree => "folder",
        }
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
