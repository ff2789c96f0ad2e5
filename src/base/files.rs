//! Reading and writing files so that a crash or a second writer leaves nothing half done.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::error::or_warn;
use super::platform;

/// Reads a file, or returns `None` if there is none.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    absent_is_none(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// Removes a file. It is no error if there is none.
pub fn remove(path: &Path) -> Result<()> {
    absent_is_none(fs::remove_file(path))
        .map(drop)
        .with_context(|| format!("cannot remove {}", path.display()))
}

/// Lists a folder, in no order. One that cannot be read is empty.
pub fn list(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let entries = absent_is_none(fs::read_dir(folder)).unwrap_or_else(|error| {
        log::warn!("cannot list {}: {error}", folder.display());
        None
    });
    entries
        .into_iter()
        .flatten()
        .filter_map(|entry| or_warn(entry, "a file is not listed"))
}

/// The files at any depth below `folder`, in order, as paths from it. Symlinks and hidden names are
/// passed over.
pub fn below(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in list(folder) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        }
        let Some(kind) = or_warn(entry.file_type(), "a file is not listed") else {
            continue;
        };
        if kind.is_dir() {
            for path in below(&entry.path()) {
                found.push(format!("{name}/{path}"));
            }
        } else if kind.is_file() {
            found.push(name);
        }
    }
    found.sort_unstable();
    found
}

/// Replaces a file in one step. It, and any folder made for it, is readable by its owner only.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    with_folder(path, |folder| {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    })
}

/// Replaces a file of the user's in one step, keeping its permissions and any symlink to it.
pub fn write_shared(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_or_create(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn replace_or_create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(target) = fs::canonicalize(path) else {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        return fs::write(path, bytes);
    };
    let mut file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    file.write_all(bytes)?;
    file.as_file()
        .set_permissions(fs::metadata(&target)?.permissions())?;
    file.persist(target)?;
    Ok(())
}

/// Adds `bytes` to a file of the user's, all or none. It is quicker than replacing one, which ext4
/// writes out at once.
pub fn extend(path: &Path, bytes: &[u8]) -> Result<()> {
    append_all_or_none(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn append_all_or_none(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let length = file.seek(SeekFrom::End(0))?;
    let written = file.write_all(bytes);
    if written.is_err() {
        or_warn(file.set_len(length), "a part of the text stays");
    }
    written
}

/// Opens a file to read and append, creating it for its owner only.
pub fn open_private(path: &Path) -> Result<File> {
    with_folder(path, |_| {
        platform::private_file()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
    })
}

/// Appends lines with a single `write`, so that those of other processes never mix with them.
///
/// A last line that an earlier crash tore is ended first, or it would swallow the new one.
pub fn append_lines(path: &Path, lines: &[u8]) -> Result<()> {
    let mut file = open_private(path)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    let start: &[u8] = if last == *b"\n" { b"" } else { b"\n" };
    file.write_all(&[start, lines, b"\n"].concat())
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Calls `visit` with the offset and text of each finished line from `offset` on, and returns where
/// it stopped.
///
/// Memory does not grow with the file: a line longer than `limit` is passed over.
pub fn each_line(
    path: &Path,
    offset: u64,
    limit: usize,
    visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
) -> Result<u64> {
    let read = || -> io::Result<u64> {
        let Some(mut file) = absent_is_none(File::open(path))? else {
            return Ok(offset);
        };
        file.seek(SeekFrom::Start(offset))?;
        each_line_of(file, offset, limit, visit)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The same for any `source` of bytes, whose first is at `offset`.
pub fn each_line_of(
    source: impl Read,
    mut offset: u64,
    limit: usize,
    mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
) -> io::Result<u64> {
    let mut reader = BufReader::with_capacity(64 << 10, source);
    let mut line = Vec::new();
    let mut length = 0;
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(offset);
        }
        let end = memchr::memchr(b'\n', chunk);
        let taken = end.map_or(chunk.len(), |end| end + 1);
        length += taken;
        if length <= limit {
            line.extend_from_slice(&chunk[..taken]);
        }
        reader.consume(taken);
        if end.is_some() {
            if length <= limit && visit(offset, &line[..length - 1]).is_break() {
                return Ok(offset);
            }
            offset += length as u64;
            line.clear();
            length = 0;
        }
    }
}

/// Resolves symlinks and `..` in the part of `path` that exists, and keeps the rest.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = platform::canonicalize(path) {
        return real;
    }
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    }
}

fn absent_is_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Runs `create`, and once more if it failed for lack of the file's folder. The usual case costs no
/// `mkdir`.
fn with_folder<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
    let folder = path.parent().unwrap_or(path);
    match create(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            platform::create_private_folder(folder).and_then(|()| create(folder))
        }
        other => other,
    }
    .with_context(|| format!("cannot write {}", path.display()))
}
