//! Documents: which there are, and the parts that they are cut into.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Parser, Tag};

use super::database::rows;
use super::store::Memories;
use crate::attribution::Text;
use crate::base::files;
use crate::repo::Repo;

const MAX_BYTES: u64 = 2 << 20;
/// About what the model reads of a text.
const PART_LENGTH: usize = 1_200;
const ENDINGS: [&str; 6] = ["md", "mdx", "markdown", "txt", "rst", "adoc"];

/// A file that is searched.
pub(super) struct Document {
    /// From the root of the work tree, or absolute if it is outside.
    pub name: String,
    pub path: PathBuf,
    pub collection: String,
    /// What it was like when it was taken in.
    pub stamp: String,
}

/// The size and the time of a file, unless it is gone or too large.
pub(super) fn stamp(path: &Path) -> Option<String> {
    let meta = std::fs::metadata(path)
        .ok()
        .filter(|meta| meta.is_file() && meta.len() <= MAX_BYTES)?;
    Some(format!(
        "{} {}",
        meta.len(),
        jiff::Timestamp::try_from(meta.modified().ok()?).ok()?
    ))
}

/// `path` itself, or the documents below it.
fn expand(path: PathBuf) -> Vec<PathBuf> {
    let is_text = |name: &String| {
        name.rsplit_once('.')
            .is_some_and(|(_, ending)| ENDINGS.contains(&ending.to_ascii_lowercase().as_str()))
            && !name.contains("node_modules/")
    };
    if path.is_dir() {
        files::below(&path)
            .iter()
            .filter(|name| is_text(name))
            .map(|name| path.join(name))
            .collect()
    } else {
        vec![path]
    }
}

impl Memories<'_> {
    fn name_of(&self, path: &Path) -> String {
        self.repo
            .and_then(|repo| repo.relative(path))
            .map_or_else(|| path.display().to_string(), |path| path.to_string())
    }

    /// The project's own documents as they are now, and the others as they were when they were
    /// taken in.
    pub(super) fn documents(&self) -> Result<Vec<Document>> {
        let root = self.repo.and_then(Repo::root);
        let taken: Vec<(String, String, String)> = rows(
            &self.db,
            "SELECT path, collection, stamp FROM documents WHERE project = ?",
            [&self.project],
        )?;
        let taken = taken.into_iter().map(|(name, collection, stamp)| Document {
            path: root.unwrap_or("".as_ref()).join(&name),
            name,
            collection,
            stamp,
        });
        let mut documents: Vec<Document> = taken.collect();
        let known: foldhash::HashSet<PathBuf> = documents
            .iter()
            .map(|document| document.path.clone())
            .collect();
        // A committed symlink could lead to any file of the user's.
        let own = crate::agents::DOCUMENTS
            .iter()
            .filter_map(|name| Some(root?.join(name)))
            .filter(|path| !path.is_symlink());
        for path in own.flat_map(expand).filter(|path| !known.contains(path)) {
            documents.extend(stamp(&path).map(|stamp| Document {
                name: self.name_of(&path),
                path,
                collection: "project".to_owned(),
                stamp,
            }));
        }
        Ok(documents)
    }

    /// Takes in files and folders, or takes them in again. Returns how many documents they have.
    pub fn ingest(&self, paths: &[PathBuf], collection: Option<&str>) -> Result<usize> {
        let known = self.documents()?;
        let mut count = 0;
        self.change(|| {
            for typed in paths {
                let path = files::resolve(&std::path::absolute(typed)?);
                let gone: Vec<_> = known
                    .iter()
                    .filter(|document| document.path.starts_with(&path) && !document.path.exists())
                    .collect();
                ensure!(
                    path.exists() || !gone.is_empty(),
                    "there is no {}",
                    typed.display()
                );
                for document in gone {
                    self.db.execute(
                        "DELETE FROM documents WHERE project = ? AND path = ?",
                        [&self.project, &document.name],
                    )?;
                }
                for file in expand(path.clone())
                    .into_iter()
                    .filter(|file| file.exists())
                {
                    let stamp = stamp(&file)
                        .filter(|_| std::fs::read(&file).is_ok_and(|bytes| Text::accepts(&bytes)));
                    if stamp.is_some() || file == path {
                        let stamp = stamp.with_context(|| {
                            format!("{} is not text, or is over 2 MiB", typed.display())
                        })?;
                        let had = known
                            .iter()
                            .find(|document| document.path == file)
                            .map(|document| document.collection.as_str());
                        let values = [
                            &self.project,
                            &self.name_of(&file),
                            collection.or(had).unwrap_or("default"),
                            &stamp,
                        ];
                        count += self
                            .db
                            .execute("REPLACE INTO documents VALUES (?, ?, ?, ?)", values)?;
                    }
                }
            }
            Ok(count)
        })
    }

    /// The documents that have changed, or gone, since they were taken in.
    pub fn changed_documents(&self) -> Result<Vec<String>> {
        let changed = self
            .documents()?
            .into_iter()
            .filter(|document| stamp(&document.path).as_ref() != Some(&document.stamp));
        Ok(changed.map(|document| document.name).collect())
    }
}

/// A part of a document.
pub(super) struct Part {
    /// From 1.
    pub line: usize,
    pub heading: String,
    pub text: String,
}

/// Cuts Markdown at its headings, and long sections between their blocks. A block of code stays
/// whole if it can.
pub(super) fn parts(text: &str) -> Vec<Part> {
    let mut parts = Vec::<Part>::new();
    let mut heading = String::new();
    let mut depth = 0;
    let mut line = 1;
    let mut counted = 0;
    let mut is_open = false;
    for (event, span) in Parser::new(text).into_offset_iter() {
        let is_block = matches!(event, Event::Start(_)) && depth == 0;
        depth = depth + usize::from(matches!(event, Event::Start(_)))
            - usize::from(matches!(event, Event::End(_)));
        if !is_block || span.start < counted {
            continue;
        }
        line += text[counted..span.start].matches('\n').count();
        counted = span.start;
        if matches!(event, Event::Start(Tag::Heading { .. })) {
            (heading, is_open) = (
                text[span]
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_matches(['#', ' ', '\r'])
                    .to_owned(),
                false,
            );
            continue;
        }
        let limit = if matches!(event, Event::Start(Tag::CodeBlock(_))) {
            4 * PART_LENGTH
        } else {
            PART_LENGTH
        };
        is_open &= parts
            .last()
            .is_some_and(|last| last.text.len() + span.len() <= PART_LENGTH);
        for (at, row) in text[span].lines().enumerate() {
            match parts
                .last_mut()
                .filter(|last| is_open && last.text.len() + row.len() <= limit)
            {
                Some(last) => last.text.extend([if at == 0 { "\n\n" } else { "\n" }, row]),
                None => parts.push(Part {
                    line: line + at,
                    heading: heading.clone(),
                    text: row.to_owned(),
                }),
            }
            is_open = true;
        }
    }
    parts
}
