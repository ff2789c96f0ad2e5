//! The names that a file or a folder had before, so that `--path` finds what was said about it
//! then.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::database;
use super::index::Index;
use crate::repo::{Change, Oid, Repo, Revisions};

/// The name of [`History`] in the index's state.
const STATE: &str = "renames";

/// A name that a file or a folder has or had.
#[derive(Debug, PartialEq)]
pub(super) struct Name {
    pub path: String,
    /// When it gave the name up, if another file has that now. Otherwise all that was ever said of
    /// the name is about it, also on a branch that did not have the rename yet.
    pub until: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Rename {
    /// When it was committed, in seconds since 1970.
    time: i64,
    from: String,
    to: String,
}

/// The renames in the part of history that has been read. Reading takes a diff of each commit, so
/// the index keeps this.
#[derive(Serialize, Deserialize)]
struct History {
    /// The commits that were checked out when it was read.
    tips: Vec<Oid>,
    /// No commit before this second was read.
    since: i64,
    /// The newest come first.
    renames: Vec<Rename>,
}

/// `path`, and each name that it or a file below it had before.
pub(super) fn names_of(index: &Index, repo: &Repo, path: &str) -> Result<Vec<Name>> {
    let mut names = vec![Name {
        path: path.to_owned(),
        until: None,
    }];
    let Some(head) = repo.head()? else {
        return Ok(names);
    };
    let mut renames = Vec::new();
    if repo.root().is_some() {
        renames = renames_among(repo.find_renames(repo.staged_changes()?)?, i64::MAX);
    }
    renames.extend(committed_renames(index, repo, head)?);
    let tree = repo.commit(head)?.tree;
    for rename in leading_to(path, &renames) {
        let is_taken = repo.entry(tree, &rename.from.as_str().into())?.is_some();
        names.push(Name {
            path: rename.from.clone(),
            until: is_taken.then_some(rename.time),
        });
    }
    Ok(names)
}

/// Those of `renames`, which are newest first, by which a file came to be at or below `path`.
fn leading_to<'a>(path: &str, renames: &'a [Rename]) -> Vec<&'a Rename> {
    let mut chain: Vec<&Rename> = Vec::new();
    for rename in renames {
        if is_within(&rename.to, path) || chain.iter().any(|later| later.from == rename.to) {
            chain.push(rename);
        }
    }
    chain.retain(|rename| !is_within(&rename.from, path));
    chain
}

fn is_within(file: &str, path: &str) -> bool {
    file.strip_prefix(path)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The renames since the oldest piece that is about a file. Only new commits are read.
fn committed_renames(index: &Index, repo: &Repo, head: Oid) -> Result<Vec<Rename>> {
    let sql = "SELECT min(time) FROM pieces WHERE paths != ''";
    let Some(oldest) = index
        .db
        .query_row(sql, [], |row| row.get::<_, Option<i64>>(0))?
    else {
        return Ok(Vec::new());
    };
    let mut history = History {
        tips: Vec::new(),
        since: oldest,
        renames: Vec::new(),
    };
    if let Some(json) = database::get(&index.db, STATE)? {
        let kept: History = serde_json::from_str(&json)?;
        // A fetch can bring older notes, and git prunes the tips of abandoned branches.
        if kept.since <= oldest && kept.tips.iter().all(|&tip| repo.has(tip)) {
            history = kept;
        }
    }
    if !history.tips.contains(&head) {
        history.read_up_to(repo, head)?;
        database::set(&index.db, STATE, &serde_json::to_string(&history)?)?;
    }
    Ok(history.renames)
}

impl History {
    fn read_up_to(&mut self, repo: &Repo, head: Oid) -> Result<()> {
        let unread = Revisions {
            tips: vec![head],
            hidden: self.tips.clone(),
        };
        let mut commits = Vec::new();
        for id in repo.walk(&unread)? {
            let commit = repo.commit(id?)?;
            if commit.committer.seconds < self.since {
                break;
            }
            // A merge only repeats the renames of its branch.
            if commit.parents.len() == 1 {
                commits.push(commit);
            }
        }
        let mut renames = Vec::new();
        for found in repo.map(&commits, |repo, commit| {
            let changes = repo.commit_changes(commit)?;
            anyhow::Ok(renames_among(changes, commit.committer.seconds))
        }) {
            renames.extend(found?);
        }
        renames.append(&mut self.renames);
        renames.sort_by_key(|rename| std::cmp::Reverse(rename.time));
        self.renames = renames;
        self.tips.retain(|&tip| !repo.is_ancestor(tip, head));
        self.tips.push(head);
        Ok(())
    }
}

fn renames_among(changes: Vec<Change>, time: i64) -> Vec<Rename> {
    let mut renames = Vec::new();
    for change in changes {
        if let Some(from) = change.renamed_from {
            renames.push(Rename {
                time,
                from: from.to_string(),
                to: change.path.to_string(),
            });
        }
    }
    renames
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The earlier names of `path`, after `renames`, which are oldest first.
    fn earlier(path: &str, renames: &[(&str, &str)]) -> Vec<String> {
        let mut all = Vec::new();
        for (from, to) in renames.iter().rev() {
            all.push(Rename {
                time: 0,
                from: from.to_string(),
                to: to.to_string(),
            });
        }
        let chain = leading_to(path, &all);
        chain.iter().map(|rename| rename.from.clone()).collect()
    }

    #[test]
    fn a_chain_of_renames_is_followed_back() {
        assert_eq!(
            earlier("c", &[("a", "b"), ("x", "y"), ("b", "c")]),
            ["b", "a"]
        );
    }

    #[test]
    fn a_file_that_took_an_old_name_later_is_another() {
        assert_eq!(earlier("b", &[("a", "b"), ("x", "a")]), ["a"]);
    }

    #[test]
    fn a_folder_has_the_names_of_the_files_that_moved_into_it() {
        let renames = [("a", "src/a"), ("b", "src2/b"), ("src/a", "src/c")];
        assert_eq!(earlier("src", &renames), ["a"]);
    }
}
