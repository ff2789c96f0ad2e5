//! Works out the notes of single commits, and keeps them as drafts.
//!
//! Every way here ends in [`Drafter::note_for`]. They differ in where the evidence comes from: the
//! ledger, the notes of predecessors, or notes whose fingerprints match.

use std::cell::OnceCell;

use anyhow::{Context, Result};

use super::commit::{Making, NewCommit, Predecessors};
use super::conversation::{Conversation, Settings};
use super::history::History;
use super::inherit::{Inheritance, Inherited};
use super::lines::{self, Evidence, Subject};
use super::note_cache::NoteCache;
use super::unhooked::{SourceIndex, Sources, fingerprint};
use super::{carry, predecessors, transplant};
use crate::capture::{ShellRun, Store};
use crate::claims::{Ledger, Stored, Unrecorded};
use crate::note::{Note, Overwrite};
use crate::repo::{Commit, Oid, Repo};

/// How many notes a hook reads for the index of sources, at most. That takes about 30 ms.
const MOST_INDEXED_IN_HOOK: usize = 1_000;

/// Drafts notes, and spends the evidence that they use. It writes nothing: a
/// [`Recorder`](super::Recorder) does.
pub(super) struct Drafter<'a> {
    pub stored: Stored<'a>,
    /// The work that waits for a commit. It starts empty.
    pub ledger: Ledger,
    /// The stored notes, with the drafts over them.
    pub notes: NoteCache<'a>,
    /// Whether a draft replaces the note that its commit has.
    pub overwrite: Overwrite,
    /// What has gone wrong without holding up the rest.
    pub failures: Vec<anyhow::Error>,
    inheritance: Inheritance,
    /// Most commits never need them.
    settings: OnceCell<Settings>,
    /// Opened when a commit needs it. `None` if that would take too long.
    index: OnceCell<Option<SourceIndex>>,
}

impl<'a> Drafter<'a> {
    pub(super) fn new(repo: &'a Repo, store: &'a Store) -> Self {
        Drafter {
            stored: Stored { repo, store },
            ledger: Ledger::default(),
            notes: NoteCache::new(repo),
            overwrite: Overwrite::Never,
            failures: Vec::new(),
            inheritance: Inheritance::default(),
            settings: OnceCell::new(),
            index: OnceCell::new(),
        }
    }

    /// Opens the index of sources, however long that takes.
    pub(super) fn index_all_notes(&mut self) -> Result<()> {
        if !self.notes.is_empty()? {
            let index = SourceIndex::open(self.stored.repo, self.notes.stored()?, usize::MAX)?;
            self.index = OnceCell::from(index);
        }
        Ok(())
    }

    /// [`Drafter::record_new`], for a commit that may have a note already.
    pub(super) fn record_unless_noted(&mut self, new: &NewCommit) -> Result<()> {
        if self.notes.has(new.commit.id)? {
            Ok(())
        } else {
            self.record_new(new, None)
        }
    }

    /// Drafts the note of `new`. If an agent made the commit, `run` is its command.
    pub(super) fn record_new(&mut self, new: &NewCommit, run: Option<&ShellRun>) -> Result<()> {
        self.draft(new, run)
            .with_context(|| format!("cannot record {}", new.commit.id.short()))
    }

    fn draft(&mut self, new: &NewCommit, run: Option<&ShellRun>) -> Result<()> {
        let commit = new.commit.id;
        let repo = self.stored.repo;
        self.fetch_evidence(new)?;
        let mut predecessors = predecessors::find(repo, &self.notes, &mut self.ledger, new, run)?;
        // A pick from far back, or from another clone, is beyond the commits that were searched.
        let is_unnamed = new.making == Making::Unhooked
            || (new.making == Making::Copied
                && self
                    .notes
                    .noted(predecessors.replaced.iter().copied())?
                    .is_empty());
        if is_unnamed && let Some(search) = self.search_sources(&new.commit)? {
            predecessors.found = search.choose(repo, &self.notes, &new.commit)?;
        }
        // A note that cannot be read is not replaced unasked, and until then the evidence must not
        // be spent.
        let known = if self.overwrite == Overwrite::Always {
            None
        } else {
            self.notes.get(commit)?
        };
        let committer = if new.making == Making::Plain {
            run
        } else {
            None
        };
        let note = self.note_for(new, &predecessors, Inherited::default(), committer)?;
        if let Some(note) = note
            && known.is_none_or(|known| !known.has_line_evidence())
        {
            self.notes.draft(commit, note);
        }
        Ok(())
    }

    /// Brings to hand the shelved evidence that `new` may need.
    fn fetch_evidence(&mut self, new: &NewCommit) -> Result<()> {
        if !self.ledger.has_shelved() || new.making == Making::Elsewhere {
            return Ok(());
        }
        let changes = self.stored.repo.commit_changes(&new.commit)?;
        lines::fetch_evidence(self.stored, &mut self.ledger, &changes)
    }

    /// Works out the note of `new`, and spends the evidence that it uses. `newest` is evidence that
    /// goes over that of the notes, such as a correction, and `committer` is the agent's command
    /// that made the commit.
    pub(super) fn note_for(
        &mut self,
        new: &NewCommit,
        predecessors: &Predecessors,
        newest: Inherited,
        committer: Option<&ShellRun>,
    ) -> Result<Option<Note>> {
        let repo = self.stored.repo;
        let Predecessors {
            replaced, others, ..
        } = predecessors;
        let short = new.commit.id.short();
        log::debug!(
            "recording {short}, which replaces {replaced:?} and may hold lines of {others:?}"
        );
        let mut inherited = self.inherit(predecessors)?;
        inherited.claims.extend(newest.claims);
        inherited.touches.extend(newest.touches);
        let pending = match new.making {
            Making::Elsewhere => Evidence::default(),
            _ => Evidence {
                claims: self.ledger.claims(),
                touches: self.ledger.touches(),
            },
        };
        let inherited = Evidence {
            claims: &inherited.claims,
            touches: &inherited.touches,
        };
        // An agent's own commit is noted whatever is in it, and so is one that replaces a commit
        // with a note.
        let is_wanted =
            committer.is_some() || !self.notes.noted(replaced.iter().copied())?.is_empty();
        if !is_wanted && inherited.is_empty() && pending.is_empty() {
            log::debug!("{short} is a person's in every file: no agent's work waits for a commit");
            return Ok(None);
        }
        let is_just_made = new.making == Making::Plain && repo.head()? == Some(new.commit.id);
        let subject = Subject::of_commit(repo, &new.commit, is_just_made)?;
        let Some(found) = lines::attribute(self.stored, &subject, inherited, pending, is_wanted)?
        else {
            log::debug!("{short} is a person's in every file: no agent's work is in any of them");
            return Ok(None);
        };

        let settings = Settings::cached(&self.settings, repo)?;
        let conversation = Conversation {
            stored: self.stored,
            notes: &self.notes,
            settings,
            new,
            replaced,
            found: &predecessors.found,
            files: &found.files,
            committer,
        };
        let mut note = conversation.compose(&mut self.ledger)?;
        if let Some(note) = &mut note {
            fingerprint::add(repo, &new.commit, note);
        }
        self.ledger.spend(found.pending_left, &found.used_touches);
        // What an amend took out, or a squash left unstaged, waits for a commit again.
        if new.making == Making::Plain {
            let mut left = found.inherited_left;
            left.retain(|claim| claim.is_from_note(|commit| replaced.contains(&commit)));
            self.ledger.add_older(left, Vec::new());
        }
        Ok(note)
    }

    /// The evidence in the notes of `predecessors`.
    fn inherit(&mut self, predecessors: &Predecessors) -> Result<Inherited> {
        let repo = self.stored.repo;
        // A source's own version of its files says more than the fingerprints, where it is here.
        let mut commits = Vec::new();
        let mut gone = Vec::new();
        for source in &predecessors.found {
            if is_readable(repo, source.commit) {
                commits.push(source.commit);
            } else {
                gone.push(source);
            }
        }
        commits.extend(&predecessors.others);
        commits.extend(&predecessors.replaced);
        let mut inherited = self
            .inheritance
            .of(repo, &self.notes, &commits, &mut self.failures)?;
        for source in gone {
            inherited.add_found(repo, source);
        }
        Ok(inherited)
    }

    /// Git's hooks have recorded some commits of `run` without knowing of that command, and so
    /// without the edits that it made.
    pub(super) fn record_again(&mut self, run: &ShellRun, history: &History) -> Result<()> {
        for &commit in &run.unseen_commits {
            if history.has_made(commit) {
                continue;
            }
            self.ledger.fold_all(self.stored)?;
            let new = NewCommit::replacing(
                self.stored.repo.commit(commit)?,
                Making::Plain,
                vec![commit],
            );
            self.fetch_evidence(&new)?;
            if let Some(note) =
                self.note_for(&new, &new.predecessors, Inherited::default(), Some(run))?
            {
                self.notes.draft(commit, note);
            }
        }
        Ok(())
    }

    /// Drafts the note of a commit whose recording has failed, from the evidence that was `kept`.
    pub(super) fn record_kept(&mut self, kept: &Unrecorded) -> Result<()> {
        let repo = self.stored.repo;
        if !repo.has(kept.commit) || self.notes.has(kept.commit)? {
            return Ok(());
        }
        // What waits in the ledger now is for later commits.
        let commit = repo.commit(kept.commit)?;
        let mut new = NewCommit::replacing(commit, Making::Elsewhere, kept.replaced.clone());
        new.predecessors.others.clone_from(&kept.others);
        let evidence = Inherited {
            claims: kept.claims.clone(),
            touches: kept.touches.clone(),
        };
        if let Some(note) = self.note_for(&new, &new.predecessors, evidence, None)? {
            self.notes.draft(kept.commit, note);
        }
        Ok(())
    }

    /// The lines of commits that a reset dropped wait for a commit again.
    pub(super) fn reclaim(&mut self, commits: &[Oid]) -> Result<()> {
        self.ledger.fetch_all(self.stored.store)?;
        let inherited =
            self.inheritance
                .of(self.stored.repo, &self.notes, commits, &mut self.failures)?;
        self.ledger.add_older(inherited.claims, inherited.touches);
        Ok(())
    }

    /// Drafts the note of `new` from that of `old`, which need not exist any more.
    pub(super) fn carry_pair(&mut self, old: Oid, new: Oid) -> Result<()> {
        let repo = self.stored.repo;
        let commit = carry::whole_commit(repo, new)?;
        if is_readable(repo, old) {
            return self.record_new(
                &NewCommit::replacing(commit, Making::Elsewhere, vec![old]),
                None,
            );
        }
        if let Some(note) = self.notes.get(old)?
            && let Some(fitted) = transplant::fit(repo, &note, &commit)?
        {
            self.notes.draft(new, fitted);
        }
        Ok(())
    }

    /// Gives those of `commits` that have no note one from their sources.
    pub(super) fn record_arrivals(&mut self, commits: &[Oid]) -> Result<()> {
        for &id in commits {
            if self.notes.has(id)? {
                continue;
            }
            let commit = self.stored.repo.commit(id)?;
            if let Some(search) = self.search_sources(&commit)?
                && let Some(note) = self.note_from_sources(&commit, search)?
            {
                self.notes.draft(id, note);
            }
        }
        Ok(())
    }

    fn search_sources(&self, commit: &Commit) -> Result<Option<Sources>> {
        let repo = self.stored.repo;
        if self.index.get().is_none() && !self.notes.is_empty()? {
            let index = SourceIndex::open(repo, self.notes.stored()?, MOST_INDEXED_IN_HOOK)?;
            self.index.get_or_init(|| index);
        }
        match self.index.get() {
            Some(Some(index)) => Sources::search(repo, index, commit),
            _ => Ok(None),
        }
    }

    /// The note of a `commit` that was made elsewhere, if the `search` finds sources for it.
    pub(super) fn note_from_sources(
        &mut self,
        commit: &Commit,
        search: Sources,
    ) -> Result<Option<Note>> {
        let found = search.choose(self.stored.repo, &self.notes, commit)?;
        let Some(newest) = found.last().map(|source| source.note.timestamp.clone()) else {
            return Ok(None);
        };
        let new = NewCommit::new(commit.clone(), Making::Elsewhere);
        let predecessors = Predecessors {
            found,
            ..Predecessors::default()
        };
        let note = self.note_for(&new, &predecessors, Inherited::default(), None)?;
        // Every clone works out the same note, and one that a hook wrote for the commit is later,
        // and so wins a merge.
        Ok(note.map(|note| Note {
            timestamp: newest,
            branch_print: None,
            ..note
        }))
    }

    pub(super) fn load_settings(&self) -> Result<&Settings> {
        Settings::cached(&self.settings, self.stored.repo)
    }
}

/// Whether this clone can say what `commit` changed. After filter-repo, or in a shallow clone, the
/// commit may be there without its trees or its parent.
fn is_readable(repo: &Repo, commit: Oid) -> bool {
    if !repo.has(commit) || repo.is_shallow_edge(commit) {
        return false;
    }
    let changes = repo
        .commit(commit)
        .and_then(|commit| repo.commit_changes(&commit));
    changes.is_ok()
}
