//! Everything that touches git.
//!
//! Objects, refs, diffs, status and blame go through gix, in this process. `git` is started only
//! for what gix cannot do, and only from [`process`]: the network, writing config, refs in a
//! reftable, objects that a partial clone has not fetched, and the searches of [`history`].
//!
//! A [`Repo`] is opened here, and each file beside this one gives it the methods of one topic, as
//! gix does. Nothing of gix shows outside: callers see an [`Oid`], a [`RepoPath`], a [`Commit`], an
//! [`Entry`] of a tree and a [`Change`] between two.

mod attributes;
mod blame;
mod changes;
mod config;
mod entry;
mod history;
mod id;
mod interrupt;
mod notes;
mod objects;
mod patch;
mod path;
mod process;
mod reflog;
mod refs;
mod remotes;
mod renames;
mod revisions;
mod scout;
mod settings;
mod shortcuts;
mod status;
mod swap;
mod threads;
mod through;
mod walker;
mod worktrees;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use self::attributes::{Attributes, Patterns};
pub use self::blame::{Blamed, Blamer, Lines};
pub use self::changes::Change;
pub use self::entry::Entry;
pub use self::history::Sought;
pub use self::id::Oid;
pub use self::interrupt::Interrupt;
pub use self::notes::{Integrity, NotesTree};
pub use self::objects::{Commit, RFC_3339};
#[cfg(any(test, feature = "fuzzing"))]
pub use self::patch::PatchReader;
pub use self::patch::{DiffLine, FileDiff, Side};
pub use self::path::RepoPath;
pub use self::process::Git;
pub use self::reflog::{Action, Bookmark, LogEntry, RebaseStep};
pub use self::remotes::Address;
pub use self::renames::pair_similar;
pub use self::revisions::Revisions;
pub use self::settings::{Setting, Settings};
pub use self::shortcuts::Shortcuts;
pub use self::status::Stat;
use crate::base::error::{hint, or_warn};
use crate::base::{files, platform};

/// One work tree of a repository, or a bare repository.
pub struct Repo {
    inner: gix::Repository,
    root: Option<PathBuf>,
    git_dir: PathBuf,
    common_dir: PathBuf,
    shallow: OnceCell<Vec<Oid>>,
    mailmap: Option<Arc<gix::mailmap::Snapshot>>,
    interrupt: Interrupt,
}

impl Repo {
    /// Opens the repository that git would use here, honouring `GIT_DIR` and `GIT_INDEX_FILE`.
    pub fn from_environment() -> Result<Self> {
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
            std::env::current_dir().context("cannot find the current folder")?,
            Default::default(),
            |options, _| with_gits_rules(options),
        );
        let inner = found.context("cannot open a git repository here");
        Self::new(inner.context(hint(
            "run this inside a repository that `git status` accepts, or give `-C DIR`",
        ))?)
    }

    /// Returns the root of the work tree that holds `path`, which must have no symlinks in it.
    /// Opens nothing.
    pub fn root_above(path: &Path) -> Option<&Path> {
        let mut outside_git_dir = path
            .ancestors()
            .take_while(|folder| !folder.ends_with(".git"));
        // As for git, a `.git` folder with no `HEAD` is no repository.
        outside_git_dir
            .find(|folder| folder.join(".git/HEAD").exists() || folder.join(".git").is_file())
    }

    /// Opens the repository whose work tree is at `root`.
    pub fn open(root: &Path) -> Result<Self> {
        Self::open_with(root, Default::default())
    }

    /// The same, for a program that stays running. Each thread keeps only a few unpacked objects,
    /// which costs a blame next to no time.
    pub fn open_with_little_memory(root: &Path) -> Result<Self> {
        let options = gix::open::Options::default();
        Self::open_with(
            root,
            options.config_overrides(["core.deltaBaseCacheLimit=4m"]),
        )
    }

    fn open_with(root: &Path, options: gix::open::Options) -> Result<Self> {
        let options = with_gits_rules(options).open_path_as_is(true);
        let inner = gix::ThreadSafeRepository::open_opts(root.join(".git"), options);
        Self::new(
            inner.with_context(|| format!("cannot open the repository at {}", root.display()))?,
        )
    }

    fn new(inner: gix::ThreadSafeRepository) -> Result<Self> {
        let inner = inner.to_thread_local();
        let git_dir = platform::canonicalize(inner.git_dir())?;
        let common_dir = if inner.common_dir() == inner.git_dir() {
            git_dir.clone()
        } else {
            files::resolve(inner.common_dir())
        };
        Ok(Repo {
            root: inner.workdir().map(files::resolve),
            git_dir,
            common_dir,
            inner,
            shallow: OnceCell::new(),
            mailmap: None,
            interrupt: Interrupt::default(),
        })
    }

    /// Keeps decoded objects in memory, for commands that walk history.
    pub fn with_cache(mut self) -> Self {
        self.inner.object_cache_size_if_unset(16 << 20);
        self
    }

    /// Gives commits' authors the names that `.mailmap` does. Their addresses stay, since those are
    /// compared.
    pub fn with_mailmap(mut self) -> Self {
        self.mailmap = Some(Arc::new(self.inner.open_mailmap()));
        self
    }

    /// Lets `interrupt` end a blame.
    pub fn with_interrupt(mut self, interrupt: Interrupt) -> Self {
        self.interrupt = interrupt;
        self
    }

    /// The root of the work tree, unless the repository is bare.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The root of the work tree.
    pub fn require_root(&self) -> Result<&Path> {
        self.root()
            .context("this repository has no work tree")
            .context(hint("run this in one of its work trees"))
    }

    /// The git dir of this work tree alone.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The git dir that all work trees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// A file at the root of the work tree or, where there is none, of `HEAD`.
    pub fn root_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if let Some(root) = self.root() {
            return files::read(&root.join(name));
        }
        match self.head()? {
            Some(head) => self.committed_file(head, name),
            None => Ok(None),
        }
    }

    /// A file in `commit`.
    pub fn committed_file(&self, commit: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        match self.entry(self.commit(commit)?.tree, &path.into())? {
            Some(entry) => Ok(Some(self.blob(entry.id)?)),
            None => Ok(None),
        }
    }
}

/// Refuses a repository that git would refuse, and honours `git -c`. gix does neither by itself.
fn with_gits_rules(options: gix::open::Options) -> gix::open::Options {
    options
        .bail_if_untrusted(true)
        .cli_overrides(settings_given_to_git())
}

/// Each `key=value` of `git -c`, which git hands to its children in a variable.
fn settings_given_to_git() -> Vec<String> {
    let Ok(given) = std::env::var("GIT_CONFIG_PARAMETERS") else {
        return Vec::new();
    };
    // Git quotes each key and each value. A key that was given no value has a bare `=`.
    let given = format!("{given} ").replace("'= ", "'=true ");
    or_warn(shell_words::split(&given), "`git -c` is not honoured").unwrap_or_default()
}
