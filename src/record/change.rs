//! A change as the lines that it adds and removes, whatever their place and formatting. That is
//! what a rewrite leaves of a commit.

use anyhow::Result;

use crate::attribution::{Key, hunks};
use crate::repo::{Change, Repo};

/// A significant line of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ChangedLine {
    Added(Key),
    Removed(Key),
}

/// The significant lines of `changes`. A file that has no lines counts as one, by its id.
pub(super) fn changed_lines(repo: &Repo, changes: &[Change]) -> Result<Vec<ChangedLine>> {
    let mut lines = Vec::new();
    for change in changes {
        if let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) {
            for hunk in hunks(&old, &new) {
                lines.extend(significant(old.lines(hunk.old)).map(ChangedLine::Removed));
                lines.extend(significant(new.lines(hunk.new)).map(ChangedLine::Added));
            }
        } else if let Some(new) = change.new {
            lines.push(ChangedLine::Added(Key::of(new.id.to_string().as_bytes())));
        }
    }
    Ok(lines)
}

fn significant<'a>(lines: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = Key> {
    lines.map(Key::of).filter(|key| key.is_significant())
}
