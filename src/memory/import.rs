//! Takes in what other tools have remembered, each text once.
//!
//! A file is JSONL, with a memory on each line, or Markdown. The hash of each text is kept, so a
//! memory that was imported and then removed does not come back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use pulldown_cmark::{Event, Parser, Tag};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::saved::Draft;
use super::store::Memories;
use super::tier::{Kind, Tier};
use crate::agents;
use crate::base::error::hint;
use crate::base::json;
use crate::base::words::shortened;
use crate::repo::Repo;

/// A text with fewer characters is a label, and no memory.
const SHORTEST: usize = 8;
/// A text from Markdown is cut to so many characters.
const LONGEST: usize = 4_000;
/// A file with any other ending is read as Markdown.
const JSON_ENDINGS: [&str; 3] = ["jsonl", "ndjson", "json"];

/// A line of JSONL, as `memory export` writes it and as other tools do.
#[derive(Deserialize)]
struct Line {
    #[serde(alias = "text")]
    content: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    tags: Option<Vec<String>>,
    scope: Option<String>,
    tier: Option<String>,
    pinned: Option<bool>,
}

impl Line {
    fn is_identity(&self) -> bool {
        is_word(self.kind.as_deref(), "identity")
    }

    fn into_draft(self) -> Draft {
        Draft {
            text: self.content,
            kind: self
                .kind
                .as_deref()
                .map_or(Kind::default(), Kind::or_default),
            tags: self.tags.unwrap_or_default(),
            global: is_word(self.scope.as_deref(), "global"),
            // Nothing becomes the team's by an import: that would send it.
            team: false,
            tier: self
                .tier
                .as_deref()
                .map_or(Tier::default(), Tier::or_default),
            pinned: self.pinned.unwrap_or(false),
        }
    }
}

/// What one file gave.
pub struct Imported {
    /// The file that was read.
    pub file: PathBuf,
    /// How many of its memories were new.
    pub new: usize,
}

/// A file to import.
struct MemoryFile {
    path: PathBuf,
    /// Whether what it says holds in every project.
    is_global: bool,
}

/// Imports what is `named`: each a tool, which stands for its files, or a file. With no names, it
/// imports the files of all tools.
pub fn import(memories: &Memories<'_>, named: &[PathBuf]) -> Result<Vec<Imported>> {
    let mut imported = Vec::new();
    for MemoryFile { path, is_global } in files_to_import(memories.repo, named)? {
        let new = if is_json_lines(&path) {
            import_lines(memories, &path)?
        } else {
            let text = read(&path)?.to_str_lossy().replace("\r\n", "\n");
            let mut drafts = from_markdown(&text);
            for draft in &mut drafts {
                draft.global = is_global;
            }
            save(memories, drafts)?
        };
        imported.push(Imported { file: path, new });
    }
    Ok(imported)
}

/// Returns each file that `named` stands for.
fn files_to_import(repo: Option<&Repo>, named: &[PathBuf]) -> Result<Vec<MemoryFile>> {
    let mut files = Vec::new();
    let mut tools = Vec::new();
    for found in agents::memory_files(repo.and_then(Repo::root)) {
        let tool = found.agent;
        tools.push(tool);
        if !named.is_empty() && !named.iter().any(|name| is_name_of(tool, name)) {
            continue;
        }
        for path in found.of_project {
            // A committed symlink could lead to any file of the user's.
            if !path.is_symlink() {
                files.push(MemoryFile {
                    path,
                    is_global: false,
                });
            }
        }
        for path in found.of_user {
            files.push(MemoryFile {
                path,
                is_global: true,
            });
        }
    }
    for name in named {
        if tools.iter().any(|tool| is_name_of(tool, name)) {
            continue;
        }
        if !name.is_file() {
            return Err(anyhow!("there is no file {}", name.display()))
                .context(hint(format!("name a file, or one of {}", tools.join(", "))));
        }
        files.push(MemoryFile {
            path: name.clone(),
            is_global: false,
        });
    }
    Ok(files)
}

/// Whether `name` stands for `tool`. Any letter case will do, unless a file is called just that.
fn is_name_of(tool: &str, name: &Path) -> bool {
    name == Path::new(tool) || (name.as_os_str().eq_ignore_ascii_case(tool) && !name.is_file())
}

fn is_json_lines(file: &Path) -> bool {
    file.extension().is_some_and(|ending| {
        JSON_ENDINGS
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    })
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(json::without_bom(&bytes).to_vec())
}

/// Parses each line of `file` that is not empty.
pub(super) fn json_lines<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let mut values = Vec::new();
    for (number, line) in (1..).zip(read(file)?.lines()) {
        if line.trim().is_empty() {
            continue;
        }
        let value = json::parse(line)
            .with_context(|| format!("cannot read line {number} of {}", file.display()))?;
        values.push(value);
    }
    Ok(values)
}

/// Imports a file of JSONL, and returns how many of its memories were new.
pub(super) fn import_lines(memories: &Memories<'_>, file: &Path) -> Result<usize> {
    let mut identity = None;
    let mut drafts = Vec::new();
    for line in json_lines::<Line>(file)? {
        if line.is_identity() {
            identity = Some(line.content);
        } else {
            drafts.push(line.into_draft());
        }
    }
    // What the person has said of themselves on this machine is not replaced.
    if let Some(identity) = identity
        && memories.identity()?.is_none()
    {
        memories.set_identity(&identity)?;
    }
    save(memories, drafts)
}

fn is_word(field: Option<&str>, word: &str) -> bool {
    field.is_some_and(|field| field.eq_ignore_ascii_case(word))
}

/// Saves the `drafts` that were never imported, and returns how many memories that made.
fn save(memories: &Memories<'_>, drafts: Vec<Draft>) -> Result<usize> {
    let mut unseen = Vec::new();
    for draft in drafts {
        let has_own_text = agents::clean(&draft.text).is_some();
        if has_own_text && !was_imported(memories, &draft)? {
            unseen.push(draft);
        }
    }
    // Even an empty change would make every index read the memories again.
    if unseen.is_empty() {
        return Ok(0);
    }
    memories.change(|| {
        let mut new = 0;
        for draft in unseen {
            let sql = "INSERT OR IGNORE INTO imported VALUES (?)";
            memories.db.execute(sql, [hash_of(memories, &draft)])?;
            // No row is written where a memory says the same already.
            let rows_before = memories.db.total_changes();
            memories.insert(draft)?;
            if memories.db.total_changes() > rows_before {
                new += 1;
            }
        }
        Ok(new)
    })
}

fn was_imported(memories: &Memories<'_>, draft: &Draft) -> Result<bool> {
    let mut query = memories
        .db
        .prepare_cached("SELECT 1 FROM imported WHERE hash = ?")?;
    Ok(query.exists([hash_of(memories, draft)])?)
}

/// Returns what `draft` is known again by: a hash of its project and its text.
fn hash_of(memories: &Memories<'_>, draft: &Draft) -> String {
    let key = format!("{} {}", memories.project_of(draft), draft.text.trim());
    blake3::hash(key.as_bytes()).to_string()
}

/// Reads the memories in Markdown. A file whose front matter gives a type is one memory.
fn from_markdown(text: &str) -> Vec<Draft> {
    let (front_matter, body) = text
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---"))
        .unwrap_or(("", text));
    let Some(name) = front_matter
        .lines()
        .find_map(|line| line.trim().strip_prefix("type:"))
    else {
        return from_blocks(body);
    };
    let kind = match name.trim().to_lowercase().as_str() {
        "feedback" => Kind::Correction,
        "user" => Kind::Preference,
        other => Kind::or_default(other),
    };
    vec![Draft {
        text: shortened(body, LONGEST),
        kind,
        ..Draft::default()
    }]
}

/// Makes a fact of each paragraph and each item of a list, with the heading above it as its tag.
fn from_blocks(markdown: &str) -> Vec<Draft> {
    let mut drafts: Vec<Draft> = Vec::new();
    let mut tags = Vec::new();
    // What starts before this byte is inside a block that has been taken whole.
    let mut taken_until = 0;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        if span.start < taken_until {
            continue;
        }
        let text = markdown[span.clone()].trim();
        match tag {
            Tag::Heading { .. } => tags = vec![text.trim_matches(['#', ' ']).to_lowercase()],
            Tag::Paragraph => drafts.push(fact(text, &tags)),
            Tag::Item => {
                let without_bullet = text.split_once(' ').map_or(text, |(_, item)| item);
                drafts.push(fact(without_bullet, &tags));
            }
            // Code belongs to the text that leads up to it.
            Tag::CodeBlock(_) => {
                if let Some(last) = drafts.last_mut() {
                    last.text = shortened(&format!("{}\n{text}", last.text), LONGEST);
                }
            }
            _ => continue,
        }
        taken_until = span.end;
    }
    drafts.retain(|draft| draft.text.chars().count() >= SHORTEST);
    drafts
}

fn fact(text: &str, tags: &[String]) -> Draft {
    Draft {
        text: shortened(text, LONGEST),
        kind: Kind::Fact,
        tags: tags.to_vec(),
        ..Draft::default()
    }
}
