//! The dashboard: a page, and pieces of data that it loads as it needs them.
//!
//! The pieces are scripts, because a page opened from a file may fetch nothing else. A static site
//! has every piece written out, and the server makes each when it is asked for.

mod catalog;
mod overview;
mod reply;
mod server;
mod story;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::catalog::{Catalog, List, Row};
pub use self::server::serve;
use crate::base::error::hint;
use crate::base::files;
use crate::base::json::Value;
use crate::base::words::one_line;
use crate::explain::{Noted, Reader};
use crate::note::{Interaction, Note};
use crate::repo::{Commit, Oid, Repo};
use crate::report::Forge;
use crate::sync::Publisher;

/// Each file's name, type and text.
const ASSETS: [(&str, &str, &str); 8] = [
    (
        "index.html",
        "text/html; charset=utf-8",
        include_str!("assets/index.html"),
    ),
    (
        "style.css",
        "text/css; charset=utf-8",
        include_str!("assets/style.css"),
    ),
    ("page.js", SCRIPT, include_str!("assets/page.js")),
    ("overview.js", SCRIPT, include_str!("assets/overview.js")),
    ("lists.js", SCRIPT, include_str!("assets/lists.js")),
    ("story.js", SCRIPT, include_str!("assets/story.js")),
    ("live.js", SCRIPT, include_str!("assets/live.js")),
    ("router.js", SCRIPT, include_str!("assets/router.js")),
];
const SCRIPT: &str = "text/javascript; charset=utf-8";
/// How our page is told from one that only speaks of us.
const MARK: &str = r#"<meta name="generator" content="git-agentnote">"#;
const ROWS_PER_PAGE: usize = 100;
/// Each file's view costs a blame, so a static site has those of the files with the most agents'
/// commits.
const PUBLISHED_FILES: usize = 500;

/// What the dashboard shows of a repository.
pub struct Site {
    catalog: Catalog,
    overview: Value,
    forge: Option<Forge>,
    /// What a site that leaves the machine is filtered by.
    publisher: Option<Publisher>,
}

impl Site {
    /// A site with no more in it than pushes have shared.
    pub fn public(repo: &Repo) -> Result<Self> {
        let mut site = Site {
            publisher: Some(Publisher::pushed_only(repo)?),
            ..Self::private(repo)?
        };
        site.catalog.keep_files(PUBLISHED_FILES);
        Ok(site)
    }

    fn private(repo: &Repo) -> Result<Self> {
        let reader = Reader::open(repo)?;
        let catalog = Catalog::new(repo, &reader)?;
        let overview = overview::of(repo, &reader)?;
        Ok(Site {
            catalog,
            overview,
            forge: Forge::of(repo).ok(),
            publisher: None,
        })
    }

    /// Gives a pull request the title that its forge has.
    pub fn retitle(&mut self, number: u64, title: Option<&str>) {
        if let Some(title) = title {
            self.catalog.retitle(number, title);
        }
    }

    /// Writes the whole site into `folder`, in the place of an earlier one. Returns how many
    /// commits it has.
    pub fn write(&self, repo: &Repo, folder: &Path) -> Result<usize> {
        let is_ours = files::read(&folder.join("index.html"))?
            .is_some_and(|page| bstr::ByteSlice::contains_str(&page[..], MARK));
        let is_free = is_ours
            || ASSETS
                .iter()
                .map(|asset| asset.0)
                .chain(["data"])
                .all(|name| !folder.join(name).exists());
        ensure!(
            is_free,
            anyhow::anyhow!("{} holds another site", folder.display())
                .context(hint("name a new or empty folder"))
        );
        let failed = || format!("cannot write {}", folder.display());
        for (name, _, text) in ASSETS {
            files::write_shared(&folder.join(name), text.as_bytes())?;
        }
        let mut names = vec!["index".to_owned()];
        for list in List::ALL {
            let name = list.name();
            let rows = self.catalog.rows(list);
            let pieces = folder.join("data").join(name);
            // An old piece may hold a prompt that has since been forgotten.
            if pieces.exists() {
                std::fs::remove_dir_all(&pieces).with_context(failed)?;
            }
            std::fs::create_dir_all(&pieces).with_context(failed)?;
            let pages = 0..rows.len().div_ceil(ROWS_PER_PAGE);
            names.extend(
                pages.flat_map(|page| {
                    [format!("{name}/page-{page}"), format!("{name}/text-{page}")]
                }),
            );
            names.extend(rows.iter().map(|row| format!("{name}/{}", row.key)));
        }
        let write = |repo: &Repo, name: &String| {
            let piece = script(name, &self.piece(repo, name)?.unwrap_or_default());
            std::fs::write(folder.join(format!("data/{name}.js")), piece).with_context(failed)
        };
        repo.map(&names, write)
            .into_iter()
            .collect::<Result<()>>()?;
        Ok(self.catalog.rows(List::Commit).len())
    }

    /// `index`, or a list's `page-N` of rows, the `text-N` that a search of them looks in, or one
    /// row's story.
    fn piece(&self, repo: &Repo, name: &str) -> Result<Option<Value>> {
        if name == "index" {
            return Ok(Some(self.index()));
        }
        let found = List::ALL
            .into_iter()
            .find_map(|list| Some((list, name.strip_prefix(list.name())?.strip_prefix('/')?)));
        let Some((list, key)) = found else {
            return Ok(None);
        };
        let page = |kind| {
            self.catalog
                .rows(list)
                .chunks(ROWS_PER_PAGE)
                .nth(key.strip_prefix(kind)?.parse().ok()?)
        };
        if let Some(rows) = page("page-") {
            return Ok(Some(json!(rows)));
        }
        let source = Source {
            site: self,
            repo,
            reader: Reader::open(repo)?,
        };
        match page("text-") {
            Some(rows) => rows
                .iter()
                .map(|row| source.searched_text(list, row))
                .collect::<Result<Value>>()
                .map(Some),
            None => self
                .catalog
                .find(list, key)
                .map(|row| story::tell(&source, list, row))
                .transpose(),
        }
    }

    fn index(&self) -> Value {
        let mut index = self.overview.clone();
        for list in List::ALL {
            let rows = self.catalog.rows(list);
            let latest = &rows[..rows.len().min(6)];
            let pages = rows.len().div_ceil(ROWS_PER_PAGE);
            index["lists"][list.name()] =
                json!({"count": rows.len(), "pages": pages, "latest": latest});
        }
        index["served"] = self.publisher.is_none().into();
        index
    }
}

fn script(name: &str, piece: &Value) -> String {
    format!("receive({}, {piece});\n", json!(name))
}

/// Where a piece gets its notes.
struct Source<'a> {
    site: &'a Site,
    repo: &'a Repo,
    reader: Reader<'a>,
}

impl Source<'_> {
    fn noted(&self, id: Oid) -> Result<(Commit, Option<Note>)> {
        let Noted { commit, note } = self
            .reader
            .read(&[id])?
            .pop()
            .context("no commit was read")?;
        // The list of commits says that a note cannot be read.
        let note = match (note, &self.site.publisher) {
            (Ok(Some(note)), Some(publisher)) => Some(publisher.filter(self.repo, id, note)?),
            (Ok(note), _) => note,
            (Err(_), _) => None,
        };
        Ok((commit, note))
    }

    fn searched_text(&self, list: List, row: &Row) -> Result<String> {
        let mut text = String::new();
        for &id in &row.commits {
            let (commit, note) = self.noted(id)?;
            let turns = note
                .iter()
                .flat_map(Note::whole_interactions)
                .filter(|turn| row.holds(list, turn));
            let prompts = turns.map(|turn: Interaction| one_line(&turn.request(), 2_000));
            let paths = note
                .iter()
                .flat_map(|note| note.files.iter().take(200))
                .map(|file| file.path.clone());
            text.extend(
                [commit.subject()]
                    .into_iter()
                    .chain(prompts)
                    .chain(paths)
                    .map(|line| line + "\n"),
            );
        }
        Ok(text)
    }
}
