//! The work trees of a repository.
//!
//! The *main* one has the common git dir as its `.git`, and its name is empty. A *linked* one is
//! named by its folder in `.git/worktrees`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Repo;
use crate::base::error::or_warn;
use crate::base::files;

impl Repo {
    /// The name of this work tree.
    pub fn worktree_name(&self) -> String {
        match self.git_dir.file_name() {
            Some(name) if self.git_dir != self.common_dir => name.to_string_lossy().into_owned(),
            _ => String::new(),
        }
    }

    /// The names of the work trees that still exist.
    pub fn worktree_names(&self) -> Vec<String> {
        let mut names = self.linked_names();
        names.insert(0, String::new());
        names.retain(|name| self.worktree_root(name).is_some());
        names
    }

    /// The root of the work tree called `name`, unless that has been removed.
    pub fn worktree_root(&self, name: &str) -> Option<PathBuf> {
        if name == self.worktree_name() {
            return self.root.clone();
        }
        if name.is_empty() {
            return self.common_dir.parent().map(Path::to_owned);
        }
        self.linked_root(name).filter(|root| root.exists())
    }

    /// The roots of all work trees that git knows of, whether they still exist or not. This one may
    /// be there twice.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let mut roots = Vec::new();
        for name in self.linked_names() {
            if let Some(root) = self.linked_root(&name) {
                roots.push(files::resolve(&root));
            }
        }
        if self.common_dir.ends_with(".git")
            && let Some(main) = self.common_dir.parent()
        {
            roots.push(main.to_owned());
        }
        roots.extend(self.root.clone());
        roots
    }

    fn linked_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for entry in files::list(&self.common_dir.join("worktrees")) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
        names
    }

    /// Where git says that the linked work tree `name` is, if it knows one.
    fn linked_root(&self, name: &str) -> Option<PathBuf> {
        let consequence = format!("work tree {name} is taken for removed");
        or_warn(self.read_linked_root(name), &consequence)?
    }

    fn read_linked_root(&self, name: &str) -> Result<Option<PathBuf>> {
        match self.inner.worktree_proxy_by_id(name.as_bytes().as_bstr())? {
            Some(linked) => Ok(Some(linked.base()?)),
            None => Ok(None),
        }
    }
}
