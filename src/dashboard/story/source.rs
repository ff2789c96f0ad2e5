//! Where a story gets its commits and notes.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::base::words::one_line;
use crate::dashboard::catalog::{Catalog, brought_by};
use crate::dashboard::history::{History, Shown};
use crate::dashboard::row::{List, Row, TITLE_LENGTH, key_of};
use crate::explain::{Prices, Reader};
use crate::repo::{Commit, Oid, RFC_3339, Repo};

pub(in crate::dashboard) struct Source<'a> {
    pub repo: &'a Repo,
    /// Its notes are not filtered, so no text may be taken from what it answers.
    pub reader: &'a Reader<'a>,
    pub history: &'a History,
    pub catalog: &'a Catalog,
    pub prices: Prices,
}

/// A commit, as a story speaks of it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(in crate::dashboard) struct Mention {
    id: Oid,
    label: String,
    title: String,
    author: String,
    date: String,
    /// Whether it has a story. The server can tell that of any commit.
    has_page: bool,
}

impl Source<'_> {
    pub(super) fn shown(&self, id: Oid) -> Result<Arc<Shown>> {
        self.history.shown(self.repo, self.reader, id)
    }

    /// The row of any commit, listed or not.
    pub(in crate::dashboard) fn commit_row(&self, id: Oid) -> Result<Row> {
        if let Some(row) = self.catalog.find(List::Commit, &id.to_string()) {
            return Ok(row.clone());
        }
        let mut commits = brought_by(self.repo, &self.repo.commit(id)?)?;
        commits.push(id);
        let mut entries = self.history.entries(self.repo, self.reader, &commits)?;
        let own = entries.pop().context("no commit was read")?;
        Row::of_commit(&own, entries, &self.prices)
    }

    pub(in crate::dashboard) fn mention(&self, commit: &Commit) -> Mention {
        Mention {
            id: commit.id,
            label: commit.id.short(),
            title: one_line(&commit.subject(), TITLE_LENGTH),
            author: commit.author.name.clone(),
            date: commit.author.format(RFC_3339),
            has_page: !self.history.is_public() || self.history.get(commit.id).is_some(),
        }
    }

    /// The key of the story of the file that `commit` has at `path`, if there is one.
    pub(super) fn file_key(&self, commit: Oid, path: &str) -> Option<String> {
        let present = self.catalog.files.present_name(commit, path)?;
        let row = self.catalog.find(List::File, &key_of(present))?;
        (!row.is_unpublished).then(|| row.key.clone())
    }
}
