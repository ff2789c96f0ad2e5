//! Reads and moves refs, and reads git's state files.
//!
//! gix opens a repository that keeps its refs in a reftable, and then reads and writes files that
//! git ignores. So every function here asks git in such a repository, as does
//! [`swap`](super::swap), and no other module touches refs.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix::refs::{FullName, Target};

use super::{Oid, Repo};
use crate::base::error::or_warn;
use crate::base::files;

/// How many symbolic refs git follows in a row.
const MAX_SYMBOLIC_REFS: usize = 5;

impl Repo {
    /// The commit that is checked out, unless the branch has none yet.
    pub fn head(&self) -> Result<Option<Oid>> {
        self.resolve("HEAD")
    }

    /// The name of the branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        // With a reftable the file is there, and names a branch that is not.
        if self.has_reftable() {
            return None;
        }
        let head = self.state_file("HEAD")?;
        let name = head.trim().strip_prefix(b"ref: refs/heads/")?;
        Some(name.to_str_lossy().into_owned())
    }

    /// The tip of the default branch of `remote`, or else of our own.
    pub fn default_branch(&self, remote: Option<&str>) -> Option<Oid> {
        let remote = remote.unwrap_or("origin");
        let names = [
            &format!("refs/remotes/{remote}/HEAD"),
            &format!("refs/remotes/{remote}/main"),
            &format!("refs/remotes/{remote}/master"),
            "refs/heads/main",
            "refs/heads/master",
        ];
        names
            .into_iter()
            .find_map(|name| self.resolve_or_warn(name))
    }

    /// The object that a full ref name points to.
    pub fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        if self.has_reftable() {
            // Git fails, and prints nothing, for a ref that does not exist.
            let ended = self.git(["rev-parse", "--quiet", "--verify", name]).run()?;
            return Ok(Oid::parse(ended.output));
        }
        let mut name: FullName = name.try_into()?;
        for _ in 0..MAX_SYMBOLIC_REFS {
            let target = self.target(&name);
            match target.with_context(|| format!("cannot read {name}"))? {
                Some(Target::Symbolic(next)) => name = next,
                Some(Target::Object(id)) => return Ok(Some(Oid(id))),
                None => break,
            }
        }
        Ok(None)
    }

    fn resolve_or_warn(&self, name: &str) -> Option<Oid> {
        or_warn(self.resolve(name), "a ref is taken for absent")?
    }

    /// The refs below `prefix`, which ends with a slash. Symbolic and broken ones are left out.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if self.has_reftable() {
            return self.refs_from_git(prefix);
        }
        let mut refs = Vec::new();
        for found in self.inner.references()?.prefixed(prefix)? {
            match found {
                Ok(found) => {
                    if let Some(id) = found.try_id() {
                        refs.push((found.name().to_string(), Oid(id.detach())));
                    }
                }
                Err(error) => log::warn!("a ref below {prefix} is left out: {error}"),
            }
        }
        Ok(refs)
    }

    fn refs_from_git(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let list = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]);
        let mut refs = Vec::new();
        for line in list.output()?.lines() {
            if let Some((hex, name)) = line.split_once_str(" ")
                && let Some(id) = Oid::parse(hex)
            {
                refs.push((name.to_str_lossy().into_owned(), id));
            }
        }
        Ok(refs)
    }

    /// The stash that a rebase or a merge has made for itself, or else the newest.
    pub fn stash(&self) -> Option<Oid> {
        for name in ["rebase-merge/autostash", "MERGE_AUTOSTASH"] {
            if let Some(automatic) = self.state_file(name).and_then(Oid::parse) {
                return Some(automatic);
            }
        }
        self.resolve_or_warn("refs/stash")
    }

    /// A file in this work tree's git dir, such as `SQUASH_MSG`.
    pub fn state_file(&self, name: &str) -> Option<Vec<u8>> {
        let read = files::read(&self.git_dir.join(name));
        or_warn(read, "a state file is taken for absent")?
    }

    /// The commit that an operation under way has noted, such as `CHERRY_PICK_HEAD`.
    pub fn state_head(&self, name: &str) -> Option<Oid> {
        match self.state_file(name) {
            Some(text) => Oid::parse(text.fields().next()?),
            None if self.has_reftable() => self.resolve_or_warn(name),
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
            return files::remove(&self.common_dir.join("logs").join(name));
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
        let name = self.user("committer", "name");
        let email = self.user("committer", "email");
        gix::actor::Signature {
            name: for_signature(name.as_deref().unwrap_or("git-agentnote")),
            email: for_signature(email.as_deref().unwrap_or("agentnote@localhost")),
            time: gix::date::Time::now_utc(),
        }
    }

    /// What the ref called exactly `name` holds.
    ///
    /// Left to itself, gix reads the packed refs first, and misses a ref that `git gc` packs just
    /// after that. It also takes `name` for a short one, and may find another ref by it.
    fn target(&self, name: &FullName) -> Result<Option<Target>> {
        let refs = &self.inner.refs;
        if let Some(loose) = refs.try_find_loose(name.as_ref())?
            && loose.name == *name
        {
            return Ok(Some(loose.target));
        }
        match refs.try_find(name.as_ref())? {
            Some(found) if found.name == *name => Ok(Some(found.target)),
            _ => Ok(None),
        }
    }

    /// The `part`, `name` or `email`, of the user in a `role`, `author` or `committer`.
    ///
    /// Not through gix, which lists the system's time zones along the way. That takes longer than
    /// writing a note.
    fn user(&self, role: &str, part: &str) -> Option<String> {
        let mut value = variable(&format!("GIT_{role}_{part}").to_uppercase())
            .or_else(|| self.config(&format!("{role}.{part}")))
            .or_else(|| self.config(&format!("user.{part}")));
        if value.is_none() && part == "email" {
            value = variable("EMAIL");
        }
        value.filter(|value| !value.trim().is_empty())
    }

    pub(super) fn has_reftable(&self) -> bool {
        self.config("extensions.refStorage")
            .is_some_and(|storage| storage != "files")
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().into_owned())
}

/// `text` without the characters that would end its field in a signature.
fn for_signature(text: &str) -> bstr::BString {
    text.replace(['<', '>', '\n'], "").into()
}
