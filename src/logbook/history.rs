//! Ties entries to the commits that added them, and to the files that they are about.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::JOURNAL;
use super::entry::{self, Entry, Field};
use super::source::{Journal, Source, corrected, plain_text};
use crate::base::words::one_line;
use crate::repo::{self, Blamer, Oid, Repo, RepoPath};

/// How many characters of an item a list shows.
const LONGEST_ITEM: usize = 1_000;

/// The commit that added each entry, by the entry's key.
type AddedBy = HashMap<String, Oid>;

/// An entry as a list shows it.
#[derive(Serialize)]
pub struct Listed {
    /// The entry's journal, from the logbook's root.
    pub file: String,
    /// The line of the entry's heading, from 1.
    pub line: usize,
    /// The text of that heading.
    pub heading: String,
    /// The commit that added the entry, if that was looked for and found.
    pub commit: Option<Oid>,
    /// Whether a later entry corrects this one.
    pub corrected: bool,
    /// What the entry decides, an item on a line.
    pub decision: Vec<String>,
    /// What the entry leaves to do, an item on a line.
    pub next: Vec<String>,
}

impl Listed {
    /// Whether the entry still stands, and leaves something to do.
    pub fn is_open(&self) -> bool {
        !self.corrected && !self.next.is_empty()
    }
}

/// Which entries a list has. By default it has all.
#[derive(Default)]
pub struct Scope {
    /// Only the entries that this branch added.
    pub branch: Option<Branch>,
    /// Only the entries that cite this file or folder, or that were added with a change to it.
    pub path: Option<RepoPath>,
}

/// A branch whose entries are wanted.
#[derive(Clone, Copy)]
pub struct Branch {
    /// The branch's newest commit.
    pub tip: Oid,
    /// The tip of the branch that it will be merged into, or has been. With none, every entry at
    /// `tip` counts as the branch's own.
    pub trunk: Option<Oid>,
}

/// Returns the entries in `scope`, oldest first. Outside a repository it returns all.
pub fn list(source: &Source<'_>, scope: &Scope) -> Result<Vec<Listed>> {
    let Some(repo) = source.repo else {
        return list_all(source);
    };
    let tip = match scope.branch {
        Some(branch) => Some(branch.tip),
        None => repo.head()?,
    };
    let committed = source.in_commit(tip)?.journals()?;
    let added_by = match tip {
        Some(tip) => blame_headings(repo, source, &committed, tip)?,
        None => AddedBy::default(),
    };
    // A branch has only what is committed. Otherwise entries that wait for a commit are listed too.
    let journals = match scope.branch {
        Some(_) => committed,
        None => source.journals()?,
    };
    let fork = scope.branch.and_then(|branch| fork_point(repo, branch));
    select(&journals, &added_by, |entry, commit| {
        if let Some(commit) = commit
            && let Some(fork) = fork
            && repo.is_ancestor(commit, fork)
        {
            return Ok(false);
        }
        match &scope.path {
            Some(path) => concerns(repo, source, entry, commit, path),
            None => Ok(true),
        }
    })
}

/// Returns the latest entry that still stands, and leaves something to do.
pub fn open_items(source: &Source<'_>) -> Result<Option<Listed>> {
    Ok(list_all(source)?.into_iter().rfind(Listed::is_open))
}

/// Returns the entries that cite `path`, or that one of `commits` added, oldest first. They are
/// those of the nearest logbook above `path`.
pub fn about(repo: &Repo, path: &RepoPath, commits: &[Oid]) -> Result<Vec<Listed>> {
    let Some(file) = repo.on_disk(path) else {
        return Ok(Vec::new());
    };
    let Some(source) = Source::above(Some(repo), &file) else {
        return Ok(Vec::new());
    };
    let mut added_by = AddedBy::default();
    for &commit in commits {
        for key in keys_added_in(repo, &source, commit)? {
            added_by.insert(key, commit);
        }
    }
    select(&source.journals()?, &added_by, |entry, commit| {
        Ok(commit.is_some() || cited_paths(&source, entry).any(|cited| cited == path.to_text()))
    })
}

fn list_all(source: &Source<'_>) -> Result<Vec<Listed>> {
    select(&source.journals()?, &AddedBy::default(), |_, _| Ok(true))
}

/// Lists the entries that `is_wanted` accepts. It is given each with the commit that added it.
fn select(
    journals: &[Journal],
    added_by: &AddedBy,
    is_wanted: impl Fn(&Entry, Option<Oid>) -> Result<bool>,
) -> Result<Vec<Listed>> {
    let corrected = corrected(journals);
    let mut listed = Vec::new();
    for journal in journals {
        for entry in &journal.entries {
            let commit = added_by.get(&entry.key).copied();
            if !is_wanted(entry, commit)? {
                continue;
            }
            listed.push(Listed {
                file: journal.path.clone(),
                line: entry.heading_line,
                heading: entry.heading.clone(),
                commit,
                corrected: corrected.contains(&entry.key),
                decision: written_items(entry, Field::Decision),
                next: written_items(entry, Field::Next),
            });
        }
    }
    Ok(listed)
}

/// Returns each item of `field` on one line, but for those that are still placeholders.
fn written_items(entry: &Entry, field: Field) -> Vec<String> {
    entry
        .items(field)
        .iter()
        .map(|item| one_line(&item.text, LONGEST_ITEM))
        .filter(|text| !text.starts_with('<'))
        .collect()
}

/// Finds the commit that wrote the heading of each entry. `journals` are those at `tip`.
fn blame_headings(
    repo: &Repo,
    source: &Source<'_>,
    journals: &[Journal],
    tip: Oid,
) -> Result<AddedBy> {
    let mut added_by = AddedBy::default();
    for journal in journals {
        let path = source.in_repository(&journal.path);
        // Blame counts lines from 0, and answers with the index that each was asked under.
        let headings = journal
            .entries
            .iter()
            .map(|entry| entry.heading_line - 1)
            .enumerate();
        let mut blamer = Blamer::new(repo);
        blamer.ask(tip, &path.as_str().into(), headings.collect())?;
        while let Some(blamed) = blamer.next_commit()? {
            for &(index, _) in &blamed.lines {
                added_by.insert(journal.entries[index].key.clone(), blamed.commit);
            }
        }
    }
    Ok(added_by)
}

/// Returns the newest commit of the trunk, along first parents, that is without `branch`. Its
/// entries are not the branch's own, whether or not the branch has been merged since.
///
/// There is none if the branch's tip is itself on that line of commits.
fn fork_point(repo: &Repo, branch: Branch) -> Option<Oid> {
    let mut id = branch.trunk?;
    while id != branch.tip {
        if !repo.is_ancestor(branch.tip, id) {
            return Some(id);
        }
        match repo.commit(id) {
            Ok(commit) => id = *commit.parents.first()?,
            Err(error) => {
                log::warn!("the start of the branch is not found: {error:#}");
                return None;
            }
        }
    }
    None
}

/// Whether `entry` cites something at or below `path`, or `commit`, which added it, changed that.
fn concerns(
    repo: &Repo,
    source: &Source<'_>,
    entry: &Entry,
    commit: Option<Oid>,
    path: &RepoPath,
) -> Result<bool> {
    if cited_paths(source, entry).any(|cited| is_within(&cited, path)) {
        return Ok(true);
    }
    let Some(commit) = commit else {
        return Ok(false);
    };
    let changes = repo.commit_changes(&repo.commit(commit)?)?;
    Ok(changes
        .iter()
        .any(|change| is_within(&change.path.to_text(), path)))
}

fn is_within(path: &str, folder: &RepoPath) -> bool {
    Path::new(path).starts_with(&*folder.to_text())
}

/// Returns the files that `entry` cites, as paths in the repository.
fn cited_paths(source: &Source<'_>, entry: &Entry) -> impl Iterator<Item = String> {
    entry
        .citations()
        .into_iter()
        .map(|citation| source.in_repository(citation.file))
}

/// Returns the keys of the entries that a commit has, and its first parent lacks.
fn keys_added_in(repo: &Repo, source: &Source<'_>, id: Oid) -> Result<Vec<String>> {
    let commit = repo.commit(id)?;
    let parent_tree = match commit.parents.first() {
        Some(&parent) => Some(repo.commit(parent)?.tree),
        None => None,
    };
    let folder = source.in_repository(JOURNAL) + "/";
    let mut added = Vec::new();
    for change in repo.tree_changes(parent_tree, Some(commit.tree))? {
        if change.path.to_text().starts_with(&folder) {
            let old = keys_in(repo, change.old)?;
            let new = keys_in(repo, change.new)?;
            added.extend(new.difference(&old).cloned());
        }
    }
    Ok(added)
}

/// Returns the keys of the entries in one version of a journal.
fn keys_in(repo: &Repo, file: Option<repo::Entry>) -> Result<HashSet<String>> {
    let Some(text) = repo.text(file)? else {
        return Ok(HashSet::default());
    };
    let entries = entry::entries(&plain_text(text.bytes()));
    Ok(entries.into_iter().map(|entry| entry.key).collect())
}
