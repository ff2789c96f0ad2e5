//! Ties entries to the commits that added them, and to the files that they are about.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::parse::{self, Entry, Field};
use super::source::plain;
use super::{JOURNAL, Journal, Source, corrected};
use crate::base::words::one_line;
use crate::repo::{Blamer, Oid, Repo, RepoPath};

/// An entry in a list.
#[derive(Serialize)]
pub struct Listed {
    /// Its file, from the logbook's root.
    pub file: String,
    /// The line of its heading.
    pub line: usize,
    /// Its heading.
    pub heading: String,
    /// The commit that added it, where that was asked and there is one.
    pub commit: Option<Oid>,
    /// Whether a later entry corrects it.
    pub corrected: bool,
    /// What it decides.
    pub decision: Vec<String>,
    /// What it leaves to do.
    pub next: Vec<String>,
}

/// Which entries a list has.
#[derive(Default)]
pub struct Scope {
    /// Those that this branch added, and the branch that it would go into or has.
    pub branch: Option<(Oid, Option<Oid>)>,
    /// Those that cite this file or folder, or that were added with a change to it.
    pub path: Option<RepoPath>,
}

/// Visits every entry, oldest first, and lists those for which `commit` gives something.
fn select(
    journals: &[Journal],
    mut commit: impl FnMut(&Journal, &Entry) -> Result<Option<Option<Oid>>>,
) -> Result<Vec<Listed>> {
    let corrected = corrected(journals);
    let mut listed = Vec::new();
    for (journal, entry) in journals
        .iter()
        .flat_map(|journal| journal.entries.iter().map(move |entry| (journal, entry)))
    {
        let items = |field| {
            entry
                .items(field)
                .iter()
                .map(|item| one_line(&item.text, 1_000))
                .filter(|text| !text.starts_with('<'))
                .collect()
        };
        listed.extend(commit(journal, entry)?.map(|commit| Listed {
            file: journal.path.clone(),
            line: entry.lines.start,
            heading: entry.heading.clone(),
            commit,
            corrected: corrected.contains(&entry.key),
            decision: items(Field::Decision),
            next: items(Field::Next),
        }));
    }
    Ok(listed)
}

/// The entries in `scope`, oldest first.
pub fn list(source: &Source<'_>, scope: &Scope) -> Result<Vec<Listed>> {
    let Some(repo) = source.repo else {
        return select(&source.journals()?, |_, _| Ok(Some(None)));
    };
    let tip = scope
        .branch
        .map_or_else(|| repo.head(), |(tip, _)| Ok(Some(tip)))?;
    let committed = source.in_commit(tip)?.journals()?;
    let mut added: HashMap<&String, Oid> = HashMap::default();
    for (journal, tip) in committed.iter().filter_map(|journal| Some((journal, tip?))) {
        let mut blamer = Blamer::new(repo);
        let path = source.in_repository(&journal.path);
        blamer.ask(
            tip,
            &path.as_str().into(),
            journal
                .entries
                .iter()
                .map(|entry| entry.lines.start - 1)
                .enumerate()
                .collect(),
        )?;
        while let Some(blamed) = blamer.next_commit()? {
            added.extend(
                blamed
                    .lines
                    .iter()
                    .map(|&(at, _)| (&journal.entries[at].key, blamed.commit)),
            );
        }
    }
    let before = scope
        .branch
        .and_then(|(tip, trunk)| fork_point(repo, tip, trunk?));
    let is_below = |path: &str| {
        scope
            .path
            .as_ref()
            .is_some_and(|folder| std::path::Path::new(path).starts_with(&*folder.to_text()))
    };
    let working = scope
        .branch
        .is_none()
        .then(|| source.journals())
        .transpose()?;
    select(working.as_deref().unwrap_or(&committed), |_, entry| {
        let commit = added.get(&entry.key).copied();
        if commit
            .zip(before)
            .is_some_and(|(commit, before)| repo.is_ancestor(commit, before))
        {
            return Ok(None);
        } else if scope.path.is_none()
            || entry
                .citations()
                .any(|(_, file, _)| is_below(&source.in_repository(file)))
        {
            return Ok(Some(commit));
        }
        let changes = commit
            .map(|commit| repo.commit_changes(&repo.commit(commit)?))
            .transpose()?
            .unwrap_or_default();
        Ok(changes
            .iter()
            .any(|change| is_below(&change.path.to_text()))
            .then_some(commit))
    })
}

/// The last commit of `trunk` that is without the branch at `tip`. None, if the branch is the trunk
/// itself.
fn fork_point(repo: &Repo, tip: Oid, trunk: Oid) -> Option<Oid> {
    let line = std::iter::successors(Some(trunk), |&commit| {
        repo.commit(commit).ok()?.parents.first().copied()
    });
    line.take_while(|&commit| commit != tip)
        .find(|&commit| !repo.is_ancestor(tip, commit))
}

/// The latest entry that stands and leaves something to do.
pub fn open_items(source: &Source<'_>) -> Result<Option<Listed>> {
    Ok(select(&source.journals()?, |_, _| Ok(Some(None)))?
        .into_iter()
        .rfind(|entry| !entry.corrected && !entry.next.is_empty()))
}

/// The entries that cite `path`, or that one of `commits` added.
pub fn about(repo: &Repo, path: &RepoPath, commits: &[Oid]) -> Result<Vec<Listed>> {
    let Some(source) = repo
        .on_disk(path)
        .and_then(|file| Source::above(Some(repo), &file))
    else {
        return Ok(Vec::new());
    };
    let folder = source.in_repository(JOURNAL) + "/";
    let mut added = HashMap::default();
    for &id in commits {
        let commit = repo.commit(id)?;
        let parent = commit
            .parents
            .first()
            .map(|&parent| repo.commit(parent))
            .transpose()?;
        let changes = repo.tree_changes(parent.map(|parent| parent.tree), Some(commit.tree))?;
        for change in changes
            .iter()
            .filter(|change| change.path.to_text().starts_with(&folder))
        {
            let keys = |entry| {
                anyhow::Ok(
                    repo.text(entry)?
                        .into_iter()
                        .flat_map(|text| parse::entries(&plain(text.bytes())))
                        .map(|entry| entry.key),
                )
            };
            let old: HashSet<String> = keys(change.old)?.collect();
            added.extend(
                keys(change.new)?
                    .filter(|key| !old.contains(key))
                    .map(|key| (key, id)),
            );
        }
    }
    select(&source.journals()?, |_, entry| {
        let commit = added.get(&entry.key).copied();
        let cites = || {
            entry
                .citations()
                .any(|(_, file, _)| source.in_repository(file) == path.to_text())
        };
        Ok((commit.is_some() || cites()).then_some(commit))
    })
}
