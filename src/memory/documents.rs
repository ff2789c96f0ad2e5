//! Which documents are searched.
//!
//! A project's *own* documents, such as its README, are searched as they are now. Any other must be
//! *taken in* by `memory ingest`, which keeps its *stamp*: its size and its time. A document whose
//! stamp has changed since is reported, until it is taken in again.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use foldhash::HashSet;
use jiff::Timestamp;

use super::database::rows;
use super::store::Memories;
use crate::agents;
use crate::attribution::Text;
use crate::base::files;
use crate::repo::Repo;

/// A larger file is no document.
const MAX_BYTES: u64 = 2 << 20;
/// The endings of the files in a folder that count as documents.
const ENDINGS: [&str; 6] = ["md", "mdx", "markdown", "txt", "rst", "adoc"];
/// The collection of a project's own documents.
const OWN_COLLECTION: &str = "project";
/// The collection of a document that is taken in with none named.
const DEFAULT_COLLECTION: &str = "default";

/// A file that is searched.
pub(super) struct Document {
    /// Its path from the root of the work tree, or its absolute path if it is outside.
    pub name: String,
    /// Where it is on disk.
    pub path: PathBuf,
    /// The name of the group that it is counted in.
    pub collection: String,
    /// What it was like when it was taken in or, for one of the project's own, is like now.
    pub stamp: String,
}

/// Returns the size and the time of a file, unless it is gone or too large.
pub(super) fn stamp(path: &Path) -> Option<String> {
    let meta = std::fs::metadata(path).ok()?;
    if !meta.is_file() || meta.len() > MAX_BYTES {
        return None;
    }
    let modified = Timestamp::try_from(meta.modified().ok()?).ok()?;
    Some(format!("{} {modified}", meta.len()))
}

/// Returns the documents that were taken in, and then the project's own.
pub(super) fn all(memories: &Memories<'_>) -> Result<Vec<Document>> {
    let root = memories.repo.and_then(Repo::root);
    let sql = "SELECT path, collection, stamp FROM documents WHERE project = ?";
    let mut documents = Vec::new();
    for (name, collection, stamp) in
        rows::<(String, String, String)>(&memories.db, sql, [&memories.project])?
    {
        let path = root.unwrap_or(Path::new("")).join(&name);
        documents.push(Document {
            name,
            path,
            collection,
            stamp,
        });
    }
    let Some(root) = root else {
        return Ok(documents);
    };
    let taken_in: HashSet<PathBuf> = documents
        .iter()
        .map(|document| document.path.clone())
        .collect();
    for path in own_files(root) {
        if !taken_in.contains(&path)
            && let Some(stamp) = stamp(&path)
        {
            documents.push(Document {
                name: name_of(memories, &path),
                path,
                collection: OWN_COLLECTION.to_owned(),
                stamp,
            });
        }
    }
    Ok(documents)
}

/// Returns the names of the documents that have changed, or gone, since they were taken in.
pub(super) fn changed(memories: &Memories<'_>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for document in all(memories)? {
        if stamp(&document.path).as_ref() != Some(&document.stamp) {
            names.push(document.name);
        }
    }
    Ok(names)
}

/// Takes in files and folders, or takes them in again. Returns how many documents they have.
///
/// With no `collection`, a document stays in the one that it has.
pub fn ingest(
    memories: &Memories<'_>,
    paths: &[PathBuf],
    collection: Option<&str>,
) -> Result<usize> {
    let known = all(memories)?;
    memories.change(|| {
        let mut count = 0;
        for typed in paths {
            count += ingest_one(memories, &known, typed, collection)?;
        }
        Ok(count)
    })
}

fn ingest_one(
    memories: &Memories<'_>,
    known: &[Document],
    typed: &Path,
    collection: Option<&str>,
) -> Result<usize> {
    let path = files::resolve(&std::path::absolute(typed)?);
    // To take in a path that is gone is the way to drop its documents.
    let has_dropped = drop_missing(memories, known, &path)?;
    ensure!(
        path.exists() || has_dropped,
        "there is no {}",
        typed.display()
    );

    let mut count = 0;
    for file in files_at(&path) {
        if !file.exists() {
            continue;
        }
        let stamp = match stamp(&file) {
            Some(stamp) if is_text(&file) => stamp,
            // One such file in a folder is no reason to refuse the folder.
            _ if file != path => continue,
            _ => bail!("{} is not text, or is over 2 MiB", typed.display()),
        };
        let earlier = known.iter().find(|document| document.path == file);
        let collection = collection
            .or(earlier.map(|document| document.collection.as_str()))
            .unwrap_or(DEFAULT_COLLECTION);
        let values = [
            &memories.project,
            &name_of(memories, &file),
            collection,
            &stamp,
        ];
        count += memories
            .db
            .execute("REPLACE INTO documents VALUES (?, ?, ?, ?)", values)?;
    }
    Ok(count)
}

/// Drops the documents at or below `path` whose files are gone. Returns whether there were any.
fn drop_missing(memories: &Memories<'_>, known: &[Document], path: &Path) -> Result<bool> {
    let mut has_dropped = false;
    for document in known {
        if document.path.starts_with(path) && !document.path.exists() {
            let sql = "DELETE FROM documents WHERE project = ? AND path = ?";
            memories
                .db
                .execute(sql, [&memories.project, &document.name])?;
            has_dropped = true;
        }
    }
    Ok(has_dropped)
}

fn is_text(file: &Path) -> bool {
    match std::fs::read(file) {
        Ok(bytes) => Text::accepts(&bytes),
        Err(error) => {
            log::warn!("cannot read {}: {error}", file.display());
            false
        }
    }
}

/// Returns where the own documents of the work tree at `root` are, or would be.
fn own_files(root: &Path) -> Vec<PathBuf> {
    let mut own = Vec::new();
    for name in agents::DOCUMENTS {
        let path = root.join(name);
        // A committed symlink could lead to any file of the user's.
        if !path.is_symlink() {
            own.extend(files_at(&path));
        }
    }
    own
}

/// Returns the documents below `path` if it is a folder, and else `path` itself.
fn files_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    files::below(path)
        .iter()
        .filter(|name| has_document_ending(name) && !name.contains("node_modules/"))
        .map(|name| path.join(name))
        .collect()
}

fn has_document_ending(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ENDINGS.contains(&ending.to_ascii_lowercase().as_str()))
}

/// Returns the [`Document::name`] for `path`.
fn name_of(memories: &Memories<'_>, path: &Path) -> String {
    match memories.repo.and_then(|repo| repo.relative(path)) {
        Some(relative) => relative.to_string(),
        None => path.display().to_string(),
    }
}
