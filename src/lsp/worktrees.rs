//! The work trees that have open files, and whether their answers have grown old.
//!
//! A [`Stamp`] says that, and is read before each answer. The system's reports of changed files
//! only say when to read it unasked, so where those fail, hovers are still right.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::lookup::Place;
use crate::base::error;
use crate::capture::{JournalsStamp, Store};
use crate::claims::Ledger;
use crate::repo::{Oid, Repo, Stat};

/// Which answers have grown old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outdated {
    None,
    /// Those that come from the journals.
    Uncommitted,
    All,
}

/// All that answers depend on besides the buffer, in a form that is quick to read.
struct Stamp {
    history: History,
    evidence: WaitingWork,
}

/// The commits and the notes.
#[derive(PartialEq, Eq)]
struct History {
    head: Option<Oid>,
    merging: Option<Oid>,
    notes: Vec<(String, Oid)>,
    /// The edges of a shallow clone, which a fetch may move.
    shallow: Option<Stat>,
}

/// What waits for a commit.
#[derive(PartialEq, Eq)]
struct WaitingWork {
    journals: JournalsStamp,
    ledger: Option<Stat>,
}

impl Stamp {
    fn of(repo: &Repo) -> Result<Self> {
        let store = Store::of(repo);
        let evidence = WaitingWork {
            journals: store.journals().stamp(),
            ledger: stat(&Ledger::file(&store)),
        };
        let history = History {
            head: repo.head()?,
            merging: repo.state_head("MERGE_HEAD"),
            notes: repo.refs("refs/notes/")?,
            shallow: stat(&repo.common_dir().join("shallow")),
        };
        Ok(Stamp { history, evidence })
    }
}

/// The size and time of `file`, if there is one to look at.
pub(super) fn stat(file: &Path) -> Option<Stat> {
    let metadata = std::fs::metadata(file).ok()?;
    Some(Stat::of(&metadata))
}

struct Worktree {
    /// It reads only refs, and so holds no objects in memory.
    repo: Repo,
    stamp: Stamp,
}

impl Worktree {
    /// The folders in which a change may change the stamp.
    fn folders(&self) -> Vec<(PathBuf, RecursiveMode)> {
        let store = Store::of(&self.repo);
        let mut folders = vec![
            (store.path(""), RecursiveMode::NonRecursive),
            (store.path("journals"), RecursiveMode::NonRecursive),
        ];
        for git_dir in BTreeSet::from([self.repo.git_dir(), self.repo.common_dir()]) {
            folders.push((git_dir.to_owned(), RecursiveMode::NonRecursive));
            for refs in ["refs/heads", "refs/notes", "reftable"] {
                folders.push((git_dir.join(refs), RecursiveMode::Recursive));
            }
            // The first note makes `refs/notes`.
            folders.push((git_dir.join("refs"), RecursiveMode::NonRecursive));
        }
        folders
    }
}

/// The work trees, by their roots.
pub(super) struct Worktrees {
    open: HashMap<PathBuf, Worktree>,
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
}

impl Worktrees {
    /// Starts with none. `on_change` is called, on another thread, when a stamp may have changed.
    pub(super) fn new(on_change: impl Fn() + Send + 'static) -> Self {
        let handler = move |event: notify::Result<notify::Event>| {
            if let Err(error) = event {
                log::warn!("a change to a repository may have been missed: {error}");
            }
            on_change();
        };
        // Reading a stamp opens files, which must not count as a change.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = match RecommendedWatcher::new(handler, config) {
            Ok(watcher) => Some(watcher),
            Err(error) => {
                log::warn!("labels follow a repository only when they are asked for: {error}");
                None
            }
        };
        Worktrees {
            open: HashMap::default(),
            watcher,
            watched: BTreeSet::new(),
        }
    }

    /// Finds the work tree of `file`, which has no symlinks in it, and follows it from now on.
    pub(super) fn place_of(&mut self, file: &Path) -> Result<Option<Place>> {
        let Some(root) = Repo::root_above(file) else {
            return Ok(None);
        };
        if !self.open.contains_key(root) {
            let repo = Repo::open(root)?;
            let stamp = Stamp::of(&repo)?;
            self.open.insert(root.to_owned(), Worktree { repo, stamp });
            self.watch();
        }
        let path = self.open[root].repo.relative(file);
        Ok(path.map(|path| Place {
            root: root.to_owned(),
            path,
        }))
    }

    /// The roots of all.
    pub(super) fn roots(&self) -> Vec<PathBuf> {
        self.open.keys().cloned().collect()
    }

    /// Says which answers for the work tree at `root` have grown old since the last call.
    pub(super) fn outdated(&mut self, root: &Path) -> Result<Outdated> {
        let Some(worktree) = self.open.get_mut(root) else {
            return Ok(Outdated::None);
        };
        let stamp = Stamp::of(&worktree.repo)
            .with_context(|| format!("cannot read the repository at {}", root.display()))?;
        let outdated = if stamp.history != worktree.stamp.history {
            Outdated::All
        } else if stamp.evidence != worktree.stamp.evidence {
            Outdated::Uncommitted
        } else {
            Outdated::None
        };
        worktree.stamp = stamp;
        Ok(outdated)
    }

    /// Lets go of the work trees for whose root `is_needed` does not hold.
    pub(super) fn retain(&mut self, is_needed: impl Fn(&Path) -> bool) {
        self.open.retain(|root, _| is_needed(root));
        self.watch();
    }

    /// Watches those folders of the work trees that exist by now, and no others.
    pub(super) fn watch(&mut self) {
        let Some(watcher) = &mut self.watcher else {
            return;
        };
        let mut wanted = BTreeSet::new();
        for (folder, mode) in self.open.values().flat_map(Worktree::folders) {
            let is_new = folder.is_dir() && wanted.insert(folder.clone());
            if is_new
                && !self.watched.contains(&folder)
                && let Err(error) = watcher.watch(&folder, mode)
            {
                let error = anyhow::Error::new(error);
                log::warn!(
                    "{} is not watched: {}",
                    folder.display(),
                    error::causes(&error)
                );
            }
        }
        for folder in self.watched.difference(&wanted) {
            // The watch of a folder that was removed has gone with it.
            if let Err(error) = watcher.unwatch(folder) {
                log::debug!("{} was not watched: {error}", folder.display());
            }
        }
        self.watched = wanted;
    }
}
