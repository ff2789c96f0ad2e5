//! Everything that touches git.
//!
//! Objects, refs, diffs, status and blame go through gix, in this process. `git` is started only
//! for what gix cannot do, and only from [`process`]: the network, writing config, refs in a
//! reftable, objects that a partial clone has not fetched, and the searches of [`history`].

mod attributes;
mod blame;
mod changes;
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
mod status;
mod swap;
mod threads;
mod through;
mod walker;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};

pub use self::attributes::{Attributes, Patterns};
pub use self::blame::{Blamed, Blamer, Lines};
pub use self::changes::Change;
pub use self::entry::Entry;
pub use self::history::Sought;
pub use self::id::Oid;
pub use self::interrupt::Interrupt;
pub use self::notes::NotesTree;
pub use self::objects::{Commit, RFC_3339};
pub use self::patch::{DiffLine, FileDiff, PatchReader, Side};
pub use self::path::RepoPath;
pub use self::process::Git;
pub use self::reflog::{Action, Bookmark, LogEntry, RebaseStep};
pub use self::remotes::Address;
pub use self::renames::pair_similar;
pub use self::revisions::Revisions;
pub use self::settings::{Setting, Settings};
pub use self::status::Stat;
use crate::base::error::hint;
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

    /// The roots of all its work trees.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let linked = self
            .inner
            .worktrees()
            .into_iter()
            .flatten()
            .filter_map(|tree| tree.base().ok());
        let main = self
            .common_dir
            .parent()
            .filter(|_| self.common_dir.ends_with(".git"));
        linked
            .map(|root| files::resolve(&root))
            .chain(main.into_iter().chain(self.root()).map(Path::to_owned))
            .collect()
    }

    /// The root of the work tree called `name`, unless that has been removed.
    pub fn worktree_root(&self, name: &str) -> Option<PathBuf> {
        if name == self.worktree_name() {
            return self.root.clone();
        }
        if name.is_empty() {
            return self.common_dir.parent().map(Path::to_owned);
        }
        match self.linked_root(name) {
            Ok(root) => root.filter(|root| root.exists()),
            Err(error) => {
                log::warn!(
                    "work tree {name} is taken for removed: {}",
                    crate::base::error::causes(&error)
                );
                None
            }
        }
    }

    /// Where git says that the linked work tree `name` is, if it knows one.
    fn linked_root(&self, name: &str) -> Result<Option<PathBuf>> {
        match self.inner.worktree_proxy_by_id(name.as_bytes().as_bstr())? {
            Some(linked) => Ok(Some(linked.base()?)),
            None => Ok(None),
        }
    }

    /// The names of its work trees that still exist.
    pub fn worktree_names(&self) -> Vec<String> {
        let mut names = vec![String::new()];
        for entry in files::list(&self.common_dir.join("worktrees")) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| self.worktree_root(name).is_some());
        names
    }

    /// The name of a linked work tree. That of the main one is empty.
    pub fn worktree_name(&self) -> String {
        let linked = self
            .git_dir
            .file_name()
            .filter(|_| self.git_dir != self.common_dir);
        linked
            .map(|name| name.to_string_lossy().into_owned())
            .unwrap_or_default()
    }

    /// Where git looks for hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let configured = self
            .inner
            .config_snapshot()
            .trusted_path("core.hooksPath")?;
        Ok(
            match configured.filter(|path| !path.as_os_str().is_empty()) {
                Some(path) => self.root().unwrap_or(&self.git_dir).join(path),
                None => self.common_dir.join("hooks"),
            },
        )
    }

    /// Every value of a config key, the one that counts last. A key with no `=` reads as `true`.
    pub fn config_values(&self, key: &str) -> Vec<BString> {
        let config = self.inner.config_snapshot();
        let mut values = config.plumbing().strings(key).unwrap_or_default();
        if values.last().is_none_or(|value| value.is_empty()) && config.boolean(key) == Some(true) {
            values.push("true".into());
        }
        values
    }

    /// The value of a config key.
    pub fn config(&self, key: &str) -> Option<String> {
        self.inner
            .config_snapshot()
            .string(key)
            .map(|value| value.to_string())
    }

    /// The value of a boolean config key.
    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.inner.config_snapshot().boolean(key)
    }

    /// The contents of the file that a config key names.
    pub fn config_file(&self, key: &str) -> Vec<Vec<u8>> {
        let paths = self.config_values(key).into_iter().filter_map(|value| {
            let path = value
                .strip_prefix(b":(optional)")
                .unwrap_or(&value)
                .as_bstr()
                .to_owned();
            self.inner
                .interpolate_path(gix::config::Path::from(path))
                .ok()
        });
        paths
            .filter_map(|path| std::fs::read(self.root().unwrap_or(&self.git_dir).join(path)).ok())
            .collect()
    }

    /// The full name of every key in git config.
    pub fn config_keys(&self) -> Vec<String> {
        let config = self.inner.config_snapshot();
        let mut keys = Vec::new();
        for section in config.plumbing().sections() {
            let header = section.header();
            let prefix = match header.subsection_name() {
                Some(subsection) => format!("{}.{subsection}", header.name()),
                None => header.name().to_string(),
            };
            for name in section.value_names() {
                keys.push(format!("{prefix}.{name}"));
            }
        }
        keys
    }

    /// Where a remote is on the web, as the origin and the path of its URL, if it names a host.
    pub fn remote_site(&self, remote: &str) -> Option<(String, String)> {
        let url = gix::url::parse(
            self.config(&format!("remote.{remote}.url"))?
                .as_bytes()
                .as_bstr(),
        )
        .ok()?;
        let port = url.port.map(|port| format!(":{port}")).unwrap_or_default();
        let origin = match url.scheme {
            gix::url::Scheme::Http => format!("http://{}{port}", url.host()?),
            gix::url::Scheme::Https => format!("https://{}{port}", url.host()?),
            _ => format!("https://{}", url.host()?.trim_start_matches("ssh.")),
        };
        Some((
            origin,
            url.path
                .to_string()
                .trim_matches('/')
                .trim_end_matches(".git")
                .to_owned(),
        ))
    }

    /// A file at the root of the work tree or, where there is none, of `HEAD`.
    pub fn root_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if let Some(root) = self.root() {
            return files::read(&root.join(name));
        }
        self.head()?
            .map_or(Ok(None), |head| self.committed_file(head, name))
    }

    /// A file in `commit`.
    pub fn committed_file(&self, commit: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        self.entry(self.commit(commit)?.tree, &path.into())?
            .map(|entry| self.blob(entry.id))
            .transpose()
    }
}

/// Refuses a repository that git would refuse, and honours `git -c`. gix does neither by itself.
fn with_gits_rules(options: gix::open::Options) -> gix::open::Options {
    // Git quotes each key and each value. A key that was given no value has a bare `=`.
    let given = std::env::var("GIT_CONFIG_PARAMETERS")
        .map(|given| format!("{given} ").replace("'= ", "'=true "));
    let settings = shell_words::split(&given.unwrap_or_default()).unwrap_or_default();
    options.bail_if_untrusted(true).cli_overrides(settings)
}
