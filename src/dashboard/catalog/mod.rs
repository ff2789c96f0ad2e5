//! The dashboard's lists: the history of `HEAD` from its first note on, the pull requests that it
//! names or that have been fetched, the files that it has, and the sessions.

mod files;
mod links;
mod pulls;
mod sessions;

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;

use self::files::Files;
use self::links::Links;
use super::history::{Entry, History};
use super::overview::Overview;
use super::row::{List, Row};
use crate::explain::{By, Prices, Reader, Session};
use crate::repo::{Commit, Oid, Repo, Revisions};

/// The rows of one list.
#[derive(Default)]
struct Rows {
    rows: Vec<Row>,
    /// The place of each key in `rows`.
    places: HashMap<String, usize>,
}

#[derive(Default)]
pub(super) struct Catalog {
    lists: [Rows; 4],
    pub head: Option<Oid>,
    pub files: Files,
    pub links: Links,
    /// By their keys.
    pub sessions: HashMap<String, Session>,
}

impl Catalog {
    /// Reads into `history` the commits that there are to list, and lists them.
    pub(super) fn new(
        repo: &Repo,
        reader: &Reader<'_>,
        history: &mut History,
        overview: &Overview,
    ) -> Result<Self> {
        let mut catalog = Catalog::default();
        let Some(head) = repo.head()? else {
            return Ok(catalog);
        };
        catalog.head = Some(head);
        if !reader.is_empty() {
            let recorded = reader.since_first_note(&Revisions::between(None, head))?;
            let mut commits = repo.list(&recorded, usize::MAX)?;
            commits.reverse();
            history.add(repo, reader, &commits)?;
            history.start_at_first_note();
        }
        // These go by the history of `HEAD` alone, so they come before more is added to it.
        catalog.files = Files::new(repo, head, history)?;
        let pulls = pulls::find(repo, head, history)?;

        let prices = Prices::of(Some(repo));
        let mut rows = Vec::new();
        for pull in &pulls {
            rows.extend(pull.row(repo, reader, history, &prices)?);
        }
        catalog.set(List::Pull, rows);
        catalog.set(List::Commit, commit_rows(repo, reader, history, overview)?);
        let surviving = overview.surviving(By::File);
        catalog.set(List::File, catalog.files.rows(history, &surviving));
        catalog.links = Links::new(repo, head, history, &pulls, &catalog.files)?;
        catalog.list_sessions(repo, reader, history)?;
        Ok(catalog)
    }

    /// Lists the sessions as they are now. They change with each prompt, and the rest only with a
    /// commit.
    pub(super) fn list_sessions(
        &mut self,
        repo: &Repo,
        reader: &Reader<'_>,
        history: &History,
    ) -> Result<()> {
        let prices = Prices::of(Some(repo));
        let mut rows = Vec::new();
        self.sessions.clear();
        for session in sessions::all(reader, history)? {
            let row = sessions::row(&session, &prices)?;
            self.sessions.insert(row.key.clone(), session);
            rows.push(row);
        }
        self.set(List::Session, rows);
        Ok(())
    }

    pub(super) fn rows(&self, list: List) -> &[Row] {
        &self.lists[list as usize].rows
    }

    pub(super) fn find(&self, list: List, key: &str) -> Option<&Row> {
        let Rows { rows, places } = &self.lists[list as usize];
        rows.get(*places.get(key)?)
    }

    pub(super) fn find_mut(&mut self, list: List, key: &str) -> Option<&mut Row> {
        let Rows { rows, places } = &mut self.lists[list as usize];
        rows.get_mut(*places.get(key)?)
    }

    fn set(&mut self, list: List, rows: Vec<Row>) {
        let keys = rows.iter().map(|row| row.key.clone());
        self.lists[list as usize] = Rows {
            places: keys.zip(0..).collect(),
            rows,
        };
    }
}

/// The commits that `merge` brings, oldest first. Any other commit brings none.
pub(super) fn brought_by(repo: &Repo, merge: &Commit) -> Result<Vec<Oid>> {
    let [first, ref others @ ..] = merge.parents[..] else {
        return Ok(Vec::new());
    };
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let brought = Revisions {
        tips: others.to_vec(),
        hidden: vec![first],
    };
    repo.list(&brought, usize::MAX)
}

/// A row for each commit, the latest written first. A branch may start before the first note, so
/// what merges bring is added to `history` first.
fn commit_rows(
    repo: &Repo,
    reader: &Reader<'_>,
    history: &mut History,
    overview: &Overview,
) -> Result<Vec<Row>> {
    let mut brought = HashMap::default();
    let mut next = 0;
    while let Some(entry) = history.all().get(next).map(Arc::clone) {
        let commits = brought_by(repo, &entry.shown.commit)?;
        history.add(repo, reader, &commits)?;
        brought.insert(entry.shown.commit.id, commits);
        next += 1;
    }
    let mut entries: Vec<&Arc<Entry>> = history.all().iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.shown.commit.author.seconds));

    let prices = Prices::of(Some(repo));
    let surviving = overview.surviving(By::Commit);
    let mut facets = overview.facets();
    let mut rows = Vec::new();
    for entry in entries {
        let id = entry.shown.commit.id;
        let brought = history.entries(repo, reader, &brought.remove(&id).unwrap_or_default())?;
        let mut row = Row::of_commit(entry, brought, &prices)?;
        row.facets = facets.remove(&id).unwrap_or_default();
        let note = entry.shown.note.as_ref();
        // A commit with no facet counts in no figure, and so in neither of these.
        if !row.facets.is_empty() {
            let facet = match note {
                Some(_) => "with:note",
                None => "with:no-note",
            };
            row.facets.push(facet.to_owned());
        }
        let names_lines = note.is_some_and(|note| note.has_line_evidence());
        if names_lines && entry.lines.ai_added > 0 && row.spans.is_empty() {
            row.surviving = surviving.get(row.key.as_str()).copied();
        }
        rows.push(row);
    }
    Ok(rows)
}
