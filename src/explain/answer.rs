//! The answer for some lines of a file.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::origin::Origin;
use crate::attribution::Text;
use crate::note::{Interaction, InteractionId};
use crate::repo::{Oid, RepoPath};

/// The answer for every line that was asked about.
pub struct Answer {
    /// The file's text.
    pub text: Text,
    /// The lines, in order.
    pub spans: Vec<Span>,
    /// Why some notes could not be used.
    pub warnings: Vec<anyhow::Error>,
    /// For each line of the text.
    found: Vec<Found>,
}

/// Lines in a row with one origin.
#[derive(Debug)]
pub struct Span {
    /// The lines, from 0.
    pub lines: Range<usize>,
    /// Their origin.
    pub origin: Rc<Origin>,
    /// The latest commit that only formatted or moved them. It is the one that `git blame` names.
    pub via: Option<Oid>,
    /// The latest turn that only formatted or moved them.
    pub moved_by: Option<Rc<Interaction>>,
}

/// What has been found out about one line.
#[derive(Clone, Default)]
pub(super) struct Found {
    pub origin: Option<Rc<Origin>>,
    pub via: Option<Oid>,
    pub moved_by: Option<Rc<Interaction>>,
    /// The commit whose note has that turn.
    pub moved_in: Option<Oid>,
    /// Its file and its number in the commit that wrote it.
    pub written_at: Option<(Rc<RepoPath>, usize)>,
}

impl Span {
    /// `12`, or `12-20`.
    pub fn place(&self) -> String {
        match self.lines.len() {
            1 => self.lines.end.to_string(),
            _ => format!("{}-{}", self.lines.start + 1, self.lines.end),
        }
    }

    /// All that is said of the lines, in a form that can be compared.
    fn story(&self) -> (*const Origin, Option<Oid>, Option<&InteractionId>) {
        (
            Rc::as_ptr(&self.origin),
            self.via,
            self.moved_by.as_ref().map(|turn| &turn.id),
        )
    }
}

impl Answer {
    /// Joins the lines that were `asked` about into spans.
    pub(super) fn new(
        text: Text,
        asked: &[usize],
        found: Vec<Found>,
        warnings: Vec<anyhow::Error>,
    ) -> Self {
        let unknown = Rc::new(Origin::unknown(None));
        let mut spans: Vec<Span> = Vec::new();
        for &line in asked {
            let Found {
                origin,
                via,
                moved_by,
                ..
            } = &found[line];
            let origin = Rc::clone(origin.as_ref().unwrap_or(&unknown));
            let span = Span {
                lines: line..line + 1,
                origin,
                via: *via,
                moved_by: moved_by.clone(),
            };
            match spans.last_mut() {
                Some(last) if last.lines.end == line && last.story() == span.story() => {
                    last.lines.end += 1;
                }
                _ => spans.push(span),
            }
        }
        Answer {
            text,
            spans,
            warnings,
            found,
        }
    }

    /// The spans of each origin together, wherever in the file they are.
    pub fn by_origin(&self) -> Vec<Vec<&Span>> {
        let mut groups: Vec<Vec<&Span>> = Vec::new();
        let mut indexes = HashMap::default();
        for span in &self.spans {
            let index = *indexes.entry(span.story()).or_insert(groups.len());
            if index == groups.len() {
                groups.push(Vec::new());
            }
            groups[index].push(span);
        }
        groups
    }

    /// The commits that wrote the lines, once each.
    pub fn commits(&self) -> Vec<Oid> {
        let commits: BTreeSet<Oid> = self
            .spans
            .iter()
            .filter_map(|span| span.origin.commit)
            .collect();
        commits.into_iter().collect()
    }

    /// The file and the number that `line` had in the commit that wrote it, if one has.
    pub fn written_at(&self, line: usize) -> Option<(&RepoPath, usize)> {
        let (path, number) = self.found.get(line)?.written_at.as_ref()?;
        Some((path, *number))
    }
}
