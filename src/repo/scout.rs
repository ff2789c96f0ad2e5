//! Goes through the history of one file ahead of a blame.
//!
//! A blame of one line spends about a third of its time on each of finding the commits that change
//! the file, unpacking its versions, and comparing them. A scout does the first two, each on a
//! thread. It guesses that the line is in each first parent, and is of no use from where it is not.

use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::{Context, Result};

use super::walker::{Descent, Node, Walker};
use super::{Interrupt, Oid, Repo, RepoPath};
use crate::attribution::Text;
use crate::base::error;

/// How many stretches each thread gets ahead. That much work is wasted when the blame ends.
const AHEAD: usize = 4;

/// Commits in a row that have one version of the file.
pub(super) struct Stretch {
    /// The last of them. No parent of it is known to have that version.
    pub oldest: Oid,
    pub node: Node,
    pub descent: Descent,
    /// Where the next stretch starts, if the scout goes on.
    next: Option<Oid>,
}

/// The threads, which end when this is dropped.
pub(super) struct Scout {
    path: RepoPath,
    /// The newest commit of the next stretch, if there is one.
    next: Option<Oid>,
    stretches: Receiver<(Stretch, Text)>,
    dismissed: Interrupt,
}

impl Scout {
    /// Starts at `commit`, which has a file at `path`, unless there is no core or thread for it.
    pub(super) fn start(repo: &Repo, commit: Oid, path: &RepoPath) -> Option<Self> {
        if !std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
            return None;
        }
        let (found, to_read) = mpsc::sync_channel(AHEAD);
        let (read, stretches) = mpsc::sync_channel(AHEAD);
        let route = Route {
            path: path.clone(),
            dismissed: Interrupt::default(),
        };
        let scout = Scout {
            path: path.clone(),
            next: Some(commit),
            stretches,
            dismissed: route.dismissed.clone(),
        };
        spawn(repo, move |repo| route.find_stretches(repo, commit, &found));
        spawn(repo, move |repo| read_versions(repo, to_read, &read));
        Some(scout)
    }

    /// Whether its next stretch starts with the file at `path` in `commit`.
    pub(super) fn is_at(&self, commit: Oid, path: &RepoPath) -> bool {
        self.next == Some(commit) && self.path == *path
    }

    /// Waits for the stretch that starts there, with the file's text, if that is its next.
    pub(super) fn stretch_from(&mut self, commit: Oid, path: &RepoPath) -> Option<(Stretch, Text)> {
        if !self.is_at(commit, path) {
            return None;
        }
        self.next = None;
        // A thread that has ended early has logged why.
        let (stretch, text) = self.stretches.recv().ok()?;
        self.next = stretch.next;
        Some((stretch, text))
    }
}

impl Drop for Scout {
    fn drop(&mut self) {
        self.dismissed.set();
    }
}

/// Runs `work` on a thread. If that fails, the blame goes on alone, and meets the error itself if
/// it matters.
fn spawn(repo: &Repo, work: impl FnOnce(&Repo) -> Result<()> + Send + 'static) {
    let copy = repo.copier();
    let started = std::thread::Builder::new().spawn(move || {
        if let Err(error) = work(&copy()) {
            log::debug!("a scout has stopped: {}", error::causes(&error));
        }
    });
    if let Err(error) = started {
        log::debug!("a scout cannot start: {error}");
    }
}

/// What the thread that walks must know.
struct Route {
    path: RepoPath,
    dismissed: Interrupt,
}

impl Route {
    fn find_stretches(&self, repo: &Repo, start: Oid, found: &SyncSender<Stretch>) -> Result<()> {
        let mut walker = Walker::new(repo);
        let mut next = Some(start);
        while let Some(newest) = next {
            let node = walker.node(newest)?;
            let descent = walker.descend(node.tree, &self.path, &[])?;
            let mut stretch = Stretch {
                oldest: newest,
                node,
                descent: descent.context("the file is gone")?,
                next: None,
            };
            while self.lengthen(&mut walker, &mut stretch)? {
                if self.dismissed.is_set() || repo.interrupt.is_set() {
                    return Ok(());
                }
            }
            next = stretch.next;
            if found.send(stretch).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Adds to `stretch` the first parent of its oldest commit that has the same version, as blame
    /// would go there. Returns whether there is one.
    fn lengthen(&self, walker: &mut Walker<'_>, stretch: &mut Stretch) -> Result<bool> {
        for parent in stretch.node.parents.clone() {
            let node = walker.node(parent)?;
            let Some(descent) = walker.descend(node.tree, &self.path, &stretch.descent)? else {
                // The file may have been renamed, which only the blame finds out.
                return Ok(false);
            };
            if descent.last() == stretch.descent.last() {
                stretch.oldest = parent;
                stretch.node = node;
                stretch.descent = descent;
                return Ok(true);
            }
        }
        stretch.next = stretch.node.parents.first().copied();
        Ok(false)
    }
}

fn read_versions(
    repo: &Repo,
    stretches: Receiver<Stretch>,
    read: &SyncSender<(Stretch, Text)>,
) -> Result<()> {
    for stretch in stretches {
        let blob = stretch.descent.last().context("a file has no blob")?;
        let text = Text::new(repo.blob(*blob)?);
        if read.send((stretch, text)).is_err() {
            break;
        }
    }
    Ok(())
}
