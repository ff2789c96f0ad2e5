//! Writes the dashboard as a static site.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;

use super::assets;
use super::piece::{self, Piece};
use super::row::List;
use super::site::Site;
use crate::base::error::hint;
use crate::base::files;
use crate::explain::Reader;
use crate::repo::Repo;

/// How our page is told from one that only speaks of us.
const MARK: &str = r#"<meta name="generator" content="git-agentnote">"#;
/// The pieces are made in so many lots. Each lot opens the notes once, and runs on one thread.
const LOTS: usize = 64;

impl Site {
    /// Writes the whole site into `folder`, in the place of an earlier one. Returns how many
    /// commits it has.
    pub fn write(&self, repo: &Repo, folder: &Path) -> Result<usize> {
        if !is_free(folder)? {
            return Err(anyhow!("{} holds another site", folder.display()))
                .context(hint("name a new or empty folder"));
        }
        for asset in assets::ALL {
            files::write_shared(&folder.join(asset.name), asset.text.as_bytes())?;
        }
        let data = folder.join("data");
        for name in List::ALL.map(List::name).into_iter().chain(Piece::FOLDERS) {
            let pieces = data.join(name);
            make_empty(&pieces).with_context(|| format!("cannot write {}", pieces.display()))?;
        }
        // The slow pieces are in a row, so they are dealt out like cards.
        let mut lots: Vec<Vec<Piece>> = (0..LOTS).map(|_| Vec::new()).collect();
        for (number, piece) in self.pieces().into_iter().enumerate() {
            lots[number % LOTS].push(piece);
        }
        for written in repo.map(&lots, |repo, lot| self.write_pieces(repo, lot, &data)) {
            written?;
        }
        Ok(self.catalog.rows(List::Commit).len())
    }

    fn write_pieces(&self, repo: &Repo, pieces: &[Piece], folder: &Path) -> Result<()> {
        let reader = Reader::open(repo)?;
        let source = self.source(repo, &reader);
        for piece in pieces {
            let name = piece.to_string();
            let data = self
                .make(&source, piece)?
                .with_context(|| format!("there is no {name}"))?;
            let file = folder.join(format!("{name}.js"));
            std::fs::write(&file, piece::script(&name, &data))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }
}

/// Whether writing a site into `folder` would overwrite nothing but an earlier one of ours.
fn is_free(folder: &Path) -> Result<bool> {
    let page = files::read(&folder.join("index.html"))?;
    if page.is_some_and(|page| page.contains_str(MARK)) {
        return Ok(true);
    }
    let mut names = assets::ALL.iter().map(|asset| asset.name).chain(["data"]);
    Ok(names.all(|name| !folder.join(name).exists()))
}

/// An old piece may hold a prompt that has since been forgotten, so none is kept.
fn make_empty(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        std::fs::remove_dir_all(folder)?;
    }
    std::fs::create_dir_all(folder)
}
