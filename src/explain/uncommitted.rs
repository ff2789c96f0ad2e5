//! Answers for lines that no commit has yet, from the journals.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::Reader;
use super::why::{self, Evidence, Origin};
use crate::attribution::{self, Text};
use crate::base::platform;
use crate::capture::{Author, Ledger, State, Store};
use crate::redact::Redactor;
use crate::repo::{Repo, RepoPath};

/// The origin of each line of `text` that an agent added to `base`, the file as it is committed.
pub(super) fn origins(
    reader: &Reader<'_>,
    path: &RepoPath,
    base: Option<(&RepoPath, &Text)>,
    text: &Text,
) -> Result<Vec<Option<Rc<Origin>>>> {
    let (repo, store) = (reader.repo, Store::of(reader.repo));
    let ledger = Ledger::current(repo, &store)?;
    let worktree = repo.worktree_name();
    let is_on_file = |claim: &&crate::capture::Claim| {
        (claim.state != State::Discarded
            || (claim.is_part_of(ledger.claims.iter()) && claim.version.is_of(text)))
            && [Some(path), base.map(|base| base.0)]
                .into_iter()
                .flatten()
                .any(|path| claim.is_on(&worktree, path))
    };
    let loaded: Vec<_> = ledger
        .claims
        .iter()
        .filter(is_on_file)
        .filter_map(|claim| Some((claim, store.text(repo, &claim.version)?)))
        .collect();
    let claims: Vec<_> = loaded
        .iter()
        .map(|(claim, text)| attribution::Claim {
            text,
            owners: claim.owners(text.len()),
        })
        .collect();
    let parent = base.map(|base| base.1.clone()).unwrap_or_default();

    let mut origins = vec![None; text.len()];
    let mut known: Vec<(&Author, Option<Rc<Origin>>)> = Vec::new();
    for (lines, author) in attribution::attribute(&[parent], text, &claims)
        .owners
        .runs()
    {
        if !known.iter().any(|(other, _)| *other == author) {
            known.push((author, origin(reader, &store, author)?));
        }
        origins[lines].fill(
            known
                .iter()
                .find(|(other, _)| *other == author)
                .and_then(|(_, origin)| origin.clone()),
        );
    }
    Ok(origins)
}

fn origin(reader: &Reader<'_>, store: &Store, author: &Author) -> Result<Option<Rc<Origin>>> {
    if let Some(commit) = author.note {
        return Ok(reader
            .note(commit)?
            .and_then(|note| why::written_by(None, &note, &author.id)));
    }
    let Some(session) = &author.session else {
        return Ok(None);
    };
    let turn = store
        .turns(session, 0)?
        .into_iter()
        .find(|turn| *turn.id() == author.id);
    let interactions: Vec<_> = turn
        .map(|turn| turn.to_interaction(&Redactor::new(platform::home().as_deref())))
        .into_iter()
        .collect();
    let evidence = if author.sure {
        Evidence::Line
    } else {
        Evidence::File
    };
    Ok((!interactions.is_empty()).then(|| {
        Rc::new(Origin {
            commit: None,
            evidence,
            interactions,
        })
    }))
}

/// Agents' lines in one working file that no commit has yet.
#[derive(Debug, Serialize)]
pub struct Waiting {
    /// The file.
    pub path: String,
    /// How many.
    pub lines: usize,
}

/// The agents' lines in this work tree that wait for a commit.
pub fn waiting(repo: &Repo) -> Result<Vec<Waiting>> {
    let store = Store::of(repo);
    let mut ledger = Ledger::current(repo, &store)?;
    ledger.settle(repo, &store)?;
    let mut files: BTreeMap<String, usize> = BTreeMap::new();
    for claim in ledger
        .claims
        .iter()
        .filter(|claim| claim.state == State::Live && claim.worktree == repo.worktree_name())
    {
        let lines = claim
            .runs
            .iter()
            .filter(|run| run.author.sure)
            .map(|run| run.lines.len());
        *files.entry(claim.path.to_string()).or_default() += lines.sum::<usize>();
    }
    Ok(files
        .into_iter()
        .filter(|(_, lines)| *lines > 0)
        .map(|(path, lines)| Waiting { path, lines })
        .collect())
}
