//! Revisions as users type them, and walks through history.

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use gix::revision::plumbing::Spec;
use gix::revision::walk::{Info, Sorting};

use super::{Commit, Oid, Repo};
use crate::base::error::hint;

/// The commits that can be reached from some, and not from others.
#[derive(Clone, Debug, Default)]
pub struct Revisions {
    /// Where the walk starts.
    pub tips: Vec<Oid>,
    /// What is left out, with its history.
    pub hidden: Vec<Oid>,
}

impl Revisions {
    /// `hidden..tip`.
    pub fn between(hidden: Option<Oid>, tip: Oid) -> Self {
        Revisions {
            tips: vec![tip],
            hidden: hidden.into_iter().collect(),
        }
    }
}

impl Repo {
    /// The one commit that `rev` names.
    pub fn parse_commit(&self, rev: &str) -> Result<Oid> {
        let Revisions { tips, hidden } = self.parse_revisions(&[rev])?;
        match (&tips[..], &hidden[..]) {
            (&[commit], []) => Ok(commit),
            _ => Err(anyhow!("`{rev}` is a range, and one commit is needed")),
        }
    }

    /// The commits that `revs` name together. None means `HEAD`, which may have no commit yet.
    pub fn parse_revisions(&self, revs: &[impl AsRef<str>]) -> Result<Revisions> {
        let mut all = Revisions::default();
        if revs.is_empty() {
            all.tips.extend(self.head()?);
        }
        for rev in revs.iter().map(AsRef::as_ref) {
            let parsed = if self.has_reftable() {
                self.parse_with_git(rev)
            } else {
                self.parse_with_gix(rev)
            };
            let Revisions { tips, hidden } = parsed
                .map_err(|_| anyhow!("`{rev}` names no commit in this repository"))
                .with_context(|| match self.head() {
                    Ok(None) => hint("this branch has no commits yet"),
                    _ => hint("give a revision that `git log` accepts"),
                })?;
            all.tips.extend(tips);
            all.hidden.extend(hidden);
        }
        Ok(all)
    }

    /// Walks `revisions`, newest first.
    pub fn walk(
        &self,
        revisions: &Revisions,
    ) -> Result<impl Iterator<Item = Result<Oid>> + use<'_>> {
        Ok(self.by_time(revisions)?.map(|found| Ok(Oid(found?.id))))
    }

    /// The newest `limit` commits of `revisions`, oldest first. Whatever the dates say, parents
    /// come before children.
    pub fn list(&self, revisions: &Revisions, limit: usize) -> Result<Vec<Oid>> {
        let mut pending = Vec::new();
        let mut unlisted = foldhash::HashMap::default();
        for found in self.by_time(revisions)?.take(limit) {
            let Info { id, parent_ids, .. } = found?;
            pending.push(id);
            unlisted.insert(id, parent_ids);
        }
        let mut commits = Vec::with_capacity(pending.len());
        while let Some(id) = pending.pop() {
            match unlisted.get_mut(&id).map(|parents| parents.pop()) {
                Some(Some(parent)) => pending.extend([id, parent]),
                Some(None) => commits.extend(unlisted.remove(&id).map(|_| Oid(id))),
                None => {}
            }
        }
        Ok(commits)
    }

    fn by_time(
        &self,
        revisions: &Revisions,
    ) -> Result<impl Iterator<Item = Result<Info<'_>>> + use<'_>> {
        let walk = self.inner.rev_walk(revisions.tips.iter().map(|id| id.0));
        let walk = walk.with_hidden(revisions.hidden.iter().map(|id| id.0));
        let walk = walk
            .sorting(Sorting::ByCommitTime(Default::default()))
            .all()?;
        Ok(walk.map(|found| found.context("cannot walk the history")))
    }

    /// The commits of a range, oldest first. A single revision means that commit, and not its
    /// history.
    pub fn named(&self, revisions: &Revisions) -> Result<Vec<Oid>> {
        if revisions.hidden.is_empty() {
            Ok(revisions.tips.clone())
        } else {
            self.list(revisions, usize::MAX)
        }
    }

    /// The commits that `HEAD`, the branches and the remotes' branches point to.
    pub fn branch_tips(&self) -> Result<Vec<Oid>> {
        let branches = [self.refs("refs/heads/")?, self.refs("refs/remotes/")?].concat();
        Ok(branches
            .into_iter()
            .map(|(_, tip)| tip)
            .chain(self.head()?)
            .collect())
    }

    /// Those of `candidates` that are commits in the history of `tips`.
    pub fn reachable(&self, mut candidates: Vec<Oid>, mut tips: Vec<Oid>) -> Result<Vec<Oid>> {
        let header = |id: &Oid| self.inner.try_find_header(id.0).ok().flatten();
        let is_commit = |id: &Oid| header(id).is_some_and(|header| header.kind().is_commit());
        candidates.retain(is_commit);
        tips.retain(is_commit);
        if candidates.is_empty() || tips.is_empty() {
            return Ok(Vec::new());
        }
        // The walk goes back no further than the oldest candidate.
        let beyond = self
            .walk(&Revisions {
                tips: candidates.clone(),
                hidden: tips,
            })?
            .collect::<Result<foldhash::HashSet<_>>>()?;
        candidates.retain(|id| !beyond.contains(id));
        Ok(candidates)
    }

    /// The tree of `commit`. A branch with no commit has none.
    pub fn tree_of(&self, commit: Option<Oid>) -> Result<Option<Oid>> {
        match commit {
            Some(id) => Ok(Some(self.commit(id)?.tree)),
            None => Ok(None),
        }
    }

    /// The latest commit that both have in their history.
    pub fn merge_base(&self, one: Oid, other: Oid) -> Option<Oid> {
        self.inner
            .merge_base(one.0, other.0)
            .ok()?
            .map(|base| Oid(base.detach()))
    }

    /// Whether `ancestor` is `commit`, or in its history.
    pub fn is_ancestor(&self, ancestor: Oid, commit: Oid) -> bool {
        ancestor == commit
            || self
                .inner
                .is_ancestor(ancestor.0, commit.0)
                .unwrap_or(false)
    }

    /// Returns a test of whether a commit changes what `pathspecs` match. A merge must differ from
    /// every parent.
    pub fn path_filter(
        &self,
        pathspecs: &[String],
    ) -> Result<impl FnMut(&Commit) -> Result<bool> + use<'_>> {
        let source = gix::worktree::stack::state::attributes::Source::WorktreeThenIdMapping;
        let mut search = self.inner.pathspec(
            false,
            pathspecs.iter().map(|spec| spec.as_bytes().as_bstr()),
            true,
            &self.empty_index(),
            source,
        )?;
        Ok(move |commit: &Commit| {
            let parents = commit
                .parents
                .iter()
                .map(|&parent| Ok(Some(self.commit(parent)?.tree)));
            for tree in parents.chain(commit.parents.is_empty().then_some(anyhow::Ok(None))) {
                let changes = self.tree_changes(tree?, Some(commit.tree))?;
                if !changes
                    .iter()
                    .any(|change| search.is_included(change.path.as_bstr(), Some(false)))
                {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    /// Parses a date as git does, into seconds since 1970.
    pub fn parse_date(text: &str) -> Option<i64> {
        // Git takes a day with no time at the present time of day, and nobody means that.
        if let Some(day) = text
            .parse::<jiff::civil::Date>()
            .ok()
            .filter(|_| text.len() <= "2026-03-14".len())
        {
            return Some(
                day.to_zoned_datetime(jiff::tz::TimeZone::system())
                    .ok()?
                    .timestamp()
                    .as_second(),
            );
        }
        let spaced = if text.ends_with(".ago") {
            text.replace('.', " ")
        } else {
            text.to_owned()
        };
        Some(
            gix::date::parse(&spaced, Some(jiff::ZonedDateTime::now()))
                .ok()?
                .seconds,
        )
    }

    fn parse_with_gix(&self, rev: &str) -> Result<Revisions> {
        let peel = |id| self.peel(Oid(id));
        let parents = |id| anyhow::Ok(self.commit(peel(id)?)?.parents.to_vec());
        let (tips, hidden) = match self.inner.rev_parse(rev)?.detach() {
            Spec::Include(id) => (vec![peel(id)?], vec![]),
            Spec::Exclude(id) => (vec![], vec![peel(id)?]),
            Spec::Range { from, to } => (vec![peel(to)?], vec![peel(from)?]),
            Spec::Merge { theirs, ours } => {
                let theirs = peel(theirs)?;
                let ours = peel(ours)?;
                let bases = self.inner.merge_bases_many(theirs.0, &[ours.0])?;
                (
                    vec![theirs, ours],
                    bases.into_iter().map(|base| Oid(base.detach())).collect(),
                )
            }
            Spec::IncludeOnlyParents(id) => (parents(id)?, vec![]),
            Spec::ExcludeParents(id) => (vec![peel(id)?], parents(id)?),
        };
        Ok(Revisions { tips, hidden })
    }

    fn parse_with_git(&self, rev: &str) -> Result<Revisions> {
        anyhow::ensure!(!rev.starts_with('-'), "an option is no revision");
        let mut revisions = Revisions::default();
        for line in self.git(["rev-parse", rev, "--"]).output()?.lines() {
            let (list, hex) = match line.strip_prefix(b"^") {
                Some(hex) => (&mut revisions.hidden, hex),
                None => (&mut revisions.tips, line),
            };
            list.extend(Oid::parse(hex).map(|id| self.peel(id)).transpose()?);
        }
        Ok(revisions)
    }

    /// The commit that `id` is, or that a tag leads to.
    pub fn peel(&self, id: Oid) -> Result<Oid> {
        Ok(Oid(self
            .inner
            .find_object(id.0)?
            .peel_to_kind(gix::objs::Kind::Commit)?
            .id))
    }
}
