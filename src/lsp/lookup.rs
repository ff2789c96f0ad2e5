//! Asks `explain` about some lines of a buffer.
//!
//! Each lookup opens the repository anew. That takes a fraction of a millisecond, and so no cache
//! of objects, packs or settings grows old or holds memory while the editor is idle.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::document::Line;
use super::story::Story;
use crate::attribution::Text;
use crate::explain::{self, Answer, Question, Reader, Span, Subject};
use crate::repo::{Interrupt, Repo, RepoPath};

/// A file in a work tree.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub root: PathBuf,
    pub path: RepoPath,
}

/// Some lines to look up.
pub(super) struct Lookup {
    pub place: Place,
    /// The buffer.
    pub text: Arc<Text>,
    /// Runs of its lines, in order.
    pub lines: Vec<Range<usize>>,
    /// Ends the lookup early, with an error.
    pub interrupt: Interrupt,
}

/// What a lookup has found.
pub(super) struct Findings {
    /// Runs of lines, and the answer that they share.
    pub answers: Vec<(Vec<Range<usize>>, Line)>,
    /// Why some notes could not be used.
    pub warnings: Vec<anyhow::Error>,
}

impl Lookup {
    /// Opens the repository for this lookup.
    pub(super) fn open(&self) -> Result<Repo> {
        let repo = Repo::open_with_little_memory(&self.place.root)?.with_mailmap();
        Ok(repo.with_interrupt(self.interrupt.clone()))
    }

    /// What `blame-why` would say of the lines.
    pub(super) fn explain(&self, reader: &Reader<'_>) -> Result<Answer> {
        let question = Question {
            path: self.place.path.clone(),
            lines: Some(self.lines.clone()),
            subject: Subject::Contents(self.text.bytes().to_vec()),
        };
        explain::why(reader, question)
    }

    /// Finds an answer for each of the lines.
    pub(super) fn run(&self) -> Result<Findings> {
        if !Text::accepts(self.text.bytes()) {
            log::debug!(
                "{} is not looked up: it is binary, or too large",
                self.place.path
            );
            return Ok(self.silence(Vec::new()));
        }
        let repo = self.open()?;
        // Only the clone's owner sits at its editor.
        let answer = self.explain(&Reader::open(&repo)?.with_journals())?;
        let mut answers = Vec::new();
        for spans in answer.by_origin() {
            let line = self.line_for(&repo, &answer.text, &spans)?;
            answers.push((spans.iter().map(|span| span.lines.clone()).collect(), line));
        }
        Ok(Findings {
            answers,
            warnings: answer.warnings,
        })
    }

    /// The answer for `spans` of `text`, which have one origin.
    fn line_for(&self, repo: &Repo, text: &Text, spans: &[&Span]) -> Result<Line> {
        let origin = &spans.first().context("an origin has no lines")?.origin;
        let mut code = format!("{}\n", self.place.path);
        for span in spans {
            code += &String::from_utf8_lossy(text.slice(span.lines.clone()));
        }
        Ok(match Story::of(repo, origin, &code)? {
            Some(story) => Line::Told(Arc::new(story)),
            None if origin.commit.is_some() => Line::SilentCommitted,
            None => Line::SilentUncommitted,
        })
    }

    /// Findings that tell nothing of the lines. They are asked about again when the repository
    /// changes, and not at every request.
    pub(super) fn silence(&self, warnings: Vec<anyhow::Error>) -> Findings {
        let answers = vec![(self.lines.clone(), Line::SilentUncommitted)];
        Findings { answers, warnings }
    }
}
