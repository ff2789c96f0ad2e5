//! Revisions as users type them, and walks through history.

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use gix::revision::plumbing::Spec;
use gix::revision::walk::{Info, Sorting};

use super::{Commit, Oid, Repo};
use crate::base::error::{self, hint, or_warn};

/// The commits that can be reached from some, and not from others.
#[derive(Clone, Debug, Default)]
pub struct Revisions {
    /// Where the walk starts.
    pub tips: Vec<Oid>,
    /// What is left out, with its history.
    pub hidden: Vec<Oid>,
}

impl Revisions {
    /// The history of `HEAD`, which may have no commit yet.
    pub fn of_head(repo: &Repo) -> Result<Self> {
        Ok(Revisions {
            tips: Vec::from_iter(repo.head()?),
            hidden: Vec::new(),
        })
    }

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
        if revs.is_empty() {
            return Revisions::of_head(self);
        }
        let mut all = Revisions::default();
        for rev in revs {
            let Revisions { tips, hidden } = self.parse_revision(rev.as_ref())?;
            all.tips.extend(tips);
            all.hidden.extend(hidden);
        }
        Ok(all)
    }

    fn parse_revision(&self, rev: &str) -> Result<Revisions> {
        let parsed = if self.has_reftable() {
            self.parse_with_git(rev)
        } else {
            self.parse_with_gix(rev)
        };
        let error = match parsed {
            Ok(revisions) => return Ok(revisions),
            Err(error) => error,
        };
        // The cause is in the terms of gix's parser, which would tell the user nothing.
        log::debug!("cannot parse a revision: {}", error::causes(&error));
        let way_out = match self.head() {
            Ok(None) => "this branch has no commits yet",
            _ => "give a revision that `git log` accepts",
        };
        Err(anyhow!("`{rev}` names no commit in this repository").context(hint(way_out)))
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
        let mut stack = Vec::new();
        let mut unvisited_parents = foldhash::HashMap::default();
        for found in self.by_time(revisions)?.take(limit) {
            let Info { id, parent_ids, .. } = found?;
            stack.push(id);
            unvisited_parents.insert(id, parent_ids);
        }
        // Depth first from the oldest: a commit is listed once it has no parent left to visit.
        let mut commits = Vec::with_capacity(stack.len());
        while let Some(id) = stack.pop() {
            let Some(parents) = unvisited_parents.get_mut(&id) else {
                continue;
            };
            if let Some(parent) = parents.pop() {
                stack.extend([id, parent]);
            } else {
                unvisited_parents.remove(&id);
                commits.push(Oid(id));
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
        let mut tips = Vec::new();
        for prefix in ["refs/heads/", "refs/remotes/"] {
            for (_, tip) in self.refs(prefix)? {
                tips.push(tip);
            }
        }
        tips.extend(self.head()?);
        Ok(tips)
    }

    /// Those of `candidates` that are commits in the history of `tips`.
    pub fn reachable(&self, mut candidates: Vec<Oid>, mut tips: Vec<Oid>) -> Result<Vec<Oid>> {
        candidates.retain(|&id| self.is_commit(id));
        tips.retain(|&id| self.is_commit(id));
        if candidates.is_empty() || tips.is_empty() {
            return Ok(Vec::new());
        }
        // The walk goes back no further than the oldest candidate.
        let outside = Revisions {
            tips: candidates.clone(),
            hidden: tips,
        };
        let unreachable: foldhash::HashSet<Oid> = self.walk(&outside)?.collect::<Result<_>>()?;
        candidates.retain(|id| !unreachable.contains(id));
        Ok(candidates)
    }

    fn is_commit(&self, id: Oid) -> bool {
        self.header(id)
            .is_some_and(|header| header.kind().is_commit())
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
        let found = self.inner.merge_base(one.0, other.0);
        let base = or_warn(found, "two commits are taken for unrelated")??;
        Some(Oid(base.detach()))
    }

    /// Whether `ancestor` is `commit`, or in its history.
    pub fn is_ancestor(&self, ancestor: Oid, commit: Oid) -> bool {
        if ancestor == commit {
            return true;
        }
        let answer = self.inner.is_ancestor(ancestor.0, commit.0);
        or_warn(answer, "a commit is taken for no ancestor") == Some(true)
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
            let mut earlier_trees = Vec::new();
            for &parent in &commit.parents {
                earlier_trees.push(Some(self.commit(parent)?.tree));
            }
            if earlier_trees.is_empty() {
                earlier_trees.push(None);
            }
            for earlier in earlier_trees {
                let changes = self.tree_changes(earlier, Some(commit.tree))?;
                let mut paths = changes.iter().map(|change| change.path.as_bstr());
                if !paths.any(|path| search.is_included(path, Some(false))) {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    /// Parses a date as git does, into seconds since 1970. Returns `None` if `text` is no date.
    pub fn parse_date(text: &str) -> Option<i64> {
        // Git takes a day with no time at the present time of day, and nobody means that.
        if text.len() <= "2026-03-14".len()
            && let Ok(day) = text.parse::<jiff::civil::Date>()
        {
            let midnight = day.to_zoned_datetime(jiff::tz::TimeZone::system()).ok()?;
            return Some(midnight.timestamp().as_second());
        }
        // Git takes `2.weeks.ago` too, and gix only with spaces.
        let mut text = text.to_owned();
        if text.ends_with(".ago") {
            text = text.replace('.', " ");
        }
        let time = gix::date::parse(&text, Some(jiff::ZonedDateTime::now())).ok()?;
        Some(time.seconds)
    }

    fn parse_with_gix(&self, rev: &str) -> Result<Revisions> {
        let mut tips = Vec::new();
        let mut hidden = Vec::new();
        match self.inner.rev_parse(rev)?.detach() {
            Spec::Include(id) => tips.push(self.peel(Oid(id))?),
            Spec::Exclude(id) => hidden.push(self.peel(Oid(id))?),
            Spec::Range { from, to } => {
                tips.push(self.peel(Oid(to))?);
                hidden.push(self.peel(Oid(from))?);
            }
            // `theirs...ours`
            Spec::Merge { theirs, ours } => {
                let theirs = self.peel(Oid(theirs))?;
                let ours = self.peel(Oid(ours))?;
                tips = vec![theirs, ours];
                for base in self.inner.merge_bases_many(theirs.0, &[ours.0])? {
                    hidden.push(Oid(base.detach()));
                }
            }
            // `id^@`
            Spec::IncludeOnlyParents(id) => tips.extend(self.commit(self.peel(Oid(id))?)?.parents),
            // `id^!`
            Spec::ExcludeParents(id) => {
                let commit = self.commit(self.peel(Oid(id))?)?;
                tips.push(commit.id);
                hidden.extend(commit.parents);
            }
        }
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
            if let Some(id) = Oid::parse(hex) {
                list.push(self.peel(id)?);
            }
        }
        Ok(revisions)
    }

    /// The commit that `id` is, or that a tag leads to.
    pub fn peel(&self, id: Oid) -> Result<Oid> {
        let object = self.inner.find_object(id.0)?;
        Ok(Oid(object.peel_to_kind(gix::objs::Kind::Commit)?.id))
    }
}
