//! What one commit adds to the share of a range. `stats`, `pr` and the dashboard all count with
//! this, and a note's own share is the same sum.

use anyhow::Result;

use crate::attribution::hunks;
use crate::note::{Exclusions, LineCounts, Method, Note, is_generated};
use crate::repo::{Commit, Repo};

/// The lines of one commit, by who wrote them.
#[derive(Default)]
pub struct Share {
    /// Those of each file that counts.
    pub files: Vec<(String, LineCounts)>,
    /// Those that are known only for the commit as a whole, as in Agent Note's notes.
    pub whole: LineCounts,
}

impl Share {
    /// Counts the lines of `commit`. With no note they are people's.
    pub fn of(
        repo: &Repo,
        exclusions: &Exclusions,
        commit: &Commit,
        note: Option<&Note>,
    ) -> Result<Self> {
        let mut share = Share::default();
        match note {
            // What a merge adds was counted in the commits that it brings.
            None if commit.parents.len() > 1 => {}
            None => {
                for (path, total_added) in added_lines(repo, exclusions, commit)? {
                    share.files.push((
                        path,
                        LineCounts {
                            total_added,
                            ..LineCounts::default()
                        },
                    ));
                }
            }
            // A share of files says nothing of lines.
            Some(note) if note.attribution.method == Method::File => {
                for (path, unsure) in added_lines(repo, exclusions, commit)? {
                    share.files.push((
                        path,
                        LineCounts {
                            unsure,
                            ..LineCounts::default()
                        },
                    ));
                }
            }
            Some(note) if note.has_line_evidence() => {
                for file in note
                    .files
                    .iter()
                    .filter(|file| file.counts() && file.ranges.is_some())
                {
                    share
                        .files
                        .push((file.path.clone(), LineCounts::of_file(file)));
                }
            }
            Some(note) => share.whole = note.attribution.lines.unwrap_or_default(),
        }
        Ok(share)
    }

    /// All of them.
    pub fn sum(&self) -> LineCounts {
        let mut sum = self.whole;
        for &(_, lines) in &self.files {
            sum += lines;
        }
        sum
    }
}

/// How many lines `commit` adds to each file that counts.
fn added_lines(
    repo: &Repo,
    exclusions: &Exclusions,
    commit: &Commit,
) -> Result<Vec<(String, u64)>> {
    let mut files = Vec::new();
    if repo.is_shallow_edge(commit.id) {
        return Ok(files);
    }
    let changes = repo.commit_changes(commit)?;
    let attributes = repo.attributes(changes.iter().map(|change| &change.path))?;
    for (change, attributes) in changes.iter().zip(attributes) {
        if attributes.opaque || exclusions.ignores(&change.path) {
            continue;
        }
        let (Some(old), Some(new)) = (repo.text(change.old)?, repo.text(change.new)?) else {
            continue;
        };
        if !attributes
            .generated
            .unwrap_or_else(|| is_generated(&change.path, Some(&new)))
        {
            let added: usize = hunks(&old, &new).iter().map(|hunk| hunk.new.len()).sum();
            files.push((change.path.to_string(), added as u64));
        }
    }
    Ok(files)
}
