//! Says which file of this repository a transcript means by a path.
//!
//! Agents work in linked work trees, and those are removed once their branch is merged. Git then
//! has no word of them. So a folder that is gone is recognised by its files: what the session wrote
//! there is what the repository has under the same names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::agents::{Action, PastSession};
use crate::attribution::{Key, Text};
use crate::base::{error, files};
use crate::repo::{Oid, Repo, RepoPath};

/// Fewer significant lines than these could be in any project.
const FEWEST_LINES: usize = 3;
/// A file is recognised if the repository has this many in a hundred of an edit's lines. Later
/// commits change some.
const LINES_FOUND_PERCENT: usize = 80;
/// A folder is recognised if one in so many of its edits is. Much that agents write is not kept,
/// but another project shares only the odd licence or settings file.
const EDITS_FOR_EACH_FOUND: usize = 4;

/// The work trees of one repository, past and present.
pub struct Whereabouts<'a> {
    repo: &'a Repo,
    /// By root, the work trees that were asked about. That of another repository is `None`.
    opened: HashMap<PathBuf, Option<Repo>>,
    /// The roots of removed work trees, each with how many edits it was recognised by.
    removed: HashMap<PathBuf, usize>,
}

/// A file in one of the work trees.
pub(super) struct Located {
    pub root: PathBuf,
    pub path: RepoPath,
}

/// How many edits below a folder are long enough to recognise, and how many were.
#[derive(Default)]
struct Tally {
    tried: usize,
    found: usize,
}

impl<'a> Whereabouts<'a> {
    /// Knows the work trees that git knows.
    pub fn of(repo: &'a Repo) -> Self {
        let roots = repo.worktrees().into_iter();
        let gone = roots.filter(|root| !root.exists());
        Whereabouts {
            repo,
            opened: HashMap::default(),
            removed: gone.map(|root| (root, usize::MAX)).collect(),
        }
    }

    /// Learns which of the folders that `session` edited in, and that are gone, were work trees.
    pub(super) fn recognise_removed(&mut self, session: &PastSession) -> Result<()> {
        let mut trees = None;
        let mut tallies: BTreeMap<PathBuf, Tally> = BTreeMap::new();
        for past in session.turns.iter().flat_map(|turn| &turn.actions) {
            let Action::Edit { path, after, .. } = &past.action else {
                continue;
            };
            let file = files::resolve(&past.cwd.join(path));
            let gone = file
                .ancestors()
                .skip(1)
                .take_while(|folder| !folder.exists());
            for folder in gone {
                let trees = match &mut trees {
                    Some(trees) => trees,
                    None => trees.insert(self.trees_of(&session.branches)?),
                };
                let tally = tallies.entry(folder.to_owned()).or_default();
                let lines = significant_lines(&Text::new(after.as_bytes()));
                if let Some(path) = self.repo.relative_to(folder, &file)
                    && lines.len() >= FEWEST_LINES
                {
                    tally.tried += 1;
                    tally.found += usize::from(self.has_lines(trees, &path, &lines)?);
                }
            }
        }
        for (folder, Tally { tried, found }) in tallies {
            let is_recognised = found > 0 && found * EDITS_FOR_EACH_FOUND >= tried;
            if is_recognised || self.is_kept_for_work_trees(&folder) {
                log::debug!(
                    "{} was a work tree: {found} of {tried} edits fit",
                    folder.display()
                );
                let known = self.removed.entry(folder).or_default();
                *known = found.max(*known);
            }
        }
        Ok(())
    }

    /// Whether `folder` is or was in one of the work trees.
    pub(super) fn holds(&mut self, folder: &Path) -> bool {
        let folder = files::resolve(folder);
        self.removed_root(&folder).is_some() || self.worktree(&folder).is_some()
    }

    /// Where `file` is, if it is or was in one of the work trees and is not ignored.
    pub(super) fn locate(&mut self, file: &Path) -> Result<Option<Located>> {
        let file = files::resolve(file);
        let (root, repo) = match self.removed_root(&file) {
            Some(root) => (root, self.repo),
            None => match self.worktree(&file) {
                Some(repo) => (repo.require_root()?.to_owned(), repo),
                None => return Ok(None),
            },
        };
        match repo.relative_to(&root, &file) {
            Some(path) if !repo.is_ignored(&path)? => Ok(Some(Located { root, path })),
            _ => Ok(None),
        }
    }

    /// Of the removed work trees that `path` may have been in, the best recognised.
    fn removed_root(&self, path: &Path) -> Option<PathBuf> {
        let known = path
            .ancestors()
            .filter_map(|folder| self.removed.get_key_value(folder));
        let (root, _) = known.max_by_key(|(_, found)| **found)?;
        Some(root.clone())
    }

    /// Whether `folder` was where agents and people put work trees inside a checkout, such as
    /// `.worktrees/NAME`.
    fn is_kept_for_work_trees(&mut self, folder: &Path) -> bool {
        let mut names = folder
            .iter()
            .rev()
            .skip(1)
            .map(|name| name.to_string_lossy());
        let is_named_so = match (names.next().as_deref(), names.next()) {
            (Some(".worktrees"), _) => true,
            (Some("worktrees"), Some(above)) => above.starts_with('.'),
            _ => false,
        };
        is_named_so && self.worktree(folder).is_some()
    }

    /// What is checked out here, and what the `branches` of a session have if they are still there.
    fn trees_of(&self, branches: &[String]) -> Result<Vec<Oid>> {
        let mut tips = Vec::from_iter(self.repo.head()?);
        for prefix in ["refs/heads/", "refs/remotes/"] {
            for (name, tip) in self.repo.refs(prefix)? {
                let mut named = branches
                    .iter()
                    .map(String::as_str)
                    .chain(["main", "master"]);
                if named.any(|branch| name.ends_with(&format!("/{branch}"))) && !tips.contains(&tip)
                {
                    tips.push(tip);
                }
            }
        }
        let mut trees = Vec::new();
        for tip in tips {
            trees.extend(self.repo.tree_of(Some(tip))?);
        }
        Ok(trees)
    }

    fn has_lines(&self, trees: &[Oid], path: &RepoPath, lines: &HashSet<Key>) -> Result<bool> {
        for &tree in trees {
            if let Some(entry) = self.repo.entry(tree, path)?
                && let Some(text) = self.repo.text(Some(entry))?
            {
                let found = significant_lines(&text).intersection(lines).count();
                if found * 100 >= lines.len() * LINES_FOUND_PERCENT {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The work tree that holds `path` today, if it is one of this repository.
    fn worktree(&mut self, path: &Path) -> Option<&Repo> {
        let root = Repo::root_above(path)?;
        let common_dir = self.repo.common_dir();
        let opened = self
            .opened
            .entry(root.to_owned())
            .or_insert_with(|| match Repo::open(root) {
                Ok(other) => (other.common_dir() == common_dir).then_some(other),
                Err(error) => {
                    log::warn!(
                        "a folder of a transcript is passed over: {}",
                        error::causes(&error)
                    );
                    None
                }
            });
        opened.as_ref()
    }
}

fn significant_lines(text: &Text) -> HashSet<Key> {
    let keys = text.lines(0..text.len()).map(Key::of);
    keys.filter(|key| key.is_significant()).collect()
}
