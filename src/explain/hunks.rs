//! Cuts a commit's diff into the parts that each turn wrote.

use anyhow::Result;

use crate::attribution::{Owners, hunks};
use crate::note::{InteractionId, Note, Spanned};
use crate::repo::{Commit, Repo};

/// Lines in a row of one file's diff, with one author.
#[derive(Debug)]
pub struct Excerpt {
    /// The file.
    pub path: String,
    /// The turn that made the change, if one is known to have.
    pub interaction: Option<InteractionId>,
    /// The lines.
    pub lines: Vec<DiffLine>,
}

/// A line that was added or removed.
#[derive(Debug)]
pub struct DiffLine {
    /// Its number in the committed file, from 1. A removed line has none.
    pub number: Option<usize>,
    /// Its text, without the ending.
    pub text: String,
}

/// The diff of `commit` to its first parent. Removed lines go with the lines that took their place.
pub fn excerpts(repo: &Repo, commit: &Commit, note: Option<&Note>) -> Result<Vec<Excerpt>> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for change in repo.commit_changes(commit)? {
        let Some((old, new)) = repo.text(change.old)?.zip(repo.text(change.new)?) else {
            continue;
        };
        let path = change.path.to_string();
        let ranges = note
            .and_then(|note| note.file(&path)?.ranges.as_deref())
            .unwrap_or_default();
        let owners = Owners::from_runs(
            new.len(),
            ranges
                .iter()
                .map(|range| (range.lines(), &range.interaction)),
        );
        // A turn that changed the file and has no line in it can only have removed some.
        let interactions = note.into_iter().flat_map(|note| &note.interactions);
        let mut removers = interactions.filter(|one| {
            one.files_touched.contains(&path)
                && !ranges.iter().any(|range| range.interaction == one.id)
        });
        let remover = removers
            .next()
            .filter(|_| removers.next().is_none())
            .map(|one| &one.id);

        let text = |line: &[u8]| {
            String::from_utf8_lossy(line)
                .trim_end_matches(['\r', '\n'])
                .to_owned()
        };
        for hunk in hunks(&old, &new) {
            let first = if hunk.new.is_empty() {
                remover
            } else {
                owners.get(hunk.new.start)
            };
            let removed = old.lines(hunk.old).map(|line| {
                (
                    first,
                    DiffLine {
                        number: None,
                        text: text(line),
                    },
                )
            });
            let added = hunk.new.map(|line| {
                (
                    owners.get(line),
                    DiffLine {
                        number: Some(line + 1),
                        text: text(new.line(line)),
                    },
                )
            });
            let start = excerpts.len();
            for (owner, line) in removed.chain(added) {
                match excerpts[start..]
                    .last_mut()
                    .filter(|last| last.interaction.as_ref() == owner)
                {
                    Some(last) => last.lines.push(line),
                    None => excerpts.push(Excerpt {
                        path: path.clone(),
                        interaction: owner.cloned(),
                        lines: vec![line],
                    }),
                }
            }
        }
    }
    Ok(excerpts)
}
