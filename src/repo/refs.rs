//! Reads and moves refs, and reads git's state files.
//!
//! gix opens a repository that keeps its refs in a reftable, and then reads and writes files that
//! git ignores. So every function here asks git in such a repository, as does
//! [`swap`](super::swap), and no other module touches refs.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use gix::refs::{FullName, Target};

use super::{Oid, Repo};

impl Repo {
    /// The commit that is checked out, unless the branch has none yet.
    pub fn head(&self) -> Result<Option<Oid>> {
        self.resolve("HEAD")
    }

    /// The name of the branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        let head = self.state_file("HEAD").filter(|_| !self.has_reftable())?;
        Some(
            head.trim()
                .strip_prefix(b"ref: refs/heads/")?
                .to_str_lossy()
                .into_owned(),
        )
    }

    /// The tip of the default branch of `remote`, or else of our own.
    pub fn default_branch(&self, remote: Option<&str>) -> Option<Oid> {
        let tracked = ["HEAD", "main", "master"]
            .map(|name| format!("refs/remotes/{}/{name}", remote.unwrap_or("origin")));
        let own = ["main", "master"].map(|name| format!("refs/heads/{name}"));
        tracked
            .into_iter()
            .chain(own)
            .find_map(|name| self.resolve(&name).ok()?)
    }

    /// The object that a full ref name points to.
    pub fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        if self.has_reftable() {
            return Ok(self
                .git(["rev-parse", "--quiet", "--verify", name])
                .output()
                .ok()
                .and_then(Oid::parse));
        }
        let mut name: FullName = name.try_into()?;
        for _ in 0..5 {
            match self
                .target(&name)
                .with_context(|| format!("cannot read {name}"))?
            {
                Some(Target::Symbolic(next)) => name = next,
                Some(Target::Object(id)) => return Ok(Some(Oid(id))),
                None => break,
            }
        }
        Ok(None)
    }

    /// The refs below `prefix`, which ends with a slash. Symbolic and broken ones are left out.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if self.has_reftable() {
            let listed = self
                .git(["for-each-ref", "--format=%(objectname) %(refname)", prefix])
                .output()?;
            let parse = |line: &[u8]| {
                let (id, name) = line.split_once_str(" ")?;
                Some((name.to_str_lossy().into_owned(), Oid::parse(id)?))
            };
            return Ok(listed.lines().filter_map(parse).collect());
        }
        let platform = self.inner.references()?;
        let found = platform.prefixed(prefix)?.flatten();
        Ok(found
            .filter_map(|found| Some((found.name().to_string(), Oid(found.try_id()?.detach()))))
            .collect())
    }

    /// The newest stash, or the one that a rebase or a merge made for itself.
    pub fn stash(&self) -> Option<Oid> {
        let automatic = ["rebase-merge/autostash", "MERGE_AUTOSTASH"]
            .into_iter()
            .find_map(|name| self.state_file(name));
        automatic
            .and_then(Oid::parse)
            .or_else(|| self.resolve("refs/stash").ok()?)
    }

    /// A file in this work tree's git dir, such as `SQUASH_MSG`.
    pub fn state_file(&self, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.git_dir.join(name)).ok()
    }

    /// The commit that an operation under way has noted, such as `CHERRY_PICK_HEAD`.
    pub fn state_head(&self, name: &str) -> Option<Oid> {
        match self.state_file(name) {
            Some(text) => Oid::parse(text.fields().next()?),
            None if self.has_reftable() => self.resolve(name).ok()?,
            None => None,
        }
    }

    /// Whether a rebase has started and not ended.
    pub fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply/rebasing"]
            .iter()
            .any(|name| self.git_dir.join(name).exists())
    }

    /// Drops the reflog of one of our refs, which would keep its old commits from being collected.
    pub fn drop_reflog(&self, name: &str) -> Result<()> {
        if !self.has_reftable() {
            return crate::base::files::remove(&self.common_dir.join("logs").join(name));
        }
        if self.resolve(name)?.is_some() {
            self.git(["reflog", "expire", "--expire=all", name])
                .output()?;
        }
        Ok(())
    }

    /// The address that the user's commits have.
    pub fn user_email(&self) -> String {
        self.user("author", "email").unwrap_or_default()
    }

    /// The user, for commits on our refs. Somebody must sign them even where git has no identity.
    pub(super) fn identity(&self) -> gix::actor::Signature {
        let plain = |part, fallback: &str| {
            self.user("committer", part)
                .unwrap_or(fallback.to_owned())
                .replace(['<', '>', '\n'], "")
        };
        let name = plain("name", "git-agentnote").into();
        let email = plain("email", "agentnote@localhost").into();
        gix::actor::Signature {
            name,
            email,
            time: gix::date::Time::now_utc(),
        }
    }

    /// Left to itself, gix reads the packed refs first, and misses a ref that `git gc` packs just
    /// after that.
    fn target(&self, name: &FullName) -> Result<Option<Target>> {
        let refs = &self.inner.refs;
        Ok(
            match refs
                .try_find_loose(name.as_ref())?
                .filter(|loose| loose.name == *name)
            {
                Some(loose) => Some(loose.target),
                None => refs
                    .try_find(name.as_ref())?
                    .filter(|found| found.name == *name)
                    .map(|found| found.target),
            },
        )
    }

    /// Not through gix, which lists the system's time zones along the way. That takes longer than
    /// writing a note.
    fn user(&self, role: &str, part: &str) -> Option<String> {
        let variable = |name: String| std::env::var(name.to_uppercase()).ok();
        let found = variable(format!("git_{role}_{part}"))
            .or_else(|| self.config(&format!("{role}.{part}")));
        let found = found
            .or_else(|| self.config(&format!("user.{part}")))
            .or_else(|| variable(part.to_owned()).filter(|_| part == "email"));
        found.filter(|value| !value.trim().is_empty())
    }

    pub(super) fn has_reftable(&self) -> bool {
        self.config("extensions.refStorage")
            .is_some_and(|storage| storage != "files")
    }
}
