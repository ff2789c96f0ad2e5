//! Reads commits and blobs.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use flate2::{Decompress, FlushDecompress, Status};
use gix::objs::{Find, Kind, Write};
use jiff::tz::{Offset, TimeZone};
use smallvec::SmallVec;

use super::{Entry, Oid, Repo, RepoPath};
use crate::attribution::Text;
use crate::base::error::or_warn;
use crate::base::wait::Patience;

/// A commit, decoded.
#[derive(Clone, Debug)]
pub struct Commit {
    /// Its id.
    pub id: Oid,
    /// Its tree.
    pub tree: Oid,
    /// Its parents. At the edge of a shallow clone it has none.
    pub parents: SmallVec<[Oid; 2]>,
    /// Who wrote it.
    pub author: Signature,
    /// Who committed it.
    pub committer: Signature,
    /// The whole message.
    pub message: BString,
}

/// The error for an object that the repository does not have.
#[derive(Debug)]
pub(super) struct Missing;

impl std::fmt::Display for Missing {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("it is not in this repository")
    }
}

impl std::error::Error for Missing {}

/// A person and a moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The name.
    pub name: String,
    /// The address.
    pub email: String,
    /// Seconds since 1970.
    pub seconds: i64,
    /// The person's time zone, in seconds east of UTC.
    pub offset: i32,
}

impl Commit {
    /// The first line of the message.
    pub fn subject(&self) -> String {
        let first_line = self.message.trim_start().lines().next().unwrap_or_default();
        first_line.trim_end().to_str_lossy().into_owned()
    }
}

/// A format for [`Signature::format`].
pub const RFC_3339: &str = "%Y-%m-%dT%H:%M:%S%:z";

impl Signature {
    /// The moment, in the person's own zone, as `strftime` would print it.
    pub fn format(&self, format: &str) -> String {
        self.local_time().strftime(format).to_string()
    }

    /// The day that it was for the person.
    pub fn day(&self) -> jiff::civil::Date {
        self.local_time().date()
    }

    fn local_time(&self) -> jiff::ZonedDateTime {
        let zone = TimeZone::fixed(Offset::from_seconds(self.offset).unwrap_or(Offset::UTC));
        let time = jiff::Timestamp::from_second(self.seconds).unwrap_or_default();
        time.to_zoned_datetime(zone)
    }
}

impl From<gix::actor::SignatureRef<'_>> for Signature {
    fn from(signature: gix::actor::SignatureRef<'_>) -> Self {
        // Old and imported commits have dates that do not parse. Git shows those as 1970 too.
        let time = signature.time().unwrap_or_default();
        let signature = signature.trim();
        Signature {
            name: signature.name.to_string(),
            email: signature.email.to_string(),
            seconds: time.seconds,
            offset: time.offset,
        }
    }
}

impl Repo {
    /// Reads a commit.
    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let mut buffer = Vec::new();
        self.read(id, Kind::Commit, &mut buffer)?;
        let commit = gix::objs::CommitRef::from_bytes(&buffer, id.0.kind())
            .with_context(|| format!("commit {} is corrupt", id.short()))?;
        let mut parents = SmallVec::new();
        if !self.is_shallow_edge(id) {
            parents.extend(commit.parents().map(Oid));
        }
        let author = or_warn(commit.author(), "a commit has no author");
        let committer = or_warn(commit.committer(), "a commit has no committer");
        Ok(Commit {
            id,
            tree: Oid(commit.tree()),
            parents,
            author: author
                .map(|author| self.with_mapped_name(author))
                .unwrap_or_default(),
            committer: committer.map(Signature::from).unwrap_or_default(),
            message: commit.message.into(),
        })
    }

    fn with_mapped_name(&self, signature: gix::actor::SignatureRef<'_>) -> Signature {
        if let Some(mailmap) = &self.mailmap
            && let Some(mapped) = mailmap.try_resolve_ref(signature)
            && let Some(name) = mapped.name
        {
            return gix::actor::SignatureRef { name, ..signature }.into();
        }
        signature.into()
    }

    /// An object's kind and size, if it is here.
    pub(super) fn header(&self, id: Oid) -> Option<gix::odb::find::Header> {
        let found = self.inner.try_find_header(id.0);
        or_warn(found, "an object is taken for absent")?
    }

    /// Reads a blob.
    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read(id, Kind::Blob, &mut buffer)?;
        Ok(buffer)
    }

    /// Reads a blob, unless it is larger than `limit`.
    pub fn blob_within(&self, id: Oid, limit: usize) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.loose_blob(id, limit) {
            return Ok(Some(bytes));
        }
        if self
            .header(id)
            .is_some_and(|header| header.size() > limit as u64)
        {
            return Ok(None);
        }
        self.blob(id).map(Some)
    }

    /// Reads a file's lines. No file has none. What is not text, or is too large, gives `None`.
    pub fn text(&self, entry: Option<Entry>) -> Result<Option<Text>> {
        let Some(entry) = entry else {
            return Ok(Some(Text::default()));
        };
        if !entry.is_file() {
            return Ok(None);
        }
        let bytes = self.blob_within(entry.id, Text::MAX_BYTES)?;
        Ok(bytes.and_then(Text::checked))
    }

    /// Finds what a tree has at `path`, unless that is a folder.
    pub fn entry(&self, mut tree: Oid, path: &RepoPath) -> Result<Option<Entry>> {
        let mut buffer = Vec::new();
        let mut names = path.names().peekable();
        while let Some(name) = names.next() {
            let Some(entry) = self.child(tree, name, &mut buffer)? else {
                break;
            };
            if !entry.mode.is_tree() {
                let is_whole_path = names.peek().is_none();
                return Ok(is_whole_path.then_some(entry));
            }
            tree = entry.id;
        }
        Ok(None)
    }

    /// Writes a blob, without first searching every pack for it.
    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        despite_gc(|| (*self.inner.objects).write_buf(Kind::Blob, bytes))
            .context("cannot write a note")
    }

    /// Whether the object is here.
    pub fn has(&self, id: Oid) -> bool {
        self.inner.has_object(id.0)
    }

    /// The id that `bytes` would have as a blob.
    pub fn blob_id(&self, bytes: &[u8]) -> Result<Oid> {
        Ok(Oid(gix::objs::compute_hash(
            self.inner.object_hash(),
            Kind::Blob,
            bytes,
        )?))
    }

    /// Whether git had the object before `moment`. A packed one counts as old.
    pub fn had_before(&self, id: Oid, moment: SystemTime) -> bool {
        match std::fs::metadata(self.loose_path(id)) {
            // Git touches an object that it is given again, so the time of birth is better where
            // there is one.
            Ok(meta) => meta
                .created()
                .or_else(|_| meta.modified())
                .is_ok_and(|born| born < moment),
            Err(_) => self.has(id),
        }
    }

    /// Whether history is cut off at this commit.
    pub fn is_shallow_edge(&self, id: Oid) -> bool {
        let edges = self.shallow.get_or_init(|| self.sorted_shallow_edges());
        edges.binary_search(&id).is_ok()
    }

    fn sorted_shallow_edges(&self) -> Vec<Oid> {
        let listed = self.inner.shallow_commits();
        let Some(Some(listed)) = or_warn(listed, "the clone is taken for whole") else {
            return Vec::new();
        };
        let mut edges: Vec<Oid> = listed.iter().copied().map(Oid).collect();
        edges.sort_unstable();
        edges
    }

    /// Whether history is cut off anywhere.
    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// The entry called `name` in `tree`.
    pub(super) fn child(
        &self,
        tree: Oid,
        name: &[u8],
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Entry>> {
        self.read(tree, Kind::Tree, buffer)?;
        for entry in gix::objs::TreeRefIter::from_bytes(buffer, tree.0.kind()) {
            let entry = entry?;
            if entry.filename == name {
                return Ok(Some(Entry::from(entry)));
            }
        }
        Ok(None)
    }

    /// Makes `buffer` hold the object `id`, which must be of that `kind`.
    pub(super) fn read(&self, id: Oid, kind: Kind, buffer: &mut Vec<u8>) -> Result<()> {
        let failed = || format!("cannot read {kind} {}", id.short());
        let found = self
            .inner
            .objects
            .try_find(&id.0, buffer)
            .with_context(failed)?;
        match found.map(|found| (found.kind, found.data.len())) {
            Some((found, length)) => {
                anyhow::ensure!(found == kind, "{} is a {found}, not a {kind}", id.short());
                buffer.truncate(length);
            }
            // Git knows these two without storing them.
            None if id.0.is_empty_tree() || id.0.is_empty_blob() => buffer.clear(),
            None if self.is_partial() => {
                *buffer = self
                    .git(["cat-file", &kind.to_string(), &id.to_string()])
                    .output()
                    .with_context(failed)?;
            }
            None => return Err(Missing).with_context(failed),
        }
        Ok(())
    }

    /// The short way to a blob that was just staged. gix would map its file once for the size and
    /// once for the text, and each mapping holds up the other threads. Whatever is unusual is left
    /// to gix.
    fn loose_blob(&self, id: Oid, limit: usize) -> Option<Vec<u8>> {
        thread_local! {
            /// Its window is an aligned buffer, and glibc seldom uses one of those twice. With one
            /// for each blob, a commit of 15,000 small files took 700 MB.
            static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(true));
        }
        // With room for most files, this takes one call to the system and not a dozen.
        let mut packed = Vec::with_capacity(16 << 10);
        let file = File::open(self.loose_path(id)).ok()?;
        file.take(limit as u64).read_to_end(&mut packed).ok()?;
        INFLATER.with_borrow_mut(|inflater| inflate_blob(inflater, &packed, limit))
    }

    fn loose_path(&self, id: Oid) -> PathBuf {
        let hex = id.to_string();
        self.common_dir
            .join(format!("objects/{}/{}", &hex[..2], &hex[2..]))
    }

    /// Whether git fetches objects only once they are needed.
    pub(super) fn is_partial(&self) -> bool {
        for remote in self.remotes() {
            if self.config_flag(&format!("remote.{remote}.promisor")) == Some(true) {
                return true;
            }
        }
        self.config("extensions.partialClone").is_some()
    }
}

/// The contents of the loose object that is `packed`, if it is a whole blob of at most `limit`
/// bytes.
fn inflate_blob(inflater: &mut Decompress, packed: &[u8], limit: usize) -> Option<Vec<u8>> {
    inflater.reset(true);
    let mut start = [0; 32];
    inflater
        .decompress(packed, &mut start, FlushDecompress::None)
        .ok()?;
    let start = &start[..inflater.total_out() as usize];
    let (kind, size, header) = gix::objs::decode::loose_header(start).ok()?;
    if kind != Kind::Blob || size > limit as u64 {
        return None;
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    bytes.extend_from_slice(&start[header..]);
    let rest = &packed[inflater.total_in() as usize..];
    let status = inflater
        .decompress_vec(rest, &mut bytes, FlushDecompress::Finish)
        .ok()?;
    (status == Status::StreamEnd && bytes.len() as u64 == size).then_some(bytes)
}

/// Runs `write`, which stores objects, and again while it loses a race with `git gc`. That removes
/// empty folders, also the one that was just made for an object.
pub(super) fn despite_gc(write: impl Fn() -> gix::Result<gix::ObjectId>) -> gix::Result<Oid> {
    let patience = Patience::new(Duration::from_millis(500));
    loop {
        match write() {
            Err(error) if has_lost_its_folder(&error) && patience.pause() => {}
            written => return written.map(Oid),
        }
    }
}

fn has_lost_its_folder(error: &gix::Error) -> bool {
    let mut causes = error.classify();
    causes.any(|cause| cause.io_kind() == Some(io::ErrorKind::NotFound))
}
