//! The text that a search of a list looks in. Nothing of it is cut short.

use bstr::ByteSlice;

use super::catalog::Catalog;
use super::history::History;
use super::row::{List, Row};
use crate::note::Interaction;

/// All that the story of `row` says in words, and its paths. Its code is left to `git log -S`.
pub(super) fn text(catalog: &Catalog, history: &History, list: List, row: &Row) -> String {
    let mut lines: Vec<String> = Vec::new();
    match list {
        List::Pull | List::Commit => {
            // What a merge brings has rows of its own.
            let own = match list {
                List::Commit => &row.commits[row.commits.len().saturating_sub(1)..],
                _ => &row.commits,
            };
            for entry in own.iter().filter_map(|&id| history.get(id)) {
                lines.push(entry.shown.commit.message.to_str_lossy().into_owned());
                for turn in entry.shown.note.iter().flat_map(|note| &note.interactions) {
                    lines.extend(texts(turn));
                }
                for changed in &entry.paths {
                    lines.push(changed.path.clone());
                    lines.extend(changed.renamed_from.clone());
                }
            }
        }
        List::Session => {
            if let Some(session) = catalog.sessions.get(&row.key) {
                lines.push(session.id.clone());
                for turn in &session.interactions {
                    lines.extend(texts(turn));
                    lines.extend(turn.files_touched.iter().cloned());
                }
                lines.extend(session.commits.iter().map(|commit| commit.subject()));
            }
        }
        List::File => {
            if let Some(file) = catalog.files.get(&row.title) {
                lines.extend(file.changes.iter().map(|(_, name)| name.clone()));
                lines.dedup();
            }
        }
    }
    lines.join("\n")
}

fn texts(turn: &Interaction) -> Vec<String> {
    let mut turn = turn.clone();
    turn.texts_mut().into_iter().map(std::mem::take).collect()
}
