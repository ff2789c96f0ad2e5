//! Makes the pieces of one repository's dashboard.

use anyhow::Result;
use serde_json::json;

use super::catalog::Catalog;
use super::history::History;
use super::overview::{Overview, Period};
use super::piece::Piece;
use super::row::{List, Row};
use super::search;
use super::story::{self, Source};
use crate::base::error;
use crate::base::json::Value;
use crate::explain::{Prices, Reader};
use crate::repo::Repo;
use crate::report::Forge;
use crate::sync::Publisher;

const ROWS_PER_PAGE: usize = 100;
/// The overview shows so many of the latest pull requests and commits.
const LATEST: usize = 5;
/// Git takes no shorter id for a commit.
const SHORTEST_ID: usize = 4;

/// What the dashboard shows of a repository.
pub struct Site {
    name: String,
    history: History,
    overview: Overview,
    pub(super) catalog: Catalog,
    forge: Option<Forge>,
}

impl Site {
    /// A site with no more in it than pushes have shared.
    pub fn public(repo: &Repo) -> Result<Self> {
        Self::new(repo, Some(Publisher::pushed_only(repo)?))
    }

    /// A site for this clone's owner, with all that it has.
    pub(super) fn private(repo: &Repo) -> Result<Self> {
        Self::new(repo, None)
    }

    fn new(repo: &Repo, publisher: Option<Publisher>) -> Result<Self> {
        let reader = Reader::open(repo)?;
        let overview = Overview::new(repo, &reader)?;
        let mut history = History::new(publisher);
        let catalog = Catalog::new(repo, &reader, &mut history, &overview)?;
        let forge = match Forge::of(repo) {
            Ok(forge) => Some(forge),
            Err(error) => {
                log::debug!("no page links to a forge: {}", error::causes(&error));
                None
            }
        };
        Ok(Site {
            name: name_of(repo),
            history,
            overview,
            catalog,
            forge,
        })
    }

    /// Gives a pull request the title that its forge has.
    pub fn retitle(&mut self, number: u64, title: Option<&str>) {
        if let Some(title) = title
            && let Some(row) = self.catalog.find_mut(List::Pull, &number.to_string())
        {
            title.clone_into(&mut row.title);
        }
    }

    /// Takes in what sessions have said since it was made.
    pub(super) fn refresh_sessions(&mut self, repo: &Repo) -> Result<()> {
        self.catalog
            .list_sessions(repo, &Reader::open(repo)?, &self.history)
    }

    /// Every piece that a static site has.
    pub(super) fn pieces(&self) -> Vec<Piece> {
        let mut pieces = vec![Piece::Index];
        for period in &self.overview.periods {
            pieces.push(Piece::Period(period.key.to_owned()));
            pieces.push(Piece::Tables(period.key.to_owned()));
        }
        pieces.extend("0123456789abcdef".chars().map(Piece::Links));
        for list in List::ALL {
            let rows = self.catalog.rows(list);
            for number in 0..rows.len().div_ceil(ROWS_PER_PAGE) {
                pieces.extend([Piece::Page(list, number), Piece::Text(list, number)]);
            }
            let published = rows.iter().filter(|row| !row.is_unpublished);
            pieces.extend(published.map(|row| Piece::Story(list, row.key.clone())));
        }
        pieces
    }

    /// Where stories get their commits.
    pub(super) fn source<'a>(&'a self, repo: &'a Repo, reader: &'a Reader<'a>) -> Source<'a> {
        Source {
            repo,
            reader,
            history: &self.history,
            catalog: &self.catalog,
            prices: Prices::of(Some(repo)),
        }
    }

    /// The data of `piece`, if the site has such a one.
    pub(super) fn make(&self, source: &Source<'_>, piece: &Piece) -> Result<Option<Value>> {
        Ok(match piece {
            Piece::Index => Some(self.index()),
            Piece::Period(key) => self.overview.period(key).map(|period| self.summary(period)),
            Piece::Tables(key) => self
                .overview
                .period(key)
                .map(|period| period.tables(usize::MAX)),
            Piece::Links(digit) => Some(json!(self.catalog.links.starting_with(*digit))),
            Piece::Page(list, number) => self.page(*list, *number).map(|rows| json!(rows)),
            Piece::Text(list, number) => self
                .page(*list, *number)
                .map(|rows| self.texts(*list, rows)),
            Piece::Story(list, key) => self.story(source, *list, key)?,
        })
    }

    fn index(&self) -> Value {
        let mut lists = json!({});
        for list in List::ALL {
            let rows = self.catalog.rows(list);
            lists[list.name()] = json!({
                "count": rows.len(),
                "pages": rows.len().div_ceil(ROWS_PER_PAGE),
                "latest": &rows[..rows.len().min(LATEST)],
            });
        }
        json!({
            "name": self.name,
            "served": !self.history.is_public(),
            "has_notes": self.overview.has_notes(),
            "unreadable": self.history.all().iter().filter(|entry| entry.shown.is_unreadable).count(),
            "periods": self.overview.choices(),
            "lists": lists,
        })
    }

    fn summary(&self, period: &Period) -> Value {
        let mut sessions: Vec<&Row> = self.catalog.rows(List::Session).iter().collect();
        if let Some(days) = &period.days {
            // The page's list goes by the same text, so the two counts agree.
            let days = days.start().to_string()..=days.end().to_string();
            sessions.retain(|row| {
                let day = row.date.as_deref().and_then(|date| date.get(..10));
                day.is_some_and(|day| days.contains(&day.to_owned()))
            });
        }
        self.overview.summary(period, sessions.len())
    }

    fn page(&self, list: List, number: usize) -> Option<&[Row]> {
        self.catalog.rows(list).chunks(ROWS_PER_PAGE).nth(number)
    }

    fn texts(&self, list: List, rows: &[Row]) -> Value {
        rows.iter()
            .map(|row| search::text(&self.catalog, &self.history, list, row))
            .collect()
    }

    fn story(&self, source: &Source<'_>, list: List, key: &str) -> Result<Option<Value>> {
        let row = match self.catalog.find(list, key) {
            Some(row) => row.clone(),
            None if list == List::Commit => match unlisted_commit(source, key)? {
                Some(row) => row,
                None => return Ok(None),
            },
            None => return Ok(None),
        };
        let mut story = story::tell(source, list, &row)?;
        story["link"] = json!(self.forge_page(list, &row));
        Ok(Some(story))
    }

    fn forge_page(&self, list: List, row: &Row) -> Option<String> {
        let forge = self.forge.as_ref()?;
        match list {
            List::Pull => Some(forge.pull_page(row.key.parse().ok()?)),
            List::Commit => Some(forge.page("commit", &row.key)),
            List::File | List::Session => None,
        }
    }
}

/// The row of a commit from before the first note or of another branch, by its id or the start of
/// that. Only the server is ever asked for one.
fn unlisted_commit(source: &Source<'_>, id: &str) -> Result<Option<Row>> {
    if id.len() < SHORTEST_ID || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    match source.repo.parse_commit(id) {
        Ok(commit) => source.commit_row(commit).map(Some),
        Err(error) => {
            log::debug!("a page is asked for in vain: {}", error::causes(&error));
            Ok(None)
        }
    }
}

/// The repository's name on its forge, or else that of its folder.
fn name_of(repo: &Repo) -> String {
    if let Some((_host, path)) = repo.remote_site("origin") {
        return path;
    }
    let folder = repo.root().unwrap_or(repo.common_dir());
    folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
