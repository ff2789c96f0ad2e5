//! Decides when to look at transcripts.
//!
//! The system can say when a file changes. But notifications can be lost, and some file systems
//! send none. So the known files, and less often the folders, are also looked at by the clock.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// How often every known file is looked at.
const POLL_FILES: Duration = Duration::from_secs(1);
/// How often the folders are listed, while the system watches all of them.
const LIST_WATCHED: Duration = Duration::from_secs(15);
/// How often the folders are listed, while it does not.
const LIST_UNWATCHED: Duration = Duration::from_secs(2);

/// How much to look at. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Look {
    /// The files that the system says have changed.
    ChangedFiles,
    /// Every known file.
    AllFiles,
    /// The folders, for new files.
    Folders,
}

/// The system's watch on the folders of transcripts, and the times of the last looks.
pub(super) struct Lookout {
    watcher: Option<RecommendedWatcher>,
    /// The folders that do not exist yet, or that the system will not watch.
    unwatched: Vec<PathBuf>,
    last_poll: Instant,
    last_listing: Instant,
}

impl Lookout {
    /// Makes a lookout that goes by the clock alone.
    pub(super) fn new() -> Self {
        Lookout {
            watcher: None,
            unwatched: Vec::new(),
            last_poll: Instant::now(),
            last_listing: Instant::now(),
        }
    }

    /// Has the system call `deliver`, on another thread, with the files that change in `folders`.
    pub(super) fn subscribe(
        &mut self,
        folders: Vec<PathBuf>,
        deliver: impl Fn(Vec<PathBuf>) + Send + 'static,
    ) {
        let watcher =
            notify::recommended_watcher(move |event: notify::Result<Event>| match event {
                // Our own reads cause these.
                Ok(event) if matches!(event.kind, EventKind::Access(_)) => {}
                Ok(event) => deliver(event.paths),
                Err(error) => log::debug!("a notification is lost: {error}"),
            });
        match watcher {
            Ok(watcher) => self.watcher = Some(watcher),
            Err(error) => log::warn!("transcripts are polled, since none can be watched: {error}"),
        }
        self.unwatched = folders;
    }

    /// Returns how much to look at now: what is `needed`, or more if that is due.
    pub(super) fn next_look(&mut self, needed: Look) -> Look {
        // What was written to a folder before its watch began has caused no notification.
        let has_new_watch = self.watch_new_folders();
        let due = if has_new_watch || self.last_listing.elapsed() > self.listing_interval() {
            Look::Folders
        } else if self.last_poll.elapsed() > POLL_FILES {
            Look::AllFiles
        } else {
            Look::ChangedFiles
        };
        let look = needed.max(due);
        if look >= Look::AllFiles {
            self.last_poll = Instant::now();
        }
        look
    }

    /// Takes note that the folders have just been listed.
    pub(super) fn mark_listed(&mut self) {
        self.last_listing = Instant::now();
    }

    /// Starts to watch the folders that exist by now, and returns whether there were any.
    fn watch_new_folders(&mut self) -> bool {
        let Some(watcher) = &mut self.watcher else {
            return false;
        };
        let mut has_new_watch = false;
        for folder in std::mem::take(&mut self.unwatched) {
            if folder.is_dir() {
                match watcher.watch(&folder, RecursiveMode::Recursive) {
                    Ok(()) => {
                        has_new_watch = true;
                        continue;
                    }
                    Err(error) => log::debug!("cannot watch {}: {error}", folder.display()),
                }
            }
            self.unwatched.push(folder);
        }
        has_new_watch
    }

    fn listing_interval(&self) -> Duration {
        if self.watcher.is_none() || self.unwatched.iter().any(|folder| folder.is_dir()) {
            LIST_UNWATCHED
        } else {
            LIST_WATCHED
        }
    }
}
