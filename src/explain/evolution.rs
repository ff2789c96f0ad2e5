//! Tells the story of some lines or some text: each commit that changed them, with the prompts that
//! did it.

use std::ops::ControlFlow;

use anyhow::Result;
use regex::Regex;

use super::commits::{Filter, Noted, Reader};
use super::hunks::{self, Part};
use crate::repo::{DiffLine, FileDiff, Revisions, Sought};

/// One commit of a story.
pub struct Chapter {
    /// The commit and its note.
    pub noted: Noted,
    /// What it did to that which is sought, by who did it. The latest turn comes first.
    pub parts: Vec<Part>,
}

/// Visits the commits of `revisions` that change what is `sought` and that `filter` keeps, newest
/// first.
pub fn evolution(
    reader: &Reader<'_>,
    sought: &Sought,
    revisions: &Revisions,
    filter: &Filter,
    mut visit: impl FnMut(Chapter) -> Result<()>,
) -> Result<()> {
    let mut left = filter.limit.unwrap_or(usize::MAX);
    if left == 0 {
        return Ok(());
    }
    let matcher = Matcher::of(sought);
    let repo = reader.repo;
    repo.search_history(sought, revisions, &filter.paths, |id, diff| {
        let noted = Noted {
            commit: repo.commit(id)?,
            note: reader.note(id),
        };
        if filter.is_too_old(&noted.commit) {
            return Ok(ControlFlow::Break(()));
        }
        if filter.keeps(noted.readable()) {
            let parts = matcher.parts(&noted, diff);
            visit(Chapter { noted, parts })?;
            left -= 1;
        }
        if left == 0 {
            return Ok(ControlFlow::Break(()));
        }
        Ok(ControlFlow::Continue(()))
    })
}

/// Picks the lines that are meant from the diff of a file, all of which git shows.
enum Matcher {
    All,
    /// The lines with one of these, which are the lines of a text.
    Pieces(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    fn of(sought: &Sought) -> Self {
        match sought {
            Sought::Lines(_) => Matcher::All,
            Sought::Text(text) if !text.contains('\n') => Matcher::Pieces(vec![text.clone()]),
            Sought::Text(text) => {
                let pieces = text.lines().filter(|line| !line.trim().is_empty());
                Matcher::Pieces(pieces.map(str::to_owned).collect())
            }
            // Git has a few forms that this library lacks, such as `\1`. It names the commits all
            // the same, and their diffs are then shown whole.
            Sought::Pattern(pattern) => Regex::new(pattern).map_or(Matcher::All, Matcher::Pattern),
        }
    }

    fn matches(&self, line: &DiffLine) -> bool {
        match self {
            Matcher::All => true,
            Matcher::Pieces(pieces) => pieces.iter().any(|piece| line.text.contains(piece)),
            Matcher::Pattern(pattern) => pattern.is_match(&line.text),
        }
    }

    fn parts(&self, noted: &Noted, diff: Vec<FileDiff>) -> Vec<Part> {
        let mut lines = diff.iter().flat_map(|file| &file.hunks).flatten();
        let has_match = lines.any(|line| self.matches(line));
        let is_wanted = |line: &DiffLine| !has_match || self.matches(line);
        let mut parts = hunks::parts(noted.commit.id, noted.readable(), diff, is_wanted);
        let with_turns = parts.partition_point(|part| part.turn.is_some());
        parts[..with_turns].reverse();
        parts
    }
}
