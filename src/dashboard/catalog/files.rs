//! The files that `HEAD` has, each with the commits that changed it under any name.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;

use crate::base::words::count;
use crate::dashboard::history::History;
use crate::dashboard::row::{Row, key_of};
use crate::repo::{Oid, RFC_3339, Repo, RepoPath};

/// Each file's story costs a blame, so a static site has those of so many files at most.
const MOST_PUBLISHED: usize = 500;

/// A file that `HEAD` has.
pub(in crate::dashboard) struct File {
    pub path: RepoPath,
    /// The commits since the first note that changed it, newest first, each with the name that it
    /// had there.
    pub changes: Vec<(Oid, String)>,
    /// In how many of them an agent did, or may have.
    agent_commits: usize,
}

#[derive(Default)]
pub(in crate::dashboard) struct Files {
    /// By their paths.
    files: BTreeMap<String, File>,
    /// The present name of each file that had another.
    renamed: HashMap<String, String>,
}

impl Files {
    /// The files of `head`, whose `history` is newest first.
    pub(super) fn new(repo: &Repo, head: Oid, history: &History) -> Result<Self> {
        let mut files = BTreeMap::new();
        for change in repo.tree_changes(None, Some(repo.commit(head)?.tree))? {
            let file = File {
                path: change.path,
                changes: Vec::new(),
                agent_commits: 0,
            };
            files.insert(file.path.to_string(), file);
        }
        let mut renamed: HashMap<String, String> = HashMap::default();
        for entry in history.all() {
            // Within one commit, a name can pass from one file to another.
            let mut earlier_names = Vec::new();
            for changed in &entry.paths {
                let present = renamed.get(&changed.path).unwrap_or(&changed.path);
                let Some(file) = files.get_mut(present) else {
                    continue;
                };
                file.changes
                    .push((entry.shown.commit.id, changed.path.clone()));
                let noted = entry
                    .shown
                    .note
                    .as_ref()
                    .and_then(|note| note.file(&changed.path));
                if noted.is_some_and(|noted| {
                    noted.counts() && (noted.by_ai || !noted.unsure.is_empty())
                }) {
                    file.agent_commits += 1;
                }
                if let Some(from) = &changed.renamed_from {
                    earlier_names.push((from.clone(), present.clone()));
                }
            }
            renamed.extend(earlier_names);
        }
        Ok(Files { files, renamed })
    }

    /// The file that is called `path`.
    pub(in crate::dashboard) fn get(&self, path: &str) -> Option<&File> {
        self.files.get(path)
    }

    /// The present name of the file that was called `path` in `commit`, if `HEAD` has it.
    pub(in crate::dashboard) fn present_name<'a>(
        &'a self,
        commit: Oid,
        path: &'a str,
    ) -> Option<&'a str> {
        let Some(present) = self.renamed.get(path) else {
            return self.files.contains_key(path).then_some(path);
        };
        // Another file may have the name now.
        let is_the_newer = self
            .get(path)
            .is_some_and(|file| file.changes.iter().any(|(id, _)| *id == commit));
        Some(if is_the_newer { path } else { present })
    }

    /// Each name that no file has any more, with the present name of the file that had it.
    pub(super) fn former_names(&self) -> impl Iterator<Item = (&String, &String)> {
        self.renamed
            .iter()
            .filter(|(old, _)| !self.files.contains_key(*old))
    }

    /// A row for each file. Those with the most `surviving` lines of agents come first.
    pub(super) fn rows(&self, history: &History, surviving: &HashMap<&str, u64>) -> Vec<Row> {
        let mut files: Vec<(&String, &File, u64)> = Vec::new();
        for (path, file) in &self.files {
            files.push((
                path,
                file,
                surviving.get(path.as_str()).copied().unwrap_or(0),
            ));
        }
        files.sort_by_key(|(_, file, lines)| std::cmp::Reverse((*lines, file.agent_commits)));

        let mut rows = Vec::new();
        for (path, file, lines) in files {
            let mut details = Vec::new();
            if file.agent_commits > 0 {
                details.push(count(file.agent_commits, "agent commit"));
            }
            if let Some((_, before)) = file.changes.iter().find(|(_, name)| name != path) {
                details.push(format!("was {before}"));
            }
            let latest = file.changes.first().and_then(|(id, _)| history.get(*id));
            // A site may be public where its repository is not, so it has no more of the code than
            // the notes are about.
            let is_published = (lines > 0 || file.agent_commits > 0) && rows.len() < MOST_PUBLISHED;
            rows.push(Row {
                key: key_of(path),
                title: path.clone(),
                details,
                date: latest.map(|entry| entry.shown.commit.author.format(RFC_3339)),
                surviving: (lines > 0).then_some(lines),
                is_unpublished: history.is_public() && !is_published,
                ..Row::default()
            });
        }
        rows
    }
}
