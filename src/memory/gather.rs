//! Brings the index up to date with what has changed. Each origin has a stamp, and is read only if
//! that differs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Progress;
use super::database::{self, rows};
use super::documents::{self, stamp};
use super::index::{Index, Piece, Source};
use super::store::Memories;
use crate::base::words::shortened;
use crate::base::{files, json};
use crate::capture::Store;
use crate::logbook;
use crate::note::{Blobs, Note, Notes};
use crate::record::FORGOTTEN;
use crate::repo::{NotesTree, Oid, Repo};

/// Notes are written in batches of this many, so that an interrupted run keeps its work.
const BATCH: usize = 1_000;
const PROMPT_LENGTH: usize = 4_000;
const REPLY_LENGTH: usize = 1_500;

/// Returns false if more than `limit` notes have changed, and the rest were left.
pub(super) fn refresh(
    index: &Index,
    memories: &Memories<'_>,
    limit: usize,
    progress: &Progress<'_>,
) -> Result<bool> {
    let listed = memories
        .repo
        .map(|repo| Store::of(repo).path(FORGOTTEN))
        .filter(|file| file.exists());
    if let Some(file) = &listed {
        let turns = String::from_utf8_lossy(&files::read(file)?.unwrap_or_default()).into_owned();
        memories.forget_turns(turns.lines())?;
    }
    personal(index, memories)?;
    let documents = memories.documents()?;
    let stamps = documents.iter().map(|document| {
        (
            document.name.clone(),
            format!("{} {}", document.collection, document.stamp),
        )
    });
    renew(index, "document ", stamps.collect(), |name| {
        let Some(document) = documents.iter().find(|document| document.name == name) else {
            return Ok(Vec::new());
        };
        let bytes = stamp(&document.path)
            .and_then(|_| std::fs::read(&document.path).ok())
            .unwrap_or_default();
        let piece = |documents::Part {
                         line,
                         heading,
                         text,
                     }| Piece {
            text: memories
                .redactor
                .redact(&shortened(&format!("{heading}\n{text}"), PROMPT_LENGTH)),
            source: Source::Document,
            id: format!("{name}:{line}"),
            citation: format!("{name}:{line}"),
            paths: vec![name.to_owned()],
            labels: vec![document.collection.clone()],
            ..Piece::default()
        };
        Ok(
            documents::parts(&String::from_utf8_lossy(json::without_bom(&bytes)))
                .into_iter()
                .map(piece)
                .collect(),
        )
    })?;
    let Some(repo) = memories.repo else {
        return Ok(true);
    };
    entries(index, repo)?;
    // Nothing may be searched while it can still hold forgotten text.
    let is_whole = notes(
        index,
        repo,
        if listed.is_some() { usize::MAX } else { limit },
        progress,
    )?;
    if let Some(file) = listed {
        database::flush(&index.db)?;
        files::remove(&file)?;
    }
    Ok(is_whole)
}

/// Makes `wanted`, with their stamps, all the origins whose names start with `prefix`.
fn renew(
    index: &Index,
    prefix: &str,
    wanted: BTreeMap<String, String>,
    read: impl Fn(&str) -> Result<Vec<Piece>>,
) -> Result<()> {
    let mut known = index.stamps(prefix)?;
    let changed: Vec<_> = wanted
        .iter()
        .filter(|(name, stamp)| known.remove(&format!("{prefix}{name}")).as_ref() != Some(stamp))
        .collect();
    if changed.is_empty() && known.is_empty() {
        return Ok(());
    }
    let transaction = database::write(&index.db)?;
    for (name, stamp) in changed {
        index.replace(&format!("{prefix}{name}"), Some(stamp), &read(name)?)?;
    }
    for gone in known.keys() {
        index.replace(gone, None, &[])?;
    }
    Ok(transaction.commit()?)
}

fn personal(index: &Index, memories: &Memories<'_>) -> Result<()> {
    let revision = database::get(&memories.db, "revision")?.unwrap_or_default();
    renew(
        index,
        "personal",
        [(String::new(), revision)].into(),
        |_| {
            let mut pieces = Vec::new();
            for memory in memories.all()? {
                let source = if memory.scope == "team" {
                    Source::Team
                } else {
                    Source::Memory
                };
                let citation = format!(
                    "{} {}, {}",
                    memory.kind.name(),
                    memory.id.get(..8).unwrap_or_default(),
                    memory.created.strftime("%F")
                );
                pieces.push(Piece {
                    text: memory.text,
                    source,
                    citation,
                    id: memory.id,
                    labels: memory.tags,
                    ..Piece::default()
                });
            }
            let sql = "SELECT id, date(ended, 'unixepoch'), concat_ws(char(10), summary,
            (SELECT group_concat('- ' || text, char(10)) FROM prompts WHERE project = ?1 AND session = id))
            FROM sessions WHERE project = ?1";
            for (id, day, text) in
                rows::<(String, String, String)>(&memories.db, sql, [&memories.project])?
            {
                pieces.push(Piece {
                    text,
                    source: Source::Session,
                    citation: format!("{id}, {day}"),
                    id,
                    ..Piece::default()
                });
            }
            Ok(pieces)
        },
    )
}

/// An entry can correct one in any file, so the journal is one origin.
fn entries(index: &Index, repo: &Repo) -> Result<()> {
    let source = repo.root().and_then(|root| {
        let folder = root.join(repo.config(crate::config::LOGBOOK_KEY).unwrap_or_default());
        logbook::Source::above(Some(repo), &folder).filter(|source| source.repo.is_some())
    });
    let stamps = source.iter().flat_map(|source| {
        source
            .journal_paths()
            .into_iter()
            .map(|path| (stamp(&source.root.join(&path)), path))
    });
    let whole = blake3::hash(format!("{:?}", stamps.collect::<Vec<_>>()).as_bytes()).to_string();
    renew(index, "logbook", [(String::new(), whole)].into(), |_| {
        let Some(source) = &source else {
            return Ok(Vec::new());
        };
        let journals = source.journals()?;
        let mut pieces = Vec::new();
        let corrected = logbook::corrected(&journals);
        for (journal, entry) in journals
            .iter()
            .flat_map(|journal| journal.entries.iter().map(move |entry| (journal, entry)))
        {
            let lines: Vec<&str> = journal
                .text
                .lines()
                .take(entry.lines.end)
                .skip(entry.lines.start - 1)
                .filter(|line| !line.is_empty())
                .collect();
            let place = format!(
                "{}:{}",
                source.in_repository(&journal.path),
                entry.lines.start
            );
            pieces.push(Piece {
                text: shortened(lines.join("\n").trim_start_matches('#'), PROMPT_LENGTH),
                source: Source::Logbook,
                citation: place.clone(),
                id: place,
                paths: entry
                    .citations()
                    .map(|(_, file, _)| source.in_repository(file))
                    .collect(),
                remark: corrected
                    .contains(&entry.key)
                    .then(|| "a later entry corrects it".to_owned()),
                ..Piece::default()
            });
        }
        Ok(pieces)
    })
}

fn notes(index: &Index, repo: &Repo, limit: usize, progress: &Progress<'_>) -> Result<bool> {
    let notes = Notes::open(repo)?;
    let seen: Vec<Oid> =
        serde_json::from_str(&database::get(&index.db, "notes")?.unwrap_or_default())
            .unwrap_or_default();
    if seen == notes.tips() {
        return Ok(true);
    }
    // Comparing the trees reads only the folders that differ.
    let differing = || {
        let mut commits = BTreeSet::new();
        for (old, new) in seen
            .iter()
            .zip(notes.tips())
            .filter(|(old, new)| *old != new)
        {
            let [old, new] = [NotesTree::at(repo, *old)?, NotesTree::at(repo, new)?];
            commits.extend(
                [
                    new.entries_not_in(repo, Some(&old))?,
                    old.entries_not_in(repo, Some(&new))?,
                ]
                .concat()
                .into_iter()
                .map(|(commit, _)| commit),
            );
        }
        anyhow::Ok(commits)
    };
    let (commits, known) = match (seen.len() == notes.tips().len()).then(differing) {
        Some(Ok(commits)) => (commits, Default::default()),
        _ => {
            let known = index.stamps("note ")?;
            (
                notes
                    .commits()?
                    .into_iter()
                    .chain(known.keys().filter_map(|name| Oid::parse(&name[5..])))
                    .collect(),
                known,
            )
        }
    };
    let mut changed: Vec<(Oid, Blobs, Option<String>)> = Vec::new();
    for commit in commits {
        let blobs = notes.blobs(commit)?;
        let stamp =
            (!blobs.is_empty()).then(|| blobs.iter().map(|blob| blob.short()).collect::<String>());
        if stamp.is_none() || known.get(&format!("note {commit}")) != stamp.as_ref() {
            changed.push((commit, blobs, stamp));
        }
    }
    for (number, batch) in changed[..changed.len().min(limit)]
        .chunks(BATCH)
        .enumerate()
    {
        progress("Reading notes", number * BATCH, changed.len());
        let read = repo.map(batch, |repo, (commit, blobs, _)| {
            Note::load(repo, *commit, blobs)
                .ok()
                .flatten()
                .map(|note| interactions(repo, *commit, &note))
        });
        let transaction = database::write(&index.db)?;
        for ((commit, _, stamp), pieces) in batch.iter().zip(read) {
            index.replace(
                &format!("note {commit}"),
                stamp.as_deref(),
                &pieces.unwrap_or_default(),
            )?;
        }
        transaction.commit()?;
    }
    (changed.len() <= limit)
        .then(|| database::set(&index.db, "notes", &serde_json::to_string(&notes.tips())?))
        .transpose()
        .map(|set| set.is_some())
}

fn interactions(repo: &Repo, id: Oid, note: &Note) -> Vec<Piece> {
    let commit = repo.commit(id).ok();
    let (subject, day) = commit
        .map(|commit| (commit.subject(), commit.author.format(", %F")))
        .unwrap_or_default();
    let said = note
        .whole_interactions()
        .into_iter()
        .filter(|turn| !turn.prompt.trim().is_empty());
    let piece = |turn: crate::note::Interaction| {
        let reply = turn
            .response
            .as_ref()
            .map(|reply| format!("\n\n{}", shortened(reply, REPLY_LENGTH)));
        Piece {
            text: shortened(&turn.request(), PROMPT_LENGTH) + &reply.unwrap_or_default(),
            citation: format!("{} {subject}{day}", id.short()),
            id: turn.id.to_string(),
            commit: Some(id),
            paths: turn.files_touched.into_iter().take(50).collect(),
            labels: vec![subject.clone()],
            ..Piece::default()
        }
    };
    said.map(piece).collect()
}
