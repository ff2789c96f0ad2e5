//! Takes in what other tools have remembered, each text once.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use pulldown_cmark::{Event, Parser, Tag};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::store::{Draft, Memories};
use super::tier::Kind;
use crate::agents;
use crate::base::error::hint;
use crate::base::json;
use crate::base::words::shortened;
use crate::repo::Repo;

/// Less than this is a label, and no memory.
const SHORTEST: usize = 8;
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

/// Imports the files of the tools that are `named`, or of all, or files that are. Returns how many
/// memories each gave.
pub fn import(memories: &Memories<'_>, named: &[PathBuf]) -> Result<Vec<(PathBuf, usize)>> {
    let mut counts = Vec::new();
    for (file, is_global) in files_to_import(memories.repo, named)? {
        let count = if is_json_lines(&file) {
            import_lines(memories, &file)?
        } else {
            let text = read(&file)?.to_str_lossy().replace("\r\n", "\n");
            save(memories, from_markdown(&text, is_global))?
        };
        counts.push((file, count));
    }
    Ok(counts)
}

/// Each file that `named` stands for, with whether it holds in every project.
fn files_to_import(repo: Option<&Repo>, named: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>> {
    let known = agents::memory_files(repo.and_then(Repo::root));
    let mut files = Vec::new();
    for (tool, own, global) in &known {
        if named.is_empty() || named.iter().any(|name| is_name_of(tool, name)) {
            // A committed symlink could lead to any file of the user's.
            let own = own.iter().filter(|file| !file.is_symlink());
            files.extend(own.map(|file| (file.clone(), false)));
            files.extend(global.iter().map(|file| (file.clone(), true)));
        }
    }
    let tools: Vec<&str> = known.iter().map(|(tool, ..)| *tool).collect();
    for file in named {
        if tools.iter().any(|tool| is_name_of(tool, file)) {
            continue;
        }
        if !file.is_file() {
            return Err(anyhow!("there is no file {}", file.display()))
                .context(hint(format!("name a file, or one of {}", tools.join(", "))));
        }
        files.push((file.clone(), false));
    }
    Ok(files)
}

/// Any letter case will do, unless a file is called just that.
fn is_name_of(tool: &str, name: &Path) -> bool {
    name == Path::new(tool) || (name.as_os_str().eq_ignore_ascii_case(tool) && !name.is_file())
}

fn is_json_lines(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default();
    JSON_ENDINGS
        .iter()
        .any(|known| ending.eq_ignore_ascii_case(known))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    Ok(json::without_bom(
        &std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
    )
    .to_vec())
}

pub(super) fn json_lines<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let bytes = read(file)?;
    let lines = (1..)
        .zip(bytes.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| {
            json::parse(line)
                .with_context(|| format!("cannot read line {number} of {}", file.display()))
        })
        .collect()
}

/// Nothing becomes the team's by an import: that would send it. Nor is an identity replaced.
pub(super) fn import_lines(memories: &Memories<'_>, file: &Path) -> Result<usize> {
    let draft = |line: Line| Draft {
        text: line.content,
        kind: line
            .kind
            .and_then(|kind| kind.parse().ok())
            .unwrap_or_default(),
        tags: line.tags.unwrap_or_default(),
        global: is_word(line.scope.as_deref(), "global"),
        team: false,
        tier: line
            .tier
            .and_then(|tier| tier.parse().ok())
            .unwrap_or_default(),
        pinned: line.pinned.unwrap_or(false),
    };
    let (identities, lines): (Vec<Line>, _) = json_lines(file)?
        .into_iter()
        .partition(|line: &Line| is_word(line.kind.as_deref(), "identity"));
    if let (Some(line), None) = (identities.last(), memories.identity()?) {
        memories.set_identity(&line.content)?;
    }
    save(memories, lines.into_iter().map(draft).collect())
}

fn is_word(field: Option<&str>, word: &str) -> bool {
    field.is_some_and(|field| field.eq_ignore_ascii_case(word))
}

fn save(memories: &Memories<'_>, drafts: Vec<Draft>) -> Result<usize> {
    let hash = |draft: &Draft| {
        blake3::hash(
            format!(
                "{} {}",
                if draft.global { "" } else { &memories.project },
                draft.text.trim()
            )
            .as_bytes(),
        )
        .to_string()
    };
    let mut new = Vec::new();
    for draft in drafts
        .into_iter()
        .filter(|draft| agents::clean(&draft.text).is_some())
    {
        let is_known = memories
            .db
            .prepare_cached("SELECT 1 FROM imported WHERE hash = ?")?
            .exists([hash(&draft)])?;
        new.extend((!is_known).then_some(draft));
    }
    let insert = |draft: Draft| {
        memories
            .db
            .execute("INSERT OR IGNORE INTO imported VALUES (?)", [hash(&draft)])?;
        let written = memories.db.total_changes();
        memories
            .insert(draft)
            .map(|_| usize::from(memories.db.total_changes() > written))
    };
    if new.is_empty() {
        Ok(0)
    } else {
        memories.change(|| new.into_iter().map(insert).sum())
    }
}

/// A file whose front matter gives a type is one memory. In any other, each paragraph and each item
/// of a list is one.
fn from_markdown(text: &str, global: bool) -> Vec<Draft> {
    let (front, body) = text
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---"))
        .unwrap_or(("", text));
    let draft = |text: &str, kind, tags| Draft {
        text: shortened(text, LONGEST),
        kind,
        tags,
        global,
        ..Draft::default()
    };
    if let Some(kind) = front
        .lines()
        .find_map(|line| line.trim().strip_prefix("type:"))
    {
        let kind = match kind.trim().to_lowercase().as_str() {
            "feedback" => Kind::Correction,
            "user" => Kind::Preference,
            other => other.parse().unwrap_or_default(),
        };
        return vec![draft(body, kind, Vec::new())];
    }
    let mut drafts = Vec::<Draft>::new();
    let mut tags = Vec::new();
    let mut taken = 0;
    for (event, span) in Parser::new(body).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        let text = body[span.clone()].trim();
        match (tag, drafts.last_mut()) {
            _ if span.start < taken => continue,
            (Tag::Heading { .. }, _) => tags = vec![text.trim_matches(['#', ' ']).to_lowercase()],
            (Tag::CodeBlock(_), Some(last)) => {
                last.text = shortened(&format!("{}\n{text}", last.text), LONGEST);
            }
            (Tag::Item, _) => drafts.push(draft(
                text.split_once(' ').map_or(text, |(_, item)| item),
                Kind::Fact,
                tags.clone(),
            )),
            (Tag::Paragraph, _) => drafts.push(draft(text, Kind::Fact, tags.clone())),
            _ => continue,
        }
        taken = span.end;
    }
    drafts.retain(|draft| draft.text.chars().count() >= SHORTEST);
    drafts
}
